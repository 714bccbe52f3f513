"""The history: what happened to each animal and fence, when, and who or what said so."""

import sqlite3
from collections.abc import Collection
from datetime import datetime
from typing import Any, get_args

import sqlalchemy as sa

from herdtag_server.store.clock import DAY_MS, DEMO_APPLICATION, from_ms, to_ms, wall_ms
from herdtag_server.store.database import Database, paginate
from herdtag_server.store.models import Entry, EntryKind, Page
from herdtag_server.store.schema import IS_DEMO_SQL, history, shapes, tags, uplinks
from herdtag_server.store.tags import tag_number

ReportKey = tuple[int, int, int]
"""A report's tag, time and uplink."""

TITLES: dict[EntryKind, str] = {
    "breach": "Escaped",
    "returned": "Returned",
    "silent": "Fell silent",
    "heard": "Heard again",
    "low_battery": "Low battery",
    "battery_recovered": "Battery recovered",
    "storage_fault": "Storage fault",
    "storage_recovered": "Storage works again",
    "health_alert": "Health alert",
    "health_recovered": "Health alert ended",
    "collar_still": "Collar lying still",
    "collar_moving": "Collar moving again",
    "transport": "In a vehicle",
    "transport_ended": "Ride ended",
    "fence_created": "Made {fence}",
    "fence_changed": "Reshaped {fence}",
    "fence_renamed": "Renamed {fence}",
    "fence_deleted": "Deleted {fence}",
    "assigned": "Assigned {fence}",
    "released": "Released from {fence}",
    "acknowledged": "Acknowledged {fence}",
    "release_acknowledged": "Acknowledged its release",
    "resent": "Sent {fence} again",
    "settings_sent": "Settings queued",
    "settings_acknowledged": "Acknowledged its settings",
    "downlink_failed": "Downlink dropped",
    "plan_loaded": "Loaded a grazing plan",
    "plan_cancelled": "Cancelled the grazing plan",
    "plan_resumed": "Resumed the grazing plan",
    "moved": "Moved to {area}",
    "back_fence_closed": "Closed the back fence of {area}",
}
_ROUTINE = ("fence_created", "fence_renamed", "resent")
ALERT_KINDS: tuple[EntryKind, ...] = tuple(
    kind for kind in get_args(EntryKind) if kind not in _ROUTINE and "acknowledged" not in kind
)
"""Those that someone who is away should hear of."""

ENDINGS: dict[EntryKind, EntryKind] = {
    "silent": "heard",
    "low_battery": "battery_recovered",
    "health_alert": "health_recovered",
    "collar_still": "collar_moving",
    "transport": "transport_ended",
}
_ENDS = {end: start for start, end in ENDINGS.items()}
_LASTING = ("breach", "storage_fault", *_ENDS.values())
NEWS_MS = DAY_MS  # an import of last month's uplinks notifies nobody

_SEEN_SQL = "SELECT max(seen_ms) FROM tags WHERE number = ?"
_DEMO_ONLY_SQL = f"SELECT iif(min({IS_DEMO_SQL}), max(seen_ms), 0) FROM tags"


def add_entry(
    driver: sqlite3.Connection,
    kind: EntryKind,
    source: str,
    tag: int | None = None,
    time_ms: int | None = None,
    *,
    uplink: int | None = None,
    shape: int | None = None,
    fence_id: int | None = None,
    detail: str = "",
    area: str | None = None,
) -> int:
    """Record an event, by default now on its tag's clock, end what it ends, and return its id."""
    now_ms = wall_ms()
    if time_ms is None:
        (seen_ms,) = driver.execute(
            _SEEN_SQL if tag else _DEMO_ONLY_SQL, [tag] * bool(tag)
        ).fetchone()
        time_ms = max(now_ms, seen_ms or 0)
    if kind in _ENDS:
        driver.execute(
            "UPDATE history INDEXED BY history_ongoing SET end_ms = max(time_ms, ?) "
            "WHERE kind = ? AND tag = ? AND end_ms IS NULL",
            (time_ms, _ENDS[kind], tag),
        )
    added = driver.execute(
        "INSERT INTO history (time_ms, end_ms, kind, source, tag, uplink, shape, fence_id, detail, "
        "is_news, area) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(time_ms, None if kind in _LASTING else time_ms, kind, source, tag, uplink),
            *(shape, fence_id, detail, time_ms > now_ms - NEWS_MS, area),
        ),
    )
    return added.lastrowid or 0


def add_from_tag(
    driver: sqlite3.Connection, kind: EntryKind, report: ReportKey, detail: str = ""
) -> int:
    """Record what a stored report showed, with the fence that it was under."""
    tag, time_ms, uplink = report
    shape, fence_id = driver.execute(
        "SELECT shape, fence_id FROM reports WHERE tag = ? AND time_ms = ? AND uplink = ?", report
    ).fetchone()
    return add_entry(
        *(driver, kind, "tag", tag, time_ms),
        uplink=uplink,
        shape=shape,
        fence_id=fence_id,
        detail=detail,
    )


def find_sent_shape(
    driver: sqlite3.Connection, tag: int, fence_id: int, until_ms: int | None = None
) -> int | None:
    """Return the shape that was last queued for a tag under this id."""
    found = driver.execute(
        "SELECT shape FROM history WHERE tag = ? AND time_ms <= ? AND fence_id = ? "
        "AND +kind IN ('assigned', 'resent') ORDER BY time_ms DESC, id DESC LIMIT 1",
        (tag, (1 << 62) if until_ms is None else until_ms, fence_id),
    ).fetchone()
    return found[0] if found else None


def list_history(
    db: Database,
    kinds: Collection[EntryKind] = (),
    tag_id: str | None = None,
    fence: int | None = None,
    ongoing: bool = False,
    start: datetime | None = None,
    end: datetime | None = None,
    after: str | None = None,
    limit: int = 100,
    with_demo: bool = True,
) -> Page[Entry]:
    """Return entries, newest first: all, or those of some kinds, a tag or a fence."""
    query = _SELECT
    if kinds:
        # With many kinds, the index by kind would have SQLite sort the whole history.
        query = query.where((history.c.kind if len(kinds) == 1 else _UNINDEXED_KIND).in_(kinds))
    if fence is not None:
        query = query.where(shapes.c.fence == fence)
    if not with_demo:
        query = query.where(tags.c.application.is_distinct_from(DEMO_APPLICATION))
    if ongoing:
        query = query.where(history.c.id.in_(_ONGOING))
    if start is not None:
        query = query.where(history.c.time_ms >= to_ms(start))
    if end is not None:
        query = query.where(history.c.time_ms < to_ms(end))
    with db.reading() as connection:
        if tag_id is not None:
            query = query.where(history.c.tag == tag_number(connection, tag_id))
        keys = [history.c.time_ms, history.c.id]
        return paginate(connection, query, keys, _make_entry, after, limit, descending=True)


def list_news(db: Database, after: int, limit: int) -> list[Entry]:
    """Return the alerts to notify that were recorded after the entry of this id, oldest first."""
    is_due = (history.c.id > after, history.c.is_news, _UNINDEXED_KIND.in_(ALERT_KINDS))
    with db.reading() as connection:
        rows = connection.execute(_SELECT.where(*is_due).order_by(history.c.id).limit(limit))
        return list(map(_make_entry, rows))


_UNINDEXED_KIND = sa.literal_column("+history.kind", sa.Text)
_ONGOING = sa.text(
    "SELECT id FROM history INDEXED BY history_ongoing WHERE end_ms IS NULL"
).columns(history.c.id)
_IS_NEW_SHAPE = history.c.kind.in_(("fence_created", "fence_changed", "moved", "back_fence_closed"))
_SELECT = (
    sa.select(
        history,
        tags.c.id.label("tag_id"),
        tags.c.application,
        *shapes.c["fence", "name"],
        uplinks.c.claimed_ms,
        sa.case((_IS_NEW_SHAPE, shapes.c.geometry)).label("geometry"),
    )
    .outerjoin_from(history, tags)
    .outerjoin(shapes, shapes.c.number == history.c.shape)
    .outerjoin(uplinks, uplinks.c.id == history.c.uplink)
)


def _make_entry(row: Any) -> Entry:
    is_lasting = row.kind in _LASTING
    return Entry(
        id=row.id,
        time=from_ms(row.time_ms),
        end=from_ms(row.end_ms) if is_lasting and row.end_ms is not None else None,
        ongoing=row.end_ms is None,
        kind=row.kind,
        title=TITLES[row.kind].format(fence=row.name or "its fence", area=row.area),
        detail=row.detail,
        source=row.source,
        tag=row.tag_id,
        fence=row.fence,
        fence_name=row.name,
        shape=row.shape,
        geometry=row.geometry,
        simulated=row.application == DEMO_APPLICATION,
        implausible_time=row.claimed_ms is not None,
    )
