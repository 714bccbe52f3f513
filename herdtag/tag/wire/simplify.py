"""Fit a real paddock into the corners that a tag holds, by moving its line inward only."""

import math
from typing import NamedTuple

import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray

from herdtag.errors import InputError, Option
from herdtag.tag.wire.fence_message import (
    MAX_CORNERS,
    MAX_UNIT_CM,
    MAX_UNITS,
    FenceMessage,
    Projection,
)
from herdtag.words import counted

MAX_ERROR_M = 10.0

_EARTH = pyproj.Geod(ellps="WGS84")
_FINEST_TOLERANCE_CM = 10.0  # corners that matter less are not worth their downlinks
_TOLERANCE_GROWTH = 1.1
_ROUNDING_CM = 1.6  # the most that whole 1e-7 degrees, and then whole centimetres, move a point
_STRAIGHT_M = 100  # a line this short is straight in any projection, to a millimetre or so


class FittedFence(NamedTuple):
    """A fence that lies wholly within its paddock, and what that cost.

    Attributes
    ----------
    message
        The fence to send.
    paddock_corners
        How many corners the paddock had, with those of its holes.
    error_m
        The furthest that any of the paddock's boundary lies from the fence.
    area_lost_m2, area_lost_fraction
        The paddock's area outside the fence, and its share of the whole.
    """

    message: FenceMessage
    paddock_corners: int
    error_m: float
    area_lost_m2: float
    area_lost_fraction: float


def fit_to_tag(
    paddock_m: shapely.Polygon,
    origin: tuple[float, float],
    fence_id: int = 1,
    *,
    max_corners: int = MAX_CORNERS,
    max_error_m: float = MAX_ERROR_M,
) -> FittedFence:
    """Simplify a paddock, inward only, to a fence that a tag can hold.

    Parameters
    ----------
    paddock_m
        The paddock, in metres east and north of `origin`.
    origin
        Latitude and longitude, in degrees.
    fence_id
        What tags will report the fence as: 1 to 255.
    max_corners
        The most corners to use, with those of the holes: 3 to 64.
    max_error_m
        The furthest that the line may move, in metres.

    Returns
    -------
    FittedFence
        The fence, how far its line moved, and the area lost.

    Raises
    ------
    InputError
        If no fence with `max_corners` keeps within `max_error_m` of the boundary.

    Examples
    --------
    >>> round(fit_to_tag(shapely.Point(0, 0).buffer(200, 100), (38.45, -96.55)).error_m, 1)
    0.4
    """
    _check_arguments(paddock_m, fence_id, max_corners, max_error_m)
    projection, paddock_cm = _project_to_tag(paddock_m, origin)
    unit_cm = math.ceil(max(map(abs, paddock_cm.bounds)) / MAX_UNITS)
    if unit_cm > MAX_UNIT_CM:
        widest_km = 2 * MAX_UNITS * MAX_UNIT_CM / 1e5
        raise InputError(f"A tag's fence spans at most {widest_km:.0f} km. Split the paddock.")

    allowed_cm = paddock_cm.buffer(-_ROUNDING_CM, join_style="mitre")
    shapely.prepare(allowed_cm)
    tolerance_cm, best_error_m = _FINEST_TOLERANCE_CM, math.inf
    while tolerance_cm < min(max(100 * max_error_m, 1000), paddock_cm.length):
        fence_cm = _simplify_inward(paddock_cm, allowed_cm, tolerance_cm, unit_cm, max_corners)
        tolerance_cm *= _TOLERANCE_GROWTH
        if fence_cm is None:
            continue
        error_m = _measure_error_cm(paddock_cm, fence_cm) / 100
        best_error_m = min(best_error_m, error_m)
        if error_m <= max_error_m:
            message = FenceMessage(fence_id, projection, unit_cm, _to_rings(fence_cm, unit_cm))
            lost = 1 - fence_cm.area / paddock_cm.area
            return FittedFence(
                message, _count_corners(paddock_m), error_m, lost * paddock_m.area, lost
            )
    best = f": the best moves it {best_error_m:.2f} m" if math.isfinite(best_error_m) else ""
    or_corners = (" or ", Option("max_corners")) if max_corners < MAX_CORNERS else ()
    raise InputError(
        f"No fence of {max_corners} corners was found inside this paddock of "
        f"{_count_corners(paddock_m):,} that keeps within {max_error_m:g} m of its boundary{best}. "
        "Split the paddock.",
        cure=("Or allow more with ", Option("max_error_m"), *or_corners, "."),
    )


def _check_arguments(
    paddock_m: shapely.Polygon, fence_id: int, max_corners: int, max_error_m: float
) -> None:
    if not 1 <= fence_id <= 255:
        raise InputError(f"A fence's id cannot be {fence_id}. Give 1 to 255: 0 means no fence.")
    if not 3 <= max_corners <= MAX_CORNERS:
        raise InputError(f"A fence cannot have {max_corners} corners. Give 3 to {MAX_CORNERS}.")
    if not max_error_m > 0:
        raise InputError(f"The error allowed cannot be {max_error_m} m. Give more than 0.")
    if not (isinstance(paddock_m, shapely.Polygon) and paddock_m.is_valid and paddock_m.area > 0):
        raise InputError("A paddock must be one valid polygon. Redraw it.")
    if 3 * (1 + (holes := len(paddock_m.interiors))) > max_corners:
        raise InputError(
            f"A paddock with {counted(holes, 'hole')} needs {3 + 3 * holes} "
            f"corners or more, and {max_corners} are allowed. Join holes, or split the paddock."
        )


def _project_to_tag(
    paddock_m: shapely.Polygon, origin: tuple[float, float]
) -> tuple[Projection, shapely.Polygon]:
    def degrees(points_m: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        lats, lons = (np.full(len(points_m), float(each)) for each in origin)
        bearings = np.degrees(np.arctan2(*points_m.T))
        lons, lats, _ = _EARTH.fwd(lons, lats, bearings, np.hypot(*points_m.T))
        return lats, lons

    (lat,), (lon,) = degrees(shapely.get_coordinates(paddock_m.envelope.centroid))
    projection = Projection.about(lat, lon)
    paddock_cm = shapely.transform(
        paddock_m.segmentize(_STRAIGHT_M),
        lambda points_m: np.column_stack(projection.to_cm(*degrees(points_m))).astype(float),
    )
    # Rounding to centimetres can make a hairline spike cross itself.
    return projection, _largest_polygon(shapely.make_valid(paddock_cm, method="structure"))


def _simplify_inward(
    paddock_cm: shapely.Polygon,
    allowed_cm: shapely.Polygon,
    tolerance_cm: float,
    unit_cm: int,
    max_corners: int,
) -> shapely.Polygon | None:
    """Simplify, then inset the line until it is nowhere outside, with its corners on the grid."""
    simple = _largest_polygon(paddock_cm.simplify(tolerance_cm))
    if _count_corners(simple) > 1.5 * max_corners:  # an inset removes few
        return None
    simple = _drop_collinear_corners(simple)
    for inset_cm in np.linspace(0, tolerance_cm + unit_cm, 12):
        inset = simple.buffer(-inset_cm - 2, join_style="mitre", mitre_limit=10)
        fence_cm = _largest_polygon(shapely.set_precision(inset, unit_cm))
        if not fence_cm.is_empty and allowed_cm.contains(fence_cm):
            return fence_cm if _count_corners(fence_cm) <= max_corners else None
    return None


def _drop_collinear_corners(polygon_cm: shapely.Polygon) -> shapely.Polygon:
    """GEOS often keeps a point in mid-edge, and a fifth corner costs a second downlink."""
    rings = []
    for ring in shapely.get_rings(polygon_cm):
        points = shapely.get_coordinates(ring)[:-1]
        ends = np.stack([np.roll(points, step, axis=0) for step in (1, -1)], axis=1)
        bends = shapely.distance(shapely.points(points), shapely.linestrings(ends)) > _ROUNDING_CM
        rings.append(points[bends] if bends.sum() >= 3 else points)
    straightened = shapely.Polygon(rings[0], rings[1:]) if rings else polygon_cm
    return straightened if straightened.is_valid else polygon_cm


def _measure_error_cm(paddock_cm: shapely.Polygon, fence_cm: shapely.Polygon) -> float:
    """Look at every corner of the paddock, and at 20,000 points between."""
    boundary = paddock_cm.boundary.segmentize(paddock_cm.length / 20_000)
    return float(
        shapely.distance(shapely.points(shapely.get_coordinates(boundary)), fence_cm).max()
    )


def _largest_polygon(shape: shapely.Geometry) -> shapely.Polygon:
    parts = (part for part in shapely.get_parts(shape) if isinstance(part, shapely.Polygon))
    return max(parts, key=lambda part: part.area, default=shapely.Polygon())


def _count_corners(polygon: shapely.Polygon) -> int:
    return int(shapely.get_num_coordinates(polygon)) - 1 - len(polygon.interiors)


def _to_rings(fence_cm: shapely.Polygon, unit_cm: int) -> tuple[tuple[tuple[int, int], ...], ...]:
    rings = (shapely.get_coordinates(ring)[:-1] / unit_cm for ring in shapely.get_rings(fence_cm))
    return tuple(tuple((round(x), round(y)) for x, y in ring) for ring in rings)
