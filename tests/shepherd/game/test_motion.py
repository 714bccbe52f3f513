"""Bodies are solid, the start is fixed by the seed, and the pen keeps its sheep."""

import dataclasses

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from herdtag.errors import InputError
from herdtag.shepherd.game.course import Box
from herdtag.shepherd.game.course_file import BUILT_IN, load_course
from herdtag.shepherd.game.motion import DOG_M_PER_S, RADIUS_M, STEP_S
from herdtag.shepherd.game.state import Game, run_to

GAP = load_course("gap")
seeds = st.integers(0, 2**32)


def as_pairs(places):
    return np.stack([places.real, places.imag], axis=-1)


def scattered_fences(seed):
    """A small field with short fences at all angles, which leave a way to the pen."""
    random = np.random.default_rng(seed)
    middles = [complex(east, north) for east in (5, 11, 17) for north in (5, 12, 19)]
    arms = 2 * np.exp(1j * random.uniform(0, 7, (len(middles), 2)))
    fences = tuple((at + a, at, at + b) for at, (a, b) in zip(middles, arms, strict=True))
    start, pen = Box(0j, 20 + 24j), Box(24 + 0j, 30 + 24j)
    return dataclasses.replace(
        GAP, size_m=30 + 24j, dog_m=22 + 2j, start_m=start, pen_m=pen, fences_m=fences
    )


@settings(max_examples=8)
@given(seeds)
def test_a_charging_dog_forces_nobody_through_anything(seed):
    course = scattered_fences(seed)
    game = Game(course, 50, seed)
    frames = [np.append(game.dog_m, game.sheep_m)]
    for step in range(250):
        game.step(9 * (game.sheep_m[step // 50] - game.dog_m))
        frames.append(np.append(game.dog_m, game.sheep_m))
    frames = np.array(frames)

    assert course.clearance_m(frames).min() >= RADIUS_M
    one, other = np.triu_indices(51, 1)
    assert abs(frames[:, one] - frames[:, other]).min() >= 2 * RADIUS_M
    fences = shapely.multilinestrings(as_pairs(course.stretches_m))
    assert not shapely.intersects(shapely.linestrings(as_pairs(frames.T)), fences).any()


@settings(max_examples=20)
@given(seeds)
def test_clearance_agrees_with_shapely(seed):
    course = scattered_fences(seed)
    places = np.random.default_rng(seed).uniform(0, 24, 100).view(complex)
    fences = shapely.multilinestrings(as_pairs(course.stretches_m))
    expected = shapely.distance(shapely.points(as_pairs(places)), fences)
    assert course.clearance_m(places) == pytest.approx(expected)


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_seed_fixes_the_game(name):
    games = [Game(load_course(name), 50, seed) for seed in (1, 1, 2)]
    for game in games:
        for _ in range(20):
            game.step(1)
    assert (games[0].sheep_m == games[1].sheep_m).all()
    assert (games[0].sheep_m != games[2].sheep_m).all()


def test_no_command_makes_the_dog_faster():
    game = Game(GAP, 1, 0)
    for _ in range(40):
        before = game.dog_m
        game.step(-1000j)
    assert abs(game.dog_m - before) == pytest.approx(DOG_M_PER_S * STEP_S)
    with pytest.raises(ValueError, match="finite"):
        game.step(complex("nan"))


@pytest.mark.parametrize(("north_m", "flees"), [(9, True), (25, False)])
def test_a_sheep_flees_only_a_dog_that_it_can_see(north_m, flees):
    game = Game(dataclasses.replace(GAP, dog_m=complex(28.5, north_m)), 1, 0)
    game.sheep_m[0] = complex(32, north_m)
    for _ in range(40):
        game.step(0)
    assert (game.sheep_m[0].real > 34) == flees


def test_a_penned_sheep_stays():
    game = Game(dataclasses.replace(GAP, dog_m=53.5 + 36j), 2, 0)
    game.sheep_m[0] = 53.5 + 31j
    for _ in range(200):
        game.step(run_to(game, game.sheep_m[0] - 1j))
        assert game.is_penned.tolist() == [True, False]


def test_time_runs_out():
    game = Game(dataclasses.replace(GAP, limit_s=1.0), 20, 0)
    while not game.is_over:
        game.step(0)
    assert game.time_s == 1


@pytest.mark.parametrize("sheep", [0, 51])
def test_flock_limits(sheep):
    with pytest.raises(InputError, match="1 to 50"):
        Game(GAP, sheep, 0)
