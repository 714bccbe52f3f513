"""What passes between a controller and the guard round it.

A controller is a compiled function `step(state, config, fence, input) -> (advice, next_fix_ms)`.
It only advises: the guard decides whether a burst sounds.
"""

from collections.abc import Callable
from typing import TypeAlias

import numba
import numpy as np

from herdtag.errors import InputError
from herdtag.jit import Record, inlined, struct
from herdtag.tag.geometry import GEOMETRY_TYPE, Geometry

# Kinds of input. A controller sees a rejected fix as a failed one.
FIX, FAILED_FIX, MOTION, TIMER, NEW_FENCE = range(5)

INPUT = struct(
    kind="u1",
    motion="u1",  # the accelerometer's class, with MOTION
    clock_ms="u4",  # wraps every 49.7 days: compare with elapsed_ms()
    x_cm="i4",
    y_cm="i4",
    accuracy_cm="i4",
    distance_cm="i4",  # of a fix from the fence, negative outside; the guard fills this in
)

CONFIG = struct(
    warning_cm="i4",
    near_interval_ms="i4",
    idle_interval_ms="i4",
    max_speed_cm_per_s="i4",
    closing_cm="i4",
    retreat_cm="i4",
    stall_ms="i4",
)

STATE = struct(
    has_mark="?",
    closing="?",
    mark_cm="i4",  # while closing, the nearest she has come; otherwise the furthest she has been
    mark_clock_ms="u4",
    scratch=("i4", 16),  # free for other controllers; starts at zero
)

# Advice. NOT_CLOSING ends an open episode as `turned`.
WAIT, SOUND, NOT_CLOSING = range(3)

KEEP_SCHEDULE = -1  # as next_fix_ms: leave the next fix when it is

Controller: TypeAlias = Callable[[Record, Record, Geometry, Record], tuple[int, int]]

CONTROLLER_TYPE = numba.types.FunctionType(
    numba.types.UniTuple(numba.int64, 2)(
        numba.from_dtype(STATE), numba.from_dtype(CONFIG), GEOMETRY_TYPE, numba.from_dtype(INPUT)
    )
)


def checked(controller: Controller) -> Controller:
    """Refuse a controller that compiled code cannot call."""
    if not numba.extending.is_jitted(controller):
        raise InputError("A controller must be compiled. Decorate it with @numba.njit.")
    return controller


@inlined
def elapsed_ms(now_clock_ms: int, then_clock_ms: int) -> int:
    """Return the time between two readings of the clock, up to 24.8 days either way."""
    return np.int64(np.int32(now_clock_ms - then_clock_ms))  # type: ignore[return-value]
