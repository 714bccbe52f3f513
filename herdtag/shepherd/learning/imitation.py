"""Imitate a teacher: behaviour cloning, and DAgger."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from herdtag.shepherd.learning.demonstrations import Demonstrations
from herdtag.shepherd.learning.network import Network
from herdtag.shepherd.learning.rollouts import Purpose, make_rng, record_demonstrations
from herdtag.shepherd.learning.settings import LearningSettings
from herdtag.shepherd.learning.trainer import TorchNetwork, Trainer

# The loss is pseudo-Huber. Where the teacher might pass either side of a sheep, a squared error
# would average the two ways into a collision. A distance's optimum is the commoner way.
_HUBER_DELTA = 0.05
_WARMUP_SHARE = 0.02


def gather_demonstrations(
    settings: LearningSettings, given: Sequence[Demonstrations], jobs: int
) -> list[Demonstrations]:
    """Return the teacher's demonstrations and those given. The teacher's are quick to remake."""
    if not settings.bc.drives:
        return list(given)
    rng = make_rng(settings, Purpose.DEMONSTRATION, 0)
    return [record_demonstrations(settings, settings.bc.drives, rng, None, jobs)[0], *given]


class CloningTrainer(Trainer):
    """Behaviour cloning. A step is one epoch."""

    def __init__(self, settings: LearningSettings, demos: Sequence[Demonstrations]) -> None:
        self._settings, self._demos = settings, Demonstrations.joined(demos)
        self.steps = settings.bc.epochs
        widths = [settings.frames * settings.width, *[settings.bc.width] * settings.bc.depth, 2]
        self.model = TorchNetwork.untrained(widths, make_rng(settings, Purpose.INITIAL_WEIGHTS))

    def run_step(self, number: int) -> dict[str, float]:
        """Pass once over the frames."""
        bc, rng = self._settings.bc, make_rng(self._settings, Purpose.SHUFFLING, 0, number)
        span = number / self.steps, (number + 1) / self.steps
        error = _fit_epoch(self.model, self._demos, rng, bc.batch, bc.learning_rate, span)
        return {"frames": len(self._demos.actions), "error": error}


class DaggerTrainer(Trainer):
    """DAgger (Ross et al. 2011). A step is one round, whose drives are kept in `folder`."""

    def __init__(
        self,
        settings: LearningSettings,
        clone: Network,
        demos: Sequence[Demonstrations],
        folder: Path,
        jobs: int,
    ) -> None:
        self._settings, self._demos, self._folder, self._jobs = settings, demos, folder, jobs
        self.steps, self.model = settings.dagger.rounds, TorchNetwork(clone)

    def run_step(self, number: int) -> dict[str, float]:
        """Record the student's drives, and fit it to all frames so far."""
        settings, dagger = self._settings, self._settings.dagger
        paths = [self._folder / f"dagger-round-{each + 1}.npz" for each in range(number + 1)]
        rng = make_rng(settings, Purpose.DEMONSTRATION, number + 1)
        new, _ = record_demonstrations(
            settings, dagger.drives, rng, self.model.network(), self._jobs
        )
        new.save(paths[-1])
        demos = Demonstrations.joined([new, *map(Demonstrations.load, paths[:-1]), *self._demos])
        rng = make_rng(settings, Purpose.SHUFFLING, number + 1)
        for epoch in range(dagger.epochs):
            span = epoch / dagger.epochs, (epoch + 1) / dagger.epochs
            error = _fit_epoch(
                self.model, demos, rng, settings.bc.batch, dagger.learning_rate, span
            )
        return {"frames": len(demos.actions), "error": error}


def _fit_epoch(
    model: TorchNetwork,
    demos: Demonstrations,
    rng: np.random.Generator,
    batch: int,
    peak_rate: float,
    span: tuple[float, float],
) -> float:
    """Pass once over the frames, and return the mean error, in top speeds.

    The learning rate warms up and then falls to 0. `span` is this pass's part of that, from 0 to 1.
    """
    rows, order = demos.stack_rows(), rng.permutation(len(demos.actions))
    batches = np.array_split(order, math.ceil(len(order) / batch))
    shares = np.linspace(*span, 2 * len(batches) + 1)[1::2].tolist()
    total = 0.0
    for chosen, share in zip(batches, shares, strict=True):
        inputs = demos.observations.take(rows[chosen], axis=0).reshape(len(chosen), -1)
        errors = model(torch.from_numpy(inputs)) - torch.from_numpy(demos.actions[chosen])
        squares = errors.square().sum(dim=1)
        rate = peak_rate * min(share / _WARMUP_SHARE, 1 - share)
        model.take_gradient_step((squares + _HUBER_DELTA**2).sqrt().mean(), rate)
        total += squares.detach().sqrt().sum().item()
    return total / len(order)
