"""Compare two settings on the same seeds, from a saved sweep or by running them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import xarray as xr

from herdtag.errors import InputError, warn
from herdtag.files import write_csv
from herdtag.plots.labels import FLAT, replace_inf_with_never
from herdtag.study import comparison, results
from herdtag.study.comparison import A_AND_B, Position
from herdtag.study.execution import (
    Completed,
    RunOptions,
    check_folder,
    execute,
    open_workspace,
    raise_warnings,
)
from herdtag.study.overrides import Span, split_override
from herdtag.study.plan import Plan, plan_request
from herdtag.study.request import SEED, Choice, Request, as_overrides
from herdtag.tasks.registry import TASKS

TABLE_NAME = "comparison.csv"
_SIDE = "side"
_DEFAULTS = ("seed=range(0,32)",)


class _Comparison(NamedTuple):
    """The runs to make, and where the two settings will be, unless they are the only two."""

    plan: Plan
    positions: tuple[Position, Position] | None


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
    """Compare two settings on the same seeds, by the difference and the ratio of each outcome.

    Parameters
    ----------
    source
        A sweep's dataset or its path, or overrides to run, by default on 32 seeds.
    a, b
        Overrides that pick the baseline and the setting to judge against it. Both may be left out
        if there are only two settings.
    out
        A folder for the files that `herdtag compare` writes. Runs already there are reused.
        By default nothing is saved. It applies only to overrides, as do the options below.
    jobs
        How many runs to make at once. By default, one for each core.
    scheduler
        The address of a Dask scheduler whose workers make the runs, as "tcp://HOST:PORT".
    config_dir
        A folder of your own presets, such as `response/mine.yaml`.

    Returns
    -------
    pandas.DataFrame
        A row for each `outcome` in each world: the means `a` and `b`, `difference` (b − a) and
        `ratio` (b ÷ a). The last two have 95% intervals in `_low` and `_high`. If a
        battery never runs flat in some run, they are NaN, `a` and `b` are as in `summarise`, and
        the table gains `a_never` and `b_never`: the share of runs in which it never does.

    Examples
    --------
    >>> table = compare("cows=2 seed=1,2,3", "controller.warning_m=5", "controller.warning_m=20")
    >>> round(table.set_index("outcome")["difference"]["usable_fraction"].item(), 2)
    -0.16
    """
    if isinstance(source, Path) or (isinstance(source, str) and is_path(source)):
        source = results.load(source)
    if isinstance(source, xr.Dataset):
        return compare_saved(source, as_overrides(a), as_overrides(b))
    options = RunOptions(out, jobs, scheduler)
    return run_comparison(
        as_overrides(source), as_overrides(a), as_overrides(b), config_dir, options
    )[0]


def run_comparison(
    overrides: list[str],
    a: list[str],
    b: list[str],
    config_dir: str | Path | None,
    options: RunOptions,
) -> tuple[pd.DataFrame, Completed]:
    """Run both settings and compare them, save the files if there is a folder, and warn."""
    plan, positions = _plan_comparison(overrides, a, b, config_dir)
    paths = {}
    with open_workspace(plan.task, *options) as (folder, workers):
        if folder:
            check_folder(plan, folder, [TABLE_NAME])
        execution = execute(plan, folder, workers)
        positions = positions or comparison.find_only_pair(execution.dataset)
        table = comparison.compute_differences(execution.dataset, *positions)
        if folder:
            paths["results"] = folder / results.FILE_NAME
            paths["table"] = write_csv(folder / TABLE_NAME, replace_inf_with_never(table))
    raise_warnings(execution.dataset)
    return table, Completed(execution.dataset, execution.counts, paths)


def is_path(text: str) -> bool:
    """Tell the path of some results from an override."""
    return bool(text) and (not set(text) & set("=~") or Path(text[:255]).exists())


def compare_saved(dataset: xr.Dataset, a: list[str], b: list[str]) -> pd.DataFrame:
    """Compare two settings of a sweep, or two points of a search."""
    if results.FAILED not in dataset or "seed_shift" in dataset.coords:
        raise InputError("A sensitivity study shares no seeds to pair. Give a sweep's results.")
    if a or b:
        positions = comparison.find_position(dataset, a), comparison.find_position(dataset, b)
    else:
        positions = comparison.find_only_pair(dataset)
    table = comparison.compute_differences(dataset, *positions)
    if FLAT in dataset:  # of the fence task, from format 3
        from herdtag.tasks.fence import flat_warnings

        shares = [dataset[FLAT].isel(position, drop=True) for position in positions]
        for text in flat_warnings(xr.concat(shares, _SIDE)):
            warn(text)
    return table


def _plan_comparison(
    overrides: list[str], a: list[str], b: list[str], config_dir: str | Path | None
) -> _Comparison:
    """Check a comparison, before anything runs."""
    request = Request(overrides, TASKS, config_dir, _DEFAULTS)
    if len(request.seeds or ()) < 2:
        raise InputError("seed needs two values or more for an interval: 'seed=range(0,32)'.")
    if not (a or b):
        plan = plan_request(request)
        dim_of = {key: dim for dim in plan.axes for key in plan.shared.get(dim, [dim])}
        keys = list(filter(request.is_lever, dim_of)) or dim_of
        comparison.check_is_pair({dim_of[key]: len(plan.axes[dim_of[key]]) for key in keys})
        return _Comparison(plan, None)
    plan = plan_request(request, {_SIDE: [_parse_side(request, picks) for picks in (a, b)]})
    if plan.points[::2] == plan.points[1::2]:
        raise InputError(A_AND_B, " are the same setting. Change one.")
    return _Comparison(plan, ({_SIDE: 0}, {_SIDE: 1}))


def _parse_side(request: Request, picks: list[str]) -> Choice:
    choice = {}
    for key, text in map(split_override, picks):
        values = request.parse(key, text) if text else None
        if key == SEED or not values or isinstance(values, Span) or values.swept:
            raise InputError(A_AND_B, f" give a key other than seed one value, not {key}={text}.")
        if key in request.lists or key in request.spans or key in choice:
            raise InputError(f"{key} is given twice. Give it only once to each of ", A_AND_B, ".")
        choice[key] = values.items[0]
    return choice
