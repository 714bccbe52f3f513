"""Turn one feature into a valid polygon in metres."""

from dataclasses import dataclass

import numpy as np
import shapely

from herdtag.errors import InputError
from herdtag.readers.crs import Frame, Plane
from herdtag.readers.features import Part, Ring
from herdtag.readers.rings import check_simple, check_width, closed, polygon_of, tidy_parts
from herdtag.words import counted

_SLIVER_M2 = 1.0  # anything smaller is left over from editing in a GIS


@dataclass(frozen=True)
class Boundary:
    """A paddock, flat and clean."""

    name: str
    polygon_m: shapely.Polygon  # valid; east and north of `origin`; without sliver holes
    origin: tuple[float, float] | None  # (latitude, longitude) of 0,0; None for local metres
    area_m2: float
    vertices: int  # each ring's distinct corners, summed over the file's rings, slivers too
    holes: int  # slivers too
    sliver_holes: int
    notices: tuple[str, ...]  # whatever was left out, dropped or assumed


def make_boundary(
    name: str, parts: list[Part], part_number: int | None, frame: Frame, notices: list[str]
) -> Boundary:
    """Clean a feature's parts. Of several real ones, take `part_number`, counted from 1."""
    parts = tidy_parts(parts, frame)
    plane = Plane.about(parts[0][0].points, frame)
    real = _real_parts(parts, plane, notices)
    part = _choose_part(name, real, part_number, plane)
    if len(real) > 1:
        notices.append(f"Left out {counted(len(real) - 1, 'other part')} of {name}.")
        name, parts = f"{name}/{part_number}", [part]

    outer, *holes = part
    plane = Plane.about(outer.points, frame)
    check_simple(outer, "the outline")
    kept = []
    for number, hole in enumerate(holes, 1):
        if _area_m2(hole, plane) >= _SLIVER_M2:
            check_simple(hole, f"hole {number}")
            kept.append(hole)
    if slivers := len(holes) - len(kept):
        notices.append(f"Left out {counted(slivers, 'sliver hole')} of under {_SLIVER_M2:g} m².")

    polygon_m = _flatten(outer, kept, plane, notices)
    return Boundary(
        name=name,
        polygon_m=polygon_m,
        origin=plane.origin,
        area_m2=polygon_m.area,
        vertices=sum(len(ring.points) for part in parts for ring in part),
        holes=len(holes),
        sliver_holes=slivers,
        notices=tuple(dict.fromkeys(notices)),
    )


def _real_parts(parts: list[Part], plane: Plane, notices: list[str]) -> list[Part]:
    real = []
    for part in parts:
        check_width(part[0], plane)
        if _area_m2(part[0], plane) >= _SLIVER_M2:
            real.append(part)
    if not real:
        raise InputError(
            f"the outline from {parts[0][0].place(0)} has no area (under {_SLIVER_M2:g} m²). "
            "It needs three corners or more that are not in one line."
            + ("" if plane.frame.in_degrees else f" {plane.frame.cure}")
        )
    if slivers := len(parts) - len(real):
        notices.append(f"Left out {counted(slivers, 'sliver part')} of under {_SLIVER_M2:g} m².")
    return _nest(real, notices) if len(real) > 1 else real


def _nest(parts: list[Part], notices: list[str]) -> list[Part]:
    """Make a part that lies within another its hole, as lines and miswound shapefiles need."""
    shapes = shapely.make_valid([polygon_of(part) for part in parts])
    hosts: dict[int, Part] = {}
    for i in np.argsort(-shapely.area(shapes), kind="stable"):
        around = np.compress(shapely.contains(shapes[list(hosts)], shapes[i]), list(hosts))
        if len(around) == 0:
            hosts[i] = list(parts[i])
        elif shapes[i].equals(shapes[around[0]]):
            notices.append("Left out a second copy of the outline.")
        else:
            hosts[around[0]].append(parts[i][0])
            notices.append("Took each outline inside the paddock for a hole.")
    return [hosts[i] for i in sorted(hosts)]


def _choose_part(name: str, parts: list[Part], number: int | None, plane: Plane) -> Part:
    if number is None and len(parts) == 1:
        return parts[0]
    if number is not None and 1 <= number <= len(parts):
        return parts[number - 1]
    choices = ", ".join(
        f"{name}/{n} ({_area_m2(part[0], plane):,.0f} m²)" for n, part in enumerate(parts[:20], 1)
    )
    raise InputError(
        f"it has {counted(len(parts), 'separate part')}, and a fence goes round one. "
        f"Choose with --name (fence.name=): {choices}."
    )


def _area_m2(ring: Ring, plane: Plane) -> float:
    """Return the area inside a ring. The lobes of one that crosses itself add up, not cancel."""
    # Mend before projecting, which would bend a row of corners into a thin but real shape.
    mended = shapely.make_valid(polygon_of([ring]), method="structure", keep_collapsed=False)
    return 0.0 if mended.is_empty else shapely.transform(mended, plane.metres).area


def _flatten(outer: Ring, holes: list[Ring], plane: Plane, notices: list[str]) -> shapely.Polygon:
    outline = polygon_of([outer])
    for hole in holes:
        if not outline.intersects(shape := polygon_of([hole])) or outline.touches(shape):
            raise InputError(
                f"the hole from {hole.place(0)} lies outside the outline. "
                "Delete it, or make it a paddock of its own."
            )
    if not polygon_of([outer, *holes]).is_valid:
        notices.append("Holes overlap each other or the outline: all their ground is excluded.")

    outer_m, *holes_m = (closed(plane.metres(ring.points)) for ring in (outer, *holes))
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
