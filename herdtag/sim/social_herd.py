"""A herd whose cows heed one another. Every 20 s each looks round, and chooses her way.

Cows live in cliques, and each has a companion in hers. A clique wanders as one lone cow would, and
turns back when it is far from the herd. A cow goes her clique's way, drawn to its middle and to her
companion. The herd, each clique and each cow have bouts of their own. For spells of some minutes,
each keeps to its own or follows the level above. That leaves the time budget as it was.
"""

import math

import numpy as np

from herdtag.jit import Record, Records, called, hot_kernel, inlined, new_record, struct
from herdtag.sim import conditions, movement, streams, truth
from herdtag.sim.clock import HOUR_MS, NEVER_MS
from herdtag.sim.herd_model import HerdModel
from herdtag.sim.movement import GRAZE, REST, STEP_MS, WALK
from herdtag.tag.geometry import Geometry, signed_distance_cm, to_cm

_TICK_MS = 2 * STEP_MS

_SPELL_MS = 600_000  # mean
_ALOOF_SPACING = 4.0  # times the usual
_CATCH_UP_SPACINGS = 3.0  # a grazing cow so far from her clique walks after it
_KEEPING_ON = 0.5  # the weight of her clique's heading, beside ties of up to 1 each
_HOMING_RAD = 0.6  # the most that a far clique turns to the herd in a tick

# By mode: an ear's mean acceleration in mg, and the share of the time spent ruminating.
_ACTIVITY_MG = np.array([60.0, 180.0, 15.0])
_RUMINATING = np.array([0.03, 0.0, 0.72])
_RESTING_MG = 15.0

SOCIETY = struct(
    tick_ms="i8",  # the next, or NEVER_MS for cows that ignore one another
    size="i8",
    clock=movement.BODY,  # only its bouts matter
    synchrony="f8",
    clique_range_m="f8",
    follow_chance="f8",
    follow_radius_m="f8",
    strength="f8",
    onset_ms="f8",
    heat="f8",  # 0 to 1
    time_share=("f8", 3),  # over a whole day
    x_m="f8",  # the herd's centre
    y_m="f8",
    spread_m="f8",  # her herd mates' mean distance from it
)

SPELL = struct(end_ms="i8", follows="?", dice="f8", stream=streams.STREAM)

CLIQUE = struct(body=movement.BODY, spell=SPELL, mode="u1", weight="f8")

MATE = struct(
    clique="i8",
    companion="i8",
    spacing_m="f8",
    x_m="f8",  # at this tick
    y_m="f8",
    clock=movement.BODY,
    spell=SPELL,
    catching_up="?",
    responses_seen="i8",
    ailment=conditions.AILMENT,
    severity="f8",
    walk_dice="f8",
    # Running totals, each a value times the milliseconds for which it held.
    activity_mg_ms="f8",
    ruminating_ms="f8",
)


def new_society(herd: HerdModel, cows: int) -> Record:
    """Return what the whole herd shares."""
    if not herd.clique_size:
        return new_record(SOCIETY, tick_ms=NEVER_MS)
    return new_record(
        SOCIETY,
        size=cows,
        synchrony=herd.synchrony,
        clique_range_m=herd.clique_spacing_m * math.sqrt(count_cliques(herd, cows)),
        follow_chance=herd.follow_chance,
        follow_radius_m=herd.follow_radius_m,
        strength=herd.condition_strength,
        onset_ms=max(herd.onset_h * HOUR_MS, 1),
        time_share=herd.time_shares(),
    )


def count_cliques(herd: HerdModel, cows: int) -> int:
    """Return how many cliques a herd has."""
    return max(1, round(cows / herd.clique_size)) if herd.clique_size else 0


def new_clique_members(herd: HerdModel, cows: int, seed: int) -> Records:
    """Deal the cows into cliques, and pair them off. The odd one out joins a pair."""
    mates = np.zeros(cows if herd.clique_size else 0, MATE)
    if len(mates):
        rng = np.random.default_rng([seed, streams.SOCIETY])
        cliques = np.array_split(rng.permutation(cows), count_cliques(herd, cows))
        for number, members in enumerate(cliques):
            partners = np.arange(len(members)) ^ 1
            mates["clique"][members] = number
            mates["companion"][members] = members[partners % len(members)]
        is_aloof = rng.random(cows) < herd.aloof_fraction
        mates["spacing_m"] = herd.spacing_m * np.where(is_aloof, _ALOOF_SPACING, 1)
        mates["ailment"] = conditions.ailments(cows)
    return mates


@hot_kernel
def gather(
    cows: Records, mates: Records, cliques: Records, world: Record, fence: Geometry, seed: int
) -> None:
    """Start every clock, and move the cows of a new herd to their cliques, round the first."""
    society, first = world.society, cows[0].body
    _start_clock(society.clock, world.gait, seed, 0, streams.HERD_MODE)
    for number in range(len(cliques)):
        clique = cliques[number]
        _start_clock(clique.body, world.gait, seed, number, streams.CLIQUE_MODE)
        streams.seed_stream(clique.body.heading_stream, seed, number, streams.CLIQUE_HEADING)
        streams.seed_stream(clique.spell.stream, seed, number, streams.CLIQUE_SPELL)
        clique.body.heading = streams.next_bits(clique.body.heading_stream)  # wraps
        clique.body.has_company, reach_m = True, society.clique_range_m
        _put_near(clique.body, first, reach_m, clique.spell.stream, world.pasture, fence)
    for animal in range(len(cows)):
        body, mate = cows[animal].body, mates[animal]
        _start_clock(mate.clock, world.gait, seed, animal, streams.MODE)
        streams.seed_stream(mate.spell.stream, seed, animal, streams.SPELL)
        middle = cliques[mate.clique].body
        _put_near(body, middle, mate.spacing_m, body.placement_stream, world.pasture, fence)
        body.has_company, body.mode_end_ms = True, NEVER_MS  # her mode is now set at each tick


@called
def mingle(cows: Records, mates: Records, cliques: Records, world: Record) -> None:
    """Play one tick. Every cow must have been brought to it."""
    society, gait = world.society, world.gait
    now_ms = society.tick_ms
    _find_centres(cows, mates, cliques, society, now_ms)
    movement.keep_mode(society.clock, gait, now_ms)
    for number in range(len(cliques)):
        _lead(cliques[number], society, gait, now_ms)
    for animal in range(len(cows)):
        cow, mate = cows[animal], mates[animal]
        if cow.tally.responses != mate.responses_seen:
            mate.responses_seen = cow.tally.responses
            _be_followed(animal, cows, mates, cliques[mate.clique], world, now_ms)
        _choose(cow.body, mate, mates[mate.companion], cliques[mate.clique], world, now_ms)
    society.tick_ms = now_ms + _TICK_MS


@inlined
def _find_centres(
    cows: Records, mates: Records, cliques: Records, society: Record, now_ms: int
) -> None:
    """One who has escaped or withdrawn hardly counts, so she does not drag the rest after her."""
    for number in range(len(cliques)):
        clique = cliques[number]
        clique.weight = clique.body.x_m = clique.body.y_m = 0.0
    for animal in range(len(cows)):
        mate = mates[animal]
        mate.x_m, mate.y_m = movement.position_m(cows[animal].body, now_ms)
        weight = 1e-3 if cows[animal].truth.escaped else max(1e-3, 1 - _withdrawal(mate))
        clique = cliques[mate.clique]
        clique.weight += weight
        clique.body.x_m += weight * mate.x_m
        clique.body.y_m += weight * mate.y_m
    total = x_m = y_m = spread_m = 0.0
    for number in range(len(cliques)):
        clique = cliques[number]
        total, x_m, y_m = total + clique.weight, x_m + clique.body.x_m, y_m + clique.body.y_m
        clique.body.x_m /= clique.weight
        clique.body.y_m /= clique.weight
    society.x_m, society.y_m = x_m / total, y_m / total
    for number in range(len(cliques)):
        body = cliques[number].body
        spread_m += cliques[number].weight * _length(body.x_m - society.x_m, body.y_m - society.y_m)
    society.spread_m = spread_m / total


@inlined
def _lead(clique: Record, society: Record, gait: Record, now_ms: int) -> None:
    body = clique.body
    movement.keep_mode(body, gait, now_ms)
    _keep_spell(clique.spell, society.synchrony, now_ms)
    clique.mode = society.clock.mode if clique.spell.follows else body.mode
    if clique.mode != REST:
        east, north = _tie(society.x_m - body.x_m, society.y_m - body.y_m, society.clique_range_m)
        body.wish_east, body.wish_north = _HOMING_RAD * east / 2, _HOMING_RAD * north / 2
        for _ in range(_TICK_MS // STEP_MS):
            body.heading += movement.turn(body, gait)  # wraps


@inlined
def _choose(
    body: Record, mate: Record, companion: Record, clique: Record, world: Record, now_ms: int
) -> None:
    society, gait, ailment, spell = world.society, world.gait, mate.ailment, mate.spell
    movement.keep_mode(mate.clock, gait, now_ms)
    _keep_spell(spell, society.synchrony, now_ms)
    mode = clique.mode if spell.follows else mate.clock.mode
    ruminating = _RUMINATING[mode] * conditions.scaled(conditions.HEAT_RUMINATION, society.heat)
    if society.heat and spell.dice > conditions.scaled(conditions.HEAT_MOVING, society.heat):
        mode = REST
    if ailment.condition:
        onset = min(1, (now_ms - ailment.since_ms) / society.onset_ms)
        severity = mate.severity = society.strength * onset
        if not mate.walk_dice or streams.uniform(spell.stream) < _TICK_MS / gait.mean_ms[WALK]:
            mate.walk_dice = streams.uniform(spell.stream)
        shares = society.time_share
        mode = conditions.altered_mode(mode, ailment, severity, shares, spell.dice, mate.walk_dice)
        ruminating *= conditions.scaled(ailment.rumination, severity)
        body.slowing = 1 - conditions.scaled(ailment.pace, severity)

    if mode != REST:
        lag = _steer(body, mate, companion, clique, society)
        mate.catching_up = lag > (1.0 if mate.catching_up else _CATCH_UP_SPACINGS)
        if mode == GRAZE and mate.catching_up:
            mode = WALK
    if body.speed_m_per_ms == 0 and mode != body.mode:
        body.leg_end_ms = now_ms
    body.mode = mode
    moving_mg = (_ACTIVITY_MG[mode] - _RESTING_MG) * (1 - body.slowing)
    mate.activity_mg_ms += _TICK_MS * (_RESTING_MG + moving_mg)
    mate.ruminating_ms += _TICK_MS * ruminating


@inlined
def _steer(body: Record, mate: Record, companion: Record, clique: Record, society: Record) -> float:
    """Set her wish, and return how many of her spacings she is from where she would be."""
    to_east_m, to_north_m = clique.body.x_m - mate.x_m, clique.body.y_m - mate.y_m
    if _withdrawal(mate) > 0:  # her place is further out, on her own side of the herd
        east_m, north_m = mate.x_m - society.x_m, mate.y_m - society.y_m
        usual_m = _length(clique.body.x_m - society.x_m, clique.body.y_m - society.y_m)
        further = conditions.scaled(mate.ailment.distance, mate.severity) - 1
        apart_m = usual_m + further * max(society.spread_m, mate.spacing_m)
        outward = apart_m / (_length(east_m, north_m) + 1e-9) - 1
        body.wish_east, body.wish_north = _tie(outward * east_m, outward * north_m, mate.spacing_m)
        return 0.0
    east, north = _tie(to_east_m, to_north_m, mate.spacing_m)
    if _withdrawal(companion) == 0:
        pair = _tie(companion.x_m - mate.x_m, companion.y_m - mate.y_m, mate.spacing_m / 2)
        east, north = east + pair[0] / 2, north + pair[1] / 2
    onward_east, onward_north = movement.unit_vector(clique.body.heading)
    body.wish_east = east + _KEEPING_ON * onward_east
    body.wish_north = north + _KEEPING_ON * onward_north
    return float(_length(to_east_m, to_north_m) / mate.spacing_m)


@called
def _be_followed(
    leader: int, cows: Records, mates: Records, clique: Record, world: Record, now_ms: int
) -> None:
    """Let those near a cow who turned from a cue, and her clique as a whole, turn with her."""
    society, first, heading = world.society, mates[leader], cows[leader].body.heading
    if streams.uniform(first.spell.stream) < society.follow_chance:
        clique.body.heading = heading
    for animal in range(len(cows)):
        cow, mate = cows[animal], mates[animal]
        is_near = _length(mate.x_m - first.x_m, mate.y_m - first.y_m) < society.follow_radius_m
        is_up = cow.body.mode != REST and animal != leader
        if is_near and is_up and streams.uniform(first.spell.stream) < society.follow_chance:
            movement.hurry(cow.body, world.gait, heading, now_ms)
            truth.schedule_look(cow.truth, cow.body)


@inlined
def _withdrawal(mate: Record) -> float:
    """Return 0 for a cow who keeps company, rising to 1 soon after she stops."""
    return float(min(1.0, 10 * (mate.ailment.distance - 1) * mate.severity))


@inlined
def _tie(east_m: float, north_m: float, slack_m: float) -> tuple[float, float]:
    """Return a pull that is nothing within `slack_m`, and grows to 1 at twice that."""
    length_m = _length(east_m, north_m)
    if length_m <= slack_m:
        return 0.0, 0.0
    per_m = min(length_m / slack_m - 1, 1.0) / length_m
    return east_m * per_m, north_m * per_m


@inlined
def _length(east_m: float, north_m: float) -> float:
    return math.sqrt(east_m * east_m + north_m * north_m)


@inlined
def _keep_spell(spell: Record, synchrony: float, now_ms: int) -> None:
    if spell.end_ms <= now_ms:
        spell.end_ms = now_ms + int(_SPELL_MS * streams.exponential(spell.stream))
        spell.follows = streams.uniform(spell.stream) < synchrony
        spell.dice = streams.uniform(spell.stream)


@inlined
def _start_clock(clock: Record, gait: Record, seed: int, number: int, process: int) -> None:
    streams.seed_stream(clock.mode_stream, seed, number, process)
    movement.choose_first_mode(clock, gait)


@called
def _put_near(
    body: Record, other: Record, reach_m: float, stream: Record, pasture: Record, fence: Geometry
) -> None:
    """Find a place clear of the fence. The reach shrinks, and `other` stands in such a place."""
    x_m, y_m = other.x_m, other.y_m
    while True:
        east, north = streams.normal_pair(stream)
        body.x_m, body.y_m = x_m + east * reach_m / 2, y_m + north * reach_m / 2
        if signed_distance_cm(fence, to_cm(body.x_m), to_cm(body.y_m)) >= pasture.clearance_cm:
            return
        reach_m *= 0.95
