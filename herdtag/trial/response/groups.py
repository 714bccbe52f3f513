"""Test whether the groups of a trial follow one curve."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from herdtag.trial.response.curve import CurveFit
from herdtag.trial.response.likelihood import ANIMAL_SD
from herdtag.trial.response.optimum import Surface, tied


def p_same_curve(fits: Sequence[CurveFit]) -> float:
    """Return the likelihood-ratio p-value of one curve for all, against a curve for each.

    Either way the groups share how much cows differ, and each has its own chance turns.
    """
    apart, together = _least_cost(fits, share_curve=False), _least_cost(fits, share_curve=True)
    animals = sum(len(fit.likelihood.counts.animals) for fit in fits)
    extra = ANIMAL_SD * (len(fits) - 1)
    # An F law, since a group's level rests on its animals and not on its bursts.
    ratio = 2 * max(together - apart, 0) / extra
    return float(special.fdtrc(extra, max(animals - len(fits), 1), ratio))


def _least_cost(fits: Sequence[CurveFit], *, share_curve: bool) -> float:
    shared = range(ANIMAL_SD + 1) if share_curve else [ANIMAL_SD]
    numbers: dict[tuple[int | None, int], int] = {}
    places = [
        [
            numbers.setdefault((None if place in shared else group, place), len(numbers))
            for place in range(len(fit.best.at))
        ]
        for group, fit in enumerate(fits)
    ]
    bounds = np.tile([np.inf, -np.inf], (len(numbers), 1))
    start = np.zeros(len(numbers))
    for fit, own in zip(fits, places, strict=True):
        bounds[own, 0] = np.minimum(bounds[own, 0], fit.likelihood.bounds[:, 0])
        bounds[own, 1] = np.maximum(bounds[own, 1], fit.likelihood.bounds[:, 1])
        start[own] = fit.best.at

    starts = []  # with the shared parameters from each group in turn
    for fit, own in zip(fits, places, strict=True):
        starts.append(start.copy())
        starts[-1][own] = fit.best.at
        starts[-1][own[ANIMAL_SD]] += 0.2
    cost = tied([fit.likelihood.cost for fit in fits], places)
    return Surface(cost, bounds, starts[0]).least(starts).cost
