"""Estimate a social herd's keys, by the method of `herdtag.trial.herd.estimation`."""

import math
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from herdtag.errors import InputError
from herdtag.social.calibration.collars import Collars
from herdtag.social.calibration.model import NEVER_H, PARAMETERS, build_social_herd, simulate_fixes
from herdtag.social.calibration.statistics import Floats, HerdStatistics
from herdtag.trial.herd.estimation import (
    ASSUMED,
    DRAWS_PER_ROUND,
    Gaussian,
    fit_posterior,
    is_unidentified,
    tabulate_estimates,
)
from herdtag.trial.herd.model import LoggerError, inverse_transform

_FREE_ROUNDS, _FINAL_ROUNDS = 12, 8
_GUESSES = 2 * DRAWS_PER_ROUND
SIMULATIONS = _GUESSES + DRAWS_PER_ROUND * (_FREE_ROUNDS + _FINAL_ROUNDS)

_START_SIGMA = 0.3
_SIZE_INDEX = list(PARAMETERS).index("clique_size")


def estimate_parameters(
    collars: Collars, lone: pd.DataFrame, error: LoggerError, advance: Callable[[int], None]
) -> tuple[pd.DataFrame, float]:
    """Return each parameter's `estimate`, `low`, `high` and `status`, and the misfit.

    `lone` has the estimates for cows that ignore one another. Those in `PARAMETERS` start the
    search, and the others stand. `advance(1)` is called after each simulation.
    """
    rng = np.random.default_rng(1)
    real, cows = HerdStatistics(collars, collars.series.positions_m), len(collars.animals)
    observed, tolerance = real.summarise(real)
    movement = dict(zip(lone.index, lone["estimate"], strict=True))

    def errors_at(scaled: Floats) -> Floats:
        values = movement | inverse_transform(scaled, PARAMETERS)
        # Rounding at random makes the mean statistics continuous in the size.
        values["clique_size"] = _round_size(values["clique_size"], cows, rng.uniform(-0.499, 0.499))
        advance(1)
        herd, seed = build_social_herd(values), int(rng.integers(2**32))
        simulated = HerdStatistics(collars, simulate_fixes(herd, error, collars, seed))
        return simulated.summarise(real)[0] - observed

    assumed = {name: each.assumed for name, each in PARAMETERS.items()}
    guesses = [_scale(assumed | movement | _guess_spacing(real, rng)) for _ in range(_GUESSES)]
    best = min(guesses, key=lambda guess: np.nansum((errors_at(guess) / tolerance) ** 2))
    start = Gaussian(best, _START_SIGMA**2 * np.eye(len(best)))
    sigmas = np.array([each.prior_sigma for each in PARAMETERS.values()])
    hours = {name: movement[name] for name in ("day_start_h", "day_end_h")}  # whatever the clock
    prior = Gaussian(_scale(assumed | hours), np.diag(sigmas**2))
    free, _ = fit_posterior(prior, start, errors_at, _FREE_ROUNDS, rng, tolerance)

    # The other keys must suit a whole number of cliques.
    is_assumed = np.zeros(len(PARAMETERS), bool)
    is_assumed[_SIZE_INDEX] = is_unidentified(_SIZE_INDEX, free, PARAMETERS)
    size = np.exp((prior if is_assumed.any() else free).mean[_SIZE_INDEX])
    whole = math.log(_round_size(size, cows))
    prior, start = (each.conditional(_SIZE_INDEX, whole) for each in (prior, free))
    for index in map(int, np.argsort(-free.sigma / sigmas)):
        name = list(PARAMETERS)[index]
        is_lone_assumed = name in hours and lone.loc[name, "status"] == ASSUMED
        if is_lone_assumed or (name not in hours and is_unidentified(index, start, PARAMETERS)):
            is_assumed[index], value = True, prior.mean[index]
            prior, start = (each.conditional(index, value) for each in (prior, start))
    if not prior.sigma.any():
        raise InputError(
            "These tracks fix none of a herd's keys. Check that the collars were worn."
        )
    final, misfit = fit_posterior(prior, start, errors_at, _FINAL_ROUNDS, rng, tolerance)

    table = tabulate_estimates(PARAMETERS, free, final, is_assumed)
    regroup_h = table.loc[["regroup_h"], "estimate"]
    table.loc[["regroup_h"], "estimate"] = regroup_h.where(regroup_h < NEVER_H, math.inf)
    return pd.concat([table, lone.drop(table.index, errors="ignore")]), misfit


def _round_size(size: float, cows: int, dither: float = 0.0) -> float:
    """Return a near size that makes a whole number of cliques."""
    return cows / min(max(round(cows / size + dither), 1), cows)


def _scale(values: Mapping[str, float]) -> Floats:
    return np.array([each.transform.forward(values[name]) for name, each in PARAMETERS.items()])


def _guess_spacing(real: HerdStatistics, rng: np.random.Generator) -> dict[str, float]:
    """Draw a start from wide ranges, since a linear model of these keys holds only nearby."""
    nearest_m, pair_m = (real.measures[name] + 1 for name in ("nearest_m", "pair_m"))
    ranges = {
        "clique_size": (2, len(real.collars.animals)),
        "spacing_m": (nearest_m / 3, 2 * nearest_m),
        "clique_spacing_m": (pair_m / 6, 2 * pair_m),
        "regroup_h": (3, NEVER_H),
    }
    return {name: math.exp(rng.uniform(*np.log(ends))) for name, ends in ranges.items()}
