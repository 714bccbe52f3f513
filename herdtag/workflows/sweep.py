"""A whole sweep: from overrides to a dataset, and to the files that go with it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import xarray as xr

from herdtag.files import unused_path, write_atomically, write_csv
from herdtag.study.execution import (
    SUMMARY_NAME,
    Completed,
    RunOptions,
    open_workspace,
    raise_warnings,
)
from herdtag.study.growth import execute_sweep
from herdtag.study.hydra_settings import take_hydra_settings
from herdtag.study.plan import Plan
from herdtag.study.precision import plan_with_precision
from herdtag.study.request import Request, as_overrides
from herdtag.study.summary import summarise
from herdtag.tasks.registry import TASKS

COMPARISON_NAME = "comparison.csv"


def sweep(
    overrides: str | Iterable[str] = (),
    *,
    samples: int | None = None,
    design: str | None = None,
    pair: str | Sequence[str] = (),
    precision: float | str | None = None,
    floor: float | None = None,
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
    precision
        As "10%" or 0.1: give each setting seeds until its breach rate's 95% interval is within this
        share of the estimate, or it is clearly off the front. Seeds that you list are the most
        that it may use. By default, every setting runs on every seed.
    floor
        With `precision`, the breaches a cow-day under which a rate needs no more seeds. By
        default, 0.01.
    out
        A folder for the files that `herdtag sweep` writes. Runs already there are reused, even
        those of a sweep with other seeds or values. By default nothing is saved.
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
        Seeds that a setting did not need are NaN, and marked in `skipped`.

    Examples
    --------
    >>> dict(sweep(["cows=5", "controller.warning_m=5,10", "seed=1,2"])["battery_days"].sizes)
    {'controller.warning_m': 2, 'seed': 2}
    """
    typed = as_overrides(
        overrides, samples=samples, design=design, pair=pair, precision=precision, floor=floor
    )
    return run_sweep(typed, config_dir, RunOptions(out, jobs, scheduler)).dataset


def run_sweep(
    overrides: list[str], config_dir: str | Path | None, options: RunOptions
) -> Completed:
    """Plan a sweep, run it, save its files if it has a folder, and raise its warnings."""
    overrides, options = take_hydra_settings(overrides, config_dir, options)
    plan, precision = plan_with_precision(Request(overrides, TASKS, config_dir))
    plan, related = choose_curves(plan)
    with open_workspace(plan.task, *options) as (folder, workers):
        names = list_reports(plan.task_name) if folder else []
        dataset, counts, paths = execute_sweep(
            plan, folder, workers, precision=precision, other_outputs=names, related=related
        )
        if folder:
            paths |= write_reports(dataset, folder)
            if (table := folder / COMPARISON_NAME).exists():  # it would pass for these results'
                table.rename(unused_path(table.with_stem(f"{table.stem}-earlier")))
    raise_warnings(dataset)
    return Completed(dataset, counts, paths)


def choose_curves(plan: Plan) -> tuple[Plan, list[str]]:
    """Give a sweep of one seed a fit's best curve, since one draw would be a poor estimate.

    Also return the settings that it would have had otherwise, so that a folder can go either way.
    """
    if plan.task_name != "fence" or not any(each.scenario.response.draws for each in plan.setups):
        return plan, []
    from herdtag.tasks.fence import with_best_curves

    best = with_best_curves(plan)
    chosen, other = (best, plan) if len(plan.seeds) == 1 else (plan, best)
    return chosen, other.setting_digests


def list_reports(task_name: str) -> list[str]:
    """Return the names of the files that `write_reports` may write."""
    from herdtag.plots.report import REPORT_NAME

    report = TASKS[task_name].report()
    return [SUMMARY_NAME, report.plot_name, REPORT_NAME, *report.also_saved]


def write_reports(dataset: xr.Dataset, folder: Path) -> dict[str, Path]:
    """Write a sweep's summary, plots and report, and return their paths by kind."""
    from herdtag.plots.labels import replace_inf_with_never
    from herdtag.plots.report import REPORT_NAME

    report = TASKS[dataset.attrs["task"]].report()
    summary = write_csv(folder / SUMMARY_NAME, replace_inf_with_never(summarise(dataset)))
    pictures = report.draw_all(dataset)
    plot = write_atomically(folder / report.plot_name, pictures[report.plot_name])
    page = write_atomically(folder / REPORT_NAME, report.html(dataset, pictures))
    paths = {"summary": summary, "report": page, "plot": plot}
    for name in report.also_saved:
        if name in pictures:
            paths[Path(name).stem] = write_atomically(folder / name, pictures[name])
        elif (earlier := folder / name).exists():  # it would pass for this sweep's
            earlier.rename(unused_path(earlier))
    return paths
