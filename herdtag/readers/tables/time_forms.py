"""Tell from a column's cells how it writes times."""

import re
from enum import Enum, auto

import pandas as pd

from herdtag.readers.tables import Table
from herdtag.readers.tables.cells import parse_numbers, sample_cells, scale_of
from herdtag.readers.tables.dates import split_timestamps
from herdtag.readers.tables.headers import base_role

UNIX_S = (3e8, 4.2e9)  # 1979 to 2103
EXCEL_DAYS = (29_000, 74_000)  # the same years
EXCEL_1970_DAYS = 25_569
SECONDS = {"ms|milliseconds?": 1e-3, "min|minutes?": 60, "h|hours?": 3_600}
TRUNCATED = re.compile(r"\d\d:\d\d[.,]\d|\d([.,]\d{1,5})?E\+\d\d|#{3,}")

_NUMBER = re.compile(r"(?!\d+\.\d\d?\.\d)'?[+-]?[\d,.]*\d([eE][+-]?\d+)?")


class Form(Enum):
    """How a column writes times."""

    STAMP = auto()  # a date and a clock time, as text
    UNIX = auto()
    DIGITS = auto()  # 20241231161035
    SERIAL = auto()  # a spreadsheet's days
    DATE = auto()
    SERIAL_DATE = auto()
    CLOCK = auto()
    PARTS = auto()  # hours, with minutes and so on in other columns
    HHMMSS = auto()
    HHMM = auto()
    FRACTION = auto()  # of a day
    HOURS = auto()  # with no minutes
    SECONDS = auto()
    TRUNCATED = auto()
    NUMBER = auto()  # that is none of these
    BLANK = auto()


def has_date_parts(table: Table) -> bool:
    """Tell whether columns of years and days give a date. A year alone may be that of birth."""
    return any(
        {"year", *days} <= table.headers.keys() for days in (["month", "day"], ["day_of_year"])
    )


def find_form(table: Table, key: str, elapsed: bool) -> Form:
    """Return a column's form. With `elapsed`, small numbers are seconds from any start."""
    cells, role = sample_cells(table.cells[key]), base_role(key)
    has_date = role in ("time", "hour", "seconds") and (
        "date" in table.headers or has_date_parts(table)
    )
    if cells.empty or cells.dtype.kind == "m":
        return Form.BLANK if cells.empty else Form.CLOCK if has_date else Form.SECONDS
    text = cells.astype(str)
    if cells.dtype.kind != "f":
        if text.str.fullmatch(TRUNCATED).any():
            return Form.TRUNCATED
        if text.str.fullmatch(_NUMBER).mean() <= 0.5:
            return _find_text_form(table, text, role, has_date)
        cells = text
    numbers = parse_numbers(cells, table.separator).dropna()
    if role == "hour":
        is_hhmm = numbers.max() >= 100 and _is_clock(numbers, 4)
        return Form.HHMM if is_hhmm else Form.PARTS if "minute" in table.headers else Form.HOURS

    usual = numbers[numbers > 0].median() if numbers.any() else 0
    scale = scale_of(table.headers[key], SECONDS)
    if 1.9e13 < usual < 2.2e13:
        return Form.DIGITS
    if any(UNIX_S[0] < usual * min(scale, 1) / per_s < UNIX_S[1] for per_s in (1, 1e3, 1e6, 1e9)):
        return Form.UNIX
    if scale != 1 or re.search(r"(?i)elapsed|sec|[\W_]s\W?$", table.headers[key]):
        return Form.SECONDS
    if 1.9e7 < usual < 2.2e7 and (numbers % 10_000).between(101, 1_231).mean() > 0.9:
        return Form.DATE
    is_serial, is_whole = EXCEL_DAYS[0] < usual < EXCEL_DAYS[1], (numbers % 1 == 0).all()
    if role == "date":
        next_year_days = EXCEL_1970_DAYS + pd.Timestamp.now().timestamp() / 86_400 + 366
        if is_serial and not (is_whole and (usual > next_year_days or text.str.match("0").any())):
            return Form.SERIAL_DATE if is_whole else Form.SERIAL
        return Form.DATE if usual > 1e4 else Form.NUMBER  # YYMMDD or DDMMYY
    if has_date and (form := _find_clock_form(table, numbers, text)):
        return form
    if elapsed and not table.find("date"):
        # Elapsed seconds start low, or soon span more than any trial does in days.
        is_days = numbers.between(*EXCEL_DAYS).all() and numbers.max() - numbers.min() < 2_000
        return Form.SERIAL if is_days else Form.SECONDS
    return Form.SERIAL if is_serial and not (has_date and is_whole) else Form.NUMBER


def _find_text_form(table: Table, text: "pd.Series[str]", role: str, has_date: bool) -> Form:
    dates, clocks = split_timestamps(text)
    if role == "date":
        is_midnight = clocks.str.fullmatch(r"|00?:00(:00)?").all()
        return Form.DATE if is_midnight or clocks.nunique() == 1 < len(clocks) else Form.STAMP
    is_one_day = dates.nunique() == 1 and clocks.str.fullmatch(r"[\d:. AMP]+").all()
    is_made_up = is_one_day and _is_made_up(table, dates.iloc[0])
    is_dotted = text.str.fullmatch(r"\d\d?[. ]\d\d[. ]\d\d").all()
    is_clock = (dates[clocks != ""] == "").mean() > 0.5 or (has_date and (is_made_up or is_dotted))
    return Form.CLOCK if is_clock else Form.STAMP


def _is_made_up(table: Table, date: str) -> bool:
    """Tell whether a spreadsheet put this date on every time of day, or it is a one-day log's."""
    varies = "date" in table.headers and sample_cells(table.cells["date"]).nunique() > 1
    return varies or bool(re.search(r"\b(1899|190[04]|1970)\b", date))


def _find_clock_form(
    table: Table, numbers: "pd.Series[float]", text: "pd.Series[str]"
) -> Form | None:
    """Return how numbers could be times of day. Small ones are more likely the time to a fix."""
    if numbers.between(0, 1).all():
        return Form.FRACTION
    width = text.str.extract(r"^(0\d+)")[0].dropna().str.len().max()  # where zeros show it
    if (width == 6 or numbers.max() > 2_400) and _is_clock(numbers, 6):
        return Form.HHMMSS
    if (width == 4 or numbers.max() >= 1_000) and _is_clock(numbers, 4):
        # Beside one YYMMDD, 1000 may as well be 00:10:00 that has lost its zeros.
        dates = sample_cells(table.cells["date"]) if "date" in table.headers else text[:0]
        is_doubtful = dates.nunique() == 1 and dates.astype(str).str.fullmatch(r"\d{6}(\.0)?").all()
        return None if is_doubtful and width != 4 else Form.HHMM
    return None


def _is_clock(numbers: "pd.Series[float]", digits: int) -> bool:
    is_valid = (numbers % 100 < 60) & (numbers // 100 % 100 < 60)
    return bool((is_valid & numbers.between(0, 24 * 10 ** (digits - 2))).mean() > 0.95)
