"""Find the runs of fixes that can be replayed, and account for the time that cannot."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from herdtag.errors import InputError
from herdtag.readers.tracks.cleaning import NOISE_M
from herdtag.sim import Fence
from herdtag.sim.clock import DAY_MS, HOUR_MS, MINUTE_MS
from herdtag.trial.herd.series import FixSeries
from herdtag.words import counted

MAX_INTERVAL_MIN = 30  # from `python -m benchmarks replay`
MAX_GAP_MIN = 2 * MAX_INTERVAL_MIN  # so that one missed fix is no outage
_LATE = 1.1  # loggers add the time to find a fix to their interval
_VEHICLE_M_PER_S = 3.0
_STRAY_M_PER_S = 0.3  # out and back, which at a leisurely pace may be a real trip
_MAX_OUTSIDE_M = 1000.0
_MIN_RUN_MS = HOUR_MS
_MAX_NAMED = 5

_REASONS = {
    "far_from_fence": f"over {_MAX_OUTSIDE_M / 1000:g} km outside the fence",
    "outage": f"in gaps of over {MAX_GAP_MIN} minutes",
    "vehicle": f"faster than {_VEHICLE_M_PER_S:g} m/s, as in a vehicle",
    "short_run": "in scraps of under an hour",
}


class Selection(NamedTuple):
    """The fixes to replay, and what was left out of the animals that have any."""

    series: FixSeries
    left_out_days: dict[str, float]
    notices: list[str]


def select_runs(fixes: pd.DataFrame, fence: Fence) -> Selection:
    """Choose from fixes that have `animal`, `local_ms`, and the fence's `x_m` and `y_m`."""
    notices: list[str] = []
    fixes = _drop_sparse_animals(FixSeries.from_fixes(fixes).fixes, notices)
    is_stray = _find_strays(fixes)
    if is_stray.any():
        strays = counted(is_stray.sum(), "stray fix", "stray fixes")
        notices.append(f"Left out {strays}, far from the fixes before and after, which agree.")
    fixes = _drop_absent_animals(fixes[~is_stray], fence, notices)

    steps = _measure_steps(fixes)
    is_far = fixes["outside_m"] > _MAX_OUTSIDE_M
    faults = {
        "far_from_fence": is_far | is_far.shift(fill_value=False),
        "outage": steps["gap_ms"] > _LATE * MAX_GAP_MIN * MINUTE_MS,
        "vehicle": steps["step_m"] > NOISE_M + _VEHICLE_M_PER_S * steps["gap_ms"] / 1000,
    }
    reason = pd.Series(np.select(list(faults.values()), list(faults), ""), fixes.index)
    is_joined = (reason == "") & steps["gap_ms"].notna()
    run = (~is_joined).cumsum()
    is_long = steps["gap_ms"].where(is_joined, 0).groupby(run).transform("sum") >= _MIN_RUN_MS
    reason[is_joined & ~is_long] = "short_run"

    days = steps["gap_ms"].groupby(reason).sum() / DAY_MS
    left_out_days = {name: float(days[name]) for name in _REASONS if days.get(name, 0) > 0}
    causes = "; ".join(f"{_format_days(n)} {_REASONS[name]}" for name, n in left_out_days.items())
    if not is_long.any():
        raise InputError(
            f"No animal has an hour of unbroken track to replay. Its time goes: {causes}. "
            "Give longer tracks."
        )
    if causes:
        notices.append(f"Of {days.sum():,.1f} cow-days, left out {causes}.")
    if lost := set(fixes["animal"]) - set(fixes["animal"][is_long]):
        notices.append(f"Left out {_list_names(lost)}, with no hour of unbroken track.")
    kept = fixes.assign(run=run)[is_long].drop(columns="outside_m").reset_index(drop=True)
    return Selection(FixSeries(kept), left_out_days, notices)


def _drop_sparse_animals(fixes: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    gaps_min = _measure_steps(fixes)["gap_ms"] / MINUTE_MS
    interval_min = gaps_min.groupby(fixes["animal"]).agg(_typical_gap_min)
    is_dense = interval_min <= _LATE * MAX_INTERVAL_MIN
    if interval_min.isna().all():
        raise InputError("No animal has two fixes a minute or more apart. Give longer tracks.")
    if not is_dense.any():
        raise InputError(
            f"The tracks are too sparse to replay: fixes are typically {interval_min.min():,.0f} "
            f"minutes apart or more, and the limit is {MAX_INTERVAL_MIN}. Beyond it they do not "
            "show when a cow met the fence. Log more often, or fit the herd with `herdtag "
            "calibrate herd` and simulate it."
        )
    if not is_dense.all():
        notices.append(
            f"Left out {_list_names(is_dense.index[~is_dense])}, whose fixes are typically over "
            f"{MAX_INTERVAL_MIN} minutes apart."
        )
    return fixes[fixes["animal"].map(is_dense).astype(bool)]


def _typical_gap_min(gaps_min: "pd.Series[float]") -> float:
    """Return the median gap, or if longer the median by time, which bursts of fixes cannot hide."""
    filled = np.sort(gaps_min[gaps_min <= _LATE * MAX_GAP_MIN])
    by_time = np.quantile(filled, 0.5, weights=filled, method="inverted_cdf") if len(filled) else 0
    return float(np.maximum(gaps_min.median(), by_time))


def _find_strays(fixes: pd.DataFrame) -> "pd.Series[bool]":
    """Mark single fixes that a track darts out to and straight back from."""
    out, across = _measure_steps(fixes), _measure_steps(fixes, 2).shift(-1)
    away_m = np.minimum(out["step_m"], out["step_m"].shift(-1))
    is_brisk = 2 * away_m > _STRAY_M_PER_S * across["gap_ms"] / 1000
    return (across["step_m"] < away_m / 4) & (away_m > NOISE_M) & is_brisk


def _drop_absent_animals(fixes: pd.DataFrame, fence: Fence, notices: list[str]) -> pd.DataFrame:
    """Keep the animals that are ever inside, and add each fix's `outside_m`."""
    # Not the fence's own distance, whose centimetres do not reach round the world.
    points = shapely.points(fixes[["x_m", "y_m"]].to_numpy())
    fixes = fixes.assign(outside_m=shapely.distance(fence.polygon, points))
    nearest_m = fixes.groupby("animal")["outside_m"].min()
    if (least_m := nearest_m.min()) > 0:
        distance = f"{least_m:,.0f} m" if least_m < 1000 else f"{least_m / 1000:,.1f} km"
        if least_m > 1e6:  # the projection is far out by then
            distance = "over 1,000 km"
        raise InputError(
            f"No fix lies inside {fence.name}: the nearest is {distance} away. Check that it is "
            "these animals' paddock, and that neither file swaps its two coordinates."
        )
    if len(absent := nearest_m.index[nearest_m > 0]):
        notices.append(f"Left out {_list_names(absent)}, with no fix inside {fence.name}.")
    return fixes[~fixes["animal"].isin(absent)]


def _measure_steps(fixes: pd.DataFrame, lag: int = 1) -> pd.DataFrame:
    """Return the time and distance to each fix from an earlier one of its animal's, or NaN."""
    change = fixes.groupby("animal")[["local_ms", "x_m", "y_m"]].diff(lag)
    step_m = np.hypot(change["x_m"], change["y_m"])
    return pd.DataFrame({"gap_ms": change["local_ms"], "step_m": step_m})


def _format_days(days: float) -> str:
    return f"{days:,.1f} days" if days >= 1 else f"{24 * days:.1f} h"


def _list_names(animals: Iterable[str]) -> str:
    names = sorted(animals)
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + more
