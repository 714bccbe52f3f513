"""The analytic policies: two from the literature, and our own `sweeper`."""

import math

from herdtag.jit import Record, inlined
from herdtag.shepherd.field import GATE_X_M, GATE_Y_M, length, unit
from herdtag.shepherd.observation import compute_centre_m, find_furthest, find_nearest
from herdtag.shepherd.policies import navigation
from herdtag.shepherd.policies.navigation import direction_to_gate, face, get_behind, go_to

_SPACING_M = 2.0  # Strömbom's r_a
_PIN_M, _CIRCLE_M = 2.0, 4.0  # how near `sequential` pushes from, and how wide it circles

# The sweeper's parameters.
_PROXIMITY_BIAS = 0.35  # metres from the gate that a metre nearer the dog is worth
_ASIDE_WEIGHT, _ASIDE_M = 0.3, 4.0  # beside the gate is further than before it
_STALE_S, _RECHECK_M = 2.0, 7.0  # face a near sheep whose track is this old
_GATHERING, _GATHERING_M = 0.5, 4.0  # weight of steering to the flock, and its full range
_PUSH_M, _SWEEP_CIRCLE_M = 2.2, 4.0


@inlined
def strombom(tracks: Record, pose: Record) -> tuple[float, float]:
    """Drive the flock if it is together, or else collect the furthest (Strömbom et al. 2014).

    The paper's dog stops within 3·r_a of a sheep. Our sheep would hardly react from so far, so this
    dog has only the slowing that every policy shares.
    """
    x_m, y_m = compute_centre_m(tracks)
    stray = find_furthest(tracks, x_m, y_m)
    east_m, north_m = tracks.x_m[stray] - x_m, tracks.y_m[stray] - y_m
    if length(east_m, north_m) > _SPACING_M * tracks.confirmed ** (2 / 3):
        east, north = unit(east_m, north_m)
        return go_to(pose, x_m + east_m + _SPACING_M * east, y_m + north_m + _SPACING_M * north)
    east, north = direction_to_gate(x_m, y_m)
    behind_m = _SPACING_M * math.sqrt(tracks.confirmed)
    return go_to(pose, x_m - behind_m * east, y_m - behind_m * north)


@inlined
def sequential(tracks: Record, pose: Record) -> tuple[float, float]:
    """Push the sheep that is nearest the gate through it, one sheep at a time."""
    first = find_nearest(tracks, GATE_X_M, GATE_Y_M)
    x_m, y_m = tracks.x_m[first], tracks.y_m[first]
    east, north = direction_to_gate(x_m, y_m)
    return get_behind(pose, x_m, y_m, east, north, _PIN_M, _CIRCLE_M)


@inlined
def sweeper(tracks: Record, pose: Record, search_state: Record) -> tuple[float, float]:
    """Survey the whole field, and then always push the rearmost sheep.

    That one rule both collects and drives, and it keeps the dog behind the flock, facing it.
    """
    rearmost, best_m = 0, -math.inf
    for track in range(tracks.confirmed):
        priority_m = compute_priority_m(pose, tracks.x_m[track], tracks.y_m[track])
        if priority_m > best_m:
            rearmost, best_m = track, priority_m
    unseen = -1
    for cell in range(len(navigation.CELLS_M)):
        if search_state.unseen_s[cell] >= navigation.NEVER_SEEN_S:
            priority_m = compute_priority_m(
                pose, navigation.CELLS_M[cell, 0], navigation.CELLS_M[cell, 1]
            )
            if priority_m > best_m:
                unseen, best_m = cell, priority_m
    if unseen >= 0:
        return go_to(pose, navigation.CELLS_M[unseen, 0], navigation.CELLS_M[unseen, 1])

    x_m, y_m = tracks.x_m[rearmost], tracks.y_m[rearmost]
    if tracks.unseen_s[rearmost] > _STALE_S and length(x_m - pose.x_m, y_m - pose.y_m) < _RECHECK_M:
        return face(pose, x_m, y_m)
    east, north = direction_to_gate(x_m, y_m)
    pull_east = pull_north = 0.0
    for track in range(tracks.confirmed):
        east_m, north_m = tracks.x_m[track] - x_m, tracks.y_m[track] - y_m
        pull_east, pull_north = pull_east + east_m, pull_north + north_m
    per_m = _GATHERING / max(length(pull_east, pull_north), _GATHERING_M * tracks.confirmed)
    east, north = unit(east + per_m * pull_east, north + per_m * pull_north)
    return get_behind(pose, x_m, y_m, east, north, _PUSH_M, _SWEEP_CIRCLE_M)


@inlined
def compute_priority_m(pose: Record, x_m: float, y_m: float) -> float:
    """Return the distance to the gate, less part of that to the dog, so the target is stable."""
    aside_m = abs(x_m - GATE_X_M)
    to_gate_m = length(x_m - GATE_X_M, y_m - GATE_Y_M) + _ASIDE_WEIGHT * min(aside_m, _ASIDE_M)
    return float(to_gate_m - _PROXIMITY_BIAS * length(x_m - pose.x_m, y_m - pose.y_m))
