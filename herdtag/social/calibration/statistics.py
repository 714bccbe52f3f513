"""A herd's spacing, association, rhythm and steps, measured alike on real and simulated fixes."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from herdtag.sim.clock import DAY_MS
from herdtag.social.calibration.collars import TICKS_PER_DAY, Collars, Positions
from herdtag.trial.herd.series import SummaryStatistics

Floats = NDArray[np.float64]

CLOSE_M, NEAR_M = 15.0, 50.0
TIE_LAGS_DAYS = range(1, 8)

MEASURES = {
    "nearest_m": "Nearest neighbour, median (m)",
    "nearest_90_m": "Nearest neighbour, 90% (m)",
    "pair_m": "Between pairs, median (m)",
    "centre_m": "To the herd's centre, median (m)",
    "close_share": f"Pair observations within {CLOSE_M:g} m",
    "near_share": f"Pair observations within {NEAR_M:g} m",
    "tie_cv": "Ties' coefficient of variation",
    "tie_1_day": "Ties' correlation after 1 day",
    "tie_5_days": "Ties' correlation after 5 days",
    "rhythm_ratio": "Activity, highest hour over lowest",
    "activity_correlation": "Activity's correlation between cows",
    "residual_correlation": "The same, less each hour's mean",
    "step_m": "Step between fixes, median (m)",
    "step_90_m": "Step between fixes, 90% (m)",
    "daily_km": "Distance from fix to fix (km a day)",
}
"""What a comparison shows. A tie is the share of a pair's observations within `NEAR_M`."""

_QUANTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
_FLOOR_M = 1.0  # positions are rounded, so a length can be zero
_FLOOR_SHARE = 0.002


@dataclass(frozen=True, eq=False)
class HerdStatistics:
    """The statistics of fixes that have these collars' times. A missed fix is not time apart."""

    collars: Collars
    fixes_m: Positions

    @functools.cached_property
    def _ticks_m(self) -> NDArray[np.complex64]:
        return self.collars.interpolate(self.fixes_m - self.fixes_m[0]).astype(np.complex64)

    @functools.cached_property
    def _pairs(self) -> tuple[NDArray[np.intp], ...]:
        return np.triu_indices(len(self.collars.animals), 1)

    @functools.cached_property
    def _distances_m(self) -> Floats:
        """By tick, animal and other animal."""
        return np.asarray(np.abs(self._ticks_m[:, :, None] - self._ticks_m[:, None]))

    @functools.cached_property
    def pair_m(self) -> Floats:
        """The distance by tick and pair."""
        one, other = self._pairs
        return self._distances_m[:, one, other]

    @functools.cached_property
    def nearest_m(self) -> Floats:
        """The distance to the nearest neighbour, by tick and animal."""
        itself = np.diag(np.full(len(self.collars.animals), np.nan, np.float32))
        return np.asarray(np.fmin.reduce(self._distances_m + itself, axis=1))

    @functools.cached_property
    def steps_m(self) -> Floats:
        """The length of each step from fix to fix."""
        return np.abs(np.diff(self.fixes_m))[self.collars.series.starts()]

    @functools.cached_property
    def _daily_counts(self) -> tuple[Floats, Floats]:
        """Near observations and all observations, by day and pair."""
        by_day = self.pair_m.reshape(-1, TICKS_PER_DAY, self.pair_m.shape[1])
        return (by_day <= NEAR_M).sum(axis=1), np.isfinite(by_day).sum(axis=1)

    @functools.cached_property
    def ties(self) -> Floats:
        """Each pair's share of near observations."""
        near, observed = (counts.sum(axis=0) for counts in self._daily_counts)
        return np.asarray(near[observed > 0] / observed[observed > 0])

    @functools.cached_property
    def tie_correlations(self) -> Floats:
        """The correlation over pairs between two days' ties, for each of `TIE_LAGS_DAYS`."""
        daily = _divide(*self._daily_counts)
        daily -= _mean(daily, axis=1)[:, None]
        return np.array([_correlate(daily[lag:], daily[:-lag]) for lag in TIE_LAGS_DAYS])

    @functools.cached_property
    def _activity(self) -> Floats:
        """The logarithm of the distance moved in a tick, by day, hour, tick and animal."""
        moved_m = np.abs(np.diff(self._ticks_m, axis=0, append=np.nan))
        return np.asarray(
            np.log(moved_m + _FLOOR_M).reshape(-1, 24, TICKS_PER_DAY // 24, moved_m.shape[1])
        )

    @functools.cached_property
    def hourly_m(self) -> Floats:
        """The geometric mean of the distance moved in a tick, for each local hour."""
        return np.asarray(np.exp(_mean(self._activity, axis=(0, 2, 3))))

    def _correlate_cows(self, activity: Floats) -> float:
        """Return the correlation between two cows at one tick, pooled over all pairs."""
        activity = activity.reshape(self._ticks_m.shape)
        centred = activity - _mean(activity, axis=0)
        seen, values = np.isfinite(centred).astype(float), np.nan_to_num(centred)
        products, squares = values.T @ values, (values**2).T @ seen
        return float(
            _divide(products[self._pairs].sum(), (squares + squares.T)[self._pairs].sum() / 2)
        )

    @functools.cached_property
    def measures(self) -> dict[str, float]:
        """The value of each of `MEASURES`."""
        nearest_m, nearest_90_m = compute_quantiles(self.nearest_m, [0.5, 0.9])
        step_m, step_90_m = compute_quantiles(self.steps_m, [0.5, 0.9])
        centre_m = np.abs(self._ticks_m - _mean(self._ticks_m, axis=1)[:, None])
        observed = np.isfinite(self.pair_m).sum()
        series = self.collars.series
        logged_days = np.diff(series.clock_ms)[series.starts()].sum() / DAY_MS
        values = {
            "nearest_m": nearest_m,
            "nearest_90_m": nearest_90_m,
            "pair_m": compute_quantiles(self.pair_m, [0.5])[0],
            "centre_m": compute_quantiles(centre_m, [0.5])[0],
            "close_share": _divide((self.pair_m <= CLOSE_M).sum(), observed),
            "near_share": _divide((self.pair_m <= NEAR_M).sum(), observed),
            "tie_cv": _divide(self.ties.std(), self.ties.mean()),
            "tie_1_day": self.tie_correlations[0],
            "tie_5_days": self.tie_correlations[4],
            "rhythm_ratio": np.fmax.reduce(self.hourly_m) / np.fmin.reduce(self.hourly_m),
            "activity_correlation": self._correlate_cows(self._activity),
            "residual_correlation": self._correlate_cows(
                self._activity - np.log(self.hourly_m)[:, None, None]
            ),
            "step_m": step_m,
            "step_90_m": step_90_m,
            "daily_km": self.steps_m.sum() / logged_days / 1000,
        }
        return {name: float(value) for name, value in values.items()}

    @functools.cached_property
    def _edges_m(self) -> list[Floats]:
        return [compute_quantiles(each_m, _QUANTILES) for each_m in (self.nearest_m, self.pair_m)]

    @functools.cached_property
    def _movement(self) -> SummaryStatistics:
        return SummaryStatistics(self.collars.series, self.collars.series)

    def summarise(self, real: "HerdStatistics") -> tuple[Floats, Floats]:
        """Return what a fit to `real` matches, and the σ by which a good model may miss each.

        Without that slack, the many steps would outweigh the few pairs and days.
        """
        measures, (nearest_edges_m, pair_edges_m) = self.measures, real._edges_m
        shares = np.array([measures["close_share"], measures["near_share"]])
        groups = [
            (_logit_shares(self.nearest_m, nearest_edges_m), 0.1),
            (_logit_shares(self.pair_m, pair_edges_m), 0.1),
            (np.log(shares + _FLOOR_SHARE), 0.07),
            ([measures["tie_cv"]], 0.05),
            (self.tie_correlations[[0, 1, 4]], 0.05),
            ([measures["activity_correlation"], measures["residual_correlation"]], 0.015),
            (np.log(self.hourly_m), 0.1),
            (real._movement(self.fixes_m), 0.1),
            ([np.log(measures["daily_km"] + _FLOOR_M / 1000)], 0.04),
        ]
        values = np.concatenate([np.asarray(group, float) for group, _ in groups])
        return values, np.concatenate([np.full(len(group), sigma) for group, sigma in groups])


def compute_quantiles(values: Floats, shares: ArrayLike) -> Floats:
    """Return quantiles of the values that are not NaN. Sorting is faster than `np.nanquantile`."""
    ordered = np.sort(values, axis=None)
    return np.asarray(ordered[(np.asarray(shares) * np.isfinite(ordered).sum()).astype(int)], float)


def _logit_shares(lengths_m: Floats, edges_m: Floats) -> Floats:
    """Shares under an edge change smoothly, where a quantile jumps from in a group to between."""
    under = np.array([np.count_nonzero(lengths_m <= float(edge_m)) for edge_m in edges_m])
    share = _divide(under, np.isfinite(lengths_m).sum())
    return np.asarray(np.log((share + _FLOOR_SHARE) / (1 - share + _FLOOR_SHARE)))


def _divide(above: Any, below: Any) -> Any:
    """Give NaN, with no warning, for what was never observed."""
    return above * (1 / np.where(below == 0, np.nan, below))


def _mean(values: NDArray[Any], axis: int | tuple[int, ...]) -> Any:
    return _divide(np.nansum(values, axis), np.isfinite(values).sum(axis))


def _correlate(one: Floats, other: Floats) -> float:
    """Return the correlation of two centred arrays, where neither is NaN."""
    both = np.isfinite(one + other)
    one, other = one[both], other[both]
    return float(_divide(one @ other, np.sqrt((one @ one) * (other @ other))))
