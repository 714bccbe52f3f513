"""Maximum likelihood within bounds, and intervals from the profile. Knows no model."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import optimize
from threadpoolctl import ThreadpoolController

from herdtag.trial.response.counts import Floats

Cost: TypeAlias = Callable[[Floats], tuple[float, Floats]]
"""Minus a log-likelihood, with its gradient."""


# The matrices are small, and sharing them out over cores makes a fit many times slower.
_BLAS = ThreadpoolController()


class Optimum(NamedTuple):
    """The least cost found, and where."""

    cost: float
    at: Floats


class Surface:
    """A cost within bounds. `near` is any sensible point, from which the scales are taken."""

    def __init__(self, cost: Cost, bounds: Floats, near: Floats) -> None:
        self.cost, self.bounds = cost, bounds
        self.scales = 1 / np.sqrt(np.diag(self.precision(near)))

    def precision(self, at: Floats) -> Floats:
        """Return the curvature, made positive, and no flatter than the bounds allow."""
        low, high = self.bounds.T
        with _BLAS.limit(limits=1):
            gradient, columns = self.cost(at)[1], []
            for axis in np.eye(len(at)):
                step = 1e-5 if axis @ (at - low) < axis @ (high - at) else -1e-5
                columns.append((self.cost(at + step * axis)[1] - gradient) / step)
        values, vectors = np.linalg.eigh((np.array(columns) + np.array(columns).T) / 2)
        floor = np.diag(12 / np.maximum(high - low, 1e-3) ** 2)  # a uniform law's, across them
        return np.asarray((vectors * np.abs(values)) @ vectors.T + floor)

    def least(self, starts: Sequence[Floats], fixed: Mapping[int, float] | None = None) -> Optimum:
        """Return the best optimum reached from these starts, with some parameters held."""
        bounds = self.bounds.copy()
        for place, value in (fixed or {}).items():
            bounds[place] = value
        with _BLAS.limit(limits=1):
            return min(
                (self._descend(start, bounds) for start in starts), key=lambda each: each.cost
            )

    def bound(
        self, best: Optimum, place: int, side: int, z: float, other_starts: Sequence[Floats] = ()
    ) -> Optimum:
        """Move a parameter down (side −1) or up (+1) until the profile is `z` errors worse.

        It stops at the parameter's own bound if it gets there first.
        """
        origin = best.at[place]
        room = abs(self.bounds[place, (side + 1) // 2] - origin)
        spread = np.linalg.inv(self.precision(best.at))[place]
        inner, inner_z, outer = 0.0, 0.0, np.inf
        distance, found = min(z * np.sqrt(spread[place]), room), best
        for _ in range(30):
            value = origin + side * distance
            guess = found.at + spread / spread[place] * (value - found.at[place])
            found = self.least([guess, *other_starts], {place: value})
            found_z = np.sqrt(2 * max(found.cost - best.cost, 0))
            if abs(found_z - z) < 0.01 or (found_z < z and distance == room):
                break
            # The root of the deviance is nearly straight, so the secant method is quick.
            slope = max(found_z - inner_z, 1e-9) / (distance - inner)
            step = distance + (z - found_z) / slope
            if found_z < z:
                inner, inner_z = distance, found_z
            else:
                outer = distance
            distance = min(step, 4 * distance, room) if step < outer else (inner + outer) / 2
            if outer - inner < 1e-7:
                break
        return found

    def _descend(self, start: Floats, bounds: Floats) -> Optimum:
        at = np.clip(start, *bounds.T)
        free = bounds[:, 0] < bounds[:, 1]
        scales = self.scales[free]

        def scaled_cost(scaled: Floats) -> tuple[float, Floats]:
            at[free] = np.clip(scaled * scales, *bounds[free].T)
            cost, gradient = self.cost(at)
            return cost, gradient[free] * scales

        found = optimize.minimize(
            scaled_cost,
            at[free] / scales,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(*(bounds[free].T / scales)),
            options={"ftol": 1e-13, "gtol": 2e-3, "maxcor": 20},
        )
        return Optimum(scaled_cost(found.x)[0], at)


def tied(costs: Sequence[Cost], places: Sequence[Sequence[int]]) -> Cost:
    """Add up costs that each take their parameters from these places of one shared vector."""

    def total(at: Floats) -> tuple[float, Floats]:
        cost, gradient = 0.0, np.zeros(len(at))
        for part, own in zip(costs, places, strict=True):
            part_cost, part_gradient = part(at[list(own)])
            cost += part_cost
            np.add.at(gradient, list(own), part_gradient)
        return cost, gradient

    return total
