"""The scan: a range for each ray from right to left, infinite where nothing is within reach."""

import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, inlined, new_record, struct
from herdtag.shepherd import field
from herdtag.shepherd.field import GATE_EAST_M, GATE_WEST_M, HALF_M, length
from herdtag.shepherd.settings import MAX_RAYS, LidarModel
from herdtag.sim import streams

LIDAR = struct(
    rays="i8",
    first_rad="f8",  # from straight ahead
    between_rad="f8",
    range_m="f8",
    noise_m="f8",
    ahead=("f8", MAX_RAYS),  # each ray's direction
    left=("f8", MAX_RAYS),
)


def ray_angles_rad(model: LidarModel) -> NDArray[np.float64]:
    """Return each ray's angle, anticlockwise from straight ahead."""
    return math.radians(model.field_deg) * ((np.arange(model.rays) + 0.5) / model.rays - 0.5)


def pack_lidar(model: LidarModel) -> Record:
    """Return the model's numbers, for compiled code."""
    angles_rad = ray_angles_rad(model)
    lidar = new_record(
        LIDAR,
        rays=model.rays,
        first_rad=angles_rad[0],
        between_rad=angles_rad[1] - angles_rad[0],
        range_m=model.range_m,
        noise_m=model.noise_m,
    )
    lidar["ahead"][: model.rays], lidar["left"][: model.rays] = (
        np.cos(angles_rad),
        np.sin(angles_rad),
    )
    return lidar


@inlined
def simulate_scan(
    lidar: Record, pose: Record, flock: Record, stream: Record, ranges_m: NDArray[np.float64]
) -> None:
    """Fill `ranges_m` with what the dog sees of walls, posts and sheep."""
    cosine, sine = math.cos(pose.heading_rad), math.sin(pose.heading_rad)
    x_m, y_m, ahead, left = pose.x_m, pose.y_m, lidar.ahead, lidar.left
    for ray in range(lidar.rays):
        east, north = cosine * ahead[ray] - sine * left[ray], sine * ahead[ray] + cosine * left[ray]
        ranges_m[ray] = _intersect_walls_m(x_m, y_m, east, north)
    for body in range(len(field.POSTS_M) + flock.size):
        if body < flock.size:
            east_m, north_m = flock.x_m[body] - x_m, flock.y_m[body] - y_m
            radius_m = flock.params.radius_m
        else:
            post = body - flock.size
            east_m, north_m = field.POSTS_M[post, 0] - x_m, field.POSTS_M[post, 1] - y_m
            radius_m = field.POST_RADIUS_M
        ahead_m, left_m = cosine * east_m + sine * north_m, cosine * north_m - sine * east_m
        _intersect_circle(lidar, ahead_m, left_m, radius_m, ranges_m)
    for ray in range(lidar.rays):
        if ranges_m[ray] > lidar.range_m:
            ranges_m[ray] = math.inf
        else:
            ranges_m[ray] += lidar.noise_m * streams.normal(stream)


@inlined
def find_ray(lidar: Record, ahead_m: float, left_m: float) -> float:
    """Return the number, with a fraction, of the ray that points this way. It may not exist."""
    return float((math.atan2(left_m, ahead_m) - lidar.first_rad) / lidar.between_rad)


@inlined
def _intersect_walls_m(x_m: float, y_m: float, east: float, north: float) -> float:
    """Field and pen are both boxes, so a ray ends where it leaves the one or the other."""
    per_east, per_north = 1 / east, 1 / north
    side_m = (math.copysign(HALF_M, east) - x_m) * per_east
    end_m = (math.copysign(HALF_M, north) - y_m) * per_north
    crossing_x_m = x_m + end_m * east
    pen_side_m = ((GATE_EAST_M if per_east > 0 else GATE_WEST_M) - x_m) * per_east
    pen_end_m = (field.PEN_SOUTH_M - y_m) * per_north
    is_through = (north < 0) & (crossing_x_m > GATE_WEST_M) & (crossing_x_m < GATE_EAST_M)
    return min(pen_side_m, pen_end_m) if is_through else min(side_m, end_m)


@inlined
def _intersect_circle(
    lidar: Record, ahead_m: float, left_m: float, radius_m: float, ranges_m: NDArray[np.float64]
) -> None:
    """Shorten the rays that meet a circle, trying only those that point near it."""
    distance_m = length(ahead_m, left_m)
    if distance_m - radius_m > lidar.range_m:
        return
    tangent_m2 = distance_m * distance_m - radius_m * radius_m
    half_rad = min(radius_m / math.sqrt(max(tangent_m2, 1e-12)), math.pi / 2)  # a little too wide
    bearing_rad = math.atan2(left_m, ahead_m)
    for turn_rad in (0.0, -math.copysign(math.tau, bearing_rad)):  # the circle may straddle ±π
        middle_rad = bearing_rad + turn_rad - lidar.first_rad
        first = max(math.ceil((middle_rad - half_rad) / lidar.between_rad), 0)
        last = min(math.floor((middle_rad + half_rad) / lidar.between_rad), lidar.rays - 1)
        for ray in range(first, last + 1):
            along_m = ahead_m * lidar.ahead[ray] + left_m * lidar.left[ray]
            if along_m * along_m > tangent_m2 and along_m > 0:
                near_m = along_m - math.sqrt(along_m * along_m - tangent_m2)
                ranges_m[ray] = min(ranges_m[ray], max(near_m, 0.0))
