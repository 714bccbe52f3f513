"""The part of a tag that no controller can overrule.

It screens fixes, declares breaches and returns, keeps the welfare caps and schedules reports.
A controller is handed its own state and copies of the rest, so it cannot reach the guard's.
"""

import functools

import numba
import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, called, inlined, new_record, rarely, struct, typed_kernel
from herdtag.tag import events, trial_mode
from herdtag.tag.config import Config
from herdtag.tag.geometry import GEOMETRY_TYPE, MAX_RANGE_CM, Geometry, signed_distance_cm
from herdtag.tag.interface import (
    CONFIG,
    CONTROLLER_TYPE,
    FAILED_FIX,
    FIX,
    INPUT,
    NEW_FENCE,
    NOT_CLOSING,
    SOUND,
    STATE,
    Controller,
    elapsed_ms,
)

# Where the tag believes the cow is. Only INSIDE is ever cued.
UNPLACED, INSIDE, ESCAPED = range(3)

ENTRY_FIXES = 2  # consecutive fixes inside that arm the tag, so that one outlier cannot
MIN_FIX_INTERVAL_MS = 100
MAX_FIX_INTERVAL_MS = 86_400_000
_MINUTE_MS = 60_000
_HOUR_MS = 3_600_000

LIMITS = struct(
    max_accuracy_cm="i4",
    breach_margin_cm="i4",
    breach_fixes="i4",
    bursts_per_episode="i4",
    burst_gap_ms="i4",
    cooldown_ms="i4",
    bursts_per_hour="i4",
    bursts_per_day="i4",
    report_interval_ms="i4",
)

# Bursts are counted by the minute for the hour, and by the hour for the day, which takes a few
# bytes whatever the caps. A slot is cleared only when all of it is out of the sliding window, so a
# cap holds over any window and lifts up to one slot late.
BURST_COUNTS = struct(counted_to_ms="i8", by_minute=("u2", 61), by_hour=("u2", 25))

TAG = struct(
    # Times are milliseconds since the tag started, added up from the clock's steps.
    now_ms="i8",
    last_fix_ms="i8",
    next_fix_ms="i8",
    next_report_ms="i8",
    silent_until_ms="i8",
    carried_until_ms="i8",
    clock_ms="u4",
    place="u1",
    fixes_inside="u1",
    fixes_outside="u1",
    episode_bursts="u1",  # 0 when no episode is open
    carried_bursts="u1",  # of a cancelled episode: they count in one begun by carried_until_ms
    limits=LIMITS,
    burst_counts=BURST_COUNTS,
    trial=trial_mode.TRIAL,
    # The controller's side.
    state=STATE,
    config=CONFIG,
    given=INPUT,
)


def init_tag(config: Config, clock_ms: int = 0, seed: int = 1) -> Record:
    """Return the state of a tag that has just been switched on, when its clock read `clock_ms`.

    `seed` decides which episodes are shams.
    """
    limits, controller_config, trial_config = _integer_settings(config)
    rng_state = (seed * 0x9E3779B1) % (2**32 - 1) + 1
    return new_record(
        TAG,
        last_fix_ms=-1,
        next_report_ms=limits["report_interval_ms"],
        clock_ms=clock_ms,
        limits=limits,
        config=controller_config,
        trial=new_record(trial_mode.TRIAL, config=trial_config, rng_state=rng_state),
    )


@functools.lru_cache(maxsize=256)
def _integer_settings(config: Config) -> list[Record]:
    return [config.as_record(dtype) for dtype in (LIMITS, CONFIG, trial_mode.TRIAL_CONFIG)]


@inlined
def handle(tag: Record, fence: Geometry, controller: Controller) -> int:
    """Act on the input in `tag.given`, and return the bits of what the tag did."""
    given = tag.given
    step_ms = elapsed_ms(given.clock_ms, tag.clock_ms)
    if step_ms > 0:
        tag.clock_ms = given.clock_ms
        tag.now_ms += step_ms
    if given.kind == FIX and (step_ms < 0 or tag.now_ms == tag.last_fix_ms):
        return events.REJECTED

    event_bits = 0
    if given.kind == FIX and not _is_usable(given, tag.limits):
        given.kind = FAILED_FIX
        event_bits = events.REJECTED
    elif given.kind == FIX:
        tag.last_fix_ms = tag.now_ms
        given.distance_cm = signed_distance_cm(fence, given.x_cm, given.y_cm)
        event_bits = _update_place(tag, given.distance_cm)
    elif given.kind == NEW_FENCE:
        event_bits = _reset_place(tag, fence.edge_count > 0)

    if tag.trial.score_at_ms:
        event_bits |= trial_mode.score_burst(tag.trial, tag.now_ms, given)

    given.silent_ms = max(tag.silent_until_ms - tag.now_ms, 0)
    given.episode_bursts = tag.episode_bursts
    given.armed = tag.place == INSIDE
    kind, distance_cm = given.kind, given.distance_cm  # read now: the controller could change them
    advice, interval_ms = controller(tag.state, tag.config, fence, given)
    if advice == SOUND and kind == FIX and tag.place == INSIDE and fence.edge_count > 0:
        event_bits |= try_burst(tag, distance_cm)
    elif tag.episode_bursts > 0 and advice == NOT_CLOSING:
        event_bits |= _end_episode(tag, events.TURNED)

    if interval_ms >= 0 or kind in (FIX, FAILED_FIX):
        interval_ms = min(max(interval_ms, MIN_FIX_INTERVAL_MS), MAX_FIX_INTERVAL_MS)
        tag.next_fix_ms = tag.now_ms + interval_ms
    if tag.trial.score_at_ms > tag.now_ms:
        tag.next_fix_ms = min(tag.next_fix_ms, tag.trial.score_at_ms)
    return event_bits | _schedule_report(tag, event_bits)


@inlined
def _is_usable(fix: Record, limits: Record) -> bool:
    in_range = (
        -MAX_RANGE_CM <= fix.x_cm <= MAX_RANGE_CM and -MAX_RANGE_CM <= fix.y_cm <= MAX_RANGE_CM
    )
    return bool(in_range and 0 <= fix.accuracy_cm <= limits.max_accuracy_cm)


@inlined
def _update_place(tag: Record, distance_cm: int) -> int:
    """Update where the cow is, from one good fix."""
    is_outside = distance_cm < -tag.limits.breach_margin_cm
    tag.fixes_outside = min(tag.fixes_outside + 1, 255) if is_outside else 0
    if tag.place != ESCAPED and tag.fixes_outside >= tag.limits.breach_fixes:
        tag.place = ESCAPED
        tag.fixes_inside = 0
        return events.BREACH | _end_episode(tag, events.BREACH)
    if tag.place != INSIDE:
        tag.fixes_inside = tag.fixes_inside + 1 if distance_cm >= 0 else 0
        if tag.fixes_inside >= ENTRY_FIXES:
            was_escaped = tag.place == ESCAPED
            tag.place = INSIDE
            return events.RETURNED if was_escaped else 0
    return 0


@inlined
def _reset_place(tag: Record, has_fence: bool) -> int:
    """Start afresh under a new fence. An escape stands until the cow is seen inside it."""
    if tag.place == INSIDE or not has_fence:
        tag.place = UNPLACED
    tag.fixes_inside = tag.fixes_outside = 0
    return cancel_episode(tag, tag.now_ms)


@called
def try_burst(tag: Record, distance_cm: int) -> int:
    """Start a burst, unless a silence or a cap forbids it. Return the bits of what happened."""
    rarely()
    limits = tag.limits
    if tag.now_ms < tag.silent_until_ms:
        return 0
    if tag.episode_bursts == 0 and tag.now_ms >= tag.carried_until_ms:
        tag.carried_bursts = 0
    if tag.episode_bursts + tag.carried_bursts >= limits.bursts_per_episode:
        # Only now has the cow had time to respond to the last burst.
        tag.silent_until_ms = tag.now_ms + limits.cooldown_ms
        return _end_episode(tag, events.CUE_IGNORED)
    if not count_burst(tag.burst_counts, tag.now_ms, limits.bursts_per_hour, limits.bursts_per_day):
        return _end_episode(tag, events.CAPPED)
    tag.episode_bursts += 1
    tag.silent_until_ms = tag.now_ms + limits.burst_gap_ms
    return trial_mode.start_burst(tag.trial, tag.now_ms, distance_cm, tag.episode_bursts == 1)


@inlined
def count_burst(burst_counts: Record, now_ms: int, per_hour: int, per_day: int) -> bool:
    """Count one more burst, if both caps allow it. Return whether they did."""
    in_hour = _slide_window(
        burst_counts.by_minute, burst_counts.counted_to_ms // _MINUTE_MS, now_ms // _MINUTE_MS
    )
    in_day = _slide_window(
        burst_counts.by_hour, burst_counts.counted_to_ms // _HOUR_MS, now_ms // _HOUR_MS
    )
    burst_counts.counted_to_ms = now_ms
    if in_hour >= per_hour or in_day >= per_day:
        return False
    burst_counts.by_minute[now_ms // _MINUTE_MS % len(burst_counts.by_minute)] += 1
    burst_counts.by_hour[now_ms // _HOUR_MS % len(burst_counts.by_hour)] += 1
    return True


@inlined
def _slide_window(counts: Records, last_slot: int, slot: int) -> int:
    """Clear the slots that have begun since `last_slot`, and return the sum of all."""
    for step in range(min(slot - last_slot, len(counts))):
        counts[(slot - step) % len(counts)] = 0
    total = 0
    for position in range(len(counts)):
        total += counts[position]
    return total


@inlined
def _end_episode(tag: Record, cause: int) -> int:
    if tag.episode_bursts == 0:
        return 0
    tag.episode_bursts = tag.carried_bursts = 0
    return cause | events.EPISODE_ENDED


@inlined
def cancel_episode(tag: Record, now_ms: int) -> int:
    """End any open episode, and count its bursts in one that begins within a cool-down."""
    if tag.episode_bursts == 0:
        return 0
    tag.carried_bursts += tag.episode_bursts
    tag.carried_until_ms = now_ms + tag.limits.cooldown_ms
    tag.episode_bursts = 0
    return events.CANCELLED | events.EPISODE_ENDED


@inlined
def _schedule_report(tag: Record, event_bits: int) -> int:
    if tag.now_ms >= tag.next_report_ms:
        interval_ms = tag.limits.report_interval_ms
        tag.next_report_ms = (tag.now_ms // interval_ms + 1) * interval_ms
        return events.UPLINK
    return events.UPLINK if event_bits & events.REPORTED_AT_ONCE else 0


@typed_kernel(
    numba.from_dtype(TAG),
    GEOMETRY_TYPE,
    CONTROLLER_TYPE,
    numba.from_dtype(INPUT)[::1],
    numba.int32[::1],
)
def replay(
    tag: Record,
    fence: Geometry,
    controller: Controller,
    inputs: Records,
    event_bits: NDArray[np.int32],
) -> None:
    """Hand the tag each input in turn, and write what it did to `event_bits`."""
    for number in range(len(inputs)):
        tag.given = inputs[number]
        event_bits[number] = handle(tag, fence, controller)
