"""The GPS errors that a calibration starts from, and their statistics."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Floats = NDArray[np.float64]

_LONGEST_TRACKING_GAP_S = 10.0  # assumed: a logger sleeps between fixes that are further apart
_LAGS = 40
_MIN_PAIRS = 10


@dataclass(frozen=True, eq=False)
class ErrorSample:
    """Errors with no times."""

    name: str
    error_m: Floats  # distance from the true position

    @property
    def slept(self) -> bool:
        """Whether the receiver is known to have slept between these fixes."""
        return False


class Autocorrelation(NamedTuple):
    """How alike two errors are, by the time between them."""

    lag_s: Floats
    correlation: Floats


@dataclass(frozen=True, eq=False)
class StationaryLog(ErrorSample):
    """The errors of one receiver at rest, in order of time."""

    bearing_rad: Floats
    time_s: Floats

    @functools.cached_property
    def interval_s(self) -> float:
        """The usual time between fixes."""
        return float(np.median(np.diff(self.time_s)))

    @property
    def slept(self) -> bool:
        """Whether the receiver is taken to have slept between these fixes."""
        return self.interval_s > _LONGEST_TRACKING_GAP_S

    @property
    def lateness_s(self) -> float:
        """How much longer the usual fix took to come than the quickest ones did."""
        return self.interval_s - float(np.quantile(np.diff(self.time_s), 0.01))

    @functools.cached_property
    def autocorrelation(self) -> Autocorrelation:
        """That of the errors once ranks have made them Gaussian, as the model's state is."""
        share = (stats.rankdata(self.error_m) - 0.5) / len(self.error_m)
        scores = stats.rayleigh.ppf(share) * np.exp(1j * self.bearing_rad) * (self.error_m > 0)
        points = []
        for steps in np.unique(np.geomspace(1, len(scores) / 4, _LAGS).round()):
            early, late = self._pairs(steps)
            if len(early) >= _MIN_PAIRS:
                a, b = scores[early], scores[late]
                if size := np.sqrt(_dot(a, a) * _dot(b, b)):
                    lag_s = np.mean(self.time_s[late] - self.time_s[early])
                    points.append((lag_s, _dot(a, b) / size))
        return Autocorrelation(*np.reshape(points, (-1, 2)).T)

    def _pairs(self, steps: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Match fixes by time, not by row: real logs have holes."""
        late, beyond = (
            np.searchsorted(self.time_s, self.time_s + (steps + half) * self.interval_s)
            for half in (-0.5, 0.5)
        )
        early = np.flatnonzero(late < beyond)
        return early, late[early]


def _dot(a: NDArray[np.complex128], b: NDArray[np.complex128]) -> float:
    # np.vdot starts BLAS threads, which cost more than the sum does on a busy machine.
    return float(np.sum(a.real * b.real + a.imag * b.imag))
