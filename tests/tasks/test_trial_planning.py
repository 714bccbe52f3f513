"""Trials through the real controller and GPS error."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special

import herdtag
from herdtag.jit import source_digest
from herdtag.sim import Response, run
from herdtag.tasks.trial_planning import TrialTask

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


@pytest.mark.parametrize("name", ["tasks/trial_planning.py", "trial/response/likelihood.py"])
def test_an_edit_to_the_task_or_the_fit_changes_the_model_version(name, monkeypatch):
    version, read_bytes = TrialTask().model_version, Path.read_bytes
    monkeypatch.setattr("herdtag.tasks.trial_planning.source_digest", source_digest.__wrapped__)
    assert TrialTask().model_version == version
    monkeypatch.setattr(Path, "read_bytes", lambda path: read_bytes(path) + b"#" * path.match(name))
    assert TrialTask().model_version != version
