"""What tags have sent, page by page. A span of time includes its start, and not its end."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from herdtag.tag.wire import FLAG_DELAYED, FLAG_STALE_FIX
from herdtag_server.store.clock import DEMO_APPLICATION, from_ms, to_ms
from herdtag_server.store.database import Database, paginate
from herdtag_server.store.models import Event, Fix, HealthSummary, Page, Undecoded
from herdtag_server.store.schema import (
    IS_EVENT_SQL,
    IS_MARK_SQL,
    health,
    reports,
    shapes,
    tags,
    uplinks,
)
from herdtag_server.store.tags import tag_number

# A routine report's bursts were at some time since the last, and a delayed event was elsewhere.
_UNPLACED_FLAGS = FLAG_DELAYED | FLAG_STALE_FIX
IS_PLACED_EVENT = sa.text(f"{IS_MARK_SQL} AND NOT reports.flags & {_UNPLACED_FLAGS}")

IS_SIMULATED = (uplinks.c.simulated | (tags.c.application == DEMO_APPLICATION)).label("simulated")
HAS_IMPLAUSIBLE_TIME = uplinks.c.claimed_ms.is_not(None).label("implausible_time")
# A report of an event does not say, so it goes by the routine one before it.
_HAS_STORAGE_FAULT = sa.literal_column(
    "iif(reports.event = 'routine', reports.storage_fault, coalesce(("
    "SELECT r.storage_fault FROM reports r CROSS JOIN uplinks u ON u.id = r.uplink "
    "WHERE r.tag = reports.tag AND (r.time_ms, r.uplink) < (reports.time_ms, reports.uplink) "
    "AND r.event = 'routine' AND NOT u.simulated ORDER BY r.time_ms DESC, r.uplink DESC LIMIT 1"
    "), 0))",
    sa.Boolean,
).label("storage_fault")

SELECT_REPORTS = (
    sa.select(
        *(column for column in reports.c if column.name != _HAS_STORAGE_FAULT.name),
        _HAS_STORAGE_FAULT,
        tags.c.id.label("tag_id"),
        shapes.c.fence,
        shapes.c.name.label("fence_name"),
        IS_SIMULATED,
        HAS_IMPLAUSIBLE_TIME,
    )
    .join_from(reports, tags)
    .join(uplinks, uplinks.c.id == reports.c.uplink)
    .outerjoin(shapes, shapes.c.number == reports.c.shape)
)


def list_fixes(
    db: Database,
    tag_id: str,
    start: datetime | None = None,
    end: datetime | None = None,
    after: str | None = None,
    limit: int = 100,
    newest_first: bool = False,
) -> Page[Fix]:
    """Return a tag's positions."""

    def make(row: Any) -> Fix:
        stale = bool(row.flags & FLAG_STALE_FIX)
        return Fix(**row._mapping, time=from_ms(row.time_ms), stale=stale)

    with db.reading() as connection:
        wanted = row_filters(connection, reports, tag_id, start, end)
        query = SELECT_REPORTS.where(reports.c.lat.is_not(None), *wanted)
        keys = [reports.c.time_ms, reports.c.uplink]
        return paginate(connection, query, keys, make, after, limit, descending=newest_first)


def list_health(
    db: Database,
    tag_id: str,
    start: datetime | None = None,
    end: datetime | None = None,
    after: str | None = None,
    limit: int = 100,
    newest_first: bool = False,
) -> Page[HealthSummary]:
    """Return a tag's health summaries."""

    def make(row: Any) -> HealthSummary:
        return HealthSummary(**row._mapping, time=from_ms(row.time_ms))

    with db.reading() as connection:
        query = sa.select(health).where(*row_filters(connection, health, tag_id, start, end))
        keys = [health.c.time_ms, health.c.uplink]
        return paginate(connection, query, keys, make, after, limit, descending=newest_first)


def list_events(
    db: Database,
    tag_id: str | None = None,
    kind: str | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
    after: str | None = None,
    limit: int = 100,
) -> Page[Event]:
    """Return events, newest first."""
    with db.reading() as connection:
        wanted = row_filters(connection, reports, tag_id, start, end)
        query = SELECT_REPORTS.where(sa.text(IS_EVENT_SQL), *wanted)
        if kind:
            query = query.where(reports.c.event == ("routine" if kind == "cue" else kind))
        keys = [reports.c.time_ms, reports.c.uplink]
        return paginate(connection, query, keys, make_event, after, limit, descending=True)


def list_undecoded(
    db: Database, tag_id: str | None = None, after: str | None = None, limit: int = 100
) -> Page[Undecoded]:
    """Return the uplinks that could not be decoded, the last to arrive first."""

    def make(row: Any) -> Undecoded:
        shown = {"tag": row.tag_id, "payload": row.payload.hex(), "time": from_ms(row.time_ms)}
        return Undecoded(**{**row._mapping, **shown})

    with db.reading() as connection:
        query = (
            sa.select(uplinks, tags.c.id.label("tag_id"))
            .outerjoin_from(uplinks, tags)
            .where(
                uplinks.c.fault.is_not(None), *row_filters(connection, uplinks, tag_id, None, None)
            )
        )
        return paginate(connection, query, [uplinks.c.id], make, after, limit, descending=True)


def make_event(row: Any) -> Event:
    """Return the event in a row of `SELECT_REPORTS`."""
    return Event(
        tag=row.tag_id,
        time=from_ms(row.time_ms),
        kind="cue" if row.event == "routine" else row.event,
        lat=row.lat,
        lon=row.lon,
        placed=is_placed(row),
        cues=row.new_cues,
        turns=row.new_turns,
        storage_fault=row.storage_fault,
        simulated=row.simulated,
        implausible_time=row.implausible_time,
    )


def is_placed(row: Any) -> bool:
    """Return whether a report's event happened at the position that it gives."""
    return row.event != "routine" and row.lat is not None and not row.flags & _UNPLACED_FLAGS


def row_filters(
    connection: sa.Connection,
    table: sa.Table,
    tag_id: str | None,
    start: datetime | None,
    end: datetime | None,
) -> list[sa.ColumnElement[bool]]:
    """Return the conditions for one tag's rows, or all, in a span of time."""
    conditions = []
    if tag_id is not None:
        conditions.append(table.c.tag == tag_number(connection, tag_id))
    if start is not None:
        conditions.append(table.c.time_ms >= to_ms(start))
    if end is not None:
        conditions.append(table.c.time_ms < to_ms(end))
    return conditions
