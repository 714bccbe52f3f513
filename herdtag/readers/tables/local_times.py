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
_OFFSET = r"\s*(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?$"


def split_cells(table: Table, key: str) -> tuple["pd.Series[str]", "pd.Series[str]"]:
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
    is_padded = table.separator is None or (is_midnight | (clocks == "")).all()
    return dates, clocks.mask(is_midnight & (is_serial | is_padded), "")


def read_dates(
    table: Table, keys: Sequence[str], notices: list[str]
) -> list["pd.Series[pd.Timestamp]"]:
    """Return the midnights in columns that settle day and month together, with NaT for blanks."""
    written = [split_cells(table, key)[0] for key in keys]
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


def read_clocks(table: Table, key: str, notices: list[str]) -> "pd.Series[Any]":
    """Return the time since midnight in a column, with NaT where a cell gives none."""
    dates, clocks = split_cells(table, key)
    if not holds_dates(table, key):
        clocks = clocks.mask(
            clocks == "", dates.str.replace(r"^(\d\d?)(\d\d)$", r"\1:\2", regex=True)
        )
    local = clocks.str.replace(_OFFSET, "", regex=True)
    if (local != clocks).any():
        notices.append(f"Took the times in {table.headers[key]} as local, ignoring their offsets.")
    since, is_zoned = parse_clocks(local)
    is_bad = (local != "") & (since.isna() | is_zoned)
    table.refuse(key, is_bad, ". Write the farm's local time of day, as in 06:30.")
    return since.where(local != "")


def holds_dates(table: Table, key: str) -> bool:
    """Tell a column of dates from one of only times of day, or of nothing."""
    dates = split_cells(table, key)[0]
    # A spreadsheet may put a made-up date on a time of day.
    return not dates.str.fullmatch(r"\d{0,4}|1899-12-3\d|1900-01-01").all()
