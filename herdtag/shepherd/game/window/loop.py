"""The window's event loop, and the order of its screens."""

import contextlib
import os
import warnings
from collections.abc import Callable, Collection, Iterator

import pygame

from herdtag.errors import InputError, Option
from herdtag.shepherd.game.course import Course
from herdtag.shepherd.game.players import flock_for, play_out
from herdtag.shepherd.game.recording import HUMAN, Match
from herdtag.shepherd.game.state import Game
from herdtag.shepherd.game.window import drawing
from herdtag.shepherd.game.window.playing import PlayScreen
from herdtag.shepherd.game.window.review import ReviewScreen

_FRAMES_PER_S = 60
_MAX_FRAME_S = 0.2  # after a stall the game slows down, and does not jump
_HEADLESS_DRIVERS = ("dummy", "offscreen")
_CLOSE = -1  # in place of a key


def play(
    course: Course, sheep: int | None, seed: int, rival: str, save: Callable[[Match], str]
) -> None:
    """Play until the window is closed. `save` takes each match, and returns a note to show."""
    with _window() as screen:
        while True:
            _show_loading(screen)
            flock = sheep or flock_for(seed)
            rivals_run = play_out(rival, course, flock, seed)  # first, so compiling stalls no game
            playing = PlayScreen(Game(course, flock, seed), seed)
            key = _run_screen(screen, playing, (pygame.K_r, pygame.K_ESCAPE))
            if key == pygame.K_r:
                continue
            if playing.game.steps == 0:
                return
            match = Match(course, seed, (playing.recorder.run(HUMAN), rivals_run))
            note = save(match)
            if key != _CLOSE:
                hints = {"R": "same start", "N": "new flock", "Esc": "quit"}
                review = ReviewScreen(match, note, hints, running=False)
                key = _run_screen(screen, review, (pygame.K_r, pygame.K_n, pygame.K_ESCAPE))
            if key in (_CLOSE, pygame.K_ESCAPE):
                return
            seed += key == pygame.K_n


def replay(match: Match, note: Callable[[], str]) -> None:
    """Show a match from its start, until the window is closed. `note` runs once it is open."""
    with _window() as screen:
        _run_screen(
            screen, ReviewScreen(match, note(), {"Esc": "quit"}, running=True), (pygame.K_ESCAPE,)
        )


def _run_screen(
    screen: pygame.Surface, scene: PlayScreen | ReviewScreen, exits: Collection[int]
) -> int | None:
    """Run a screen. Return the key that ended it, or None if its game ran to the end."""
    clock = pygame.time.Clock()
    while not (isinstance(scene, PlayScreen) and scene.game.is_over):
        screen.fill(drawing.BACKGROUND)
        scene.draw(screen)
        pygame.display.flip()
        elapsed_s = min(clock.tick(_FRAMES_PER_S) / 1000, _MAX_FRAME_S)
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                return _CLOSE
            if event.type == pygame.KEYDOWN and event.key in exits:
                return int(event.key)
            scene.handle(event)
        scene.advance(elapsed_s)
    return None


def _show_loading(screen: pygame.Surface) -> None:
    screen.fill(drawing.BACKGROUND)
    drawing.draw_text(
        screen, "Fetching the sheep...", 36, drawing.FAINT, center=screen.get_rect().center
    )
    pygame.event.pump()
    pygame.display.flip()


@contextlib.contextmanager
def _window() -> Iterator[pygame.Surface]:
    try:
        yield _open_window()
    finally:
        pygame.quit()


def _open_window() -> pygame.Surface:
    advice, cure = "Run this on a desktop.", (Option("rate"), " needs no window.")
    try:
        pygame.display.init()
        pygame.font.init()
        # With no display SDL falls back on a window that nobody can see, or close.
        driver = pygame.display.get_driver()
        if driver in _HEADLESS_DRIVERS and os.environ.get("SDL_VIDEODRIVER") != driver:
            raise InputError(f"Cannot open a window: there is no display. {advice}", cure=cure)
        pygame.display.set_caption("herdtag: you are the dog")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "no fast renderer")
            return pygame.display.set_mode(drawing.SIZE_PX, pygame.SCALED | pygame.RESIZABLE)
    except pygame.error as error:
        raise InputError(f"Cannot open a window: {error}. {advice}", cure=cure) from error
