"""A learnt policy: its file, and how it is run through a drive."""

import dataclasses
import functools
import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from herdtag.errors import InputError, did_you_mean
from herdtag.readers.files import naming
from herdtag.shepherd.agent import POLICIES
from herdtag.shepherd.features import WIDTHS
from herdtag.shepherd.learning.archives import Archive, read_archive, write_archive
from herdtag.shepherd.learning.network import Floats, Network

SHIPPED = ("bc", "rl")
MAX_FRAMES, MAX_EVERY_STEPS = 32, 50

_KIND = "shepherd policy"


@dataclasses.dataclass(frozen=True, eq=False)
class LearntPolicy:
    """A network from stacked observations to a velocity command.

    Attributes
    ----------
    network
        Takes `frames` × `width` values, and gives top speeds east and north.
    frames
        Observations stacked as one input.
    every_steps
        Steps of 0.1 s for which each command is held.
    made
        How the policy was trained.
    """

    network: Network
    frames: int
    every_steps: int
    made: dict[str, Any] = dataclasses.field(repr=False)

    @property
    def width(self) -> int:
        """The values in a frame: the 32 of `observation.NAMES`, or all of `features.NAMES`."""
        return len(self.network.layers[0][0]) // self.frames

    @functools.cached_property
    def digest(self) -> str:
        """A hash of all that decides what it does."""
        weights = b"".join(values.tobytes() for values in self.network.arrays().values())
        return hashlib.sha256(weights + bytes([self.frames, self.every_steps])).hexdigest()[:16]

    def save(self, path: Path) -> Path:
        """Write an `.npz` file that `load_policy` reads.

        Parameters
        ----------
        path
            The file, which is replaced if it exists.

        Returns
        -------
        Path
            The same path.
        """
        about = {"frames": self.frames, "every_steps": self.every_steps, "made": self.made}
        return write_archive(path, _KIND, Archive(self.network.arrays(), about))


def load_policy(name: str | Path) -> LearntPolicy:
    """Read a learnt policy.

    Parameters
    ----------
    name
        `bc` or `rl` for a shipped policy, or the path of an `.npz` file.

    Returns
    -------
    LearntPolicy
        The policy, which `Dog` takes.
    """
    path = Path(__file__).with_name(f"{name}.npz") if name in SHIPPED else Path(name)
    if not path.suffix and not path.is_file():
        hint = did_you_mean(str(name), (*POLICIES, *SHIPPED))
        raise InputError(f"There is no policy {str(name)!r}. {hint} A learnt one ends in .npz.")
    with naming(path):
        archive = read_archive(path, _KIND)
        frames = archive.whole_number("frames", MAX_FRAMES)
        inputs = archive.choose_length("weights_0", 0, [frames * width for width in WIDTHS])
        network = Network.from_archive(archive, inputs, 2)
        every_steps = archive.whole_number("every_steps", MAX_EVERY_STEPS)
    return LearntPolicy(network, frames, every_steps, archive.about.get("made", {}))


class PolicyRunner:
    """Runs a learnt policy through one drive, stacking frames. Call it with each observation."""

    def __init__(self, policy: LearntPolicy) -> None:
        self._policy, self._steps = policy, 0
        self._stack = np.zeros((policy.frames, policy.width), np.float32)
        self._velocity = np.zeros(2, np.float32)

    def __call__(self, observation: Floats) -> Floats:
        """Return the wanted velocity, which is held between frames."""
        if self._steps % self._policy.every_steps == 0:
            self._velocity = self.choose(observation)
        self._steps += 1
        return self._velocity

    def choose(self, frame: Floats) -> Floats:
        """Take a frame, for a caller that holds the velocity itself."""
        frame = frame[: self._stack.shape[1]]
        self._stack[:-1] = self._stack[1:] if self._stack.any() else frame  # the first fills it
        self._stack[-1] = frame
        return self._policy.network(self._stack.ravel())
