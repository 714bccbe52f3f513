"""Sheep: Reynolds's separation, cohesion and alignment, and fear of the dog and of walls."""

import dataclasses
import math

from herdtag.jit import Record, called, inlined, new_record, struct
from herdtag.shepherd import field
from herdtag.shepherd.field import GATE_X_M, GATE_Y_M, HALF_M, STEP_S, clamp, length, unit
from herdtag.shepherd.robot import DOG_RADIUS_M
from herdtag.shepherd.settings import MAX_SHEEP, FlockModel
from herdtag.sim import streams

_PER_SHEEP = ("f8", MAX_SHEEP)
_GATE_HALF_M = (field.GATE_EAST_M - field.GATE_WEST_M) / 2
_START_CLEARANCE_M = 1.0  # from walls, the dog and each other
_COLLISION_PASSES = 8
_CONTACT_TOLERANCE_M = 0.002  # bodies that overlap by less are taken to touch

PARAMS = struct(**dict.fromkeys(FlockModel.keys(), "f8"))

FLOCK = struct(
    params=PARAMS,
    size="i8",
    loose="i8",
    is_penned=("u1", MAX_SHEEP),
    x_m=_PER_SHEEP,
    y_m=_PER_SHEEP,
    east=_PER_SHEEP,  # the heading, as a unit vector
    north=_PER_SHEEP,
    wander_east=_PER_SHEEP,  # an Ornstein-Uhlenbeck process
    wander_north=_PER_SHEEP,
    steer_east=_PER_SHEEP,  # the sum of the steering terms
    steer_north=_PER_SHEEP,
    speed_m_per_s=_PER_SHEEP,
    stream=streams.STREAM,
)


def pack_params(model: FlockModel) -> Record:
    """Return the model's numbers, for compiled code."""
    return new_record(PARAMS, **dataclasses.asdict(model))


@called
def place_flock(flock: Record, size: int, dog: Record) -> None:
    """Put each sheep anywhere in the field, facing any way."""
    flock.size = flock.loose = size
    reach_m = HALF_M - _START_CLEARANCE_M
    placed = 0
    while placed < size:
        x_m = reach_m * (2 * streams.uniform(flock.stream) - 1)
        y_m = reach_m * (2 * streams.uniform(flock.stream) - 1)
        nearest_m = length(x_m - dog.x_m, y_m - dog.y_m)
        for other in range(placed):
            nearest_m = min(nearest_m, length(x_m - flock.x_m[other], y_m - flock.y_m[other]))
        if nearest_m >= _START_CLEARANCE_M:
            east, north = streams.normal_pair(flock.stream)
            flock.x_m[placed], flock.y_m[placed], flock.is_penned[placed] = x_m, y_m, False
            flock.east[placed], flock.north[placed] = unit(east, north)
            flock.wander_east[placed], flock.wander_north[placed] = east, north
            flock.speed_m_per_s[placed] = 0.0
            placed += 1


@inlined
def choose_velocities(flock: Record, dog: Record) -> None:
    """Update each sheep's heading and speed from the positions. Any simulator can move them."""
    for sheep in range(flock.size):
        _compute_steering(flock, sheep, dog)
    for sheep in range(flock.size):
        _turn(flock, sheep, flock.steer_east[sheep], flock.steer_north[sheep])


@inlined
def move(flock: Record, dog: Record) -> None:
    """Simulate one step: update all velocities, move, and then resolve collisions."""
    choose_velocities(flock, dog)
    for sheep in range(flock.size):
        flock.x_m[sheep] += flock.east[sheep] * flock.speed_m_per_s[sheep] * STEP_S
        flock.y_m[sheep] += flock.north[sheep] * flock.speed_m_per_s[sheep] * STEP_S
    for _ in range(_COLLISION_PASSES):
        was_corrected = _separate_overlaps(flock)
        for sheep in range(flock.size):
            was_corrected |= _confine(flock, sheep, dog)
        if not was_corrected:
            break


@inlined
def _compute_steering(flock: Record, sheep: int, dog: Record) -> None:
    params, x_m, y_m = flock.params, flock.x_m[sheep], flock.y_m[sheep]
    dog_m = length(x_m - dog.x_m, y_m - dog.y_m)
    fear = params.flee_weight * max(0.0, 1 - dog_m / params.flee_m) ** 2
    if flock.is_penned[sheep]:  # walk to the back of the pen, leaving the gate clear
        fear, east, north = 0.0, 0.0, -1.0
    else:
        east, north = _compute_flocking(flock, sheep, min(fear, 1.0))
        wall_east, wall_north = _compute_wall_repulsion(params, x_m, y_m)
        east += wall_east + fear * (x_m - dog.x_m) / dog_m
        north += wall_north + fear * (y_m - dog.y_m) / dog_m
    wander_east, wander_north = _update_wander(flock, sheep)
    flock.steer_east[sheep], flock.steer_north[sheep] = east + wander_east, north + wander_north
    extra_m_per_s = min(fear, 1.0) * (params.flee_m_per_s - params.wander_m_per_s)
    flock.speed_m_per_s[sheep] = params.wander_m_per_s + extra_m_per_s


@inlined
def _compute_flocking(flock: Record, sheep: int, flight: float) -> tuple[float, float]:
    params = flock.params
    count = 0
    east = north = to_east_m = to_north_m = along_east = along_north = 0.0
    for other in range(flock.size):
        east_m, north_m = flock.x_m[other] - flock.x_m[sheep], flock.y_m[other] - flock.y_m[sheep]
        squared_m2 = east_m * east_m + north_m * north_m
        if other == sheep or flock.is_penned[other]:
            continue
        if squared_m2 < params.cohesion_m**2:
            count += 1
            to_east_m, to_north_m = to_east_m + east_m, to_north_m + north_m
            along_east += flock.east[other]
            along_north += flock.north[other]
        if squared_m2 < params.separation_m**2:
            per_m = 1 / length(east_m, north_m) - 1 / params.separation_m
            east -= params.separation_weight * per_m * east_m
            north -= params.separation_weight * per_m * north_m
    if count:
        calm = params.cohesion_weight
        cohesion = calm + flight * (params.fleeing_cohesion_weight - calm)
        to_east, to_north = unit(to_east_m, to_north_m)
        east += cohesion * to_east + params.alignment_weight * along_east / count
        north += cohesion * to_north + params.alignment_weight * along_north / count
    return east, north


@inlined
def _compute_wall_repulsion(params: Record, x_m: float, y_m: float) -> tuple[float, float]:
    east = -math.copysign(max(0.0, 1 - (HALF_M - abs(x_m)) / params.wall_m) ** 2, x_m)
    north = -math.copysign(max(0.0, 1 - (HALF_M - abs(y_m)) / params.wall_m) ** 2, y_m)
    if y_m < 0 and abs(x_m - GATE_X_M) < _GATE_HALF_M:
        north = 0.0
    return params.wall_weight * east, params.wall_weight * north


@inlined
def _update_wander(flock: Record, sheep: int) -> tuple[float, float]:
    params = flock.params
    decay = STEP_S / params.wander_memory_s
    noise_sd = math.sqrt(decay * (2 - decay))
    east, north = streams.normal_pair(flock.stream)
    flock.wander_east[sheep] = east = (1 - decay) * flock.wander_east[sheep] + noise_sd * east
    flock.wander_north[sheep] = north = (1 - decay) * flock.wander_north[sheep] + noise_sd * north
    east, north = unit(east, north)
    return params.wander_weight * east, params.wander_weight * north


@inlined
def _turn(flock: Record, sheep: int, steer_east: float, steer_north: float) -> None:
    east, north = flock.east[sheep], flock.north[sheep]
    steer_east, steer_north = unit(steer_east + 1e-6 * east, steer_north + 1e-6 * north)
    max_turn_rad = flock.params.turn_rad_per_s * STEP_S
    cosine = math.cos(max_turn_rad)
    if east * steer_east + north * steer_north < cosine:
        sine = math.copysign(math.sqrt(1 - cosine**2), east * steer_north - north * steer_east)
        steer_east, steer_north = cosine * east - sine * north, sine * east + cosine * north
    flock.east[sheep], flock.north[sheep] = steer_east, steer_north


@inlined
def _separate_overlaps(flock: Record) -> bool:
    """Push apart each two that overlap, and return whether any did."""
    touching_m, any_overlap = 2 * flock.params.radius_m, False
    for sheep in range(flock.size):
        for other in range(sheep):
            east_m = flock.x_m[sheep] - flock.x_m[other]
            north_m = flock.y_m[sheep] - flock.y_m[other]
            if east_m * east_m + north_m * north_m < (touching_m - _CONTACT_TOLERANCE_M) ** 2:
                east, north = unit(east_m + 1e-9, north_m)
                half_m, any_overlap = (touching_m - length(east_m, north_m)) / 2, True
                flock.x_m[sheep] += half_m * east
                flock.y_m[sheep] += half_m * north
                flock.x_m[other] -= half_m * east
                flock.y_m[other] -= half_m * north
    return any_overlap


@inlined
def _confine(flock: Record, sheep: int, dog: Record) -> bool:
    """Push a sheep out of the dog, the posts and the walls, and return whether it moved."""
    radius_m, was_x_m, was_y_m = flock.params.radius_m, flock.x_m[sheep], flock.y_m[sheep]
    x_m, y_m = field.push_out_of_circle(was_x_m, was_y_m, dog.x_m, dog.y_m, radius_m + DOG_RADIUS_M)
    x_m, y_m = field.push_out_of_posts(x_m, y_m, radius_m)
    if flock.is_penned[sheep]:
        x_m = clamp(x_m, field.GATE_WEST_M + radius_m, field.GATE_EAST_M - radius_m)
        y_m = clamp(y_m, field.PEN_SOUTH_M + radius_m, GATE_Y_M)
    elif y_m > 0 or abs(x_m - GATE_X_M) > _GATE_HALF_M:
        x_m, y_m = field.clamp_to_field(x_m, y_m, radius_m)
    elif y_m < GATE_Y_M:
        flock.is_penned[sheep] = True
        flock.loose -= 1
    flock.x_m[sheep], flock.y_m[sheep] = x_m, y_m
    return bool(abs(x_m - was_x_m) + abs(y_m - was_y_m) > _CONTACT_TOLERANCE_M)
