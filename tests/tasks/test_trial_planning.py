"""Trials through the real controller and GPS error."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special

import herdtag
from herdtag.errors import InputError
from herdtag.jit import source_digest
from herdtag.sim import Response, run
from herdtag.tasks.trial_planning import designs, plan_designs
from herdtag.tasks.trial_planning.task import TrialTask

FULL_SIZE = ["cows=40", "days=14", "controller.sham_fraction=0.25", "seed=range(0,100)"]


@pytest.fixture(scope="module")
def trial():
    return herdtag.simulate_trial(["days=5", "controller.sham_fraction=0.3"])


def test_the_log_is_what_the_tags_did(trial):
    log, totals = trial.log, trial.result.totals
    assert (len(log), log["sham"].sum()) == (totals["cues"] + totals["shams"], totals["shams"])
    real = ~log["sham"]
    assert (log["n"] == real.groupby(log["animal"]).cumsum() - real).all()
    assert log["turned"].isna().mean() == pytest.approx(0.02, abs=0.005)  # rejected fixes
    assert log.groupby("animal")["time"].diff().min() >= pd.Timedelta(seconds=5)
    assert trial.p_detect > 0.99


def test_whole_episodes_are_shams_at_the_rate_set(trial):
    episodes = trial.log.groupby(["animal", "episode"])["sham"].agg(["mean", "size"])
    assert set(episodes["mean"]) == {0, 1}
    assert episodes["size"].max() == 6
    assert episodes["mean"].mean() == pytest.approx(0.3, abs=0.02)
    assert abs(episodes["mean"].autocorr()) < 0.04


def test_a_saved_log_fits_as_the_table_does(trial, tmp_path):
    saved = herdtag.fit(trial.save(tmp_path / "trial.csv"))
    assert saved.as_dict() == herdtag.fit(trial.log).as_dict()
    assert saved.habituates
    assert saved.simulated
    assert saved.p_asymptote.low <= 0.08 <= saved.p_asymptote.high


def test_cows_differ_by_the_spread_set():
    by_cow = run(300, 8, Response(p_initial=0.5, p_asymptote=0.5, animal_sd=0.8)).by_cow
    log_odds = special.logit(by_cow["responses"] / by_cow["cues"])
    assert (np.median(log_odds), log_odds.std()) == pytest.approx((0, 0.8), abs=0.12)


@pytest.mark.proof
def test_intervals_cover_the_true_curve():
    means = herdtag.plan_trial(["response=naive", *FULL_SIZE]).mean("seed")
    assert means["failed"] == 0
    for name in ("p_initial", "p_asymptote", "tau_bursts"):
        assert means[f"{name}_covered"] >= 0.88
    assert abs(means["p_initial_error"]) < 0.03
    assert abs(means["p_asymptote_error"]) < 0.03


@pytest.mark.proof
def test_cows_that_differ_are_seldom_taken_to_habituate():
    flat = ["response.p_initial=0.25", "response.p_asymptote=0.25", "response.animal_sd=1.2"]
    means = herdtag.plan_trial([*flat, *FULL_SIZE]).mean("seed")
    assert means["failed"] == 0
    assert means["power"] <= 0.10


@pytest.mark.parametrize("name", ["trial_planning/task.py", "trial/response/likelihood.py"])
def test_an_edit_to_the_task_or_the_fit_changes_the_model_version(name, monkeypatch):
    version, read_bytes = TrialTask().model_version, Path.read_bytes
    monkeypatch.setattr(
        "herdtag.tasks.trial_planning.task.source_digest", source_digest.__wrapped__
    )
    assert TrialTask().model_version == version
    monkeypatch.setattr(Path, "read_bytes", lambda path: read_bytes(path) + b"x" * path.match(name))
    assert TrialTask().model_version != version


SMOOTH = ["response.table_n=[0,15,30,60]", "response.table_p=[0.6,0.6,0.2,0.3]"]


def score_one_trial(overrides, against=None):
    plan = plan_designs([*overrides, "controller.sham_fraction=0.25", "seed=0"], None, against)
    return plan.task.run(plan.setups[0], 0)


@pytest.mark.proof
@pytest.mark.parametrize("response", [["response=learning"], ["response=recovery"], SMOOTH])
def test_a_large_trial_of_any_shape_finds_its_own_curve(response):
    scores = score_one_trial([*response, "cows=60", "days=5"], against="exponential")
    assert (scores["power"], scores["shape_power"]) == (1, 1)
    for name in ("p_initial", "p_asymptote"):
        assert abs(scores[f"{name}_error"]) < scores[f"{name}_width"] < 0.4


def test_a_rival_shape_changes_no_other_outcome():
    size = ["cows=40", "days=3"]
    assert score_one_trial(size, "flat") == score_one_trial(size) | {"shape_power": 1}


@pytest.mark.parametrize(("days", "worn_off"), [(1, 0), (1.5, 1)])
def test_a_trial_of_one_day_holds_no_recovery(days, worn_off):
    assert score_one_trial(["response=recovery", "cows=2", f"days={days}"])["worn_off"] == worn_off


def test_a_trial_with_no_cues_has_no_power():
    scores = score_one_trial(["response=learning", "cows=1", "days=0.001"], "exponential")
    assert (scores["power"], scores["shape_power"], scores["p_initial_width"]) == (0, 0, 1)


@pytest.mark.parametrize(
    ("response", "against", "message"),
    [
        ("learning", "exponental", "not a shape. Did you mean"),
        ("learning", "learning", "cannot be ruled out"),
        ("naive", "recovery", "cannot be ruled out"),
    ],
)
def test_a_shape_that_no_trial_could_rule_out_is_refused(response, against, message):
    with pytest.raises(InputError, match=message):
        herdtag.plan_trial(f"response={response}", against=against)


def test_each_seed_takes_its_own_draw_of_a_fitted_response():
    draws = "response.draws=[[0.6,0.2,5,0],[0.3,0.4,5,0]]"
    size = ["cows=6", "days=0.5", "controller.sham_fraction=0.25", "seed=0,1"]
    plan = herdtag.plan_trial([draws, "response.stimulus=pulse", *size], jobs=1)
    assert plan["p_initial_true"].values.ravel().tolist() == [0.6, 0.3]
    assert "only 50% of the draws" in designs(plan)["advice"].item()
    assert "its own draw" in plan.attrs["caption"]
    assert "flatters" in plan.attrs["warnings"]


def test_a_plan_saved_before_shapes_is_still_judged_and_drawn():
    plan = herdtag.load(Path(__file__).parents[1] / "formats" / "trial-plan-v2.nc")
    table = designs(plan.sel({"controller.sham_fraction": 0.25}))
    assert table[table["smallest"]][["cows", "days"]].values.tolist() == [[40, 3]]
    assert table.dropna(subset="extrapolated_cows")[["cows", "days"]].values.tolist() == [[40, 1]]
    assert not table["smallest_extrapolated"].any()
    assert len(herdtag.plots.plot_trial_plan(plan).axes) == 3


def test_a_saved_plan_with_a_rival_shape_is_judged_and_drawn():
    plan = herdtag.load(Path(__file__).parents[1] / "formats" / "trial-plan-v3.nc")
    table = designs(plan)
    assert table[table["smallest_extrapolated"]][["cows", "days"]].values.tolist() == [[10, 4]]
    assert "rule out the exponential" in herdtag.plots.plot_trial_plan(plan).axes[3].get_title()


@pytest.mark.proof
def test_the_extrapolated_herd_is_enough_and_a_third_of_it_is_not():
    design = ["days=3", "controller.sham_fraction=0.25", "seed=range(0,8)"]
    cows = int(designs(herdtag.plan_trial(["cows=10", *design]))["extrapolated_cows"].item())
    checked = designs(herdtag.plan_trial([f"cows={cows // 3},{cows}", *design]))
    assert checked["enough"].tolist() == [False, True]
