"""The slow processes, which run at times common to the whole herd.

Every cow is brought to such a time before any process runs, and the times are fixed, so how a run
is sliced changes nothing. A new process is a module that `run_due` calls.
"""

from herdtag.jit import Record, Records, called, inlined, struct
from herdtag.sim import battery, social_herd, truth
from herdtag.sim.clock import DAY_MS, MINUTE_MS
from herdtag.sim.land import forage, moves, walking
from herdtag.sim.land.records import WIRE, Tables

STEP_MS = 5 * MINUTE_MS  # divides an hour, so that a step has one hour's weather

DAILY = struct(
    true_breaches="i8",
    cues="i8",
    # Each tag's lowest usable charge of the day, as a share of its capacity.
    typical_charge="f8",
    worst_charge="f8",
)


@inlined
def next_ms(world: Record) -> int:
    """Return the next common time."""
    return int(min(world.step_end_ms, world.social.tick_ms))


@called
def run_due(
    cows: Records,
    mates: Records,
    cliques: Records,
    world: Record,
    shapes: Records,
    tables: Tables,
    days: Records,
    daily: Records,
) -> None:
    """Run the processes that are due at the next common time, to which every cow has come."""
    now_ms = next_ms(world)
    if now_ms == world.step_end_ms:
        _update_charges(cows, world, days, now_ms)
        if world.land.is_on:
            forage.graze(cows, cliques, world.land, tables, now_ms)
            moves.update_plan(cows, world, shapes, tables, now_ms, STEP_MS)
        if now_ms % DAY_MS == 0:
            if world.land.has_grass:
                forage.grow(world.land, tables, now_ms // DAY_MS - 1)
            _close_day(cows, daily[now_ms // DAY_MS - 1])
            follow_sun(world.gait, days[now_ms // DAY_MS % len(days)])
        world.step_end_ms = now_ms + STEP_MS
    if now_ms == world.social.tick_ms:
        social_herd.update_herd(cows, mates, cliques, world)
        if world.land.has_wire:
            _keep_followers_off_wire(cows, shapes[WIRE], now_ms)


@inlined
def follow_sun(gait: Record, day: Record) -> None:
    """Make the herd's day run from sunrise to sunset, if it has a site."""
    if day.daylight_h >= 0:
        gait.day_start_h, gait.day_h = day.sunrise_h, day.daylight_h


@called
def _keep_followers_off_wire(cows: Records, wire: Record, now_ms: int) -> None:
    """A cow that follows another's retreat has just begun a leg."""
    for animal in range(len(cows)):
        cow = cows[animal]
        if cow.body.leg_start_ms == now_ms:
            walking.keep_off_wire(cow, wire)
            truth.schedule_check(cow.truth, cow.body)


@inlined
def _update_charges(cows: Records, world: Record, days: Records, now_ms: int) -> None:
    panel_ma, unusable_mah = battery.conditions_at(world.power, days, now_ms - STEP_MS)
    for animal in range(len(cows)):
        cow = cows[animal]
        if battery.update_charge(cow, world.power, panel_ma, unusable_mah, now_ms, STEP_MS):
            cow.must_switch, cow.queue.due_ms = True, now_ms  # as an event, so that it is logged


@called
def _close_day(cows: Records, today: Record) -> None:
    today.worst_charge = _lowest_at_rank(cows, 0)
    today.typical_charge = _lowest_at_rank(cows, (len(cows) - 1) // 2)
    for animal in range(len(cows)):
        cows[animal].battery.lowest_today = 1.0


@called
def _lowest_at_rank(cows: Records, rank: int) -> float:
    """Select by bisection, since a kernel cannot allocate the room to sort."""
    low, high = -1.0, 1.0
    for _ in range(20):
        middle, count = (low + high) / 2, 0
        for animal in range(len(cows)):
            count += cows[animal].battery.lowest_today <= middle
        low, high = (low, middle) if count > rank else (middle, high)
    return high
