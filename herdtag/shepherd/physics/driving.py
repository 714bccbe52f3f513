"""Run a drive in MuJoCo, which moves the bodies and casts the rays. `Minds` decides the rest."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from herdtag.extras import need_extra
from herdtag.jit import Records
from herdtag.shepherd.dog import Dog
from herdtag.shepherd.field import HALF_M
from herdtag.shepherd.learning.demonstrations import Demonstrations, Notes
from herdtag.shepherd.learning.policy import LearntPolicy
from herdtag.shepherd.physics import scene
from herdtag.shepherd.physics.minds import Minds
from herdtag.shepherd.physics.scene import SUBSTEPS, scene_xml
from herdtag.shepherd.settings import MUJOCO, Drive

_FIRST_SHEEP = 9  # in `qpos`, after the dog's place, its quaternion and its wheels
_VISIBLE_GROUPS = (np.arange(6) == scene.VISIBLE_GROUP).astype(np.uint8)

# MuJoCo lifts a skidding tyre by about as far as it skids in a substep. In a crash that would
# make the dog hop and scan the ground, so near a wall or a sheep's centre the substeps are shorter.
_FINE_FACTOR, _NEAR_M = 5, 0.75


def need_mujoco() -> None:
    """Refuse to go on without the `physics` extra."""
    need_extra("physics", "The physics simulator")


class Simulation:
    """A MuJoCo simulation of `scene_xml`'s model. It moves bodies and casts rays."""

    def __init__(
        self, xml: str, pose: ArrayLike, sheep_m: ArrayLike, ray_angles_rad: NDArray[np.float64]
    ) -> None:
        self._mujoco, self.model = _import_mujoco(), _compile_model(xml, subdivisions=1)
        self._fine_model = _compile_model(xml, _FINE_FACTOR)
        self.data = self._mujoco.MjData(self.model)
        self._qpos, self._ctrl = self.data.qpos, self.data.ctrl
        x_m, y_m, heading_rad = np.asarray(pose, float)
        self._qpos[[0, 1, 3, 6]] = x_m, y_m, math.cos(heading_rad / 2), math.sin(heading_rad / 2)
        self.sheep_m: NDArray[np.float64] = self._qpos[_FIRST_SHEEP:].reshape(-1, 2)
        """Rows of (east, north), kept up to date."""
        self.sheep_m[:] = sheep_m
        self.sheep_m_per_s: NDArray[np.float64] = self._ctrl[2:].reshape(-1, 2)
        """Write here the velocity that each sheep tries to hold."""

        lidar, rays = self.data.site("lidar"), len(ray_angles_rad)
        self._lidar_m, self._lidar_axes = lidar.xpos, lidar.xmat.reshape(3, 3).T
        level = np.zeros(rays)
        self._rays = np.column_stack([np.cos(ray_angles_rad), np.sin(ray_angles_rad), level])
        self._geom_ids = np.empty(rays, np.int32)
        self._mujoco.mj_kinematics(self.model, self.data)

    @property
    def pose(self) -> tuple[float, float, float]:
        """The dog's metres east and north, and its radians anticlockwise from east."""
        x_m, y_m = self._qpos[:2].tolist()
        east, north, _ = self._lidar_axes[0].tolist()
        return x_m, y_m, math.atan2(north, east)

    def advance(self, left_rad_per_s: float, right_rad_per_s: float) -> None:
        """Set the wheels' servos, and play one step."""
        self._ctrl[0], self._ctrl[1] = left_rad_per_s, right_rad_per_s
        if self._may_collide():
            self._mujoco.mj_step(self._fine_model, self.data, _FINE_FACTOR * SUBSTEPS)
        else:
            self._mujoco.mj_step(self.model, self.data, SUBSTEPS)
        self._mujoco.mj_kinematics(self.model, self.data)  # mj_step leaves shapes a substep behind

    def cast_rays(self, range_m: float) -> NDArray[np.float64]:
        """Return each ray's exact length, or infinity. They tilt with the chassis."""
        rays = (self._rays @ self._lidar_axes).ravel()
        ranges_m = np.empty(len(self._rays))
        self._mujoco.mj_multiRay(
            *(self.model, self.data, self._lidar_m, rays, _VISIBLE_GROUPS, True, -1),
            *(self._geom_ids, ranges_m, None, len(ranges_m), range_m),
        )
        ranges_m[(ranges_m < 0) | (ranges_m > range_m)] = math.inf  # its cutoff only skips shapes
        return ranges_m

    def _may_collide(self) -> bool:
        x_m, y_m = place_m = self._qpos[:2].tolist()
        return max(abs(x_m), abs(y_m)) > HALF_M - _NEAR_M or any(
            math.dist(place_m, each) < _NEAR_M for each in self.sheep_m.tolist()
        )


def new_dog(drive: Drive, learnt: LearntPolicy | None = None) -> Dog:
    """Return a drive's dog. `learnt` is its policy, if that has been read already."""
    return Dog(learnt or drive.policy, drive.lidar, drive.flock.radius_m, robot=drive.robot)


def run_mujoco_drive(drive: Drive, dog: Dog) -> Records:
    """Run a drive to its end, and return the final world."""
    minds = Minds(drive)
    for _ in iter_scans(minds, dog):
        pass
    return minds.worlds


def iter_scans(minds: Minds, dog: Dog) -> Iterator[None]:
    """Run a drive to its end, yielding after each scan: at the start and after each step."""
    drive = minds.drive
    xml = scene_xml(drive.sheep, drive.flock.radius_m)
    bodies = Simulation(xml, minds.pose, minds.sheep_m, dog.ray_angles_rad)
    while True:
        minds.place(bodies.pose, bodies.sheep_m)
        wheels_rad_per_s = minds.ask(dog, minds.add_noise(bodies.cast_rays(drive.lidar.range_m)))
        yield
        if minds.is_over:
            return
        minds.choose_for_sheep(bodies.sheep_m_per_s)
        bodies.advance(*wheels_rad_per_s)


def demonstrate(
    drive: Drive, dog: Dog, frames: int, every_steps: int
) -> tuple[Demonstrations, bool]:
    """Let a dog drive in MuJoCo, and record its teacher's actions.

    Parameters
    ----------
    drive
        The settings. Give it `simulator="mujoco"` for 6 cm of LiDAR noise.
    dog
        It is reset first. Make it with `drive.lidar` and `drive.robot`, so that it expects the
        noise and the faults that it meets.
    frames
        Observations to stack as one input.
    every_steps
        Steps of 0.1 s from one recorded frame to the next.

    Returns
    -------
    tuple[Demonstrations, bool]
        The demonstrations, and whether every sheep was penned.
    """
    dog.reset()
    minds, notes = Minds(drive), Notes(frames, every_steps)
    for _ in iter_scans(minds, dog):
        if not minds.is_over:
            notes.add(dog)
    return notes.finish(simulator=MUJOCO), minds.penned == drive.sheep


def _import_mujoco() -> Any:
    need_mujoco()
    import mujoco

    return mujoco


@functools.lru_cache(maxsize=64)
def _compile_model(xml: str, subdivisions: int) -> Any:
    model = _import_mujoco().MjModel.from_xml_string(xml)
    model.opt.timestep /= subdivisions
    return model
