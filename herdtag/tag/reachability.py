"""Bound how far a cow may have gone since the last fix, and so how long the receiver may sleep.

There are two bounds: one if the accelerometer's report is right, and one if it hides a walk.
"""

from herdtag.jit import Record, inlined
from herdtag.tag.classifier import MAX_ELAPSED_MS, get_doubt_left_ms, is_poor, is_slow
from herdtag.tag.interface import RESTING

_MAX_REACH_MM = 1 << 30
_REPORT_DELAY_MS = 5000  # a walk has lasted this long before it is reported
_POOR_REPORT_DELAY_MS = 40_000
_REST_SPEED_DIVISOR = 10  # of grazing speed, in case a report of rest is wrong
_LEAVING_PERCENT = 80  # of grazing speed, for a cow that must first turn round

# A walk that no fix has shown is unlikely, and so may be found late: at these lines, in percent of
# the zone's width from the fence.
_ASSUMED_LINE_PERCENT = 80
_DOUBTED_LINE_PERCENT = 25

# A poor accelerometer may go on reporting rest as the cow gets up and walks.
_UNSURE_REST_CM = 7000
_UNSURE_REST_MS = 3_000_000  # after this long, it is a night's rest and unlikely to end soon
_UNSURE_REST_TIME_PERCENT = 200
_UNSURE_REST_INTERVAL_MS = 11_000


@inlined
def advance(reach: Record, classifier: Record, config: Record, elapsed_ms: int) -> None:
    """Add the distance that the cow could have covered in this time."""
    is_walking = may_be_walking(reach)
    doubted_ms = elapsed_ms if is_walking else min(get_doubt_left_ms(classifier), elapsed_ms)
    slow_speed = _get_slow_speed_mm_per_s(reach, classifier, config)
    slow_mm = slow_speed * (elapsed_ms - doubted_ms) // 1000
    nominal_speed = config.walk_speed_mm_per_s if is_walking else config.graze_speed_mm_per_s
    nominal_step_mm = slow_mm + nominal_speed * doubted_ms // 1000
    worst_step_mm = slow_mm + config.walk_speed_mm_per_s * doubted_ms // 1000
    reach.nominal_mm = min(reach.nominal_mm + nominal_step_mm, _MAX_REACH_MM)
    reach.worst_case_mm = min(reach.worst_case_mm + worst_step_mm, _MAX_REACH_MM)
    reach.since_fix_ms = min(reach.since_fix_ms + elapsed_ms, MAX_ELAPSED_MS)


@inlined
def on_report(reach: Record, classifier: Record, config: Record, assume_walk: bool) -> None:
    """Handle a change of report, which `classifier` has already taken."""
    if assume_walk:
        reach.walk_assumed = True
        if not is_slow(classifier.motion):
            delay_ms = _POOR_REPORT_DELAY_MS if is_poor(classifier) else _REPORT_DELAY_MS
            unreported_mm = config.walk_speed_mm_per_s * min(delay_ms, reach.since_fix_ms) // 1000
            reach.worst_case_mm = min(reach.worst_case_mm + unreported_mm, _MAX_REACH_MM)
        reach.nominal_mm = reach.worst_case_mm
    elif not may_be_walking(reach):  # no walk was hidden, or it would be reported now
        reach.worst_case_mm = reach.nominal_mm


@inlined
def on_no_walk_detected(
    reach: Record, classifier: Record, config: Record, gap_ms: int, min_walk_mm2: int
) -> None:
    """Handle a step that shows no walk. It rules one out only if a walk would have shown."""
    since_change_ms = min(gap_ms, classifier.since_report_ms + _REPORT_DELAY_MS)
    if _is_walk_detectable(config, since_change_ms, min_walk_mm2):
        reach.walk_assumed = False
    elif reach.walk_detected:
        reach.walk_assumed = True
    reach.walk_detected = False


@inlined
def _is_walk_detectable(config: Record, duration_ms: int, min_walk_mm2: int) -> bool:
    """Return whether a walk this long stands out from grazing and GPS error."""
    walk_mm = min(config.walk_speed_mm_per_s * duration_ms // 1000, _MAX_REACH_MM)
    return bool(walk_mm * walk_mm > min_walk_mm2)


@inlined
def reset_at_fix(reach: Record, leaving: bool) -> None:
    """Measure from this fix. `leaving` is whether the cow is heading away from the fence."""
    reach.leaving = leaving
    reach.since_fix_ms = reach.nominal_mm = reach.worst_case_mm = 0


@inlined
def compute_walking_wait_ms(reach: Record, config: Record, distance_cm: int) -> int:
    """Return how long a walking cow needs to enter the zone."""
    line_cm = config.warning_cm * (100 if reach.walk_detected else _ASSUMED_LINE_PERCENT) // 100
    return _compute_walk_ms(reach, config, distance_cm - line_cm)


@inlined
def compute_slow_wait_ms(
    reach: Record, classifier: Record, config: Record, distance_cm: int
) -> int:
    """Return how long the receiver may sleep while the cow is thought to be resting or grazing."""
    doubt_ms = get_doubt_left_ms(classifier)
    speed = _get_slow_speed_mm_per_s(reach, classifier, config)
    clear_mm = 10 * (distance_cm - config.warning_cm) - reach.nominal_mm
    wait_ms = 1000 * clear_mm // config.graze_speed_mm_per_s
    if wait_ms > doubt_ms:
        wait_ms = doubt_ms + (wait_ms - doubt_ms) * config.graze_speed_mm_per_s // speed
    if doubt_ms > 0:
        line_cm = config.warning_cm * _DOUBTED_LINE_PERCENT // 100
        walk_ms = _compute_walk_ms(reach, config, distance_cm - line_cm)
        if walk_ms < doubt_ms:
            wait_ms = min(wait_ms, walk_ms)
        return int(max(wait_ms, config.graze_interval_ms - reach.since_fix_ms))

    floor_ms = config.graze_interval_ms * config.graze_speed_mm_per_s // speed
    wait_ms = max(wait_ms, floor_ms - reach.since_fix_ms)
    if _is_rest_unsure(classifier, distance_cm):
        walk_ms = 10_000 * distance_cm // config.walk_speed_mm_per_s
        interval_ms = max(walk_ms * _UNSURE_REST_TIME_PERCENT // 100, _UNSURE_REST_INTERVAL_MS)
        wait_ms = min(wait_ms, interval_ms - reach.since_fix_ms)
    return int(wait_ms)


@inlined
def may_be_walking(reach: Record) -> bool:
    """Return whether GPS or the accelerometer suggests a walk, and nothing has ruled it out."""
    return bool(reach.walk_detected or reach.walk_assumed)


@inlined
def _is_rest_unsure(classifier: Record, distance_cm: int) -> bool:
    is_recent = classifier.motion == RESTING and classifier.since_moved_ms < _UNSURE_REST_MS
    return bool(is_recent and distance_cm < _UNSURE_REST_CM and is_poor(classifier))


@inlined
def _compute_walk_ms(reach: Record, config: Record, clear_cm: int) -> int:
    return int(1000 * (10 * clear_cm - reach.worst_case_mm) // config.walk_speed_mm_per_s)


@inlined
def _get_slow_speed_mm_per_s(reach: Record, classifier: Record, config: Record) -> int:
    if classifier.motion == RESTING:
        return int(max(config.graze_speed_mm_per_s // _REST_SPEED_DIVISOR, 1))
    return int(config.graze_speed_mm_per_s * (_LEAVING_PERCENT if reach.leaving else 100) // 100)
