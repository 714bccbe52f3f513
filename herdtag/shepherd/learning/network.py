"""A multilayer perceptron in NumPy: ReLU between layers, and a linear output."""

import dataclasses
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from herdtag.shepherd.learning.archives import Archive

Floats = NDArray[np.float32]


@dataclasses.dataclass(frozen=True, eq=False)
class Network:
    """A multilayer perceptron.

    Parameters
    ----------
    layers
        For each layer, its weights (inputs × outputs) and its biases.

    Examples
    --------
    >>> Network(((np.eye(2), np.zeros(2)), (np.ones((2, 1)), np.ones(1))))(np.array([2, -5]))
    array([3.])
    """

    layers: tuple[tuple[Floats, Floats], ...]

    def __call__(self, inputs: Floats) -> Floats:
        """Evaluate the network.

        Parameters
        ----------
        inputs
            One vector of inputs, or a row for each case.

        Returns
        -------
        Floats
            The outputs, likewise.
        """
        *hidden, (last_weights, last_biases) = self.layers
        for weights, biases in hidden:
            inputs = np.maximum(inputs @ weights + biases, 0)
        return inputs @ last_weights + last_biases

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Name the parameters, for an archive.

        Returns
        -------
        dict[str, NDArray[Any]]
            `weights_N` and `biases_N` for each layer, counted from 0.
        """
        return {
            f"{name}_{number}": values
            for number, layer in enumerate(self.layers)
            for name, values in zip(("weights", "biases"), layer, strict=True)
        }

    @classmethod
    def from_archive(cls, archive: Archive, inputs: int, outputs: int) -> Self:
        """Read what `arrays` gave, and check that the layers fit together.

        Parameters
        ----------
        archive
            The file's content.
        inputs, outputs
            The widths that the network must have.

        Returns
        -------
        Self
            The network, in float32.
        """
        count = max(sum(name.startswith("weights_") for name in archive.arrays), 1)
        layers = []
        for number in range(count):
            width = outputs if number == count - 1 else None
            weights = archive.numbers(f"weights_{number}", inputs, width)
            inputs = weights.shape[1]
            biases = archive.numbers(f"biases_{number}", inputs)
            layers.append((weights.astype(np.float32), biases.astype(np.float32)))
        return cls(tuple(layers))
