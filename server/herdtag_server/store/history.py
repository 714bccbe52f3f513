"""What tags have sent, as pages for the API and as CSV exports.

A span of time includes its start, and not its end. `herdtag tracks`, `herdtag fit` and spreadsheets
read the exports as they are.
"""

import csv
import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from herdtag.files import escape_formula
from herdtag.tag.wire import FLAG_STALE_FIX
from herdtag_server.store.clock import from_ms, to_ms
from herdtag_server.store.database import Database, paginate
from herdtag_server.store.models import Event, Fix, HealthSummary, Page, Undecoded
from herdtag_server.store.schema import IS_EVENT_SQL, bursts, health, reports, tags, uplinks
from herdtag_server.store.tags import DEMO_APPLICATION, tag_number

ExportName = Literal["tracks", "cues", "events", "health"]
_Rows = Iterator[Iterable[Any]]

_ROWS_PER_CHUNK = 2000
_HEALTH_COLUMNS = (
    *("period_min", "activity_mg", "rumination_min"),
    *("mean_temperature_c", "max_temperature_c"),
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
        wanted = _row_filters(connection, reports, tag_id, start, end)
        query = sa.select(reports).where(reports.c.lat.is_not(None), *wanted)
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
        query = sa.select(health).where(*_row_filters(connection, health, tag_id, start, end))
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
        query = select_events().where(*_row_filters(connection, reports, tag_id, start, end))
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
                uplinks.c.fault.is_not(None), *_row_filters(connection, uplinks, tag_id, None, None)
            )
        )
        return paginate(connection, query, [uplinks.c.id], make, after, limit, descending=True)


def select_events() -> sa.Select[Any]:
    """Select what `make_event` needs."""
    tag_id = sa.select(tags.c.id).where(tags.c.number == reports.c.tag).label("tag_id")
    return sa.select(reports, tag_id).where(sa.text(IS_EVENT_SQL))


def make_event(row: Any) -> Event:
    """Return the event in a row of `select_events`."""
    return Event(
        tag=row.tag_id,
        time=from_ms(row.time_ms),
        kind="cue" if row.event == "routine" else row.event,
        lat=row.lat,
        lon=row.lon,
        cues=row.new_cues,
        turns=row.new_turns,
    )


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
        chosen = sa.select(*tags.c["number", "id", "application"]).order_by(tags.c.id)
        span = _row_filters(connection, export.table, tag_id, start, end)
        if tag_id is not None:
            chosen = chosen.where(tags.c.id == tag_id)
        animals = connection.execute(chosen).all()
    query = (
        sa.select(export.table)
        .where(export.table.c.tag == sa.bindparam("number"), export.condition, *span)
        .order_by(*export.table.primary_key)
    )

    def rows() -> _Rows:
        yield ("animal", "time", *export.header, "simulated")
        for number, animal, application in animals:
            # A slow download that held a transaction open would make the log grow without end.
            with db.reading() as connection:
                stored = connection.execute(query, {"number": number}).all()
            simulated = int(application == DEMO_APPLICATION)
            yield from ((*row, simulated) for row in export.rows(escape_formula(animal), stored))

    return _in_chunks(rows())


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


def _row_filters(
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


def _in_chunks(rows: _Rows) -> Iterator[str]:
    while chunk := list(itertools.islice(rows, _ROWS_PER_CHUNK)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(chunk)
        yield text.getvalue()


def _format_time(row: Any) -> str:
    return from_ms(row.time_ms).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _format_position(row: Any) -> tuple[str, str]:
    return ("", "") if row.lat is None else (f"{row.lat:.6f}", f"{row.lon:.6f}")
