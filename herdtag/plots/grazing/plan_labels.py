"""Write names and dates on the map of a grazing plan."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from shapely import affinity, ops

from herdtag.plots.grazing.plan_table import time_at
from herdtag.sim.land.farm import Farm
from herdtag.sim.land.features import polygons

_LABEL_PT = 7.5
_BACKING = {"fc": "white", "alpha": 0.65, "lw": 0, "pad": 0.6}
_MAX_VISITS_SHOWN, _MAX_NAME_LENGTH = 3, 24


def shorten(name: str) -> str:
    """Cut a user's name to a length that a label has room for."""
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: _MAX_NAME_LENGTH - 1]}…"


def label_grounds(axes: Axes, farm: Farm) -> bool:
    """Write each ground's name and dates on it. Return whether there was room for all."""
    times = [time_at(farm, move.time_s) for move in farm.moves]
    has_hours = len({time.date() for time in times}) < len(times)
    visits, grounds = defaultdict(list), {move.name: move.ground for move in farm.moves}
    for move, time in zip(farm.moves, times, strict=True):
        visits[move.name].append(f"{time.day} {time:%b}" + f" {time:%H:%M}" * has_hours)
    m_per_pt = float(np.ptp(axes.get_xlim())) / (72 * _width_in(axes))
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


def _width_in(axes: Axes) -> float:
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    return float(axes.get_window_extent().width / figure.dpi)
