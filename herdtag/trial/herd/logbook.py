"""Animals' fixes laid end to end on one clock, so that one simulated cow can retrace them all."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from herdtag.sim.clock import DAY_MS, HOUR_MS

FINEST_INTERVAL_S = 60  # closer fixes show little but GPS error, and would slow the fit
_LONGEST_STEP_INTERVALS = 5  # a longer gap is a break in the record
_LONGEST_STEP_MS = DAY_MS // 2


@dataclass(frozen=True)
class Logbook:
    """Fixes in order of animal and time. A step joins each to the next, unless there is a break."""

    fixes: pd.DataFrame
    """`animal`, `local_ms` (local time since 1970), `x_m`, `y_m`, and `run`: the breaks so far."""

    @classmethod
    def of(cls, fixes: pd.DataFrame) -> Self:
        """Sort and thin fixes, and find the breaks."""
        fixes = fixes.sort_values(["animal", "local_ms"], kind="stable")
        # Slots begin off the minute, where a logger's jitter would put two fixes in one.
        slot = (fixes["local_ms"] + 500 * FINEST_INTERVAL_S) // (1000 * FINEST_INTERVAL_S)
        fixes = fixes[~fixes.assign(slot=slot).duplicated(["animal", "slot"])]
        gap_ms = fixes.groupby("animal")["local_ms"].diff()
        usual_ms = gap_ms.groupby(fixes["animal"]).transform("median")
        joined = gap_ms <= (_LONGEST_STEP_INTERVALS * usual_ms).clip(upper=_LONGEST_STEP_MS)
        return cls(fixes.assign(run=(~joined).cumsum()).reset_index(drop=True))

    def only(self, kept: "pd.Series[bool]") -> Self:
        """Return some of the fixes, with a break wherever others were left out."""
        run = self.fixes["run"] + (~kept).cumsum()
        return type(self)(self.fixes.assign(run=run)[kept].reset_index(drop=True))

    def spread_days(self, most_days: int, most_fixes: int) -> Self:
        """Return whole animal-days, evenly spread, to about these limits."""
        day = self.fixes.groupby(["animal", self.fixes["local_ms"] // DAY_MS]).ngroup()
        days = day.max() + 1
        wanted = min(days, most_days, int(np.ceil(days * most_fixes / len(day))))
        return self.only(day.isin(np.linspace(0, days - 1, wanted).round()))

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
