"""The downlink queue: the fragments of each tag's fence and settings, and what became of them.

Fragments are sent until the tag acknowledges, within its daily allowance. Its fence goes first.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from herdtag.tag.wire import FENCE_PORT, SETTINGS_PORT, fragment
from herdtag_server.store import history
from herdtag_server.store.clock import HOUR_MS, wall_ms
from herdtag_server.store.database import Database, raw_connection
from herdtag_server.store.schema import assignments, downlinks, tag_settings, tags
from herdtag_server.store.senders import Sender, find_tag
from herdtag_server.store.tags import count_fragments, downlinks_today, tag_number

_TABLES = {FENCE_PORT: assignments, SETTINGS_PORT: tag_settings}
_MAX_DROPPED_ROUNDS = 3
_MAX_WAIT_MS = HOUR_MS  # a later retry was timed by a clock that was ahead


class Batch(NamedTuple):
    """The fragments of one message that its tag may be sent now."""

    tag: int
    application: str
    device: str
    port: int
    revision: int
    failures: int
    offset: int
    """The message's fragments that come before these."""
    payloads: list[bytes]


class Drop(NamedTuple):
    """A downlink that a network accepted, and then could not send."""

    sender: Sender
    reason: str
    port: int | None = None
    payload: bytes = b""


def pop_fragment(db: Database, tag_id: str) -> Batch | None:
    """Return what waits for a tag, of which the first fragment is for its Class A window."""
    with db.writing() as connection:
        is_tag = tags.c.number == tag_number(connection, tag_id)
        for port in _TABLES:
            if row := connection.execute(_select_waiting(db, port).where(is_tag)).first():
                batch = _make_batch(db, port, row)
                _record_downlinks(connection, batch, batch.payloads[:1], windows_owed=1)
                return batch
    return None


def list_due(
    db: Database, network: str, application: str | None = None, limit: int = 100
) -> list[Batch]:
    """Return the batches that are due to be pushed to a network server."""
    batches = []
    with db.reading() as connection:
        for port, table in _TABLES.items():
            must_wait = table.c.retry_ms.between(wall_ms() + 1, wall_ms() + _MAX_WAIT_MS)
            query = _select_waiting(db, port).where(
                tags.c.network == network, table.c.windows_owed == 0, ~must_wait
            )
            if application is not None:
                query = query.where(tags.c.application == application)
            rows = connection.execute(query.order_by(table.c.retry_ms).limit(limit))
            batches += [_make_batch(db, port, row) for row in rows]
    return batches


def record_sent(db: Database, batch: Batch, count: int) -> None:
    """Record that a network server has queued a batch's first `count` fragments."""
    # Each takes a window, the first window may be missed, and then the tag must answer.
    windows = batch.offset + count + 2 if count == len(batch.payloads) else 0
    with db.writing() as connection:
        _record_downlinks(connection, batch, batch.payloads[:count], windows_owed=windows)


def record_failure(db: Database, batch: Batch, error: str, wait_s: float) -> None:
    """Record that a network server did not accept a batch, and when to try again."""
    with db.writing() as connection:
        retry_ms = wall_ms() + round(1000 * wait_s)
        _update(connection, batch, error=error, failures=batch.failures + 1, retry_ms=retry_ms)


def record_drop(db: Database, drop: Drop) -> bool:
    """Record a dropped downlink, and return whether it may have been one of ours.

    A message that is dropped whole three times over is stopped, until it is queued again.
    """
    if drop.port not in (None, *_TABLES):
        return False
    with db.writing() as connection:
        driver = raw_connection(connection)
        if (tag := find_tag(driver, drop.sender)) is None:
            return False
        detail: str | None = drop.reason
        for port in [drop.port] if drop.port else _TABLES:
            table = _TABLES[port]
            is_waiting = (table.c.tag == tag) & ~table.c.acked & ~table.c.stopped
            row = connection.execute(sa.select(table).where(is_waiting)).first()
            if row and not _is_of_older_message(drop.payload, row.revision):
                fragments = count_fragments(len(row.message), db.settings.region)
                stopped = row.drops + 1 >= _MAX_DROPPED_ROUNDS * fragments
                values = {"drops": row.drops + 1, "drop_reason": drop.reason, "stopped": stopped}
                connection.execute(table.update().where(is_waiting).values(values))
                if stopped:
                    detail = f"{drop.reason} It is not being sent again."
                elif row.drop_reason == drop.reason:
                    detail = None
                break
        if detail:
            history.add_entry(driver, "downlink_failed", "network", tag, detail=detail)
    return True


def _is_of_older_message(payload: bytes, revision: int) -> bool:
    return len(payload) > 4 and int.from_bytes(payload[:4]) < revision


def _select_waiting(db: Database, port: int) -> sa.Select[Any]:
    table, allowed = _TABLES[port], db.settings.downlinks_per_day - downlinks_today()
    query = (
        sa.select(table, tags.c.application, tags.c.device, allowed.label("allowed"))
        .join_from(table, tags)
        .where(~table.c.acked, ~table.c.stopped, allowed > 0)
    )
    if port == FENCE_PORT:
        return query
    fence_waits = (assignments.c.tag == table.c.tag) & ~assignments.c.acked & ~assignments.c.stopped
    return query.where(~sa.exists().where(fence_waits))


def _make_batch(db: Database, port: int, row: Any) -> Batch:
    """Return the next fragments. Which ones were lost is unknown, so all repeat in a cycle."""
    payloads = fragment(port, row.message, row.revision, db.settings.region)
    offset = row.sent % len(payloads)
    rest = payloads[offset:][: row.allowed]
    return Batch(
        row.tag, row.application, row.device, port, row.revision, row.failures, offset, rest
    )


def _record_downlinks(
    connection: sa.Connection, batch: Batch, payloads: Sequence[bytes], windows_owed: int
) -> None:
    seen_ms = connection.scalar(sa.select(tags.c.seen_ms).where(tags.c.number == batch.tag))
    row = {"tag": batch.tag, "time_ms": max(wall_ms(), seen_ms or 0), "port": batch.port}
    connection.execute(downlinks.insert(), [row | {"payload": each} for each in payloads])
    sent = _TABLES[batch.port].c.sent + len(payloads)
    _update(connection, batch, sent=sent, windows_owed=windows_owed, error=None, failures=0)


def _update(connection: sa.Connection, batch: Batch, **values: Any) -> None:
    table = _TABLES[batch.port]
    still_wanted = (table.c.tag == batch.tag) & (table.c.revision == batch.revision)
    connection.execute(table.update().where(still_wanted).values(values))
