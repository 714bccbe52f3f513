"""Group runs into batches worth handing to a worker, and make a batch."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from herdtag.study.journal import Finished
from herdtag.study.plan import Plan
from herdtag.study.task import Staged, Task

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
    stages = task.run if isinstance(task.run, Staged) else Staged(task.run)
    errors: dict[int, str] = {}

    def attempt(number: int, stage: Callable[..., Any], *given: Any) -> Any:
        try:
            return None if number in errors else stage(*given)
        except Exception as error:
            errors[number] = f"{type(error).__name__}: {error}"

    made = {run: attempt(run, stages.first, setups[point], seed) for run, point, seed in batch}
    for stage in stages.rest:
        made = {run: attempt(run, stage, so_far) for run, so_far in made.items()}
    return [Finished(run, outcomes, errors.get(run, "")) for run, outcomes in made.items()]
