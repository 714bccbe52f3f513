"""Raise the network's thresholds for a herd whose own history shows that they are too low.

The network learns from simulated cows, who are far more alike from hour to hour than real ones.
"""

import numpy as np
from numpy.typing import NDArray

from herdtag.social.health.baselines import BASELINE_DAYS
from herdtag.social.health.herd_statistics import (
    Values,
    add_cows,
    compute_quantile,
    count_known,
    push_hours,
)
from herdtag.social.health.hours import DAY_H

MIN_HISTORY_H = 20  # a real herd is calm all night, so less would mislead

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
        How many hours of each cow are known.
    """

    def __init__(self) -> None:
        self._peaks = np.zeros((BASELINE_DAYS * DAY_H, 0))
        self._peak = self.offset = np.zeros(0)
        self.hours = np.zeros(0, np.int64)

    def add(self, margin: Values, elapsed_h: int, starts_afresh: NDArray[np.bool_]) -> None:
        """Add a tick's margins, with NaN for a cow that was not scored, or is on alert."""
        self._peak = np.fmax(add_cows(self._peak, len(margin)), margin)
        if not elapsed_h and len(margin) == len(self.offset):
            return
        self._peaks = add_cows(self._peaks, len(margin), axis=1)
        if elapsed_h:
            self._peaks = push_hours(self._peaks, self._peak, elapsed_h)
            self._peak = np.full(len(margin), np.nan)
        self._peaks[:, starts_afresh] = np.nan
        self.hours = count_known(self._peaks)
        # Neither the median cow nor a cow's own earlier hours are moved by a new case.
        herd = compute_quantile(compute_quantile(self._peaks, _HERD_SHARE))
        is_earlier = np.cumsum(~np.isnan(self._peaks), axis=0) <= MIN_HISTORY_H
        is_earlier[:-DAY_H] = True
        own = compute_quantile(np.where(is_earlier, self._peaks, np.nan), _OWN_SHARE)
        own[self.hours < MIN_HISTORY_H] = np.nan
        self.offset = _GAIN * np.fmax(np.fmax(own, herd) - _CALM_MARGIN, 0)
