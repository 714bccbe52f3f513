"""Fit the curve to counts by maximum likelihood, find its intervals, and compare groups."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from herdtag.trial.response.likelihood import (
    ANIMAL_SD,
    CHANCE,
    LOG_TAU,
    P_ASYMPTOTE,
    P_INITIAL,
    Counts,
    Floats,
    Likelihood,
)
from herdtag.trial.response.optimizer import BoundedOptimizer, Optimum, sum_costs

ALPHA = 0.05
_TAU_STARTS = 5
_TAU_GRID_POINTS = 21
_MIN_START_SD = 0.1  # the gradient is zero at 0, so a search that starts there stays there


class Interval(NamedTuple):
    """The ends of a 95% interval."""

    low: float
    high: float


class CurveFit:
    """Maximum likelihood for the curve and for a flat line, with no starting values needed."""

    def __init__(self, counts: Counts, p_chance: float | None, p_detect: float) -> None:
        self._maximise(counts, p_chance, p_detect)
        if self.changes and not self.habituates:
            # Where a log ends on a turn, allowing for exposure can fake a rise.
            unadjusted = dataclasses.replace(counts, exposure=np.zeros(len(counts.animals)))
            self._maximise(unadjusted, p_chance, p_detect)
        self._intervals: dict[int, Interval] = {}

        # Few animals say little of how animals differ, as few samples do in a t-test.
        animals = len(counts.animals)
        self._z = float(special.stdtrit(animals - 1 if animals > 1 else np.inf, 1 - ALPHA / 2))

    @property
    def p_flat(self) -> float:
        """The p-value of a flat curve. A flat one has no tau, so two degrees of freedom is safe."""
        return float(np.exp(min(self.best.cost - self.flat.cost, 0)))

    @property
    def changes(self) -> bool:
        """Whether the data show that p(n) is not flat."""
        return self.p_flat < ALPHA

    @property
    def habituates(self) -> bool:
        """Whether they show that it falls."""
        return self.changes and bool(self.best.x[P_INITIAL] > self.best.x[P_ASYMPTOTE])

    @property
    def parameters(self) -> Floats:
        """The curve if it is needed, and otherwise the flat line."""
        return self.best.x if self.changes else self.flat.x

    def interval(self, index: int) -> Interval:
        """Return a parameter's profile-likelihood interval."""
        if index not in self._intervals:
            self._intervals[index] = self._profile(index)
        return self._intervals[index]

    def flat_interval(self) -> Interval:
        """Return the interval of the flat line's height."""
        optimizer, starts = self._flat_optimizer(self.flat.x), [_interior_start(self.flat.x)]
        ends = (
            optimizer.profile_limit(self.flat, P_INITIAL, side, self._z, starts) for side in (-1, 1)
        )
        return Interval(*(float(end.x[P_INITIAL]) for end in ends))

    def _profile(self, index: int) -> Interval:
        if index == LOG_TAU:
            ends = self._tau_ends
        else:
            # Where tau is loose, the furthest that the others can go is often at one of its ends.
            is_loose = np.ptp([end.x[LOG_TAU] for end in self._tau_ends]) > np.log(10)
            starts = [
                _interior_start(end.x) for end in self._tau_ends if is_loose and index < LOG_TAU
            ]
            ends = [
                self.optimizer.profile_limit(self.best, index, side, self._z, starts)
                for side in (-1, 1)
            ]
        values = [end.x[index] for end in ends]
        if index != LOG_TAU:
            values.append(self.parameters[index])
        return Interval(float(min(values)), float(max(values)))

    def draws(self, count: int) -> Floats:
        """Return parameter vectors, each about as often as the data make it likely.

        Tau is drawn from its profile, and the rest from their normal approximation at that tau.
        """
        rng = np.random.default_rng(0)
        low, high = self.likelihood.bounds.T.copy()
        # Near 0 the likelihood is flat on top, and its curvature would allow far too much.
        high[ANIMAL_SD] = min(1.3 * self.interval(ANIMAL_SD).high, high[ANIMAL_SD])
        tau_low, tau_high = self.interval(LOG_TAU)
        margin = (tau_high - tau_low) / 3
        ends = np.clip([tau_low - margin, tau_high + margin], low[LOG_TAU], high[LOG_TAU])
        start = _interior_start(self.best.x)
        optima = [
            self.optimizer.minimise([start], {LOG_TAU: t})
            for t in np.linspace(ends[0], ends[1], _TAU_GRID_POINTS)
        ]
        weights = special.softmax([-optimum.cost for optimum in optima])
        free = (low < high) & (np.arange(len(low)) != LOG_TAU)
        drawn = []
        for optimum, share in zip(optima, rng.multinomial(count, weights), strict=True):
            covariance = np.linalg.inv(self.optimizer.hessian(optimum.x)[np.ix_(free, free)])
            proposals = np.tile(optimum.x, (20 * share, 1))
            noise = rng.normal(size=(len(proposals), free.sum())) @ np.linalg.cholesky(covariance).T
            proposals[:, free] += noise * self._z / special.ndtri(1 - ALPHA / 2)
            proposals[:, ANIMAL_SD] = np.abs(proposals[:, ANIMAL_SD])
            is_outside = ((proposals < low) | (proposals > high)).any(axis=1)
            drawn.append(proposals[np.argsort(is_outside, kind="stable")[:share]].clip(low, high))
        return rng.permutation(np.vstack(drawn))

    @functools.cached_property
    def _tau_ends(self) -> list[Optimum]:
        return [self.optimizer.profile_limit(self.best, LOG_TAU, side, self._z) for side in (-1, 1)]

    def _maximise(self, counts: Counts, p_chance: float | None, p_detect: float) -> None:
        self.likelihood = Likelihood(counts, p_chance, p_detect, animal_sd=0.5)
        start = self._initial_guess()
        self.flat = self._fit_flat(start)
        self.likelihood = Likelihood(counts, p_chance, p_detect, self.flat.x[ANIMAL_SD])
        self.flat = self._fit_flat(_interior_start(self.flat.x))

        self.optimizer = BoundedOptimizer(
            self.likelihood.cost, self.likelihood.bounds, _interior_start(self.flat.x)
        )
        # Given tau the curve is linear in its two ends, so only tau needs a search.
        min_log_tau, max_log_tau = self.likelihood.bounds[LOG_TAU]
        log_taus = np.linspace(min_log_tau, max_log_tau, _TAU_STARTS + 1)[:-1]
        tried = [
            self.optimizer.minimise([_interior_start(self.flat.x)], {LOG_TAU: t}) for t in log_taus
        ]
        near = _interior_start(min(tried, key=lambda each: each.cost).x)
        self.optimizer = BoundedOptimizer(self.likelihood.cost, self.likelihood.bounds, near)
        self.best = self.optimizer.minimise([near])

    def _initial_guess(self) -> Floats:
        likelihood, counts = self.likelihood, self.likelihood.counts
        guess = np.zeros(len(likelihood.bounds))
        chance = likelihood.p_chance
        if chance is None:
            turned, unturned = counts.sham_turned.sum() + 1, counts.sham_unturned.sum() + 1
            chance, guess[CHANCE] = turned / (turned + unturned), np.log(turned / unturned)
        seen = counts.turned.sum() / (counts.turned.sum() + counts.unturned.sum())
        p = np.clip((seen - chance) / max(likelihood.p_detect - chance, 0.01), 0.03, 0.97)
        guess[: ANIMAL_SD + 1] = p, p, likelihood.bounds[LOG_TAU].mean(), 0.5
        return guess

    def _flat_optimizer(self, near: Floats) -> BoundedOptimizer:
        indices = list(range(len(near)))
        indices[P_ASYMPTOTE] = P_INITIAL
        return BoundedOptimizer(
            sum_costs([self.likelihood.cost], [indices]), self.likelihood.bounds, near
        )

    def _fit_flat(self, start: Floats) -> Optimum:
        found = self._flat_optimizer(start).minimise([start])
        found.x[P_ASYMPTOTE] = found.x[P_INITIAL]
        return found


def compare_curves(fits: Sequence[CurveFit]) -> float:
    """Return the likelihood-ratio p-value of one curve for all, against a curve for each.

    Either way the groups share how much cows differ, and each has its own chance turns.
    """
    separate, pooled = (
        _min_joint_cost(fits, share_curve=False),
        _min_joint_cost(fits, share_curve=True),
    )
    animals = sum(len(fit.likelihood.counts.animals) for fit in fits)
    extra_dof = ANIMAL_SD * (len(fits) - 1)
    # An F distribution, since a group's level rests on its animals and not on its bursts.
    ratio = 2 * max(pooled - separate, 0) / extra_dof
    return float(special.fdtrc(extra_dof, max(animals - len(fits), 1), ratio))


def _interior_start(parameters: Floats) -> Floats:
    """Return a start that is off the bounds, so that every parameter can move."""
    start = parameters.copy()
    start[:LOG_TAU] = start[:LOG_TAU].clip(0.005, 0.995)
    start[ANIMAL_SD] = max(start[ANIMAL_SD], _MIN_START_SD)
    return start


def _min_joint_cost(fits: Sequence[CurveFit], *, share_curve: bool) -> float:
    shared = range(ANIMAL_SD + 1) if share_curve else [ANIMAL_SD]
    numbers: dict[tuple[int | None, int], int] = {}
    indices = [
        [
            numbers.setdefault((None if index in shared else group, index), len(numbers))
            for index in range(len(fit.best.x))
        ]
        for group, fit in enumerate(fits)
    ]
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
