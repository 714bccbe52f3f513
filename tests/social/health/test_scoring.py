"""Whole records, of invented herds and of real ones."""

import numpy as np
import pandas as pd
import pytest

import herdtag
from benchmarks import barns
from herdtag.social.fixes import add_tracks, to_unix_s
from herdtag.social.health import SENSORS, HealthModel, Monitor
from herdtag.tasks.health_simulation import simulate_reports
from tests.social.health.herds import after, at, make_readings, make_tracks, slow_down

pytestmark = pytest.mark.proof

XY = ["x_m", "y_m"]


def alerts_of(scores):
    return scores.alerts[scores.alerts["level"] == "alert"]


def test_a_slow_cow_is_alerted_and_explained():
    (alert,) = alerts_of(herdtag.score_health(slow_down(make_tracks(), 4.25))).itertuples()
    assert (alert.animal, alert.suspected) == ("c0", "lame")
    assert at(4.25) < alert.time < at(5.25)
    assert "covers less ground than the cow's own baseline over" in alert.reasons


def test_a_herd_whose_days_differ_widely_stays_quiet():
    # About six of these 140 cow-days are at under half the pace, by chance.
    assert herdtag.score_health(make_tracks(cows=10, days=14, day_to_day=0.4)).count() <= 2


def test_a_slow_day_for_the_whole_herd_is_no_alert():
    tracks = make_tracks()
    for animal in tracks["animal"].unique():
        rows = after(tracks, 4.25, animal)
        tracks.loc[rows, XY] = 0.25 * tracks.loc[rows, XY] + 0.75 * tracks.loc[rows, XY].iloc[0]
    assert herdtag.score_health(tracks).count() == 0


@pytest.mark.parametrize(
    ("error_m", "day"), [(0, 4.25), (0, 4.6), (2, 4.25), (1, 4.5), (3, 4.4), (8, 4.9)]
)
def test_a_dropped_collar_is_reported_as_that(error_m, day):
    tracks = make_tracks()
    rows = after(tracks, day)
    errors_m = np.random.default_rng(0).normal(0, error_m, (rows.sum(), 2))
    tracks.loc[rows, XY] = tracks.loc[rows, XY].iloc[0].to_numpy() + errors_m
    scores = herdtag.score_health(tracks)
    (spell,) = scores.collars.itertuples()
    assert (spell.animal, spell.state, scores.count()) == ("c0", "still", 0)
    assert spell.time < at(day + 1)
    assert scores.unscored_cow_days["collar lying still"] > 0


def test_a_dropped_tags_sensors_are_no_illness():
    fixes, readings, _ = simulate_reports("cows=12 days=2 health.case_fraction=0 seed=5")
    placed, read = (after(each, 1.3, "simulated-1") for each in (fixes, readings))
    fixes.loc[placed, XY] = fixes.loc[placed, XY].iloc[0].to_numpy()
    readings.loc[read, ["activity_mg", "rumination_min", "mean_temperature_c"]] = 2, 0, 15
    for tracks in (fixes, None):
        scores = herdtag.score_health(tracks, readings)
        assert scores.collars[["animal", "state"]].to_numpy().tolist() == [["simulated-1", "still"]]
        assert scores.count() == 0


def test_a_ride_to_a_pen_is_reported_as_that_and_a_wild_fix_is_not():
    tracks = slow_down(make_tracks(days=7), 4.5)
    rows = after(tracks, 4.5)
    tracks.loc[rows, "x_m"] += np.minimum(np.arange(rows.sum()), 6) * 8000
    tracks.loc[tracks.index[after(tracks, 4, "c1")][:2], "x_m"] += 4000
    scores = herdtag.score_health(tracks)
    (spell,) = scores.collars.itertuples()
    assert (spell.animal, spell.state, scores.count()) == ("c0", "transport", 0)
    assert at(4.5) < spell.time < spell.until < at(4.65)


@pytest.mark.parametrize("interval_h", [1, 2])
@pytest.mark.parametrize(("factor", "condition"), [(0.45, "ill"), (2.5, "oestrus")])
def test_readings_alone_find_a_change_in_activity(interval_h, factor, condition):
    readings = make_readings(interval_h=interval_h)
    readings.loc[after(readings, 6), "activity_mg"] *= factor
    scores = herdtag.score_health(readings=readings)
    alerts = alerts_of(scores)
    assert set(alerts["animal"]) == {"c0"}
    assert at(6) < alerts["time"].iloc[0] < at(7)
    assert alerts["suspected"].iloc[0] in {condition, condition.replace("ill", "lame")}
    assert (scores.sources, scores.scored_cow_days) == (("activity",), pytest.approx(64, abs=1))


def test_a_stuck_sensor_is_reported_as_a_still_collar():
    readings = make_readings()
    readings.loc[after(readings, 6), "activity_mg"] = 15
    scores = herdtag.score_health(readings=readings)
    assert (scores.collars["state"].tolist(), scores.count()) == (["still"], 0)


@pytest.mark.parametrize("interval_h", [1, 2])
def test_sparse_readings_beside_tracks_find_a_case_and_a_dropped_tag(interval_h):
    tracks, readings = make_tracks(days=7), make_readings(6, 7, interval_h=interval_h)
    readings.loc[after(readings, 5), "activity_mg"] *= 0.45
    placed, read = (after(each, 4.3, "c1") for each in (tracks, readings))
    rng = np.random.default_rng(0)
    tracks.loc[placed, XY] = tracks.loc[placed, XY].iloc[0].to_numpy() + rng.normal(
        0, 3, (placed.sum(), 2)
    )
    readings.loc[read, "activity_mg"] = rng.uniform(1, 2.5, read.sum())
    scores = herdtag.score_health(tracks, readings)
    assert alerts_of(scores)["animal"].tolist() == ["c0"]
    assert scores.collars[["animal", "state"]].to_numpy().tolist() == [["c1", "still"]]


@pytest.mark.parametrize("has_tracks", [True, False])
def test_a_cow_whose_accelerometer_has_failed_is_still_watched(has_tracks):
    fixes, readings, _ = simulate_reports("cows=12 days=2 health.case_fraction=0 seed=5")
    readings.loc[after(readings, 0.5, "simulated-1"), "activity_mg"] = 0
    readings.loc[after(readings, 1.5, "simulated-1"), "mean_temperature_c"] += 2
    scores = herdtag.score_health(fixes if has_tracks else None, readings)
    assert scores.collars.empty
    assert set(alerts_of(scores)["animal"]) == {"simulated-1"}
    assert alerts_of(scores)["time"].min() > at(1.5)


def test_an_unbroken_case_is_one_alert():
    assert herdtag.score_health(slow_down(make_tracks(days=8), 5.25)).count() == 1


def test_a_still_collar_stays_so_through_a_silence():
    tracks = make_tracks(days=9)
    tracks.loc[after(tracks, 3), XY] = tracks.loc[after(tracks, 3), XY].iloc[0].to_numpy()
    (spell,) = herdtag.score_health(
        tracks[~after(tracks, 4.5) | after(tracks, 7.5)]
    ).collars.itertuples()
    assert spell.until is pd.NaT


def test_days_of_a_live_herd_are_scored_as_its_file_is():
    tracks = slow_down(make_tracks(days=5), 4.25).sort_values("time")

    def follow(batches):
        monitor, ticks = Monitor(fix_interval_s=600, ignoring=SENSORS), []
        monitor.tracker.number(sorted(tracks["animal"].unique()))
        for part in np.array_split(np.arange(len(tracks)), batches):
            add_tracks(monitor.tracker, tracks.iloc[part])
            ticks += monitor.ticks_until(to_unix_s(tracks.iloc[part])[-1])
        return np.array([(now.score, now.level, now.collar) for now in ticks])

    whole = follow(1)
    assert whole[-1, 1, 0] == 2
    np.testing.assert_array_equal(follow(300), whole)


@pytest.fixture(scope="module")
def bannock(real_data):
    return herdtag.read_tracks([real_data / "tracks/bannock", real_data / "tracks/bannock_more"])


@pytest.mark.realdata
def test_real_cows_and_days_that_were_held_out_meet_the_targets(bannock):
    result = herdtag.backtest_health(bannock, cases=40, jobs=1)
    trained = HealthModel.load().daily.training
    assert not set(result.animals) & set(trained["animals"])
    assert result.cases["time"].min() > pd.Timestamp(trained["end"])
    assert result.cow_days > 150
    assert result.alerts_per_cow_day["estimate"] <= 0.01
    assert result.summary()["alerted_fraction"].iloc[0] >= 0.8


@pytest.mark.realdata
def test_real_collars_in_trucks_and_sheds_are_no_illness(bannock):
    scores = herdtag.score_health(bannock)
    assert scores.per_cow_day() <= 0.01
    rides = scores.collars[scores.collars["state"] == "transport"]
    assert rides["animal"].nunique() >= 16
    assert not rides["time"].between("2017-12-14", "2018-01-17").any()


@pytest.mark.realdata
def test_a_real_barn_is_quiet_on_its_control_days(real_data):
    days = barns.score_days(real_data / "health/inrae_3.csv")
    assert days.loc[days["label"] == "control", "rises"].mean() <= 0.02
    assert barns.compute_auc(days, "oestrus").estimate > 0.5
