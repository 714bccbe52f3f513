"""Bring a second file into a paddock's frame: metres east and north of its origin."""

from dataclasses import replace

import numpy as np

from herdtag.errors import InputError, Option
from herdtag.readers.boundaries.crs import (
    Origin,
    Projection,
    SourceCrs,
    make_local_proj,
    make_source_crs,
    parse_given_crs,
    parse_stated_crs,
    resolve_crs,
    unwrap_longitudes,
)
from herdtag.readers.boundaries.features import Feature, Points

_NEAR_DEG = 1
_MAX_FARM_DEG = 0.1  # 10 km as degrees, and as metres too little for anything


def match_crs(
    feature: Feature, points: Points, origin: Origin | None, given: str | None, notices: list[str]
) -> SourceCrs:
    """Resolve the CRS of `points`, which must be on the map if `origin` is, and else local.

    `given` was meant for the paddock's file, so it yields to numbers that are plainly degrees.
    """
    if parse_stated_crs(feature.crs) is not None:
        source_crs = resolve_crs(feature, None, notices)
    elif origin is None:
        if feature.has_degree_headers or _look_like_degrees(points):
            raise mismatch_error(is_local=False)
        source_crs = make_source_crs(None, cure=())
    elif feature.has_degree_headers or _surround(points, origin):
        given_crs = parse_given_crs(given) if given else None
        given = given if given_crs is not None and given_crs.is_geographic else None
        source_crs = resolve_crs(replace(feature, assumed_crs="EPSG:4326"), given, notices)
    else:
        source_crs = resolve_crs(feature, given, notices)
    if (is_local := source_crs.to_wgs84 is None) != (origin is None):
        raise mismatch_error(is_local)
    return source_crs


def mismatch_error(is_local: bool) -> InputError:
    """Refuse a file in local metres for a paddock on the map, or the reverse."""
    if is_local:
        return InputError(
            "this is in plain metres, but the paddock has a place on the map. Export it in "
            "longitude and latitude, or with its CRS.",
            cure=("If the numbers are projected, give their code with ", Option("crs"), "."),
        )
    return InputError(
        "this has a place on the map, but the paddock is in plain local metres. Give both in the "
        "same metres, or both in longitude and latitude."
    )


def project_to_frame(source_crs: SourceCrs, origin: Origin | None) -> Projection:
    """Return the way from a file's coordinates to metres about `origin`."""
    if origin is None:
        return np.asarray
    proj = make_local_proj(origin)
    return lambda points: np.column_stack(proj(*source_crs.to_lonlat(points).T.tolist()))


def frame_to_lonlat(points_m: Points, origin: Origin) -> Points:
    """Return the longitudes and latitudes of points in metres about `origin`."""
    east_m, north_m = points_m.T.tolist()
    return np.column_stack(make_local_proj(origin)(east_m, north_m, inverse=True))


def _surround(points: Points, origin: Origin) -> bool:
    """Tell whether the bounds of points, taken for longitude and latitude, reach the origin."""
    if not (np.abs(points) <= (361, 91)).all():
        return False
    lonlat = unwrap_longitudes(np.array([origin[::-1]]), near_deg=points[:, 0].mean())
    low, high = points.min(axis=0) - _NEAR_DEG, points.max(axis=0) + _NEAR_DEG
    return bool(((low <= lonlat) & (lonlat <= high)).all())


def _look_like_degrees(points: Points) -> bool:
    fits = (np.abs(points) <= (180, 90)).all()
    return bool(fits and 0 < np.ptp(points, axis=0).max() < _MAX_FARM_DEG)
