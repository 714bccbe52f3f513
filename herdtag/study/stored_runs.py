"""Read single runs back out of a sweep's dataset, for another sweep to reuse."""

import json
from collections.abc import Iterable, Iterator

import numpy as np
import xarray as xr

from herdtag.study import draws
from herdtag.study.journal import RunResult
from herdtag.study.plan import compute_run_id
from herdtag.study.request import SEED
from herdtag.study.results import FAILED, SETTINGS, STUDY, grid_digest
from herdtag.study.summary import SKIPPED


def is_sweep(dataset: xr.Dataset) -> bool:
    """Tell the results of a sweep or a comparison from those of other studies."""
    return FAILED in dataset and STUDY not in dataset.attrs and "seed_shift" not in dataset.coords


def stored_settings(dataset: xr.Dataset) -> list[str]:
    """Return each point's digest, or none if these results are not as a sweep wrote them."""
    if not is_sweep(dataset) or SETTINGS not in dataset.attrs:
        return []
    stored = json.loads(dataset.attrs[SETTINGS])
    return list(stored["points"]) if stored["grid"] == grid_digest(dataset) else []


def find_succeeded(dataset: xr.Dataset, settings: list[str]) -> dict[int, int]:
    """Return the number of each run that has outcomes, by its id. `settings` are the points'."""
    seeds = dataset[SEED].values.tolist()
    is_empty = dataset[FAILED] | dataset.get(SKIPPED, False)
    return {
        compute_run_id(settings[run // len(seeds)], seeds[run % len(seeds)]): run
        for run in np.flatnonzero(~is_empty.values).tolist()
    }


def read_runs(dataset: xr.Dataset, numbers: Iterable[int]) -> Iterator[RunResult]:
    """Yield runs as their task reported them, without the NaN that pads them to fit the others."""
    dims, runs = dataset[FAILED].dims, dataset[FAILED].size
    variables = {str(name): each for name, each in dataset.items() if name not in (FAILED, SKIPPED)}
    if draws.DRAW in dataset.coords:
        variables[draws.DRAW] = dataset[draws.DRAW]
    values = {
        n: each.transpose(*dims, ...).values.reshape(runs, -1) for n, each in variables.items()
    }
    along = {name: each.attrs.get("along", "") for name, each in variables.items()}
    features = {name: each.attrs.get("only_with", "") for name, each in variables.items()}
    features |= dict.fromkeys(variables.keys() & {draws.DRAW, *draws.noise_names(dataset)}, "draws")

    # NaN can also be an outcome, so a run lacks a day or a feature only where all of it is NaN.
    lengths = {dim: np.zeros(runs, int) for dim in along.values()}
    has_feature = {feature: np.full(runs, not feature) for feature in features.values()}
    for name, table in values.items():
        length = (~np.isnan(table) * np.arange(1, table.shape[1] + 1)).max(axis=1)
        lengths[along[name]] = np.maximum(lengths[along[name]], length)
        has_feature[features[name]] |= length > 0

    for run in numbers:
        outcomes = {
            name: table[run, slice(lengths[along[name]][run]) if along[name] else 0].tolist()
            for name, table in values.items()
            if has_feature[features[name]][run]
        }
        yield RunResult(run, outcomes)
