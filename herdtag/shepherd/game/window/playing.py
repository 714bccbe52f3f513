"""The screen on which you are the dog."""

import collections

import numpy as np
import pygame

from herdtag.shepherd.game.motion import STEP_S
from herdtag.shepherd.game.recording import Recorder
from herdtag.shepherd.game.state import Game, run_to
from herdtag.shepherd.game.window import drawing
from herdtag.shepherd.game.window.drawing import FAINT, INK, MARGIN_PX, SIZE_PX, Pasture, draw_text

_KEY_DIRECTIONS = {
    **dict.fromkeys((pygame.K_UP, pygame.K_w), 1j),
    **dict.fromkeys((pygame.K_DOWN, pygame.K_s), -1j),
    **dict.fromkeys((pygame.K_LEFT, pygame.K_a), -1 + 0j),
    **dict.fromkeys((pygame.K_RIGHT, pygame.K_d), 1 + 0j),
}
_SHIFTS = {pygame.K_LSHIFT, pygame.K_RSHIFT}
_WALK_SHARE = 0.4  # of the dog's top speed
_TRAIL_STEPS = 24
_TURN_M = 0.4  # an animal's picture comes round to its new way over about this distance
_LOW_TIME_S = 15
_COLOUR = drawing.PLAYER_COLOURS[0]
_HINTS = {
    "Mouse": "lead the dog",
    "Arrows or WASD": "run",
    "Shift": "walk",
    "Space": "pause",
    "R": "restart",
    "Esc": "give up",
}


class PlayScreen:
    """Turns the mouse and keys into the dog's commands. Whichever was used last steers."""

    def __init__(self, game: Game, seed: int) -> None:
        self.game = game
        self.recorder = Recorder(game)
        self.pasture = Pasture(game.course, pygame.Rect(24, 64, SIZE_PX[0] - 48, SIZE_PX[1] - 106))
        self.is_paused = True
        self._seed = seed
        self._held: set[int] = set()
        self._pointer_m: complex | None = None
        self._accumulated_s = 0.0
        self._before_m = self.recorder.places_m()
        self._headings = np.exp(2.4j * np.arange(len(self._before_m)))
        self._trail_m: collections.deque[complex] = collections.deque(maxlen=_TRAIL_STEPS)

    def handle(self, event: pygame.Event) -> None:
        """Take one event."""
        if event.type == pygame.KEYDOWN:
            self._held.add(event.key)
            if event.key in _KEY_DIRECTIONS:
                self._pointer_m, self.is_paused = None, False
            elif event.key == pygame.K_SPACE:
                self.is_paused = not self.is_paused
        elif event.type == pygame.KEYUP:
            self._held.discard(event.key)
        elif event.type == pygame.MOUSEBUTTONDOWN:
            self._pointer_m, self.is_paused = self.pasture.to_m(event.pos), False
        elif event.type == pygame.MOUSEMOTION and self._held.isdisjoint(_KEY_DIRECTIONS):
            self._pointer_m = self.pasture.to_m(event.pos)
        elif event.type == pygame.WINDOWFOCUSLOST:
            self._held.clear()
            self.is_paused = True

    def advance(self, elapsed_s: float) -> None:
        """Play the steps that are due, so that the game is the same at any frame rate."""
        if self.is_paused:
            return
        self._accumulated_s += elapsed_s
        while self._accumulated_s >= STEP_S and not self.game.is_over:
            self._accumulated_s -= STEP_S
            self._before_m = self.recorder.places_m()
            self._trail_m.append(self.game.dog_m)
            self.recorder.step(self._command())
            self._headings += (self.recorder.places_m() - self._before_m) / _TURN_M
            self._headings /= np.maximum(abs(self._headings), 1e-9)

    def draw(self, screen: pygame.Surface) -> None:
        """Draw a frame, between the last two steps."""
        moved_m = self.recorder.places_m() - self._before_m
        places_m = self._before_m + moved_m * self._accumulated_s / STEP_S
        self.pasture.draw_ground(screen)
        self.pasture.draw_path(screen, np.array(self._trail_m), _COLOUR)
        self.pasture.draw_animals(screen, places_m, self._headings, self.game.is_penned, _COLOUR)
        self._draw_score(screen)
        drawing.draw_key_hints(screen, _HINTS)
        if self.is_paused:
            self._draw_notice(screen)

    def _command(self) -> complex:
        if self._pointer_m is not None:
            command = run_to(self.game, self._pointer_m)
        else:
            command = sum(
                {_KEY_DIRECTIONS[key] for key in self._held if key in _KEY_DIRECTIONS}, 0j
            )
        return command / max(abs(command), 1) * (_WALK_SHARE if self._held & _SHIFTS else 1)

    def _draw_score(self, screen: pygame.Surface) -> None:
        course, penned, sheep = self.game.course, self.game.is_penned.sum(), len(self.game.sheep_m)
        title = draw_text(screen, course.name[:18], 40, INK, midleft=(MARGIN_PX, 35))
        draw_text(screen, f"seed {self._seed}", 22, FAINT, midleft=(title.right + 14, 38))
        draw_text(screen, f"{penned} of {sheep} penned", 26, INK, center=(SIZE_PX[0] / 2, 26))
        drawing.draw_bar(
            screen, pygame.Rect(SIZE_PX[0] / 2 - 130, 43, 260, 8), penned / sheep, _COLOUR
        )
        left_s = max(course.limit_s - self.game.time_s, 0)
        colour = drawing.ALARM if left_s < _LOW_TIME_S else INK
        clock_px = SIZE_PX[0] - MARGIN_PX - 84
        draw_text(screen, drawing.format_clock(left_s), 40, colour, midleft=(clock_px, 35))
        draw_text(screen, "time left", 22, FAINT, midright=(clock_px - 12, 38))

    def _draw_notice(self, screen: pygame.Surface) -> None:
        card = pygame.Surface((500, 110), pygame.SRCALPHA)
        pygame.draw.rect(card, (*drawing.BACKGROUND, 225), card.get_rect(), border_radius=14)
        is_new = self.game.steps == 0
        draw_text(
            card,
            "Drive every sheep into the pen" if is_new else "Paused",
            36,
            INK,
            center=(250, 40),
        )
        advice = f"Click or press an arrow key to {'start' if is_new else 'go on'}"
        draw_text(card, advice, 24, _COLOUR, center=(250, 76))
        screen.blit(card, card.get_rect(center=self.pasture.rect.center))
