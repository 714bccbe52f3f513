"""The predictive controller: single cows with perfect GPS, and then herds against standard."""

import numpy as np
import pytest

from benchmarks.controllers import SOCIAL, compare_with_standard, list_worlds, run_year
from herdtag import InputError
from herdtag.sim import (
    Config,
    Fence,
    FenceController,
    Herd,
    PowerModel,
    Response,
    Scenario,
    SimResult,
    run,
)

FENCE = Fence([(-5000, 0), (5000, 0), (5000, 9000), (-5000, 9000)])
START_S = 2000


def drive(depth_m, reports, until_s, start_s=0.0, along_m_per_s=0.0, **changes):
    """Give the tag each fix it asks for. Return the times and depths of fixes, and of cues."""
    tag = FenceController(FENCE, Config.preset("predictive", **changes))
    reports, fixes, cues, fix_s = dict(reports), [], [], 0.0
    while (now_s := min([fix_s, *reports])) <= until_s:
        if now_s in reports:
            decision = tag.on_motion(start_s + now_s, reports.pop(now_s))
        else:
            decision = tag.on_fix(start_s + now_s, along_m_per_s * now_s, depth_m(now_s), 3)
            fixes.append((now_s, depth_m(now_s)))
            cues += fixes[-1:] * decision.cue
        fix_s = round(decision.next_fix_s - start_s, 3)
    return np.array(fixes), np.array(cues).reshape(-1, 2)


def starts_moving(from_m, speed_m_per_s):
    return lambda time_s: from_m - speed_m_per_s * max(time_s - START_S, 0)


@pytest.mark.parametrize(("motion", "wait_s"), [("rest", 1800), ("graze", 440), ("walk", 75)])
def test_it_sleeps_by_the_reported_motion(motion, wait_s):
    fixes, cues = drive(lambda _: 60, {1: motion}, 30_000, along_m_per_s=0.08 * (motion == "graze"))
    assert np.diff(fixes[-2:, 0]) == pytest.approx(wait_s, rel=0.15)
    assert not len(cues)


def test_a_report_of_grazing_is_doubted_if_the_cow_stays_put():
    fixes, _ = drive(lambda _: 60, {1: "graze"}, 10_000)
    assert np.diff(fixes[-8:, 0]).min() < 60 / 0.8


@pytest.mark.parametrize("from_m", [25, 60, 300])
@pytest.mark.parametrize(
    "reports",
    [
        {1: "rest", START_S + 5: "walk"},
        {1: "rest", START_S + 5: "walk", START_S + 12: "rest"},  # wrong from mid-walk
        {1: "rest", START_S - 30: "walk", START_S + 5: "graze"},  # wrong from before it
        {},  # no accelerometer
    ],
)
def test_a_walker_hears_bursts_whatever_is_reported(from_m, reports):
    _, cues = drive(starts_moving(from_m, 0.7), reports, START_S + 600)
    assert len(cues) >= 2
    assert ((cues[:, 1] >= -1) & (cues[:, 1] <= 11)).all()


def test_a_walk_that_begins_in_a_wrong_spell_is_caught():
    reports = {1: "rest", START_S - 60: "graze"}
    assert len(drive(starts_moving(40, 0.7), reports, START_S + 200)[1]) >= 2
    assert len(drive(starts_moving(40, 0.7), reports, START_S + 200, doubt_s=0)[1]) == 0


@pytest.mark.parametrize("reports", [{1: "graze"}, {1: "graze", START_S + 100: "rest"}])
def test_a_grazer_is_cued_in_the_zone(reports):
    _, cues = drive(starts_moving(20, 0.08), reports, START_S + 400)
    assert len(cues) >= 3
    assert ((cues[:, 1] >= -1) & (cues[:, 1] <= 11)).all()


@pytest.mark.parametrize("motion", ["rest", "graze", "walk"])
@pytest.mark.parametrize("speed_m_per_s", [0, -0.08, -0.7])
def test_no_cue_for_a_cow_who_stands_or_leaves(motion, speed_m_per_s):
    assert not len(drive(starts_moving(7, speed_m_per_s), {1: motion}, START_S + 300)[1])


def test_the_clock_may_wrap():
    walk = starts_moving(60, 0.7), {1: "rest", START_S + 5: "walk"}, START_S + 600
    for plain, wrapped in zip(drive(*walk), drive(*walk, 2**32 / 1000 - 2050), strict=True):
        np.testing.assert_allclose(plain, wrapped)


def test_the_clocks_first_reading_changes_nothing():
    walk = starts_moving(40, 0.7), {1: "rest", 900: "graze", 1000: "rest"}, START_S + 600
    np.testing.assert_allclose(drive(*walk)[0], drive(*walk, 1_000_000)[0])


@pytest.mark.parametrize("ahead_s", [100, 600, 1800])
@pytest.mark.parametrize("accuracy_m", [3, 500])
def test_a_fix_from_later_in_a_long_sleep_does_not_blind_it(ahead_s, accuracy_m):
    tag, time_s = FenceController(FENCE, "predictive"), 1.0
    tag.on_motion(0, "rest")
    while (due_s := tag.on_fix(time_s, 0, 200, 3).next_fix_s) < time_s + 1700:
        time_s = due_s
    tag.on_fix(time_s + ahead_s, 0, 200, accuracy_m)
    walk = [tag.on_fix(time_s + step, 0, 200 - step, 3) for step in range(2, 300, 2)]
    assert [each.rejected for each in walk[:3]] == [True, False, False]
    assert any(each.cue for each in walk)
    assert tag.escaped


def test_failed_fixes_are_retried_less_and_less_often():
    tag, time_s, waits_s = FenceController(FENCE, "predictive"), 0.0, []
    for _ in range(30):
        waits_s.append(tag.on_failed_fix(time_s).next_fix_s - time_s)
        time_s += waits_s[-1]
    assert waits_s == sorted(waits_s)
    assert (waits_s[0], waits_s[-1]) == (1, Config().outside_interval_s)


def test_a_new_fence_wakes_it():
    tag = FenceController(FENCE, "predictive")
    tag.on_motion(0, "rest")
    assert [tag.on_fix(time_s, 0, 900, 3).next_fix_s for time_s in (1, 10, 1000, 1001)][-1] > 2700
    assert tag.set_fence(1100, Fence.default()).next_fix_s < 1101
    assert tag.on_motion(1100.05, "graze").next_fix_s < 1101


def test_an_unknown_motion_or_controller_is_refused():
    with pytest.raises(InputError, match="Did you mean graze"):
        FenceController(FENCE).on_motion(0, "grazing")
    with pytest.raises(InputError, match="Did you mean predictive"):
        Config(kind="predicitve")


def test_slicing_a_run_changes_nothing():
    scenario = Scenario(
        cows=8, controller=Config.preset("predictive"), response=Response.preset("naive")
    )
    whole, sliced = Herd(scenario), Herd(scenario)
    whole.advance(86_400)
    for until_s in [*np.sort(np.random.default_rng(0).uniform(0, 86_400, 300)), 86_400]:
        sliced.advance(until_s)
    assert SimResult(whole).totals == SimResult(sliced).totals


@pytest.mark.parametrize("response", ["naive", "trained"])
def test_it_lasts_three_times_as_long_with_fewer_cues(response):
    standard, predictive = (
        run(
            200, 7, response, config=name, seed=90_001, power=PowerModel(replace_after_s=0)
        ).outcomes
        for name in ("standard", "predictive")
    )
    ratio = {name: predictive[name] / (standard[name] or np.nan) for name in standard}
    assert ratio["battery_days"] > 3
    assert ratio["cues_per_cow_day"] < 1.02
    assert ratio["false_cues_per_cow_day"] < 0.6
    breaches = "true_breaches_per_cow_day"
    assert predictive[breaches] < 1.05 * standard[breaches] + 0.02


@pytest.mark.proof
@pytest.mark.parametrize("response", ["naive", "trained"])
def test_the_claims_hold_over_14_000_cow_days(response):
    rows = compare_with_standard(100, f"response={response}").to_dict("index")
    breaches = rows["true_breaches_per_cow_day"]
    assert breaches["difference_high"] < max(0.02, 0.05 * breaches["a"])
    assert rows["battery_days"]["ratio"] > 3
    assert rows["outside_fraction"]["ratio"] <= 1
    assert rows["cues_per_cow_day"]["ratio"] <= 1
    assert rows["false_cues_per_cow_day"]["ratio"] <= 0.5


@pytest.mark.proof
@pytest.mark.parametrize("world", list_worlds())
def test_it_holds_the_herd_in_every_world(world):
    # A naive social herd needs hundreds of seeds for so tight a bound: the benchmark runs them.
    seeds_by_response = {"trained": 20} if world in SOCIAL else {"naive": 20, "trained": 80}
    for response, seeds in seeds_by_response.items():
        rows = compare_with_standard(seeds, f"response={response}", *world.split()).to_dict("index")
        breaches = rows["true_breaches_per_cow_day"]
        assert breaches["difference_high"] < max(0.02, 0.05 * breaches["a"])
        assert rows["battery_days"]["ratio"] > (2.5 if world == "experiment=field" else 1)


@pytest.mark.proof
@pytest.mark.parametrize(
    ("site", "panel_cm2", "most"), [("miami", 1.22, 0.5), ("greensboro", 1.65, 0.75)]
)
def test_saving_charge_cuts_the_breaches_of_a_tag_that_runs_flat(site, panel_cm2, most):
    blind, saving = run_year(site, 150, panel_cm2, seeds=4).itertuples()
    assert blind.flat_fraction == pytest.approx(0.2, abs=0.03)
    assert saving.true_breaches_per_cow_day < most * blind.true_breaches_per_cow_day
