"""What the two controllers do with Webots's API. `supervisor` is a `controller.Supervisor`.

They are separate processes, and exchange nothing. Each reads the same places at the same steps, so
they agree on who is penned and on when a drive is over.
"""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.shepherd import field, robot
from herdtag.shepherd.dog import Dog
from herdtag.shepherd.physics.minds import Minds, Pose
from herdtag.shepherd.settings import Drive
from herdtag.shepherd.webots import nodes
from herdtag.shepherd.webots.project import DRIVE, Project, read_project

_STEP_MS = round(1000 * field.STEP_S)


class ClosedError(Exception):
    """Webots is closing, or going back to the start."""


@contextlib.contextmanager
def open_project(supervisor: Any, folder: Path) -> Iterator[Project]:
    """Give a controller its settings. If it fails, stop Webots, which would otherwise play on."""
    mode = DRIVE
    try:
        project = read_project(folder)
        mode = project.mode
        yield project
    except ClosedError:
        pass
    except Exception as error:
        stop(supervisor, mode, status=1)
        if isinstance(error, InputError):
            raise SystemExit(f"Error: {error}") from None
        raise


def stop(supervisor: Any, mode: str, status: int = 0) -> None:
    """Pause a drive that someone is watching, or else close Webots."""
    if mode == DRIVE:
        supervisor.simulationSetMode(supervisor.SIMULATION_MODE_PAUSE)
    else:
        supervisor.simulationQuit(status)


def run_flock(supervisor: Any, folder: Path) -> None:
    """Run the flock's controller: place every body at each start, and move the sheep.

    Every written project has a script that imports this function from this module, so its name and
    place are part of the project format.

    Parameters
    ----------
    supervisor
        Webots's `controller.Supervisor`.
    folder
        The project's top folder.
    """
    with open_project(supervisor, folder) as project:
        dog, sheep = _find_node(supervisor, nodes.DOG), _find_sheep(supervisor, project.drive)
        velocities_m_per_s = np.empty((len(sheep), 2))
        for minds in map(Minds, project.list_drives()):
            _set_pose(dog, minds.pose, robot.WHEEL_RADIUS_M)
            for node, (x_m, y_m) in zip(sheep, minds.sheep_m.tolist(), strict=True):
                _set_pose(node, (x_m, y_m, 0.0), 0.0)
            for _ in _iter_steps(supervisor, minds):
                x_m, y_m, _ = dog.getPosition()
                minds.place((x_m, y_m, 0.0), _read_positions_m(sheep))  # sheep ignore its heading
                minds.choose_for_sheep(velocities_m_per_s)
                for node, velocity in zip(sheep, velocities_m_per_s.tolist(), strict=True):
                    node.setVelocity([*velocity, 0.0, 0.0, 0.0, 0.0])


class DogDevices:
    """The dog's sensors and motors."""

    def __init__(self, supervisor: Any, drive: Drive) -> None:
        self._supervisor, self._sheep = supervisor, _find_sheep(supervisor, drive)
        self._lidar, self._gps, self._imu = sensors = _find_devices(supervisor, nodes.SENSORS)
        self._motors = _find_devices(supervisor, nodes.MOTORS)
        rays = self._lidar.getHorizontalResolution() * self._lidar.getNumberOfLayers()
        if rays != drive.lidar.rays:
            raise _mismatch_error(f"Its LiDAR has {rays} rays, not {drive.lidar.rays}")
        for sensor in sensors:
            sensor.enable(_STEP_MS)
        for motor in self._motors:
            motor.setPosition(math.inf)  # so that it holds a speed, which starts as its highest
        self._turn_wheels(0.0, 0.0)

    def iter_scans(self, minds: Minds, dog: Dog, has_noise_in_world: bool) -> Iterator[None]:
        """Play a drive to its end, pausing each time that the dog has looked."""
        for _ in _iter_steps(self._supervisor, minds):
            (x_m, y_m, _), (_, _, yaw_rad) = self._gps.getValues(), self._imu.getRollPitchYaw()
            minds.place((x_m, y_m, yaw_rad), _read_positions_m(self._sheep))
            ranges_m = np.array(self._lidar.getRangeImage()[::-1])  # it scans left to right
            wheels = minds.ask(dog, ranges_m if has_noise_in_world else minds.add_noise(ranges_m))
            self._turn_wheels(
                *((0.0, 0.0) if minds.is_over else _keep_out_of_pen(minds.pose, *wheels))
            )
            yield

    def _turn_wheels(self, *rad_per_s: float) -> None:
        for motor, speed in zip(self._motors, rad_per_s, strict=True):
            motor.setVelocity(speed)


def _iter_steps(supervisor: Any, minds: Minds) -> Iterator[None]:
    """Step first, since a sensor has no value until then.

    The step after the end lets both controllers see it, before one moves the bodies away.
    """
    while supervisor.step(_STEP_MS) != -1:
        if minds.is_over:
            return
        yield
    raise ClosedError


def _keep_out_of_pen(
    pose: Pose, left_rad_per_s: float, right_rad_per_s: float
) -> tuple[float, float]:
    """Turn on the spot rather than enter the pen: no bar in Webots stops a dog but not sheep."""
    x_m, y_m, heading_rad = pose
    ahead = (left_rad_per_s + right_rad_per_s) / 2
    north_m = ahead * robot.WHEEL_RADIUS_M * field.STEP_S * math.sin(heading_rad)
    is_at_gate = field.GATE_WEST_M < x_m < field.GATE_EAST_M
    if is_at_gate and north_m < 0 and y_m + north_m < field.GATE_Y_M + robot.DOG_RADIUS_M:
        return left_rad_per_s - ahead, right_rad_per_s - ahead
    return left_rad_per_s, right_rad_per_s


def _set_pose(node: Any, pose: Pose, height_m: float) -> None:
    x_m, y_m, heading_rad = pose
    node.getField("translation").setSFVec3f([x_m, y_m, height_m])
    node.getField("rotation").setSFRotation([0.0, 0.0, 1.0, heading_rad])
    node.resetPhysics()


def _read_positions_m(sheep: list[Any]) -> NDArray[np.float64]:
    return np.array([node.getPosition()[:2] for node in sheep])


def _find_sheep(supervisor: Any, drive: Drive) -> list[Any]:
    return [_find_node(supervisor, nodes.sheep_def(number)) for number in range(drive.sheep)]


def _find_node(supervisor: Any, name: str) -> Any:
    if (node := supervisor.getFromDef(name)) is None:
        raise _mismatch_error(f"It has no DEF {name}")
    return node


def _find_devices(supervisor: Any, names: tuple[str, ...]) -> list[Any]:
    devices = [supervisor.getDevice(name) for name in names]
    if None in devices:
        raise _mismatch_error(f"Its dog has no device {names[devices.index(None)]!r}")
    return devices


def _mismatch_error(cause: str) -> InputError:
    return InputError(f"The world does not fit the settings. {cause}. Write the project again.")
