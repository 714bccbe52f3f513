"""A whole sensitivity study: from overrides to Sobol indices, and to their files."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from herdtag.files import write_atomically, write_csv
from herdtag.plots.labels import check_outcome
from herdtag.plots.sensitivity import MAIN_OUTCOMES, PLOT_NAME, plot_sensitivity
from herdtag.plots.style import to_png
from herdtag.study import results
from herdtag.study.execution import Execution, check_folder, execute, open_workspace, raise_warnings
from herdtag.study.plan import Plan
from herdtag.study.request import Request, as_overrides
from herdtag.study.runner import Workers
from herdtag.study.sensitivity import plan_sensitivity, sobol_indices
from herdtag.tasks.registry import TASKS
from herdtag.workflows.search_space import check_tunable, default_space

_RUNS_NAME = "runs.nc"
TABLE_NAME = "sensitivity.csv"


class Study(NamedTuple):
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
    """Return the Sobol indices of every outcome, for each key that has an interval or a list.

    With no interval, the controller's usual keys vary. `outcomes` are those to plot. With `out`,
    it also writes what `herdtag sensitivity` does there, and resumes from what it finds.
    """
    study = plan_study(as_overrides(overrides, samples=samples, pair=pair), outcomes, config_dir)
    with open_workspace(study.plan.task, out, jobs, scheduler) as (folder, workers):
        return run_study(study, folder, workers).dataset


def plan_study(
    overrides: list[str], outcomes: str | Sequence[str], config_dir: str | Path | None
) -> Study:
    """Check a study, before anything runs."""
    request = Request(overrides, TASKS, config_dir)
    check_tunable(request, "sensitivity")
    shown = [outcomes] if isinstance(outcomes, str) else list(outcomes or MAIN_OUTCOMES)
    for name in shown:
        check_outcome(name, [n for n, each in request.task.outcomes.items() if not each.along])
    return Study(*plan_sensitivity(request, default_space), shown)


def run_study(study: Study, folder: Path | None, workers: Workers) -> Execution:
    """Make the runs, and give their indices as the dataset. Write them in `folder` if given."""
    if folder:
        check_folder(study.plan, folder, (_RUNS_NAME, TABLE_NAME, PLOT_NAME))
    execution = execute(study.plan, folder, workers, _RUNS_NAME)
    indices = sobol_indices(execution.dataset, study.factors)
    indices.attrs["shown"] = ",".join(study.shown)
    if folder:
        results.save(indices, folder / results.FILE_NAME)
        table = indices.drop_vars("long_name").to_dataframe(["outcome", "key"]).reset_index()
        write_csv(folder / TABLE_NAME, table)
        write_atomically(folder / PLOT_NAME, to_png(plot_sensitivity(indices)))
    raise_warnings(indices)
    return execution._replace(dataset=indices)
