"""Grass: cows eat it and are drawn to where it is taller, and it grows back.

All of that happens on the schedule, so that no cow's meal depends on which was advanced first.
"""

import datetime
import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, called, inlined
from herdtag.sim import movement
from herdtag.sim.land.grid import cell_at
from herdtag.sim.land.records import Tables
from herdtag.tag.energy import YEAR_DAYS

AMPLE_KG_PER_HA = 500.0  # above the residual. With less, intake falls in proportion. Assumed

# A cow looks at eight points on each of three circles. Assumed.
_RANGES_CELLS, _RANGES_M = np.array([1.5, 3.0, 5.0]), np.array([12.0, 30.0, 70.0])
_LOOKS = np.array([(math.cos(n * math.tau / 8), math.sin(n * math.tau / 8)) for n in range(8)])
_FULL_CONTRAST = 0.6  # what it sees at a straight edge between bare ground and tall grass

# Growth by the day's mean temperature and its sunlight, for a temperate sward. All assumed.
_GROWTH_C, _GROWTH_SHARE = (5, 15, 25, 40), (0, 1, 1, 0)
_AMPLE_SUN_WH_PER_M2 = 4000
_NO_SITE_MEAN_C, _NO_SITE_AMPLITUDE_C, _WARMEST_DAY = 10, 11, 200


def growth_shares(days: Records | None, start: datetime.date) -> NDArray[np.float64]:
    """Return each day's growth as a share of the best. With no weather, a northern year's."""
    if days is None:
        season = (start.timetuple().tm_yday + np.arange(YEAR_DAYS) - _WARMEST_DAY) / YEAR_DAYS
        mean_c = _NO_SITE_MEAN_C + _NO_SITE_AMPLITUDE_C * np.cos(math.tau * season)
        return np.asarray(np.interp(mean_c, _GROWTH_C, _GROWTH_SHARE))
    warmth = np.interp(days["temperature_c"].mean(axis=1), _GROWTH_C, _GROWTH_SHARE)
    sun = days["irradiance_w_per_m2"].sum(axis=1) / _AMPLE_SUN_WH_PER_M2
    return np.asarray(warmth * np.minimum(sun, 1), float)


@called
def graze(cows: Records, cliques: Records, land: Record, tables: Tables, now_ms: int) -> None:
    """Count one step in each cow's cell, let the cow eat there, and turn it to taller grass."""
    for animal in range(len(cows)):
        body, grazer = cows[animal].body, tables.grazers[animal]
        x_m, y_m = movement.position_m(body, now_ms)
        cell = cell_at(land.grid, x_m, y_m)
        tables.cells[cell].steps += 1
        if not land.has_grass:
            continue
        spare_kg = tables.forage_kg[cell] - land.residual_kg
        if body.mode == movement.GRAZE and spare_kg > 0 and not grazer.is_on_errand:
            bite_kg = min(land.bite_kg * min(spare_kg / land.ample_kg, 1.0), spare_kg)
            tables.forage_kg[cell] -= bite_kg
            tables.cells[cell].eaten_kg += bite_kg
            grazer.eaten_kg += bite_kg
        _look_for_grass(body, land, tables.forage_kg, x_m, y_m)
    if land.has_grass:
        for number in range(len(cliques)):
            body = cliques[number].body
            _look_for_grass(body, land, tables.forage_kg, body.x_m, body.y_m)


@called
def grow(land: Record, tables: Tables, day: int) -> None:
    """Add one day's logistic growth."""
    rate = 4 * land.growth_kg_per_day * tables.growth[day % len(tables.growth)] / land.ceiling_kg
    grown_kg = 0.0
    for cell in range(len(tables.forage_kg)):
        mass_kg = tables.forage_kg[cell]
        if mass_kg < land.ceiling_kg:  # and so not NaN
            gain_kg = min(rate * mass_kg / land.ceiling_kg, 1.0) * (land.ceiling_kg - mass_kg)
            tables.forage_kg[cell] += gain_kg
            grown_kg += gain_kg
    land.grown_kg += grown_kg


@inlined
def _look_for_grass(
    body: Record, land: Record, forage_kg: NDArray[np.float64], x_m: float, y_m: float
) -> None:
    """Aim the pull up the slope of the grass. Grass beyond wire does not count."""
    seen = total_kg = east_kg = north_kg = east_sum = north_sum = 0.0
    for ring in range(len(_RANGES_M)):
        range_m = max(_RANGES_M[ring], _RANGES_CELLS[ring] * land.grid.cell_m)
        for look in range(len(_LOOKS)):
            east, north = _LOOKS[look, 0], _LOOKS[look, 1]
            mass_kg = forage_kg[cell_at(land.grid, x_m + east * range_m, y_m + north * range_m)]
            if not math.isnan(mass_kg):
                spare_kg = max(mass_kg - land.residual_kg, 0.0)
                seen, total_kg = seen + 1, total_kg + spare_kg
                east_kg, north_kg = east_kg + east * spare_kg, north_kg + north * spare_kg
                east_sum, north_sum = east_sum + east, north_sum + north
    mean_kg = total_kg / max(seen, 1.0)
    east_kg, north_kg = east_kg - mean_kg * east_sum, north_kg - mean_kg * north_sum
    slope_kg = math.sqrt(east_kg**2 + north_kg**2) + 1e-12
    contrast = slope_kg / (total_kg + 0.01 * land.ample_kg) / _FULL_CONTRAST
    body.pull_x_m = x_m + east_kg * (_RANGES_M[-1] / slope_kg)
    body.pull_y_m = y_m + north_kg * (_RANGES_M[-1] / slope_kg)
    body.pull_per_step = land.pull_per_step * min(contrast, 1.0)
