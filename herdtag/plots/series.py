"""Cut a sweep into the series that one view can show."""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import TypeAlias

import numpy as np
import xarray as xr

from herdtag.plots.labels import choice_text, evenly_spread
from herdtag.study.plan import SAMPLE
from herdtag.study.summary import (
    choice_at,
    lever_presets,
    over_cases,
    over_seeds,
    swept_dims,
    swept_keys,
)

Series: TypeAlias = list[tuple[dict[str, object], xr.Dataset]]


def split_into_series(
    dataset: xr.Dataset, outcome: str, shown: Collection[str], limit: int
) -> tuple[Series, str]:
    """Return at most `limit` series over the dimensions shown, and a note on the others."""
    notes = []
    if SAMPLE not in dataset.dims or SAMPLE in shown:
        summary = over_seeds(dataset, outcome)
    elif "pooled" in dataset[outcome].attrs:
        notes.append(f"Pooled over {dataset.sizes[SAMPLE]:,} samples.")
        summary = over_cases(dataset, outcome, [SAMPLE])
        dataset = dataset.isel({SAMPLE: 0}, drop=True)
    else:
        notes.append(f"Averaged over {dataset.sizes[SAMPLE]:,} samples.")
        dataset = _over_samples(dataset, outcome)
        summary = over_seeds(dataset, outcome)
    if (is_infinite := summary == math.inf).to_dataarray().any():
        notes.append("What is infinite is not drawn.")
        summary = summary.where(~is_infinite)
    for dim in shown:
        if summary[dim].dtype.kind in "if":
            summary = summary.sortby(dim)
    varied: list[str] = []
    for key in swept_keys(dataset, "uncertainty") + lever_presets(dataset):
        dim = str(dataset[key].dims[0])
        count = math.prod(dataset.sizes[each] for each in (*varied, dim))
        if dim not in (*shown, *varied) and count <= limit:
            varied.append(dim)
    others = [dim for dim in swept_dims(dataset) if dim not in (*shown, *varied)]
    if held := {dim: (dataset.sizes[dim] - 1) // 2 for dim in others}:
        notes.append(f"Held at {choice_text(choice_at(dataset, held))}.")
    series = []
    for indices in itertools.product(*(range(dataset.sizes[dim]) for dim in varied)):
        place = dict(zip(varied, indices, strict=True))
        series.append((choice_at(dataset, place), summary.isel(held | place)))
    return series, " ".join(notes)


def some_places(
    dataset: xr.Dataset, dims: Sequence[str], limit: int
) -> tuple[list[dict[str, int]], list[str]]:
    """Return at most `limit` positions along these dimensions, and a note if that is not all."""
    shape = tuple(dataset.sizes[dim] for dim in dims)
    every = [dict(zip(dims, at, strict=True)) for at in np.ndindex(shape)]
    places = [every[number] for number in evenly_spread(len(every), limit)]
    is_all = len(places) == len(every)
    return places, [] if is_all else [f"Shown: {len(places)} of {len(every):,} settings."]


def _over_samples(dataset: xr.Dataset, outcome: str) -> xr.Dataset:
    """Pool the samples, since no one of them is the middle."""
    attrs = dataset[outcome].attrs
    pooled = getattr(dataset[[outcome]], attrs.get("over_seeds", "mean"))(SAMPLE, keep_attrs=True)
    if exposure := attrs.get("exposure"):
        pooled[exposure] = dataset[exposure].sum(SAMPLE)
    return xr.Dataset(pooled.data_vars, attrs=dataset.attrs)
