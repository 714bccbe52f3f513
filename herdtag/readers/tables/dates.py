"""Parse dates and clock times with pandas, after settling the order of day, month and year."""

import datetime
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from herdtag.errors import InputError, Message, Option

_CLOCK_START = re.compile(
    r"(?:^|[\sT_])(?=\d\d?:\d)|\s(?=\d\d?[.h]\d\d(?:\.\d\d)?$)|(?<=\d{6})[ _](?=\d{6}$)"
)
_OPEN_ORDER = r"^\D*(?P<first>\d\d?)\W+(?P<second>\d\d?)\W+(?P<last>\d\d|\d{4})\W*$"
_WHOLE_DATE = r"\d{8}$|(?:.*?(?:\d+(?!\d)|[A-Za-z]{3,}+)){3}"  # pandas would fill any gaps
_CLOCK_SPELLINGS = {
    r"^(\d\d?)[.H ]?(\d\d)[. ]?(\d\d)$|^(\d+)[.H](\d\d)\.?(?=\d|$)": r"\1\4:\2\5:\3",
    r":$|(UTC|GMT)\s*(?=[+-])|\s*[AP]\.?\s?M\.?": "",  # pandas takes GMT+2 for 2 hours west
    r"^24:": "00:",
}


def split_timestamps(stamps: "pd.Series[str]") -> tuple["pd.Series[str]", "pd.Series[str]"]:
    """Return the date and the clock time in each cell. Either may be empty."""
    codes, distinct = pd.factorize(stamps)
    halves = pd.DataFrame(
        [[*_CLOCK_START.split(stamp, maxsplit=1), ""][:2] for stamp in distinct.tolist()],
        dtype=object,
    )
    halves = halves.take(codes).set_axis(stamps.index)
    return halves[0], halves[1]


def parse_clocks(cells: "pd.Series[str]") -> tuple["pd.Series[Any]", "pd.Series[bool]"]:
    """Return the time since midnight, less any offset from UTC, and whether a cell states one."""
    codes, distinct = pd.factorize(cells)  # a million fixes share few clock times
    dates, text = split_timestamps(pd.Series(distinct, dtype=object))  # the date may be made up
    text = text.mask(text == "", dates).str.upper()
    # pandas reads a 24-hour clock 200 times faster than AM and PM, and rejects 24:00.
    hours = 12 * text.str.match(r"(0?\d|1[01])\D[^P]*P\.?\s?M") + 24 * text.str.startswith("24:")
    hours -= 12 * text.str.match(r"12\D.*A\.?\s?M")
    clocks = _respell(text, _CLOCK_SPELLINGS)
    clocks = ("1970-01-01 " + clocks).where(clocks.str.match(r"\d\d?:\d"))
    since = _to_datetime(clocks) - pd.Timestamp(0, unit="s")
    parsed = pd.DataFrame(
        {"since": since + pd.to_timedelta(hours, "h"), "zoned": text.str.contains("Z|UTC|GMT|[+-]")}
    )
    parsed = parsed.take(codes).set_axis(cells.index)
    return parsed["since"], parsed["zoned"]


def parse_dates(
    cells: "pd.Series[str]",
    day_first: bool | None,
    siblings: Callable[[], "pd.Series[str]"],
    notices: list[str],
) -> "pd.Series[pd.Timestamp]":
    """Return midnights. Where the column leaves the order open, the dates of `siblings` tell."""
    written = cells.drop_duplicates()
    dates, fields = _separate(written)
    is_compact = written.str.fullmatch(r"\d{5,6}").mean() > 0.5
    fits = _fit_orders(fields)
    order = _infer_order(fields, is_compact)
    if order is None and day_first is None and fits.any(axis=None):
        order = _infer_order(pd.concat([fields, _separate(siblings())[1]]), is_compact)
    if day_first is not None and not (is_compact and order == "year"):
        order = "day" if day_first else "month"
    # One day's log shows nothing. YYMMDD is the usual form.
    if is_compact and fits["year"].any() and not (order and fits[order].any()):
        order = "year"
    if order != "year":
        _refuse_doubt(written, fields, order)
        if len(written) == 1 and fits["year"].all() and day_first is None:
            notices.append(f"Took {written.iloc[0]} to end in its year. If not, write it in full.")
    elif not day_first:
        cure = ("If the day comes first, give ", Option("day_first", True), ".")
        notices.append(Message("Took dates for year, month and day.", cure=cure))
    is_open = fields["first"].notna()
    ordered = dates.where(fits[order or "day"])
    midnights = _to_datetime(ordered, dayfirst=order == "day", yearfirst=order == "year").where(
        is_open, _to_datetime(dates.where(~is_open & dates.str.match(_WHOLE_DATE)))
    )
    return midnights.take(pd.factorize(cells)[0]).set_axis(cells.index)


def _respell(text: "pd.Series[str]", spellings: dict[str, str]) -> "pd.Series[str]":
    for pattern, replacement in spellings.items():
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def _to_datetime(text: "pd.Series[str]", **order: Any) -> "pd.Series[pd.Timestamp]":
    with warnings.catch_warnings(action="ignore"):
        parsed = pd.to_datetime(text, format="mixed", errors="coerce", utc=True, **order)
    times: pd.Series[pd.Timestamp] = parsed.dt.tz_localize(None).dt.as_unit("us")
    return times


def _separate(written: "pd.Series[str]") -> tuple["pd.Series[str]", pd.DataFrame]:
    """Return the dates with separators, and the three numbers of any whose order is open."""
    separators = {r"^(\d\d?)(\d\d)(\d\d)$": r"\1/\2/\3", "[_:]": "/"}
    dates = _respell(written.astype(object), separators)
    return dates, dates.str.extract(_OPEN_ORDER).astype(float)


def _fit_orders(fields: pd.DataFrame) -> pd.DataFrame:
    """Mark the dates that could begin with the day, the month and the year."""
    first, second, last = (fields[name] for name in fields)
    this_year = datetime.date.today().year % 100
    return pd.DataFrame(
        {
            "day": first.between(1, 31) & second.between(1, 12),
            "month": first.between(1, 12) & second.between(1, 31),
            "year": ~first.between(this_year + 1, 79) & second.between(1, 12) & last.between(1, 31),
        }
    )


def _infer_order(fields: pd.DataFrame, is_compact: bool) -> str | None:
    """Return the field that the dates show to come first, if they do."""
    fits = _fit_orders(fields)
    fields, fits = (table[fits.any(axis="columns").to_numpy()] for table in (fields, fits))
    if len(fits) and fits["year"].all():
        first, second, last = (fields[name] for name in fields)
        days = {
            "year": (first + 20) % 100 * 372 + second * 31 + last,
            "day": last * 372 + second * 31 + first,
            "month": last * 372 + first * 31 + second,
        }
        # A log is more likely to last days than years.
        span = {order: np.ptp(each) for order, each in days.items() if fits[order].all()}
        lead = min(span.get("day", np.inf), span.get("month", np.inf)) - span["year"]
        if lead > 0 or (is_compact and lead == 0):
            return "year" if lead else None
    day, month = (fits["day"] > fits["month"]).any(), (fits["month"] > fits["day"]).any()
    return None if day == month else "day" if day else "month"


def _refuse_doubt(written: "pd.Series[str]", fields: pd.DataFrame, order: str | None) -> None:
    def quote(rows: "pd.Series[bool]") -> str:
        return f"row {rows.idxmax()}: {written[rows].iloc[0]!r}"

    fits = _fit_orders(fields)
    only = {"day": fits["day"] > fits["month"], "month": fits["month"] > fits["day"]}
    if only["day"].any() and only["month"].any():
        raise InputError(
            f"{quote(only['day'])} has the day first, but {quote(only['month'])} has the month "
            "first. Write all dates one way, best as 2024-12-31."
        )
    if order is None and (differ := fits["day"] & (fields["first"] != fields["second"])).any():
        raise InputError(
            f"{quote(differ)} could have the day or the month first, and no other date tells. "
            "Write the dates as 2024-12-31.",
            cure=("Or give ", Option("day_first", True), " or ", Option("day_first", False), "."),
        )
    if order and (wrong := only["month" if order == "day" else "day"]).any():
        raise InputError(
            f"{quote(wrong)} is no date with the {order} first. Correct it.",
            cure=("Or give ", Option("day_first", order != "day"), "."),
        )
