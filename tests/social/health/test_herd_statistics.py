import warnings

import numpy as np
import pytest

from herdtag.social.health import herd_statistics


@pytest.mark.parametrize("seed", range(5))
def test_they_match_numpys(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 6, (5 + seed, 4, 3)).astype(float)  # with ties
    values[rng.random(values.shape) < np.array([0, 0.3, 0.6, 1])[:, None]] = np.nan
    with warnings.catch_warnings(action="ignore"):
        mean, quantile = np.nanmean(values, 0), np.nanquantile(values, seed / 4, 0)
        others = np.array([np.nanmedian(np.delete(values, n, 0), 0) for n in range(len(values))])
    others[np.isnan(values) | (np.isfinite(values).sum(axis=0) < 4)] = np.nan
    np.testing.assert_allclose(herd_statistics.compute_mean(values), mean)
    np.testing.assert_allclose(herd_statistics.compute_quantile(values, seed / 4), quantile)
    np.testing.assert_allclose(herd_statistics.compute_median_of_others(values), others)


def test_a_history_keeps_its_length_through_a_silence():
    for hours, expected in ((1, [2, 3, 9]), (2, [3, np.nan, 9]), (7, [np.nan, np.nan, 9])):
        pushed = herd_statistics.push_hours(np.array([1.0, 2, 3]), np.array(9.0), hours)
        np.testing.assert_array_equal(pushed, expected)
