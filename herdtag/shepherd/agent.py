"""The dog's software: from a scan and a pose to wheel speeds, whatever the simulator."""

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError, did_you_mean
from herdtag.jit import Record, called, inlined, new_record, struct
from herdtag.shepherd import localisation, robot, tracking
from herdtag.shepherd.field import clamp, length
from herdtag.shepherd.lidar import LIDAR, pack_lidar
from herdtag.shepherd.observation import find_nearest
from herdtag.shepherd.policies import herding, navigation
from herdtag.shepherd.policies.herding import sweeper
from herdtag.shepherd.settings import MAX_RAYS, LidarModel, RobotModel

POLICIES = ("strombom", "sequential", "sweeper")
_STROMBOM, _SEQUENTIAL, _SWEEPER = range(3)

_SLOWING_M, _MIN_SPEED_SHARE = 2.5, 0.25
_SMOOTHING = 0.55  # the share of the last velocity that is kept

AGENT = struct(
    policy="i8",
    has_true_positions="?",  # in place of the LiDAR, for an ablation
    corrects_pose="?",
    fills_returns="?",
    is_started="?",
    turn_gain_per_s="f8",
    east="f8",  # the smoothed velocity
    north="f8",
    pose=robot.POSE,
    lidar=LIDAR,
    detections=tracking.DETECTIONS,
    tracks=tracking.TRACKS,
    search=navigation.SEARCH,
    kalman=localisation.FILTER,
    cleaned_m=("f8", MAX_RAYS),  # a faulty robot's scan
)


def init_agent(policy: str, lidar: LidarModel, sheep_radius_m: float, faults: RobotModel) -> Record:
    """Return the state of an agent that has seen nothing yet.

    It learns from `faults` only its delay, and whether it can trust its odometry and its scans.
    """
    if policy not in POLICIES:
        raise InputError(f"There is no policy {policy!r}. {did_you_mean(policy, POLICIES)}")
    return new_record(
        AGENT,
        policy=POLICIES.index(policy),
        has_true_positions=lidar.true_positions,
        corrects_pose=faults.drifts and faults.corrects_pose,
        fills_returns=faults.lost_returns_fraction > 0,
        turn_gain_per_s=robot.choose_turn_gain_per_s(faults.delay_s),
        lidar=pack_lidar(lidar),
        detections=new_record(tracking.DETECTIONS, sheep_radius_m=sheep_radius_m),
    )


@inlined
def reset(state: Record) -> None:
    """Drop all tracks and the smoothed velocity, for a new drive."""
    state.is_started = False
    state.east = state.north = 0.0
    tracking.reset_tracks(state.tracks)


@called
def perceive(state: Record, ranges_m: NDArray[np.float64]) -> None:
    """Update the tracks from a scan. Give the odometry in `state.pose`, which this may correct."""
    if not state.is_started:
        state.is_started = True
        navigation.init_search(state.search, state.pose, state.lidar)
        localisation.start_filter(state.kalman, state.pose)
    if state.corrects_pose or state.fills_returns:
        _clean_scan(state, ranges_m)
        _track_sheep(state, state.cleaned_m)
    else:
        _track_sheep(state, ranges_m)
    navigation.update_coverage(state.search, state.pose, state.lidar)
    if state.has_true_positions:
        navigation.mark_all_seen(state.search)


@called
def decide(state: Record) -> tuple[float, float]:
    """Return the analytic policy's velocity command. Call it once after each scan."""
    tracks, pose, search_state = state.tracks, state.pose, state.search
    if not tracks.confirmed:
        return navigation.search_for_sheep(search_state, pose, state.lidar)
    if navigation.is_turning(search_state):
        return navigation.spin(pose)
    search_state.needs_middle, search_state.cell = True, -1
    if state.policy == _STROMBOM:
        return herding.strombom(tracks, pose)
    if state.policy == _SEQUENTIAL:
        return herding.sequential(tracks, pose)
    return sweeper(tracks, pose, search_state)


@called
def act(state: Record, east: float, north: float) -> tuple[float, float]:
    """Return wheel speeds for a velocity command, slowed near sheep and smoothed."""
    tracks, pose = state.tracks, state.pose
    east, north = clamp(east, -1.0, 1.0), clamp(north, -1.0, 1.0)
    share = 1 / max(length(east, north), 1.0)
    if tracks.confirmed:
        near = find_nearest(tracks, pose.x_m, pose.y_m)
        near_m = length(tracks.x_m[near] - pose.x_m, tracks.y_m[near] - pose.y_m)
        share *= clamp(near_m / _SLOWING_M, _MIN_SPEED_SHARE, 1.0)
    state.east = _SMOOTHING * state.east + (1 - _SMOOTHING) * share * east
    state.north = _SMOOTHING * state.north + (1 - _SMOOTHING) * share * north
    return robot.compute_wheel_speeds(
        pose.heading_rad, state.east, state.north, state.turn_gain_per_s
    )


@called
def _clean_scan(state: Record, ranges_m: NDArray[np.float64]) -> None:
    """Correct the pose, and copy the scan with lost returns filled in and walls taken out."""
    for ray in range(state.lidar.rays):
        state.cleaned_m[ray] = ranges_m[ray]
    if state.fills_returns:
        tracking.fill_lost_returns(state.lidar, state.cleaned_m)
    if state.corrects_pose:
        localisation.predict_pose(state.kalman, state.pose)
        localisation.correct_pose(state.kalman, state.lidar, ranges_m)
        localisation.get_pose(state.kalman, state.pose)
        localisation.mask_walls(state.kalman, state.lidar, state.cleaned_m)


@called
def _track_sheep(state: Record, ranges_m: NDArray[np.float64]) -> None:
    if state.has_true_positions:
        for track in range(state.tracks.confirmed):
            tracking.update_pace(state.tracks, track, state.pose)
    else:
        tracking.detect_sheep(state.detections, state.lidar, state.pose, ranges_m)
        tracking.update_tracks(state.tracks, state.detections, state.lidar, state.pose, ranges_m)
