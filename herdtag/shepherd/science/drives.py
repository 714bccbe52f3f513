"""Real drives of a flock: read them, measure them, and replay them with simulated sheep.

The file is MATLAB's, laid out as in Jadhav et al. 2024. Real and simulated flocks are measured by
the same code.
"""

import dataclasses
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError, warn
from herdtag.jit import Record, Records, hot_kernel, inlined, struct
from herdtag.readers.files import naming, read_bytes
from herdtag.shepherd import flock, robot
from herdtag.shepherd.field import length, unit
from herdtag.shepherd.science.mat_file import read_arrays
from herdtag.shepherd.settings import FlockModel
from herdtag.sim import streams

FRAME_S = 0.1

_LIMIT_BYTES = 200_000_000
_MAX_COORDINATE_M = 1e7  # more than any map coordinate
_MAX_SPEED_M_PER_S = 30  # faster than any dog
_VARIABLES = r"dt|(pos_ev|ev_st|ev_et)_\d+"
_LAYOUT = "docs/reference/shepherd.md gives the layout."

MEASURES = {
    "nearest_m": "Nearest neighbour, m",
    "spread_m": "Distance to the flock's centre, m",
    "polarisation": "Polarisation",
    "speed_m_per_s": "Sheep's speed, m/s",
    "away": "Heading away from the dog",
    "dog_m": "Dog to the flock's centre, m",
    "dog_m_per_s": "Dog's speed, m/s",
}
"""Each is a mean over the sheep. Polarisation is the length of their mean unit heading, and `away`
is its part along the line from the dog to their centre."""

_FRAME = struct(**dict.fromkeys(MEASURES, "f8"))

_SCENE = struct(flock=flock.FLOCK, dog=robot.POSE)


class TrackedDrive(NamedTuple):
    """One drive, a frame every `FRAME_S`, in metres east and north."""

    sheep_m: NDArray[np.float64]  # (frame, sheep, 2)
    dog_m: NDArray[np.float64]  # (frame, 2)


def read_drives(path: str | Path) -> list[TrackedDrive]:
    """Return each drive in the file. One with a gap or a jump is left out, with a warning."""
    with naming(path):
        arrays = read_arrays(read_bytes(Path(path), _LIMIT_BYTES), _VARIABLES)
        if "dt" in arrays and not np.allclose(_get_numbers(arrays, "dt"), FRAME_S):
            raise InputError(f"dt must be {FRAME_S} s. Resample the positions.")
        places, starts, ends = (
            _find_numbered(arrays, stem) for stem in ("pos_ev", "ev_st", "ev_et")
        )
        if not places or not len(places) == len(starts) == len(ends):
            raise InputError(
                f"it has {len(places)} pos_ev_K, {len(starts)} ev_st_K and {len(ends)} ev_et_K "
                f"arrays, and needs one of each for every trial. {_LAYOUT}"
            )
        # By order, not by number: the published file has pos_ev_7 with ev_st_8.
        trials = zip(places, starts, ends, strict=True)
        drives = [drive for names in trials for drive in _split_trial(arrays, *names)]
    whole = [drive for drive in drives if all(map(_is_plausible, drive))]
    if len(whole) < len(drives):
        lost = f"{len(drives) - len(whole)} of {len(drives)} drives"
        warn(f"{path}: left out {lost}, for positions that are missing or jump.")
    return whole


def measure(drive: TrackedDrive) -> Records:
    """Return `MEASURES` for each frame but the first, which has no velocity."""
    frames = np.zeros(len(drive.dog_m) - 1, _FRAME)
    _measure(drive.sheep_m, drive.dog_m, frames)
    return frames


def measure_all(drives: Iterable[TrackedDrive]) -> Records:
    """Return the frames of several drives, end to end."""
    return np.concatenate([measure(drive) for drive in drives])


def replay(drive: TrackedDrive, model: FlockModel, seed: int) -> TrackedDrive:
    """Return the drive with the model's sheep, which start where the real ones did.

    The dog keeps the real dog's place relative to the flock's centre. On the real dog's own path
    it would soon be chasing a flock that had gone elsewhere.
    """
    scenes = np.zeros(1, _SCENE)
    scenes["flock"]["params"] = flock.pack_params(dataclasses.replace(model, wall_weight=0))
    offset_m = drive.dog_m - np.einsum("fsk->fk", drive.sheep_m) / drive.sheep_m.shape[1]
    sheep_m, dog_m = drive.sheep_m.copy(), drive.dog_m.copy()
    _replay(scenes, seed, offset_m, sheep_m, dog_m)
    return TrackedDrive(sheep_m, dog_m)


def _is_plausible(places_m: NDArray[np.float64]) -> bool:
    """An uncompressed file has no checksum, and one damaged position would spoil the whole fit."""
    if not (abs(places_m) < _MAX_COORDINATE_M).all():
        return False
    steps_m = np.linalg.norm(np.diff(places_m, axis=0), axis=-1)
    return bool((steps_m < _MAX_SPEED_M_PER_S * FRAME_S).all())


def _find_numbered(arrays: dict[str, Any], stem: str) -> list[str]:
    names = [name for name in arrays if re.fullmatch(rf"{stem}_\d+", name)]
    return sorted(names, key=lambda name: int(name.rpartition("_")[2]))


def _get_numbers(arrays: dict[str, NDArray[Any]], name: str) -> NDArray[np.float64]:
    array = arrays[name]
    if array.dtype.kind not in "iuf" or not array.size:
        raise InputError(f"{name} must be an array of real numbers. {_LAYOUT}")
    return array.astype(float)


def _split_trial(arrays: dict[str, Any], place: str, start: str, end: str) -> list[TrackedDrive]:
    places_m = _get_numbers(arrays, place)
    if places_m.ndim != 3 or places_m.shape[1] != 2 or len(places_m) < 4:
        raise InputError(
            f"{place} has shape {places_m.shape}, and must be (sheep + 2, 2, frames), "
            f"with two sheep or more. {_LAYOUT}"
        )
    firsts, lasts = _get_numbers(arrays, start).ravel(), _get_numbers(arrays, end).ravel()
    frames = lasts - firsts + 1 if len(firsts) == len(lasts) else np.zeros(1)
    if frames.sum() != places_m.shape[2] or (frames < 1).any() or (frames % 1).any():
        raise InputError(
            f"the drives from {start} to {end} do not add up to the {places_m.shape[2]:,} frames "
            f"of {place}. {_LAYOUT}"
        )
    parts = np.split(places_m.transpose(2, 0, 1), np.cumsum(frames[:-1]).astype(int))
    return [TrackedDrive(part[:, :-2].copy(), part[:, -2].copy()) for part in parts]


@hot_kernel
def _measure(sheep_m: NDArray[np.float64], dog_m: NDArray[np.float64], frames: Records) -> None:
    size = sheep_m.shape[1]
    for now in range(1, len(sheep_m)):
        frame = frames[now - 1]
        x_m = y_m = east = north = 0.0
        for sheep in range(size):
            x_m += sheep_m[now, sheep, 0] / size
            y_m += sheep_m[now, sheep, 1] / size
            east_m = sheep_m[now, sheep, 0] - sheep_m[now - 1, sheep, 0]
            north_m = sheep_m[now, sheep, 1] - sheep_m[now - 1, sheep, 1]
            step_m = length(east_m, north_m)
            east, north = east + east_m / step_m / size, north + north_m / step_m / size
            frame.speed_m_per_s += step_m / FRAME_S / size
        _measure_spacing(sheep_m, now, x_m, y_m, frame)
        away_east, away_north = unit(x_m - dog_m[now, 0], y_m - dog_m[now, 1])
        frame.polarisation = length(east, north)
        frame.away = east * away_east + north * away_north
        frame.dog_m = length(x_m - dog_m[now, 0], y_m - dog_m[now, 1])
        step_m = length(dog_m[now, 0] - dog_m[now - 1, 0], dog_m[now, 1] - dog_m[now - 1, 1])
        frame.dog_m_per_s = step_m / FRAME_S


@inlined
def _measure_spacing(
    sheep_m: NDArray[np.float64], now: int, centre_x_m: float, centre_y_m: float, frame: Record
) -> None:
    size = sheep_m.shape[1]
    for sheep in range(size):
        x_m, y_m, nearest_m2 = sheep_m[now, sheep, 0], sheep_m[now, sheep, 1], math.inf
        for other in range(size):
            apart_m2 = (sheep_m[now, other, 0] - x_m) ** 2 + (sheep_m[now, other, 1] - y_m) ** 2
            nearest_m2 = min(nearest_m2, math.inf if other == sheep else apart_m2)
        frame.nearest_m += math.sqrt(nearest_m2) / size
        frame.spread_m += length(x_m - centre_x_m, y_m - centre_y_m) / size


@hot_kernel
def _replay(
    scenes: Records,
    seed: int,
    offset_m: NDArray[np.float64],
    sheep_m: NDArray[np.float64],
    dog_m: NDArray[np.float64],
) -> None:
    """Write over `sheep_m` and `dog_m`, from the second frame on."""
    sheep, dog, size = scenes[0].flock, scenes[0].dog, sheep_m.shape[1]
    sheep.size = size
    streams.seed_stream(sheep.stream, seed, size, len(sheep_m))
    for each in range(size):
        sheep.east[each], sheep.north[each] = unit(
            sheep_m[1, each, 0]
            - sheep_m[0, each, 0]
            + 1e-6,  # a standing sheep needs a heading too
            sheep_m[1, each, 1] - sheep_m[0, each, 1],
        )
        sheep.wander_east[each], sheep.wander_north[each] = streams.normal_pair(sheep.stream)
    for now in range(len(sheep_m)):
        x_m = y_m = 0.0
        for each in range(size):
            x_m += sheep_m[now, each, 0] / size
            y_m += sheep_m[now, each, 1] / size
        dog.x_m, dog.y_m = offset_m[now, 0], offset_m[now, 1]
        dog_m[now, 0], dog_m[now, 1] = x_m + dog.x_m, y_m + dog.y_m
        if now + 1 == len(sheep_m):
            break
        # The field moves with the flock, so that the ground is open.
        for each in range(size):
            sheep.x_m[each] = sheep_m[now, each, 0] - x_m
            sheep.y_m[each] = sheep_m[now, each, 1] - y_m
            sheep.is_penned[each] = False
        flock.move(sheep, dog)
        for each in range(size):
            sheep_m[now + 1, each, 0] = sheep.x_m[each] + x_m
            sheep_m[now + 1, each, 1] = sheep.y_m[each] + y_m
