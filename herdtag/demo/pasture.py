"""The demo's pasture: where the simulator's metres lie on Earth, and its fence on the server."""

import functools
from typing import Any, NamedTuple

import numpy as np
import shapely
import shapely.geometry
from numpy.typing import NDArray
from shapely.affinity import translate

from herdtag.demo.client import Client
from herdtag.demo.options import DemoOptions
from herdtag.sim import Fence
from herdtag.tag.fence import MAX_COORDINATE_M
from herdtag.tag.wire import FenceMessage, Projection

GeoJson = dict[str, Any]

PASTURE_NAME = "Demo pasture"

_MAX_OFFSET_M = MAX_COORDINATE_M / 2  # the herd is simulated about the centre
_SAME_SHAPE_TOLERANCE_M = 0.5


class LocalFrame(NamedTuple):
    """Metres east and north of the pasture's centre, in which the whole herd moves."""

    projection: Projection

    @classmethod
    def centred_at(cls, lat: float, lon: float) -> "LocalFrame":
        """Return the frame whose origin is at this latitude and longitude."""
        return cls(Projection.about(lat, lon))

    def to_geojson(self, polygon_m: shapely.Polygon) -> GeoJson:
        """Return a polygon in degrees."""

        def lon_lat(corners_m: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.column_stack(self.projection.to_degrees(*(100 * corners_m.T))[::-1]).round(7)

        return dict(shapely.geometry.mapping(shapely.transform(polygon_m, lon_lat)))

    def from_geojson(self, geometry: GeoJson) -> shapely.Polygon:
        """Return a GeoJSON polygon in metres."""
        outer, *holes = (
            self._to_m(ring[:, 1], ring[:, 0]) for ring in map(np.array, geometry["coordinates"])
        )
        return shapely.Polygon(outer, holes)

    @functools.lru_cache(maxsize=64)  # noqa: B019 (tags that hold one fence share its index)
    def to_fence(self, message: FenceMessage) -> Fence | None:
        """Return the fence in a message, or None if it lies beyond the simulator's reach.

        A tag projects its fixes about its fence's own origin. Both projections are in proportion
        to degrees, so bringing the corners here leaves the line in the same place.
        """
        rings_cm = (message.unit_cm * np.array(ring).T for ring in message.rings)
        outer, *holes = (self._to_m(*message.projection.to_degrees(*ring)) for ring in rings_cm)
        if np.abs(outer).max() > MAX_COORDINATE_M:
            return None
        return Fence.from_polygon(shapely.Polygon(outer, holes), name=f"fence {message.fence_id}")

    def _to_m(self, lats: NDArray[np.float64], lons: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(np.column_stack(self.projection.to_cm(lats, lons)) / 100)


class Pasture(NamedTuple):
    """The server's fence, and whether it was made, moved, replaced or kept."""

    id: int
    fence: Fence
    outcome: str


def ensure_pasture(client: Client, options: DemoOptions, frame: LocalFrame) -> Pasture:
    """Create the pasture, move it, or keep it. Only `fence.file` undoes a user's drawing."""
    paddock_m = _centred(options.paddock.polygon)
    stored = next((fence for fence in client.fences() if fence["name"] == PASTURE_NAME), None)
    note = f"herdtag demo --lat {options.lat:.7f} --lon {options.lon:.7f}"  # outlasts a redrawing
    if stored is None:
        outcome = "made"
        stored = client.create_fence(
            name=PASTURE_NAME, geometry=frame.to_geojson(paddock_m), note=note
        )
    else:
        has_file, is_new_centre = options.scenario.fence.file is not None, stored["note"] != note
        outcome, wanted_m = _plan_update(
            stored["geometry"], paddock_m, frame, has_file, is_new_centre
        )
        geometry = None if wanted_m is None else frame.to_geojson(wanted_m)
        if geometry or is_new_centre:  # any change would make a user's open edit stale
            stored = client.update_fence(stored["id"], geometry=geometry, note=note)
    fence = Fence.from_polygon(frame.from_geojson(stored["enforced"]), name=PASTURE_NAME)
    return Pasture(stored["id"], fence, outcome)


def _plan_update(
    geometry: GeoJson,
    paddock_m: shapely.Polygon,
    frame: LocalFrame,
    has_file: bool,
    is_new_centre: bool,
) -> tuple[str, shapely.Polygon | None]:
    """Return the outcome, and the new polygon if the stored one must change."""
    stored_m = frame.from_geojson(geometry)
    if _is_same(stored_m, paddock_m):
        return "kept", None
    shape_m = _shape_m(geometry)
    if _is_same(shape_m, paddock_m):
        return "moved", paddock_m
    if has_file:
        return "replaced", paddock_m
    if not is_new_centre and stored_m.distance(shapely.Point(0, 0)) <= _MAX_OFFSET_M:
        return "kept as redrawn", None
    return "moved", shape_m


def _shape_m(geometry: GeoJson) -> shapely.Polygon:
    """Return a polygon about its own centre, at true scale however far away it is."""
    lon, lat = geometry["coordinates"][0][0][:2]
    corner = LocalFrame.centred_at(lat, lon)
    middle_m = corner.from_geojson(geometry).envelope.centroid
    centre = corner.projection.to_degrees(100 * middle_m.x, 100 * middle_m.y)
    return LocalFrame.centred_at(*centre).from_geojson(geometry)


def _centred(polygon_m: shapely.Polygon) -> shapely.Polygon:
    middle_m = polygon_m.envelope.centroid
    return translate(polygon_m, -middle_m.x, -middle_m.y)


def _is_same(one_m: shapely.Polygon, other_m: shapely.Polygon) -> bool:
    return bool(one_m.hausdorff_distance(other_m) <= _SAME_SHAPE_TOLERANCE_M)
