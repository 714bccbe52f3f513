"""What the map and the dashboard show. These cost the same however long the history is."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from herdtag_server.store import counts
from herdtag_server.store.clock import DAY_MS, DEMO_APPLICATION, HOUR_MS, Clocks, from_ms
from herdtag_server.store.database import Database, raw_connection
from herdtag_server.store.models import Dot, Event, Hour, MapView, Summary
from herdtag_server.store.received import IS_PLACED_EVENT, SELECT_REPORTS, make_event
from herdtag_server.store.schema import IS_DEMO_SQL, IS_REAL_REPORT_SQL, assignments, reports, tags
from herdtag_server.store.shapes import Box, merge_boxes
from herdtag_server.store.tags import (
    is_silent,
    is_silent_sql,
    now_sql,
    read_clocks,
    read_tags,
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
    """Return up to `limit` cows, the escaped and faulty first, with the last day's newest marks."""
    with db.reading() as connection:
        clocks, in_view = read_clocks(db, connection), _in_box(tags, box)
        rows: Sequence[Any] = connection.execute(
            sa.select(
                *tags.c["number", "id", "lat", "lon", "state", "application"],
                *tags.c["seen_ms", "report_interval_ms", "simulated", "storage_fault"],
                sa.select(assignments.c.acked)
                .where(assignments.c.tag == tags.c.number)
                .label("ok"),
            )
            .where(in_view)
            .order_by(tags.c.state != "escaped", ~tags.c.storage_fault, _SAMPLE_ORDER)
            .limit(limit)
        ).all()
        count = len(rows)
        if count == limit:
            count = connection.execute(sa.select(sa.func.count()).where(in_view)).scalar_one()
        trails = _read_trails(connection, clocks, rows)
        dots = []
        for number, tag_id, lat, lon, state, application, *rest in sorted(rows):
            seen_ms, every_ms, simulated, storage_fault, acked = rest
            silent = is_silent(db, clocks.of(application), seen_ms, every_ms)
            dots.append(
                Dot(
                    id=tag_id,
                    lat=lat,
                    lon=lon,
                    state=shown_state(state, silent, storage_fault),
                    silent=silent,
                    storage_fault=storage_fault,
                    awaiting_fence=acked is False,
                    simulated=simulated or application == DEMO_APPLICATION,
                    trail=trails.get(number, []),
                )
            )
        marks = _read_marks(connection, clocks, box)
    return MapView(
        now=from_ms(clocks.shown_ms),
        dots=dots,
        in_view=count,
        marks=marks,
        has_demo=clocks.has_demo,
    )


def get_summary(db: Database) -> Summary:
    """Return the herd at a glance."""
    with db.reading() as connection:
        driver, clocks = raw_connection(connection), read_clocks(db, connection)
        silent_sql = is_silent_sql(db, clocks)
        states: Counter[str] = Counter()
        tenths: Counter[int | None] = Counter()
        silent = low_batteries = storage_faults = simulated = 0
        newest = []
        for state, is_quiet, has_fault, tenth, count, low, made_up, seen_ms in driver.execute(
            f"SELECT state, {silent_sql}, storage_fault, min(battery / 10, 9), count(*), "
            "sum(low_battery), sum(simulated), max(seen_ms) FROM tags GROUP BY 1, 2, 3, 4"
        ):
            states[shown_state(state, is_quiet, has_fault)] += count
            tenths[tenth] += count
            silent, low_batteries = silent + count * is_quiet, low_batteries + low
            storage_faults += count * has_fault
            simulated += made_up
            newest.append(seen_ms)

        def first(condition: str, order: str) -> list[int]:
            query = f"SELECT number FROM tags WHERE {condition} ORDER BY {order}, id LIMIT ?"
            return [number for (number,) in driver.execute(query, (_MAX_LISTED,))]

        lists = {
            "most_cued": _find_most_cued(db, connection, clocks),
            "lowest_batteries": first("battery IS NOT NULL", "battery"),
            "longest_silent": first(silent_sql, "state != 'escaped', seen_ms") if silent else [],
        }
        wanted = list({number for each in lists.values() for number in each})
        listed = dict(zip(wanted, read_tags(db, connection, clocks, wanted), strict=True))
        hours, day = counts.read_herd_hours(driver, clocks)
        undecoded, redated, health_alerts = driver.execute(
            "SELECT (SELECT count(*) FROM uplinks WHERE fault IS NOT NULL), "
            "(SELECT count(*) FROM uplinks WHERE claimed_ms IS NOT NULL AND time_ms >= ?), "
            "(SELECT count(*) FROM history INDEXED BY history_ongoing "
            "WHERE kind = 'health_alert' AND end_ms IS NULL)",
            (clocks.real_ms - DAY_MS,),
        ).fetchone()
    return Summary(
        now=from_ms(clocks.shown_ms),
        newest=from_ms(max(newest)) if newest else None,
        tags=states.total(),
        states={
            state: count
            for state, count in states.items()
            if state not in ("silent", "storage_fault")
        },
        silent=silent,
        low_batteries=low_batteries,
        storage_faults=storage_faults,
        health_alerts=health_alerts,
        breaches=day.breaches,
        cues=day.cues,
        turns=day.real_turns,
        turned_share=day.turned_share,
        trial=day.trial,
        hours=hours,
        cap_hour=db.settings.controller.bursts_per_hour,
        cap_day=db.settings.controller.bursts_per_day,
        batteries=[tenths[tenth] for tenth in range(10)],
        undecoded=undecoded,
        implausible_times=redated,
        simulated=clocks.has_demo or bool(simulated),
        **{name: [listed[number] for number in numbers] for name, numbers in lists.items()},
    )


def list_hours(db: Database, tag_id: str) -> list[Hour]:
    """Return one tag's last 24 hours, by its own clock."""
    with db.reading() as connection:
        driver, tag = raw_connection(connection), tag_number(connection, tag_id)
        now = now_sql(read_clocks(db, connection))
        (now_ms,) = driver.execute(f"SELECT {now} FROM tags WHERE number = ?", (tag,)).fetchone()
        return counts.read_tag_hours(driver, tag, now_ms)


def shown_state(state: Any, silent: bool, storage_fault: bool) -> Any:
    """Return the state to show. A cow that escaped is escaped, whatever has become of its tag."""
    if state == "escaped":
        return state
    return "storage_fault" if storage_fault else "silent" if silent else state or "unplaced"


def _find_most_cued(db: Database, connection: sa.Connection, clocks: Clocks) -> list[int]:
    """Return the tags nearest to a cap.

    Counts only fall after a report, so only the tags whose stored ones are highest need counting.
    """
    caps, now = db.settings.controller, now_sql(clocks)
    per_hour, per_day = (
        f"max(coalesce({column}, {usual}), 1.0)"
        for column, usual in (("cap_hour", caps.bursts_per_hour), ("cap_day", caps.bursts_per_day))
    )
    dose = f"max(1.0 * {{}} / {per_hour}, 1.0 * {{}} / {per_day})".format
    starts = (f"(now_ms - {HOUR_MS - 1})", f"(now_ms + {counts.day_start_ms(0)})")
    hour, day = (counts.tag_cues_sql("number", start) for start in starts)
    query = (
        f"SELECT {dose(hour, day)}, most, number FROM (SELECT number, {now} AS now_ms, "
        "cap_hour, cap_day, "
        f"{dose('cues_hour', 'cues_day')} AS most FROM tags WHERE cues_day > 0 "
        f"AND report_ms > {now} - {DAY_MS} ORDER BY most DESC, id LIMIT ?)"
    )
    limit = 4 * _MAX_LISTED
    while True:
        rows = raw_connection(connection).execute(query, (limit,)).fetchall()
        top = sorted(rows, key=lambda row: -row[0])[:_MAX_LISTED]
        if len(rows) < limit or top[-1][0] >= rows[-1][1]:
            return [number for found, _, number in top if found]
        limit *= 8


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
    connection: sa.Connection, clocks: Clocks, rows: Sequence[Any]
) -> dict[int, list[tuple[float, float]]]:
    trails = defaultdict(list)
    for now_ms in set(clocks.in_use.values()) if len(rows) <= _MAX_TRAILS else ():
        query = sa.select(*reports.c["tag", "lat", "lon"]).where(
            reports.c.tag.in_([row.number for row in rows if clocks.of(row.application) == now_ms]),
            reports.c.time_ms > now_ms - HOUR_MS,
            reports.c.lat.is_not(None),
            sa.text(IS_REAL_REPORT_SQL),
        )
        for tag, lat, lon in connection.execute(query.order_by(*reports.primary_key)):
            trails[tag].append((lat, lon))
    return trails


def _read_marks(connection: sa.Connection, clocks: Clocks, box: Box | None) -> list[Event]:
    marks: list[Event] = []
    for is_demo, now_ms in clocks.in_use.items():
        newest = (
            sa.select(*reports.primary_key, *reports.c["lat", "lon"])
            .where(IS_PLACED_EVENT, reports.c.time_ms.between(now_ms - DAY_MS, now_ms))
            .order_by(reports.c.time_ms.desc())
            .limit(_EVENTS_SEARCHED)
            .subquery()
        )
        in_view = sa.select(*newest.c["tag", "time_ms", "uplink"]).where(_in_box(newest, box))
        keys = in_view.limit(_MAX_MARKS)
        query = SELECT_REPORTS.where(
            sa.tuple_(*reports.primary_key).in_(keys),
            sa.text(IS_DEMO_SQL if is_demo else f"NOT {IS_DEMO_SQL}"),
        )
        marks += map(make_event, connection.execute(query.order_by(reports.c.time_ms.desc())))
    return marks
