"""Read Hydra's override grammar into lists of values, and intervals."""

import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from hydra.core.override_parser import types as hydra_types
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from numpy.typing import NDArray

from herdtag.errors import InputError, did_you_mean, warn
from herdtag.settings import Key

DESIGNS = ("lhs", "sobol")
MAX_RUNS = 1_000_000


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

    def from_unit(self, share: float, digits: int) -> float:
        """Return the value this share of the way along, on a grid of 10**digits steps or more.

        >>> Span(1, 100, is_log=True).from_unit(0.25, digits=2)
        3.2
        >>> Span(1, 4, is_whole=True).from_unit(0.8, digits=2)
        4
        """
        upper = self.high + self.is_whole  # so that the last whole number gets its full share
        if self.is_log:
            value = self.low * (upper / self.low) ** share
            width = value * math.log(upper / self.low)
        else:
            value, width = self.low + share * (upper - self.low), upper - self.low
        decimals = digits - math.floor(math.log10(width))
        rounded = math.floor(value) if self.is_whole else round(value, decimals)
        return min(max(rounded, self.low), self.high)

    def to_unit(self, value: float) -> float:
        """Return how far along a value lies. One outside counts as the nearer end."""
        value = min(max(value, self.low), self.high) + self.is_whole / 2
        upper = self.high + self.is_whole
        if self.is_log:
            return math.log(value / self.low) / math.log(upper / self.low)
        return (value - self.low) / (upper - self.low)


class Values(NamedTuple):
    """What one override gives its key."""

    items: list[Any]
    swept: bool


def values_at(
    spans: Mapping[str, Span], unit_point: Iterable[float], digits: int = 3
) -> dict[str, Any]:
    """Return each key's value at one point of the unit cube."""
    pairs = zip(spans.items(), unit_point, strict=True)
    return {key: span.from_unit(float(share), digits) for (key, span), share in pairs}


def sample_unit_cube(design: str, count: int, keys: int, seed: int = 0) -> NDArray[np.float64]:
    """Return points that fill the unit cube evenly: the same ones each time."""
    if design not in DESIGNS:
        raise InputError(f"There is no design={design}. {did_you_mean(design, DESIGNS)}")

    from scipy.stats import qmc  # slow to import, and a grid needs none of it

    if design == "lhs":
        return qmc.LatinHypercube(keys, rng=seed).random(count)
    exponent = (count - 1).bit_length()
    if count != 2**exponent:
        warn(f"A Sobol design is most even with a power of 2 samples, such as {2**exponent}.")
    return qmc.Sobol(keys, rng=seed).random_base2(exponent)[:count]


def split_override(text: str) -> tuple[str, str | None]:
    """Return an override's key and its unparsed value. `~key` has none: it restores the default."""
    key, equals, value = text.partition("=")
    key = key.strip()
    if key.startswith("~"):
        return key[1:], None
    if not equals or not value.strip():
        raise InputError(f"{text!r} is not an override. Write KEY=VALUE, as in days=7 or seed=1,2.")
    return key.lstrip("+"), value.strip()


def parse_values(
    key: str, text: str, *, as_text: bool, presets: Sequence[str] = ()
) -> Values | Span:
    """Parse a value or a sweep. `as_text` keeps names such as 007 and 1e5 as they were typed."""
    items: list[Any]
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except (HydraException, ValueError, ArithmeticError) as error:
        if as_text:  # brackets and accents are usual in file names, and outside Hydra's grammar
            items = [item.strip() for item in text.split(",")]
            return Values(items, len(items) > 1)
        raise InputError(
            f"Cannot read {key}={text}: {str(error).splitlines()[0]}. "
            "Write a value, a list such as 5,10,20, range(START,STOP,STEP) or interval(LOW,HIGH)."
        ) from error

    sweep = override._value
    if isinstance(sweep, hydra_types.IntervalSweep):
        if sweep.tags - {"log"}:
            raise InputError(f"{key}={text}: the only tag is log, as in tag(log,interval(1,60)).")
        return Span(sweep.start or 0.0, sweep.end or 0.0, is_log="log" in sweep.tags)
    if isinstance(sweep, hydra_types.RangeSweep):
        items = _expand_range(f"{key}={text}", sweep)
    elif isinstance(sweep, hydra_types.Glob):
        items = sweep.filter(list(presets))
    elif isinstance(sweep, hydra_types.ChoiceSweep):
        items = [_unquoted(item) for item in sweep.list]
    else:
        items = [override.value()]
    if not items:
        raise InputError(f"{key}={text} gives no values. A range stops before its second number.")
    if as_text:
        items = _as_typed(items, text)
    return Values(items, override.is_sweep_override())


def _expand_range(typed: str, sweep: hydra_types.RangeSweep) -> list[Any]:
    """Count in decimal: Hydra's range(0.1,0.4,0.1) gives 0.30000000000000004, and its end."""
    bounds: list[Any] = [sweep.start, sweep.stop, sweep.step]
    if not all(math.isfinite(bound) for bound in bounds) or sweep.step == 0:
        raise InputError(f"{typed}: a range needs finite ends and a step that is not 0.")
    start, stop, step = (Decimal(f"{bound:.15g}") for bound in bounds)
    count = math.ceil((stop - start) / step)
    if count > MAX_RUNS:
        raise InputError(f"{typed} has {count:,} values, and the limit is {MAX_RUNS:,} runs.")
    kind = int if all(isinstance(bound, int) for bound in bounds) else float
    return [kind(start + number * step) for number in range(count)]


def _unquoted(item: Any) -> Any:
    return item.text if isinstance(item, hydra_types.QuotedString) else item


def _as_typed(items: list[Any], text: str) -> list[Any]:
    words = [word.strip() for word in text.split(",")]
    if "(" in text or len(words) != len(items):
        words = [str(item) for item in items]
    numbers_and_booleans = (int, float)
    return [
        word if isinstance(item, numbers_and_booleans) else item
        for item, word in zip(items, words, strict=True)
    ]
