"""Estimate a herd's parameters from a logbook, and find those that it cannot fix."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from herdtag.trial.herd.logbook import Logbook
from herdtag.trial.herd.parameters import HOUR, PARAMETERS, error_of, herd_of, values_at
from herdtag.trial.herd.replay import replay
from herdtag.trial.herd.search import DRAWS, Belief, Floats, search
from herdtag.trial.herd.statistics import Statistics

FITTED, ROUGH, ASSUMED = "fitted", "rough", "assumed"

_FREE_ROUNDS, _FINAL_ROUNDS = 10, 6
SIMULATIONS = DRAWS * (_FREE_ROUNDS + _FINAL_ROUNDS)
_MOST_DAYS, _MOST_FIXES = 120, 30_000  # in one simulation, which bounds the time of a fit
_Z_95 = 1.96
_LOOSE = np.log(2) / _Z_95  # the σ of an interval that spans a factor of two each way
_UNTAUGHT = 0.7  # the data leave this much of the prior's σ

_ASSUMED = np.array([each.scale.of_value(each.assumed) for each in PARAMETERS.values()])
_DOUBT = np.array([each.doubt for each in PARAMETERS.values()])
_HOURS = [list(PARAMETERS).index(name) for name in ("day_start_h", "day_end_h")]
_RHYTHM = [list(PARAMETERS).index(name) for name in ("night_activity", "midday_activity")]


def estimate(logbook: Logbook, advance: Callable[[int], None]) -> tuple[pd.DataFrame, float]:
    """Return each parameter's `estimate`, `low`, `high` and `status`, and the misfit.

    `advance(1)` is called after each simulation.
    """
    rng = np.random.default_rng(1)
    observed = Statistics(logbook, logbook)(logbook.positions_m)
    retraced = logbook.spread_days(_MOST_DAYS, _MOST_FIXES)
    measure = Statistics(retraced, logbook)

    def errors_at(scaled: Floats) -> Floats:
        values, seed = values_at(scaled), int(rng.integers(2**32))
        advance(1)
        fixes_m = replay(herd_of(values), error_of(values), retraced.clock_ms, seed)
        return measure(fixes_m) - observed

    prior = Belief(_ASSUMED.copy(), np.diag(_DOUBT**2))
    prior.mean[_HOURS] = [HOUR.of_value(hour) for hour in _busy_hours(logbook)]
    start = Belief(prior.mean, prior.covariance / 9)
    free, _ = search(prior, start, errors_at, _FREE_ROUNDS, rng)

    start = free
    for index in sorted(range(len(PARAMETERS)), key=lambda i: (i in _HOURS, -free.sigma[i])):
        has_no_effect = index in _HOURS and not prior.sigma[_RHYTHM].any()
        if has_no_effect or _cannot_fix(index, start):
            prior, start = (each.given(index, _ASSUMED[index]) for each in (prior, start))
    final, misfit = search(prior, start, errors_at, _FINAL_ROUNDS, rng)

    # Widths come from the free fit: to assume one parameter makes us no surer of another.
    half_width = _Z_95 * np.maximum(free.sigma, final.sigma)
    sides = {"estimate": 0, "low": -1, "high": 1}
    table = pd.DataFrame(
        {name: values_at(final.mean + s * half_width) for name, s in sides.items()}
    )
    table = table.map(lambda value: float(f"{value:.3g}"))
    held = prior.sigma == 0
    table.loc[held, "estimate"] = np.array([each.assumed for each in PARAMETERS.values()])[held]
    table.loc[held, ["low", "high"]] = np.nan
    table["status"] = np.select([held, half_width > _Z_95 * _LOOSE], [ASSUMED, ROUGH], FITTED)
    return table, misfit


def _cannot_fix(index: int, belief: Belief) -> bool:
    """A loose parameter keeps its assumed value, unless the data rule that out."""
    sigma, off_by = belief.sigma[index], abs(belief.mean[index] - _ASSUMED[index])
    return bool(sigma > _UNTAUGHT * _DOUBT[index] or (sigma > _LOOSE and off_by < _Z_95 * sigma))


def _busy_hours(logbook: Logbook) -> tuple[int, int]:
    """Guess her day: the run of hours that most stands out, whatever the clock."""
    steps = logbook.steps(logbook.positions_m)
    excess = np.bincount(steps["hour"], steps["step_m"].rank(pct=True) - 0.5, 24)
    total = np.cumsum(np.r_[0, excess, excess])
    spans = [(start, start + hours) for start in range(24) for hours in range(4, 21)]
    start, end = max(spans, key=lambda span: total[span[1]] - total[span[0]])
    return start, end % 24
