"""The model's error in closed form, and the parameters that give it a sample's figures."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from herdtag.sim.gps import GpsModel
from herdtag.trial.gps_samples import Floats, StationaryLog

MATCHED_SHARES = (0.5, 0.95)
_TAUS_S = np.geomspace(0.1, 1e6, 3000)  # half a percent apart


def quantile_m(share: ArrayLike, sigma_m: float, tail: float) -> Floats:
    """Return the distance within which this share of good fixes falls.

    >>> quantile_m([0.5, 0.95], *GpsModel().spread()).round(1)
    array([2.5, 5.2])
    """
    gaussian_squared = -2 * np.log1p(-np.asarray(share, float))
    return np.asarray(sigma_m * np.sqrt(gaussian_squared * special.exprel(tail * gaussian_squared)))


def correlation(lag_s: Floats, gps: GpsModel, *, slept: bool) -> Floats:
    """Return the autocorrelation of the Gaussian error. What sleep adds is new at each fix."""
    lasting = (gps.sigma_m / gps.spread(slept=slept)[0]) ** 2
    return lasting * np.exp(-lag_s / gps.tau_s)


def fit_spread(error_m: Floats) -> tuple[float, float]:
    """Return the scale in metres and the tail that give these errors' median and 95th percentile.

    Quantiles, unlike a likelihood, are not led astray by rounded positions or a few wild fixes.
    """
    wanted_m = np.quantile(error_m, MATCHED_SHARES)

    def log_scales(tail: float) -> Floats:
        return np.asarray(np.log(wanted_m / quantile_m(MATCHED_SHARES, 1, tail)))

    # Where no tail makes the two scales agree, the nearest does, and they share the misfit.
    best = optimize.minimize_scalar(lambda tail: np.ptp(log_scales(tail)), bounds=(0, 1))
    tail = round(float(best.x), 3)
    return math.exp(log_scales(tail).mean()), tail


def fit_tau_s(logs: Sequence[StationaryLog]) -> float:
    """Return the correlation time whose decay is nearest to the logs', by least squares."""
    lag_s, seen = np.hstack([log.autocorrelation for log in logs])
    misfit = np.square(np.exp(-lag_s / _TAUS_S[:, None]) - seen).sum(axis=1)
    return float(_TAUS_S[misfit.argmin()])
