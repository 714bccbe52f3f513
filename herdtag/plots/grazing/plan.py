"""A grazing plan before any run: its table of moves, and its map."""

import datetime
import math
from collections import defaultdict
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from shapely import affinity, ops

from herdtag.errors import InputError, Option
from herdtag.plots import land, style
from herdtag.sim.land.farm import Farm
from herdtag.sim.land.features import polygons
from herdtag.sim.land.stages import Stage
from herdtag.tag.radio import RadioModel
from herdtag.words import counted

_ORDER_COLOURS = mpl.colormaps["YlGn"]
_ORDER_RANGE = (0.06, 0.5)  # light enough to write on
_DRY: Any = {"fill": False, "ec": "#EE9C92", "hatch": "xx", "lw": 0, "label": "no water"}
_BACKING = {"fc": "white", "alpha": 0.65, "lw": 0, "pad": 0.6}
_HELD_COLOUR = style.PALETTE[0]
_LABEL_PT, _MAP_IN = 7.5, 6.4
_MAX_VISITS_SHOWN, _MAX_NAME_LENGTH = 3, 24


def tabulate_plan(farm: Farm, region: str = RadioModel.region) -> pd.DataFrame:
    """Return a row for each move, numbered from 1, which is where the herd begins.

    `fenced_ha`, `corners` and `has_water` are those of the fence once the move is over. `downlinks`
    also counts the fence that opens the way. `has_water` is None on a farm with no water marked.
    """
    rows = []
    for move, stages in zip(farm.moves, _stages_by_move(farm), strict=True):
        rows.append(
            {
                "time": time_at(farm, move.time_s),
                "name": move.name,
                "area_ha": move.ground.area / 1e4,
                "fenced_ha": stages[-1].area.area / 1e4,
                "corners": stages[-1].message.corners,
                "downlinks": sum(len(stage.message.downlinks(0, region)) for stage in stages),
                "has_water": None if farm.features.water.is_empty else stages[-1].has_water,
            }
        )
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="move"))


def time_at(farm: Farm, time_s: float) -> datetime.datetime:
    """Return the farm's local time, this long into the plan."""
    return datetime.datetime.combine(farm.start, datetime.time()) + datetime.timedelta(0, time_s)


def shorten(name: str) -> str:
    """Cut a user's name to a length that a label has room for."""
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: _MAX_NAME_LENGTH - 1]}…"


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
    is_all = _label_grounds(panels[0], farm, _width_in(panels[0]))
    notes = ["Labels give the dates of the moves. Darker ground comes later in the order."]
    notes += [] if is_all else ["Labels that would overlap are left out."]
    if ax is None and not farm.features.wire.is_empty:
        notes.append("A tag's fence lies beyond the wire, so that it neither cues nor wakes there.")
    style.add_caption(figure, ax, " ".join(notes))
    return figure


def _width_in(axes: Axes) -> float:
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    return float(axes.get_window_extent().width / figure.dpi)


def _stages_by_move(farm: Farm) -> list[list[Stage]]:
    stages: list[list[Stage]] = [[] for _ in farm.moves]
    for change in farm.timeline:
        stages[change.move].append(farm.stages[change.stage])
    return stages


def _draw_order(axes: Axes, farm: Farm) -> list[Artist]:
    land.frame_map(axes, farm)
    land.draw_area(axes, farm.features.land, fc=land.OTHER_LAND_COLOUR, lw=0)
    grounds = {move.name: move.ground for move in farm.moves}
    for ground, share in zip(
        grounds.values(), np.linspace(*_ORDER_RANGE, len(grounds)), strict=True
    ):
        land.draw_area(axes, ground, fc=_ORDER_COLOURS(share), lw=0)
    stays = zip(farm.moves, _stages_by_move(farm), strict=True)
    dry = {move.name for move, stages in stays if not stages[-1].has_water}
    entries = land.draw_features(axes, farm) + land.draw_virtual_lines(axes, farm)
    entries += land.draw_area(axes, shapely.MultiPolygon([grounds[name] for name in dry]), **_DRY)
    area_ha = sum(ground.area for ground in grounds.values()) / 1e4
    summary = f"{counted(len(grounds), 'area')}, {area_ha:,.1f} ha, from {farm.start}"
    axes.set_title(f"{shorten(farm.name)}: {summary}")
    return entries


def _draw_held_fence(axes: Axes, farm: Farm, move: int) -> list[Artist]:
    *opening, stage = _stages_by_move(farm)[move - 1]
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


def _label_grounds(axes: Axes, farm: Farm, width_in: float) -> bool:
    """Write each ground's name and dates on it. Return whether there was room for all."""
    times = [time_at(farm, move.time_s) for move in farm.moves]
    has_hours = len({time.date() for time in times}) < len(times)
    visits, grounds = defaultdict(list), {move.name: move.ground for move in farm.moves}
    for move, time in zip(farm.moves, times, strict=True):
        visits[move.name].append(f"{time.day} {time:%b}" + f" {time:%H:%M}" * has_hours)
    m_per_pt = float(np.ptp(axes.get_xlim())) / (72 * width_in)
    water = shapely.get_parts(farm.features.water)
    troughs = shapely.union_all(water[shapely.get_dimensions(water) == 0]).buffer(5 * m_per_pt)
    taken: list[shapely.Polygon] = []
    for name, ground in grounds.items():
        dates = visits[name][:_MAX_VISITS_SHOWN] + ["…"] * (len(visits[name]) > _MAX_VISITS_SHOWN)
        lines, angle_deg = [shorten(name), *dates], 0.0
        middle = _find_middle(ground)
        if _label_box(lines, middle, 0, m_per_pt).difference(ground).area:  # a strip, say
            lines, angle_deg = [f"{shorten(name)}: {', '.join(dates)}"], _long_side_deg(ground)
        box = _label_box(lines, middle, angle_deg, m_per_pt)
        if box.intersects(troughs):
            middle = _find_middle(ground, troughs.buffer(0.6 * math.sqrt(box.area)))
            box = _label_box(lines, middle, angle_deg, m_per_pt)
        if not any(box.intersects(each) for each in taken):
            taken.append(box)
            look: Any = {"ha": "center", "va": "center", "rotation": angle_deg, "zorder": 6}
            axes.text(
                middle.x, middle.y, "\n".join(lines), fontsize=_LABEL_PT, bbox=_BACKING, **look
            )
    return len(taken) == len(grounds)


def _find_middle(ground: shapely.Polygon, avoided: Any = None) -> shapely.Point:
    """Return the centroid, unless that is near an edge, and else the point farthest from one."""
    pieces = polygons(ground - avoided) if avoided else []
    room = max(pieces, key=lambda piece: piece.area, default=ground)
    pole, centre = ops.polylabel(room, 1), room.centroid
    is_clear = room.contains(centre.buffer(0.7 * pole.distance(room.boundary)))
    return shapely.Point(centre if is_clear else pole)


def _long_side_deg(ground: shapely.Polygon) -> float:
    sides = np.diff(shapely.get_coordinates(ground.minimum_rotated_rectangle)[:3], axis=0)
    east, north = sides[np.hypot(*sides.T).argmax()]
    return (math.degrees(math.atan2(north, east)) + 80) % 180 - 80  # never upside down


def _label_box(
    lines: list[str], middle: shapely.Point, angle_deg: float, m_per_pt: float
) -> shapely.Polygon:
    x_m, y_m = _LABEL_PT * m_per_pt * np.array([0.3 * max(map(len, lines)), 0.6 * len(lines)])
    box = shapely.box(middle.x - x_m, middle.y - y_m, middle.x + x_m, middle.y + y_m)
    return shapely.Polygon(affinity.rotate(box, angle_deg))
