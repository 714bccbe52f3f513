"""Read Hydra's override grammar into lists of values, and intervals."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from hydra.core.override_parser import types as hydra_types
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from herdtag.errors import InputError
from herdtag.study.spans import Span

MAX_RUNS = 1_000_000


class Values(NamedTuple):
    """What one override gives its key."""

    items: list[Any]
    swept: bool


def split_override(text: str) -> tuple[str, str | None]:
    """Return an override's key and its unparsed value. `~key` has none: it restores the default."""
    key, equals, value = text.partition("=")
    key = key.strip()
    if key.startswith("~"):
        return key[1:], None
    if key.startswith(("hydra.", "hydra/")):
        raise InputError(f"{text}: Hydra's own settings do not apply. Use --out and --jobs.")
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
