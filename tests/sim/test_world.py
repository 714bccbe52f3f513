"""Movement, GPS error and the response to cues, against closed forms."""

import numpy as np
import pytest
from scipy import special

from herdtag.errors import InputError
from herdtag.sim import Config, Fence, GpsModel, HerdModel, PowerModel, Response, run

PLAIN = Fence([(-9e4, -9e4), (9e4, -9e4), (9e4, 9e4), (-9e4, 9e4)])
STILL = HerdModel(graze_chance=0, walk_chance=0)


def legs(result):
    steps = result.tracks.groupby("animal")[["time_s", "x_m", "y_m"]].diff().dropna()
    steps = steps[steps["time_s"] > 0]
    return steps.assign(speed=np.hypot(steps["x_m"], steps["y_m"]) / steps["time_s"])


def fixes_every(interval_s, gps=None, fixes=200_000):
    config = Config(near_interval_s=interval_s, idle_interval_s=interval_s)
    days = fixes * interval_s / 86_400 / 20
    result = run(20, days, "none", PLAIN, config, gps, herd=STILL, record="fixes")
    table = result.fixes.eval("east = fix_x_m - x_m").eval("north = fix_y_m - y_m")
    return result, table.assign(error=np.hypot(table["east"], table["north"]))


@pytest.mark.parametrize(("cows", "days"), [(300, 3), (20_000, 0.01)])
def test_cows_walk_five_and_a_half_km_a_day_from_the_first_minute(cows, days):
    expected_m = 86_400 * (0.6 * 20 * 0.08 + 0.15 * 3 * 0.7) / (0.6 * 20 + 0.15 * 3 + 0.25 * 30)
    assert run(cows, days, "none").per_cow_day["walked_m"] == pytest.approx(expected_m, rel=0.025)


def test_time_budget_and_step_length():
    steps = legs(run(100, 2, "none", PLAIN, record="tracks"))
    share = steps.groupby(steps["speed"].round(3))["time_s"].sum() / steps["time_s"].sum()
    assert share.to_dict() == pytest.approx(
        {0: 7.5 / 19.95, 0.08: 12 / 19.95, 0.7: 0.45 / 19.95}, rel=0.07
    )
    assert steps.query("speed > 0")["time_s"].max() == 10


@pytest.mark.parametrize("pull", [0, 0.15, 1])
def test_headings_settle_to_a_von_mises_law(pull):
    herd = HerdModel(pull_x_m=4e5, pull_y_m=0)
    result = run(150, 1, "none", PLAIN, pull=pull, herd=herd, record="tracks")
    steps = legs(result).query("0 < speed < 1")
    at = result.tracks.loc[steps.index]
    off_course = np.arctan2(steps["y_m"], steps["x_m"]) - np.arctan2(-at["y_m"], 4e5 - at["x_m"])
    assert np.cos(off_course).mean() == pytest.approx(special.i1(pull) / special.i0(pull), abs=0.02)


def test_cows_start_spread_over_the_paddock_and_clear_of_the_fence():
    square = Fence([(0, 0), (250, 0), (250, 250), (0, 250)])
    starts = run(4000, 0.001, "none", square, record="tracks").tracks.query("time_s == 0")
    counts = np.histogram2d(starts["x_m"], starts["y_m"], 2, [[24.99, 225.01]] * 2)[0]
    assert counts.sum() == 4000
    assert np.abs(counts - 1000).max() < 100


@pytest.mark.parametrize("interval_s", [2, 45.5, 104.4])
def test_gps_error_is_ar1_for_any_gap(interval_s):
    _, fixes = fixes_every(interval_s, GpsModel(outlier_fraction=0))
    assert fixes["error"].quantile([0.5, 0.95]).tolist() == pytest.approx([2.5, 5.2], rel=0.03)
    assert fixes["east"].autocorr() == pytest.approx(np.exp(-interval_s / 60), abs=0.01)
    assert abs(fixes["east"].corr(fixes["north"])) < 0.04


def test_outliers_and_reported_accuracy():
    _, fixes = fixes_every(60)
    outliers, good = fixes.query("accuracy_m == 15"), fixes.query("accuracy_m < 15")
    assert len(outliers) / len(fixes) == pytest.approx(0.02, rel=0.06)
    assert outliers["east"].std() == pytest.approx(np.hypot(12, 2.12), rel=0.04)
    assert outliers["rejected"].all()
    assert good["accuracy_m"].quantile([0, 0.5, 0.8413]).tolist() == pytest.approx(
        [1.5, 3, 4], abs=0.02
    )
    assert abs(good["accuracy_m"].corr(good["error"])) < 0.01


def test_accuracy_can_follow_the_true_error():
    _, fixes = fixes_every(60, GpsModel(accuracy_coupling=1), fixes=5000)
    np.testing.assert_allclose(fixes["accuracy_m"], fixes["error"].clip(lower=1.5), atol=0.02)


def test_close_fixes_cost_tracking_and_a_fix_after_sleep_costs_a_start():
    close, _ = fixes_every(1, fixes=20_000)
    assert (close.usage.gps_cyclic_s, close.usage.gps_acquiring_s) == pytest.approx((86_400, 0))
    apart, _ = fixes_every(60, fixes=20_000)
    assert (apart.usage.gps_cyclic_s, apart.usage.gps_acquiring_s) == pytest.approx((0, 2 * 1440))


def test_a_fix_after_sleep_can_be_slower_and_worse():
    gps = GpsModel(wake_delay_s=4, wake_sigma_m=5, outlier_fraction=0)
    result, slept = fixes_every(60, gps, fixes=40_000)
    assert set(slept.groupby("animal")["time_s"].diff().dropna()) == {64}
    assert slept["east"].std() == pytest.approx(np.hypot(5, 2.12), rel=0.03)
    assert result.usage.gps_acquiring_s == pytest.approx(86_400 * 6 / 64, rel=0.01)
    _, awake = fixes_every(5, gps)
    assert awake["east"].std() == pytest.approx(2.12, rel=0.03)


def test_failed_fixes_cost_energy_and_give_nothing():
    result = run(5, 0.2, "trained", gps=GpsModel(failure_fraction=1), record=True)
    assert (len(result.fixes), result.totals["cues"]) == (0, 0)
    assert result.per_cow_day["fixes"] == pytest.approx(43_200, rel=0.01)


def test_cows_respond_as_often_as_the_curve_says():
    events = run(600, 3, "naive", record="events").events
    cues, responses = (events.query(f"event == '{name}'") for name in ("cue", "responded"))
    bins = [0, 1, 10, 40, 100, 300]
    heard = np.histogram(cues["bursts_heard"], bins)[0]
    p = 0.08 + 0.27 * np.exp(-cues["bursts_heard"] / 40)
    expected = np.histogram(cues["bursts_heard"], bins, weights=p)[0]
    z = (np.histogram(responses["bursts_heard"], bins)[0] - expected) / np.sqrt(
        expected * (1 - expected / heard)
    )
    assert np.abs(z).max() < 3.5


def test_a_response_is_18_metres_toward_the_interior():
    result = run(10, 1, lambda n: 1.0, record=True)
    tracks = result.tracks.assign(
        depth=result.fence.distance_m(result.tracks["x_m"], result.tracks["y_m"])
    )
    retreats = legs(result).query("time_s == 30 and 0 < speed < 1")
    assert len(retreats) > 0.8 * result.totals["cues"] > 50
    np.testing.assert_allclose(retreats["speed"], 0.6)
    assert tracks["depth"].diff()[retreats.index].median() == pytest.approx(18, abs=0.1)


def test_any_function_of_n_will_do():
    by_hand = run(5, 1, lambda n: 0.08 + 0.27 * np.exp(-n / 40))
    assert by_hand.totals == run(5, 1, "naive").totals
    first_three = run(5, 30, lambda n: float(n < 3), power=PowerModel(replace_after_s=0))
    assert first_three.totals["responses"] == 15
    assert first_three.by_cow["cues"].max() > 2500  # beyond the first table of p(n)


def test_a_herd_can_start_used_to_the_cue():
    jaded = Response(p_initial=1, p_asymptote=0, tau_bursts=5, bursts_heard=500)
    assert run(5, 1, jaded).totals == run(5, 1, "none").totals


@pytest.mark.parametrize(
    ("response", "cause"),
    [(lambda n: 1.5, "n=0"), ("niave", "Did you mean naive"), (0.5, "function")],
)
def test_bad_responses_are_refused(response, cause):
    with pytest.raises(InputError, match=cause):
        run(1, 0.1, response)
