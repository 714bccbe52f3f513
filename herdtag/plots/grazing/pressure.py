"""Maps of where a herd grazed, and of where along the fence it was cued and broke out."""

from collections.abc import Sequence

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import shapely
from matplotlib import colors, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure

from herdtag.errors import InputError
from herdtag.plots import land, style
from herdtag.plots.grazing.runs import caption_runs, land_of, list_results
from herdtag.sim import SimResult
from herdtag.sim.land.result import LandResult
from herdtag.sim.land.stretches import list_stretches

_EATEN, _TIME = "eaten_kg_per_ha", "cow_days_per_ha"
_MEASURES = {_EATEN: "Grass eaten (kg/ha)", _TIME: "Time spent (cow-days/ha)"}
_COUNTS = {"cues": "Cue bursts", "true_breaches": "True breaches"}
_PRESSURE_COLOURS = mpl.colormaps["YlOrBr"].with_extremes(bad=(0, 0, 0, 0))
_COUNT_COLOURS = colors.ListedColormap(mpl.colormaps["magma_r"](np.linspace(0.12, 0.78, 64)))
_UNUSED_COLOUR = "#C4C4C4"
# Troughs, and the places where cows lie, would leave the rest of a map blank.
_TOP_PERCENTILES = {_EATEN: 99, _TIME: 93}
_PANEL_IN = 3.9


@style.styled
def plot_grazing_pressure(
    results: SimResult | Sequence[SimResult], ax: Axes | None = None, *, measure: str | None = None
) -> Figure:
    """Map grazing pressure, and the cues and true breaches at each stretch of virtual fence.

    Parameters
    ----------
    results
        One or more results of `herdtag.sim.run` with land or a grazing plan. Each gets a row.
    ax
        Axes to draw only one result's grazing pressure in. By default, a new figure.
    measure
        `eaten_kg_per_ha` or `cow_days_per_ha`. By default the first, if there was grass.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    runs = list_results(results)
    lands = [land_of(result) for result in runs]
    if ax is not None and len(runs) != 1:
        raise InputError("One ax holds one result. Give a single result, or no ax.")
    measure = measure or (_EATEN if all(each.scenario.has_grass for each in runs) else _TIME)
    if measure not in _MEASURES:
        raise InputError(f"measure={measure!r} is not valid: give {_EATEN} or {_TIME}.")
    counts = list(_COUNTS) if ax is None and any(len(each.stretches) for each in lands) else []
    figure, grid = _make_grid(ax, len(runs), 1 + len(counts), land.map_shape(lands[0].farm))

    maps = [np.where(getattr(each, measure) > 0, getattr(each, measure), np.nan) for each in lands]
    values = np.concatenate([each[np.isfinite(each)] for each in maps])
    scale = colors.Normalize(
        0, np.percentile(values, _TOP_PERCENTILES[measure]) if values.size else 1
    )
    entries: list[Artist] = []
    for row, result, each, cells in zip(grid, runs, lands, maps, strict=True):
        extent_m = each.farm.grid.extent_m
        row[0].imshow(
            cells,
            _PRESSURE_COLOURS,
            scale,
            origin="lower",
            extent=extent_m,
            interpolation="nearest",
        )
        entries += land.draw_virtual_lines(row[0], each.farm, lw=0.5)
        row[0].set_title(result.scenario.response.label)
        for axes in row:
            entries += land.draw_features(axes, each.farm)
            land.frame_map(axes, each.farm)
            if ax is None:
                axes.label_outer()
    _add_colour_bar(figure, grid[:, 0], scale, _PRESSURE_COLOURS, _MEASURES[measure], "max")
    for column, name in zip(grid.T[1:], counts, strict=True):
        _draw_counts(figure, column, lands, name)
    if ax is None and entries:
        figure.legend(handles=land.unique_entries(entries), loc="outside upper right", ncols=6)
    note = " A stretch's count is for the whole run, and a grey stretch had none." * bool(counts)
    style.add_caption(figure, ax, caption_runs(runs) + note)
    return figure


def _make_grid(ax: Axes | None, rows: int, columns: int, shape: float) -> tuple[Figure, np.ndarray]:
    if ax is not None:
        return style.panels(ax, (0, 0))[0], np.array([[ax]])
    width_in = (_PANEL_IN if columns > 1 else 1.5 * _PANEL_IN) / max(shape, 1) ** 0.5
    size_in = (columns * width_in + 0.8, rows * (width_in * shape + 0.3) + 2.1)
    return plt.subplots(rows, columns, figsize=size_in, layout="compressed", squeeze=False)


def _draw_counts(figure: Figure, column: np.ndarray, lands: list[LandResult], name: str) -> None:
    """Colour each stretch by its count, on one scale for all the runs."""
    most = max(each.stretches[name].to_numpy().max(initial=1) for each in lands)
    scale = colors.Normalize(0, most)
    for axes, each in zip(column, lands, strict=True):
        counts = each.stretches[name].to_numpy()
        lines = [shapely.get_coordinates(stretch.line) for stretch in list_stretches(each.farm)]
        order = np.argsort(counts, kind="stable")  # the worst go on top
        shades = [_COUNT_COLOURS(scale(n)) if n else _UNUSED_COLOUR for n in counts[order]]
        widths = np.where(counts[order] > 0, 2.6, 0.8)
        drawn = LineCollection([lines[at] for at in order], colors=shades, lw=widths, zorder=4)
        drawn.set_capstyle("round")  # so that a gate shows
        axes.add_collection(drawn, autolim=False)
        axes.set_title(f"{_COUNTS[name]}: {counts.sum():,}")
    bar = _add_colour_bar(figure, column, scale, _COUNT_COLOURS, f"{_COUNTS[name]} a stretch")
    bar.locator = ticker.MaxNLocator(5, integer=True)


def _add_colour_bar(
    figure: Figure,
    column: np.ndarray,
    scale: colors.Normalize,
    colours: colors.Colormap,
    label: str,
    extend: str = "neither",
) -> Colorbar:
    shades = ScalarMappable(scale, colours)
    return figure.colorbar(
        shades, ax=list(column), location="bottom", label=label, extend=extend, aspect=28, pad=0.04
    )
