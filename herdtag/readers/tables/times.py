"""Turn a table's time columns into UTC instants, with NaT for a cell that holds none."""

import contextlib
import datetime
import re
import zoneinfo
from typing import Any

import numpy as np
import pandas as pd

from herdtag.errors import InputError, Message, Option, did_you_mean
from herdtag.readers.tables import Table
from herdtag.readers.tables.cells import (
    ISO_TIME,
    MISSING,
    parse_clocks,
    parse_dates,
    parse_numbers,
    split_timestamps,
)
from herdtag.words import counted

# The headers of each role, in order of preference.
SPELLINGS = {
    "timestamp": (
        *("datetime", "dateandtime", "timestamputc", "datetimeutc", "utcdatetime", "utctimestamp"),
        *("localdatetime", "datetimelocal", "datetimegmt", "acquisitiontime", "recordedat"),
        *("unixtimestamp", "unixtime", "unix", "epoch", "timestamps", "timestampms"),
    ),
    "time": (
        *("timeutc", "utctime", "utc", "gmttime", "timegmt", "localtime", "timelocal"),
        *("fixtime", "gpstime"),
    ),
    "seconds": ("times", "elapsed", "elapseds", "elapsedtime", "elapsedseconds", "ts", "t"),
    "date": ("dateutc", "utcdate", "gmtdate", "dategmt", "localdate", "fixdate", "gpsdate"),
}

ZONE_IGNORED = Message("Ignored ", Option("timezone"))  # begins a notice

_NAME_TIME_COLUMN = ("Or name their column with ", Option("columns", {"time": "NAME"}), ".")
_SAMPLE_CELLS = 200
_DAY_S = 86_400
_EXCEL_1970_DAYS = 25_569
_UNIX_S = (3e8, 4.2e9)  # 1979 to 2103
_EXCEL_DAYS = (29_000, 74_000)  # the same years
_NUMBER = re.compile(r"'?[+-]?[\d\s,.]*\d([eE][+-]?\d+)?")
_DOTTED_DATE = re.compile(r"\d+\.\d\d?\.\d+.*")
_TRUNCATED = re.compile(r"\d\d:\d\d[.,]\d|\d([.,]\d{1,5})?E\+\d\d|#{3,}")
_SAYS_UTC = re.compile(r"(utc|gmt)(?!\s*[+-]\s*\d)", re.IGNORECASE)
_SAYS_SECONDS = re.compile(r"elapsed|sec|[\W_]s\W?$", re.IGNORECASE)


def find_zone(name: str | None) -> datetime.tzinfo | None:
    """Return the zone of a name such as America/Boise, or of an offset such as -07:00."""
    if name is None:
        return None
    if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])([01]?\d)(?::?([0-5]\d))?", name.upper()):
        minutes = int(f"{offset[1]}1") * (60 * int(offset[2]) + int(offset[3] or 0))
        return datetime.timezone(datetime.timedelta(minutes=minutes))
    known = {zone.casefold(): zone for zone in zoneinfo.available_timezones()}
    if name.casefold() in known:
        return zoneinfo.ZoneInfo(known[name.casefold()])
    city = "/" + name.casefold().replace(" ", "_")
    in_full = next((known[key] for key in sorted(known) if key.endswith(city)), None)
    advice = did_you_mean(name, known.values(), "Give a name such as America/Boise, or -07:00.")
    advice = f"Did you mean {in_full}?" if in_full else advice
    raise InputError(Option("timezone", name), f" is unknown. {advice}")


def read_times(
    table: Table,
    animals: "pd.Series[str]",
    zone: datetime.tzinfo | None,
    day_first: bool | None,
    notices: list[str],
    *,
    elapsed: bool = False,
) -> "pd.Series[pd.Timestamp]":
    """Return each row's instant. With `elapsed`, small numbers are seconds from any start."""
    role = _choose_time_role(table)
    header = table.headers[role]
    clock, offset_s = _parse_time_column(table, role, day_first, notices, elapsed)
    if (is_out_of_range := (clock < "1900") | (clock > "2200")).any():
        clock = clock.mask(is_out_of_range)
    if clock.isna().all():
        raise InputError(
            f"{table.quote(role, table.cells.index[0])}, and no row has a time that can be read. "
            "Write times as 2024-12-31 16:10:35.",
            cure=_NAME_TIME_COLUMN,
        )
    is_dates_alone = role == "date" and (clock.dt.normalize() == clock).sum() == clock.count()
    if (
        is_dates_alone
        and pd.DataFrame({"animal": animals, "day": clock}).dropna().duplicated().any()
    ):
        raise InputError(
            f"{header} gives no time of day, so an animal's rows have no order. Add the times.",
            cure=_NAME_TIME_COLUMN,
        )
    if len(bad := clock.index[clock.isna()]):
        quote = table.quote(role, bad[0])
        if role == "time" and "date" in table.headers:
            quote += f", and {table.quote('date', bad[0]).partition(': ')[2]}"
        notices.append(f"No time in {counted(len(bad), 'row')}, first in {quote}.")

    is_local = offset_s.isna() & clock.notna()
    times = clock - pd.to_timedelta(offset_s.fillna(0), "s") if offset_s.any() else clock
    if not is_local.any() or _SAYS_UTC.search(header):
        if zone is not None:
            notices.append(Message(ZONE_IGNORED, f": the times in {header} state their own."))
    elif zone is None:
        cure = ("If they are local, give ", Option("timezone"), ".")
        notices.append(Message("Took times with no offset for UTC.", cure=cure))
    else:
        times = times.mask(is_local, _local_to_utc(clock.where(is_local), animals, zone, notices))
    instants: pd.Series[pd.Timestamp] = times.dt.as_unit("us").dt.tz_localize("UTC")
    return instants


def _choose_time_role(table: Table) -> str:
    roles = [role for role in SPELLINGS if role in table.headers]
    if not roles:
        raise InputError(
            "no column holds the time.",
            cure=("Name it with ", Option("columns", {"time": "NAME"}), "."),
        )
    chosen = [role for role in roles if role in table.chosen]
    return "time" if chosen == ["date"] and "time" in roles else (chosen or roles)[0]


def _parse_time_column(
    table: Table, role: str, day_first: bool | None, notices: list[str], elapsed: bool
) -> tuple["pd.Series[Any]", "pd.Series[float]"]:
    """Return what the clock showed, and its offset from UTC, or NaN where none is stated."""
    cells = table.cells[role]
    unstated, utc = (pd.Series(offset_s, cells.index) for offset_s in (np.nan, 0.0))
    if cells.dtype.kind == "m":
        return _from_seconds(cells.dt.total_seconds()), utc
    if cells.dtype.kind == "M":
        return (cells, unstated) if cells.dt.tz is None else (cells.dt.tz_convert(None), utc)
    has_date = role != "date" and "date" in table.headers
    if _holds_numbers(table, role):
        numbers = parse_numbers(cells, table.separator)
        if has_date and numbers.between(0, 1).sum() == numbers.count():  # parts of a day
            return _from_seconds(
                ((_parse_date_column(table, day_first) + numbers) * _DAY_S).round(3)
            ), unstated
        says_seconds = bool(_SAYS_SECONDS.search(table.headers[role]))
        if not says_seconds and (clock := _from_calendar_numbers(numbers, elapsed)) is not None:
            notices.append(f"Took {table.headers[role]} for dates written as numbers.")
            return clock, unstated
        for per_s in (1, 1e3, 1e6, 1e9):
            if (is_unix := (numbers / per_s).between(*_UNIX_S)).sum() > numbers.count() / 2:
                return _from_seconds(numbers.where(is_unix) / per_s), utc
        if says_seconds or (elapsed and "date" not in table.headers):
            notices.append(f"Took {table.headers[role]} for elapsed seconds.")
            return _from_seconds(numbers), utc
        raise InputError(
            f"{table.quote(role, cells.index[0])}, which is no Unix time or spreadsheet date. "
            "Write times as 2024-12-31 16:10:35, or call the column time_s if it holds seconds."
        )

    clock, offset_s = _from_iso(cells)
    if (rest := cells[clock.isna()]).empty:
        return clock, offset_s
    codes, distinct = pd.factorize(rest)
    dates, clocks = (
        half.iloc[codes].set_axis(rest.index) for half in split_timestamps(pd.Series(distinct))
    )
    has_clock = clocks != ""
    if (has_clock & (dates != "")).sum() >= has_clock.sum() / 2:
        days = parse_dates(dates, day_first)
        # A spreadsheet leaves out the time at midnight.
        clocks = clocks.where(has_clock, "00:00")
    elif has_date:
        days = _parse_date_column(table, day_first)[rest.index]
    else:
        raise InputError(
            f"{table.quote(role, rest.index[has_clock][0])}, a time with no date. Add the dates.",
            cure=("Or name their column with ", Option("columns", {"date": "NAME"}), "."),
        )
    parsed = parse_clocks(clocks)
    clock = clock.fillna(_from_seconds(days * _DAY_S + parsed["clock_s"]))
    return clock, offset_s.mask(offset_s.index.isin(rest.index), parsed["offset_s"])


def _sample_cells(cells: "pd.Series[str]") -> "pd.Series[str]":
    spread = cells.iloc[:: max(len(cells) // _SAMPLE_CELLS, 1)]
    return spread[~spread.isin(MISSING)]


def _holds_numbers(table: Table, role: str) -> bool:
    if table.cells[role].dtype.kind == "f":
        return True
    sample = _sample_cells(table.cells[role])
    if len(cut := sample.index[sample.str.fullmatch(_TRUNCATED)]):
        raise InputError(
            f"{table.quote(role, cut[0])}: a spreadsheet has cut the timestamp short. "
            "Use the original file, or format the column in full before saving."
        )
    is_number = sample.str.fullmatch(_NUMBER) & ~sample.str.fullmatch(_DOTTED_DATE)
    return bool(is_number.sum() > len(sample) / 2)


def _parse_date_column(table: Table, day_first: bool | None) -> "pd.Series[float]":
    """Return the days since 1970 in a column of dates that goes with one of clock times."""
    cells = table.cells["date"]
    if cells.dtype.kind == "M":
        clock = cells.dt.tz_localize(None)
    elif _holds_numbers(table, "date"):
        clock = _from_calendar_numbers(parse_numbers(cells, table.separator), elapsed=False)
        if clock is None:
            raise InputError(
                f"{table.quote('date', cells.index[0])}, which is no date. Write it as 2024-12-31."
            )
    else:
        codes, distinct = pd.factorize(cells)
        dates = split_timestamps(pd.Series(distinct))[0]  # a workbook adds 00:00:00
        return parse_dates(dates.iloc[codes].set_axis(cells.index), day_first)
    days: pd.Series[float] = (clock - pd.Timestamp(0).as_unit("s")).dt.days.astype(float)
    return days


def _from_calendar_numbers(
    numbers: "pd.Series[float]", elapsed: bool
) -> "pd.Series[pd.Timestamp] | None":
    """Read Excel's serial days, 20241231 or 20241231161035. Return None for other numbers."""
    is_serial = numbers.between(*_EXCEL_DAYS)
    # Elapsed seconds start low, or soon span more than any trial does in days.
    if elapsed and (is_serial.sum() < numbers.count() or numbers.max() - numbers.min() > 2_000):
        is_serial[:] = False
    if is_serial.sum() > numbers.count() / 2:
        return _from_seconds(((numbers.where(is_serial) - _EXCEL_1970_DAYS) * _DAY_S).round(3))
    for scale, form in ((1e4, "%Y%m%d"), (1e10, "%Y%m%d%H%M%S")):
        if numbers.between(1980 * scale, 2100 * scale).sum() > numbers.count() / 2:
            clock = pd.to_datetime(numbers.map("{:.0f}".format), format=form, errors="coerce")
            if clock.count() > 0.9 * numbers.count():
                return clock
    return None


def _from_iso(cells: "pd.Series[str]") -> tuple["pd.Series[Any]", "pd.Series[float]"]:
    """Let pandas read a column of ISO 8601, which it does quickly. Leave the rest as NaT."""
    clock = pd.Series(pd.NaT, cells.index, "M8[us]")
    forms = [form for cell in _sample_cells(cells) if (form := ISO_TIME.fullmatch(cell))]
    if len({form["zone"] for form in forms}) == 1:
        with contextlib.suppress(ValueError):  # the offsets differ after all
            read = pd.to_datetime(cells, format="ISO8601", errors="coerce", cache=False)
            # pandas also takes "2024" for an instant, and "now".
            read = read.where(np.fromiter(map(len, cells.tolist()), int) >= len("2024-12-31"))
            is_utc = read.dt.tz is not None
            clock = (read.dt.tz_convert(None) if is_utc else read).dt.as_unit("us")
            return clock, pd.Series(0.0 if is_utc else np.nan, cells.index)
    return clock, pd.Series(np.nan, cells.index)


def _from_seconds(seconds: "pd.Series[float]") -> "pd.Series[pd.Timestamp]":
    is_time = (seconds.abs() < 1e11).to_numpy()
    micros = np.round(np.where(is_time, seconds, 0) * 1e6).astype(np.int64)
    return pd.Series(micros.view("M8[us]"), seconds.index).where(is_time)


def _local_to_utc(
    clock: "pd.Series[Any]", animals: "pd.Series[str]", zone: datetime.tzinfo, notices: list[str]
) -> Any:
    """Convert to UTC. In the hour that comes twice, an animal's clock stepping back tells which."""
    daylight, standard = (
        clock.dt.tz_localize(zone, np.full(len(clock), is_dst), "NaT").dt.tz_convert(None)
        for is_dst in (True, False)
    )
    ambiguous = clock[daylight.notna() & (daylight != standard)]
    nights = [animals[ambiguous.index].astype(str), ambiguous.dt.normalize()]
    steps_back = (ambiguous.groupby(nights).diff() <= pd.Timedelta(0)).groupby(nights)
    resolved = daylight[ambiguous.index].mask(steps_back.cumsum() > 0, standard[ambiguous.index])
    daylight[ambiguous.index] = resolved.where(steps_back.transform("sum") == 1)
    if len(lost := clock.index[clock.notna() & daylight.isna()]):
        notices.append(
            f"No time in {counted(len(lost), 'row')}, first in row {lost[0]}: "
            f"{clock[lost[0]]} came twice or never in {zone}, as the clocks changed."
        )
    return daylight
