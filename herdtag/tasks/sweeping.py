"""A whole sweep: from overrides to a dataset, and to the files that go with it."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import xarray as xr

from herdtag.files import output_folder, write_atomically, write_csv
from herdtag.plots.report import PLOT_NAME, REPORT_NAME, draw_all, report_html
from herdtag.study.execution import Execution, check_folder, execute, raise_warnings
from herdtag.study.plan import Plan, plan_sweep
from herdtag.study.runner import count_workers
from herdtag.study.summary import summarise
from herdtag.study.task import Task
from herdtag.tasks.fence import FenceTask

TASKS: Mapping[str, Callable[[], Task]] = {"fence": FenceTask}

SUMMARY_NAME = "summary.csv"


def sweep(
    overrides: str | Iterable[str] = (),
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    config_dir: str | Path | None = None,
) -> xr.Dataset:
    """Run every combination of the overrides, and return the outcomes.

    With `out`, it also writes what `herdtag sweep` does there, and resumes from what it finds.

    >>> dict(sweep(["cows=5", "controller.warning_m=5,10", "seed=1,2"])["battery_days"].sizes)
    {'controller.warning_m': 2, 'seed': 2}
    """
    plan = plan_sweep(overrides, TASKS, config_dir)
    workers = count_workers(jobs)
    return carry_out(plan, None if out is None else output_folder(out), workers).dataset


def carry_out(plan: Plan, folder: Path | None, workers: int) -> Execution:
    """Run a plan, write it up in `folder` if there is one, and raise its warnings."""
    if folder:
        check_folder(plan, folder, (SUMMARY_NAME, PLOT_NAME, REPORT_NAME))
    execution = execute(plan, folder, workers)
    if folder:
        _write_up(execution.dataset, folder)
    raise_warnings(execution.dataset)
    return execution


def _write_up(dataset: xr.Dataset, folder: Path) -> None:
    write_csv(folder / SUMMARY_NAME, summarise(dataset))
    pictures = draw_all(dataset)
    write_atomically(folder / PLOT_NAME, pictures[PLOT_NAME])
    write_atomically(folder / REPORT_NAME, report_html(dataset, pictures))
