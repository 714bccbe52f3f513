"""Gather ticks into hours: how much each cow moved, where it was, and what its sensors read."""

import math
from typing import NamedTuple

import numpy as np

from herdtag.social.health.herd_statistics import (
    Values,
    add_cows,
    compute_mean,
    compute_quantile,
    push_hours,
)

HOUR_S, DAY_H = 3600, 24
MAX_READING_INTERVAL_H = 4

AMOUNTS = ("movement", "activity", "rumination")
"""Movement is the mean root of speed, which no single walk or wild fix can dominate."""

_MIN_STEP_S = 570  # shorter steps are mostly GPS error
_MAX_STEP_S = 1800
_MAX_WALK_M_PER_S = 2.0


class Hour(NamedTuple):
    """One hour of a herd. Rows are cows, and NaN is not known."""

    number: int
    """Whole hours on the fixes' clock, at its end."""
    elapsed_h: int
    """Since the last `Hour`. It is over 1 after a silence."""
    amounts: Values
    """A column for each of `AMOUNTS`."""
    centre_m: Values
    """The median position."""
    step_m: Values
    """The median step between fixes."""
    net_m: Values
    """From the first position to the last."""


class HourRecorder:
    """Takes each tick, and gives an `Hour` at the first tick of the next."""

    def __init__(self, tick_s: float, fix_interval_s: float) -> None:
        self._min_step_s = max(_MIN_STEP_S, 0.8 * fix_interval_s)
        self._max_step_s = max(_MAX_STEP_S, 2.5 * max(fix_interval_s, tick_s))
        self._tick_h = math.ceil(tick_s / HOUR_S)
        self._hour: int | None = None
        self._step_starts = np.zeros((0, 3))  # time, east and north
        self._sensors = np.zeros((MAX_READING_INTERVAL_H, 0, 2))
        self._ticks: list[Values] = []

    def add(self, time_s: float, positions_m: Values, sensors: Values) -> list[Hour]:
        """Add a tick, with the activity and rumination since the last. Return any whole hours."""
        hour = int(time_s // HOUR_S)
        elapsed_h, self._hour = (0 if self._hour is None else hour - self._hour), hour
        if elapsed_h > self._tick_h:
            self._ticks = []  # too little of the hour before a silence to keep
        step_m, speed = self._measure_steps(time_s, positions_m)
        self._ticks.append(np.column_stack([np.sqrt(speed), sensors, positions_m, step_m]))
        if not elapsed_h:
            return []
        ticks, self._ticks = np.array([add_cows(t, len(step_m)) for t in self._ticks]), []
        amounts, places = compute_mean(ticks[..., :3]), compute_quantile(ticks[..., 3:])
        self._fill_sensors(amounts[:, 1:], elapsed_h)
        whole = Hour(hour, 1, amounts, places[:, :2], places[:, 2], _measure_net_m(ticks[..., 3:5]))
        if elapsed_h > self._tick_h:
            return [whole._replace(elapsed_h=elapsed_h)]
        # A long tick stands for each of its hours.
        return [whole._replace(number=hour - n) for n in reversed(range(elapsed_h))]

    def _fill_sensors(self, sensors: Values, elapsed_h: int) -> None:
        """Let a reading stand for the next hours, if they have none."""
        recent = push_hours(add_cows(self._sensors, len(sensors), axis=1), sensors, elapsed_h)
        for earlier in recent[-2::-1]:
            np.copyto(sensors, earlier, where=np.isnan(sensors))
        self._sensors = recent

    def _measure_steps(self, time_s: float, positions_m: Values) -> tuple[Values, Values]:
        starts = self._step_starts = add_cows(self._step_starts, len(positions_m))
        elapsed_s = time_s - starts[:, 0]
        step_m = np.hypot(*(positions_m - starts[:, 1:]).T)
        is_early = elapsed_s < self._min_step_s
        is_walk = (elapsed_s <= self._max_step_s) & (step_m <= _MAX_WALK_M_PER_S * elapsed_s)
        step_m[is_early | ~is_walk] = np.nan
        is_start = ~is_early & ~np.isnan(positions_m[:, 0])
        starts[is_start, 0], starts[is_start, 1:] = time_s, positions_m[is_start]
        return step_m, step_m / elapsed_s


def _measure_net_m(positions_m: Values) -> Values:
    is_known, cows = ~np.isnan(positions_m[..., 0]), np.arange(positions_m.shape[1])
    first, last = is_known.argmax(axis=0), -1 - is_known[::-1].argmax(axis=0)
    return np.asarray(np.hypot(*(positions_m[last, cows] - positions_m[first, cows]).T))
