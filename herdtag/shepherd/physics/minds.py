"""The side of a drive that no engine changes: the start, the sheep's minds, the dog and the end."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from herdtag.jit import Records, hot_kernel
from herdtag.shepherd import flock
from herdtag.shepherd.dog import Dog, points_m
from herdtag.shepherd.field import GATE_Y_M, STEP_S
from herdtag.shepherd.review.playing import started
from herdtag.shepherd.settings import Drive
from herdtag.shepherd.world import is_in_play
from herdtag.sim import streams

Pose = tuple[float, float, float]


class Minds:
    """Tell it where an engine has put the bodies, ten times a second, and ask where they go next.

    It keeps them in `worlds`, a record of the compiled simulator, so every start is the same.
    """

    def __init__(self, drive: Drive) -> None:
        self.drive, self.worlds = drive, started(drive)
        world = self.worlds[0]
        self.pose: Pose = world["dog"].item()
        self.sheep_m = points_m(world["flock"], drive.sheep)
        self.is_over = False
        self._steps = 0
        self._is_penned = world["flock"]["is_penned"][: drive.sheep].view(bool)
        self._ranges_m: NDArray[np.float64] = world["ranges_m"][: drive.lidar.rays]

    @property
    def penned(self) -> int:
        """How many sheep have crossed the gate's line."""
        return int(self._is_penned.sum())

    def place(self, pose: Pose, sheep_m: NDArray[np.float64]) -> None:
        """Take the bodies' places: first at the start, and then after each step."""
        self.pose, self.sheep_m = pose, sheep_m
        self.is_over = _place(self.worlds, self._steps, *pose, sheep_m)
        self._steps += 1

    def choose_for_sheep(self, out_m_per_s: NDArray[np.float64]) -> None:
        """Fill a row for each sheep with the velocity that she wants."""
        _choose(self.worlds, out_m_per_s)

    def add_noise(self, ranges_m: NDArray[np.float64]) -> NDArray[np.float64]:
        """Give an exact scan the seed's noise, in place."""
        _add_noise(self.worlds, ranges_m)
        return ranges_m

    def ask(self, dog: Dog, ranges_m: ArrayLike) -> tuple[float, float]:
        """Show the dog a scan, and return its wheels' speeds."""
        self._ranges_m[:] = ranges_m
        told_m = self.sheep_m[~self._is_penned] if self.drive.lidar.true_positions else None
        return dog.step(self._ranges_m, self.pose, told_m)


@hot_kernel
def _place(
    worlds: Records,
    steps: int,
    x_m: float,
    y_m: float,
    heading_rad: float,
    sheep_m: NDArray[np.float64],
) -> bool:
    world = worlds[0]
    dog, sheep, world.steps = world.dog, world.flock, steps
    dog.x_m, dog.y_m, dog.heading_rad = x_m, y_m, heading_rad
    for each in range(sheep.size):
        sheep.x_m[each], sheep.y_m[each] = sheep_m[each, 0], sheep_m[each, 1]
        if sheep.y_m[each] < GATE_Y_M and not sheep.is_penned[each]:
            sheep.is_penned[each] = True
            sheep.loose -= 1
    return not is_in_play(world)


@hot_kernel
def _choose(worlds: Records, out_m_per_s: NDArray[np.float64]) -> None:
    sheep = worlds[0].flock
    flock.choose(sheep, worlds[0].dog)
    for each in range(sheep.size):
        north_m_per_s = sheep.north[each] * sheep.speed_m_per_s[each]
        if sheep.is_penned[each]:  # the gate is one-way
            north_m_per_s = min(north_m_per_s, (GATE_Y_M - sheep.y_m[each]) / STEP_S)
        out_m_per_s[each, 0] = sheep.east[each] * sheep.speed_m_per_s[each]
        out_m_per_s[each, 1] = north_m_per_s


@hot_kernel
def _add_noise(worlds: Records, ranges_m: NDArray[np.float64]) -> None:
    world = worlds[0]
    for ray in range(len(ranges_m)):
        ranges_m[ray] += world.mind.lidar.noise_m * streams.normal(world.lidar_stream)
