"""Raise the network's thresholds for a herd whose own history shows that they are too low.

The network learns from simulated cows, who are far more alike from hour to hour than real ones.
"""

import numpy as np

from herdtag.social.health.baselines import BASELINE_DAYS
from herdtag.social.health.herd_statistics import (
    Values,
    add_cows,
    compute_quantile,
    count_known,
    push_hours,
)

_DAY_H = 24
_HERD_SHARE, _OWN_SHARE = 0.97, 0.9  # of the hours
_CALM_MARGIN = -5.0  # a simulated herd stays this far under its alert threshold in those
_GAIN = 2.0  # real scores have long tails


class ScoreHistory:
    """Keeps each cow's highest margin over the alert threshold in each hour of the last ten days.

    Attributes
    ----------
    offset
        What to take from each cow's score.
    hours
        How many hours of the median cow are known.
    """

    def __init__(self) -> None:
        self._peaks = np.zeros((BASELINE_DAYS * _DAY_H, 0))
        self._peak = self.offset = np.zeros(0)
        self.hours = 0.0

    def add(self, margin: Values, elapsed_h: int) -> None:
        """Add a tick's margins, with NaN for a cow that was not scored, or is on alert."""
        self._peak = np.fmax(add_cows(self._peak, len(margin)), margin)
        if not elapsed_h and len(margin) == len(self.offset):
            return
        self._peaks = add_cows(self._peaks, len(margin), axis=1)
        if elapsed_h:
            self._peaks = push_hours(self._peaks, self._peak, elapsed_h)
            self._peak = np.full(len(margin), np.nan)
        # Neither the median cow nor a cow's own earlier days are moved by a new case.
        herd = compute_quantile(compute_quantile(self._peaks, _HERD_SHARE))
        earlier = self._peaks[:-_DAY_H]
        own = np.where(
            count_known(earlier) < _DAY_H / 2, np.nan, compute_quantile(earlier, _OWN_SHARE)
        )
        self.offset = _GAIN * np.fmax(np.fmax(own, herd) - _CALM_MARGIN, 0)
        counts = count_known(self._peaks)
        self.hours = float(np.median(counts[counts > 0])) if counts.any() else 0.0
