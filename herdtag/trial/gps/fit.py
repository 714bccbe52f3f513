"""Fit a `GpsModel` to measured errors, and set it beside them."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize, special

from herdtag.errors import InputError
from herdtag.preset_files import write_preset
from herdtag.sim.gps import GpsModel
from herdtag.trial.gps.samples import ErrorSample, Floats, StationaryLog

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


_MAX_MISFIT = 0.1
_MAX_DELAY_S = 60  # gaps that vary by more are the schedule's doing, not the receiver's
_MIN_TAUS_LOGGED = 20  # in a shorter log, the median position takes up part of the error
_SHOWN_SHARES = {"median": 0.5, "p95": 0.95, "p99": 0.99}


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
    """A fitted `model`, with the data that it was fitted to."""

    fitted: Mapping[str, float]
    assumed: Mapping[str, float]  # the data cannot give these. Keys in neither keep their defaults
    regimes: Sequence[Regime]
    dropped: Mapping[str, int] = field(default_factory=dict)  # rows of the files, by reason

    @property
    def model(self) -> GpsModel:
        """What `run(gps=...)` takes."""
        return GpsModel(**self.fitted, **self.assumed)

    @property
    def logs(self) -> list[StationaryLog]:
        """The samples that have times, by their interval."""
        return _logs([sample for regime in self.regimes for sample in regime.samples])

    @property
    def comparison(self) -> pd.DataFrame:
        """Quantiles of the error in the data and in the model, with a row for each regime."""
        rows = {}
        for regime in self.regimes:
            row = rows[regime.name] = {"fixes": float(len(regime.error_m))}
            spread = self.model.spread(slept=regime.slept)
            for name, share in _SHOWN_SHARES.items():
                row[f"data_{name}_m"] = float(np.quantile(regime.error_m, share))
                row[f"model_{name}_m"] = float(quantile_m(share, *spread))
        return pd.DataFrame.from_dict(rows, orient="index").astype({"fixes": int})

    @property
    def warnings(self) -> list[str]:
        """Reasons not to take this fit at face value."""
        found = [text for regime in self.regimes for text in _misfits(regime, self.model)]
        logged_s = sum(len(log.time_s) * log.interval_s for log in _logs(self.regimes[0].samples))
        if "tau_s" in self.fitted and (taus := logged_s / self.model.tau_s) < _MIN_TAUS_LOGGED:
            found.append(
                f"The data span only {taus:.2g} correlation times, so sigma_m and tau_s are rough "
                "and probably too low. Log for longer."
            )
        return found

    def save(self, path: str | Path, credit: str = "") -> Path:
        """Write the file that `gps=PATH` takes. `credit` says whose data these are."""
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
    """Fit the spread of the errors and, where they have times, their memory and sleep's cost."""
    regimes = _regimes(samples)
    sigma_m, tail = _spread(regimes[0])
    fitted, assumed = {"sigma_m": sigma_m, "tail": tail}, {}

    if not (logs := _logs(regimes[0].samples)):
        assumed["tau_s"] = GpsModel.tau_s
    elif (tau_s := fit_tau_s(logs)) >= logs[0].interval_s / 2:
        fitted["tau_s"] = tau_s
    else:  # fixes too far apart to share an error still set a limit to its memory
        assumed["tau_s"] = min(GpsModel.tau_s, logs[0].interval_s / 2)

    if len(regimes) > 1:
        slept_sigma_m, wake_tail = _spread(regimes[1])
        fitted |= {"wake_sigma_m": math.sqrt(slept_sigma_m**2 - sigma_m**2), "wake_tail": wake_tail}

    logs = _logs(samples)
    if delays_s := [log.lateness_s for log in logs if log.slept and log.lateness_s <= _MAX_DELAY_S]:
        fitted["wake_delay_s"] = float(np.median(delays_s))
    if delays_s or len(regimes) > 1:
        # The model's receiver must stay on through the gaps that the real one stayed on through.
        awake_s = max((log.interval_s for log in logs if not log.slept), default=0)
        needed_s = math.ceil(awake_s - fitted.get("wake_delay_s", 0))
        assumed["hot_start_s"] = max(GpsModel.hot_start_s, needed_s)
    return GpsFit(_rounded(fitted), _rounded(assumed), regimes)


def _regimes(samples: Sequence[ErrorSample]) -> list[Regime]:
    """Tell fixes after sleep from the others, if there are both and sleep made them worse."""
    tracking = Regime("tracking", False, [sample for sample in samples if not sample.slept])
    slept = Regime("after sleep", True, [sample for sample in samples if sample.slept])
    if tracking.samples and slept.samples and _spread(slept)[0] > _spread(tracking)[0]:
        return [tracking, slept]
    return [Regime("all fixes", False, samples)]


def _spread(regime: Regime) -> tuple[float, float]:
    names = ", ".join(sample.name for sample in regime.samples)
    median_m = np.median(regime.error_m)
    if median_m == 0:
        raise InputError(
            f"{names}: over half of the fixes have no error at all. Turn off the receiver's "
            "static hold, or log more decimal places."
        )
    sigma_m, tail = fit_spread(regime.error_m)
    if sigma_m > GpsModel.keys()["sigma_m"].metadata["high"]:
        raise InputError(
            f"{names}: the median error is {median_m:,.0f} m, too much for GPS. Give the log of a "
            "receiver that did not move, or errors in metres."
        )
    return sigma_m, tail


def _misfits(regime: Regime, gps: GpsModel) -> Iterator[str]:
    """Say where the model is far from a regime, or from a sample that pooling hides."""
    shares = list(_SHOWN_SHARES.values())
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


def _logs(samples: Sequence[ErrorSample]) -> list[StationaryLog]:
    logs = [sample for sample in samples if isinstance(sample, StationaryLog)]
    return sorted(logs, key=lambda log: log.interval_s)


def _rounded(values: Mapping[str, float]) -> dict[str, float]:
    return {key: float(f"{value:.3g}") for key, value in values.items()}
