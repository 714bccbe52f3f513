"""The analytic player: push the sheep with furthest to go, without driving others back."""

import cmath
import heapq
import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import inlined, kernel
from herdtag.shepherd.game.course import Course, Points
from herdtag.shepherd.game.state import Game, run_to
from herdtag.shepherd.game.survey import CELL_M, Cell, Grid, is_open, open_cell, survey

_Row: TypeAlias = NDArray[np.float64]  # a value for each loose sheep

_PLAN_STEPS = 4
_AIM_CELLS = 4  # a little further than the dog runs between plans
_BEARINGS = 16
_BEYOND_FENCE_M = 15.0


class AlgorithmParams(NamedTuple):
    """The algorithm's parameters, tuned on seeds below 1,000."""

    nearest_m: float = 1.3  # how close behind the last sheep it may stand
    furthest_m: float = 4.5
    proximity_bias: float = 0.05  # 1 m nearer the dog counts as this much further from the pen
    focus_m: float = 0.9  # a sheep this far ahead of the last matters 1/e as much
    reach_m: float = 7.0  # how far it takes its push to carry
    clearance_m: float = 3.0  # how wide it would like to pass a sheep
    disturbance_cost: float = 4.5  # metres of detour to avoid a metre that turns a sheep back


class _LooseSheep(NamedTuple):
    """For each loose sheep: its position, and its route's direction and length."""

    places_m: Points
    directions: Points
    to_go_m: _Row


class Algorithm:
    """A `Player` that plans over the course's grid of routes."""

    def __init__(self, course: Course, params: AlgorithmParams | None = None) -> None:
        self._grids = survey(course)
        self._params = params or AlgorithmParams()
        self._aim_m = course.dog_m

    def __call__(self, game: Game) -> complex:
        """Return the dog's command."""
        if game.steps % _PLAN_STEPS == 0 and len(loose_m := game.sheep_m[~game.is_penned]):
            grids = self._grids.remaining_m, self._grids.onward, self._grids.clearance_m
            self._aim_m = _plan(game.dog_m, loose_m, *grids, self._params, CELL_M)
        return run_to(game, self._aim_m)


@kernel
def _plan(
    dog_m: complex,
    sheep_m: Points,
    remaining_m: Grid,
    onward: Points,
    clearance_m: Grid,
    params: AlgorithmParams,
    cell_m: float,
) -> complex:
    """Return the next place to run to."""
    flock = _LooseSheep(sheep_m, np.empty_like(sheep_m), np.empty(len(sheep_m)))
    priorities_m = np.empty(len(sheep_m))
    last = 0
    for sheep in range(len(sheep_m)):
        cell = open_cell(sheep_m[sheep], remaining_m, clearance_m)
        flock.to_go_m[sheep], flock.directions[sheep] = remaining_m[cell], onward[cell]
        priorities_m[sheep] = remaining_m[cell] - params.proximity_bias * abs(
            sheep_m[sheep] - dog_m
        )
        if priorities_m[sheep] > priorities_m[last]:
            last = sheep
    weights = np.empty(len(sheep_m))
    for sheep in range(len(sheep_m)):
        weights[sheep] = math.exp((priorities_m[sheep] - priorities_m[last]) / params.focus_m)
    last_cell = open_cell(sheep_m[last], remaining_m, clearance_m)
    target = _choose_target(last_cell, flock, weights, remaining_m, params, cell_m)
    dog = open_cell(dog_m, remaining_m, clearance_m)
    aim = _find_waypoint(dog, target, flock, remaining_m, params, cell_m)
    return complex(aim[0], aim[1]) * cell_m


@inlined
def _choose_target(
    last: Cell,
    flock: _LooseSheep,
    weights: _Row,
    remaining_m: Grid,
    params: AlgorithmParams,
    cell_m: float,
) -> Cell:
    """Return where to stand: in sight of the last sheep, and where the push is most useful."""
    best, best_score = last, -math.inf
    for bearing in range(_BEARINGS):
        direction = cmath.exp(2j * math.pi * bearing / _BEARINGS)
        for reach in range(1, int(params.furthest_m / cell_m) + 1):
            cell = last[0] + round(direction.real * reach), last[1] + round(direction.imag * reach)
            if not is_open(cell, remaining_m):
                break
            place_m = complex(cell[0], cell[1]) * cell_m
            score = _score_push(place_m, remaining_m[cell], flock, weights, params.reach_m)
            score -= max(params.nearest_m - reach * cell_m, 0.0)
            if score > best_score:
                best, best_score = cell, score
    return best


@inlined
def _score_push(
    place_m: complex, here_m: float, flock: _LooseSheep, weights: _Row, reach_m: float
) -> float:
    """Return the weighted mean push along the sheep's routes from a dog here, from -1 to 1."""
    total_push = total = 0.0
    for sheep in range(len(weights)):
        strength, along = _compute_push(place_m, here_m, flock, sheep, reach_m)
        total_push += weights[sheep] * strength * along
        total += weights[sheep]
    return total_push / total


@inlined
def _score_disturbance(
    place_m: complex, here_m: float, flock: _LooseSheep, clearance_m: float
) -> float:
    """Return how badly a dog here would turn any sheep from its route, from 0 to 1."""
    worst = 0.0
    for sheep in range(len(flock.directions)):
        strength, along = _compute_push(place_m, here_m, flock, sheep, clearance_m)
        worst = max(worst, strength**2 * (1 - along) / 2)
    return worst


@inlined
def _compute_push(
    place_m: complex, here_m: float, flock: _LooseSheep, sheep: int, reach_m: float
) -> tuple[float, float]:
    """Return how hard a dog here pushes a sheep, and the cosine of that push to its route."""
    push = flock.places_m[sheep] - place_m
    squared_m2 = push.real**2 + push.imag**2
    # A near sheep with a very different way to go is beyond a fence.
    if squared_m2 >= reach_m**2 or abs(flock.to_go_m[sheep] - here_m) > _BEYOND_FENCE_M:
        return 0.0, 0.0
    apart_m = math.sqrt(squared_m2) + 1e-9
    return 1 - apart_m / reach_m, (push * flock.directions[sheep].conjugate()).real / apart_m


@kernel
def _find_waypoint(
    dog: Cell,
    target: Cell,
    flock: _LooseSheep,
    remaining_m: Grid,
    params: AlgorithmParams,
    cell_m: float,
) -> Cell:
    """Return a cell a little way along the path to the target that disturbs least, by A*."""
    costs = np.full(remaining_m.shape, np.inf)
    is_done = np.zeros(remaining_m.shape, np.bool_)
    successors = np.empty((*remaining_m.shape, 2), np.int64)
    costs[target] = 0.0
    queue = [(0.0, target[0], target[1])]  # from the post, so that `successors` leads the dog to it
    while queue and not is_done[dog]:
        _, east, north = heapq.heappop(queue)
        if is_done[east, north]:
            continue
        is_done[east, north] = True
        place_m, here_m = complex(east, north) * cell_m, remaining_m[east, north]
        cost_factor = 1 + params.disturbance_cost * _score_disturbance(
            place_m, here_m, flock, params.clearance_m
        )
        for x in range(east - 1, east + 2):
            for y in range(north - 1, north + 2):
                cost = costs[east, north] + cost_factor * math.sqrt(
                    (x - east) ** 2 + (y - north) ** 2
                )
                if is_open((x, y), remaining_m) and cost < costs[x, y]:
                    costs[x, y], successors[x, y, 0], successors[x, y, 1] = cost, east, north
                    left = math.sqrt((x - dog[0]) ** 2 + (y - dog[1]) ** 2)
                    heapq.heappush(queue, (cost + left, x, y))
    if not is_done[dog]:
        return target  # a body has squeezed in where the grid has no room
    aim = dog
    for _ in range(_AIM_CELLS):
        if aim == target:
            break
        further = successors[aim[0], aim[1], 0], successors[aim[0], aim[1], 1]
        if not _is_clear(dog, further, remaining_m):
            break
        aim = further
    return aim


@inlined
def _is_clear(start: Cell, end: Cell, remaining_m: Grid) -> bool:
    """Whether a straight run is open. Aiming round a fence's end would stick the dog on it."""
    east, north = end[0] - start[0], end[1] - start[1]
    steps = max(abs(east), abs(north))
    for step in range(1, steps):
        cell = start[0] + round(east * step / steps), start[1] + round(north * step / steps)
        if not is_open(cell, remaining_m):
            return False
    return True
