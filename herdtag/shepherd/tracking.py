"""From scans to tracks: cluster the returns into detections, and follow each sheep over time.

A detection becomes a confirmed track after three hits. A track that is out of view is predicted to
flee the dog. It is dropped when the LiDAR sees through it, or after 90 s.
"""

import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, called, inlined, struct
from herdtag.shepherd import field
from herdtag.shepherd.field import GATE_X_M, GATE_Y_M, HALF_M, STEP_S, length, unit
from herdtag.shepherd.lidar import find_ray

MAX_DETECTIONS = 32
_CLUSTER_GAP_M, _MAX_CLUSTER_M = 0.6, 1.5

_WALL_CLEARANCE_M, _CLEARANCE_SDS = 0.05, 3.5

DETECTIONS = struct(
    sheep_radius_m="f8", count="i8", x_m=("f8", MAX_DETECTIONS), y_m=("f8", MAX_DETECTIONS)
)

MAX_TRACKS = 32
_CONFIRMING_HITS = 3
_MAX_UNSEEN_S = 90.0

_NEW_GATE_M, _GATE_M, _MAX_GATE_M = 0.3, 0.6, 3.0
_GATE_GROWTH_M_PER_S = 0.3  # of the association gate, while a sheep is unseen
_MAX_MISSES = 5
_SEEN_THROUGH_M = 0.3
_FLEE_M, _FLEE_M_PER_S = 5.5, 0.5  # the motion model of an unseen sheep
_WALL_M = 1.0

_MAX_LOST_RAYS, _SAME_SURFACE_M = 3, 0.5
_VELOCITY_GAIN, _VELOCITY_GAP_S = 0.25, 0.35  # a longer gap may hide a change of sheep
_PACE_GAIN, _PACE_HITS, _PACE_ZONE_M = 0.004, 8, 5.0

TRACKS = struct(
    count="i8",
    confirmed="i8",  # these come first
    x_m=("f8", MAX_TRACKS),
    y_m=("f8", MAX_TRACKS),
    unseen_s=("f8", MAX_TRACKS),
    hits=("i8", MAX_TRACKS),
    misses=("i8", MAX_TRACKS),
    east_m_per_s=("f8", MAX_TRACKS),  # smoothed. Only learnt policies use the velocities
    north_m_per_s=("f8", MAX_TRACKS),
    pace_m_per_s=("f8", 2),  # the running mean speed of sheep near the dog, and far from it
    pace_samples=("i8", 2),
)


@inlined
def reset_tracks(tracks: Record) -> None:
    """Forget every sheep, and their pace."""
    tracks.count = tracks.confirmed = 0
    for zone in range(2):
        tracks.pace_m_per_s[zone] = tracks.pace_samples[zone] = 0


@called
def fill_lost_returns(lidar: Record, ranges_m: NDArray[np.float64]) -> None:
    """Interpolate over a few missing returns on one surface, which would split a sheep in two."""
    last = -1
    for ray in range(lidar.rays):
        if ranges_m[ray] < math.inf:
            if last >= 0 and 1 < ray - last <= _MAX_LOST_RAYS + 1:
                rise_m = ranges_m[ray] - ranges_m[last]
                across_m = (ray - last) * lidar.between_rad * ranges_m[ray]
                if length(rise_m, across_m) < _SAME_SURFACE_M:
                    for lost in range(last + 1, ray):
                        ranges_m[lost] = ranges_m[last] + rise_m * (lost - last) / (ray - last)
            last = ray


@inlined
def detect_sheep(
    detections: Record, lidar: Record, pose: Record, ranges_m: NDArray[np.float64]
) -> None:
    """Fill `detections` with the centres of the loose sheep in a scan, in field coordinates."""
    cosine, sine = math.cos(pose.heading_rad), math.sin(pose.heading_rad)
    clearance_m = _WALL_CLEARANCE_M + _CLEARANCE_SDS * lidar.noise_m
    detections.count = points = last_ray = 0
    first_x_m = first_y_m = last_x_m = last_y_m = sum_x_m = sum_y_m = 0.0
    for ray in range(lidar.rays + 1):
        is_end = ray == lidar.rays
        x_m = y_m = math.inf
        if not is_end:
            if not 0 <= ranges_m[ray] < math.inf:
                continue
            ahead_m, left_m = ranges_m[ray] * lidar.ahead[ray], ranges_m[ray] * lidar.left[ray]
            x_m = pose.x_m + cosine * ahead_m - sine * left_m
            y_m = pose.y_m + sine * ahead_m + cosine * left_m
            if _is_wall_or_post(x_m, y_m, clearance_m):
                continue
        # A ray that passed between two returns shows that they are on two sheep.
        if points and (
            ray > last_ray + 1 or length(x_m - last_x_m, y_m - last_y_m) > _CLUSTER_GAP_M
        ):
            span_m = length(last_x_m - first_x_m, last_y_m - first_y_m)
            _add_detection(detections, pose, sum_x_m / points, sum_y_m / points, span_m)
            points = 0
        if not points:
            first_x_m, first_y_m, sum_x_m, sum_y_m = x_m, y_m, 0.0, 0.0
        points, last_ray, last_x_m, last_y_m = points + 1, ray, x_m, y_m
        sum_x_m, sum_y_m = sum_x_m + x_m, sum_y_m + y_m


@inlined
def update_tracks(
    tracks: Record, detections: Record, lidar: Record, pose: Record, ranges_m: NDArray[np.float64]
) -> None:
    """Associate one scan's detections with the tracks, then predict and prune the unseen."""
    for track in range(tracks.count):
        tracks.unseen_s[track] += STEP_S
    unmatched = 0  # a bit for each detection
    for detection in range(detections.count):
        if not _associate(tracks, detections.x_m[detection], detections.y_m[detection], 0.0):
            unmatched |= 1 << detection
    for detection in range(detections.count):
        if unmatched >> detection & 1:
            x_m, y_m = detections.x_m[detection], detections.y_m[detection]
            if not _associate(tracks, x_m, y_m, _GATE_GROWTH_M_PER_S) and tracks.count < MAX_TRACKS:
                tracks.hits[tracks.count] = 0
                tracks.east_m_per_s[tracks.count] = tracks.north_m_per_s[tracks.count] = 0.0
                _record_hit(tracks, tracks.count, x_m, y_m)
                tracks.count += 1

    cosine, sine = math.cos(pose.heading_rad), math.sin(pose.heading_rad)
    kept = 0
    for track in range(tracks.count):
        if tracks.unseen_s[track]:
            east_m, north_m = tracks.x_m[track] - pose.x_m, tracks.y_m[track] - pose.y_m
            ahead_m, left_m = cosine * east_m + sine * north_m, cosine * north_m - sine * east_m
            tracks.misses[track] += _is_seen_through(lidar, ahead_m, left_m, ranges_m)
            _predict_flight(tracks, track, east_m, north_m)
        elif tracks.hits[track] >= _PACE_HITS:
            update_pace(tracks, track, pose)
        if not _should_drop(tracks, track):
            _swap(tracks, kept, track)
            kept += 1
    tracks.count, tracks.confirmed = kept, 0
    for track in range(kept):
        if tracks.hits[track] >= _CONFIRMING_HITS:
            _swap(tracks, tracks.confirmed, track)
            tracks.confirmed += 1


@inlined
def update_pace(tracks: Record, track: int, pose: Record) -> None:
    """Add a track's speed to the running mean of those near the dog, or of those far from it."""
    east_m, north_m = tracks.x_m[track] - pose.x_m, tracks.y_m[track] - pose.y_m
    zone = int(east_m * east_m + north_m * north_m > _PACE_ZONE_M**2)
    tracks.pace_samples[zone] += 1
    speed_m_per_s = length(tracks.east_m_per_s[track], tracks.north_m_per_s[track])
    gain = max(1 / tracks.pace_samples[zone], _PACE_GAIN)
    tracks.pace_m_per_s[zone] += gain * (speed_m_per_s - tracks.pace_m_per_s[zone])


@inlined
def add_true_position(tracks: Record, x_m: float, y_m: float) -> None:
    """Append a confirmed track at a sheep's true position. Set `count` to 0 before the first.

    Its velocity is from the last step's track in the same place in the list, if that is near.
    """
    track = tracks.count
    east_m, north_m = x_m - tracks.x_m[track], y_m - tracks.y_m[track]
    per_s = (length(east_m, north_m) < _NEW_GATE_M) / STEP_S
    tracks.east_m_per_s[track], tracks.north_m_per_s[track] = per_s * east_m, per_s * north_m
    _record_hit(tracks, track, x_m, y_m)
    tracks.confirmed = tracks.count = track + 1


@inlined
def _is_wall_or_post(x_m: float, y_m: float, clearance_m: float) -> bool:
    """Test a return against the known map. All beyond the gate is wall or a penned sheep."""
    if max(abs(x_m), abs(y_m)) > HALF_M - clearance_m:
        return True
    return bool(field.push_out_of_posts(x_m, y_m, clearance_m) != (x_m, y_m))


@inlined
def _add_detection(detections: Record, pose: Record, x_m: float, y_m: float, span_m: float) -> None:
    if span_m <= _MAX_CLUSTER_M and detections.count < MAX_DETECTIONS:
        east, north = unit(x_m - pose.x_m, y_m - pose.y_m)
        behind_m = detections.sheep_radius_m * math.pi / 4  # the mean depth of a half circle
        detections.x_m[detections.count], detections.y_m[detections.count] = (
            x_m + east * behind_m,
            y_m + north * behind_m,
        )
        detections.count += 1


@inlined
def _associate(tracks: Record, x_m: float, y_m: float, growth_m_per_s: float) -> bool:
    best, best_m2 = -1, math.inf
    for track in range(tracks.count):
        gate_m = _NEW_GATE_M
        if tracks.hits[track] >= _CONFIRMING_HITS:
            gate_m = min(_GATE_M + growth_m_per_s * tracks.unseen_s[track], _MAX_GATE_M)
        apart_m2 = (x_m - tracks.x_m[track]) ** 2 + (y_m - tracks.y_m[track]) ** 2
        if tracks.unseen_s[track] and apart_m2 < min(best_m2, gate_m * gate_m):
            best, best_m2 = track, apart_m2
    if best >= 0:
        _update_velocity(tracks, best, x_m, y_m)
        _record_hit(tracks, best, x_m, y_m)
    return best >= 0


@inlined
def _update_velocity(tracks: Record, track: int, x_m: float, y_m: float) -> None:
    east, north, gap_s = tracks.east_m_per_s, tracks.north_m_per_s, tracks.unseen_s[track]
    if gap_s > _VELOCITY_GAP_S:
        east[track] = north[track] = 0.0
    else:
        east[track] += _VELOCITY_GAIN * ((x_m - tracks.x_m[track]) / gap_s - east[track])
        north[track] += _VELOCITY_GAIN * ((y_m - tracks.y_m[track]) / gap_s - north[track])


@inlined
def _record_hit(tracks: Record, track: int, x_m: float, y_m: float) -> None:
    tracks.x_m[track], tracks.y_m[track] = x_m, y_m
    tracks.unseen_s[track] = tracks.misses[track] = 0
    tracks.hits[track] += 1


@inlined
def _is_seen_through(
    lidar: Record, ahead_m: float, left_m: float, ranges_m: NDArray[np.float64]
) -> bool:
    beyond_m = length(ahead_m, left_m) + _SEEN_THROUGH_M
    if beyond_m > lidar.range_m:
        return False
    ray = round(find_ray(lidar, ahead_m, left_m))
    return bool(0 <= ray < lidar.rays and ranges_m[ray] > beyond_m)


@inlined
def _predict_flight(tracks: Record, track: int, east_m: float, north_m: float) -> None:
    dog_m = length(east_m, north_m)
    if dog_m < _FLEE_M:
        share = _FLEE_M_PER_S * STEP_S * min(1.0, 2.5 * (1 - dog_m / _FLEE_M)) / dog_m
        x_m, y_m = tracks.x_m[track] + share * east_m, tracks.y_m[track] + share * north_m
        if y_m > 0 or abs(x_m - GATE_X_M) > 1.5:
            x_m, y_m = field.clamp_to_field(x_m, y_m, _WALL_M)
        tracks.x_m[track], tracks.y_m[track] = x_m, y_m


@inlined
def _should_drop(tracks: Record, track: int) -> bool:
    if tracks.hits[track] < _CONFIRMING_HITS:
        return bool(tracks.unseen_s[track] > 0)
    is_lost = tracks.misses[track] >= _MAX_MISSES or tracks.unseen_s[track] > _MAX_UNSEEN_S
    return bool(is_lost or tracks.y_m[track] < GATE_Y_M)


@inlined
def _swap(tracks: Record, one: int, other: int) -> None:
    if one != other:
        for values in (
            tracks.x_m,
            tracks.y_m,
            tracks.unseen_s,
            tracks.east_m_per_s,
            tracks.north_m_per_s,
        ):
            values[one], values[other] = values[other], values[one]
        for counts in (tracks.hits, tracks.misses):
            counts[one], counts[other] = counts[other], counts[one]
