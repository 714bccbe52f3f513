"""Domain randomisation: each drive of a training has its own sheep and its own robot."""

import dataclasses
import functools
from typing import Any

import numpy as np

from herdtag.preset_files import built_in_preset
from herdtag.settings import Settings
from herdtag.shepherd.learning.settings import LearningSettings, Randomisation
from herdtag.shepherd.settings import PHYSICS_NOISE_M, Drive, FlockModel, RobotModel

_BETWEEN_SHARE = 0.3  # of flocks, which are anywhere between the two kinds


def draw_drive(settings: LearningSettings, seed: int, base: Drive | None = None) -> Drive:
    """Return the drive of a start's seed, but for that seed and the flock's size.

    `base` replaces `settings.drive` as the one to vary.
    """
    drive, ranges, rng = base or settings.drive, settings.randomise, np.random.default_rng(seed)
    drive = dataclasses.replace(drive, flock=_draw_flock(drive.flock, ranges, rng))
    if rng.random() >= ranges.faulty_share:
        return drive
    faults: dict[str, Any] = {
        key: _draw_between(getattr(drive.robot, key), worst, rng)
        for key, worst in _read_preset(RobotModel, "faulty").items()
        if not isinstance(worst, bool)
    }
    noise_m = _draw_between(drive.lidar.noise_m, PHYSICS_NOISE_M, rng)
    return dataclasses.replace(
        drive,
        robot=dataclasses.replace(drive.robot, **faults),
        lidar=dataclasses.replace(drive.lidar, noise_m=noise_m),
    )


def _draw_flock(flock: FlockModel, ranges: Randomisation, rng: np.random.Generator) -> FlockModel:
    """Interpolate each key geometrically toward `flock=real`, and then scale it at random."""
    toward_real = float(rng.random() < ranges.real_share)
    if 0 < ranges.real_share < 1 and rng.random() < _BETWEEN_SHARE:
        toward_real = rng.random()
    real, keys, values = _read_preset(FlockModel, "real"), FlockModel.keys(), {}
    for (name, key), power in zip(keys.items(), rng.uniform(-1, 1, len(keys)), strict=True):
        value = getattr(flock, name) ** (1 - toward_real) * real[name] ** toward_real
        value *= ranges.flock_factor ** float(power)
        values[name] = min(max(value, key.metadata["low"]), key.metadata["high"])
    return FlockModel(**values)


def _draw_between(least: float, most: float, rng: np.random.Generator) -> float:
    return rng.uniform(least, max(least, most))


@functools.cache
def _read_preset(kind: type[Settings], name: str) -> dict[str, float]:
    return dataclasses.asdict(kind.from_mapping(built_in_preset(kind.group, name)))
