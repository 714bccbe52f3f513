"""Read whole years of hourly weather from an EPW, TMY3 or PVGIS file, through pvlib."""

import calendar
import io
import re
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pvlib import iotools

from herdtag.errors import InputError
from herdtag.readers.files import decode, naming, read_bytes
from herdtag.readers.sun import compute_sun, monthly_means

TYPICAL_YEARS = {"greensboro": "723170TYA.CSV", "sand_point": "703165TY.csv", "miami": "12839.tm2"}
"""The files that pvlib ships."""

_MAX_BYTES = 100_000_000
_YEAR_HOURS = pd.date_range("2001-01-01", periods=8760, freq="h")  # any year with no leap day
_PLAUSIBLE = {"ghi": ("irradiance", -20, 1500, "W/m²"), "temp_air": ("temperature", -90, 60, "°C")}
_EPW_HEADER_LINES, _EPW_COLUMNS = 8, 35
_MAX_NOON_ERROR_H = 1.8  # a clock on summer time and cloudy afternoons together give less
_POLAR_DEG = 85  # nearer a pole, the sun hardly rises towards noon
_MAX_CLEARNESS = 0.9  # of a month
_TWILIGHT_WH_PER_M2 = 300  # a day with less sun than this says nothing of the place
_CURE = "Give an EPW, TMY3 or PVGIS file, as it was downloaded."


class WeatherYears(NamedTuple):
    """Years of 365 days in local standard time, as arrays of (day, hour)."""

    latitude: float
    longitude: float
    utc_offset_h: float
    irradiance_w_per_m2: NDArray[np.float64]
    """Global, on level ground."""
    temperature_c: NDArray[np.float64]
    first_year: int | None = None
    """Of a record of several years. A single year stands for any."""


class _Parsed(NamedTuple):
    hours: pd.DataFrame
    """`ghi` and `temp_air`, by a time within each hour."""
    place: Any
    """Holds `latitude` and `longitude`, and `TZ` unless the times are UTC."""


def read_weather(source: str) -> WeatherYears:
    """Read a user's file, or the typical year of this name."""
    if source in TYPICAL_YEARS:
        path = Path(str(resources.files("pvlib") / "data" / TYPICAL_YEARS[source]))
    else:
        path = Path(source).expanduser()
    with naming(source):
        text = decode(read_bytes(path, _MAX_BYTES)).replace("\r\n", "\n").replace("\r", "\n")
        try:
            hours, place = _parse_tmy2(path) if path.suffix.lower() == ".tm2" else _parse(text)
            hours = hours[list(_PLAUSIBLE)].apply(pd.to_numeric, errors="coerce")
            latitude, longitude = float(place["latitude"]), float(place["longitude"])
        except InputError:
            raise
        except Exception as error:  # pvlib's parsers let through whatever goes wrong in them
            cause = str(error).partition("\n")[0][:100]
            raise InputError(f"the file is damaged or cut short ({cause}). {_CURE}") from error
        file_offset_h = place.get("TZ", 0)
        if not (abs(latitude) <= 90 and abs(longitude) <= 180 and abs(file_offset_h) <= 14):
            raise InputError(f"its header gives no place on Earth. {_CURE}")
        hours, first_year = _whole_years(hours)
        _check_values(hours)
        utc_offset_h = place.get("TZ", round(longitude / 15))
        shift_h = round(utc_offset_h - file_offset_h)
        irradiance, temperature = (
            np.roll(hours[name].to_numpy(float), shift_h).reshape(-1, 24) for name in _PLAUSIBLE
        )
        years = WeatherYears(
            latitude, longitude, utc_offset_h, irradiance.clip(0), temperature, first_year
        )
        _check_against_sun(years)
    return years


def _parse(text: str) -> _Parsed:
    if text.startswith("{"):
        return _parse_pvgis(text, "json")
    lines = [line.rstrip(",") for line in text.split("\n")]  # a spreadsheet pads rows with commas
    text = "\n".join(lines)
    head = text[:5000]
    if head.startswith("LOCATION,"):
        # Older files lack the last columns, and pvlib needs them all.
        rows = filter(None, lines[_EPW_HEADER_LINES:])
        padded = [row + "," * (_EPW_COLUMNS - 1 - row.count(",")) for row in rows]
        text = "\n".join(lines[:_EPW_HEADER_LINES] + padded)
        return _Parsed(*iotools.read_epw(io.StringIO(text)))
    if "\nDate (MM/DD/YYYY)," in head:
        text = re.sub(r"(,\d\d?:\d\d):00,", r"\1,", text)  # Excel writes 24:00 as 24:00:00
        hours, place = iotools.read_tmy3(io.StringIO(text))
        # Its times end the hour, and pvlib moves the last of a leap year's 28 February to March.
        ends = pd.to_timedelta(hours["Time (HH:MM)"] + ":00")
        starts = pd.to_datetime(hours["Date (MM/DD/YYYY)"]) + ends - pd.Timedelta(hours=1)
        return _Parsed(hours.set_axis(pd.DatetimeIndex(starts)), place)
    if head.startswith("Latitude (decimal degrees)"):
        return _parse_pvgis(text, "csv")
    raise InputError(f"this is no weather file that herdtag reads. {_CURE}")


def _parse_pvgis(text: str, form: str) -> _Parsed:
    is_typical_year = "time(UTC)" in text
    if is_typical_year:
        hours, about = iotools.read_pvgis_tmy(io.BytesIO(text.encode()), form)
    else:
        hours, about = iotools.read_pvgis_hourly(io.StringIO(text), form)
    inputs = about["inputs"]
    if not is_typical_year:
        if form == "json":
            slope = inputs["mounting_system"].get("fixed", {}).get("slope", {}).get("value")
        else:
            slope = inputs.get("Slope", "").partition(" ")[0]
        if slope not in (0, "0"):
            raise InputError("its irradiance is for a tilted panel. Download it with a slope of 0.")
        parts = hours.filter(regex="^poa_")  # the total, or else its three parts
        hours = hours.assign(ghi=parts.sum(axis="columns", skipna=False, min_count=1))
    return _Parsed(hours, inputs.get("location", inputs))


def _parse_tmy2(path: Path) -> _Parsed:
    hours, place = iotools.read_tmy2(path)
    return _Parsed(hours.assign(ghi=hours["GHI"], temp_air=hours["DryBulb"] / 10), place)


def _whole_years(hours: pd.DataFrame) -> tuple[pd.DataFrame, int | None]:
    """Return a row for every hour but those of leap days, by (year, month, day, hour)."""
    times = pd.DatetimeIndex(hours.index)
    if times.hasnans:
        raise InputError(f"its hour number {times.isna().argmax() + 1:,} has no time. {_CURE}")
    # A typical year takes each month from another year, so only a longer record's years count.
    is_record = len(times) > 366 * 24 and times.year.nunique() > 1
    years = range(times.year.min(), times.year.max() + 1) if is_record else range(1)
    found = pd.MultiIndex.from_arrays([times.year * is_record, times.month, times.day, times.hour])
    if found.has_duplicates:
        raise InputError(f"it holds {_hour_text(found[found.duplicated()][0])} twice. {_CURE}")
    year = list(zip(_YEAR_HOURS.month, _YEAR_HOURS.day, _YEAR_HOURS.hour, strict=True))
    wanted = pd.MultiIndex.from_tuples([(number, *hour) for number in years for hour in year])
    if len(missing := wanted.difference(found)):
        raise InputError(
            f"it does not cover {_hour_text(missing[0])}, and lacks {len(missing):,} of "
            f"{len(wanted):,} hours. Give whole years, since battery life is projected through "
            "every season."
        )
    return hours.set_axis(found).reindex(wanted), years[0] if is_record else None


def _check_values(hours: pd.DataFrame) -> None:
    for column, (name, low, high, unit) in _PLAUSIBLE.items():
        if len(wrong := hours[column][~hours[column].between(low, high)]):
            value = "no number" if np.isnan(wrong.iloc[0]) else f"{wrong.iloc[0]:g} {unit}"
            raise InputError(
                f"the {name} for {_hour_text(wrong.index[0])} is {value}, so it is missing or "
                f"damaged, as in {len(wrong):,} of {len(hours):,} hours. Mend it, or use another."
            )
    if hours["ghi"].max() < 100:
        raise InputError(f"its irradiance never reaches 100 W/m², which no real sky does. {_CURE}")


def _check_against_sun(years: WeatherYears) -> None:
    """Refuse sunlight that the header's place cannot have had."""
    above = compute_sun(*years[:3]).extraterrestrial_w_per_m2
    by_year = years.irradiance_w_per_m2.reshape(-1, *above.shape)
    place = f"latitude {years.latitude:g}, longitude {years.longitude:g}"
    signs = "Check the header's signs: south and west are negative, in the time zone too."
    # The phase of the daily cycle, measured against the sun's.
    seen, due = (np.fft.rfft(each.reshape(-1, 24).sum(axis=0))[1] for each in (by_year, above))
    error_h = abs(np.angle(seen * due.conjugate())) * 12 / np.pi
    if error_h > _MAX_NOON_ERROR_H and abs(years.latitude) < _POLAR_DEG:
        raise InputError(f"its sunlight peaks {error_h:.1f} h from noon at {place}. {signs}")
    above_wh = monthly_means(above.sum(axis=1))
    for number, year in enumerate(by_year):
        for month, wh in enumerate(monthly_means(year.sum(axis=1))):
            when = calendar.month_name[month + 1]
            when += f" {years.first_year + number}" if years.first_year else ""
            if wh > max(_MAX_CLEARNESS * above_wh[month], _TWILIGHT_WH_PER_M2):
                raise InputError(f"{when} has more sunlight than can reach {place}. {signs}")
            if wh == 0 and above_wh[month] > _TWILIGHT_WH_PER_M2:
                raise InputError(
                    f"its irradiance is 0 all through {when}, though the sun is up, so it is "
                    "missing. Mend it, or use another."
                )


def _hour_text(hour: Any) -> str:
    year, month, day, hour_of_day = hour
    return f"{day} {calendar.month_name[month]}{f' {year}' * bool(year)} at {hour_of_day:02}:00"
