"""Bursts wear off with time, so that a cow that has habituated responds again."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.jit import Record, called, inlined, new_record, struct
from herdtag.sim.clock import DAY_MS, HOUR_MS
from herdtag.sim.response import Curve, Response, evaluate

HEARD_BEFORE_MS = -DAY_MS  # when the cows heard `response.bursts_heard`

# A curve may bend sharply over its first bursts. Later, lines between whole bursts follow it.
_FINE_BURSTS = 256
_STEPS_PER_BURST = 128

RECOVERY = struct(is_on="?", decay_per_ms="f8", kept_overnight="f8")

MEMORY = struct(bursts="f8", at_ms="i8")
"""The bursts that had not worn off just after a cow's last one."""


def new_recovery(response: Response) -> Record:
    """Return the constants of recovery."""
    return new_record(
        RECOVERY,
        is_on=response.recovers,
        decay_per_ms=1 / (HOUR_MS * response.recovery_h),
        kept_overnight=1 - response.overnight_recovery,
    )


def tabulate_fractions(curve: Curve, response: Response) -> NDArray[np.float64]:
    """Return p in fine steps over the first bursts, or nothing if every count will be whole."""
    if response.recovery_h == math.inf and response.overnight_recovery in (0, 1):
        return np.zeros(0)
    try:
        return evaluate(curve, np.arange(_FINE_BURSTS * _STEPS_PER_BURST + 1) / _STEPS_PER_BURST)
    except (TypeError, IndexError, KeyError) as error:
        raise InputError(
            f"The response function fails on a fraction of a burst ({error}). Bursts wear off "
            "gradually in this run, so it must take any number from 0."
        ) from error


def look_up(
    p_by_bursts: NDArray[np.float64],
    p_by_fraction: NDArray[np.float64],
    bursts: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Return the chances that `hear_burst` gives at these counts."""
    coarse = np.interp(bursts, np.arange(len(p_by_bursts)), p_by_bursts)
    if not len(p_by_fraction):
        return np.asarray(coarse)
    fine = np.interp(bursts * _STEPS_PER_BURST, np.arange(len(p_by_fraction)), p_by_fraction)
    return np.where(bursts < _FINE_BURSTS, fine, coarse)


def kept_share(recovery: Record, since_ms: Any, now_ms: Any) -> NDArray[np.float64]:
    """Return the share of the bursts heard by `since_ms` that has not worn off at `now_ms`."""
    midnights = now_ms // DAY_MS - since_ms // DAY_MS
    decay = np.exp(-recovery["decay_per_ms"] * (now_ms - since_ms))
    return np.asarray(decay * recovery["kept_overnight"] ** midnights)


@called
def hear_burst(
    memory: Record,
    recovery: Record,
    p_by_bursts: NDArray[np.float64],
    p_by_fraction: NDArray[np.float64],
    now_ms: int,
) -> float:
    """Return the typical cow's chance of responding to a burst, and then count that burst."""
    midnights = float(now_ms // DAY_MS - memory.at_ms // DAY_MS)
    decay = math.exp(-recovery.decay_per_ms * (now_ms - memory.at_ms))
    bursts = memory.bursts * decay * recovery.kept_overnight**midnights
    memory.bursts, memory.at_ms = bursts + 1, now_ms
    if bursts * _STEPS_PER_BURST < len(p_by_fraction) - 1:
        return _interpolate(p_by_fraction, bursts * _STEPS_PER_BURST)
    return _interpolate(p_by_bursts, bursts)


@inlined
def _interpolate(table: NDArray[np.float64], place: float) -> float:
    below = int(place)
    above = min(below + 1, len(table) - 1)
    return float(table[below] + (place - below) * (table[above] - table[below]))
