"""Count how often each pair was observed at once, and how often it was then close."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from herdtag.errors import InputError, Option, warn
from herdtag.jit import inlined, kernel
from herdtag.social.fixes import (
    Source,
    TimeBound,
    describe_disjoint_logs,
    load_fixes,
    median_fix_interval_s,
)
from herdtag.social.graph import GraphSettings
from herdtag.words import counted

_MINUTE_US = 60_000_000
_MAX_TOLERANCE_S = 3.2e7


@dataclass(frozen=True, eq=False)
class Contacts:
    """Counts of pair observations. Each counts once, not once for each of its two animals.

    Attributes
    ----------
    radius_m, tolerance_s
        The distance and the time difference that were used.
    simultaneous
        How often two animals were observed at once.
    close
        How many of those observations were within the radius.
    time_groups
        How many fixed bins hold a fix. None for a sliding tolerance.
    pairs
        `a`, `b`, `simultaneous`, `close` and `share` of each pair observed, closest first.
    notices
        What the reader reported about the files.
    """

    radius_m: float
    tolerance_s: float
    simultaneous: int
    close: int
    time_groups: int | None
    pairs: pd.DataFrame = field(repr=False)
    notices: tuple[str, ...] = field(repr=False)


def contacts(
    source: Source,
    radius_m: float = GraphSettings.radius_m,
    tolerance_s: float | None = None,
    *,
    fixed_bins: bool = False,
    start: TimeBound = None,
    end: TimeBound = None,
) -> Contacts:
    """Count pair observations, from the fixes themselves: nothing is interpolated.

    Parameters
    ----------
    source
        Tracks: files or folders, a DataFrame, the result of `read_tracks`, or a simulated run made
        with `record=True`. A run gives its true paths, and its `fixes` what the tags saw.
    radius_m
        A pair within this distance is close.
    tolerance_s
        Two animals' fixes are simultaneous if each is the other's nearest in time, and they are
        within this. By default, half the typical time between fixes.
    fixed_bins
        Do as spatsoc does instead, and round each time to a multiple of `tolerance_s`.
    start, end
        Use fixes from `start` until just before `end`, in ISO 8601. UTC unless an offset is given.

    Returns
    -------
    Contacts
        The counts for the herd, and for each pair.

    Raises
    ------
    InputError
        For bad input, or one animal alone.
    """
    if not 0 <= radius_m < math.inf:
        raise InputError(Option("radius_m"), f" must be 0 m or more, not {radius_m:g}.")
    if tolerance_s is not None and not 0 <= tolerance_s <= _MAX_TOLERANCE_S:
        raise InputError(
            Option("tolerance_s"), f" must be from 0 s to a year, not {tolerance_s:g}."
        )
    if fixed_bins and (tolerance_s or 0) < 1:
        raise InputError(
            Option("fixed_bins", True),
            " needs the bins' width, of 1 s or more: ",
            Option("tolerance_s", 300),
            ".",
        )
    herd = load_fixes(source, start, end)
    fixes = herd.fixes
    if tolerance_s is None:
        tolerance_s = median_fix_interval_s(fixes) / 2
    animals, ids = pd.factorize(fixes["animal"])
    times_us = fixes["time"].dt.as_unit("us").astype("int64").to_numpy(copy=True)
    positions_m = np.array(fixes[["x_m", "y_m"]], float, order="C")
    tolerance_us, time_groups = round(tolerance_s * 1e6), None
    if fixed_bins:
        kept, times_us = _bin_fixes(animals, times_us, tolerance_us)
        animals, positions_m = animals[kept], positions_m[kept]
        tolerance_us, time_groups = 0, len(np.unique(times_us))

    starts = np.searchsorted(animals, np.arange(len(ids) + 1))
    simultaneous, close = _count_pairs(starts, times_us, positions_m, tolerance_us, float(radius_m))
    a, b = np.nonzero(simultaneous)
    if not len(a):
        warn(
            "No two animals have simultaneous fixes at ",
            Option("tolerance_s", tolerance_s),
            ". ",
            describe_disjoint_logs(fixes) or "Try a longer one. ",
            "Check the loggers' clocks and zones.",
        )
    counts = {"simultaneous": simultaneous[a, b], "close": close[a, b]}
    pairs = pd.DataFrame({"a": ids[a], "b": ids[b], **counts})
    pairs["share"] = pairs["close"] / pairs["simultaneous"]
    pairs = pairs.sort_values("share", ascending=False, kind="stable", ignore_index=True)
    totals = int(simultaneous.sum()), int(close.sum())
    return Contacts(radius_m, tolerance_s, *totals, time_groups, pairs, herd.notices)


def _bin_fixes(
    animals: NDArray[np.int64], times_us: NDArray[np.int64], width_us: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return each animal's fix nearest to the time of each bin, and its bin."""
    # spatsoc drops the seconds before it rounds to whole minutes.
    cut_us = times_us if width_us % _MINUTE_US else times_us - times_us % _MINUTE_US
    bins = (cut_us + width_us // 2) // width_us
    order = np.lexsort((np.abs(times_us - bins * width_us), bins, animals))
    is_first = np.append(True, (np.diff(animals[order]) != 0) | (np.diff(bins[order]) != 0))
    if extra := int(np.count_nonzero(~is_first)):
        warn(
            f"Left out {counted(extra, 'fix', 'fixes')} in a bin with another of the same animal.",
            cure=("To use them, give narrower bins or leave out ", Option("fixed_bins"), "."),
        )
    return order[is_first], bins[order[is_first]]


@kernel
def _count_pairs(
    starts: NDArray[np.int64],
    times: NDArray[np.int64],
    positions_m: NDArray[np.float64],
    tolerance: int,
    radius_m: float,
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Walk along each pair's fixes together. Animal i's are at `starts[i]:starts[i + 1]`."""
    count = len(starts) - 1
    simultaneous, close = np.zeros((count, count), np.int32), np.zeros((count, count), np.int32)
    for a in range(count):
        for b in range(a + 1, count):
            i, j = starts[a], starts[b]
            while i < starts[a + 1] and j < starts[b + 1]:
                if (
                    abs(times[i] - times[j]) <= tolerance
                    and _is_nearest(times, i, starts[a], starts[a + 1], times[j])
                    and _is_nearest(times, j, starts[b], starts[b + 1], times[i])
                ):
                    east_m = positions_m[i, 0] - positions_m[j, 0]
                    north_m = positions_m[i, 1] - positions_m[j, 1]
                    simultaneous[a, b] += 1
                    close[a, b] += math.sqrt(east_m**2 + north_m**2) <= radius_m
                    i, j = i + 1, j + 1
                elif times[i] < times[j]:
                    i += 1
                else:
                    j += 1
    return simultaneous, close


@inlined
def _is_nearest(times: NDArray[np.int64], fix: int, first: int, stop: int, target: int) -> bool:
    adjacent = fix + 1 if times[fix] < target else fix - 1
    return not (
        first <= adjacent < stop and abs(times[adjacent] - target) < abs(times[fix] - target)
    )
