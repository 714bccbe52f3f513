"""Validate a paddock's rings, and project them to one clean polygon in metres."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from herdtag.errors import InputError, Option, Parts
from herdtag.readers.boundaries.crs import Projection, SourceCrs, unwrap_longitudes
from herdtag.readers.boundaries.features import Part, Ring
from herdtag.readers.boundaries.repair import fill_ring, join_pieces, repair_ring
from herdtag.words import counted

_SLIVER_M2 = 1.0  # anything smaller is left over from editing in a GIS
MAX_VERTICES = 10_000
MAX_WIDTH_M = 300_000  # wider than any cattle station; a flat map is still good to 0.02%
_MAX_COORDINATE = 1e9


@dataclass(frozen=True)
class Boundary:
    """A paddock as a valid polygon in local metres.

    Attributes
    ----------
    name
        The paddock's name, followed by "/2", say, if it is one of several parts.
    polygon_m
        The outline and its holes, in metres east and north of `origin`, without sliver holes.
    origin
        The latitude and longitude of 0, 0, in degrees. None if the file gave local metres.
    area_m2
        The area of `polygon_m`, in square metres.
    vertices
        The distinct corners of each ring in the file, summed. Slivers count.
    holes
        The number of holes in the file. Slivers count.
    sliver_holes
        The number of holes of under 1 m², which are left out.
    notices
        Sentences on whatever was left out or assumed.
    """

    name: str
    polygon_m: shapely.Polygon
    origin: tuple[float, float] | None
    area_m2: float
    vertices: int
    holes: int
    sliver_holes: int
    notices: tuple[str, ...]


def make_boundary(
    name: str, parts: list[Part], part_number: int | None, source_crs: SourceCrs, notices: list[str]
) -> Boundary:
    """Clean a feature's parts. Of several, take `part_number`, counted from 1 without slivers."""
    parts = _normalise_parts(parts, source_crs)
    choices = _find_separate_parts(parts, source_crs, notices)
    part = _choose_part(name, choices, part_number)
    if len(choices) > 1:
        notices.append(f"Left out {counted(len(choices) - 1, 'other part')} of {name}.")
        name, parts = f"{name}/{part_number}", [part]

    repaired = repair_ring(part[0], "the outline", notices)
    outline = shapely.Polygon(repaired.exterior)
    origin, to_metres = source_crs.centre_on(shapely.get_coordinates(outline))
    holes = [*part[1:], *map(Ring.from_line, repaired.interiors)]
    kept = []
    for number, hole in enumerate(holes, 1):
        if _area_m2(hole, to_metres) >= _SLIVER_M2:
            kept.append(shapely.Polygon(repair_ring(hole, f"hole {number}", notices).exterior))
            if not outline.intersects(kept[-1]) or outline.touches(kept[-1]):
                raise InputError(
                    f"the hole from {hole.describe_point(0)} lies outside the outline. "
                    "Delete it, or make it a paddock of its own."
                )
    if slivers := len(holes) - len(kept):
        notices.append(f"Left out {counted(slivers, 'sliver hole')} of under {_SLIVER_M2:g} m².")

    polygon = shapely.Polygon(outline.exterior, [hole.exterior for hole in kept])
    if not polygon.is_valid:
        notices.append("Holes overlap each other or the outline: all their ground is excluded.")
    polygon_m = subtract_holes(shapely.transform(polygon, to_metres))
    return Boundary(
        name=name,
        polygon_m=shapely.orient_polygons(polygon_m),  # outline anticlockwise, holes clockwise
        origin=origin,
        area_m2=polygon_m.area,
        vertices=sum(len(ring.points) for part in parts for ring in part),
        holes=len(holes),
        sliver_holes=slivers,
        notices=tuple(dict.fromkeys(notices)),
    )


def measure_parts_m2(parts: list[Part], source_crs: SourceCrs) -> list[float]:
    """Return the area within the outline of each part that `make_boundary` can take."""
    parts = _normalise_parts(parts, source_crs)
    return [area_m2 for area_m2, _ in _find_separate_parts(parts, source_crs, [])]


def _find_separate_parts(
    parts: list[Part], source_crs: SourceCrs, notices: list[str]
) -> list[tuple[float, Part]]:
    """Return each part that could be fenced, after the area within its outline."""
    _, to_metres = source_crs.centre_on(parts[0][0].points)
    for part in parts:
        _check_width(part[0], to_metres, source_crs.cure)
    kept = [part for part in parts if _area_m2(part[0], to_metres) >= _SLIVER_M2]
    if not kept:
        raise InputError(
            f"the outline from {parts[0][0].describe_point(0)} has no area "
            f"(under {_SLIVER_M2:g} m²). It needs three corners or more that are not in one line.",
            cure=() if source_crs.in_degrees else source_crs.cure,
        )
    if slivers := len(parts) - len(kept):
        notices.append(f"Left out {counted(slivers, 'sliver part')} of under {_SLIVER_M2:g} m².")
    kept = _nest_parts(kept, notices) if len(kept) > 1 else kept
    return [(_area_m2(part[0], to_metres), part) for part in kept]


def _nest_parts(parts: list[Part], notices: list[str]) -> list[Part]:
    """Make a part that lies within another its hole, as lines and miswound shapefiles need."""
    shapes = np.array([_fill_part(part) for part in parts])
    enclosing: dict[int, Part] = {}
    for i in np.argsort(-shapely.area(shapes), kind="stable"):
        around = np.compress(shapely.contains(shapes[list(enclosing)], shapes[i]), list(enclosing))
        if len(around) == 0:
            enclosing[i] = list(parts[i])
        elif shapes[i].equals(shapes[around[0]]):
            notices.append("Left out a second copy of the outline.")
        else:
            enclosing[around[0]].append(parts[i][0])
            notices.append("Took each outline inside the paddock for a hole.")
    return [enclosing[i] for i in sorted(enclosing)]


def _choose_part(name: str, parts: list[tuple[float, Part]], number: int | None) -> Part:
    if (number is None and len(parts) == 1) or number in range(1, len(parts) + 1):
        return parts[(number or 1) - 1][1]
    choices = ", ".join(f"{name}/{n} ({m2:,.0f} m²)" for n, (m2, _) in enumerate(parts[:20], 1))
    raise InputError(
        f"it has {counted(len(parts), 'separate part')}, and a fence goes round one: {choices}.",
        cure=("Choose with ", Option("name"), "."),
    )


def _area_m2(ring: Ring, to_metres: Projection) -> float:
    """Return the area inside a ring. The lobes of one that crosses itself add up, not cancel."""
    # Fill before projecting, which would bend a row of corners into a thin but real shape.
    filled = fill_ring(ring)
    return 0.0 if filled.is_empty else shapely.transform(filled, to_metres).area


def _fill_part(part: Part) -> BaseGeometry:
    return fill_ring(part[0]).difference(shapely.union_all([fill_ring(h) for h in part[1:]]))


def subtract_holes(polygon_m: shapely.Polygon) -> shapely.Polygon:
    """Mend a polygon whose holes overlap, or whose rings crossed by a hair when projected."""
    if polygon_m.is_valid:
        return polygon_m
    outline_m, *holes_m = map(fill_ring, map(Ring.from_line, shapely.get_rings(polygon_m)))
    ground_m = join_pieces(outline_m).difference(shapely.union_all(holes_m))
    pieces: list[shapely.Polygon] = [p for p in shapely.get_parts(ground_m) if p.area >= _SLIVER_M2]
    if len(pieces) != 1:
        raise InputError(
            f"its holes leave {len(pieces)} separate pieces of ground, not one. "
            "Redraw the holes, or make each piece a paddock of its own."
        )
    return pieces[0]


def _normalise_parts(parts: list[Part], source_crs: SourceCrs) -> list[Part]:
    """Return open rings without repeated points, whose numbers fit `source_crs`."""
    parts = [[_drop_repeated_points(ring) for ring in part] for part in parts]
    rings = [ring for part in parts for ring in part]
    if (vertices := sum(len(ring.points) for ring in rings)) > MAX_VERTICES:
        raise InputError(
            f"it has {vertices:,} vertices, and the limit is {MAX_VERTICES:,}. "
            "Simplify it in a GIS program."
        )
    for ring in rings:
        check_coordinates(ring, source_crs)
    parts = _join_across_antimeridian(parts) if source_crs.in_degrees else parts
    return [_put_outer_ring_first(part) for part in parts]


def _check_width(ring: Ring, to_metres: Projection, cure: Parts) -> None:
    """Refuse a ring too wide to be a paddock: it has an outlying corner, or the wrong units."""
    if (width_m := np.ptp(to_metres(ring.points), axis=0).max()) > MAX_WIDTH_M:
        distances = _distances_from_middle(ring)
        is_outlier = distances.max() > 100 * np.median(distances)  # which no CRS would cure
        raise InputError(
            f"it is {width_m / 1000:,.0f} km across, and the limit is {MAX_WIDTH_M // 1000} km. "
            f"Check {ring.describe_point(int(distances.argmax()))}.",
            cure=() if is_outlier else cure,
        )


def _distances_from_middle(ring: Ring) -> np.ndarray:
    return np.asarray(np.hypot(*(ring.points - np.median(ring.points, axis=0)).T))


def _drop_repeated_points(ring: Ring) -> Ring:
    keep = np.append(True, (ring.points[1:] != ring.points[:-1]).any(axis=1))
    last = np.flatnonzero(keep)[-1]
    if last > 0 and (ring.points[last] == ring.points[0]).all():
        keep[last] = False
    return replace(ring, points=ring.points[keep], numbers=ring.numbers[keep])


def _put_outer_ring_first(part: Part) -> Part:
    """Put first a ring that surrounds the first, as tables and miswound shapefiles need."""
    low, high = part[0].points.min(axis=0), part[0].points.max(axis=0)
    for i, ring in enumerate(part):
        if (ring.points.min(axis=0) < low).all() and (ring.points.max(axis=0) > high).all():
            return [part[i], *part[:i], *part[i + 1 :]]
    return part


def check_coordinates(ring: Ring, source_crs: SourceCrs) -> None:
    """Refuse numbers that are no position in `source_crs`."""

    def refuse(is_bad: np.ndarray, cause: str, cure: Parts = ()) -> None:
        if is_bad.any():
            raise InputError(f"{ring.describe_point(int(is_bad.argmax()))} {cause}", cure=cure)

    x, y = np.abs(ring.points).T
    refuse(~(np.maximum(x, y) < _MAX_COORDINATE), "is not a position. Correct it.")
    if source_crs.in_degrees:
        # No other CRS cures one stray corner, or a ring that would be under a metre wide.
        cure = source_crs.cure if np.median(_distances_from_middle(ring)) > 1 else ()
        refuse((x > 360) | (y > 180), "is not longitude and latitude.", cure or "Correct it.")
        swapped = "has a latitude beyond 90. If longitude and latitude are swapped, swap them back."
        refuse(y > 90, swapped, cure)
    if source_crs.to_wgs84 is not None:
        fits = np.abs(source_crs.to_lonlat(ring.points)) <= (720, 90)
        refuse(~(fits[:, 0] & fits[:, 1]), "is nowhere on Earth.", source_crs.cure)


def _join_across_antimeridian(parts: list[Part]) -> list[Part]:
    """Make longitudes continuous, and rejoin a paddock that was cut at the 180th meridian."""
    near_deg = parts[0][0].points[0, 0]
    cut = sum(bool((np.abs(part[0].points[:, 0]) == 180).any()) for part in parts) > 1
    parts = [
        [replace(r, points=unwrap_longitudes(r.points, near_deg)) for r in part] for part in parts
    ]
    if not cut or not all(shapely.Polygon(r.closed).is_valid for part in parts for r in part):
        return parts
    joined = shapely.get_parts(shapely.union_all([_fill_part(part) for part in parts]))
    return [
        [_drop_repeated_points(Ring.from_line(r)) for r in shapely.get_rings(piece)]
        for piece in joined
    ]
