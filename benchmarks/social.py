"""The social graph against herd size and against networkx, and the social herd's cost."""

import copy
import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from herdtag.sim import Fence, Herd, HerdModel, PowerModel, Response, Scenario, run
from herdtag.social import Graph, GraphSettings, Tracker
from herdtag.social.metrics import MIN_WEIGHT, STRONG_WEIGHT, TOP_TIES

SOCIAL = HerdModel(clique_size=6, rest_s=1000, night_activity=0.25)  # conf/herd/social.yaml

_WORKING = PowerModel(replace_after_s=0)  # a flat tag holds no cows, and costs little to simulate
_DAY_TICKS, _TIMED_TICKS = 288, 12
_M2_PER_COW = 2_000
_NEGLIGIBLE, _ROUNDING = 1e-12, 1e-9


class NetworkxTracker:
    """`Tracker.step` on a networkx graph, with the same k-d tree to find the close pairs."""

    def __init__(self, cows: int, settings: GraphSettings) -> None:
        self.settings = settings
        self.ties: nx.Graph[int] = nx.empty_graph(cows)
        self.observed = [0] * cows  # a bit for each tick
        self.labels = dict.fromkeys(range(cows), -1)
        self.stability = dict.fromkeys(range(cows), 1.0)

    def step(self, positions_m: NDArray[np.float64]) -> dict[str, Any]:
        """Process one tick, and return each metric by cow, the backbone and its density."""
        self._associate(positions_m)
        backbone = self._backbone()
        last, self.labels = self.labels, _next_labels(backbone, self.labels)
        sizes, last_sizes = Counter(self.labels.values()), Counter(last.values())
        shared = Counter(zip(last.values(), self.labels.values(), strict=True))
        decay = self.settings.decay
        for cow, label in self.labels.items():
            both = shared[last[cow], label]
            overlap = both / (last_sizes[last[cow]] + sizes[label] - both) if last[cow] >= 0 else 1
            self.stability[cow] = decay * self.stability[cow] + (1 - decay) * overlap
        return {
            "backbone": backbone,
            "density": nx.density(backbone),
            "strength": dict(self.ties.degree(weight="weight")),
            "degree": dict(backbone.degree),
            "clustering": nx.clustering(backbone),
            "community": self.labels,
            "community_size": {cow: sizes[label] for cow, label in self.labels.items()},
            "stability": self.stability,
        }

    def _associate(self, positions_m: NDArray[np.float64]) -> None:
        decay, ties = self.settings.decay, self.ties
        is_seen = np.isfinite(positions_m[:, 0]).tolist()
        seen = np.flatnonzero(is_seen)
        found = cKDTree(positions_m[seen]).query_pairs(
            self.settings.radius_m, output_type="ndarray"
        )
        close = set(map(tuple, seen[found].tolist()))
        for a, b in close:
            if not ties.has_edge(a, b):
                ticks = (self.observed[a] & self.observed[b]).bit_count()
                ties.add_edge(a, b, ewma=0.0, bias=decay**ticks)
        faded = []
        for a, b, tie in ties.edges(data=True):
            if is_seen[a] and is_seen[b]:
                tie["ewma"] = ewma = decay * tie["ewma"] + (1 - decay) * ((a, b) in close)
                tie["bias"] = bias = decay * tie["bias"]
                tie["weight"] = min(ewma / (1 - bias), 1)
                if ewma <= _NEGLIGIBLE:
                    faded.append((a, b))
        ties.remove_edges_from(faded)
        self.observed = [bits << 1 | now for bits, now in zip(self.observed, is_seen, strict=True)]

    def _backbone(self) -> "nx.Graph[int]":
        kept = {}
        for cow, neighbours in self.ties.adjacency():
            ranked = sorted(
                (-tie["weight"], other)
                for other, tie in neighbours.items()
                if tie["weight"] >= MIN_WEIGHT
            )
            for rank, (minus_weight, other) in enumerate(ranked):
                if rank < TOP_TIES or -minus_weight > STRONG_WEIGHT:
                    kept[min(cow, other), max(cow, other)] = -minus_weight
        backbone: nx.Graph[int] = nx.empty_graph(len(self.ties))
        backbone.add_weighted_edges_from((a, b, kept[a, b]) for a, b in sorted(kept))
        return backbone


def _next_labels(backbone: "nx.Graph[int]", last: dict[int, int]) -> dict[int, int]:
    """networkx's own label propagation cannot start from given labels."""
    merged = {cow: label if label >= 0 else -1 - cow for cow, label in last.items()}
    _propagate(backbone, merged)
    parts = {cow: cow for cow in backbone}
    _propagate(backbone, parts, within=merged)
    _propagate(backbone, parts)
    overlaps = Counter((parts[cow], label) for cow, label in last.items() if label >= 0)
    number_of: dict[int, int] = {}
    taken = set()
    for part, old in sorted(overlaps, key=lambda key: (-overlaps[key], key)):
        if part not in number_of and old not in taken:
            number_of[part] = old
            taken.add(old)
    used = set(last.values())
    unused = (number for number in range(3 * len(last)) if number not in used)
    for part in parts.values():
        if part not in number_of:
            number_of[part] = next(unused)
    return {cow: number_of[part] for cow, part in parts.items()}


def _propagate(
    backbone: "nx.Graph[int]", labels: dict[int, int], within: dict[int, int] | None = None
) -> None:
    changed = True
    while changed:
        changed = False
        for cow, neighbours in backbone.adjacency():
            totals: dict[int, float] = defaultdict(float)
            for other, tie in neighbours.items():
                if within is None or within[other] == within[cow]:
                    totals[labels[other]] += tie["weight"]
            most = totals[labels[cow]]
            for label, total in totals.items():
                if total > most + _ROUNDING:
                    labels[cow], most, changed = label, total, True


def assert_same_graph(ours: Graph, theirs: dict[str, Any]) -> None:
    """Raise unless the two ticks gave the same backbone and metrics."""
    kept = ours.backbone
    assert list(zip(ours.a[kept], ours.b[kept], strict=True)) == sorted(theirs["backbone"].edges)
    assert math.isclose(ours.density, theirs["density"])
    for name in theirs.keys() - {"backbone", "density"}:
        np.testing.assert_allclose(getattr(ours, name), list(theirs[name].values()), 1e-9, 1e-9)


def simulate_ticks(cows: int, ticks: int) -> list[NDArray[np.float64]]:
    """Return a social herd's positions every 5 minutes, with 3 m of noise and a tenth missing."""
    side_m = math.sqrt(cows * _M2_PER_COW)
    fence = Fence([(0, 0), (side_m, 0), (side_m, side_m), (0, side_m)])
    scenario = Scenario(
        cows=cows, days=2, herd=SOCIAL, response=Response.preset("trained"), power=_WORKING
    )
    herd, rng, positions_m = Herd(scenario, fence=fence), np.random.default_rng(0), []
    for tick in range(1, ticks + 1):
        herd.advance(tick * GraphSettings.tick_s)
        positions_m.append(herd.positions_m() + rng.normal(0, 3, (cows, 2)))
        positions_m[-1][rng.random(cows) < 0.1] = np.nan
    return positions_m


def _min_cpu_s(*candidates: Callable[[], Callable[[], object]], rounds: int = 5) -> list[float]:
    """Time, in turns, the function that each candidate prepares."""
    min_s = [math.inf] * len(candidates)
    for _ in range(rounds):
        for index, prepare in enumerate(candidates):
            work, started_s = prepare(), time.process_time()
            work()
            min_s[index] = min(min_s[index], time.process_time() - started_s)
    return min_s


def _replay(tracker: Any, ticks: list[tuple[Any, ...]]) -> Callable[[], Callable[[], object]]:
    def prepare() -> Callable[[], object]:
        own = copy.deepcopy(tracker)
        return lambda: deque((own.step(*tick) for tick in ticks), maxlen=0)

    return prepare


def social() -> None:
    """A tick after a day. Targets: 15 times for ten times the cows, and 20 times networkx."""
    candidates = []
    for cows in (500, 5_000):
        ticks = list(enumerate(simulate_ticks(cows, _DAY_TICKS + _TIMED_TICKS)))
        tracker, reference = Tracker(), NetworkxTracker(cows, GraphSettings())
        tracker.number(map(str, range(cows)))
        for tick in ticks[:_DAY_TICKS]:
            graph = tracker.step(*tick)
            if cows == 500:
                assert_same_graph(graph, reference.step(tick[1]))
        print(
            f"  {cows:,} cows: each has met {2 * len(graph.a) / cows:.0f}, "
            f"and has {graph.degree.mean():.1f} backbone ties"
        )
        candidates.append(_replay(tracker, ticks[_DAY_TICKS:]))
        if cows == 500:
            candidates.append(_replay(reference, [tick[1:] for tick in ticks[_DAY_TICKS:]]))
    small, plain, large = (1e3 * each_s / _TIMED_TICKS for each_s in _min_cpu_s(*candidates))
    print(
        f"  ms a tick: 500 cows {small:.2f}, 5,000 cows {large:.1f} ({large / small:.1f}x), "
        f"500 in networkx {plain:.0f} ({plain / small:.0f}x)"
    )


def social_herd() -> None:
    """A fence run with herd=social against the default herd. Target: at most 3 times."""

    def prepare(cows: int, response: str, herd: HerdModel) -> Callable[[], Callable[[], object]]:
        seeds = range(200 // cows)
        return lambda: (
            lambda: [
                run(cows, 1, response, herd=herd, power=_WORKING, seed=s).totals for s in seeds
            ]
        )

    for cows in (20, 200):
        ratios = []
        for name in ("none", "naive", "trained"):
            social_s, default_s = _min_cpu_s(
                *(prepare(cows, name, herd) for herd in (SOCIAL, HerdModel())), rounds=3
            )
            ratios.append(f"{name} {social_s / default_s:.2f}x")
        print(f"  {cows:3} cows: {', '.join(ratios)}")
