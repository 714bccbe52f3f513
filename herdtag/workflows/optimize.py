"""A whole search: from overrides to Pareto fronts, and to a controller file for each point."""

import math
import re
import shlex
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from herdtag.errors import InputError, Option
from herdtag.files import write_atomically, write_csv
from herdtag.plots.labels import (
    BATTERY,
    CELL,
    FLAT,
    GRAZING_OUTCOMES,
    PANEL,
    format_breaches,
    format_life,
    format_search_caption,
    format_share,
    format_value,
    replace_inf_with_never,
)
from herdtag.preset_files import FORMAT_VERSIONS, write_preset
from herdtag.settings import ByKind
from herdtag.study import fronts, results
from herdtag.study.execution import (
    SUMMARY_NAME,
    Completed,
    RunOptions,
    check_folder,
    open_workspace,
    raise_warnings,
)
from herdtag.study.fronts import ANSWER, CEILING, HOLDS, POINT
from herdtag.study.hydra_settings import take_hydra_settings
from herdtag.study.request import LABEL, Choice, Request, as_overrides
from herdtag.study.search_plan import DEFAULT_BUDGET, DEFAULT_FRESH_SEEDS, Search, plan_search
from herdtag.study.summary import MASS, summarise
from herdtag.tag.energy import format_parts
from herdtag.tasks.registry import TASKS
from herdtag.workflows import sizing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from herdtag.sim import Scenario
    from herdtag.study.search import SearchResult

PLOT_NAME = "front.png"
_FRONT_NAME = "front.csv"
_TRIED_NAME = "tried.csv"
_CONTROLLERS_NAME = "controllers"
_MAX_NAME_LENGTH = 200

# What the two goals hide, and for each whether less is better.
_SECONDARY_OUTCOMES = {
    "cues_per_cow_day": True,
    "usable_fraction": False,
    "outside_fraction": True,
    FLAT: True,
    MASS: True,
    **GRAZING_OUTCOMES,
}


def optimize(
    overrides: str | Iterable[str] = (),
    *,
    where: str | Sequence[str] = (),
    max_breaches: float | None = None,
    lightest: bool | None = None,
    budget: int = DEFAULT_BUDGET,
    fresh_seeds: int = DEFAULT_FRESH_SEEDS,
    optimizer_seed: int = 0,
    pair: str | Sequence[str] = (),
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    config_dir: str | Path | None = None,
) -> xr.Dataset:
    """Search for the best trade-offs of true breaches against battery life, or size a tag's parts.

    Parameters
    ----------
    overrides
        Settings as on the command line. Levers with an interval are searched, or with none, the
        controller's usual keys. Each listed value of a lever gets a front of its own. Over a list
        for any other key, a setting is judged by the worst.
    where
        Limits on outcomes, such as "cues_per_cow_day<20" or "battery_days>=never".
    max_breaches
        The most true breaches per cow-day to accept. The search ends by working under this rate.
    lightest
        Whether to find instead the lightest cell and panel with which no tag runs flat at the
        `site`. `power.battery_mah` and `power.panel_cm2` are searched unless they are fixed, with
        any other lever that has an interval. The answer is run for a whole year on each fresh
        seed, and must keep a fifth of its charge, unless `where` limits `lowest_charge_fraction`.
        By default this is done if `power.panel_cm2` has an interval.
    budget
        How many settings to try for each front.
    fresh_seeds
        How many new seeds each front is scored on after the search.
    optimizer_seed
        The seed of the optimiser's own random choices.
    pair
        Keys whose lists vary together and are not crossed, each set written "KEY,KEY".
    out
        A folder for the files that `herdtag optimize` writes. Runs already there are reused.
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
        The outcomes of each `point` of the fronts, in each world and on each fresh seed.
        `front_table` sums them up.
    """
    return run_optimization(
        as_overrides(overrides, pair=pair),
        config_dir,
        RunOptions(out, jobs, scheduler),
        where=where,
        max_breaches=max_breaches,
        lightest=lightest,
        budget=budget,
        fresh_seeds=fresh_seeds,
        optimizer_seed=optimizer_seed,
    ).dataset


def front_table(dataset: xr.Dataset, max_breaches: float | None = None) -> pd.DataFrame:
    """Tabulate the points that a search found, with each outcome in its worst world.

    Parameters
    ----------
    dataset
        What `optimize` returned.
    max_breaches
        The most true breaches per cow-day to accept. By default, the search's own.

    Returns
    -------
    pandas.DataFrame
        A row for each point: its levers, and its outcomes with 95% intervals. `holds` marks the
        points that keep their limits on the fresh seeds, and `pareto` those of them that no other
        beats. `answer` marks each front's longest battery among the points that hold, and whose
        upper bound on breaches is under `max_breaches`. After a search for the `lightest` parts
        it marks the least `mass_g`, and `overrides` holds those of a sweep that repeats each row.
    """
    _check_ceiling(max_breaches)
    asked = dataset if max_breaches is None else dataset.assign_attrs({CEILING: max_breaches})
    stored = {name: less for name, less in _SECONDARY_OUTCOMES.items() if name in dataset}
    table = fronts.front_table(asked, stored)
    if sizing.is_sizing(dataset):
        table[sizing.OVERRIDES] = sizing.point_overrides(dataset)
    return table


def plot_search(dataset: xr.Dataset) -> "Figure":
    """Draw the picture that suits a search."""
    from herdtag import plots

    return plots.plot_sizing(dataset) if sizing.is_sizing(dataset) else plots.plot_fronts(dataset)


def run_optimization(
    overrides: list[str],
    config_dir: str | Path | None,
    options: RunOptions,
    *,
    where: str | Sequence[str],
    max_breaches: float | None,
    lightest: bool | None,
    budget: int,
    fresh_seeds: int,
    optimizer_seed: int,
) -> Completed:
    """Plan a search, run it, save its files if it has a folder, and raise its warnings."""
    _check_ceiling(max_breaches)
    overrides, options = take_hydra_settings(as_overrides(overrides), config_dir, options)
    request = Request(overrides, TASKS, config_dir)
    check_has_goals(request, "optimize")
    limits = [where] if isinstance(where, str) else where
    effort = (budget, fresh_seeds, optimizer_seed)
    sizer = None
    if PANEL in request.spans if lightest is None else lightest:
        sizer = sizing.plan_sizing(request, config_dir, limits, max_breaches, *effort)
        search = sizer.search
    else:
        search = plan_search(request, default_space, limits, max_breaches, *effort)

    from herdtag.study.search import find_fronts, score_fronts

    with open_workspace(request.task, *options) as (folder, workers):
        if folder:
            others = (_FRONT_NAME, _TRIED_NAME, SUMMARY_NAME, PLOT_NAME, _CONTROLLERS_NAME)
            check_folder(search.identity, folder, others)
        found = find_fronts(search, folder, workers, sizer.size_fronts if sizer else score_fronts)
        paths = _write_outputs(search, found, folder) if folder else {}
    raise_warnings(found.dataset)
    counts = {"runs": found.runs, "reused": found.reused, "failed": found.failed}
    return Completed(found.dataset, counts, paths)


def check_has_goals(request: Request, command: str) -> None:
    """Refuse a task that has no goals to trade."""
    if not any(outcome.goal for outcome in request.task.outcomes.values()):
        raise InputError(
            f"`herdtag {command}` does not take task={request.task_name}. Give the same overrides "
            "to `herdtag sweep`, which samples intervals, or use `herdtag compare`."
        )


def default_space(settings: "Scenario") -> dict[str, str]:
    """Return the intervals that the chosen controller suggests for its own keys."""
    return settings.controller.search_space()


def controller_paths(folder: Path, dataset: xr.Dataset, row: Mapping[Any, Any]) -> list[Path]:
    """Return a point's files in the controllers' folder: by number, and for an answer, best."""
    names = [f"point-{row[POINT]}"]
    if row[ANSWER]:
        words = ["best", *(str(row[key]).removesuffix(".0") for key in fronts.front_keys(dataset))]
        names.append(re.sub(r"[^\w.-]", "_", "-".join(words))[:_MAX_NAME_LENGTH])
    return [folder / f"{name}.yaml" for name in names]


def _check_ceiling(max_breaches: float | None) -> None:
    if max_breaches is not None and not 0 < max_breaches < math.inf:
        raise InputError(
            Option("max_breaches", max_breaches), " is not valid: give a rate above 0, as 0.1."
        )


def _write_outputs(search: Search, found: "SearchResult", folder: Path) -> dict[str, Path]:
    from herdtag.plots.style import to_png

    results.save(found.dataset, folder / results.FILE_NAME)
    table = front_table(found.dataset)
    (folder / _CONTROLLERS_NAME).mkdir(exist_ok=True)
    for row, choice in zip(table.to_dict("records"), found.choices, strict=True):
        notes = [
            f"Point {row[POINT]} of: herdtag optimize {search.identity.overrides}",
            *_describe_point(row),
            textwrap.fill(format_search_caption(found.dataset), 98),
        ]
        for path in controller_paths(folder / _CONTROLLERS_NAME, found.dataset, row):
            _write_controller(path, search, choice, notes)
    write_csv(folder / _FRONT_NAME, replace_inf_with_never(table))
    write_csv(folder / _TRIED_NAME, replace_inf_with_never(found.tried))
    write_csv(folder / SUMMARY_NAME, replace_inf_with_never(summarise(found.dataset)))
    write_atomically(folder / PLOT_NAME, to_png(plot_search(found.dataset)))
    return {
        "results": folder / results.FILE_NAME,
        "table": folder / _FRONT_NAME,
        "plot": folder / PLOT_NAME,
        "points": folder / _CONTROLLERS_NAME,
    }


def _describe_point(row: Mapping[Any, Any]) -> list[str]:
    life = f"Days of battery: {format_life(row)}"
    lines = [
        f"{'A battery that never runs flat' if math.isinf(row[BATTERY]) else life}, with "
        f"{format_breaches(row)} true breaches a cow-day."
        f"{'' if row[HOLDS] else ' IT BREAKS A LIMIT.'}"
    ]
    if row[FLAT]:
        lines.append(f"Tags were flat, and held no cows, {format_share(row[FLAT])} of the time.")
    if sizing.OVERRIDES in row:
        lines += [
            f"Parts: {format_parts(row[CELL], row[PANEL])} ({row[MASS]:.1f} g).",
            f"Repeat it with: herdtag sweep {row[sizing.OVERRIDES]}",
        ]
    return lines


def _write_controller(path: Path, search: Search, choice: Choice, notes: list[str]) -> None:
    """Write what was searched, and all else that the preset or an override changed."""
    world = {key: value for rows in search.worlds.values() for key, value in rows[0].items()}
    controller = getattr(search.request.settings(world | choice), "controller")  # noqa: B009
    values = {
        name: getattr(controller, name)
        for name, key in controller.keys().items()
        if getattr(controller, name) != key.default
        or isinstance(key.default, ByKind)  # so that a later default cannot change it
        or controller.full_name(name) in choice
    }
    values.pop(LABEL, None)
    others = [
        f"{key}={format_value(value) if isinstance(value, float) else value}"
        for key, value in choice.items()
        if not key.startswith("controller")
    ]
    if others:
        notes = [*notes, f"It also needs: {shlex.join(others)}"]
    write_preset(path, values, "\n".join(notes), FORMAT_VERSIONS[controller.group])
