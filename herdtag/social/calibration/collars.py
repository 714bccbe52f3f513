"""One herd's collars over some days: choose them, and bring their fixes to common times."""

import functools
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy.ndimage import median_filter
from scipy.sparse.csgraph import connected_components

from herdtag.errors import InputError, Message, Option
from herdtag.sim.clock import DAY_MS, MINUTE_MS
from herdtag.trial.herd.series import FixSeries, date_of
from herdtag.words import counted

Positions = NDArray[np.complex128]
"""Metres, as east + i·north."""

TICK_MS = 15 * MINUTE_MS
TICKS_PER_DAY = DAY_MS // TICK_MS
MIN_ANIMALS, MIN_DAYS = 4, 6

# These three bound the time of a fit.
_MAX_ANIMALS = 40
_MAX_ANIMAL_DAYS = 200
_THINNED_MS = 5 * MINUTE_MS

_MAX_GAP_MS = 66 * MINUTE_MS  # an hour, and a tenth more to find a fix
_MIN_COVERAGE = 0.5  # of the time, for an animal to count
_AWAY_RADII = 5.0  # times the radius that holds three quarters of an animal's fixes
_MAX_AWAY_SHARE = 0.02  # of a day's fixes; fewer are wild ones
_SMOOTHING = 7  # fixes in a running median
_PERIOD = (Option("start"), " and ", Option("end"))


@dataclass(frozen=True, eq=False)
class Collars:
    """Fixes of one herd, from the midnight that begins the first one's day."""

    series: FixSeries

    @functools.cached_property
    def animals(self) -> list[str]:
        """The animals' ids, in the order of the fixes."""
        return list(self.series.fixes["animal"].unique())

    @functools.cached_property
    def days(self) -> NDArray[np.int64]:
        """The days that have fixes, counted from 1970."""
        return np.unique(self.series.fixes["local_ms"].to_numpy() // DAY_MS)

    @functools.cached_property
    def clock_ms(self) -> NDArray[np.int64]:
        """The time of each fix since the first midnight."""
        return np.asarray(self.series.fixes["local_ms"].to_numpy() - self.days[0] * DAY_MS)

    @functools.cached_property
    def bounds(self) -> NDArray[np.intp]:
        """Animal i's fixes are at `bounds[i]:bounds[i + 1]`."""
        numbers = pd.factorize(self.series.fixes["animal"])[0]
        return np.searchsorted(numbers, np.arange(len(self.animals) + 1))

    @functools.cached_property
    def area_m2(self) -> float:
        """The herd's range: the convex hull of the tracks, with wild fixes smoothed away."""
        smoothed_m = median_filter(self.series.fixes[["x_m", "y_m"]].to_numpy(), (_SMOOTHING, 1))
        return float(shapely.LineString(smoothed_m).convex_hull.area)

    @functools.cached_property
    def _interpolation(self) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """For each tick and animal, the fix before and the next one's weight, or NaN in a gap."""
        ticks_ms = np.arange(0, (self.days[-1] - self.days[0] + 1) * DAY_MS, TICK_MS)
        places = np.column_stack(
            [
                np.interp(ticks_ms, self.clock_ms[a:b], np.arange(a, b), np.nan, np.nan)
                for a, b in zip(self.bounds[:-1], self.bounds[1:], strict=True)
            ]
        )
        before = np.minimum(np.nan_to_num(places).astype(np.intp), self.bounds[1:] - 2)
        is_bridged = np.diff(self.clock_ms)[before] <= _MAX_GAP_MS
        return before, np.where(is_bridged, places - before, np.nan)

    def interpolate(self, fixes_m: Positions) -> Positions:
        """Return fixes that have these collars' times as (tick, animal), with NaN in the gaps."""
        before, weight = self._interpolation
        return np.asarray((1 - weight) * fixes_m[before] + weight * fixes_m[before + 1])

    def select_days(self, days: NDArray[np.int64]) -> Self:
        """Return the fixes of these days."""
        return type(self)(self.series.subset((self.series.fixes["local_ms"] // DAY_MS).isin(days)))

    @property
    def period(self) -> tuple[str, str]:
        """The first and last dates."""
        return str(date_of(self.days[0])), str(date_of(self.days[-1]))


def select_herd(fixes: pd.DataFrame) -> tuple[Collars, list[str]]:
    """Return the largest herd's working collars on its days at home, and what was left out.

    `fixes` has `animal`, `local_ms`, `x_m` and `y_m`.
    """
    fixes = FixSeries.from_fixes(fixes).fixes
    _require_enough(fixes, "")
    notices: list[str] = []

    def keep_animals(kept: Collection[str], reason: str) -> pd.DataFrame:
        if lost := sorted(set(fixes["animal"]) - set(kept)):
            notices.append(f"Left out {counted(len(lost), 'animal')} {reason}: {', '.join(lost)}.")
        return fixes[fixes["animal"].isin(kept)]

    gap_ms = fixes.groupby("animal")["local_ms"].diff()
    covered_ms = gap_ms.where(gap_ms <= _MAX_GAP_MS, 0).groupby(fixes["animal"]).sum()
    usual_days = (fixes["local_ms"] // DAY_MS).groupby(fixes["animal"]).nunique().quantile(0.75)
    working = covered_ms[covered_ms > _MIN_COVERAGE * usual_days * DAY_MS].sort_values()
    fixes = keep_animals(working.index, "with fixes over an hour apart, or none, half the time")
    _require_enough(fixes, " with fixes at most an hour apart")

    homes = fixes.groupby("animal")[["x_m", "y_m"]].transform("median")
    fixes = fixes.assign(off_m=np.hypot(fixes["x_m"] - homes["x_m"], fixes["y_m"] - homes["y_m"]))
    fixes = keep_animals(_find_largest_herd(fixes), "whose range lies apart from the main herd's")
    best = working.index[working.index.isin(fixes["animal"])][-_MAX_ANIMALS:]
    fixes = keep_animals(best, f"beyond the {_MAX_ANIMALS} with the fullest logs")

    radius_m = fixes.groupby("animal")["off_m"].transform("quantile", 0.75)
    day = fixes["local_ms"] // DAY_MS
    away_share = (fixes["off_m"] > _AWAY_RADII * radius_m).groupby(day).mean()
    if len(away := away_share.index[away_share > _MAX_AWAY_SHARE]):
        notices.append(
            Message(
                f"Left out {counted(len(away), 'day')} with animals far from their usual range, "
                f"as in transport: {', '.join(str(date_of(each)) for each in away)}.",
                cure=("Days in yards nearby stay in. Cut them with ", *_PERIOD, "."),
            )
        )
    fixes = fixes[~day.isin(away)].drop(columns="off_m")
    _require_enough(fixes, " together on one range")
    by_animal = fixes.groupby("animal")["local_ms"]
    usual_ms = by_animal.diff().groupby(fixes["animal"]).transform("median")
    stride = (_THINNED_MS / usual_ms).round().clip(lower=1)
    return Collars(FixSeries.from_fixes(fixes[by_animal.cumcount() % stride == 0])), notices


def split_days(collars: Collars) -> tuple[Collars, Collars, list[str]]:
    """Return the first half of the days to fit, the second to hold out, and what was left out."""
    first, second = np.array_split(collars.days, 2)
    span_days = _MAX_ANIMAL_DAYS // len(collars.animals)
    kept = first[first > first[-1] - span_days], second[second < second[0] + span_days]
    fitted, held_out = map(collars.select_days, kept)
    for half in (fitted, held_out):
        observed = np.isfinite(half.interpolate(half.series.positions_m)).sum(axis=1)
        if (observed >= MIN_ANIMALS).sum() < TICKS_PER_DAY:
            raise InputError(
                f"From {' to '.join(half.period)}, {MIN_ANIMALS} animals are logged at once for "
                "under a day. Check the loggers' clocks, and that their logs overlap.",
                cure=("Choose a period when they do, with ", *_PERIOD, "."),
            )
    notices: list[str] = []
    if unused := len(collars.days) - sum(map(len, kept)):
        notices.append(
            Message(
                f"Used the days from {fitted.period[0]} to {held_out.period[1]}, and left out "
                f"{unused} more to bound the time of the fit.",
                cure=("Choose others with ", *_PERIOD, "."),
            )
        )
    return fitted, held_out, notices


def _find_largest_herd(fixes: pd.DataFrame) -> list[str]:
    """Animals are of one herd if a chain of overlapping ranges joins them."""
    animals = fixes.groupby("animal")
    homes_m = (animals["x_m"].median() + 1j * animals["y_m"].median()).to_numpy()
    radii_m = animals["off_m"].quantile(0.75)
    reach_m = 2 * radii_m.to_numpy()
    overlaps = np.abs(homes_m[:, None] - homes_m) <= reach_m[:, None] + reach_m
    _, herds = connected_components(overlaps, directed=False)
    return list(radii_m.index[herds == np.bincount(herds).argmax()])


def _require_enough(fixes: pd.DataFrame, condition: str) -> None:
    if (animals := fixes["animal"].nunique()) < MIN_ANIMALS:
        raise InputError(
            f"The tracks have {counted(animals, 'animal')}{condition}, and a social fit needs "
            f"{MIN_ANIMALS}. Give more collars of one herd."
        )
    if (days := (fixes["local_ms"] // DAY_MS).nunique()) < MIN_DAYS:
        raise InputError(
            f"The tracks have {counted(days, 'day')}{condition}, and a social fit needs "
            f"{MIN_DAYS}, since half are held out. Give a longer period."
        )
