"""A plan's moves as they happen: each fence goes to each tag in downlinks, and the cow follows.

A back fence waits for each cow to be reported on the new ground, since one shut out behind wire
would still be inside its tag's polygon, and would be cued away from the gate.

A breach is judged by the fence that the cow's tag holds, so the wait for a downlink makes none.
A tag that is flat, or two moves behind, cannot excuse its cow: then the plan's fence counts.
"""

import math

from herdtag.jit import Record, Records, called, hot_kernel, inlined, rarely
from herdtag.sim import movement, streams, truth, uplinks
from herdtag.sim.clock import DAY_MS, NEVER_MS
from herdtag.sim.land.records import Tables
from herdtag.sim.land.walking import schedule_errand
from herdtag.sim.link import receive_downlink
from herdtag.tag import events, guard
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
    cows: Records, world: Record, shapes: Records, tables: Tables, now_ms: int, step_ms: int
) -> None:
    """Send the fence that is due, and see to the cows that are behind the plan."""
    land, coming = world.land, world.land.change + 1
    is_due = coming < len(tables.changes) and tables.changes[coming].time_ms <= now_ms
    if is_due:
        land.change = coming
    latest = tables.changes[land.change]
    for animal in range(len(cows)):
        cow, grazer = cows[animal], tables.grazers[animal]
        if not tables.stages[tables.changes[grazer.judged].stage].has_water:
            grazer.dry_ms += step_ms
        if cow.must_switch or (is_due and not latest.is_closing):
            grazer.fragments_sent = grazer.fragments_held = 0
        if latest.move != land.move:
            grazer.has_arrived, grazer.is_on_errand, grazer.move_ms = False, False, NEVER_MS
            schedule_errand(cow, grazer)
        if grazer.held < land.change:
            _catch_up(cow, land, shapes, tables, now_ms)
        # A tag that takes a shut-out cow to be inside will keep it out, so someone fetches it.
        is_trapped = cow.truth.escaped and cow.tag.place == guard.INSIDE and not cow.battery.is_flat
        if is_trapped and cow.truth.bring_back_ms == NEVER_MS and not cow.is_being_returned:
            cow.truth.bring_back_ms = now_ms + world.return_after_ms
    land.move = latest.move

    move = tables.moves[land.move]
    if now_ms == move.closing_ms:
        move.left_behind = len(cows) - move.arrived


@inlined
def _catch_up(cow: Record, land: Record, shapes: Records, tables: Tables, now_ms: int) -> None:
    """See to a cow whose tag lacks the latest fence."""
    grazer, latest = tables.grazers[cow.animal], tables.changes[land.change]
    if cow.battery.is_flat:
        if grazer.judged < land.change:
            _enter(cow, land, shapes, tables, land.change, now_ms)
    elif tables.changes[grazer.judged].move < latest.move - 1:
        _judge_by(cow, shapes, tables, _last_change_before(tables, land.change), now_ms)
    elif latest.is_closing and grazer.held == land.change - 1:
        stage = tables.stages[latest.stage]
        x_m, y_m = movement.position_m(cow.body, now_ms)
        if signed_distance_cm(shapes[stage.area], to_cm(x_m), to_cm(y_m)) < stage.core_cm:
            _set_off(cow, grazer, land, now_ms)  # it has strayed back, and rejoins the herd


@inlined
def _last_change_before(tables: Tables, change: int) -> int:
    """Return the last change of the move before this one's."""
    return change - 2 if tables.changes[change].is_closing else change - 1


@called
def send_fragment(cow: Record, world: Record, shapes: Records, tables: Tables, now_ms: int) -> None:
    """Answer an uplink that was heard with the next piece of a fence, as the server does."""
    rarely()
    land, grazer = world.land, tables.grazers[cow.animal]
    if grazer.held == land.change or land.downlinks_per_day == 0:
        return
    wanted = _wanted_change(grazer, land, tables)
    stage = tables.stages[tables.changes[wanted].stage]
    is_back_fence = tables.changes[wanted].is_closing
    if is_back_fence and not _is_reported_inside(cow.tag, shapes[stage.area], stage.core_cm):
        return
    oldest = grazer.downlinks % land.downlinks_per_day
    if grazer.downlinks >= land.downlinks_per_day and grazer.downlink_ms[oldest] > now_ms - DAY_MS:
        return
    grazer.downlink_ms[oldest] = now_ms
    grazer.downlinks += 1

    # The server cannot know which were lost, so it goes round them all.
    if receive_downlink(cow.link, world.link, stage.fragment_ms):
        grazer.fragments_held |= 1 << grazer.fragments_sent % stage.fragments
    grazer.fragments_sent += 1
    if grazer.fragments_held == (1 << stage.fragments) - 1:
        grazer.held, cow.fence = wanted, stage.fence
        grazer.fragments_sent = grazer.fragments_held = 0
        cow.new_fence_ms = cow.wake_ms = now_ms
        uplinks.enqueue(cow, world.queue, events.UPLINK, now_ms)  # the acknowledgement
        _enter(cow, land, shapes, tables, wanted, now_ms)


@inlined
def _wanted_change(grazer: Record, land: Record, tables: Tables) -> int:
    """Return the latest change, unless that is a back fence whose opening the tag still lacks."""
    lacks_opening = tables.changes[land.change].is_closing and grazer.held < land.change - 1
    return int(land.change - 1 if lacks_opening else land.change)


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
    if _judge_by(cow, shapes, tables, change, now_ms) or not grazer.has_arrived:
        _set_off(cow, grazer, land, now_ms)


@inlined
def _set_off(cow: Record, grazer: Record, land: Record, now_ms: int) -> None:
    if grazer.move_ms == NEVER_MS:
        grazer.move_ms = now_ms + int(land.notice_ms * streams.exponential(grazer.notice_stream))
        schedule_errand(cow, grazer)


@called
def _judge_by(cow: Record, shapes: Records, tables: Tables, change: int, now_ms: int) -> bool:
    """Change the cow's area. Return whether that shuts it out, which is no breach."""
    tables.grazers[cow.animal].judged = change
    cow.area = tables.stages[tables.changes[change].stage].area
    x_m, y_m = movement.position_m(cow.body, now_ms)
    is_outside = signed_distance_cm(shapes[cow.area], to_cm(x_m), to_cm(y_m)) < 0
    truth.change_fence(cow.truth, is_outside, now_ms)
    return is_outside


@inlined
def _is_reported_inside(tag: Record, area: Record, margin_cm: int) -> bool:
    fix = tag.given
    is_usable = fix.accuracy_cm <= tag.limits.max_accuracy_cm
    return bool(is_usable and signed_distance_cm(area, fix.x_cm, fix.y_cm) >= margin_cm)
