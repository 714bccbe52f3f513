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
    with np.errstate(invalid="ignore"):  # no limit, times no interval between two animals
        reach_m = np.maximum(max_speed_m_per_s * np.diff(time_s), _NOISE_M)
    too_far = np.abs(np.diff(place_m)) > reach_m
    return np.append(False, too_far & (np.diff(animal) == 0))


def strays(
    animal: NDArray[np.intp], place_m: NDArray[np.complex128], is_fast: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Mark short runs of fixes that a track jumps out to and back from, or begins or ends with.

    A vehicle is as fast, but does not come straight back.
    """
    is_stray = np.zeros(len(animal), bool)
    is_first = np.append(True, np.diff(animal) != 0)
    is_last = np.append(is_first[1:], True)
    jumps = np.flatnonzero(is_fast)
    # Either end of a run may be the fast one: a long gap hides the other.
    for length in range(1, _LONGEST_STRAY + 1):
        starts = np.union1d(jumps, jumps - length)
        starts = starts[(starts >= 0) & (starts + length <= len(animal))]
        run = starts[:, None] + np.arange(length)
        run = run[(animal[run[:, 0]] == animal[run[:, -1]]) & ~is_stray[run].any(axis=1)]
        first, last = run[:, 0], run[:, -1]
        before, after = first - 1, (last + 1) % len(animal)
        away_m = np.minimum(
            *(np.abs(place_m[run] - place_m[side, None]).min(axis=1) for side in (before, after))
        )
        comes_back = np.abs(place_m[after] - place_m[before]) < away_m / 4
        inside = ~is_first[first] & ~is_last[last] & ~is_stray[before] & ~is_stray[after]
        is_stray[run[inside & comes_back]] = True
    # At either end there is no way back to look for, so trust a longer calm stretch beside it.
    starts = np.flatnonzero((is_fast & ~is_stray & ~np.roll(is_stray, 1)) | is_first)
    lengths = np.diff(starts, append=len(animal))
    leads, trails = is_first[starts], is_last[starts + lengths - 1]
    beside = np.where(leads, np.roll(lengths, -1), np.roll(lengths, 1))
    is_loose_end = (leads != trails) & (lengths <= _LONGEST_STRAY) & (beside > 2 * lengths)
    return is_stray | np.repeat(is_loose_end, lengths)
