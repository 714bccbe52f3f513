"""Statistics that skip NaN, for arrays with many cows. NumPy's own are slow, and warn."""

import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import kernel

Values = NDArray[np.float64]

MIN_COWS = 4  # with fewer, there is no herd to compare a cow with


def count_known(values: Values) -> NDArray[np.int64]:
    """Return the number of values that are not NaN, along the first axis."""
    return np.asarray(len(values) - np.isnan(values).sum(axis=0))


def compute_mean(values: Values, min_count: float = 1) -> Values:
    """Return the mean along the first axis, or NaN where too few values are known."""
    counts = count_known(values)
    return np.where(counts < min_count, np.nan, np.nansum(values, axis=0) / np.maximum(counts, 1))


def compute_quantile(values: Values, share: float = 0.5) -> Values:
    """As `np.nanquantile` along the first axis. By default, the median."""
    ordered = np.sort(values.reshape(len(values), -1), axis=0)  # NaN sorts last
    return _interpolate_ranks(ordered, share).reshape(values.shape[1:])


def compute_median_of_others(values: Values) -> Values:
    """Return, for each cow along the first axis, the median of the rest of the herd.

    >>> compute_median_of_others(np.array([1.0, 2, 4, 8, np.nan]))
    array([ 4.,  4.,  2.,  2., nan])
    """
    counts, order = count_known(values), np.argsort(values, axis=0)
    ordered, rank = _take(values, order), np.argsort(order, axis=0)
    middle = [np.maximum(counts - each, 0) // 2 for each in (2, 1)]
    low, high = (_take(ordered, np.minimum(at + (at >= rank), len(values) - 1)) for at in middle)
    return np.where(np.isnan(values) | (counts < MIN_COWS), np.nan, (low + high) / 2)


def add_cows(values: Values, cows: int, axis: int = 0, fill: float = np.nan) -> Values:
    """Return the array with room for a herd that has grown to this size."""
    if values.shape[axis] == cows:
        return values
    widths = [(0, (cows - size) * (n == axis)) for n, size in enumerate(values.shape)]
    return np.pad(values, widths, constant_values=fill)


def push_hours(history: Values, latest: Values, hours: int = 1) -> Values:
    """Return a history, oldest first, moved on by some hours. Only the last of them is known."""
    skipped = np.full((min(hours, len(history)) - 1, *latest.shape), np.nan)
    return np.concatenate([history[hours:], skipped, latest[None]])


@kernel
def _interpolate_ranks(ordered: Values, share: float) -> Values:
    found = np.full(ordered.shape[1], np.nan)
    for column in range(len(found)):
        count = len(ordered)
        while count and math.isnan(ordered[count - 1, column]):
            count -= 1
        if count:
            rank = share * (count - 1)
            low, high = ordered[math.floor(rank), column], ordered[math.ceil(rank), column]
            found[column] = low + rank % 1 * (high - low)
    return found


def _take(values: Values, indices: NDArray[np.int64]) -> Values:
    return np.take_along_axis(values, indices, axis=0)
