import numpy as np
import pytest
from scipy.signal import lfilter

from benchmarks.chance import p_value
from benchmarks.social import SOCIAL
from herdtag.sim import HerdModel
from herdtag.social.permutation import run_permutation_test


def compare(positions_m, seed=0, times_s=None, permutations=99):
    times_s = 3600.0 * np.arange(len(positions_m)) if times_s is None else times_s
    ids = tuple(map(str, range(positions_m.shape[1])))
    return run_permutation_test(ids, times_s, positions_m, 3600, 15, permutations, seed)


def independent_tracks(seed, hours=96, cows=8):
    """Slow wanderers with homes of their own, who all drink at noon at one trough."""
    rng = np.random.default_rng(seed)
    steps_m = rng.normal(0, 8, (hours + 50, cows, 2))
    positions_m = lfilter([1], [1, -0.8], steps_m, axis=0)[50:] + rng.normal(0, 15, (cows, 2))
    positions_m[12::24] *= 0.1
    positions_m[rng.random((hours, cows)) < 0.1] = np.nan
    return positions_m


def test_shared_places_and_hours_are_not_association():
    tests = [compare(independent_tracks(seed), seed) for seed in range(200)]
    assert all(test.by_whole_days for test in tests)
    assert 3 <= sum(test.p <= 0.05 for test in tests) <= 18


def test_the_null_is_the_mean_over_shifts_by_whole_days():
    positions_m = independent_tracks(0, cows=5)
    positions_m[:, 1] = positions_m[:, 0] + 1
    pairs = compare(positions_m, permutations=4999).pairs.set_index(["a", "b"])
    shifted_m = np.array([np.roll(positions_m[:, 1], 24 * day, 0) for day in range(4)])
    apart_m = np.linalg.norm(positions_m[:, 0] - shifted_m, axis=-1)
    by_chance = (apart_m <= 15).sum() / np.isfinite(apart_m).sum()
    assert pairs.loc["0", "1"].tolist() == pytest.approx([1, by_chance, 1 / 4], abs=0.02)


def test_companions_are_found_in_two_short_sessions_a_month_apart():
    positions_m = np.random.default_rng(0).uniform(0, 200, (20, 3, 2)).repeat(2, axis=1)
    test = compare(positions_m, times_s=3600.0 * np.r_[0:10, 720:730])
    assert (test.p, test.by_whole_days) == (0.01, False)


def test_one_tick_is_not_tested():
    assert compare(np.zeros((1, 3, 2))) is None


@pytest.mark.proof
def test_simulated_herds():
    assert sum(p_value(HerdModel(), 1, seed) <= 0.05 for seed in range(60)) <= 8
    assert all(p_value(SOCIAL, days, seed) <= 0.05 for seed in range(5) for days in (1, 3))
