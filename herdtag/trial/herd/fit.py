"""A fitted herd, beside the tracks that it was fitted to and those held out."""

import functools
import math
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from herdtag.preset_files import write_preset
from herdtag.sim import HerdModel
from herdtag.sim.clock import DAY_MS
from herdtag.sim.movement import STEP_MS
from herdtag.tag.config import DAY_S
from herdtag.trial.herd.estimation import ASSUMED, ROUGH
from herdtag.trial.herd.model import LoggerError, simulate_fixes
from herdtag.trial.herd.series import FixSeries, date_of
from herdtag.words import counted

ALL_FITTED, ALL_HELD_OUT = "all fitted", "all held out"

_MIN_DAY_COVERAGE = 0.75  # of a day, for its distance to count
_MODEL_STEPS = 200_000  # enough for steady percentiles
_BUDGET_DAYS = 200


@dataclass(frozen=True, eq=False)
class HerdFit:
    """The result of `calibrate_herd`.

    Attributes
    ----------
    herd
        The fitted model, as `run(herd=...)` takes it.
    error
        The loggers' GPS error, which is fitted too.
    estimates
        Each parameter's `estimate`, `low`, `high` (about 95%) and `status`.
    misfit
        About 1 or less if chance explains how the model and the fitted tracks differ.
    logbook
        The fixes of the chosen period, thinned to one a minute at most.
    held_out
        The animals that were compared with, and not fitted.
    utc_offset_h
        How far the model's hours are ahead of UTC.
    warnings
        Reasons not to take the fit at face value.
    """

    herd: HerdModel
    error: LoggerError
    estimates: pd.DataFrame = field(repr=False)
    misfit: float
    logbook: FixSeries = field(repr=False)
    held_out: frozenset[str]
    utc_offset_h: float
    warnings: list[str] = field(default_factory=list)

    @functools.cached_property
    def steps(self) -> pd.DataFrame:
        """The real steps from fix to fix."""
        return self.logbook.steps(self.logbook.positions_m)

    @functools.cached_property
    def model_steps(self) -> pd.DataFrame:
        """The model's steps at the same times, with GPS error, in one or more `replicate`s."""
        seeds = range(min(math.ceil(_MODEL_STEPS / len(self.steps)), 20))
        replicates = (
            simulate_fixes(self.herd, self.error, self.logbook.clock_ms, seed) for seed in seeds
        )
        return pd.concat(
            self.logbook.steps(fixes_m).assign(replicate=n) for n, fixes_m in enumerate(replicates)
        )

    @functools.cached_property
    def comparison(self) -> pd.DataFrame:
        """Data beside model, for each animal and for all: columns are (measure, source)."""
        animals = set(self.steps["animal"])
        groups: dict[str, set[str]] = {}
        for title, members in (
            (ALL_FITTED, animals - self.held_out),
            (ALL_HELD_OUT, animals & self.held_out),
        ):
            if members:
                groups |= {animal: {animal} for animal in sorted(members)} | {title: members}
        sources = {"data": self.steps, "model": self.model_steps}
        rows = {
            title: pd.DataFrame(
                {
                    source: _summarise_steps(steps[steps["animal"].isin(members)])
                    for source, steps in sources.items()
                }
            ).stack()
            for title, members in groups.items()
        }
        return pd.DataFrame(rows).T

    @functools.cached_property
    def hours_per_day(self) -> dict[str, float]:
        """The model's time budget, rhythm and all."""
        # Speeds of 1 and 2 m a step label the modes, whatever the real ones are.
        labelled = replace(
            self.herd, graze_speed_m_per_s=1000 / STEP_MS, walk_speed_m_per_s=2000 / STEP_MS
        )
        clock_ms = np.arange(0, _BUDGET_DAYS * DAY_MS, STEP_MS)
        path_m = simulate_fixes(labelled, LoggerError(0, 1, 0), clock_ms, 0)
        steps = np.bincount(np.abs(np.diff(path_m)).round().astype(int), minlength=3)
        return dict(
            zip(("rest", "graze", "walk"), (24 * steps / steps.sum()).tolist(), strict=True)
        )

    @property
    def walked_km_per_day(self) -> float:
        """How far the model's cows really go, with no corners cut and no GPS error."""
        hours, herd = self.hours_per_day, self.herd
        return 3.6 * (
            hours["graze"] * herd.graze_speed_m_per_s + hours["walk"] * herd.walk_speed_m_per_s
        )

    def with_status(self, status: str) -> list[str]:
        """List parameters by how well the data fix them.

        Parameters
        ----------
        status
            `fitted`, `rough` or `assumed`.

        Returns
        -------
        list of str
            The names of the parameters with that status.
        """
        return list(self.estimates.index[self.estimates["status"] == status])

    def source_text(self) -> str:
        """Describe the data that were fitted.

        Returns
        -------
        str
            The steps, animals, dates and fix interval, for a caption.
        """
        steps = self.steps[~self.steps["animal"].isin(self.held_out)]
        animals = steps["animal"].nunique()
        return (
            f"Fitted to {len(steps):,} steps of {counted(animals, 'animal')}"
            f", {date_of(steps['day'].min())} to {date_of(steps['day'].max())}, with fixes about "
            f"{steps['gap_s'].median():,.0f} s apart. Hours are UTC{self.utc_offset_h:+g}."
        )

    def save(self, path: str | Path, credit: str = "") -> Path:
        """Write the settings that differ from the defaults, as a file that `herd=PATH` takes.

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
        fitted = sorted(set(self.steps["animal"]) - self.held_out)
        return write_herd_preset(
            path, self.herd, self.estimates, self.source_text(), credit, fitted
        )


def write_herd_preset(
    path: str | Path,
    herd: HerdModel,
    estimates: pd.DataFrame,
    source: str,
    credit: str,
    animals: list[str],
) -> Path:
    """Write a fitted herd's keys that differ from the defaults, under their provenance."""
    values = {
        name: value for name, value in vars(herd).items() if value != getattr(HerdModel, name)
    }
    status = estimates["status"]
    notes = {
        "Data": credit,
        "Animals": ", ".join(animals),
        "Known only roughly": ", ".join(estimates.index[status == ROUGH]),
        "Not fixed by the data, so assumed": ", ".join(estimates.index[status == ASSUMED]),
    }
    lines = [source, *(f"{title}: {text}" for title, text in notes.items() if text)]
    return write_preset(Path(path), values, "\n".join(lines))


def compute_daily_km(steps: pd.DataFrame) -> "pd.Series[float]":
    """Return the fix-to-fix distance of each animal-day that is mostly covered, scaled to 24 h."""
    keys = [key for key in ("animal", "day", "replicate") if key in steps]
    days = steps.groupby(keys)[["step_m", "gap_s"]].sum()
    days = days[days["gap_s"] >= _MIN_DAY_COVERAGE * DAY_S]
    return days["step_m"] / days["gap_s"] * DAY_S / 1000


def _summarise_steps(steps: pd.DataFrame) -> dict[str, float]:
    """Medians and percentiles, which a stray fix does not move."""
    step_m = {f"step_{p}_m": float(steps["step_m"].quantile(p / 100)) for p in (10, 50, 90, 99)}
    return {"daily_km": compute_daily_km(steps).median(), **step_m}
