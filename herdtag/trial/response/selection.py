"""Fit each shape, choose among them, and pool the uncertainty of those that the log allows."""

import functools
from collections.abc import Callable, Collection, Sequence

import numpy as np
from scipy import special

from herdtag.trial.response import AIC_MARGIN
from herdtag.trial.response.counts import Recovery
from herdtag.trial.response.curve import ALPHA, CurveFit, Interval
from herdtag.trial.response.likelihood import ANIMAL_SD, Model
from herdtag.trial.response.optimizer import Floats
from herdtag.trial.response.recovery import fit_recovery
from herdtag.trial.response.residuals import Residuals
from herdtag.trial.response.shapes import Exponential, Flat, Learning, Smooth

REJECTION_P = 0.01

_COMPLEXITY = {"flat": 0, "exponential": 0, "learning": 1, "recovery": 1, "smooth": 2}
_MIN_SHARE_OF_DRAWS = 0.05
_STIFFNESSES = (2e4, 1500, 150, 25, 4)  # of the spline: from nearly straight to nearly free


class Candidate:
    """One shape's fits, at each stiffness of the spline or pace of recovery that was tried.

    `widths` is how much of that setting's range each fit stands for. `p_values` are those of any
    tests of the shape besides its residuals'.
    """

    def __init__(
        self, fits: list[CurveFit], widths: Floats | float = 1.0, p_values: Sequence[float] = ()
    ) -> None:
        self._p_values = p_values
        self.fits, self.best = fits, min(fits, key=lambda fit: fit.aic)
        self.name = self.best.shape.name
        self.weights = special.softmax(np.log(widths) - np.array([fit.aic for fit in fits]) / 2)

    @functools.cached_property
    def residuals(self) -> Residuals:
        """Those of the best fit."""
        return Residuals(self.best)

    @functools.cached_property
    def lack_of_fit_p(self) -> float:
        """The least p-value of the tests, with Šidák's correction. NaN for too short a log."""
        p_values = [*self.residuals.pearson_p_values(), *self._p_values]
        return float(special.bdtrc(0, len(p_values), min(p_values))) if p_values else np.nan

    def interval(self, pace: str) -> Interval:
        """Return the profile interval of `recovery_h` or `overnight_recovery`, between the fits."""
        tried = {getattr(fit.shape.recovery, pace): fit.deviance for fit in self.fits}
        values = np.array(sorted(tried.keys() - {getattr(Recovery(), pace)}))
        best = getattr(self.best.shape.recovery, pace)
        z = np.sqrt([max(tried[value] - self.best.deviance, 0) for value in values])
        signed_z = np.maximum.accumulate(z * np.sign(values - best))
        ends = np.interp([-self.best.z, self.best.z], signed_z, np.log(values))
        return Interval(*np.exp(ends).tolist())

    @property
    def is_rejected(self) -> bool:
        """Whether the log shows the shape to be wrong."""
        return self.lack_of_fit_p < REJECTION_P


class Selection:
    """The shapes that were asked for, fitted to one log, and the one chosen."""

    def __init__(self, model: Model, shapes: Collection[str]) -> None:
        self.is_forced = len(shapes) == 1
        rough = CurveFit(model, Flat())
        self.model = model._replace(animal_sd=rough.best.x[ANIMAL_SD])
        self._fit_simplest(rough)
        if self._p_flat(self.exponential) < ALPHA and not self._falls(self.exponential):
            # Where a log ends on a turn, allowing for exposure can fake a rise.
            self.model = self.model._replace(uses_exposure=False)
            self._fit_simplest(rough)

        fitters: dict[str, Callable[[], Candidate]] = {
            "flat": lambda: Candidate([self.flat], p_values=[self._p_flat(self.exponential)]),
            "exponential": lambda: Candidate([self.exponential]),
            "learning": self._fit_learning,
            "recovery": self._fit_recovery,
            "smooth": self._fit_smooth,
        }
        self.candidates = {name: fit() for name, fit in fitters.items() if name in shapes}
        self.chosen = self._choose()
        self.best = self.chosen.best

    @property
    def p_flat(self) -> float:
        """The p-value of a flat curve, against the one chosen or else the exponential."""
        return self._p_flat(self.exponential if self.best is self.flat else self.best)

    @property
    def for_intervals(self) -> Candidate:
        """The shape chosen; but a flat line may hide a fall, so for that the exponential."""
        if self.best is self.flat:
            return self.candidates.get("exponential", self.chosen)
        return self.chosen

    def draws(self, count: int) -> list[tuple[CurveFit, Floats]]:
        """Return fits with parameters drawn for them, sharing the shapes by Akaike's weights."""
        rng = np.random.default_rng(0)
        own = self.for_intervals
        rivals = [c for c in self.candidates.values() if c is not own and c.name != "flat"]
        own_aic = min(own.best.aic, self.best.aic) - AIC_MARGIN * (_COMPLEXITY[own.name] == 0)
        shares = special.softmax(np.array([own_aic, *(each.best.aic for each in rivals)]) / -2)
        shares[1:][shares[1:] < _MIN_SHARE_OF_DRAWS] = 0

        drawn: list[tuple[CurveFit, Floats]] = []
        for candidate, share in zip([own, *rivals], shares / shares.sum(), strict=True):
            weights = candidate.weights * (candidate.weights > candidate.weights.max() / 50)
            counts = rng.multinomial(round(share * count), weights / weights.sum())
            for fit, number in zip(candidate.fits, counts, strict=True):
                if number:
                    drawn += [(fit, parameters) for parameters in fit.draws(number, rng)]
        return [drawn[index] for index in rng.permutation(len(drawn))]

    def _choose(self) -> Candidate:
        """Return the simplest shape that is not clearly beaten, and if possible not rejected."""
        running = dict(self.candidates)
        if {"flat", "exponential"} <= running.keys():
            del running["flat" if self._p_flat(self.exponential) < ALPHA else "exponential"]
        lowest_aic = min(each.best.aic for each in running.values())
        unbeaten = [each for each in running.values() if each.best.aic <= lowest_aic + AIC_MARGIN]
        return min(unbeaten, key=lambda c: (c.is_rejected, _COMPLEXITY[c.name], c.best.aic))

    def _p_flat(self, fit: CurveFit) -> float:
        """A flat curve has no tau, so counting every parameter is safe."""
        gain = max(self.flat.deviance - fit.deviance, 0)
        return float(special.chdtrc(max(fit.curve_dof - 1, 1), gain))

    @staticmethod
    def _falls(fit: CurveFit) -> bool:
        first, last = fit(np.array([0, 1e9]))
        return bool(first > last)

    def _fit_simplest(self, near: CurveFit) -> None:
        self.flat = CurveFit(self.model, Flat(), near)
        self.exponential = CurveFit(self.model, Exponential(self.model.bursts.n.max()), self.flat)

    def _fit_learning(self) -> Candidate:
        shape = Learning(self.model.bursts.n.max())
        return Candidate([CurveFit(self.model, shape, self.exponential)])

    def _fit_smooth(self) -> Candidate:
        n, fits = self.model.bursts.n, [self.exponential]
        for stiffness in _STIFFNESSES:
            fits.append(CurveFit(self.model, Smooth(n.min(), n.max(), stiffness), fits[-1]))
        smooth = Candidate(fits[1:])
        # Smoothing rounds off a real bend, so honest intervals come from a freer spline.
        smooth.weights = np.array([0, *smooth.weights[:-2], smooth.weights[-2:].sum()])
        return smooth

    def _fit_recovery(self) -> Candidate:
        mean_p = float(self.flat(np.zeros(1))[0])
        return Candidate(*fit_recovery(self.exponential, mean_p, is_forced=self.is_forced))
