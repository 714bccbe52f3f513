"""A site's sunlight, temperature and daylight on each day, and each seed's own draw of them."""

import dataclasses
import datetime
import functools
import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.jit import Records, struct
from herdtag.sim import streams
from herdtag.sim.site import CLEAREST, Site
from herdtag.tag.energy import RATED_C, YEAR_DAYS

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

_NO_WEATHER = np.array([(0, -1, 0, RATED_C)], DAY)
_BLOCK_DAYS = 7  # long enough to keep a dull or frozen spell together

# For a site that has only a latitude. All assumed.
_CLEARNESS = 0.45
_CLEARNESS_CONCENTRATION = 4.0  # of a day's beta distribution: a spread of about 0.18
_CLEARNESS_MEMORY = 0.3  # correlation from one day to the next
_DAILY_SWING_C, _WARMEST_H, _WARMEST_DAY = 4.0, 15, 200

# The year's mean temperature and seasonal amplitude by latitude. At 26° and 36° they are about
# Miami's and Greensboro's. At 55° the mean is Sand Point's, with a colder winter than its coast's.
_LATITUDES = (0, 20, 26, 36, 55, 90)
_MEAN_C = (27, 26, 24, 14.5, 4.5, -18)
_AMPLITUDE_C = (0, 3, 4, 13, 10, 17)

# A day's departure from the season's temperature. At Greensboro and Sand Point its standard
# deviation is 6.3 and 4.0 °C in winter, and about a third of that in summer.
_WINTER_SD_C_PER_DEG, _WINTER_SD_RANGE_C = 0.175, (1.0, 6.3)  # by degrees of latitude
_SUMMER_SD_SHARE = 0.35
# Spells are longer than the average real one, since the winter's longest frost sizes the cell.
_ANOMALY_POLES = (0.85, 0.85)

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
    from herdtag.readers.sun import compute_sun  # pvlib takes a second to import
    from herdtag.readers.weather import read_weather

    years = _synthetic_year(site) if site.weather is None else read_weather(site.weather)
    sun = compute_sun(years.latitude, years.longitude, years.utc_offset_h)
    days = np.zeros(len(years.temperature_c), DAY)
    days["irradiance_w_per_m2"] = years.irradiance_w_per_m2
    days["temperature_c"] = years.temperature_c
    days["sunrise_h"] = np.resize(sun.sunrise_h, len(days))
    days["daylight_h"] = np.resize(sun.daylight_h, len(days))
    above = np.resize(sun.extraterrestrial_w_per_m2.sum(axis=1), len(days))
    return Weather(site.weather or f"latitude {site.latitude:g}", days, above, years.first_year)


def _synthetic_year(site: Site) -> "WeatherYears":
    """Return a year of bright, dull, warm and cold spells, whose months have the site's means."""
    from scipy import special

    from herdtag.readers.sun import MONTH_OF_DAY, compute_sun
    from herdtag.readers.weather import WeatherYears

    latitude, longitude = site.latitude or 0.0, site.longitude or 0.0
    utc_offset_h = round(longitude / 15)
    above = compute_sun(latitude, longitude, utc_offset_h).extraterrestrial_w_per_m2
    rng = np.random.default_rng(0)

    mean = np.resize(site.clearness or _CLEARNESS, 12)[MONTH_OF_DAY]
    clear = _CLEARNESS_CONCENTRATION * mean / CLEAREST
    quantiles = _draw_spells(rng, (_CLEARNESS_MEMORY,))
    clearness = CLEAREST * special.betaincinv(clear, _CLEARNESS_CONCENTRATION - clear, quantiles)

    daily_c = _daily_temperatures_c(site, special.ndtri(_draw_spells(rng, _ANOMALY_POLES)))
    swing_c = _DAILY_SWING_C * np.cos(2 * np.pi * (np.arange(24) - _WARMEST_H) / 24)
    irradiance = clearness[:, None] * above
    return WeatherYears(latitude, longitude, utc_offset_h, irradiance, daily_c[:, None] + swing_c)


def _draw_spells(rng: np.random.Generator, poles: tuple[float, ...]) -> _Array:
    """Return each day's quantile within its month, so that no month is high or low by luck.

    The days follow an autoregressive process with these `poles`.
    """
    from scipy import signal

    from herdtag.readers.sun import MONTH_DAYS, MONTH_OF_DAY

    spells = signal.lfilter([1], np.poly(poles), rng.normal(size=YEAR_DAYS))
    ranks = [spells[month == MONTH_OF_DAY].argsort().argsort() for month in range(12)]
    return np.asarray((np.concatenate(ranks) + 0.5) / MONTH_DAYS[MONTH_OF_DAY])


def _daily_temperatures_c(site: Site, anomaly_z: _Array) -> _Array:
    from herdtag.readers.sun import MONTH_DAYS, MONTH_OF_DAY, monthly_means

    latitude, day = site.latitude or 0.0, np.arange(YEAR_DAYS)
    season = np.sign(latitude) * np.cos(2 * np.pi * (day - _WARMEST_DAY) / YEAR_DAYS)
    mean_c, amplitude_c = (np.interp(abs(latitude), _LATITUDES, c) for c in (_MEAN_C, _AMPLITUDE_C))
    assumed_c = mean_c + amplitude_c * season
    means_c = np.resize(site.temperature_c or monthly_means(assumed_c), 12)

    winter_sd_c = np.clip(_WINTER_SD_C_PER_DEG * abs(latitude), *_WINTER_SD_RANGE_C)
    sd_c = winter_sd_c * np.interp(season, [-1, 1], [1, _SUMMER_SD_SHARE])
    middles = MONTH_DAYS.cumsum() - MONTH_DAYS / 2
    daily_c = np.interp(day, middles, means_c, period=YEAR_DAYS) + sd_c * anomaly_z
    # Interpolating warms the coldest month, which is the one that sizes the cell.
    return np.asarray(daily_c + (means_c - monthly_means(daily_c))[MONTH_OF_DAY])
