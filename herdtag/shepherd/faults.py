"""What goes wrong on a real robot: its odometry drifts, its wheels slip and obey late, and its
LiDAR loses returns. Every simulator passes the dog's senses and commands through these.
"""

import dataclasses
import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, called, inlined, new_record, struct
from herdtag.shepherd.field import STEP_S, wrap_angle_rad
from herdtag.shepherd.robot import POSE, copy_pose, measure_motion
from herdtag.shepherd.settings import MAX_DELAY_S, RobotModel
from herdtag.sim import streams

_QUEUE = round(MAX_DELAY_S / STEP_S) + 2

FAULTS = struct(
    is_on="?",
    params=struct(**dict.fromkeys(RobotModel.keys(), "f8")),
    distance_gain="f8",  # these three are drawn for each drive
    turn_gain="f8",
    gyro_bias_rad_per_s="f8",
    grip="f8",  # the share of the wheels' last turn that moved the dog
    last_pose=POSE,  # the true one
    odometry=POSE,
    left_rad_per_s=("f8", _QUEUE),  # the commands, newest first
    right_rad_per_s=("f8", _QUEUE),
    stream=streams.STREAM,
)


def pack_faults(model: RobotModel) -> Record:
    """Return the model's numbers, for compiled code."""
    params = new_record(FAULTS["params"], **dataclasses.asdict(model))
    return new_record(FAULTS, is_on=model.is_faulty, params=params)


@called
def start_faults(faults: Record, pose: Record) -> None:
    """Draw a drive's calibration errors. The odometry starts at the true pose."""
    params, stream = faults.params, faults.stream
    faults.distance_gain = 1 + params.odometry_error_fraction * streams.normal(stream)
    faults.turn_gain = 1 + params.odometry_error_fraction * streams.normal(stream)
    faults.gyro_bias_rad_per_s = math.radians(params.gyro_bias_deg_per_s) * streams.normal(stream)
    faults.grip = 1.0
    copy_pose(pose, faults.last_pose)
    copy_pose(pose, faults.odometry)
    for age in range(_QUEUE):
        faults.left_rad_per_s[age] = faults.right_rad_per_s[age] = 0.0


@called
def actuate(faults: Record, left_rad_per_s: float, right_rad_per_s: float) -> tuple[float, float]:
    """Take a step's command, and return the wheel speeds that move the dog: late, and less slip."""
    left = _delay(faults.left_rad_per_s, left_rad_per_s, faults.params.delay_s)
    right = _delay(faults.right_rad_per_s, right_rad_per_s, faults.params.delay_s)
    left_grip = 1 - 2 * faults.params.slip_fraction * streams.uniform(faults.stream)
    right_grip = 1 - 2 * faults.params.slip_fraction * streams.uniform(faults.stream)
    faults.grip = (left_grip + right_grip) / 2
    return left * left_grip, right * right_grip


@called
def update_odometry(faults: Record, pose: Record) -> None:
    """Add the last step as the robot measures it: distance by its wheels, and turn by a gyro."""
    odometry = faults.odometry
    ahead_m, left_m, turn_rad = measure_motion(faults.last_pose, pose)
    copy_pose(pose, faults.last_pose)
    gain = faults.distance_gain / faults.grip
    turn_rad = faults.turn_gain * turn_rad + faults.gyro_bias_rad_per_s * STEP_S
    along_rad = odometry.heading_rad + turn_rad / 2
    cosine, sine = gain * math.cos(along_rad), gain * math.sin(along_rad)
    odometry.x_m += cosine * ahead_m - sine * left_m
    odometry.y_m += sine * ahead_m + cosine * left_m
    odometry.heading_rad = wrap_angle_rad(odometry.heading_rad + turn_rad)


@called
def lose_returns(faults: Record, ranges_m: NDArray[np.float64], rays: int) -> None:
    """Make each range infinite with the same chance, in place."""
    if faults.params.lost_returns_fraction:
        for ray in range(rays):
            is_lost = streams.uniform(faults.stream) < faults.params.lost_returns_fraction
            ranges_m[ray] = math.inf if is_lost else ranges_m[ray]


@inlined
def _delay(queue: NDArray[np.float64], newest: float, delay_s: float) -> float:
    """Return the mean over this step of the commands of `delay_s` ago."""
    for age in range(_QUEUE - 1, 0, -1):
        queue[age] = queue[age - 1]
    queue[0] = newest
    whole = int(delay_s / STEP_S)
    return float(queue[whole] + (delay_s / STEP_S - whole) * (queue[whole + 1] - queue[whole]))
