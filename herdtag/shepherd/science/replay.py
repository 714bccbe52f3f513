"""Drive simulated sheep as a real dog drove real ones."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Records, hot_kernel, struct
from herdtag.shepherd import flock, robot
from herdtag.shepherd.field import unit
from herdtag.shepherd.science.drives import TrackedDrive
from herdtag.shepherd.settings import FlockModel
from herdtag.sim import streams

_SCENE = struct(flock=flock.FLOCK, dog=robot.POSE)


def replay(drive: TrackedDrive, model: FlockModel, seed: int) -> TrackedDrive:
    """Return the drive with the model's sheep, who start where the real ones did.

    The dog keeps the real dog's place relative to the flock's centre. On the real dog's own path
    it would soon be chasing a flock that had gone elsewhere.
    """
    scenes = np.zeros(1, _SCENE)
    scenes["flock"]["nature"] = flock.new_nature(dataclasses.replace(model, wall_weight=0))
    offset_m = drive.dog_m - np.einsum("fsk->fk", drive.sheep_m) / drive.sheep_m.shape[1]
    sheep_m, dog_m = drive.sheep_m.copy(), drive.dog_m.copy()
    _replay(scenes, seed, offset_m, sheep_m, dog_m)
    return TrackedDrive(sheep_m, dog_m)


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
            sheep_m[1, each, 0] - sheep_m[0, each, 0] + 1e-6,  # one who stands needs a heading too
            sheep_m[1, each, 1] - sheep_m[0, each, 1],
        )
        sheep.whim_east[each], sheep.whim_north[each] = streams.normal_pair(sheep.stream)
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
