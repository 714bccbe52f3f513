"""How many runs a precision saves, and whether its intervals still cover."""

import warnings

import numpy as np
import pandas as pd
import xarray as xr

import herdtag
from herdtag.plots.labels import BATTERY, BREACHES
from herdtag.study.intervals import lifetime_interval, rate_interval, rate_interval_with_floor
from herdtag.study.journal import RunResult
from herdtag.study.precision import Precision, SeedAllocator, plan_with_precision
from herdtag.study.request import SEED, Request
from herdtag.study.results import count_runs
from herdtag.study.summary import PARETO, aggregate_seeds
from herdtag.tasks.registry import TASKS

_GRID = "experiment=quickstart"
_TARGET = Precision(0.1)
_POOL_SEEDS = 400
_REPEATS = 500


def precision() -> None:
    """The quickstart at 10%. Target: a fifth of the runs of equal seeds, and 93% coverage."""
    with warnings.catch_warnings(action="ignore"):
        adaptive = herdtag.sweep(_GRID, precision=_TARGET.share)
        pool = herdtag.sweep([_GRID, f"seed=range(0,{_POOL_SEEDS})"])
    seeds = _count_equal_seeds(pool)
    equal = pool.isel({SEED: slice(seeds)})
    used, needed = count_runs(adaptive), count_runs(equal)
    print(f"  {used:,} runs, against {needed:,} with {seeds} seeds each ({used / needed:.1%})")
    _compare_fronts(herdtag.summarise(adaptive), herdtag.summarise(equal))
    for share in (0.2, 0.1):
        print_coverage(pool, share, _REPEATS)


def _count_equal_seeds(pool: xr.Dataset) -> int:
    """Return the fewest seeds at which the front is precise. The other settings need not be."""
    rates, exposures = (_by_point(pool, name) for name in (BREACHES, "cow_days"))
    on_front = herdtag.summarise(pool)[PARETO].to_numpy()
    for seeds in range(2, pool.sizes[SEED] + 1):
        rate, low, high = rate_interval(rates[on_front, :seeds], exposures[on_front, :seeds])
        is_narrow = np.maximum(high - rate, rate - low) <= _TARGET.share * rate
        if (is_narrow | (high < _TARGET.floor)).all():
            return seeds
    raise ValueError(f"Equal seeds need over {pool.sizes[SEED]}.")


def _compare_fronts(adaptive: pd.DataFrame, equal: pd.DataFrame) -> None:
    both = (adaptive[PARETO] & equal[PARETO]).sum()
    print(f"  fronts of {adaptive[PARETO].sum()} and {equal[PARETO].sum()} settings share {both}")
    for row in np.flatnonzero(adaptive[PARETO] != equal[PARETO]).tolist():
        table = adaptive if equal[PARETO][row] else equal
        beats = (table[BREACHES] <= table[BREACHES][row]) & (table[BATTERY] > table[BATTERY][row])
        rival = table[beats & (table.response == table.response[row])][BREACHES].idxmin()
        cells = (
            f"{' '.join(map(str, [*each][:3]))} ({each[BREACHES]:.3g}, {each[BATTERY]:.3g} d)"
            for each in (equal.loc[row], equal.loc[rival])
        )
        seeds = "equal seeds" if table is equal else "the precision"
        print(f"    with {seeds} only, {' loses to '.join(cells)}")


def print_coverage(pool: xr.Dataset, share: float, repeats: int) -> None:
    """Repeat the sweep on seeds drawn from a pool with replacement, whose means are the truth."""
    plan, target = plan_with_precision(Request([_GRID, f"precision={share}"], TASKS))
    assert target is not None
    values = {name: _by_point(pool, name) for name in (BREACHES, "cow_days", BATTERY)}
    truths = [aggregate_seeds(pool, n)["estimate"].values.ravel() for n in (BREACHES, BATTERY)]
    covered, runs = [], []
    for repeat in range(repeats):
        drawn = np.random.default_rng(repeat).integers(pool.sizes[SEED], size=len(plan.seeds))
        tables = {name: each[:, drawn] for name, each in values.items()}
        allocator = SeedAllocator(plan, target)
        while numbers := allocator.next_round():
            allocator.add(RunResult(n, {k: v.flat[n] for k, v in tables.items()}) for n in numbers)
        is_run = np.arange(len(drawn)) < allocator.counts[:, None]
        rates, exposures, lives = (np.where(is_run, each, np.nan) for each in tables.values())
        intervals = (
            rate_interval_with_floor(rates, exposures, target.floor),
            lifetime_interval(lives),
        )
        covered.append(
            [(i.low <= t) & (t <= i.high) for i, t in zip(intervals, truths, strict=True)]
        )
        runs.append(allocator.counts.sum())
    breaches, battery = np.mean(covered, axis=0)
    print(
        f"  {share:.0%}, {repeats:,} repeats of {np.mean(runs):,.0f} runs: breach intervals cover "
        f"{breaches.mean():.1%} (worst setting {breaches.min():.1%}), and battery's "
        f"{battery.mean():.1%} ({battery.min():.1%})"
    )


def _by_point(pool: xr.Dataset, name: str) -> np.ndarray:
    return pool[name].values.reshape(-1, pool.sizes[SEED])
