"""Find fixes that no animal could have reached, without mistaking a truck ride for them."""

import numpy as np
from numpy.typing import NDArray

_NOISE_M = 50.0  # GPS error alone moves a fix this far, however short the interval
_LONGEST_STRAY = 5  # fixes in a row


def fast_steps(
    animal: NDArray[np.intp],
    time_s: NDArray[np.float64],
    place_m: NDArray[np.complex128],
    max_speed_m_per_s: float,
) -> NDArray[np.bool_]:
    """Mark each fix that was reached too fast. Fixes are sorted by animal and time."""
    step_m = np.abs(np.diff(place_m))
    ends = np.flatnonzero((step_m > _NOISE_M) & (animal[1:] == animal[:-1])) + 1
    is_fast = np.zeros(len(animal), bool)
    is_fast[ends] = step_m[ends - 1] > max_speed_m_per_s * (time_s[ends] - time_s[ends - 1])
    return is_fast


def strays(
    animal: NDArray[np.intp], place_m: NDArray[np.complex128], is_fast: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Mark short runs of fixes that a track jumps out to and back from, or begins or ends with.

    A vehicle is as fast, but does not come straight back.
    """
    is_stray = np.zeros(len(animal), bool)
    jumps = np.flatnonzero(is_fast)
    for length in range(1, _LONGEST_STRAY + 1):
        for start in _excursions(animal, place_m, jumps, length).tolist():
            # A sound fix between two strays looks like an excursion from them.
            if not is_stray[start - 1 : start + length + 1].any():
                is_stray[start : start + length] = True
    is_stray[_loose_ends(animal, is_fast & ~is_stray & ~np.roll(is_stray, 1))] = True
    return is_stray


def _excursions(
    animal: NDArray[np.intp], place_m: NDArray[np.complex128], jumps: NDArray[np.intp], length: int
) -> NDArray[np.intp]:
    """Return where runs of this length start that lie far from the fixes on both sides."""
    starts = np.union1d(jumps, jumps - length)  # one fast end will do: a long gap hides the other
    starts = starts[(starts > 0) & (starts + length < len(animal))]
    before, after = starts - 1, starts + length
    run_m = place_m[starts[:, None] + np.arange(length)]
    away_m = np.minimum(*(np.abs(run_m - place_m[side, None]) for side in (before, after)))
    comes_back = np.abs(place_m[after] - place_m[before]) < away_m.min(axis=1) / 4
    found: NDArray[np.intp] = starts[comes_back & (animal[before] == animal[after])]
    return found


def _loose_ends(animal: NDArray[np.intp], is_fast: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark a track's first or last few fixes, if a jump parts them from a longer calm stretch."""
    is_first = np.append(True, animal[1:] != animal[:-1])
    starts = np.flatnonzero(is_fast | is_first)
    lengths = np.diff(starts, append=len(animal))
    leads, trails = is_first[starts], np.roll(is_first[starts], -1)
    beside = np.where(leads, np.roll(lengths, -1), np.roll(lengths, 1))
    is_loose = (leads != trails) & (lengths <= _LONGEST_STRAY) & (beside > 2 * lengths)
    return np.repeat(is_loose, lengths)
