"""How a cow moves: in straight legs with times of their own, whatever its tag is doing."""

import math

import numpy as np

from herdtag.errors import InputError
from herdtag.jit import Record, called, inlined, new_record, rarely, struct
from herdtag.sim.clock import HOUR_MS, NEVER_MS
from herdtag.sim.herd_model import HerdModel
from herdtag.sim.streams import STREAM, exponential, normal, uniform
from herdtag.tag.fence import Fence
from herdtag.tag.geometry import Geometry, signed_distance_cm, to_cm
from herdtag.tag.interface import GRAZING, RESTING, WALKING

GRAZE, WALK, REST = range(3)
MOTION_BY_MODE = np.array([GRAZING, WALKING, RESTING], np.uint8)

STEP_MS = 10_000
_RETREAT_DIRECTIONS = 16
_START_CLEARANCE_M = 25.0  # no cow starts so near the fence that no tag could hold it

# Headings are in 2**32 parts of a turn from east. A table gives their sines to a third of a degree.
FULL_TURN = 1 << 32
_COMPASS_SHIFT = 22
_COMPASS_RAD = np.linspace(0, math.tau, FULL_TURN >> _COMPASS_SHIFT, endpoint=False)
_COMPASS = np.column_stack([np.cos(_COMPASS_RAD), np.sin(_COMPASS_RAD)])

GAIT = struct(
    chance=("f8", 3),  # by mode, as are the next three
    time_share=("f8", 3),
    mean_ms=("f8", 3),
    speed_m_per_ms=("f8", 3),
    noise_per_step="f8",  # in units of heading, as is the next
    pull_per_step="f8",  # each body starts with this pull, which grass then replaces
    pull_x_m="f8",
    pull_y_m="f8",
    retreat_m_per_ms="f8",
    retreat_ms="i8",
    day_start_h="f8",
    day_h="f8",
    night_activity="f8",
    midday_activity="f8",
)

PASTURE = struct(west_m="f8", south_m="f8", width_m="f8", height_m="f8", clearance_cm="i8")

BODY = struct(
    # The present leg. The position and the odometer are at its start.
    leg_start_ms="i8",
    leg_end_ms="i8",
    x_m="f8",
    y_m="f8",
    odometer_m="f8",
    speed_m_per_ms="f8",
    east_m_per_ms="f8",
    last_east_m_per_ms="f8",  # on the leg before
    north_m_per_ms="f8",
    last_north_m_per_ms="f8",
    pull_per_step="f8",
    pull_x_m="f8",
    pull_y_m="f8",
    heading="u4",
    mode="u1",
    is_social="?",
    mode_end_ms="i8",
    mode_stream=STREAM,
    heading_stream=STREAM,
    placement_stream=STREAM,
    steer_east="f4",  # where the social herd draws the cow, in radians of turn a step
    steer_north="f4",
    slowing="f4",  # the share of its pace that the cow has lost
)


def new_gait(herd: HerdModel, pull: float, fence: Fence) -> Record:
    """Return the constants of movement."""
    chance = np.array([herd.graze_chance, herd.walk_chance, 0.0])
    chance[REST] = max(0.0, 1 - chance.sum())
    mean_ms = 1000 * np.array([herd.graze_s, herd.walk_s, herd.rest_s])
    pull_x_m, pull_y_m = herd.pull_point_m(fence)
    return new_record(
        GAIT,
        chance=chance,
        time_share=chance * mean_ms / (chance @ mean_ms),
        mean_ms=mean_ms,
        speed_m_per_ms=(herd.graze_speed_m_per_s / 1000, herd.walk_speed_m_per_s / 1000, 0),
        noise_per_step=math.sqrt(_turn_variance(herd)) * FULL_TURN / math.tau,
        pull_per_step=pull_per_step(herd, pull),
        pull_x_m=pull_x_m,
        pull_y_m=pull_y_m,
        retreat_m_per_ms=herd.retreat_speed_m_per_s / 1000,
        retreat_ms=round(herd.retreat_s * 1000),
        day_start_h=herd.day_start_h,
        day_h=herd.day_h,
        night_activity=herd.night_activity,
        midday_activity=herd.midday_activity,
    )


def pull_per_step(herd: HerdModel, pull: float) -> float:
    """Return the turn that settles a heading to a von Mises distribution of this concentration."""
    return pull * _turn_variance(herd) / 2 * FULL_TURN / math.tau


def _turn_variance(herd: HerdModel) -> float:
    return 2 * STEP_MS / (1000 * herd.heading_memory_s)


def new_pasture(fence: Fence) -> Record:
    """Return where cows may be placed."""
    west, south, east, north = fence.bounds_m
    if fence.area_m2 < 1e-4 * (east - west) * (north - south):
        raise InputError(f"{fence.name} is too thin to hold cattle. Check its corners.")
    return new_record(
        PASTURE,
        west_m=west,
        south_m=south,
        width_m=east - west,
        height_m=north - south,
        clearance_cm=100 * min(_START_CLEARANCE_M, fence.deepest_m / 2),
    )


@inlined
def position_m(body: Record, time_ms: int) -> tuple[float, float]:
    """Return where the cow is at some time on its present leg."""
    since_ms = time_ms - body.leg_start_ms
    return body.x_m + body.east_m_per_ms * since_ms, body.y_m + body.north_m_per_ms * since_ms


@inlined
def recent_position_m(body: Record, time_ms: int) -> tuple[float, float]:
    """Return where the cow was at some time on its present leg or the one before."""
    before_ms = body.leg_start_ms - time_ms
    if before_ms <= 0:
        return position_m(body, time_ms)
    return (
        body.x_m - body.last_east_m_per_ms * before_ms,
        body.y_m - body.last_north_m_per_ms * before_ms,
    )


@inlined
def odometer_m(body: Record, time_ms: int) -> float:
    """Return how far the cow has moved in all."""
    return float(body.odometer_m + body.speed_m_per_ms * (time_ms - body.leg_start_ms))


@inlined
def init_body(body: Record, gait: Record) -> None:
    """Start in mid-bout, so that a short run has the time budget of a long one."""
    body.pull_x_m, body.pull_y_m = gait.pull_x_m, gait.pull_y_m
    body.pull_per_step = gait.pull_per_step
    _begin_mode(body, gait, gait.time_share)


@called
def place_cow(body: Record, pasture: Record, fence: Geometry, now_ms: int) -> None:
    """Put the cow anywhere in the paddock that is clear of the fence, facing any way."""
    end_leg(body, now_ms)
    stream = body.placement_stream
    while True:
        body.x_m = pasture.west_m + pasture.width_m * uniform(stream)
        body.y_m = pasture.south_m + pasture.height_m * uniform(stream)
        if signed_distance_cm(fence, to_cm(body.x_m), to_cm(body.y_m)) >= pasture.clearance_cm:
            break
    start_leg(body, int(FULL_TURN * uniform(stream)), 0.0, now_ms)


@inlined
def take_step(body: Record, gait: Record) -> None:
    """Begin the next leg: a step, or a whole rest. Modes change only between legs."""
    now_ms = body.leg_end_ms
    update_mode(body, gait, now_ms)
    if body.mode == REST:
        turned, steps = 0, (body.mode_end_ms - now_ms - 1) // STEP_MS + 1
    else:
        turned, steps = draw_turn(body, gait), 1
    end_leg(body, now_ms)
    speed_m_per_ms = gait.speed_m_per_ms[body.mode]
    if body.is_social:
        speed_m_per_ms *= 1 - body.slowing
    start_leg(body, body.heading + turned, speed_m_per_ms, now_ms + steps * STEP_MS)


@inlined
def update_mode(body: Record, gait: Record, now_ms: int) -> None:
    """Begin the next bout, if this one is over."""
    while body.mode_end_ms <= now_ms:
        _begin_mode(body, gait, gait.chance)


@called
def retreat(body: Record, gait: Record, fence: Geometry, now_ms: int) -> None:
    """Set off in whichever direction ends furthest inside the fence."""
    end_leg(body, now_ms)
    reach_m = gait.retreat_m_per_ms * gait.retreat_ms
    best_cm, best_heading = -NEVER_MS, 0
    for heading in range(0, FULL_TURN, FULL_TURN // _RETREAT_DIRECTIONS):
        east, north = unit_vector(heading)
        x_cm, y_cm = to_cm(body.x_m + east * reach_m), to_cm(body.y_m + north * reach_m)
        depth_cm = signed_distance_cm(fence, x_cm, y_cm)
        if depth_cm > best_cm:
            best_cm, best_heading = depth_cm, heading
    start_retreat(body, gait, best_heading, now_ms)


@inlined
def start_retreat(body: Record, gait: Record, heading: int, now_ms: int) -> None:
    """Set off at the pace of a retreat."""
    end_leg(body, now_ms)
    start_leg(body, heading, gait.retreat_m_per_ms * (1 - body.slowing), now_ms + gait.retreat_ms)


@inlined
def end_leg(body: Record, now_ms: int) -> None:
    """Bring the position and the odometer up to now, where the next leg begins."""
    body.odometer_m = odometer_m(body, now_ms)
    body.x_m, body.y_m = position_m(body, now_ms)
    body.last_east_m_per_ms, body.last_north_m_per_ms = body.east_m_per_ms, body.north_m_per_ms
    body.leg_start_ms = now_ms


@inlined
def start_leg(body: Record, heading: int, speed_m_per_ms: float, until_ms: int) -> None:
    """Set the course of a leg that begins where the last one ended."""
    east, north = unit_vector(heading)
    body.heading = heading  # wraps
    body.speed_m_per_ms = speed_m_per_ms
    body.east_m_per_ms, body.north_m_per_ms = east * speed_m_per_ms, north * speed_m_per_ms
    body.leg_end_ms = until_ms


@called
def _begin_mode(body: Record, gait: Record, chance: Record) -> None:
    rarely()
    activity, moving = compute_activity(gait, body.mode_end_ms), chance[GRAZE] + chance[WALK]
    draw = uniform(body.mode_stream) * (1 + (activity - 1) * moving)  # up to the sum of weights
    if draw < activity * chance[GRAZE]:
        body.mode = GRAZE
    else:
        body.mode = WALK if draw < activity * moving else REST
    body.mode_end_ms += int(gait.mean_ms[body.mode] * exponential(body.mode_stream))


@inlined
def compute_activity(gait: Record, time_ms: int) -> float:
    """Return the daily rhythm's factor on the odds of moving. It is 1 at each end of the day."""
    if gait.night_activity == 1 and gait.midday_activity == 1:
        return 1.0
    into_day_h = (time_ms / HOUR_MS - gait.day_start_h) % 24
    if into_day_h >= gait.day_h:
        return float(gait.night_activity)
    return float(gait.midday_activity ** (math.sin(math.pi * into_day_h / gait.day_h) ** 2))


@inlined
def draw_turn(body: Record, gait: Record) -> int:
    """Return a random turn, biased by the steering, and by the pull at the start of the leg."""
    noise = gait.noise_per_step * normal(body.heading_stream)
    to_east_m, to_north_m = body.pull_x_m - body.x_m, body.pull_y_m - body.y_m
    range_m = math.sqrt(to_east_m * to_east_m + to_north_m * to_north_m + 1e-9)
    east, north = unit_vector(body.heading)
    if body.is_social:
        noise += _steering_rad(body, east, north) * (FULL_TURN / math.tau)
    return int(noise + (east * to_north_m - north * to_east_m) * (body.pull_per_step / range_m))


@called
def _steering_rad(body: Record, east: float, north: float) -> float:
    """Steering that points backward turns the cow as hard as if it pointed sideways."""
    rarely()  # so that lone cows pay nothing for it
    sideways = east * body.steer_north - north * body.steer_east
    behind = max(0.0, -east * body.steer_east - north * body.steer_north)
    return float(sideways + math.copysign(behind, sideways))


@inlined
def unit_vector(heading: int) -> tuple[float, float]:
    """Return a heading's parts east and north."""
    point = ((heading + (1 << (_COMPASS_SHIFT - 1))) >> _COMPASS_SHIFT) & (len(_COMPASS) - 1)
    return _COMPASS[point, 0], _COMPASS[point, 1]
