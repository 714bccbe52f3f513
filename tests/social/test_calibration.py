"""Fitting a social herd, on tracks from the whole simulator and on real ones."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

from herdtag import InputError, read_tracks
from herdtag.cli import app
from herdtag.plots import plot_social_fit
from herdtag.preset_files import built_in_preset, read_preset
from herdtag.sim import Config, Fence, GpsModel, HerdModel, run
from herdtag.sim.clock import DAY_MS, MINUTE_MS
from herdtag.social import calibration
from herdtag.social.calibration.collars import Collars, select_herd, split_days
from herdtag.social.calibration.fit import SocialFit
from herdtag.social.calibration.statistics import HerdStatistics
from herdtag.trial.herd import localise_fixes
from herdtag.trial.herd.model import LoggerError
from herdtag.trial.herd.series import FixSeries

OPEN_RANGE = Fence([(-9e4, -9e4), (9e4, -9e4), (9e4, 9e4), (-9e4, 9e4)])
LASTING = HerdModel(clique_size=4, spacing_m=15, clique_spacing_m=80, night_activity=0.1)


def make_fixes(animals=4, days=6, interval_min=30):
    """Animals in a row, 10 m apart, that circle together."""
    local_ms = np.arange(0, days * DAY_MS, interval_min * MINUTE_MS)
    path_m = 100 * np.exp(1j * (local_ms / 1e7) ** 1.5)
    return pd.concat(
        pd.DataFrame(
            {"animal": f"cow{n}", "local_ms": local_ms, "x_m": path_m.real + 10 * n}
        ).assign(y_m=path_m.imag)
        for n in range(animals)
    ).reset_index(drop=True)


def simulate_tracks(herd, cows, days, seed):
    """Fixes from the engine and its own GPS model, 10 minutes apart."""
    config, gps = Config(near_interval_s=600, idle_interval_s=600), GpsModel(sigma_m=3)
    result = run(cows, days, "none", OPEN_RANGE, config, gps, 0, seed, herd=herd, record="fixes")
    fixes = result.fixes[result.fixes["time_s"] < days * 86_400]
    time = pd.Timestamp("2024-05-01") + pd.to_timedelta(fixes["time_s"], "s")
    return fixes[["animal"]].assign(time=time, x=fixes["fix_x_m"], y=fixes["fix_y_m"])


def test_the_measures_of_a_known_herd_ignore_a_gap_in_one_log():
    fixes = make_fixes()
    is_missed = (fixes["animal"] == "cow3") & (fixes["local_ms"] >= 3 * DAY_MS)
    collars = Collars(FixSeries.from_fixes(fixes[~is_missed]))
    herd = HerdStatistics(collars, collars.series.positions_m)
    assert herd.measures["nearest_m"] == pytest.approx(10, abs=0.01)
    assert herd.measures["close_share"] == pytest.approx((3 + 2) / (6 + 3), abs=0.01)
    assert herd.ties == pytest.approx(np.ones(6))
    assert herd.measures["activity_correlation"] == pytest.approx(1, abs=0.1)


def test_a_failed_collar_another_herd_and_transport_are_left_out():
    fixes = make_fixes(7, 8)
    fixes.loc[fixes["animal"].isin(["cow0", "cow1"]), "y_m"] += 5000
    fixes.loc[fixes["local_ms"] >= 7.5 * DAY_MS, "x_m"] += 20_000
    collars, notices = select_herd(
        fixes[(fixes["animal"] != "cow6") | (fixes["local_ms"] < DAY_MS)]
    )
    assert collars.animals == ["cow2", "cow3", "cow4", "cow5"]
    for notice, named in zip(notices, ["cow6", "cow0, cow1", "1970-01-08"], strict=True):
        assert f": {named}." in notice
    fitted, held_out, _ = split_days(collars)
    assert (list(fitted.days), list(held_out.days)) == ([0, 1, 2, 3], [4, 5, 6])


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ({"animals": 3}, "3 animals, and a social fit needs 4"),
        ({"days": 5}, "5 days, and a social fit needs 6"),
        ({"interval_min": 120}, "0 animals with fixes at most an hour apart"),
    ],
)
def test_too_little_data_is_refused(shape, cause):
    with pytest.raises(InputError, match=cause):
        select_herd(make_fixes(**shape))


def test_logs_that_do_not_overlap_are_refused():
    fixes = make_fixes()
    fixes.loc[fixes["animal"] == "cow0", "local_ms"] += 6 * DAY_MS
    with pytest.raises(InputError, match="logs overlap"):
        split_days(select_herd(fixes)[0])


@pytest.mark.proof
def test_large_fast_and_long_logs_are_cut_to_size():
    collars, notices = select_herd(make_fixes(42, 12, 1))
    fitted, held_out, unused = split_days(collars)
    assert (len(fitted.animals), fitted.series.interval_s) == (40, 300)
    assert (list(fitted.days), list(held_out.days)) == ([1, 2, 3, 4, 5], [6, 7, 8, 9, 10])
    assert "2 animals beyond the 40" in notices[0]
    assert "left out 2 more" in unused[0]


@pytest.mark.proof
def test_the_command_recovers_a_herd_that_regroups(tmp_path):
    truth = replace(LASTING, clique_size=3, regroup_h=12, synchrony=0.6)
    simulate_tracks(truth, 12, 12, seed=31).to_csv(path := tmp_path / "cows.csv", index=False)
    options = ["--utc-offset-h", "0", "--credit", "Ours", "--json", "--out", str(tmp_path)]
    result = json.loads(
        CliRunner().invoke(app, ["calibrate", "social", str(path), *options]).stdout
    )
    assert result["parameters"]["clique_size"]["estimate"] == 3
    for name in ("spacing_m", "clique_spacing_m", "regroup_h", "synchrony", "night_activity"):
        found = result["parameters"][name]
        assert found["low"] < getattr(truth, name) < found["high"], name
        assert found["estimate"] == pytest.approx(getattr(truth, name), rel=0.5), name
    for name in ("nearest_m", "pair_m", "near_share", "activity_correlation", "daily_km"):
        row = result["comparison"][name]
        assert row["model"] == pytest.approx(row["real"], rel=0.2), name
    assert result["held_out_days"] == ["2024-05-07", "2024-05-12"]
    assert Path(result["plot"]).read_bytes().startswith(b"\x89PNG")
    assert "# Data: Ours" in Path(result["preset"]).read_text()
    line = ["sim", "cows=6", "days=0.1", f"herd={result['preset']}", "--json"]
    assert CliRunner().invoke(app, line).exit_code == 0


@pytest.mark.proof
def test_cliques_that_last_are_recovered_as_lasting(tmp_path):
    fit = calibration.calibrate_social(simulate_tracks(LASTING, 8, 8, seed=32), utc_offset_h=0)
    assert fit.herd.clique_size == 4
    assert fit.herd.regroup_h > 200
    assert fit.herd.spacing_m == pytest.approx(LASTING.spacing_m, rel=0.5)
    assert HerdModel(**read_preset(fit.save(tmp_path / "ours.yaml"))) == fit.herd
    ax = Figure().subplots()
    plot_social_fit(fit, ax, panel="hours")
    assert ax.lines[0].get_ydata() == pytest.approx(fit.statistics["real"][0].hourly_m)
    with pytest.raises(InputError, match="no panel"):
        plot_social_fit(fit, panel="hour")


@pytest.mark.proof
def test_collars_that_never_move_are_refused():
    fixes = make_fixes(interval_min=60)
    still = fixes[["animal"]].assign(
        time=pd.to_datetime(fixes["local_ms"] + 20_000 * DAY_MS, unit="ms"), x=5, y=5
    )
    with pytest.raises(InputError, match="collars were worn"):
        calibration.calibrate_social(still, utc_offset_h=0)


@pytest.mark.proof
@pytest.mark.realdata
def test_the_preset_matches_bannock_on_days_that_it_never_saw(real_data):
    tracks = read_tracks([real_data / "tracks" / name for name in ("bannock", "bannock_more")])
    fixes, offset_h, _ = localise_fixes(tracks, "2017-12-20", "2018-01-18", None, None)
    fitted, held_out, _ = split_days(select_herd(fixes)[0])
    assert (len(held_out.animals), held_out.period) == (12, ("2018-01-04", "2018-01-18"))
    herd = HerdModel(**built_in_preset("herd", "range_social"))
    error = LoggerError(5.69, 358, 0.694)  # as the preset's fit printed it
    table = SocialFit(herd, error, pd.DataFrame(), 0, fitted, held_out, offset_h).comparison
    miss, assumed_miss = ((table[herd] / table["real"] - 1).abs() for herd in ("model", "assumed"))
    known_misses = ["nearest_90_m", "pair_m", "rhythm_ratio"]
    assert miss.drop([*known_misses, "tie_5_days"]).max() < 0.3
    assert miss[known_misses].max() < 0.8
    assert abs(table.loc["tie_5_days", "model"] - table.loc["tie_5_days", "real"]) < 0.1
    assert miss.median() < assumed_miss.median() / 3
