import numpy as np
import pytest
from scipy.stats import median_abs_deviation

from herdtag.social.health import FEATURES
from herdtag.social.health.features import FeatureTracker
from herdtag.social.health.signals import SIGNALS

STRENGTH = SIGNALS.index("strength")


def test_the_ten_features_are_among_ours():
    levels = ("speed", "walking", "rumination", "temperature", "distance", "strength")
    changes = ("Speed", "Walking", "Rumination", "Strength")
    assert {*(f"{n}Z" for n in levels), *(f"d{n}Z" for n in changes)} <= set(FEATURES)


def test_an_aloof_cow_stands_out_from_the_herd_and_a_withdrawing_one_from_herself_too():
    usual = np.r_[0.5, np.linspace(3, 9, 11)]  # the first is aloof
    tracker = FeatureTracker()
    for tick in range(-400, 24):  # the last withdraws for the last two hours
        signals = np.full((12, len(SIGNALS)), np.nan)
        signals[:, STRENGTH] = usual
        signals[-1, STRENGTH] = 9 if tick < 0 else 5
        z = tracker.update(300.0 * tick, signals).z
    level, change = (z[:, FEATURES.index(name)] for name in ("strengthZ", "dStrengthZ"))
    fallen = 4 * (1 - 0.5 ** (2 / 0.4))
    now = np.r_[usual[:-1], 9 - fallen]
    spread = median_abs_deviation(now, scale="normal")
    assert level == pytest.approx((now - np.median(now)) / spread, abs=1e-3)
    assert change == pytest.approx([*[0] * 11, -fallen / 0.5], abs=1e-3)  # the least spread
    assert np.isnan(z[:, FEATURES.index("temperatureZ")]).all()
