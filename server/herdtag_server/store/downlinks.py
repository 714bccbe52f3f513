"""Hand out the fragments of unacknowledged fences, within each tag's daily allowance."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from herdtag.tag.wire import FENCE_PORT, fragment
from herdtag_server.store.clock import wall_ms
from herdtag_server.store.database import Database
from herdtag_server.store.schema import assignments, downlinks, tags
from herdtag_server.store.tags import downlinks_today, tag_number


class Batch(NamedTuple):
    """The fragments that one tag may be sent now."""

    tag: int
    application: str
    device: str
    revision: int
    failures: int
    earlier: int
    """The fence's fragments that come before these."""
    payloads: list[bytes]


def collect(db: Database, tag_id: str) -> tuple[bytes | None, int]:
    """Return the fragment for a tag's Class A window, if any, and how many more are waiting."""
    with db.writing() as connection:
        query = _unacknowledged(db).where(tags.c.number == tag_number(connection, tag_id))
        row = connection.execute(query).first()
        if row is None:
            return None, 0
        batch = _batch(db, row)
        _log(connection, batch, batch.payloads[:1], windows_owed=1)
        return batch.payloads[0], len(batch.payloads) - 1


def due(db: Database, network: str, application: str | None = None, most: int = 100) -> list[Batch]:
    """Return what a network server should be handed now."""
    query = _unacknowledged(db).where(
        tags.c.network == network,
        assignments.c.windows_owed == 0,
        assignments.c.retry_ms <= wall_ms(),
    )
    if application is not None:
        query = query.where(tags.c.application == application)
    with db.reading() as connection:
        rows = connection.execute(query.order_by(assignments.c.retry_ms).limit(most))
        return [_batch(db, row) for row in rows]


def note_sent(db: Database, batch: Batch, count: int) -> None:
    """Learn that a network server has queued a batch's first `count` fragments."""
    # Each takes a window, the first window may be missed, and then the tag must answer.
    windows = batch.earlier + count + 2 if count == len(batch.payloads) else 0
    with db.writing() as connection:
        _log(connection, batch, batch.payloads[:count], windows_owed=windows)


def note_failed(db: Database, batch: Batch, error: str, wait_s: float) -> None:
    """Learn that a network server did not take a batch, and when to try again."""
    with db.writing() as connection:
        retry_ms = wall_ms() + round(1000 * wait_s)
        _update(connection, batch, error=error, failures=batch.failures + 1, retry_ms=retry_ms)


def _unacknowledged(db: Database) -> sa.Select[Any]:
    allowed = db.settings.downlinks_per_day - downlinks_today()
    return (
        sa.select(assignments, tags.c.application, tags.c.device, allowed.label("allowed"))
        .join_from(assignments, tags)
        .where(~assignments.c.acked, allowed > 0)
    )


def _batch(db: Database, row: Any) -> Batch:
    """Nobody knows which fragments were lost, so all go round and round."""
    payloads = fragment(FENCE_PORT, row.message, row.revision, db.settings.region)
    earlier = row.sent % len(payloads)
    rest = payloads[earlier:][: row.allowed]
    return Batch(row.tag, row.application, row.device, row.revision, row.failures, earlier, rest)


def _log(
    connection: sa.Connection, batch: Batch, payloads: Sequence[bytes], windows_owed: int
) -> None:
    seen_ms = connection.scalar(sa.select(tags.c.seen_ms).where(tags.c.number == batch.tag))
    row = {"tag": batch.tag, "time_ms": max(wall_ms(), seen_ms or 0), "port": FENCE_PORT}
    connection.execute(downlinks.insert(), [row | {"payload": each} for each in payloads])
    sent = assignments.c.sent + len(payloads)
    _update(connection, batch, sent=sent, windows_owed=windows_owed, error=None, failures=0)


def _update(connection: sa.Connection, batch: Batch, **values: Any) -> None:
    still_wanted = (assignments.c.tag == batch.tag) & (assignments.c.revision == batch.revision)
    connection.execute(assignments.update().where(still_wanted).values(values))
