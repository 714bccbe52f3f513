"""Estimate a herd's parameters by matching simulated statistics, and find the unidentified ones."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from herdtag.trial.herd.model import (
    HOUR_TRANSFORM,
    PARAMETERS,
    Parameter,
    build_herd_model,
    build_logger_error,
    inverse_transform,
    simulate_fixes,
)
from herdtag.trial.herd.series import FixSeries, SummaryStatistics

Floats = NDArray[np.float64]

DRAWS_PER_ROUND = 100
_SHRINKAGE = 0.3  # of the noise's correlations, which so few draws give only roughly
_DRAW_SCALE = 0.8  # of the posterior's σ: wider draws meet curvature, and narrower ones only noise
_POOLED_ROUNDS = 4  # rounds in one regression; older ones lie too far off
_DAMPING = 0.7  # whole steps overshoot along curved ridges

FITTED, ROUGH, ASSUMED = "fitted", "rough", "assumed"

_FREE_ROUNDS, _FINAL_ROUNDS = 10, 6
SIMULATIONS = DRAWS_PER_ROUND * (_FREE_ROUNDS + _FINAL_ROUNDS)
_MAX_DAYS, _MAX_FIXES = 120, 30_000  # in one simulation, which bounds the time of a fit
_Z_95 = 1.96
_ROUGH_SIGMA = np.log(2) / _Z_95  # the σ of an interval that spans a factor of two each way
_UNIDENTIFIED_SHARE = 0.7  # a posterior σ above this share of the prior's is unidentified

_ASSUMED = np.array([each.transform.forward(each.assumed) for each in PARAMETERS.values()])
_PRIOR_SIGMAS = np.array([each.prior_sigma for each in PARAMETERS.values()])
_HOUR_INDICES = [list(PARAMETERS).index(name) for name in ("day_start_h", "day_end_h")]
_RHYTHM_INDICES = [list(PARAMETERS).index(name) for name in ("night_activity", "midday_activity")]


class Gaussian(NamedTuple):
    """A multivariate normal distribution of parameters. One with no variance is fixed."""

    mean: Floats
    covariance: Floats

    @property
    def sigma(self) -> Floats:
        """Each parameter's standard deviation."""
        return np.sqrt(np.diag(self.covariance))

    def conditional(self, index: int, value: float) -> "Gaussian":
        """Return the distribution conditional on one parameter's value."""
        gain = self.covariance[index] / self.covariance[index, index]
        covariance = self.covariance - np.outer(gain, self.covariance[index])
        covariance[index] = covariance[:, index] = 0
        return Gaussian(self.mean + gain * (value - self.mean[index]), covariance)


def estimate_parameters(
    series: FixSeries, advance: Callable[[int], None]
) -> tuple[pd.DataFrame, float]:
    """Return each parameter's `estimate`, `low`, `high` and `status`, and the misfit.

    `advance(1)` is called after each simulation.
    """
    rng = np.random.default_rng(1)
    observed = SummaryStatistics(series, series)(series.positions_m)
    sampled = series.sample_days(_MAX_DAYS, _MAX_FIXES)
    measure = SummaryStatistics(sampled, series)

    def errors_at(scaled: Floats) -> Floats:
        values, seed = inverse_transform(scaled), int(rng.integers(2**32))
        advance(1)
        fixes_m = simulate_fixes(
            build_herd_model(values), build_logger_error(values), sampled.clock_ms, seed
        )
        return measure(fixes_m) - observed

    prior = Gaussian(_ASSUMED.copy(), np.diag(_PRIOR_SIGMAS**2))
    prior.mean[_HOUR_INDICES] = [
        HOUR_TRANSFORM.forward(hour) for hour in _guess_active_hours(series)
    ]
    start = Gaussian(prior.mean, prior.covariance / 9)
    free, _ = fit_posterior(prior, start, errors_at, _FREE_ROUNDS, rng)

    start = free
    for index in sorted(range(len(PARAMETERS)), key=lambda i: (i in _HOUR_INDICES, -free.sigma[i])):
        has_no_effect = index in _HOUR_INDICES and not prior.sigma[_RHYTHM_INDICES].any()
        if has_no_effect or is_unidentified(index, start, PARAMETERS):
            prior, start = (each.conditional(index, _ASSUMED[index]) for each in (prior, start))
    final, misfit = fit_posterior(prior, start, errors_at, _FINAL_ROUNDS, rng)
    return tabulate_estimates(PARAMETERS, free, final, prior.sigma == 0), misfit


def tabulate_estimates(
    parameters: Mapping[str, Parameter],
    free: Gaussian,
    final: Gaussian,
    is_fixed: NDArray[np.bool],
) -> pd.DataFrame:
    """Return the table of estimates, from the fits before and after some were fixed as assumed."""
    # Widths come from the free fit: to assume one parameter makes us no surer of another.
    half_width = _Z_95 * np.maximum(free.sigma, final.sigma)
    sides = {"estimate": 0, "low": -1, "high": 1}
    table = pd.DataFrame(
        {
            name: inverse_transform(final.mean + s * half_width, parameters)
            for name, s in sides.items()
        }
    )
    table = table.map(lambda value: float(f"{value:.3g}"))
    table.loc[is_fixed, "estimate"] = np.array([each.assumed for each in parameters.values()])[
        is_fixed
    ]
    table.loc[is_fixed, ["low", "high"]] = np.nan
    table["status"] = np.select(
        [is_fixed, half_width > _Z_95 * _ROUGH_SIGMA], [ASSUMED, ROUGH], FITTED
    )
    return table


def fit_posterior(
    prior: Gaussian,
    start: Gaussian,
    errors_at: Callable[[Floats], Floats],
    rounds: int,
    rng: np.random.Generator,
    tolerance: Floats | float = 0.0,
) -> tuple[Gaussian, float]:
    """Return the posterior, and the misfit: about 1 if chance explains the residuals.

    The method is iterated posterior linearisation, since a noisy simulator has no derivatives. Each
    round draws parameters from the present posterior, regresses their statistics on them, and
    solves that linear model with the prior. The regression's residuals estimate the noise, and so
    give the weights. `errors_at` simulates once, and gives the statistics less the real ones.
    `tolerance` is the σ by which each statistic may differ, beyond that noise.
    """
    free = prior.sigma > 0
    block = np.ix_(free, free)
    mean, covariance = start.mean.copy(), start.covariance.copy()
    draws: list[Floats] = []
    errors: list[Floats] = []
    for number in range(rounds):
        new = np.tile(mean, (DRAWS_PER_ROUND, 1))
        new[:, free] = rng.multivariate_normal(
            mean[free], _DRAW_SCALE**2 * covariance[block], DRAWS_PER_ROUND, method="cholesky"
        )
        draws.extend(new)
        errors.extend(map(errors_at, new))
        recent = slice(DRAWS_PER_ROUND * max(number // 2, number - _POOLED_ROUNDS + 1), None)
        offsets = (np.array(draws[recent]) - mean)[:, free]
        information, gradient, misfit = _linearise(offsets, np.array(errors[recent]), tolerance)

        prior_information = np.linalg.inv(prior.covariance[block])
        covariance[block] = np.linalg.inv(information + prior_information)
        gradient += prior_information @ (prior.mean - mean)[free]
        mean[free] += _DAMPING * covariance[block] @ gradient
    return Gaussian(mean, covariance), misfit


def _linearise(
    offsets: Floats, errors: Floats, tolerance: Floats | float
) -> tuple[Floats, Floats, float]:
    """Return the log-likelihood's information and gradient at zero offset, and the misfit."""
    varies = errors.std(axis=0) > 1e-9  # drops NaN too
    errors, slack = errors[:, varies], (tolerance * np.ones(len(varies)))[varies] ** 2
    design = np.column_stack([np.ones(len(offsets)), offsets])
    fitted = np.linalg.solve(design.T @ design, design.T @ errors)
    centre, slopes = fitted[0], fitted[1:]
    noise = np.cov((errors - design @ fitted).T, ddof=len(fitted))
    weights = np.linalg.inv((1 - _SHRINKAGE) * noise + np.diag(_SHRINKAGE * np.diag(noise) + slack))
    information, gradient = slopes @ weights @ slopes.T, -slopes @ weights @ centre

    # Where no parameters could explain the data, trust the data that much less.
    residual = centre + np.linalg.lstsq(information, gradient)[0] @ slopes
    misfit = float(residual @ weights @ residual) / max(len(residual) - len(slopes), 1)
    return information / max(misfit, 1), gradient / max(misfit, 1), misfit


def is_unidentified(index: int, posterior: Gaussian, parameters: Mapping[str, Parameter]) -> bool:
    """A poorly identified parameter keeps its assumed value, unless the data rule that out."""
    assumed, transform, prior_sigma = list(parameters.values())[index]
    sigma, off_by = posterior.sigma[index], abs(posterior.mean[index] - transform.forward(assumed))
    return bool(
        sigma > _UNIDENTIFIED_SHARE * prior_sigma
        or (sigma > _ROUGH_SIGMA and off_by < _Z_95 * sigma)
    )


def _guess_active_hours(series: FixSeries) -> tuple[int, int]:
    """Guess the active day: the run of hours that most stands out, whatever the clock."""
    steps = series.steps(series.positions_m)
    excess = np.bincount(steps["hour"], steps["step_m"].rank(pct=True) - 0.5, 24)
    total = np.cumsum(np.r_[0, excess, excess])
    spans = [(start, start + hours) for start in range(24) for hours in range(4, 21)]
    start, end = max(spans, key=lambda span: total[span[1]] - total[span[0]])
    return start, end % 24
