"""Calibrating a herd, on tracks from the whole simulator and on real ones."""

from dataclasses import replace
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

from herdtag.cli import app
from herdtag.errors import HerdtagWarning, InputError
from herdtag.plots.herd import plot_herd_fit
from herdtag.preset_files import read_preset
from herdtag.sim import Config, Fence, GpsModel, HerdModel, run
from herdtag.trial.herd import calibrate_herd
from herdtag.trial.herd.fit import compute_daily_km
from herdtag.trial.herd.model import PARAMETERS, LoggerError, build_herd_model
from herdtag.trial.herd.series import FixSeries

pytestmark = pytest.mark.proof

OPEN_RANGE = Fence([(-9e4, -9e4), (9e4, -9e4), (9e4, 9e4), (-9e4, 9e4)])
ASSUMED = {name: parameter.assumed for name, parameter in PARAMETERS.items()}
TRUTH = {
    "graze_speed_m_per_s": 0.13,
    "walk_speed_m_per_s": 1.0,
    "moving_share": 0.8,
    "walking_share": 0.08,
    "heading_memory_s": 400,
    "day_start_h": 4,
    "day_end_h": 20,
    "night_activity": 0.08,
    "error_sigma_m": 5,
}


def simulate_tracks(interval_s, cows, days, seed=1):
    """Fixes from the engine and its own GPS model. Local midnight is 07:00 UTC."""
    config = Config(near_interval_s=interval_s, idle_interval_s=interval_s)
    gps = GpsModel(sigma_m=TRUTH["error_sigma_m"])
    herd = build_herd_model(ASSUMED | TRUTH)
    fixes = run(
        cows, days, "none", OPEN_RANGE, config, gps, 0, seed, herd=herd, record="fixes"
    ).fixes
    columns = {
        "animal": "cow" + fixes["animal"].astype(str),
        "time": pd.Timestamp("2024-05-01 07:00Z") + pd.to_timedelta(fixes["time_s"], "s"),
        "x": fixes["fix_x_m"],
        "y": fixes["fix_y_m"],
    }
    return pd.DataFrame(columns)


def assert_recovered(parameters):
    for name, true in TRUTH.items():
        found = parameters[name]
        assert found["status"] != "assumed", name
        width = found["high"] - found["low"]  # twice a 95% interval, as there are many to pass
        assert found["estimate"] == pytest.approx(true, abs=width, rel=0.03), name
        assert width < (0.3 if name == "night_activity" else 0.8 * true), name
    for name, tolerance in {"graze_speed_m_per_s": 0.06, "walk_speed_m_per_s": 0.25}.items():
        assert parameters[name]["estimate"] == pytest.approx(TRUTH[name], rel=tolerance)
    for name in ("day_start_h", "day_end_h"):
        assert parameters[name]["estimate"] == pytest.approx(TRUTH[name], abs=0.75)


def test_a_known_herd_is_recovered_from_noisy_fixes_two_minutes_apart():
    fixes = simulate_tracks(120, 2, 4)
    fixes["time"] = fixes["time"].dt.tz_convert("America/Phoenix").dt.tz_localize(None)
    fit = calibrate_herd(fixes, timezone="America/Phoenix")
    assert_recovered(fit.estimates.to_dict("index"))
    assert not fit.warnings
    true_km = (
        run(200, 2, "none", OPEN_RANGE, herd=build_herd_model(ASSUMED | TRUTH)).per_cow_day[
            "walked_m"
        ]
        / 1e3
    )
    assert fit.walked_km_per_day == pytest.approx(true_km, rel=0.1)


def test_a_timezone_gives_the_local_hour_of_tracks_in_metres(monkeypatch):
    monkeypatch.setattr("herdtag.trial.herd.estimation._MAX_DAYS", 2)
    fit = calibrate_herd(simulate_tracks(600, 1, 2), timezone="America/Phoenix")
    assert fit.utc_offset_h == -7
    assert not any("Ignored" in warning for warning in fit.warnings)


def test_what_sparse_fixes_cannot_fix_stays_assumed_and_a_wrong_clock_is_noticed(
    tmp_path, monkeypatch
):
    with pytest.warns(HerdtagWarning, match="most active from"):
        fit = calibrate_herd(simulate_tracks(3600, 2, 5), utc_offset_h=3)
    assert {"walk_s", "graze_s", "error_tau_s"} <= set(fit.with_status("assumed"))
    assert (fit.herd.walk_s, fit.herd.graze_s) == (HerdModel.walk_s, HerdModel.graze_s)
    assert fit.herd.day_start_h == pytest.approx(14, abs=1.5)

    preset = fit.save(tmp_path / "herd.yaml")
    assert "walk_s" not in read_preset(preset)
    assert HerdModel(**read_preset(preset)) == fit.herd
    figure = Figure()
    assert plot_herd_fit(fit, figure.subplots(), panel="hours") is figure

    monkeypatch.setattr("herdtag.trial.herd.calibrate_herd", lambda *_, **__: fit)
    printed = CliRunner().invoke(app, ["calibrate", "herd", "a.csv", "--out", str(tmp_path)]).stdout
    assert f"cannot fix {', '.join(fit.with_status('assumed'))}." in printed
    assert "herd-2.yaml" in printed


def test_assuming_everything_gives_the_default_herd():
    assert build_herd_model(ASSUMED) == HerdModel()


def test_hours_with_only_stray_steps_are_not_drawn(monkeypatch):
    monkeypatch.setattr("herdtag.trial.herd.estimation._MAX_DAYS", 2)
    fixes = simulate_tracks(600, 1, 20)[::12]
    fixes = fixes.drop(fixes.index[50])  # the step across it has its middle in another hour
    fit = calibrate_herd(fixes, utc_offset_h=-6.5)
    assert fit.steps["hour"].nunique() > 12
    assert len(plot_herd_fit(fit, panel="hours").axes[0].lines[0].get_xdata()) == 12


def test_a_series_thins_fixes_and_takes_no_step_across_a_gap_or_between_animals():
    seconds = np.r_[0:86_400:10, 40 * 86_400 : 40 * 86_400 + 3600 : 10]
    one = pd.DataFrame({"local_ms": 1000 * seconds, "x_m": seconds / 10, "y_m": 0.0})
    series = FixSeries.from_fixes(
        pd.concat([one.assign(animal="a"), one.assign(animal="b", y_m=1e3)])
    )
    steps = series.steps(series.positions_m)
    assert (series.interval_s, steps["step_m"].max()) == (60, 6)
    assert compute_daily_km(steps).tolist() == pytest.approx([8.64, 8.64])
    assert series.clock_ms[-1] < 4 * 86_400_000
    assert (series.clock_ms % 86_400_000 == series.fixes["local_ms"] % 86_400_000).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start": "1 May"}, "start='1 May' is not a date"),
        ({"start": "2025-01-01"}, "after 2025-01-01. The tracks run from 2024-05-01 to 2024-05-02"),
        ({"hold_out": "cow"}, "matches 2 animals .* cow0, cow1"),
        ({"hold_out": "Daisy"}, "hold_out='Daisy' matches no animals"),
        ({"hold_out": ["cow0", "cow1"]}, "every animal"),
        ({"utc_offset_h": 60}, "`utc_offset_h` must be from -14 to 14"),
        ({}, r"only \d+ steps to fit"),
    ],
)
def test_bad_choices_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        calibrate_herd(simulate_tracks(3600, 2, 1), **options)


@pytest.mark.realdata
def test_the_range_preset_matches_bannock_cows_that_it_never_saw(real_data, monkeypatch):
    monkeypatch.setattr("herdtag.trial.herd.estimation._MAX_DAYS", 12)  # a quick, rougher refit
    fit = calibrate_herd(
        real_data / "tracks" / "bannock",
        start="2017-12-20",
        end="2018-01-16",
        hold_out=["101", "104", "106", "108"],
    )
    shipped = read_preset(Path(str(resources.files("herdtag.conf"))) / "herd" / "range.yaml")
    for name in shipped.keys() & set(fit.estimates.dropna().index):
        assert fit.estimates.loc[name, "low"] <= shipped[name] <= fit.estimates.loc[name, "high"]

    fit = replace(fit, herd=HerdModel(**shipped), error=LoggerError(4.96, 319, 0.747))
    ratio = fit.comparison.xs("model", axis=1, level=1) / fit.comparison.xs("data", axis=1, level=1)
    on_the_range = ratio.filter(regex="_104_|_106_", axis=0)
    assert on_the_range["daily_km"].between(0.85, 1.15).all()
    assert on_the_range.stack().between(0.75, 1.25).all()
    assert ratio.filter(regex="_101_|_108_", axis=0)["daily_km"].between(1.2, 1.6).all()
