"""How long a fit takes."""

import tempfile
import time
from pathlib import Path

import pandas as pd

import herdtag


def fitting() -> None:
    """100,000 bursts from a file, with every interval and the draws. Target: a few seconds."""
    fit = herdtag.fit  # imported before any clock starts
    for animal_sd in (0, 1):
        trial = herdtag.simulate_trial(
            ["cows=100", "power.battery_mah=1000", f"response.animal_sd={animal_sd}"]
        )
        with tempfile.TemporaryDirectory() as folder:
            path = trial._replace(log=trial.log[:100_000]).save(Path(folder) / "trial.csv")
            started_s = time.perf_counter()
            rows = len(pd.read_csv(path, parse_dates=["time"]))
            read_s = time.perf_counter() - started_s
            fit(path).save(Path(folder) / "response.yaml")
            fit_s = time.perf_counter() - started_s - read_s
        print(f"  {rows:,} bursts, sd {animal_sd}: {fit_s:.1f} s ({fit_s / read_s:.0f}x read_csv)")
