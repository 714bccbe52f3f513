"""Track a herd's social graph: resample fixes to ticks, and average each pair's time together."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import cKDTree

from herdtag.jit import Records, inlined, kernel, struct
from herdtag.social import metrics
from herdtag.social.graph import Graph, GraphSettings
from herdtag.social.metrics import build_adjacency, compute_clustering, find_backbone

_FIX = struct(animal="i8", time_s="f8", xy_m=("f8", 2))

# Over half a tick, so that two fixes up to a fifth of a tick apart always share one.
_NEAREST_FIX_TICKS = 0.6

_PAIR = struct(
    a="i4",  # less than b
    b="i4",
    ewma="f8",  # of being within the radius, started from 0
    bias="f8",  # λ^t: the weight that the zero start still has in `ewma`
)

_NEGLIGIBLE_WEIGHT = 1e-12  # dropping larger weights would bias the rest


class Tracker:
    """Follows one herd's social graph, tick by tick.

    Ticks fall on whole multiples of `tick_s`, and empty ones are skipped. A tick is processed once
    each cow's next fix is due, so a file and a live herd give the same graphs, however the fixes
    are batched.

    Parameters
    ----------
    settings
        The radius, tick and half-life. By default, `GraphSettings()`.
    fix_interval_s
        The usual time between one cow's fixes, which sets how long a tick waits.

    Attributes
    ----------
    ids
        The cows' names, in order of their numbers.

    Examples
    --------
    >>> tracker = Tracker()
    >>> tracker.add_fixes(tracker.number(["a", "b", "b"]), [2, 7, 290], [[0, 0], [9, 0], [9, 0]])
    >>> [graph.weight.tolist() for graph in tracker.ticks_until()]
    [[1.0], [1.0]]
    """

    def __init__(self, settings: GraphSettings | None = None, fix_interval_s: float = 0) -> None:
        self.settings = settings = settings or GraphSettings()
        self.ids: tuple[str, ...] = ()
        self._numbers: dict[str, int] = {}
        self._resampler = _Resampler(settings.tick_s, settings.tolerance_s(fix_interval_s))
        self._association = _AssociationIndex(settings.radius_m, settings.decay)
        self._next_s = -math.inf
        self._required_s = np.zeros(0)
        self._labels = np.zeros(0, np.int64)
        self._stability = np.zeros(0)

    @property
    def wait_s(self) -> float:
        """How long after its time a tick is processed, in seconds."""
        return self._resampler.wait_s

    def number(self, ids: Iterable[str]) -> NDArray[np.int64]:
        """Look up cows' numbers, and add to the herd any cow that is new.

        Parameters
        ----------
        ids
            The cows' names.

        Returns
        -------
        ndarray
            Each cow's index in `self.ids`, as `add_fixes` takes it.
        """
        numbers = [self._numbers.setdefault(id_, len(self._numbers)) for id_ in ids]
        if len(self._numbers) > len(self.ids):
            self.ids = tuple(self._numbers)
        return np.array(numbers, np.int64)

    def add_fixes(self, animals: ArrayLike, times_s: ArrayLike, positions_m: ArrayLike) -> None:
        """Queue fixes, in any order. A fix that is not finite is dropped.

        Parameters
        ----------
        animals
            The cow of each fix, as `number` gives it.
        times_s
            The time of each fix, in seconds from any fixed epoch.
        positions_m
            A row of (east, north) for each fix, in metres.
        """
        fixes = np.zeros(np.size(animals), _FIX)
        fixes["animal"], fixes["time_s"] = animals, times_s
        fixes["xy_m"] = np.reshape(positions_m, (-1, 2))
        self._resampler.add(fixes[np.isfinite(fixes["xy_m"].sum(axis=1) + fixes["time_s"])])

    def require_ticks(self, times_s: ArrayLike) -> None:
        """Have the first tick that can know of each time processed, even if it has no position.

        Parameters
        ----------
        times_s
            Times on the fixes' clock, such as those of sensor readings.
        """
        tick_s = self.settings.tick_s
        ticks_s = tick_s * np.ceil((np.asarray(times_s) - self.wait_s) / tick_s)
        self._required_s = np.union1d(self._required_s, ticks_s[ticks_s >= self._next_s])

    def ticks_until(self, now_s: float = math.inf) -> Iterator[Graph]:
        """Process the ticks that are ready.

        Parameters
        ----------
        now_s
            The present time, on the fixes' clock. By default, every tick that the fixes reach is
            ready.

        Yields
        ------
        Graph
            The graph at each tick.
        """
        while (time_s := self._find_next_tick_s()) < math.inf and time_s + self.wait_s <= now_s:
            self._next_s = time_s + self.settings.tick_s / 2
            required = np.searchsorted(self._required_s, self._next_s)
            self._required_s = self._required_s[required:]
            positions_m = self._resampler.positions_m(time_s, len(self.ids))
            if required or not np.isnan(positions_m).all():
                yield self.step(time_s, positions_m)

    def _find_next_tick_s(self) -> float:
        tick_s = self.settings.tick_s
        placed_s = tick_s * np.ceil(self._resampler.first_seen_s(self._next_s) / tick_s)
        return float(min([placed_s, *self._required_s[:1]]))

    def step(self, time_s: float, positions_m: NDArray[np.float64]) -> Graph:
        """Process one tick from positions that are already simultaneous.

        Parameters
        ----------
        time_s
            The tick's time.
        positions_m
            A row of (east, north) in metres for each cow in `ids`, NaN if the cow was not observed.

        Returns
        -------
        Graph
            The graph at this tick.
        """
        count = len(self.ids)
        self._association.update(positions_m, ~np.isnan(positions_m.sum(axis=1)))
        a, b = (self._association.pairs[end].copy() for end in "ab")
        weight = self._association.weights()
        backbone = find_backbone(a, b, weight, count)
        neighbours = build_adjacency(a[backbone], b[backbone], weight[backbone], count)

        newcomers = count - len(self._labels)
        last = np.append(self._labels, np.full(newcomers, -1))
        self._labels = labels = metrics.update_communities(neighbours, last)
        decay = self.settings.decay
        stability = np.append(self._stability, np.ones(newcomers))
        self._stability = decay * stability + (1 - decay) * metrics.compute_overlap(last, labels)
        return Graph(
            time_s=time_s,
            ids=self.ids,
            positions_m=positions_m,
            a=a,
            b=b,
            weight=weight,
            backbone=backbone,
            strength=np.add(
                np.bincount(a, weight, count), np.bincount(b, weight, count), dtype=float
            ),
            degree=np.diff(neighbours.starts),
            clustering=compute_clustering(neighbours),
            community=labels,
            community_size=np.bincount(labels)[labels],
            stability=self._stability,
        )


class _Resampler:
    """Resamples fixes to ticks, by linear interpolation or else from a fix near in time.

    It looks `tolerance_s` ahead, and interpolates across a gap of up to twice that.
    """

    def __init__(self, tick_s: float, tolerance_s: float) -> None:
        self._nearest_fix_s = _NEAREST_FIX_TICKS * tick_s
        self.wait_s = max(tolerance_s, self._nearest_fix_s)
        self._pending = np.zeros(0, _FIX)  # in order of time
        self._pending_s = np.zeros(0)
        self._last = _placeholder_fixes(0, -math.inf)

    def add(self, fixes: NDArray[np.void]) -> None:
        """Queue fixes, in any order. A fix that is late for its tick serves only the next."""
        fixes = np.concatenate([self._pending, fixes], dtype=_FIX)
        self._pending = fixes[np.argsort(fixes["time_s"], kind="stable")]
        self._pending_s = self._pending["time_s"].copy()  # contiguous, or each search would copy it

    def first_seen_s(self, from_s: float) -> float:
        """Return a time from `from_s` on, before which no cow has a position."""
        newest_s = float(self._last["time_s"].max(initial=-math.inf))
        if newest_s > from_s - 2 * self.wait_s:
            return from_s
        return (
            max(from_s, self._pending_s[0] - self._nearest_fix_s)
            if len(self._pending)
            else math.inf
        )

    def positions_m(self, time_s: float, animals: int) -> NDArray[np.float64]:
        """Return rows of (east, north), NaN for a cow not observed. Times must not go back."""
        before, after = self._bracket(time_s, animals)
        since_s, until_s = time_s - before["time_s"], after["time_s"] - time_s
        gap_s = since_s + until_s
        positions_m = np.where((since_s <= until_s)[:, None], before["xy_m"], after["xy_m"])
        positions_m[np.minimum(since_s, until_s) > self._nearest_fix_s] = np.nan
        is_interpolated = gap_s <= 2 * self.wait_s
        start_m, end_m = before["xy_m"][is_interpolated], after["xy_m"][is_interpolated]
        share = since_s[is_interpolated] / gap_s[is_interpolated]
        positions_m[is_interpolated] = start_m + share[:, None] * (end_m - start_m)
        return positions_m

    def _bracket(self, time_s: float, animals: int) -> tuple[NDArray[np.void], NDArray[np.void]]:
        if new := animals - len(self._last):
            self._last = np.concatenate(
                [self._last, _placeholder_fixes(new, -math.inf)], dtype=_FIX
            )
        due, horizon = np.searchsorted(self._pending_s, [time_s, time_s + self.wait_s], "right")
        past = self._pending[:due]
        past = past[past["time_s"] >= self._last["time_s"][past["animal"]]]
        self._last[past["animal"]] = past  # of repeated indices, the last counts
        upcoming = self._pending[due:horizon][::-1]
        after = _placeholder_fixes(animals, math.inf)
        after[upcoming["animal"]] = upcoming
        self._pending, self._pending_s = self._pending[due:], self._pending_s[due:]
        return self._last, after


def _placeholder_fixes(count: int, time_s: float) -> NDArray[np.void]:
    fixes = np.zeros(count, _FIX)
    fixes["time_s"] = time_s
    return fixes


class _AssociationIndex:
    """Each pair's share of time together, as an exponentially weighted moving average (EWMA).

    Only pairs that have met are stored, in order of `a` and then `b`. A pair's average moves only
    at ticks when both cows were observed, so a flat battery is not time apart.
    """

    def __init__(self, radius_m: float, decay: float) -> None:
        self.radius_m, self.decay = radius_m, decay
        self.pairs = np.zeros(0, _PAIR)
        self._ticks = 0
        # A bit for each cow and tick. It gives t for a pair that meets for the first time.
        self._observed = np.zeros((0, 1), np.uint64)

    def update(self, positions_m: NDArray[np.float64], is_observed: NDArray[np.bool_]) -> None:
        """Add one tick. The herd may have grown since the last."""
        seen = np.flatnonzero(is_observed)
        tree = cKDTree(positions_m[seen], balanced_tree=False, compact_nodes=False)
        close = seen[tree.query_pairs(self.radius_m, output_type="ndarray")]
        word, bit = divmod(self._ticks, 64)
        self._grow(len(positions_m), word + 1)
        keys = np.sort(close[:, 0] << 32 | close[:, 1])
        self.pairs = _update_pairs(
            self.pairs, keys, is_observed, self._observed, word + 1, self.decay
        )
        self._observed[seen, word] |= np.uint64(1 << bit)
        self._ticks += 1

    def weights(self) -> NDArray[np.float64]:
        """Return each pair's bias-corrected share of time together, from 0 to 1."""
        return np.asarray(np.minimum(self.pairs["ewma"] / (1 - self.pairs["bias"]), 1))

    def _grow(self, animals: int, words: int) -> None:
        had_animals, had_words = self._observed.shape
        if animals > had_animals or words > had_words:
            more_words = had_words if words > had_words else 0
            self._observed = np.pad(self._observed, ((0, animals - had_animals), (0, more_words)))


@kernel
def _update_pairs(
    old: Records,
    close_keys: NDArray[np.int64],
    is_observed: NDArray[np.bool_],
    observed: NDArray[np.uint64],
    words: int,
    decay: float,
) -> Records:
    """Merge this tick's close pairs into the sorted list, and update every average."""
    new = np.empty(len(old) + len(close_keys), _PAIR)
    at_old = at_close = count = 0
    while at_old < len(old) or at_close < len(close_keys):
        old_key = old[at_old].a << 32 | old[at_old].b if at_old < len(old) else 1 << 62
        close_key = close_keys[at_close] if at_close < len(close_keys) else 1 << 62
        if old_key <= close_key:
            new[count] = old[at_old]
            at_old += 1
        pair = new[count]
        if close_key < old_key:
            pair.a, pair.b, pair.ewma = close_key >> 32, close_key & 0xFFFFFFFF, 0.0
            pair.bias = _initial_bias(observed, pair.a, pair.b, words, decay)
        if is_observed[pair.a] and is_observed[pair.b]:
            pair.ewma *= decay
            pair.bias = pair.bias * decay if pair.bias > _NEGLIGIBLE_WEIGHT else 0.0
        if close_key <= old_key:
            pair.ewma += 1 - decay
            at_close += 1
        count += pair.ewma > _NEGLIGIBLE_WEIGHT
    return new[:count]


@inlined
def _initial_bias(observed: NDArray[np.uint64], a: int, b: int, words: int, decay: float) -> float:
    """Return λ^t, for the t ticks at which both cows have been observed."""
    bias = 1.0
    for word in range(words - 1, -1, -1):
        bias *= decay ** _popcount(observed[a, word] & observed[b, word])
        if bias < _NEGLIGIBLE_WEIGHT:
            break
    return bias


@inlined
def _popcount(bits: np.uint64) -> int:
    count = 0
    while bits:  # LLVM knows this loop, and makes it one instruction
        bits &= bits - np.uint64(1)
        count += 1
    return count
