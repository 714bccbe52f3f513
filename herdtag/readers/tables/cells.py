"""Parse a table's text cells as numbers, angles, booleans, dates and times of day, in any locale.

A parser gives NaN for a cell that it cannot read, for the caller to refuse or to count.
"""

import datetime
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from herdtag.errors import InputError, Option

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "-", "?")
ISO_TIME = re.compile(
    r"\d{4}[-/]?(0\d|1[0-2])[-/]?\d\d[T ]\d\d:?\d\d(:?\d\d(\.\d+)?)?(?P<zone>Z|[+-][\d:]+)?"
)

_SAMPLE_CELLS = 200
_WITH_POINT = r"[+-]?(?:\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d*)?(?:[eE][+-]?\d+)?"  # 1,234.5
_WITH_COMMA = r"[+-]?(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?(?:[eE][+-]?\d+)?"  # 1.234,5
_SPACED_THOUSANDS = "(\\d)[ '’\u00a0\u202f](\\d{3})"  # noqa: RUF001
_BOOLEANS = {
    **dict.fromkeys(("1", "1.0", "1,0", "1.00", "true", "t", "yes", "y", "wahr", "vrai"), 1.0),
    **dict.fromkeys(("ja", "oui"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "0.00", "false", "f", "no", "n", "falsch", "faux"), 0.0),
    **dict.fromkeys(("nein", "non"), 0.0),
}
_ANGLE_PART = r"(\d+(?:\.\d*)?)"
_SEXAGESIMAL = re.compile(rf"([+-]?){_ANGLE_PART}(?: {_ANGLE_PART})?(?: {_ANGLE_PART})?")
_ANGLE_MARKS = re.compile(r"[\s:°º'\"\u2019\u201d\u2032\u2033]+")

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
_EPOCH_ORDINAL = datetime.date(1970, 1, 1).toordinal()


def find_plain_number_columns(
    samples: Mapping[int, Sequence[str]], separator: str
) -> tuple[str, list[int]]:
    """Return the decimal mark, and the columns whose first cells it reads beyond doubt."""

    def fits(cells: Sequence[str], mark: str) -> bool:
        cells = [cell for cell in cells if re.search(r"\d", cell)]  # a word is no number anyway
        may_mark_thousands = mark == "," or separator == ";"
        is_unambiguous = any(re.search(rf"[{mark}](?!\d{{3}}$)", cell) for cell in cells)
        is_plain = all(re.fullmatch(rf"-?\d+([{mark}]\d+)?", cell) for cell in cells)
        return bool(cells) and is_plain and (is_unambiguous or not may_mark_thousands)

    marks = "." if separator == "," else ".,"
    fitting = [(mark, [i for i, cells in samples.items() if fits(cells, mark)]) for mark in marks]
    return max(fitting, key=lambda choice: len(choice[1]))


def sample_cells(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Return a few hundred of a column's filled cells, from all along it."""
    for some in (cells.iloc[:: len(cells) // _SAMPLE_CELLS + 1], cells):  # it may be sparse
        if len(filled := some[some.notna() & ~some.isin(MISSING)]):
            break
    return filled.iloc[:: len(filled) // _SAMPLE_CELLS + 1]


def scale_of(header: str, units: Mapping[str, float]) -> float:
    """Return the factor of the unit that ends a header, or 1. `units` has patterns for keys."""
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", header).lower()
    return next((f for unit, f in units.items() if re.search(rf"[\W_]({unit})\W*$", words)), 1)


def parse_numbers(cells: "pd.Series[Any]", separator: str | None) -> "pd.Series[float]":
    """Read numbers with a decimal point or comma, inferred from the whole column."""
    if cells.dtype.kind in "fmM":
        return _finite_numbers(cells)
    text = _normalise_signs(cells)
    for _ in range(2):  # matches cannot overlap, and neighbouring groups share a digit
        text = text.str.replace(_SPACED_THOUSANDS, r"\1\2", regex=True)
    as_point = _to_floats(text.where(text.str.fullmatch(_WITH_POINT), "").str.replace(",", ""))
    commas = text.where(text.str.fullmatch(_WITH_COMMA), "")
    as_comma = _to_floats(commas.str.replace(".", "").str.replace(",", "."))
    if as_point.count() != as_comma.count():
        return max(as_point, as_comma, key=pd.Series.count)
    # 1.234 is ambiguous only among semicolons, the mark of a locale with decimal commas.
    is_ambiguous = ((as_point - as_comma).abs() > 0) & (text.str.contains(",") | (separator == ";"))
    if is_ambiguous.any():
        row: int = cells.index[is_ambiguous][0]
        raise InputError(
            f"row {row}: {cells[row]!r} could be {as_point[row]:g} or {as_comma[row]:g}. "
            "Remove the thousands marks, or show more or fewer than three decimals."
        )
    return as_point


def parse_degrees(cells: "pd.Series[Any]", hemispheres: str) -> "pd.Series[float]":
    """Read angles such as -104,7 or 104°42'W. `hemispheres` is "NS" or "EW"."""
    if cells.dtype.kind in "fmM":
        return _finite_numbers(cells)
    text = _normalise_signs(cells).str.replace(",", ".")  # no angle needs a thousands mark
    degrees = _to_floats(text)
    spelled_out = text[degrees.isna()].map(
        lambda cell: _parse_sexagesimal(cell.upper(), hemispheres)
    )
    return degrees.fillna(spelled_out.astype(float))


def parse_booleans(cells: "pd.Series[str]") -> "pd.Series[float]":
    """Read yes and no, however spelled, as 1 and 0."""
    meanings = {cell: _BOOLEANS.get(cell.casefold(), math.nan) for cell in cells.unique()}
    return cells.map(meanings).astype(float)


class _DateCandidates(NamedTuple):
    """Days since 1970 under each order, or NaN where that order gives no date."""

    day_first: float
    month_first: float


def split_timestamps(stamps: "pd.Series[str]") -> tuple["pd.Series[str]", "pd.Series[str]"]:
    """Return the date and the clock time in each cell. Either may be empty."""
    halves = [_CLOCK_START.split(stamp, maxsplit=1) for stamp in stamps.tolist()]
    dates = [half[0] for half in halves]
    clocks = [half[1] if len(half) > 1 else "" for half in halves]
    return pd.Series(dates, stamps.index, object), pd.Series(clocks, stamps.index, object)


def parse_dates(dates: "pd.Series[str]", day_first: bool | None) -> "pd.Series[float]":
    """Return days since 1970, with the order of day and month inferred from the whole column."""
    days = _parse_distinct(dates, _parse_date, _DateCandidates._fields)
    fits = days.notna()
    only = {order: fits[order] & ~fits.all(axis="columns") for order in _DateCandidates._fields}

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
                "tells. Write the dates as 2024-12-31.",
                cure=(
                    "Or give ",
                    Option("day_first", True),
                    " or ",
                    Option("day_first", False),
                    ".",
                ),
            )
    order, other = _DateCandidates._fields if day_first else _DateCandidates._fields[::-1]
    if only[other].any():
        raise InputError(
            f"{quote(only[other])} is no date with the {order.replace('_', ' ')}. Correct it.",
            cure=("Or give ", Option("day_first", not day_first), "."),
        )
    return days[order]


def parse_clocks(clocks: "pd.Series[str]") -> pd.DataFrame:
    """Return `clock_s` since midnight, and `offset_s` from UTC where a cell states one."""
    return _parse_distinct(clocks, _parse_clock, ("clock_s", "offset_s"))


def _finite_numbers(cells: "pd.Series[Any]") -> "pd.Series[float]":
    """Return the finite numbers in a column that the table reader has parsed already."""
    if cells.dtype.kind != "f":
        return pd.Series(math.nan, cells.index)
    return cells.mask(is_infinite) if (is_infinite := cells.abs() == math.inf).any() else cells


def _parse_sexagesimal(cell: str, hemispheres: str) -> float:
    letters = re.findall(f"^[{hemispheres}]|[{hemispheres}]$", cell)
    match = _SEXAGESIMAL.fullmatch(_ANGLE_MARKS.sub(" ", cell.strip(hemispheres)).strip())
    if match is None or len(letters) + len(match[1]) > 1:  # "-40 S" states its sign twice
        return math.nan
    degrees, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
    if minutes >= 60 or seconds > 60 or (match[3] and degrees % 1):
        return math.nan
    sign = -1 if match[1] == "-" or hemispheres[1] in letters else 1
    return sign * (degrees + minutes / 60 + seconds / 3600)


def _normalise_signs(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Undo typeset minus signs, and the apostrophe that guards a cell in a spreadsheet."""
    return cells.str.replace("^[−–]", "-", regex=True).str.lstrip("'")


def _to_floats(text: "pd.Series[str]") -> "pd.Series[float]":
    # to_numeric finds the numbers, but may be off in the last digit; astype is exact.
    is_number = pd.to_numeric(text, errors="coerce").abs() < math.inf
    return text.where(is_number, "nan").astype(float)


def _parse_distinct(
    cells: "pd.Series[str]", parse: Callable[[str], tuple[float, ...]], names: tuple[str, ...]
) -> pd.DataFrame:
    """Parse each distinct cell once: a million fixes share few dates and clock times."""
    codes, distinct = pd.factorize(cells)
    parsed = np.array([parse(cell.casefold()) for cell in distinct.tolist()])
    return pd.DataFrame(parsed[codes], cells.index, list(names))


def _parse_date(cell: str) -> _DateCandidates:
    cell = re.sub(r"(?<=\d)(st|nd|rd|th)\b|\b(of|at)\b", "", _WEEKDAY.sub("", cell))
    compact = re.fullmatch(r"(\d{4})(\d\d)(\d\d)", cell)
    parts = list(compact.groups()) if compact else re.findall(r"\d+|[^\W\d]+", cell)
    numbers = [part for part in parts if part.isdecimal()]
    months = [
        i + 1 for part in parts for i, name in enumerate(_MONTHS) if _is_month_name(part, name)
    ]
    if len(parts) != 3 or len(numbers) + len(months) != 3 or len(months) > 1:
        return _DateCandidates(math.nan, math.nan)
    if months:
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        return _DateCandidates(*[_days_since_epoch(year, str(months[0]), day)] * 2)
    if len(parts[0]) == 4:
        return _DateCandidates(*[_days_since_epoch(*parts)] * 2)
    return _DateCandidates(
        _days_since_epoch(parts[2], parts[1], parts[0]),
        _days_since_epoch(parts[2], parts[0], parts[1]),
    )


def _is_month_name(word: str, month: str) -> bool:
    return len(word) >= 3 and month.startswith(word)


def _days_since_epoch(year: str, month: str, day: str) -> float:
    try:
        century = {2: 2000 if int(year) < 70 else 1900, 4: 0}[len(year)]
        return datetime.date(century + int(year), int(month), int(day)).toordinal() - _EPOCH_ORDINAL
    except (KeyError, ValueError, OverflowError):
        return math.nan


def _parse_clock(cell: str) -> tuple[float, float]:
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
