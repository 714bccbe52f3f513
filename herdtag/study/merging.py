"""Join sweeps by planning the one sweep that covers them all, and giving it their runs.

Joining the arrays would be shorter, but would leave a caption, settings and warnings that describe
only one of the parts.
"""

import json
import math
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from herdtag.errors import InputError, Option
from herdtag.study.draws import DRAW
from herdtag.study.journal import RunResult
from herdtag.study.overrides import split_override
from herdtag.study.plan import SAMPLE, Plan, combinations, listed_dimensions
from herdtag.study.preset_names import default_presets
from herdtag.study.presets import EXPERIMENT
from herdtag.study.request import (
    DESIGN,
    FLOOR,
    PAIR,
    PRECISION,
    SAMPLES,
    SEED,
    TASK,
    Choice,
    Request,
)
from herdtag.study.results import FAILED, SETTINGS, ResultCollector
from herdtag.study.stored_runs import find_succeeded, is_sweep, read_runs
from herdtag.study.summary import SKIPPED, describe_seeds


class Planner(NamedTuple):
    """The two steps from overrides to the plan of a sweep."""

    read: Callable[[list[str]], Request]
    plan: Callable[[Request], Plan]


class _Part(NamedTuple):
    """One of the sweeps, planned again."""

    name: str
    dataset: xr.Dataset
    request: Request
    plan: Plan


def merge_sweeps(sweeps: Mapping[str, xr.Dataset], planner: Planner) -> xr.Dataset:
    """Return the dataset that holds every run of these sweeps, which are given by name."""
    _check_alike(sweeps)
    parts = [_plan_part(name, dataset, planner) for name, dataset in sweeps.items()]
    plan = planner.plan(planner.read(_covering_overrides(parts)))
    places: dict[int, list[int]] = {}
    for run in range(plan.runs):
        places.setdefault(plan.run_id(run), []).append(run)

    collected = ResultCollector(plan)
    failures: dict[int, str] = {}
    for part in parts:
        if not set(part.plan.setting_digests) <= set(plan.setting_digests):
            raise _cannot_cover(part, parts)
        made = find_succeeded(part.dataset, part.plan.setting_digests)
        for run_id, each in zip(made, read_runs(part.dataset, made.values()), strict=True):
            collected.add(each._replace(run=run) for run in places[run_id])
        failures |= {run: error for run_id, error in _failures(part) for run in places[run_id]}
    collected.add(
        RunResult(run, None, error)
        for run, error in failures.items()
        if not collected.succeeded[run]
    )

    dataset = collected.dataset()
    dataset.attrs["model_version"] = parts[0].dataset.attrs["model_version"]
    dataset.attrs["versions"] = _join_versions(sweeps.values())
    for name, variable in dataset.items():  # a rate that stopped at a floor keeps its wide interval
        if floor := max(
            each[name].attrs.get(FLOOR, 0) if name in each else 0 for each in sweeps.values()
        ):
            variable.attrs[FLOOR] = floor
            dataset.attrs["caption"] += (
                f" Some settings stopped at a floor, so all intervals under {floor:g} are widened."
            )
    if SKIPPED in dataset:
        dataset.attrs["caption"] += (
            f" Merged from sweeps that gave settings {describe_seeds(dataset)}."
        )
    return dataset


def _check_alike(sweeps: Mapping[str, xr.Dataset]) -> None:
    for name, dataset in sweeps.items():
        if not is_sweep(dataset) or "overrides" not in dataset.attrs:
            raise InputError(f"{name} is not a sweep's results, and only those can be merged.")
    for attr, title in (("task", "task"), ("model_version", "model version")):
        if len({each.attrs[attr] for each in sweeps.values()}) > 1:
            found = ", and ".join(
                f"{n} has {title} {each.attrs[attr]}" for n, each in sweeps.items()
            )
            raise InputError(f"{found}. Their runs cannot be mixed.")
    for name in (name for name, dataset in sweeps.items() if SETTINGS not in dataset.attrs):
        raise InputError(f"{name} is from a herdtag that could not merge. Sweep it again.")


def _plan_part(name: str, dataset: xr.Dataset, planner: Planner) -> _Part:
    """Plan a sweep from its own coordinates, since it may be a selection, or its file edited."""
    listed = {}
    for key, each in dataset.coords.items():
        if each.attrs.get("role", "shared") != "shared" and "scale" not in each.attrs:
            listed[str(key)] = _format_values(np.atleast_1d(each).tolist())
    cure = (
        "Merge where its input files are as they were, with any ",
        Option("config_dir"),
        " that it had.",
    )
    try:
        request = planner.read(_with_overrides(shlex.split(dataset.attrs["overrides"]), listed))
        if unwanted := request.options.keys() & {PRECISION, FLOOR}:
            request = planner.read(_with_overrides(request.overrides, dict.fromkeys(unwanted)))
        plan = planner.plan(request)
    except InputError as error:
        raise InputError(
            f"Cannot read the settings of {name}. ", error.message, cure=cure
        ) from error

    if SEED in dataset.coords and SEED not in dataset.dims:
        dataset = dataset.expand_dims(SEED)
    shape = {dim: len(values) for dim, values in (plan.axes | {SEED: plan.seeds}).items()}
    varied = [dim for dim, size in shape.items() if size > 1]
    if SEED not in dataset.dims or {dim: shape[dim] for dim in varied} != {
        dim: size for dim, size in dataset[FAILED].sizes.items() if size > 1
    }:
        raise InputError(f"{name} is not the grid that its overrides give. Give a whole sweep.")
    if len(plan.seeds) == 1 and DRAW in dataset.coords:
        raise InputError(
            f"{name} is one seed's draw of a fitted response, and a sweep of one seed takes the "
            "best curve instead. Select two seeds or more."
        )
    if not set(plan.setting_digests) <= set(json.loads(dataset.attrs[SETTINGS])["points"]):
        raise InputError(
            f"The presets or input files of {name} have changed since it ran.", cure=cure
        )
    settings_first = [dim for dim in varied if dim != SEED]
    return _Part(name, dataset.transpose(*settings_first, ..., SEED), request, plan)


def _covering_overrides(parts: Sequence[_Part]) -> list[str]:
    """Return the first part's overrides, with a list for each key that varies in or between any."""
    first = parts[0].request
    for part in parts:
        options = [
            (each.options.get(SAMPLES), each.options.get(DESIGN)) for each in (first, part.request)
        ]
        if [*part.request.spans.items()] != [*first.spans.items()] or options[0] != options[1]:
            raise InputError(
                f"{parts[0].name} and {part.name} have different samples, so they fit on no one "
                f"`{SAMPLE}` dimension. Sweep both with the same intervals and samples."
            )
    known = first.task.settings.flat_keys().keys() - {SEED, *first.spans}
    named = [
        key for part in parts for key in (*part.request.typed, *sorted(part.request.saved_keys))
    ]
    for part in parts:  # an experiment chooses presets too
        chosen = part.request.composed({}).choices
        named += [group for group, name in chosen.items() if name != default_presets().get(group)]
    given = [key for key in dict.fromkeys(named) if key in known]
    alike = {k for k in given if all(p.request.fixed.get(k) == first.fixed.get(k) for p in parts)}
    tables = [list(_list_settings(part.request, given, alike)) for part in parts]
    rows = [row for table in tables for row in table]
    keys = [key for key in given if len(_distinct(rows, [key])) > 1]

    overrides = first.overrides
    if len({part.request.composed({}).choices.get(EXPERIMENT) for part in parts}) > 1:
        spelt = {key: _format_values([rows[0][key]]) for key in given}
        overrides = _with_overrides([f"{TASK}={first.task_name}"], first.typed | spelt)

    # Settings that fill no grid are paired, so that none is left without runs.
    pairs = max((part.request.options.get(PAIR, "") for part in parts), key=len)
    paired = [[key.strip() for key in text.split(",")] for text in pairs.split(";") if text]
    differing = [k for k in keys if len({frozenset(_distinct(each, [k])) for each in tables}) > 1]
    for sets in (paired, [[*dict.fromkeys(sum(paired, differing))]], [keys]):
        sets = [each for each in ([k for k in each if k in keys] for each in sets) if each[1:]]
        dims = sets + [[key] for key in keys if not any(key in each for each in sets)]
        if math.prod(len(_distinct(rows, dim)) for dim in dims) == len(_distinct(rows, keys)):
            break

    texts: dict[str, str | None] = dict.fromkeys(keys)
    for dim in dims:
        places = _union([_distinct(table, dim) for table in tables])
        texts |= zip(dim, map(_format_values, zip(*places, strict=True)), strict=True)
    texts[SEED] = _format_values(
        [seed for (seed,) in _union([[*zip(p.plan.seeds)] for p in parts])]
    )
    if sets or PAIR in first.options:
        texts[PAIR] = ";".join(map(",".join, sets)) or None
    return _with_overrides(overrides, texts)


def _list_settings(request: Request, keys: list[str], alike: set[str]) -> Iterator[Choice]:
    """Yield each setting's values. A `${…}` stays as typed only if it is `alike` in all parts."""
    fixed = {k: each for k, each in request.fixed.items() if k in alike or "${" not in str(each)}
    for choice in combinations(listed_dimensions(request)):
        given = fixed | choice
        yield {key: given[key] if key in given else request.value(key, choice) for key in keys}


def _distinct(rows: Iterable[Choice], keys: list[str]) -> list[tuple[Any, ...]]:
    return list(dict.fromkeys(tuple(row[key] for key in keys) for row in rows))


def _union(lists: list[list[tuple[Any, ...]]]) -> list[tuple[Any, ...]]:
    """Join lists in the order given, or in rising order if they are all numbers that rise."""
    joined = list(dict.fromkeys(row for each in lists for row in each))
    are_numbers = all(isinstance(value, int | float) for row in joined for value in row)
    return sorted(joined) if are_numbers and all(each == sorted(each) for each in lists) else joined


def _format_values(values: Sequence[Any]) -> str:
    """Return values as they would be typed."""
    is_whole = all(type(value) is int for value in values)
    if is_whole and values[2:] and [*values] == [*range(values[0], values[0] + len(values))]:
        return f"range({values[0]},{values[-1] + 1})"
    return ",".join(map(_format_value, values))


def _format_value(value: Any) -> str:
    if isinstance(value, float):
        return "never" if value == math.inf else repr(value).removesuffix(".0")
    text = "null" if value is None else str(value)
    return f"'{text}'" if "," in text and not text.startswith("[") else text


def _with_overrides(overrides: list[str], texts: Mapping[str, str | None]) -> list[str]:
    """Replace or add some overrides. None undoes a key."""
    typed = {split_override(text)[0]: text for text in overrides}
    typed |= {key: f"~{key}" if text is None else f"{key}={text}" for key, text in texts.items()}
    return list(typed.values())


def _failures(part: _Part) -> Iterator[tuple[int, str]]:
    """Yield the id of each run that failed, and why if the dataset still says."""
    failed = np.flatnonzero(part.dataset[FAILED].values).tolist()
    errors = list(json.loads(part.dataset.attrs["errors"]).values())
    if len(errors) != len(failed):
        errors = [f"It failed in {part.name}."] * len(failed)
    yield from zip(map(part.plan.run_id, failed), errors, strict=True)


def _cannot_cover(part: _Part, parts: Sequence[_Part]) -> InputError:
    names = " and ".join(each.name for each in parts)
    return InputError(
        f"No one sweep has the settings of {names}, and those of {part.name} would change. With a "
        "fitted response, one seed takes the best curve and more take draws, and a response key "
        "that is given keeps its value in every draw. Sweep both alike."
    )


def _join_versions(datasets: Iterable[xr.Dataset]) -> str:
    found = [json.loads(each.attrs["versions"]) for each in datasets]
    versions = {name: [v for each in found for v in each[name].split(", ")] for name in found[0]}
    return json.dumps({name: ", ".join(dict.fromkeys(each)) for name, each in versions.items()})
