"""The dog's body: two wheels on one axle."""

import math

from herdtag.jit import Record, inlined, struct
from herdtag.shepherd import field
from herdtag.shepherd.field import STEP_S, clamp, length, wrap_angle_rad

WHEEL_RADIUS_M, WHEEL_BASE_M = 0.038, 0.28
TOP_SPEED_M_PER_S = 2.66
TOP_WHEEL_RAD_PER_S = TOP_SPEED_M_PER_S / WHEEL_RADIUS_M
DOG_RADIUS_M = 0.2  # assumed

_TURN_GAIN_PER_S, _TOP_TURN_RAD_PER_S = 5.0, 5.0
_DEAD_BAND = 1e-3
_STEP_M_PER_RAD_PER_S = WHEEL_RADIUS_M * STEP_S

POSE = struct(x_m="f8", y_m="f8", heading_rad="f8")  # anticlockwise from east


def choose_turn_gain_per_s(delay_s: float) -> float:
    """Return the steering's gain. Past gain × delay = π/2 the dog would weave and never settle."""
    return min(_TURN_GAIN_PER_S, 1 / delay_s) if delay_s else _TURN_GAIN_PER_S


@inlined
def copy_pose(pose: Record, out: Record) -> None:
    """Set one pose to another."""
    out.x_m, out.y_m, out.heading_rad = pose.x_m, pose.y_m, pose.heading_rad


@inlined
def measure_motion(before: Record, after: Record) -> tuple[float, float, float]:
    """Return a step's metres ahead and to the left, as faced halfway through it, and its turn."""
    turn_rad = wrap_angle_rad(after.heading_rad - before.heading_rad)
    along_rad = before.heading_rad + turn_rad / 2
    cosine, sine = math.cos(along_rad), math.sin(along_rad)
    east_m, north_m = after.x_m - before.x_m, after.y_m - before.y_m
    return cosine * east_m + sine * north_m, cosine * north_m - sine * east_m, turn_rad


@inlined
def compute_wheel_speeds(
    heading_rad: float, east: float, north: float, gain_per_s: float
) -> tuple[float, float]:
    """Return the left and right wheels' rad/s, for a velocity given in top speeds.

    The turn rate ignores the speed, so a tiny velocity turns the dog on the spot.
    """
    speed = min(length(east, north), 1.0)
    if speed < _DEAD_BAND:
        return 0.0, 0.0
    error_rad = wrap_angle_rad(math.atan2(north, east) - heading_rad)
    turn_rad_per_s = clamp(gain_per_s * error_rad, -_TOP_TURN_RAD_PER_S, _TOP_TURN_RAD_PER_S)
    turning = turn_rad_per_s * WHEEL_BASE_M / 2 / WHEEL_RADIUS_M
    ahead = TOP_WHEEL_RAD_PER_S * speed * max(math.cos(error_rad), 0.0)
    ahead = min(ahead, TOP_WHEEL_RAD_PER_S - abs(turning))
    return ahead - turning, ahead + turning


@inlined
def integrate_pose(pose: Record, left_rad_per_s: float, right_rad_per_s: float) -> None:
    """Simulate one step along an exact arc. The dog slides along walls and stays out of the pen."""
    left_m = (
        clamp(left_rad_per_s, -TOP_WHEEL_RAD_PER_S, TOP_WHEEL_RAD_PER_S) * _STEP_M_PER_RAD_PER_S
    )
    right_m = (
        clamp(right_rad_per_s, -TOP_WHEEL_RAD_PER_S, TOP_WHEEL_RAD_PER_S) * _STEP_M_PER_RAD_PER_S
    )
    half_turn_rad = (right_m - left_m) / WHEEL_BASE_M / 2
    chord_m = (left_m + right_m) / 2
    if half_turn_rad:
        chord_m *= math.sin(half_turn_rad) / half_turn_rad
    along_rad = pose.heading_rad + half_turn_rad
    x_m, y_m = pose.x_m + chord_m * math.cos(along_rad), pose.y_m + chord_m * math.sin(along_rad)
    x_m, y_m = field.clamp_to_field(x_m, y_m, DOG_RADIUS_M)
    pose.x_m, pose.y_m = field.push_out_of_posts(x_m, y_m, DOG_RADIUS_M)
    pose.heading_rad = wrap_angle_rad(along_rad + half_turn_rad)
