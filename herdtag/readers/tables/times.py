"""Turn a table's time columns into UTC instants, with NaT for a cell that holds none."""

import contextlib
import datetime
import re
import zoneinfo
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from herdtag.errors import InputError, Message, Option, did_you_mean
from herdtag.readers.tables import Layout, Table, open_table
from herdtag.readers.tables.cells import ISO_TIME, parse_numbers, sample_cells, scale_of
from herdtag.readers.tables.dates import parse_clocks, parse_dates, split_timestamps
from herdtag.readers.tables.leaps import check_leaps, mend_week_rollover
from herdtag.readers.tables.time_columns import (
    NAME_TIME_COLUMN,
    SAYS_UTC,
    Column,
    choose_columns,
    settle_parts,
)
from herdtag.readers.tables.time_forms import EXCEL_1970_DAYS, EXCEL_DAYS, SECONDS, UNIX_S, Form
from herdtag.words import counted

ZONE_IGNORED = Message("Ignored ", Option("timezone"))  # begins a notice
NAME_ANIMALS = Option("columns", {"animal": "NAME"})

_DAY_S = 86_400
_HALF_DAY = pd.Timedelta(hours=12)
_OFFSET = re.compile(r"(?:UTC|GMT)?\s*([+-])\s*([01]?\d)(?::?([0-5]\d))?")
_PART_S = {"hour": 3_600, "minute": 60, "second": 1, "millisecond": 1e-3}
_DATES = Layout({"date": ()}, [("date",)], labels={"date"})


def find_zone(name: str | None) -> datetime.tzinfo | None:
    """Return the zone of a name such as America/Boise, or of an offset such as -07:00."""
    if name is None:
        return None
    if offset := _OFFSET.fullmatch(name.upper()):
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


class TimeReader:
    """Reads the times of tables by a user's options. `files` settle day and month together."""

    def __init__(
        self, timezone: str | None, day_first: bool | None, files: Sequence[Path] = ()
    ) -> None:
        self._zone, self._day_first = find_zone(timezone), day_first
        self._files = files if len(files) > 1 else ()
        self._dates_by_layout: dict[tuple[str, ...], pd.Series[str]] = {}

    def read(
        self, table: Table, animals: "pd.Series[str]", notices: list[str], *, elapsed: bool = False
    ) -> "pd.Series[pd.Timestamp]":
        """Return each row's instant. With `elapsed`, small numbers are seconds from any start."""
        table = settle_parts(table)
        time, date = choose_columns(table, elapsed)
        clock, is_utc = self._parse(table, time, date, notices)
        if clock.min() < pd.Timestamp("1950") or clock.max() > pd.Timestamp("2200"):
            clock = clock.where(clock.between("1950", "2200"))
        if len(bad := clock.index[clock.isna()]):
            quote = table.quote(time.key, bad[0])
            if date:
                quote += f", and {table.quote(date.key, bad[0]).partition(': ')[2]}"
            if len(bad) == len(clock):
                raise InputError(
                    f"{quote}, and no row has a time that can be read. Write times as "
                    "2024-12-31 16:10:35.",
                    cure=NAME_TIME_COLUMN,
                )
            notices.append(f"No time in {counted(len(bad), 'row')}, first in {quote}.")
        if not elapsed or time.key.startswith(("date", "year")):
            _refuse_coarse_times(table, time, clock, animals)
        if time.form is not Form.SECONDS:
            clock = mend_week_rollover(clock, notices)
            check_leaps(clock, animals, notices)

        header, zone = table.headers[time.key], self._zone
        is_local = clock.notna() & ~np.asarray(is_utc | bool(SAYS_UTC.search(header)))
        offset = re.search(f"(?=UTC|GMT){_OFFSET.pattern}", header.upper())
        if zone is not None and (offset or not is_local.any()):
            notices.append(Message(ZONE_IGNORED, f": the times in {header} state their own."))
        zone = find_zone(offset[0]) if offset else zone
        if is_local.any() and zone is None:
            cure = ("If they are local, give ", Option("timezone"), ".")
            notices.append(Message("Took times with no offset for UTC.", cure=cure))
        elif is_local.any() and zone is not None:
            clock = clock.mask(
                is_local, _local_to_utc(clock.where(is_local), animals, zone, notices)
            )
        instants: pd.Series[pd.Timestamp] = clock.dt.as_unit("us").dt.tz_localize("UTC")
        return instants

    def _parse(
        self, table: Table, time: Column, date: Column | None, notices: list[str]
    ) -> tuple["pd.Series[Any]", Any]:
        """Return what the clock showed, less any stated offset, and where that is UTC."""
        cells, header = table.cells[time.key], table.headers[time.key]
        if time.key == "year":
            return _from_date_parts(table), False
        if time.form in (Form.STAMP, Form.DATE):
            return self._parse_stamps(table, time.key, notices)
        if time.form in (Form.UNIX, Form.SERIAL, Form.SERIAL_DATE, Form.DIGITS):
            if time.form is not Form.UNIX:
                notices.append(f"Took {header} for dates written as numbers.")
            return _from_numbers(
                parse_numbers(cells, table.separator), time
            ), time.form is Form.UNIX
        is_utc: Any = False
        if time.form is Form.CLOCK and cells.dtype.kind != "m":
            since, is_utc = parse_clocks(cells.astype(str).astype(object))
        else:
            since = pd.to_timedelta(_read_seconds(table, time).round(6), "s", errors="coerce")
        if "am_pm" in table.headers and date:
            half = table.cells["am_pm"].astype(str).str[:1].str.upper().map({"A": 0, "P": 1})
            since = (since + _HALF_DAY * (half - since // _HALF_DAY)).fillna(since)
        if time.form is Form.HOURS:
            notices.append(f"Found no minutes to go with {header}.")
        if date and (
            time.form is not Form.SECONDS or _restarts_daily(since, table.cells[date.key])
        ):
            return self._parse(table, date, None, notices)[0].dt.normalize() + since, is_utc
        notices.append(f"Took {header} for elapsed seconds.")
        return pd.Timestamp(0, unit="s") + since, True

    def _parse_stamps(
        self, table: Table, key: str, notices: list[str]
    ) -> tuple["pd.Series[Any]", Any]:
        cells = table.cells[key]
        if cells.dtype.kind == "M":
            is_date = key.startswith("date") and (cells.dt.normalize() == cells).all()
            if cells.dt.tz is None or is_date:
                return cells.dt.tz_localize(None), False
            return cells.dt.tz_convert(None), True
        if cells.dtype.kind == "f":
            cells = cells.astype("category").cat.rename_categories("{:06.0f}".format)
            cells = cells.astype(object).fillna("")
        clock, is_utc = _from_iso(cells)
        if (rest := cells[clock.isna()]).empty:
            return clock, is_utc
        dates, clocks = split_timestamps(rest)
        stated = re.search(r"(dd|mm)\W?(mm|dd)\W?yy", table.headers[key].lower())
        day_first = stated[1] == "dd" if stated else self._day_first
        days = parse_dates(dates, day_first, lambda: self._read_all_dates(table, key), notices)
        # A spreadsheet leaves out the time at midnight.
        since, is_zoned = parse_clocks(clocks.mask(clocks == "", "00:00"))
        return clock.fillna(days + since), is_zoned.reindex(cells.index, fill_value=is_utc)

    def _read_all_dates(self, table: Table, key: str) -> "pd.Series[str]":
        """Return the dates in this column of every file that has this table's header."""
        if table.header_row not in self._dates_by_layout:
            dates = {""}
            for path in self._files:
                with (
                    contextlib.suppress(InputError),  # it is of another layout
                    open_table(path, _DATES, {"date": table.headers[key]}) as other,
                ):
                    if other.header_row == table.header_row:
                        dates.update(split_timestamps(other.cells["date"])[0].unique())
            self._dates_by_layout[table.header_row] = pd.Series(sorted(dates))
        return self._dates_by_layout[table.header_row]


def _refuse_coarse_times(
    table: Table, time: Column, clock: "pd.Series[Any]", animals: "pd.Series[str]"
) -> None:
    """Refuse times that so many rows share that most would be dropped."""
    header = table.headers[time.key]
    is_hours = time.form is Form.HOURS
    if (
        time.form in (Form.DATE, Form.SERIAL_DATE, Form.SERIAL)
        and (clock.dt.normalize() == clock).sum() == clock.count()
    ):
        cause, most = f"{header} gives no time of day", 0.1
    elif time.form is Form.SECONDS or is_hours:
        cause, most = f"{header} has the same few values again and again", 0.4
    else:
        return
    if pd.DataFrame({"animal": animals, "time": clock}).dropna().duplicated().mean() > most:
        columns = Option("columns", {"minute" if is_hours else "time": "NAME"})
        cure: tuple[str | Option, ...] = ("Or name their column with ", columns, ".")
        if animals.nunique() == 1:
            cure += (" If there are several animals, give ", NAME_ANIMALS, ".")
        raise InputError(f"{cause}, so an animal's rows have no order. Add the times.", cure=cure)


def _read_numbers(table: Table, key: str) -> "pd.Series[float]":
    codes, distinct = pd.factorize(table.cells[key], use_na_sentinel=False)
    cells = pd.Series(np.asarray(distinct), table.cells[key].drop_duplicates().index)
    return parse_numbers(cells, table.separator).take(codes).set_axis(table.cells.index)


def _read_seconds(table: Table, time: Column) -> "pd.Series[float]":
    """Return the seconds since midnight, or since any start, in columns of numbers."""
    if table.cells[time.key].dtype.kind == "m":
        seconds: pd.Series[float] = table.cells[time.key].dt.total_seconds()
        return seconds
    numbers = _read_numbers(table, time.key)
    if time.form is Form.SECONDS:
        return numbers * scale_of(table.headers[time.key], SECONDS)
    if time.form is Form.FRACTION:
        return (numbers * _DAY_S).round(3)
    if time.form in (Form.PARTS, Form.HOURS):
        seconds = numbers * _PART_S["hour"]
        for role in table.headers.keys() & _PART_S.keys() - {"hour"}:
            if (part := _read_numbers(table, role) * _PART_S[role]).count():
                seconds += part.where(part.between(0, 3_600))
        return seconds.where(seconds.between(0, _DAY_S))
    numbers = numbers * (100 if time.form is Form.HHMM else 1)
    hours, minutes, seconds = numbers // 10_000, numbers // 100 % 100, numbers % 100
    is_time = hours.between(0, 24) & (minutes < 60) & (seconds < 61)
    return (3_600 * hours + 60 * minutes + seconds).where(is_time)


def _restarts_daily(since: "pd.Series[Any]", dates: "pd.Series[Any]") -> bool:
    """Tell seconds of each day from seconds that run on through the days."""
    days = since.groupby(dates).agg(["min", "max"]).sort_values("min")
    return bool((days["min"] < days["max"].shift()).any() and since.max() <= pd.Timedelta(days=1))


def _from_date_parts(table: Table) -> "pd.Series[pd.Timestamp]":
    year = _read_numbers(table, "year")
    year = year.mask(year < 100, year + np.where(year < 70, 2_000, 1_900))
    if {"month", "day"} <= table.headers.keys():
        month = table.cells["month"].astype(str).str.removesuffix(".0")  # perhaps a name
        parts = pd.DataFrame({"year": year, "month": month, "day": _read_numbers(table, "day")})
        distinct = parts.drop_duplicates()
        text = pd.Series(
            [f"{y:.0f}-{m}-{d:.0f}" for y, m, d in distinct.to_numpy()], distinct.index
        )
        dates = parse_dates(text, False, lambda: text, []).where(distinct["day"] <= 31)
        return parts.merge(distinct.assign(date=dates), how="left")["date"].set_axis(parts.index)
    day = _read_numbers(table, "day_of_year")
    new_year = pd.to_datetime(pd.DataFrame({"year": year, "month": 1, "day": 1}), errors="coerce")
    return new_year + pd.to_timedelta(day.where(day.between(1, 367, "left")) - 1, "D").dt.round("s")


def _from_numbers(numbers: "pd.Series[float]", time: Column) -> "pd.Series[pd.Timestamp]":
    if time.form is Form.DIGITS:
        return pd.to_datetime(numbers.map("{:.0f}".format), format="%Y%m%d%H%M%S", errors="coerce")
    if time.form in (Form.SERIAL, Form.SERIAL_DATE):
        days = numbers.where(numbers.between(*EXCEL_DAYS)) - EXCEL_1970_DAYS
        seconds = (days * _DAY_S).round(3)
    else:
        usual = sample_cells(numbers[numbers > 0]).median()
        seconds = numbers / next(
            per_s for per_s in (1, 1e3, 1e6, 1e9) if usual / per_s <= UNIX_S[1]
        )
        seconds = seconds.where(seconds.between(*UNIX_S))
    micros = np.round(seconds.fillna(0).to_numpy() * 1e6).astype(np.int64)
    return pd.Series(micros.view("M8[us]"), numbers.index).where(seconds.notna())


def _from_iso(cells: "pd.Series[str]") -> tuple["pd.Series[Any]", bool]:
    """Read a column of ISO 8601 with one offset, which is quick. Leave the rest as NaT."""
    forms = [form for cell in sample_cells(cells) if (form := ISO_TIME.fullmatch(cell))]
    if len({form["zone"] for form in forms}) == 1:
        with contextlib.suppress(ValueError):  # the offsets differ after all
            read = pd.to_datetime(cells, format="ISO8601", errors="coerce", cache=False)
            # pandas also takes "2024" for an instant, and "now".
            read = read.where(np.fromiter(map(len, cells.tolist()), int) >= len("2024-12-31"))
            is_utc = read.dt.tz is not None
            return (read.dt.tz_convert(None) if is_utc else read).dt.as_unit("us"), is_utc
    return pd.Series(pd.NaT, cells.index, "M8[us]"), False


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
