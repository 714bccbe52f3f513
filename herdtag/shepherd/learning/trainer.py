"""What the trainers share: a network in PyTorch, their interface, and control of threads."""

import abc
import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from herdtag.shepherd.learning.network import Floats, Network

# Most observed values vary by a fifth of a half field or so. Adam learns faster if that is near 1.
_INPUT_GAIN = 4.0
_MAX_GRADIENT_NORM = 1.0
_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


def use_one_thread() -> None:
    """Keep PyTorch to the calling thread: the order of its sums would depend on the cores."""
    torch.set_num_threads(1)


@contextlib.contextmanager
def limit_library_threads() -> Iterator[None]:
    """Leave the cores to the trainers' own threads, whose number changes no result."""
    before = torch.get_num_threads()
    with threadpool_limits(1, user_api="blas"):
        use_one_thread()
        try:
            yield
        finally:
            torch.set_num_threads(before)


class TorchNetwork:
    """A `Network` as PyTorch tensors, with its Adam optimiser."""

    def __init__(self, network: Network) -> None:
        self._parameters = [torch.tensor(values) for values in network.arrays().values()]
        self._parameters[0] /= _INPUT_GAIN
        for values in self._parameters:
            values.requires_grad_()
        self._adam = torch.optim.Adam(self._parameters, fused=True)

    @classmethod
    def untrained(cls, widths: Sequence[int], rng: np.random.Generator) -> Self:
        """Return a network with these layer widths, inputs first, whose outputs are all near 0."""
        layers = []
        for number, (inputs, outputs) in enumerate(itertools.pairwise(widths), 2):
            gain = 0.01 if number == len(widths) else 1.0
            weights = rng.normal(0, gain * np.sqrt(2 / inputs), (inputs, outputs))
            layers.append((weights.astype(np.float32), np.zeros(outputs, np.float32)))
        return cls(Network(tuple(layers)))

    def __call__(self, inputs: torch.Tensor) -> torch.Tensor:
        """Return a row of outputs for each row of inputs."""
        weights, biases = self._parameters[::2], self._parameters[1::2]
        activations = torch.addmm(biases[0], inputs, weights[0] * _INPUT_GAIN)
        for layer in range(1, len(weights)):
            activations = torch.addmm(biases[layer], activations.relu_(), weights[layer])
        return activations

    def take_gradient_step(self, loss: torch.Tensor, learning_rate: float) -> None:
        """Take one step of Adam."""
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM)
        self._adam.step()

    def network(self) -> Network:
        """Return a copy that needs no PyTorch."""
        arrays: list[Floats] = [values.detach().numpy().copy() for values in self._parameters]
        arrays[0] *= _INPUT_GAIN
        return Network(tuple(zip(arrays[::2], arrays[1::2], strict=True)))

    def state(self, name: str) -> dict[str, NDArray[Any]]:
        """Return the weights and Adam's state, under names that start with `name`."""
        state: dict[str, NDArray[Any]] = {}
        for number, values in enumerate(self._parameters):
            kept = {"values": values.detach(), **self._adam.state.get(values, {})}
            state |= {f"{name}_{number}_{part}": each.numpy() for part, each in kept.items()}
        return state

    def restore(self, name: str, state: Mapping[str, NDArray[Any]]) -> None:
        """Load what `state` returned."""
        for number, values in enumerate(self._parameters):
            prefix = f"{name}_{number}_"
            values.detach().copy_(torch.from_numpy(state[prefix + "values"]))
            if prefix + "step" in state:
                self._adam.state[values] = {m: torch.tensor(state[prefix + m]) for m in _ADAM_STATE}


class Trainer(abc.ABC):
    """A training algorithm, as a sequence of steps that can be checkpointed after any."""

    steps: int
    model: TorchNetwork

    @abc.abstractmethod
    def run_step(self, number: int) -> dict[str, float]:
        """Run one step, and return figures for the learning curves."""

    def state(self) -> dict[str, NDArray[Any]]:
        """Return what the next step depends on."""
        return self.model.state("policy")

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Load what `state` returned."""
        self.model.restore("policy", state)
