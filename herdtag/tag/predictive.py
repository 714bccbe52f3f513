"""The predictive controller: sleep while the cow cannot reach the zone; cue a clear approach.

It learns how far to trust its `receiver` and its accelerometer's `classifier`. `tracking` follows
the cow with a `kalman` filter, and `cueing` decides on a burst. `fix_schedule` times the next fix
by the cow's `reachability`, and by the `economy` that a low cell calls for. Their constants were
tuned in simulation, on other seeds than those that the docs report.
"""

from herdtag.jit import Record, hot_kernel, inlined
from herdtag.tag import classifier, cueing, economy, fix_schedule, kalman, reachability, receiver
from herdtag.tag.geometry import Geometry
from herdtag.tag.interface import (
    FAILED_FIX,
    FIX,
    KEEP_SCHEDULE,
    MOTION,
    NEW_FENCE,
    RESTING,
    SOUND,
    WAIT,
    elapsed_ms,
)

_MAX_FAILED_FIXES = 20


@hot_kernel
def predictive(states: Record, config: Record, fence: Geometry, given: Record) -> tuple[int, int]:
    """Return advice, and the time until the next fix."""
    state = states.predictive
    step_ms = max(elapsed_ms(given.clock_ms, state.clock_ms), 0) if state.has_clock else 0
    state.has_clock, state.clock_ms = True, given.clock_ms
    state.since_burst_ms = min(state.since_burst_ms + step_ms, classifier.MAX_ELAPSED_MS)
    state.saving_percent = economy.compute_saving_percent(given)
    reachability.advance(state.reach, state.classifier, config, step_ms)
    classifier.advance(state.classifier, step_ms)
    receiver.advance(state.receiver, step_ms)
    kalman.advance(state.track, step_ms)

    advice, wait_ms = _handle(state, config, fence, given)
    if wait_ms != KEEP_SCHEDULE:
        may_go_stale = fix_schedule.may_go_stale(state, config, given, wait_ms)
        if may_go_stale:
            wait_ms -= fix_schedule.EPHEMERIS_MS
        receiver.expect_fix(state.receiver, wait_ms, may_go_stale or states.allow_stale_ephemeris)
        states.allow_stale_ephemeris = may_go_stale
    return advice, wait_ms


@inlined
def _handle(state: Record, config: Record, fence: Geometry, given: Record) -> tuple[int, int]:
    if given.kind in (FIX, FAILED_FIX) and receiver.on_attempt(state.receiver, given):
        return WAIT, receiver.SECOND_FIX_MS
    if given.kind == FIX:
        state.failed_fixes = 0
        advice = cueing.advise(state, config, fence, given)
        if advice == SOUND and given.armed and given.silent_ms == 0:
            state.since_burst_ms = 0
            return advice, fix_schedule.compute_response_wait_ms(state, config)
        return advice, fix_schedule.compute_wait_ms(state, config, given)
    if given.kind == FAILED_FIX:
        state.failed_fixes = min(state.failed_fixes + 1, _MAX_FAILED_FIXES)
        return WAIT, fix_schedule.compute_retry_wait_ms(state, config)
    if given.kind == NEW_FENCE:
        state.distance_cm = state.filtered_fix_cm = 0
        return WAIT, 0
    if given.kind == MOTION:
        if RESTING in (given.motion, state.classifier.motion):  # the velocity estimate is stale
            state.track.east_mm_per_s = state.track.north_mm_per_s = 0
        may_be_walking = reachability.may_be_walking(state.reach)
        assume_walk = classifier.on_report(state.classifier, config, given.motion, may_be_walking)
        reachability.on_report(state.reach, state.classifier, config, assume_walk)
        if state.has_track and state.failed_fixes == 0 and not state.receiver.is_checking:
            return WAIT, fix_schedule.compute_wait_ms(state, config, given)
    return WAIT, KEEP_SCHEDULE
