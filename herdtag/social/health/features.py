"""Each cow's raw signals, and the features that the model takes from them.

A feature is a signal's z-score against the herd now, or that of its change from the cow's own
baseline of 2–24 h ago. Changes are scored against the herd too, so whatever all cows share, such as
the time of day or a hot day, drops out.
"""

import bisect
import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import kernel, struct
from herdtag.social.graph import Graph

SENSORS = ("rumination", "temperature", "activity")
SOURCES = {
    "speed": (),
    "walking": (),
    "distance": (),  # from the herd's centre
    "strength": ("social",),
    "rumination": ("rumination",),
    "temperature": ("temperature",),
    "activity": ("activity",),  # its logarithm, so that a sensor's gain drops out of a change
    "pace": ("activity",),  # the cow's activity while standing
    "speedGap": ("social",),  # the cow's speed less that of her neighbours in the graph
    "activityGap": ("social", "activity"),
}
"""Each signal, and the sources that it needs beyond positions."""
SIGNALS = tuple(SOURCES)

# Rumination is a share of the time, temperature is in °C, and activity in mg.
READING = struct(animal="i8", time_s="f8", values=("f8", len(SENSORS)))

_WALKING_M_PER_S = 0.15  # net of turns, over some minutes
_TRANSPORT_M_PER_S = 2.0  # a faster cow was driven or on a truck
_MAX_GAP_S = 1800
_PACE_TICKS = 7
_MEAN_ACTIVITY_TICKS = 288

FEATURES = (
    *(f"{name}Z" for name in SIGNALS),
    *(f"d{name[0].upper()}{name[1:]}Z" for name in SIGNALS),
)
MIN_COWS = 4  # with fewer, there is no herd to compare a cow with

# A herd that is all alike would otherwise make any small difference look large.
_MIN_SPREADS = {
    **{"speed": 0.015, "walking": 0.04, "distance": 15.0, "strength": 0.5, "rumination": 0.06},
    **{"temperature": 0.12, "activity": 0.15, "pace": 0.07, "speedGap": 0.012, "activityGap": 0.15},
}
_MIN_SPREAD = np.tile([_MIN_SPREADS[name] for name in SIGNALS], 2)
_MAX_Z = 10.0
_SD_OVER_MAD = 1.4826  # of a normal distribution

_HOUR_S = 3600
_FAST_HALF_LIFE_S, _SLOW_HALF_LIFE_S = 0.4 * _HOUR_S, 1.0 * _HOUR_S
_BASELINE_S = (2 * _HOUR_S, 24 * _HOUR_S)
_MIN_BASELINE_S = 2 * _HOUR_S  # from a cow's first value in it to the window's end
_STALE_S = 1.25 * _HOUR_S  # hourly readings stay in use


class Features(NamedTuple):
    """Rows are cows, columns are `FEATURES`, and NaN is not known."""

    z: NDArray[np.float64]
    smoothed_z: NDArray[np.float64]
    """The mean of `z` over the last hours."""
    herd_speed_m_per_s: float
    """While the herd lies still, a lame cow looks like the rest."""
    herd_warming_c: float
    """The median cow's temperature over her baseline."""


class SignalTracker:
    """Computes each cow's raw `SIGNALS` from the graph and the sensors. NaN is not known."""

    def __init__(self) -> None:
        self._pending = np.zeros(0, READING)
        self._last = np.zeros((0, 3))  # time, east and north of each cow's last position
        self._activities = np.zeros((0, _PACE_TICKS))
        self._mean_activity = np.zeros(
            (0, 2)
        )  # each cow's mean activity, and its count of readings

    def add(self, readings: NDArray[np.void]) -> None:
        """Queue readings, in any order."""
        readings = np.concatenate([self._pending, readings], dtype=READING)
        self._pending = readings[np.argsort(readings["time_s"], kind="stable")]

    def update(self, graph: Graph, known_s: float) -> NDArray[np.float64]:
        """Return a row for each cow, using the readings that had come by `known_s`."""
        count, is_observed = len(graph.ids), graph.is_observed
        if new := count - len(self._last):
            self._last = np.vstack([self._last, np.full((new, 3), np.nan)])
            self._activities = np.vstack([self._activities, np.full((new, _PACE_TICKS), np.nan)])
            self._mean_activity = np.vstack([self._mean_activity, np.zeros((new, 2))])
        speed = self._speed_m_per_s(graph)
        rumination, temperature_c, activity_mg = self._pop_readings(count, known_s).T
        activity = np.log1p(np.maximum(activity_mg, 0))
        centre_m = _nanmedian(graph.positions_m)
        return np.column_stack(
            [
                speed,
                np.where(np.isnan(speed), np.nan, speed > _WALKING_M_PER_S),
                np.hypot(*(graph.positions_m - centre_m).T),
                np.where(is_observed, graph.strength, np.nan),
                *(rumination, temperature_c, activity, self._pace(activity)),
                *(
                    _subtract_neighbour_mean(each, graph.a, graph.b, graph.weight)
                    for each in (speed, activity)
                ),
            ]
        )

    def _speed_m_per_s(self, graph: Graph) -> NDArray[np.float64]:
        elapsed_s = graph.time_s - self._last[:, 0]
        speed: NDArray[np.float64] = (
            np.hypot(*(graph.positions_m - self._last[:, 1:]).T) / elapsed_s
        )
        speed[(elapsed_s > _MAX_GAP_S) | (speed > _TRANSPORT_M_PER_S)] = np.nan
        is_observed = graph.is_observed
        self._last[is_observed, 0] = graph.time_s
        self._last[is_observed, 1:] = graph.positions_m[is_observed]
        return speed

    def _pace(self, activity: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the median of each cow's last few readings that were above her mean."""
        is_known, (mean, readings) = ~np.isnan(activity), self._mean_activity.T
        readings[:] = np.minimum(readings + is_known, _MEAN_ACTIVITY_TICKS)
        mean[is_known] += ((activity - mean) / np.maximum(readings, 1))[is_known]
        is_standing = activity > mean
        latest = np.where(is_standing, activity, np.nan)
        self._activities = np.column_stack([self._activities[:, 1:], latest])
        is_standing &= (
            np.count_nonzero(~np.isnan(self._activities), axis=1) >= 3
        )  # to outvote a walk
        return np.where(is_standing, _nanmedian(self._activities.T), np.nan)

    def _pop_readings(self, count: int, known_s: float) -> NDArray[np.float64]:
        times_s = self._pending["time_s"]
        stale, due = (bisect.bisect(times_s, s) for s in (known_s - _MAX_GAP_S, known_s))
        taken, self._pending = self._pending[stale:due], self._pending[due:]
        is_known = np.isfinite(taken["values"])
        totals, counts = np.zeros((2, count, len(SENSORS)))
        np.add.at(totals, taken["animal"], np.where(is_known, taken["values"], 0))
        np.add.at(counts, taken["animal"], is_known)
        return np.divide(totals, counts, out=np.full_like(totals, math.nan), where=counts > 0)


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
        if new := len(signals) - len(self._last_seen_s):
            never = np.full((new, len(SIGNALS)), -math.inf)
            self._last_seen_s, self._first_seen_s = (
                np.vstack([a, never]) for a in (self._last_seen_s, self._first_seen_s)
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


def _nanmedian(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """As `np.nanmedian` of each column, in a tenth of the time."""
    counts = len(values) - np.isnan(values).sum(axis=0)
    ordered, columns = np.sort(values, axis=0), np.arange(values.shape[1])  # NaN sorts last
    return np.asarray((ordered[(counts - 1) // 2, columns] + ordered[counts // 2, columns]) / 2)


@kernel
def _subtract_neighbour_mean(
    values: NDArray[np.float64],
    a: NDArray[np.int32],
    b: NDArray[np.int32],
    ties: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Return each cow's value less her neighbours' mean, weighted by their ties."""
    totals, weights = np.zeros(len(values)), np.zeros(len(values))
    for tie in range(len(ties)):
        gap = values[a[tie]] - values[b[tie]]
        if not math.isnan(gap):
            totals[a[tie]] += ties[tie] * gap
            totals[b[tie]] -= ties[tie] * gap
            weights[a[tie]] += ties[tie]
            weights[b[tie]] += ties[tie]
    return totals / weights  # NaN for a cow with no ties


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
    counts = len(values) - np.isnan(values).sum(axis=0)
    medians = np.where(counts < MIN_COWS, np.nan, _nanmedian(values))
    spreads = _SD_OVER_MAD * _nanmedian(abs(values - medians))
    z = (values - medians) / np.maximum(spreads, min_spread)
    return z.clip(-_MAX_Z, _MAX_Z), medians
