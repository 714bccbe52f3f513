"""The predictive controller: sleep while she cannot reach the zone; cue only a sure approach.

`tracker` says where she is going, and `lookout` how far she may have got. The constants here and
there were tuned in simulation, on other seeds than those that the docs report.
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
from herdtag.tag.kalman import ONE, times

# The tracker's surprise at which a step is a walk.
_WALK_GATE = 160
_EXPECTED_WALK_GATE = 35
_SURE_WALK_GATE = 70  # enough to cue on

_DEAFNESS_BURSTS = 8  # her deafness is an average over about this many

# The approach that earns a walker a cue, in percent of the fastest walk.
_WALKER_PERCENT = 10
_WALKER_EXTRA_AT_EDGE_PERCENT = 35

# The same for a grazer, in percent of the fastest grazing.
_DEAF_AT_EDGE_PERCENT = 18
_DEAF_AT_LINE_PERCENT = -8  # about to be lost, she is cued unless she is plainly leaving
_RESTING_EXTRA_PERCENT = 18
_DOUBTED_EXTRA_PERCENT = 8
_ALONG_EXTRA_PERCENT = 35  # of her speed along the fence, from which a small turn takes her away
_NEVER_ENOUGH = 1 << 30  # for a cow who is surely at rest

# The retreat at which fixes may ease off, in percent of the fastest grazing or walk.
_LEAVING_PERCENT = 20
_WALKING_OFF_PERCENT = 40
_RETURN_SPEED_PERCENT = 40  # of the fastest walk: an escaped cow may be met late

_QUICK_RETRIES = 4  # after these, each failed fix doubles the wait
_ANSWER_MS = 2000  # beyond the least gap, for a grazer's answer to a burst to show
_RETREAT_MS = 12_000  # a walk reported this soon after a burst is her answer to it
_LEAVER_INTERVAL_MS = 15_000
_OUTSIDE_INTERVAL_MS = 10_000
_FASTEST_MM_PER_S = 50_000
_SMOOTHING_MS = 1500  # a shorter step of a walk is mostly GPS error
_LONGEST_WALK_STEP_MS = 30_000  # over a longer gap, she may have walked only at the end


@hot_kernel
def predictive(state: Record, config: Record, fence: Geometry, given: Record) -> tuple[int, int]:
    """Return advice, and the time until the next fix."""
    mind = state.predictive
    passed_ms = max(elapsed_ms(given.clock_ms, mind.clock_ms), 0)
    mind.clock_ms = given.clock_ms
    mind.since_burst_ms = min(mind.since_burst_ms + passed_ms, reachability.LONG_MS)
    reachability.pass_time(mind.lookout, config, passed_ms)

    if given.kind == FIX:
        mind.failed_fixes = 0
        advice = _take_fix(mind, config, fence, given)
        if advice == SOUND and given.armed and given.silent_ms == 0:
            mind.since_burst_ms = 0
            answer_ms = 0 if mind.lookout.walk_seen else times(_ANSWER_MS, ONE - mind.deafness)
            return advice, config.burst_gap_ms + answer_ms
        return advice, _wait_ms(mind, config, given)
    if given.kind == FAILED_FIX:
        mind.failed_fixes = min(mind.failed_fixes + 1, 20)
        wait_ms = config.near_interval_ms << max(mind.failed_fixes - _QUICK_RETRIES, 0)
        return WAIT, min(wait_ms, max(config.outside_interval_ms, config.near_interval_ms))
    if given.kind == NEW_FENCE:
        mind.distance_cm = 0
        return WAIT, 0
    if given.kind == MOTION:
        if RESTING in (given.motion, mind.lookout.motion):  # what was known of her way is stale
            mind.track.east_mm_per_s = mind.track.north_mm_per_s = 0
        reachability.hear_report(mind.lookout, config, given.motion)
        if mind.has_track and mind.failed_fixes == 0:
            return WAIT, _wait_ms(mind, config, given)
    return WAIT, KEEP_SCHEDULE


@inlined
def _take_fix(mind: Record, config: Record, fence: Geometry, fix: Record) -> int:
    is_sure = _follow(mind, config, fix)
    filtered_cm, closing, along = kalman.approach(mind.track, fence)
    walks = mind.lookout.walk_seen
    if not walks:
        mind.closing_mm_per_s = closing
    if fix.episode_bursts > mind.episode_bursts:  # the last fix earned a burst
        ignored = 0 if walks and mind.closing_mm_per_s < 0 else ONE
        mind.deafness += (ignored - mind.deafness) // _DEAFNESS_BURSTS
    mind.distance_cm = fix.distance_cm
    is_leaving = closing < -config.graze_speed_mm_per_s * _LEAVING_PERCENT // 100
    reachability.start_from_fix(mind.lookout, is_leaving)

    room = ONE * min(max(filtered_cm, 0), config.warning_cm) // max(config.warning_cm, 1)
    if walks:
        enough, too_little = _walker_threshold(mind, config, room), 0
    else:
        enough = too_little = _grazer_threshold(mind, config, room, along)
        is_sure = not _is_answering(mind)
    in_zone = (
        max(fix.distance_cm, filtered_cm) >= 0
        and min(fix.distance_cm, filtered_cm) <= config.warning_cm
    )
    mind.episode_bursts = fix.episode_bursts
    if mind.closing_mm_per_s > enough and in_zone and is_sure:
        return SOUND
    if mind.closing_mm_per_s < too_little or filtered_cm > 2 * config.warning_cm:
        mind.episode_bursts = 0
        return NOT_CLOSING
    return WAIT


@inlined
def _follow(mind: Record, config: Record, fix: Record) -> bool:
    """Decide whether she is walking, and if so how fast she closes. Return whether that is sure."""
    watch, gap_ms = mind.lookout, mind.lookout.since_fix_ms
    if not mind.has_track:
        kalman.restart(mind.track, config, fix)
        mind.has_track = watch.walk_presumed = True
        watch.walk_seen = False
        mind.deafness = ONE // 4
        return False

    was_walking = watch.walk_seen
    gate = _EXPECTED_WALK_GATE if reachability.may_be_walking(watch) else _WALK_GATE
    surprise, spread_mm2 = kalman.update(mind.track, config, fix, gap_ms, gate)
    least_walk_mm2 = 4 * _EXPECTED_WALK_GATE * spread_mm2 // 10  # twice as far as the gate
    too_soon_to_tell = was_walking and not reachability.walk_would_show(
        config, gap_ms, least_walk_mm2
    )
    if surprise <= gate and not too_soon_to_tell:
        reachability.see_no_walk(watch, config, least_walk_mm2)
        return False

    kalman.restart(mind.track, config, fix)
    reachability.see_walk(watch, config)
    step_ms = min(max(gap_ms, 1), _LONGEST_WALK_STEP_MS)
    closing = 10_000 * (mind.distance_cm - fix.distance_cm) // step_ms
    closing = min(max(closing, -_FASTEST_MM_PER_S), _FASTEST_MM_PER_S)
    if was_walking:
        closing += (mind.closing_mm_per_s - closing) * _SMOOTHING_MS // (step_ms + _SMOOTHING_MS)
    mind.closing_mm_per_s = closing
    return bool(was_walking or surprise > _SURE_WALK_GATE)


@inlined
def _walker_threshold(mind: Record, config: Record, room: int) -> int:
    """Return the approach that earns a cue. `room` falls from 1 at the zone's edge to 0."""
    extra_percent = times(times(_WALKER_EXTRA_AT_EDGE_PERCENT, room), ONE - mind.deafness)
    return int(config.walk_speed_mm_per_s * (_WALKER_PERCENT + extra_percent) // 100)


@inlined
def _grazer_threshold(mind: Record, config: Record, room: int, along: int) -> int:
    """A cow who heeds bursts can be left until her approach is plain. A deaf one needs many."""
    watch, speed = mind.lookout, config.graze_speed_mm_per_s
    at_edge = times(config.sure_closing_mm_per_s, ONE - mind.deafness)
    at_edge += times(speed * _DEAF_AT_EDGE_PERCENT // 100, mind.deafness)
    at_edge += along * _ALONG_EXTRA_PERCENT // 100
    at_line = times(speed * _DEAF_AT_LINE_PERCENT // 100, mind.deafness)
    enough = at_line + times(at_edge - at_line, room)
    if watch.motion != RESTING:
        extra_percent = _DOUBTED_EXTRA_PERCENT if reachability.doubt_left_ms(watch) else 0
    elif watch.since_report_ms <= 2 * config.doubt_ms:
        extra_percent = _RESTING_EXTRA_PERCENT
    else:
        return _NEVER_ENOUGH
    return int(enough + speed * extra_percent // 100)


@inlined
def _is_answering(mind: Record) -> bool:
    watch = mind.lookout
    just_set_off = watch.since_report_ms < mind.since_burst_ms < _RETREAT_MS
    return bool(just_set_off and not reachability.is_calm(watch.motion))


@inlined
def _wait_ms(mind: Record, config: Record, given: Record) -> int:
    watch = mind.lookout
    if not given.armed:
        wait_ms = _unarmed_wait_ms(mind, config)
    elif reachability.may_be_walking(watch):
        least_ms = _walker_interval_ms(mind, config) - watch.since_fix_ms
        wait_ms = max(reachability.walker_wait_ms(watch, config, mind.distance_cm), least_ms)
    else:
        wait_ms = reachability.calm_wait_ms(watch, config, mind.distance_cm)
    # While no burst can sound, a fix serves only to find a breach.
    wait_ms = max(wait_ms, min(given.silent_ms, config.outside_interval_ms))
    return int(max(min(wait_ms, config.idle_interval_ms - watch.since_fix_ms), 0))


@inlined
def _walker_interval_ms(mind: Record, config: Record) -> int:
    watch = mind.lookout
    leaving_speed = config.walk_speed_mm_per_s * _WALKING_OFF_PERCENT // 100
    if watch.walk_seen and mind.closing_mm_per_s < -leaving_speed:
        return int(max(_LEAVER_INTERVAL_MS, config.near_interval_ms))
    is_news = watch.since_report_ms < watch.since_fix_ms
    if is_news or (watch.walk_seen and mind.closing_mm_per_s > 0):
        return int(config.near_interval_ms)
    return int(max(config.burst_gap_ms, config.near_interval_ms))


@inlined
def _unarmed_wait_ms(mind: Record, config: Record) -> int:
    """The guard cues no cow until it has seen her inside, and she may be fetched at any time."""
    watch = mind.lookout
    if mind.distance_cm >= 0:
        return int(config.near_interval_ms - watch.since_fix_ms)
    clear_mm = -10 * mind.distance_cm - watch.likely_reach_mm
    wait_ms = 1000 * clear_mm // (config.walk_speed_mm_per_s * _RETURN_SPEED_PERCENT // 100)
    wait_ms = min(wait_ms, config.outside_interval_ms - watch.since_fix_ms)
    return int(max(wait_ms, _OUTSIDE_INTERVAL_MS - watch.since_fix_ms))
