"""The numbers by which simulated tracks are matched to real ones."""

import numpy as np
from numpy.typing import NDArray

from herdtag.trial.herd.logbook import Logbook

Floats = NDArray[np.float64]

_LAGS = (1, 2, 4, 12, 36)  # in fixes
_LONGEST_LAG_S = 7200  # over longer times, water and fences shape a track more than gait does
_QUANTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.995])
_FLOOR_M = 0.5  # positions are rounded, so a step can be zero
_BLOCK_H = 4


class Statistics:
    """Measures tracks that have a logbook's times, in classes of step length set by `real`."""

    def __init__(self, logbook: Logbook, real: Logbook) -> None:
        lags = [lag for lag in _LAGS if lag <= 2 or lag * real.interval_s <= _LONGEST_LAG_S]
        self._starts = {lag: logbook.starts(lag) for lag in lags}
        self._hour = logbook.steps(logbook.positions_m)["hour"].to_numpy()
        real_steps_m = np.abs(np.diff(real.positions_m))[real.starts()]
        self._edges_m = np.quantile(real_steps_m, _QUANTILES) + _FLOOR_M

    def __call__(self, positions_m: NDArray[np.complex128]) -> Floats:
        """Return the statistics, with NaN for those that these fix times cannot give."""
        moves_m = np.diff(positions_m)
        lengths_m = np.abs(moves_m) + _FLOOR_M
        steps_m, pairs = lengths_m[self._starts[1]], self._starts[2]
        _, short_m, _, long_m, very_long_m, _, longest_m = self._edges_m

        # Speeds and the time budget set how far she gets; bouts and heading, how that grows.
        reach = [
            _log_quantiles(np.abs(positions_m[lag:] - positions_m[:-lag])[starts])
            for lag, starts in self._starts.items()
        ]
        distance = np.log(np.minimum(steps_m, longest_m).mean())

        # A bad fix goes out and straight back, while a walk carries on.
        before_m, after_m = lengths_m[pairs], lengths_m[pairs + 1]
        lesser_m = np.minimum(before_m, after_m)
        onward = (moves_m[pairs] * moves_m[pairs + 1].conj()).real / (before_m * after_m)
        size = sum(lesser_m > edge_m for edge_m in self._edges_m[1:5])
        turning = np.bincount(size, onward, 5) / (np.bincount(size, minlength=5) + 1)

        block = self._hour // _BLOCK_H
        rhythm = [
            _means(self._hour, np.log(steps_m), 24),
            *(_means(block, steps_m > m, 24 // _BLOCK_H) for m in (short_m, long_m, very_long_m)),
        ]
        return np.hstack([*reach, distance, _log_quantiles(lesser_m), turning, *rhythm])


def _log_quantiles(lengths_m: Floats) -> Floats:
    if not len(lengths_m):
        return np.full(len(_QUANTILES), np.nan)
    ranks = (_QUANTILES * len(lengths_m)).astype(int)
    return np.asarray(np.log(np.sort(lengths_m)[ranks] + _FLOOR_M))


def _means(group: NDArray[np.int64], values: Floats | NDArray[np.bool], groups: int) -> Floats:
    counts = np.bincount(group, minlength=groups)
    return np.bincount(group, values, groups) / np.where(counts, counts, np.nan)
