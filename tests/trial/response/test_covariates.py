"""Covariates, against their truth and against R's lme4."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import special
from typer.testing import CliRunner

import herdtag
from benchmarks.trials import START, draw_trial
from herdtag.cli import app
from herdtag.errors import InputError

BREEDS = {"Angus": 0.0, "Hereford": 0.8, "Jersey": -0.5}
PER_YEAR = -0.12

GLMER = """
fit <- lme4::glmer(turned ~ breed + age + wind + (1 | animal), read.csv(commandArgs(TRUE)),
                   binomial, nAGQ = 25, control = lme4::glmerControl(optimizer = "bobyqa"))
cat(lme4::fixef(fit), sqrt(diag(as.matrix(vcov(fit)))), lme4::getME(fit, "theta"), logLik(fit),
    lme4::ranef(fit)$animal[, 1])
"""


def herd(cows, seed=0):
    age = np.random.default_rng(seed).integers(2, 10, cows)
    table = pd.DataFrame({"breed": np.resize(list(BREEDS), cows), "age": age})
    return table.assign(log_odds=table["breed"].map(BREEDS) + PER_YEAR * (age - 5))


def trial(cows=36):
    table = herd(cows)
    log = draw_trial("exponential", 0, cows=cows, days=7, log_odds=table["log_odds"].to_numpy())
    return log.join(table[["breed", "age"]].set_axis(log["animal"].unique()), on="animal")


def flat_log(table, bursts, seed):
    """Return a log with no chance turns, in which each cow hears `bursts(its log-odds)`."""
    rng = np.random.default_rng(seed)
    log_odds = table["log_odds"] + 0.6 * rng.normal(size=len(table))
    log = table.assign(log_odds=log_odds).rename_axis("animal").reset_index()
    log = log.loc[log.index.repeat(bursts(log_odds))].reset_index(drop=True)
    log["wind"] = rng.integers(0, 6, len(log))
    log["turned"] = 1 * (rng.random(len(log)) < special.expit(log["log_odds"] - 0.2 * log["wind"]))
    return log.assign(time=START + pd.to_timedelta(log.index, "min"))


def test_estimates_agree_with_glmer(tmp_path):
    has_lme4 = shutil.which("Rscript") and not subprocess.call(["Rscript", "-e", "library(lme4)"])
    if not has_lme4:
        pytest.skip("needs R and lme4")
    flat_log(herd(60), lambda _: 40, seed=1).to_csv(path := tmp_path / "log.csv")
    (script := tmp_path / "glmer.R").write_text(GLMER)
    numbers = np.array(subprocess.check_output(["Rscript", script, path]).split(), float)
    effects, errors, (sd, log_likelihood), offsets = np.split(numbers, [5, 10, 12])

    fit = herdtag.fit(path, shape="flat", p_chance=0, covariates="breed,age,wind")
    ours = fit.covariates
    np.testing.assert_allclose(ours["estimate"], effects[1:], atol=0.001)
    np.testing.assert_allclose((ours["high"] - ours["low"]) / 2 / 2.003, errors[1:], rtol=0.03)
    assert fit.animal_sd.estimate == pytest.approx(sd, abs=0.001)
    assert fit.shapes.loc["flat", "aic"] == pytest.approx(2 * 6 - 2 * log_likelihood, abs=0.01)
    log = pd.read_csv(path)
    average = [1, 1 / 3, 1 / 3, log["age"].mean(), log["wind"].mean()]
    assert special.logit(fit.p_constant.estimate) == pytest.approx(effects @ average, abs=0.001)
    by_animal = fit.selection.chosen.residuals.by_animal()["offset"].rename(index=int).sort_index()
    np.testing.assert_allclose(by_animal, offsets, atol=0.04)  # ours are means, and lme4's modes


@pytest.mark.proof
def test_breed_and_age_are_fitted_in_one_model(tmp_path):
    trial().to_csv(tmp_path / "log.csv")
    command = f"fit {tmp_path}/log.csv --covariate breed,age --out {tmp_path} --json"
    result = json.loads(CliRunner().invoke(app, command).stdout)
    effects = result["covariates"]
    named = [(each["covariate"], each["level"], each["reference"]) for each in effects]
    assert named == [
        ("breed", "Hereford", "Angus"),
        ("breed", "Jersey", "Angus"),
        ("age", None, None),
    ]
    for effect, truth in zip(effects, (0.8, -0.5, PER_YEAR), strict=True):
        assert effect["low"] < truth < effect["high"]
    assert (result["shape"], "groups" in result) == ("exponential", False)


def test_a_swept_herd_keeps_the_spread_that_covariates_explain():
    log = flat_log(herd(60), lambda _: 40, seed=2)
    plain, adjusted = (
        herdtag.fit(log, shape="flat", p_chance=0, covariates=names) for names in ("", "breed,age")
    )
    assert adjusted.animal_sd.estimate < 0.8 * plain.animal_sd.estimate
    assert adjusted.response.animal_sd == pytest.approx(plain.response.animal_sd, abs=0.03)
    assert "breed Jersey, against Angus" in adjusted.report()


def test_a_breed_keeps_its_effect_when_it_hears_more_for_responding_less():
    log = flat_log(herd(90), lambda log_odds: (60 * np.exp(-log_odds / 2)).astype(int), seed=3)
    effects = herdtag.fit(log, shape="flat", p_chance=0, covariates="breed,age,wind").covariates
    truth = [0.8, -0.5, PER_YEAR, -0.2]
    assert ((effects["low"] < truth) & (truth < effects["high"])).all()
    # Thirty cows a breed, with a spread of 0.6, give a difference of breeds to ±0.3.
    assert effects["high"][0] - effects["low"][0] == pytest.approx(0.62, abs=0.15)


def test_merging_ages_for_speed_hardly_changes_their_effect(monkeypatch):
    log = flat_log(herd(90), lambda log_odds: (60 * np.exp(-log_odds / 2)).astype(int), seed=5)
    options = {"shape": "flat", "p_chance": 0, "covariates": "breed,age,wind"}
    merged = herdtag.fit(log, **options).covariates["estimate"][2]
    monkeypatch.setattr("herdtag.trial.response.counts._MAX_BINS", 10**6)
    assert merged == pytest.approx(herdtag.fit(log, **options).covariates["estimate"][2], abs=0.012)


def test_a_covariate_with_many_values_is_binned_without_bias():
    log = flat_log(herd(30), lambda _: 200, seed=4)
    log["gusts"] = 1000 * log["wind"] + np.random.default_rng(0).random(len(log))
    exact, binned = (
        herdtag.fit(log, shape="flat", p_chance=0, covariates=name) for name in ("wind", "gusts")
    )
    assert len(binned.selection.best.likelihood.counts.n) < 3000
    per_wind = 1000 * binned.covariates["estimate"][0]
    assert per_wind == pytest.approx(exact.covariates["estimate"][0], abs=0.01)
    assert "per unit -0.000" in binned.report()


@pytest.mark.parametrize(
    ("cows", "names", "message"),
    [
        (15, "farm", "farm is A for every burst"),
        (15, "age,months", "age and months cannot be told apart"),
        (15, "name", "name has 15 levels"),
        (4, "breed,age", "4 animals are too few"),
    ],
)
def test_covariates_that_cannot_be_fitted_are_refused(cows, names, message):
    log = trial(cows)
    log = log.assign(farm="A", months=12 * log["age"], name="Old " + log["animal"])
    with pytest.raises(InputError, match=message):
        herdtag.fit(log, covariates=names)


def test_a_covariate_that_goes_with_the_herd_is_warned_of():
    log = trial(9)
    fit = herdtag.fit(log.assign(herd=log["breed"]), shape="flat", covariates="breed,age")
    assert [w[:33] for w in fit.warnings if "herd" in w] == ["All of a herd have the same breed"]
