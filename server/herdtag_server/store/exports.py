"""What tags have sent, as CSV that `herdtag tracks`, `herdtag fit` and spreadsheets can read."""

import csv
import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from herdtag.files import escape_formula
from herdtag.tag.wire import FLAG_STALE_FIX
from herdtag_server.store.clock import from_ms
from herdtag_server.store.database import Database
from herdtag_server.store.received import (
    HAS_IMPLAUSIBLE_TIME,
    IS_SIMULATED,
    SELECT_REPORTS,
    is_placed,
    row_filters,
)
from herdtag_server.store.schema import IS_EVENT_SQL, bursts, health, reports, tags, uplinks

ExportName = Literal["tracks", "cues", "events", "health"]
_Rows = Iterator[Iterable[Any]]

WHY_EMPTY: dict[ExportName, str] = {
    "tracks": "No tag has reported a position yet.",
    "events": "No tag has reported a cue or a breach yet.",
    "cues": "Tags log each cue only in a trial (controller.trial=true). Events has the counts.",
    "health": "Tags send health summaries only if controller.health_interval_s is set.",
}

_ROWS_PER_CHUNK = 2000
_HEALTH_COLUMNS = (
    *("period_min", "activity_mg", "rumination_min"),
    *("mean_temperature_c", "max_temperature_c"),
)
_FENCE_COLUMNS = ("fence", "fence_name", "shape")


class _Export(NamedTuple):
    table: sa.Table
    condition: Any
    header: tuple[str, ...]  # between `time` and `simulated`
    rows: Callable[[str, Iterable[Any]], _Rows]  # of one tag


def export_csv(
    db: Database,
    name: ExportName,
    tag_id: str | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
) -> Iterator[str]:
    """Return a table in chunks, by animal and then time. An unknown tag raises at once."""
    export = _EXPORTS[name]
    with db.reading() as connection:
        chosen = sa.select(*tags.c["number", "id"]).order_by(tags.c.id)
        span = row_filters(connection, export.table, tag_id, start, end)
        if tag_id is not None:
            chosen = chosen.where(tags.c.id == tag_id)
        animals = connection.execute(chosen).all()
    query = SELECT_REPORTS
    more: tuple[str, ...] = _FENCE_COLUMNS
    if (table := export.table) is not reports:
        query, more = sa.select(table, IS_SIMULATED, HAS_IMPLAUSIBLE_TIME), ()
        query = query.join_from(table, tags).join(uplinks, uplinks.c.id == table.c.uplink)
    query = query.where(table.c.tag == sa.bindparam("number"), export.condition, *span)
    query = query.order_by(*table.primary_key)

    placed = ("placed",) * (name == "events")
    marks = ("storage_fault",) * (table is reports)

    def rows() -> _Rows:
        yield ("animal", "time", *export.header, "simulated", "redated", *more, *marks, *placed)
        for number, animal in animals:
            # A slow download that held a transaction open would make the log grow without end.
            with db.reading() as connection:
                stored = connection.execute(query, {"number": number}).all()
            for row, cells in zip(stored, export.rows(escape_formula(animal), stored), strict=True):
                fence = (escape_formula(getattr(row, name)) for name in more)
                flags = int(row.simulated), int(row.implausible_time)
                marked = (int(getattr(row, name)) for name in marks)
                yield *cells, *flags, *fence, *marked, *(int(is_placed(row)) for _ in placed)

    return _in_chunks(rows())


def list_empty_exports(db: Database, tag_id: str | None = None) -> list[ExportName]:
    """Return the exports that would have no rows. `WHY_EMPTY` explains each."""
    with db.reading() as connection:
        return [
            name
            for name, (table, condition, *_) in _EXPORTS.items()
            if not connection.scalar(
                sa.select(table.c.tag)
                .where(condition, *row_filters(connection, table, tag_id, None, None))
                .limit(1)
            )
        ]


def _fix_rows(animal: str, stored: Iterable[Any]) -> _Rows:
    for row in stored:
        yield (
            animal,
            _format_time(row),
            *_format_position(row),
            row.state,
            row.fence_id,
            row.battery,
        )


def _event_rows(animal: str, stored: Iterable[Any]) -> _Rows:
    for row in stored:
        kind = "cue" if row.event == "routine" else row.event
        yield animal, _format_time(row), kind, *_format_position(row), row.new_cues, row.new_turns


def _health_rows(animal: str, stored: Iterable[Any]) -> _Rows:
    for row in stored:
        yield animal, _format_time(row), *(getattr(row, name) for name in _HEALTH_COLUMNS)


def _burst_rows(tag_id: str, stored: Iterable[Any]) -> _Rows:
    """A tag whose count falls was wiped, and may be on another animal: that is `tag#2`."""
    animal, generation, episode, next_n = tag_id, 1, 0, None
    for row in stored:
        if next_n is not None and row.n < next_n:
            generation, episode = generation + 1, 0
            animal = f"{tag_id}#{generation}"
        episode += row.opens_episode or row.n != next_n  # a gap is a lost frame
        next_n = row.n + (not row.sham)
        turned = None if row.turned is None else int(row.turned)
        yield animal, _format_time(row), int(row.sham), turned, row.n, episode


_EXPORTS: dict[ExportName, _Export] = {
    "tracks": _Export(
        reports,
        reports.c.lat.is_not(None) & (reports.c.flags.bitwise_and(FLAG_STALE_FIX) == 0),
        ("latitude", "longitude", "state", "fence_id", "battery_percent"),
        _fix_rows,
    ),
    "cues": _Export(bursts, sa.true(), ("sham", "turned", "n", "episode"), _burst_rows),
    "events": _Export(
        reports,
        sa.text(IS_EVENT_SQL),
        ("kind", "latitude", "longitude", "cues", "turns"),
        _event_rows,
    ),
    "health": _Export(health, sa.true(), _HEALTH_COLUMNS, _health_rows),
}


def _in_chunks(rows: _Rows) -> Iterator[str]:
    while chunk := list(itertools.islice(rows, _ROWS_PER_CHUNK)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(chunk)
        yield text.getvalue()


def _format_time(row: Any) -> str:
    return from_ms(row.time_ms).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _format_position(row: Any) -> tuple[str, str]:
    return ("", "") if row.lat is None else (f"{row.lat:.6f}", f"{row.lon:.6f}")
