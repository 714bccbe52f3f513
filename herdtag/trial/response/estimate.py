"""A fitted value with its interval."""

import math
from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    """A value with its 95% interval. None stands where the data give no value or no bound.

    Attributes
    ----------
    estimate
        The maximum-likelihood value.
    low, high
        The ends of the interval.
    determined
        False where the data leave the value too loose to quote.
    """

    estimate: float | None
    low: float | None
    high: float | None
    determined: bool = True

    def text(self) -> str:
        """Format the estimate to about the precision that its interval allows.

        Returns
        -------
        str
            Such as "0.35 (0.31 to 0.39)", or "not determined".
        """
        if self.low is None:
            return "not determined"
        if self.high is None:
            return f"not determined (over {self.low:,.0f})"
        if self.low == self.high:
            return f"{self.low:g} (given)"
        width_digits = math.floor(math.log10(self.high - self.low) + 0.3)
        is_tiny = max(-self.low, self.high) < 0.01  # such as an effect for each gram
        decimals = int(np.clip(1 - width_digits, 0, 12 if is_tiny else 3))
        interval = f"({self.low:,.{decimals}f} to {self.high:,.{decimals}f})"
        return (
            f"{self.estimate:,.{decimals}f} {interval}"
            if self.determined
            else f"not determined {interval}"
        )


UNKNOWN = Estimate(None, None, None, determined=False)
