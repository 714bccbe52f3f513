"""A permutation test of whether animals are together more than they would be by chance.

The null is a circular time shift of each animal's whole track. The animal keeps her paths, pace and
favourite places, and loses only her timing with the others. Shifts are whole days within a week
where the data allow, so that a shared daily round, or a move to a new paddock, counts for little.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from herdtag.jit import kernel
from herdtag.tag.config import DAY_S

_BLOCK_DAYS = 7
_DAY_TOLERANCE = 0.05
_MIN_DISTINCT_PERMUTATIONS = 100  # with fewer, whole days could hardly give a small p
_SHORT_SEGMENTS = 48
_MAX_ANIMALS = 200  # the cost grows with the number of pairs


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """A one-sided permutation test, over all the ticks with equal weight.

    Attributes
    ----------
    share
        The share of pair observations that are within the radius.
    chance_share
        The mean of that share under the null.
    p
        The p-value.
    permutations
        How many were drawn.
    animals
        How many were tested: all, or a random sample of a large herd.
    by_whole_days
        Whether tracks were shifted by whole days. If not, a shared daily round also counts as
        association.
    pairs
        `a`, `b`, `share`, `chance_share` and `p` of each pair. No p is corrected for multiple
        testing.
    """

    share: float
    chance_share: float
    p: float
    permutations: int
    animals: int
    by_whole_days: bool
    pairs: pd.DataFrame = field(repr=False)


def run_permutation_test(
    ids: tuple[str, ...],
    times_s: NDArray[np.float64],
    positions_m: NDArray[np.float64],
    tick_s: float,
    radius_m: float,
    permutations: int,
    seed: int,
) -> PermutationTest | None:
    """Test positions by tick, animal and axis, or return None if there is too little to shift."""
    rng = np.random.default_rng(seed)
    chosen = np.sort(rng.permutation(len(ids))[:_MAX_ANIMALS])
    positions_m = positions_m[:, chosen]
    shared = np.flatnonzero(np.isfinite(positions_m[..., 0]).sum(axis=1) > 1)
    if len(shared) < 2:
        return None
    during = slice(shared[0], shared[-1] + 1)
    since_s, positions_m = times_s[during] - times_s[shared[0]], positions_m[during]

    blocks = _blocks_of_days(since_s, tick_s)
    log_permutations = (len(chosen) - 1) * sum(math.log(len(block)) for block in blocks)
    by_whole_days = log_permutations >= math.log(_MIN_DISTINCT_PERMUTATIONS)
    if by_whole_days:
        segment = (since_s // DAY_S).astype(int)
        tick_in_segment = (since_s % DAY_S / tick_s + 1e-3).astype(
            int
        )  # the division may fall just short
    else:  # empty ticks are closed up, or most shifts would meet nothing
        segment, tick_in_segment = np.divmod(
            np.arange(len(since_s)), math.ceil(len(since_s) / _SHORT_SEGMENTS)
        )
        blocks = [np.unique(segment)]

    a, b = np.triu_indices(len(chosen), 1)
    # By pair and permutation. The first permutation is the identity.
    close, both = np.zeros((2, len(a), permutations + 1), np.int32)
    for block_m in _split_blocks(positions_m, blocks, segment, tick_in_segment):
        shifts = rng.integers(block_m.shape[2], size=(len(chosen), permutations + 1))
        shifts[:, 0] = 0
        _count_block(block_m, shifts, float(radius_m), close, both)
    is_seen = both[:, 0] > 0
    if not is_seen.any():
        return None
    share, chance_share, p = _summarise(close.sum(axis=0)[None], both.sum(axis=0)[None])[0]
    names = np.array(ids, object)[chosen]
    pairs = pd.DataFrame({"a": names[a], "b": names[b]})
    pairs[["share", "chance_share", "p"]] = _summarise(close, both)
    pairs = pairs[is_seen].sort_values("share", ascending=False, kind="stable", ignore_index=True)
    statistics = float(share), float(chance_share), float(p)
    return PermutationTest(*statistics, permutations, len(chosen), by_whole_days, pairs)


def _blocks_of_days(since_s: NDArray[np.float64], tick_s: float) -> list[NDArray[np.int64]]:
    """Return the days that hold ticks, in even spans of up to a week."""
    # Part of a day is left out: it would weigh the hours differently in the data and the null.
    days = int((since_s[-1] + tick_s) / DAY_S + _DAY_TOLERANCE)
    used = np.unique(since_s // DAY_S).astype(np.int64)
    used = used[used < days]
    block = used * math.ceil(days / _BLOCK_DAYS) // max(days, 1)
    return [used[block == each] for each in np.unique(block)]


def _split_blocks(
    positions_m: NDArray[np.float64],
    blocks: list[NDArray[np.int64]],
    segment: NDArray[np.int64],
    tick_in_segment: NDArray[np.int64],
) -> Iterator[NDArray[np.float64]]:
    """Yield each block's positions by animal, axis, segment and tick within the segment."""
    for block in blocks:
        ticks = slice(*np.searchsorted(segment, [block[0], block[-1] + 1]))
        used, slots = np.unique(tick_in_segment[ticks], return_inverse=True)
        block_m = np.full((positions_m.shape[1], 2, len(block), len(used)), np.nan)
        segments = np.searchsorted(block, segment[ticks])
        block_m[:, :, segments, slots] = np.moveaxis(positions_m[ticks], 0, -1)
        yield block_m


@kernel
def _count_block(
    block_m: NDArray[np.float64],
    shifts: NDArray[np.int64],
    radius_m: float,
    close: NDArray[np.int32],
    both: NDArray[np.int32],
) -> None:
    """Add one block's counts. They depend only on a pair's lag, so each lag is counted once."""
    animals, _, count, ticks = block_m.shape
    close_at, both_at = np.zeros(count, np.int32), np.zeros(count, np.int32)
    pair = 0
    for a in range(animals):
        for b in range(a + 1, animals):
            for lag in range(count):
                near = seen = 0
                for own in range(count):
                    other = (own + lag) % count
                    for tick in range(ticks):
                        east_m = block_m[a, 0, own, tick] - block_m[b, 0, other, tick]
                        north_m = block_m[a, 1, own, tick] - block_m[b, 1, other, tick]
                        distance_m2 = east_m * east_m + north_m * north_m
                        near += distance_m2 <= radius_m * radius_m
                        seen += distance_m2 >= 0  # not NaN
                close_at[lag], both_at[lag] = near, seen
            for permutation in range(shifts.shape[1]):
                lag = shifts[b, permutation] - shifts[a, permutation]  # below 0, it wraps
                close[pair, permutation] += close_at[lag]
                both[pair, permutation] += both_at[lag]
            pair += 1


def _summarise(close: NDArray[np.int32], both: NDArray[np.int32]) -> NDArray[np.float64]:
    """Return each row's real share, its share under the null, and p."""
    rows = np.empty((len(close), 3))
    for row, (near, seen) in enumerate(zip(close, both, strict=True)):
        # A permutation in which no tracks overlap is no evidence of association.
        shares = near / np.maximum(seen, 1)
        p = np.count_nonzero((shares >= shares[0]) | (seen == 0)) / len(shares)
        rows[row] = shares[0], near[1:].sum() / max(seen[1:].sum(), 1), p
    return rows
