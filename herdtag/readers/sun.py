"""When the sun is up at a place, and how much of its light reaches the top of the atmosphere."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pvlib import irradiance, solarposition

MONTH_DAYS = np.array([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
MONTH_OF_DAY = np.repeat(np.arange(12), MONTH_DAYS)

_HORIZON_RAD = np.radians(-0.833)  # the sun's centre at sunrise, after refraction

_Array = NDArray[np.float64]


class Sun(NamedTuple):
    """The sun on each day of a year, in local standard time."""

    sunrise_h: _Array
    daylight_h: _Array
    extraterrestrial_w_per_m2: _Array
    """On a level surface, by (day, hour)."""


def compute_sun(latitude: float, longitude: float, utc_offset_h: float) -> Sun:
    """Return the year's sun at a place, given in degrees north and east."""
    day = np.arange(1, MONTH_DAYS.sum() + 1)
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
    by_hour = above.reshape(len(day), 24, -1).mean(axis=-1)
    return Sun((noon_h - half_day_h) % 24, 2 * half_day_h, by_hour)


def monthly_means(by_day: _Array) -> _Array:
    """Return the mean of each month, from a value for each day of a year."""
    return np.asarray(np.bincount(MONTH_OF_DAY, by_day) / MONTH_DAYS)
