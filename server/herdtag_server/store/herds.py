"""Group tags into herds, and read a herd's fixes and health summaries as arrays.

A herd is the tags that are assigned one fence, or none, and are in one place.
"""

import itertools
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.tag.wire import FLAG_STALE_FIX
from herdtag_server.store import database
from herdtag_server.store.clock import DAY_MS, DEMO_APPLICATION
from herdtag_server.store.database import Database, raw_connection

_CELLS_PER_DEGREE = 20  # 5.6 km from south to north. Tags in cells that touch are in one place

_FIX_COLUMNS = "r.tag, r.time_ms, lat, lon"
_READING_COLUMNS = (
    "r.tag, r.time_ms, 1.0 * rumination_min / period_min, mean_temperature_c, activity_mg"
)
_IS_FIX = f"lat IS NOT NULL AND NOT flags & {FLAG_STALE_FIX}"

_SAMPLED_TAGS, _SAMPLED_REPORTS = 40, 24
_MIN_GAP_MS = 30_000  # reports that come sooner are collecting a fence


class _Tag(NamedTuple):
    number: int
    id: str
    fence: int | None
    simulated: bool
    lat: float
    lon: float
    seen_ms: int


@dataclass(frozen=True)
class Herd:
    """Cows who are compared with each other."""

    id: str
    name: str
    fence: int | None
    simulated: bool
    tags: dict[int, str]
    """Each one's number and id, in order of number."""
    lat: float
    lon: float
    newest_ms: int
    """Its own clock: the demo's runs ahead, and an import's is behind."""
    since_ms: int
    """What came before this is of other cows, in an earlier run of the demo."""


def list_herds(db: Database) -> list[Herd]:
    """Return every herd, the largest first."""
    with db.reading() as connection:
        driver = raw_connection(connection)
        names = dict(driver.execute("SELECT id, name FROM fences"))
        found = database.fetch_rows(
            driver,
            "number, id, fence, application = ?, lat, lon, seen_ms",
            "tags LEFT JOIN assignments ON tag = number WHERE lat IS NOT NULL",
            DEMO_APPLICATION,
        )
        tags = sorted(map(_Tag._make, found))
        run_ms = _demo_start_ms(driver) if any(tag.simulated for tag in tags) else 0
    by_fence = defaultdict(list)
    for tag in tags:
        if not tag.simulated or tag.seen_ms >= run_ms:
            by_fence[tag.fence].append(tag)
    herds = []
    for fence, fence_tags in by_fence.items():
        groups = sorted(map(_recently_seen, _group_by_location(fence_tags)), key=len, reverse=True)
        for rank, group in enumerate(groups):
            herds.append(_make_herd(group, names.get(fence, "No fence"), rank > 0, run_ms))
    return sorted(herds, key=lambda herd: (-len(herd.tags), herd.id))


class Observations(NamedTuple):
    """Each row starts with a tag's number and a time in ms. NaN is a sensor that it lacks."""

    fixes: NDArray[np.float64]
    """Then latitude and longitude. A stale fix is no position, and is left out."""
    readings: NDArray[np.float64]
    """Then the share of time ruminating, °C, and activity in mg."""


def last_uplink_id(db: Database) -> int:
    """Return the id of the uplink that arrived last."""
    with db.reading() as connection:
        return int(
            raw_connection(connection).execute("SELECT max(id) FROM uplinks").fetchone()[0] or 0
        )


def read_by_time(
    db: Database, tags: Iterable[int], start_ms: int, end_ms: int, last: int
) -> Observations:
    """Return observations from `start_ms` to before `end_ms`, of uplinks up to id `last`."""
    source = (
        "json_each(?) CROSS JOIN {} r ON r.tag = value "
        "WHERE time_ms >= ? AND time_ms < ? AND uplink <= ?"
    )
    return _read_observations(db, source, json.dumps(list(tags)), start_ms, end_ms, last)


def read_by_arrival(db: Database, tags: Iterable[int], after: int, last: int) -> Observations:
    """Return the observations of the uplinks after id `after`, up to id `last`."""
    source = (
        "uplinks u CROSS JOIN {} r ON (r.tag, r.time_ms, r.uplink) = (u.tag, u.time_ms, u.id) "
        "WHERE u.id > ? AND u.id <= ? AND +u.tag IN (SELECT value FROM json_each(?))"
    )  # the plus keeps SQLite from reading each tag's whole history
    return _read_observations(db, source, after, last, json.dumps(list(tags)))


def estimate_report_interval_s(db: Database, tags: Iterable[int]) -> float | None:
    """Return the usual time between these tags' newest routine reports, if there are any."""
    numbers = list(tags)
    newest = (
        "(SELECT time_ms, event FROM reports WHERE tag = ? ORDER BY time_ms DESC LIMIT ?) "
        "WHERE event = 'routine'"
    )
    gaps_ms: list[int] = []
    with db.reading() as connection:
        for tag in numbers[:: 1 + len(numbers) // _SAMPLED_TAGS]:
            found = database.fetch_rows(
                raw_connection(connection), "time_ms", newest, tag, _SAMPLED_REPORTS
            )
            gaps_ms += [gap for gap in np.diff(np.sort(found, None)) if gap >= _MIN_GAP_MS]
    return float(np.median(gaps_ms)) / 1000 if gaps_ms else None


def _demo_start_ms(driver: sqlite3.Connection) -> int:
    """Each run joins afresh, so return when the last of the demo's tags began its session."""
    start_ms: int | None = driver.execute(
        "SELECT max((SELECT time_ms FROM uplinks WHERE tag = number AND session = ("
        "SELECT session FROM uplinks WHERE id = ("
        "SELECT uplink FROM reports WHERE tag = number ORDER BY time_ms DESC LIMIT 1"
        ")) ORDER BY f_cnt, time_ms LIMIT 1)) FROM tags WHERE application = ?",
        (DEMO_APPLICATION,),
    ).fetchone()[0]
    return start_ms or 0


def _group_by_location(tags: list[_Tag]) -> Iterator[list[_Tag]]:
    """Yield groups of tags in touching grid cells. Simulated and real tags are never mixed."""
    columns, cells = 360 * _CELLS_PER_DEGREE, defaultdict(list)
    for tag in tags:
        row, column = (int(_CELLS_PER_DEGREE * (degrees + 180)) for degrees in (tag.lat, tag.lon))
        cells[tag.simulated, row, column % columns].append(tag)
    while cells:
        group, reached = [], [next(iter(cells))]
        while reached:
            simulated, row, column = cell = reached.pop()
            if cell in cells:
                group += cells.pop(cell)
                steps = itertools.product((-1, 0, 1), repeat=2)
                reached += [(simulated, row + y, (column + x) % columns) for y, x in steps]
        yield sorted(group)


def _recently_seen(tags: list[_Tag]) -> list[_Tag]:
    newest_ms = max(tag.seen_ms for tag in tags)
    return [tag for tag in tags if tag.seen_ms > newest_ms - DAY_MS]


def _make_herd(tags: list[_Tag], name: str, is_split: bool, run_ms: int) -> Herd:
    first = tags[0]
    id_ = "unfenced" if first.fence is None else f"fence-{first.fence}"
    return Herd(
        id=f"{id_}-{first.number}" if is_split else id_,
        name=f"{name}, with {first.id}" if is_split else name,
        fence=first.fence,
        simulated=bool(first.simulated),
        tags={tag.number: tag.id for tag in tags},
        lat=first.lat,
        lon=first.lon,
        newest_ms=max(tag.seen_ms for tag in tags),
        since_ms=run_ms if first.simulated else 0,
    )


def _read_observations(db: Database, source: str, *values: object) -> Observations:
    with db.reading() as connection:
        driver = raw_connection(connection)
        fixes = database.fetch_rows(
            driver, _FIX_COLUMNS, f"{source.format('reports')} AND {_IS_FIX}", *values
        )
        readings = database.fetch_rows(driver, _READING_COLUMNS, source.format("health"), *values)
    return Observations(
        np.array(fixes, float).reshape(-1, 4), np.array(readings, float).reshape(-1, 5)
    )
