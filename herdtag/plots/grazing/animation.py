"""A GIF of a rotation: the cows, the fence in force and the grass."""

import io
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from herdtag.errors import InputError, Option
from herdtag.plots import land, style
from herdtag.plots.grazing.plan_labels import shorten
from herdtag.plots.grazing.plan_table import time_at
from herdtag.plots.grazing.runs import land_of
from herdtag.sim import Herd, SimResult
from herdtag.sim.caption import caption
from herdtag.sim.land.farm import Farm
from herdtag.tag.config import DAY_S

_FRAME_MS, _LAST_FRAME_MS = 120, 2000
_MAX_FRAMES = 600
_MAX_PIXELS = 400_000_000  # Pillow holds every frame until it writes
_WIDTH_IN = 7.2
_GRASS = mpl.colors.LinearSegmentedColormap.from_list(
    "grass", ["#C9A66B", "#F0E6B0", "#A9D18A", "#3E9450"], 24
).with_extremes(bad=(0, 0, 0, 0))  # few shades, so that slow growth changes few pixels
_COW: Any = {"marker": "o", "ms": 4.2, "ls": "", "mec": "white", "mew": 0.5, "zorder": 6}
_STATES = {"cow": style.INK, "awaiting the fence": "#F08000", "flat tag": "#D7191C"}


@style.styled
def animate_rotation(run: SimResult | Herd, *, frames: int = 160, width_px: int = 720) -> bytes:
    """Draw a run as a GIF: the cows, the plan's fence at each time, and the grass.

    Parameters
    ----------
    run
        A result of `herdtag.sim.run` with land or a grazing plan, which is run again. Or a `Herd`,
        which is advanced to the end of its scenario.
    frames
        How many pictures to draw, evenly through the run, from 2 to 600.
    width_px
        The picture's width, from 256 to 2,048.

    Returns
    -------
    bytes
        The content of the GIF file.
    """
    if not 2 <= frames <= _MAX_FRAMES:
        raise InputError(Option("frames", frames), f" is not valid: give 2 to {_MAX_FRAMES}.")
    if not 256 <= width_px <= 2048:
        raise InputError(Option("width_px", width_px), " is not valid: give 256 to 2,048 pixels.")
    herd = run if isinstance(run, Herd) else Herd(run.scenario, farm=land_of(run).farm)
    end_s = DAY_S * (herd.scenario.days if isinstance(run, Herd) else run.days)
    if herd.farm is None:
        raise InputError("This herd has no land. Give its scenario land or a grazing plan.")
    if herd.now_ms >= round(1000 * end_s):
        raise InputError("This herd has finished its run. Give a new one, or its result.")
    scene = _Scene(herd, herd.farm, width_px)
    if frames * np.prod(scene.canvas.get_width_height()) > _MAX_PIXELS:
        raise InputError(
            f"{frames:,} frames of this width are too many.",
            cure=("Lower ", Option("frames"), " or ", Option("width_px"), "."),
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        content = _encode(scene.render(np.linspace(herd.now_ms / 1000, end_s, frames)), frames)
    if isinstance(run, SimResult) and SimResult(herd).totals["fixes"] != run.totals["fixes"]:
        raise InputError(
            "This result cannot be run again from its settings, as when its response or controller "
            "was a function. Give a Herd that is set up in the same way."
        )
    return content


def _encode(pictures: Iterator[Image.Image], count: int) -> bytes:
    """Use one palette, so that nothing flickers. The legend shows every colour in each frame."""
    picture = next(pictures)
    palette = picture.quantize(255, Image.Quantize.MAXCOVERAGE)
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    colours[colours.min(axis=1) > 240] = 255  # Pillow's coarse look-up would tint the paper
    palette.putpalette(colours.astype(np.uint8).tobytes())
    first = picture.quantize(palette=palette, dither=Image.Dither.NONE)
    rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures)
    durations_ms = [_FRAME_MS] * (count - 1) + [_LAST_FRAME_MS]
    content = io.BytesIO()
    first.save(content, "GIF", save_all=True, append_images=rest, duration=durations_ms, loop=0)
    return content.getvalue()


class _Scene:
    """A map of which only what changes is drawn again."""

    def __init__(self, herd: Herd, farm: Farm, width_px: int) -> None:
        self._herd, self._farm = herd, farm
        size_in = (_WIDTH_IN, 5.4 * min(land.map_shape(farm), 1.1) + 1.8)
        figure = Figure(size_in, dpi=(width_px + 0.01) / _WIDTH_IN, layout="compressed")
        self.canvas: Any = FigureCanvasAgg(figure)
        axes = figure.add_subplot()
        grass = axes.imshow(
            self._forage_kg_per_ha(),
            _GRASS,
            origin="lower",
            extent=farm.grid.extent_m,
            interpolation="nearest",
        )
        if herd.scenario.has_grass:
            settings = herd.scenario.land
            least = settings.residual_kg_per_ha
            tallest = np.nanmax([least + 100, *self._forage_kg_per_ha().flat])
            grown = tallest + settings.growth_kg_per_ha_day * herd.scenario.days
            grass.set_clim(least, max(tallest, min(grown, settings.ceiling_kg_per_ha)))
            figure.colorbar(grass, label="Grass (kg/ha)", extend="both", pad=0.02, aspect=28)
        features = land.draw_features(axes, farm)
        (fence,) = axes.plot([], [], color=land.VIRTUAL_COLOUR, lw=2, label="virtual fence")
        cows = [axes.plot([], [], mfc=mfc, label=name, **_COW)[0] for name, mfc in _STATES.items()]
        land.frame_map(axes, farm)
        handles = [*cows, fence, *features]
        figure.legend(handles=handles, loc="outside upper center", ncols=min(len(handles), 5))
        style.add_caption(figure, None, caption([(herd.scenario, herd.fence)]))
        self._title = axes.set_title("Time")
        self._grass, self._fence, self._cows = grass, fence, cows
        self._layers = [grass, *reversed(features), fence, *cows, self._title]

    def render(self, times_s: NDArray[np.float64]) -> Iterator[Image.Image]:
        """Advance the herd to each time, and draw it there."""
        figure = self.canvas.figure
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        self._title.set_text("")
        for layer in self._layers[:-1]:
            layer.set_visible(False)
        self.canvas.draw()
        background = self.canvas.copy_from_bbox(figure.bbox)
        for time_s in times_s:
            self._herd.advance(time_s)
            self._update(time_s)
            self.canvas.restore_region(background)
            for layer in self._layers:
                layer.set_visible(True)
                figure.draw_artist(layer)
            yield Image.fromarray(np.asarray(self.canvas.buffer_rgba())).convert("RGB")

    def _update(self, time_s: float) -> None:
        herd, farm = self._herd, self._farm
        number = int(herd.world["land"]["change"])
        stage = farm.stages[farm.timeline[number].stage]
        self._grass.set_data(self._forage_kg_per_ha())
        self._fence.set_data(*land.line_points_m(stage.lines).T)
        is_waiting = herd.tables.grazers["held"] != number
        states = np.where(herd.cows["battery"]["is_flat"], 2, is_waiting)
        for state, marks in enumerate(self._cows):
            marks.set_data(*herd.positions_m()[states == state].T)
        self._title.set_text(f"{time_at(farm, time_s):%Y-%m-%d %H:%M}   {shorten(stage.name)}")

    def _forage_kg_per_ha(self) -> NDArray[np.float64]:
        grid = self._farm.grid
        scale = 1 / grid.cell_ha if self._herd.scenario.has_grass else np.nan
        return scale * self._herd.tables.forage_kg.reshape(grid.rows, grid.columns)
