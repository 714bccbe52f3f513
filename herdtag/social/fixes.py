"""Load one table of fixes from files, a DataFrame or a simulated run, and feed it to a tracker."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from herdtag.errors import InputError, Option
from herdtag.readers.tracks import Tracks, read_tracks
from herdtag.sim import SimResult
from herdtag.social.tracker import Tracker

Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame | Tracks | SimResult
TimeBound: TypeAlias = str | pd.Timestamp | None

_PATH_STEP_S = 60.0


class HerdFixes(NamedTuple):
    """The fixes of two animals or more, sorted by `animal` and `time`."""

    fixes: pd.DataFrame
    is_simulated: bool
    notices: tuple[str, ...]


def load_fixes(source: Source, start: TimeBound = None, end: TimeBound = None) -> HerdFixes:
    """Return the fixes from `start` until just before `end`. A simulated run starts in 1970."""
    if isinstance(source, SimResult):
        source = source.tracks
    if isinstance(source, pd.DataFrame) and _is_from_run(source):
        herd = HerdFixes(_fixes_from_run(source), True, ())
    else:
        tracks = source if isinstance(source, Tracks) else read_tracks(source)
        herd = HerdFixes(tracks.fixes, False, () if tracks is source else tracks.notices)
    fixes, times = herd.fixes, herd.fixes["time"]
    if start is not None:
        fixes = fixes[fixes["time"] >= _parse_time("start", start)]
    if end is not None:
        fixes = fixes[fixes["time"] < _parse_time("end", end)]
    if fixes.empty:
        raise InputError(
            "No fix falls between ",
            Option("start"),
            " and ",
            Option("end"),
            ". The tracks run from "
            f"{times.min():%Y-%m-%d %H:%M} to {times.max():%Y-%m-%d %H:%M} UTC.",
        )
    if fixes["animal"].nunique() < 2:
        problem = f"Only one animal, {fixes['animal'].iloc[0]!r}, has fixes, and a pair needs two."
        if herd.fixes["animal"].nunique() > 1:
            raise InputError(problem, cure=("Widen ", Option("start"), " and ", Option("end"), "."))
        column = Option("columns", {"animal": "NAME"})
        raise InputError(
            f"{problem} Give the other animals' files too.",
            cure=("If a column names the animals, read the tracks with ", column, "."),
        )
    return herd._replace(fixes=fixes)


def describe_disjoint_logs(fixes: pd.DataFrame) -> str:
    """Say why no two animals were observed at once, if it is that their logs do not overlap."""
    spans = fixes.groupby("animal")["time"].agg(["min", "max"]).sort_values("min")
    if (spans["min"] <= spans["max"].cummax().shift()).any():
        return ""
    return (
        f"The fixes of {spans.index[0]!r} end at {spans['max'].iloc[0]:%Y-%m-%d %H:%M:%S}, and "
        f"those of {spans.index[1]!r} start at {spans['min'].iloc[1]:%Y-%m-%d %H:%M:%S} UTC. "
    )


def to_unix_s(fixes: pd.DataFrame) -> NDArray[np.float64]:
    """Return each fix's time in seconds since 1970, UTC."""
    return np.asarray(fixes["time"].dt.as_unit("us").astype("int64") / 1e6)


def median_fix_interval_s(fixes: pd.DataFrame) -> float:
    """Return the typical time between one animal's fixes, or 0 if none has two.

    It is the median of the animals' medians, so that one fast logger does not speak for the herd.
    """
    table = pd.DataFrame({"animal": pd.factorize(fixes["animal"])[0], "time_s": to_unix_s(fixes)})
    table = table.sort_values("time_s", kind="stable")
    gaps_s = table.groupby("animal")["time_s"].diff().dropna()
    return float(gaps_s.groupby(table["animal"]).median().median()) if len(gaps_s) else 0.0


def add_tracks(tracker: Tracker, fixes: pd.DataFrame) -> None:
    """Add these fixes to the tracker. Its ticks' times are then seconds since 1970, UTC."""
    codes, ids = pd.factorize(fixes["animal"])
    numbers = tracker.number(map(str, ids))
    tracker.add_fixes(numbers[codes], to_unix_s(fixes), fixes[["x_m", "y_m"]].to_numpy())


def _parse_time(option: str, given: str | pd.Timestamp) -> pd.Timestamp:
    try:
        time = pd.to_datetime(given, format="ISO8601", utc=True)
    except ValueError:
        time = None
    if not isinstance(time, pd.Timestamp):
        raise InputError(
            Option(option, given),
            " is not a time. Write 2024-05-01 or 2024-05-01T06:00, "
            "in UTC or with an offset such as -07:00.",
        )
    return time


def _is_from_run(table: pd.DataFrame) -> bool:
    """A user's own table may well have `animal`, `time_s`, `x_m` and `y_m`."""
    return "time_s" in table and ("carried" in table or "fix_x_m" in table) and not table.empty


def _fixes_from_run(table: pd.DataFrame) -> pd.DataFrame:
    """Take a run's `fixes` as they are. Its `tracks` hold only vertices, so resample those."""
    if is_gps := "fix_x_m" in table:
        table = table[~table["rejected"]].assign(x_m=table["fix_x_m"], y_m=table["fix_y_m"])
    parts = []
    for cow, rows in table.sort_values("time_s", kind="stable").groupby("animal"):
        times_s = at_s = rows["time_s"].to_numpy(float)
        if not is_gps:
            first, last = np.ceil(times_s[0] / _PATH_STEP_S), times_s[-1] // _PATH_STEP_S
            at_s = _PATH_STEP_S * np.arange(first, last + 1)
        position_m = {axis: np.interp(at_s, times_s, rows[axis]) for axis in ("x_m", "y_m")}
        time = pd.to_datetime(np.round(at_s * 1e6).astype(np.int64), unit="us", utc=True)
        parts.append(pd.DataFrame({"animal": str(cow), "time": time, **position_m}))
    return pd.concat(parts, ignore_index=True).dropna()
