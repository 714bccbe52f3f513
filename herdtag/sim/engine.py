"""The compiled loop: take each cow from one event to the next.

A cow's events are the end of a leg, a check of its true position, being brought back, a fix, a
change in what the accelerometer says, a report, and an uplink. All have times of their own, so
where a run is paused changes nothing. Between them, `schedule` runs the slow processes.
"""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, called, hot_kernel, inlined, rarely, struct, typed_kernel
from herdtag.sim import (
    accelerometer,
    battery,
    ephemeris,
    gps,
    link,
    log,
    movement,
    recovery,
    schedule,
    social_herd,
    streams,
    truth,
    uplinks,
    weather,
)
from herdtag.sim.clock import DAY_MS, NEVER_MS
from herdtag.sim.land import moves, walking
from herdtag.sim.land.records import LAND, NO_TABLES, WIRE, Tables
from herdtag.tag import events, guard, interface, standard
from herdtag.tag.geometry import GEOMETRY_TYPE, Geometry
from herdtag.tag.interface import CONTROLLER_TYPE, Controller

TALLY = struct(
    cues="i8",
    shams="i8",
    false_cues="i8",
    responses="i8",
    turned="i8",
    given_up="i8",
    capped="i8",
    cancelled="i8",
    broke_through="i8",  # episodes that ended in a breach
    breaches="i8",
    returns="i8",
    true_breaches="i8",
    brought_back="i8",
    rejected_fixes="i8",
    reports="i8",
    trial_frames="i8",
    health_frames="i8",
    reported_breaches="i8",  # true breaches that the network heard of
    report_delay_ms="i8",  # summed over those
)

COW = struct(
    animal="i8",
    body=movement.BODY,
    truth=truth.TRUTH,
    is_being_returned="?",
    fence="u4",  # among the shapes: what the tag holds
    area="u4",  # and where the cow should be. They differ only on a farm
    errand_ms="i8",  # when the cow next wants water or new ground, or NEVER_MS
    wire_at_odometer_m="f8",  # it cannot come to wire before then
    receiver=gps.RECEIVER,
    ephemeris=ephemeris.EPHEMERIS,
    sensor=accelerometer.SENSOR,
    tag=guard.TAG,
    wake_ms="i8",  # of the tag's next input
    fix_ms="i8",
    new_fence_ms="i8",  # when the tag gets a new fence, or NEVER_MS
    response_stream=streams.STREAM,
    response_odds="f8",  # this cow's odds of responding, over the typical cow's
    bursts_heard="i8",
    memory=recovery.MEMORY,
    queue=uplinks.QUEUE,
    link=link.LINK,
    battery=battery.BATTERY,
    must_switch="?",  # the cell has just run flat, or been recharged
    tally=TALLY,
)

WORLD = struct(
    gait=movement.GAIT,
    pasture=movement.PASTURE,
    gps=gps.GPS_PARAMS,
    ephemeris=ephemeris.EPHEMERIS_PARAMS,
    classifier=accelerometer.CLASSIFIER,
    social=social_herd.SOCIAL_STATE,
    power=battery.POWER_PARAMS,
    link=link.LINK_PARAMS,
    queue=uplinks.QUEUE_PARAMS,
    recovery=recovery.RECOVERY,
    land=LAND,
    uses_accelerometer="?",
    is_standard="?",  # the controller of the present call
    blank_state=interface.STATE,  # a controller's, at switch-on
    herd_size="i8",
    step_end_ms="i8",  # of the schedule's present step
    return_after_ms="i8",
    log_bits="i8",  # the events to write down
    log_rows="i8",
)


@hot_kernel
def init_herds(
    cows: Records,
    worlds: Records,
    fence: Geometry,
    days: Records,
    seeds: NDArray[np.int64],
    animal_sd: NDArray[np.float64],
) -> None:
    """Start each run of a batch. The arrays have a row for each."""
    for run in range(len(worlds)):
        _init_herd(cows[run], worlds[run], fence, days[run], seeds[run], animal_sd[run])


@inlined
def _init_herd(
    cows: Records, world: Record, fence: Geometry, days: Records, seed: int, animal_sd: float
) -> None:
    """Seed each cow's random streams, and place it in the paddock with a full cell."""
    schedule.follow_sun(world.gait, days[0])
    for animal in range(len(cows)):
        cow = cows[animal]
        cow.animal = animal
        streams.seed_stream(cow.body.placement_stream, seed, animal, streams.PLACEMENT)
        streams.seed_stream(cow.body.mode_stream, seed, animal, streams.MODE)
        streams.seed_stream(cow.body.heading_stream, seed, animal, streams.HEADING)
        streams.seed_stream(cow.receiver.stream, seed, animal, streams.GPS)
        streams.seed_stream(cow.sensor.stream, seed, animal, streams.ACCELEROMETER)
        streams.seed_stream(cow.link.stream, seed, animal, streams.RADIO)
        streams.seed_stream(cow.response_stream, seed, animal, streams.TRAITS)
        cow.response_odds = math.exp(animal_sd * streams.normal(cow.response_stream))
        cow.tag.trial.rng_state = 1 + int(streams.uniform(cow.response_stream) * (2**32 - 1))
        streams.seed_stream(cow.response_stream, seed, animal, streams.RESPONSE)
        movement.init_body(cow.body, world.gait)
        movement.place_cow(cow.body, world.pasture, fence, 0)
        gps.init_receiver(cow.receiver, world.gps)
        ephemeris.init_ephemeris(cow.ephemeris, 0)
        accelerometer.init_sensor(cow.sensor, world.classifier, 0)
        battery.init_battery(cow.battery, world.power)
        uplinks.reset(cow.queue, world.queue, 0)
        cow.truth.bring_back_ms = cow.new_fence_ms = cow.errand_ms = NEVER_MS
        cow.wire_at_odometer_m = math.inf


ADVANCE_TYPES = (
    numba.from_dtype(COW)[:, ::1],
    numba.from_dtype(social_herd.MATE)[:, ::1],
    numba.from_dtype(social_herd.CLIQUE)[:, ::1],
    numba.from_dtype(WORLD)[::1],
    numba.from_dtype(weather.DAY)[:, ::1],
    numba.from_dtype(schedule.DAILY)[:, ::1],
    GEOMETRY_TYPE[::1],
    numba.typeof(NO_TABLES),
    CONTROLLER_TYPE,
    numba.float64[::1],
    numba.float64[::1],
    numba.from_dtype(log.ROW)[::1],
    numba.int64,
)


@typed_kernel(*ADVANCE_TYPES)
def advance_herds(
    cows: Records,
    mates: Records,
    cliques: Records,
    worlds: Records,
    days: Records,
    daily: Records,
    shapes: Records,
    tables: Tables,
    controller: Controller,
    p_by_bursts: NDArray[np.float64],
    p_by_fraction: NDArray[np.float64],
    rows: Records,
    until_ms: int,
) -> bool:
    """Process every event up to `until_ms`, and return whether all cows got there.

    The first six arrays have a row for each run. It stops early when `rows` is full or a cow has
    outgrown `p_by_bursts`. See to that, and call it again. Given whole herds, it runs the schedule.
    """
    for run in range(len(worlds)):
        herd, world, is_due = cows[run], worlds[run], True
        while is_due:
            is_due = schedule.next_ms(world) <= until_ms and len(herd) == world.herd_size
            stop_ms = schedule.next_ms(world) if is_due else until_ms
            if not _advance_each(
                herd,
                world,
                shapes,
                tables,
                controller,
                p_by_bursts,
                p_by_fraction,
                daily[run],
                rows,
                stop_ms,
            ):
                return False
            if is_due:
                schedule.run_due(
                    herd, mates[run], cliques[run], world, shapes, tables, days[run], daily[run]
                )
    return True


@hot_kernel
def run_schedule(
    cows: Records,
    mates: Records,
    cliques: Records,
    world: Record,
    shapes: Records,
    tables: Tables,
    days: Records,
    daily: Records,
) -> None:
    """Run what is due at the next common time, for a herd that was brought to it in parts."""
    schedule.run_due(cows, mates, cliques, world, shapes, tables, days, daily)


@inlined
def _advance_each(
    cows: Records,
    world: Record,
    shapes: Records,
    tables: Tables,
    controller: Controller,
    p_by_bursts: NDArray[np.float64],
    p_by_fraction: NDArray[np.float64],
    daily: Records,
    rows: Records,
    until_ms: int,
) -> bool:
    for number in range(len(cows)):
        cow = cows[number]
        while True:
            # Of events at one time, the order is a leg, a check, the tag and the radio.
            truth_ms = min(cow.truth.check_ms, cow.truth.bring_back_ms)
            limit_ms = min(cow.queue.due_ms, until_ms)
            if cow.body.leg_end_ms <= min(min(limit_ms, truth_ms), cow.wake_ms):
                now_ms, happened = cow.body.leg_end_ms, log.LEG
                movement.take_step(cow.body, world.gait)
                motion = movement.MOTION_BY_MODE[cow.body.mode]
                if walking.may_adjust(cow) and walking.adjust_leg(cow, world, shapes, tables):
                    motion = interface.WALKING
                truth.schedule_check(cow.truth, cow.body)
                set_true_motion(cow, world, motion, now_ms)
            elif cow.wake_ms <= min(limit_ms, truth_ms - 1):
                now_ms = cow.wake_ms
                happened = _wake_tag(cow, world, shapes[cow.fence], controller, now_ms)
                if happened & events.CUE:
                    daily[max(now_ms - 1, 0) // DAY_MS].cues += 1
                    happened |= _apply_cue(
                        cow, world, shapes, tables, p_by_bursts, p_by_fraction, now_ms
                    )
            elif truth_ms <= limit_ms:
                now_ms = truth_ms
                happened = _check_truth(cow, world, shapes[cow.area], tables, daily, now_ms)
            elif cow.queue.due_ms <= until_ms:
                now_ms = cow.queue.due_ms
                happened = _send_or_switch(cow, world, shapes, tables, now_ms)
            else:
                break

            if happened & (world.log_bits | events.CUE):
                if happened & world.log_bits:
                    _write_row(rows[world.log_rows], cow, happened, now_ms)
                    world.log_rows += 1
                if world.log_rows == len(rows) or cow.bursts_heard >= len(p_by_bursts):
                    return False
    return True


@inlined
def _check_truth(
    cow: Record, world: Record, area: Geometry, tables: Tables, daily: Records, now_ms: int
) -> int:
    if now_ms == cow.truth.bring_back_ms:
        # The next check moves the cow, so that the log shows where it was found.
        cow.truth.bring_back_ms, cow.truth.check_ms, cow.is_being_returned = NEVER_MS, now_ms, True
        cow.tally.brought_back += 1
        return log.BROUGHT_BACK
    if cow.is_being_returned:
        cow.is_being_returned = False
        pasture = moves.take_back(cow, world.land, tables) if world.land.is_on else world.pasture
        movement.place_cow(cow.body, pasture, area, now_ms)
    if truth.check_position(cow.truth, cow.body, area, now_ms, world.return_after_ms):
        cow.tally.true_breaches += 1
        daily[max(now_ms - 1, 0) // DAY_MS].true_breaches += 1
        uplinks.note_true_breach(cow, now_ms)
        if world.land.is_on:
            moves.count_at_fence(cow, world.land, tables, False, now_ms)
        return log.TRUE_BREACH
    return 0


@inlined
def set_true_motion(cow: Record, world: Record, motion: int, now_ms: int) -> None:
    """Tell the accelerometer what the cow is doing from now."""
    if motion != cow.sensor.true_motion:
        accelerometer.set_true_motion(cow.sensor, world.classifier, motion, now_ms)
        _set_wake(cow)


@inlined
def _wake_tag(
    cow: Record, world: Record, fence: Geometry, controller: Controller, now_ms: int
) -> int:
    if now_ms != cow.fix_ms or now_ms == cow.new_fence_ms or now_ms > cow.ephemeris.stale_from_ms:
        return _wake_between_fixes(cow, world, fence, controller, now_ms)
    given = cow.tag.given
    given.clock_ms = now_ms  # wraps
    x_m, y_m = movement.position_m(cow.body, now_ms)
    gps.take_fix(cow.receiver, world.gps, now_ms, x_m, y_m, given)
    got_fix = given.kind == interface.FIX

    if world.is_standard:  # compiled in, which saves a call through the pointer
        done = guard.handle(cow.tag, fence, standard.step)
    else:
        done = guard.handle(cow.tag, fence, controller)
    cow.fix_ms = gps.arrival_ms(cow.receiver, world.gps, cow.tag.next_fix_ms)
    _follow_ephemeris_advice(cow, world, now_ms)
    _set_wake(cow)
    if done:
        _count(cow, world, done, now_ms)
    return done | log.FIX if got_fix else done


@called
def _wake_between_fixes(
    cow: Record, world: Record, fence: Geometry, controller: Controller, now_ms: int
) -> int:
    rarely()
    if cow.battery.is_flat:  # it will find any new fence when it restarts
        cow.wake_ms = cow.new_fence_ms = NEVER_MS
        return 0
    given = cow.tag.given
    given.clock_ms = now_ms  # wraps
    given.kind = interface.TIMER
    happened = 0
    if now_ms == cow.new_fence_ms:
        given.kind, cow.new_fence_ms = interface.NEW_FENCE, NEVER_MS
    elif cow.sensor.powered and accelerometer.classify(cow.sensor, world.classifier, now_ms):
        given.kind = interface.MOTION
        given.motion = cow.sensor.reported
        happened = log.MOTION
    if now_ms == cow.fix_ms and now_ms > cow.ephemeris.stale_from_ms:
        ephemeris.download(cow.ephemeris, world.ephemeris, now_ms)

    was_due_ms = cow.tag.next_fix_ms
    done = guard.handle(cow.tag, fence, controller)
    due_ms = cow.tag.next_fix_ms
    if due_ms != was_due_ms:
        cow.fix_ms = gps.rescheduled_ms(cow.receiver, world.gps, cow.fix_ms, due_ms, now_ms)
    _follow_ephemeris_advice(cow, world, now_ms)
    cow.fix_ms = max(cow.fix_ms, cow.ephemeris.ready_ms)
    _set_wake(cow)
    _count(cow, world, done, now_ms)
    return done | happened


@inlined
def _follow_ephemeris_advice(cow: Record, world: Record, now_ms: int) -> None:
    is_allowed = cow.tag.state.allow_stale_ephemeris
    if is_allowed != cow.ephemeris.may_go_stale:
        ephemeris.allow_stale(cow.ephemeris, world.ephemeris, is_allowed, now_ms)


@inlined
def _set_wake(cow: Record) -> None:
    due_ms = min(cow.fix_ms, min(cow.tag.next_report_ms, cow.new_fence_ms))
    cow.wake_ms = min(due_ms, accelerometer.next_change_ms(cow.sensor))


@called
def _apply_cue(
    cow: Record,
    world: Record,
    shapes: Records,
    tables: Tables,
    p_by_bursts: NDArray[np.float64],
    p_by_fraction: NDArray[np.float64],
    now_ms: int,
) -> int:
    happened, fence = 0, shapes[cow.fence]
    if world.land.is_on:
        moves.count_at_fence(cow, world.land, tables, True, now_ms)
    if not truth.is_closing(cow.body, fence, now_ms):
        cow.tally.false_cues += 1
        happened |= log.FALSE_CUE
    if world.recovery.is_on:
        typical = recovery.hear_burst(
            cow.memory, world.recovery, p_by_bursts, p_by_fraction, now_ms
        )
    else:
        typical = p_by_bursts[cow.bursts_heard]
    chance = typical * cow.response_odds / (1 + typical * (cow.response_odds - 1))
    if streams.uniform(cow.response_stream) < chance:
        movement.retreat(cow.body, world.gait, fence, now_ms)
        if world.land.is_on:
            walking.put_off_errands(cow, tables.grazers[cow.animal], now_ms)
            walking.keep_off_wire(cow, shapes[WIRE])
        truth.schedule_check(cow.truth, cow.body)
        set_true_motion(cow, world, interface.WALKING, now_ms)
        cow.tally.responses += 1
        happened |= log.RESPONDED | log.LEG
    cow.bursts_heard += 1
    return happened


@called
def _count(cow: Record, world: Record, done: int, now_ms: int) -> None:
    rarely()
    if done & uplinks.QUEUED_BITS:
        uplinks.enqueue(cow, world.queue, done, now_ms)
    tally = cow.tally
    tally.cues += done & events.CUE != 0
    tally.shams += done & events.SHAM != 0
    tally.turned += done & events.TURNED != 0
    tally.given_up += done & events.CUE_IGNORED != 0
    tally.capped += done & events.CAPPED != 0
    tally.cancelled += done & events.CANCELLED != 0
    tally.broke_through += done & events.BREACH != 0 and done & events.EPISODE_ENDED != 0
    tally.breaches += done & events.BREACH != 0
    tally.returns += done & events.RETURNED != 0
    tally.rejected_fixes += done & events.REJECTED != 0


@called
def _send_or_switch(
    cow: Record, world: Record, shapes: Records, tables: Tables, now_ms: int
) -> int:
    rarely()
    if not cow.must_switch:
        downlinks = cow.link.downlinks
        happened = uplinks.send_next(cow, world.queue, world.link, now_ms)
        if world.land.is_on and happened == log.UPLINK and cow.link.downlinks == downlinks:
            moves.send_fragment(cow, world, shapes, tables, now_ms)  # its window is still free
        return happened
    cow.must_switch = False
    uplinks.reset(cow.queue, world.queue, now_ms)
    cow.sensor.powered = world.uses_accelerometer and not cow.battery.is_flat
    accelerometer.init_sensor(cow.sensor, world.classifier, now_ms)
    if cow.battery.is_flat:
        cow.fix_ms = cow.wake_ms = cow.tag.next_report_ms = cow.queue.due_ms = NEVER_MS
        return log.RAN_FLAT
    _restart(cow, world, now_ms)
    return log.RESTARTED


@inlined
def _restart(cow: Record, world: Record, now_ms: int) -> None:
    """Boot a tag. As on the firmware, only its fence and the count toward its caps survive."""
    tag = cow.tag
    tag.state = world.blank_state
    tag.now_ms = tag.clock_ms = now_ms  # the second wraps
    tag.place = guard.UNPLACED
    tag.fixes_inside = tag.fixes_outside = tag.episode_bursts = tag.trial.score_at_ms = 0
    ephemeris.init_ephemeris(cow.ephemeris, now_ms)
    cow.receiver.acquiring_ms += world.ephemeris.download_ms
    cow.fix_ms = tag.next_fix_ms = tag.next_report_ms = now_ms + world.ephemeris.download_ms
    set_true_motion(cow, world, movement.MOTION_BY_MODE[cow.body.mode], now_ms)
    _set_wake(cow)


@inlined
def _write_row(row: Record, cow: Record, happened: int, now_ms: int) -> None:
    row.time_ms, row.animal, row.happened = now_ms, cow.animal, happened
    row.x_m, row.y_m = movement.position_m(cow.body, now_ms)
    row.bursts_heard = cow.bursts_heard
    fix = cow.tag.given
    row.fix_x_cm, row.fix_y_cm, row.accuracy_cm = fix.x_cm, fix.y_cm, fix.accuracy_cm
    row.motion, row.true_motion = cow.sensor.reported, cow.sensor.true_motion
