"""Make a plan's runs on every core, or on a cluster."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import joblib
import numpy as np

from herdtag.errors import InputError
from herdtag.study.batches import SHORTEST_BATCH_S, batches, run_batch
from herdtag.study.cluster import Cluster, connect
from herdtag.study.journal import Finished
from herdtag.study.plan import Plan
from herdtag.study.task import Task

Workers: TypeAlias = int | Cluster
"""How many runs to make at once on this machine, or the cluster that makes them."""

_POINTS_TO_TIME = 12


def count_workers(jobs: int | None) -> int:
    """Return how many runs to make at once. None or -1 means one for each core."""
    if jobs is None or jobs == -1:
        return int(joblib.cpu_count())
    if not 1 <= jobs <= 1024:
        raise InputError(f"--jobs {jobs} is not valid: give 1 to 1,024, or -1 for every core.")
    return jobs


@contextlib.contextmanager
def open_workers(task: Task, jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    """Give the workers of the Dask scheduler at an address, or with none, this machine's."""
    cores = count_workers(jobs)
    with (
        contextlib.nullcontext(cores) if scheduler is None else connect(scheduler, task) as workers
    ):
        yield workers


def make_runs(plan: Plan, runs: Sequence[int], workers: Workers) -> Iterator[list[Finished]]:
    """Yield batches of finished runs, in any order."""
    if isinstance(workers, Cluster):
        yield from workers.make_runs(plan, runs)
        return
    # Kernels release the GIL, so threads use every core. They start at once, share one copy of
    # the compiled code and the fence, and leave no orphans after kill -9.
    prefer = "threads" if plan.task.releases_gil else "processes"
    parallel = joblib.Parallel(workers, prefer=prefer, return_as="generator_unordered")
    # After Ctrl-C, joblib would advise on the work that it had to drop.
    warnings.filterwarnings("ignore", r"\d+ tasks .*(being processed|successfully executed)")
    yield from parallel(
        joblib.delayed(run_batch)(
            plan.task, {run.point: plan.setups[run.point] for run in batch}, batch
        )
        for batch in batches(plan, runs, SHORTEST_BATCH_S)
    )


def estimate_s(plan: Plan, workers: int) -> float:
    """Estimate how long all the runs take, by timing short ones across the grid."""
    chosen = np.random.default_rng(0).permutation(len(plan.setups))[:_POINTS_TO_TIME]
    sample = [plan.setups[number] for number in chosen]
    correction = sum(map(plan.task.measure_s, sample)) / sum(map(plan.task.rough_s, sample))
    total_s = correction * sum(map(plan.task.rough_s, plan.setups)) * len(plan.seeds)
    return total_s / min(workers, count_workers(None), plan.runs)
