"""The heavy tail of GPS error, against SciPy's distributions."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from herdtag.sim import Config, GpsModel, Herd, HerdModel, SimResult, advance, run

SHARES = [0.1, 0.5, 0.95, 0.99]
STILL = HerdModel(graze_chance=0, walk_chance=0)


def errors(interval_s, **gps):
    """Return 100,000 errors, as east + north·i."""
    config = Config(near_interval_s=interval_s, idle_interval_s=interval_s)
    model = GpsModel(outlier_fraction=0, **gps)
    fixes = run(
        20, interval_s / 17.28, "none", None, config, model, herd=STILL, record="fixes"
    ).fixes
    return (fixes.eval("fix_x_m - x_m") + 1j * fixes.eval("fix_y_m - y_m")).to_numpy()


def student_m(sigma_m, tail):
    return pytest.approx(sigma_m * np.sqrt(2 * stats.f.ppf(SHARES, 2, 1 / tail)), rel=0.04)


@pytest.mark.parametrize("interval_s", [1.5, 45.5])
def test_the_error_is_students_t_for_any_gap(interval_s):
    assert np.quantile(abs(errors(interval_s, tail=0.3, tau_s=3)), SHARES) == student_m(2.12, 0.3)


def test_the_tail_only_stretches_the_same_errors():
    plain, heavy = errors(10), errors(10, tail=0.5)
    large = abs(plain) > 1  # fixes are rounded to a centimetre
    assert abs(np.angle(heavy[large] / plain[large])).max() < 0.02
    assert stats.spearmanr(abs(plain), abs(heavy)).statistic > 0.999


@pytest.mark.parametrize(("wake_tail", "expected"), [(None, 0.1), (0.4, 0.4)])
def test_a_fix_after_sleep_can_have_a_tail_of_its_own(wake_tail, expected):
    gps = {"sigma_m": 3, "tail": 0.1, "tau_s": 1, "wake_sigma_m": 4, "wake_tail": wake_tail}
    assert np.quantile(abs(errors(60, **gps)), SHARES) == student_m(5, expected)
    assert np.quantile(abs(errors(1, **gps)), SHARES) == student_m(3, 0.1)


def test_no_error_has_no_tail():
    assert abs(errors(60, sigma_m=0, tail=1)).max() < 0.01


def test_slicing_changes_nothing():
    gps = GpsModel(tail=0.5, wake_sigma_m=8, wake_tail=0.2, wake_delay_s=8)
    whole = run(3, 0.5, gps=gps, record="fixes")
    herd = Herd(whole.scenario, record=["fixes"])
    for until_s in (0.7, 1234.5, 20_000, 43_200):
        advance(herd, until_s)
    pd.testing.assert_frame_equal(SimResult(herd).fixes, whole.fixes)
