"""Make a plan's runs on every core."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import joblib
import numpy as np

from herdtag.errors import InputError
from herdtag.study.journal import Finished
from herdtag.study.plan import Plan
from herdtag.study.task import Task

_BATCH_S = 0.05  # long enough to hide the cost of handing it out, short enough to share evenly
_POINTS_TO_TIME = 12


def count_workers(jobs: int | None) -> int:
    """Return how many runs to make at once. None or -1 means one for each core."""
    if jobs is None or jobs == -1:
        return int(joblib.cpu_count())
    if not 1 <= jobs <= 1024:
        raise InputError(f"--jobs {jobs} is not valid: give 1 to 1,024, or -1 for every core.")
    return jobs


def make_runs(plan: Plan, runs: Iterable[int], workers: int) -> Iterator[list[Finished]]:
    """Yield batches of finished runs, in any order."""
    # Kernels release the GIL, so threads use every core. They start at once, share one copy of
    # the compiled code and the fence, and leave no orphans after kill -9.
    prefer = "threads" if plan.task.releases_gil else "processes"
    parallel = joblib.Parallel(workers, prefer=prefer, return_as="generator_unordered")
    # After Ctrl-C, joblib would advise on the work that it had to drop.
    warnings.filterwarnings("ignore", r"\d+ tasks .*(being processed|successfully executed)")
    batches = _batches(plan, runs)
    yield from parallel(joblib.delayed(_run_batch)(plan.task, batch) for batch in batches)


def estimate_s(plan: Plan, workers: int) -> float:
    """Estimate how long all the runs take, by timing short ones across the grid."""
    chosen = np.random.default_rng(0).permutation(len(plan.setups))[:_POINTS_TO_TIME]
    sample = [plan.setups[number] for number in chosen]
    correction = sum(map(plan.task.measure_s, sample)) / sum(map(plan.task.rough_s, sample))
    total_s = correction * sum(map(plan.task.rough_s, plan.setups)) * len(plan.seeds)
    return total_s / min(workers, count_workers(None), plan.runs)


def _batches(plan: Plan, runs: Iterable[int]) -> Iterator[list[tuple[int, Any, int]]]:
    batch, batch_s = [], 0.0
    for run in runs:
        setup, seed = plan.arguments(run)
        batch.append((run, setup, seed))
        batch_s += plan.task.rough_s(setup)
        if batch_s >= _BATCH_S:
            yield batch
            batch, batch_s = [], 0.0
    if batch:
        yield batch


def _run_batch(task: Task, batch: list[tuple[int, Any, int]]) -> list[Finished]:
    finished = []
    for run, setup, seed in batch:
        try:
            finished.append(Finished(run, task.run(setup, seed)))
        except Exception as error:
            finished.append(Finished(run, None, f"{type(error).__name__}: {error}"))
    return finished
