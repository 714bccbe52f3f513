"""What a driven flock looks like, frame by frame. Real and simulated flocks share this code."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, hot_kernel, inlined, struct
from herdtag.shepherd.field import length, unit
from herdtag.shepherd.science.drives import FRAME_S, TrackedDrive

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


def measure(drive: TrackedDrive) -> Records:
    """Return `MEASURES` for each frame but the first, which has no velocity."""
    frames = np.zeros(len(drive.dog_m) - 1, _FRAME)
    _measure(drive.sheep_m, drive.dog_m, frames)
    return frames


def measure_all(drives: Iterable[TrackedDrive]) -> Records:
    """Return the frames of several drives, end to end."""
    return np.concatenate([measure(drive) for drive in drives])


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
