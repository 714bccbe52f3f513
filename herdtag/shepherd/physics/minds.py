"""The part of a drive that every physics engine shares: the start, the behaviour and the end."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from herdtag.jit import Records, hot_kernel
from herdtag.shepherd import faults, flock
from herdtag.shepherd.dog import Dog, get_points_m
from herdtag.shepherd.field import GATE_Y_M, STEP_S
from herdtag.shepherd.settings import Drive
from herdtag.shepherd.world import corrupt_senses, init_world, is_running
from herdtag.sim import streams

Pose = tuple[float, float, float]


class Minds:
    """The sheep's behaviour and the rules of a drive, for an outside physics engine.

    Ten times a second, give `place` the positions, and then call `ask` for the dog's wheel speeds
    and `choose_for_sheep` for the sheep's velocities.

    Parameters
    ----------
    drive
        The settings. A seed gives the same start as in the compiled simulator.

    Attributes
    ----------
    pose
        The dog's metres east and north, and its radians anticlockwise from east.
    sheep_m
        A row of (east, north) for each sheep. Before any `place`, this and `pose` are the start.
    is_over
        Whether every sheep is penned or the time is up.
    worlds
        The one record of the compiled simulator that holds the state.
    """

    def __init__(self, drive: Drive) -> None:
        self.drive, self.worlds = drive, init_world(drive)
        world = self.worlds[0]
        self.pose: Pose = world["dog"].item()
        self.sheep_m = get_points_m(world["flock"], drive.sheep)
        self.is_over = False
        self._steps = 0
        self._is_penned = world["flock"]["is_penned"][: drive.sheep].view(bool)
        self._ranges_m: NDArray[np.float64] = world["ranges_m"][: drive.lidar.rays]

    @property
    def penned(self) -> int:
        """How many sheep have crossed the gate's line."""
        return int(self._is_penned.sum())

    def place(self, pose: Pose, sheep_m: NDArray[np.float64]) -> None:
        """Take the positions from the engine: first at the start, and then after each step.

        Parameters
        ----------
        pose
            The dog's metres east and north, and its radians anticlockwise from east.
        sheep_m
            A row of (east, north) for each sheep.
        """
        self.pose, self.sheep_m = pose, sheep_m
        self.is_over = _place(self.worlds, self._steps, *pose, sheep_m)
        self._steps += 1

    def choose_for_sheep(self, out_m_per_s: NDArray[np.float64]) -> None:
        """Compute each sheep's target velocity for the next step.

        Parameters
        ----------
        out_m_per_s
            An array to fill, with a row of (east, north) for each sheep.
        """
        _choose(self.worlds, out_m_per_s)

    def add_noise(self, ranges_m: NDArray[np.float64]) -> NDArray[np.float64]:
        """Add the LiDAR's noise to an exact scan, in place.

        Parameters
        ----------
        ranges_m
            A range for each ray.

        Returns
        -------
        numpy.ndarray
            The same array.
        """
        _add_noise(self.worlds, ranges_m)
        return ranges_m

    def ask(self, dog: Dog, ranges_m: ArrayLike) -> tuple[float, float]:
        """Give the dog a scan made at the current pose.

        The faults of `drive.robot` act here: on the scan, on the pose that the dog is told, and on
        the wheel speeds that it asks for.

        Parameters
        ----------
        dog
            The dog to step. Make it with `drive.robot`, so that it expects those faults.
        ranges_m
            A range for each ray, from right to left.

        Returns
        -------
        tuple[float, float]
            The left and right wheels' speeds, in rad/s.
        """
        self._ranges_m[:] = ranges_m
        true_m = self.sheep_m[~self._is_penned] if self.drive.lidar.true_positions else None
        if not self.drive.robot.is_faulty:
            return dog.step(self._ranges_m, self.pose, true_m)
        odometry = _sense_with_faults(self.worlds)
        return _actuate(self.worlds, *dog.step(self._ranges_m, odometry, true_m))


@hot_kernel
def _sense_with_faults(worlds: Records) -> Pose:
    corrupt_senses(worlds[0])
    odometry = worlds[0].faults.odometry
    return odometry.x_m, odometry.y_m, odometry.heading_rad


@hot_kernel
def _actuate(worlds: Records, left_rad_per_s: float, right_rad_per_s: float) -> tuple[float, float]:
    return faults.actuate(worlds[0].faults, left_rad_per_s, right_rad_per_s)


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
    return not is_running(world)


@hot_kernel
def _choose(worlds: Records, out_m_per_s: NDArray[np.float64]) -> None:
    sheep = worlds[0].flock
    flock.choose_velocities(sheep, worlds[0].dog)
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
        ranges_m[ray] += world.agent.lidar.noise_m * streams.normal(world.lidar_stream)
