"""Carry a fit's uncertainty into intervals, where each seed has a draw of its own.

Seeds then differ by their draws and by chance. More seeds average chance away, but leave the fit as
uncertain as it was, so the two must be told apart. Each run therefore reports its *noise*: some
contrasts between its own animals, each of which varies as much as the outcome does by chance.
"""

import functools

import numpy as np
import scipy
import xarray as xr
from numpy.typing import NDArray

from herdtag.study.intervals import Interval
from herdtag.study.request import SEED

DRAW = "draw"  # what a run calls the number of its draw, and the coordinate that holds them
CONTRAST = "contrast"
NOISE_SUFFIX = "_noise"
CAPTION = " Each seed has its own draw from the fit, whose uncertainty the intervals include."

_CONTRASTS = 7
_TAIL = 0.025
# Chance can hide a small spread between draws. Allowing for that keeps the coverage at 95%.
_MAX_CHANCE_OF_MORE_SPREAD = 0.3

_Array = NDArray[np.float64]


def noise_of(by_animal: _Array) -> list[float]:
    """Return contrasts with the variance of the animals' mean. One animal gives no noise."""
    return list((_contrast_weights(len(by_animal)) @ by_animal).tolist())


@functools.lru_cache(maxsize=8)
def _contrast_weights(animals: int) -> _Array:
    """Split the animals in halves by their numbers' bits, so that settings share the splits."""
    if animals == 1:
        return np.zeros((1, 1))
    splits = np.arange(1, min(_CONTRASTS + 1, animals))[:, None] & np.arange(animals)
    halves = (splits ^ splits >> 1 ^ splits >> 2) & 1
    centred = halves - halves.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.sqrt(animals * (centred**2).sum(axis=1, keepdims=True)))


def noise_names(dataset: xr.Dataset) -> list[str]:
    """Return the variables that hold noise. There are none unless seeds took draws."""
    return [str(name) for name, each in dataset.items() if each.attrs.get("along") == CONTRAST]


def noise_variance(dataset: xr.Dataset, name: str) -> xr.DataArray | None:
    """Return an outcome's variance between seeds by chance, or NaN at a setting with no draws."""
    if SEED not in dataset.dims or not (names := noise_names(dataset)):
        return None
    if name + NOISE_SUFFIX in names:
        return (dataset[name + NOISE_SUFFIX] ** 2).mean([SEED, CONTRAST])
    if exposure := dataset[name].attrs.get("exposure"):  # a series of rates: Poisson's is the least
        is_drawn = dataset[names[0]].notnull().any([SEED, CONTRAST])
        variance: xr.DataArray = (dataset[name] / dataset[exposure]).mean(SEED).where(is_drawn)
        return variance
    return None


@np.errstate(invalid="ignore", divide="ignore")
def widen(interval: Interval, values: _Array, noise_variance: _Array) -> Interval:
    """Widen an interval over seeds by the spread between their draws, which more do not narrow.

    That spread is what the values vary by, less their noise. Where `noise_variance` is NaN, or
    the values have no variance, the interval stays as it is.
    """
    count = np.isfinite(values).sum(axis=-1)
    offsets = values - (np.nansum(values, axis=-1) / count)[..., None]
    variance = np.nansum(offsets**2, axis=-1) / (count - 1)

    # An upper quantile of the whole variance, given that it is at least the noise. With no noise
    # and few seeds, this gives Student's prediction interval.
    shape, z = (count - 1) / 2, scipy.special.ndtri(1 - _TAIL)
    t = scipy.special.stdtrit(count - 1, 1 - _TAIL)
    chance = np.fmin(
        scipy.special.gammainc(shape, shape * (z / t) ** 2), _MAX_CHANCE_OF_MORE_SPREAD
    )
    chance = chance * scipy.special.gammainc(shape, shape * variance / noise_variance)
    whole = variance * shape / scipy.special.gammaincinv(shape, chance)
    spread = z * np.sqrt(np.maximum(whole - noise_variance, 0))

    # A skewed fit has one long tail, which many seeds show.
    share = np.sqrt(np.maximum(1 - noise_variance / variance, 0))
    below, above = (np.maximum(spread, share * _tail(sign * offsets, count)) for sign in (-1, 1))
    estimate, low, high = interval
    applies = np.isfinite(below + above) & ~np.isinf(values).any(axis=-1)
    return Interval(
        estimate,
        np.where(applies, estimate - np.hypot(estimate - low, below), low),
        np.where(applies, estimate + np.hypot(high - estimate, above), high),
    )


def _tail(offsets: _Array, count: NDArray[np.int64]) -> _Array:
    """Return the offset that a share `_TAIL` of them exceed. NaN sorts last."""
    rank = np.asarray(np.maximum(count - 1 - (_TAIL * count).astype(int), 0))
    return np.take_along_axis(np.sort(offsets), rank[..., None], axis=-1)[..., 0]
