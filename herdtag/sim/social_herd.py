"""A herd whose cows respond to one another. Every 20 s each gets a new mode and direction.

Cows live in cliques, and each has a companion there. A clique wanders as one lone cow would, and
turns back when it is far from the herd. A cow takes the clique's heading, drawn to its centre and
to the companion. The herd, each clique and each cow have bouts of their own. For spells of some
minutes, each keeps to its own or follows the level above. That leaves the time budget as it was.
With `regroup_h`, a cow now and then joins another clique, so cliques change in size.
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
_CATCH_UP_SPACINGS = 3.0  # a grazing cow so far from its clique walks after it
_HEADING_WEIGHT = 0.5  # the weight of the clique's heading, beside attractions of up to 1 each
_HOMING_RAD = 0.6  # the most that a far clique turns to the herd in a tick

# By mode: an ear's mean acceleration in mg, and the share of the time spent ruminating.
_ACTIVITY_MG = np.array([60.0, 180.0, 15.0])
_RUMINATING = np.array([0.03, 0.0, 0.72])
_RESTING_MG = 15.0

SOCIAL_STATE = struct(
    tick_ms="i8",  # the next, or NEVER_MS for cows that ignore one another
    bouts=movement.BODY,  # only its bouts matter
    synchrony="f8",
    clique_range_m="f8",
    regroup_chance="f8",  # in a tick
    follow_chance="f8",
    follow_radius_m="f8",
    strength="f8",
    onset_ms="f8",
    heat="f8",  # 0 to 1
    time_share=("f8", 3),  # over a whole day
    x_m="f8",  # the herd's centre
    y_m="f8",
    spread_m="f8",  # the cows' mean distance from it
)

SPELL = struct(end_ms="i8", follows="?", draw="f8", stream=streams.STREAM)

CLIQUE = struct(body=movement.BODY, spell=SPELL, mode="u1", weight="f8")

MATE = struct(
    clique="i8",
    companion="i8",
    spacing_m="f8",
    x_m="f8",  # at this tick
    y_m="f8",
    bouts=movement.BODY,
    spell=SPELL,
    catching_up="?",
    responses_seen="i8",
    ailment=conditions.CONDITION_STATE,
    severity="f8",
    walk_draw="f8",
    # Running totals, each a value times the milliseconds for which it held.
    activity_mg_ms="f8",
    ruminating_ms="f8",
)


def new_social_state(herd: HerdModel, cows: int) -> Record:
    """Return what the whole herd shares."""
    if not herd.clique_size:
        return new_record(SOCIAL_STATE, tick_ms=NEVER_MS)
    return new_record(
        SOCIAL_STATE,
        synchrony=herd.synchrony,
        clique_range_m=herd.clique_spacing_m * math.sqrt(count_cliques(herd, cows)),
        regroup_chance=_TICK_MS / (herd.regroup_h * HOUR_MS),
        follow_chance=herd.follow_chance,
        follow_radius_m=herd.follow_radius_m,
        strength=herd.condition_strength,
        onset_ms=max(herd.onset_h * HOUR_MS, 1),
        time_share=herd.time_shares(),
    )


def count_cliques(herd: HerdModel, cows: int) -> int:
    """Return how many cliques a herd has."""
    return max(1, round(cows / max(herd.clique_size, 1))) if herd.clique_size else 0


def new_clique_members(herd: HerdModel, cows: int, seed: int) -> Records:
    """Deal the cows into cliques, and pair them off. The odd one out joins a pair."""
    mates = np.zeros(cows if herd.clique_size else 0, MATE)
    if len(mates):
        rng = np.random.default_rng([seed, streams.CLIQUES])
        cliques = np.array_split(rng.permutation(cows), count_cliques(herd, cows))
        for number, members in enumerate(cliques):
            partners = np.arange(len(members)) ^ 1
            mates["clique"][members] = number
            mates["companion"][members] = members[partners % len(members)]
        is_aloof = rng.random(cows) < herd.aloof_fraction
        mates["spacing_m"] = herd.spacing_m * np.where(is_aloof, _ALOOF_SPACING, 1)
        mates["ailment"] = conditions.new_condition_states(cows)
    return mates


@hot_kernel
def init_cliques(
    cows: Records, mates: Records, cliques: Records, world: Record, fence: Geometry, seed: int
) -> None:
    """Start every bout, and move the cows of a new herd to their cliques, round the first."""
    social, first = world.social, cows[0].body
    _init_bouts(social.bouts, world.gait, seed, 0, streams.HERD_MODE)
    for number in range(len(cliques)):
        clique = cliques[number]
        _init_bouts(clique.body, world.gait, seed, number, streams.CLIQUE_MODE)
        streams.seed_stream(clique.body.heading_stream, seed, number, streams.CLIQUE_HEADING)
        streams.seed_stream(clique.spell.stream, seed, number, streams.CLIQUE_SPELL)
        clique.body.heading = streams.next_bits(clique.body.heading_stream)  # wraps
        clique.body.is_social, reach_m = True, social.clique_range_m
        _place_near(clique.body, first, reach_m, clique.spell.stream, world.pasture, fence)
    for animal in range(len(cows)):
        body, mate = cows[animal].body, mates[animal]
        _init_bouts(mate.bouts, world.gait, seed, animal, streams.MODE)
        streams.seed_stream(mate.spell.stream, seed, animal, streams.SPELL)
        middle = cliques[mate.clique].body
        _place_near(body, middle, mate.spacing_m, body.placement_stream, world.pasture, fence)
        body.is_social, body.mode_end_ms = True, NEVER_MS  # the mode is now set at each tick


@called
def update_herd(cows: Records, mates: Records, cliques: Records, world: Record) -> None:
    """Run one tick. Every cow must have been brought to it."""
    social, gait = world.social, world.gait
    now_ms = social.tick_ms
    _find_centres(cows, mates, cliques, social, now_ms)
    movement.update_mode(social.bouts, gait, now_ms)
    for number in range(len(cliques)):
        _update_clique(cliques[number], social, gait, now_ms)
    for animal in range(len(cows)):
        cow, mate = cows[animal], mates[animal]
        if cow.tally.responses != mate.responses_seen:
            mate.responses_seen = cow.tally.responses
            _follow_leader(animal, cows, mates, cliques[mate.clique], world, now_ms)
        may_regroup = social.regroup_chance and cow.body.mode != REST and not cow.truth.escaped
        if may_regroup and streams.uniform(mate.spell.stream) < social.regroup_chance:
            _change_clique(animal, cows, mates)
        _update_cow(cow.body, mate, mates[mate.companion], cliques[mate.clique], world, now_ms)
    social.tick_ms = now_ms + _TICK_MS


@inlined
def _find_centres(
    cows: Records, mates: Records, cliques: Records, social: Record, now_ms: int
) -> None:
    """A cow that has escaped or withdrawn hardly counts, so that it does not drag the rest."""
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
    social.x_m, social.y_m = x_m / total, y_m / total
    for number in range(len(cliques)):
        body = cliques[number].body
        spread_m += cliques[number].weight * _length(body.x_m - social.x_m, body.y_m - social.y_m)
    social.spread_m = spread_m / total


@inlined
def _update_clique(clique: Record, social: Record, gait: Record, now_ms: int) -> None:
    body = clique.body
    movement.update_mode(body, gait, now_ms)
    _update_spell(clique.spell, social.synchrony, now_ms)
    clique.mode = social.bouts.mode if clique.spell.follows else body.mode
    if clique.mode != REST:
        east, north = _attraction(
            social.x_m - body.x_m, social.y_m - body.y_m, social.clique_range_m
        )
        body.steer_east, body.steer_north = _HOMING_RAD * east / 2, _HOMING_RAD * north / 2
        for _ in range(_TICK_MS // STEP_MS):
            body.heading += movement.draw_turn(body, gait)  # wraps


@inlined
def _update_cow(
    body: Record, mate: Record, companion: Record, clique: Record, world: Record, now_ms: int
) -> None:
    social, gait, ailment, spell = world.social, world.gait, mate.ailment, mate.spell
    movement.update_mode(mate.bouts, gait, now_ms)
    _update_spell(spell, social.synchrony, now_ms)
    mode = clique.mode if spell.follows else mate.bouts.mode
    ruminating = _RUMINATING[mode] * conditions.scaled(conditions.HEAT_RUMINATION, social.heat)
    if social.heat and spell.draw > conditions.scaled(conditions.HEAT_MOVING, social.heat):
        mode = REST
    if ailment.condition:
        onset = min(1, (now_ms - ailment.since_ms) / social.onset_ms)
        severity = mate.severity = social.strength * onset
        if not mate.walk_draw or streams.uniform(spell.stream) < _TICK_MS / gait.mean_ms[WALK]:
            mate.walk_draw = streams.uniform(spell.stream)
        shares = social.time_share
        mode = conditions.altered_mode(mode, ailment, severity, shares, spell.draw, mate.walk_draw)
        ruminating *= conditions.scaled(ailment.rumination, severity)
        body.slowing = 1 - conditions.scaled(ailment.pace, severity)

    if mode != REST:
        lag = _steer(body, mate, companion, clique, social)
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
def _steer(body: Record, mate: Record, companion: Record, clique: Record, social: Record) -> float:
    """Set the cow's steering, and return its distance from its clique, in its own spacings."""
    to_east_m, to_north_m = clique.body.x_m - mate.x_m, clique.body.y_m - mate.y_m
    if _withdrawal(mate) > 0:  # further out, on its own side of the herd
        east_m, north_m = mate.x_m - social.x_m, mate.y_m - social.y_m
        usual_m = _length(clique.body.x_m - social.x_m, clique.body.y_m - social.y_m)
        further = conditions.scaled(mate.ailment.distance, mate.severity) - 1
        apart_m = usual_m + further * max(social.spread_m, mate.spacing_m)
        outward = apart_m / (_length(east_m, north_m) + 1e-9) - 1
        body.steer_east, body.steer_north = _attraction(
            outward * east_m, outward * north_m, mate.spacing_m
        )
        return 0.0
    east, north = _attraction(to_east_m, to_north_m, mate.spacing_m)
    if _withdrawal(companion) == 0:
        pair = _attraction(companion.x_m - mate.x_m, companion.y_m - mate.y_m, mate.spacing_m / 2)
        east, north = east + pair[0] / 2, north + pair[1] / 2
    onward_east, onward_north = movement.unit_vector(clique.body.heading)
    body.steer_east = east + _HEADING_WEIGHT * onward_east
    body.steer_north = north + _HEADING_WEIGHT * onward_north
    return float(_length(to_east_m, to_north_m) / mate.spacing_m)


@called
def _follow_leader(
    leader: int, cows: Records, mates: Records, clique: Record, world: Record, now_ms: int
) -> None:
    """Let the neighbours and the clique of a cow that turned from a cue take its heading."""
    social, first, heading = world.social, mates[leader], cows[leader].body.heading
    if streams.uniform(first.spell.stream) < social.follow_chance:
        clique.body.heading = heading
    for animal in range(len(cows)):
        cow, mate = cows[animal], mates[animal]
        is_near = _length(mate.x_m - first.x_m, mate.y_m - first.y_m) < social.follow_radius_m
        is_up = cow.body.mode != REST and animal != leader
        if is_near and is_up and streams.uniform(first.spell.stream) < social.follow_chance:
            movement.start_retreat(cow.body, world.gait, heading, now_ms)
            truth.schedule_check(cow.truth, cow.body)


@called
def _change_clique(animal: int, cows: Records, mates: Records) -> None:
    """Join the nearest cow of another clique. The last cow stays, so that no clique is empty."""
    mate, members, nearest, nearest_m = mates[animal], 0, animal, math.inf
    for number in range(len(mates)):
        other = mates[number]
        apart_m = _length(other.x_m - mate.x_m, other.y_m - mate.y_m)
        if other.clique == mate.clique:
            members += 1
        elif apart_m < nearest_m and not cows[number].truth.escaped:
            nearest, nearest_m = number, apart_m
    if members == 1 or nearest == animal:
        return
    for number in range(len(mates)):
        if mates[number].companion == animal:  # left with the leaver's companion, or with none
            mates[number].companion = number if mate.companion == animal else mate.companion
    mate.clique, mate.companion = mates[nearest].clique, nearest


@inlined
def _withdrawal(mate: Record) -> float:
    """Return 0 for a cow that keeps company, rising to 1 soon after it stops."""
    return float(min(1.0, 10 * (mate.ailment.distance - 1) * mate.severity))


@inlined
def _attraction(east_m: float, north_m: float, slack_m: float) -> tuple[float, float]:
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
def _update_spell(spell: Record, synchrony: float, now_ms: int) -> None:
    if spell.end_ms <= now_ms:
        spell.end_ms = now_ms + int(_SPELL_MS * streams.exponential(spell.stream))
        spell.follows = streams.uniform(spell.stream) < synchrony
        spell.draw = streams.uniform(spell.stream)


@inlined
def _init_bouts(body: Record, gait: Record, seed: int, number: int, process: int) -> None:
    streams.seed_stream(body.mode_stream, seed, number, process)
    movement.init_body(body, gait)


@called
def _place_near(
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
