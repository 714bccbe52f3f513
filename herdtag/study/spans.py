"""Keys that are given an interval, and even ways to sample them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError, did_you_mean, warn
from herdtag.settings import Key

DESIGNS = ("lhs", "sobol")


class Span(NamedTuple):
    """The values from `low` to `high`, both included."""

    low: float
    high: float
    is_log: bool = False
    is_whole: bool = False

    def checked(self, name: str, key: Key) -> "Span":
        """Return this span as one of `key`, or refuse it."""
        typed = f"{name}=interval({self.low:g},{self.high:g})"
        if key.kind not in (int, float):
            raise InputError(f"{typed}: this key is not a number. List its values, as {name}=A,B.")
        if not -math.inf < self.low < self.high < math.inf:
            raise InputError(f"{typed}: an interval needs finite ends, the lower one first.")
        if self.is_log and self.low <= 0:
            raise InputError(f"{typed}: a log interval must start above 0. Raise its lower end.")
        low, high = (key.checked(name, end) for end in (self.low, self.high))
        return Span(low, high, self.is_log, key.kind is int)

    def at(self, share: float, digits: int) -> float:
        """Return the value this share of the way along, rounded to one of 10**digits or more.

        >>> Span(1, 100, is_log=True).at(0.25, digits=2), Span(1, 4, is_whole=True).at(0.8, 2)
        (3.2, 4)
        """
        top = self.high + self.is_whole  # so that the last whole number gets its full share
        if self.is_log:
            value = self.low * (top / self.low) ** share
            width = value * math.log(top / self.low)
        else:
            value, width = self.low + share * (top - self.low), top - self.low
        decimals = digits - math.floor(math.log10(width))
        rounded = math.floor(value) if self.is_whole else round(value, decimals)
        return min(max(rounded, self.low), self.high)

    def share_of(self, value: float) -> float:
        """Return how far along a value lies. One outside counts as the nearer end."""
        value = min(max(value, self.low), self.high) + self.is_whole / 2
        top = self.high + self.is_whole
        if self.is_log:
            return math.log(value / self.low) / math.log(top / self.low)
        return (value - self.low) / (top - self.low)


def values_at(
    spans: Mapping[str, Span], shares: Iterable[float], digits: int = 3
) -> dict[str, Any]:
    """Return each key's value at one point of the unit cube."""
    places = zip(spans.items(), shares, strict=True)
    return {key: span.at(float(share), digits) for (key, span), share in places}


def draw_shares(design: str, count: int, keys: int, seed: int = 0) -> NDArray[np.float64]:
    """Return points that fill the unit cube evenly: the same ones each time."""
    from scipy.stats import qmc  # a fifth of a second, which a grid need not wait for

    if design not in DESIGNS:
        raise InputError(f"There is no design={design}. {did_you_mean(design, DESIGNS)}")
    if design == "lhs":
        return qmc.LatinHypercube(keys, rng=seed).random(count)
    exponent = (count - 1).bit_length()
    if count != 2**exponent:
        warn(f"A Sobol design is most even with a power of 2 samples, such as {2**exponent}.")
    return qmc.Sobol(keys, rng=seed).random_base2(exponent)[:count]
