"""The downlink queue: the fence assigned to each tag, its fragments, and its acknowledgement.

Fragments are sent until the tag acknowledges the fence, within the tag's daily allowance.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from herdtag.tag.wire import FENCE_PORT, FLAG_FENCE_ACK, FenceMessage, Report, fragment
from herdtag.tag.wire.fragments import HEADER_BYTES, LENGTH_BYTES
from herdtag_server.store.clock import wall_ms
from herdtag_server.store.database import Database, NotFoundError, raw_connection
from herdtag_server.store.schema import assignments, downlinks, fences, tags
from herdtag_server.store.tags import downlinks_today, tag_number

MAX_FENCE_ID = 255

_NO_FENCE = FenceMessage().encode()
_RECENT_DOWNLINKS = 200  # under MAX_FENCE_ID, so that an id is always free


def assign_fence(db: Database, fence: int | None, tag_ids: Sequence[str] | None) -> None:
    """Queue a fence for tags. A `fence` of None clears theirs, and `tag_ids` None means all."""
    with db.writing() as connection:
        message = _NO_FENCE
        if fence is not None:
            query = sa.select(fences.c.message).where(fences.c.id == fence)
            message = connection.scalar(query) or b""
            if not message:
                raise NotFoundError(f"There is no fence {fence}.")
        if tag_ids is None:
            numbers = set(connection.scalars(sa.select(tags.c.number)))
        else:
            numbers = {tag_number(connection, tag_id) for tag_id in tag_ids}
        queue_fence(connection, fence, message, numbers - assigned_tag_numbers(connection, fence))


def assigned_tag_numbers(connection: sa.Connection, fence: int | None) -> set[int]:
    """Return the numbers of the tags that a fence is assigned to."""
    return set(connection.scalars(sa.select(assignments.c.tag).where(assignments.c.fence == fence)))


def queue_fence(
    connection: sa.Connection, fence: int | None, message: bytes, numbers: Iterable[int]
) -> None:
    """Start sending a fence's message to these tags, from its first fragment."""
    driver = raw_connection(connection)
    for tag in numbers:
        _reset_assignment(driver, tag, fence, _with_unused_id(message, _ids_in_use(driver, tag)))


def record_report(driver: sqlite3.Connection, tag: int, report: Report, *, is_first: bool) -> None:
    """Update a tag's assignment from its newest report."""
    fence_id, acked = driver.execute(
        "SELECT fence_id, acked FROM assignments WHERE tag = ?", (tag,)
    ).fetchone()
    holds_it = report.fence_id == fence_id and bool(report.flags & FLAG_FENCE_ACK)
    is_id_collision = holds_it and is_first and fence_id  # nobody knew what it held before
    has_lost_it = acked and not holds_it  # the tag was wiped, or sent another fence by hand
    if is_id_collision or has_lost_it:
        fence, message = driver.execute(
            "SELECT fence, message FROM assignments WHERE tag = ?", (tag,)
        ).fetchone()
        _reset_assignment(
            driver, tag, fence, _with_unused_id(message, [fence_id] if is_id_collision else [])
        )
    elif not acked:
        driver.execute(
            "UPDATE assignments SET acked = ?, windows_owed = max(windows_owed - 1, 0) "
            "WHERE tag = ?",
            (holds_it, tag),
        )


def with_fence_id(message: bytes, fence_id: int) -> bytes:
    """Return a fence's message with another `fence_id`, which is its first byte."""
    return bytes([fence_id]) + message[1:]


class Batch(NamedTuple):
    """The fragments that one tag may be sent now."""

    tag: int
    application: str
    device: str
    revision: int
    failures: int
    offset: int
    """The fence's fragments that come before these."""
    payloads: list[bytes]


def pop_fragment(db: Database, tag_id: str) -> tuple[bytes | None, int]:
    """Return the fragment for a tag's Class A window, if any, and how many more are waiting."""
    with db.writing() as connection:
        query = _select_unacknowledged(db).where(tags.c.number == tag_number(connection, tag_id))
        row = connection.execute(query).first()
        if row is None:
            return None, 0
        batch = _make_batch(db, row)
        _record_downlinks(connection, batch, batch.payloads[:1], windows_owed=1)
        return batch.payloads[0], len(batch.payloads) - 1


def list_due(
    db: Database, network: str, application: str | None = None, limit: int = 100
) -> list[Batch]:
    """Return the batches that are due to be pushed to a network server."""
    query = _select_unacknowledged(db).where(
        tags.c.network == network,
        assignments.c.windows_owed == 0,
        assignments.c.retry_ms <= wall_ms(),
    )
    if application is not None:
        query = query.where(tags.c.application == application)
    with db.reading() as connection:
        rows = connection.execute(query.order_by(assignments.c.retry_ms).limit(limit))
        return [_make_batch(db, row) for row in rows]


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
        _update_assignment(
            connection, batch, error=error, failures=batch.failures + 1, retry_ms=retry_ms
        )


def _ids_in_use(driver: sqlite3.Connection, tag: int) -> list[int | None]:
    """Return the ids that a tag shows, or may yet show for fences that are on their way."""
    *ids, acked = driver.execute(
        "SELECT tags.fence_id, assignments.fence_id, acked FROM tags "
        "LEFT JOIN assignments ON tag = number WHERE number = ?",
        (tag,),
    ).fetchone()
    if acked:  # so it will ignore all that was sent before
        return list(ids)
    sent = driver.execute(
        "SELECT payload FROM downlinks WHERE tag = ? ORDER BY time_ms DESC LIMIT ?",
        (tag, _RECENT_DOWNLINKS),
    )
    first_fragments = (payload for (payload,) in sent if payload[HEADER_BYTES - 1] == 0)
    return [*ids, *(payload[HEADER_BYTES + LENGTH_BYTES] for payload in first_fragments)]


def _with_unused_id(message: bytes, in_use: Sequence[int | None]) -> bytes:
    """Renumber a message: a tag that missed it still acknowledges the previous fence's id."""
    fence_id = message[0]
    while fence_id and fence_id in in_use:
        fence_id = fence_id % MAX_FENCE_ID + 1
    return with_fence_id(message, fence_id)


def _reset_assignment(
    driver: sqlite3.Connection, tag: int, fence: int | None, message: bytes
) -> None:
    # Revisions follow the clock, so that tags still accept fences after a database is deleted.
    driver.execute(
        "INSERT OR REPLACE INTO assignments (tag, fence, fence_id, message, acked, revision) "
        "SELECT ?1, ?2, ?3, ?4, 0, max(?5, coalesce(max(revision) + 1, 0)) "
        "FROM assignments WHERE tag = ?1",
        (tag, fence, message[0], message, wall_ms() // 1000),
    )


def _select_unacknowledged(db: Database) -> sa.Select[Any]:
    allowed = db.settings.downlinks_per_day - downlinks_today()
    return (
        sa.select(assignments, tags.c.application, tags.c.device, allowed.label("allowed"))
        .join_from(assignments, tags)
        .where(~assignments.c.acked, allowed > 0)
    )


def _make_batch(db: Database, row: Any) -> Batch:
    """Return the next fragments. Which ones were lost is unknown, so all repeat in a cycle."""
    payloads = fragment(FENCE_PORT, row.message, row.revision, db.settings.region)
    offset = row.sent % len(payloads)
    rest = payloads[offset:][: row.allowed]
    return Batch(row.tag, row.application, row.device, row.revision, row.failures, offset, rest)


def _record_downlinks(
    connection: sa.Connection, batch: Batch, payloads: Sequence[bytes], windows_owed: int
) -> None:
    seen_ms = connection.scalar(sa.select(tags.c.seen_ms).where(tags.c.number == batch.tag))
    row = {"tag": batch.tag, "time_ms": max(wall_ms(), seen_ms or 0), "port": FENCE_PORT}
    connection.execute(downlinks.insert(), [row | {"payload": each} for each in payloads])
    sent = assignments.c.sent + len(payloads)
    _update_assignment(
        connection, batch, sent=sent, windows_owed=windows_owed, error=None, failures=0
    )


def _update_assignment(connection: sa.Connection, batch: Batch, **values: Any) -> None:
    still_wanted = (assignments.c.tag == batch.tag) & (assignments.c.revision == batch.revision)
    connection.execute(assignments.update().where(still_wanted).values(values))
