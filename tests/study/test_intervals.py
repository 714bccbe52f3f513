import numpy as np
import pytest
from scipy import stats

from herdtag.study.intervals import (
    difference_interval,
    mean_interval,
    rate_interval,
    ratio_interval,
)

A = np.array([3.0, 5.5, 4.0, np.nan, 9.0, 6.0])
B = np.array([3.4, 6.5, 4.1, 2.0, 10.5, 6.2])


def covers(interval, truth):
    return np.mean(~(interval.low > truth) & ~(interval.high < truth))


def test_the_mean_interval_is_students_and_skips_failed_runs():
    values = np.array([3.0, 5.5, 4.0, np.nan, 9.0])
    expected = stats.ttest_1samp(values, 0, nan_policy="omit").confidence_interval()
    assert mean_interval(values) == pytest.approx((5.375, *expected))


def test_even_counts_get_the_exact_poisson_interval():
    interval = rate_interval(np.full(5, 0.2), np.full(5, 10.0))
    assert interval == pytest.approx((0.2, 4.795 / 50, 18.39 / 50), rel=1e-3)  # Garwood, 10 events


def test_no_events_is_an_upper_bound_over_the_runs_that_finished():
    interval = rate_interval(np.array([0, 0, np.nan]), np.array([50, 50, np.nan]))
    assert interval == pytest.approx((0, 0, 3 / 100), rel=0.002)


@pytest.mark.parametrize("seeds", [4, 16])
@pytest.mark.parametrize(("mean", "dispersion"), [(0.3, 1.01), (3, 1.01), (3, 3), (200, 6)])
def test_rate_intervals_cover_the_truth(seeds, mean, dispersion):
    size = mean / (dispersion - 1)
    counts = np.random.default_rng(0).negative_binomial(size, 1 / dispersion, (4000, seeds))
    _, low, high = rate_interval(counts / 20, np.full(counts.shape, 20.0))
    assert 0.935 < np.mean((low <= mean / 20) & (mean / 20 <= high)) < 0.999


def test_the_difference_is_the_paired_t_interval_and_skips_failed_pairs():
    expected = stats.ttest_rel(B, A, nan_policy="omit").confidence_interval()
    assert difference_interval(A, B) == pytest.approx((0.64, *expected))


def test_the_ratios_bounds_are_where_the_paired_test_turns():
    estimate, *bounds = ratio_interval(A, B)
    assert estimate == pytest.approx(30.7 / 27.5)
    for bound in bounds:
        assert stats.ttest_rel(B, bound * A, nan_policy="omit").pvalue == pytest.approx(0.05)


def test_no_event_on_either_side_is_not_certainty():
    none = np.zeros(5)
    assert difference_interval(none, none, np.full(5, 20.0)) == pytest.approx(
        (0, -0.03, 0.03), 0.01
    )
    assert np.isnan(difference_interval(none, none)[1:]).all()
    assert np.isnan(ratio_interval(none, none, np.full(5, 20.0))).all()


@pytest.mark.parametrize("seeds", [4, 32])
@pytest.mark.parametrize(
    ("shared", "only_a", "only_b"), [(0, 0.02, 0.1), (1, 0.01, 0.05), (0.3, 1, 0.2), (40, 8, 12)]
)
def test_intervals_for_rates_cover_the_truth(seeds, shared, only_a, only_b):
    generator, shape = np.random.default_rng(0), (3000, seeds)
    herd = generator.gamma(4, 1 / 4, shape)  # some herds test the fence more
    both = generator.poisson(shared * herd)
    a, b = ((both + generator.poisson(own * herd)) / 20 for own in (only_a, only_b))
    exposures = np.full(shape, 20.0)
    assert covers(difference_interval(a, b, exposures), (only_b - only_a) / 20) > 0.935
    assert covers(ratio_interval(a, b, exposures), (shared + only_b) / (shared + only_a)) > 0.935


def test_intervals_for_means_cover_the_truth_and_no_more():
    generator = np.random.default_rng(0)
    a = generator.normal(10, 2, (4000, 8))
    b = 1.2 * a + generator.normal(0, 0.5, a.shape)
    assert covers(difference_interval(a, b), 2) == pytest.approx(0.95, abs=0.012)
    assert covers(ratio_interval(a, b), 1.2) == pytest.approx(0.95, abs=0.012)
