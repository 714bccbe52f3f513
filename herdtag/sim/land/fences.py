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

from herdtag.sim.land.features import TOLERANCE_M, WIRE_HALF_WIDTH_M, Origin, polygons

if TYPE_CHECKING:
    import pyproj

    from herdtag.tag.wire import FenceMessage

_SAMPLE_M = 1.0
_MAX_SAMPLES = 20_000
_MAX_SLOPE = 0.25  # an edge that nears wire faster than this runs into it, not along it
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
    from herdtag.tag.wire import fit_to_tag  # the package loads pyproj

    segments, is_wired = _classify_edges(area, wire)
    lines = shapely.line_merge(shapely.MultiLineString(list(segments[~is_wired]))).simplify(0.01)
    drawn = _draw_beyond_wire(area, segments, is_wired, lines, margin_m) if is_wired.any() else area
    message = fit_to_tag(drawn, origin or (0.0, 0.0)).message
    held = message.fence()
    assert held is not None

    def to_farm(points_m: _Points) -> _Points:
        lat, lon = message.projection.to_degrees(*(100 * points_m.T))
        return np.column_stack(projection(origin)(lon, lat))

    # Its lines are straight in degrees, and so bend a little in the farm's metres.
    (polygon,) = polygons(shapely.transform(held.polygon.segmentize(200), to_farm).simplify(0.01))
    allowed = polygon
    if not wire.is_empty:
        near = polygon & area.buffer(TOLERANCE_M + 0.5, join_style="mitre")
        slit = wire.buffer(WIRE_HALF_WIDTH_M, cap_style="square", join_style="mitre")
        pieces = polygons(shapely.set_precision(near - slit, 0.01))
        allowed = max(pieces, key=lambda piece: (piece & area).area)
    return TagFence(message, polygon, allowed, lines)


@functools.lru_cache(maxsize=8)
def projection(origin: Origin) -> "pyproj.Proj":
    """Return the projection from longitude and latitude to a farm's metres."""
    import pyproj

    lat, lon = origin or (0.0, 0.0)
    return pyproj.Proj(proj="aeqd", lat_0=lat, lon_0=lon, ellps="WGS84")


def _classify_edges(area: shapely.Polygon, wire: BaseGeometry) -> tuple[_Points, NDArray[np.bool_]]:
    """Return the boundary as short segments, ring by ring, and which of them run along wire."""
    step_m = max(_SAMPLE_M, area.length / _MAX_SAMPLES)
    rings = map(shapely.get_coordinates, shapely.get_rings(area.simplify(0.01).segmentize(step_m)))
    segments = np.concatenate([np.stack([ring[:-1], ring[1:]], axis=1) for ring in rings])
    if wire.is_empty:
        return segments, np.zeros(len(segments), bool)
    near = wire & area.buffer(4 * TOLERANCE_M, quad_segs=1)
    apart_m = shapely.distance(shapely.points(segments), near)  # NaN with none near
    length_m = np.hypot(*(segments[:, 1] - segments[:, 0]).T)
    is_parallel = np.ptp(apart_m, axis=1) <= _MAX_SLOPE * length_m + 2 * WIRE_HALF_WIDTH_M
    is_wired = is_parallel & (apart_m.max(axis=1) <= TOLERANCE_M)
    return segments, is_wired


def _draw_beyond_wire(
    area: shapely.Polygon,
    segments: _Points,
    is_wired: NDArray[np.bool_],
    lines: BaseGeometry,
    margin_m: float,
) -> shapely.Polygon:
    reach_m = margin_m / (1 - _SIMPLIFIED_SHARES[0])
    country = area.minimum_rotated_rectangle.buffer(reach_m, join_style="mitre")
    if is_wired.all():
        return area.envelope.buffer(margin_m, join_style="mitre")

    # A point where wire ends counts as virtual, so that the fence leaves the wire at right angles.
    virtual = {tuple(point) for point in segments[~is_wired].reshape(-1, 2)}
    wired = segments[is_wired].mean(axis=1)
    sites = np.concatenate([wired, sorted(virtual)])
    sites += np.random.default_rng(0).uniform(-1e-5, 1e-5, sites.shape)  # no four on one circle
    cells = shapely.voronoi_polygons(shapely.multipoints(sites), extend_to=country, ordered=True)
    beyond = shapely.coverage_union_all(shapely.get_parts(cells)[: len(wired)])
    exact = shapely.union(area, shapely.make_valid(beyond) & country, grid_size=0.001)
    exact = max(polygons(exact), key=lambda piece: (piece & area).area)

    # Each corner costs downlinks, so simplify as far as keeps the fence away from the wire.
    probes = shapely.points(wired[:: 1 + len(wired) // 200])
    needed_m = 0.7 * np.minimum(shapely.distance(probes, exact.boundary), margin_m) - _SAMPLE_M
    for share in _SIMPLIFIED_SHARES:
        drawn = _simplify_away_from(exact, lines, share * reach_m)
        is_clear = (shapely.distance(probes, drawn.boundary) >= needed_m).all()
        if is_clear and drawn.is_valid and drawn.covers(area.buffer(-0.5)):
            return drawn
    return exact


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
        rings.append(np.vstack([each.simplify(tolerance_m).coords[:-1] for each in chains]))
    return shapely.Polygon(rings[0], rings[1:])
