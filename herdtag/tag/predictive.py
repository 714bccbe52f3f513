"""The predictive controller: sleep while the cow cannot reach the zone; cue a clear approach.

`kalman` estimates the cow's velocity, and `reachability` bounds how far it may have gone. The
constants here and there were tuned in simulation, on other seeds than those that the docs report.
"""

from herdtag.jit import Record, hot_kernel, inlined
from herdtag.tag import kalman, reachability
from herdtag.tag.geometry import Geometry
from herdtag.tag.interface import (
    FAILED_FIX,
    FIX,
    KEEP_SCHEDULE,
    MOTION,
    NEW_FENCE,
    NOT_CLOSING,
    RESTING,
    SOUND,
    WAIT,
    elapsed_ms,
)
from herdtag.tag.kalman import Q16_ONE, mul_q16

# Gates on the Kalman filter's `nis_x10`, above which a step is taken for a walk.
_WALK_GATE = 160
_EXPECTED_WALK_GATE = 35
_CONFIDENT_WALK_GATE = 70  # enough to cue on

_IGNORE_RATE_BURSTS = 8  # the ignore rate is a moving average over about this many

# The closing speed at which a walking cow is cued, in percent of the fastest walk. The "edge" is
# where the warning zone begins, and the "line" is the fence.
_WALKING_PERCENT = 10
_WALKING_EXTRA_AT_EDGE_PERCENT = 35

# The closing speed at which a grazing cow is cued, in percent of the fastest grazing.
_IGNORING_AT_EDGE_PERCENT = 18
_IGNORING_AT_LINE_PERCENT = -8  # about to escape: cue unless clearly leaving
_RESTING_EXTRA_PERCENT = 18
_DOUBTED_EXTRA_PERCENT = 8
_ALONG_EXTRA_PERCENT = 35  # of the speed along the fence, where a small turn leads away
_INFINITE_THRESHOLD = 1 << 30  # for a cow that is surely at rest

# The retreat at which fixes may ease off, in percent of the fastest grazing or walk.
_LEAVING_PERCENT = 20
_WALKING_AWAY_PERCENT = 40
_RETURN_SPEED_PERCENT = 40  # of the fastest walk: a return may be detected late

_QUICK_RETRIES = 4  # after these, each failed fix doubles the wait
_RESPONSE_MS = 2000  # beyond the burst gap, for a grazing cow's response to show
_RETREAT_MS = 12_000  # a walk reported this soon after a burst is a response to it
_WALKING_AWAY_INTERVAL_MS = 15_000
_OUTSIDE_INTERVAL_MS = 10_000
_MAX_SPEED_MM_PER_S = 50_000
_SMOOTHING_MS = 1500  # a shorter step of a walk is mostly GPS error
_MAX_WALK_STEP_MS = 30_000  # in a longer gap, the walk may have been only at the end


@hot_kernel
def predictive(states: Record, config: Record, fence: Geometry, given: Record) -> tuple[int, int]:
    """Return advice, and the time until the next fix."""
    state = states.predictive
    step_ms = max(elapsed_ms(given.clock_ms, state.clock_ms), 0)
    state.clock_ms = given.clock_ms
    state.since_burst_ms = min(state.since_burst_ms + step_ms, reachability.MAX_ELAPSED_MS)
    reachability.advance(state.reach, config, step_ms)

    if given.kind == FIX:
        state.failed_fixes = 0
        advice = _advise(state, config, fence, given)
        if advice == SOUND and given.armed and given.silent_ms == 0:
            state.since_burst_ms = 0
            response_ms = mul_q16(_RESPONSE_MS, Q16_ONE - state.ignore_rate_q16)
            return advice, config.burst_gap_ms + (0 if state.reach.walk_detected else response_ms)
        return advice, _compute_wait_ms(state, config, given)
    if given.kind == FAILED_FIX:
        state.failed_fixes = min(state.failed_fixes + 1, 20)
        wait_ms = config.near_interval_ms << max(state.failed_fixes - _QUICK_RETRIES, 0)
        return WAIT, min(wait_ms, max(config.outside_interval_ms, config.near_interval_ms))
    if given.kind == NEW_FENCE:
        state.distance_cm = 0
        return WAIT, 0
    if given.kind == MOTION:
        if RESTING in (given.motion, state.reach.motion):  # the velocity estimate is stale
            state.track.east_mm_per_s = state.track.north_mm_per_s = 0
        reachability.on_motion_report(state.reach, config, given.motion)
        if state.has_track and state.failed_fixes == 0:
            return WAIT, _compute_wait_ms(state, config, given)
    return WAIT, KEEP_SCHEDULE


@inlined
def _advise(state: Record, config: Record, fence: Geometry, fix: Record) -> int:
    is_confident = _update_track(state, config, fix)
    filtered_cm, closing, along = kalman.compute_approach(state.track, fence)
    is_walking = state.reach.walk_detected
    if not is_walking:
        state.closing_mm_per_s = closing
    if fix.episode_bursts > state.episode_bursts:  # the last fix earned a burst
        ignored = 0 if is_walking and state.closing_mm_per_s < 0 else Q16_ONE
        state.ignore_rate_q16 += (ignored - state.ignore_rate_q16) // _IGNORE_RATE_BURSTS
    state.distance_cm = fix.distance_cm
    is_leaving = closing < -config.graze_speed_mm_per_s * _LEAVING_PERCENT // 100
    reachability.reset_at_fix(state.reach, is_leaving)

    margin_q16 = Q16_ONE * min(max(filtered_cm, 0), config.warning_cm) // max(config.warning_cm, 1)
    if is_walking:
        cue_threshold, end_threshold = _compute_walking_threshold(state, config, margin_q16), 0
    else:
        cue_threshold = end_threshold = _compute_grazing_threshold(state, config, margin_q16, along)
        is_confident = not _is_responding(state)
    in_zone = (
        max(fix.distance_cm, filtered_cm) >= 0
        and min(fix.distance_cm, filtered_cm) <= config.warning_cm
    )
    state.episode_bursts = fix.episode_bursts
    if state.closing_mm_per_s > cue_threshold and in_zone and is_confident:
        return SOUND
    if state.closing_mm_per_s < end_threshold or filtered_cm > 2 * config.warning_cm:
        state.episode_bursts = 0
        return NOT_CLOSING
    return WAIT


@inlined
def _update_track(state: Record, config: Record, fix: Record) -> bool:
    """Detect a walk, and estimate its closing speed. Return whether it is clear enough to cue."""
    reach, gap_ms = state.reach, state.reach.since_fix_ms
    if not state.has_track:
        kalman.reset(state.track, config, fix)
        state.has_track = reach.walk_assumed = True
        reach.walk_detected = False
        state.ignore_rate_q16 = Q16_ONE // 4
        return False

    was_walking = reach.walk_detected
    gate = _EXPECTED_WALK_GATE if reachability.may_be_walking(reach) else _WALK_GATE
    nis_x10, variance_mm2 = kalman.update(state.track, config, fix, gap_ms, gate)
    min_walk_mm2 = 4 * _EXPECTED_WALK_GATE * variance_mm2 // 10  # twice as far as the gate
    is_inconclusive = was_walking and not reachability.is_walk_detectable(
        config, gap_ms, min_walk_mm2
    )
    if nis_x10 <= gate and not is_inconclusive:
        reachability.on_no_walk_detected(reach, config, min_walk_mm2)
        return False

    kalman.reset(state.track, config, fix)
    reachability.on_walk_detected(reach, config)
    step_ms = min(max(gap_ms, 1), _MAX_WALK_STEP_MS)
    closing = 10_000 * (state.distance_cm - fix.distance_cm) // step_ms
    closing = min(max(closing, -_MAX_SPEED_MM_PER_S), _MAX_SPEED_MM_PER_S)
    if was_walking:
        closing += (state.closing_mm_per_s - closing) * _SMOOTHING_MS // (step_ms + _SMOOTHING_MS)
    state.closing_mm_per_s = closing
    return bool(was_walking or nis_x10 > _CONFIDENT_WALK_GATE)


@inlined
def _compute_walking_threshold(state: Record, config: Record, margin_q16: int) -> int:
    """Return the closing mm/s that earns a cue. `margin_q16` is 1 at the edge, 0 at the line."""
    extra_percent = mul_q16(_WALKING_EXTRA_AT_EDGE_PERCENT, margin_q16)
    extra_percent = mul_q16(extra_percent, Q16_ONE - state.ignore_rate_q16)
    return int(config.walk_speed_mm_per_s * (_WALKING_PERCENT + extra_percent) // 100)


@inlined
def _compute_grazing_threshold(state: Record, config: Record, margin_q16: int, along: int) -> int:
    """Return the closing mm/s that earns a cue: lower for a cow that tends to ignore bursts."""
    reach, speed = state.reach, config.graze_speed_mm_per_s
    at_edge = mul_q16(config.sure_closing_mm_per_s, Q16_ONE - state.ignore_rate_q16)
    at_edge += mul_q16(speed * _IGNORING_AT_EDGE_PERCENT // 100, state.ignore_rate_q16)
    at_edge += along * _ALONG_EXTRA_PERCENT // 100
    at_line = mul_q16(speed * _IGNORING_AT_LINE_PERCENT // 100, state.ignore_rate_q16)
    cue_threshold = at_line + mul_q16(at_edge - at_line, margin_q16)
    if reach.motion != RESTING:
        extra_percent = _DOUBTED_EXTRA_PERCENT if reachability.get_doubt_left_ms(reach) else 0
    elif reach.since_report_ms <= 2 * config.doubt_ms:
        extra_percent = _RESTING_EXTRA_PERCENT
    else:
        return _INFINITE_THRESHOLD
    return int(cue_threshold + speed * extra_percent // 100)


@inlined
def _is_responding(state: Record) -> bool:
    """Return whether the cow began to walk just after a burst."""
    reach = state.reach
    just_started = reach.since_report_ms < state.since_burst_ms < _RETREAT_MS
    return bool(just_started and not reachability.is_slow(reach.motion))


@inlined
def _compute_wait_ms(state: Record, config: Record, given: Record) -> int:
    reach = state.reach
    if not given.armed:
        wait_ms = _compute_unarmed_wait_ms(state, config)
    elif reachability.may_be_walking(reach):
        min_wait_ms = _compute_walking_interval_ms(state, config) - reach.since_fix_ms
        wait_ms = reachability.compute_walking_wait_ms(reach, config, state.distance_cm)
        wait_ms = max(wait_ms, min_wait_ms)
    else:
        wait_ms = reachability.compute_slow_wait_ms(reach, config, state.distance_cm)
    # While no burst can sound, a fix serves only to find a breach.
    wait_ms = max(wait_ms, min(given.silent_ms, config.outside_interval_ms))
    return int(max(min(wait_ms, config.idle_interval_ms - reach.since_fix_ms), 0))


@inlined
def _compute_walking_interval_ms(state: Record, config: Record) -> int:
    reach = state.reach
    leaving_speed = config.walk_speed_mm_per_s * _WALKING_AWAY_PERCENT // 100
    if reach.walk_detected and state.closing_mm_per_s < -leaving_speed:
        return int(max(_WALKING_AWAY_INTERVAL_MS, config.near_interval_ms))
    is_new_report = reach.since_report_ms < reach.since_fix_ms
    if is_new_report or (reach.walk_detected and state.closing_mm_per_s > 0):
        return int(config.near_interval_ms)
    return int(max(config.burst_gap_ms, config.near_interval_ms))


@inlined
def _compute_unarmed_wait_ms(state: Record, config: Record) -> int:
    """Return the wait before the cow has been seen inside. It may be brought back at any time."""
    reach = state.reach
    if state.distance_cm >= 0:
        return int(config.near_interval_ms - reach.since_fix_ms)
    clear_mm = -10 * state.distance_cm - reach.nominal_mm
    wait_ms = 1000 * clear_mm // (config.walk_speed_mm_per_s * _RETURN_SPEED_PERCENT // 100)
    wait_ms = min(wait_ms, config.outside_interval_ms - reach.since_fix_ms)
    return int(max(wait_ms, _OUTSIDE_INTERVAL_MS - reach.since_fix_ms))
