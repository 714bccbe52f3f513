"""The shapes that p(n) may have, as functions of their parameters."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from scipy.interpolate import BSpline

from herdtag.trial.response.counts import Recovery
from herdtag.trial.response.optimizer import Floats

EPSILON = 1e-6
P_INITIAL, P_ASYMPTOTE, LOG_TAU, GAIN, LOG_LEARNING_TAU = range(5)

_PROBABILITY = (EPSILON, 1 - EPSILON)
_MAX_TAU_FACTOR = 10  # a curve this much slower than the log is long is a straight line
_TAU_STARTS = 5
_MAX_GAIN = 3.0  # over 1, since habituation takes most of a slow gain away

_EVEN_BURSTS = 30  # knots are about evenly spaced up to this n, and evenly in log n after it
_KNOT_SPACING = 0.18
_MAX_SPLINE_PIECES = 14
_TABLE_POINTS = 40


class Shape(ABC):
    """A family of curves."""

    name: ClassVar[str]
    bounds: Floats
    has_tau: ClassVar[bool] = False
    """Whether the parameters begin with p_initial, p_asymptote and log tau."""
    recovery: Recovery | None = None
    penalty: Floats | None = None
    """A matrix, half of whose quadratic form is added to the cost."""

    @abstractmethod
    def evaluate(self, parameters: Floats, n: Floats) -> tuple[Floats, Floats]:
        """Return p(n), and its derivative with respect to each parameter."""

    @abstractmethod
    def starts(self, p: float) -> list[list[float]]:
        """Return parameters to search from, given the mean chance of responding."""

    @abstractmethod
    def settings(self, parameters: Floats) -> dict[str, Any]:
        """Return the `response.*` keys that give this curve."""


class Flat(Shape):
    """No change with n."""

    name = "flat"
    bounds = np.array([_PROBABILITY])

    def evaluate(self, parameters: Floats, n: Floats) -> tuple[Floats, Floats]:
        return np.full(len(n), parameters[0]), np.ones((1, len(n)))

    def starts(self, p: float) -> list[list[float]]:
        return [[p]]

    def settings(self, parameters: Floats) -> dict[str, Any]:
        return dict.fromkeys(("p_initial", "p_asymptote"), _rounded(parameters[0]))


class Exponential(Shape):
    """A steady approach from p_initial to p_asymptote."""

    name = "exponential"
    has_tau = True

    def __init__(self, last_n: float) -> None:
        max_log_tau = np.log(_MAX_TAU_FACTOR * max(last_n, 1))
        self.bounds = np.array([_PROBABILITY, _PROBABILITY, (0, max_log_tau)])

    def evaluate(self, parameters: Floats, n: Floats) -> tuple[Floats, Floats]:
        p_initial, p_asymptote, log_tau = parameters
        n_over_tau = n / np.exp(log_tau)
        decay = np.exp(-n_over_tau)
        excess = (p_initial - p_asymptote) * decay
        return p_asymptote + excess, np.array([decay, 1 - decay, excess * n_over_tau])

    def starts(self, p: float) -> list[list[float]]:
        # Given tau the curve is linear in its two ends, so only tau needs a search.
        shortest, longest = self.bounds[LOG_TAU]
        log_taus = np.linspace(shortest, longest, _TAU_STARTS, endpoint=False)
        return [[p, p, log_tau] for log_tau in log_taus]

    def settings(self, parameters: Floats) -> dict[str, Any]:
        return {
            "p_initial": _rounded(parameters[P_INITIAL]),
            "p_asymptote": _rounded(parameters[P_ASYMPTOTE]),
            "tau_bursts": _from_log(parameters[LOG_TAU]),
        }


class Learning(Exponential):
    """The exponential, plus a gain that builds up with n and habituates like the rest."""

    name = "learning"

    def __init__(self, last_n: float) -> None:
        super().__init__(last_n)
        self._last_n = max(last_n, 8)
        self.bounds = np.vstack([self.bounds, (0, _MAX_GAIN), (0, np.log(self._last_n))])

    def evaluate(self, parameters: Floats, n: Floats) -> tuple[Floats, Floats]:
        p, slopes = super().evaluate(parameters[:GAIN], n)
        gain, decay = parameters[GAIN], slopes[P_INITIAL]
        n_over_tau = n / np.exp(parameters[LOG_LEARNING_TAU])
        learnt = -np.expm1(-n_over_tau) * decay
        slopes[LOG_TAU] += gain * learnt * n / np.exp(parameters[LOG_TAU])
        slopes = np.vstack([slopes, learnt, gain * (learnt - decay) * n_over_tau])
        p = p + gain * learnt
        return np.minimum(p, 1 - EPSILON), slopes * (p <= 1 - EPSILON)

    def starts(self, p: float) -> list[list[float]]:
        taus = np.geomspace(4, 2 * self._last_n, 4)
        return [[0.8 * p, 0.8 * p, np.log(tau), 0.2 * (1 - p), np.log(tau) / 2] for tau in taus]

    def settings(self, parameters: Floats) -> dict[str, Any]:
        return super().settings(parameters) | {
            "learning_gain": _rounded(parameters[GAIN]),
            "learning_tau_bursts": _from_log(parameters[LOG_LEARNING_TAU]),
        }


class Recovering(Exponential):
    """The exponential, in the bursts that have not worn off at one given pace of recovery.

    It starts no lower than `mean_p`, so it cannot rise.
    """

    name = "recovery"
    recovery: Recovery

    def __init__(self, recovery: Recovery, n: Floats, mean_p: float) -> None:
        super().__init__(n.max())
        self.bounds[P_INITIAL, 0] = min(mean_p, 0.99)
        self.recovery, self._typical_n = recovery, max(n.mean(), 1)

    def starts(self, p: float) -> list[list[float]]:
        return [[p, p, np.log(self._typical_n) / 2]]

    def settings(self, parameters: Floats) -> dict[str, Any]:
        return super().settings(parameters) | {
            "recovery_h": _from_log(np.log(self.recovery.recovery_h), limit=np.inf),
            "overnight_recovery": _rounded(self.recovery.overnight_recovery),
        }


class Smooth(Shape):
    """A P-spline: cubic B-splines whose second differences are penalised. Flat beyond the log."""

    name = "smooth"

    def __init__(self, first_n: float, last_n: float, stiffness: float) -> None:
        self._ends = np.log1p(np.array([first_n, max(last_n, first_n + 1)]) / _EVEN_BURSTS)
        pieces = int(np.clip(np.ptp(self._ends) / _KNOT_SPACING, 4, _MAX_SPLINE_PIECES))
        knots = self._ends[0] + np.arange(-3, pieces + 4) * np.ptp(self._ends) / pieces
        identity = np.eye(pieces + 3)
        self._basis = BSpline(knots, identity, 3)
        differences = np.diff(identity, 2, axis=0)
        self.penalty = stiffness * differences.T @ differences
        self.bounds = np.tile(_PROBABILITY, (len(identity), 1))
        table_n = _EVEN_BURSTS * np.expm1(np.linspace(self._ends[0], self._ends[1], _TABLE_POINTS))
        self._table_n = np.unique(table_n.round())

    def evaluate(self, parameters: Floats, n: Floats) -> tuple[Floats, Floats]:
        basis = self._basis(np.log1p(n / _EVEN_BURSTS).clip(*self._ends))
        return basis @ parameters, basis.T

    def starts(self, p: float) -> list[list[float]]:
        return [[p] * len(self.bounds)]

    def settings(self, parameters: Floats) -> dict[str, Any]:
        table_p = self.evaluate(parameters, self._table_n)[0]
        return {"table_n": self._table_n.tolist(), "table_p": table_p.round(4).tolist()}


def _rounded(value: float) -> float:
    return round(float(value), 4)


def _from_log(log_value: float, limit: float = 1e6) -> float:
    return min(float(f"{np.exp(log_value):.4g}"), limit)
