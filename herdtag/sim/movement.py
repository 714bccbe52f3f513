"""How a cow moves: straight legs on a clock of her own, whatever her tag is doing."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from herdtag.errors import InputError
from herdtag.jit import Record, called, inlined, new_record, struct
from herdtag.settings import Settings, setting
from herdtag.sim.streams import STREAM, exponential, normal, uniform
from herdtag.tag.fence import MAX_COORDINATE_M, Fence
from herdtag.tag.geometry import Geometry, signed_distance_cm, to_cm

GRAZE, WALK, REST = range(3)

STEP_MS = 10_000
NEVER_MS = 1 << 62
RETREAT_DIRECTIONS = 16
PULL_POINT_BEYOND_M = 200.0  # how far north of the fence the default attraction lies
START_CLEARANCE_M = 25.0  # no cow is put down so near the fence that no tag could hold her

_YEAR_S = 31_536_000
_REACH_M = 2 * MAX_COORDINATE_M


@dataclass(frozen=True, kw_only=True)
class HerdModel(Settings):
    """How cows behave. All assumed; the defaults make 5.5 km a day, as range cows walk."""

    group: ClassVar[str] = "herd"

    graze_chance: float = setting(0.6, "Chance that her next mode is grazing", 0, 1)
    walk_chance: float = setting(0.15, "Chance that it is walking; otherwise she rests", 0, 1)
    graze_speed_m_per_s: float = setting(0.08, "Grazing speed", 0, 5)
    walk_speed_m_per_s: float = setting(0.7, "Walking speed", 0, 5)
    graze_s: float = setting(1200.0, "Mean length of a grazing bout", 10, 86_400)
    walk_s: float = setting(180.0, "Mean length of a walk", 10, 86_400)
    rest_s: float = setting(1800.0, "Mean length of a rest", 10, 86_400)
    heading_memory_s: float = setting(200.0, "Correlation time of her heading", 20, 86_400)
    retreat_speed_m_per_s: float = setting(0.6, "Speed after she responds to a cue", 0, 5)
    retreat_s: float = setting(30.0, "How long she keeps that up", 2, 600)
    pull_x_m: float | None = setting(
        None, "East of what attracts her (default: mid-paddock)", -_REACH_M, _REACH_M
    )
    pull_y_m: float | None = setting(
        None, "North of it (default: 200 m beyond the fence)", -_REACH_M, _REACH_M
    )
    return_after_s: float = setting(
        3600.0, "An escaped cow is brought back after this", 0, _YEAR_S, never=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.graze_chance + self.walk_chance > 1 + 1e-9:
            raise InputError(
                f"herd.graze_chance={self.graze_chance:g} and herd.walk_chance="
                f"{self.walk_chance:g} add up to more than 1. Lower one of them."
            )

    def pull_point_m(self, fence: Fence) -> tuple[float, float]:
        """Return the point that attracts the herd."""
        west, _, east, north = fence.bounds_m
        return (
            (west + east) / 2 if self.pull_x_m is None else self.pull_x_m,
            north + PULL_POINT_BEYOND_M if self.pull_y_m is None else self.pull_y_m,
        )


GAIT = struct(
    chance=("f8", 3),  # by mode, as are the next three
    time_share=("f8", 3),
    mean_ms=("f8", 3),
    speed_m_per_ms=("f8", 3),
    turn_noise_rad="f8",  # in one step
    turn_pull_rad="f8",
    pull_x_m="f8",
    pull_y_m="f8",
    retreat_m_per_ms="f8",
    retreat_ms="i8",
)

PASTURE = struct(west_m="f8", south_m="f8", width_m="f8", height_m="f8", clearance_cm="i8")

LEG = struct(
    start_ms="i8", x_m="f8", y_m="f8", heading_x="f8", heading_y="f8", speed_m_per_ms="f8"
)

BODY = struct(
    leg=LEG,
    last_leg=LEG,
    leg_end_ms="i8",
    odometer_m="f8",  # at the start of the leg
    mode="i8",
    mode_end_ms="i8",
    mode_stream=STREAM,
    heading_stream=STREAM,
    placement_stream=STREAM,
)


def new_gait(herd: HerdModel, pull: float, fence: Fence) -> Record:
    """Return the constants of movement."""
    chance = np.array([herd.graze_chance, herd.walk_chance, 0.0])
    chance[REST] = max(0.0, 1 - chance.sum())
    mean_ms = 1000 * np.array([herd.graze_s, herd.walk_s, herd.rest_s])
    turn_variance = 2 * STEP_MS / (1000 * herd.heading_memory_s)
    pull_x_m, pull_y_m = herd.pull_point_m(fence)
    return new_record(
        GAIT,
        chance=chance,
        time_share=chance * mean_ms / (chance @ mean_ms),
        mean_ms=mean_ms,
        speed_m_per_ms=(herd.graze_speed_m_per_s / 1000, herd.walk_speed_m_per_s / 1000, 0),
        turn_noise_rad=math.sqrt(turn_variance),
        # Her heading then settles to a von Mises distribution of concentration `pull`.
        turn_pull_rad=pull * turn_variance / 2,
        pull_x_m=pull_x_m,
        pull_y_m=pull_y_m,
        retreat_m_per_ms=herd.retreat_speed_m_per_s / 1000,
        retreat_ms=round(herd.retreat_s * 1000),
    )


def new_pasture(fence: Fence) -> Record:
    """Return where cows may be put down."""
    west, south, east, north = fence.bounds_m
    if fence.area_m2 < 1e-4 * (east - west) * (north - south):
        raise InputError(f"{fence.name} is too thin to hold cattle. Check its corners.")
    return new_record(
        PASTURE,
        west_m=west,
        south_m=south,
        width_m=east - west,
        height_m=north - south,
        clearance_cm=100 * min(START_CLEARANCE_M, fence.deepest_m / 2),
    )


@inlined
def position_m(leg: Record, time_ms: int) -> tuple[float, float]:
    """Return where a leg has taken her by some time."""
    covered_m = leg.speed_m_per_ms * (time_ms - leg.start_ms)
    return leg.x_m + leg.heading_x * covered_m, leg.y_m + leg.heading_y * covered_m


@inlined
def recent_position_m(body: Record, time_ms: int) -> tuple[float, float]:
    """Return where she was, no earlier than the start of her last leg."""
    if time_ms >= body.leg.start_ms:
        return position_m(body.leg, time_ms)
    return position_m(body.last_leg, max(time_ms, body.last_leg.start_ms))


@inlined
def odometer_m(body: Record, time_ms: int) -> float:
    """Return how far she has moved in all."""
    return float(body.odometer_m + body.leg.speed_m_per_ms * (time_ms - body.leg.start_ms))


@inlined
def choose_first_mode(body: Record, gait: Record) -> None:
    """Catch her in mid-bout, so that a short run has the time budget of a long one."""
    _begin_mode(body, gait, gait.time_share)


@called
def put_down(body: Record, pasture: Record, fence: Geometry, now_ms: int) -> None:
    """Put her anywhere in the paddock that is clear of the fence, facing any way."""
    _end_leg(body, now_ms)
    leg, stream = body.leg, body.placement_stream
    while True:
        leg.x_m = pasture.west_m + pasture.width_m * uniform(stream)
        leg.y_m = pasture.south_m + pasture.height_m * uniform(stream)
        if signed_distance_cm(fence, to_cm(leg.x_m), to_cm(leg.y_m)) >= pasture.clearance_cm:
            break
    bearing_rad = math.tau * uniform(stream)
    leg.heading_x, leg.heading_y = math.cos(bearing_rad), math.sin(bearing_rad)
    body.leg_end_ms = now_ms


@inlined
def take_step(body: Record, gait: Record) -> None:
    """Begin her next leg: a step, or a whole rest. Modes change only between legs."""
    now_ms = body.leg_end_ms
    _end_leg(body, now_ms)
    while body.mode_end_ms <= now_ms:
        _begin_mode(body, gait, gait.chance)
    body.leg.speed_m_per_ms = gait.speed_m_per_ms[np.uint8(body.mode)]
    if body.mode == REST:
        body.leg_end_ms = now_ms + ((body.mode_end_ms - now_ms - 1) // STEP_MS + 1) * STEP_MS
    else:
        body.leg_end_ms = now_ms + STEP_MS
        _turn(body.leg, gait, normal(body.heading_stream))


@called
def retreat(body: Record, gait: Record, fence: Geometry, now_ms: int) -> None:
    """Set off in whichever direction ends furthest inside the fence."""
    _end_leg(body, now_ms)
    leg = body.leg
    reach_m = gait.retreat_m_per_ms * gait.retreat_ms
    best_cm = -NEVER_MS
    for direction in range(RETREAT_DIRECTIONS):
        east, north = _COMPASS[direction, 0], _COMPASS[direction, 1]
        x_cm, y_cm = to_cm(leg.x_m + east * reach_m), to_cm(leg.y_m + north * reach_m)
        depth_cm = signed_distance_cm(fence, x_cm, y_cm)
        if depth_cm > best_cm:
            best_cm, leg.heading_x, leg.heading_y = depth_cm, east, north
    leg.speed_m_per_ms = gait.retreat_m_per_ms
    body.leg_end_ms = now_ms + gait.retreat_ms


_BEARINGS_RAD = np.linspace(0, math.tau, RETREAT_DIRECTIONS, endpoint=False)
_COMPASS = np.column_stack([np.cos(_BEARINGS_RAD), np.sin(_BEARINGS_RAD)])


@inlined
def _end_leg(body: Record, now_ms: int) -> None:
    body.last_leg = body.leg
    body.odometer_m = odometer_m(body, now_ms)
    body.leg.x_m, body.leg.y_m = position_m(body.leg, now_ms)
    body.leg.start_ms = now_ms


@inlined
def _begin_mode(body: Record, gait: Record, chance: Record) -> None:
    draw = uniform(body.mode_stream)
    if draw < chance[GRAZE]:
        body.mode = GRAZE
    else:
        body.mode = WALK if draw < chance[GRAZE] + chance[WALK] else REST
    body.mode_end_ms += int(gait.mean_ms[body.mode] * exponential(body.mode_stream))


@inlined
def _turn(leg: Record, gait: Record, noise: float) -> None:
    east_m, north_m = gait.pull_x_m - leg.x_m, gait.pull_y_m - leg.y_m
    range_m = math.sqrt(east_m * east_m + north_m * north_m + 1e-9)
    sine_to_pull = (leg.heading_x * north_m - leg.heading_y * east_m) / range_m
    half_rad = (gait.turn_noise_rad * noise + gait.turn_pull_rad * sine_to_pull) / 2
    # An exact rotation by 2·atan(half_rad), which is near enough the angle and needs no sine.
    scale = 1 / (1 + half_rad * half_rad)
    cosine, sine = (1 - half_rad * half_rad) * scale, 2 * half_rad * scale
    leg.heading_x, leg.heading_y = (
        leg.heading_x * cosine - leg.heading_y * sine,
        leg.heading_x * sine + leg.heading_y * cosine,
    )
