"""A whole search: from overrides to Pareto fronts, and to a controller file for each point."""

import math
import re
import shlex
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from herdtag.errors import InputError
from herdtag.files import write_atomically, write_csv
from herdtag.plots.fronts import PLOT_NAME, plot_fronts
from herdtag.plots.labels import BATTERY, breaches_text, number_text, search_text
from herdtag.plots.style import to_png
from herdtag.preset_files import write_preset
from herdtag.study import fronts, results
from herdtag.study.execution import SUMMARY_NAME, check_folder, open_workspace, raise_warnings
from herdtag.study.fronts import ANSWER, CEILING, HOLDS, POINT
from herdtag.study.request import LABEL, Choice, Request, as_overrides
from herdtag.study.runner import Workers
from herdtag.study.search import Found, find_fronts
from herdtag.study.search_plan import DEFAULT_BUDGET, DEFAULT_FRESH_SEEDS, Search, plan_search
from herdtag.study.summary import summarise
from herdtag.tasks.registry import TASKS
from herdtag.workflows.search_space import check_tunable, default_space

FRONT_NAME = "front.csv"
_TRIED_NAME = "tried.csv"
CONTROLLERS_NAME = "controllers"
_LONGEST_NAME = 200

# What the two goals hide, and for each whether less is better.
_ALSO = {"cues_per_cow_day": True, "usable_fraction": False, "outside_fraction": True}


def optimize(
    overrides: str | Iterable[str] = (),
    *,
    where: str | Sequence[str] = (),
    max_breaches: float | None = None,
    budget: int = DEFAULT_BUDGET,
    fresh_seeds: int = DEFAULT_FRESH_SEEDS,
    optimizer_seed: int = 0,
    pair: str | Sequence[str] = (),
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    config_dir: str | Path | None = None,
) -> xr.Dataset:
    """Search for the best trade-offs of breaches and battery, and return them run on fresh seeds.

    `where` holds limits such as "cues_per_cow_day<20". Each listed value of a lever gets a front
    of its own, and listed worlds are judged by the worst. `herdtag.front_table` scores the result.
    With `out`, it also writes what `herdtag optimize` does there, and resumes from what it finds.
    """
    typed = as_overrides(overrides, pair=pair)
    search = plan_optimization(
        typed, where, max_breaches, budget, fresh_seeds, optimizer_seed, config_dir
    )
    with open_workspace(search.request.task, out, jobs, scheduler) as (folder, workers):
        return run_optimization(search, folder, workers).dataset


def front_table(dataset: xr.Dataset, max_breaches: float | None = None) -> pd.DataFrame:
    """Return a row for each point that `optimize` found, each outcome in its worst world.

    `holds` marks those that keep their limits on the fresh seeds. `answer` marks each front's
    longest battery among them whose upper bound on breaches is under `max_breaches`.
    """
    _check_ceiling(max_breaches)
    asked = dataset if max_breaches is None else dataset.assign_attrs({CEILING: max_breaches})
    return fronts.front_table(asked, _ALSO)


def plan_optimization(
    overrides: list[str],
    where: str | Sequence[str],
    max_breaches: float | None,
    budget: int,
    fresh_seeds: int,
    optimizer_seed: int,
    config_dir: str | Path | None,
) -> Search:
    """Check a search, before anything runs."""
    _check_ceiling(max_breaches)
    request = Request(overrides, TASKS, config_dir)
    check_tunable(request, "optimize")
    limits = [where] if isinstance(where, str) else where
    return plan_search(
        request, default_space, limits, max_breaches, budget, fresh_seeds, optimizer_seed
    )


def run_optimization(search: Search, folder: Path | None, workers: Workers) -> Found:
    """Search, write it up in `folder` if there is one, and raise its warnings."""
    if folder:
        others = (FRONT_NAME, _TRIED_NAME, SUMMARY_NAME, PLOT_NAME, CONTROLLERS_NAME)
        check_folder(search.identity, folder, others)
    found = find_fronts(search, folder, workers)
    if folder:
        _write_up(search, found, folder)
    raise_warnings(found.dataset)
    return found


def controller_paths(folder: Path, dataset: xr.Dataset, row: Mapping[Any, Any]) -> list[Path]:
    """Return where a point's settings are written: by number, and an answer's as best too."""
    names = [f"point-{row[POINT]}"]
    if row[ANSWER]:
        words = ["best", *(str(row[key]).removesuffix(".0") for key in fronts.front_keys(dataset))]
        names.append(re.sub(r"[^\w.-]", "_", "-".join(words))[:_LONGEST_NAME])
    return [folder / CONTROLLERS_NAME / f"{name}.yaml" for name in names]


def _check_ceiling(max_breaches: float | None) -> None:
    if max_breaches is not None and not 0 < max_breaches < math.inf:
        raise InputError(
            f"--max-breaches {max_breaches:g} is not valid: give a rate above 0, as 0.1."
        )


def _write_up(search: Search, found: Found, folder: Path) -> None:
    results.save(found.dataset, folder / results.FILE_NAME)
    table = front_table(found.dataset)
    (folder / CONTROLLERS_NAME).mkdir(exist_ok=True)
    for row, choice in zip(table.to_dict("records"), found.choices, strict=True):
        notes = [
            f"Point {row[POINT]} of: herdtag optimize {search.identity.overrides}",
            f"{number_text(row[BATTERY])} days of battery, and {breaches_text(row)} true breaches "
            f"a cow-day.{'' if row[HOLDS] else ' IT BREAKS A LIMIT.'}",
            textwrap.fill(search_text(found.dataset), 98),
        ]
        for path in controller_paths(folder, found.dataset, row):
            _write_controller(path, search, choice, notes)
    write_csv(folder / FRONT_NAME, table)
    write_csv(folder / _TRIED_NAME, found.tried)
    write_csv(folder / SUMMARY_NAME, summarise(found.dataset))
    write_atomically(folder / PLOT_NAME, to_png(plot_fronts(found.dataset)))


def _write_controller(path: Path, search: Search, choice: Choice, notes: list[str]) -> None:
    """Write what was searched, and all else that the preset or an override changed."""
    world = {key: value for rows in search.worlds.values() for key, value in rows[0].items()}
    controller = getattr(search.request.settings(world | choice), "controller")  # noqa: B009
    values = {
        name: getattr(controller, name)
        for name, key in controller.keys().items()
        if getattr(controller, name) != key.default or controller.full_name(name) in choice
    }
    values.pop(LABEL, None)
    others = [f"{key}={value}" for key, value in choice.items() if not key.startswith("controller")]
    if others:
        notes = [*notes, f"It also needs: {shlex.join(others)}"]
    write_preset(path, values, "\n".join(notes))
