"""What passes between a controller and the guard round it.

A controller is a function `step(state, config, fence, given) -> (advice, next_fix_ms)`. It only
advises: the guard decides whether a burst sounds.

Supported: the constants, `elapsed_ms`, the fields of `INPUT` and `CONFIG`, `state.scratch` and
`state.allow_stale_ephemeris`. The fields of the built-in controllers' state may change.
"""

from collections.abc import Callable
from typing import TypeAlias

import numba
import numpy as np

from herdtag.jit import Record, inlined, struct
from herdtag.tag.geometry import GEOMETRY_TYPE, Geometry

# Kinds of input. A controller sees a rejected fix as a failed one.
FIX, FAILED_FIX, MOTION, TIMER, NEW_FENCE = range(5)

# The accelerometer's classes of motion. It reports each change.
UNKNOWN, RESTING, GRAZING, WALKING = range(4)
MOTIONS = {"rest": RESTING, "graze": GRAZING, "walk": WALKING}

INPUT = struct(
    kind="u1",
    motion="u1",  # with MOTION
    discharge_percent="u1",  # of the cell: 0 when it is full, or cannot be read
    has_panel="?",  # the cell is recharged
    clock_ms="u4",  # wraps every 49.7 days: compare with elapsed_ms()
    x_cm="i4",
    y_cm="i4",
    accuracy_cm="i4",
    # The guard fills in the rest, and never reads them back.
    distance_cm="i4",  # of a fix from the fence, negative outside
    silent_ms="i4",  # until the gap between bursts or a cool-down is over
    episode_bursts="u1",  # 0 when no episode is open
    armed="?",  # the cow has been seen inside, and has not escaped since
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
    has_reference="?",
    closing="?",
    reference_cm="i4",  # the cow's least distance while closing, and otherwise the greatest
    reference_clock_ms="u4",
)

# The state of `kalman`.
TRACK = struct(
    x_cm="i4",  # the last fix
    y_cm="i4",
    error_x_mm="i4",  # its estimated GPS error
    error_y_mm="i4",
    east_mm_per_s="i4",
    north_mm_per_s="i4",
    error_variance="i4",  # on either axis, in the same units, as are the next two
    covariance="i4",
    velocity_variance="i4",
    age_ms="i4",  # of the last fix
    excess_error_mm="i4",  # learnt: how much more GPS error there is than `gps_error_mm`
)

# The state of `receiver`.
RECEIVER_STATE = struct(
    is_checking="?",  # the last fix came after sleep, and a second is due
    wakes="u1",  # counted round, to check one now and then
    checks="u1",
    gap_ms="i4",  # since the last fix, good or not
    due_ms="i4",  # the gap that was asked for, or 0 if lateness would tell nothing
    x_cm="i4",  # the last fix after sleep
    y_cm="i4",
    late_ms="i4",  # learnt: the mean lateness of a fix after sleep
    wake_step_cm="i4",  # learnt: the mean distance from such a fix to the second
)

# The state of `classifier`.
CLASSIFIER_STATE = struct(
    motion="u1",  # as last reported
    confirmed_motion="u1",  # the last that outlasted its doubt, or that fixes showed
    has_walked="?",  # by GPS, under this report
    has_anchor="?",
    spells="u1",  # that were measured
    since_report_ms="i4",
    since_anchor_ms="i4",
    since_moved_ms="i4",
    x_cm="i4",  # the anchor: a fix under this report, to measure movement from
    y_cm="i4",
    doubt_ms="i4",  # how much longer the report may be hiding a walk
    spell_over_prior_ms="i4",  # learnt: the mean length of a false report of walking
    walking_ms="i4",  # learnt: for how much of `counted_ms` walking was reported
    counted_ms="i4",
)

# The state of `reachability`.
REACH_STATE = struct(
    walk_detected="?",  # by GPS
    walk_assumed="?",  # from a report that no fix has yet ruled out
    leaving="?",  # heading away from the fence, at the last fix
    since_fix_ms="i4",
    nominal_mm="i4",  # how far the cow may have gone since the fix, if the report is right
    worst_case_mm="i4",  # and if it is wrong
)

PREDICTIVE_STATE = struct(
    clock_ms="u4",
    has_clock="?",  # it has had an input
    has_track="?",
    failed_fixes="u1",  # consecutive
    episode_bursts="u1",  # at the last fix
    saving_percent="u1",  # see `economy`
    since_burst_ms="i4",
    ignore_rate_q16="i4",  # the share of recent bursts that the cow ignored
    distance_cm="i4",  # of the last fix
    filtered_fix_cm="i4",  # and of the last that was filtered
    closing_mm_per_s="i4",
    track=TRACK,
    receiver=RECEIVER_STATE,
    classifier=CLASSIFIER_STATE,
    reach=REACH_STATE,
)

# All of it starts at zero. `scratch` is for a controller of your own.
STATE = struct(
    standard=STANDARD_STATE,
    predictive=PREDICTIVE_STATE,
    allow_stale_ephemeris="?",  # saves its refreshes, but the next fix may be 30 s late
    scratch=("f8", 16),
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


@inlined
def elapsed_ms(now_clock_ms: int, then_clock_ms: int) -> int:
    """Return the time between two readings of the tag's clock, which wraps.

    Parameters
    ----------
    now_clock_ms, then_clock_ms
        The later and the earlier `given.clock_ms`.

    Returns
    -------
    int
        Milliseconds, up to 24.8 days either way.
    """
    return np.int64(np.int32(now_clock_ms - then_clock_ms))  # type: ignore[return-value]
