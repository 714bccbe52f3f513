"""What passes between a controller and the guard round it.

A controller is a function `step(state, config, fence, given) -> (advice, next_fix_ms)`. It only
advises: the guard decides whether a burst sounds.
"""

from collections.abc import Callable
from typing import TypeAlias

import numba
import numpy as np

from herdtag.jit import Record, inlined, struct
from herdtag.tag.geometry import GEOMETRY_TYPE, Geometry

# Kinds of input. A controller sees a rejected fix as a failed one.
FIX, FAILED_FIX, MOTION, TIMER, NEW_FENCE = range(5)

# What the accelerometer takes her to be doing. It reports each change.
UNKNOWN, RESTING, GRAZING, WALKING = range(4)
MOTIONS = {"rest": RESTING, "graze": GRAZING, "walk": WALKING}

INPUT = struct(
    kind="u1",
    motion="u1",  # with MOTION
    clock_ms="u4",  # wraps every 49.7 days: compare with elapsed_ms()
    x_cm="i4",
    y_cm="i4",
    accuracy_cm="i4",
    # The guard fills in the rest, and never reads them back.
    distance_cm="i4",  # of a fix from the fence, negative outside
    silent_ms="i4",  # until the least gap or a cool-down is over
    episode_bursts="u1",  # 0 when no episode is open
    armed="?",  # she has been seen inside, and not escaped since
)

CONFIG = struct(
    warning_cm="i4",
    near_interval_ms="i4",
    idle_interval_ms="i4",
    burst_gap_ms="i4",
    # standard
    max_speed_cm_per_s="i4",
    closing_cm="i4",
    retreat_cm="i4",
    stall_ms="i4",
    # predictive
    walk_speed_mm_per_s="i4",
    graze_speed_mm_per_s="i4",
    sure_closing_mm_per_s="i4",
    graze_interval_ms="i4",
    outside_interval_ms="i4",
    doubt_ms="i4",
    gps_error_mm="i4",
    gps_memory_ms="i4",
    gps_jitter_ppm="i4",
    # your own
    a="f8",
    b="f8",
    c="f8",
    d="f8",
)

STANDARD_STATE = struct(
    has_mark="?",
    closing="?",
    mark_cm="i4",  # while closing, the nearest she has come; otherwise the furthest she has been
    mark_clock_ms="u4",
)

TRACK = struct(
    x_cm="i4",  # the last fix
    y_cm="i4",
    error_x_mm="i4",  # its likely error
    error_y_mm="i4",
    east_mm_per_s="i4",
    north_mm_per_s="i4",
    error_variance="i4",  # on either axis, in the same units, as are the next two
    covariance="i4",
    velocity_variance="i4",
)

LOOKOUT = struct(
    motion="u1",  # as last reported
    trusted_motion="u1",  # the last report that outlived its doubt
    walk_seen="?",  # by GPS
    walk_presumed="?",  # from a report that no fix has yet ruled out
    leaving="?",  # heading away from the fence, at the last fix
    since_fix_ms="i4",
    since_report_ms="i4",
    doubt_ms="i4",  # how much longer the report may be hiding a walk
    likely_reach_mm="i4",  # how far she may have gone since the fix, if the report is right
    doubted_reach_mm="i4",  # and if it is wrong
)

PREDICTIVE_STATE = struct(
    clock_ms="u4",
    has_track="?",
    failed_fixes="u1",  # running
    episode_bursts="u1",  # at the last fix
    since_burst_ms="i4",
    deafness="i4",  # the share of recent bursts that she has ignored
    distance_cm="i4",  # of the last fix
    closing_mm_per_s="i4",
    track=TRACK,
    lookout=LOOKOUT,
)

# All of it starts at zero. `scratch` is for a controller of your own.
STATE = struct(standard=STANDARD_STATE, predictive=PREDICTIVE_STATE, scratch=("f8", 16))

# Advice. NOT_CLOSING ends an open episode as `turned`.
WAIT, SOUND, NOT_CLOSING = range(3)

KEEP_SCHEDULE = -1  # as next_fix_ms: leave the next fix when it is

Controller: TypeAlias = Callable[[Record, Record, Geometry, Record], tuple[int, int]]

CONTROLLER_TYPE = numba.types.FunctionType(
    numba.types.UniTuple(numba.int64, 2)(
        numba.from_dtype(STATE), numba.from_dtype(CONFIG), GEOMETRY_TYPE, numba.from_dtype(INPUT)
    )
)


@inlined
def elapsed_ms(now_clock_ms: int, then_clock_ms: int) -> int:
    """Return the time between two readings of the clock, up to 24.8 days either way."""
    return np.int64(np.int32(now_clock_ms - then_clock_ms))  # type: ignore[return-value]
