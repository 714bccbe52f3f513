"""Simulated cue logs with a known truth, made by none of herdtag's own code."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

START = pd.Timestamp("2025-06-01", tz="UTC")

TRUTHS: dict[str, Callable[[Any], Any]] = {
    "flat": lambda n: 0.4 + 0 * n,
    "exponential": lambda n: 0.15 + 0.55 * np.exp(-n / 30),
    "naive": lambda n: 0.08 + 0.27 * np.exp(-n / 40),
    "learning": lambda n: 0.15 + 0.95 * (1 - np.exp(-n / 8)) * np.exp(-n / 60),
    "overnight": lambda m: 0.15 + 0.65 * np.exp(-m / 4),  # m is today's bursts
    "steady recovery": lambda m: 0.15 + 0.65 * np.exp(-m / 4),  # each burst fades over 8 h
    "sudden fall": lambda n: 0.2 + 0.5 * special.expit((55 - n) / 6),
    "dip": lambda n: 0.6 - 0.4 * np.exp(-(((n - 50) / 25) ** 2)),
}
"""Invented curves. No shape but the smooth one has a formula for the last two."""


def draw_trial(
    truth: str,
    seed: int,
    cows: int = 24,
    days: int = 14,
    per_day: int = 14,
    sd: float = 0.3,
    hours: tuple[float, float] = (6, 20),
    log_odds: Any = 0.0,
) -> pd.DataFrame:
    """Return a log with a quarter of shams and 20% of chance turns. `log_odds` may be by cow."""
    rng = np.random.default_rng([seed, list(TRUTHS).index(truth)])
    offsets = sd * rng.normal(size=cows) + log_odds
    logs = []
    for cow in range(cows):
        day = np.repeat(np.arange(days), rng.poisson(per_day, days))
        time_h = np.sort(24 * day + rng.uniform(*hours, len(day)))
        sham = rng.random(len(day)) < 0.25
        heard: Any = np.cumsum(~sham) - ~sham
        if truth == "overnight":
            heard = heard - heard[np.searchsorted(day, day)]
        elif truth == "steady recovery":
            ago_h = time_h[:, None] - time_h[~sham]
            heard = (np.exp(-np.abs(ago_h) / 8) * (ago_h > 0)).sum(axis=1)
        p = special.expit(special.logit(TRUTHS[truth](heard)) + offsets[cow])
        turned = (~sham & (rng.random(len(p)) < p)) | (rng.random(len(p)) < 0.2)
        time = START + pd.to_timedelta(np.rint(3.6e6 * time_h), "ms")
        logs.append(
            pd.DataFrame({"animal": f"cow {cow}", "time": time, "sham": sham, "turned": turned})
        )
    return pd.concat(logs, ignore_index=True)
