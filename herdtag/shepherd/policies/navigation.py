"""Steering that the policies share, and the search for sheep.

The search is an opening turn, a walk to the middle, and then a visit to whichever cell of a coarse
grid has gone longest unseen.
"""

import math

import numpy as np

from herdtag.jit import Record, inlined, struct
from herdtag.shepherd import field
from herdtag.shepherd.field import GATE_X_M, GATE_Y_M, HALF_M, STEP_S, length, unit, wrap_angle_rad

_TURN_ONLY_SPEED = 0.02  # a velocity so small that the dog only turns to face it

_WALL_M = 0.4
_BRAKING_M = 1.0

SIDE = 6
_CENTRES_M = ((np.arange(SIDE) + 0.5) / SIDE - 0.5) * 2 * HALF_M
CELLS_M = np.array([(x_m, y_m) for x_m in _CENTRES_M for y_m in _CENTRES_M])

NEVER_SEEN_S = 1000.0

_CELL_MARGIN_M = 3.0  # a cell is seen when most of it is in range
_NEAR_MIDDLE_M = 3.0
_STALENESS_M_PER_S = 0.5  # how much further a staler cell is worth walking

SEARCH = struct(
    remaining_turn_rad="f8",
    heading_rad="f8",
    needs_middle="?",
    cell="i8",  # being walked to, or -1
    unseen_s=("f8", len(CELLS_M)),
)


@inlined
def go_to(pose: Record, x_m: float, y_m: float) -> tuple[float, float]:
    """Head for a point, or as near as the walls allow, and slow on arriving."""
    x_m, y_m = field.clamp_to_field(x_m, y_m, _WALL_M)
    east_m, north_m = x_m - pose.x_m, y_m - pose.y_m
    per_m = 1 / max(length(east_m, north_m), _BRAKING_M)
    return east_m * per_m, north_m * per_m


@inlined
def face(pose: Record, x_m: float, y_m: float) -> tuple[float, float]:
    """Turn on the spot toward a point."""
    east, north = unit(x_m - pose.x_m, y_m - pose.y_m)
    return _TURN_ONLY_SPEED * east, _TURN_ONLY_SPEED * north


@inlined
def spin(pose: Record) -> tuple[float, float]:
    """Turn on the spot, anticlockwise."""
    return -_TURN_ONLY_SPEED * math.sin(pose.heading_rad), _TURN_ONLY_SPEED * math.cos(
        pose.heading_rad
    )


@inlined
def direction_to_gate(x_m: float, y_m: float) -> tuple[float, float]:
    """Return the way that a sheep should go: to the front of the gate, and then through it."""
    aside_m = abs(x_m - GATE_X_M)
    return unit(GATE_X_M - x_m, GATE_Y_M + min(aside_m - 1.0, 2.5) - y_m)


@inlined
def get_behind(
    pose: Record,
    x_m: float,
    y_m: float,
    east: float,
    north: float,
    push_m: float,
    circle_m: float,
) -> tuple[float, float]:
    """Stand `push_m` behind a sheep that should go this way, arcing round at `circle_m`."""
    out_east, out_north = unit(pose.x_m - x_m, pose.y_m - y_m)
    to_go_rad = math.atan2(
        out_north * east - out_east * north, -out_east * east - out_north * north
    )
    turn_rad = field.clamp(to_go_rad, -0.7, 0.7)
    if length(pose.x_m - x_m, pose.y_m - y_m) > 1.4 * circle_m:  # aim for the circle's tangent
        turn_rad = field.clamp(to_go_rad, -1.2, 1.2)
    radius_m = push_m + (circle_m - push_m) * min(abs(to_go_rad) / 1.5, 1.0)
    cosine, sine = radius_m * math.cos(turn_rad), radius_m * math.sin(turn_rad)
    return go_to(
        pose, x_m + cosine * out_east - sine * out_north, y_m + sine * out_east + cosine * out_north
    )


@inlined
def init_search(search: Record, pose: Record, lidar: Record) -> None:
    """Mark every cell as never seen, and start the opening turn."""
    search.heading_rad, search.needs_middle, search.cell = pose.heading_rad, False, -1
    search.remaining_turn_rad = _blind_sector_rad(lidar)
    for cell in range(len(CELLS_M)):
        search.unseen_s[cell] = NEVER_SEEN_S


@inlined
def update_coverage(search: Record, pose: Record, lidar: Record) -> None:
    """Mark the cells that are in view, and count down any turn."""
    search.remaining_turn_rad -= abs(wrap_angle_rad(pose.heading_rad - search.heading_rad))
    search.heading_rad = pose.heading_rad
    cosine, sine = math.cos(pose.heading_rad), math.sin(pose.heading_rad)
    reach_m, edge = max(lidar.range_m - _CELL_MARGIN_M, _CELL_MARGIN_M), lidar.ahead[0]
    for cell in range(len(CELLS_M)):
        east_m, north_m = CELLS_M[cell, 0] - pose.x_m, CELLS_M[cell, 1] - pose.y_m
        distance_m = length(east_m, north_m)
        is_seen = (distance_m < reach_m) & (cosine * east_m + sine * north_m >= edge * distance_m)
        search.unseen_s[cell] = 0.0 if is_seen else search.unseen_s[cell] + STEP_S


@inlined
def mark_all_seen(search: Record) -> None:
    """Mark every cell as seen, for a dog that is given true positions."""
    search.remaining_turn_rad = 0.0
    for cell in range(len(CELLS_M)):
        search.unseen_s[cell] = 0.0


@inlined
def is_turning(search: Record) -> bool:
    """Return whether the dog has yet to finish turning on the spot to scan."""
    return bool(search.remaining_turn_rad > 0)


@inlined
def search_for_sheep(search: Record, pose: Record, lidar: Record) -> tuple[float, float]:
    """Return the velocity command of a dog that tracks no sheep."""
    if is_turning(search):
        return spin(pose)
    if search.needs_middle:
        if length(pose.x_m, pose.y_m) > _NEAR_MIDDLE_M:
            return go_to(pose, 0.0, 0.0)
        search.needs_middle, search.remaining_turn_rad = False, _blind_sector_rad(lidar)
    if search.cell < 0 or search.unseen_s[search.cell] == 0:
        search.cell = _find_stalest_cell(search, pose)
    return go_to(pose, CELLS_M[search.cell, 0], CELLS_M[search.cell, 1])


@inlined
def _find_stalest_cell(search: Record, pose: Record) -> int:
    best, best_score_m = 0, -math.inf
    for cell in range(len(CELLS_M)):
        away_m = length(CELLS_M[cell, 0] - pose.x_m, CELLS_M[cell, 1] - pose.y_m)
        score_m = _STALENESS_M_PER_S * search.unseen_s[cell] - away_m
        if score_m > best_score_m and search.unseen_s[cell]:
            best, best_score_m = cell, score_m
    return best


@inlined
def _blind_sector_rad(lidar: Record) -> float:
    return float(math.tau - lidar.rays * lidar.between_rad - 1e-9)
