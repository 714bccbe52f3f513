"""Find the parameters whose simulated statistics match the real ones. Knows no cows.

The simulator is noisy, so it has no derivatives. Each round draws parameters from the present
belief, regresses their statistics on them, and solves that linear model with the prior: iterated
posterior linearisation. What the regression leaves over is the noise, and so gives the weights.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

DRAWS = 100  # simulations a round
_SHRINKAGE = 0.3  # of the noise's correlations, which so few draws give only roughly
_REACH = 0.8  # of the belief's σ: wider draws meet curvature, and narrower ones only noise
_POOLED = 4  # rounds in one regression; older ones lie too far off
_DAMPING = 0.7  # whole steps overshoot along curved ridges


class Belief(NamedTuple):
    """A normal law for the parameters. One with no variance is held where it is."""

    mean: Floats
    covariance: Floats

    @property
    def sigma(self) -> Floats:
        """Each parameter's standard deviation."""
        return np.sqrt(np.diag(self.covariance))

    def given(self, index: int, value: float) -> "Belief":
        """Return the belief once one parameter is known."""
        gain = self.covariance[index] / self.covariance[index, index]
        covariance = self.covariance - np.outer(gain, self.covariance[index])
        covariance[index] = covariance[:, index] = 0
        return Belief(self.mean + gain * (value - self.mean[index]), covariance)


def search(
    prior: Belief,
    start: Belief,
    errors_at: Callable[[Floats], Floats],
    rounds: int,
    rng: np.random.Generator,
) -> tuple[Belief, float]:
    """Return the last belief, and the misfit: about 1 if chance explains what is left over.

    `errors_at` simulates once, and gives the statistics less the real ones.
    """
    free = prior.sigma > 0
    block = np.ix_(free, free)
    mean, covariance = start.mean.copy(), start.covariance.copy()
    draws: list[Floats] = []
    errors: list[Floats] = []
    for number in range(rounds):
        new = np.tile(mean, (DRAWS, 1))
        new[:, free] = rng.multivariate_normal(
            mean[free], _REACH**2 * covariance[block], DRAWS, method="cholesky"
        )
        draws.extend(new)
        errors.extend(map(errors_at, new))
        recent = slice(DRAWS * max(number // 2, number - _POOLED + 1), None)
        offsets = (np.array(draws[recent]) - mean)[:, free]
        information, pull, misfit = _linearise(offsets, np.array(errors[recent]))

        prior_information = np.linalg.inv(prior.covariance[block])
        covariance[block] = np.linalg.inv(information + prior_information)
        pull += prior_information @ (prior.mean - mean)[free]
        mean[free] += _DAMPING * covariance[block] @ pull
    return Belief(mean, covariance), misfit


def _linearise(offsets: Floats, errors: Floats) -> tuple[Floats, Floats, float]:
    """Return the log-likelihood's curvature and slope at zero offset, and the misfit."""
    errors = errors[:, errors.std(axis=0) > 1e-9]  # drops NaN too
    design = np.column_stack([np.ones(len(offsets)), offsets])
    fitted = np.linalg.solve(design.T @ design, design.T @ errors)
    centre, slopes = fitted[0], fitted[1:]
    noise = np.cov((errors - design @ fitted).T, ddof=len(fitted))
    weights = np.linalg.inv((1 - _SHRINKAGE) * noise + _SHRINKAGE * np.diag(np.diag(noise)))
    information, pull = slopes @ weights @ slopes.T, -slopes @ weights @ centre

    # Where no parameters could explain the data, trust the data that much less.
    left = centre + np.linalg.lstsq(information, pull)[0] @ slopes
    misfit = float(left @ weights @ left) / max(len(left) - len(slopes), 1)
    return information / max(misfit, 1), pull / max(misfit, 1), misfit
