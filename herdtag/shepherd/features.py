"""The extended observation: after the 32 values, how the sheep move and where the dog has looked.

Motion tells one kind of sheep from another, and shows when a circling flock faces the gate. None
of the values depends on the order of the sheep.
"""

import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, called, inlined
from herdtag.shepherd import observation
from herdtag.shepherd.field import GATE_X_M, GATE_Y_M, length, unit
from herdtag.shepherd.observation import find_furthest, find_nearest, put_offset
from herdtag.shepherd.policies.herding import compute_priority_m
from herdtag.shepherd.policies.navigation import CELLS_M, NEVER_SEEN_S, SIDE

_BLOCKS = SIDE // 2
NAMES = (
    *observation.NAMES,
    *("command x", "command y", "pace near the dog", "pace far from the dog"),
    *("fresh", "to fresh centre x", "to fresh centre y"),
    *("fresh velocity x", "fresh velocity y", "fresh speed", "to nearest x", "to nearest y"),
    *(
        f"{sheep} {value}"
        for sheep in ("nearest", "foremost", "rearmost")
        for value in ("velocity x", "velocity y", "staleness")
    ),
    *("never seen", "toward never seen x", "toward never seen y"),
    *(f"staleness of block {block}" for block in range(_BLOCKS**2)),
)
"""A fresh track was detected in the last second. Speeds are in units of 2 m/s."""

WIDTHS = (len(observation.NAMES), len(NAMES))
"""The values in a frame, without and with the extension."""

_COMMAND, _FRESH, _NEAREST, _SHEEP, _NEVER_SEEN, _BLOCK = map(
    NAMES.index,
    (
        *("command x", "fresh", "to nearest x", "nearest velocity x"),
        *("never seen", "staleness of block 0"),
    ),
)
_FRESH_S, _STALE_TRACK_S, _STALE_GROUND_S = 1.0, 5.0, 60.0
_UNIT_M_PER_S = 2.0
_FLAG = 0.5  # the most of a share or direction, so that it varies about as much as the lengths do


@called
def observe_extended(state: Record, out: NDArray[np.float32]) -> None:
    """Fill `out` with the values of `NAMES`, from an agent's state."""
    tracks, pose = state.tracks, state.pose
    observation.observe(tracks, pose, out)
    for index in range(_COMMAND, len(NAMES)):
        out[index] = 0
    out[_COMMAND], out[_COMMAND + 1] = _FLAG * state.east, _FLAG * state.north
    for zone in range(2):
        out[_COMMAND + 2 + zone] = tracks.pace_m_per_s[zone] / _UNIT_M_PER_S
    observe_motion(tracks, pose, out)
    _observe_coverage(state.search, pose, out)


@inlined
def observe_motion(tracks: Record, pose: Record, out: NDArray[np.float32]) -> None:
    """Fill in the values of `NAMES` that describe the sheep's motion."""
    for index in range(_FRESH, _NEVER_SEEN):
        out[index] = 0
    if not tracks.confirmed:
        return
    fresh = 0
    x_m = y_m = east = north = speed = 0.0
    for track in range(tracks.confirmed):
        if tracks.unseen_s[track] < _FRESH_S:
            fresh, x_m, y_m = fresh + 1, x_m + tracks.x_m[track], y_m + tracks.y_m[track]
            east, north = east + tracks.east_m_per_s[track], north + tracks.north_m_per_s[track]
            speed += length(tracks.east_m_per_s[track], tracks.north_m_per_s[track])
    if fresh:
        out[_FRESH] = fresh / 10
        put_offset(out, _FRESH + 1, x_m / fresh - pose.x_m, y_m / fresh - pose.y_m)
        for place, total in enumerate((east, north, speed)):
            out[_FRESH + 3 + place] = total / (fresh * _UNIT_M_PER_S)
    nearest = find_nearest(tracks, pose.x_m, pose.y_m)
    put_offset(out, _NEAREST, tracks.x_m[nearest] - pose.x_m, tracks.y_m[nearest] - pose.y_m)
    _put_track(out, _SHEEP, tracks, nearest)
    _put_track(out, _SHEEP + 3, tracks, find_nearest(tracks, GATE_X_M, GATE_Y_M))
    _put_track(out, _SHEEP + 6, tracks, find_furthest(tracks, GATE_X_M, GATE_Y_M))


@inlined
def _put_track(out: NDArray[np.float32], at: int, tracks: Record, track: int) -> None:
    freshness = 1 - min(tracks.unseen_s[track] / _STALE_TRACK_S, 1.0)
    out[at] = freshness * tracks.east_m_per_s[track] / _UNIT_M_PER_S
    out[at + 1] = freshness * tracks.north_m_per_s[track] / _UNIT_M_PER_S
    out[at + 2] = _FLAG * (1 - freshness)


@inlined
def _observe_coverage(search: Record, pose: Record, out: NDArray[np.float32]) -> None:
    """Give each block's staleness, and point to the rearmost ground that was never seen."""
    best_m = -math.inf
    for cell in range(len(CELLS_M)):
        block = cell // SIDE // 2 * _BLOCKS + cell % SIDE // 2
        out[_BLOCK + block] += _FLAG / 4 * min(search.unseen_s[cell] / _STALE_GROUND_S, 1.0)
        if search.unseen_s[cell] >= NEVER_SEEN_S:
            out[_NEVER_SEEN] += 1 / len(CELLS_M)
            x_m, y_m = CELLS_M[cell, 0], CELLS_M[cell, 1]
            priority_m = compute_priority_m(pose, x_m, y_m)
            if priority_m > best_m:
                best_m, (east, north) = priority_m, unit(x_m - pose.x_m, y_m - pose.y_m)
                out[_NEVER_SEEN + 1], out[_NEVER_SEEN + 2] = _FLAG * east, _FLAG * north
