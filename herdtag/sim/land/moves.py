"""A plan's moves as they happen: each fence goes to each tag in downlinks, and the cow follows.

A breach is judged by the fence that the cow's tag holds, so the wait for a downlink makes none.
A tag that is flat, or two fences behind, cannot excuse its cow: then the plan's fence counts.
"""

import math

from herdtag.jit import Record, Records, called, hot_kernel, inlined, rarely
from herdtag.sim import movement, streams, truth, uplinks
from herdtag.sim.clock import DAY_MS, NEVER_MS
from herdtag.sim.land.records import Tables
from herdtag.sim.land.walking import schedule_errand
from herdtag.sim.link import receive_downlink
from herdtag.tag import events
from herdtag.tag.geometry import signed_distance_cm, to_cm


@hot_kernel
def init_grazers(cows: Records, land: Record, tables: Tables, seed: int) -> None:
    """Start every cow on the first ground, with its fence already on the tag."""
    for animal in range(len(cows)):
        cow, grazer = cows[animal], tables.grazers[animal]
        streams.seed_stream(grazer.thirst_stream, seed, animal, streams.THIRST)
        streams.seed_stream(grazer.notice_stream, seed, animal, streams.NOTICE)
        cow.fence, cow.area = tables.stages[0].fence, tables.stages[0].area
        grazer.has_arrived, grazer.move_ms, grazer.thirsty_ms = True, NEVER_MS, NEVER_MS
        if land.has_water:
            grazer.thirsty_ms = int(land.drink_every_ms * streams.uniform(grazer.thirst_stream))
        if land.has_wire:
            cow.wire_at_odometer_m = 0.0
        if land.has_grass:
            cow.body.pull_per_step = 0.0
        schedule_errand(cow, grazer)


@called
def update_plan(
    cows: Records, land: Record, shapes: Records, tables: Tables, now_ms: int, step_ms: int
) -> None:
    """Count the cows that a move has left behind, and send the fence that is due."""
    coming = land.change + 1
    is_due = coming < len(tables.changes) and tables.changes[coming].time_ms <= now_ms
    land.change += is_due
    latest = tables.changes[land.change]
    for animal in range(len(cows)):
        cow, grazer = cows[animal], tables.grazers[animal]
        if not tables.stages[tables.changes[grazer.judged].stage].has_water:
            grazer.dry_ms += step_ms
        if is_due or cow.must_switch:
            grazer.fragments_sent = grazer.fragments_held = 0
        if latest.move != land.move:
            grazer.has_arrived, grazer.is_on_errand, grazer.move_ms = False, False, NEVER_MS
            schedule_errand(cow, grazer)
        if cow.battery.is_flat and grazer.judged < land.change:
            _enter(cow, land, shapes, tables, land.change, now_ms)
        elif grazer.judged < land.change - 1:
            _judge_by(cow, shapes, tables, land.change - 1, now_ms)
    land.move = latest.move

    move = tables.moves[land.move]
    if land.move > 0 and now_ms == move.closing_ms:
        area = shapes[tables.stages[latest.stage].area]
        for animal in range(len(cows)):
            is_outside = _is_outside(cows[animal], area, now_ms)
            move.left_behind += is_outside or not tables.grazers[animal].has_arrived


@called
def send_fragment(cow: Record, world: Record, shapes: Records, tables: Tables, now_ms: int) -> None:
    """Answer an uplink that was heard with the next piece of a fence, as the server does."""
    rarely()
    land, grazer = world.land, tables.grazers[cow.animal]
    if grazer.held == land.change or land.downlinks_per_day == 0:
        return
    oldest = grazer.downlinks % land.downlinks_per_day
    if grazer.downlinks >= land.downlinks_per_day and grazer.downlink_ms[oldest] > now_ms - DAY_MS:
        return
    grazer.downlink_ms[oldest] = now_ms
    grazer.downlinks += 1

    # The server cannot know which were lost, so it goes round them all.
    stage = tables.stages[tables.changes[land.change].stage]
    if receive_downlink(cow.link, world.link, stage.fragment_ms):
        grazer.fragments_held |= 1 << grazer.fragments_sent % stage.fragments
    grazer.fragments_sent += 1
    if grazer.fragments_held == (1 << stage.fragments) - 1:
        grazer.held, cow.fence = land.change, stage.fence
        cow.new_fence_ms = cow.wake_ms = now_ms
        uplinks.enqueue(cow, world.queue, events.UPLINK, now_ms)  # the acknowledgement
        _enter(cow, land, shapes, tables, land.change, now_ms)


@inlined
def take_back(cow: Record, land: Record, tables: Tables) -> Record:
    """Return where an escaped cow may be put down, at which it must look for wire afresh."""
    if land.has_wire:
        cow.wire_at_odometer_m = 0.0
    return tables.stages[tables.changes[tables.grazers[cow.animal].judged].stage].pasture


@called
def count_at_fence(cow: Record, land: Record, tables: Tables, is_cue: bool, now_ms: int) -> None:
    """Put a cue or a true breach down to the present move, and the nearest stretch of fence."""
    rarely()
    grazer, move = tables.grazers[cow.animal], tables.moves[land.move]
    move.cues += is_cue
    move.true_breaches += not is_cue
    stage = tables.stages[tables.changes[grazer.held if is_cue else grazer.judged].stage]
    x_m, y_m = movement.position_m(cow.body, now_ms)
    nearest, least_m2 = -1, math.inf
    for number in range(stage.first_mark, stage.end_mark):
        mark = tables.marks[number]
        range_m2 = (mark.x_m - x_m) ** 2 + (mark.y_m - y_m) ** 2
        if range_m2 < least_m2:
            nearest, least_m2 = mark.stretch, range_m2
    if nearest >= 0:
        tables.stretches[nearest].cues += is_cue
        tables.stretches[nearest].true_breaches += not is_cue


@called
def _enter(
    cow: Record, land: Record, shapes: Records, tables: Tables, change: int, now_ms: int
) -> None:
    """Nothing now keeps the cow from this change's ground, so it will go there."""
    grazer = tables.grazers[cow.animal]
    is_outside = _judge_by(cow, shapes, tables, change, now_ms)
    if (is_outside or not grazer.has_arrived) and grazer.move_ms == NEVER_MS:
        grazer.move_ms = now_ms + int(land.notice_ms * streams.exponential(grazer.notice_stream))
        schedule_errand(cow, grazer)


@called
def _judge_by(cow: Record, shapes: Records, tables: Tables, change: int, now_ms: int) -> bool:
    """Change the cow's area. Return whether that shuts it out, which is no breach."""
    tables.grazers[cow.animal].judged = change
    cow.area = tables.stages[tables.changes[change].stage].area
    is_outside = _is_outside(cow, shapes[cow.area], now_ms)
    truth.change_fence(cow.truth, is_outside, now_ms)
    return is_outside


@inlined
def _is_outside(cow: Record, area: Record, now_ms: int) -> bool:
    x_m, y_m = movement.position_m(cow.body, now_ms)
    return signed_distance_cm(area, to_cm(x_m), to_cm(y_m)) < 0
