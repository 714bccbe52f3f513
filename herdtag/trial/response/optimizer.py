"""Maximum likelihood within bounds, and profile-likelihood intervals, for any model."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import optimize
from threadpoolctl import ThreadpoolController

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]

Cost: TypeAlias = Callable[[Floats], tuple[float, Floats]]
"""A negative log-likelihood, with its gradient."""


# The matrices are small, and sharing them out over cores makes a fit many times slower.
_BLAS = ThreadpoolController()


class Optimum(NamedTuple):
    """The lowest cost found, and the parameters that give it."""

    cost: float
    x: Floats


class BoundedOptimizer:
    """Minimises a cost within bounds. `near` is any sensible point, and sets the scales."""

    def __init__(self, cost: Cost, bounds: Floats, near: Floats) -> None:
        self.cost, self.bounds = cost, bounds
        self.scales = 1 / np.sqrt(np.diag(self.hessian(near)))

    def hessian(self, x: Floats) -> Floats:
        """Return the Hessian, made positive definite, and no flatter than the bounds allow."""
        low, high = self.bounds.T
        with _BLAS.limit(limits=1):
            gradient, columns = self.cost(x)[1], []
            for axis in np.eye(len(x)):
                step = 1e-5 if axis @ (x - low) < axis @ (high - x) else -1e-5
                columns.append((self.cost(x + step * axis)[1] - gradient) / step)
        values, vectors = np.linalg.eigh((np.array(columns) + np.array(columns).T) / 2)
        floor = np.diag(12 / np.maximum(high - low, 1e-3) ** 2)  # a uniform distribution's
        return np.asarray((vectors * np.abs(values)) @ vectors.T + floor)

    def minimise(
        self, starts: Sequence[Floats], fixed: Mapping[int, float] | None = None
    ) -> Optimum:
        """Return the best optimum reached from these starts, with some parameters fixed."""
        bounds = self.bounds.copy()
        for index, value in (fixed or {}).items():
            bounds[index] = value
        with _BLAS.limit(limits=1):
            return min(
                (self._run_lbfgs(start, bounds) for start in starts), key=lambda each: each.cost
            )

    def profile_limit(
        self, best: Optimum, index: int, side: int, z: float, other_starts: Sequence[Floats] = ()
    ) -> Optimum:
        """Move a parameter down (side −1) or up (+1) until its profile is `z` sigmas worse.

        It stops at the parameter's own bound if it gets there first.
        """
        origin = best.x[index]
        max_distance = abs(self.bounds[index, (side + 1) // 2] - origin)
        covariance_row = np.linalg.inv(self.hessian(best.x))[index]
        inner, inner_z, outer = 0.0, 0.0, np.inf
        distance, optimum = min(z * np.sqrt(covariance_row[index]), max_distance), best
        for _ in range(30):
            value = origin + side * distance
            guess = optimum.x + covariance_row / covariance_row[index] * (value - optimum.x[index])
            optimum = self.minimise([guess, *other_starts], {index: value})
            profile_z = np.sqrt(2 * max(optimum.cost - best.cost, 0))
            if abs(profile_z - z) < 0.01 or (profile_z < z and distance == max_distance):
                break
            # The root of the deviance is nearly straight, so the secant method is quick.
            slope = max(profile_z - inner_z, 1e-9) / (distance - inner)
            step = distance + (z - profile_z) / slope
            if profile_z < z:
                inner, inner_z = distance, profile_z
            else:
                outer = distance
            distance = (
                min(step, 4 * distance, max_distance) if step < outer else (inner + outer) / 2
            )
            if outer - inner < 1e-7:
                break
        return optimum

    def _run_lbfgs(self, start: Floats, bounds: Floats) -> Optimum:
        x = np.clip(start, *bounds.T)
        free = bounds[:, 0] < bounds[:, 1]
        scales = self.scales[free]

        def scaled_cost(scaled: Floats) -> tuple[float, Floats]:
            x[free] = np.clip(scaled * scales, *bounds[free].T)
            cost, gradient = self.cost(x)
            return cost, gradient[free] * scales

        optimum = optimize.minimize(
            scaled_cost,
            x[free] / scales,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(*(bounds[free].T / scales)),
            options={"ftol": 1e-13, "gtol": 2e-3, "maxcor": 20},
        )
        return Optimum(scaled_cost(optimum.x)[0], x)


def sum_costs(costs: Sequence[Cost], indices: Sequence[Sequence[int]]) -> Cost:
    """Sum costs that each take their parameters from these indices of one shared vector."""

    def total(x: Floats) -> tuple[float, Floats]:
        cost, gradient = 0.0, np.zeros(len(x))
        for part, part_indices in zip(costs, indices, strict=True):
            part_cost, part_gradient = part(x[list(part_indices)])
            cost += part_cost
            np.add.at(gradient, list(part_indices), part_gradient)
        return cost, gradient

    return total
