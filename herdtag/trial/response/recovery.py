"""Fit habituation with recovery: search for the pace at which bursts wear off.

Chance turns also change with recent bursts, real or sham, because a cow that lingers at the fence
moves differently from one that has just arrived. That would pass for recovery, so only what real
bursts show beyond the shams counts as evidence for it.
"""

import dataclasses
import functools

import numpy as np

from herdtag.trial.response.counts import Recovery
from herdtag.trial.response.curve import CurveFit
from herdtag.trial.response.likelihood import Likelihood
from herdtag.trial.response.optimizer import BoundedOptimizer, Floats
from herdtag.trial.response.residuals import Residuals
from herdtag.trial.response.shapes import Recovering

_MIN_RECOVERY_H = 0.25
_MIN_OVERNIGHT_RECOVERY = 0.05
_MAX_BISECTIONS = 5
_OUT_OF_REACH_AIC = 24.0
_SCREENING_BINS = 5


class RecoveryFit(CurveFit):
    """The likeliest curve at one pace of recovery, with an AIC that compares with other shapes'."""

    shape: Recovering

    def __init__(self, shape: Recovering, exponential: CurveFit, near: CurveFit) -> None:
        super().__init__(exponential.model, shape, near)
        self._exponential = exponential

    @functools.cached_property
    def curve_dof(self) -> float:
        """The exponential's parameters, the pace, and for recovery overnight, the night's hour."""
        return len(self.shape.bounds) + (2 if self.shape.recovery.overnight_recovery else 1)

    @property
    def deviance(self) -> float:
        """Twice the negative log-likelihood, without the gain that is due to chance turns."""
        return super().deviance + self._gain_without_recovery

    @functools.cached_property
    def _gain_without_recovery(self) -> float:
        """The deviance that the exponential would save, given the same terms for chance turns."""
        recent, counts = self.likelihood.recent, self.likelihood.counts
        if not (added := range(recent.start, recent.stop)):
            return 0.0
        counts = dataclasses.replace(counts, n=counts.lifetime_n)
        likelihood = Likelihood(self.model, self._exponential.shape, counts)
        start = np.insert(self._exponential.best.x, recent.start, np.zeros(len(added)))
        optimizer = BoundedOptimizer(likelihood.cost, likelihood.bounds, self._interior(start))
        without = optimizer.minimise([start], dict.fromkeys(added, 0.0))
        return 2 * (without.cost - optimizer.minimise([without.x]).cost)


def fit_recovery(
    exponential: CurveFit, mean_p: float, *, is_forced: bool
) -> tuple[list[CurveFit], Floats]:
    """Return fits at several paces, and how much of the range of log pace each stands for.

    If the most promising pace does no better than the exponential, no more are tried.
    """
    bursts, residuals = exponential.model.bursts, Residuals(exponential)
    night_h = _find_night_h(exponential, residuals)
    fits: dict[Recovery, CurveFit] = {}

    def steadily(log_hours: float) -> Recovery:
        return Recovery(recovery_h=np.exp(log_hours))

    def overnight(log_share: float) -> Recovery:
        return Recovery(overnight_recovery=np.exp(log_share), night_h=night_h)

    def misfit(recovery: Recovery) -> float:
        return float((residuals.by_recent_n(_SCREENING_BINS, recovery)["z"] ** 2 - 1).sum())

    def fit_at(recovery: Recovery) -> CurveFit:
        if recovery not in fits:
            shape = Recovering(recovery, bursts.unrecovered(recovery), mean_p)
            near = min([exponential, *fits.values()], key=lambda fit: fit.aic)
            fits[recovery] = RecoveryFit(shape, exponential, near)
        return fits[recovery]

    grids = {
        steadily: np.linspace(np.log(_MIN_RECOVERY_H), np.log(max(2 * bursts.span_h, 24)), 5),
        overnight: np.linspace(np.log(_MIN_OVERNIGHT_RECOVERY), 0, 3),
    }
    first = fit_at(max((pace(x) for pace, grid in grids.items() for x in grid), key=misfit))
    if first.aic > exponential.aic and not is_forced:
        return [first], np.ones(1)

    tried, widths = [], []
    for pace, grid in grids.items():
        for _ in range(_MAX_BISECTIONS):
            aics = np.array([fit_at(pace(x)).aic for x in grid])
            # Bisection can hardly gain more than the AIC rises from the best to its neighbours.
            hope = aics.min() - np.ptp(aics[max(aics.argmin() - 1, 0) : aics.argmin() + 2])
            lowest = min(fit.aic for fit in fits.values())
            if max(aics.min() - first.aic, hope - lowest) > _OUT_OF_REACH_AIC:
                break
            grid = _bisect_round_best(grid, aics)
        tried += [pace(x) for x in grid]
        widths.append(np.gradient(grid))
    return [fit_at(recovery) for recovery in tried], np.concatenate(widths)


def _bisect_round_best(grid: Floats, aics: Floats) -> Floats:
    """Add a point halfway from the best to each neighbour that is clearly worse."""
    best = aics.argmin()
    is_worse_neighbour = (np.abs(np.arange(len(grid)) - best) == 1) & (aics > aics[best] + 2)
    return np.union1d(grid, (grid[is_worse_neighbour] + grid[best]) / 2)


def _find_night_h(exponential: CurveFit, residuals: Residuals) -> float:
    """Return the hour from which a day's bursts best explain the exponential's residuals.

    A log's times seldom say when it is night on the farm.
    """

    def explained(hour: int) -> float:
        today = exponential.model.bursts.unrecovered(Recovery(overnight_recovery=1, night_h=hour))
        bin_ = np.log2(1 + today).astype(int)
        return float((np.bincount(bin_, residuals.excess) ** 2 / (np.bincount(bin_) + 1)).sum())

    return max(range(24), key=explained)
