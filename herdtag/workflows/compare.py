"""Compare two settings on the same seeds, from a saved sweep or by running them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import xarray as xr

from herdtag.errors import InputError
from herdtag.files import write_csv
from herdtag.study import comparison, results
from herdtag.study.comparison import Place
from herdtag.study.execution import Execution, check_folder, execute, open_workspace, raise_warnings
from herdtag.study.overrides import Span, split_override
from herdtag.study.plan import Plan, plan_request
from herdtag.study.request import SEED, Choice, Request, as_overrides
from herdtag.study.runner import Workers
from herdtag.tasks.registry import TASKS

TABLE_NAME = "comparison.csv"
_SIDE = "side"

_DEFAULTS = ("seed=range(0,32)",)


class Study(NamedTuple):
    """The runs to make, and where the two settings will be, unless they are the only two."""

    plan: Plan
    places: tuple[Place, Place] | None


def compare(
    source: xr.Dataset | str | Path | Iterable[str] = (),
    a: str | Iterable[str] = (),
    b: str | Iterable[str] = (),
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    config_dir: str | Path | None = None,
) -> pd.DataFrame:
    """Return b − a and b ÷ a with 95% intervals, in a row for each outcome in each world.

    `source` is a sweep, its path, or overrides to run. `a` and `b` are overrides that pick the two
    settings, and may be left out if there are only two.

    >>> table = compare("cows=2 seed=1,2,3", "controller.warning_m=5", "controller.warning_m=20")
    >>> round(table.set_index("outcome")["difference"]["usable_fraction"].item(), 2)
    -0.16
    """
    if isinstance(source, Path) or (isinstance(source, str) and is_path(source)):
        source = results.load(source)
    if isinstance(source, xr.Dataset):
        return compare_saved(source, as_overrides(a), as_overrides(b))
    study = plan_comparison(as_overrides(source), as_overrides(a), as_overrides(b), config_dir)
    with open_workspace(study.plan.task, out, jobs, scheduler) as (folder, workers):
        return run_comparison(study, folder, workers)[0]


def is_path(text: str) -> bool:
    """Tell the path of some results from an override."""
    return bool(text) and (not set(text) & set("=~") or Path(text[:255]).exists())


def compare_saved(dataset: xr.Dataset, a: list[str], b: list[str]) -> pd.DataFrame:
    """Compare two settings of a sweep, or two points of a search."""
    if results.FAILED not in dataset or "seed_shift" in dataset.coords:
        raise InputError("A sensitivity study shares no seeds to pair. Give a sweep's results.")
    if not (a or b):
        return comparison.paired_table(dataset, *comparison.only_two(dataset))
    return comparison.paired_table(dataset, *(comparison.find_place(dataset, s) for s in (a, b)))


def plan_comparison(
    overrides: list[str], a: list[str], b: list[str], config_dir: str | Path | None
) -> Study:
    """Check a comparison, before anything runs."""
    request = Request(overrides, TASKS, config_dir, _DEFAULTS)
    if len(request.seeds or ()) < 2:
        raise InputError("seed needs two values or more for an interval: 'seed=range(0,32)'.")
    if not (a or b):
        plan = plan_request(request)
        dim_of = {key: dim for dim in plan.axes for key in plan.shared.get(dim, [dim])}
        keys = list(filter(request.is_lever, dim_of)) or dim_of
        comparison.check_two({dim_of[key]: len(plan.axes[dim_of[key]]) for key in keys})
        return Study(plan, None)
    plan = plan_request(request, {_SIDE: [_side(request, picks) for picks in (a, b)]})
    if plan.points[::2] == plan.points[1::2]:
        raise InputError("--a and --b are the same setting. Change one.")
    return Study(plan, ({_SIDE: 0}, {_SIDE: 1}))


def run_comparison(
    study: Study, folder: Path | None, workers: Workers
) -> tuple[pd.DataFrame, Execution]:
    """Run both settings and compare them. Write that up in `folder` if there is one."""
    if folder:
        check_folder(study.plan, folder, [TABLE_NAME])
    execution = execute(study.plan, folder, workers)
    places = study.places or comparison.only_two(execution.dataset)
    table = comparison.paired_table(execution.dataset, *places)
    if folder:
        write_csv(folder / TABLE_NAME, table)
    raise_warnings(execution.dataset)
    return table, execution


def _side(request: Request, picks: list[str]) -> Choice:
    choice = {}
    for key, text in map(split_override, picks):
        values = request.parse(key, text) if text else None
        if key == SEED or not values or isinstance(values, Span) or values.swept:
            raise InputError(f"--a and --b give a key other than seed one value, not {key}={text}.")
        if key in request.lists or key in request.spans or key in choice:
            raise InputError(f"{key} is given twice. Give it only once to each of --a and --b.")
        choice[key] = values.items[0]
    return choice
