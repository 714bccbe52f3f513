"""Combine a dataset's seeds, and find the settings that no other beats."""

import math
import warnings
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from herdtag.study import draws
from herdtag.study.intervals import (
    Interval,
    lifetime_interval,
    median_interval,
    rate_interval,
    rate_interval_with_floor,
    share_interval,
    weighted_mean_interval,
)
from herdtag.study.request import FLOOR, SEED
from herdtag.words import counted

PARETO = "pareto"
SKIPPED = "skipped"  # in a dataset only if some settings have fewer seeds than others
MASS = "mass_g"  # ranks the settings whose lives never end


def swept_keys(dataset: xr.Dataset, role: str | None = None) -> list[str]:
    """Return the swept keys: all, or only each "lever", "uncertainty" or "draw"."""
    roles = (role,) if role else ("lever", "uncertainty")
    keys = (key for dim in _dims_in_order(dataset) for key in keys_along(dataset, dim))
    return [key for key in keys if dataset[key].attrs["role"] in roles]


def swept_dims(dataset: xr.Dataset) -> list[str]:
    """Return the dimensions along which the settings differ."""
    swept = {dataset[key].dims[0] for key in swept_keys(dataset)}
    return [dim for dim in _dims_in_order(dataset) if dim in swept]


def keys_along(dataset: xr.Dataset, dim: str) -> list[str]:
    """Return the keys that vary along a dimension: its own, or those sampled or paired on it."""
    along = {str(key): each.attrs for key, each in dataset.coords.items() if each.dims == (dim,)}
    return [key for key, attrs in along.items() if attrs.get("role", "shared") != "shared"]


def choice_at(dataset: xr.Dataset, place: Mapping[str, int]) -> dict[str, object]:
    """Return the keys' values at a position along each of some dimensions."""
    return {
        key: dataset[key][index].item()
        for dim, index in place.items()
        for key in keys_along(dataset, dim)
    }


def lever_presets(dataset: xr.Dataset) -> list[str]:
    """Return the swept levers that choose a whole group, such as `controller` or its `kind`."""
    return [key for key in swept_keys(dataset, "lever") if "." not in key or key.endswith(".kind")]


def compared_presets(dataset: xr.Dataset) -> list[str]:
    """Return the `lever_presets` whose presets each get a front, as other levers vary in each."""
    presets = lever_presets(dataset)
    tuned = {dataset[key].dims for key in swept_keys(dataset, "lever") if key not in presets}
    return [key for key in presets if tuned - {dataset[key].dims}]


def front_keys_of_sweep(dataset: xr.Dataset) -> list[str]:
    """Return the keys of which each combination has a front of its own."""
    return swept_keys(dataset, "uncertainty") + compared_presets(dataset)


def describe_seeds(dataset: xr.Dataset) -> str:
    """Say how many seeds the settings have, as "16 seeds" or "8 to 240 seeds"."""
    fewest = most = dataset.sizes.get(SEED, 1)
    if SKIPPED in dataset and SEED in dataset.dims:
        counts = (~dataset[SKIPPED]).sum(SEED)
        fewest, most = int(counts.min()), int(counts.max())
    return f"{fewest:,} to " * (fewest < most) + counted(most, "seed")


def keep_shared_seeds(dataset: xr.Dataset, dim: str) -> xr.Dataset:
    """Blank the seeds that any setting along `dim` skipped, so that a mean weighs them alike."""
    if SKIPPED not in dataset:
        return dataset
    return dataset.drop_vars(SKIPPED).where(~dataset[SKIPPED].any(dim))


def settings_table(dataset: xr.Dataset) -> pd.DataFrame:
    """Return a row for each setting, with the keys' values and the number of a sample or pair."""
    dims = swept_dims(dataset)
    places = np.indices([dataset.sizes[dim] for dim in dims])
    return pd.DataFrame(
        {
            key: dataset[key].values[place.ravel()]
            for dim, place in zip(dims, places, strict=True)
            for key in (dim, *keys_along(dataset, dim))
        },
        index=range(math.prod(places.shape[1:])),
    )


def aggregate_seeds(dataset: xr.Dataset, name: str) -> xr.Dataset:
    """Return one outcome's `estimate` at each setting, and its 95% interval: `low` to `high`."""
    if "pooled" in dataset[name].attrs:
        return pool_cases(dataset, name)
    for key in swept_keys(dataset, "draw"):
        if key in dataset[name].dims:
            return _over_draws(dataset, name, key)
    values = _with_seeds_last(dataset[name])
    if how := values.attrs.get("over_seeds"):
        combined = np.nansum(values, axis=-1) if how == "sum" else np.fmin.reduce(values.values, -1)
        interval = Interval(combined, *np.full((2, *combined.shape), np.nan))
    elif exposure := values.attrs.get("exposure"):
        exposures = dataset[exposure].broadcast_like(values).transpose(*values.dims)
        if floor := values.attrs.get(FLOOR):
            interval = rate_interval_with_floor(values.values, exposures.values, floor)
        else:
            interval = rate_interval(values.values, exposures.values)
    else:
        interval = lifetime_interval(values.values)
    dims = values.dims[:-1]
    if (noise := draws.noise_variance(dataset, name)) is not None:
        interval = draws.widen(interval, values.values, noise.transpose(*dims).values)
    if not (values < 0).any():  # with few seeds, an interval can reach below zero
        interval = interval._replace(low=np.maximum(interval.low, 0))
    variables = {part: (dims, array) for part, array in interval._asdict().items()}
    return xr.Dataset(variables, {dim: dataset[dim].variable for dim in dims}, values.attrs)


def pool_cases(dataset: xr.Dataset, name: str, also: Collection[str] = ()) -> xr.Dataset:
    """Like `aggregate_seeds`, for a share, mean or median of all cases of seeds, draws and `also`.

    An outcome that is not `pooled` is taken as a lifetime, with each run as a case.
    """
    attrs = dataset[name].attrs
    pooled = {SEED, *swept_keys(dataset, "draw"), *also}
    dims = [dim for dim in dataset[name].dims if dim not in pooled]

    def flat(variable: str) -> NDArray[np.float64]:
        values = dataset[variable].transpose(*dims, ...).values
        return values.reshape(*values.shape[: len(dims)], -1)

    match attrs.get("pooled"):
        case "median":
            interval = median_interval(flat(attrs["series"]))
        case "share":
            interval = share_interval(flat(name), flat(attrs["exposure"]))
        case "mean":
            interval = weighted_mean_interval(flat(name), flat(attrs["exposure"]))
        case _:
            interval = lifetime_interval(flat(name))
    interval = interval._replace(low=np.maximum(interval.low, 0))
    variables = {part: (dims, array) for part, array in interval._asdict().items()}
    return xr.Dataset(variables, {dim: dataset[dim].variable for dim in dims}, attrs)


def summarise(dataset: xr.Dataset) -> pd.DataFrame:
    """Combine a sweep's seeds, in a row for each setting.

    Parameters
    ----------
    dataset
        What `sweep` or `load` returned, or a selection from it.

    Returns
    -------
    pandas.DataFrame
        The swept keys, and each outcome in the dataset's units. The outcomes that are traded off,
        and all but the counts of a task that pools cases, also have `_low` and `_high`, a 95%
        interval that includes a fitted response's uncertainty.
        `pareto` marks the rows that no other choice of levers beats in the same world,
        and under the same preset. A battery that never runs flat lasts `inf` days, and of two such
        settings the lighter counts as the better. If it ran flat on only some seeds, the estimate
        is their mean and `_high` is `inf`. Where settings differ in how many seeds they were given,
        `seeds` counts them.
    """
    table, dims = settings_table(dataset), swept_dims(dataset)
    goals = {}
    is_pooled = any(each.attrs.get("pooled") in ("share", "median") for each in dataset.values())
    for name, variable in dataset.data_vars.items():
        if "along" in variable.attrs:
            continue
        if name == SKIPPED:
            is_run = ~_with_seeds_last(variable).all(swept_keys(dataset, "draw"))
            table["seeds"] = is_run.sum(SEED).transpose(*dims).values.ravel()
            continue
        summary = aggregate_seeds(dataset, str(name)).transpose(*dims)
        table[name] = summary["estimate"].values.ravel()
        if goal := variable.attrs.get("goal"):
            goals[str(name)] = goal
        if goal or (is_pooled and "over_seeds" not in variable.attrs):
            for bound in ("low", "high"):
                table[f"{name}_{bound}"] = summary[bound].values.ravel()

    if not goals:
        return table
    costs = np.column_stack(
        [table[n] if goal == "min" else _rank_longest_first(table, n) for n, goal in goals.items()]
    )
    pareto = np.zeros(len(table), bool)
    for _, rows in group_rows(table, front_keys_of_sweep(dataset)):
        pareto[rows.index] = pareto_mask(costs[rows.index])
    return table.assign(**{PARETO: pareto})


def group_rows(
    table: pd.DataFrame, keys: list[str]
) -> list[tuple[dict[str, object], pd.DataFrame]]:
    """Split a table by some of its keys, or by none, in the order of its rows."""
    if not keys:
        return [({}, table)]
    groups = table.groupby(keys, sort=False)
    return [(dict(zip(keys, values, strict=True)), rows) for values, rows in groups]


def pareto_mask(costs: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Mark the rows of two costs that no other row matches on both and beats on one."""
    mask = np.zeros(len(costs), bool)
    best = (np.inf, np.inf)
    for row in np.lexsort((costs[:, 1], costs[:, 0])):
        first, second = costs[row]
        if not np.isnan(first) and (second < best[1] or (first, second) == best):
            mask[row], best = True, (first, second)
    return mask


def _rank_longest_first(table: pd.DataFrame, name: str) -> "pd.Series[float]":
    """Return a cost that falls as an outcome grows, and among infinite ones, as mass falls."""
    if MASS not in table:
        return -table[name]
    # Finite outcomes cost 1 or more, and infinite ones 0 or less.
    by_mass = -table[MASS].round(9).rank(method="dense", ascending=False)
    return table[name].rank(method="dense", ascending=False).mask(table[name] == np.inf, by_mass)


def _over_draws(dataset: xr.Dataset, name: str, key: str) -> xr.Dataset:
    """Widen the interval over seeds by the spread between draws, which more runs do not narrow."""
    if how := dataset[name].attrs.get("over_seeds"):
        return aggregate_seeds(getattr(dataset, how)(key, keep_attrs=True), name)
    if np.isposinf(dataset[name]).any():  # a mean over draws would call any of them never
        return pool_cases(dataset, name)
    summary = aggregate_seeds(dataset.mean(key, keep_attrs=True), name)
    by_draw = _with_seeds_last(dataset[name]).mean(SEED)
    estimate = by_draw.mean(key)
    with warnings.catch_warnings(action="ignore"):  # where every run failed
        spread = by_draw.quantile([0.025, 0.975], key, method="median_unbiased")
    low, high = (
        np.hypot(
            (summary[end] - summary["estimate"]).fillna(0),
            spread[side].drop_vars("quantile") - estimate,
        )
        for side, end in enumerate(("low", "high"))
    )
    return summary.assign(estimate=estimate, low=(estimate - low).clip(0), high=estimate + high)


def _dims_in_order(dataset: xr.Dataset) -> list[str]:
    widest = max(dataset.data_vars.values(), key=lambda each: each.ndim)
    return list(map(str, widest.dims))


def _with_seeds_last(values: xr.DataArray) -> xr.DataArray:
    return (values if SEED in values.dims else values.expand_dims(SEED)).transpose(..., SEED)
