"""Play one drive, keeping what happened and what the dog made of it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Records
from herdtag.shepherd.dog import Dog
from herdtag.shepherd.field import STEP_S
from herdtag.shepherd.physics import driving
from herdtag.shepherd.physics.minds import Minds
from herdtag.shepherd.settings import MUJOCO, Drive
from herdtag.shepherd.world import init_world, iter_steps, load_learnt_policy


class Recording(NamedTuple):
    """Every step of a drive, the start first. A position is complex: east + 1j * north."""

    drive: Drive
    dog_m: NDArray[np.complex128]
    heading_rad: NDArray[np.float64]
    sheep_m: NDArray[np.complex128]
    sheep_facing: NDArray[np.complex128]
    is_penned: NDArray[np.bool_]
    ranges_m: NDArray[np.float64]
    detections_m: NDArray[np.complex128]
    """Padded with NaN, as are the next two."""
    tracks_m: NDArray[np.complex128]
    """The confirmed ones."""
    unseen_s: NDArray[np.float64]
    """Since each track was last detected."""

    @property
    def time_s(self) -> float:
        """How long the drive took."""
        return round((len(self.dog_m) - 1) * STEP_S, 6)


def record_drive(drive: Drive) -> Recording:
    """Run a drive in its simulator, and keep every step.

    Parameters
    ----------
    drive
        The settings.

    Returns
    -------
    Recording
        The true state and what the dog perceived, at each step.

    Examples
    --------
    >>> record_drive(Drive(sheep=3, time_limit_s=2)).sheep_m.shape
    (21, 3)
    """
    if drive.simulator == MUJOCO:
        minds, dog = Minds(drive), driving.new_dog(drive)
        recorder, scans = DriveRecorder(drive, minds.worlds, dog), driving.iter_scans(minds, dog)
    else:
        worlds = init_world(drive)
        recorder, scans = (
            DriveRecorder(drive, worlds),
            iter_steps(worlds, load_learnt_policy(drive)),
        )
        recorder.add()
    for _ in scans:
        recorder.add()
    return recorder.finish()


class DriveRecorder:
    """Records a world as it changes. `dog` is the one that perceives it, if not the world's own."""

    def __init__(self, drive: Drive, worlds: Records, dog: Dog | None = None) -> None:
        state = worlds["agent"] if dog is None else dog.mind
        ranges_m = worlds["ranges_m"][:, : drive.lidar.rays]
        self._drive = drive
        self._views = (
            worlds["dog"],
            worlds["flock"],
            state["detections"],
            state["tracks"],
            ranges_m,
        )
        # As bytes, since NumPy copies a record field by field, which takes longer than the step.
        self._live = [view.view(np.uint8) for view in self._views]
        self._buffers = [bytearray() for _ in self._views]

    def add(self) -> None:
        """Call this after each scan."""
        for buffer, now in zip(self._buffers, self._live, strict=True):
            buffer += now.data

    def finish(self) -> Recording:
        """Return the drive."""
        dog, flock, detections, tracks, ranges_m = (
            np.frombuffer(buffer, view.dtype)
            for buffer, view in zip(self._buffers, self._views, strict=True)
        )
        sheep = self._drive.sheep
        return Recording(
            self._drive,
            _places_m(dog),
            dog["heading_rad"],
            _places_m(flock)[:, :sheep],
            (flock["east"] + 1j * flock["north"])[:, :sheep],
            flock["is_penned"][:, :sheep].astype(bool),
            ranges_m.reshape(len(dog), -1),
            _padded(_places_m(detections), detections["count"]),
            _padded(_places_m(tracks), tracks["confirmed"]),
            _padded(tracks["unseen_s"], tracks["confirmed"]),
        )


def _places_m(records: Records) -> NDArray[np.complex128]:
    return np.asarray(records["x_m"] + 1j * records["y_m"])


def _padded(values: Records, counts: NDArray[np.int64]) -> Records:
    most = max(counts.max(), 1)
    return np.where(np.arange(most) < counts[:, None], values[:, :most], np.nan)
