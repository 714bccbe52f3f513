"""Count a dataset's runs from its outcomes, since not every setting need have every seed."""

import functools
import operator
from typing import NamedTuple

import xarray as xr

from herdtag.study.request import SEED
from herdtag.words import counted


class RunCounts(NamedTuple):
    """The runs that gave outcomes, and those that failed."""

    runs: int
    failed: int
    settings: int
    fewest_seeds: int
    most_seeds: int

    def format_seeds(self, noun: str = "seed") -> str:
        """Return "8 seeds", or "4 to 32 seeds"."""
        fewest = f"{self.fewest_seeds:,} to " * (self.fewest_seeds < self.most_seeds)
        return fewest + counted(self.most_seeds, noun)


def count_runs(dataset: xr.Dataset) -> RunCounts:
    """Count the runs. A run with no outcome that did not fail was never made."""
    outcomes = [
        each.notnull()
        for each in dataset.data_vars.values()
        if each.dtype.kind == "f" and "along" not in each.attrs
    ]
    if not outcomes:  # a selection of series alone
        seeds = dataset.sizes.get(SEED, 1)
        return RunCounts(seeds, 0, 1, seeds, seeds)
    ran = functools.reduce(operator.or_, outcomes)
    seeds_by_setting = (ran.sum(SEED) if SEED in ran.dims else ran.astype(int)).values
    some = seeds_by_setting[seeds_by_setting > 0].tolist() or [0]
    failed = int(dataset["failed"].sum()) if "failed" in dataset else 0
    return RunCounts(sum(some), failed, len(some) if sum(some) else 0, min(some), max(some))
