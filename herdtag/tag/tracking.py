"""Tell a walk from grazing and GPS error, and estimate how fast it closes on the fence."""

from herdtag.jit import Record, inlined
from herdtag.tag import classifier, kalman, reachability

# Gates on the Kalman filter's `nis_x10`, above which a step is taken for a walk.
_WALK_GATE = 160
_REPORTED_WALK_GATE = 70  # under a report of walking that a fix has ruled out
_EXPECTED_WALK_GATE = 30
_CONFIDENT_WALK_GATE = 70  # enough to cue on

# The `nis_x10` that a walk would have to make, for a step to test for one, and to rule one out.
_DETECTABLE_NIS_X10 = 170
_RULED_OUT_NIS_X10 = 120
_ENDED_NIS_X10 = 450  # if the last step showed it

_SHORT_STEP_MS = 20_000  # a shorter step of a grazing cow is mostly GPS error
_MIN_WALK_STEP_MS = 5000  # a shorter step that was left out of the filter tells no speed
_MAX_WALK_STEP_MS = 30_000  # in a longer gap, the walk may have been only at the end
_SMOOTHING_MS = 1500  # a shorter step of a walk is mostly GPS error
_MAX_SPEED_MM_PER_S = 50_000
_ANY_VARIANCE_MM2 = 1 << 62


@inlined
def update(state: Record, config: Record, fix: Record) -> bool:
    """Detect a walk, and estimate its closing speed. Return whether it is clear enough to cue."""
    reach, track, gap_ms = state.reach, state.track, state.track.age_ms
    if not state.has_track:
        kalman.reset(track, config, fix)
        state.has_track = reach.walk_assumed = True
        reach.walk_detected = False
        return False

    was_walking, is_slow = reach.walk_detected, classifier.is_slow(state.classifier.motion)
    gate, max_variance_mm2 = _WALK_GATE if is_slow else _REPORTED_WALK_GATE, _ANY_VARIANCE_MM2
    if reachability.may_be_walking(reach):
        gate = _EXPECTED_WALK_GATE
        if gap_ms < _SHORT_STEP_MS:
            walk_mm = config.walk_speed_mm_per_s * gap_ms // 1000
            max_variance_mm2 = 10 * walk_mm * walk_mm // _DETECTABLE_NIS_X10
    nis_x10, variance_mm2 = kalman.update(track, config, fix, gate, max_variance_mm2)
    if variance_mm2 > max_variance_mm2:
        if was_walking and gap_ms >= _MIN_WALK_STEP_MS:
            state.closing_mm_per_s = _compute_closing(state, fix, gap_ms)
        return bool(was_walking)
    if is_slow and gap_ms < _SHORT_STEP_MS and not was_walking:
        kalman.learn_error(track, config, nis_x10)
    if nis_x10 <= gate:
        min_walk_mm2 = (_ENDED_NIS_X10 if was_walking else _RULED_OUT_NIS_X10) * variance_mm2 // 10
        reachability.on_no_walk_detected(reach, state.classifier, config, gap_ms, min_walk_mm2)
        classifier.check_report(state.classifier, config, fix, kalman.get_error_mm(track, config))
        return False

    is_unreported = is_slow and was_walking and state.classifier.since_report_ms > gap_ms
    classifier.on_walk_detected(state.classifier, config, is_unreported)
    reach.walk_detected = True
    reach.walk_assumed |= not is_slow
    closing = _compute_closing(state, fix, gap_ms)
    if was_walking:
        step_ms = min(gap_ms, _MAX_WALK_STEP_MS)
        closing += (state.closing_mm_per_s - closing) * _SMOOTHING_MS // (step_ms + _SMOOTHING_MS)
    state.closing_mm_per_s = closing
    return bool(was_walking or nis_x10 > _CONFIDENT_WALK_GATE)


@inlined
def _compute_closing(state: Record, fix: Record, gap_ms: int) -> int:
    step_ms = min(max(gap_ms, 1), _MAX_WALK_STEP_MS)
    closing = 10_000 * (state.filtered_fix_cm - fix.distance_cm) // step_ms
    return int(min(max(closing, -_MAX_SPEED_MM_PER_S), _MAX_SPEED_MM_PER_S))
