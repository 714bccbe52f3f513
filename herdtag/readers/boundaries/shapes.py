"""Read the points, lines and polygons of a farm's wire, water or exclusions."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from herdtag.errors import InputError
from herdtag.readers.boundaries.choice import option_text
from herdtag.readers.boundaries.crs import Origin, Projection, SourceCrs
from herdtag.readers.boundaries.features import Feature, Ring, RowsAs
from herdtag.readers.boundaries.formats import read_features
from herdtag.readers.boundaries.frames import match_crs, project_to_frame
from herdtag.readers.boundaries.polygons import MAX_VERTICES, MAX_WIDTH_M, check_coordinates
from herdtag.readers.boundaries.repair import fill_ring
from herdtag.readers.files import naming
from herdtag.words import counted

_MIN_AREA_M2 = 0.01  # a row of corners in one line has a little area once it is projected


class Shapes(NamedTuple):
    """Single points, lines and valid polygons in a paddock's metres, with a name for each."""

    names: tuple[str, ...]
    geometries_m: tuple[BaseGeometry, ...]
    notices: tuple[str, ...]


def read_shapes(
    path: str | Path, origin: Origin | None, *, crs: str | None = None, rows_as: RowsAs = "points"
) -> Shapes:
    """Read every shape in a file of any boundary format, up to 10,000 vertices in all.

    Parameters
    ----------
    path
        Any file that `read_boundary` takes.
    origin
        The latitude and longitude of 0, 0, or None if the paddock is in plain local metres.
    crs
        The coordinate reference system of a file that states none.
    rows_as
        What a table's rows, or a GPX file of only waypoints, stand for. A GPX route is a line
        unless this is "polygons".

    Returns
    -------
    Shapes
        In the file's order. A closed line stays a line.

    Raises
    ------
    InputError
        For any faulty shape, since leaving one out would change the farm.
    """
    notices: list[str] = []
    found = []
    with naming(path):
        features = _keep_drawn(read_features(Path(path), None, notices, rows_as), notices)
        if rows_as != "points":
            features = _join_waypoints(features, Path(path).stem, notices)
        frames = _resolve_frames(features, origin, option_text(crs), notices)
        for feature in features:
            with naming(feature.name) if len(features) > 1 else contextlib.nullcontext():
                found += _read_feature(feature, *frames[feature.crs_key], rows_as, notices)
    names, geometries_m = zip(*found, strict=True)
    return Shapes(names, geometries_m, tuple(dict.fromkeys(notices)))


def _read_feature(
    feature: Feature,
    source_crs: SourceCrs,
    to_metres: Projection,
    rows_as: RowsAs,
    notices: list[str],
) -> list[tuple[str, BaseGeometry]]:
    """Return a feature's named geometries, without the slivers that editing in a GIS leaves."""
    found: list[tuple[str, BaseGeometry]] = []
    for drawing in feature.drawings:
        name = drawing.name or feature.name
        rings_m = [_project(ring, source_crs, to_metres) for ring in drawing.rings]
        geometries_m = [*_build_geometries(drawing.kind, rings_m, rows_as, name, notices)]
        if not geometries_m:
            notices.append(f"Left out a part of {name} that has no length or area.")
        found += [(name, geometry_m) for geometry_m in geometries_m]
    if not found:
        raise InputError(
            f"the shape from {feature.drawings[0].rings[0].describe_point(0)} has no length or "
            "area. A line needs two points, and an outline three that are not in one line."
        )
    return found


def _keep_drawn(features: list[Feature], notices: list[str]) -> list[Feature]:
    """Return the features that have a shape, if all are sound and within the limit."""
    for feature in features:
        if error := feature.point_error or feature.error:
            raise InputError(f"{feature.name}: " * (len(features) > 1), error.message)
    drawn = [feature for feature in features if feature.drawings]
    if not drawn:
        raise InputError("there is no point, line or polygon here. Draw one, and export it again.")
    if empty := len(features) - len(drawn):
        notices.append(f"Left out {counted(empty, 'feature')} with no shape.")
    if (vertices := sum(len(ring.points) for ring in _rings(drawn))) > MAX_VERTICES:
        raise InputError(
            f"it has {vertices:,} vertices, and the limit is {MAX_VERTICES:,}. "
            "Simplify it, or clip it to the farm, in a GIS program."
        )
    return drawn


def _rings(features: list[Feature]) -> list[Ring]:
    return [ring for feature in features for each in feature.drawings for ring in each.rings]


def _join_waypoints(features: list[Feature], name: str, notices: list[str]) -> list[Feature]:
    """Make one list of corners of a file that has only waypoints."""
    if any(drawing.kind != "waypoint" for feature in features for drawing in feature.drawings):
        return features
    notices.append("Took the waypoints, in file order, as the corners.")
    joined = Feature({}, features[0].crs, name=name)
    joined.add_corners(Ring.from_positions(ring.points[0] for ring in _rings(features)))
    return [joined]


def _resolve_frames(
    features: list[Feature], origin: Origin | None, crs: str | None, notices: list[str]
) -> dict[object, tuple[SourceCrs, Projection]]:
    """Resolve each distinct CRS once, from all the points that share it."""
    groups, frames = defaultdict(list), {}
    for feature in features:
        groups[feature.crs_key].append(feature)
    for key, group in groups.items():
        points = np.vstack([ring.points for ring in _rings(group)])
        source_crs = match_crs(group[0], points, origin, crs, notices)
        frames[key] = source_crs, project_to_frame(source_crs, origin)
    return frames


def _project(ring: Ring, source_crs: SourceCrs, to_metres: Projection) -> Ring:
    check_coordinates(ring, source_crs)
    points_m = to_metres(ring.points)
    distances_m = np.hypot(*points_m.T)
    if source_crs.to_wgs84 is not None and distances_m.max() > MAX_WIDTH_M:
        raise InputError(
            f"{ring.describe_point(int(distances_m.argmax()))} is {distances_m.max() / 1000:,.0f} "
            "km from the paddock. Check its signs, the order of its coordinates, and its CRS."
        )
    return replace(ring, points=points_m)


def _build_geometries(
    kind: str, rings_m: list[Ring], rows_as: RowsAs, name: str, notices: list[str]
) -> Iterator[BaseGeometry]:
    points_m = rings_m[0].points
    if kind in ("point", "waypoint"):
        yield shapely.Point(points_m[0])
    elif kind == "line" or (kind == "route" and rows_as != "polygons"):
        if (points_m != points_m[0]).any():
            yield shapely.remove_repeated_points(shapely.LineString(points_m))
    else:
        outer, *holes = (ring.closed for ring in rings_m)
        ground: BaseGeometry = shapely.Polygon(outer, holes)
        if not ground.is_valid:
            notices.append(f"Repaired {name}, whose edges touch or cross: check its shape.")
            filled = sorted(map(fill_ring, rings_m), key=lambda each: -each.area)
            ground = filled[0].difference(shapely.union_all(filled[1:]))
        pieces = shapely.get_parts(ground)
        pieces = pieces[shapely.area(pieces) >= _MIN_AREA_M2]
        yield from shapely.orient_polygons(shapely.remove_repeated_points(pieces))
