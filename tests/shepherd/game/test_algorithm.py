"""The algorithm pens flocks. Compiling it is too slow for the quick tests."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from herdtag.cli import app
from herdtag.shepherd.game.algorithm import Algorithm
from herdtag.shepherd.game.course_file import BUILT_IN, load_course
from herdtag.shepherd.game.players import rate
from herdtag.shepherd.game.state import Game

pytestmark = pytest.mark.proof


def test_it_pens_the_flock_on_each_course():
    ended = CliRunner().invoke(app, "shepherd play --rate 5 --json")
    ratings = json.loads(ended.stdout)
    assert tuple(ratings) == BUILT_IN
    assert all(rating["success"] == 1 for rating in ratings.values())


def test_it_finds_its_way_on_a_course_of_your_own():
    course = load_course(Path(__file__).parents[2] / "formats/course-v1.yaml")
    assert rate("algorithm", course, range(3), sheep=20).success == 1


def test_it_leaves_the_flock_to_fetch_stragglers_from_dead_ends():
    course = load_course("maze")
    game, dog = Game(course, 20, 0), Algorithm(course)
    game.sheep_m[:2] = 59 + 1j, 13 + 19j
    while not game.is_over:
        game.step(dog(game))
    assert game.is_penned.all()
