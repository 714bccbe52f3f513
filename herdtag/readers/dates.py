"""Read dates and clock times as people write them. `times` makes instants of them."""

import datetime
import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from herdtag.errors import InputError

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W*")
_CLOCK = re.compile(
    r"(\d\d?)[:.h](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?\s?m\.?)?\s*"
    r"(z|utc|gmt)?\s*(?:([+-])(\d\d?):?(\d\d)?)?"
)
_CLOCK_START = re.compile(r"(?:^|[\sT_])(?=\d\d?:\d)|\s(?=\d\d?\.\d\d(?:\.\d\d)?$)")
_EPOCH = datetime.date(1970, 1, 1).toordinal()


class _Readings(NamedTuple):
    """Days since 1970 under each order, or NaN where that order gives no date."""

    day_first: float
    month_first: float


def split_stamps(stamps: "pd.Series[str]") -> tuple["pd.Series[str]", "pd.Series[str]"]:
    """Return the date and the clock time in each cell. Either may be empty."""
    halves = [_CLOCK_START.split(stamp, maxsplit=1) for stamp in stamps.tolist()]
    dates = [half[0] for half in halves]
    clocks = [half[1] if len(half) > 1 else "" for half in halves]
    return pd.Series(dates, stamps.index, object), pd.Series(clocks, stamps.index, object)


def parse_dates(dates: "pd.Series[str]", day_first: bool | None) -> "pd.Series[float]":
    """Return days since 1970, with the order of day and month settled from the whole column."""
    days = _each_once(dates, _date, _Readings._fields)
    fits = days.notna()
    only = {order: fits[order] & ~fits.all(axis="columns") for order in _Readings._fields}

    def quote(rows: "pd.Series[bool]") -> str:
        return f"row {rows.idxmax()}: {dates[rows].iloc[0]!r}"

    if only["day_first"].any() and only["month_first"].any():
        raise InputError(
            f"{quote(only['day_first'])} has the day first, but {quote(only['month_first'])} "
            "has the month first. Write all dates one way, best as 2024-12-31."
        )
    if day_first is None:
        day_first = bool(only["day_first"].any())
        differ = (days["day_first"] - days["month_first"]).abs() > 0
        if differ.any() and not day_first and not only["month_first"].any():
            raise InputError(
                f"{quote(differ)} could have the day or the month first, and no other date "
                "tells. Give --day-first or --month-first."
            )
    order, other = _Readings._fields if day_first else _Readings._fields[::-1]
    if only[other].any():
        raise InputError(
            f"{quote(only[other])} is no date with the {order.replace('_', ' ')}. "
            f"Give --{other.replace('_', '-')}, or correct it."
        )
    return days[order]


def parse_clocks(clocks: "pd.Series[str]") -> pd.DataFrame:
    """Return `clock_s` since midnight, and `offset_s` from UTC where a cell states one."""
    return _each_once(clocks, _clock, ("clock_s", "offset_s"))


def _each_once(
    cells: "pd.Series[str]", parse: Callable[[str], tuple[float, ...]], names: tuple[str, ...]
) -> pd.DataFrame:
    """Parse each distinct cell once: a million fixes share few dates and clock times."""
    codes, distinct = pd.factorize(cells)
    parsed = np.array([parse(cell.casefold()) for cell in distinct.tolist()])
    return pd.DataFrame(parsed[codes], cells.index, list(names))


def _date(cell: str) -> _Readings:
    cell = re.sub(r"(?<=\d)(st|nd|rd|th)\b|\b(of|at)\b", "", _WEEKDAY.sub("", cell))
    compact = re.fullmatch(r"(\d{4})(\d\d)(\d\d)", cell)
    parts = list(compact.groups()) if compact else re.findall(r"\d+|[^\W\d]+", cell)
    numbers = [part for part in parts if part.isdecimal()]
    months = [i + 1 for part in parts for i, name in enumerate(_MONTHS) if _names(part, name)]
    if len(parts) != 3 or len(numbers) + len(months) != 3 or len(months) > 1:
        return _Readings(math.nan, math.nan)
    if months:
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        return _Readings(*[_days(year, str(months[0]), day)] * 2)
    if len(parts[0]) == 4:
        return _Readings(*[_days(*parts)] * 2)
    return _Readings(_days(parts[2], parts[1], parts[0]), _days(parts[2], parts[0], parts[1]))


def _names(word: str, month: str) -> bool:
    return len(word) >= 3 and month.startswith(word)


def _days(year: str, month: str, day: str) -> float:
    try:
        century = {2: 2000 if int(year) < 70 else 1900, 4: 0}[len(year)]
        return datetime.date(century + int(year), int(month), int(day)).toordinal() - _EPOCH
    except (KeyError, ValueError, OverflowError):
        return math.nan


def _clock(cell: str) -> tuple[float, float]:
    if (match := _CLOCK.fullmatch(cell)) is None:
        return math.nan, math.nan
    hour, minute, second, half, utc, sign, offset_h, offset_min = match.groups("")
    hours, minutes, seconds = int(hour), int(minute), float(second.replace(",", ".") or 0)
    if half and hours <= 12:
        hours = hours % 12 + 12 * (half == "p")
    clock_s = 3600 * hours + 60 * minutes + seconds
    offset_s = 0 if utc else math.nan
    if sign:
        offset_s = int(f"{sign}1") * (3600 * int(offset_h) + 60 * int(offset_min or 0))
    return clock_s if clock_s <= 86_400 and minutes < 60 and seconds < 61 else math.nan, offset_s
