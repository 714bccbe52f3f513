"""Choose the columns that give a row's time."""

import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from herdtag.errors import InputError, Option
from herdtag.readers.tables import Table
from herdtag.readers.tables.cells import parse_numbers, sample_cells
from herdtag.readers.tables.headers import Ranked, ambiguity_error, base_role
from herdtag.readers.tables.time_forms import TRUNCATED, Form, find_form, has_date_parts


def _spell(*nouns: str) -> Ranked:
    kinds = ("", "fix", "gps", "gnss", "gpsfix")
    zones = ("", "utc", "gmt", "local", "lmt", "studylocal")
    return Ranked(
        spelling
        for zone, kind, noun in itertools.product(zones, kinds, nouns)
        for spelling in (zone + kind + noun, kind + noun + zone, kind + zone + noun)
    )


WHOLE_SPELLINGS = {
    "timestamp": Ranked(
        (
            *_spell("timestamp", "datetime", "dateandtime", "acquisitiontime", "recordedat"),
            *("unixtimestamp", "unixtime", "unix", "epoch", "timestamps", "timestampms"),
        )
    ),
    "time": Ranked((*_spell("time", "timeofday"), "utc", "gmt", "hhmmss")),
    "seconds": Ranked(("times", "elapsed", "elapseds", "elapsedtime", "elapsedseconds", "ts", "t")),
    "date": Ranked((*_spell("date"), "yymmdd", "yyyymmdd", "ddmmyy")),
}
PART_SPELLINGS = {
    "year": _spell("year", "yr", "yyyy", "yy"),
    "month": _spell("month", "mon", "mo", "mth"),
    "day": _spell("day", "dayofmonth", "dd"),
    "day_of_year": _spell("dayofyear", "julianday", "juliandate", "julian", "jday", "doy", "yday"),
    "hour": _spell("hour", "hours", "hr", "hrs", "hh"),
    "minute": _spell("minute", "minutes", "min", "mins"),
    "second": _spell("second", "sec", "secs", "ss"),
    "millisecond": _spell("millisecond", "milliseconds", "msec"),
    "mm": Ranked(),  # the month, or the minute
    "am_pm": Ranked(),
}
TIME_SPELLINGS = WHOLE_SPELLINGS | PART_SPELLINGS

NAME_TIME_COLUMN = ("Or name their column with ", Option("columns", {"time": "NAME"}), ".")
SAYS_UTC = re.compile(r"(?i)(UTC|GMT)(?!\s*[+-]\s*\d)")
UTC, UNSTATED, LOCAL = range(3)  # in order of preference

_ZONED = r":\d\d.*(?:Z|[+-]\d\d:?\d\d)$"
_INSTANTS = (Form.STAMP, Form.UNIX, Form.DIGITS, Form.SERIAL)
_DATES = (Form.DATE, Form.SERIAL_DATE)
_TIMES_OF_DAY = (Form.CLOCK, Form.PARTS, Form.HHMMSS, Form.HHMM, Form.FRACTION)


class Column(NamedTuple):
    """A column of a table, how its times are written, and what its header says of their zone."""

    key: str
    form: Form
    zone: int


Choice = tuple[Column, Column | None]
"""A column of times, and the dates that go with it if it has none."""


def lacks_time(roles: Collection[str]) -> list[str]:
    """Return ["time"] if no columns of these roles could give one."""
    has_parts = "year" in roles and ("day" in roles or "day_of_year" in roles)
    return [] if has_parts or {*roles} & {*WHOLE_SPELLINGS} else ["time"]


def settle_parts(table: Table) -> Table:
    """Give each part of a time whose header is ambiguous its role, from the parts beside it."""
    roles, mms, settled = table.headers, table.find("mm"), {}
    if mms and "year" in roles and "month" not in roles and "day_of_year" not in roles:
        settled[mms.pop(0)] = "month"
    if mms and "minute" not in roles:
        settled[mms[0]] = "minute"
    if "hour" in roles and "second" not in roles and roles.get("seconds", "").lower() == "seconds":
        settled["seconds"] = "second"
    if "day" in roles and not {"month", "day_of_year"} & {*roles, *settled.values()}:
        days = parse_numbers(sample_cells(table.cells["day"]).astype(str), None)
        settled |= {"day": "day_of_year"} if days.max() > 31 else {}
    headers = {settled.get(key, key): header for key, header in roles.items()}
    return replace(table, cells=table.cells.rename(columns=settled), headers=headers)


def choose_columns(table: Table, elapsed: bool) -> Choice:
    """Return the best way to read a table's times."""
    columns = list(_describe(table, elapsed))
    choices = _list_choices(columns)
    if chosen := table.chosen & {c.key for c in columns}:
        choices = [pair for pair in choices if chosen & {c.key for c in pair if c}]
        choices.sort(key=lambda pair: len(chosen - {c.key for c in pair if c}))
    if not choices:
        columns.sort(key=lambda c: (c.key not in chosen, c.form in (*_DATES, Form.BLANK)))
        raise _explain_failure(table, columns[0] if columns else Column("day", Form.HOURS, UTC))
    time, date = choices[0]
    for rival, _ in choices[1:] if time.key not in chosen else ():
        is_alike = (base_role(rival.key), *rival[1:]) == (base_role(time.key), *time[1:])
        if is_alike and not table.cells[rival.key].equals(table.cells[time.key]):
            headers = (table.headers[column.key] for column in (time, rival))
            raise ambiguity_error(base_role(time.key), *headers)
    return time, date


def _describe(table: Table, elapsed: bool) -> Iterator[Column]:
    keys = [*table.find(*WHOLE_SPELLINGS), *table.find("hour")[:1]]
    forms = {key: find_form(table, key, elapsed) for key in keys}
    if has_date_parts(table):
        forms["year"] = Form.DATE
    for key, form in forms.items():
        header = table.headers[key].upper()
        is_zoned = sample_cells(table.cells[key])[:1].astype(str).str.contains(_ZONED).any()
        is_utc = form is Form.UNIX or is_zoned or SAYS_UTC.search(header)
        yield Column(key, form, UTC if is_utc else UNSTATED + bool(re.search("LOCAL|LMT", header)))


def _list_choices(columns: list[Column]) -> list[Choice]:
    """Return the ways to read a time, best first."""

    def with_dates(*forms: Form) -> list[Choice]:
        return [
            (time, date)
            for form, time, date in itertools.product(forms, columns, columns)
            if time.form is form and date.form in _DATES and {time.zone, date.zone} != {UTC, LOCAL}
        ]

    choices: list[Choice] = [(c, None) for c in columns if c.form in _INSTANTS]
    choices += with_dates(*_TIMES_OF_DAY)
    # The worse zone of a pair counts, and then whether the two agree.
    choices.sort(key=lambda pair: (max(zones := {c.zone for c in pair if c}), len(zones)))
    choices += with_dates(Form.SECONDS) + [(c, None) for c in columns if c.form is Form.SECONDS]
    choices += with_dates(Form.HOURS)
    # Dates alone would hide a column of times that cannot be read.
    if all(c.form in (*_DATES, Form.BLANK) for c in columns):
        choices += [(c, None) for c in columns if c.form in _DATES]
    return choices


def _explain_failure(table: Table, column: Column) -> InputError:
    cells = sample_cells(table.cells[column.key])
    if column.form is Form.TRUNCATED:
        cells = cells[cells.str.fullmatch(TRUNCATED)]
    quote = table.quote(column.key, (cells if len(cells) else table.cells).index[0])
    if column.form is Form.TRUNCATED:
        return InputError(
            f"{quote}: a spreadsheet has cut the timestamp short. Use the original file, or format "
            "the column in full before saving."
        )
    if column.form is Form.NUMBER:
        is_calendar = table.find("date", "year") or len(str(cells.iloc[0]).partition(".")[0]) > 9
        elapsed = "" if is_calendar else ", or call the column time_s if it holds seconds"
        return InputError(
            f"{quote}, which is no Unix time, spreadsheet date or time of day. Write times as "
            f"2024-12-31 16:10:35{elapsed}."
        )
    if column.form in (*_TIMES_OF_DAY, Form.HOURS):
        role = "month" if {"year", "day"} <= table.headers.keys() else "date"
        cure = ("Or name the column with ", Option("columns", {role: "NAME"}), ".")
        return InputError(f"{quote}, a time with no {role}. Add the {role}s.", cure=cure)
    return InputError(f"{quote}, and no row has a time. Add the times.", cure=NAME_TIME_COLUMN)
