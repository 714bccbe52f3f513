"""The daily features: a cow's last hours against its herd's, and against its own last ten days.

Each is a z-score. Its spread is that of the whole herd's last ten days, so a herd whose cows differ
much from day to day needs a larger change to stand out.
"""

import numpy as np
from numpy.typing import NDArray

from herdtag.social.health.herd_statistics import (
    Values,
    add_cows,
    compute_mean,
    compute_median_of_others,
    compute_quantile,
    count_known,
    push_hours,
)
from herdtag.social.health.hours import AMOUNTS, DAY_H, Hour

# Each feature, and its least spread: about three quarters of the spread among real range cows.
_MIN_SPREADS = {
    "mean 3 h": 0.16,
    "mean 6 h": 0.13,
    "mean 12 h": 0.09,
    "mean 24 h": 0.07,
    "peak 6 h": 0.2,
    "peak 12 h": 0.18,
    "since yesterday 6 h": 0.18,
    "since yesterday 12 h": 0.13,
    "shortfall 12 h": 0.06,
    "shortfall 24 h": 0.04,
    "excess 12 h": 0.08,
    "excess 24 h": 0.06,
    "rhythm 12 h": 0.15,
    "rhythm 24 h": 0.1,
}
DAILY_FEATURES = tuple(_MIN_SPREADS)

BASELINE_DAYS = 10
MEMORY_DAYS = BASELINE_DAYS + 2
"""Older data change no feature."""

_SAMPLE_H = 3  # neighbouring hours say much the same
_MIN_BASELINE_DAYS = 1
_MIN_COVERAGE = 0.6
_OFFSETS = np.array([0.07, 0.07, 0.3])  # of the herd's mean, so that an idle hour has a logarithm
_MAX_DEVIATION = 5.0  # in median deviations, so that one ill cow hardly widens the spread
_SD_OVER_MEAN_DEVIATION = 1.25  # of a normal distribution
_MAX_Z = 10.0


class BaselineTracker:
    """Keeps each cow's hours, and gives its daily features.

    Attributes
    ----------
    z
        By cow, each of `AMOUNTS` and each of `DAILY_FEATURES`. NaN is not known.
    past_z
        The same for each sample of the baseline, along a first axis.
    """

    def __init__(self) -> None:
        self._hours = np.zeros((2 * DAY_H, 0, len(AMOUNTS), 2))  # the cow's, and the others'
        shape = (0, len(AMOUNTS), len(DAILY_FEATURES))
        self._samples = np.zeros((BASELINE_DAYS * DAY_H // _SAMPLE_H, *shape))
        self._baseline = self._spread = self.z = np.zeros(shape)
        self.past_z = np.zeros((1, *shape))

    def grow(self, cows: int) -> None:
        """Make room for cows that have joined."""
        if cows > len(self.z):
            self._hours, self._samples, self.past_z = (
                add_cows(each, cows, axis=1) for each in (self._hours, self._samples, self.past_z)
            )
            self._baseline, self._spread, self.z = (
                add_cows(each, cows) for each in (self._baseline, self._spread, self.z)
            )

    def forget(self, which: NDArray[np.bool_]) -> None:
        """Start these cows' baselines afresh."""
        self._hours[:, which] = self._samples[:, which] = self._baseline[which] = np.nan

    def add_hour(self, hour: Hour) -> None:
        """Update `z`."""
        latest = np.stack([hour.amounts, compute_median_of_others(hour.amounts)], axis=-1)
        latest[np.isnan(latest[..., 1])] = np.nan
        self._hours = push_hours(self._hours, latest, hour.elapsed_h)
        features = _compute_features(*np.moveaxis(self._hours, -1, 0))
        if samples := hour.number // _SAMPLE_H - (hour.number - hour.elapsed_h) // _SAMPLE_H:
            self._samples = push_hours(self._samples, features, samples)
            self._update_baselines()
        self.z = ((features - self._baseline) / self._spread).clip(-_MAX_Z, _MAX_Z)

    def _update_baselines(self) -> None:
        past = self._samples[: -DAY_H // _SAMPLE_H]
        days = count_known(past) * _SAMPLE_H / DAY_H
        self._baseline = np.where(days < _MIN_BASELINE_DAYS, np.nan, compute_quantile(past))
        deviations = abs(past - self._baseline)
        typical = compute_quantile(compute_mean(deviations))
        deviations = np.minimum(deviations, _MAX_DEVIATION / _SD_OVER_MEAN_DEVIATION * typical)
        spread = _SD_OVER_MEAN_DEVIATION * compute_mean(compute_mean(deviations))
        # A short baseline is itself uncertain, and understates the spread round it.
        widening = 1 + 0.5 / np.maximum(days, _MIN_BASELINE_DAYS)
        self._spread = np.maximum(spread, list(_MIN_SPREADS.values())) * widening
        self.past_z = (past - self._baseline) * (widening**2 / self._spread)


def _compute_features(own: Values, others: Values) -> Values:
    """Take the last two days of the cows' hours, and of their herd mates' median."""
    level = compute_quantile(compute_mean(others[-DAY_H:]))
    offset = _OFFSETS * np.where(level > 0, level, np.nan)
    own, others = own + offset, others + offset
    log_own, log_others = np.log(own[-DAY_H:]), np.log(others[-DAY_H:])
    gaps = log_own - log_others

    def mean(values: Values, hours: int) -> Values:
        return compute_mean(values[-hours:], _MIN_COVERAGE * hours)

    def peak(hours: int) -> Values:
        highest = np.where(np.isnan(mean(own, hours)), np.nan, np.fmax.reduce(log_own[-hours:]))
        return np.asarray(highest - compute_median_of_others(highest))

    def correlation(hours: int) -> Values:
        a, b = (each - mean(each, hours) for each in (log_own, log_others))
        # The constant keeps a quiet night from counting as a lost rhythm.
        return mean(a * b, hours) / np.sqrt(
            (mean(a * a, hours) + 0.01) * (mean(b * b, hours) + 0.01)
        )

    columns = [
        *(np.log(mean(own, hours) / mean(others, hours)) for hours in (3, 6, 12, 24)),
        *(peak(hours) for hours in (6, 12)),
        *(np.log(mean(own, hours) / mean(own[:-DAY_H], hours)) for hours in (6, 12)),
        *(np.sqrt(mean(np.minimum(gaps, 0) ** 2, hours)) for hours in (12, 24)),
        *(np.sqrt(mean(np.maximum(gaps, 0) ** 2, hours)) for hours in (12, 24)),
        *(correlation(hours) for hours in (12, 24)),
    ]
    return np.stack(columns, axis=-1)
