"""How the sheep and the dog move among fences. Every number is invented, to make a good game."""

import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import called, hot_kernel, inlined
from herdtag.shepherd.game.course import Points

STEP_S = 0.05
RADIUS_M = 0.4  # of sheep and dog. No step is longer, so none can jump a fence
DOG_M_PER_S = 7.0
SHEEP_M_PER_S = 3.5
FEAR_M = 8.0

_DOG_LAG_S = 0.1
_SHEEP_LAG_S = 0.5
_WANDER_S = 3.0
_NEIGHBOUR_M = 5.0
_SEPARATION_M = 1.5
_FENCE_RANGE_M = 1.8

# A sheep's target velocity is the sum of these terms, each given at its strongest.
_ESCAPE_M_PER_S = 6.0
_SEPARATION_M_PER_S = 3.0
_CALM_COHESION_M_PER_S = 0.15
_AFRAID_COHESION_M_PER_S = 1.5
_FENCE_M_PER_S = 3.0
_WANDER_M_PER_S = 0.3
_SETTLE_M_PER_S = 1.0  # once penned, towards the pen's middle
_ALIGNMENT = 0.5  # the share of its neighbours' velocity that a sheep copies

_COLLISION_PASSES = 3
_SLACK_M = 1e-6  # keeps rounding from leaving a body just inside what it slid along


@inlined
def sum_fence_repulsion(place_m: complex, stretches_m: Points, reach_m: float) -> complex:
    """Return the sum of the repulsions from each stretch of fence."""
    away = 0j
    for stretch in range(len(stretches_m)):
        away += _compute_repulsion(_offset_from_fence(place_m, stretches_m, stretch), reach_m)
    return away


@called
def can_see(one_m: complex, other_m: complex, stretches_m: Points) -> bool:
    """Whether no fence lies between two places."""
    for stretch in range(len(stretches_m)):
        start, end = stretches_m[stretch, 0], stretches_m[stretch, 1]
        if _divides(start, end, one_m, other_m) and _divides(one_m, other_m, start, end):
            return False
    return True


@inlined
def length(vector: complex) -> float:
    """Return a vector's length."""
    return math.sqrt(_squared_length(vector))  # abs() guards against overflow, and is slower


@hot_kernel
def move(
    places_m: Points,
    velocities_m_per_s: Points,
    wander: Points,
    is_penned: NDArray[np.bool_],
    stretches_m: Points,
    pen_m: tuple[complex, complex],
    command: complex,
    noise: Points,
    targets_m_per_s: Points,
) -> None:
    """Simulate one step. Body 0 is the dog. All target velocities are set before any body moves."""
    targets_m_per_s[0] = _limit_length(command, 1.0) * DOG_M_PER_S
    kept = math.exp(-STEP_S / _WANDER_S)
    for sheep in range(1, len(places_m)):
        wander[sheep] = kept * wander[sheep] + math.sqrt(1 - kept**2) * noise[sheep]
        target = _WANDER_M_PER_S * wander[sheep]
        escape = 0j
        if is_penned[sheep]:
            target += _SETTLE_M_PER_S * _limit_length(
                0.25 * (pen_m[0] + pen_m[1] - 2 * places_m[sheep]), 1.0
            )
        else:
            escape = _compute_escape(places_m[sheep], places_m[0], stretches_m)
        avoidance = sum_fence_repulsion(places_m[sheep], stretches_m, _FENCE_RANGE_M)
        target += _ESCAPE_M_PER_S * escape + _FENCE_M_PER_S * avoidance
        target += _compute_flocking(
            sheep, length(escape), places_m, velocities_m_per_s, stretches_m
        )
        targets_m_per_s[sheep] = _limit_length(target, SHEEP_M_PER_S)

    for body in range(len(places_m)):
        lag_s = _SHEEP_LAG_S if body else _DOG_LAG_S
        velocity = velocities_m_per_s[body]
        velocity += (targets_m_per_s[body] - velocity) * (STEP_S / lag_s)
        here = places_m[body]
        there = _slide(body, here + velocity * STEP_S, places_m, stretches_m)
        if is_penned[body] and not _is_in(there, pen_m):
            there = here
        places_m[body], velocities_m_per_s[body] = there, (there - here) * (1 / STEP_S)
        is_penned[body] = body > 0 and _is_in(there, pen_m)


@inlined
def _compute_repulsion(offset_m: complex, reach_m: float) -> complex:
    """Return a vector along `offset_m` that fades from 1 at contact to 0 at `reach_m`."""
    if _squared_length(offset_m) >= reach_m**2:
        return 0j
    return offset_m * (1 / length(offset_m) - 1 / reach_m)


@inlined
def _offset_from_fence(place_m: complex, stretches_m: Points, stretch: int) -> complex:
    """Return the offset of a place from the nearest point on one stretch of fence."""
    offset: complex = place_m - stretches_m[stretch, 0]
    along: complex = stretches_m[stretch, 1] - stretches_m[stretch, 0]
    share = (offset.real * along.real + offset.imag * along.imag) / _squared_length(along)
    return offset - min(max(share, 0.0), 1.0) * along


@inlined
def _divides(start: complex, end: complex, one: complex, other: complex) -> bool:
    turn = (end - start).conjugate()
    return ((one - start) * turn).imag * ((other - start) * turn).imag < 0


@inlined
def _limit_length(vector: complex, max_length: float) -> complex:
    """Shorten a vector to `max_length`, if it is longer."""
    return vector * (max_length / max(length(vector), max_length))


@inlined
def _squared_length(vector: complex) -> float:
    """Return the square of a vector's length."""
    return vector.real * vector.real + vector.imag * vector.imag


@inlined
def _compute_escape(sheep_m: complex, dog_m: complex, stretches_m: Points) -> complex:
    away = _compute_repulsion(sheep_m - dog_m, FEAR_M)
    return away if away != 0 and can_see(sheep_m, dog_m, stretches_m) else 0j


@called
def _compute_flocking(
    sheep: int, fear: float, places_m: Points, velocities_m_per_s: Points, stretches_m: Points
) -> complex:
    """Reynolds's three rules, over the neighbours that no fence hides."""
    here = places_m[sheep]
    open_m2 = math.inf  # no fence can hide a neighbour who is nearer than every fence
    for stretch in range(len(stretches_m)):
        open_m2 = min(open_m2, _squared_length(_offset_from_fence(here, stretches_m, stretch)))
    separation = cohesion = alignment = 0j
    neighbours = 0
    for other in range(1, len(places_m)):
        offset = places_m[other] - here
        if other == sheep or _squared_length(offset) > _NEIGHBOUR_M**2:
            continue
        if _squared_length(offset) < open_m2 or can_see(here, places_m[other], stretches_m):
            separation += _compute_repulsion(-offset, _SEPARATION_M)
            cohesion += offset
            alignment += velocities_m_per_s[other]
            neighbours += 1
    each = 1 / max(neighbours, 1)
    cohesion_m_per_s = _CALM_COHESION_M_PER_S + fear * (
        _AFRAID_COHESION_M_PER_S - _CALM_COHESION_M_PER_S
    )
    return (
        _SEPARATION_M_PER_S * separation
        + cohesion_m_per_s * _limit_length(cohesion * each, 1.0)
        + _ALIGNMENT * each * alignment
    )


@called
def _slide(body: int, there: complex, places_m: Points, stretches_m: Points) -> complex:
    """Return a free place near `there`, or else where the body is. So nothing ever overlaps."""
    for _ in range(_COLLISION_PASSES + 1):
        tried = there
        for other in range(len(places_m)):
            if other != body:
                there += _resolve_overlap(there - places_m[other], 2 * RADIUS_M)
        for stretch in range(len(stretches_m)):
            there += _resolve_overlap(_offset_from_fence(there, stretches_m, stretch), RADIUS_M)
        if there == tried and _squared_length(there - places_m[body]) < RADIUS_M**2:
            return there
    stays: complex = places_m[body]
    return stays


@inlined
def _resolve_overlap(offset_m: complex, min_distance_m: float) -> complex:
    if _squared_length(offset_m) >= min_distance_m**2:
        return 0j
    return offset_m * ((min_distance_m + _SLACK_M) / length(offset_m) - 1)


@inlined
def _is_in(place_m: complex, box_m: tuple[complex, complex]) -> bool:
    above, below = place_m - box_m[0], box_m[1] - place_m
    return min(above.real, above.imag, below.real, below.imag) >= RADIUS_M
