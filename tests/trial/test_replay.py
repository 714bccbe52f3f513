"""Replay, against tracks worked out by hand, simulated cows whose truth is known, and real ones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely

import herdtag
from benchmarks import replay as benchmark
from herdtag.errors import InputError
from herdtag.sim import Fence, HerdModel
from herdtag.sim.scenario import Paddock
from herdtag.trial.herd.model import LoggerError, simulate_fixes
from herdtag.trial.herd.series import FixSeries
from herdtag.trial.replay.bridge import draw_legs, to_local_ms
from herdtag.trial.replay.frames import place_tracks
from herdtag.trial.replay.selection import select_runs

SQUARE = Fence([(-500, -500), (500, -500), (500, 500), (-500, 500)])
START = pd.Timestamp("2025-06-01", tz="UTC")
SEED = 52  # not the benchmark's


def track(minutes, x_m=10.0, animal="a"):
    columns = {"local_ms": 60_000 * np.asarray(minutes), "x_m": x_m, "y_m": 10.0}
    return pd.DataFrame({"animal": animal, **columns})


def dated(fixes):
    time = START + pd.to_timedelta(fixes["local_ms"], unit="ms")
    return fixes.drop(columns="local_ms").assign(time=time)


@pytest.fixture
def fence(tmp_path):
    return benchmark.write_square(tmp_path)


def test_time_that_is_left_out_is_accounted_for():
    minutes = np.r_[0:121:10, 300:601:10, 700:731:10]  # outages of 180 and 100, then a scrap of 30
    x_m = np.where((minutes >= 400) & (minutes <= 420), 1600.0, 10.0)  # away from 390 to 430
    series, left_out_days, _ = select_runs(track(minutes, x_m), SQUARE)
    left_out_min = {name: 1440 * days for name, days in left_out_days.items()}
    assert left_out_min == pytest.approx({"outage": 280, "far_from_fence": 40, "short_run": 30})
    spans = series.fixes.groupby("run")["local_ms"].agg(["min", "max"]) // 60_000
    assert spans.to_numpy().tolist() == [[0, 120], [300, 390], [430, 600]]


def test_a_ride_breaks_a_track_and_a_stray_fix_does_not():
    x_m = np.where(np.arange(201) <= 100, -400.0, 400.0)
    x_m[30] = 0
    series, left_out_days, notices = select_runs(track(range(201), x_m), SQUARE)
    assert left_out_days == pytest.approx({"vehicle": 1 / 1440})
    assert series.fixes.groupby("run").size().tolist() == [100, 100]
    assert "1 stray fix" in notices[0]


def test_sparse_and_absent_animals_are_named_and_left_out():
    fixes = [
        track(range(0, 600, 31)),  # a half-hourly logger that takes a minute to find its fix
        track(range(0, 600, 60), animal="hourly"),
        track(range(0, 600, 10), 600.0, "next door"),
    ]
    series, _, notices = select_runs(pd.concat(fixes), SQUARE)
    assert set(series.fixes["animal"]) == {"a"}
    assert "hourly" in notices[0]
    assert "next door" in notices[1]


@pytest.mark.parametrize(
    ("fixes", "cause"),
    [
        (track(range(0, 6000, 40)), "too sparse.* 40 minutes"),
        (track(range(0, 6000, 120)), "too sparse.* 120 minutes"),
        (track([m for m in range(6000) if m % 60 < 5]), "too sparse.* 56 minutes"),  # in bursts
        (track([0]), "two fixes"),
        (track([0, 10, 20]), "an hour of unbroken track"),
        (track(range(0, 600, 10), 3500.0), "nearest is 3.0 km away"),
    ],
)
def test_tracks_that_cannot_be_replayed_are_refused(fixes, cause):
    with pytest.raises(InputError, match=cause):
        select_runs(fixes, SQUARE)


def test_moments_on_a_path_get_back_the_time_between_runs():
    series = select_runs(track(np.r_[60:181:10, 600:721:10]), SQUARE).series
    local_ms = to_local_ms(series, 60_000.0 * np.array([0, 119, 120, 125, 240]))
    assert (local_ms / 60_000).tolist() == [60, 179, 600, 605, 720]


@pytest.mark.parametrize("frame", ["degrees", "projected", "plain metres"])
def test_tracks_land_where_they_are_in_the_fence(tmp_path, frame):
    """Fixes on a UTM square's corners must come out on the loaded fence's corners."""
    square = shapely.box(500_000, 4_500_000, 500_400, 4_500_300)
    (path := tmp_path / "utm.wkt").write_text(square.wkt)
    paddock = Paddock(file=str(path), crs="local" if frame == "plain metres" else "EPSG:32613")
    x_m, y_m = shapely.get_coordinates(square)[:4].T
    fixes = dated(track(range(0, 40, 10))).assign(x_m=x_m, y_m=y_m)
    if frame == "degrees":
        lon, lat = pyproj.Transformer.from_crs(32613, 4326, always_xy=True).transform(x_m, y_m)
        fixes = fixes[["animal", "time"]].assign(longitude=lon, latitude=lat)
    loaded, crs = paddock.load(), "EPSG:32613" if frame == "projected" else None
    placed = place_tracks(herdtag.read_tracks(fixes), paddock, loaded, crs).fixes
    corners = shapely.MultiPoint(shapely.get_coordinates(loaded.polygon))
    assert corners.hausdorff_distance(shapely.MultiPoint(placed[["x_m", "y_m"]].to_numpy())) < 0.1


@pytest.mark.proof
def test_a_drawn_path_is_unbroken_and_as_long_as_the_models_own():
    herd, error = HerdModel(), LoggerError(3.0, 1.0, 0.2)
    every_ms = np.arange(0, 20 * 86_400_000 + 1, 10_000)
    true_m = simulate_fixes(herd, error._replace(sigma_m=0), every_ms, SEED)
    noise_m = np.random.default_rng(SEED).normal(0, 3, (len(true_m[::90]), 2)) @ [1, 1j]
    fixes_m = true_m[::90] + noise_m
    fixes = track(every_ms[::90] // 60_000, fixes_m.real).assign(y_m=fixes_m.imag)
    legs = draw_legs(FixSeries.from_fixes(fixes), herd, error, SEED)

    starts_m = legs["x_m"] + 1j * legs["y_m"]
    lengths_ms = np.diff(legs["end_ms"], prepend=0)
    moves_m = (legs["east_m_per_ms"] + 1j * legs["north_m_per_ms"]) * lengths_ms
    assert np.abs(np.diff(starts_m) - moves_m[:-1]).max() < 1e-6
    at_fixes_m = starts_m[(legs["end_ms"] - lengths_ms) % 900_000 == 0]
    assert np.median(np.abs(at_fixes_m - true_m[:-1:90])) < 5
    walked_m = np.abs(np.diff(true_m)).sum()
    assert np.abs(moves_m).sum() == pytest.approx(walked_m, rel=0.05)
    assert np.abs(np.diff(fixes_m)).sum() < 0.9 * walked_m  # which straight lines are not


@pytest.mark.proof
def test_thinned_tracks_give_back_what_the_tags_truly_did(fence):
    controllers = ["standard", "predictive"]
    truths = [benchmark.simulate_truth([*fence, f"controller={n}"], SEED)[1] for n in controllers]
    fixes = benchmark.log_fixes(truths[0], 900, SEED)
    result = herdtag.replay(fixes, [*fence, "controller=standard,predictive", "seed=1,2"])
    assert result.summary["controller"].tolist() == controllers
    for truth, (_, row) in zip(truths, result.summary.iterrows(), strict=True):
        assert row["cow_days"] == pytest.approx(truth.cow_days, rel=0.01)
        mah = sum(truth.energy_mah_per_day.values())
        assert row["mah_per_day"] == pytest.approx(mah, rel=0.05)
        assert row["battery_days"] == pytest.approx(
            truth.scenario.power.battery_mah / mah, rel=0.05
        )
        for name, tolerance in {"fixes": 0.1, "cues": 0.2, "true_breaches": 0.2}.items():
            expected = pytest.approx(truth.per_cow_day[name], rel=tolerance)
            assert row[f"{name}_per_cow_day"] == expected, name


@pytest.mark.proof
def test_a_cow_that_walks_out_breaches_at_that_time_and_place(fence):
    minutes = np.r_[0:121:2, 600:841:2]
    x_m = np.interp(minutes, [720, 780], [380, 620])  # over the line at 12:30, after an outage
    result = herdtag.replay(dated(track(minutes, x_m)), [*fence, "herd=range"], utc_offset_h=2)
    assert (result.runs["true_breaches_per_cow_day"] * result.runs["cow_days"]).round().eq(1).all()
    assert result.summary["outside_fraction"][0] == pytest.approx(90 / 360, abs=0.01)
    (breach,) = result.events[result.events["event"] == "true_breach"].itertuples()
    assert abs(breach.time - START - pd.Timedelta(minutes=750)) < pd.Timedelta(minutes=4)
    assert (breach.x_m, breach.y_m) == pytest.approx((500, 10), abs=15)


@pytest.mark.proof
def test_results_depend_on_the_seed_but_not_on_workers_or_row_order(fence):
    minutes = np.arange(0, 600, 5)
    x_m = 480 + 20 * np.sin(minutes / 30)
    fixes = dated(pd.concat([track(minutes, x_m), track(minutes, -x_m, "b")]))
    overrides = [*fence, "herd=range", "seed=1,2"]
    runs = herdtag.replay(fixes, overrides, jobs=1).runs
    pd.testing.assert_frame_equal(herdtag.replay(fixes[::-1], overrides, jobs=2).runs, runs)
    assert runs["mah_per_day"].nunique() == 4


@pytest.mark.proof
def test_rows_that_cannot_be_read_are_reported(fence):
    fixes = dated(track(range(0, 200, 5))).astype({"x_m": object})
    fixes.loc[10:12, "x_m"] = "(58.9)"
    with pytest.warns(herdtag.HerdtagWarning, match="Dropped 3 rows"):
        herdtag.replay(fixes, [*fence, "herd=range", "seed=1"])


@pytest.mark.proof
def test_a_model_that_cannot_follow_the_tracks_is_refused(fence):
    minutes = np.arange(0, 600, 2)
    slow = ["herd.walk_speed_m_per_s=0.02", "herd.graze_speed_m_per_s=0.01", "seed=1"]
    x_m = np.interp(minutes % 60, [0, 20, 30, 50, 60], [-400, -400, 400, 400, -400])
    with pytest.raises(InputError, match="cannot follow"):
        herdtag.replay(dated(track(minutes, x_m)), [*fence, *slow])


@pytest.mark.proof
@pytest.mark.realdata
def test_real_cows_give_much_the_same_from_a_quarter_of_their_fixes(real_data, tmp_path):
    tracks, at = benchmark.load_pasture(tmp_path, "large")
    thinned = replace(
        tracks, fixes=tracks.fixes[tracks.fixes.groupby("animal").cumcount() % 4 == 1]
    )
    whole, quarter = (
        herdtag.replay(each, [at, "seed=1,2,3"], **benchmark.PERIOD).summary.iloc[0]
        for each in (tracks, thinned)
    )
    assert whole["cow_days"] == pytest.approx(4 * 28, rel=0.01)
    assert quarter["battery_days"] == pytest.approx(whole["battery_days"], rel=0.1)
    for name in ("cues_per_cow_day", "true_breaches_per_cow_day"):
        assert quarter[name] == pytest.approx(whole[name], rel=0.25)
