"""Pick two settings of a dataset, and compare their outcomes seed by seed."""

import contextlib
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from herdtag.errors import InputError, Message, Option, did_you_mean, warn
from herdtag.study.draws import CONTRAST, NOISE_SUFFIX, widen
from herdtag.study.intervals import difference_interval, lifetime_interval, ratio_interval
from herdtag.study.overrides import split_override
from herdtag.study.request import SEED
from herdtag.study.results import FAILED
from herdtag.study.summary import (
    SKIPPED,
    choice_at,
    settings_table,
    swept_dims,
    swept_keys,
)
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

    Its `attrs` say what `a` and `b` are, and hold the caption and the number of seeds. A life
    that never ends has no difference or ratio: `a_never` and `b_never` then give its share of runs.
    """
    for dim in a.keys() ^ b.keys():
        raise InputError("Only one of ", A_AND_B, f" picks a {dim}. Give it to both.")
    if a == b:
        raise InputError(A_AND_B, " are the same setting. Change one.")
    table = compare_sides([dataset.isel(position) for position in (a, b)])
    table.attrs |= {"a": choice_at(dataset, a), "b": choice_at(dataset, b)}
    return table


def compare_sides(sides: list[xr.Dataset]) -> pd.DataFrame:
    """Compare two datasets of one shape, on the seeds that both ran in each world."""
    if any(side.sizes.get(SEED, 1) < 2 for side in sides):
        raise InputError("One seed gives no interval. Sweep again with 'seed=range(0,32)'.")
    draws = swept_keys(sides[0], "draw")
    sides = runs = [side.transpose(*swept_dims(sides[0]), ..., *draws, SEED) for side in sides]
    skipped = sum((side[SKIPPED] for side in sides if SKIPPED in side), 0 * sides[0][FAILED]) > 0
    pairs = (~skipped).any(draws).sum(SEED).values.ravel()
    if pairs.max() < 2:
        raise InputError("These settings share under two seeds, which gives no interval.")
    for key in draws:
        warn(
            f"Outcomes are averaged over {key}, so the intervals omit the fit's uncertainty. "
            "Leave that key out to include it."
        )
        sides = [side.mean(key, keep_attrs=True) for side in sides]

    worlds = settings_table(sides[0])
    counts = {"seeds": pairs} if np.ptp(pairs) else {}
    tables = [
        _with_never(worlds.assign(outcome=name, **_columns(sides, name) | counts), runs, name)
        for name in map(str, sides[0])
        if name in sides[1] and not {"along", "over_seeds", "series"} & sides[0][name].attrs.keys()
    ]
    table = pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
    table = table.fillna({"a_never": 0, "b_never": 0})
    table.attrs = {"seeds": int(pairs.max()), "caption": sides[0].attrs["caption"]}
    return table


@np.errstate(invalid="ignore", divide="ignore")
def _columns(sides: list[xr.Dataset], name: str) -> dict[str, np.ndarray]:
    a, b = (np.atleast_2d(side[name].values).reshape(-1, side.sizes[SEED]) for side in sides)
    # With no pair at all, as where only one side has land, each side still has its own mean.
    alone = [np.nansum(each, axis=-1) / (~np.isnan(each)).sum(axis=-1) for each in (a, b)]
    is_unpaired = np.isnan(a + b).all(axis=-1)
    a, b = (np.where(np.isfinite(a + b), each, np.nan) for each in (a, b))  # a pair fails as one
    exposures = None
    attrs = sides[0][name].attrs
    if (exposure := attrs.get("exposure")) and attrs.get("pooled") != "mean":
        exposures = np.minimum(*(side[exposure].values for side in sides)).reshape(a.shape)
    seeds = np.isfinite(a).sum(axis=-1)
    columns = {"a": np.nansum(a, axis=-1) / seeds, "b": np.nansum(b, axis=-1) / seeds}
    difference, ratio = difference_interval(a, b, exposures), ratio_interval(a, b, exposures)
    if name + NOISE_SUFFIX in sides[0]:
        noise_a, noise_b = (
            side[name + NOISE_SUFFIX].transpose(..., SEED, CONTRAST).values.reshape(*a.shape, -1)
            for side in sides
        )
        difference = widen(difference, b - a, _noise_between(noise_a, noise_b))
        # To first order, the ratio varies as (b − ratio × a) ÷ mean a.
        scale, times = columns["a"][:, None], ratio.estimate[:, None]
        noise = _noise_between(times[..., None] * noise_a, noise_b) / columns["a"] ** 2
        wide = widen(ratio, (b - times * a) / scale, noise)
        ratio = wide._replace(low=np.where(ratio.low >= 0, np.maximum(wide.low, 0), wide.low))
    for side, mean in zip("ab", alone, strict=True):
        columns[side] = np.where(is_unpaired, mean, columns[side])
    for title, interval in (("difference", difference), ("ratio", ratio)):
        columns |= zip((title, f"{title}_low", f"{title}_high"), interval, strict=True)
    return columns


def _noise_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the variance of b − a by chance, or NaN in a world where neither took draws.

    If only one did, the other's noise is unknown. All the spread then counts as the fit's.
    """
    squares = (b - a) ** 2
    variance = np.nansum(squares, axis=(1, 2)) / np.isfinite(squares).sum(axis=(1, 2)).clip(1)
    return np.where(np.isnan([a, b]).all(axis=(0, 2, 3)), np.nan, variance)


def _with_never(rows: pd.DataFrame, sides: list[xr.Dataset], name: str) -> pd.DataFrame:
    """Blank what is not defined in the worlds where a life never ends on some run."""
    lives = [side[name].values.reshape(len(rows), -1) for side in sides]
    if not (has_never := np.isposinf(lives).any(axis=(0, 2))).any():
        return rows
    for column in rows.filter(regex="^(difference|ratio)(_low|_high)?$"):
        rows[column] = np.where(has_never, np.nan, rows[column])
    for side, values in zip("ab", lives, strict=True):
        rows[side] = np.where(has_never, lifetime_interval(values).estimate, rows[side])
        finished = np.maximum((~np.isnan(values)).sum(axis=-1), 1)
        rows[f"{side}_never"] = np.isposinf(values).sum(axis=-1) / finished
    return rows


def _matches_text(value: object, text: str) -> bool:
    if isinstance(value, bool):
        return text.lower() == str(value).lower()
    if isinstance(value, int | float):
        with contextlib.suppress(ValueError):
            return value == float(text.replace("never", "inf"))
    return str(value) == text
