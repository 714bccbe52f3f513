"""The sheep and the dog of Strömbom et al. 2014, doi 10.1098/rsif.2014.0719.

They are points on open ground, and the goal is the origin.
"""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, called, hot_kernel, inlined, struct
from herdtag.shepherd.field import length, unit
from herdtag.sim import streams

MAX_SHEEP = 300
MAX_STEPS = 8000

FIELD_M = 150.0  # L, which bounds only the start
FLEE_M = 65.0  # rs
CROWDED_M = 2.0  # ra
CROWDING_WEIGHT = 2.0  # rho a
COHESION_WEIGHT = 1.05  # c
FLEE_WEIGHT = 1.0  # rho s
INERTIA_WEIGHT = 0.5  # h
NOISE_WEIGHT = 0.3  # e
SHEEP_STEP_M = 1.0  # delta
DOG_STEP_M = 1.5  # delta s
GRAZING_CHANCE = 0.05  # p
GOAL_M = 10.0  # assumed

_PER_SHEEP = ("f8", MAX_SHEEP)
_MAX_BISECTIONS = 80  # only a tie in distance uses them all

RUN = struct(
    size="i8",
    neighbours="i8",
    steps="i8",
    is_at_goal="u1",
    dog_x_m="f8",
    dog_y_m="f8",
    x_m=_PER_SHEEP,
    y_m=_PER_SHEEP,
    east=_PER_SHEEP,  # the heading, as a unit vector
    north=_PER_SHEEP,
    stride_m=_PER_SHEEP,
    reach_m2=_PER_SHEEP,  # the squared radius that last held the sheep's neighbours
    apart_m2=_PER_SHEEP,  # scratch: from one sheep to each
    stream=streams.STREAM,
)


@hot_kernel
def start_all(runs: Records, seeds: NDArray[np.int64]) -> None:
    """Scatter each flock in the field's upper right quarter, and put its dog in the lower left."""
    for number in range(len(runs)):
        run, half_m = runs[number], FIELD_M / 2
        streams.seed_stream(run.stream, seeds[number], run.size, run.neighbours)
        run.dog_x_m = half_m * streams.uniform(run.stream)
        run.dog_y_m = half_m * streams.uniform(run.stream)
        for sheep in range(run.size):
            run.x_m[sheep] = half_m * (1 + streams.uniform(run.stream))
            run.y_m[sheep] = half_m * (1 + streams.uniform(run.stream))
            run.reach_m2[sheep] = half_m**2


@hot_kernel
def run_all(runs: Records, steps: int) -> None:
    """Play some steps of each run, or until its flock is gathered at the goal."""
    for number in range(len(runs)):
        run = runs[number]
        for _ in range(steps):
            if not run.is_at_goal:
                _step(run)


def new_runs(size: int, neighbours: int, seeds: NDArray[np.int64]) -> Records:
    """Return a started run for each seed."""
    if not 1 <= neighbours < size <= MAX_SHEEP:
        raise ValueError(f"Need 1 <= neighbours < size <= {MAX_SHEEP}.")
    runs = np.zeros(len(seeds), RUN)
    runs["size"], runs["neighbours"] = size, neighbours
    start_all(runs, seeds)
    return runs


@inlined
def _step(run: Record) -> None:
    """Simulate one step. Every heading is chosen before anything moves."""
    dog_east_m, dog_north_m = _choose_dog_step(run)
    if run.is_at_goal:
        return
    for sheep in range(run.size):
        _choose_step(run, sheep)
    for sheep in range(run.size):
        run.x_m[sheep] += run.stride_m[sheep] * run.east[sheep]
        run.y_m[sheep] += run.stride_m[sheep] * run.north[sheep]
    run.dog_x_m += dog_east_m
    run.dog_y_m += dog_north_m
    run.steps += 1


@inlined
def _choose_dog_step(run: Record) -> tuple[float, float]:
    x_m, y_m = _sum_within(run, math.inf)
    x_m, y_m = x_m / run.size, y_m / run.size
    furthest, furthest_m2, nearest_m2 = 0, 0.0, math.inf
    for sheep in range(run.size):
        out_m2 = (run.x_m[sheep] - x_m) ** 2 + (run.y_m[sheep] - y_m) ** 2
        if out_m2 > furthest_m2:
            furthest, furthest_m2 = sheep, out_m2
        dog_m2 = (run.x_m[sheep] - run.dog_x_m) ** 2 + (run.y_m[sheep] - run.dog_y_m) ** 2
        nearest_m2 = min(nearest_m2, dog_m2)
    if math.sqrt(furthest_m2) <= CROWDED_M * run.size ** (2 / 3):  # drive
        run.is_at_goal = length(x_m, y_m) < GOAL_M
        east, north = unit(x_m, y_m)
        behind_m = CROWDED_M * math.sqrt(run.size)
    else:  # collect
        east, north = unit(run.x_m[furthest] - x_m, run.y_m[furthest] - y_m)
        x_m, y_m, behind_m = run.x_m[furthest], run.y_m[furthest], CROWDED_M
    east, north = unit(x_m + behind_m * east - run.dog_x_m, y_m + behind_m * north - run.dog_y_m)
    east, north = _add_noise(run, east, north)
    stride_m = 0.0 if nearest_m2 < (3 * CROWDED_M) ** 2 else DOG_STEP_M
    return stride_m * east, stride_m * north


@inlined
def _choose_step(run: Record, sheep: int) -> None:
    x_m, y_m = run.x_m[sheep], run.y_m[sheep]
    dog_m = length(x_m - run.dog_x_m, y_m - run.dog_y_m)
    if dog_m >= FLEE_M and streams.uniform(run.stream) >= GRAZING_CHANCE:
        run.stride_m[sheep] = 0.0
        return
    for other in range(run.size):
        run.apart_m2[other] = (run.x_m[other] - x_m) ** 2 + (run.y_m[other] - y_m) ** 2
    east, north = _compute_repulsion(run, sheep)
    east = CROWDING_WEIGHT * east + INERTIA_WEIGHT * run.east[sheep]
    north = CROWDING_WEIGHT * north + INERTIA_WEIGHT * run.north[sheep]
    if dog_m < FLEE_M:
        to_east, to_north = _compute_attraction(run, sheep)
        east += COHESION_WEIGHT * to_east + FLEE_WEIGHT * (x_m - run.dog_x_m) / dog_m
        north += COHESION_WEIGHT * to_north + FLEE_WEIGHT * (y_m - run.dog_y_m) / dog_m
    run.east[sheep], run.north[sheep] = _add_noise(run, east, north)
    run.stride_m[sheep] = SHEEP_STEP_M


@inlined
def _add_noise(run: Record, east: float, north: float) -> tuple[float, float]:
    noise_east, noise_north = streams.normal_pair(run.stream)
    noise_east, noise_north = unit(noise_east, noise_north)
    return unit(east + NOISE_WEIGHT * noise_east, north + NOISE_WEIGHT * noise_north)


@inlined
def _compute_repulsion(run: Record, sheep: int) -> tuple[float, float]:
    east = north = 0.0
    for other in range(run.size):
        if 0 < run.apart_m2[other] < CROWDED_M**2:
            per_m = 1 / math.sqrt(run.apart_m2[other])
            east += per_m * (run.x_m[sheep] - run.x_m[other])
            north += per_m * (run.y_m[sheep] - run.y_m[other])
    return unit(east, north)


@inlined
def _compute_attraction(run: Record, sheep: int) -> tuple[float, float]:
    """Bisect for the radius that holds the neighbours, starting from the last step's.

    A few counts, which vectorise, cost far less than a partial sort.
    """
    low_m2, high_m2, reach_m2, growth = 0.0, math.inf, run.reach_m2[sheep], 1.06
    for _ in range(_MAX_BISECTIONS):
        run.reach_m2[sheep], count = reach_m2, _count_within(run, reach_m2)
        if count == run.neighbours + 1:  # the sheep counts itself
            break
        if count > run.neighbours:
            high_m2 = reach_m2
            reach_m2 = max(reach_m2 / growth, (low_m2 + high_m2) / 2)
        else:
            low_m2 = reach_m2
            reach_m2 = min(reach_m2 * growth, (low_m2 + high_m2) / 2)
        growth *= growth
    x_m, y_m = _sum_within(run, run.reach_m2[sheep])
    return unit(x_m - count * run.x_m[sheep], y_m - count * run.y_m[sheep])


@called
def _count_within(run: Record, reach_m2: float) -> int:
    count = 0
    for other in range(run.size):
        count += run.apart_m2[other] <= reach_m2
    return count


@numba.njit(fastmath={"reassoc", "nsz"}, _nrt=False)  # type: ignore[untyped-decorator]
def _sum_within(run: Record, reach_m2: float) -> tuple[float, float]:
    """Add up the places of the sheep within reach, in any order, so that the loop vectorises."""
    x_m = y_m = 0.0
    for other in range(run.size):
        is_within = run.apart_m2[other] <= reach_m2
        x_m += run.x_m[other] * is_within
        y_m += run.y_m[other] * is_within
    return x_m, y_m
