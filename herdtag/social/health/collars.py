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
from herdtag.social.health.hours import HOUR_S, Hour

Flags = NDArray[np.bool_]

COLLAR_STATES = ("worn", "still", "transport", "settling")
WORN, STILL, TRANSPORT, SETTLING = range(4)
COLLAR_TEXTS = {
    "still": "The collar is lying still: it has come off, or the cow is down",
    "transport": "The collar is riding in a vehicle",
}

DROP_LAG_S = 3 * HOUR_S
"""How long after a drop `StillDetector.has_moved` may stay true."""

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
_MOVING_STEPS, _MIN_MOVING_M = 2.5, 10.0  # GPS error alone goes nowhere in an hour
# Hours, the share of them spent in one place, and its radius if the herd roams much further.
# Cows rest for 14 h of a winter's day, and a receiver on the ground can wander for hours.
_STILL_RULES = ((24, 0.85, 10.0), (48, 0.7, 30.0))
_MAX_SHARE_OF_HERD = 0.15

_IDLE_MG, _LIFELESS_MG = 7.5, 3.0  # a resting ear has 15. The sun can warm a dropped tag
_COLD_C = 5.0  # under the herd's median
_INERT_S, _FAILED_MOVING_S, _MAX_READING_AGE_S = 12 * HOUR_S, 6 * HOUR_S, 4.5 * HOUR_S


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
        self._last, self._origin_m, self._centre_m, self._suspected_s, self._ridden_s = (
            add_cows(each, cows)
            for each in (
                self._last,
                self._origin_m,
                self._centre_m,
                self._suspected_s,
                self._ridden_s,
            )
        )


class StillDetector:
    """Finds collars whose fixes do not move.

    Attributes
    ----------
    has_moved
        Whether the fixes showed, at the last whole hour, that the collar is on a moving animal.
    is_moving
        Whether that hour alone showed it. `has_moved` takes some hours to notice a drop.
    is_still
        Whether they have long stayed in one place.
    """

    def __init__(self) -> None:
        self._hours = np.zeros((_STILL_RULES[-1][0], 0, 3))  # east, north and step
        self.has_moved = self.is_moving = self.is_still = np.zeros(0, bool)

    def grow(self, cows: int) -> None:
        """Make room for cows that have joined."""
        if new := cows - len(self.is_still):
            self._hours = add_cows(self._hours, cows, axis=1)
            self.has_moved, self.is_moving, self.is_still = (
                np.pad(each, (0, new)) for each in (self.has_moved, self.is_moving, self.is_still)
            )

    def add_hour(self, hour: Hour) -> None:
        """Judge the last hours' fixes. Silence does not end a still spell."""
        latest = np.column_stack([hour.centre_m, hour.step_m])
        self._hours = push_hours(self._hours, latest, hour.elapsed_h)
        pauses = (self._measure_spread_m(hours, 0.5) for hours in _PAUSE_WINDOWS_H)
        self.has_moved = np.all([spread_m > radius_m for spread_m, radius_m in pauses], axis=0)
        self.is_moving = hour.net_m > np.fmax(_MOVING_STEPS * hour.step_m, _MIN_MOVING_M)
        has_stayed = np.any([self._has_stayed(*rule) for rule in _STILL_RULES], axis=0)
        self.is_still = has_stayed | (self.is_still & ~self.has_moved)

    def _has_stayed(self, hours: int, share: float, max_radius_m: float) -> Flags:
        spread_m, radius_m = self._measure_spread_m(hours, share)
        wander_m = np.minimum(max_radius_m, _MAX_SHARE_OF_HERD * compute_quantile(spread_m))
        is_known = count_known(self._hours[-hours:, :, 0]) >= share * hours
        return np.asarray((spread_m <= np.fmax(radius_m, wander_m)) & is_known)

    def _measure_spread_m(self, hours: int, share: float) -> tuple[Values, Values]:
        """Return how near one place that share of the hours was spent, and what GPS explains."""
        centres_m, steps_m = self._hours[-hours:, :, :2], self._hours[..., 2]
        distances_m = np.linalg.norm(centres_m - compute_quantile(centres_m), axis=-1)
        error_m = compute_quantile(steps_m[-max(hours, _MIN_ERROR_H) :], _QUIET_SHARE)
        return compute_quantile(distances_m, share), np.fmax(_RADIUS_STEPS * error_m, _MIN_RADIUS_M)


class InertDetector:
    """Finds collars whose sensors read as if on the ground, and accelerometers that have failed.

    Attributes
    ----------
    is_inert
        Whether the latest readings are those of a collar on the ground.
    is_still
        Whether they have long been so.
    has_activity
        Whether the collar has an accelerometer that works.
    """

    def __init__(self) -> None:
        self._latest = np.zeros((0, 2))  # activity and temperature
        self._read_s = np.zeros((0, 2))
        self._changed_s = self._idle_s = self._inert_s = self._cold_s = np.zeros(0)
        self._has_failed = self.is_inert = self.is_still = self.has_activity = np.zeros(0, bool)

    def update(self, time_s: float, readings: Values, has_moved: Flags) -> None:
        """Add a tick's activity and temperature, as two columns."""
        self._grow(len(readings))
        is_read = ~np.isnan(readings)
        self._changed_s[is_read[:, 0] & (readings[:, 0] != self._latest[:, 0])] = time_s
        self._latest[is_read], self._read_s[is_read] = readings[is_read], time_s
        is_fresh = time_s - self._read_s <= _MAX_READING_AGE_S
        activity_mg, temperature_c = np.where(is_fresh, self._latest, np.nan).T

        is_cold = temperature_c < compute_quantile(temperature_c) - _COLD_C
        is_warm = ~np.isnan(temperature_c) & ~is_cold
        unchanged_s = self._read_s[:, 0] - self._changed_s
        is_stuck = unchanged_s >= np.fmax(HOUR_S, 2 * compute_quantile(unchanged_s) + 1)
        is_low = (is_stuck & is_fresh[:, 0]) | (activity_mg <= _IDLE_MG)
        is_idle = (activity_mg <= _LIFELESS_MG) | (is_low & ~is_warm)
        self._idle_s = _keep_start_s(self._idle_s, is_idle, time_s)
        self._cold_s[is_cold] = time_s

        # The collar is on a cow after all if it goes on moving, or stays warm through a night.
        moves = has_moved & (time_s - self._idle_s >= _FAILED_MOVING_S)
        stays_warm = is_warm & (time_s - np.fmax(self._idle_s, self._cold_s) >= _INERT_S)
        self._has_failed = is_idle & ~is_cold & (self._has_failed | moves | stays_warm)
        self.has_activity = is_fresh[:, 0] & ~self._has_failed
        self.is_inert = np.where(self.has_activity, is_idle, is_cold)
        self._inert_s = _keep_start_s(self._inert_s, self.is_inert, time_s)
        goes_on = self.is_still & (self.is_inert | ~(is_fresh.any(axis=1) | has_moved))
        self.is_still = (time_s - self._inert_s >= _INERT_S) | goes_on

    def _grow(self, cows: int) -> None:
        if new := cows - len(self.is_inert):
            self._latest, self._read_s = add_cows(self._latest, cows), add_cows(self._read_s, cows)
            self._changed_s, self._idle_s, self._inert_s, self._cold_s = (
                add_cows(each, cows)
                for each in (self._changed_s, self._idle_s, self._inert_s, self._cold_s)
            )
            self._has_failed, self.is_still = (
                np.pad(each, (0, new)) for each in (self._has_failed, self.is_still)
            )


def _keep_start_s(start_s: Values, goes_on: Flags, time_s: float) -> Values:
    """Return when each unbroken spell began, or NaN."""
    return np.where(goes_on, np.fmin(start_s, time_s), math.nan)
