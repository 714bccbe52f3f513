"""Compare two settings on the same seeds, from a saved sweep or by running them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from herdtag.errors import InputError, warn
from herdtag.files import write_csv
from herdtag.plots.labels import FLAT, replace_inf_with_never
from herdtag.study import comparison, results
from herdtag.study.comparison import A_AND_B, Position
from herdtag.study.execution import (
    SUMMARY_NAME,
    Completed,
    RunOptions,
    check_folder,
    open_workspace,
    raise_warnings,
)
from herdtag.study.growth import execute_sweep
from herdtag.study.overrides import Span, split_override
from herdtag.study.plan import Plan, plan_request
from herdtag.study.request import SEED, Choice, Request, as_overrides
from herdtag.study.sweep_comparison import compare_sweeps
from herdtag.tasks.registry import TASKS
from herdtag.workflows.sweep import COMPARISON_NAME

_SIDE = "side"
_DEFAULTS = ("seed=range(0,32)",)

Saved: TypeAlias = xr.Dataset | str | Path


class _Comparison(NamedTuple):
    """The runs to make, and where the two settings will be, unless they are the only two."""

    plan: Plan
    positions: tuple[Position, Position] | None


def compare(
    source: Saved | Iterable[Saved] = (),
    a: Saved | Iterable[str] = (),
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
        A sweep's dataset or its path, or overrides to run, by default on 32 seeds. A list of
        two datasets or paths compares those sweeps, at each setting that both have.
    a, b
        Overrides that pick the baseline and the setting to judge against it. Both may be left out
        if there are only two settings. Of two sweeps, `a` picks from the first and `b` from the
        second. `compare(first, second)` is short for `compare([first, second])`.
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
        If worlds differ in how many seeds they can pair, it gains `seeds`.

    Examples
    --------
    >>> table = compare("cows=2 seed=1,2,3", "controller.warning_m=5", "controller.warning_m=20")
    >>> round(table.set_index("outcome")["difference"]["usable_fraction"].item(), 2)
    -0.16
    """
    sources, picks = _as_list(source), _as_list(a)
    if len(picks) == 1 and is_saved(picks[0]):
        sources, picks = [*sources, *picks], []
    if sources and is_saved(sources[0]):
        return compare_saved(sources, list(map(str, picks)), as_overrides(b))
    overrides, baseline = list(map(str, sources)), list(map(str, picks))
    options = RunOptions(out, jobs, scheduler)
    return run_comparison(overrides, baseline, as_overrides(b), config_dir, options)[0]


def _as_list(given: Saved | Iterable[Saved]) -> list[Saved]:
    if isinstance(given, xr.Dataset | Path | str):
        return [given] if is_saved(given) else [*as_overrides(str(given))]
    return list(given)


def run_comparison(
    overrides: list[str],
    a: list[str],
    b: list[str],
    config_dir: str | Path | None,
    options: RunOptions,
) -> tuple[pd.DataFrame, Completed]:
    """Run both settings and compare them, save the files if there is a folder, and warn."""
    plan, positions = _plan_comparison(overrides, a, b, config_dir)
    with open_workspace(plan.task, *options) as (folder, workers):
        if folder and (folder / SUMMARY_NAME).exists():  # a sweep's, which must stay true
            check_folder(plan, folder)
        dataset, counts, paths = execute_sweep(
            plan, folder, workers, other_outputs=[COMPARISON_NAME]
        )
        positions = positions or comparison.find_only_pair(dataset)
        table = comparison.compute_differences(dataset, *positions)
        if folder:
            paths["table"] = write_csv(folder / COMPARISON_NAME, replace_inf_with_never(table))
    raise_warnings(dataset)
    return table, Completed(dataset, counts, paths)


def is_saved(source: Saved) -> bool:
    """Tell results, or their path, from an override."""
    if not isinstance(source, str):
        return True
    return bool(source) and (not set(source) & set("=~") or Path(source[:255]).exists())


def compare_saved(sources: Sequence[Saved], a: list[str], b: list[str]) -> pd.DataFrame:
    """Compare two settings of a sweep, two points of a search, or two sweeps."""
    for override in (each for each in sources if not is_saved(each)):
        raise InputError(
            f"{override} cannot change a saved sweep. Pick from it with ", A_AND_B, "."
        )
    if len(sources) > 2:
        raise InputError(f"{len(sources)} sweeps were given. Compare two at a time.")
    datasets = [each if isinstance(each, xr.Dataset) else results.load(each) for each in sources]
    if any(results.FAILED not in each or "seed_shift" in each.coords for each in datasets):
        raise InputError("A sensitivity study shares no seeds to pair. Give a sweep's results.")
    first, last = datasets[0], datasets[-1]
    if a or b or len(datasets) == 2:
        positions = comparison.find_position(first, a), comparison.find_position(last, b)
    else:
        positions = comparison.find_only_pair(first)
    if len(datasets) == 2:
        table = compare_sweeps(datasets, positions)
    else:
        table = comparison.compute_differences(first, *positions)

    sides = zip((first, last), positions, strict=True)
    if shares := [
        each[FLAT].isel(at).mean(SEED).values.ravel() for each, at in sides if FLAT in each
    ]:
        from herdtag.tasks.fence import flat_warnings  # the fence task has them, from format 3

        for text in flat_warnings(xr.DataArray([np.concatenate(shares)], dims=(SEED, _SIDE))):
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
