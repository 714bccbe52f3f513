"""A grid over a course: where there is room, and which way and how far the pen is."""

import functools
import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from herdtag.errors import InputError
from herdtag.jit import called, inlined
from herdtag.shepherd.game.course import Course, Points
from herdtag.shepherd.game.motion import RADIUS_M

Grid: TypeAlias = NDArray[np.float64]
Cell: TypeAlias = tuple[int, int]
_Links: TypeAlias = NDArray[np.int32]  # for each cell, the flat index of another

MAX_SHEEP = 50
CELL_M = 0.5
STAND_JITTER_M = 0.3

# Over half a cell's diagonal, so that no fence passes between two open neighbours.
_MIN_CLEARANCE_M = RADIUS_M + 0.05
_FENCE_MARGIN_M = 3.0  # routes keep this far from fences where they can
_FENCE_COST = 0.8
_LOOK_AHEAD_CELLS = 8
_START_SPACING_CELLS = 3
_PEN_M2_PER_SHEEP = 1.5
_DEEP_IN_PEN_M = 1.5


class Survey(NamedTuple):
    """Grids indexed [east, north], with a cell's centre at its index times `CELL_M`."""

    clearance_m: Grid
    remaining_m: Grid
    """The route's length to the pen, with a penalty near fences. Infinite if there is none."""
    onward: Points
    """The direction of that route, as a unit vector. It cuts the corners at fences' ends."""
    waypoint_m: Points
    """A place a little further along the route, to which a body can run straight."""
    stands_m: Points
    """The places where a sheep may start."""


@functools.lru_cache(maxsize=8)
def survey(course: Course) -> Survey:
    """Find the shortest route to the pen from every cell, by Dijkstra's algorithm.

    Parameters
    ----------
    course
        The course. If it cannot be played, `InputError` says why.

    Returns
    -------
    Survey
        The grids, which are cached: do not change them.
    """
    east, north = np.indices(
        (int(course.size_m.real / CELL_M) + 1, int(course.size_m.imag / CELL_M) + 1)
    )
    centres_m = np.asarray(CELL_M * (east + 1j * north), np.complex128)
    clearance_m = course.clearance_m(centres_m)
    is_goal = course.pen_m.holds(centres_m, _DEEP_IN_PEN_M) & (clearance_m >= _MIN_CLEARANCE_M)
    _check_pen(course, is_goal)
    remaining_m, trail = _compute_routes(clearance_m, is_goal)
    onward = centres_m.flat[trail[-1]] - centres_m
    onward /= np.maximum(abs(onward), CELL_M)
    waypoint_m = _find_waypoints_m(centres_m, trail, clearance_m)

    is_start = (east % _START_SPACING_CELLS == 0) & (north % _START_SPACING_CELLS == 0)
    is_start &= course.start_m.holds(centres_m) & ~course.pen_m.holds(centres_m, -1.0)
    is_start &= clearance_m >= RADIUS_M + 1.5 * STAND_JITTER_M
    is_start &= abs(centres_m - course.dog_m) >= 2 * RADIUS_M + 1.5 * STAND_JITTER_M
    _check_start(centres_m[is_start], remaining_m[is_start])
    _check_dog(course, centres_m, remaining_m)
    return Survey(clearance_m, remaining_m, onward, waypoint_m, centres_m[is_start])


@inlined
def is_open(cell: Cell, remaining_m: Grid) -> bool:
    """Test whether a cell has room for a body, and a route to the pen.

    Parameters
    ----------
    cell
        The indices east and north, which may be off the grid.
    remaining_m
        The `Survey`'s grid of that name.

    Returns
    -------
    bool
        Whether the cell is open.
    """
    is_inside = 0 <= cell[0] < remaining_m.shape[0] and 0 <= cell[1] < remaining_m.shape[1]
    return is_inside and math.isfinite(remaining_m[cell])


@called
def open_cell(place_m: complex, remaining_m: Grid, clearance_m: Grid) -> Cell:
    """Find an open cell near a body, and on the same side of any fence.

    Parameters
    ----------
    place_m
        The body's position.
    remaining_m, clearance_m
        The `Survey`'s grids of those names.

    Returns
    -------
    Cell
        The indices east and north.
    """
    east, north = round(place_m.real / CELL_M), round(place_m.imag / CELL_M)
    if is_open((east, north), remaining_m):
        return east, north
    best = min(east, remaining_m.shape[0] - 1), min(north, remaining_m.shape[1] - 1)
    min_excess_m = math.inf
    for x in range(east - 2, east + 3):
        for y in range(north - 2, north + 3):
            if is_open((x, y), remaining_m):
                # Across a fence, the distance exceeds the cell's clearance by the body's.
                excess_m = abs(complex(x, y) * CELL_M - place_m) - clearance_m[x, y]
                if excess_m < min_excess_m:
                    best, min_excess_m = (x, y), excess_m
    return best


def _compute_routes(clearance_m: Grid, is_goal: NDArray[np.bool_]) -> tuple[Grid, list[_Links]]:
    """Return each cell's route's length, and the cells that it reaches in 1, 2, 3... steps."""
    cost, successors, _ = csgraph.dijkstra(
        _build_graph(clearance_m),
        directed=False,
        indices=np.flatnonzero(is_goal),
        return_predecessors=True,
        min_only=True,
    )
    successors = np.where(successors < 0, np.arange(len(successors)), successors)
    trail: list[_Links] = [successors.reshape(is_goal.shape)]
    while len(trail) < _LOOK_AHEAD_CELLS:
        trail.append(successors[trail[-1]])
    return cost.reshape(is_goal.shape), trail


def _find_waypoints_m(centres_m: Points, trail: list[_Links], clearance_m: Grid) -> Points:
    waypoints_m = centres_m.flat[trail[0]]
    for steps, cells in enumerate(trail[1:], 2):
        ends_m = centres_m.flat[cells]
        between = np.round(np.linspace(centres_m, ends_m, steps, endpoint=False) / CELL_M)
        room_m = clearance_m[between.real.astype(int), between.imag.astype(int)].min(axis=0)
        waypoints_m = np.where(room_m >= _MIN_CLEARANCE_M, ends_m, waypoints_m)
    return waypoints_m


def _build_graph(clearance_m: NDArray[np.float64]) -> "sparse.csr_array":
    """Return the cost of each step between open cells: its length, and more beside a fence."""
    stride = clearance_m.shape[1]
    room_m = clearance_m.ravel()
    cost_factor = 1 + _FENCE_COST * np.maximum(1 - room_m / _FENCE_MARGIN_M, 0) ** 2
    has_room = room_m >= _MIN_CLEARANCE_M
    starts, ends, costs = [], [], []
    for east, north in ((0, 1), (1, -1), (1, 0), (1, 1)):
        shift = east * stride + north  # row and column 0 lie on the border, so no step wraps
        cells = np.flatnonzero(has_room[:-shift] & has_room[shift:])
        starts.append(cells)
        ends.append(cells + shift)
        costs.append(
            CELL_M * np.hypot(east, north) * (cost_factor[cells] + cost_factor[cells + shift]) / 2
        )
    where = np.concatenate(starts), np.concatenate(ends)
    return sparse.csr_array((np.concatenate(costs), where), shape=(room_m.size, room_m.size))


def _check_pen(course: Course, is_goal: NDArray[np.bool_]) -> None:
    sides_m = course.pen_m.high_m - course.pen_m.low_m
    min_area_m2 = _PEN_M2_PER_SHEEP * MAX_SHEEP
    if sides_m.real * sides_m.imag < min_area_m2 or min(sides_m.real, sides_m.imag) < 4:
        raise InputError(
            f"pen_m is {sides_m.real:g} by {sides_m.imag:g} m, too small for {MAX_SHEEP} sheep. "
            f"Make it at least {min_area_m2:g} square metres, and 4 m each way."
        )
    if not is_goal.any():
        raise InputError("pen_m is full of fences. Take some out.")


def _check_start(stands_m: Points, remaining_m: NDArray[np.float64]) -> None:
    if len(stands_m) < MAX_SHEEP:
        raise InputError(
            f"start_m has room for {len(stands_m)} sheep, not {MAX_SHEEP}. "
            "Make it about 12 by 12 m, clear of the pen."
        )
    if len(cut_off := stands_m[np.isinf(remaining_m)]):
        raise InputError(_no_route(cut_off[0], "in start_m"))


def _check_dog(course: Course, centres_m: Points, remaining_m: NDArray[np.float64]) -> None:
    if course.clearance_m(np.array([course.dog_m]))[0] < 1:
        raise InputError("dog_m is too near a fence or the field's edge. Leave at least 1 m.")
    if np.isinf(remaining_m.flat[abs(centres_m - course.dog_m).argmin()]):
        raise InputError(_no_route(course.dog_m, "at dog_m"))


def _no_route(place_m: complex, where: str) -> str:
    return (
        f"The pen cannot be reached from [{place_m.real:g}, {place_m.imag:g}], {where}. "
        "Leave a gap of at least 2 m in the fences between them."
    )
