"""95% intervals for how two settings differ on the same seeds, which are the last axis."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from herdtag.study.intervals import Interval, mean_interval, rate_interval

_Array = NDArray[np.float64]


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
    scale = special.stdtrit(seeds - 1, 0.975) ** 2 / (seeds * (seeds - 1))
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
