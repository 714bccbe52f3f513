"""A whole sweep: from overrides to a dataset, and to the files that go with it."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import xarray as xr

from herdtag.files import output_folder, write_atomically, write_csv
from herdtag.plots.fence_report import FENCE_REPORT
from herdtag.plots.health_report import HEALTH_REPORT
from herdtag.plots.report import REPORT_NAME, Report
from herdtag.plots.shepherd_report import SHEPHERD_REPORT
from herdtag.study.execution import Execution, check_folder, execute, raise_warnings
from herdtag.study.plan import Plan, plan_sweep
from herdtag.study.request import as_overrides
from herdtag.study.runner import Workers, open_workers
from herdtag.study.summary import summarise
from herdtag.study.task import Task
from herdtag.tasks.registry import TASKS

REPORTS: Mapping[str, Report] = {
    "fence": FENCE_REPORT,
    "health": HEALTH_REPORT,
    "shepherd": SHEPHERD_REPORT,
}

SUMMARY_NAME = "summary.csv"


def sweep(
    overrides: str | Iterable[str] = (),
    *,
    samples: int | None = None,
    design: str | None = None,
    pair: str | Sequence[str] = (),
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    config_dir: str | Path | None = None,
) -> xr.Dataset:
    """Run every combination of the overrides, and return the outcomes.

    Keys with an interval are sampled together, and each "KEY,KEY" in `pair` varies together.
    With `out`, it also writes what `herdtag sweep` does there, and resumes from what it finds.

    >>> dict(sweep(["cows=5", "controller.warning_m=5,10", "seed=1,2"])["battery_days"].sizes)
    {'controller.warning_m': 2, 'seed': 2}
    """
    typed = as_overrides(overrides, samples=samples, design=design, pair=pair)
    plan = plan_sweep(typed, TASKS, config_dir)
    with workplace(plan.task, out, jobs, scheduler) as (folder, workers):
        return carry_out(plan, folder, workers).dataset


@contextlib.contextmanager
def workplace(
    task: Task, out: str | Path | None, jobs: int | None, scheduler: str | None
) -> Iterator[tuple[Path | None, Workers]]:
    """Give a study its workers, and only once they are there, its folder if it has one."""
    with open_workers(task, jobs, scheduler) as workers:
        yield None if out is None else output_folder(out), workers


def carry_out(plan: Plan, folder: Path | None, workers: Workers) -> Execution:
    """Run a plan, write it up in `folder` if there is one, and raise its warnings."""
    report = REPORTS[plan.task_name]
    if folder:
        check_folder(plan, folder, (SUMMARY_NAME, report.plot_name, REPORT_NAME))
    execution = execute(plan, folder, workers)
    if folder:
        _write_up(execution.dataset, report, folder)
    raise_warnings(execution.dataset)
    return execution


def _write_up(dataset: xr.Dataset, report: Report, folder: Path) -> None:
    write_csv(folder / SUMMARY_NAME, summarise(dataset))
    pictures = report.draw_all(dataset)
    write_atomically(folder / report.plot_name, pictures[report.plot_name])
    write_atomically(folder / REPORT_NAME, report.html(dataset, pictures))
