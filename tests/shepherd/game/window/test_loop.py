"""The command and its real event loop, with scripted events and a clock that does not wait.

Set HERDTAG_SCREENSHOTS to a folder to keep the pictures. result.png is docs/images/game.png.
"""

import json
import os
import sys
from pathlib import Path

import pygame
import pytest
from typer.testing import CliRunner

from herdtag.cli import app
from herdtag.shepherd.game import players, recording
from herdtag.shepherd.game.algorithm import Algorithm
from herdtag.shepherd.game.recording import load_match
from herdtag.shepherd.game.window import drawing, loop
from herdtag.shepherd.game.window.review import ReviewScreen, describe_result

FORMATS = Path(__file__).parents[3] / "formats"
FRAME_MS = 200


def press(key):
    return pygame.Event(pygame.KEYDOWN, key=key)


def release(key):
    return pygame.Event(pygame.KEYUP, key=key)


def click(pixel):
    return pygame.Event(pygame.MOUSEBUTTONDOWN, pos=tuple(map(round, pixel)), button=1)


def point(pixel):
    return pygame.Event(pygame.MOUSEMOTION, pos=tuple(map(round, pixel)), buttons=(0, 0, 0))


class ScriptedWindow:
    """Runs the command. A script yields an event or None each frame; then the window shuts."""

    def __init__(self, monkeypatch, folder):
        self.folder = Path(os.environ.get("HERDTAG_SCREENSHOTS", folder))
        show = loop._run_screen

        def watched(screen, scene, exits):
            self.scene = scene
            return show(screen, scene, exits)

        monkeypatch.setattr(loop, "_run_screen", watched)
        monkeypatch.setattr(pygame.time, "Clock", lambda: self)

    def tick(self, _rate):
        if event := next(self.script, pygame.Event(pygame.QUIT)):
            pygame.event.post(event)
        return FRAME_MS

    def run(self, arguments, script=()):
        self.script = iter(script)
        return CliRunner().invoke(app, ["shepherd", "play", *arguments], catch_exceptions=False)

    def screenshot(self, name):
        screen = pygame.display.get_surface()
        pygame.image.save(screen, self.folder / f"{name}.png")
        return screen


@pytest.fixture
def window(monkeypatch, tmp_path):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(players.PLAYERS, "statue", lambda course: lambda game: 0j)
    return ScriptedWindow(monkeypatch, tmp_path)


@pytest.fixture
def short_game(tmp_path):
    """A short game against a rival that needs no compiling."""
    path = tmp_path / "short.yaml"
    path.write_text((FORMATS / "course-v1.yaml").read_text().replace("limit_s: 90", "limit_s: 5"))
    return [str(path), "--rival", "statue", "--seed", "3", "--sheep", "20", "--json"]


def test_keys_and_mouse_steer_until_time_is_up(window, short_game):
    def script():
        game, start = window.scene.game, window.scene.game.dog_m
        yield None
        assert game.steps == 0
        yield from (press(pygame.K_UP), None, release(pygame.K_UP), None)
        assert game.dog_m.imag > start.imag + 2
        yield press(pygame.K_SPACE)
        steps = game.steps
        yield None
        assert game.steps == steps
        yield from (click(window.scene.pasture.to_px(9 + 1j)), *[None] * 11)
        assert abs(game.dog_m - (9 + 1j)) < 0.2
        assert window.screenshot("playing").get_at((540, 300)).g > 100  # grass or fleece
        while not isinstance(window.scene, ReviewScreen):
            yield None
        yield press(pygame.K_ESCAPE)

    (game,) = json.loads(window.run(short_game, script()).stdout)["games"]
    assert [(run["player"], run["time_s"]) for run in game["runs"]] == [("you", 5), ("statue", 5)]
    yours, rivals = load_match(game["file"]).runs
    assert (yours.places_m[0] == rivals.places_m[0]).all()
    assert yours.path_m > 8


def test_restart_again_and_new_flock(window, short_game):
    go, give_up = press(pygame.K_d), press(pygame.K_ESCAPE)
    again, new = press(pygame.K_r), press(pygame.K_n)
    ended = window.run(
        [*short_game, "--out", "mine"], [go, again, go, give_up, again, go, give_up, new, go]
    )
    games = json.loads(ended.stdout)["games"]
    assert [game["seed"] for game in games] == [3, 3, 4]
    assert len(list(Path("mine").iterdir())) == 3


def test_closing_before_the_start_saves_nothing(window, short_game):
    assert json.loads(window.run(short_game).stdout) == {"games": []}
    assert not Path("outputs").exists()


def test_a_full_disk_still_shows_the_result(window, short_game, monkeypatch):
    def full(path, _):
        raise OSError(28, "No space left on device", str(path))

    monkeypatch.setattr(recording, "write_atomically", full)
    ended = window.run(short_game, [press(pygame.K_d), press(pygame.K_ESCAPE)])
    assert isinstance(window.scene, ReviewScreen)
    assert ended.exit_code == 1
    assert "No space left" in ended.stderr


def test_watching(window, short_game):
    (game,) = json.loads(window.run([*short_game, "--watch"], [None]).stdout)["games"]
    assert describe_result(load_match(game["file"])) == "The statue penned 0 of 20"


def test_a_replay_runs_skips_and_ends(window):
    def script():
        review = window.scene
        yield press(pygame.K_UP)
        assert review.time_s == pytest.approx(0.4)
        yield from (press(pygame.K_SPACE), press(pygame.K_RIGHT))
        assert review.time_s == pytest.approx(5.4)
        yield click((drawing.SIZE_PX[0] - 60, 650))
        yield from (press(pygame.K_SPACE), None)
        assert (review.time_s, review.is_running) == (review.end_s, False)

    ended = window.run(["--replay", str(FORMATS / "game-v1.json")], script())
    assert ended.stdout.startswith("yard, 2 sheep")
    assert describe_result(window.scene.match) == "The algorithm wins by 2 sheep"


def test_rating_needs_no_pygame_but_playing_names_its_install(window, short_game, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    rating = json.loads(window.run([*short_game, "--rate", "2"]).stdout)["yard"]
    assert (rating["success"], rating["failed_seeds"]) == (0, [3, 4])
    ended = window.run(short_game)
    assert ended.exit_code == 2
    assert 'pip install -e ".[play]"' in ended.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("spirl", "Did you mean spiral"),
        ("absent.yaml", "Cannot read absent.yaml"),
        ("--sheep 51", "--sheep"),
        ("--rival nobody", "Unknown player"),
        ("--replay absent.json", "Cannot read absent.json"),
        ("--replay game.json --seed 0", "--seed does not go with --replay"),
        ("--rate 3 --watch", "--watch does not go with --rate"),
    ],
)
def test_bad_input(window, line, message):
    ended = window.run(line.split())
    assert (ended.exit_code, ended.stdout) == (2, "")
    assert message in ended.stderr


def test_no_display(window, short_game, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "absent")
    ended = window.run(short_game)
    assert ended.exit_code == 2
    assert "Cannot open a window" in ended.stderr
    assert "--rate needs no window" in ended.stderr


@pytest.mark.proof
def test_a_whole_game_is_won_by_mouse(window):
    def script():
        playing = window.scene
        game, adviser = playing.game, Algorithm(playing.game.course)
        window.screenshot("ready")
        yield click(playing.pasture.to_px(game.dog_m))
        while window.scene is playing:
            if game.steps == 600:
                window.screenshot("maze")
            yield point(playing.pasture.to_px(game.dog_m + adviser(game)))
        window.screenshot("result")

    ended = window.run(["maze", "--sheep", "24", "--seed", "7", "--json"], script())
    (game,) = json.loads(ended.stdout)["games"]
    assert [run["penned"] for run in game["runs"]] == [24, 24]
