"""Ask for a burst when a cow clearly approaches, and sooner if it tends to ignore bursts."""

from herdtag.jit import Record, inlined
from herdtag.tag import classifier, economy, kalman, reachability, tracking
from herdtag.tag.geometry import Geometry
from herdtag.tag.interface import NOT_CLOSING, RESTING, SOUND, WAIT
from herdtag.tag.kalman import Q16_ONE, mul_q16

# A cow that has heard no burst for this long may seem this far outside, and yet be inside.
_UNCUED_MS = 600_000
_LATE_CUE_CM = 700

_RETREAT_MS = 12_000  # a walk reported this soon after a burst is a response to it
_IGNORE_RATE_BURSTS = 8  # the ignore rate is a moving average over about this many
_PRIOR_IGNORE_PERCENT = 15
_LEAVING_PERCENT = 20  # of the fastest grazing: the retreat at which fixes may ease off

# The closing speed at which a walking cow is cued, in percent of the fastest walk. The "edge" is
# where the warning zone begins, and the "line" is the fence.
_WALKING_PERCENT = 5
_WALKING_EXTRA_AT_EDGE_PERCENT = 45

# The closing speed at which a grazing cow is cued, in percent of the fastest grazing.
_IGNORING_AT_EDGE_PERCENT = 24
_HEEDING_AT_LINE_PERCENT = 25  # and 0 for a cow that ignores bursts
_RESTING_EXTRA_PERCENT = 18
_DOUBTED_EXTRA_PERCENT = 10
_ALONG_EXTRA_PERCENT = 35  # of the speed along the fence, where a small turn leads away
_INFINITE_THRESHOLD = 1 << 30  # for a cow that is surely at rest


@inlined
def advise(state: Record, config: Record, fence: Geometry, fix: Record) -> int:
    """Take in a fix, and return the advice to the guard."""
    if not state.has_track:
        state.ignore_rate_q16 = Q16_ONE * _PRIOR_IGNORE_PERCENT // 100
    is_confident = tracking.update(state, config, fix)
    filtered_cm, closing, along = kalman.compute_approach(state.track, fence)
    is_walking = state.reach.walk_detected
    if state.track.age_ms > 0:  # the fix was left out
        filtered_cm += fix.distance_cm - state.filtered_fix_cm
    else:
        state.filtered_fix_cm = fix.distance_cm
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
    outside_cm = state.track.excess_error_mm // 10
    if state.since_burst_ms > _UNCUED_MS:
        outside_cm = max(outside_cm, _LATE_CUE_CM)
    in_zone = (
        max(fix.distance_cm, filtered_cm) >= -outside_cm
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
def _compute_walking_threshold(state: Record, config: Record, margin_q16: int) -> int:
    """Return the closing mm/s that earns a cue. `margin_q16` is 1 at the edge, 0 at the line."""
    extra_percent = mul_q16(_WALKING_EXTRA_AT_EDGE_PERCENT, margin_q16)
    extra_percent = mul_q16(extra_percent, Q16_ONE - state.ignore_rate_q16)
    return int(config.walk_speed_mm_per_s * (_WALKING_PERCENT + extra_percent) // 100)


@inlined
def _compute_grazing_threshold(state: Record, config: Record, margin_q16: int, along: int) -> int:
    """Return the closing mm/s that earns a cue: lower for a cow that tends to ignore bursts."""
    report, speed = state.classifier, config.graze_speed_mm_per_s
    at_edge = mul_q16(config.sure_closing_mm_per_s, Q16_ONE - state.ignore_rate_q16)
    at_edge += mul_q16(speed * _IGNORING_AT_EDGE_PERCENT // 100, state.ignore_rate_q16)
    at_edge += along * _ALONG_EXTRA_PERCENT // 100
    at_line = mul_q16(speed * _HEEDING_AT_LINE_PERCENT // 100, Q16_ONE - state.ignore_rate_q16)
    cue_threshold = at_line + mul_q16(at_edge - at_line, margin_q16)
    if report.motion != RESTING:
        extra_percent = _DOUBTED_EXTRA_PERCENT if classifier.get_doubt_left_ms(report) else 0
    elif report.doubt_ms > 0 or report.since_report_ms <= 2 * config.doubt_ms:
        extra_percent = _RESTING_EXTRA_PERCENT
    else:
        return _INFINITE_THRESHOLD
    # With few fixes, there may be no second chance to cue.
    return economy.scale(state, cue_threshold + speed * extra_percent // 100, 0)


@inlined
def _is_responding(state: Record) -> bool:
    """Return whether the cow began to walk just after a burst."""
    report = state.classifier
    just_started = report.since_report_ms < state.since_burst_ms < _RETREAT_MS
    return bool(just_started and not classifier.is_slow(report.motion))
