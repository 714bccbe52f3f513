"""The map of a grazing plan, before any run."""

from typing import Any

import matplotlib as mpl
import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from herdtag.errors import InputError, Option
from herdtag.plots import land, style
from herdtag.plots.grazing.plan_labels import label_grounds, shorten
from herdtag.plots.grazing.plan_table import stages_by_move
from herdtag.sim.land.farm import Farm
from herdtag.words import counted

_ORDER_COLOURS = mpl.colormaps["YlGn"]
_ORDER_RANGE = (0.06, 0.5)  # light enough to write on
_DRY: Any = {"fill": False, "ec": "#EE9C92", "hatch": "xx", "lw": 0, "label": "no water"}
_HELD_COLOUR = style.PALETTE[0]
_MAP_IN = 6.4


@style.styled
def plot_plan(farm: Farm, ax: Axes | None = None, *, move: int | None = None) -> Figure:
    """Draw a plan's paddocks or strips with their dates, beside the fence that a tag holds.

    Parameters
    ----------
    farm
        What `herdtag.sim.Scenario.load_farm` returned, or a result's `land.farm`.
    ax
        Axes to draw only the plan's map in. By default, a new figure.
    move
        The move whose fences are drawn, from 1, which is where the herd begins. By default, 2.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    if not isinstance(farm, Farm):
        raise InputError("There is no farm to draw. Give a scenario land or a grazing plan.")
    move = min(2, len(farm.moves)) if move is None else move
    if not 1 <= move <= len(farm.moves):
        raise InputError(Option("move", move), f" is not in the plan: give 1 to {len(farm.moves)}.")
    shape = land.map_shape(farm)
    width_in = _MAP_IN / max(shape, 1)
    size_in = (0.82 * width_in + 0.9, width_in * shape + 1.7)
    figure, panels = style.panels(ax, size_in, 2, width_ratios=(1, 0.62))
    entries = _draw_order(panels[0], farm)
    if ax is None:
        entries += _draw_held_fence(panels[1], farm, move)
        figure.legend(handles=land.unique_entries(entries), loc="outside upper center", ncols=9)
    elif entries:
        ax.legend(handles=land.unique_entries(entries), loc="upper left", bbox_to_anchor=(1, 1))
    is_all = label_grounds(panels[0], farm)
    notes = ["Labels give the dates of the moves. Darker ground comes later in the order."]
    notes += [] if is_all else ["Labels that would overlap are left out."]
    if ax is None and not farm.features.wire.is_empty:
        notes.append("A tag's fence lies beyond the wire, so that it neither cues nor wakes there.")
    style.add_caption(figure, ax, " ".join(notes))
    return figure


def _draw_order(axes: Axes, farm: Farm) -> list[Artist]:
    land.frame_map(axes, farm)
    land.draw_area(axes, farm.features.land, fc=land.OTHER_LAND_COLOUR, lw=0)
    grounds = {move.name: move.ground for move in farm.moves}
    for ground, share in zip(
        grounds.values(), np.linspace(*_ORDER_RANGE, len(grounds)), strict=True
    ):
        land.draw_area(axes, ground, fc=_ORDER_COLOURS(share), lw=0)
    stays = zip(farm.moves, stages_by_move(farm), strict=True)
    dry = {move.name for move, stages in stays if not stages[-1].has_water}
    entries = land.draw_features(axes, farm) + land.draw_virtual_lines(axes, farm)
    entries += land.draw_area(axes, shapely.MultiPolygon([grounds[name] for name in dry]), **_DRY)
    area_ha = sum(ground.area for ground in grounds.values()) / 1e4
    summary = f"{counted(len(grounds), 'area')}, {area_ha:,.1f} ha, from {farm.start}"
    axes.set_title(f"{shorten(farm.name)}: {summary}")
    return entries


def _draw_held_fence(axes: Axes, farm: Farm, move: int) -> list[Artist]:
    *opening, stage = stages_by_move(farm)[move - 1]
    land.frame_map(axes, farm, stage.fence, *(each.fence for each in opening))
    land.draw_area(axes, farm.features.land, fc=land.OTHER_LAND_COLOUR, lw=0)
    land.draw_area(axes, stage.fence, fc="#DCEBF5", lw=0, alpha=0.7)
    land.draw_area(axes, stage.area, fc=_ORDER_COLOURS(0.35), lw=0)
    land.draw_features(axes, farm)
    look: Any = {"color": _HELD_COLOUR, "zorder": 4}
    entries = land.draw_lines(axes, stage.fence.boundary, lw=1.2, label="tag's fence", **look)
    for each in opening:
        label = "while the herd moves"
        entries += land.draw_lines(axes, each.fence.boundary, lw=0.9, ls=":", label=label, **look)
    name = shorten(farm.moves[move - 1].name)
    axes.set_title(f"What a tag holds after move {move}\n{name}: {stage.message.corners} corners")
    axes.set_ylabel("")
    return entries
