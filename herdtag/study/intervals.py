"""95% intervals over seeds. Seeds are the last axis, and NaN marks a failed run."""

from typing import NamedTuple

import numpy as np
import scipy  # loads scipy.special only when it is first used
from numpy.typing import NDArray

# A few quiet seeds cannot show that events come in clusters, as from one cow that ignores cues.
# A rate counts as under a floor only if it would be with this many to a cluster.
UNSEEN_CLUSTER = 5

_TAIL = 0.025

_Array = NDArray[np.float64]


class Interval(NamedTuple):
    """An estimate and its bounds."""

    estimate: _Array
    low: _Array
    high: _Array


@np.errstate(invalid="ignore", divide="ignore")
def mean_interval(values: _Array) -> Interval:
    """Student's t interval for a mean. With one seed its bounds are NaN."""
    seeds = np.isfinite(values).sum(axis=-1)
    mean = np.nansum(values, axis=-1) / seeds
    variance = np.nansum((values - mean[..., None]) ** 2, axis=-1) / (seeds - 1)
    half_width = scipy.special.stdtrit(seeds - 1, 1 - _TAIL) * np.sqrt(variance / seeds)
    return Interval(mean, mean - half_width, mean + half_width)


@np.errstate(invalid="ignore", divide="ignore")
def weighted_mean_interval(means: _Array, counts: _Array) -> Interval:
    """The mean of all seeds' cases, from each seed's mean and count of them.

    Its interval is the ratio estimator's, since the cases of one seed are not independent.
    """
    counts = np.where(np.isfinite(means), counts, 0)
    seeds, total = (counts > 0).sum(axis=-1), counts.sum(axis=-1)
    mean = np.nansum(means * counts, axis=-1) / total
    squares = np.nansum(((means - mean[..., None]) * counts) ** 2, axis=-1)
    error = np.sqrt(squares * seeds / (seeds - 1)) / total
    half_width = scipy.special.stdtrit(seeds - 1, 1 - _TAIL) * error
    return Interval(mean, mean - half_width, mean + half_width)


def lifetime_interval(values: NDArray[np.float64]) -> Interval:
    """Like `mean_interval`, for times at which something ends, with infinity for never.

    It is never only if it is so on every seed. Otherwise the estimate is the mean of the seeds on
    which it ended, and if on some it did not, the interval runs from the earliest to never.
    """
    is_never = np.isposinf(values)
    ended = np.where(is_never, np.nan, values)
    mean, low, high = mean_interval(ended)
    some_never, earliest = is_never.any(axis=-1), np.fmin.reduce(values, -1)
    return Interval(
        np.where(np.isposinf(earliest), np.inf, mean),
        np.where(some_never, earliest, low),
        np.where(some_never, np.inf, high),
    )


@np.errstate(invalid="ignore", divide="ignore")
def share_interval(shares: _Array, totals: _Array) -> Interval:
    """The exact binomial interval for a share of all seeds' cases, taken as independent."""
    total = np.where(np.isfinite(shares), totals, 0).sum(axis=-1)
    count = np.rint(np.nansum(shares * totals, axis=-1))
    low = np.where(count > 0, scipy.special.betaincinv(count, total - count + 1, _TAIL), 0)
    high = np.where(count < total, scipy.special.betaincinv(count + 1, total - count, 1 - _TAIL), 1)
    return Interval(*np.where(total > 0, (count / total, low, high), np.nan))


def median_interval(values: _Array) -> Interval:
    """The median of values from 0 to infinity, between the ranks that hold it with 95% or more.

    Under six values, no rank does, and the bounds are 0 and infinity.
    """
    found = np.full((3, *values.shape[:-1]), np.nan)
    for place in np.ndindex(values.shape[:-1]):
        known = np.sort(values[place][~np.isnan(values[place])])
        if count := len(known):
            rank = np.count_nonzero(scipy.special.bdtr(np.arange(count), count, 0.5) <= _TAIL)
            bounds = (known[rank - 1], known[-rank]) if rank else (0, np.inf)
            found[:, *place] = np.median(known), *bounds
    return Interval(*found)


@np.errstate(invalid="ignore", divide="ignore")
def rate_interval(rates: _Array, exposures: _Array, min_cluster: float = 1) -> Interval:
    """An interval for a rate of events, which holds when they are rare or come in clusters.

    It is the exact Poisson interval, widened where seeds differ more than Poisson counts would.
    With no events the upper bound is the one-sided one, 3 / exposure. `min_cluster` widens it
    as if events came at least that many at a time.
    """
    seeds = np.isfinite(rates).sum(axis=-1)
    exposure = np.nansum(np.where(np.isfinite(rates), exposures, np.nan), axis=-1)
    counts = rates * exposures
    count = np.rint(np.nansum(counts, axis=-1))
    rate = count / exposure

    expected = rate[..., None] * exposures
    dispersion = np.nansum((counts - expected) ** 2 / expected, axis=-1) / (seeds - 1)
    allowance = (scipy.special.stdtrit(seeds - 1, 1 - _TAIL) / scipy.special.ndtri(1 - _TAIL)) ** 2
    cluster = np.fmax(dispersion * allowance, min_cluster)  # events that count as one

    low = scipy.special.gammaincinv(count / cluster, _TAIL) * cluster
    high = scipy.special.gammaincinv(count / cluster + 1, 1 - _TAIL) * cluster
    low = np.where(count > 0, low, 0)
    high = np.where(count > 0, high, -np.log(2 * _TAIL) * min_cluster)
    return Interval(rate, low / exposure, np.where(seeds > 0, high / exposure, np.nan))


def rate_interval_with_floor(rates: _Array, exposures: _Array, floor: float) -> Interval:
    """Like `rate_interval`, for seeds that ended once a rate was under a floor.

    Those end soonest when they have been lucky, so they keep the wide interval that ended them.
    """
    usual, wide = (rate_interval(rates, exposures, size) for size in (1, UNSEEN_CLUSTER))
    return Interval(*np.where(wide.high <= floor, wide, usual))


def difference_interval(a: _Array, b: _Array, exposures: _Array | None = None) -> Interval:
    """Return the mean of b − a, with the paired Student's t interval.

    For rates of events over `exposures`, it is never narrower than the Poisson bounds on the events
    that only one side had: t has no width if there were none, and too little if there were few.
    """
    paired = mean_interval(b - a)
    if exposures is None:
        never_seen = ~(np.abs(a) + np.abs(b) > 0).any(axis=-1)  # so its spread is unknown
        return Interval(paired.estimate, *np.where(never_seen, np.nan, paired[1:]))
    more, fewer = (rate_interval(np.maximum(each, 0), exposures) for each in (b - a, a - b))
    below = np.hypot(more.estimate - more.low, fewer.high - fewer.estimate)
    above = np.hypot(more.high - more.estimate, fewer.estimate - fewer.low)
    return Interval(
        paired.estimate,
        np.minimum(paired.low, paired.estimate - below),
        np.maximum(paired.high, paired.estimate + above),
    )


@np.errstate(invalid="ignore", divide="ignore")
def ratio_interval(a: _Array, b: _Array, exposures: _Array | None = None) -> Interval:
    """Return the ratio of the means, b ÷ a, with Fieller's interval, widened likewise for rates.

    The bounds are NaN where `a` cannot be told from zero.
    """
    a, b = (np.where(np.isfinite(a + b), each, np.nan) for each in (a, b))
    seeds = np.isfinite(a).sum(axis=-1)
    mean_a, mean_b = (np.nansum(each, axis=-1) / seeds for each in (a, b))
    ratio = np.where(mean_a != 0, mean_b / mean_a, np.nan)

    # Solve t² var(b − r a) / n = (mean b − r mean a)², for r measured from the estimate.
    off_a, rest = a - mean_a[..., None], b - ratio[..., None] * a
    scale = scipy.special.stdtrit(seeds - 1, 0.975) ** 2 / (seeds * (seeds - 1))
    square = mean_a**2 - scale * np.nansum(off_a**2, axis=-1)
    square = np.where(square > 0, square, np.nan)
    cross = scale * np.nansum(off_a * rest, axis=-1)
    root = np.sqrt(cross**2 + square * scale * np.nansum(rest**2, axis=-1))
    low, high = ratio - (cross + root) / square, ratio - (cross - root) / square
    if exposures is not None:
        difference = difference_interval(a, b, exposures)
        low = np.minimum(low, 1 + difference.low / mean_a)
        high = np.maximum(high, 1 + difference.high / mean_a)
    else:
        low, high = np.where(mean_b == 0, np.nan, (low, high))  # never seen, so of unknown spread
    can_be_negative = ((a < 0) | (b < 0)).any(axis=-1)
    return Interval(ratio, np.where(can_be_negative, low, np.maximum(low, 0)), high)
