"""Bound how far a cow may have gone since the last fix, and so how long the receiver may sleep.

An accelerometer misclassifies in spells, and each begins with a change of report. So a new
report is in doubt, and may hide a walk, until it has lasted `doubt_ms` or has changed back. A
report of walking stays in doubt. "Slow" means resting or grazing.
"""

from herdtag.jit import Record, inlined
from herdtag.tag.interface import GRAZING, RESTING

MAX_ELAPSED_MS = 1 << 30

_MAX_REACH_MM = 1 << 30
_REPORT_DELAY_MS = 5000  # a walk has lasted this long before it is reported
_REST_SPEED_DIVISOR = 8  # of grazing speed, in case a report of rest is wrong
_LEAVING_PERCENT = 70  # of grazing speed, for a cow that must first turn round
_DOUBTED_LINE_PERCENT = 25  # of the zone's width: a hidden walk is rare, so may be found late
_GRAZING_LEAD_CM = 100  # wake before the zone, to have a velocity estimate on entry


@inlined
def advance(reach: Record, config: Record, elapsed_ms: int) -> None:
    """Add the distance that the cow could have covered in this time."""
    is_walking = may_be_walking(reach)
    doubted_ms = elapsed_ms if is_walking else min(get_doubt_left_ms(reach), elapsed_ms)
    slow_mm = _get_slow_speed_mm_per_s(reach, config) * (elapsed_ms - doubted_ms) // 1000
    nominal_speed = config.walk_speed_mm_per_s if is_walking else config.graze_speed_mm_per_s
    nominal_step_mm = slow_mm + nominal_speed * doubted_ms // 1000
    worst_step_mm = slow_mm + config.walk_speed_mm_per_s * doubted_ms // 1000
    reach.nominal_mm = min(reach.nominal_mm + nominal_step_mm, _MAX_REACH_MM)
    reach.worst_case_mm = min(reach.worst_case_mm + worst_step_mm, _MAX_REACH_MM)
    reach.doubt_ms = max(reach.doubt_ms - elapsed_ms, 0)
    reach.since_fix_ms = min(reach.since_fix_ms + elapsed_ms, MAX_ELAPSED_MS)
    reach.since_report_ms = min(reach.since_report_ms + elapsed_ms, MAX_ELAPSED_MS)


@inlined
def on_motion_report(reach: Record, config: Record, motion: int) -> None:
    """Handle a change of report from the accelerometer."""
    if get_doubt_left_ms(reach) == 0:
        reach.confirmed_motion = reach.motion
    if is_slow(reach.motion) and is_slow(motion):
        reach.doubt_ms = 0 if motion == reach.confirmed_motion else config.doubt_ms
        if not may_be_walking(reach):  # no walk was hidden, or it would be reported now
            reach.worst_case_mm = reach.nominal_mm
    else:  # a walk begins; or ends, unless this is where the report goes wrong
        reach.walk_assumed = True
        reach.doubt_ms = 0
        if not is_slow(motion):
            unreported_ms = min(_REPORT_DELAY_MS, reach.since_fix_ms)
            reach_mm = reach.worst_case_mm + config.walk_speed_mm_per_s * unreported_ms // 1000
            reach.worst_case_mm = min(reach_mm, _MAX_REACH_MM)
        reach.nominal_mm = reach.worst_case_mm
    reach.motion = motion
    reach.since_report_ms = 0


@inlined
def on_walk_detected(reach: Record, config: Record) -> None:
    """Handle a fix that shows a walk."""
    if not is_slow(reach.motion):
        reach.walk_assumed = True
    elif reach.walk_detected and reach.since_report_ms > reach.since_fix_ms:
        reach.doubt_ms = config.doubt_ms  # the report is wrong
    reach.walk_detected = True


@inlined
def on_no_walk_detected(reach: Record, config: Record, min_walk_mm2: int) -> None:
    """Handle a fix that shows no walk. It rules one out only if a walk would have shown."""
    reach.walk_detected = False
    since_change_ms = min(reach.since_fix_ms, reach.since_report_ms + _REPORT_DELAY_MS)
    if is_walk_detectable(config, since_change_ms, min_walk_mm2):
        reach.walk_assumed = False


@inlined
def is_walk_detectable(config: Record, duration_ms: int, min_walk_mm2: int) -> bool:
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
    clear_mm = 10 * (distance_cm - config.warning_cm) - reach.worst_case_mm
    return int(1000 * clear_mm // config.walk_speed_mm_per_s)


@inlined
def compute_slow_wait_ms(reach: Record, config: Record, distance_cm: int) -> int:
    """Return how long the receiver may sleep while the cow is thought to be resting or grazing."""
    min_wait_ms = config.graze_interval_ms - reach.since_fix_ms
    doubt_ms, speed = get_doubt_left_ms(reach), _get_slow_speed_mm_per_s(reach, config)
    clear_mm = 10 * (distance_cm - config.warning_cm - _GRAZING_LEAD_CM) - reach.nominal_mm
    wait_ms = 1000 * clear_mm // config.graze_speed_mm_per_s
    if wait_ms > doubt_ms:
        wait_ms = doubt_ms + (wait_ms - doubt_ms) * config.graze_speed_mm_per_s // speed
    if doubt_ms == 0:
        floor_ms = config.graze_interval_ms * config.graze_speed_mm_per_s // speed
        return int(max(wait_ms, floor_ms - reach.since_fix_ms))

    line_cm = config.warning_cm * _DOUBTED_LINE_PERCENT // 100
    clear_mm = 10 * (distance_cm - line_cm) - reach.worst_case_mm
    hidden_walk_ms = 1000 * clear_mm // config.walk_speed_mm_per_s
    if hidden_walk_ms < doubt_ms:
        wait_ms = min(wait_ms, hidden_walk_ms)
    return int(max(wait_ms, min_wait_ms))


@inlined
def may_be_walking(reach: Record) -> bool:
    """Return whether GPS or the accelerometer suggests a walk, and nothing has ruled it out."""
    return bool(reach.walk_detected or reach.walk_assumed)


@inlined
def get_doubt_left_ms(reach: Record) -> int:
    """Return how much longer a walk could begin with no change of report."""
    return int(reach.doubt_ms) if is_slow(reach.motion) else MAX_ELAPSED_MS


@inlined
def is_slow(motion: int) -> bool:
    """Return whether a report is of rest or grazing. With no report, a walk is possible."""
    return motion in (RESTING, GRAZING)


@inlined
def _get_slow_speed_mm_per_s(reach: Record, config: Record) -> int:
    if reach.motion == RESTING:
        return int(config.graze_speed_mm_per_s // _REST_SPEED_DIVISOR)
    return int(config.graze_speed_mm_per_s * (_LEAVING_PERCENT if reach.leaving else 100) // 100)
