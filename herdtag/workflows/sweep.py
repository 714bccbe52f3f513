"""A whole sweep: from overrides to a dataset, and to the files that go with it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import xarray as xr

from herdtag.files import write_atomically, write_csv
from herdtag.study.execution import (
    SUMMARY_NAME,
    Completed,
    Execution,
    RunOptions,
    check_folder,
    execute,
    open_workspace,
    raise_warnings,
)
from herdtag.study.hydra_settings import take_hydra_settings
from herdtag.study.plan import Plan, plan_sweep
from herdtag.study.request import as_overrides
from herdtag.study.results import FILE_NAME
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

    Parameters
    ----------
    overrides
        Settings as on the command line, in one string or a list: "cows=5 seed=1,2".
    samples
        How many samples to draw of the keys that are given an interval. By default, 64.
    design
        How samples are spread: "lhs" (a Latin hypercube, the default) or "sobol".
    pair
        Keys whose lists vary together and are not crossed, each set written "KEY,KEY".
    out
        A folder for the files that `herdtag sweep` writes. Runs already there are reused.
        By default nothing is saved.
    jobs
        How many runs to make at once. By default, one for each core.
    scheduler
        The address of a Dask scheduler whose workers make the runs, as "tcp://HOST:PORT".
    config_dir
        A folder of your own presets, such as `response/mine.yaml`.

    Returns
    -------
    xarray.Dataset
        A variable for each outcome, with its `units`, over each swept key and `seed`.
        Of two or more seeds, each takes its own draw of a fitted response.

    Examples
    --------
    >>> dict(sweep(["cows=5", "controller.warning_m=5,10", "seed=1,2"])["battery_days"].sizes)
    {'controller.warning_m': 2, 'seed': 2}
    """
    typed = as_overrides(overrides, samples=samples, design=design, pair=pair)
    return run_sweep(typed, config_dir, RunOptions(out, jobs, scheduler)).dataset


def run_sweep(
    overrides: list[str], config_dir: str | Path | None, options: RunOptions
) -> Completed:
    """Plan a sweep, run it, save its files if it has a folder, and raise its warnings."""
    overrides, options = take_hydra_settings(overrides, config_dir, options)
    plan = plan_sweep(overrides, TASKS, config_dir)
    if plan.task_name == "fence" and len(plan.seeds) == 1:  # one draw would be a poor estimate
        from herdtag.tasks.fence import with_best_curves

        plan = with_best_curves(plan)
    with open_workspace(plan.task, *options) as (folder, workers):
        if folder:
            execution, paths = _execute_and_report(plan, folder, workers)
        else:
            execution, paths = execute(plan, None, workers), {}
    raise_warnings(execution.dataset)
    return Completed(execution.dataset, execution.counts, paths)


def _execute_and_report(
    plan: Plan, folder: Path, workers: Workers
) -> tuple[Execution, dict[str, Path]]:
    from herdtag.plots.labels import replace_inf_with_never
    from herdtag.plots.report import REPORT_NAME

    report = TASKS[plan.task_name].report()
    check_folder(plan, folder, (SUMMARY_NAME, report.plot_name, REPORT_NAME, *report.also_saved))
    execution = execute(plan, folder, workers)
    summary = write_csv(folder / SUMMARY_NAME, replace_inf_with_never(summarise(execution.dataset)))
    pictures = report.draw_all(execution.dataset)
    plot = write_atomically(folder / report.plot_name, pictures[report.plot_name])
    page = write_atomically(folder / REPORT_NAME, report.html(execution.dataset, pictures))
    paths = {"results": folder / FILE_NAME, "summary": summary, "report": page, "plot": plot}
    for name in filter(pictures.__contains__, report.also_saved):
        paths[Path(name).stem] = write_atomically(folder / name, pictures[name])
    return execution, paths
