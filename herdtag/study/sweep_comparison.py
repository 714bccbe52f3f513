"""Compare two saved sweeps, at each setting that both have."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from herdtag.errors import InputError, Option, warn
from herdtag.study.comparison import Position, compare_sides
from herdtag.study.draws import CONTRAST, noise_names
from herdtag.study.request import SEED
from herdtag.study.summary import choice_at, keys_along, swept_dims, swept_keys

_Keys: TypeAlias = dict[tuple[str, str | None], Any]
"""Values by key, and by preset if the key's group is swept."""


def compare_sweeps(sweeps: Sequence[xr.Dataset], positions: Sequence[Position]) -> pd.DataFrame:
    """Like `compute_differences`, between two sweeps, at each setting that both have.

    `a` and `b` of its `attrs` hold what was picked, and every other key that differs.
    """
    if len({each.attrs["task"] for each in sweeps}) > 1:
        tasks = " and ".join(f"task={each.attrs['task']}" for each in sweeps)
        raise InputError(f"Sweeps of {tasks} share no outcomes. Give two of one task.")
    picks = [dict(position) for position in positions]
    for sweep, other, picked in zip(sweeps, sweeps[::-1], picks, strict=True):
        for dim in (dim for dim in swept_dims(sweep) if sweep.sizes[dim] == 1):
            if not _shared_places(sweep, other, dim):
                picked[dim] = 0  # a list of one value is no choice
    sides = _align(*(each.isel(at, drop=True) for each, at in zip(sweeps, picks, strict=True)))
    table = compare_sides(sides)

    differing = dict(_differing_keys(*map(_fixed_keys, sweeps, picks)))
    for place, (side, sweep, at) in enumerate(zip("ab", sweeps, picks, strict=True)):
        table.attrs[side] = choice_at(sweep, at) | {k: pair[place] for k, pair in differing.items()}
    if len(captions := dict.fromkeys(each.attrs["caption"] for each in sweeps)) > 1:
        table.attrs["caption"] = "a: {} b: {}".format(*captions)
    return table


def _fixed_keys(sweep: xr.Dataset, position: Position) -> _Keys:
    """Return the keys that have one value at a position, and the model's version."""
    choice = choice_at(sweep, position)
    keys: _Keys = {}
    for name, value in json.loads(sweep.attrs["config"]).items():
        if not isinstance(value, dict):
            keys[name, None] = value
            continue
        presets = value if name in sweep.coords else {None: value}  # a swept group is stored so
        if name in choice:
            presets = {None: presets.get(choice[name], {})}
        for preset, group in presets.items():
            keys |= {(f"{name}.{key}", preset): each for key, each in group.items()}
    keys |= {(key, None): each for key, each in choice.items()}
    keys["model_version", None] = sweep.attrs["model_version"]
    return {key: each for key, each in keys.items() if not isinstance(each, list)}


def _differing_keys(a: _Keys, b: _Keys) -> Iterator[tuple[str, list[Any]]]:
    """Yield each key that differs, with both sides' values, listed if they vary by preset."""
    shared = [key for key in a if key in b]
    for name in dict.fromkeys(key[0] for key in shared if a[key] != b[key]):
        sides = ([side[key] for key in shared if key[0] == name] for side in (a, b))
        yield name, [each[0] if len(set(each)) == 1 else ",".join(map(str, each)) for each in sides]


def _shared_places(a: xr.Dataset, b: xr.Dataset, dim: str) -> list[tuple[int, int]]:
    """Return the positions along a dimension at which both have the same values."""
    if not (keys := keys_along(a, dim)) or set(keys) != set(keys_along(b, dim)):
        return []
    rows_a, rows_b = (zip(*(each[k].values.tolist() for k in keys), strict=True) for each in (a, b))
    in_b = {row: place for place, row in enumerate(rows_b)}
    return [(place, in_b[row]) for place, row in enumerate(rows_a) if row in in_b]


def _align(a: xr.Dataset, b: xr.Dataset) -> list[xr.Dataset]:
    """Cut two sweeps down to the settings and seeds that both have."""
    dims = (dim for each in (a, b) for dim in (*swept_dims(each), *swept_keys(each, "draw")))
    for dim in dict.fromkeys(dims):
        if not (places := _shared_places(a, b, dim)):
            sides = [name for name, each in (("a", a), ("b", b)) if dim in each.dims]
            picks = [part for name in sides for part in (" and ", Option(name, f"{dim}=VALUE"))]
            raise InputError(
                f"No value of {dim} is listed in both sweeps.",
                cure=("Pick one with ", *picks[1:], "."),
            )
        if len(places) < (most := max(a.sizes[dim], b.sizes[dim])):
            warn(f"The sweeps share {len(places):,} of {most:,} values of {dim}.")
        a, b = _take(a, b, dim, places)
    if SEED in a.dims and SEED in b.dims:
        if not (places := _shared_places(a, b, SEED)):
            # Any pairing of independent runs gives a valid interval, only a wider one.
            warn("The sweeps share no seeds, so they met other cows and the intervals are wider.")
            places = [(place, place) for place in range(min(a.sizes[SEED], b.sizes[SEED]))]
        a, b = _take(a, b, SEED, places)
    return [_with_noise_like(a, b), _with_noise_like(b, a)]


def _take(
    a: xr.Dataset, b: xr.Dataset, dim: str, places: list[tuple[int, int]]
) -> tuple[xr.Dataset, xr.Dataset]:
    in_a, in_b = np.transpose(places)
    a = a.isel({dim: in_a})
    return a, b.isel({dim: in_b}).assign_coords({dim: a[dim].variable})


def _with_noise_like(side: xr.Dataset, other: xr.Dataset) -> xr.Dataset:
    """Give a side unknown noise if only the other took draws, or its herds were split otherwise."""
    if side.sizes.get(CONTRAST, 0) >= other.sizes.get(CONTRAST, 0):
        return side
    unknown = {name: xr.full_like(other[name], np.nan).variable for name in noise_names(other)}
    return (
        side.drop_dims(CONTRAST, errors="ignore")
        .assign_coords({CONTRAST: other[CONTRAST]})
        .assign(unknown)
    )
