"""Tell a collar that lies still, or rides in a vehicle, from a cow that is unwell."""

import math

import numpy as np
from numpy.typing import NDArray

from herdtag.social.health.herd_statistics import (
    Values,
    add_cows,
    compute_quantile,
    count_known,
    push_hours,
)
from herdtag.social.health.hours import AMOUNTS, HOUR_S, Hour

Flags = NDArray[np.bool_]

COLLAR_STATES = ("worn", "still", "transport", "settling")
WORN, STILL, TRANSPORT, SETTLING = range(4)
COLLAR_TEXTS = {
    "still": "The collar is lying still: it has come off, or the cow is down",
    "transport": "The collar is riding in a vehicle",
    "settling": "The cow is settling after transport",
}

_VEHICLE_M_PER_S = 3.0
_JUMP_M = 10_000  # between two fixes, however long the silence
# A wild fix comes back within this time, and no cow walks this far in it.
_CONFIRM_S, _MIN_RIDE_M = 2400, 2500
_STOP_S = HOUR_S
_SETTLING_S = 24 * HOUR_S

# The steps of a collar at rest are GPS error, and its hours' median places are closer than that.
_RADIUS_STEPS, _MIN_RADIUS_M = 1.45, 1.0
_QUIET_SHARE, _MIN_ERROR_H = 0.25, 6  # the quietest of some hours give that error
_PAUSE_WINDOWS_H = (4, 12)
# Hours, the share of them spent in one place, and its radius if the herd roams much further.
# Cows rest for 14 h of a winter's day, and a receiver on the ground can wander for hours.
_STILL_RULES = ((24, 0.85, 10.0), (48, 0.7, 30.0))
_MAX_SHARE_OF_HERD = 0.15

_IDLE_MG, _LIFELESS_MG = 7.5, 3.0  # a resting ear has 15. The sun can warm a dropped tag
_SAME_MG = 1e-6  # a stuck sensor repeats itself exactly
_COLD_C = 5.0  # under the herd's median
_INERT_H = 12


class TransportDetector:
    """Finds rides: a step too fast for a cow, after which the collar stays far away."""

    def __init__(self) -> None:
        self._last = np.zeros((0, 3))  # time, east and north
        self._origin_m = self._centre_m = np.zeros((0, 2))
        self._suspected_s = self._ridden_s = np.zeros(0)

    def add_hour(self, hour: Hour) -> None:
        """Note where each cow has been, free of wild fixes."""
        self._centre_m = np.where(np.isnan(hour.centre_m), self._centre_m, hour.centre_m)

    def update(self, time_s: float, positions_m: Values) -> tuple[NDArray[np.int64], Flags]:
        """Return each collar's state, and whether a ride is suspected but not yet known."""
        self._grow(len(positions_m))
        is_observed = ~np.isnan(positions_m[:, 0])
        step_m = np.hypot(*(positions_m - self._last[:, 1:]).T)
        is_fast = step_m > np.minimum(_VEHICLE_M_PER_S * (time_s - self._last[:, 0]), _JUMP_M)
        begins = is_fast & np.isnan(self._suspected_s)
        origin_m = np.where(np.isnan(self._centre_m), self._last[:, 1:], self._centre_m)
        self._suspected_s[begins], self._origin_m[begins] = time_s, origin_m[begins]
        self._last[is_observed, 0], self._last[is_observed, 1:] = time_s, positions_m[is_observed]

        away_m = np.hypot(*(positions_m - self._origin_m).T)
        is_due = is_observed & (time_s - self._suspected_s >= _CONFIRM_S)
        is_riding = time_s - self._ridden_s <= _STOP_S
        has_ridden = (is_due & (away_m > _MIN_RIDE_M)) | (is_fast & is_riding)
        self._ridden_s[has_ridden] = time_s
        self._suspected_s[is_due | has_ridden] = math.nan
        since_s = time_s - self._ridden_s
        state = np.select([since_s <= _STOP_S, since_s <= _SETTLING_S], [TRANSPORT, SETTLING], WORN)
        return state, ~np.isnan(self._suspected_s)

    def _grow(self, cows: int) -> None:
        if cows > len(self._last):
            for name, values in vars(self).items():
                setattr(self, name, add_cows(values, cows))


class StillDetector:
    """Finds collars that do not move, by their sensors if they have any, or else by their fixes.

    Attributes
    ----------
    has_moved
        Whether the fixes showed, at the last whole hour, that the collar is on a moving animal.
    is_inert
        Whether the latest readings are those of a collar on the ground, or are stuck.
    """

    def __init__(self) -> None:
        self._hours = np.zeros((_STILL_RULES[-1][0], 0, 4))  # east, north, step and activity
        self._inert_since_s = np.zeros(0)
        self.has_moved = self.is_inert = self._stays = self._is_stuck = np.zeros(0, bool)

    def update(self, time_s: float, activity_mg: Values, temperature_c: Values) -> Flags:
        """Add a tick's readings, and return whether each collar has long been still."""
        self._grow(len(activity_mg))
        is_cold = temperature_c < compute_quantile(temperature_c) - _COLD_C
        is_warm = ~np.isnan(temperature_c) & ~is_cold
        is_stuck = self._is_stuck & (abs(activity_mg - self._hours[-1, :, 3]) < _SAME_MG)
        is_idle = (activity_mg <= _LIFELESS_MG) | (
            (is_stuck | (activity_mg <= _IDLE_MG)) & ~is_warm
        )
        has_activity = ~np.isnan(self._hours[-2:, :, 3]).all(axis=0) | ~np.isnan(activity_mg)
        is_inert = np.where(has_activity, is_idle, is_cold)
        is_read = ~np.isnan(np.where(has_activity, activity_mg, temperature_c))
        self.is_inert = np.where(is_read, is_inert, self.is_inert & ~self.has_moved)
        since_s = np.fmin(self._inert_since_s, time_s)
        self._inert_since_s = np.where(self.is_inert, since_s, math.nan)
        has_long_been_inert = time_s - self._inert_since_s >= _INERT_H * HOUR_S
        return np.asarray(has_long_been_inert | (self._stays & ~has_activity))

    def add_hour(self, hour: Hour) -> None:
        """Judge the last hours' fixes."""
        activity_mg = hour.amounts[:, AMOUNTS.index("activity")]
        changes_mg = abs(activity_mg - self._hours[-_INERT_H:, :, 3])
        herd_varies = compute_quantile(np.fmax.reduce(changes_mg)) > _SAME_MG
        self._is_stuck = (changes_mg[-1] < _SAME_MG) & herd_varies
        latest = np.column_stack([hour.centre_m, hour.step_m, activity_mg])
        self._hours = push_hours(self._hours, latest, hour.elapsed_h)
        pauses = (self._measure_spread_m(hours, 0.5) for hours in _PAUSE_WINDOWS_H)
        self.has_moved = np.all([spread_m > radius_m for spread_m, radius_m in pauses], axis=0)
        self._stays = np.any([self._has_stayed(*rule) for rule in _STILL_RULES], axis=0)

    def _has_stayed(self, hours: int, share: float, max_radius_m: float) -> Flags:
        spread_m, radius_m = self._measure_spread_m(hours, share)
        wander_m = np.minimum(max_radius_m, _MAX_SHARE_OF_HERD * compute_quantile(spread_m))
        is_known = count_known(self._hours[-hours:, :, 0]) >= share * hours
        return np.asarray((spread_m <= np.fmax(radius_m, wander_m)) & (is_known | self._stays))

    def _measure_spread_m(self, hours: int, share: float) -> tuple[Values, Values]:
        """Return how near one place that share of the hours was spent, and what GPS explains."""
        centres_m, steps_m = self._hours[-hours:, :, :2], self._hours[..., 2]
        distances_m = np.linalg.norm(centres_m - compute_quantile(centres_m), axis=-1)
        error_m = compute_quantile(steps_m[-max(hours, _MIN_ERROR_H) :], _QUIET_SHARE)
        return compute_quantile(distances_m, share), np.fmax(_RADIUS_STEPS * error_m, _MIN_RADIUS_M)

    def _grow(self, cows: int) -> None:
        if new := cows - len(self.is_inert):
            self._hours = add_cows(self._hours, cows, axis=1)
            self._inert_since_s = add_cows(self._inert_since_s, cows)
            flags = self.has_moved, self.is_inert, self._stays, self._is_stuck
            self.has_moved, self.is_inert, self._stays, self._is_stuck = (
                np.pad(each, (0, new)) for each in flags
            )
