"""Sobol indices: how much of an outcome's variance each key causes, and how much is seed noise."""

import dataclasses
import warnings
from typing import Any

import numpy as np
import scipy
import xarray as xr
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.study import draws
from herdtag.study import plan as plans
from herdtag.study.overrides import Span, values_at
from herdtag.study.plan import SAMPLE, Dimensions, Plan
from herdtag.study.request import DESIGN, SEED, DefaultSpace, Request
from herdtag.study.results import FAILED, STUDY

DEFAULT_SAMPLES = 256
NOTE = "note"
_MIN_SAMPLES = 8
_RESAMPLES = 200
_DRAWS_CAPTION = " Each seed has its own draw from the fit, whose uncertainty counts as seed noise."

_Array = NDArray[np.float64]


def plan_sensitivity(request: Request, default_space: DefaultSpace) -> tuple[Plan, list[str]]:
    """Return Saltelli's design, and its factors: each interval, list or set of paired lists."""
    request.refuse_options([DESIGN], "Sobol indices have a design of their own. Drop it.")
    lists = plans.listed_dimensions(request)
    spans = request.spans or _default_spans(request, lists, default_space)
    factors = [*spans, *(" + ".join(rows[0]) for rows in lists.values())]
    count, seeds = request.count_samples(DEFAULT_SAMPLES), request.seeds or [0, 1]
    if not factors:
        raise InputError("Nothing varies. Give some keys intervals, as 'pull=interval(0,0.5)'.")
    if count < _MIN_SAMPLES or count.bit_count() > 1:
        raise InputError(f"samples={count} is not valid: give a power of 2 from 8, such as 256.")
    if len(seeds) < 2:
        raise InputError("seed needs two values or more to tell noise from effect: seed=0,1.")
    plans.check_size(count, len(factors) + 2, len(seeds))

    from SALib.sample import sobol as saltelli  # slow to import, so only once the input is checked

    problem = {"num_vars": len(factors), "names": factors, "bounds": [[0, 1]] * len(factors)}
    choices = []
    for shares in saltelli.sample(problem, count, calc_second_order=False, seed=0):
        choices.append(values_at(spans, shares[: len(spans)]))
        for rows, share in zip(lists.values(), shares[len(spans) :], strict=True):
            choices[-1] |= rows[int(share * len(rows))]
    _check_independent(request, choices)

    # Each sample and its variants get seeds of their own. With the same few seeds throughout, the
    # share of noise would rest on those few.
    stride = max(seeds) - min(seeds) + 1
    shifts = [number // (len(factors) + 2) * stride for number in range(len(choices))]
    request.parse(SEED, str(max(seeds) + shifts[-1]))
    plan = plans.plan_grid(request, {SAMPLE: choices}, seeds)
    return dataclasses.replace(plan, spans=spans, seed_shifts=shifts), factors


def compute_sobol_indices(runs: xr.Dataset, factors: list[str]) -> xr.Dataset:
    """Return `first_order`, `total` and `noise`, each with `_low` and `_high`, for each outcome.

    All are shares of the variance between single runs. The keys' shares hold no noise, so the
    first-order ones, the interactions and the noise sum to 1. A constant outcome has NaN, and so
    has one that some runs lack. One that can be infinite is ranked first. `note` says which.
    """
    names = [str(n) for n, each in runs.data_vars.items() if each.ndim == 2 and each.dtype != bool]
    blocks = (-1, len(factors) + 2, runs.sizes[SEED])
    values_of, notes = zip(*(_make_finite(runs[name], runs[FAILED]) for name in names), strict=True)
    shares = np.array([_bootstrap_indices(values.reshape(blocks)) for values in values_of])
    samples = runs.sizes[SAMPLE] // blocks[1]
    dataset = xr.Dataset(
        coords={
            "outcome": names,
            "key": factors,
            "long_name": ("outcome", [runs[name].attrs["long_name"] for name in names]),
            NOTE: ("outcome", list(notes)),
        },
        attrs={**runs.attrs, STUDY: "sensitivity", "samples": samples, "runs": runs[FAILED].size},
    )
    if draws.DRAW in runs.coords:
        dataset.attrs["caption"] = runs.attrs["caption"].replace(draws.CAPTION, _DRAWS_CAPTION)
    parts: dict[str, tuple[Any, str]] = {
        "first_order": (slice(0, len(factors)), "Share of variance from the key alone"),
        "total": (slice(len(factors), -1), "Share of variance from the key, with its interactions"),
        "noise": (-1, "Share of variance that is seed noise"),
    }
    for name, (columns, long_name) in parts.items():
        for bound, suffix in enumerate(("", "_low", "_high")):
            values = shares[:, bound, columns]
            attrs = {"units": "1", "long_name": long_name}
            dataset[name + suffix] = (("outcome", "key")[: values.ndim], values, attrs)
    return dataset


def outcome_note(shares: xr.Dataset) -> str:
    """Return what a reader must know of one outcome's indices. Format 2 has no notes."""
    return str(shares[NOTE].item()) if NOTE in shares.coords else ""


def _make_finite(outcome: xr.DataArray, failed: xr.DataArray) -> tuple[_Array, str]:
    """Return values that have a variance, and a note if they are not the outcome's own."""
    values, runs = outcome.values, int((~failed).sum())
    # Keeping only the runs that have a value would select on the outcome, and bias the shares.
    if missing := int((outcome.isnull() & ~failed).sum()):
        return values * np.nan, f"No indices: {missing:,} of {runs:,} runs have no value."
    if not (never := int(np.isposinf(values).sum())):
        return values, ""
    ranks = scipy.stats.rankdata(values, nan_policy="omit", axis=None).reshape(values.shape)
    if never == runs:
        return ranks, "No indices: it is never in every run."
    return ranks, f"It is never in {never:,} of {runs:,} runs, so the indices are of its rank."


def _default_spans(
    request: Request, lists: Dimensions, default_space: DefaultSpace
) -> dict[str, Span]:
    first, *others = (default_space(request.settings(c)) for c in plans.combinations(lists))
    if any(space != first for space in others):
        raise InputError(
            "These presets have different keys to tune. Give one preset, or the intervals to vary."
        )
    return request.parse_unset_spans(first)


def _check_independent(request: Request, choices: list[dict[str, Any]]) -> None:
    errors = [error for choice in choices if (error := plans.find_limit_error(request, choice, {}))]
    if len(errors) == len(choices):
        raise InputError(errors[0])
    if errors:
        raise InputError(
            "Sobol indices need keys that vary independently, so narrow the intervals until every "
            f"combination is allowed. {len(errors):,} of {len(choices):,} are not: ",
            errors[0],
        )


def _bootstrap_indices(values: _Array) -> _Array:
    """Return the shares and their 95% bounds, from runs by (sample, variant, seed)."""
    whole = values[np.isfinite(values).all(axis=(1, 2))]
    if len(whole) < 2 or np.allclose(whole[:, [0, -1]], whole[0, 0, 0], rtol=1e-9, atol=0):
        return np.full((3, 2 * values.shape[1] - 3), np.nan)
    resamples = np.random.default_rng(0).integers(len(whole), size=(len(whole), 1 + _RESAMPLES))
    resamples[:, 0] = np.arange(len(whole))
    with warnings.catch_warnings(action="ignore"):  # a resample of a rare outcome may be constant
        shares = _variance_shares((whole - whole.mean()) / whole.std(), resamples)
        half_width = scipy.special.ndtri(0.975) * np.nanstd(shares[:, 1:], axis=1, ddof=1)
    return np.asarray((shares[:, 0] + np.outer([0, -1, 1], half_width)).clip(0, 1))


def _variance_shares(values: _Array, resamples: NDArray[np.int64]) -> _Array:
    """Return each first-order index, each total one and the noise, for each resample."""
    # Changing any key also changes a run's noise, which a plain total index counts as its effect.
    # Averaging n seeds leaves 1/n of that noise, so one seed and the average give the limit.
    seeds = values.shape[-1]
    singly = np.mean([_variances(values[..., seed], resamples) for seed in range(seeds)], axis=0)
    effects = (seeds * _variances(values.mean(axis=-1), resamples) - singly) / (seeds - 1)
    ends = values[:, [0, -1]][resamples]
    noise = ends.var(axis=-1, ddof=1).mean(axis=(0, 2))
    return np.asarray(np.vstack([effects, noise]) / ends.var(axis=(0, 2, 3)))


def _variances(values: _Array, resamples: NDArray[np.int64]) -> _Array:
    """Return SALib's first-order and total indices, in units of variance."""
    from SALib.analyze import sobol as estimators

    start, *variants, end = (column[resamples] for column in values.T)
    indices = [
        estimate(start, variant, end)
        for estimate in (estimators.first_order, estimators.total_order)
        for variant in variants
    ]
    return np.asarray(np.array(indices) * np.vstack([start, end]).var(axis=0))
