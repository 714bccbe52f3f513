"""Fit a `GpsModel` to measured errors, and compare the two."""

import functools
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, special, stats

from herdtag.errors import InputError
from herdtag.preset_files import write_preset
from herdtag.sim.gps import GpsModel

Floats = NDArray[np.float64]

_MAX_TRACKING_GAP_S = 10.0  # assumed: a logger sleeps between fixes that are further apart
_LAGS = 40
_MIN_PAIRS = 10

MATCHED_SHARES = (0.5, 0.95)
_TAU_GRID_S = np.geomspace(0.1, 1e6, 3000)  # half a percent apart

_MAX_MISFIT = 0.1
_MAX_DELAY_S = 60  # gaps that vary by more are the schedule's doing, not the receiver's
_MIN_TAUS_LOGGED = 20  # in a shorter log, the median position takes up part of the error
_REPORTED_QUANTILES = {"median": 0.5, "p95": 0.95, "p99": 0.99}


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
        return self.interval_s > _MAX_TRACKING_GAP_S

    @property
    def lateness_s(self) -> float:
        """How much longer the usual fix took than the quickest ones."""
        return self.interval_s - float(np.quantile(np.diff(self.time_s), 0.01))

    @functools.cached_property
    def autocorrelation(self) -> Autocorrelation:
        """The autocorrelation of the errors' normal scores, since the model's state is Gaussian."""
        share = (stats.rankdata(self.error_m) - 0.5) / len(self.error_m)
        scores = stats.rayleigh.ppf(share) * np.exp(1j * self.bearing_rad) * (self.error_m > 0)
        points = []
        for steps in np.unique(np.geomspace(1, len(scores) / 4, _LAGS).round()):
            early, late = self._pairs(steps)
            if len(early) >= _MIN_PAIRS:
                a, b = scores[early], scores[late]
                if norm := np.sqrt(_dot(a, a) * _dot(b, b)):
                    lag_s = np.mean(self.time_s[late] - self.time_s[early])
                    points.append((lag_s, _dot(a, b) / norm))
        return Autocorrelation(*np.reshape(points, (-1, 2)).T)

    def _pairs(self, steps: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Match fixes by time, not by row: real logs have gaps."""
        late, beyond = (
            np.searchsorted(self.time_s, self.time_s + (steps + half) * self.interval_s)
            for half in (-0.5, 0.5)
        )
        early = np.flatnonzero(late < beyond)
        return early, late[early]


class Regime(NamedTuple):
    """The fixes that share one spread of error."""

    name: str
    slept: bool
    samples: Sequence[ErrorSample]

    @property
    def error_m(self) -> Floats:
        """All their errors."""
        return np.concatenate([sample.error_m for sample in self.samples])


@dataclass(frozen=True, repr=False)
class GpsFit:
    """A fitted GPS model, with the data that it was fitted to.

    Attributes
    ----------
    fitted
        The `GpsModel` keys that the data gave, and their values.
    assumed
        Keys that the data cannot give, and the values taken. Other keys keep their defaults.
    regimes
        The errors, as one regime or as two: while tracking, and after sleep.
    dropped
        How many rows of the files were left out, by reason.
    """

    fitted: Mapping[str, float]
    assumed: Mapping[str, float]
    regimes: Sequence[Regime]
    dropped: Mapping[str, int] = field(default_factory=dict)

    @property
    def model(self) -> GpsModel:
        """What `run(gps=...)` takes."""
        return GpsModel(**self.fitted, **self.assumed)

    @property
    def logs(self) -> list[StationaryLog]:
        """The samples that have times, by their interval."""
        return _stationary_logs([sample for regime in self.regimes for sample in regime.samples])

    @property
    def comparison(self) -> pd.DataFrame:
        """Quantiles of the error in the data and in the model, with a row for each regime."""
        rows = {}
        for regime in self.regimes:
            row = rows[regime.name] = {"fixes": float(len(regime.error_m))}
            spread = self.model.spread(slept=regime.slept)
            for name, share in _REPORTED_QUANTILES.items():
                row[f"data_{name}_m"] = float(np.quantile(regime.error_m, share))
                row[f"model_{name}_m"] = float(quantile_m(share, *spread))
        return pd.DataFrame.from_dict(rows, orient="index").astype({"fixes": int})

    @property
    def warnings(self) -> list[str]:
        """Reasons not to take this fit at face value."""
        found = [text for regime in self.regimes for text in _misfit_warnings(regime, self.model)]
        logged_s = sum(
            len(log.time_s) * log.interval_s for log in _stationary_logs(self.regimes[0].samples)
        )
        if "tau_s" in self.fitted and (taus := logged_s / self.model.tau_s) < _MIN_TAUS_LOGGED:
            found.append(
                f"The data span only {taus:.2g} correlation times, so sigma_m and tau_s are rough "
                "and probably too low. Log for longer."
            )
        return found

    def save(self, path: str | Path, credit: str = "") -> Path:
        """Write the YAML file that `gps=PATH` takes.

        Parameters
        ----------
        path
            The file to write.
        credit
            Whose data these are, for the file's heading.

        Returns
        -------
        Path
            That file.
        """
        paragraphs = ["Fitted by `herdtag calibrate gps`.", credit]
        for regime, row in zip(self.regimes, self.comparison.itertuples(), strict=True):
            paragraphs.append(
                f"{regime.name.capitalize()}: median {row.data_median_m:.2f} m and 95% within "
                f"{row.data_p95_m:.2f} m, over {row.fixes:,} fixes in "
                f"{', '.join(sample.name for sample in regime.samples)}."
            )
        if len(self.regimes) > 1:
            start_s = self.model.hot_start_s + self.model.wake_delay_s
            paragraphs.append(
                "Each figure holds for its own kind of fix, and a run mixes the two. A fix is after"
                f" sleep if the one before came over {start_s:g} s earlier."
            )
        assumed = ", ".join([*self.assumed, "outliers and reported accuracy (the defaults)"])
        paragraphs += [f"Assumed, not measured: {assumed}.", *self.warnings]
        comment = "\n".join(textwrap.fill(text, 98) for text in paragraphs if text)
        return write_preset(Path(path), {**self.fitted, **self.assumed}, comment)

    def __repr__(self) -> str:
        keys = [f"gps.{key}={value:g}" for key, value in self.fitted.items()]
        keys += [f"gps.{key}={value:g} (assumed)" for key, value in self.assumed.items()]
        return f"{'  '.join(keys)}\n{self.comparison.round(2).to_string()}"


def fit_gps(samples: Sequence[ErrorSample]) -> GpsFit:
    """Fit the spread of the errors and, where they have times, tau_s and the cost of sleep."""
    regimes = _split_regimes(samples)
    sigma_m, tail = _fit_regime(regimes[0])
    fitted, assumed = {"sigma_m": sigma_m, "tail": tail}, {}

    if not (logs := _stationary_logs(regimes[0].samples)):
        assumed["tau_s"] = GpsModel.tau_s
    elif (tau_s := _fit_tau_s(logs)) >= logs[0].interval_s / 2:
        fitted["tau_s"] = tau_s
    else:  # fixes too far apart to share an error still set a limit to tau_s
        assumed["tau_s"] = min(GpsModel.tau_s, logs[0].interval_s / 2)

    if len(regimes) > 1:
        slept_sigma_m, wake_tail = _fit_regime(regimes[1])
        fitted |= {"wake_sigma_m": math.sqrt(slept_sigma_m**2 - sigma_m**2), "wake_tail": wake_tail}

    logs = _stationary_logs(samples)
    if delays_s := [log.lateness_s for log in logs if log.slept and log.lateness_s <= _MAX_DELAY_S]:
        fitted["wake_delay_s"] = float(np.median(delays_s))
    if delays_s or len(regimes) > 1:
        # The model's receiver must stay on through the gaps that the real one stayed on through.
        awake_s = max((log.interval_s for log in logs if not log.slept), default=0)
        needed_s = math.ceil(awake_s - fitted.get("wake_delay_s", 0))
        assumed["hot_start_s"] = max(GpsModel.hot_start_s, needed_s)
    return GpsFit(_round_values(fitted), _round_values(assumed), regimes)


def quantile_m(share: ArrayLike, sigma_m: float, tail: float) -> Floats:
    """Return the distance within which this share of good fixes falls.

    >>> quantile_m([0.5, 0.95], *GpsModel().spread()).round(1)
    array([2.5, 5.2])
    """
    gaussian_squared = -2 * np.log1p(-np.asarray(share, float))
    return np.asarray(sigma_m * np.sqrt(gaussian_squared * special.exprel(tail * gaussian_squared)))


def model_autocorrelation(lag_s: Floats, gps: GpsModel, *, slept: bool) -> Floats:
    """Return the autocorrelation of the Gaussian error. What sleep adds is new at each fix."""
    correlated_share = (gps.sigma_m / gps.spread(slept=slept)[0]) ** 2
    return correlated_share * np.exp(-lag_s / gps.tau_s)


def _dot(a: NDArray[np.complex128], b: NDArray[np.complex128]) -> float:
    # np.vdot starts BLAS threads, which cost more than the sum does on a busy machine.
    return float(np.sum(a.real * b.real + a.imag * b.imag))


def _fit_spread(error_m: Floats) -> tuple[float, float]:
    """Return the scale in metres and the tail that give these errors' median and 95th percentile.

    Quantiles, unlike a likelihood, are robust to rounded positions and to a few outliers.
    """
    target_m = np.quantile(error_m, MATCHED_SHARES)

    def log_scales(tail: float) -> Floats:
        return np.asarray(np.log(target_m / quantile_m(MATCHED_SHARES, 1, tail)))

    # Where no tail makes the two scales agree, the nearest does, and they share the misfit.
    best = optimize.minimize_scalar(lambda tail: np.ptp(log_scales(tail)), bounds=(0, 1))
    tail = round(float(best.x), 3)
    return math.exp(log_scales(tail).mean()), tail


def _fit_tau_s(logs: Sequence[StationaryLog]) -> float:
    """Return the correlation time whose decay is nearest to the logs', by least squares."""
    lag_s, observed = np.hstack([log.autocorrelation for log in logs])
    misfit = np.square(np.exp(-lag_s / _TAU_GRID_S[:, None]) - observed).sum(axis=1)
    return float(_TAU_GRID_S[misfit.argmin()])


def _split_regimes(samples: Sequence[ErrorSample]) -> list[Regime]:
    """Tell fixes after sleep from the others, if there are both and sleep made them worse."""
    tracking = Regime("tracking", False, [sample for sample in samples if not sample.slept])
    slept = Regime("after sleep", True, [sample for sample in samples if sample.slept])
    if tracking.samples and slept.samples and _fit_regime(slept)[0] > _fit_regime(tracking)[0]:
        return [tracking, slept]
    return [Regime("all fixes", False, samples)]


def _fit_regime(regime: Regime) -> tuple[float, float]:
    names = ", ".join(sample.name for sample in regime.samples)
    median_m = np.median(regime.error_m)
    if median_m == 0:
        raise InputError(
            f"{names}: over half of the fixes have no error at all. Turn off the receiver's "
            "static hold, or log more decimal places."
        )
    sigma_m, tail = _fit_spread(regime.error_m)
    if sigma_m > GpsModel.keys()["sigma_m"].metadata["high"]:
        raise InputError(
            f"{names}: the median error is {median_m:,.0f} m, too much for GPS. Give the log of a "
            "receiver that did not move, or errors in metres."
        )
    return sigma_m, tail


def _misfit_warnings(regime: Regime, gps: GpsModel) -> Iterator[str]:
    """Say where the model is far from a regime, or from a sample that pooling hides."""
    shares = list(_REPORTED_QUANTILES.values())
    model_m = quantile_m(shares, *gps.spread(slept=regime.slept))
    median, p95, p99 = model_m / np.quantile(regime.error_m, shares)
    if max(abs(median - 1), abs(p95 - 1)) > _MAX_MISFIT:
        yield (
            f"No tail gives both the median and the 95th percentile ({regime.name}) within "
            f"{_MAX_MISFIT:.0%}. Look in the plot for a bias, or for a receiver that moved."
        )
    elif not 0.5 < p99 < 2:
        yield (
            f"The model's 99th percentile ({regime.name}) is {p99:.2g} times the data's. Look in "
            "the plot for a stretch of bad fixes, such as after switching on, and cut it out."
        )
    for sample in regime.samples:
        if not 0.5 < (ratio := np.median(sample.error_m) / model_m[0]) < 2:
            yield (
                f"The median error of {sample.name} is {ratio:.2g} times the model's. "
                "Fit it on its own if its conditions differed."
            )


def _stationary_logs(samples: Sequence[ErrorSample]) -> list[StationaryLog]:
    logs = [sample for sample in samples if isinstance(sample, StationaryLog)]
    return sorted(logs, key=lambda log: log.interval_s)


def _round_values(values: Mapping[str, float]) -> dict[str, float]:
    return {key: float(f"{value:.3g}") for key, value in values.items()}
