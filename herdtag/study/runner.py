"""Make a plan's runs in batches, on this machine's cores or through remote workers."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

import joblib
import numpy as np

from herdtag.errors import InputError, Option
from herdtag.study.journal import RunResult
from herdtag.study.plan import Plan
from herdtag.study.task import Pipeline, Task

MIN_BATCH_S = 0.05  # long enough to hide the cost of handing it out
_POINTS_TO_TIME = 12


class Run(NamedTuple):
    """One run to make."""

    number: int
    point: int
    seed: int


@runtime_checkable
class RemoteWorkers(Protocol):
    """Workers on other machines, such as a `cluster.Cluster`."""

    def make_runs(self, plan: Plan, runs: Sequence[int]) -> Iterator[list[RunResult]]:
        """Yield batches of finished runs, in any order."""


Workers: TypeAlias = int | RemoteWorkers
"""How many runs to make at once on this machine, or the cluster that makes them."""


def count_workers(jobs: int | None) -> int:
    """Return how many runs to make at once. None or -1 means one for each core."""
    if jobs is None or jobs == -1:
        return int(joblib.cpu_count())
    if not 1 <= jobs <= 1024:
        raise InputError(
            Option("jobs", jobs), " is not valid: give 1 to 1,024, or -1 for every core."
        )
    return jobs


def make_runs(plan: Plan, runs: Sequence[int], workers: Workers) -> Iterator[list[RunResult]]:
    """Yield batches of finished runs, in any order."""
    if isinstance(workers, RemoteWorkers):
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
        for batch in split_into_batches(plan, runs, MIN_BATCH_S)
    )


def estimate_s(plan: Plan, workers: int) -> float:
    """Estimate how long all the runs take, by timing short ones across the grid."""
    chosen = np.random.default_rng(0).permutation(len(plan.setups))[:_POINTS_TO_TIME]
    sample = [plan.setups[number] for number in chosen]
    correction = sum(map(plan.task.measure_duration_s, sample)) / sum(
        map(plan.task.guess_duration_s, sample)
    )
    total_s = correction * sum(map(plan.task.guess_duration_s, plan.setups)) * len(plan.seeds)
    return total_s / min(workers, count_workers(None), plan.runs)


def split_into_batches(plan: Plan, numbers: Iterable[int], length_s: float) -> Iterator[list[Run]]:
    """Yield runs in batches that take about `length_s` each."""
    batch, batch_s = [], 0.0
    for number in numbers:
        batch.append(run := Run(number, *plan.locate(number)))
        batch_s += plan.task.guess_duration_s(plan.setups[run.point])
        if batch_s >= length_s:
            yield batch
            batch, batch_s = [], 0.0
    if batch:
        yield batch


def run_batch(
    task: Task, setups: Mapping[int, Any] | Sequence[Any], batch: list[Run]
) -> list[RunResult]:
    """Make some runs. One that fails does not stop the rest."""
    stages = task.run if isinstance(task.run, Pipeline) else Pipeline(task.run)
    errors: dict[int, str] = {}

    def attempt(number: int, stage: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return None if number in errors else stage(*arguments)
        except Exception as error:
            errors[number] = f"{type(error).__name__}: {error}"

    states = {run: attempt(run, stages.first, setups[point], seed) for run, point, seed in batch}
    for stage in stages.rest:
        states = {run: attempt(run, stage, state) for run, state in states.items()}
    return [RunResult(run, outcomes, errors.get(run, "")) for run, outcomes in states.items()]
