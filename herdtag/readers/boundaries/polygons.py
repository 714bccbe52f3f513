"""Validate a paddock's rings, and project them to one clean polygon in metres."""

import re
from dataclasses import dataclass, replace

import numpy as np
import shapely

from herdtag.errors import InputError, Option, Parts
from herdtag.readers.boundaries.crs import LocalProjection, SourceCrs, unwrap_longitudes
from herdtag.readers.boundaries.features import Part, Points, Ring
from herdtag.words import counted

_SLIVER_M2 = 1.0  # anything smaller is left over from editing in a GIS
_MAX_VERTICES = 10_000
_MAX_WIDTH_M = 300_000  # wider than any cattle station; a flat map is still good to 0.02%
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
    projection = LocalProjection.centred_on(parts[0][0].points, source_crs)
    kept_parts = _drop_sliver_parts(parts, projection, notices)
    part = _choose_part(name, kept_parts, part_number, projection)
    if len(kept_parts) > 1:
        notices.append(f"Left out {counted(len(kept_parts) - 1, 'other part')} of {name}.")
        name, parts = f"{name}/{part_number}", [part]

    outer, *holes = part
    projection = LocalProjection.centred_on(outer.points, source_crs)
    _check_simple(outer, "the outline")
    kept = []
    for number, hole in enumerate(holes, 1):
        if _area_m2(hole, projection) >= _SLIVER_M2:
            _check_simple(hole, f"hole {number}")
            kept.append(hole)
    if slivers := len(holes) - len(kept):
        notices.append(f"Left out {counted(slivers, 'sliver hole')} of under {_SLIVER_M2:g} m².")

    polygon_m = _project_polygon(outer, kept, projection, notices)
    return Boundary(
        name=name,
        polygon_m=polygon_m,
        origin=projection.origin,
        area_m2=polygon_m.area,
        vertices=sum(len(ring.points) for part in parts for ring in part),
        holes=len(holes),
        sliver_holes=slivers,
        notices=tuple(dict.fromkeys(notices)),
    )


def measure_parts_m2(parts: list[Part], source_crs: SourceCrs) -> list[float]:
    """Return the area within the outline of each part that `make_boundary` can take."""
    parts = _normalise_parts(parts, source_crs)
    projection = LocalProjection.centred_on(parts[0][0].points, source_crs)
    return [_area_m2(part[0], projection) for part in _drop_sliver_parts(parts, projection, [])]


def _drop_sliver_parts(
    parts: list[Part], projection: LocalProjection, notices: list[str]
) -> list[Part]:
    kept_parts = []
    for part in parts:
        _check_width(part[0], projection)
        if _area_m2(part[0], projection) >= _SLIVER_M2:
            kept_parts.append(part)
    if not kept_parts:
        raise InputError(
            f"the outline from {parts[0][0].describe_point(0)} has no area "
            f"(under {_SLIVER_M2:g} m²). "
            "It needs three corners or more that are not in one line.",
            cure=() if projection.source_crs.in_degrees else projection.source_crs.cure,
        )
    if slivers := len(parts) - len(kept_parts):
        notices.append(f"Left out {counted(slivers, 'sliver part')} of under {_SLIVER_M2:g} m².")
    return _nest_parts(kept_parts, notices) if len(kept_parts) > 1 else kept_parts


def _nest_parts(parts: list[Part], notices: list[str]) -> list[Part]:
    """Make a part that lies within another its hole, as lines and miswound shapefiles need."""
    shapes = shapely.make_valid([_to_polygon(part) for part in parts])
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


def _choose_part(
    name: str, parts: list[Part], number: int | None, projection: LocalProjection
) -> Part:
    if number is None and len(parts) == 1:
        return parts[0]
    if number is not None and 1 <= number <= len(parts):
        return parts[number - 1]
    choices = ", ".join(
        f"{name}/{n} ({_area_m2(part[0], projection):,.0f} m²)"
        for n, part in enumerate(parts[:20], 1)
    )
    raise InputError(
        f"it has {counted(len(parts), 'separate part')}, and a fence goes round one: {choices}.",
        cure=("Choose with ", Option("name"), "."),
    )


def _area_m2(ring: Ring, projection: LocalProjection) -> float:
    """Return the area inside a ring. The lobes of one that crosses itself add up, not cancel."""
    # Repair before projecting, which would bend a row of corners into a thin but real shape.
    repaired = shapely.make_valid(_to_polygon([ring]), method="structure", keep_collapsed=False)
    return 0.0 if repaired.is_empty else shapely.transform(repaired, projection.to_metres).area


def _project_polygon(
    outer: Ring, holes: list[Ring], projection: LocalProjection, notices: list[str]
) -> shapely.Polygon:
    outline = _to_polygon([outer])
    for hole in holes:
        if not outline.intersects(shape := _to_polygon([hole])) or outline.touches(shape):
            raise InputError(
                f"the hole from {hole.describe_point(0)} lies outside the outline. "
                "Delete it, or make it a paddock of its own."
            )
    if not _to_polygon([outer, *holes]).is_valid:
        notices.append("Holes overlap each other or the outline: all their ground is excluded.")

    outer_m, *holes_m = (_close_ring(projection.to_metres(ring.points)) for ring in (outer, *holes))
    polygon_m = shapely.Polygon(outer_m, holes_m)
    if not polygon_m.is_valid:  # as above, or projecting moved a touching hole by a hair
        shapes_m = shapely.make_valid(
            [shapely.Polygon(ring_m) for ring_m in (outer_m, *holes_m)], method="structure"
        )
        ground_m = shapely.difference(shapes_m[0], shapely.union_all(shapes_m[1:]))
        pieces = [piece for piece in shapely.get_parts(ground_m) if piece.area >= _SLIVER_M2]
        if len(pieces) != 1:
            raise InputError(
                f"its holes leave {len(pieces)} separate pieces of ground, not one. "
                "Redraw the holes, or make each piece a paddock of its own."
            )
        polygon_m = pieces[0]
    return shapely.orient_polygons(polygon_m)  # outline anticlockwise, holes clockwise


def _normalise_parts(parts: list[Part], source_crs: SourceCrs) -> list[Part]:
    """Return open rings without repeated points, whose numbers fit `source_crs`."""
    parts = [[_drop_repeated_points(ring) for ring in part] for part in parts]
    rings = [ring for part in parts for ring in part]
    if (vertices := sum(len(ring.points) for ring in rings)) > _MAX_VERTICES:
        raise InputError(
            f"it has {vertices:,} vertices, and the limit is {_MAX_VERTICES:,}. "
            "Simplify it in a GIS program."
        )
    for ring in rings:
        _check_coordinates(ring, source_crs)
    return [
        _put_outer_ring_first(part)
        for part in (_join_across_antimeridian(parts) if source_crs.in_degrees else parts)
    ]


def _to_polygon(part: Part) -> shapely.Polygon:
    """Return a part as a polygon in the file's coordinates."""
    return shapely.Polygon(
        _close_ring(part[0].points), [_close_ring(hole.points) for hole in part[1:]]
    )


def _close_ring(points: Points) -> Points:
    """Repeat the first point until there are enough for a ring, however degenerate."""
    return np.vstack([points, *[points[:1]] * max(1, 4 - len(points))])


def _check_width(ring: Ring, projection: LocalProjection) -> None:
    """Refuse a ring too wide to be a paddock: it has an outlying corner, or the wrong units."""
    points_m = projection.to_metres(ring.points)
    if (width_m := np.ptp(points_m, axis=0).max()) > _MAX_WIDTH_M:
        farthest = int(np.hypot(*(points_m - np.median(points_m, axis=0)).T).argmax())
        raise InputError(
            f"it is {width_m / 1000:,.0f} km across, and the limit is {_MAX_WIDTH_M // 1000} km. "
            f"Check {ring.describe_point(farthest)}.",
            cure=projection.source_crs.cure,
        )


def _check_simple(ring: Ring, label: str) -> None:
    """Refuse a ring that crosses or touches itself, naming the two sides that do."""
    points = _close_ring(ring.points)
    fault = re.search(r"\[(\S+) (\S+)\]", shapely.is_valid_reason(shapely.Polygon(points)))
    if fault is None:
        return
    x, y = float(fault[1]), float(fault[2])
    sides = shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1))
    nearest = shapely.distance(sides, shapely.Point(x, y)).argsort(kind="stable")[:2]
    first, second = sorted(ring.numbers[nearest])
    raise InputError(
        f"{label} crosses itself at ({x:.10g}, {y:.10g}), on the sides that start at "
        f"{ring.noun}s {first} and {second}. Put the corners in order round the edge."
    )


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


def _check_coordinates(ring: Ring, source_crs: SourceCrs) -> None:
    def refuse(is_bad: np.ndarray, cause: str, cure: Parts = ()) -> None:
        if is_bad.any():
            raise InputError(f"{ring.describe_point(int(is_bad.argmax()))} {cause}", cure=cure)

    x, y = np.abs(ring.points).T
    refuse(~(np.maximum(x, y) < _MAX_COORDINATE), "is not a position. Correct it.")
    if source_crs.in_degrees:
        refuse((x > 360) | (y > 180), "is not longitude and latitude.", source_crs.cure)
        refuse(
            y > 90,
            "has a latitude beyond 90, so longitude and latitude are probably swapped. "
            "Swap them back.",
            source_crs.cure,
        )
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
    if not cut or not all(_to_polygon(part).is_valid for part in parts):
        return parts
    joined = shapely.get_parts(shapely.union_all([_to_polygon(part) for part in parts]))
    return [
        [_drop_repeated_points(Ring.from_line(r)) for r in shapely.get_rings(piece)]
        for piece in joined
    ]
