"""Find the best curve for some counts, and how far each of its parameters could be off."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np
from scipy import special

from herdtag.trial.response.counts import Counts, Floats
from herdtag.trial.response.likelihood import (
    ANIMAL_SD,
    CHANCE,
    LOG_TAU,
    P_ASYMPTOTE,
    P_INITIAL,
    Likelihood,
)
from herdtag.trial.response.optimum import Optimum, Surface, tied

LEVEL = 0.05
_TAUS_TRIED = 5
_TAUS_DRAWN = 21
_LEAST_START_SD = 0.1  # the gradient is zero at 0, so a search that starts there stays there


class Span(NamedTuple):
    """The ends of a 95% interval."""

    low: float
    high: float


class CurveFit:
    """Maximum likelihood for the curve and for a flat line, with no starting values needed."""

    def __init__(self, counts: Counts, p_chance: float | None, p_detect: float) -> None:
        self._maximise(counts, p_chance, p_detect)
        if self.changes and not self.habituates:
            # Where a log ends on a turn, allowing for exposure can fake a rise.
            even = dataclasses.replace(counts, exposure=np.zeros(len(counts.animals)))
            self._maximise(even, p_chance, p_detect)
        self._spans: dict[int, Span] = {}

        # Few animals say little of how animals differ, as few samples do in a t-test.
        animals = len(counts.animals)
        self._z = float(special.stdtrit(animals - 1 if animals > 1 else np.inf, 1 - LEVEL / 2))

    @property
    def p_flat(self) -> float:
        """The p-value of a flat curve. A flat one has no tau, so two degrees of freedom is safe."""
        return float(np.exp(min(self.best.cost - self.flat.cost, 0)))

    @property
    def changes(self) -> bool:
        """Whether the data show that p(n) is not flat."""
        return self.p_flat < LEVEL

    @property
    def habituates(self) -> bool:
        """Whether they show that it falls."""
        return self.changes and bool(self.best.at[P_INITIAL] > self.best.at[P_ASYMPTOTE])

    @property
    def parameters(self) -> Floats:
        """The curve if it is needed, and otherwise the flat line."""
        return self.best.at if self.changes else self.flat.at

    def span(self, place: int) -> Span:
        """Return a parameter's profile-likelihood interval."""
        if place not in self._spans:
            self._spans[place] = self._profile(place)
        return self._spans[place]

    def flat_span(self) -> Span:
        """Return the interval of the flat line's height."""
        surface, starts = self._flat_surface(self.flat.at), [_lively(self.flat.at)]
        ends = (surface.bound(self.flat, P_INITIAL, side, self._z, starts) for side in (-1, 1))
        return Span(*(float(end.at[P_INITIAL]) for end in ends))

    def _profile(self, place: int) -> Span:
        if place == LOG_TAU:
            ends = self._tau_ends
        else:
            # Where tau is loose, the furthest that the others can go is often at one of its ends.
            is_loose = np.ptp([end.at[LOG_TAU] for end in self._tau_ends]) > np.log(10)
            starts = [_lively(end.at) for end in self._tau_ends if is_loose and place < LOG_TAU]
            ends = [self.surface.bound(self.best, place, side, self._z, starts) for side in (-1, 1)]
        values = [end.at[place] for end in ends]
        if place != LOG_TAU:
            values.append(self.parameters[place])
        return Span(float(min(values)), float(max(values)))

    def draws(self, count: int) -> Floats:
        """Return parameter vectors, each about as often as the data make it likely.

        Tau is drawn from its profile, and the rest from their normal approximation at that tau.
        """
        rng = np.random.default_rng(0)
        low, high = self.likelihood.bounds.T.copy()
        # Near 0 the likelihood is flat on top, and its curvature would allow far too much.
        high[ANIMAL_SD] = min(1.3 * self.span(ANIMAL_SD).high, high[ANIMAL_SD])
        tau_low, tau_high = self.span(LOG_TAU)
        margin = (tau_high - tau_low) / 3
        ends = np.clip([tau_low - margin, tau_high + margin], low[LOG_TAU], high[LOG_TAU])
        start = _lively(self.best.at)
        optima = [
            self.surface.least([start], {LOG_TAU: t})
            for t in np.linspace(ends[0], ends[1], _TAUS_DRAWN)
        ]
        weights = special.softmax([-optimum.cost for optimum in optima])
        free = (low < high) & (np.arange(len(low)) != LOG_TAU)
        drawn = []
        for optimum, share in zip(optima, rng.multinomial(count, weights), strict=True):
            spread = np.linalg.inv(self.surface.precision(optimum.at)[np.ix_(free, free)])
            offers = np.tile(optimum.at, (20 * share, 1))
            noise = rng.normal(size=(len(offers), free.sum())) @ np.linalg.cholesky(spread).T
            offers[:, free] += noise * self._z / special.ndtri(1 - LEVEL / 2)
            offers[:, ANIMAL_SD] = np.abs(offers[:, ANIMAL_SD])
            is_outside = ((offers < low) | (offers > high)).any(axis=1)
            drawn.append(offers[np.argsort(is_outside, kind="stable")[:share]].clip(low, high))
        return rng.permutation(np.vstack(drawn))

    @functools.cached_property
    def _tau_ends(self) -> list[Optimum]:
        return [self.surface.bound(self.best, LOG_TAU, side, self._z) for side in (-1, 1)]

    def _maximise(self, counts: Counts, p_chance: float | None, p_detect: float) -> None:
        self.likelihood = Likelihood(counts, p_chance, p_detect, animal_sd=0.5)
        start = self._first_guess()
        self.flat = self._fit_flat(start)
        self.likelihood = Likelihood(counts, p_chance, p_detect, self.flat.at[ANIMAL_SD])
        self.flat = self._fit_flat(_lively(self.flat.at))

        self.surface = Surface(self.likelihood.cost, self.likelihood.bounds, _lively(self.flat.at))
        # Given tau the curve is linear in its two ends, so only tau needs a search.
        least, most = self.likelihood.bounds[LOG_TAU]
        log_taus = np.linspace(least, most, _TAUS_TRIED + 1)[:-1]
        tried = [self.surface.least([_lively(self.flat.at)], {LOG_TAU: t}) for t in log_taus]
        near = _lively(min(tried, key=lambda each: each.cost).at)
        self.surface = Surface(self.likelihood.cost, self.likelihood.bounds, near)
        self.best = self.surface.least([near])

    def _first_guess(self) -> Floats:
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

    def _flat_surface(self, near: Floats) -> Surface:
        places = list(range(len(near)))
        places[P_ASYMPTOTE] = P_INITIAL
        return Surface(tied([self.likelihood.cost], [places]), self.likelihood.bounds, near)

    def _fit_flat(self, start: Floats) -> Optimum:
        found = self._flat_surface(start).least([start])
        found.at[P_ASYMPTOTE] = found.at[P_INITIAL]
        return found


def _lively(parameters: Floats) -> Floats:
    """Return a start from which every parameter can move."""
    start = parameters.copy()
    start[:LOG_TAU] = start[:LOG_TAU].clip(0.005, 0.995)
    start[ANIMAL_SD] = max(start[ANIMAL_SD], _LEAST_START_SD)
    return start
