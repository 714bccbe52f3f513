import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from herdtag.study.intervals import mean_interval, rate_interval
from herdtag.study.summary import pareto_mask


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


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=20))
def test_the_front_is_what_nothing_dominates(points):
    expected = [not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points) for p in points]
    assert pareto_mask(np.array(points, float).reshape(-1, 2)).tolist() == expected
