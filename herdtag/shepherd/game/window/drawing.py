"""What the screens draw with: colours, text, the animals' sprites and the course."""

import cmath
import functools
import itertools
import math
from typing import TypeAlias

import numpy as np
import pygame
from numpy.typing import NDArray

from herdtag.shepherd.game.course import Course, Points

Colour: TypeAlias = tuple[int, int, int]

SIZE_PX = (1080, 780)
MARGIN_PX = 30

BACKGROUND = (24, 33, 31)
CARD = (36, 49, 46)
TRACK = (60, 77, 72)
INK = (240, 238, 226)
FAINT = (158, 175, 166)
ALARM = (255, 140, 120)
PLAYER_COLOURS = ((255, 190, 70), (125, 210, 255))  # told apart with any colour vision

# The sprites.
_CANVAS_PX = 128
_CANVAS_M = 2.0
_TURNS = 48
_DARK = (42, 38, 40)
_WHITE = (252, 250, 242)

# The course.
_GRASS = ((84, 133, 76), (89, 139, 80))
_TUFTS = ((74, 121, 68), (104, 153, 88))
_STRAW = (192, 167, 108)
_STRAW_INK = (163, 137, 82)
_SHADOW = (60, 98, 58)
_RAIL = (112, 72, 42)
_POST = (72, 46, 28)
_LOOSE = (252, 250, 242)
_PENNED = (255, 236, 190)
_OVERSAMPLING = 2
_EDGE_PX = 6  # room for the outer fence
_MOWN_M = 4
_POST_SPACING_M = 2.5


def draw_text(
    surface: pygame.Surface, text: str, size_px: int, colour: Colour, **anchor: tuple[float, float]
) -> pygame.Rect:
    """Draw a line of text. `anchor` is one attribute of its rectangle, such as `center`."""
    image = _render_text(text, size_px, colour)
    return surface.blit(image, image.get_rect(**anchor))


def draw_bar(surface: pygame.Surface, rect: pygame.Rect, share: float, colour: Colour) -> None:
    """Draw a progress bar."""
    pygame.draw.rect(surface, TRACK, rect, border_radius=rect.height)
    if share > 0:
        filled = rect.topleft, (max(rect.width * min(share, 1), rect.height), rect.height)
        pygame.draw.rect(surface, colour, filled, border_radius=rect.height)


def draw_key_hints(surface: pygame.Surface, hints: dict[str, str]) -> None:
    """List keys and what they do, along the foot of the window."""
    left, middle = MARGIN_PX, SIZE_PX[1] - 22
    for key, meaning in hints.items():
        cap = pygame.Rect(left, middle - 11, _render_text(key, 19, INK).width + 14, 22)
        pygame.draw.rect(surface, TRACK, cap, border_radius=5)
        draw_text(surface, key, 19, INK, center=cap.center)
        left = draw_text(surface, meaning, 20, FAINT, midleft=(cap.right + 7, middle)).right + 22


def format_clock(time_s: float) -> str:
    """Return a time as minutes, seconds and tenths.

    >>> format_clock(119.96)
    '2:00.0'
    """
    minutes, tenths = divmod(round(10 * time_s), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


class Pasture:
    """A course, scaled to fit `space`."""

    def __init__(self, course: Course, space: pygame.Rect) -> None:
        size_m = course.size_m
        inner = space.inflate(-2 * _EDGE_PX, -2 * _EDGE_PX)
        self.px_per_m = min(inner.width / size_m.real, inner.height / size_m.imag)
        self.rect = pygame.Rect(0, 0, size_m.real * self.px_per_m, size_m.imag * self.px_per_m)
        self.rect.center = space.center
        self._course = course
        self._ground = self._paint_ground()

    def to_px(self, place_m: complex) -> tuple[float, float]:
        """Return where a place is in the window."""
        place_px = place_m * self.px_per_m
        return self.rect.left + place_px.real, self.rect.bottom - place_px.imag

    def to_m(self, pixel: tuple[float, float]) -> complex:
        """Return the place under a pixel."""
        return complex(pixel[0] - self.rect.left, self.rect.bottom - pixel[1]) / self.px_per_m

    def draw_ground(self, screen: pygame.Surface) -> None:
        """Draw the grass, the pen and the fences."""
        screen.blit(self._ground, self.rect.move(-_EDGE_PX, -_EDGE_PX))

    def draw_path(self, screen: pygame.Surface, path_m: Points, colour: Colour) -> None:
        """Draw where a dog has been."""
        if len(path_m) > 1:
            pygame.draw.aalines(screen, colour, False, [self.to_px(at) for at in path_m.tolist()])

    def draw_animals(
        self,
        screen: pygame.Surface,
        places_m: Points,
        headings: Points,
        is_penned: NDArray[np.bool_],
        colour: Colour,
    ) -> None:
        """Draw the sheep, and over them the dog, who is first in the arrays."""
        looks = [("dog", colour), *(("sheep", _PENNED if done else _LOOSE) for done in is_penned)]
        for body in reversed(range(len(looks))):
            image = _get_sprite(*looks[body], headings[body], self.px_per_m)
            screen.blit(image, image.get_rect(center=self.to_px(places_m[body])))
        pygame.draw.aacircle(screen, colour, self.to_px(places_m[0]), 1.2 * self.px_per_m, 2)

    def _paint_ground(self) -> pygame.Surface:
        size_px = self.rect.inflate(2 * _EDGE_PX, 2 * _EDGE_PX).size
        canvas = pygame.Surface([_OVERSAMPLING * side for side in size_px])
        canvas.fill(BACKGROUND)
        self._paint_grass(canvas)
        pen = self._canvas_rect(*self._course.pen_m)
        canvas.fill(_STRAW, pen)
        draw_text(canvas, "PEN", min(pen.size) // 3, _STRAW_INK, center=pen.center)
        self._paint_fences(canvas)
        return pygame.transform.smoothscale(canvas, size_px)

    def _paint_grass(self, canvas: pygame.Surface) -> None:
        size_m = self._course.size_m
        canvas.set_clip(self._canvas_rect(0, size_m))
        for west_m, green in zip(range(0, int(size_m.real) + 1, _MOWN_M), itertools.cycle(_GRASS)):
            canvas.fill(green, self._canvas_rect(west_m, size_m))
        tufts = np.random.default_rng(0).random((700, 2)) * (size_m.real, size_m.imag)
        for (east_m, north_m), green in zip(tufts, itertools.cycle(_TUFTS)):
            root_m = complex(east_m, north_m)
            for blade_m in (-0.15 + 0.22j, 0.3j, 0.15 + 0.22j):
                ends = self._on_canvas(root_m), self._on_canvas(root_m + blade_m)
                pygame.draw.line(canvas, green, *ends, 2)
        canvas.set_clip(None)

    def _paint_fences(self, canvas: pygame.Surface) -> None:
        width_px = int(np.clip(0.28 * self.px_per_m, 3.5, 5) * _OVERSAMPLING)
        canvas.set_clip(self._canvas_rect(0, self._course.size_m))
        for stretch_m in self._course.stretches_m:
            start, end = (self._on_canvas(end_m + 0.15 - 0.2j) for end_m in stretch_m)
            pygame.draw.line(canvas, _SHADOW, start, end, width_px)
        canvas.set_clip(None)
        for start_m, end_m in self._course.stretches_m:
            ends = self._on_canvas(start_m), self._on_canvas(end_m)
            pygame.draw.line(canvas, _RAIL, *ends, width_px)
            posts = 2 + int(abs(end_m - start_m) / _POST_SPACING_M)
            for post_m in np.linspace(start_m, end_m, posts):
                pygame.draw.circle(canvas, _POST, self._on_canvas(post_m), 0.85 * width_px)

    def _on_canvas(self, place_m: complex) -> pygame.Vector2:
        return (
            pygame.Vector2(self.to_px(place_m)) - self.rect.topleft + (_EDGE_PX, _EDGE_PX)
        ) * _OVERSAMPLING

    def _canvas_rect(self, low_m: complex, high_m: complex) -> pygame.Rect:
        low, high = self._on_canvas(low_m), self._on_canvas(high_m)
        return pygame.Rect(low.x, high.y, high.x - low.x, low.y - high.y)


@functools.lru_cache(maxsize=256)
def _render_text(text: str, size_px: int, colour: Colour) -> pygame.Surface:
    """Return text in pygame's own font, drawn large and shrunk, which evens out its spacing."""
    large = pygame.font.Font(None, 3 * size_px).render(text, True, colour)
    return pygame.transform.smoothscale_by(large, 1 / 3)


def _get_sprite(kind: str, colour: Colour, heading: complex, px_per_m: float) -> pygame.Surface:
    """Return a `sheep` with fleece of this colour, or a `dog` with such a coat on."""
    return _render_sprite(kind, colour, round(cmath.phase(heading) / math.tau * _TURNS), px_per_m)


@functools.lru_cache(maxsize=2048)
def _render_sprite(kind: str, colour: Colour, turn: int, px_per_m: float) -> pygame.Surface:
    upright = _draw_dog(colour) if kind == "dog" else _draw_sheep(colour)
    body = pygame.transform.rotate(upright, 360 * turn / _TURNS)
    image = body.copy()
    image.fill((0, 0, 0, 70), special_flags=pygame.BLEND_RGBA_MULT)
    image.scroll(5, 7)  # the shadow falls the same way, whichever way the animal faces
    image.blit(body)
    return pygame.transform.smoothscale_by(image, px_per_m * _CANVAS_M / _CANVAS_PX)


def _draw_sheep(fleece: Colour) -> pygame.Surface:
    image = pygame.Surface((_CANVAS_PX, _CANVAS_PX), pygame.SRCALPHA)
    shade = pygame.Color(fleece).lerp(_DARK, 0.22)
    for colour, radius_px in ((shade, 14), (pygame.Color(fleece), 11)):
        for curl in range(9):
            way = cmath.exp(1j * math.tau * curl / 9)
            pygame.draw.circle(image, colour, (60 + 19 * way.real, 64 + 13 * way.imag), radius_px)
    pygame.draw.circle(image, fleece, (60, 64), 16)
    pygame.draw.ellipse(image, _DARK, (85, 47, 9, 34))  # ears
    pygame.draw.ellipse(image, _DARK, (82, 54, 27, 20))
    return image


def _draw_dog(coat: Colour) -> pygame.Surface:
    image = pygame.Surface((_CANVAS_PX, _CANVAS_PX), pygame.SRCALPHA)
    for colour, oval in (
        (_DARK, (8, 58, 36, 12)),  # tail
        (_WHITE, (4, 59, 15, 10)),
        (_DARK, (28, 45, 64, 38)),
        (coat, (46, 44, 30, 40)),
        (_WHITE, (76, 48, 16, 32)),  # ruff
        (_DARK, (86, 43, 12, 42)),  # ears
        (_DARK, (84, 50, 30, 28)),
        (_WHITE, (98, 59, 24, 10)),  # blaze
    ):
        pygame.draw.ellipse(image, colour, oval)
    return image
