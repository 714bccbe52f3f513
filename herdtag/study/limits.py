"""Constraints on outcomes, such as `cues_per_cow_day<20`."""

import math
import re
from typing import Any, NamedTuple

from herdtag.errors import InputError, did_you_mean

_FORM = re.compile(r"\s*(\w+)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*")


class Limit(NamedTuple):
    """A bound on one outcome."""

    outcome: str
    sign: str
    bound: float

    @classmethod
    def parse(cls, text: str, outcomes: list[str]) -> "Limit":
        """Read a limit on one of these outcomes."""
        if not (found := _FORM.fullmatch(text)) or not math.isfinite(float(found[3])):
            raise InputError(
                f"Cannot read --where {text}. Write OUTCOME<NUMBER or OUTCOME>NUMBER, in quotes "
                f"that keep it from the shell: --where '{outcomes[0]}<1'."
            )
        if found[1] not in outcomes:
            hint = did_you_mean(found[1], outcomes)
            raise InputError(f"--where {text}: there is no outcome {found[1]}. {hint}")
        return cls(found[1], found[2], float(found[3]))

    @property
    def is_ceiling(self) -> bool:
        """Whether high values break it."""
        return self.sign.startswith("<")

    def holds(self, values: Any) -> Any:
        """Return which values are within it. NaN is not."""
        inside = values < self.bound if self.is_ceiling else values > self.bound
        return inside | ((values == self.bound) & self.sign.endswith("="))

    def miss(self, values: Any) -> Any:
        """Return how far values break it, in units of the bound: 0 for those that hold."""
        return ~self.holds(values) * (abs(values - self.bound) / (abs(self.bound) or 1) + 1e-9)

    def __str__(self) -> str:
        return f"{self.outcome}{self.sign}{self.bound:.10g}"
