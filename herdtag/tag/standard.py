"""The standard controller: cue a cow that is closing on the fence; sleep when it is far off."""

from herdtag.jit import Record, hot_kernel, inlined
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
    if gain_cm >= (1 if state.closing else config.closing_cm):
        _set_reference(state, fix, True)
        return SOUND if 0 <= fix.distance_cm <= config.warning_cm else WAIT
    if state.closing:
        stalled = elapsed_ms(fix.clock_ms, state.reference_clock_ms) >= config.stall_ms
        if not stalled and -gain_cm < config.retreat_cm:
            return WAIT
        _set_reference(state, fix, False)
    elif gain_cm < 0:
        _set_reference(state, fix, False)
    return NOT_CLOSING


@inlined
def _set_reference(state: Record, fix: Record, closing: bool) -> None:
    state.has_reference = True
    state.closing = closing
    state.reference_cm = fix.distance_cm
    state.reference_clock_ms = fix.clock_ms


@inlined
def _compute_fix_interval_ms(config: Record, distance_cm: int) -> int:
    """Sleep for as long as a fast cow needs to reach the warning zone, from either side."""
    clear_cm = abs(distance_cm) - config.warning_cm
    if clear_cm * 1000 <= config.near_interval_ms * config.max_speed_cm_per_s:
        return int(config.near_interval_ms)
    if clear_cm * 1000 >= config.idle_interval_ms * config.max_speed_cm_per_s:
        return int(config.idle_interval_ms)
    tenths = clear_cm * 10 // config.max_speed_cm_per_s  # a receiver's clock ticks no finer
    return int(max(100 * tenths, config.near_interval_ms))
