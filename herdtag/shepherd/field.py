"""The field, in metres east and north of its middle, and the pen beyond its gate."""

import math

import numpy as np

from herdtag.jit import inlined

HALF_M = 15.0
GATE_WEST_M, GATE_EAST_M = 10.0, 13.0
GATE_X_M, GATE_Y_M = (GATE_WEST_M + GATE_EAST_M) / 2, -HALF_M
PEN_SOUTH_M = GATE_Y_M - 7.0
POST_RADIUS_M = 0.25

STEP_S = 0.1

POSTS_M = np.array([(GATE_WEST_M, GATE_Y_M), (GATE_EAST_M, GATE_Y_M)])
OUTLINE_M = np.array(
    [
        *((GATE_EAST_M, GATE_Y_M), (HALF_M, -HALF_M), (HALF_M, HALF_M), (-HALF_M, HALF_M)),
        *((-HALF_M, -HALF_M), (GATE_WEST_M, GATE_Y_M), (GATE_WEST_M, PEN_SOUTH_M)),
        *((GATE_EAST_M, PEN_SOUTH_M), (GATE_EAST_M, GATE_Y_M)),
    ]
)
"""The eight walls, end to end."""


@inlined
def clamp(value: float, low: float, high: float) -> float:
    """Return the nearest value from `low` to `high`."""
    return min(max(value, low), high)


@inlined
def length(x: float, y: float) -> float:
    """Return a vector's length, which is never quite 0."""
    return math.sqrt(x * x + y * y + 1e-18)


@inlined
def unit(x: float, y: float) -> tuple[float, float]:
    """Return a vector's direction."""
    per_length = 1 / length(x, y)
    return x * per_length, y * per_length


@inlined
def wrap_angle_rad(angle_rad: float) -> float:
    """Return the same direction, from −π to π."""
    return angle_rad - math.tau * math.floor(angle_rad / math.tau + 0.5)


@inlined
def clamp_to_field(x_m: float, y_m: float, margin_m: float) -> tuple[float, float]:
    """Return the nearest point that is `margin_m` from the walls and the gate."""
    limit_m = HALF_M - margin_m
    return clamp(x_m, -limit_m, limit_m), clamp(y_m, -limit_m, limit_m)


@inlined
def push_out_of_circle(
    x_m: float, y_m: float, centre_x_m: float, centre_y_m: float, reach_m: float
) -> tuple[float, float]:
    """Return the nearest point that is outside a circle."""
    east_m, north_m = x_m - centre_x_m, y_m - centre_y_m
    if east_m * east_m + north_m * north_m >= reach_m * reach_m:
        return x_m, y_m
    east, north = unit(east_m + 1e-9, north_m)
    return centre_x_m + east * reach_m, centre_y_m + north * reach_m


@inlined
def distance_to_posts_m(x_m: float, y_m: float) -> float:
    """Return how far a point is from the surface of the nearer post."""
    aside_m = abs(x_m - GATE_X_M) - (GATE_EAST_M - GATE_X_M)
    return length(aside_m, y_m - GATE_Y_M) - POST_RADIUS_M


@inlined
def push_out_of_posts(x_m: float, y_m: float, radius_m: float) -> tuple[float, float]:
    """Return the nearest place for a round body."""
    post_x_m = GATE_WEST_M if x_m < GATE_X_M else GATE_EAST_M
    return push_out_of_circle(x_m, y_m, post_x_m, GATE_Y_M, radius_m + POST_RADIUS_M)
