"""Geometry in degrees: fitting a drawing or a boundary file to a tag, and bounding boxes.

Any shape or box may lie across the 180th meridian.
"""

import contextlib
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from herdtag.errors import InputError, Message, Option, Part
from herdtag.readers.boundaries import Boundary, measure_paddocks, read_boundary
from herdtag.tag.wire import FenceMessage, fit_to_tag
from herdtag_server.store.models import Geometry

_DECIMALS = 7  # of a degree: about a centimetre
_DRAWING_FILE = "geometry.geojson"
_LOCAL_CRS = Option("crs", "local")


class Box(NamedTuple):
    """Degrees. Across the 180th meridian, `east` may be over 180, or less than `west`."""

    south: float
    west: float
    north: float
    east: float


def unwrap_lon(lon: Any, other_lon: float) -> Any:
    """Return longitudes, turned by 360° where that brings them nearer another.

    >>> float(unwrap_lon(-179, 179))
    181.0
    """
    return lon + 360 * np.round((other_lon - lon) / 360)


def unwrap_geometry(geometry: Geometry) -> BaseGeometry:
    """Return a GeoJSON shape with all its longitudes unwrapped about its first corner's."""
    shape = shapely.geometry.shape(geometry)
    corners = shapely.get_coordinates(shape)
    corners[:, 0] = unwrap_lon(corners[:, 0], corners[0, 0])
    return shapely.set_coordinates(shape, corners)


def are_within(geometry: Geometry, lon_lats: Sequence[Sequence[float]]) -> NDArray[np.bool_]:
    """Return whether each position is in an area."""
    area = unwrap_geometry(geometry)
    lon, lat = np.array(lon_lats).reshape(-1, 2).T
    return np.asarray(shapely.intersects_xy(area, unwrap_lon(lon, area.bounds[0]), lat))


def bounding_box(geometry: Geometry) -> Box:
    """Return the box round a GeoJSON geometry."""
    west, south, east, north = unwrap_geometry(geometry).bounds
    return Box(south, west, north, east)


def merge_boxes(boxes: Iterable[Box]) -> Box | None:
    """Return the box round some boxes, if there are any, going the shorter way round the Earth.

    >>> merge_boxes([Box(0, 178, 1, 179), Box(2, -179, 3, -178)])
    Box(south=0, west=178, north=3, east=182)
    """
    if not (listed := list(boxes)):
        return None

    def span(cut_lon: float) -> tuple[float, float]:
        turns = [360 * int((box.west - cut_lon) // 360) for box in listed]
        spans = [(box.west - by, box.east - by) for box, by in zip(listed, turns, strict=True)]
        return min(west for west, _ in spans), max(east for _, east in spans)

    west, east = min(span(-180), span(0), key=lambda edges: round(edges[1] - edges[0], 6))
    return Box(min(box.south for box in listed), west, max(box.north for box in listed), east)


class Shape(NamedTuple):
    """A paddock that fits a tag."""

    name: str
    geometry: Geometry
    message: bytes
    area_m2: float
    error_m: float
    notices: list[str]


def fit_geojson(geometry: Geometry) -> Shape:
    """Check and fit a GeoJSON polygon."""
    return fit_boundary_file(_DRAWING_FILE, json.dumps(geometry).encode())


def fit_boundary_file(
    filename: str,
    content: bytes,
    name: str | None = None,
    index: int | None = None,
    crs: str | None = None,
) -> Shape:
    """Read and fit one paddock of a boundary file. `crs` is a code such as EPSG:32613."""
    _check_crs(crs)
    with _temporary_file(filename, content) as path:
        return _fit_boundary(read_boundary(path, name, index, crs=crs))


def measure_boundary_file(
    filename: str, content: bytes, crs: str | None = None
) -> list[tuple[str, list[float]]]:
    """Return each paddock's name and the areas of its parts in m², in order of index."""
    _check_crs(crs)
    with _temporary_file(filename, content) as path:
        return measure_paddocks(path, crs=crs)


def enforced_geometry(message: FenceMessage, warning_m: float) -> tuple[Geometry, Geometry]:
    """Return the line that a tag holds, and the warning zone within it."""
    outer, *holes = (np.array(ring, dtype=float) * message.unit_cm for ring in message.rings)
    fence_cm = shapely.Polygon(outer, holes)
    zone_cm = fence_cm.difference(fence_cm.buffer(-100 * warning_m, quad_segs=4))

    def degrees(points_cm: Any) -> Any:
        return np.column_stack(message.projection.to_degrees(*points_cm.T)[::-1])

    return _to_geojson(fence_cm, degrees), _to_geojson(zone_cm, degrees)


def to_geojson(shape: shapely.Geometry) -> Geometry:
    """Return a shape that is in degrees as GeoJSON."""
    rounded = shapely.transform(shape, lambda points: points.round(_DECIMALS))
    geometry: Geometry = json.loads(shapely.to_geojson(rounded))
    return geometry


def _check_crs(crs: str | None) -> None:
    if crs and not re.fullmatch(r"[A-Za-z]{1,10}:\w{1,20}", crs.strip()):
        raise InputError(f"{crs!r} is not the code of a CRS. Give one such as EPSG:32613.")


@contextlib.contextmanager
def _temporary_file(filename: str, content: bytes) -> Iterator[Path]:
    plain_name = re.sub(r"[^\w .()-]", "_", re.split(r"[/\\]", filename)[-1])[-60:].lstrip(". ")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / (plain_name or "boundary")
        path.write_bytes(content)
        try:
            yield path
        except InputError as error:
            raise InputError(_without_local_crs(_strip_folder(error.message, folder))) from error


def _strip_folder(message: Message, folder: str) -> Message:
    """Name the file as the user did, and keep the options for the API or the page to word."""

    def strip(part: Part) -> Part:
        if isinstance(part, Message):
            return Message(*map(strip, part.parts), cure=part.cure)
        if isinstance(part, Option):
            return part
        return part.replace(f"{folder}{os.sep}", "").replace(f"{_DRAWING_FILE}: ", "geometry: ")

    return Message(strip(message))


def _without_local_crs(message: Message) -> Message:
    """Drop advice to read a file as plain metres, which the server cannot place on Earth."""
    if _LOCAL_CRS not in message.options:
        return message
    rest = message.reworded(lambda option: None if option == _LOCAL_CRS else option)
    example = Option("crs", "EPSG:32613")
    if example not in message.options:
        return rest
    return Message(
        rest, cure=("If the numbers are projected, give their code, as in ", example, ".")
    )


def _fit_boundary(boundary: Boundary) -> Shape:
    if boundary.origin is None:
        raise InputError(
            "it is in local metres. Give a file in degrees.",
            cure=("Or give the code of its CRS with ", Option("crs"), "."),
        )
    fitted = fit_to_tag(boundary.polygon_m, boundary.origin)
    lat, lon = boundary.origin
    plane = pyproj.Proj(proj="aeqd", lat_0=lat, lon_0=lon, ellps="WGS84")

    def degrees(points_m: Any) -> Any:
        return np.column_stack(plane(points_m[:, 0], points_m[:, 1], inverse=True))

    return Shape(
        name=boundary.name,
        geometry=_to_geojson(boundary.polygon_m, degrees),
        message=fitted.message.encode(),
        area_m2=boundary.area_m2,
        error_m=fitted.error_m,
        # Notices are stored, and read later where no option can be given.
        notices=[str(Message(each).reworded(lambda _: None)) for each in boundary.notices],
    )


def _to_geojson(shape: shapely.Geometry, degrees: Any) -> Geometry:
    return to_geojson(shapely.transform(shapely.orient_polygons(shape), degrees))
