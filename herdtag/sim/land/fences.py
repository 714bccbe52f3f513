"""The polygon that a tag holds for an area.

A tag knows nothing of wire. To keep it silent and asleep there, its polygon takes in all the
ground outside the area that is nearer to a wired edge than to a virtual one.
"""

import functools
import itertools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from herdtag.errors import InputError
from herdtag.sim.land.features import (
    TOLERANCE_M,
    WIRE_HALF_WIDTH_M,
    Origin,
    areas_of,
    cut_by_wire,
    polygons,
)

if TYPE_CHECKING:
    from herdtag.tag.wire import FenceMessage

NOMINAL_ORIGIN = (0.0, 0.0)  # for a farm in plain metres, since a message needs a place

_SAMPLE_M = 1.0
_MAX_SAMPLES = 20_000
_MAX_SLOPE = 0.25  # an edge that nears wire faster than this runs into it, not along it
_SCRAP_M = 4.0
_TOO_NARROW_M = 1.0  # for a cow to pass
_SIMPLIFIED_SHARES = (1 / 4, 1 / 16, 1 / 64)  # of the margin

_Points = NDArray[np.float64]


class TagFence(NamedTuple):
    """An area as a tag holds it, in the farm's metres."""

    message: "FenceMessage"
    polygon: shapely.Polygon
    area: shapely.Polygon
    """The part of `polygon` that is on the herd's side of the wire."""
    lines: BaseGeometry
    """The area's virtual edges."""


@functools.lru_cache(maxsize=1024)  # a sweep meets the same strips at every rate of moving
def fit_fence(
    area: shapely.Polygon, wire: BaseGeometry, margin_m: float, origin: Origin
) -> TagFence:
    """Draw an area's fence `margin_m` beyond any wire, and fit it to a tag."""
    from herdtag.readers.boundaries.crs import make_local_proj  # these load pyproj
    from herdtag.tag.wire.fence_message import MAX_CORNERS
    from herdtag.tag.wire.simplify import MAX_ERROR_M, fit_to_tag

    segments, is_wired = _classify_edges(area, wire)
    virtual = shapely.multilinestrings(np.asarray(shapely.linestrings(segments[~is_wired])))
    lines = shapely.line_merge(shapely.GeometryCollection(virtual)).simplify(0.01)
    drawn, max_error_m = area, MAX_ERROR_M
    if is_wired.any():  # beyond the wire, a corner may be cut by more
        drawn, max_error_m = _draw_beyond_wire(area, segments, is_wired, lines, margin_m), margin_m
    origin = origin or NOMINAL_ORIGIN
    message = fit_to_tag(drawn, origin, max_error_m=max_error_m).message
    held = message.fence()
    assert held is not None

    def to_farm(points_m: _Points) -> _Points:
        lat, lon = message.projection.to_degrees(*(100 * points_m.T))
        return np.column_stack(make_local_proj(origin)(lon, lat))

    # Its lines are straight in degrees, and so bend a little in the farm's metres.
    (polygon,) = polygons(shapely.transform(held.polygon.segmentize(200), to_farm).simplify(0.01))
    if not polygon.buffer(MAX_ERROR_M).covers(area):
        raise InputError(
            f"No fence of {MAX_CORNERS} corners keeps within {MAX_ERROR_M:g} m of its virtual "
            "lines. Simplify them, or split the paddock."
        )
    allowed = polygon
    if not wire.is_empty:
        near = polygon & area.buffer(TOLERANCE_M + 0.5, join_style="mitre")
        allowed = max(polygons(cut_by_wire(near, wire)), key=lambda piece: (piece & area).area)
    return TagFence(message, polygon, allowed, lines)


def _classify_edges(area: shapely.Polygon, wire: BaseGeometry) -> tuple[_Points, NDArray[np.bool_]]:
    """Return the boundary as short segments, ring by ring, and which of them run along wire."""
    step_m = max(_SAMPLE_M, area.length / _MAX_SAMPLES)
    outlines = shapely.get_rings(area.simplify(0.01).segmentize(step_m))
    rings = [np.stack([r[:-1], r[1:]], axis=1) for r in map(shapely.get_coordinates, outlines)]
    near = shapely.union_all(
        shapely.get_parts(wire)[shapely.dwithin(shapely.get_parts(wire), area, 5)]
    )
    return np.concatenate(rings), np.concatenate([_find_wired(ring, near) for ring in rings])


def _find_wired(ring: _Points, wire: BaseGeometry) -> NDArray[np.bool_]:
    if wire.is_empty:
        return np.zeros(len(ring), bool)
    starts = np.asarray(shapely.points(ring[:, 0]))
    from_start_m = shapely.distance(starts, wire)
    apart_m = np.column_stack([from_start_m, np.roll(from_start_m, -1)])
    length_m = np.hypot(*(ring[:, 1] - ring[:, 0]).T)
    is_parallel = np.ptp(apart_m, axis=1) <= _MAX_SLOPE * length_m + 2 * WIRE_HALF_WIDTH_M
    is_wired = np.asarray(is_parallel & (apart_m.max(axis=1) <= TOLERANCE_M))

    # A scrap of either kind would make a long spike or slot. But a gate is a real one.
    for run in _find_runs(is_wired):
        is_wired[run] = length_m[run].sum() > _SCRAP_M
    for run in _find_runs(~is_wired):
        is_gate = shapely.dwithin(starts[run[0]], shapely.line_merge(wire).boundary, _SCRAP_M)
        is_scrap = length_m[run].sum() < _SCRAP_M and not is_gate
        is_wired[run] = is_scrap or apart_m[run].max() < _TOO_NARROW_M / 2
    return is_wired


def _find_runs(flags: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    """Return the places of each run of true flags round a ring."""
    places = np.roll(np.arange(len(flags)), -flags.argmin())
    runs = np.split(places, 1 + np.flatnonzero(np.diff(flags[places])))
    return [run for run in runs if flags[run[0]]]


def _draw_beyond_wire(
    area: shapely.Polygon,
    segments: _Points,
    is_wired: NDArray[np.bool_],
    lines: BaseGeometry,
    margin_m: float,
) -> shapely.Polygon:
    if is_wired.all():
        return area.envelope.buffer(margin_m, join_style="mitre")
    reach_m = margin_m / (1 - _SIMPLIFIED_SHARES[0])
    country = area.minimum_rotated_rectangle.buffer(reach_m, join_style="mitre")

    # A point where wire ends counts as virtual, so that the fence leaves the wire at right angles.
    virtual = np.unique(segments[~is_wired].reshape(-1, 2), axis=0)
    wired = segments[is_wired].mean(axis=1)
    wired, virtual = _thin(wired, virtual), _thin(virtual, wired)
    sites = np.concatenate([wired, virtual])
    sites += np.random.default_rng(0).uniform(-1e-5, 1e-5, sites.shape)  # no four on one circle
    cells = shapely.voronoi_polygons(shapely.multipoints(sites), extend_to=country, ordered=True)
    beyond = shapely.coverage_union_all(shapely.get_parts(cells)[: len(wired)])
    exact = shapely.union(area, areas_of(shapely.make_valid(beyond) & country), grid_size=0.001)
    exact = max(polygons(exact), key=lambda piece: (piece & area).area)

    # Each corner costs downlinks, so simplify as far as keeps the fence away from the wire.
    probes = shapely.points(wired)
    needed_m = 0.7 * np.minimum(shapely.distance(probes, exact.boundary), margin_m) - _SAMPLE_M
    inside, closed = area.buffer(-0.5), (lines.buffer(TOLERANCE_M) - exact).buffer(-0.5)
    for share in _SIMPLIFIED_SHARES:
        drawn = _simplify_away_from(exact, lines, share * reach_m)
        is_clear = (shapely.distance(probes, drawn.boundary) >= needed_m).all()
        if is_clear and drawn.is_valid and drawn.covers(inside) and not drawn.intersects(closed):
            return drawn
    return exact


def _thin(points: _Points, rivals: _Points) -> _Points:
    """Keep fewer points where no rival is near, since a Voronoi diagram is slow to make."""
    from scipy.spatial import KDTree

    spacing_m = 2 ** np.floor(np.log2(KDTree(rivals).query(points)[0] / 8 + 1e-3))
    squares = np.column_stack([points // spacing_m[:, None], spacing_m])
    return points[np.sort(np.unique(squares, axis=0, return_index=True)[1])]


def _simplify_away_from(
    polygon: shapely.Polygon, lines: BaseGeometry, tolerance_m: float
) -> shapely.Polygon:
    """Simplify a polygon, except for its corners that lie on these lines."""
    rings: list[_Points] = []
    for ring in shapely.get_rings(polygon):
        points = shapely.get_coordinates(ring)[:-1]
        is_fixed = shapely.dwithin(shapely.points(points), lines, 0.02)
        if not is_fixed.any() and rings:
            continue  # a hole with wire all round
        first = is_fixed.argmax()
        points, is_fixed = np.roll(points, -first, axis=0), np.roll(is_fixed, -first)
        closed = np.vstack([points, points[:1]])
        ends = [0, *np.flatnonzero(is_fixed[1:]) + 1, len(points)]
        chains = (shapely.LineString(closed[a : b + 1]) for a, b in itertools.pairwise(ends))
        simple = np.vstack([each.simplify(tolerance_m).coords[:-1] for each in chains])
        rings.append(simple if len(simple) >= 3 else points)
    return shapely.Polygon(rings[0], rings[1:])
