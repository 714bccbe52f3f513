"""A whole sweep: from overrides to a dataset, and to the files that go with it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import xarray as xr

from herdtag.files import write_atomically, write_csv
from herdtag.plots.report import REPORT_NAME, Report
from herdtag.study.execution import (
    SUMMARY_NAME,
    Execution,
    check_folder,
    execute,
    open_workspace,
    raise_warnings,
)
from herdtag.study.plan import Plan, plan_sweep
from herdtag.study.request import as_overrides
from herdtag.study.runner import Workers
from herdtag.study.summary import summarise
from herdtag.tasks.registry import TASKS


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
    with open_workspace(plan.task, out, jobs, scheduler) as (folder, workers):
        return run_sweep(plan, folder, workers).dataset


def run_sweep(plan: Plan, folder: Path | None, workers: Workers) -> Execution:
    """Run a plan, write it up in `folder` if there is one, and raise its warnings."""
    report = TASKS[plan.task_name].report()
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
