"""All that goes on in the dog, from a scan and a pose to wheel speeds. It knows no simulator."""

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError, did_you_mean
from herdtag.jit import Record, called, inlined, new_record, struct
from herdtag.shepherd import detection, robot, tracking
from herdtag.shepherd.field import clamp, length
from herdtag.shepherd.lidar import LIDAR, new_lidar
from herdtag.shepherd.observation import nearest_to
from herdtag.shepherd.policies import classic, search, steering
from herdtag.shepherd.policies.sweeper import sweeper
from herdtag.shepherd.settings import FlockModel, LidarModel

POLICIES = ("strombom", "sequential", "sweeper")
_STROMBOM, _SEQUENTIAL, _SWEEPER = range(3)

SLOWING_M, SLOWEST = 2.5, 0.25
SMOOTHING = 0.55  # the share of the last velocity that is kept

MIND = struct(
    policy="i8",
    is_told="?",  # where the sheep truly are
    is_awake="?",
    east="f8",  # the smoothed velocity
    north="f8",
    pose=robot.POSE,
    lidar=LIDAR,
    found=detection.DETECTIONS,
    tracks=tracking.TRACKS,
    search=search.SEARCH,
)


def new_mind(policy: str, lidar: LidarModel, sheep_radius_m: float = FlockModel.radius_m) -> Record:
    """Return the mind of a dog that has seen nothing yet."""
    if policy not in POLICIES:
        raise InputError(f"There is no policy {policy!r}. {did_you_mean(policy, POLICIES)}")
    return new_record(
        MIND,
        policy=POLICIES.index(policy),
        is_told=lidar.true_positions,
        lidar=new_lidar(lidar),
        found=new_record(detection.DETECTIONS, sheep_radius_m=sheep_radius_m),
    )


@inlined
def forget(mind: Record) -> None:
    """Start afresh at the next scan."""
    mind.is_awake = False
    mind.east = mind.north = 0.0
    mind.tracks.count = mind.tracks.confirmed = 0


@called
def perceive(mind: Record, ranges_m: NDArray[np.float64]) -> None:
    """Take a scan made at `mind.pose`."""
    if not mind.is_awake:
        mind.is_awake = True
        search.begin(mind.search, mind.pose, mind.lidar)
    if not mind.is_told:
        detection.detect(mind.found, mind.lidar, mind.pose, ranges_m)
        tracking.update(mind.tracks, mind.found, mind.lidar, mind.pose, ranges_m)


@called
def decide(mind: Record) -> tuple[float, float]:
    """Return the velocity that its analytic policy wants. Call it once after each scan."""
    tracks, pose, seen = mind.tracks, mind.pose, mind.search
    search.note_view(seen, pose, mind.lidar)
    if mind.is_told:
        search.know_all(seen)
    if not tracks.confirmed:
        return search.look_for_sheep(seen, pose, mind.lidar)
    if search.is_turning(seen):
        return steering.spin(pose)
    seen.needs_middle, seen.cell = True, -1
    if mind.policy == _STROMBOM:
        return classic.strombom(tracks, pose)
    if mind.policy == _SEQUENTIAL:
        return classic.sequential(tracks, pose)
    return sweeper(tracks, pose, seen)


@called
def act(mind: Record, east: float, north: float) -> tuple[float, float]:
    """Return wheel speeds for a wanted velocity: slowed near sheep, and smoothed."""
    tracks, pose = mind.tracks, mind.pose
    east, north = clamp(east, -1.0, 1.0), clamp(north, -1.0, 1.0)
    share = 1 / max(length(east, north), 1.0)
    if tracks.confirmed:
        near = nearest_to(tracks, pose.x_m, pose.y_m)
        near_m = length(tracks.x_m[near] - pose.x_m, tracks.y_m[near] - pose.y_m)
        share *= clamp(near_m / SLOWING_M, SLOWEST, 1.0)
    mind.east = SMOOTHING * mind.east + (1 - SMOOTHING) * share * east
    mind.north = SMOOTHING * mind.north + (1 - SMOOTHING) * share * north
    return robot.wheel_speeds(pose.heading_rad, mind.east, mind.north)
