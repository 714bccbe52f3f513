"""A GIF of one drive. Pillow draws it, since matplotlib would take many times as long."""

import functools
import io
import itertools
from pathlib import Path

import matplotlib as mpl
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

from herdtag.errors import InputError, Option
from herdtag.shepherd import field
from herdtag.shepherd.lidar import ray_angles_rad
from herdtag.shepherd.review.recording import Recording
from herdtag.shepherd.settings import MUJOCO

Colour = tuple[int, int, int]

_PAPER, _GRASS, _LIT, _STRAW = (248, 244, 232), (92, 140, 84), (128, 172, 104), (200, 172, 112)
_RAY, _RETURN, _TRAIL = (184, 212, 140), (255, 228, 84), (64, 104, 68)
_WOOD, _WOOL, _INK = (96, 64, 40), (255, 255, 255), (36, 36, 40)
_DOG, _SEEN, _REMEMBERED = (232, 100, 16), (8, 56, 168), (255, 176, 228)

_WEST_NORTH_M, _WIDTH_M, _HEIGHT_M = -16 + 16j, 32.0, 39.0
_OVERSAMPLING = 2  # drawn this much larger and then shrunk, to smooth the edges
_FRAME_S, _LAST_FRAME_MS = 0.08, 2000
_MAX_PIXELS = 800_000_000  # Pillow holds every frame until it writes
_RAY_EVERY_DEG, _TRAIL_STEPS = 10, 120
_ARROW = np.array([0.75, -0.5 + 0.5j, -0.22, -0.5 - 0.5j])


def animate_drive(recording: Recording, *, speed: float = 6, width_px: int = 512) -> bytes:
    """Draw a drive as a GIF: the rays, the dog's tracks and the true sheep.

    Parameters
    ----------
    recording
        The drive, from `record_drive`.
    speed
        How many times faster than real time, from 0.5 to 100.
    width_px
        The picture's width, from 256 to 2,048.

    Returns
    -------
    bytes
        The content of the GIF file.
    """
    if not 0.5 <= speed <= 100:
        raise InputError(Option("speed", speed), " is not valid: give 0.5 to 100.")
    if not 256 <= width_px <= 2048:
        raise InputError(Option("width_px", width_px), " is not valid: give 256 to 2,048 pixels.")
    every = max(round(speed * _FRAME_S / field.STEP_S), 1)
    last = len(recording.dog_m) - 1
    steps = [*range(0, last, every), last]
    if len(steps) * width_px**2 * _HEIGHT_M / _WIDTH_M > _MAX_PIXELS:
        raise InputError(
            f"{len(steps):,} frames of this width are too many.",
            cure=("Raise ", Option("speed"), ", or lower ", Option("width_px"), "."),
        )
    background, palette = _draw_background(recording, speed, width_px), _build_palette()
    frames = (
        _draw_frame(background, recording, step)
        .reduce(_OVERSAMPLING)
        .quantize(palette=palette, dither=Image.Dither.NONE)
        for step in steps
    )
    frame_ms = 10 * round(100 * every * field.STEP_S / speed)  # a GIF counts in hundredths
    content = io.BytesIO()
    next(frames).save(
        content,
        "GIF",
        save_all=True,
        append_images=frames,
        duration=[frame_ms] * (len(steps) - 1) + [_LAST_FRAME_MS],
        loop=0,
    )
    return content.getvalue()


class _Canvas:
    """Draws in the field's metres."""

    def __init__(self, image: Image.Image) -> None:
        self._draw, self._px_per_m = ImageDraw.Draw(image), image.width / _WIDTH_M

    def shape(self, corners_m: ArrayLike, colour: Colour) -> None:
        self._draw.polygon(self._pixels(corners_m), colour)

    def line(self, places_m: ArrayLike, colour: Colour, width_m: float) -> None:
        self._draw.line(self._pixels(places_m), colour, max(round(width_m * self._px_per_m), 1))

    def disc(self, centre_m: complex, radius_m: float, colour: Colour) -> None:
        self._draw.ellipse(self._box(centre_m, radius_m), colour)

    def ring(self, centre_m: complex, radius_m: float, colour: Colour) -> None:
        width_px = round(0.13 * self._px_per_m)
        self._draw.ellipse(self._box(centre_m, radius_m), outline=colour, width=width_px)

    def text(self, left_m: complex, words: str, height_m: float, anchor: str = "lm") -> None:
        x_px, y_px = self._pixels([left_m])
        self._draw.text((x_px, y_px), words, _INK, _font(height_m * self._px_per_m), anchor)

    def sheep(self, place_m: complex, facing: complex, radius_m: float) -> None:
        self.disc(place_m + 1.15 * radius_m * facing, 0.55 * radius_m, _INK)
        self.disc(place_m, 1.1 * radius_m, _WOOL)

    def dog(self, place_m: complex, facing: complex) -> None:
        self.shape(place_m + 1.25 * facing * _ARROW, _INK)
        self.shape(place_m + 0.95 * facing * _ARROW, _DOG)

    def _box(self, centre_m: complex, radius_m: float) -> list[float]:
        return self._pixels([centre_m + radius_m * (-1 + 1j), centre_m + radius_m * (1 - 1j)])

    def _pixels(self, places_m: ArrayLike) -> list[float]:
        pixels = (np.asarray(places_m, complex) - _WEST_NORTH_M).conj() * self._px_per_m
        return list(pixels.view(float).tolist())


@functools.cache
def _font(size_px: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(mpl.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size_px)


def _build_palette() -> Image.Image:
    """One for all frames, so that nothing flickers, and only what moves need be stored."""
    marks = (_RETURN, _WOOL, _INK, _DOG, _SEEN, _REMEMBERED, _WOOD)
    edges = [*itertools.product((_GRASS, _LIT), marks), (_STRAW, _WOOL), (_LIT, _RAY)]
    colours = [_PAPER, _GRASS, _LIT, _STRAW, _RAY, _TRAIL, *marks]
    blends = [np.mean(pair, axis=0) for pair in edges] + list(np.linspace(_PAPER, _INK, 7)[1:-1])
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.array(colours + blends, np.uint8).tobytes())
    return palette


def _draw_background(recording: Recording, speed: float, width_px: int) -> Image.Image:
    size_px = (_OVERSAMPLING * width_px, _OVERSAMPLING * round(width_px * _HEIGHT_M / _WIDTH_M))
    canvas = _Canvas(image := Image.new("RGB", size_px, _PAPER))
    drive, outline_m = recording.drive, field.OUTLINE_M @ np.array([1, 1j])
    canvas.shape(outline_m, _STRAW)
    canvas.shape(outline_m[1:5], _GRASS)
    canvas.line(outline_m, _WOOD, 0.25)
    for post_m in field.POSTS_M @ np.array([1, 1j]):
        canvas.disc(post_m, 1.4 * field.POST_RADIUS_M, _WOOD)

    sense = "true positions" if drive.lidar.true_positions else f"{drive.lidar.field_deg:g}° LiDAR"
    sense += ", robot faults" * drive.robot.is_faulty
    where = " in MuJoCo" * (drive.simulator == MUJOCO)
    about = (
        f"Simulated{where}: {Path(drive.policy).name}, {sense}, seed {drive.seed}, {speed:g}× speed"
    )
    canvas.text(-15 - 21.7j, about, min(0.72, 46 / len(about)))  # short of the pen
    keys_m = [east_m + 1j * north_m for east_m in (-14.3, -7.6, 0.4) for north_m in (-18.4, -20.1)]
    names = ("dog", "true sheep", "track, in view", "remembered", "rays", "returns")
    for key_m, name in zip(keys_m, names, strict=True):
        canvas.disc(key_m, 0.76, _LIT if name == "rays" else _GRASS)
        canvas.text(key_m + 1.1, name, 0.8)
    canvas.dog(keys_m[0] - 0.1, 0.75)
    canvas.sheep(keys_m[1], 1, 0.3)
    canvas.ring(keys_m[2], 0.55, _SEEN)
    canvas.ring(keys_m[3], 0.55, _REMEMBERED)
    for north_m in (-0.35, 0, 0.35):
        canvas.line(keys_m[4] + np.array([-0.7, 0.65 + 1j * north_m]), _RAY, 0.09)
        canvas.disc(keys_m[5] + 1j * north_m, 0.11, _RETURN)
    return image


def _measure_to_walls_m(place_m: complex, ways: NDArray[np.complex128]) -> NDArray[np.float64]:
    """Return how far each unit vector leads from a place to the edge of the field."""
    parts = np.column_stack([ways.real, ways.imag])
    gaps_m = np.copysign(field.HALF_M, parts) - [place_m.real, place_m.imag]
    with np.errstate(divide="ignore"):
        return np.asarray((gaps_m / parts).min(axis=1))


def _draw_frame(background: Image.Image, recording: Recording, step: int) -> Image.Image:
    canvas, drive = _Canvas(image := background.copy()), recording.drive
    dog_m, facing = recording.dog_m[step], np.exp(1j * recording.heading_rad[step])
    returns_m = []
    if not drive.lidar.true_positions:
        ranges_m, rays = recording.ranges_m[step], np.exp(1j * ray_angles_rad(drive.lidar))
        reach_m = np.minimum(ranges_m, drive.lidar.range_m)
        if drive.robot.lost_returns_fraction:  # a lost ray would be drawn through a wall
            to_walls_m = np.minimum(reach_m, _measure_to_walls_m(dog_m, facing * rays))
            reach_m = np.where(np.isinf(ranges_m), to_walls_m, reach_m)
        ends_m = dog_m + facing * rays * reach_m
        canvas.shape(np.append(ends_m, dog_m), _LIT)
        every = round(_RAY_EVERY_DEG * drive.lidar.rays_per_deg)  # all would be a blur
        for end_m in ends_m[every // 2 :: every]:
            canvas.line([dog_m, end_m], _RAY, 0.08)
        returns_m = ends_m[np.isfinite(ranges_m)].tolist()
    if step:
        canvas.line(recording.dog_m[max(step - _TRAIL_STEPS, 0) : step + 1], _TRAIL, 0.12)
    for track_m, unseen_s in zip(recording.tracks_m[step], recording.unseen_s[step], strict=True):
        if unseen_s >= 0:  # the rest is padding
            canvas.ring(track_m, drive.flock.radius_m + 0.42, _REMEMBERED if unseen_s else _SEEN)
    for sheep_m, heading in zip(recording.sheep_m[step], recording.sheep_facing[step], strict=True):
        canvas.sheep(sheep_m, heading, drive.flock.radius_m)
    for return_m in returns_m:
        canvas.disc(return_m, 0.08, _RETURN)
    canvas.dog(dog_m, facing)
    canvas.text(-15 - 16.5j, f"{recording.is_penned[step].sum()} of {drive.sheep} penned", 1.15)
    canvas.text(8.6 - 16.5j, f"{step * field.STEP_S:.0f} s", 1.15, "rm")
    return image
