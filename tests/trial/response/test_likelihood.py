"""The likelihood against a sum over single bursts, and the fit's decisions at their edges."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from benchmarks.trials import START, draw_trial
from herdtag.readers.cue_logs import read_cue_log
from herdtag.trial.response.counts import Bursts, Recovery
from herdtag.trial.response.fitting import fit_bursts
from herdtag.trial.response.likelihood import CORRELATION, Likelihood, Model
from herdtag.trial.response.shapes import Exponential, Flat, Learning, Recovering, Smooth
from tests.trial.response.trials import draw_log

N = np.array([0, 5, 12, 80])
OFFSETS = np.linspace(-9, 9, 3001)
SD, RHO, MEAN_EXPOSURE, EFFECT, CHANCE, LINK = 1.1, -0.5, 0.3, 0.4, -1.2, -0.9
TRUTH = np.array([SD, RHO, MEAN_EXPOSURE, EFFECT, CHANCE, LINK, 0.6, 0.2, np.log(15)])
RELEASED = ("flat", "exponential")


def log_of(turned, bursts, n=N, sham=False):
    """Return a log with this many turns for each animal and n, out of `bursts`."""
    animal, column, place = np.indices((*np.shape(turned), bursts)).reshape(3, -1)
    turns = place < np.array(turned)[animal, column]
    table = {"animal": animal, "n": np.asarray(n)[column], "turned": turns * 1.0}
    return pd.DataFrame(table).assign(sham=sham, time=START)


def three_cows(bursts):
    rng = np.random.default_rng(0)
    turned = rng.binomial(bursts, [[0.75, 0.65, 0.5, 0.45], [0.6, 0.5, 0.4, 0.3], [0.4] * 4])
    log = pd.concat([log_of(turned, bursts), log_of(rng.binomial(4, 0.25, (3, 4)), 4, sham=True)])
    log = log[log["n"] <= N[1 + log["animal"]]].sort_values("animal").reset_index(drop=True)
    log["wind"] = rng.integers(0, 2, len(log))
    return log, Likelihood(Model(Bursts(log, log[["wind"]]), None, 0.9, SD), Exponential(80))


def one_cow(log, cow):
    """Return, at each offset, a cow's joint density with its log, and its chances of a turn."""
    wind = (log["wind"] - log.groupby("animal")["wind"].mean().mean()) / log["wind"].std()
    log_odds = special.logit(0.2 + 0.4 * np.exp(-log["n"] / 15)) + EFFECT * wind
    at_shams = special.expit(log_odds)[log["sham"]].mean()
    rows = log[log["animal"] == cow]
    p = special.expit(log_odds[rows.index].to_numpy() + SD * OFFSETS[:, None])
    chance = special.expit(CHANCE + LINK * (p - at_shams))
    seen = p * 0.9 + (1 - p) * chance
    turn = np.where(rows["sham"], chance, seen)
    log_density = np.log(np.where(rows["turned"], turn, 1 - turn)).sum(axis=1)
    # The one column of the basis is 1/√3, of whichever sign QR gives it.
    exposure = stats.zscore(np.log1p(N[1:]))[cow] + MEAN_EXPOSURE / np.sqrt(3)
    return log_density + stats.norm(RHO * exposure, np.sqrt(1 - RHO**2)).logpdf(OFFSETS), seen


@pytest.mark.parametrize("bursts", [10, 600])  # many pin an offset between coarse nodes
def test_the_cost_with_shams_exposure_a_covariate_and_the_link(bursts):
    log, likelihood = three_cows(bursts)
    step = OFFSETS[1] - OFFSETS[0]
    total = sum(special.logsumexp(one_cow(log, cow)[0], b=step) for cow in range(3))
    priors = (LINK**2 + MEAN_EXPOSURE**2) / 2
    assert likelihood.cost(TRUTH)[0] == pytest.approx(priors - total, abs=1e-3)


def test_fitted_values_are_means_over_each_cows_posterior():
    log, likelihood = three_cows(10)
    expected = likelihood.expected(TRUTH)
    for cow in range(3):
        log_density, seen = one_cow(log, cow)
        posterior = special.softmax(log_density)
        assert expected.offsets[cow] == pytest.approx(SD * posterior @ OFFSETS, abs=1e-4)
        assert expected.p_seen[log["animal"] == cow] == pytest.approx(posterior @ seen, abs=1e-4)


@pytest.mark.parametrize(
    ("shape", "curve"),
    [
        (Flat(), [0.3]),
        (Exponential(200), [0.4, 0.1, 3]),
        (Learning(200), [0.2, 0.1, 4, 0.8, 2]),
        (Recovering(Recovery(recovery_h=0.2), np.arange(9.0), 0.3), [0.7, 0.2, 1]),
        (Smooth(0, 20, 300), [0.2, 0.5, 0.6, 0.4, 0.3, 0.35, 0.2]),
    ],
    ids=lambda each: getattr(each, "name", ""),
)
def test_the_gradient_is_the_costs(shape, curve):
    log = draw_log(3, sd=1)
    covariates = pd.DataFrame({"age": log["animal"].astype(int) % 5, "wet": log.index % 3 == 0})
    bursts = Bursts(log.assign(episode=log.index // 4), covariates)
    likelihood = Likelihood(Model(bursts, None, 0.9), shape)
    recent = [0.1] * likelihood.counts.recent_terms.shape[1]
    at = np.array([0.7, -0.6, 0.3, -0.2, 0.4, -0.5, -1.2, 0.2, -0.1, 0.3, -0.8, *recent, *curve])
    numeric = optimize.approx_fprime(at, lambda x: likelihood.cost(x)[0], 1e-7)
    np.testing.assert_allclose(likelihood.cost(at)[1], numeric, rtol=1e-3, atol=0.02)


@pytest.mark.parametrize(
    "recovery", [Recovery(8), Recovery(0.01), Recovery(np.inf, 1, 9), Recovery(30, 0.4, 13)]
)
def test_bursts_wear_off_as_in_a_loop_over_the_log(recovery):
    log = read_cue_log(draw_trial("flat", 0, cows=3, days=5)).bursts
    log["n"] += 7  # heard before the log began
    log.loc[::5, "turned"] = np.nan
    expected = []
    for _, rows in log.groupby("animal"):
        hours = (rows["time"] - START) / pd.Timedelta(hours=1)
        left, previous_h = 7, hours.iloc[0] - 24
        for hour, sham in zip(hours, rows["sham"], strict=True):
            nights = (
                sum(previous_h < night <= hour for night in range(recovery.night_h - 48, 200, 24))
                if recovery.night_h
                else 0
            )
            left *= np.exp((previous_h - hour) / recovery.recovery_h)
            left *= (1 - recovery.overnight_recovery) ** nights
            expected.append(left)
            left, previous_h = left + (not sham), hour
    scored = np.array(expected)[log["turned"].notna()]
    np.testing.assert_allclose(Bursts(log).unrecovered(recovery), scored, atol=1e-5)


def test_sharing_bursts_between_bins_hardly_changes_the_cost():
    log = draw_log(5, cows=1, bursts=3000, chance=0, shams=0)
    likelihood = Likelihood(Model(Bursts(log), 0, 1), Exponential(3000))
    exact = stats.bernoulli.logpmf(log["turned"], 0.08 + 0.27 * np.exp(-log["n"] / 40)).sum()
    cost, _ = likelihood.cost(np.array([0, 0, 0, 0.35, 0.08, np.log(40)]))
    assert len(likelihood.counts.n) < 120
    assert cost == pytest.approx(-exact, abs=0.02)


def test_the_slope_is_the_change_in_seen_turns_with_log_odds():
    def seen(log_odds):
        return 0.9 * special.expit(log_odds) + 0.3 * special.expit(-log_odds)

    likelihood = Likelihood(Model(Bursts(log_of([[4] * 4], 10)), 0.3, 0.9), Flat())
    slope = likelihood.expected(np.array([0, 0, 0, special.expit(-1)])).slope
    np.testing.assert_allclose(slope, (seen(-0.999) - seen(-1.001)) / 0.002, rtol=1e-5)


@pytest.mark.parametrize(("late", "falls"), [(43, False), (39, True)])
def test_a_fall_needs_a_likelihood_ratio_of_two_degrees_of_freedom(late, falls):
    """With two values of n the curve meets both shares, so the ratio is a G-test's."""
    table = [[58, 42], [late, 100 - late]]
    ratio = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    fit = fit_bursts(log_of([[58, late]], 100, n=[0, 80]), p_chance=0, shapes=RELEASED)
    assert fit.p_flat == pytest.approx(stats.chi2.sf(ratio, 2), rel=0.01)
    assert fit.habituates == falls
    assert fit.p_initial.estimate == pytest.approx(0.58 if falls else (58 + late) / 200, abs=0.001)


def test_few_cows_widen_an_interval_as_in_a_t_test():
    """Identical cows are likeliest not to differ, so near the best fit their bursts pool."""
    cows, bursts = 12, 12 * 4 * 10
    fit = fit_bursts(log_of([[4] * 4] * cows, 10), p_chance=0, shapes=RELEASED)
    for end in fit.p_constant[1:3]:
        lost = np.subtract(*stats.binom.logpmf(0.4 * bursts, bursts, [0.4, end]))
        assert np.sqrt(2 * lost) == pytest.approx(stats.t.ppf(0.975, cows - 1), abs=0.008)


def by_exposure(log_odds_by_n):
    """Return eight cows, of which those that respond least went on to hear most."""
    exposure = np.linspace(-1.5, 1.5, 8)
    log = log_of(np.rint(300 * special.expit(log_odds_by_n - 0.8 * exposure[:, None])), 300)
    last = log.groupby("animal").tail(1)
    return pd.concat([log, last.assign(n=np.rint(200 * np.exp(exposure / 2)))], ignore_index=True)


@pytest.mark.parametrize("falls", [True, False])
def test_exposure_is_allowed_for_in_a_fall_but_may_not_make_a_rise(falls):
    log = by_exposure(np.array([1, 0.6, 0.1, -1]) * (1 if falls else -1))
    fit = fit_bursts(log, p_chance=0, shapes=RELEASED)
    assert fit.habituates == falls
    assert fit.selection.best.best.x[CORRELATION] == pytest.approx(-0.98 * falls, abs=0.05)


def test_exposure_does_not_make_a_few_cows_stand_for_all():
    """Exposure gives each cow's offset away, but their mean is still that of only eight."""
    fit = fit_bursts(by_exposure(np.zeros(4)), p_chance=0, shapes=["flat"])
    offsets = 0.8 * np.linspace(-1.5, 1.5, 8)
    t_interval = stats.ttest_1samp(offsets, 0).confidence_interval()
    assert special.logit(fit.p_constant[1:3]) == pytest.approx(t_interval, rel=0.2)
