"""The graph's backbone of strong ties, its clustering coefficients and its communities."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import hot_kernel, kernel

STRONG_WEIGHT = 0.15  # every tie above this is kept
TOP_TIES = 3  # and this many of each cow's strongest,
MIN_WEIGHT = 0.05  # if they reach this

Labels = NDArray[np.int64]

_MAX_ITERATIONS = 100
_WEIGHT_TOLERANCE = 1e-9  # a cow changes her label only for a heavier one, so the loop must end


class Adjacency(NamedTuple):
    """A compressed sparse row adjacency list: cow i's ties are at `starts[i]:starts[i + 1]`."""

    starts: NDArray[np.int64]
    others: NDArray[np.int32]
    weights: NDArray[np.float64]


@kernel
def find_backbone(
    a: NDArray[np.int32], b: NDArray[np.int32], weights: NDArray[np.float64], animals: int
) -> NDArray[np.bool_]:
    """Return which ties are in the backbone. Of equal ones, the earlier counts as stronger."""
    strongest = np.full((animals, TOP_TIES), -1)  # each cow's ties, strongest first
    for tie in range(len(weights)):
        if weights[tie] >= MIN_WEIGHT:
            for animal in (a[tie], b[tie]):
                inserted = tie
                for rank in range(TOP_TIES):
                    incumbent = strongest[animal, rank]
                    if incumbent < 0 or inserted != tie or weights[inserted] > weights[incumbent]:
                        strongest[animal, rank], inserted = inserted, incumbent
                    if inserted < 0:
                        break
    is_kept = weights > STRONG_WEIGHT
    for tie in strongest.ravel():
        if tie >= 0:
            is_kept[tie] = True
    return is_kept


@kernel
def build_adjacency(
    a: NDArray[np.int32], b: NDArray[np.int32], weights: NDArray[np.float64], animals: int
) -> Adjacency:
    """Return the adjacency list of these undirected ties."""
    starts = np.zeros(animals + 1, np.int64)
    for tie in range(len(a)):
        starts[a[tie] + 1] += 1
        starts[b[tie] + 1] += 1
    starts = np.cumsum(starts)
    next_slot = starts[:-1].copy()
    others, by_cow = np.empty(2 * len(a), np.int32), np.empty(2 * len(a))
    for tie in range(len(a)):
        for animal, other in ((a[tie], b[tie]), (b[tie], a[tie])):
            others[next_slot[animal]], by_cow[next_slot[animal]] = other, weights[tie]
            next_slot[animal] += 1
    return Adjacency(starts, others, by_cow)


@kernel
def compute_clustering(neighbours: Adjacency) -> NDArray[np.float64]:
    """Return each cow's local clustering coefficient, or 0 for a cow with under two neighbours."""
    starts, others, _ = neighbours
    clustering = np.zeros(len(starts) - 1)
    neighbour_of = np.full(len(clustering), -1)
    for animal in range(len(clustering)):
        own_ties = range(starts[animal], starts[animal + 1])
        for tie in own_ties:
            neighbour_of[others[tie]] = animal
        triangles = 0
        for tie in own_ties:
            for second_tie in range(starts[others[tie]], starts[others[tie] + 1]):
                triangles += neighbour_of[others[second_tie]] == animal
        if triangles:
            clustering[animal] = triangles / (len(own_ties) * (len(own_ties) - 1))
    return clustering


def update_communities(neighbours: Adjacency, last: Labels) -> Labels:
    """Return each cow's community, given the last tick's. A new cow's last is -1.

    The method is weighted label propagation. Started from the last tick's labels, it can only merge
    communities. So it is also run afresh within each, and where that ends in several parts, the
    largest keeps the label.
    """
    count = len(last)
    label_count = int(last.max(initial=0)) + 1 + 2 * count  # for any label, old or new
    totals, one_group = np.zeros(label_count), np.zeros(count, np.int64)
    labels = np.where(last < 0, label_count - 1 - np.arange(count), last)
    _propagate_labels(neighbours, labels, one_group, totals)
    parts = np.arange(count)
    _propagate_labels(neighbours, parts, labels, totals)
    _propagate_labels(neighbours, parts, one_group, totals)
    return _inherit_labels(parts, last, label_count)


def compute_overlap(last: Labels, labels: Labels) -> NDArray[np.float64]:
    """Return the Jaccard overlap of each cow's community with her last. A new cow's is 1."""
    was = last + 1
    _, pairing, shared = np.unique(was << 32 | labels, return_inverse=True, return_counts=True)
    either = np.bincount(was)[was] + np.bincount(labels)[labels] - shared[pairing]
    return np.where(last < 0, 1.0, shared[pairing] / either)


@hot_kernel
def _propagate_labels(
    neighbours: Adjacency, labels: Labels, groups: Labels, totals: NDArray[np.float64]
) -> None:
    """Give each cow in turn the label that weighs most among her neighbours in her own group."""
    starts, others, weights = neighbours
    for _ in range(_MAX_ITERATIONS):
        changed = False
        for animal in range(len(labels)):
            own_ties = range(starts[animal], starts[animal + 1])
            for tie in own_ties:
                if groups[others[tie]] == groups[animal]:
                    totals[labels[others[tie]]] += weights[tie]
            best = labels[animal]
            for tie in own_ties:
                if totals[labels[others[tie]]] > totals[best] + _WEIGHT_TOLERANCE:
                    best = labels[others[tie]]
            for tie in own_ties:
                totals[labels[others[tie]]] = 0.0
            changed |= best != labels[animal]
            labels[animal] = best
        if not changed:
            return


def _inherit_labels(parts: Labels, last: Labels, label_count: int) -> Labels:
    """Give each old label to the part with most of its cows, and the rest the lowest unused."""
    is_old = last >= 0
    keys, shared = np.unique(parts[is_old] << 32 | last[is_old], return_counts=True)
    return _assign_labels(parts, keys[np.argsort(-shared, kind="stable")], label_count)


@kernel
def _assign_labels(parts: Labels, overlaps: NDArray[np.int64], label_count: int) -> Labels:
    label_of_part = np.full(len(parts), -1)
    was_used, is_taken = np.zeros(label_count, np.bool_), np.zeros(label_count, np.bool_)
    for key in overlaps:
        part, old = key >> 32, key & 0xFFFFFFFF
        was_used[old] = True
        if label_of_part[part] < 0 and not is_taken[old]:
            label_of_part[part], is_taken[old] = old, True
    labels, unused = np.empty_like(parts), 0
    for animal, part in enumerate(parts):
        while label_of_part[part] < 0:
            if not was_used[unused]:
                label_of_part[part] = unused
            unused += 1
        labels[animal] = label_of_part[part]
    return labels
