"""Each cow's raw signals at one tick, from the graph and the sensors."""

import bisect
import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import kernel, struct
from herdtag.social.graph import Graph
from herdtag.social.health.herd_statistics import add_cows, compute_quantile, count_known

SENSORS = ("rumination", "temperature", "activity")
SOURCES = {
    "speed": ("positions",),
    "walking": ("positions",),
    "distance": ("positions",),  # from the herd's centre
    "strength": ("positions", "social"),
    "rumination": ("rumination",),
    "temperature": ("temperature",),
    "activity": ("activity",),  # its logarithm, so that a sensor's gain drops out of a change
    "pace": ("activity",),  # the cow's activity while standing
    "speedGap": ("positions", "social"),  # the cow's speed less that of her neighbours in the graph
    "activityGap": ("positions", "social", "activity"),
}
"""Each signal, and the sources that it needs."""
SIGNALS = tuple(SOURCES)

# Rumination is a share of the time, temperature is in °C, and activity in mg.
READING = struct(animal="i8", time_s="f8", values=("f8", len(SENSORS)))

_WALKING_M_PER_S = 0.15  # net of turns, over some minutes
_TRANSPORT_M_PER_S = 2.0  # a faster cow was driven or on a truck
_MAX_GAP_S = 1800
_PACE_TICKS = 7
_MEAN_ACTIVITY_TICKS = 288


class ReadingQueue:
    """Holds sensor summaries until their tick."""

    def __init__(self, tick_s: float) -> None:
        self._pending = np.zeros(0, READING)
        self._max_age_s = max(_MAX_GAP_S, tick_s)

    def add(self, readings: NDArray[np.void]) -> None:
        """Queue readings, in any order."""
        readings = np.concatenate([self._pending, readings], dtype=READING)
        self._pending = readings[np.argsort(readings["time_s"], kind="stable")]

    def pop(self, count: int, known_s: float) -> NDArray[np.float64]:
        """Return each cow's mean of each of `SENSORS`, from what had come by `known_s`."""
        times_s = self._pending["time_s"]
        stale, due = (bisect.bisect(times_s, s) for s in (known_s - self._max_age_s, known_s))
        taken, self._pending = self._pending[stale:due], self._pending[due:]
        is_known = np.isfinite(taken["values"])
        totals, counts = np.zeros((2, count, len(SENSORS)))
        np.add.at(totals, taken["animal"], np.where(is_known, taken["values"], 0))
        np.add.at(counts, taken["animal"], is_known)
        return np.divide(totals, counts, out=np.full_like(totals, math.nan), where=counts > 0)


class SignalTracker:
    """Computes each cow's raw `SIGNALS`. NaN is not known."""

    def __init__(self) -> None:
        self._last = np.zeros((0, 3))  # time, east and north of each cow's last position
        self._activities = np.zeros((0, _PACE_TICKS))
        self._mean_activity = np.zeros((0, 2))  # and the count of readings in it

    def update(self, graph: Graph, sensors: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return a row for each cow, given its row of `SENSORS`."""
        count, is_observed = len(graph.ids), graph.is_observed
        self._last, self._activities = (
            add_cows(self._last, count),
            add_cows(self._activities, count),
        )
        self._mean_activity = add_cows(self._mean_activity, count, fill=0)
        speed = self._speed_m_per_s(graph)
        rumination, temperature_c, activity_mg = sensors.T
        activity = np.log1p(np.maximum(activity_mg, 0))
        centre_m = compute_quantile(graph.positions_m)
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
        is_standing &= count_known(self._activities.T) >= 3  # to outvote a walk
        return np.where(is_standing, compute_quantile(self._activities.T), np.nan)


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
