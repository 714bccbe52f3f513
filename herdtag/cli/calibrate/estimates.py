"""The table of a herd's estimates, which `calibrate herd` and `calibrate social` both give."""

import math
from typing import TYPE_CHECKING, Any

from herdtag.cli.common import print_table

if TYPE_CHECKING:
    import pandas as pd


def print_estimates(estimates: "pd.DataFrame") -> None:
    """Print each parameter with its interval, and say what the data leave loose."""
    print_table(
        ["", "estimate", "95% interval", ""],
        (
            [name, _format_estimate(value), _format_interval(low, high), status]
            for name, value, low, high, status in estimates.itertuples()
        ),
        justify="left",
    )
    if assumed := list(estimates.index[estimates["status"] == "assumed"]):
        print(f"\nThese tracks cannot fix {', '.join(assumed)}. Each keeps its assumed value.")
    if (estimates["status"] == "rough").any():
        print("A rough estimate may be out by more than a factor of two, or 1.4 h.")


def _format_estimate(value: float) -> str:
    return "never" if math.isinf(value) else f"{value:.3g}" if value < 100 else f"{value:.0f}"


def _format_interval(low: float, high: float) -> str:
    return "" if math.isnan(low) else f"{low:g} to {high:g}"


def null_missing(table: "pd.DataFrame") -> Any:
    """Return a table with None for NaN and infinity, which JSON lacks."""
    return table.astype(object).where(table.notna() & (table != math.inf), None)
