"""Draw shapes, and what every map of a farm shows: wire, virtual lines, exclusions and water."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from shapely.geometry.base import BaseGeometry

from herdtag.plots import style
from herdtag.sim.land.farm import Farm
from herdtag.sim.land.features import polygons
from herdtag.sim.land.stretches import list_stretches

PASTURE_COLOUR, WARNING_COLOUR, OTHER_LAND_COLOUR = "#EEF5EA", "#F6D9A0", "#F1F1F1"
VIRTUAL_COLOUR, WATER_COLOUR = "#A5307E", "#1B9FE0"
VIRTUAL: Any = {"color": VIRTUAL_COLOUR, "lw": 0.9, "ls": (0, (4, 2)), "zorder": 3}

_WIRE: Any = {"color": style.INK, "lw": 1.3, "solid_capstyle": "butt", "zorder": 3.2}
_EXCLUSION: Any = {"fc": "#DDD6C8", "ec": "#8A7B5C", "hatch": "/////", "lw": 0, "zorder": 2.5}
_TROUGH: Any = {"marker": "D", "ms": 4.5, "ls": "", "mfc": WATER_COLOUR, "mec": "white", "mew": 0.6}
_GATE: Any = {"marker": "s", "ms": 5, "ls": "", "mfc": "white", "mec": style.INK, "mew": 0.8}
_GATE_RANGE_M = (2, 12)
_MARGIN_SHARE = 0.05
_SHAPE_RANGE = (0.35, 1.5)  # of a panel's height to its width


def area_path(area: BaseGeometry) -> Path:
    """Return the outline of the polygons in a shape, with their holes."""
    rings = shapely.get_rings(shapely.orient_polygons(np.array(polygons(area), object)))
    return Path.make_compound_path(*(Path(shapely.get_coordinates(r), closed=True) for r in rings))


def draw_area(axes: Axes, area: BaseGeometry, **look: Any) -> list[Artist]:
    """Fill a shape's polygons, if it has any, and leave the view as it is."""
    return [axes.add_artist(PathPatch(area_path(area), **look))] if polygons(area) else []


def draw_lines(axes: Axes, lines: BaseGeometry, **look: Any) -> list[Artist]:
    """Draw a shape's lines, if it has any, and leave the view as it is."""
    return [] if lines.is_empty else [axes.add_artist(Line2D(*line_points_m(lines).T, **look))]


def line_points_m(lines: BaseGeometry) -> np.ndarray:
    """Return the corners of some lines, with a row of NaN wherever the pen lifts."""
    points_m, parts = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
    return np.insert(points_m, np.flatnonzero(np.diff(parts)) + 1, np.nan, axis=0)


def draw_features(axes: Axes, farm: Farm) -> list[Artist]:
    """Draw the wire, gates, exclusions and water, and return an artist for each that there is."""
    features = farm.features
    drawn = draw_lines(axes, features.wire, label="wire", **_WIRE)
    if len(gates_m := _find_gates_m(features.wire)):
        drawn.append(axes.add_artist(Line2D(*gates_m.T, zorder=3.4, label="gate", **_GATE)))
    drawn += draw_area(axes, features.exclusions, label="exclusion", **_EXCLUSION)
    water = shapely.get_parts(shapely.get_parts(features.water))
    troughs, streams = (water[shapely.get_dimensions(water) == count] for count in (0, 1))
    drawn += draw_area(axes, features.water, fc=WATER_COLOUR, lw=0, zorder=2.6, label="pond")
    look: Any = {"color": WATER_COLOUR, "lw": 1.6, "zorder": 2.6, "label": "stream"}
    drawn += draw_lines(axes, shapely.GeometryCollection(list(streams)), **look)
    if len(troughs):
        marks = Line2D(*shapely.get_coordinates(troughs).T, zorder=5, label="water", **_TROUGH)
        drawn.append(axes.add_artist(marks))
    return drawn


def _find_gates_m(wire: BaseGeometry) -> np.ndarray:
    """Return the middle of each gap between two ends of wire, which is too small to see."""
    ends = shapely.get_parts(shapely.boundary(wire))
    near = shapely.STRtree(ends).query(ends, "dwithin", _GATE_RANGE_M[1])
    first, second = (shapely.get_coordinates(ends[at]) for at in near[:, near[0] < near[1]])
    middles_m = (first + second) / 2
    return middles_m[shapely.distance(shapely.points(middles_m), wire) >= _GATE_RANGE_M[0] / 2]


def draw_virtual_lines(axes: Axes, farm: Farm, **look: Any) -> list[Artist]:
    """Draw each line that is virtual at some time in the plan, once."""
    lines = shapely.line_merge(shapely.MultiLineString([s.line for s in list_stretches(farm)]))
    return draw_lines(axes, lines, **VIRTUAL | {"label": "virtual fence"} | look)


def plan_ground(farm: Farm) -> BaseGeometry:
    """Return all the ground that the herd is ever allowed on."""
    return shapely.union_all([stage.area for stage in farm.stages], grid_size=0.01)


def map_bounds_m(farm: Farm, *others: BaseGeometry) -> tuple[float, float, float, float]:
    """Return the west, south, east and north of a map that shows the plan and these shapes."""
    shapes = [farm.fence.polygon, *(stage.area for stage in farm.stages), *others]
    west, south, east, north = shapely.total_bounds(shapes).tolist()
    margin_m = _MARGIN_SHARE * max(east - west, north - south)
    return west - margin_m, south - margin_m, east + margin_m, north + margin_m


def map_shape(farm: Farm) -> float:
    """Return the ratio of height to width that suits a panel with this farm's map."""
    west, south, east, north = map_bounds_m(farm)
    return float(np.clip((north - south) / (east - west), *_SHAPE_RANGE))


def frame_map(axes: Axes, farm: Farm, *others: BaseGeometry) -> None:
    """Fit the view to the plan and these shapes, since a farm's files may reach far beyond them."""
    west, south, east, north = map_bounds_m(farm, *others)
    axes.set(xlim=(west, east), ylim=(south, north), aspect="equal")
    axes.set(xlabel="East (m)", ylabel="North (m)")
    axes.grid(False)


def unique_entries(artists: Iterable[Artist]) -> list[Artist]:
    """Return one artist for each label, for a legend."""
    return list({artist.get_label(): artist for artist in artists}.values())
