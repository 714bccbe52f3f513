"""How long tracks take to read and clean."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from herdtag.readers.tracks import read_tracks

_COWS, _FIXES_PER_COW = 50, 20_000


def reading() -> None:
    """A million fixes against a bare `pandas.read_csv` with dates. Target: at most 3 times."""
    fixes = _make_fixes()
    iso = fixes.assign(time=np.datetime_as_string(fixes["time"].to_numpy(), "s"))
    # As a server gets them: all cows mixed, and some fixes failed, doubled or far out.
    dirty = pd.concat([iso, iso[::1000]]).sort_values("time", ignore_index=True)
    dirty.loc[::997, ["latitude", "longitude"]] = 0
    dirty.loc[::991, "latitude"] = np.nan
    dirty.loc[::983, "latitude"] += 0.5
    dirty["time"] += "Z"
    with tempfile.TemporaryDirectory() as folder:
        for name, table in {"clean": iso, "dirty": dirty}.items():
            table.to_csv(path := Path(folder, f"{name}.csv"), index=False)
            bare = partial(pd.read_csv, path, parse_dates=["time"])
            rounds = [(_cpu_s(partial(read_tracks, path)), _cpu_s(bare)) for _ in range(3)]
            ours_s, bare_s = np.min(rounds, axis=0)
            print(f"  {name:6} {ours_s:.2f} s against {bare_s:.2f} s ({ours_s / bare_s:.1f}x)")


def _make_fixes() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    shape = (_COWS, _FIXES_PER_COW)
    seconds = rng.integers(50, 70, shape).cumsum(axis=1).ravel()
    north_deg, east_deg = rng.normal(0, 5e-5, (2, *shape)).cumsum(axis=2).reshape(2, -1)
    return pd.DataFrame(
        {
            "animal": np.repeat([f"cow{i}" for i in range(_COWS)], _FIXES_PER_COW),
            "time": np.datetime64("2024-05-01", "s") + seconds,
            "latitude": (43.3 + north_deg).round(6),
            "longitude": (-117.2 + east_deg).round(6),
        }
    )


def _cpu_s(work: Callable[[], object]) -> float:
    started_s = time.process_time()
    work()
    return time.process_time() - started_s
