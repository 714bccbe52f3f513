"""The features that the network takes from each cow's signals.

A feature is a signal's z-score against the herd now, or that of its change from the cow's own
baseline of 2–24 h ago. Changes are scored against the herd too, so whatever all cows share, such as
the time of day or a hot day, drops out.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import kernel
from herdtag.social.health.herd_statistics import MIN_COWS, add_cows, compute_quantile, count_known
from herdtag.social.health.hours import HOUR_S
from herdtag.social.health.signals import SIGNALS

FEATURES = (
    *(f"{name}Z" for name in SIGNALS),
    *(f"d{name[0].upper()}{name[1:]}Z" for name in SIGNALS),
)

# A herd that is all alike would otherwise make any small difference look large.
_MIN_SPREADS = {
    **{"speed": 0.015, "walking": 0.04, "distance": 15.0, "strength": 0.5, "rumination": 0.06},
    **{"temperature": 0.12, "activity": 0.15, "pace": 0.07, "speedGap": 0.012, "activityGap": 0.15},
}
_MIN_SPREAD = np.tile([_MIN_SPREADS[name] for name in SIGNALS], 2)
_MAX_Z = 10.0
_SD_OVER_MAD = 1.4826  # of a normal distribution

_FAST_HALF_LIFE_S, _SLOW_HALF_LIFE_S = 0.4 * HOUR_S, 1.0 * HOUR_S
_BASELINE_S = (2 * HOUR_S, 24 * HOUR_S)
_MIN_BASELINE_S = 2 * HOUR_S  # from a cow's first value in it to the window's end
_STALE_S = 1.25 * HOUR_S  # hourly readings stay in use


class Features(NamedTuple):
    """Rows are cows, columns are `FEATURES`, and NaN is not known."""

    z: NDArray[np.float64]
    smoothed_z: NDArray[np.float64]
    """The mean of `z` over the last hours."""
    herd_speed_m_per_s: float
    """While the herd lies still, a lame cow looks like the rest."""
    herd_warming_c: float
    """The median cow's temperature over her baseline."""


class FeatureTracker:
    """Keeps a day of each cow's signals."""

    def __init__(self) -> None:
        self._time_s = -math.inf
        self._fast, self._slow = _RunningMean(len(SIGNALS)), _RunningMean(len(FEATURES))
        self._baseline = _RunningMean(len(SIGNALS))
        self._recent: deque[tuple[float, NDArray[np.float64]]] = deque()
        self._older: deque[tuple[float, NDArray[np.float64]]] = deque()
        self._last_seen_s = self._first_seen_s = np.zeros((0, len(SIGNALS)))

    def update(self, time_s: float, signals: NDArray[np.float64]) -> Features:
        """Add one tick's signals, and return the features."""
        elapsed_s, self._time_s = time_s - self._time_s, time_s
        is_fresh, has_baseline = self._update_times(time_s, signals)
        self._fast.add(signals, decay=0.5 ** (elapsed_s / _FAST_HALF_LIFE_S))
        self._slide_baseline(time_s, signals)
        now = np.where(is_fresh, self._fast.value(), np.nan)
        change = np.where(has_baseline, now - self._baseline.value(), np.nan)
        z, medians = _robust_z_scores(np.hstack([now, change]), _MIN_SPREAD)
        self._slow.add(z, decay=0.5 ** (elapsed_s / _SLOW_HALF_LIFE_S))
        smoothed_z = np.where(np.isnan(z), np.nan, self._slow.value())
        herd = (medians[FEATURES.index(name)] for name in ("speedZ", "dTemperatureZ"))
        return Features(z, smoothed_z, *herd)

    def _update_times(
        self, time_s: float, signals: NDArray[np.float64]
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        self._last_seen_s, self._first_seen_s = (
            add_cows(each, len(signals), fill=-math.inf)
            for each in (self._last_seen_s, self._first_seen_s)
        )
        is_known = ~np.isnan(signals)
        self._first_seen_s[is_known & (time_s - self._last_seen_s > _BASELINE_S[1] / 2)] = time_s
        self._last_seen_s[is_known] = time_s
        is_fresh = time_s - self._last_seen_s <= _STALE_S
        return is_fresh, time_s - self._first_seen_s >= _BASELINE_S[0] + _MIN_BASELINE_S

    def _slide_baseline(self, time_s: float, signals: NDArray[np.float64]) -> None:
        self._recent.append((time_s, signals))
        self._baseline.grow(len(signals))
        while self._recent[0][0] <= time_s - _BASELINE_S[0]:
            self._older.append(self._recent.popleft())
            self._baseline.add(self._older[-1][1])
        while self._older and self._older[0][0] < time_s - _BASELINE_S[1]:
            self._baseline.add(self._older.popleft()[1], weight=-1)


class _RunningMean:
    """Running weighted means, by cow and column, that skip NaN."""

    def __init__(self, columns: int) -> None:
        self._totals, self._weights = np.zeros((2, 0, columns))

    def grow(self, rows: int) -> None:
        if (new := rows - len(self._totals)) > 0:
            both = np.array([self._totals, self._weights])
            self._totals, self._weights = np.pad(both, ((0, 0), (0, new), (0, 0)))

    def add(self, values: NDArray[np.float64], weight: float = 1, decay: float = 1) -> None:
        self.grow(len(values))
        _accumulate(self._totals, self._weights, values, float(weight), float(decay))

    def value(self) -> NDArray[np.float64]:
        unknown = np.full_like(self._totals, np.nan)
        return np.divide(self._totals, self._weights, out=unknown, where=self._weights > 0)


@kernel
def _accumulate(
    totals: NDArray[np.float64],
    weights: NDArray[np.float64],
    values: NDArray[np.float64],
    weight: float,
    decay: float,
) -> None:
    for row, column in np.ndindex(values.shape):
        totals[row, column] *= decay
        weights[row, column] *= decay
        if not math.isnan(values[row, column]):
            totals[row, column] += weight * values[row, column]
            weights[row, column] += weight


def _robust_z_scores(
    values: NDArray[np.float64], min_spread: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return z-scores from the median and MAD, which a sick cow cannot move, and the medians."""
    medians = np.where(count_known(values) < MIN_COWS, np.nan, compute_quantile(values))
    spreads = _SD_OVER_MAD * compute_quantile(abs(values - medians))
    z = (values - medians) / np.maximum(spreads, min_spread)
    return z.clip(-_MAX_Z, _MAX_Z), medians
