"""What a sweep adds to the engine's own work, and how well it uses a second core."""

import tempfile
import time
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.timing import best_times_s
from herdtag.sim import run
from herdtag.study.growth import execute_sweep
from herdtag.study.journal import Journal, RunResult
from herdtag.study.plan import plan_sweep
from herdtag.tasks.registry import TASKS

_GRID = ["controller.warning_m=5,10,20", "controller.near_interval_s=2,5,15,45"]
_LARGE_HERD = 500


def sweep_to_disk(overrides: list[str], workers: int) -> None:
    """Do all that `herdtag sweep` does, except start up and draw."""
    with tempfile.TemporaryDirectory() as folder:
        execute_sweep(plan_sweep(overrides, TASKS), Path(folder), workers)


def cores() -> None:
    """Two cores against one, on sweeps of 36 settings. Target: 1.8 times."""
    for cows, days, seeds in ((20, 1, 96), (5, 0.5, 768)):
        size = [f"cows={cows}", f"days={days}", f"seed=range(0,{seeds})"]
        overrides = [*_GRID, "response=none,naive,trained", *size]
        one_s, two_s = best_times_s(
            *(partial(sweep_to_disk, overrides, workers) for workers in (1, 2)), rounds=1
        )
        print(
            f"  {36 * seeds:,} runs of {cows} cows for {days} day: {one_s:.1f} s and {two_s:.1f} s "
            f"({one_s / two_s:.2f}x)",
            flush=True,
        )


def overhead() -> None:
    """A sweep against the same cow-days in runs of 500 cows. Targets: 1.05 and 1.2 times."""
    for cows, days, runs in ((20, 1, 2000), (5, 0.5, 8000)):
        ratios = [_time_against_large_runs(cows, days, runs) for _ in range(3)]
        print(
            f"  {runs:,} runs of {cows} cows for {days} day: {np.median(ratios):.3f}x "
            f"({min(ratios):.3f} to {max(ratios):.3f})",
            flush=True,
        )


def _time_against_large_runs(cows: int, days: float, runs: int) -> float:
    """Make large runs between the sweep's batches: a machine drifts by more than the difference."""
    large_s: list[float] = []
    add, added = Journal.add, 0

    def add_and_run_large(journal: Journal, batch: list[RunResult]) -> None:
        nonlocal added
        add(journal, batch)
        added += len(batch)
        while len(large_s) < added * cows // _LARGE_HERD:
            started_s = time.perf_counter()
            run(_LARGE_HERD, days, seed=len(large_s))
            large_s.append(time.perf_counter() - started_s)

    overrides = [f"cows={cows}", f"days={days}", f"seed=range(0,{runs})"]
    with mock.patch.object(Journal, "add", add_and_run_large):
        (both_s,) = best_times_s(partial(sweep_to_disk, overrides, 1), rounds=1)
    return both_s / sum(large_s) - 1
