"""Correct the odometry against the walls in each scan, with an extended Kalman filter.

The state is the pose and the odometry's three systematic errors, so that the dog also drifts less
where it sees no wall. Each straight run of returns is a piece of wall, which measures the heading
and one coordinate. The filter is not told how large the faults are.
"""

import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, called, inlined, struct
from herdtag.shepherd import field
from herdtag.shepherd.field import GATE_Y_M, HALF_M, STEP_S, wrap_angle_rad
from herdtag.shepherd.robot import POSE, copy_pose, measure_motion

_SIZE = 6
_X, _Y, _HEADING, _DISTANCE_GAIN, _TURN_GAIN, _BIAS = range(_SIZE)

# Standard deviations, all assumed: at the start, and added by each step.
_START_SD = np.array([0.01, 0.01, 0.002, 0.15, 0.04, math.radians(1.5)])
_STEP_SD = np.array([0.003, 0.003, 0.001, 0.001, 0.0002, 0.00005])
_SLIP_SD_FRACTION = 0.12

_PIECE_M, _PIECE_RETURNS = 1.5, 6  # longer than a sheep
_JUMP_M, _JUMP_RAYS = 0.7, 4  # between returns that are not on one surface
_ROUGHNESS_M, _ROUGHNESS_SDS = 0.015, 1.5
_GATE_SDS, _OUTLIER_SHARE = 4.0, 0.08
_MATCH_M = 1.5  # from a piece to its wall, beyond the pose's uncertainty
_MASK_SDS, _MAX_MASK_M = 3.0, 2.0

FILTER = struct(
    odometry=POSE,  # the last that was given
    state=("f8", _SIZE),
    covariance=("f8", (_SIZE, _SIZE)),
    gain=("f8", _SIZE),  # working space
)


@called
def start_filter(kalman: Record, pose: Record) -> None:
    """Start from a known pose."""
    copy_pose(pose, kalman.odometry)
    state = kalman.state
    state[_X], state[_Y], state[_HEADING] = pose.x_m, pose.y_m, pose.heading_rad
    state[_DISTANCE_GAIN], state[_TURN_GAIN], state[_BIAS] = 1.0, 1.0, 0.0
    for row in range(_SIZE):
        for column in range(_SIZE):
            kalman.covariance[row, column] = _START_SD[row] ** 2 if row == column else 0.0


@called
def predict_pose(kalman: Record, odometry: Record) -> None:
    """Move the estimate as the odometry has moved since the last step."""
    state, covariance = kalman.state, kalman.covariance
    ahead_m, left_m, measured_rad = measure_motion(kalman.odometry, odometry)
    copy_pose(odometry, kalman.odometry)
    turn_rad = state[_TURN_GAIN] * measured_rad - state[_BIAS] * STEP_S
    east_m, north_m = _rotate(ahead_m, left_m, state[_HEADING] + turn_rad / 2)
    scale = state[_DISTANCE_GAIN]
    state[_X] += scale * east_m
    state[_Y] += scale * north_m
    state[_HEADING] += turn_rad
    # The Jacobian is the identity but for these terms.
    _shear(covariance, _X, _HEADING, -scale * north_m)
    _shear(covariance, _Y, _HEADING, scale * east_m)
    _shear(covariance, _X, _DISTANCE_GAIN, east_m)
    _shear(covariance, _Y, _DISTANCE_GAIN, north_m)
    _shear(covariance, _HEADING, _TURN_GAIN, measured_rad)
    _shear(covariance, _HEADING, _BIAS, -STEP_S)
    for each in range(_SIZE):
        covariance[each, each] += _STEP_SD[each] ** 2
    for each in (_X, _Y):
        covariance[each, each] += _SLIP_SD_FRACTION**2 * (east_m**2 + north_m**2)


@called
def correct_pose(kalman: Record, lidar: Record, ranges_m: NDArray[np.float64]) -> None:
    """Cut a scan into pieces, and update the estimate with each that is straight."""
    count = last_ray = 0
    first_x = first_y = last_x = last_y = sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    for ray in range(lidar.rays):
        if not 0 <= ranges_m[ray] < math.inf:
            continue
        x, y = ranges_m[ray] * lidar.ahead[ray], ranges_m[ray] * lidar.left[ray]
        is_apart = (x - last_x) ** 2 + (y - last_y) ** 2 > _JUMP_M**2
        if not count or is_apart or ray > last_ray + _JUMP_RAYS:
            count, first_x, first_y = 0, x, y
            sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
        count, last_ray, last_x, last_y, sum_x, sum_y = count + 1, ray, x, y, sum_x + x, sum_y + y
        sum_xx, sum_xy, sum_yy = sum_xx + x * x, sum_xy + x * y, sum_yy + y * y
        if count >= _PIECE_RETURNS and (x - first_x) ** 2 + (y - first_y) ** 2 >= _PIECE_M**2:
            x, y = sum_x / count, sum_y / count
            moments = sum_xx / count - x * x, sum_xy / count - x * y, sum_yy / count - y * y
            _update_with_piece(kalman, x, y, moments, count, lidar.noise_m)
            count = 0


@inlined
def get_pose(kalman: Record, out: Record) -> None:
    """Write the estimate into a pose."""
    out.x_m, out.y_m = kalman.state[_X], kalman.state[_Y]
    out.heading_rad = wrap_angle_rad(kalman.state[_HEADING])


@called
def mask_walls(kalman: Record, lidar: Record, ranges_m: NDArray[np.float64]) -> None:
    """Remove the returns that may be on a wall or a post, given how uncertain the pose is."""
    state, p = kalman.state, kalman.covariance
    cosine, sine = math.cos(state[_HEADING]), math.sin(state[_HEADING])
    for ray in range(lidar.rays):
        if not ranges_m[ray] < math.inf:
            continue
        east_m = ranges_m[ray] * (cosine * lidar.ahead[ray] - sine * lidar.left[ray])
        north_m = ranges_m[ray] * (sine * lidar.ahead[ray] + cosine * lidar.left[ray])
        x_m, y_m = state[_X] + east_m, state[_Y] + north_m
        x_m2 = p[_X, _X] + north_m * (north_m * p[_HEADING, _HEADING] - 2 * p[_X, _HEADING])
        y_m2 = p[_Y, _Y] + east_m * (east_m * p[_HEADING, _HEADING] + 2 * p[_Y, _HEADING])
        if (
            _is_within_error(HALF_M - abs(x_m), x_m2, lidar.noise_m)
            or _is_within_error(HALF_M - abs(y_m), y_m2, lidar.noise_m)
            or _is_within_error(field.distance_to_posts_m(x_m, y_m), x_m2 + y_m2, lidar.noise_m)
        ):
            ranges_m[ray] = math.inf


@inlined
def _is_within_error(clear_m: float, variance_m2: float, noise_m: float) -> bool:
    is_near = clear_m < _MAX_MASK_M and clear_m**2 < _MASK_SDS**2 * (variance_m2 + noise_m**2)
    return clear_m < 0 or is_near


@called
def _update_with_piece(
    kalman: Record,
    ahead_m: float,
    left_m: float,
    moments_m2: tuple[float, float, float],
    count: int,
    noise_m: float,
) -> None:
    """Fit a line to a piece, from its centre and second moments, and match that to a wall."""
    xx, xy, yy = moments_m2
    half_gap_m2 = math.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    along_m2, across_m2 = (xx + yy) / 2 + half_gap_m2, (xx + yy) / 2 - half_gap_m2
    rough_m2 = (_ROUGHNESS_M + _ROUGHNESS_SDS * noise_m) ** 2
    if across_m2 > rough_m2:
        return
    # Walls run east or north, so the nearest right angle says which kind this is.
    state = kalman.state
    direction_rad = state[_HEADING] + math.atan2(2 * xy, xx - yy) / 2
    quarters = math.floor(direction_rad / (math.pi / 2) + 0.5)
    turn_rad = quarters * math.pi / 2 - direction_rad
    axis = _X if quarters % 2 else _Y
    east_m, north_m = _rotate(ahead_m, left_m, state[_HEADING] + turn_rad)
    offset_m = east_m if axis == _X else north_m
    wall_m = math.copysign(HALF_M, offset_m)
    reach_m = _MATCH_M + _GATE_SDS * math.sqrt(kalman.covariance[axis, axis])
    if abs(state[axis] + offset_m - wall_m) > reach_m:  # a row of sheep, or the back of the pen
        return
    is_in_pen = axis == _X and state[_Y] + north_m < GATE_Y_M
    if _update(kalman, _HEADING, 0.0, turn_rad, rough_m2 / (count * along_m2)) and not is_in_pen:
        east_m, north_m = _rotate(ahead_m, left_m, state[_HEADING])
        offset_m, lever_m = (east_m, -north_m) if axis == _X else (north_m, east_m)
        _update(kalman, axis, lever_m, wall_m - offset_m - state[axis], rough_m2 / count)


@inlined
def _rotate(ahead_m: float, left_m: float, heading_rad: float) -> tuple[float, float]:
    cosine, sine = math.cos(heading_rad), math.sin(heading_rad)
    return cosine * ahead_m - sine * left_m, sine * ahead_m + cosine * left_m


@inlined
def _update(kalman: Record, index: int, lever: float, innovation: float, variance: float) -> bool:
    """Take a measurement of `state[index] + lever × heading`, or return False for an outlier."""
    covariance, gain = kalman.covariance, kalman.gain
    for row in range(_SIZE):
        gain[row] = covariance[row, index] + lever * covariance[row, _HEADING]
    variance += gain[index] + lever * gain[_HEADING]
    if innovation**2 > _GATE_SDS**2 * variance:
        # If outliers go on, it is the estimate that is wrong, and this lets them in.
        covariance[index, index] += (_OUTLIER_SHARE * innovation) ** 2
        return False
    for row in range(_SIZE):
        kalman.state[row] += gain[row] * innovation / variance
        for column in range(_SIZE):
            covariance[row, column] -= gain[row] * gain[column] / variance
    return True


@inlined
def _shear(covariance: NDArray[np.float64], target: int, source: int, factor: float) -> None:
    """Transform a covariance as `state[target] += factor × state[source]` does."""
    for column in range(_SIZE):
        covariance[target, column] += factor * covariance[source, column]
    for row in range(_SIZE):
        covariance[row, target] += factor * covariance[row, source]
