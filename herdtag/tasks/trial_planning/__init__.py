"""Simulate one trial, or plan one by simulating many.

`simulation` runs a trial, `task` fits and scores it, and `herd_size` extrapolates from the scores.
"""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import xarray as xr

from herdtag.errors import InputError, Option, warn
from herdtag.files import write_atomically, write_csv
from herdtag.study.execution import (
    SUMMARY_NAME,
    check_folder,
    execute,
    open_workspace,
    raise_warnings,
)
from herdtag.study.plan import Plan, plan_sweep
from herdtag.study.runner import Workers
from herdtag.study.summary import summarise, swept_keys
from herdtag.tasks.fence import plan_one_herd
from herdtag.tasks.trial_planning.herd_size import extrapolate_herd_sizes, is_enough
from herdtag.tasks.trial_planning.simulation import SimulatedTrial, battery_warning, run_trial
from herdtag.tasks.trial_planning.task import TrialTask

PLOT_NAME = "trial_plan.png"
_DEFAULT_WIDTH = 0.2

_WORKING_TAGS = "power.replace_after_s=0"
_TRIAL_DEFAULTS = ("cows=40", "days=14", "controller.sham_fraction=0.25", _WORKING_TAGS)
_PLAN_DEFAULTS = (
    "cows=10,20,40",
    "days=3,7,14",
    "controller.sham_fraction=0.1,0.25",
    "seed=range(0,20)",
    _WORKING_TAGS,
)


def simulate_trial(
    overrides: str | Iterable[str] = (), *, config_dir: str | Path | None = None
) -> SimulatedTrial:
    """Simulate one trial, through the real controller and GPS error.

    Parameters
    ----------
    overrides
        Settings as `KEY=VALUE`, in a list or in one string. `herdtag keys` lists them. By default,
        40 naive cows for 14 days, with a quarter of episodes shams, and flat cells
        changed at once.
    config_dir
        A folder of your own presets.

    Returns
    -------
    SimulatedTrial
        The log that the tags would record, and the run behind it.
    """
    plan = plan_one_herd(overrides, config_dir, defaults=_TRIAL_DEFAULTS)
    scenario = plan.setups[0].scenario
    trial = run_trial(plan.setups[0], plan.seeds[0])
    if (worst_days := trial.result.worst_battery_days) < scenario.days:
        warn(battery_warning(scenario, trial.result.battery_days, worst_days))
    return trial


def plan_trial(
    overrides: str | Iterable[str] = (),
    *,
    against: str | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    config_dir: str | Path | None = None,
) -> xr.Dataset:
    """Simulate and fit trials of each size, one for each seed.

    Parameters
    ----------
    overrides
        Settings as `KEY=VALUE`, in a list or in one string. `herdtag keys` lists them. Keys that
        are left out are swept over 10 to 40 cows, 3 to 14 days, two shares of shams and 20 seeds.
    against
        A shape, such as "exponential". `shape_power` is then the share of trials in which the true
        shape of `response` clearly beats it.
    out
        A folder to save the results in, and to resume from. By default nothing is written.
    jobs
        Processes to run at once. By default, one for each core.
    scheduler
        The address of a Dask scheduler, to run on its workers.
    config_dir
        A folder of your own presets.

    Returns
    -------
    Dataset
        Each trial's power, interval widths, escapes and battery life, by swept key and `seed`.
    """
    plan = plan_designs(overrides, config_dir, against)
    with open_workspace(plan.task, out, jobs, scheduler) as (folder, workers):
        return run_designs(plan, folder, workers)


def designs(dataset: xr.Dataset, width: float = _DEFAULT_WIDTH) -> pd.DataFrame:
    """Summarise a plan, and mark the designs that are large enough.

    Parameters
    ----------
    dataset
        The result of `plan_trial`.
    width
        The widest 95% interval that would do, for both `p_initial` and `p_asymptote`.

    Returns
    -------
    DataFrame
        A row for each design. `enough` marks those with shams, intervals within `width`, and 80%
        `power` and `shape_power`; `smallest` is the one of them with the fewest cow-days. Where no
        herd that was tried is enough, the largest has `extrapolated_cows`, an estimate of one that
        would be, and `advice` in words. If more cows cannot help, it has only the advice. If no
        design is enough, `smallest_extrapolated` marks the estimate with the fewest cow-days.
    """
    check_width(width)
    if "p_initial_width" not in dataset:
        raise InputError("These results are not a trial plan. Give what plan_trial returned.")
    table = summarise(dataset)
    table["enough"] = is_enough(table, width)
    size = table[[key for key in ("cows", "days") if key in swept_keys(dataset)]].prod(
        axis="columns"
    )
    ranked = table.assign(size=size)[table["enough"]].sort_values(["size", "extra_escapes"])
    table["smallest"] = table.index.isin(ranked.index[:1])
    return table.join(extrapolate_herd_sizes(dataset, table, width))


def check_width(width: float) -> None:
    """Refuse a width that no interval of a probability could have."""
    if not 0 < width <= 1:
        raise InputError(Option("width", width), " is not valid: give a number above 0, up to 1.")


def plan_designs(
    overrides: str | Iterable[str], config_dir: str | Path | None, against: str | None = None
) -> Plan:
    """Check the designs, before any trial is run."""
    task = TrialTask(against)
    plan = plan_sweep(overrides, {"trial": lambda: task}, config_dir, defaults=_PLAN_DEFAULTS)
    stored_options = [f"--against={against}"] if against else []  # to say how to resume
    return dataclasses.replace(plan, overrides=[*plan.overrides, *stored_options])


def run_designs(plan: Plan, folder: Path | None, workers: Workers) -> xr.Dataset:
    """Run the trials, write them up in `folder` if there is one, and raise their warnings."""
    if folder:
        check_folder(plan, folder, (SUMMARY_NAME, PLOT_NAME))
    if isinstance(workers, int):
        first = plan.setups[0]
        first.new_herd(first.scenario).advance(0)  # compile here, and not in each process
    dataset = execute(plan, folder, workers).dataset
    if folder:
        from herdtag.plots.labels import replace_inf_with_never
        from herdtag.plots.style import to_png
        from herdtag.plots.trial_plans import plot_trial_plan

        write_csv(folder / SUMMARY_NAME, replace_inf_with_never(summarise(dataset)))
        write_atomically(folder / PLOT_NAME, to_png(plot_trial_plan(dataset)))
    raise_warnings(dataset)
    return dataset
