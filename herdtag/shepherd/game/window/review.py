"""The screen that shows a match's runs side by side, and replays them."""

from typing import NamedTuple

import numpy as np
import pygame

from herdtag.shepherd.game.recording import HUMAN, Match, Run
from herdtag.shepherd.game.window import drawing
from herdtag.shepherd.game.window.drawing import (
    FAINT,
    INK,
    MARGIN_PX,
    SIZE_PX,
    Colour,
    Pasture,
    draw_text,
)

_SPEEDS = (1, 2, 4, 8)
_SKIP_S = 5.0
_HEADING_S = 0.6
_CHART = pygame.Rect(MARGIN_PX + 46, 604, SIZE_PX[0] - 2 * MARGIN_PX - 70, 86)
_TITLES = {HUMAN: "You", "evolved": "The evolved dog"}
_NAME_LETTERS = 20
_HINTS = {"Space": "replay or pause", "Left, Right": "skip", "Up, Down": "speed"}


class _Panel(NamedTuple):
    """Where one run is shown."""

    field: pygame.Rect
    title: tuple[int, int]
    card: pygame.Rect


_ALONE = (_Panel(pygame.Rect(24, 72, 730, 490), (768, 92), pygame.Rect(768, 114, 282, 442)),)
_SIDE_BY_SIDE = tuple(
    _Panel(pygame.Rect(left - 6, 124, 516, 350), (left, 108), pygame.Rect(left, 480, 504, 76))
    for left in (MARGIN_PX, 546)
)


def describe_result(match: Match) -> str:
    """Say who won: the one with more sheep, or with the whole flock sooner."""
    if len(match.runs) == 1:
        run = match.runs[0]
        return f"{_title(run)} penned {run.penned} of {run.sheep}"
    best, other = sorted(match.runs, key=lambda run: (-run.penned, run.time_s))
    wins = f"{_title(best)} {'win' if best.player == HUMAN else 'wins'}"
    if best.penned > other.penned:
        return f"{wins} by {best.penned - other.penned} sheep"
    if best.penned == best.sheep and best.time_s < other.time_s:
        return f"{wins} by {max(other.time_s - best.time_s, 0.1):.1f} s"
    return "A draw"


def _title(run: Run) -> str:
    if "." in run.player:  # a network's file
        return (
            run.player
            if len(run.player) <= _NAME_LETTERS
            else f"{run.player[: _NAME_LETTERS - 3]}..."
        )
    return _TITLES.get(run.player, f"The {run.player}")


class ReviewScreen:
    """Shows the end of a match, or any moment in it."""

    def __init__(self, match: Match, note: str, hints: dict[str, str], *, running: bool) -> None:
        self.match = match
        self.end_s = max(run.time_s for run in match.runs)
        self.time_s = 0.0 if running else self.end_s
        self.is_running = running
        self.speed = _SPEEDS[0]
        self._note = note
        self._hints = {**_HINTS, **hints}
        self._layout = _SIDE_BY_SIDE if len(match.runs) == 2 else _ALONE
        self._pastures = [Pasture(match.course, panel.field) for panel in self._layout]

    def handle(self, event: pygame.Event) -> None:
        """Take one event."""
        is_drag = event.type == pygame.MOUSEMOTION and event.buttons[0]
        is_click = event.type == pygame.MOUSEBUTTONDOWN or is_drag
        if event.type == pygame.KEYDOWN:
            self._press(event.key)
        elif is_click and _CHART.inflate(30, 30).collidepoint(event.pos):
            self._seek((event.pos[0] - _CHART.left) / _CHART.width * self.end_s)

    def advance(self, elapsed_s: float) -> None:
        """Run the replay on."""
        if self.is_running:
            self._seek(self.time_s + self.speed * elapsed_s)
            self.is_running = self.time_s < self.end_s

    def draw(self, screen: pygame.Surface) -> None:
        """Draw a frame."""
        match = self.match
        draw_text(screen, describe_result(match), 44, INK, midleft=(MARGIN_PX, 40))
        start = f"{match.course.name[:18]}, {match.runs[0].sheep} sheep, seed {match.seed}"
        draw_text(screen, start, 24, FAINT, midright=(SIZE_PX[0] - MARGIN_PX, 30))
        note = self._note if len(self._note) < 70 else f"{self._note[:20]}...{self._note[-46:]}"
        draw_text(screen, note, 19, FAINT, midright=(SIZE_PX[0] - MARGIN_PX, 54))
        for index, run in enumerate(match.runs):
            self._draw_field(screen, run, self._pastures[index], drawing.PLAYER_COLOURS[index])
            self._draw_score(screen, run, self._layout[index], drawing.PLAYER_COLOURS[index])
        self._draw_chart(screen)
        drawing.draw_key_hints(screen, self._hints)

    def _press(self, key: int) -> None:
        if key == pygame.K_SPACE:
            self.time_s = self.time_s if self.time_s < self.end_s else 0.0
            self.is_running = not self.is_running
        elif key in (pygame.K_LEFT, pygame.K_RIGHT):
            self._seek(self.time_s + (_SKIP_S if key == pygame.K_RIGHT else -_SKIP_S))
        elif key == pygame.K_UP:
            self.speed = min(2 * self.speed, _SPEEDS[-1])
        elif key == pygame.K_DOWN:
            self.speed = max(self.speed // 2, _SPEEDS[0])

    def _seek(self, time_s: float) -> None:
        self.time_s = min(max(time_s, 0.0), self.end_s)

    def _draw_field(self, screen: pygame.Surface, run: Run, field: Pasture, colour: Colour) -> None:
        time_s = min(self.time_s, run.time_s)
        places_m = run.places_at(time_s)
        headings = run.places_at(time_s + _HEADING_S) - run.places_at(time_s - _HEADING_S)
        field.draw_ground(screen)
        path_m = np.append(run.places_m[run.times_s <= time_s, 0], places_m[0])
        field.draw_path(screen, path_m, colour)
        field.draw_animals(screen, places_m, headings, run.penned_at_s <= time_s, colour)

    def _draw_score(self, screen: pygame.Surface, run: Run, panel: _Panel, colour: Colour) -> None:
        draw_text(screen, _title(run), 30, colour, midleft=panel.title)
        card = panel.card
        pygame.draw.rect(screen, drawing.CARD, card, border_radius=10)
        is_out_of_time = run.time_s >= self.match.course.limit_s
        ending = "time" if run.penned == run.sheep else "time up" if is_out_of_time else "gave up"
        figures = {
            "sheep penned": f"{run.penned} of {run.sheep}",
            ending: drawing.format_clock(run.time_s),
            "path": f"{run.path_m:,.0f} m",
        }
        along = pygame.Vector2((card.width, 0) if card.width > card.height else (0, card.height))
        for place, (label, figure) in enumerate(figures.items(), -1):
            across_px, down_px = along * place / len(figures) + card.center
            draw_text(screen, figure, 38, INK, center=(across_px, down_px - 9))
            draw_text(screen, label, 20, FAINT, center=(across_px, down_px + 19))

    def _draw_chart(self, screen: pygame.Surface) -> None:
        """Sheep penned against time, which is also the replay's slider."""
        card = pygame.Rect(MARGIN_PX, _CHART.top - 36, SIZE_PX[0] - 2 * MARGIN_PX, 154)
        pygame.draw.rect(screen, drawing.CARD, card, border_radius=10)
        heading = "Sheep in the pen. Click to go to a moment"
        draw_text(screen, heading, 20, FAINT, midleft=(_CHART.left, card.top + 18))
        clock = f"{drawing.format_clock(self.time_s)}   speed {self.speed}×"
        draw_text(screen, clock, 20, INK, midleft=(_CHART.right - 114, card.top + 18))
        for count in (0, self.match.runs[0].sheep):
            left, level = self._on_chart(0, count)
            pygame.draw.line(screen, drawing.TRACK, (left, level), (_CHART.right, level))
            draw_text(screen, str(count), 19, FAINT, midright=(left - 12, level))
        for tick_s in range(0, int(self.end_s) + 1, 15 * (1 + int(self.end_s // 180))):
            under = self._on_chart(tick_s, 0)[0], _CHART.bottom + 16
            draw_text(screen, drawing.format_clock(tick_s)[:-2], 19, FAINT, center=under)
        for run, colour in zip(self.match.runs, drawing.PLAYER_COLOURS, strict=False):
            corners = [(0.0, 0)]
            for count, time_s in enumerate(np.sort(run.penned_at_s)[: run.penned]):
                corners += [(time_s, count), (time_s, count + 1)]
            line = [self._on_chart(*corner) for corner in [*corners, (run.time_s, run.penned)]]
            pygame.draw.lines(screen, colour, False, line, 2)
            pygame.draw.aacircle(screen, colour, line[-1], 4)
        now_px = self._on_chart(self.time_s, 0)[0]
        pygame.draw.line(screen, INK, (now_px, _CHART.top - 5), (now_px, _CHART.bottom + 5))

    def _on_chart(self, time_s: float, penned: int) -> tuple[float, float]:
        return (
            _CHART.left + _CHART.width * time_s / max(self.end_s, 1e-9),
            _CHART.bottom - _CHART.height * penned / max(self.match.runs[0].sheep, 1),
        )
