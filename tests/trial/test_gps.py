"""Calibrating GPS: on simulated logs whose truth is known, and on real ones."""

from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from herdtag.errors import HerdtagWarning, InputError
from herdtag.plots import plot_gps_autocorrelation, plot_gps_fit
from herdtag.preset_files import read_preset
from herdtag.sim import Config, GpsModel, HerdModel, run
from herdtag.trial.gps import calibrate_gps

mpl.use("Agg")

PRESETS = Path(__file__).parents[2] / "conf" / "gps"
TRUTH = GpsModel(sigma_m=2, tail=0.3, tau_s=20, wake_sigma_m=7, wake_tail=0.1, outlier_fraction=0)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def stationary_log(interval_s, fixes, gps=TRUTH):
    """Return what the engine's receiver logs on a cow who never moves."""
    config = Config(near_interval_s=interval_s, idle_interval_s=interval_s)
    still = HerdModel(graze_chance=0, walk_chance=0)
    days = fixes * interval_s / 86_400
    log = run(1, days, "none", None, config, gps, herd=still, record="fixes").fixes
    return pd.DataFrame({"time_s": log["time_s"], "x": log["fix_x_m"], "y": log["fix_y_m"]})


def write_log(table, name="log.csv"):
    table.round(2).to_csv(name, index=False)
    return name


def station_errors():
    sigma_m = np.repeat([[2], [5]], 3000, axis=0)
    errors = pd.DataFrame(
        np.random.default_rng(1).normal(0, sigma_m, (6000, 2)), None, ["dE", "dN"]
    )
    return errors.assign(station=np.repeat(["1-open", "2-open", "3-wood", "4-wood"], 1500))


def test_known_parameters_come_back():
    awake = stationary_log(2, 60_000).sample(
        frac=0.7, random_state=1
    )  # with holes, and out of order
    fit = calibrate_gps([write_log(awake), write_log(stationary_log(60, 20_000), "slept.csv")])
    for key in ("sigma_m", "tau_s", "wake_sigma_m"):
        assert fit.fitted[key] == pytest.approx(getattr(TRUTH, key), rel=0.07)
    for key in ("tail", "wake_tail"):
        assert fit.fitted[key] == pytest.approx(getattr(TRUTH, key), abs=0.04)
    assert (fit.fitted["wake_delay_s"], fit.warnings) == (0, [])


def test_the_delay_is_how_far_the_usual_gap_is_above_the_shortest():
    log = stationary_log(60, 1000)
    log["time_s"] = (60 + np.random.default_rng(1).choice([0, 7, 7, 20], len(log))).cumsum()
    assert calibrate_gps(write_log(log)).model.wake_delay_s == 7


def test_the_model_stays_awake_through_the_gaps_that_the_logger_did():
    awake = write_log(stationary_log(5, 2000, GpsModel()))
    assert (
        calibrate_gps([awake, write_log(stationary_log(60, 500), "slept.csv")]).assumed[
            "hot_start_s"
        ]
        == 5
    )


def test_fixes_too_far_apart_do_not_give_a_correlation_time():
    assert calibrate_gps(write_log(stationary_log(600, 1000))).assumed["tau_s"] == 60


def test_a_short_log_is_warned_of():
    with pytest.warns(HerdtagWarning, match="Log for longer"):
        calibrate_gps(write_log(stationary_log(1, 600, GpsModel(tau_s=600, outlier_fraction=0))))


def test_a_tail_that_the_model_misses_is_warned_of():
    errors = station_errors()
    errors.loc[::50, "dE"] = 200
    with pytest.warns(HerdtagWarning, match="99th percentile"):
        calibrate_gps(write_log(errors))


def test_a_table_keeps_its_bias_and_may_have_times():
    log = stationary_log(1, 6000, GpsModel(tau_s=4, outlier_fraction=0))
    errors = log.assign(dx=log["x"] - log["x"].mean(), dy=log["y"] - log["y"].mean())
    assert calibrate_gps(write_log(errors)).fitted["tau_s"] == pytest.approx(4, rel=0.15)
    with pytest.warns(HerdtagWarning, match="No tail gives both"):
        fit = calibrate_gps(write_log(errors.assign(dx=errors["dx"] + 30)))
    assert fit.comparison["data_median_m"].item() == pytest.approx(30, abs=0.5)
    with pytest.warns(HerdtagWarning, match="Left out the times"):
        assert not calibrate_gps(write_log(pd.concat([errors[:100]] * 2))).logs


def test_plots():
    fit = calibrate_gps(
        [write_log(stationary_log(1, 2000)), write_log(stationary_log(60, 200), "slept.csv")]
    )
    assert [len(ax.get_legend().texts) for ax in plot_gps_fit(fit).axes] == [4, 4]
    figure, (left, right) = plt.subplots(1, 2)
    assert plot_gps_fit(fit, left) is plot_gps_autocorrelation(fit, right) is figure
    with pytest.raises(InputError, match="no times"):
        plot_gps_autocorrelation(calibrate_gps(write_log(station_errors())))


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("preset", "source", "select", "data_m"),
    [
        ("collar_open", "collar_errors.csv", "*O", [[3.04, 7.61]]),
        ("collar_canopy", "collar_errors.csv", "*C", [[5.31, 11.98]]),
        (
            "duty_cycled",
            "stationary",
            ["*_1s_*", "*_30s_*", "*_60s_*", "*_300s_*"],
            [[1.34, 6.84], [11.7, 53.4]],
        ),
    ],
)
def test_presets_reproduce_their_data(real_data, preset, source, select, data_m):
    fit = calibrate_gps(real_data / "gps" / source, select=select)
    gps = GpsModel(**read_preset(PRESETS / f"{preset}.yaml"))
    assert gps == fit.model
    np.testing.assert_allclose(fit.comparison[["data_median_m", "data_p95_m"]], data_m, rtol=0.01)

    # The tightest is the 95th percentile when tracking: about 7% low, and 3% either way by seed.
    fixes = run(100, 2, gps=gps, seed=101, record="fixes").fixes
    slept = fixes.groupby("animal")["time_s"].diff() > gps.hot_start_s + gps.wake_delay_s
    error_m = np.hypot(fixes.eval("fix_x_m - x_m"), fixes.eval("fix_y_m - y_m"))
    accepted = error_m[~fixes["rejected"]]
    regimes = [accepted[~slept], accepted[slept]] if len(data_m) > 1 else [accepted]
    np.testing.assert_allclose([each.quantile([0.5, 0.95]) for each in regimes], data_m, rtol=0.1)


def test_a_folder_is_read_as_its_files_are():
    Path("survey").mkdir()
    table = write_log(station_errors(), "survey/errors.csv")
    assert calibrate_gps("survey").model == calibrate_gps(table).model
