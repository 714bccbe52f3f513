import numba
import numpy as np
import pytest
from scipy import stats

from herdtag.jit import new_record
from herdtag.sim import streams


@numba.njit
def fill(stream, seed, animal, bits, variates):
    streams.seed_stream(stream, seed, animal, streams.GPS)
    for n in range(len(bits)):
        bits[n] = streams.next_bits(stream)
    for row in variates:
        row[0] = streams.normal(stream)
        row[1], row[2] = streams.normal_pair(stream)
        row[3], row[4] = streams.normal_and_uniform(stream)
        row[5] = streams.exponential(stream)


def draw(seed, animal, words=0, rows=0):
    bits, variates = np.zeros(words, np.uint64), np.zeros((rows, 6))
    fill(new_record(streams.STREAM), seed, animal, bits, variates)
    return bits, variates


@pytest.fixture(scope="module")
def variates():
    return draw(1, 0, rows=1_000_000)[1]


def test_bits_are_numpys_sfc64():
    generator = np.random.SFC64()
    state = np.array([7, 3, streams.GPS, 1], np.uint64)
    generator.state = generator.state | {"state": {"state": state}}
    np.testing.assert_array_equal(draw(7, 3, words=100)[0], generator.random_raw(124)[24:])


@pytest.mark.parametrize(("column", "law"), list(enumerate(["norm"] * 4 + ["uniform", "expon"])))
def test_variates_follow_their_laws(variates, column, law):
    assert stats.kstest(variates[:, column], law).pvalue > 0.001


def test_the_normal_is_right_in_its_tails_and_at_its_peak(variates):
    edges = np.array(
        [-np.inf, -4.5, -4.04, -3.5, -3, -2, -0.1, 0, 0.1, 2, 3, 3.5, 4.04, 4.5, np.inf]
    )
    observed = np.histogram(variates[:, :4], edges)[0]
    assert stats.chisquare(observed, observed.sum() * np.diff(stats.norm.cdf(edges))).pvalue > 0.001


def test_halves_of_a_word_are_independent(variates):
    for values in (variates, np.abs(variates)):
        assert np.abs(np.corrcoef(values.T) - np.eye(6)).max() < 0.004


def test_neighbouring_seeds_and_animals_are_unrelated():
    firsts = np.array([[draw(s, a, rows=1)[1][0, 0] for a in range(100)] for s in range(100)])
    assert stats.kstest(firsts.ravel(), "norm").pvalue > 0.001
    for grid in (firsts, firsts.T):
        assert abs(np.corrcoef(grid[1:].ravel(), grid[:-1].ravel())[0, 1]) < 0.04
