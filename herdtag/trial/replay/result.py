"""What tags would have done on recorded cows."""

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from herdtag.sim import Fence, HerdModel, Scenario
from herdtag.trial.herd.fit import HerdFit
from herdtag.trial.herd.model import LoggerError
from herdtag.words import counted

BATTERY, _WORST = "battery_days", "worst_battery_days"
OUTCOMES = (
    *("fixes_per_cow_day", "cues_per_cow_day", "breaches_per_cow_day"),
    *("true_breaches_per_cow_day", "outside_fraction", "uplinks_per_cow_day"),
    *("flat_fraction", "mah_per_day", BATTERY),
)

BIAS = (
    "Recorded cows cannot respond to a cue. Cows that turned back would make fewer breaches, spend "
    "less time outside, and usually hear fewer cues and have a longer battery life. But if wire or "
    "another collar held these cows at the line, their breaches are mostly GPS error and filled "
    "gaps, and sound alone may well let more through."
)


@dataclass(frozen=True, eq=False, repr=False)
class Replay:
    """The result of `herdtag.replay`.

    Attributes
    ----------
    runs
        The outcomes for each `setting`, `animal` and `seed`.
    events
        The first seed's cues, breaches and other events, with `time` (UTC), `x_m` and `y_m`.
    settings, scenarios
        The values of the keys that vary, and every setting. `setting` is a place in these lists.
    fence
        The paddock, in whose metres all positions are.
    fixes
        The recorded fixes that were used. Time between two `run`s was left out.
    left_out_days
        That time in cow-days, by its cause.
    herd, error
        The movement model that filled the gaps, and the loggers' error.
    fit
        The fit that gave them, or None if the herd was given.
    warnings
        What was left out or assumed, and reasons not to take the result at face value.
    """

    runs: pd.DataFrame
    events: pd.DataFrame
    settings: list[dict[str, Any]]
    scenarios: list[Scenario]
    fence: Fence
    fixes: pd.DataFrame
    left_out_days: dict[str, float]
    herd: HerdModel
    error: LoggerError
    fit: HerdFit | None
    warnings: list[str] = field(default_factory=list)

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """Each setting's outcomes for the herd, with their `_min` and `_max` over the seeds.

        Rates are pooled over cow-days. Battery life is the cow-days for each cell that is used up,
        and `worst_battery_days` is the shortest of any animal.
        """
        groups = self.runs.groupby(["setting", "seed"])[["cow_days", *OUTCOMES]]
        return self._over_seeds(groups.apply(_pool_animals).reset_index(), ["setting"])

    @functools.cached_property
    def by_animal(self) -> pd.DataFrame:
        """Like `summary`, with a row for each setting and animal."""
        return self._over_seeds(self.runs, ["setting", "animal"])

    def caption(self) -> str:
        """Say what was replayed.

        Returns
        -------
        str
            The animals, dates, fence, seeds and movement model.
        """
        first, last = (f"{time:%Y-%m-%d}" for time in self.fixes["time"].agg(["min", "max"]))
        gaps_s = self.fixes.groupby("run")["time"].diff().dt.total_seconds()
        model = "fitted to these tracks" if self.fit else "that was given"
        return (
            f"{counted(self.fixes['animal'].nunique(), 'recorded animal')} in {self.fence.name} "
            f"({self.fence.area_m2 / 1e4:,.1f} ha), {first} to {last} UTC: "
            f"{self.summary['cow_days'].iloc[0]:,.1f} cow-days, with fixes about "
            f"{counted(gaps_s.median() / 60, 'minute')} apart. The tags are simulated, and so are "
            f"the paths between fixes, on {counted(self.runs['seed'].nunique(), 'seed')} of the "
            f"movement model {model}."
        )

    def __repr__(self) -> str:
        table = self.summary[[*self.settings[0], *OUTCOMES]].T.to_string(header=False)
        return f"{self.caption()}\n{table}\n{BIAS}"

    def _over_seeds(self, rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        groups = rows.groupby(keys)
        columns = {"cow_days": groups["cow_days"].first()}
        for name in filter(rows.__contains__, (*OUTCOMES, _WORST)):
            # A life may be endless, which would swamp a mean.
            columns[name] = groups[name].agg("median" if BATTERY in name else "mean")
            columns |= {f"{name}_{end}": groups[name].agg(end) for end in ("min", "max")}
        table = pd.DataFrame(columns).reset_index()
        values = pd.DataFrame([self.settings[number] for number in table["setting"]])
        return pd.concat([table[["setting"]], values, table.drop(columns="setting")], axis=1)


def _pool_animals(rows: pd.DataFrame) -> "pd.Series[float]":
    days = rows["cow_days"]
    rates = {name: np.average(rows[name], weights=days) for name in OUTCOMES if name != BATTERY}
    cells = (days / rows[BATTERY]).sum()
    lives = {BATTERY: days.sum() / cells if cells else np.inf, _WORST: rows[BATTERY].min()}
    return pd.Series({"cow_days": days.sum(), **rates, **lives})
