"""The standard controller: cue a cow that is closing on the fence; sleep when it is far off."""

import numpy as np

from herdtag.jit import Record, hot_kernel, inlined
from herdtag.tag.branchless import select
from herdtag.tag.geometry import Geometry
from herdtag.tag.interface import (
    FAILED_FIX,
    FIX,
    KEEP_SCHEDULE,
    NEW_FENCE,
    NOT_CLOSING,
    SOUND,
    WAIT,
    elapsed_ms,
)


@hot_kernel
def standard(states: Record, config: Record, fence: Geometry, given: Record) -> tuple[int, int]:
    """Return advice, and the time until the next fix."""
    return step(states, config, fence, given)


@inlined
def step(states: Record, config: Record, fence: Geometry, given: Record) -> tuple[int, int]:
    """Like `standard`, for the engine to compile into its own loop."""
    if given.kind == FIX:
        return _advise(states.standard, config, given), _compute_fix_interval_ms(
            config, given.distance_cm
        )
    if given.kind == FAILED_FIX:
        return WAIT, config.near_interval_ms
    if given.kind == NEW_FENCE:
        states.standard.has_reference = states.standard.closing = False
        return WAIT, 0
    return WAIT, KEEP_SCHEDULE


@inlined
def _advise(state: Record, config: Record, fix: Record) -> int:
    # GPS error moves a fix further in 2 s than a grazing cow does, so this uses hysteresis. A cow
    # is closing once it is `closing_cm` nearer, until it retreats or stalls. The retreat must be
    # more than typical GPS error, or false turns would keep restarting the episode.
    gain_cm = state.reference_cm - fix.distance_cm if state.has_reference else -1
    is_nearer = gain_cm >= (1 if state.closing else config.closing_cm)
    has_stalled = elapsed_ms(fix.clock_ms, state.reference_clock_ms) >= config.stall_ms
    has_stopped = has_stalled | (-gain_cm >= config.retreat_cm)

    # GPS error decides these, so branches on them would often be mispredicted.
    is_reference = is_nearer | select(state.closing, has_stopped, gain_cm < 0)
    state.has_reference = True
    state.reference_cm = select(is_reference, fix.distance_cm, state.reference_cm)
    state.reference_clock_ms = select(is_reference, fix.clock_ms, state.reference_clock_ms)
    state.closing = is_nearer | (state.closing & (not has_stopped))
    is_in_zone = (fix.distance_cm >= 0) & (fix.distance_cm <= config.warning_cm)
    return select(is_nearer & is_in_zone, SOUND, select(state.closing, WAIT, NOT_CLOSING))


@inlined
def _compute_fix_interval_ms(config: Record, distance_cm: int) -> int:
    """Sleep for as long as a fast cow needs to reach the warning zone, from either side."""
    clear_cm = abs(distance_cm) - config.warning_cm
    if clear_cm * 1000 <= config.near_interval_ms * config.max_speed_cm_per_s:
        return int(config.near_interval_ms)
    if clear_cm * 1000 >= config.idle_interval_ms * config.max_speed_cm_per_s:
        return int(config.idle_interval_ms)
    # A receiver's clock ticks no finer than tenths. Unsigned numbers divide sooner.
    tenths = int(np.int64(np.uint64(10 * clear_cm) // np.uint32(config.max_speed_cm_per_s)))
    return int(max(100 * tenths, config.near_interval_ms))
