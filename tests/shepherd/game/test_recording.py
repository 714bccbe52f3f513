"""Saved games."""

import json
from pathlib import Path

import pytest

from herdtag.errors import InputError
from herdtag.shepherd.game import motion
from herdtag.shepherd.game.course_file import load_course
from herdtag.shepherd.game.recording import Match, Recorder, load_match, save_match
from herdtag.shepherd.game.state import Game

ROOT = Path(__file__).parents[3]
COURSE = ROOT / "tests/formats/course-v1.yaml"
SAVED = ROOT / "tests/formats/game-v1.json"


@pytest.mark.proof
def test_a_game_comes_back_as_saved_and_replaces_none(tmp_path):
    course = load_course(COURSE)
    recorder = Recorder(Game(course, 20, 5))
    recorder.game.sheep_m[3] = 32 + 15j
    for _ in range(21):
        recorder.step(1j)
    run = recorder.run("you")
    paths = [save_match(Match(course, seed, (run,)), tmp_path) for seed in (5, 6)]

    assert [path.name for path in paths] == ["game.json", "game-2.json"]
    match = load_match(paths[0])
    assert (match.course, match.seed) == (course, 5)
    assert match.runs[0].summary() == run.summary()
    assert (run.time_s, run.penned) == (1.05, 1)
    assert match.runs[0].places_m == pytest.approx(run.places_m)
    assert run.places_at(0.1) == pytest.approx(run.places_m[:2].mean(axis=0))


def test_the_first_save_format_needs_no_sheep_model(monkeypatch):
    monkeypatch.delattr(motion, "move")
    match = load_match(SAVED)
    assert [(run.player, run.penned) for run in match.runs] == [("you", 0), ("algorithm", 2)]
    last = match.runs[1]
    assert match.course.pen_m.holds(last.places_at(last.time_s)[1:]).all()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda game: game.pop("format"), "not a saved game"),
        (lambda game: game.update(format_version=2), "Upgrade herdtag"),
        (lambda game: game.pop("course"), "'course' is missing"),
        (lambda game: game.update(runs=[]), "one or two runs"),
        (lambda game: game["runs"][0]["east_cm"].pop(), "a place for the dog and each sheep"),
        (lambda game: game["runs"][0]["times_s"].reverse(), "must rise"),
        (lambda game: game["runs"][0]["east_cm"][0].__setitem__(0, None), "outside the field"),
    ],
)
def test_a_damaged_save_is_explained(tmp_path, damage, message):
    game = json.loads(SAVED.read_text())
    damage(game)
    (tmp_path / "bad.json").write_text(json.dumps(game))
    with pytest.raises(InputError, match=f"bad.json.*{message}"):
        load_match(tmp_path / "bad.json")
