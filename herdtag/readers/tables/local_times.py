"""Read the dates that people type in a plan, each with or without a time, as they are written."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from herdtag.readers.files import without_options
from herdtag.readers.tables import Table
from herdtag.readers.tables.cells import MISSING, parse_numbers
from herdtag.readers.tables.dates import parse_clocks, parse_dates, split_timestamps
from herdtag.readers.tables.time_forms import EXCEL_1970_DAYS, EXCEL_DAYS

_WHOLE_HOUR = r"(?i)(?<![^\s])(\d\d?)(?:[.:](\d\d))?\s*([ap])\.?m\.?$"  # 6am, 6.30 pm
_PADDED_MIDNIGHT = r"(?i)0?0:00:00(\.0+)?|12:00:00 AM"
_BARE_CLOCKS = {r"^(\d\d?)(\d\d)$": r"\1:\2", r"^(\d\d?)$": r"\1:00"}  # 0630, 6
_DATE = r"\d\D+\d+\D+\d|\d\D+\d{4}|\d{5}"
_MADE_UP_DATE = r"\b(?:1899|190[04])\b"  # that a spreadsheet puts on a time of day
_OFFSET = r"(?<=:\d\d)\s*(?:UTC|GMT)?[+-](?:0\d|1[0-4])(?::?\d\d)?$"


def _split_cells(table: Table, key: str) -> tuple["pd.Series[str]", "pd.Series[str]"]:
    """Return the date and the clock time in each cell of a column. Either may be empty."""
    cells = table.cells[key].mask(table.cells[key].isin(MISSING), "")
    cells = cells.str.replace(r"\s+", " ", regex=True).str.lstrip("'")
    cells = cells.str.replace(_WHOLE_HOUR, lambda m: f"{m[1]}:{m[2] or '00'} {m[3]}m", regex=True)
    days = parse_numbers(cells.where(cells.str.fullmatch(r"[1-9]\d{4}([.,]\d+)?"), ""), None)
    is_serial = days.between(*EXCEL_DAYS)
    serials = pd.to_datetime(days[is_serial] - EXCEL_1970_DAYS, unit="D").dt.round("min")
    cells = cells.mask(is_serial, serials.dt.strftime("%Y-%m-%d %H:%M:%S"))
    dates, clocks = split_timestamps(cells)
    # Spreadsheets and databases give a plain date the time 00:00:00.
    is_midnight = clocks.str.fullmatch(_PADDED_MIDNIGHT) & (dates != "")
    is_padded = table.separator is None or bool((is_midnight | (clocks == "")).all())
    return dates, clocks.mask(is_midnight & (is_serial | is_padded), "")


def read_dates(
    table: Table, keys: Sequence[str], notices: list[str]
) -> list["pd.Series[pd.Timestamp]"]:
    """Return the midnights in columns that settle day and month together, with NaT for blanks."""
    written = [_split_cells(table, key)[0] for key in keys]
    headers = " ".join(table.headers[key] for key in keys).lower()
    stated = {*re.findall(r"(dd|mm)\W?(?:mm|dd)\W?yy", headers)}
    day_first = "dd" in stated if len(stated) == 1 else None
    pooled, found = pd.concat(written), list[str]()
    with without_options("day_first"):
        midnights = parse_dates(pooled, day_first, lambda: pooled, found)
    notices += [notice.partition(" If the day")[0] for notice in found]
    rows = len(table.cells)
    columns = [midnights.iloc[i * rows : (i + 1) * rows] for i in range(len(keys))]
    for key, dates, column in zip(keys, written, columns, strict=True):
        is_bad = (dates != "") & ~column.between("1950", "2200")
        table.refuse(key, is_bad, ", which is no whole date. Write it as 2024-12-31.")
    return columns


def read_clocks(
    table: Table, date_key: str, clock_key: str | None, notices: list[str]
) -> "pd.Series[Any]":
    """Return the time since midnight from a column of its own, else from the date's, else NaT."""
    since = _parse_local(table, date_key, _split_cells(table, date_key)[1], notices)
    if clock_key is None:
        return since
    bare, clocks = _split_cells(table, clock_key)
    days = parse_numbers(bare.where(bare.str.fullmatch(r"0[.,]\d+"), ""), ",")
    fractions = pd.to_datetime(days, unit="D").dt.round("min").dt.strftime("%H:%M")
    bare = fractions.astype(object).fillna(bare.replace(_BARE_CLOCKS, regex=True))
    return _parse_local(table, clock_key, clocks.mask(clocks == "", bare), notices).fillna(since)


def holds_dates(table: Table, key: str) -> bool:
    """Tell a column of dates from one of weekdays, counts, names or times of day."""
    dates = _split_cells(table, key)[0]
    return bool((dates.str.contains(_DATE) & ~dates.str.contains(_MADE_UP_DATE)).any())


def holds_clocks(table: Table, key: str) -> bool:
    """Tell whether a column gives times of day alone."""
    bare, clocks = _split_cells(table, key)
    says_so = "time" in table.headers[key].casefold() and (bare != "").any()
    return bool(says_so or (clocks != "").any()) and not holds_dates(table, key)


def _parse_local(
    table: Table, key: str, clocks: "pd.Series[str]", notices: list[str]
) -> "pd.Series[Any]":
    local = clocks.str.replace(_OFFSET, "", regex=True)
    if (local != clocks).any():
        notices.append(f"Took the times in {table.headers[key]} as local, ignoring their offsets.")
    since, is_zoned = parse_clocks(local)
    is_bad = (clocks != "") & (since.isna() | is_zoned)
    table.refuse(key, is_bad, ". Write the farm's local time of day, as in 06:30.")
    return since.where(local != "")
