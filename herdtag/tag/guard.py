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
from herdtag.tag.dose import DOSE, take_burst
from herdtag.tag.geometry import GEOMETRY_TYPE, REACH_CM, Geometry, signed_distance_cm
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

# Where the tag believes she is. Only INSIDE is ever cued.
UNPLACED, INSIDE, ESCAPED = range(3)

ENTRY_FIXES = 2  # fixes running inside that place her there, so that one stray fix cannot
MIN_FIX_INTERVAL_MS = 100
MAX_FIX_INTERVAL_MS = 86_400_000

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

TAG = struct(
    # Times are milliseconds since the tag started, added up from the clock's steps.
    now_ms="i8",
    last_fix_ms="i8",
    next_fix_ms="i8",
    next_report_ms="i8",
    silent_until_ms="i8",
    clock_ms="u4",
    place="u1",
    fixes_inside="u1",
    fixes_outside="u1",
    episode_bursts="u1",  # 0 when no episode is open
    limits=LIMITS,
    dose=DOSE,
    trial=trial_mode.TRIAL,
    # The controller's side.
    state=STATE,
    config=CONFIG,
    given=INPUT,
)


def new_tag(config: Config, clock_ms: int = 0, seed: int = 1) -> Record:
    """Return the state of a tag that has just been switched on, when its clock read `clock_ms`.

    `seed` decides which episodes are shams.
    """
    limits, controller_config, trial_config = _integer_settings(config)
    dice = (seed * 0x9E3779B1) % (2**32 - 1) + 1
    return new_record(
        TAG,
        last_fix_ms=-1,
        next_report_ms=limits["report_interval_ms"],
        clock_ms=clock_ms,
        limits=limits,
        config=controller_config,
        trial=new_record(trial_mode.TRIAL, config=trial_config, dice=dice),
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

    done = 0
    if given.kind == FIX and not _is_usable(given, tag.limits):
        given.kind = FAILED_FIX
        done = events.REJECTED
    elif given.kind == FIX:
        tag.last_fix_ms = tag.now_ms
        given.distance_cm = signed_distance_cm(fence, given.x_cm, given.y_cm)
        done = _place(tag, given.distance_cm)
    elif given.kind == NEW_FENCE:
        done = _forget_place(tag, fence.edge_count > 0)

    if tag.trial.score_at_ms:
        done |= trial_mode.score(tag.trial, tag.now_ms, given)

    given.silent_ms = max(tag.silent_until_ms - tag.now_ms, 0)
    given.episode_bursts = tag.episode_bursts
    given.armed = tag.place == INSIDE
    kind, distance_cm = given.kind, given.distance_cm  # read now: the controller could change them
    advice, interval_ms = controller(tag.state, tag.config, fence, given)
    if advice == SOUND and kind == FIX and tag.place == INSIDE and fence.edge_count > 0:
        done |= _try_burst(tag, distance_cm)
    elif tag.episode_bursts > 0 and advice == NOT_CLOSING:
        done |= _end_episode(tag, events.TURNED)

    if interval_ms >= 0 or kind in (FIX, FAILED_FIX):
        interval_ms = min(max(interval_ms, MIN_FIX_INTERVAL_MS), MAX_FIX_INTERVAL_MS)
        tag.next_fix_ms = tag.now_ms + interval_ms
    if tag.trial.score_at_ms > tag.now_ms:
        tag.next_fix_ms = min(tag.next_fix_ms, tag.trial.score_at_ms)
    return done | _report(tag, done)


@inlined
def _is_usable(fix: Record, limits: Record) -> bool:
    in_reach = -REACH_CM <= fix.x_cm <= REACH_CM and -REACH_CM <= fix.y_cm <= REACH_CM
    return bool(in_reach and 0 <= fix.accuracy_cm <= limits.max_accuracy_cm)


@inlined
def _place(tag: Record, distance_cm: int) -> int:
    """Update where she is, from one good fix."""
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
def _forget_place(tag: Record, has_fence: bool) -> int:
    """Start afresh under a new fence. An escape stands until she is seen inside it."""
    if tag.place == INSIDE or not has_fence:
        tag.place = UNPLACED
    tag.fixes_inside = tag.fixes_outside = 0
    return _end_episode(tag, events.CANCELLED)


@called
def _try_burst(tag: Record, distance_cm: int) -> int:
    rarely()
    limits = tag.limits
    if tag.now_ms < tag.silent_until_ms:
        return 0
    if tag.episode_bursts >= limits.bursts_per_episode:
        # Only now has she had her chance to answer the last burst.
        tag.silent_until_ms = tag.now_ms + limits.cooldown_ms
        return _end_episode(tag, events.CUE_IGNORED)
    if not take_burst(tag.dose, tag.now_ms, limits.bursts_per_hour, limits.bursts_per_day):
        return _end_episode(tag, events.CAPPED)
    tag.episode_bursts += 1
    tag.silent_until_ms = tag.now_ms + limits.burst_gap_ms
    return trial_mode.note_burst(tag.trial, tag.now_ms, distance_cm, tag.episode_bursts == 1)


@inlined
def _end_episode(tag: Record, cause: int) -> int:
    if tag.episode_bursts == 0:
        return 0
    tag.episode_bursts = 0
    return cause | events.EPISODE_ENDED


@inlined
def _report(tag: Record, done: int) -> int:
    if tag.now_ms >= tag.next_report_ms:
        interval_ms = tag.limits.report_interval_ms
        tag.next_report_ms = (tag.now_ms // interval_ms + 1) * interval_ms
        return events.UPLINK
    return events.UPLINK if done & events.REPORTED_AT_ONCE else 0


@typed_kernel(
    numba.from_dtype(TAG),
    GEOMETRY_TYPE,
    CONTROLLER_TYPE,
    numba.from_dtype(INPUT)[::1],
    numba.int32[::1],
)
def replay(
    tag: Record, fence: Geometry, controller: Controller, inputs: Records, done: NDArray[np.int32]
) -> None:
    """Hand the tag each input in turn, and write what it did to `done`."""
    for number in range(len(inputs)):
        tag.given = inputs[number]
        done[number] = handle(tag, fence, controller)
