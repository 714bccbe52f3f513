"""The evolved player: its network's inputs, and how the outputs steer the dog.

The network is evaluated once for each loose sheep. It gives a velocity for the dog, and that
sheep's urgency. The dog takes the mean of the velocities, weighted by exp(urgency).

Directions are in a frame for each sheep: `ahead` points from the dog to the sheep, and `aside` is
at right angles, on the side to which the sheep's route leads. So a rotated or mirrored course looks
the same.
"""

import math
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import called, inlined, kernel
from herdtag.shepherd.game.course import Course, Points
from herdtag.shepherd.game.motion import (
    DOG_M_PER_S,
    FEAR_M,
    SHEEP_M_PER_S,
    can_see,
    length,
    move,
    sum_fence_repulsion,
)
from herdtag.shepherd.game.state import Bodies, Game
from herdtag.shepherd.game.survey import Cell, Grid, open_cell, survey
from herdtag.shepherd.learning.network import Floats, Network

# These names are stored in every network's file.
SENSES = (
    "distance",
    "nearness",
    "is_hidden",
    "lead",
    "is_last",
    "route_ahead",
    "route_aside",
    "her_velocity_ahead",
    "her_velocity_aside",
    "her_fences_ahead",
    "her_fences_aside",
    "dog_velocity_ahead",
    "dog_velocity_aside",
    "dog_fences_ahead",
    "dog_fences_aside",
)

_FENCE_RANGE_M = 3.0  # of the features that describe fences
_LEAD_M = 10.0
_LAST_M = 1.5
_NO_ROUTE_M = 1e4  # the route of a sheep that has squeezed in where the grid has no room

OUTPUTS = ("run_ahead", "run_aside", "urgency")
DECISION_STEPS = 4

_Layer: TypeAlias = tuple[Floats, Floats]
_Layers: TypeAlias = tuple[_Layer, ...]

_INPUT_COUNT, _OUTPUT_COUNT = len(SENSES), len(OUTPUTS)
_URGENCY_GAIN = 4.0  # lets weights of the same size as the rest single out one sheep in fifty


class CourseGrids(NamedTuple):
    """A course and its `Survey`, as compiled code takes them."""

    stretches_m: Points
    pen_m: tuple[complex, complex]
    remaining_m: Grid
    waypoint_m: Points
    clearance_m: Grid

    @classmethod
    def from_course(cls, course: Course) -> Self:
        """Survey a course."""
        routes, pen_m = survey(course), (course.pen_m.low_m, course.pen_m.high_m)
        return cls(
            course.stretches_m, pen_m, routes.remaining_m, routes.waypoint_m, routes.clearance_m
        )


class Frame(NamedTuple):
    """The axes of one sheep's features, as unit vectors."""

    ahead: complex
    aside: complex


class SharedFeatures(NamedTuple):
    """The features that every sheep shares in one step."""

    last_m: float  # the longest route that any has to go
    dog_fences: complex


@inlined
def compute_shared_features(bodies: Bodies, grids: CourseGrids) -> SharedFeatures:
    """Compute the features that every sheep shares."""
    dog_fences = sum_fence_repulsion(bodies.places_m[0], grids.stretches_m, _FENCE_RANGE_M)
    return SharedFeatures(longest_route_m(bodies, grids), dog_fences)


@inlined
def compute_features(
    sheep: int,
    context: SharedFeatures,
    bodies: Bodies,
    grids: CourseGrids,
    features: NDArray[np.float32],
) -> Frame:
    """Fill `features` in the order of `SENSES`."""
    dog_m, sheep_m = bodies.places_m[0], bodies.places_m[sheep]
    is_hidden = not can_see(dog_m, sheep_m, grids.stretches_m)
    visible_m = _find_visible_waypoint(dog_m, sheep_m, grids) if is_hidden else sheep_m
    ahead = _unit(visible_m - dog_m)
    route = _unit(grids.waypoint_m[_find_cell(visible_m, grids)] - visible_m)
    is_left = (route * ahead.conjugate()).imag >= 0
    frame = Frame(ahead, ahead * (1j if is_left else -1j))

    apart_m = math.inf if is_hidden else length(sheep_m - dog_m)
    lead_m = context.last_m - route_length_m(sheep, bodies, grids)
    features[0] = min(apart_m / FEAR_M, 2.0) * 2 - 1
    features[1] = max(1 - 2 * apart_m / FEAR_M, 0.0) * 2
    features[2] = is_hidden
    features[3] = min(lead_m / _LEAD_M, 3.0)
    features[4] = _LAST_M / (_LAST_M + lead_m)
    _project(route, frame, features, 5)
    _project(bodies.velocities_m_per_s[sheep] * (1 / SHEEP_M_PER_S), frame, features, 7)
    _project(sum_fence_repulsion(sheep_m, grids.stretches_m, _FENCE_RANGE_M), frame, features, 9)
    _project(bodies.velocities_m_per_s[0] * (1 / DOG_M_PER_S), frame, features, 11)
    _project(context.dog_fences, frame, features, 13)
    return frame


@called
def longest_route_m(bodies: Bodies, grids: CourseGrids) -> float:
    """Return the longest of the loose sheep's routes to the pen."""
    furthest_m = 0.0
    for sheep in range(1, len(bodies.places_m)):
        furthest_m = max(furthest_m, route_length_m(sheep, bodies, grids))
    return furthest_m


@inlined
def route_length_m(sheep: int, bodies: Bodies, grids: CourseGrids) -> float:
    """Return the length of a sheep's route to the pen."""
    if bodies.is_penned[sheep]:
        return 0.0
    route_m: float = grids.remaining_m[_find_cell(bodies.places_m[sheep], grids)]
    return min(route_m, _NO_ROUTE_M)


class EvolvedPlayer:
    """A `Player` that follows a network with one hidden layer."""

    def __init__(self, network: Network, course: Course) -> None:
        self._layers, self._grids = network.layers, CourseGrids.from_course(course)
        self._command = 0j

    def __call__(self, game: Game) -> complex:
        """Return the dog's command."""
        if game.steps % DECISION_STEPS == 0:
            self._command = _compute_command(self._layers, game.bodies, self._grids)
        return self._command


def run_network(game: Game, network: Network, steps: int) -> None:
    """Play as an `EvolvedPlayer` would, but compiled, for some steps or to the game's end."""
    noise = game.draw_noise(min(steps, game.steps_left))
    game.steps += _roll_out(
        network.layers, game.bodies, CourseGrids.from_course(game.course), game.steps, noise
    )


@called
def _find_visible_waypoint(dog_m: complex, sheep_m: complex, grids: CourseGrids) -> complex:
    """Return the first place on a hidden sheep's route that the dog can see.

    If there is none behind the dog, return its own waypoint: the two routes meet further on.
    """
    dog, cell = _find_cell(dog_m, grids), _find_cell(sheep_m, grids)
    while grids.remaining_m[dog] < grids.remaining_m[cell] < math.inf:
        trail_m: complex = grids.waypoint_m[cell]
        if can_see(dog_m, trail_m, grids.stretches_m):
            return trail_m
        cell = _find_cell(trail_m, grids)
    own_m: complex = grids.waypoint_m[dog]
    return own_m


@inlined
def _unit(vector: complex) -> complex:
    return vector * (1 / max(length(vector), 1e-9))


@inlined
def _find_cell(place_m: complex, grids: CourseGrids) -> Cell:
    return open_cell(place_m, grids.remaining_m, grids.clearance_m)


@inlined
def _project(vector: complex, frame: Frame, features: NDArray[np.float32], first: int) -> None:
    features[first] = (vector * frame.ahead.conjugate()).real
    features[first + 1] = (vector * frame.aside.conjugate()).real


@kernel
def _roll_out(
    layers: _Layers, bodies: Bodies, grids: CourseGrids, first_step: int, noise: Points
) -> int:
    """Return how many steps were played."""
    places_m, velocities_m_per_s, wander, is_penned = bodies
    targets_m_per_s = np.empty_like(places_m)
    command = 0j
    for step in range(len(noise)):
        if is_penned[1:].all():
            return step
        if (first_step + step) % DECISION_STEPS == 0:
            command = _compute_command(layers, bodies, grids)
        move(
            places_m,
            velocities_m_per_s,
            wander,
            is_penned,
            grids.stretches_m,
            grids.pen_m,
            command,
            noise[step],
            targets_m_per_s,
        )
    return len(noise)


@kernel
def _compute_command(layers: _Layers, bodies: Bodies, grids: CourseGrids) -> complex:
    features, outputs = np.empty(_INPUT_COUNT, np.float32), np.empty(_OUTPUT_COUNT, np.float32)
    hidden = np.empty_like(layers[0][1])
    context = compute_shared_features(bodies, grids)
    command, total, top = 0j, 0.0, -math.inf
    for sheep in range(1, len(bodies.places_m)):
        if bodies.is_penned[sheep]:
            continue
        frame = compute_features(sheep, context, bodies, grids, features)
        _apply_layer(layers[0], features, hidden)
        for unit in range(len(hidden)):
            hidden[unit] = max(hidden[unit], 0)
        _apply_layer(layers[1], hidden, outputs)
        urgency = _URGENCY_GAIN * outputs[2]
        if urgency > top:  # weights are relative to the greatest so far, so none overflows
            shrink, top = math.exp(top - urgency), urgency
            command, total = command * shrink, total * shrink
        weight = math.exp(urgency - top)
        command += weight * (outputs[0] * frame.ahead + outputs[1] * frame.aside)
        total += weight
    return command * (1 / max(total, 1.0))


@inlined
def _apply_layer(layer: _Layer, inputs: Floats, outputs: Floats) -> None:
    weights, biases = layer
    for column in range(len(outputs)):
        outputs[column] = biases[column]
    for row in range(len(inputs)):
        for column in range(len(outputs)):
            outputs[column] += inputs[row] * weights[row, column]
