"""A site's sunlight, temperature and daylight on each day, and each seed's own draw of them."""

import dataclasses
import datetime
import functools
import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.jit import Records, struct
from herdtag.sim import streams
from herdtag.sim.site import CLEAREST, Site
from herdtag.tag.energy import RATED_C

if TYPE_CHECKING:
    from herdtag.readers.weather import WeatherYears

DAY = struct(
    sunrise_h="f8",
    daylight_h="f8",  # negative where the herd keeps its own hours
    irradiance_w_per_m2=("f4", 24),
    temperature_c=("f4", 24),
)

DEFAULT_SITE = Site(weather="greensboro")
"""Gives the weather for a panel that has no site."""

YEAR_DAYS = 365

_NO_WEATHER = np.array([(0, -1, 0, RATED_C)], DAY)
_BLOCK_DAYS = 7  # long enough to keep a dull or frozen spell together
_HORIZON_RAD = np.radians(-0.833)  # the sun's centre at sunrise, after refraction

# For a site that has only a latitude. All assumed.
_CLEARNESS = 0.45
_CLEARNESS_CONCENTRATION = 4.0  # of a day's beta distribution: a spread of about 0.18
_CLEARNESS_MEMORY = 0.3  # correlation from one day to the next
_DAILY_SWING_C, _WARMEST_H, _WARMEST_DAY = 4.0, 15, 200
_MONTH_DAYS = np.array([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])

_Array = NDArray[np.float64]


@dataclasses.dataclass(frozen=True, eq=False)
class Weather:
    """Whole years of a site's days, from 1 January."""

    name: str
    days: Records
    extraterrestrial_wh_per_m2: _Array
    """Each day's sunlight above the atmosphere."""
    first_year: int | None
    """Of a record of several years. A single year stands for any."""

    @functools.cached_property
    def digest(self) -> str:
        """A hash of the weather itself, since its file may be moved or edited."""
        return hashlib.sha256(self.days.tobytes()).hexdigest()[:16]

    def index_of(self, start: datetime.date, run_days: float) -> int:
        """Return the place of a run's first day, or refuse a run that a record does not cover."""
        day = start.replace(year=2001, day=min(start.day, 28) if start.month == 2 else start.day)
        index = day.timetuple().tm_yday - 1
        if self.first_year is None:
            return index
        last_year = self.first_year + len(self.days) // YEAR_DAYS - 1
        days_left = (datetime.date(last_year, 12, 31) - start).days + 1
        if start.year < self.first_year or run_days > days_left:
            raise InputError(
                f"{self.name} covers {self.first_year} to {last_year}, and not {run_days:g} days "
                f"from start={start}. Give a start within those years, or a typical year's file."
            )
        return index + YEAR_DAYS * (start.year - self.first_year)

    def draw(self, first: int, resample_days: int, seed: int) -> Records:
        """Return one seed's days from index `first`, which then repeat.

        Each week is replaced by one from near the same date, as a block bootstrap does. Its
        sunlight is scaled to the date's own sun, so that the seasons keep their depth.
        """
        count = len(self.days)
        dates = (first + np.arange(count)) % count
        days = self.days[dates]
        if resample_days:
            rng = np.random.default_rng([seed, streams.WEATHER])
            shifts = rng.integers(-resample_days, resample_days + 1, count // _BLOCK_DAYS + 1)
            drawn = (dates + shifts[dates // _BLOCK_DAYS]) % count
            above = self.extraterrestrial_wh_per_m2 + 10  # in polar night there is only twilight
            scale = (above[dates] / above[drawn])[:, None]
            days["irradiance_w_per_m2"] = scale * self.days["irradiance_w_per_m2"][drawn]
            days["temperature_c"] = self.days["temperature_c"][drawn]
        return days


def load_weather(site: Site) -> Weather:
    """Read a site's weather file, or make up a year for its latitude."""
    path = Path(site.weather or "").expanduser()
    edition = (path.resolve(), path.stat().st_mtime_ns) if path.is_file() else None
    return _load(dataclasses.replace(site, resample_days=0), edition)


def no_weather() -> Records:
    """Return the one day of a run that needs no weather: dark, and at room temperature."""
    return _NO_WEATHER.copy()


@functools.lru_cache(maxsize=16)
def _load(site: Site, edition: object) -> Weather:
    from herdtag.readers.weather import read_weather  # pvlib takes a second to import

    years = _synthetic_year(site) if site.weather is None else read_weather(site.weather)
    sun = _sun(years.latitude, years.longitude, years.utc_offset_h)
    days = np.zeros(len(years.temperature_c), DAY)
    days["irradiance_w_per_m2"] = years.irradiance_w_per_m2
    days["temperature_c"] = years.temperature_c
    days["sunrise_h"] = np.resize(sun.sunrise_h, len(days))
    days["daylight_h"] = np.resize(sun.daylight_h, len(days))
    above = np.resize(sun.extraterrestrial_w_per_m2.sum(axis=1), len(days))
    return Weather(site.weather or f"latitude {site.latitude:g}", days, above, years.first_year)


class _Sun(NamedTuple):
    sunrise_h: _Array
    daylight_h: _Array
    extraterrestrial_w_per_m2: _Array
    """On a level surface, by (day, hour)."""


def _sun(latitude: float, longitude: float, utc_offset_h: float) -> _Sun:
    from pvlib import irradiance, solarposition

    day = np.arange(1, YEAR_DAYS + 1)
    latitude_rad, declination_rad = np.radians(latitude), solarposition.declination_spencer71(day)
    noon_h = 12 + utc_offset_h - longitude / 15 - solarposition.equation_of_time_spencer71(day) / 60
    cosine = (np.sin(_HORIZON_RAD) - np.sin(latitude_rad) * np.sin(declination_rad)) / (
        np.cos(latitude_rad) * np.cos(declination_rad)
    )
    half_day_h = np.degrees(np.arccos(cosine.clip(-1, 1))) / 15  # 0 or 12 near the poles

    hour_angle_rad = np.radians(15 * (np.arange(0.05, 24, 0.1) - noon_h[:, None]))
    zenith_rad = solarposition.solar_zenith_analytical(
        latitude_rad, hour_angle_rad, declination_rad[:, None]
    )
    above = irradiance.get_extra_radiation(day)[:, None] * np.cos(zenith_rad).clip(0)
    by_hour = above.reshape(YEAR_DAYS, 24, -1).mean(axis=-1)
    return _Sun((noon_h - half_day_h) % 24, 2 * half_day_h, by_hour)


def _synthetic_year(site: Site) -> "WeatherYears":
    """Return a year of bright and dull spells, whose months have the site's means."""
    from scipy import signal, special

    from herdtag.readers.weather import WeatherYears

    latitude, longitude = site.latitude or 0.0, site.longitude or 0.0
    utc_offset_h = round(longitude / 15)
    above = _sun(latitude, longitude, utc_offset_h).extraterrestrial_w_per_m2
    month = np.repeat(np.arange(12), _MONTH_DAYS)

    mean = np.resize(site.clearness or _CLEARNESS, 12)[month]
    noise = np.random.default_rng(0).normal(0, np.sqrt(1 - _CLEARNESS_MEMORY**2), YEAR_DAYS)
    spells = signal.lfilter([1], [1, -_CLEARNESS_MEMORY], noise)
    # By rank within the month, so that no month is bright or dull by luck.
    ranks = np.concatenate([spells[month == each].argsort().argsort() for each in range(12)])
    clear = _CLEARNESS_CONCENTRATION * mean / CLEAREST
    quantiles = (ranks + 0.5) / _MONTH_DAYS[month]
    clearness = CLEAREST * special.betaincinv(clear, _CLEARNESS_CONCENTRATION - clear, quantiles)

    day = np.arange(YEAR_DAYS)
    if site.temperature_c:
        middles = _MONTH_DAYS.cumsum() - _MONTH_DAYS / 2
        daily_c = np.interp(day, middles, np.resize(site.temperature_c, 12), period=YEAR_DAYS)
    else:
        season = np.cos(2 * np.pi * (day - _WARMEST_DAY) / YEAR_DAYS)
        daily_c = 27 - 0.5 * max(abs(latitude) - 13, 0) + 0.2 * latitude * season
    swing_c = _DAILY_SWING_C * np.cos(2 * np.pi * (np.arange(24) - _WARMEST_H) / 24)
    irradiance = clearness[:, None] * above
    return WeatherYears(latitude, longitude, utc_offset_h, irradiance, daily_c[:, None] + swing_c)
