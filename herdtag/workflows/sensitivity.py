"""A whole sensitivity study: from overrides to Sobol indices, and to their files."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from herdtag.files import write_atomically, write_csv
from herdtag.plots.labels import BATTERY, BREACHES, check_outcome
from herdtag.study import results
from herdtag.study.execution import (
    Completed,
    RunOptions,
    check_folder,
    execute,
    open_workspace,
    raise_warnings,
)
from herdtag.study.hydra_settings import take_hydra_settings
from herdtag.study.plan import Plan
from herdtag.study.request import Request, as_overrides
from herdtag.study.sensitivity import NOTE, compute_sobol_indices, plan_sensitivity
from herdtag.tasks.registry import TASKS
from herdtag.workflows.optimize import check_has_goals, default_space

PLOT_NAME = "sensitivity.png"
_TABLE_NAME = "sensitivity.csv"
_RUNS_NAME = "runs.nc"
DEFAULT_OUTCOMES = (BREACHES, BATTERY)


class SensitivityStudy(NamedTuple):
    """The runs to make, what varies in them, and the outcomes to show."""

    plan: Plan
    factors: list[str]
    shown: Sequence[str]


def sensitivity(
    overrides: str | Iterable[str] = (),
    *,
    samples: int | None = None,
    outcomes: str | Sequence[str] = (),
    pair: str | Sequence[str] = (),
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    config_dir: str | Path | None = None,
) -> xr.Dataset:
    """Estimate the Sobol indices of every outcome, for each key that has an interval or a list.

    Parameters
    ----------
    overrides
        Settings as on the command line. With no interval, the controller's usual keys vary.
    samples
        A power of 2, by default 256. Each sample costs (keys + 2) x seeds runs.
    outcomes
        The outcomes to plot. By default, true breaches and battery life.
    pair
        Keys whose lists vary together and are not crossed, each set written "KEY,KEY".
    out
        A folder for the files that `herdtag sensitivity` writes. Runs already there are reused.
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
        `first_order` and `total` by `outcome` and `key`, and seed `noise` by `outcome`. Each is a
        share of the variance between runs, from 0 to 1, with a 95% interval in `_low` and `_high`.
        A battery life that is infinite in some runs is ranked first, and an outcome that some runs
        lack has no indices. Each outcome's `note` says so.
    """
    typed = as_overrides(overrides, samples=samples, pair=pair)
    return run_sensitivity(typed, outcomes, config_dir, RunOptions(out, jobs, scheduler)).dataset


def run_sensitivity(
    overrides: list[str],
    outcomes: str | Sequence[str],
    config_dir: str | Path | None,
    options: RunOptions,
) -> Completed:
    """Plan a study, run it, save its files if it has a folder, and raise its warnings."""
    overrides, options = take_hydra_settings(overrides, config_dir, options)
    plan, factors, shown = plan_study(overrides, outcomes, config_dir)
    with open_workspace(plan.task, *options) as (folder, workers):
        if folder:
            check_folder(plan, folder, (_RUNS_NAME, _TABLE_NAME, PLOT_NAME))
        execution = execute(plan, folder, workers, _RUNS_NAME)
        indices = compute_sobol_indices(execution.dataset, factors)
        indices.attrs["shown"] = ",".join(shown)
        paths = _write_outputs(indices, folder) if folder else {}
    raise_warnings(indices)
    return Completed(indices, execution.counts, paths)


def plan_study(
    overrides: list[str], outcomes: str | Sequence[str], config_dir: str | Path | None
) -> SensitivityStudy:
    """Check a study, before anything runs."""
    request = Request(overrides, TASKS, config_dir)
    check_has_goals(request, "sensitivity")
    shown = [outcomes] if isinstance(outcomes, str) else list(outcomes or DEFAULT_OUTCOMES)
    for name in shown:
        check_outcome(name, [n for n, each in request.task.outcomes.items() if not each.along])
    return SensitivityStudy(*plan_sensitivity(request, default_space), shown)


def _write_outputs(indices: xr.Dataset, folder: Path) -> dict[str, Path]:
    from herdtag.plots.sensitivity import plot_sensitivity
    from herdtag.plots.style import to_png

    table = indices.drop_vars("long_name").to_dataframe(["outcome", "key"]).reset_index()
    table[NOTE] = table.pop(NOTE)  # after the numbers
    return {
        "results": results.save(indices, folder / results.FILE_NAME),
        "table": write_csv(folder / _TABLE_NAME, table),
        "plot": write_atomically(folder / PLOT_NAME, to_png(plot_sensitivity(indices))),
    }
