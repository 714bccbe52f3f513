"""The 32 values that a learnt policy is given. They do not depend on the order of the sheep."""

import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, inlined
from herdtag.shepherd.field import GATE_X_M, GATE_Y_M, HALF_M, length

NAMES = (
    *("dog x", "dog y", "heading east", "heading north", "centre x", "centre y"),
    *("spread x", "spread y", "furthest from centre"),
    *("to centre x", "to centre y", "to centre", "to gate x", "to gate y", "to gate"),
    *("centre to furthest x", "centre to furthest y", "flock to side wall", "flock to end wall"),
    "tracked",
    *(f"share in octant {octant}" for octant in range(8)),  # round the dog, anticlockwise from east
    *("to foremost x", "to foremost y", "to rearmost x", "to rearmost y"),
)
"""Lengths are in half fields, and the count in tens. With nothing tracked, the flock's are 0."""

MAX_MAGNITUDE = 3.2

_OCTANTS = NAMES.index("share in octant 0")


@inlined
def observe(tracks: Record, pose: Record, out: NDArray[np.float32]) -> None:
    """Fill `out` with the values of `NAMES`."""
    for index in range(len(NAMES)):
        out[index] = 0
    put_offset(out, 0, pose.x_m, pose.y_m)
    out[2], out[3] = math.cos(pose.heading_rad), math.sin(pose.heading_rad)
    _put_with_length(out, 12, GATE_X_M - pose.x_m, GATE_Y_M - pose.y_m)
    count, xs_m, ys_m = tracks.confirmed, tracks.x_m, tracks.y_m
    if not count:
        return
    x_m, y_m = compute_centre_m(tracks)
    east_m2 = north_m2 = max_east_m = max_north_m = 0.0
    for track in range(count):
        east_m2 += (xs_m[track] - x_m) ** 2
        north_m2 += (ys_m[track] - y_m) ** 2
        max_east_m = max(max_east_m, abs(xs_m[track]))
        max_north_m = max(max_north_m, abs(ys_m[track]))
        out[_OCTANTS + _octant(xs_m[track] - pose.x_m, ys_m[track] - pose.y_m)] += 1 / count
    furthest = find_furthest(tracks, x_m, y_m)
    put_offset(out, 4, x_m, y_m)
    put_offset(out, 6, math.sqrt(east_m2 / count), math.sqrt(north_m2 / count))
    out[8] = length(xs_m[furthest] - x_m, ys_m[furthest] - y_m) / HALF_M
    _put_with_length(out, 9, x_m - pose.x_m, y_m - pose.y_m)
    if count != 2:  # two are equally far, and which came first must not matter
        put_offset(out, 15, xs_m[furthest] - x_m, ys_m[furthest] - y_m)
    put_offset(out, 17, HALF_M - max_east_m, HALF_M - max_north_m)
    out[19] = count / 10
    foremost = find_nearest(tracks, GATE_X_M, GATE_Y_M)
    rearmost = find_furthest(tracks, GATE_X_M, GATE_Y_M)
    put_offset(out, 28, xs_m[foremost] - pose.x_m, ys_m[foremost] - pose.y_m)
    put_offset(out, 30, xs_m[rearmost] - pose.x_m, ys_m[rearmost] - pose.y_m)


@inlined
def compute_centre_m(tracks: Record) -> tuple[float, float]:
    """Return the mean of the confirmed tracks, of which there must be one."""
    x_m = y_m = 0.0
    for track in range(tracks.confirmed):
        x_m, y_m = x_m + tracks.x_m[track], y_m + tracks.y_m[track]
    return x_m / tracks.confirmed, y_m / tracks.confirmed


@inlined
def find_furthest(tracks: Record, x_m: float, y_m: float) -> int:
    """Return the confirmed track furthest from a point."""
    return _find_extreme(tracks, x_m, y_m, 1.0)


@inlined
def find_nearest(tracks: Record, x_m: float, y_m: float) -> int:
    """Return the confirmed track nearest to a point."""
    return _find_extreme(tracks, x_m, y_m, -1.0)


@inlined
def _find_extreme(tracks: Record, x_m: float, y_m: float, sign: float) -> int:
    best, best_value = 0, -math.inf
    for track in range(tracks.confirmed):
        value = sign * ((tracks.x_m[track] - x_m) ** 2 + (tracks.y_m[track] - y_m) ** 2)
        if value > best_value:
            best, best_value = track, value
    return best


@inlined
def _octant(east_m: float, north_m: float) -> int:
    octant = 0
    if north_m < 0:
        octant, east_m, north_m = 4, -east_m, -north_m
    if east_m <= 0:
        octant, east_m, north_m = octant + 2, north_m, -east_m
    return octant + (north_m >= east_m)


@inlined
def put_offset(out: NDArray[np.float32], at: int, east_m: float, north_m: float) -> None:
    """Write a vector, in half fields."""
    out[at], out[at + 1] = east_m / HALF_M, north_m / HALF_M


@inlined
def _put_with_length(out: NDArray[np.float32], at: int, east_m: float, north_m: float) -> None:
    put_offset(out, at, east_m, north_m)
    out[at + 2] = length(east_m, north_m) / HALF_M
