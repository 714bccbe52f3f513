"""The integer filter, against the textbook one in floating point."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from herdtag.jit import new_record
from herdtag.sim import Config
from herdtag.tag import interface, kalman
from herdtag.tag.geometry import MAX_RANGE_CM

NO_GATE = 1 << 60


@numba.njit
def filter_fixes(track, config, fix, gaps_ms, fixes_cm, gate):
    """Return `nis_x10`, error, velocity and variances after each fix but the first."""
    rows = np.zeros((len(gaps_ms), 5), np.int64)
    fix.x_cm, fix.y_cm = fixes_cm[0]
    kalman.reset(track, config, fix)
    for step in range(len(gaps_ms)):
        fix.x_cm, fix.y_cm = fixes_cm[step + 1]
        kalman.advance(track, gaps_ms[step])
        rows[step, 0] = kalman.update(track, config, fix, gate, NO_GATE)[0]
        rows[step, 1], rows[step, 2] = track.error_x_mm, track.east_mm_per_s
        rows[step, 3], rows[step, 4] = track.error_variance, track.velocity_variance
    return rows


def run_filter(config, gaps_ms, fixes_cm, gate=NO_GATE):
    records = new_record(interface.TRACK), config.as_record(interface.CONFIG)
    return filter_fixes(*records, new_record(interface.INPUT), gaps_ms, fixes_cm, gate).T


def model(config, gap_s):
    """The transition and noise of (position, velocity, GPS error) on one axis."""
    velocity_decay = np.exp(-gap_s * 1000 / kalman.VELOCITY_TIME_CONSTANT_MS)
    error_decay = np.exp(-gap_s / config.gps_memory_s) * (1 - config.gps_jitter_fraction)
    transition = np.array(
        [[1, gap_s * (1 + velocity_decay) / 2, 0], [0, velocity_decay, 0], [0, 0, error_decay]]
    )
    turn = (
        np.array([gap_s / 2, 1, 0])
        * config.graze_speed_m_per_s
        / 2
        * np.sqrt(1 - velocity_decay**2)
    )
    drift = np.array([0, 0, config.gps_error_m * np.sqrt(1 - error_decay**2)])
    return transition, np.column_stack([turn, drift])


@pytest.mark.parametrize("changes", [{}, {"gps_error_m": 8, "gps_jitter_fraction": 0.9}])
def test_it_is_a_kalman_filter(changes):
    config, rng = Config(**changes), np.random.default_rng(0)
    gaps_s = rng.choice([2, 5, 7, 30, 200, 1500], 3000, p=[0.1, 0.3, 0.3, 0.2, 0.08, 0.02])
    truth, fixes_m = np.zeros((3, 2)), [np.zeros(2)]
    state, observation = np.zeros(3), np.array([1.0, 0, 1])
    error = np.array([-1, 0, 1]) * config.gps_error_m
    covariance = np.outer(error, error) + np.diag([0, (config.graze_speed_m_per_s / 2) ** 2, 0])
    expected = []
    for gap_s in gaps_s:
        transition, noise = model(config, gap_s)
        truth = transition @ truth + noise @ rng.normal(size=(2, 2))
        fixes_m.append((observation @ truth).round(2))
        state, covariance = (
            transition @ state,
            transition @ covariance @ transition.T + noise @ noise.T,
        )
        gain = covariance @ observation / (observation @ covariance @ observation)
        state = state + gain * (fixes_m[-1][0] - observation @ state)
        covariance = covariance - np.outer(gain, observation @ covariance)
        expected.append((state[2], state[1], covariance[2, 2], covariance[1, 1]))

    fixes_cm = np.rint(100 * np.array(fixes_m)).astype(np.int64)
    nis_x10, *estimates = run_filter(config, 1000 * gaps_s, fixes_cm)
    error_m, speed, error_variance, speed_variance = np.transpose(expected)
    np.testing.assert_allclose(estimates[0] / 1e3, error_m, atol=0.1 * config.gps_error_m)
    np.testing.assert_allclose(estimates[1] / 1e3, speed, atol=0.008)
    np.testing.assert_allclose(estimates[2] / 1e6, error_variance, rtol=0.02)
    np.testing.assert_allclose(estimates[3] / 1e6, speed_variance, atol=6e-5)
    assert nis_x10.mean() == pytest.approx(20, rel=0.06)  # ten times a chi-squared's mean


@settings(max_examples=200)
@given(
    config=st.builds(
        Config,
        graze_speed_m_per_s=st.sampled_from([0.01, 0.1, 1]),
        gps_error_m=st.sampled_from([0.1, 2, 30]),
        gps_memory_s=st.sampled_from([1, 60, 3600]),
        gps_jitter_fraction=st.sampled_from([0, 0.01, 1]),
    ),
    stride_cm=st.sampled_from([0, 10, 1000, MAX_RANGE_CM]),
    seed=st.integers(0, 2**32),
)
def test_nothing_overflows_at_the_limits(config, stride_cm, seed):
    rng = np.random.default_rng(seed)
    gaps_ms = rng.choice([0, 1, 100, 2000, 100_000, 1 << 30], 300)
    fixes_cm = (
        rng.integers(-stride_cm, stride_cm + 1, (301, 2))
        .cumsum(0)
        .clip(-MAX_RANGE_CM, MAX_RANGE_CM)
    )
    nis_x10, _, _, error_variance, speed_variance = run_filter(config, gaps_ms, fixes_cm, 120)
    assert (nis_x10 >= 0).all()
    assert (error_variance <= 1.01e6 * config.gps_error_m**2).all()
    assert (speed_variance <= 1.05e6 * (config.graze_speed_m_per_s / 2) ** 2 + 1).all()
