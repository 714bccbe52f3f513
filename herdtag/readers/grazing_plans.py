"""Read a grazing plan: a table of the dates on which the herd enters each paddock."""

import datetime
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from herdtag.errors import InputError
from herdtag.readers.files import without_options
from herdtag.readers.tables import SUMMARY_LABELS, Layout, Table, open_table
from herdtag.readers.tables.headers import Ranked, ambiguity_error, normalise_header
from herdtag.readers.tables.local_times import holds_clocks, holds_dates, read_clocks, read_dates
from herdtag.words import counted

MAX_ROWS = 10_000


def _spell(*events: str) -> list[str]:
    return [
        spelling
        for noun, event in itertools.product(("date", "datetime", "", "time", "day"), events)
        for spelling in (event + noun, noun + event)
    ]


_PLACES = ("paddock", "pasture", "field", "topaddock", "nextpaddock", "cell", "camp", "block")
_LAYOUT = Layout(
    spellings={
        "start": Ranked(
            (
                *_spell("start", "in", "movein", "entry", "enter", "begin", "arrival", "move"),
                *("date", "datetime", "timestamp", *_spell("from", "on"), "when", "day"),
            )
        ),
        "end": Ranked(
            _spell("end", "out", "moveout", "exit", "leave", "finish", "until", "to", "off")
        ),
        "time": Ranked(("timeofday", "hour")),
        "paddock": Ranked(
            (
                *(place + s for place in _PLACES for s in ("", "name", "id", "no", "number")),
                *("moveto", "destination", "name", "location"),
            )
        ),
    },
    needs=[("start", "paddock"), ("time", "paddock")],
    labels={"paddock"},
)


class Stay(NamedTuple):
    """One row of a plan. Times are the farm's local ones, and a plain date is its midnight."""

    start: datetime.datetime
    has_time: bool  # whether the row gives the start a time of day
    end: datetime.datetime | None
    paddock: str
    row: int  # as a spreadsheet numbers it


class GrazingPlan(NamedTuple):
    """Stays in order of their starts, and sentences on whatever was left out or assumed."""

    stays: tuple[Stay, ...]
    notices: tuple[str, ...]


def read_grazing_plan(path: str | Path) -> GrazingPlan:
    """Read a table with a start, a paddock and optionally an end in each row.

    Parameters
    ----------
    path
        Delimited text or an .xlsx workbook, of up to 10,000 rows in any order.

    Returns
    -------
    GrazingPlan
        Its paddocks are names as written, not yet matched to a map.

    Raises
    ------
    InputError
        For a missing or ambiguous date, a missing paddock, or stays that overlap.
    """
    with without_options("columns"), open_table(path, _LAYOUT) as table:
        if len(table.cells) > MAX_ROWS:
            raise InputError(
                f"the plan has {len(table.cells):,} rows, and the limit is {MAX_ROWS:,}. "
                "Keep only one herd and the seasons that you need."
            )
        notices = list(table.notices)
        stays = sorted(_read_stays(_drop_unplanned(table, notices), notices), key=lambda s: s.start)
        _check_sequence(stays, notices)
    return GrazingPlan(tuple(stays), tuple(dict.fromkeys(notices)))


def _drop_unplanned(table: Table, notices: list[str]) -> Table:
    """Drop rows of totals, and rows that fill only other columns, as a note or a formula does."""
    cells = table.cells.astype(str)
    is_blank = cells == ""
    is_label = cells.apply(lambda column: column.str.casefold().isin(SUMMARY_LABELS))
    is_unplanned = (is_blank | is_label).all(axis="columns")
    if is_unplanned.all():
        raise InputError("no row has a date or a paddock. Add the stays.")
    if is_unplanned.any():
        notices.append(f"Skipped {counted(is_unplanned.sum(), 'row')} with no date or paddock.")
    return replace(table, cells=cells[~is_unplanned].astype(object))


def _read_stays(table: Table, notices: list[str]) -> list[Stay]:
    keys = _find_date_columns(table, notices)
    midnights = read_dates(table, keys, notices)
    table.refuse(keys[0], midnights[0].isna(), ". Give every row a date, as in 2024-12-31.")
    clocks = [read_clocks(table, *pair, notices) for pair in _pair_with_clocks(table, keys)]
    times = [d + c.fillna(pd.Timedelta(0)) for d, c in zip(midnights, clocks, strict=True)]
    ends: list[datetime.datetime | None] = [None] * len(table.cells)
    if len(keys) > 1:
        # A plain date lasts all day.
        is_early = (times[1] < times[0]).where(clocks[1].notna(), midnights[1] < midnights[0])
        table.refuse(keys[1], is_early, ", so the stay ends before it starts. Correct one date.")
        ends = [None if pd.isna(end) else end.to_pydatetime() for end in times[1]]
    starts = [start.to_pydatetime() for start in times[0]]
    return list(
        map(Stay, starts, clocks[0].notna(), ends, _read_paddocks(table), table.cells.index)
    )


def _find_date_columns(table: Table, notices: list[str]) -> list[str]:
    """Return the column of starts, and any of ends. A "Day" or a "To" may hold something else."""
    starts, ends = (
        [key for key in table.find(*roles) if holds_dates(table, key)]
        for roles in (("start", "time"), ("end",))
    )
    _refuse_twins(table, "start", starts)
    _refuse_twins(table, "end", ends)
    for key in () if ends else table.find("end"):
        if (table.cells[key] != "").any():
            notices.append(f"Left out column {table.headers[key]}: it holds no whole dates.")
    return (starts or table.find("start", "time"))[:1] + ends[:1]


def _refuse_twins(table: Table, role: str, keys: list[str]) -> None:
    for key in keys[1:]:
        headers = table.headers[keys[0]], table.headers[key]
        is_twin = len({*map(normalise_header, headers)}) == 1
        if is_twin and not table.cells[key].equals(table.cells[keys[0]]):
            raise ambiguity_error(role, *headers)


def _pair_with_clocks(table: Table, date_keys: list[str]) -> Iterator[tuple[str, str | None]]:
    """Yield each column of dates with any separate column of its times of day."""
    plain: list[str | None] = [key for key in table.find("time") if key not in date_keys]
    if len(plain) == 1 and len(date_keys) > 1:  # a lone "Time" right after the end is the end's
        end, time = (table.header_row.index(table.headers[k]) for k in (date_keys[1], "time"))
        plain = [None, *plain] if time == end + 1 else plain
    for key, role, fallback in zip(date_keys, ("start", "end"), [*plain, None, None], strict=False):
        labelled = (each for each in table.find(role) if each != key and holds_clocks(table, each))
        yield key, next(labelled, fallback)


def _read_paddocks(table: Table) -> "pd.Series[str]":
    _refuse_twins(table, "paddock", table.find("paddock"))
    names = table.cells["paddock"]
    table.refuse("paddock", names == "", ". Name the paddock, or delete the row.")
    # A program that took the names for numbers writes 7 as 7.0.
    is_whole = names.str.fullmatch(r"\d+\.0")
    is_number = is_whole & (table.separator is None or bool(is_whole.all()))
    return names.mask(is_number, names.str.removesuffix(".0"))


def _check_sequence(stays: list[Stay], notices: list[str]) -> None:
    """Refuse stays that overlap, and report gaps. A plan may count the day of a move either way."""
    gaps = []
    for stay, later in itertools.pairwise(stays):
        rows = f"rows {stay.row} and {later.row}"
        if stay.start == later.start:
            raise InputError(
                f"{rows} overlap: {stay.paddock} and {later.paddock} both start on "
                f"{stay.start:%Y-%m-%d}. Correct one date, or give each a time of day."
            )
        days_between = (later.start.date() - (stay.end or later.start).date()).days
        if days_between < 0:
            raise InputError(
                f"{rows} overlap: the herd is in {stay.paddock} until {stay.end:%Y-%m-%d}, but "
                f"enters {later.paddock} on {later.start:%Y-%m-%d}. Correct one date."
            )
        if days_between > 1:
            gaps.append(
                f"There is a gap between {rows}, from {stay.end:%Y-%m-%d} to "
                f"{later.start:%Y-%m-%d}: the herd stays in {stay.paddock} until then."
            )
    notices += gaps[:3]
    if gaps[3:]:
        notices.append(f"The herd also stays put through {counted(len(gaps) - 3, 'later gap')}.")
