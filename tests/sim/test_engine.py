import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.plain import run_plain
from benchmarks.with_mesa import run_mesa
from herdtag.errors import InputError
from herdtag.sim import Config, Fence, Herd, HerdModel, Response, Scenario, SimResult, advance, run

TABLES = ("tracks", "events", "fixes")
ASLEEP = Config(near_interval_s=3600, idle_interval_s=86_400, max_speed_m_per_s=0.01)
POND = Fence([(0, 0), (300, 0), (300, 200), (0, 200)], [[(90, 90), (130, 90), (130, 120)]])


def true_depths_m(result, animal, times_s):
    """Signed distance along a recorded track, by shapely."""
    track = result.tracks[result.tracks["animal"] == animal]
    corner_s = track["time_s"] - 1e-6 * track["carried"]
    x_m, y_m = (np.interp(times_s, corner_s, track[axis]) for axis in ("x_m", "y_m"))
    distance_m = shapely.distance(result.fence.polygon.boundary, shapely.points(x_m, y_m))
    return np.where(shapely.contains_xy(result.fence.polygon, x_m, y_m), distance_m, -distance_m)


@settings(max_examples=15)
@given(st.lists(st.integers(0, 4320).map(lambda n: 10 * n) | st.floats(0, 43_200), max_size=12))
def test_slicing_a_run_changes_nothing(pauses_s):
    whole = run(4, 0.5, "naive", record=True)
    herd = Herd(whole.scenario, record=TABLES)
    for until_s in [*sorted(pauses_s), 43_200]:
        advance(herd, until_s)
    sliced = SimResult(herd)
    assert sliced.totals == whole.totals
    for table in TABLES:
        pd.testing.assert_frame_equal(getattr(sliced, table), getattr(whole, table))


def test_recording_changes_nothing_and_loses_nothing():
    recorded = run(20, 1, record=True)  # several buffers' worth
    assert recorded.totals == run(20, 1).totals
    counts = recorded.events["event"].value_counts()
    for event, total in {
        "cue": "cues",
        "breach": "breaches",
        "true_breach": "true_breaches",
    }.items():
        assert counts[event] == recorded.totals[total] > 0
    assert len(recorded.fixes) == recorded.totals["fixes"]


def test_a_cow_is_the_same_in_any_herd_and_differs_by_seed():
    few, many, other = run(3, 1), run(9, 1), run(3, 1, seed=2)
    assert few.by_cow["fixes"].tolist() == many.by_cow["fixes"][:3].tolist()
    assert len({*many.by_cow["walked_m"], *other.by_cow["walked_m"]}) == 12


def test_a_tag_that_sleeps_through_escapes_scores_no_better():
    awake, asleep = (run(10, 1, "none", config=c, record="tracks") for c in (Config(), ASLEEP))
    pd.testing.assert_frame_equal(awake.tracks, asleep.tracks)
    for name in ("true_breaches", "outside_s"):
        assert asleep.totals[name] == awake.totals[name] > 0
    assert asleep.totals["breaches"] < awake.totals["breaches"] / 5


def test_truth_matches_a_dense_look_at_the_tracks():
    result = run(6, 1, "naive", POND, record=True)
    outside_s = breaches = 0
    for animal in range(6):
        depths_m = true_depths_m(result, animal, np.arange(0.5, 86_400))
        outside_s += (depths_m < 0).sum()
        sides = np.sign(depths_m[(depths_m >= 0) | (depths_m < -5)])
        breaches += (np.diff(sides) < 0).sum()
    assert result.totals["true_breaches"] == pytest.approx(breaches, abs=1)
    assert breaches > 15
    assert result.totals["outside_s"] == pytest.approx(outside_s, rel=0.01)


def test_a_false_cue_is_one_without_true_approach():
    result = run(6, 1, "naive", record=True)
    for animal, events in result.events.groupby("animal"):
        cues_s = events.query("event == 'cue'")["time_s"].to_numpy()
        is_false = np.isin(cues_s, events.query("event == 'false_cue'")["time_s"])
        gain_m = true_depths_m(result, animal, cues_s - 2) - true_depths_m(result, animal, cues_s)
        assert (gain_m[is_false] < 0.02).all()
        assert (gain_m[~is_false] > -0.002).all()
    assert 0 < result.totals["false_cues"] < result.totals["cues"]


@pytest.mark.parametrize("return_after_s", [0, 600, 3600])
def test_escaped_cows_are_brought_back_on_time(return_after_s):
    result = run(10, 1, "none", herd=HerdModel(return_after_s=return_after_s), record="events")
    escapes = result.events.query("event in ('true_breach', 'brought_back')")
    waits_s = escapes["time_s"].diff()[escapes["event"] == "brought_back"]
    assert len(waits_s) > 10
    np.testing.assert_allclose(waits_s, return_after_s)


def test_never_bringing_them_back_comes_with_a_warning():
    result = run(20, 3, "none", herd=HerdModel(return_after_s="never"))
    assert result.totals["brought_back"] == 0
    assert result.outcomes["outside_fraction"] > 0.6
    assert any("never brought back" in warning for warning in result.warnings)


def test_warnings_of_habituation_and_of_an_untested_fence():
    assert ["still falling" in text for text in run(20, 1, "naive").warnings] == [True]
    assert run(20, 20, "naive").warnings == run(20, 1, "trained").warnings == []
    assert ["met the fence" in text for text in run(20, 0.005, "trained").warnings] == [True]


@pytest.mark.parametrize(("side_m", "warns"), [(39, True), (41, False)])
def test_a_paddock_that_is_all_warning_zone_is_warned_of(side_m, warns):
    fence = Fence([(0, 0), (side_m, 0), (side_m, side_m), (0, side_m)])
    herd = Herd(Scenario(cows=1, controller=Config(warning_m=20)), fence=fence)
    advance(herd, 60)
    assert any("whole paddock" in text for text in SimResult(herd).warnings) == warns


def test_a_moved_fence_shuts_cows_out_without_cues_or_true_breaches():
    still = HerdModel(graze_chance=0, walk_chance=0)
    herd = Herd(Scenario(cows=10, herd=still, response=Response.preset("trained")))
    advance(herd, 1000)
    herd.set_fence(Fence([(1000, 0), (1400, 0), (1400, 400), (1000, 400)]))
    advance(herd, 10_000)
    totals = SimResult(herd).totals
    assert (totals["cues"], totals["true_breaches"]) == (0, 0)
    assert totals["breaches"] == totals["brought_back"] == totals["returns"] == 10
    assert totals["outside_s"] == 10 * 3600
    assert (herd.positions_m()[:, 0] > 1000).all()


def test_every_episode_ends_and_uplinks_add_up():
    result = run(20, 2, "naive", record="events")
    totals = result.totals
    ends = sum(totals[name] for name in ("turned", "given_up", "capped", "broke_through"))
    causes = result.events.query("event in ('cue', 'turned', 'cue_ignored', 'capped', 'breach')")
    is_cue = causes["event"] == "cue"
    starts = (is_cue & ~is_cue.groupby(causes["animal"]).shift(fill_value=False)).sum()
    assert 0 <= starts - ends <= 3  # those still open
    at_once = totals["breaches"] + totals["returns"] + totals["given_up"]
    assert totals["uplinks"] == pytest.approx(96 * 40 + at_once, abs=1)


def test_breaches_by_day_add_up_with_a_short_last_day():
    result = run(50, 2.5, "none")
    first, second, last = result.true_breaches_by_day
    assert 50 * (first + second + last / 2) == pytest.approx(result.totals["true_breaches"])
    assert last == pytest.approx(second, rel=0.25)


def test_the_worst_cow_has_the_shortest_battery():
    assert run(1, 1).worst_battery_days == pytest.approx(run(1, 1).battery_days)
    assert run(20, 1).worst_battery_days < 0.9 * run(20, 1).battery_days


@pytest.mark.parametrize(
    "response",
    [
        "naive",
        *(
            pytest.param(r, marks=pytest.mark.proof)
            for r in ("none", "trained", "learning", "recovery")
        ),
    ],
)
def test_the_engine_agrees_with_an_independent_plain_python_model(response):
    scenario = Scenario(cows=80, response=Response.preset(response))
    plain = pd.DataFrame(run_plain(scenario, Fence.default())).fillna(0)
    compiled = pd.DataFrame(run(3000, 1, response).by_cow)
    compiled["gps_on_s"] = compiled.filter(regex="^gps_").sum(axis="columns")
    for name in plain:
        if (compiled[name] > 0).mean() > 0.2:  # rarer counts are too far from normal
            error = compiled[name].std() * np.sqrt(1 / 80 + 1 / 3000)
            assert plain[name].mean() == pytest.approx(compiled[name].mean(), abs=3.5 * error), name


def test_the_mesa_benchmark_is_the_same_model():
    scenario = Scenario(cows=2, days=0.5, response=Response.preset("naive"))
    assert run_mesa(scenario, Fence.default()) == run_plain(scenario, Fence.default())


def test_results_have_not_drifted():
    """If a change to the model is meant, update baseline.json and the figures in the docs."""
    baseline = json.loads((Path(__file__).parent / "baseline.json").read_text())
    for response, expected in baseline.items():
        totals = run(10, 1, response).totals
        assert {name: totals[name] for name in expected} == expected


def test_tables_must_be_asked_for():
    with pytest.raises(InputError, match="record=True"):
        _ = run(1, 0.1).tracks


def test_time_does_not_run_backward():
    herd = Herd(Scenario(cows=1))
    advance(herd, 100)
    with pytest.raises(InputError, match="Cannot advance"):
        advance(herd, 99)
