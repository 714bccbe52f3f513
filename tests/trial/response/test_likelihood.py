"""The whole likelihood against a sum over single bursts, and the fit's decisions at their edges."""

import dataclasses

import numpy as np
import pytest
from scipy import special, stats

from herdtag.trial.response.curve import CurveFit
from herdtag.trial.response.likelihood import (
    CORRELATION,
    P_ASYMPTOTE,
    P_INITIAL,
    Counts,
    Likelihood,
)

N = np.array([0.0, 5, 20, 80])
OFFSETS = np.linspace(-9, 9, 3001)
TRUTH = np.array([0.6, 0.2, np.log(15), 1.1, -0.5, -1.2, 0.4, -0.9])


def counts_of(turned, bursts, exposure=None):
    """Return a log with no shams, from its turns by animal and bin."""
    turned = np.array(turned, float)
    none, animals = np.zeros_like(turned), [str(number) for number in range(len(turned))]
    exposure = np.zeros(len(turned)) if exposure is None else np.array(exposure)
    return Counts(animals, exposure, N, turned, bursts - turned, none, none, np.ones((4, 1)), True)


def with_shams(bursts):
    rng = np.random.default_rng(0)
    turned = rng.binomial(bursts, [[0.75, 0.65, 0.5, 0.45], [0.6, 0.5, 0.4, 0.3], [0.4] * 4])
    shams = np.tile([8, 4, 2, 6], (3, 1))
    sham_turned = rng.binomial(shams, 0.25)
    return dataclasses.replace(
        counts_of(turned, bursts, exposure=[-1.2, 0.1, 1.1]),
        sham_turned=sham_turned,
        sham_unturned=shams - sham_turned,
        chance_terms=np.column_stack([np.ones(4), [1, 0.5, 0, -1]]),
    )


def one_cow(counts, cow, p_detect):
    """Return, at each offset, a cow's joint density with her log, and her chance of a turn."""
    first, last, log_tau, sd, correlation, *weights, link = TRUTH
    curve = last + (first - last) * np.exp(-N / np.exp(log_tau))
    at_shams = np.average(curve, weights=(counts.sham_turned + counts.sham_unturned).sum(axis=0))
    p = special.expit(special.logit(curve) + sd * OFFSETS[:, None])
    chance = special.expit(counts.chance_terms @ weights + link * (p - at_shams))
    seen = p * p_detect + (1 - p) * chance
    log_density = (
        counts.turned[cow] * np.log(seen)
        + counts.unturned[cow] * np.log1p(-seen)
        + counts.sham_turned[cow] * np.log(chance)
        + counts.sham_unturned[cow] * np.log1p(-chance)
    ).sum(axis=1)
    prior = stats.norm(correlation * counts.exposure[cow], np.sqrt(1 - correlation**2))
    return log_density + prior.logpdf(OFFSETS), seen


@pytest.mark.parametrize("bursts", [10, 2000])  # many pin an offset between coarse nodes
def test_the_cost_with_shams_exposure_and_the_link(bursts):
    counts = with_shams(bursts)
    step = OFFSETS[1] - OFFSETS[0]
    total = sum(special.logsumexp(one_cow(counts, cow, 0.9)[0], b=step) for cow in range(3))
    link_prior = stats.norm.logpdf(TRUTH[-1]) - stats.norm.logpdf(0)
    cost, _ = Likelihood(counts, None, 0.9, animal_sd=1.1).cost(TRUTH)
    assert cost == pytest.approx(-total - link_prior, abs=1e-3)


def test_fitted_values_are_means_over_each_cows_posterior():
    counts = with_shams(10)
    expected = Likelihood(counts, None, 0.9, animal_sd=1.1).expected(TRUTH)
    for cow in range(3):
        log_density, seen = one_cow(counts, cow, 0.9)
        posterior = special.softmax(log_density)
        assert expected.offsets[cow] == pytest.approx(1.1 * posterior @ OFFSETS, abs=1e-4)
        assert expected.p_seen[cow] == pytest.approx(posterior @ seen, abs=1e-4)


def test_the_slope_is_the_change_in_seen_turns_with_log_odds():
    def seen(log_odds):
        return 0.9 * special.expit(log_odds) + 0.3 * special.expit(-log_odds)

    flat = np.array([special.expit(-1), special.expit(-1), 1, 0, 0])
    slope = Likelihood(counts_of([[4] * 4], 10), 0.3, 0.9).expected(flat).slope
    np.testing.assert_allclose(slope, (seen(-0.999) - seen(-1.001)) / 0.002, rtol=1e-5)


@pytest.mark.parametrize(("late", "falls"), [(43, False), (39, True)])
def test_a_fall_needs_a_likelihood_ratio_of_two_degrees_of_freedom(late, falls):
    """With two values of n the curve meets both shares, so the ratio is a G-test's."""
    counts = dataclasses.replace(counts_of([[29, 29, 20, late - 20]], 50), n=np.repeat([0, 80], 2))
    table = [[58, 42], [late, 100 - late]]
    ratio = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    fit = CurveFit(counts, 0, 1)
    assert fit.p_flat == pytest.approx(stats.chi2.sf(ratio, 2), rel=0.01)
    assert fit.habituates == falls
    start = 0.58 if falls else (58 + late) / 200
    assert fit.parameters[P_INITIAL] == pytest.approx(start, abs=0.001)


def test_few_cows_widen_an_interval_as_in_a_t_test():
    """Identical cows are likeliest not to differ, so near the best fit their bursts pool."""
    cows, bursts = 12, 12 * 4 * 10
    low, high = CurveFit(counts_of([[4] * 4] * cows, 10), 0, 1).flat_interval()
    for end in (low, high):
        lost = np.subtract(*stats.binom.logpmf(0.4 * bursts, bursts, [0.4, end]))
        assert np.sqrt(2 * lost) == pytest.approx(stats.t.ppf(0.975, cows - 1), abs=0.008)


@pytest.mark.parametrize("falls", [True, False])
def test_exposure_is_allowed_for_in_a_fall_but_may_not_make_a_rise(falls):
    exposure = np.linspace(-1.5, 1.5, 8)
    log_odds = np.array([1, 0.6, -0.3, -1])[:: 1 if falls else -1] - 0.8 * exposure[:, None]
    counts = counts_of(np.rint(30 * special.expit(log_odds)), 30, exposure)
    at = CurveFit(counts, 0, 1).parameters
    assert (at[P_INITIAL] > at[P_ASYMPTOTE]) == falls
    assert at[CORRELATION] == pytest.approx(-0.98 if falls else 0, abs=0.05)
