"""Tags, as of their newest reports."""

import functools
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from herdtag.tag.wire import FENCE_PORT, FLAG_FENCE_ACK, fragment
from herdtag_server.store.clock import DAY_MS, from_ms, wall_ms
from herdtag_server.store.database import Database
from herdtag_server.store.errors import NotFound
from herdtag_server.store.models import Assignment, Page, Tag
from herdtag_server.store.paging import page_of
from herdtag_server.store.schema import assignments, downlinks, tags

_SILENT_AFTER_REPORTS = 3


def list_tags(
    db: Database,
    after: str | None = None,
    limit: int = 100,
    fence: int | None = None,
    containing: str | None = None,
) -> Page[Tag]:
    """Return tags in order of id: all, or those assigned a fence, or whose id holds some text."""
    query = select_tags()
    if fence is not None:
        query = query.where(assignments.c.fence == fence)
    if containing:
        query = query.where(sa.func.instr(sa.func.lower(tags.c.id), sa.func.lower(containing)) > 0)
    with db.reading() as connection:
        make = tag_maker(db, now_ms(connection))
        return page_of(connection, query, [tags.c.id], make, after, limit)


def get_tag(db: Database, tag_id: str) -> Tag:
    """Return one tag."""
    with db.reading() as connection:
        query = select_tags().where(tags.c.number == tag_number(connection, tag_id))
        return tag_maker(db, now_ms(connection))(connection.execute(query).one())


def tag_number(connection: sa.Connection, tag_id: str) -> int:
    """Return the number by which other tables know a tag."""
    number: int | None = connection.scalar(sa.select(tags.c.number).where(tags.c.id == tag_id))
    if number is None:
        raise NotFound(f"There is no tag {tag_id!r}. A tag appears with its first uplink.")
    return number


def newest_ms(connection: sa.Connection) -> int | None:
    """Return the time of any tag's newest uplink."""
    time_ms: int | None = connection.scalar(sa.select(sa.func.max(tags.c.seen_ms)))
    return time_ms


def now_ms(connection: sa.Connection) -> int:
    """Return the herd's time, which the demo takes ahead of the clock."""
    return max(wall_ms(), newest_ms(connection) or 0)


def silent_before_ms(db: Database, now: int) -> int:
    """Return the time since which every working tag has been heard."""
    return now - round(1000 * _SILENT_AFTER_REPORTS * db.settings.controller.report_interval_s)


def downlinks_today() -> sa.ScalarSelect[int]:
    """Count a tag's downlinks over the last 24 hours, by its own clock if that is ahead."""
    since_ms = sa.func.max(wall_ms(), tags.c.seen_ms) - DAY_MS
    recent = (downlinks.c.tag == tags.c.number) & (downlinks.c.time_ms > since_ms)
    return sa.select(sa.func.count()).where(recent).correlate(tags).scalar_subquery()


def select_tags() -> sa.Select[Any]:
    """Select what `tag_maker` needs."""
    wanted = (assignments.c[name] for name in ("fence", "message", "acked", "sent", "error"))
    today = sa.case((~assignments.c.acked, downlinks_today())).label("downlinks_today")
    return sa.select(tags, *wanted, today).outerjoin_from(tags, assignments)


def tag_maker(db: Database, now: int) -> Callable[[Any], Tag]:
    """Return a function from a row of `select_tags` to a tag."""
    heard_since_ms = silent_before_ms(db, now)

    def make(row: Any) -> Tag:
        is_assigned = row.message is not None
        return Tag(
            **row._mapping,
            last_seen=from_ms(row.seen_ms),
            fence_acked=row.acked if is_assigned else bool(row.flags & FLAG_FENCE_ACK),
            silent=row.seen_ms < heard_since_ms,
            assignment=_assignment(db, row) if is_assigned else None,
        )

    return make


@functools.cache
def count_fragments(message_bytes: int, region: str) -> int:
    """Return the downlinks that carry a message once."""
    return len(fragment(FENCE_PORT, bytes(message_bytes), 0, region))


def _assignment(db: Database, row: Any) -> Assignment:
    count = count_fragments(len(row.message), db.settings.region)
    status: Any = "sent" if row.sent >= count else "queued"
    if row.acked:
        status = "acked"
    elif row.error:
        status = "failing"
    elif row.downlinks_today >= db.settings.downlinks_per_day:
        status = "held_back"
    return Assignment(
        fence=row.fence,
        fence_id=row.message[0],
        status=status,
        fragments=count,
        sent=row.sent,
        error=None if row.acked else row.error,
    )
