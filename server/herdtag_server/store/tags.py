"""Queries about tags, as of their newest reports."""

import functools
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import shapely
import sqlalchemy as sa

from herdtag.tag.wire import FENCE_PORT, FLAG_FENCE_ACK, fragment
from herdtag_server.store.clock import DAY_MS, MAX_AHEAD_MS, from_ms, to_ms, wall_ms
from herdtag_server.store.database import Database, NotFoundError, paginate
from herdtag_server.store.models import Assignment, Geometry, Page, Tag
from herdtag_server.store.schema import assignments, downlinks, tags
from herdtag_server.store.shapes import unwrap_geometry, unwrap_lon

_SILENT_AFTER_REPORTS = 3

DEMO_APPLICATION = "herdtag-demo"  # not imported from the demo, which would load the simulator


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
        make = tag_factory(db, now_ms(db, connection))
        return paginate(connection, query, [tags.c.id], make, after, limit)


def get_tag(db: Database, tag_id: str) -> Tag:
    """Return one tag."""
    with db.reading() as connection:
        query = select_tags().where(tags.c.number == tag_number(connection, tag_id))
        return tag_factory(db, now_ms(db, connection))(connection.execute(query).one())


def tag_number(connection: sa.Connection, tag_id: str) -> int:
    """Return the number by which other tables know a tag."""
    number: int | None = connection.scalar(sa.select(tags.c.number).where(tags.c.id == tag_id))
    if number is None:
        raise NotFoundError(f"There is no tag {tag_id!r}. A tag appears with its first uplink.")
    return number


def newest_ms(connection: sa.Connection) -> int | None:
    """Return the time of any tag's newest uplink."""
    time_ms: int | None = connection.scalar(sa.select(sa.func.max(tags.c.seen_ms)))
    return time_ms


def now_ms(db: Database, connection: sa.Connection) -> int:
    """Return the herd's time, which the demo takes ahead of the clock."""
    return max(wall_ms(), newest_ms(connection) or 0, db.demo_clock_ms)


def set_demo_clock(db: Database, time: datetime) -> None:
    """Move the herd's time on with no uplink. With no tag of the demo's, it does nothing."""
    if any_simulated(db):
        db.demo_clock_ms = min(to_ms(time), wall_ms() + MAX_AHEAD_MS)


def silent_before_ms(db: Database, now: int) -> int:
    """Return the time since which every working tag has been heard."""
    return now - round(1000 * _SILENT_AFTER_REPORTS * db.settings.controller.report_interval_s)


def downlinks_today() -> sa.ScalarSelect[int]:
    """Count a tag's downlinks over the last 24 hours, by its own clock if that is ahead."""
    since_ms = sa.func.max(wall_ms(), tags.c.seen_ms) - DAY_MS
    recent = (downlinks.c.tag == tags.c.number) & (downlinks.c.time_ms > since_ms)
    return sa.select(sa.func.count()).where(recent).correlate(tags).scalar_subquery()


def select_tags() -> sa.Select[Any]:
    """Select what `tag_factory` needs."""
    wanted = (assignments.c[name] for name in ("fence", "message", "acked", "sent", "error"))
    today = sa.case((~assignments.c.acked, downlinks_today())).label("downlinks_today")
    return sa.select(tags, *wanted, today).outerjoin_from(tags, assignments)


def tag_factory(db: Database, now: int) -> Callable[[Any], Tag]:
    """Return a function from a row of `select_tags` to a tag."""
    seen_since_ms = silent_before_ms(db, now)

    def make(row: Any) -> Tag:
        is_assigned = row.message is not None
        return Tag(
            **row._mapping,
            last_seen=from_ms(row.seen_ms),
            fence_acked=row.acked if is_assigned else bool(row.flags & FLAG_FENCE_ACK),
            silent=row.seen_ms < seen_since_ms,
            assignment=_assignment(db, row) if is_assigned else None,
        )

    return make


@functools.cache
def count_fragments(message_bytes: int, region: str) -> int:
    """Return the downlinks that carry a message once."""
    return len(fragment(FENCE_PORT, bytes(message_bytes), 0, region))


class TagCounts(NamedTuple):
    """Some tags, and how many of them were last seen outside a polygon."""

    tags: int
    outside: int


def count_outside(
    db: Database, geometry: Geometry, fence: int | None = None, tag_ids: Sequence[str] | None = None
) -> TagCounts:
    """Count all tags, or those assigned `fence`, or those named, against a polygon."""
    query = sa.select(tags.c.lon, tags.c.lat)
    if fence is not None:
        query = query.join(assignments).where(assignments.c.fence == fence)
    if tag_ids is not None:
        query = query.where(tags.c.id.in_(tag_ids))
    with db.reading() as connection:
        rows = connection.execute(query).all()
    positions = np.array([tuple(row) for row in rows if row.lat is not None]).reshape(-1, 2)
    shape = unwrap_geometry(geometry)
    inside = shapely.intersects_xy(
        shape, unwrap_lon(positions[:, 0], shape.bounds[0]), positions[:, 1]
    )
    return TagCounts(tags=len(rows), outside=int(np.sum(~inside)))


def list_assigned_ids(db: Database, fence: int) -> list[str]:
    """Return the ids of a fence's tags."""
    query = sa.select(tags.c.id).join(assignments).where(assignments.c.fence == fence)
    with db.reading() as connection:
        return list(connection.scalars(query))


def list_assigned_tags(db: Database, fence: int, limit: int) -> list[Tag]:
    """Return a fence's tags in order of id. If there are too many, prefer those still waiting."""
    query = select_tags().where(assignments.c.fence == fence)
    query = query.order_by(assignments.c.acked, assignments.c.tag).limit(limit)  # as indexed
    with db.reading() as connection:
        make = tag_factory(db, now_ms(db, connection))
        return sorted(map(make, connection.execute(query)), key=lambda tag: tag.id)


def herd_time(db: Database) -> datetime:
    """Return the herd's time."""
    with db.reading() as connection:
        return from_ms(now_ms(db, connection))


def any_simulated(db: Database) -> bool:
    """Return whether any tag is one of the demo's."""
    query = sa.select(sa.exists().where(tags.c.application == DEMO_APPLICATION))
    with db.reading() as connection:
        return bool(connection.scalar(query))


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
