from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import herdtag
from benchmarks.social import SOCIAL, NetworkxTracker, assert_same_graph, simulate_ticks
from herdtag.sim import run
from herdtag.sim.social_herd import new_clique_members
from herdtag.social import GraphSettings, Tracker, analyse, load_history
from herdtag.social.analysis import measure_spacing
from herdtag.social.fixes import median_fix_interval_s

FORMATS = Path(__file__).parents[1] / "formats"


def stationary_fixes(**cows):
    """Each cow stands at one place for a range of ticks."""
    rows = [(id_, 300 * n, 500 + x_m, 500) for id_, (x_m, ticks) in cows.items() for n in ticks]
    fixes = pd.DataFrame(rows, columns=["animal", "time", "x", "y"])
    return fixes.assign(time=pd.to_datetime(fixes["time"] + 1_700_000_100, unit="s", utc=True))


def analyse_three_cows():
    return analyse(stationary_fixes(a=(0, range(6)), b=(5, range(6)), c=(90, range(3, 6))))


@pytest.mark.parametrize("table", [None, "fixes"])
def test_a_simulated_runs_cliques_are_its_communities(table):
    result = run(18, 0.5, "trained", herd=SOCIAL, seed=3, record=True)
    found = analyse(getattr(result, table) if table else result)
    cliques = new_clique_members(SOCIAL, 18, 3)["clique"][list(map(int, found.graph.ids))]
    assert (
        len(set(zip(cliques, found.graph.community, strict=True))) == found.graph.communities == 3
    )
    assert found.is_simulated
    assert found.chance.p == 0.001
    assert found.history["communities"][-1] == 3


def test_the_history_leaves_out_a_cow_until_she_comes():
    history = analyse_three_cows().history
    np.testing.assert_equal(history["strength"].sel(animal="c").values, [np.nan] * 3 + [0] * 3)
    assert history["density"].values == pytest.approx([1] * 3 + [1 / 3] * 3)
    assert history["time"][0] == np.datetime64("2023-11-14T22:15")
    assert all({"units", "long_name"} <= set(each.attrs) for each in history.values())


def test_saved_files_read_back_and_so_does_version_1(tmp_path):
    found = analyse_three_cows()
    paths = found.save(tmp_path)
    xr.testing.assert_identical(load_history(tmp_path), found.history)
    xr.testing.assert_allclose(load_history(FORMATS / "social-v1.nc"), found.history)
    network = nx.read_graphml(paths["graphml"])
    tie = {"weight": pytest.approx(1), "backbone": True}
    assert list(network.edges(data=True)) == [("a", "b", tie)]
    assert dict(network.nodes(data="strength")) == pytest.approx({"a": 1, "b": 1, "c": 0})
    assert not set(found.save(tmp_path).values()) & set(paths.values())


def test_other_files_are_refused(tmp_path):
    analyse_three_cows().history.assign_attrs(format_version=99).to_netcdf(tmp_path / "new.nc")
    cases = {"new.nc": "Upgrade", "none.nc": "not exist", FORMATS / "results-v2.nc": "no social"}
    for name, cause in cases.items():
        with pytest.raises(herdtag.InputError, match=cause):
            load_history(tmp_path / name)


def test_a_cow_who_was_never_observed_with_another_is_named():
    with pytest.warns(herdtag.HerdtagWarning) as caught:
        analyse(stationary_fixes(a=(0, range(9)), b=(5, range(9)), c=(0, range(50, 55))))
    assert any("as another: 1 animal, such as 'c'" in str(each.message) for each in caught)


def test_one_fast_logger_does_not_set_the_interval():
    fixes = stationary_fixes(a=(0, range(99)), b=(0, range(0, 9, 3)), c=(0, range(0, 9, 3)))
    assert median_fix_interval_s(fixes) == 900


@pytest.mark.parametrize(("side_m", "suits"), [(15, False), (80, True), (2_000, False)])
def test_a_suggested_radius_is_itself_accepted(side_m, suits):
    positions_m = np.random.default_rng(0).uniform(0, side_m, (50, 20, 2))
    suggested_m = measure_spacing(positions_m, 15).suggested_radius_m
    assert (suggested_m is None) == suits
    assert measure_spacing(positions_m, suggested_m or 15).suggested_radius_m is None


def test_the_benchmarks_networkx_tick_gives_the_same_graph():
    tracker, reference = Tracker(), NetworkxTracker(24, GraphSettings())
    tracker.number(map(str, range(24)))
    for tick, positions_m in enumerate(simulate_ticks(24, 40)):
        assert_same_graph(tracker.step(tick, positions_m), reference.step(positions_m))


@pytest.mark.proof
@pytest.mark.realdata
def test_fifteen_metres_is_too_wide_for_a_feedlot(real_data):
    spacing = analyse(real_data / "tracks/calves2018.csv", permutations=0).spacing
    assert spacing.nearest_m == pytest.approx(2.2, abs=0.1)
    assert spacing.share_within == pytest.approx(0.67, abs=0.015)
    assert spacing.suggested_radius_m == 3


def test_errors_and_warnings_name_keyword_arguments():
    fixes = stationary_fixes(a=(0, range(6)), b=(90, range(6)))
    with pytest.warns(herdtag.HerdtagWarning, match=r"too narrow .* Try radius_m=\d+"):
        analyse(fixes)
    with pytest.raises(herdtag.InputError, match="`permutations` must be"):
        analyse(fixes, permutations=-1)
    with pytest.raises(herdtag.InputError, match="end='01/02/2024' is not a time"):
        analyse(fixes, end="01/02/2024")
