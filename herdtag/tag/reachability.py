"""How far a cow may have gone since her last fix, and so how long the receiver may sleep.

An accelerometer goes wrong in spells, and each begins with a change of report. So after a change
she may be walking, whatever it says, until the report has stood for `doubt_ms` or has gone back to
what it was. While it says that she walks, that doubt never ends.
"""

from herdtag.jit import Record, inlined
from herdtag.tag.interface import GRAZING, RESTING

LONG_MS = 1 << 30

_FAR_MM = 1 << 30
_REPORT_DELAY_MS = 5000  # she has walked this long before it is reported
_REST_SLOWER = 8  # a resting cow is allowed grazing speed over this, in case she is not resting
_LEAVING_PERCENT = 70  # of grazing speed, for a cow who would first have to turn round
_DOUBTED_LINE_PERCENT = 25  # of the zone's width: a hidden walk is rare, and may be met late
_GRAZER_LEAD_CM = 100  # start outside the zone, to know her way by the time she enters


@inlined
def pass_time(lookout: Record, config: Record, elapsed_ms: int) -> None:
    """Add what she could have covered in this time."""
    walks = may_be_walking(lookout)
    doubted_ms = elapsed_ms if walks else min(doubt_left_ms(lookout), elapsed_ms)
    calm_mm = _calm_speed(lookout, config) * (elapsed_ms - doubted_ms) // 1000
    likely_speed = config.walk_speed_mm_per_s if walks else config.graze_speed_mm_per_s
    likely_mm = calm_mm + likely_speed * doubted_ms // 1000
    doubted_mm = calm_mm + config.walk_speed_mm_per_s * doubted_ms // 1000
    lookout.likely_reach_mm = min(lookout.likely_reach_mm + likely_mm, _FAR_MM)
    lookout.doubted_reach_mm = min(lookout.doubted_reach_mm + doubted_mm, _FAR_MM)
    lookout.doubt_ms = max(lookout.doubt_ms - elapsed_ms, 0)
    lookout.since_fix_ms = min(lookout.since_fix_ms + elapsed_ms, LONG_MS)
    lookout.since_report_ms = min(lookout.since_report_ms + elapsed_ms, LONG_MS)


@inlined
def hear_report(lookout: Record, config: Record, motion: int) -> None:
    """Take a change of report from the accelerometer."""
    if doubt_left_ms(lookout) == 0:
        lookout.trusted_motion = lookout.motion
    if is_calm(lookout.motion) and is_calm(motion):
        lookout.doubt_ms = 0 if motion == lookout.trusted_motion else config.doubt_ms
        if not may_be_walking(lookout):  # no walk was hidden, or it would be reported now
            lookout.doubted_reach_mm = lookout.likely_reach_mm
    else:  # a walk begins; or ends, unless this is where the report goes wrong
        lookout.walk_presumed = True
        lookout.doubt_ms = 0
        if not is_calm(motion):
            unreported_ms = min(_REPORT_DELAY_MS, lookout.since_fix_ms)
            reach_mm = lookout.doubted_reach_mm + config.walk_speed_mm_per_s * unreported_ms // 1000
            lookout.doubted_reach_mm = min(reach_mm, _FAR_MM)
        lookout.likely_reach_mm = lookout.doubted_reach_mm
    lookout.motion = motion
    lookout.since_report_ms = 0


@inlined
def see_walk(lookout: Record, config: Record) -> None:
    """Learn from a fix that she is walking."""
    if not is_calm(lookout.motion):
        lookout.walk_presumed = True
    elif lookout.walk_seen and lookout.since_report_ms > lookout.since_fix_ms:
        lookout.doubt_ms = config.doubt_ms  # the report is wrong
    lookout.walk_seen = True


@inlined
def see_no_walk(lookout: Record, config: Record, least_walk_mm2: int) -> None:
    """Learn from a fix that she has not walked, if a walk would have shown in it."""
    lookout.walk_seen = False
    since_change_ms = min(lookout.since_fix_ms, lookout.since_report_ms + _REPORT_DELAY_MS)
    if walk_would_show(config, since_change_ms, least_walk_mm2):
        lookout.walk_presumed = False


@inlined
def walk_would_show(config: Record, for_ms: int, least_walk_mm2: int) -> bool:
    """Return whether a walk this long stands out from grazing and GPS error."""
    walk_mm = min(config.walk_speed_mm_per_s * for_ms // 1000, _FAR_MM)
    return bool(walk_mm * walk_mm > least_walk_mm2)


@inlined
def start_from_fix(lookout: Record, leaving: bool) -> None:
    """Measure from here on. `leaving` is whether she is heading away from the fence."""
    lookout.leaving = leaving
    lookout.since_fix_ms = lookout.likely_reach_mm = lookout.doubted_reach_mm = 0


@inlined
def walker_wait_ms(lookout: Record, config: Record, distance_cm: int) -> int:
    """Return how long a walking cow needs to enter the zone."""
    clear_mm = 10 * (distance_cm - config.warning_cm) - lookout.doubted_reach_mm
    return int(1000 * clear_mm // config.walk_speed_mm_per_s)


@inlined
def calm_wait_ms(lookout: Record, config: Record, distance_cm: int) -> int:
    """Return how long a cow who is not thought to be walking may be left."""
    least_ms = config.graze_interval_ms - lookout.since_fix_ms
    doubt_ms, speed = doubt_left_ms(lookout), _calm_speed(lookout, config)
    clear_mm = 10 * (distance_cm - config.warning_cm - _GRAZER_LEAD_CM) - lookout.likely_reach_mm
    wait_ms = 1000 * clear_mm // config.graze_speed_mm_per_s
    if wait_ms > doubt_ms:
        wait_ms = doubt_ms + (wait_ms - doubt_ms) * config.graze_speed_mm_per_s // speed
    if doubt_ms == 0:
        floor_ms = config.graze_interval_ms * config.graze_speed_mm_per_s // speed
        return int(max(wait_ms, floor_ms - lookout.since_fix_ms))

    line_cm = config.warning_cm * _DOUBTED_LINE_PERCENT // 100
    clear_mm = 10 * (distance_cm - line_cm) - lookout.doubted_reach_mm
    hidden_walk_ms = 1000 * clear_mm // config.walk_speed_mm_per_s
    if hidden_walk_ms < doubt_ms:
        wait_ms = min(wait_ms, hidden_walk_ms)
    return int(max(wait_ms, least_ms))


@inlined
def may_be_walking(lookout: Record) -> bool:
    """Return whether GPS or the accelerometer suggests a walk, and nothing has ruled it out."""
    return bool(lookout.walk_seen or lookout.walk_presumed)


@inlined
def doubt_left_ms(lookout: Record) -> int:
    """Return how much longer a walk could begin with no change of report."""
    return int(lookout.doubt_ms) if is_calm(lookout.motion) else LONG_MS


@inlined
def is_calm(motion: int) -> bool:
    """A tag with no report yet, or no accelerometer, must allow for a walk."""
    return motion in (RESTING, GRAZING)


@inlined
def _calm_speed(lookout: Record, config: Record) -> int:
    if lookout.motion == RESTING:
        return int(config.graze_speed_mm_per_s // _REST_SLOWER)
    return int(config.graze_speed_mm_per_s * (_LEAVING_PERCENT if lookout.leaving else 100) // 100)
