"""Sort fixes, and drop duplicates and jumps that no animal could have made."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from herdtag.readers.tables.roles import drop_rows
from herdtag.words import counted

MAX_SPEED_M_PER_S = 10.0  # about a cow's gallop
NOISE_M = 50.0  # GPS error alone moves a fix this far, however short the interval
IN_VEHICLE = "the animals or their loggers may have been in a vehicle."
_MAX_OUTLIER_RUN = 5  # fixes in a row


def join_fixes(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join the tables, with `animal` still a category."""
    names = pd.Index(sorted({n for p in parts for n in p["animal"].cat.categories}), dtype=str)
    alike = [p.assign(animal=p["animal"].cat.set_categories(names)) for p in parts]
    return pd.concat(alike, ignore_index=True)


def sort_fixes(rows: pd.DataFrame) -> tuple[pd.DataFrame, "pd.Index[str]"]:
    """Sort by animal and time. `animal` then indexes the names returned."""
    names, rows = rows["animal"].cat.categories, rows.assign(animal=rows["animal"].cat.codes)
    if not rows["animal"].is_monotonic_increasing:
        rows = rows.take(np.argsort(rows["animal"].to_numpy(), kind="stable"))
    animal, time = rows["animal"].to_numpy(), rows["time"].astype("int64").to_numpy()
    # Most logs have each animal's fixes in order already.
    if ((time[1:] < time[:-1]) & (animal[1:] == animal[:-1])).any():
        rows = rows.take(np.lexsort((time, animal)))
    return rows, names


def find_repeats(rows: pd.DataFrame) -> dict[str, NDArray[np.bool_]]:
    """Mark all but the first fix of each animal and instant, by the reason to drop them."""
    animal, time = rows["animal"].to_numpy(), rows["time"].astype("int64").to_numpy()
    is_repeat = np.append(False, (animal[1:] == animal[:-1]) & (time[1:] == time[:-1]))
    is_tied = is_repeat | np.roll(is_repeat, -1)
    is_duplicate = is_tied.copy()
    is_duplicate[is_tied] = rows[is_tied].duplicated()
    return {"duplicate": is_duplicate, "same time, other position": is_repeat}


def drop_jumps(
    rows: pd.DataFrame, max_speed_m_per_s: float, dropped: Counter[str], notices: list[str]
) -> pd.DataFrame:
    """Drop outliers that were reached too fast, and report fast steps that look like transport."""
    animal, time_s = rows["animal"].to_numpy(), rows["time"].astype("int64").to_numpy() / 1e6
    position_m = np.empty(len(rows), complex)
    position_m.real, position_m.imag = rows["x"], rows["y"]
    is_fast = _find_fast_steps(animal, time_s, position_m, max_speed_m_per_s)
    if not is_fast.any():
        return rows
    kept = ~_find_outliers(animal, position_m, is_fast)
    is_fast = _find_fast_steps(animal[kept], time_s[kept], position_m[kept], max_speed_m_per_s)
    if fast_steps := is_fast.sum():
        notices.append(
            f"Kept {counted(fast_steps, 'step')} faster than {max_speed_m_per_s:g} m/s that did "
            f"not come straight back: {IN_VEHICLE}"
        )
    return drop_rows(rows, {"impossible jump": ~kept}, dropped)


def _find_fast_steps(
    animal: NDArray[np.intp],
    time_s: NDArray[np.float64],
    position_m: NDArray[np.complex128],
    max_speed_m_per_s: float,
) -> NDArray[np.bool_]:
    """Mark each fix that was reached too fast. Fixes are sorted by animal and time."""
    step_m = np.abs(np.diff(position_m))
    ends = np.flatnonzero((step_m > NOISE_M) & (animal[1:] == animal[:-1])) + 1
    is_fast = np.zeros(len(animal), bool)
    is_fast[ends] = step_m[ends - 1] > max_speed_m_per_s * (time_s[ends] - time_s[ends - 1])
    return is_fast


def _find_outliers(
    animal: NDArray[np.intp], position_m: NDArray[np.complex128], is_fast: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Mark short runs of fixes that a track jumps out to and back from, or begins or ends with.

    A vehicle is as fast, but does not come straight back.
    """
    is_outlier = np.zeros(len(animal), bool)
    jumps = np.flatnonzero(is_fast)
    for length in range(1, _MAX_OUTLIER_RUN + 1):
        for start in _find_excursions(animal, position_m, jumps, length).tolist():
            # A good fix between two outliers looks like an excursion from them.
            if not is_outlier[start - 1 : start + length + 1].any():
                is_outlier[start : start + length] = True
    is_outlier[_find_detached_ends(animal, is_fast & ~is_outlier & ~np.roll(is_outlier, 1))] = True
    return is_outlier


def _find_excursions(
    animal: NDArray[np.intp],
    position_m: NDArray[np.complex128],
    jumps: NDArray[np.intp],
    length: int,
) -> NDArray[np.intp]:
    """Return where runs of this length start that lie far from the fixes on both sides."""
    starts = np.union1d(jumps, jumps - length)  # one fast end will do: a long gap hides the other
    starts = starts[(starts > 0) & (starts + length < len(animal))]
    before, after = starts - 1, starts + length
    run_m = position_m[starts[:, None] + np.arange(length)]
    away_m = np.minimum(*(np.abs(run_m - position_m[side, None]) for side in (before, after)))
    comes_back = np.abs(position_m[after] - position_m[before]) < away_m.min(axis=1) / 4
    found: NDArray[np.intp] = starts[comes_back & (animal[before] == animal[after])]
    return found


def _find_detached_ends(animal: NDArray[np.intp], is_fast: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark a track's first or last few fixes, if a jump separates them from a longer run."""
    is_first = np.append(True, animal[1:] != animal[:-1])
    starts = np.flatnonzero(is_fast | is_first)
    lengths = np.diff(starts, append=len(animal))
    leads, trails = is_first[starts], np.roll(is_first[starts], -1)
    beside = np.where(leads, np.roll(lengths, -1), np.roll(lengths, 1))
    is_detached = (leads != trails) & (lengths <= _MAX_OUTLIER_RUN) & (beside > 2 * lengths)
    return np.repeat(is_detached, lengths)
