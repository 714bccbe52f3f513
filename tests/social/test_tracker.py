import itertools

import networkx as nx
import numpy as np
import pytest

from herdtag.social import GraphSettings, Tracker


def step_through(positions_m, **settings):
    tracker = Tracker(GraphSettings(**settings))
    tracker.number(map(str, range(len(positions_m[0]))))
    return [tracker.step(300 * n, np.array(each, float)) for n, each in enumerate(positions_m)]


def as_matrix(graph):
    weights = np.zeros((len(graph.ids),) * 2)
    weights[graph.a, graph.b] = graph.weight
    return weights + weights.T


def random_walks(seed, ticks=200, cows=30, missing=0.3):
    rng = np.random.default_rng(seed)
    positions_m = rng.uniform(0, 120, (cows, 2)) + rng.normal(0, 3, (ticks, cows, 2)).cumsum(0)
    positions_m[rng.random((ticks, cows)) < missing] = np.nan
    return positions_m


@pytest.mark.parametrize(("seed", "half_life_s"), [(0, 14_400), (1, 600), (2, 1e6)])
def test_weights_are_the_weighted_mean_over_ticks_when_both_were_observed(seed, half_life_s):
    positions_m = random_walks(seed)
    weights = as_matrix(step_through(positions_m, half_life_s=half_life_s)[-1])
    for a, b in itertools.combinations(range(30), 2):
        apart_m = np.linalg.norm(positions_m[:, a] - positions_m[:, b], axis=1)
        close = apart_m[~np.isnan(apart_m)] <= 15
        ages_s = 300 * np.arange(len(close))[::-1]
        mean = np.average(close, weights=0.5 ** (ages_s / half_life_s))
        assert weights[a, b] == pytest.approx(mean, abs=1e-10)


def test_a_tie_is_whole_at_the_first_tick_and_halves_in_four_hours_apart():
    graphs = step_through([[[0, 0], [15, 0]]] * 2500 + [[[0, 0], [15.1, 0]]] * 48)
    assert [graphs[n].weight[0] for n in (0, 1, -1)] == pytest.approx([1, 1, 0.5])


def test_a_flat_battery_is_not_time_apart():
    graphs = step_through([[[0, 0], [5, 0]]] * 3 + [[[0, 0], [np.nan, np.nan]]] * 500)
    assert graphs[-1].strength == pytest.approx([1, 1])


@pytest.mark.parametrize("seed", range(4))
def test_the_backbone_and_its_metrics_agree_with_networkx(seed):
    for graph in step_through(random_walks(seed))[::40]:
        full = nx.from_numpy_array(as_matrix(graph))
        backbone = nx.empty_graph(full)
        for cow in full:
            own_ties = sorted(full.edges(cow, "weight"), key=lambda tie: (-tie[2], tie[1]))
            backbone.add_weighted_edges_from(
                tie
                for rank, tie in enumerate(own_ties)
                if tie[2] > 0.15 or (rank < 3 and tie[2] >= 0.05)
            )
        ours = zip(graph.a[graph.backbone], graph.b[graph.backbone], strict=True)
        assert set(ours) == {tuple(sorted(tie)) for tie in backbone.edges}
        assert graph.strength == pytest.approx([total for _, total in full.degree(weight="weight")])
        assert graph.degree.tolist() == [degree for _, degree in backbone.degree]
        assert graph.clustering == pytest.approx(list(nx.clustering(backbone).values()))
        assert graph.density == pytest.approx(nx.density(backbone))
        for cow in backbone:  # no label outweighs her own
            totals = np.zeros(graph.community.max() + 1)
            for _, other, weight in backbone.edges(cow, "weight"):
                totals[graph.community[other]] += weight
            assert totals[graph.community[cow]] >= totals.max() - 1e-6


def test_communities_split_and_merge_and_the_larger_part_keeps_its_number():
    one = [[cow, 0] for cow in range(9)] + [[900, 0], [901, 0]]
    two = [[cow + 300 * (cow < 4), 0] for cow in range(9)] + one[9:]
    graphs = step_through([one] * 100 + [two] * 100 + [one] * 300)
    first, split, merged = (graphs[n].community.tolist() for n in (99, 199, -1))
    assert first == merged == [0] * 9 + [1] * 2
    assert split == [2] * 4 + [0] * 5 + [1] * 2
    assert graphs[199].density == pytest.approx((36 + 1) / 55)  # the halves are still tied
    assert graphs[199].community_size.tolist() == [4] * 4 + [5] * 5 + [2] * 2
    assert min(graph.stability[0] for graph in graphs) < graphs[199].stability[-1] == 1


def test_fixes_seconds_apart_always_share_a_tick():
    for start_s in range(0, 300, 7):
        tracker = Tracker(fix_interval_s=7200)
        tracker.add_fixes(tracker.number("ab"), [start_s, start_s + 59], [[0, 0], [1, 0]])
        assert list(tracker.ticks_until())[-1].weight.tolist() == [1]


def test_cows_who_walk_together_are_together_though_they_report_out_of_step():
    tracker = Tracker(fix_interval_s=900)
    for cow, phase_s in (("a", 0), ("b", 450)):
        times_s = np.arange(phase_s, 90_000, 900)
        tracker.add_fixes(tracker.number([cow] * 100), times_s, np.outer(times_s, [0.5, 0]))
    assert list(tracker.ticks_until())[-1].weight[0] > 0.98


def test_a_live_herd_gives_the_graphs_of_its_file_and_skips_a_long_silence():
    rng = np.random.default_rng(0)
    times_s = np.sort(np.r_[rng.uniform(0, 2e4, 700), rng.uniform(1e9, 1e9 + 2e4, 700)])
    animals, positions_m = rng.integers(0, 12, 1400), rng.uniform(0, 50, (1400, 2))
    whole, live, graphs = Tracker(), Tracker(), []
    for tracker in (whole, live):
        tracker.number(map(str, range(12)))
    order = rng.permutation(1400)
    whole.add_fixes(animals[order], times_s[order], positions_m[order])
    for part in np.array_split(np.arange(1400), 333):
        live.add_fixes(animals[part], times_s[part], positions_m[part])
        graphs += live.ticks_until(times_s[part[-1]])
    graphs += live.ticks_until()
    assert 130 < len(graphs) < 140
    for ours, theirs in zip(graphs, whole.ticks_until(), strict=True):
        assert (ours.time_s, ours.weight.tolist()) == (theirs.time_s, theirs.weight.tolist())


def test_a_newcomer_is_not_held_to_the_time_before_she_came():
    tracker = Tracker()
    tracker.number("a")
    for tick in range(100):
        assert tracker.step(tick, np.zeros((1, 2))).density == 0
    tracker.number("b")
    graph = tracker.step(100, np.zeros((2, 2)))
    assert graph.ties().to_dict("records") == [{"a": "a", "b": "b", "weight": 1, "backbone": True}]
    assert graph.animals().community.tolist() == [0, 0]
