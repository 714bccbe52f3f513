"""Fit one shape by maximum likelihood, find its intervals, and draw from its uncertainty."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from herdtag.trial.response.likelihood import ANIMAL_SD, Likelihood, Model
from herdtag.trial.response.optimizer import BoundedOptimizer, Floats, Optimum, sum_costs
from herdtag.trial.response.shapes import LOG_TAU, Shape

ALPHA = 0.05
_MAX_TAU_GRID_POINTS = 21
_MAX_NORMAL_LOG_TAU_SD = 0.15  # a tau this well known is near enough normal
_MIN_START_SD = 0.1  # the gradient is zero at 0, so a search that starts there stays there


class Interval(NamedTuple):
    """The ends of a 95% interval."""

    low: float
    high: float


class CurveFit:
    """The likeliest curve of one shape, with no starting values needed.

    `near` is a fit of the same bursts to start from. Its curve is kept if it has the same shape.
    """

    likelihood: Likelihood
    best: Optimum

    def __init__(self, model: Model, shape: Shape, near: "CurveFit | None" = None) -> None:
        self.model, self.shape = model, shape
        self.likelihood = likelihood = Likelihood(model, shape)
        self.log_tau = likelihood.curve.start + LOG_TAU
        self._intervals: dict[int, Interval] = {}

        shared, p = self._initial_guess()
        curves: Sequence[Sequence[float]] = shape.starts(p)
        if near:
            shared[: likelihood.recent.start] = near.best.x[: likelihood.recent.start]
            if near.shape.name == shape.name:
                curves = [near.best.x[near.likelihood.curve].tolist()]
        starts = [self._interior(np.concatenate([shared, curve])) for curve in curves]
        self.optimizer = BoundedOptimizer(likelihood.cost, likelihood.bounds, starts[0])
        if len(starts) > 1:
            tried = [self.optimizer.minimise([x], {self.log_tau: x[self.log_tau]}) for x in starts]
            starts = [self._interior(min(tried, key=lambda each: each.cost).x)]
            self.optimizer = BoundedOptimizer(likelihood.cost, likelihood.bounds, starts[0])
        self.best = self.optimizer.minimise(starts)

        # Few animals say little of how animals differ, as few samples do in a t-test.
        spare_animals = np.subtract(*model.bursts.animal_basis.shape)
        self.z = float(special.stdtrit(spare_animals or np.inf, 1 - ALPHA / 2))

    def __call__(self, n: Floats, parameters: Floats | None = None) -> Floats:
        """Return the median cow's p(n), for these parameters or the likeliest."""
        x = self.best.x if parameters is None else parameters
        return self.shape.evaluate(x[self.likelihood.curve], n)[0]

    @functools.cached_property
    def curve_dof(self) -> float:
        """The curve's parameters. A penalised one counts for less than one."""
        dof = float(len(self.shape.bounds))
        if self.shape.penalty is not None:
            curve = self.likelihood.curve
            shrinkage = np.linalg.eigvals(self._covariance[curve, curve] @ self.shape.penalty)
            dof -= shrinkage.real.clip(0, 1).sum()  # a fit on its bounds can stray from that range
        return dof

    @property
    def dof(self) -> float:
        """All the parameters, except mean exposure, which the outcomes hardly move."""
        is_free = np.ptp(self.likelihood.bounds[: self.likelihood.chance.stop], axis=1) > 0
        is_free[self.likelihood.mean_exposure] = False
        return float(is_free.sum() + self.curve_dof)

    @property
    def deviance(self) -> float:
        """Twice the negative log-likelihood, without any penalty."""
        curve, penalty = self.best.x[self.likelihood.curve], self.shape.penalty
        return 2 * self.best.cost - (0.0 if penalty is None else float(curve @ penalty @ curve))

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return self.deviance + 2 * self.dof

    def interval(self, index: int) -> Interval:
        """Return a parameter's profile-likelihood interval."""
        if index not in self._intervals:
            starts = []
            if self.shape.has_tau and index >= self.likelihood.curve.start:
                # Where tau is loose, the furthest that the others can go is often at its ends.
                is_loose = np.ptp([end.x[self.log_tau] for end in self._tau_ends]) > np.log(10)
                starts = [self._interior(end.x) for end in self._tau_ends if is_loose]
            is_tau = self.shape.has_tau and index == self.log_tau
            ends = self._tau_ends if is_tau else self._profile(index, starts)
            self._intervals[index] = Interval(*sorted(float(end.x[index]) for end in ends))
        return self._intervals[index]

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """Return parameter vectors, each about as often as the data make it likely.

        A loose tau is drawn from its profile, and the rest from their normal approximation.
        """
        low, high = self.likelihood.bounds.T.copy()
        is_free, optima = low < high, [self.best]
        if self.best.x[ANIMAL_SD] < 3 * np.sqrt(self._covariance[ANIMAL_SD, ANIMAL_SD]):
            # Near 0 the likelihood is flat on top, and its curvature would allow far too much.
            high[ANIMAL_SD] = min(1.3 * self.interval(ANIMAL_SD).high, high[ANIMAL_SD])
        tau = self.log_tau
        if self.shape.has_tau and np.sqrt(self._covariance[tau, tau]) > _MAX_NORMAL_LOG_TAU_SD:
            is_free[tau] = False
            optima = self._tau_profile(int(np.clip(count // 20, 7, _MAX_TAU_GRID_POINTS)))

        weights = special.softmax([-optimum.cost for optimum in optima])
        drawn = []
        for optimum, share in zip(optima, rng.multinomial(count, weights), strict=True):
            if not share:
                continue
            covariance = np.linalg.inv(self.optimizer.hessian(optimum.x)[np.ix_(is_free, is_free)])
            proposals = np.tile(optimum.x, (20 * share, 1))
            noise = rng.normal(size=(len(proposals), is_free.sum()))
            noise *= self.z / special.ndtri(1 - ALPHA / 2)
            proposals[:, is_free] += noise @ np.linalg.cholesky(covariance).T
            proposals[:, ANIMAL_SD] = np.abs(proposals[:, ANIMAL_SD])
            is_outside = ((proposals < low) | (proposals > high)).any(axis=1)
            drawn.append(proposals[np.argsort(is_outside, kind="stable")[:share]].clip(low, high))
        return np.vstack(drawn)

    @functools.cached_property
    def _covariance(self) -> Floats:
        return np.asarray(np.linalg.inv(self.optimizer.hessian(self.best.x)))

    @functools.cached_property
    def _tau_ends(self) -> list[Optimum]:
        return self._profile(self.log_tau)

    def _profile(self, index: int, starts: Sequence[Floats] = ()) -> list[Optimum]:
        return [
            self.optimizer.profile_limit(self.best, index, side, self.z, starts) for side in (-1, 1)
        ]

    def _tau_profile(self, points: int) -> list[Optimum]:
        """Return the best fit at each of some values of tau, across its interval and beyond."""
        low, high = self.interval(self.log_tau)
        margin = (high - low) / 3
        ends = np.clip([low - margin, high + margin], *self.likelihood.bounds[self.log_tau])
        start = self._interior(self.best.x)
        return [
            self.optimizer.minimise([start], {self.log_tau: log_tau})
            for log_tau in np.linspace(ends[0], ends[1], points)
        ]

    def _initial_guess(self) -> tuple[Floats, float]:
        """Return the parameters that all shapes share, and the mean chance of responding."""
        bursts, chance = self.model.bursts, self.model.p_chance
        shared = np.zeros(self.likelihood.curve.start)
        shared[ANIMAL_SD] = 0.5
        if chance is None:
            chance = (bursts.turned[bursts.sham].sum() + 1) / (bursts.sham.sum() + 2)
            shared[self.likelihood.chance.start] = special.logit(chance)
        seen = bursts.turned[~bursts.sham].mean()
        p = (seen - chance) / max(self.model.p_detect - chance, 0.01)
        return shared, float(np.clip(p, 0.03, 0.97))

    def _interior(self, parameters: Floats) -> Floats:
        """Return a start that is off the bounds, so that every parameter can move."""
        low, high = self.likelihood.bounds.T
        start = parameters.clip(low + 0.005 * (high - low), high - 0.005 * (high - low))
        start[ANIMAL_SD] = min(max(start[ANIMAL_SD], _MIN_START_SD), high[ANIMAL_SD])
        return np.asarray(start)


def compare_curves(fits: Sequence[CurveFit]) -> float:
    """Return the likelihood-ratio p-value of one curve for all, against a curve for each.

    The fits have one shape. Either way the groups share how much cows differ, and each has its own
    chance turns.
    """
    separate, pooled = (_min_joint_cost(fits, share_curve=share) for share in (False, True))
    animals = sum(len(fit.model.bursts.animals) for fit in fits)
    curve_dof = np.mean([min(fit.curve_dof, len(fit.shape.bounds)) for fit in fits])
    extra_dof = curve_dof * (len(fits) - 1)
    # An F distribution, since a group's level rests on its animals and not on its bursts.
    ratio = 2 * max(pooled - separate, 0) / extra_dof
    return float(special.fdtrc(extra_dof, max(animals - len(fits), 1), ratio))


def _min_joint_cost(fits: Sequence[CurveFit], *, share_curve: bool) -> float:
    numbers: dict[tuple[int | None, int], int] = {}
    indices = []
    for group, fit in enumerate(fits):
        keys: list[tuple[int | None, int]] = [(group, index) for index in range(len(fit.best.x))]
        keys[ANIMAL_SD] = None, -1
        if share_curve:
            keys[fit.likelihood.curve] = [(None, index) for index in range(len(fit.shape.bounds))]
        indices.append([numbers.setdefault(key, len(numbers)) for key in keys])
    bounds = np.tile([np.inf, -np.inf], (len(numbers), 1))
    start = np.zeros(len(numbers))
    for fit, own_indices in zip(fits, indices, strict=True):
        bounds[own_indices, 0] = np.minimum(bounds[own_indices, 0], fit.likelihood.bounds[:, 0])
        bounds[own_indices, 1] = np.maximum(bounds[own_indices, 1], fit.likelihood.bounds[:, 1])
        start[own_indices] = fit.best.x

    starts = []  # with the shared parameters from each group in turn
    for fit, own_indices in zip(fits, indices, strict=True):
        starts.append(start.copy())
        starts[-1][own_indices] = fit.best.x
        starts[-1][own_indices[ANIMAL_SD]] += 0.2
    cost = sum_costs([fit.likelihood.cost for fit in fits], indices)
    return BoundedOptimizer(cost, bounds, starts[0]).minimise(starts).cost
