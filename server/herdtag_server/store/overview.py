"""What the map and the dashboard show. These cost the same however long the history is."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from herdtag_server.store.clock import DAY_MS, HOUR_MS, from_ms
from herdtag_server.store.database import Database
from herdtag_server.store.history import make_event, select_events
from herdtag_server.store.models import Dot, Event, Hour, MapView, Summary, Tag
from herdtag_server.store.schema import IS_EVENT_SQL, assignments, hours, reports, tags, uplinks
from herdtag_server.store.shapes import Box, merge_boxes
from herdtag_server.store.tags import (
    newest_ms,
    now_ms,
    select_tags,
    silent_before_ms,
    tag_factory,
    tag_number,
)

_MAX_TRAILS = 100
_MAX_MARKS = 200
_MAX_LISTED = 10

_EVENTS_SEARCHED = 2000  # the newest, for those in view
# Steps of the golden ratio round a circle: the lowest are an even share of every herd's numbers.
_SAMPLE_ORDER = tags.c.number * 2_654_435_769 % (1 << 32)


def herd_extent(db: Database) -> Box | None:
    """Return the box round all tags that have a position."""
    edges = (sa.func.min(tags.c.lat), sa.func.min(tags.c.lon))
    query = sa.select(*edges, sa.func.max(tags.c.lat), sa.func.max(tags.c.lon))
    with db.reading() as connection:
        halves = connection.execute(query.where(_in_box(tags, None)).group_by(tags.c.lon < 0))
        return merge_boxes(Box(*half) for half in halves)


def get_map_view(db: Database, box: Box | None = None, limit: int = 500) -> MapView:
    """Return up to `limit` cows, the escaped first, with the last day's newest marks."""
    with db.reading() as connection:
        now = now_ms(db, connection)
        in_view = _in_box(tags, box)
        rows: Sequence[Any] = connection.execute(
            sa.select(
                *tags.c["number", "id", "lat", "lon"], _state_column(db, now), assignments.c.acked
            )
            .outerjoin_from(tags, assignments)
            .where(in_view)
            .order_by(tags.c.state != "escaped", _SAMPLE_ORDER)
            .limit(limit)
        ).all()
        count = len(rows)
        if count == limit:
            count = connection.execute(sa.select(sa.func.count()).where(in_view)).scalar_one()
        trails = _read_trails(connection, [row.number for row in rows], now)
        dots = [
            Dot(
                id=tag_id,
                lat=lat,
                lon=lon,
                state=state,
                awaiting_fence=acked is False,
                trail=trails.get(number, []),
            )
            for number, tag_id, lat, lon, state, acked in sorted(rows)
        ]
        marks = _read_marks(connection, box, now)
    return MapView(now=from_ms(now), dots=dots, in_view=count, marks=marks)


def get_summary(db: Database) -> Summary:
    """Return the herd at a glance."""
    caps = db.settings.controller
    with db.reading() as connection:
        newest, now = newest_ms(connection), now_ms(db, connection)
        make = tag_factory(db, now)

        def first(condition: Any, order: Any) -> list[Tag]:
            query = select_tags().where(condition).order_by(order, tags.c.id).limit(_MAX_LISTED)
            return [make(row) for row in connection.execute(query)]

        states = _count_by(connection, _state_column(db, now))
        tenths = _count_by(connection, sa.func.min(tags.c.battery // 10, 9))
        recent = connection.execute(sa.select(hours).where(hours.c.start_ms >= _first_hour_ms(now)))
        by_hour = [Hour(**row._mapping, start=from_ms(row.start_ms)) for row in recent]
        cues, turns = sum(hour.cues for hour in by_hour), sum(hour.turns for hour in by_hour)
        dose = sa.func.max(
            tags.c.cues_hour * caps.bursts_per_day, tags.c.cues_day * caps.bursts_per_hour
        )
        undecoded = sa.select(sa.func.count()).where(uplinks.c.fault.is_not(None))
        return Summary(
            now=from_ms(now),
            newest=None if newest is None else from_ms(newest),
            tags=sum(states.values()),
            states={state: count for state, count in states.items() if state != "silent"},
            silent=states.get("silent", 0),
            breaches=sum(hour.breaches for hour in by_hour),
            cues=cues,
            turns=turns,
            turned_share=min(turns / cues, 1) if cues else None,  # a turn may trail its burst
            hours=by_hour,
            cap_hour=caps.bursts_per_hour,
            cap_day=caps.bursts_per_day,
            most_cued=first((tags.c.cues_day > 0) & (tags.c.report_ms > now - DAY_MS), -dose),
            batteries=[tenths.get(tenth, 0) for tenth in range(10)],
            lowest_batteries=first(tags.c.battery.is_not(None), tags.c.battery),
            longest_silent=first(tags.c.seen_ms < silent_before_ms(db, now), tags.c.seen_ms),
            undecoded=connection.execute(undecoded).scalar_one(),
        )


def list_hours(db: Database, tag_id: str) -> list[Hour]:
    """Return one tag's share of `Summary.hours`."""
    start_ms = reports.c.time_ms // HOUR_MS * HOUR_MS
    breaches = sa.func.count().filter(reports.c.event == "breach")
    sums = (breaches, sa.func.sum(reports.c.new_cues), sa.func.sum(reports.c.new_turns))
    with db.reading() as connection:
        query = sa.select(start_ms, *sums).where(
            reports.c.tag == tag_number(connection, tag_id),
            reports.c.time_ms >= _first_hour_ms(now_ms(db, connection)),
            sa.text(IS_EVENT_SQL),
        )
        rows = connection.execute(query.group_by(start_ms).order_by(start_ms))
        return [Hour(start=from_ms(ms), breaches=b, cues=c, turns=t) for ms, b, c, t in rows]


def _first_hour_ms(now: int) -> int:
    return now - now % HOUR_MS - DAY_MS + HOUR_MS


def _state_column(db: Database, now: int) -> sa.ColumnElement[str]:
    is_silent = tags.c.seen_ms < silent_before_ms(db, now)
    return sa.case((is_silent, "silent"), else_=sa.func.coalesce(tags.c.state, "unplaced"))


def _count_by(connection: sa.Connection, value: sa.ColumnElement[Any]) -> dict[Any, int]:
    query = sa.select(value, sa.func.count()).select_from(tags).group_by(value)
    return {key: count for key, count in connection.execute(query)}  # noqa: C416 (it has keys)


def _in_box(table: Any, box: Box | None) -> sa.ColumnElement[bool]:
    lat, lon = table.c.lat, table.c.lon
    if box is None:
        return sa.and_(lat.is_not(None))
    latitude_fits = lat.between(box.south, box.north)
    if box.east - box.west >= 360:
        return sa.and_(latitude_fits)
    west, east = ((edge + 180) % 360 - 180 for edge in (box.west, box.east))
    return sa.and_(latitude_fits, (sa.and_ if west <= east else sa.or_)(lon >= west, lon <= east))


def _read_trails(
    connection: sa.Connection, numbers: Sequence[int], now: int
) -> dict[int, list[tuple[float, float]]]:
    trails = defaultdict(list)
    if len(numbers) <= _MAX_TRAILS:
        query = sa.select(*reports.c["tag", "lat", "lon"]).where(
            reports.c.tag.in_(numbers),
            reports.c.time_ms > now - HOUR_MS,
            reports.c.lat.is_not(None),
        )
        for tag, lat, lon in connection.execute(query.order_by(*reports.primary_key)):
            trails[tag].append((lat, lon))
    return trails


def _read_marks(connection: sa.Connection, box: Box | None, now: int) -> list[Event]:
    newest = (
        select_events()
        .where(reports.c.time_ms > now - DAY_MS)
        .order_by(reports.c.time_ms.desc(), reports.c.uplink.desc())
        .limit(_EVENTS_SEARCHED)
        .subquery()
    )
    query = sa.select(newest).where(_in_box(newest, box)).order_by(newest.c.time_ms.desc())
    return [make_event(row) for row in connection.execute(query.limit(_MAX_MARKS))]
