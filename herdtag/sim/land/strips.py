"""Cut a paddock into strips, and put them in an order that a herd can walk."""

import math

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from herdtag.errors import InfeasibleError
from herdtag.sim.land.features import GRID_M, polygons

MAX_STRIPS = 2000

_LEAST_SHARE = 0.25  # of the usual strip's area. A smaller one would not feed the herd


def default_direction_deg(ground: BaseGeometry, water: BaseGeometry) -> float:
    """Return the bearing along the ground's length, away from water, or else eastward."""
    corners = shapely.get_coordinates(shapely.minimum_rotated_rectangle(ground))[:3]
    bearings = {
        round(math.degrees(math.atan2(*side)), 3) % 180: round(math.hypot(*side), 2)
        for side in np.diff(corners, axis=0)
    }
    bearing = max(sorted(bearings), key=bearings.__getitem__)
    if water.is_empty:
        return bearing
    along = _unit_vector(bearing)
    ends, troughs = (shapely.get_coordinates(each) @ along for each in (ground, water))
    return bearing + 180 * bool(troughs.min() - ends.min() > ends.max() - troughs.max())


def cut_strips(ground: BaseGeometry, width_m: float, direction_deg: float) -> list[shapely.Polygon]:
    """Return strips in the order of grazing.

    A band that a creek or a bend divides makes a strip of each part, and the herd finishes one
    side before it crosses to the other. A scrap is joined to its neighbour.
    """
    along = _unit_vector(direction_deg)
    axes = np.array([along, (-along[1], along[0])])
    corners = shapely.get_coordinates(ground) @ axes.T
    (first_m, left_m), (last_m, right_m) = corners.min(axis=0), corners.max(axis=0)
    if (count := math.ceil((last_m - first_m) / width_m)) > MAX_STRIPS:
        raise InfeasibleError(
            f"grazing.strip_m={width_m:g} makes {count:,} strips, and the limit is "
            f"{MAX_STRIPS:,}. Widen them, or choose a smaller paddock."
        )
    cuts_m = first_m + width_m * np.arange(count + 1)
    cuts_m[[0, -1]] += (-1, 1)
    boxes = shapely.box(cuts_m[:-1], left_m - 1, cuts_m[1:], right_m + 1)
    bands = shapely.transform(boxes, lambda points: points @ axes)
    cut = shapely.intersection(bands, ground, grid_size=GRID_M)
    return _order(_absorb_scraps([part for band in cut for part in polygons(band)], width_m))


def _absorb_scraps(strips: list[shapely.Polygon], width_m: float) -> list[shapely.Polygon]:
    areas_m2 = shapely.area(strips)
    least_m2 = _LEAST_SHARE * np.average(areas_m2, weights=areas_m2)
    kept = dict(enumerate(strips))
    for number in np.argsort(areas_m2, kind="stable").tolist():
        strip = kept[number]
        if strip.area >= least_m2 and not strip.buffer(-min(width_m / 4, 10)).is_empty:
            continue
        others = [other for other in kept if other != number]
        shared_m = _shared_length_m(strip, [kept[other] for other in others])
        if others and shared_m.max() > 0:
            other = others[shared_m.argmax()]
            merged = shapely.union(kept[other], kept.pop(number), grid_size=GRID_M)
            kept[other] = max(polygons(merged), key=lambda part: part.area)
    return list(kept.values())


def _order(strips: list[shapely.Polygon]) -> list[shapely.Polygon]:
    """Go on to the first strip that adjoins, or with none to the nearest."""
    ordered, waiting = strips[:1], strips[1:]
    while waiting:
        adjoins = _shared_length_m(ordered[-1], waiting) > 0
        nearest = adjoins.argmax() if adjoins.any() else ordered[-1].distance(waiting).argmin()
        ordered.append(waiting.pop(nearest))
    return ordered


def _shared_length_m(strip: shapely.Polygon, others: list[shapely.Polygon]) -> np.ndarray:
    return np.asarray(shapely.length(shapely.intersection(strip, np.array(others, object))))


def _unit_vector(bearing_deg: float) -> np.ndarray:
    return np.array([math.sin(math.radians(bearing_deg)), math.cos(math.radians(bearing_deg))])
