"""Group runs into batches worth handing to a worker, and make a batch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from herdtag.study.journal import Finished
from herdtag.study.plan import Plan
from herdtag.study.task import Task

SHORTEST_BATCH_S = 0.05  # long enough to hide the cost of handing it out


class Run(NamedTuple):
    """One run to make."""

    number: int
    point: int
    seed: int


def batches(plan: Plan, numbers: Iterable[int], length_s: float) -> Iterator[list[Run]]:
    """Yield runs in batches that take about so long."""
    batch, batch_s = [], 0.0
    for number in numbers:
        batch.append(run := Run(number, *plan.locate(number)))
        batch_s += plan.task.rough_s(plan.setups[run.point])
        if batch_s >= length_s:
            yield batch
            batch, batch_s = [], 0.0
    if batch:
        yield batch


def run_batch(
    task: Task, setups: Mapping[int, Any] | Sequence[Any], batch: list[Run]
) -> list[Finished]:
    """Make some runs. One that fails does not stop the rest."""
    finished = []
    for number, point, seed in batch:
        try:
            finished.append(Finished(number, task.run(setups[point], seed)))
        except Exception as error:
            finished.append(Finished(number, None, f"{type(error).__name__}: {error}"))
    return finished
