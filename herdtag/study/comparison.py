"""Pick two settings of a dataset, and compare their outcomes seed by seed."""

import contextlib
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from herdtag.errors import InputError, Message, Option, did_you_mean, warn
from herdtag.study.intervals import difference_interval, ratio_interval
from herdtag.study.overrides import split_override
from herdtag.study.request import SEED
from herdtag.study.summary import choice_at, settings_table, swept_dims, swept_keys
from herdtag.words import counted

A_AND_B = Message(Option("a"), " and ", Option("b"))
_MAX_LISTED = 12

Position = dict[str, int]
"""A position along each of some dimensions."""


def find_position(dataset: xr.Dataset, picks: Sequence[str]) -> Position:
    """Return where keys, or a dimension such as `sample`, have the values picked."""
    names = list(dict.fromkeys([*swept_keys(dataset), *swept_dims(dataset)]))
    matches: dict[str, set[int]] = {}
    for key, text in map(split_override, picks):
        if key not in names:
            raise InputError(f"{key} was not swept. {did_you_mean(key, names) if names else ''}")
        values = dataset[key].values.tolist()
        if not (
            found := {at for at, value in enumerate(values) if _matches_text(value, text or "")}
        ):
            listed = list(map(str, dict.fromkeys(values)))
            shown = ", ".join(listed[:_MAX_LISTED]) + " …" * (len(listed) > _MAX_LISTED)
            raise InputError(f"{key}={text} was not run. Choose from: {shown}.")
        dim = str(dataset[key].dims[0])
        matches[dim] = matches.get(dim, found) & found
    for dim, found in matches.items():
        if len(found) != 1:
            raise InputError(
                f"{' '.join(picks)} fits {len(found)} settings. Pick one by its number, as {dim}=0."
            )
    return {dim: found.pop() for dim, found in matches.items()}


def find_only_pair(dataset: xr.Dataset) -> tuple[Position, Position]:
    """Return the two settings of the levers, or if no lever was swept, the two worlds."""
    keys = swept_keys(dataset, "lever") or swept_keys(dataset)
    sizes = {str(dataset[key].dims[0]): dataset[key].size for key in keys}
    check_is_pair(sizes)
    return dict.fromkeys(sizes, 0), {dim: size - 1 for dim, size in sizes.items()}


def check_is_pair(sizes: dict[str, int]) -> None:
    """Refuse dimensions that do not hold exactly two settings."""
    if (count := math.prod(sizes.values())) != 2:
        swept = ", ".join(sizes) or "nothing"
        raise InputError(
            f"Sweeping {swept} gives {counted(count, 'setting')}.",
            cure=(
                "Say which two to compare, with ",
                Option("a", "KEY=VALUE"),
                " and ",
                Option("b", "KEY=VALUE"),
                ".",
            ),
        )


def compute_differences(dataset: xr.Dataset, a: Position, b: Position) -> pd.DataFrame:
    """Return b − a and b ÷ a with their 95% intervals: a row for each outcome in each world.

    Its `attrs` say what `a` and `b` are, and hold the caption and the number of seeds.
    """
    for dim in a.keys() ^ b.keys():
        raise InputError("Only one of ", A_AND_B, f" picks a {dim}. Give it to both.")
    if a == b:
        raise InputError(A_AND_B, " are the same setting. Change one.")
    if dataset.sizes.get(SEED, 1) < 2:
        raise InputError("One seed gives no interval. Sweep again with 'seed=range(0,32)'.")
    for key in swept_keys(dataset, "draw"):
        warn(f"Outcomes are averaged over {key}, so the intervals omit the fit's uncertainty.")
        dataset = dataset.mean(key, keep_attrs=True)

    sides = [dataset.isel(position).transpose(..., SEED) for position in (a, b)]
    worlds = settings_table(sides[0])
    tables = [
        worlds.assign(outcome=str(name), **_columns(sides, str(name)))
        for name, each in dataset.data_vars.items()
        if not {"along", "over_seeds", "series"} & each.attrs.keys()
    ]
    table = pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
    table.attrs = {
        "a": choice_at(dataset, a),
        "b": choice_at(dataset, b),
        "seeds": dataset.sizes[SEED],
        "caption": dataset.attrs["caption"],
    }
    return table


@np.errstate(invalid="ignore")
def _columns(sides: list[xr.Dataset], name: str) -> dict[str, np.ndarray]:
    a, b = (np.atleast_2d(side[name].values).reshape(-1, side.sizes[SEED]) for side in sides)
    a, b = (np.where(np.isfinite(a + b), each, np.nan) for each in (a, b))  # a pair fails as one
    exposures = None
    if exposure := sides[0][name].attrs.get("exposure"):
        exposures = np.minimum(*(side[exposure].values for side in sides)).reshape(a.shape)
    seeds = np.isfinite(a).sum(axis=-1)
    columns = {"a": np.nansum(a, axis=-1) / seeds, "b": np.nansum(b, axis=-1) / seeds}
    for title, interval in (("difference", difference_interval), ("ratio", ratio_interval)):
        titles = (title, f"{title}_low", f"{title}_high")
        columns |= zip(titles, interval(a, b, exposures), strict=True)
    return columns


def _matches_text(value: object, text: str) -> bool:
    if isinstance(value, bool):
        return text.lower() == str(value).lower()
    if isinstance(value, int | float):
        with contextlib.suppress(ValueError):
            return value == float(text.replace("never", "inf"))
    return str(value) == text
