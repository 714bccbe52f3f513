"""What a dog observed, and what its teacher would have done, whoever was driving."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.readers.files import naming
from herdtag.shepherd.dog import Dog
from herdtag.shepherd.features import WIDTHS
from herdtag.shepherd.learning.archives import Archive, read_archive, write_archive
from herdtag.shepherd.learning.network import Floats
from herdtag.shepherd.learning.policy import MAX_EVERY_STEPS, MAX_FRAMES

_KIND = "demonstrations"


@dataclasses.dataclass(frozen=True, eq=False)
class Demonstrations:
    """Observations and the teacher's actions: a row for each frame, drive after drive.

    Attributes
    ----------
    observations
        The values of `features.NAMES`, or only the first 32, which are `observation.NAMES`. A frame
        is stored once, and stacked when it is used.
    actions
        The teacher's velocity command, in top speeds east and north.
    lengths
        The number of frames in each drive.
    frames
        Observations stacked as one input.
    every_steps
        Steps of 0.1 s from one frame to the next.
    made
        The teacher, the driver and the simulator.
    """

    observations: Floats
    actions: Floats
    lengths: NDArray[np.int64]
    frames: int
    every_steps: int
    made: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def width(self) -> int:
        """The values in a frame."""
        return int(self.observations.shape[1])

    def stack_rows(self) -> NDArray[np.int64]:
        """Index each frame's stack. A drive's first frame pads the stacks at its start.

        Returns
        -------
        numpy.ndarray
            For each frame, `frames` row numbers of `observations`, oldest first.
        """
        firsts = np.repeat(np.cumsum(self.lengths) - self.lengths, self.lengths)
        rows = np.arange(len(firsts))[:, None] + np.arange(1 - self.frames, 1)
        return np.asarray(np.maximum(rows, firsts[:, None]))

    def stacked(self) -> Floats:
        """Stack the observations as a network takes them.

        Returns
        -------
        Floats
            A row of `frames` × `width` values for each frame.
        """
        return self.observations[self.stack_rows()].reshape(len(self.observations), -1)

    def narrowed(self, width: int) -> Self:
        """Keep only the first values of each frame.

        Parameters
        ----------
        width
            How many to keep: 32 leaves the values of `observation.NAMES`.

        Returns
        -------
        Self
            The same drives.
        """
        return dataclasses.replace(self, observations=self.observations[:, :width])

    def save(self, path: Path) -> Path:
        """Write an `.npz` file.

        Parameters
        ----------
        path
            The file, which is replaced if it exists.

        Returns
        -------
        Path
            The same path.
        """
        arrays = {name: getattr(self, name) for name in ("observations", "actions", "lengths")}
        about = {"frames": self.frames, "every_steps": self.every_steps, "made": self.made}
        return write_archive(path, _KIND, Archive(arrays, about))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read what `save` wrote.

        Parameters
        ----------
        path
            The `.npz` file.

        Returns
        -------
        Self
            The demonstrations in it.
        """
        with naming(path):
            archive = read_archive(Path(path), _KIND)
            width = archive.choose_length("observations", 1, WIDTHS)
            observations = archive.numbers("observations", None, width)
            lengths = archive.numbers("lengths", None).astype(np.int64)
            is_whole = ((lengths >= 1) & (lengths <= len(observations))).all()
            if not (len(lengths) and is_whole and lengths.sum() == len(observations)):
                raise InputError("its drives' lengths do not add up to its frames. Collect again.")
            return cls(
                observations.astype(np.float32, copy=False),
                archive.numbers("actions", len(observations), 2).astype(np.float32, copy=False),
                lengths,
                archive.whole_number("frames", MAX_FRAMES),
                archive.whole_number("every_steps", MAX_EVERY_STEPS),
                archive.about.get("made", {}),
            )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Concatenate demonstrations.

        Parameters
        ----------
        parts
            They must share `every_steps`. The first gives `frames` and `made`.

        Returns
        -------
        Self
            All their drives, in order, with the observed values that all have.
        """
        width = min(part.width for part in parts)
        return dataclasses.replace(
            parts[0],
            observations=np.concatenate([part.observations[:, :width] for part in parts]),
            actions=np.concatenate([part.actions for part in parts]),
            lengths=np.concatenate([part.lengths for part in parts]),
        )


class Notes:
    """Records demonstrations from one drive of a `Dog`, in any simulator.

    Parameters
    ----------
    frames
        Observations to stack as one input.
    every_steps
        Steps from one recorded frame to the next.
    """

    def __init__(self, frames: int, every_steps: int) -> None:
        self._frames, self._every_steps, self._steps = frames, every_steps, 0
        self._observations: list[Floats] = []
        self._actions: list[tuple[float, float]] = []

    def add(self, dog: Dog) -> None:
        """Record the observation and the teacher's action, if a frame is due.

        Parameters
        ----------
        dog
            The dog, just after each of its steps.
        """
        if self._steps % self._every_steps == 0:
            self._observations.append(dog.extended_observation)
            self._actions.append(dog.advice)
        self._steps += 1

    def finish(self, **made: Any) -> Demonstrations:
        """End the recording.

        Parameters
        ----------
        **made
            Facts to store with it, such as `simulator`.

        Returns
        -------
        Demonstrations
            The one drive.
        """
        return Demonstrations(
            np.array(self._observations, np.float32),
            np.array(self._actions, np.float32),
            np.array([len(self._actions)]),
            self._frames,
            self._every_steps,
            made,
        )
