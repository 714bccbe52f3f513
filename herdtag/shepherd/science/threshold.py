"""How many neighbours Strömbom's sheep must follow for the dog to herd them to the goal."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd

from herdtag.console import progress_bar
from herdtag.errors import InputError
from herdtag.shepherd.science import strombom

SIZES = tuple(range(10, 151, 20))
SEEDS = 20
PAPER_SHARE = 0.53  # from n = 0.53 N up, the paper's dog always succeeds
PAPER_LOG_FACTOR = 3.0  # and below n = 3 ln N, rarely

# Values of n / N. They are sparse at the low end, where every run costs the full 8,000 steps.
_SHARES = (0.05, 0.1, 0.2, 0.3, 0.35, 0.4, 0.45, 0.5, PAPER_SHARE, 0.6, 0.7, 0.85, 1.0)
_MAX_SEEDS = 10_000
_RESAMPLES = 400


class Threshold(NamedTuple):
    """The n / N at which success reaches some level, and its 95% interval."""

    estimate: float
    low: float
    high: float


def list_neighbour_counts(size: int) -> list[int]:
    """Return the values of n to try with a flock of this size."""
    return sorted({min(math.ceil(round(share * size, 6)), size - 1) for share in _SHARES})


def check_grid(sizes: Sequence[int], seeds: int) -> None:
    """Refuse a grid that cannot be run."""
    if not sizes or not all(2 <= size <= strombom.MAX_SHEEP for size in sizes):
        raise InputError(f"Each flock size must be from 2 to {strombom.MAX_SHEEP}.")
    if not 1 <= seeds <= _MAX_SEEDS:
        raise InputError(f"The number of seeds must be from 1 to {_MAX_SEEDS:,}.")


def success_grid(
    sizes: Sequence[int] = SIZES, seeds: int = SEEDS, *, jobs: int = 1, progress: bool = False
) -> pd.DataFrame:
    """Run Strömbom's model over a grid of flock sizes and numbers of neighbours.

    Parameters
    ----------
    sizes
        Flock sizes, each from 2 to 300.
    seeds
        Runs in each cell.
    jobs
        Threads to use. It changes no result.
    progress
        Whether to show a progress bar.

    Returns
    -------
    pandas.DataFrame
        A row of `sheep`, `neighbours`, `runs` and `successes` for each cell.
    """
    check_grid(sizes, seeds)
    cells = [(size, count) for size in sorted(set(sizes)) for count in list_neighbour_counts(size)]
    rows = []
    with (
        ThreadPoolExecutor(jobs) as pool,
        progress_bar("Cells", len(cells), shown=progress) as advance,
    ):
        for cell in cells:
            runs = strombom.new_runs(*cell, np.arange(1, seeds + 1))
            list(pool.map(strombom.run_all, runs[:, None], [strombom.MAX_STEPS] * seeds))
            rows.append((*cell, seeds, int(runs["is_at_goal"].sum())))
            advance(1)
    return pd.DataFrame(rows, columns=["sheep", "neighbours", "runs", "successes"])


def find_crossings(grid: pd.DataFrame, level: float) -> dict[int, float]:
    """Return, for each flock size, the n at which success reaches `level`, or NaN if it never does.

    Success is first made to rise with n, so that one unlucky cell cannot move the crossing far.
    """
    from scipy.optimize import isotonic_regression  # slow to import

    sizes, counts = grid["sheep"].to_numpy(), grid["neighbours"].to_numpy()
    rates = grid["successes"].to_numpy() / grid["runs"].to_numpy()
    found = {}
    for size in np.unique(sizes):
        tried, rising = counts[sizes == size], isotonic_regression(rates[sizes == size]).x
        first = int(np.searchsorted(rising, level - 1e-9))
        around = slice(max(first - 1, 0), first + 1)
        found[int(size)] = (
            float(np.interp(level, rising[around], tried[around]))
            if first < len(tried)
            else math.nan
        )
    return found


def estimate_threshold(grid: pd.DataFrame, level: float) -> Threshold | None:
    """Fit n = share × N to the crossings, and resample each cell's runs for the interval."""
    if math.isnan(estimate := _fit_slope(grid, level)):
        return None
    shape = (_RESAMPLES, len(grid))
    draws = np.random.default_rng(1).binomial(grid["runs"], grid["successes"] / grid["runs"], shape)
    slopes = [_fit_slope(grid.assign(successes=draw), level) for draw in draws]
    low, high = np.nanquantile([estimate, *slopes], [0.025, 0.975])
    return Threshold(estimate, float(low), float(high))


def _fit_slope(grid: pd.DataFrame, level: float) -> float:
    sizes, counts = np.array(list(find_crossings(grid, level).items())).T
    sizes, counts = sizes[~np.isnan(counts)], counts[~np.isnan(counts)]
    return float(sizes @ counts / (sizes @ sizes)) if len(sizes) else math.nan


def count_by_region(grid: pd.DataFrame) -> dict[str, dict[str, int]]:
    """Count runs and successes `above`, `between` and `below` the paper's two lines."""
    above = grid["neighbours"] >= PAPER_SHARE * grid["sheep"] - 1e-9
    below = ~above & (grid["neighbours"] < PAPER_LOG_FACTOR * np.log(grid["sheep"]))
    regions = {"above": above, "between": ~above & ~below, "below": below}
    return {
        name: {column: int(grid[column][cells].sum()) for column in ("runs", "successes")}
        for name, cells in regions.items()
    }
