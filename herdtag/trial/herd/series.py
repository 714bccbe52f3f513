"""Real fixes as one series, and the summary statistics by which simulated ones are matched."""

import datetime
import functools
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from herdtag.sim.clock import DAY_MS, HOUR_MS

MIN_INTERVAL_S = 60  # closer fixes show little but GPS error, and would slow the fit
_MAX_STEP_INTERVALS = 5  # a longer gap is a break in the record
_MAX_STEP_MS = DAY_MS // 2

EPOCH = datetime.date(1970, 1, 1)

Floats = NDArray[np.float64]

_LAGS = (1, 2, 4, 12, 36)  # in fixes
_MAX_LAG_S = 7200  # over longer times, water and fences shape a track more than gait does
_QUANTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.995])
_FLOOR_M = 0.5  # positions are rounded, so a step can be zero
_BLOCK_H = 4


@dataclass(frozen=True)
class FixSeries:
    """Fixes in order of animal and time. A step joins each to the next, unless there is a break.

    All lie end to end on one clock, so that one simulated cow can retrace them.
    """

    fixes: pd.DataFrame
    """`animal`, `local_ms` (local time since 1970), `x_m`, `y_m`, and `run`: the breaks so far."""

    @classmethod
    def from_fixes(cls, fixes: pd.DataFrame) -> Self:
        """Sort and thin fixes, and find the breaks."""
        fixes = fixes.sort_values(["animal", "local_ms"], kind="stable")
        # Slots begin off the minute, where a logger's jitter would put two fixes in one.
        slot = (fixes["local_ms"] + 500 * MIN_INTERVAL_S) // (1000 * MIN_INTERVAL_S)
        fixes = fixes[~fixes.assign(slot=slot).duplicated(["animal", "slot"])]
        gap_ms = fixes.groupby("animal")["local_ms"].diff()
        median_gap_ms = gap_ms.groupby(fixes["animal"]).transform("median")
        joined = gap_ms <= (_MAX_STEP_INTERVALS * median_gap_ms).clip(upper=_MAX_STEP_MS)
        return cls(fixes.assign(run=(~joined).cumsum()).reset_index(drop=True))

    def subset(self, kept: "pd.Series[bool]") -> Self:
        """Return some of the fixes, with a break wherever others were left out."""
        run = self.fixes["run"] + (~kept).cumsum()
        return type(self)(self.fixes.assign(run=run)[kept].reset_index(drop=True))

    def sample_days(self, max_days: int, max_fixes: int) -> Self:
        """Return whole animal-days, evenly spread, to about these limits."""
        day = self.fixes.groupby(["animal", self.fixes["local_ms"] // DAY_MS]).ngroup()
        days = day.max() + 1
        sample_size = min(days, max_days, int(np.ceil(days * max_fixes / len(day))))
        return self.subset(day.isin(np.linspace(0, days - 1, sample_size).round()))

    @functools.cached_property
    def clock_ms(self) -> NDArray[np.int64]:
        """The time of each fix since a midnight, with whole days cut out of the breaks."""
        return np.cumsum(np.diff(self.fixes["local_ms"].to_numpy(), prepend=0) % DAY_MS)

    @property
    def positions_m(self) -> NDArray[np.complex128]:
        """Each fix as east + i·north."""
        return np.asarray(self.fixes["x_m"] + 1j * self.fixes["y_m"])

    def starts(self, lag: int = 1) -> NDArray[np.intp]:
        """Return the fixes that have no break before the one `lag` later."""
        run = self.fixes["run"].to_numpy()
        return np.flatnonzero(run[lag:] == run[:-lag])

    @property
    def interval_s(self) -> float:
        """The median time between fixes."""
        return float(np.median(np.diff(self.clock_ms)[self.starts()])) / 1000

    def steps(self, positions_m: NDArray[np.complex128]) -> pd.DataFrame:
        """Tabulate the steps between these positions, each dated by its middle."""
        starts = self.starts()
        gap_ms = np.diff(self.clock_ms)[starts]
        middle_ms = self.fixes["local_ms"].to_numpy()[starts] + gap_ms // 2
        columns = {
            "animal": self.fixes["animal"].to_numpy()[starts],
            "day": middle_ms // DAY_MS,
            "hour": middle_ms % DAY_MS // HOUR_MS,
            "gap_s": gap_ms / 1000,
            "step_m": np.abs(np.diff(positions_m))[starts],
        }
        return pd.DataFrame(columns)


def date_of(day_number: int) -> datetime.date:
    """Return the date of a day counted from 1970."""
    return EPOCH + datetime.timedelta(int(day_number))


class SummaryStatistics:
    """Summarises tracks that have a series' times, in classes of step length set by `real`."""

    def __init__(self, series: FixSeries, real: FixSeries) -> None:
        lags = [lag for lag in _LAGS if lag <= 2 or lag * real.interval_s <= _MAX_LAG_S]
        self._starts = {lag: series.starts(lag) for lag in lags}
        self._hour = series.steps(series.positions_m)["hour"].to_numpy()
        real_steps_m = np.abs(np.diff(real.positions_m))[real.starts()]
        self._edges_m = np.quantile(real_steps_m, _QUANTILES) + _FLOOR_M

    def __call__(self, positions_m: NDArray[np.complex128]) -> Floats:
        """Return the statistics, with NaN for those that these fix times cannot give."""
        moves_m = np.diff(positions_m)
        lengths_m = np.abs(moves_m) + _FLOOR_M
        steps_m, pairs = lengths_m[self._starts[1]], self._starts[2]
        _, short_m, _, long_m, very_long_m, _, longest_m = self._edges_m

        # Speeds and the time budget set how far a cow gets; bouts and heading, how that grows.
        displacement = [
            _log_quantiles(np.abs(positions_m[lag:] - positions_m[:-lag])[starts])
            for lag, starts in self._starts.items()
        ]
        distance = np.log(np.minimum(steps_m, longest_m).mean())

        # An outlier goes out and straight back, while a walk carries on.
        before_m, after_m = lengths_m[pairs], lengths_m[pairs + 1]
        shorter_m = np.minimum(before_m, after_m)
        cos_turn = (moves_m[pairs] * moves_m[pairs + 1].conj()).real / (before_m * after_m)
        size = sum(shorter_m > edge_m for edge_m in self._edges_m[1:5])
        turning = np.bincount(size, cos_turn, 5) / (np.bincount(size, minlength=5) + 1)

        block = self._hour // _BLOCK_H
        rhythm = [
            _group_means(self._hour, np.log(steps_m), 24),
            *(
                _group_means(block, steps_m > m, 24 // _BLOCK_H)
                for m in (short_m, long_m, very_long_m)
            ),
        ]
        return np.hstack([*displacement, distance, _log_quantiles(shorter_m), turning, *rhythm])


def _log_quantiles(lengths_m: Floats) -> Floats:
    if not len(lengths_m):
        return np.full(len(_QUANTILES), np.nan)
    ranks = (_QUANTILES * len(lengths_m)).astype(int)
    return np.asarray(np.log(np.sort(lengths_m)[ranks] + _FLOOR_M))


def _group_means(
    group: NDArray[np.int64], values: Floats | NDArray[np.bool], groups: int
) -> Floats:
    counts = np.bincount(group, minlength=groups)
    return np.bincount(group, values, groups) / np.where(counts, counts, np.nan)
