"""A farm's map: its paddocks, wire, exclusions and water, in one frame of local metres."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import shapely
from shapely import ops
from shapely.geometry.base import BaseGeometry

from herdtag.errors import InputError, Message
from herdtag.sim.land.settings import PERIMETER, Land
from herdtag.tag.geometry import MAX_EDGES

if TYPE_CHECKING:
    from herdtag.sim.scenario import Paddock

Origin = tuple[float, float] | None

TOLERANCE_M = 2.0  # lines that are drawn this near to each other are one line on the ground
WIRE_HALF_WIDTH_M = 0.02  # of the slit that wire cuts in the ground
WATER_REACH_M = 5.0
GRID_M = 0.01  # an overlay that snaps to a grid cannot fail on a hairline
_NEAR_WIRE_M = 100.0
_GATE_M = 2.0  # the narrowest that a cow passes


@dataclass(frozen=True, eq=False)
class Features:
    """Shapes in metres about `origin`. Those that were not given are empty."""

    origin: Origin
    land: BaseGeometry
    """The paddock, or under `grazing.file` all the paddocks of the boundary file."""
    wire: BaseGeometry
    exclusions: BaseGeometry
    water: BaseGeometry

    def grazable(self, ground: BaseGeometry) -> list[shapely.Polygon]:
        """Return the pieces that exclusions and wire leave of some ground, largest first."""
        ground = areas_of(ground)
        left = cut_by_wire(shapely.difference(ground, self.exclusions, grid_size=GRID_M), self.wire)
        pieces = [each for each in polygons(left) if not each.buffer(-TOLERANCE_M / 2).is_empty]
        return sorted(pieces, key=lambda piece: -piece.area)

    def within_wire(self, ground: BaseGeometry) -> BaseGeometry:
        """Return all the country to which a cow on this ground could walk."""
        country = shapely.box(*(self.land | self.wire).bounds).buffer(1e5, join_style="mitre")
        faces = polygons(country - self.wire.buffer(_GATE_M / 2, quad_segs=2))
        return max(faces, key=lambda face: (face & ground).area)

    def drinking_places(self, area: BaseGeometry) -> BaseGeometry:
        """Return the parts of an area from which a cow can drink."""
        return area & self.water.buffer(WATER_REACH_M)


def polygons(shape: BaseGeometry) -> list[shapely.Polygon]:
    """Return the polygons in any shape."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return [part for part in parts if isinstance(part, shapely.Polygon) and not part.is_empty]


def areas_of(shape: BaseGeometry) -> shapely.MultiPolygon:
    """Return a shape without its stray lines and points, which an overlay on a grid refuses."""
    return shapely.MultiPolygon(polygons(shape))


def cut_by_wire(ground: BaseGeometry, wire: BaseGeometry) -> BaseGeometry:
    """Return some ground with a slit along each wire."""
    slit = wire.buffer(WIRE_HALF_WIDTH_M, cap_style="square", join_style="mitre")
    return shapely.difference(areas_of(ground), slit, grid_size=GRID_M)


def join(areas: Sequence[BaseGeometry]) -> BaseGeometry:
    """Unite areas, and close the hairline gaps that drawing leaves between them."""
    if len(areas) == 1:
        return areas[0]
    grown = shapely.union_all(shapely.buffer(areas, TOLERANCE_M / 2, join_style="mitre"))
    joined = grown.buffer(-TOLERANCE_M / 2, join_style="mitre").simplify(0.02)
    return shapely.make_valid(joined, method="structure", keep_collapsed=False)


def read_features(
    settings: Land, paddock: "Paddock", land: BaseGeometry, origin: Origin, notices: list[str]
) -> Features:
    """Read the files that the `land` keys name, and refuse those that lie somewhere else."""

    def read(key: str, rows_as: Literal["points", "lines", "polygons"]) -> dict[str, BaseGeometry]:
        from herdtag.readers.boundaries.shapes import read_shapes

        if (file := getattr(settings, key)) is None:
            return {}
        with as_key(f"land.{key}"):
            found = read_shapes(Path(file).expanduser(), origin, crs=paddock.crs, rows_as=rows_as)
        notices.extend(f"{Path(file).name}: {word_as_keys(text)}" for text in found.notices)
        shapes = zip(found.names, found.geometries_m, strict=True)
        return {f"{name} (feature {n})": shape for n, (name, shape) in enumerate(shapes, 1)}

    if settings.wire == PERIMETER:
        lines: list[BaseGeometry] = [piece.exterior for piece in polygons(land)]
    else:
        lines = [
            shape.boundary if shape.area else shape for shape in read("wire", "lines").values()
        ]
    wire = _close_narrow_gaps(shapely.union_all([line for line in lines if line.length]))
    areas = list(map(_enclosed, read("exclude", "polygons").values()))
    exclusions = shapely.union_all(areas)
    if settings.exclude and not all(area.area for area in areas):
        raise InputError(
            f"land.exclude={settings.exclude} has a point or an open line, which encloses no "
            "ground. Draw each exclusion as a polygon, or buffer the line in a GIS program."
        )
    if settings.wire and wire.is_empty:
        raise InputError(f"land.wire={settings.wire} holds only points. Draw wire as lines.")
    if shapely.get_num_coordinates(wire) > MAX_EDGES:
        raise InputError(f"The wire has over {MAX_EDGES:,} corners. Simplify it.")

    @functools.cache
    def read_whole_farm() -> BaseGeometry:
        others = paddock.read_farm((), origin).others if paddock.file else []
        return shapely.union_all([land, *others])

    def check(key: str, what: str, shape: BaseGeometry, near_m: float) -> None:
        # A farm's files also cover the paddocks that were not chosen.
        if (
            shape.distance(land) > near_m
            and (apart_m := shape.distance(read_whole_farm())) > near_m
        ):
            raise InputError(
                f"land.{key}={getattr(settings, key)}: {what} lies {apart_m:,.0f} m outside the "
                "land. Check its place, and the file's coordinate system."
            )

    water = read("water", "points")
    check("wire", "the wire", wire, _NEAR_WIRE_M)
    check("exclude", "the nearest area", exclusions, 0)
    for name, shape in water.items():
        check("water", name, shape, WATER_REACH_M)
    near = [shape for shape in water.values() if shape.distance(land) <= WATER_REACH_M]
    # With none near, the rest is kept, so that the plan is found to be dry.
    troughs = shapely.GeometryCollection(near or list(water.values()))
    return Features(origin, land, wire, exclusions, troughs)


@contextlib.contextmanager
def as_key(key: str) -> Iterator[None]:
    """Say which key named a bad file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {word_as_keys(error.message)}") from error.__cause__


def word_as_keys(text: str) -> str:
    """Word a reader's message for a file of which only the coordinate system can be given."""
    return Message(text).reworded(
        lambda option: f"fence.crs={option.value or ''}" if option.name == "crs" else None
    )


def _close_narrow_gaps(wire: BaseGeometry) -> BaseGeometry:
    """Carry a wire on to another that it stops just short of."""
    lines = list(shapely.get_parts(shapely.line_merge(wire)))
    tree, links = shapely.STRtree(lines), []
    for line in lines:
        for way in () if line.is_closed else (line, line.reverse()):
            end = shapely.Point(way.coords[0])
            near = [lines[n] for n in tree.query(end, "dwithin", _GATE_M) if lines[n] is not line]
            if way.length > 3 * _GATE_M:
                near.append(ops.substring(way, 3 * _GATE_M, way.length))
            links += [
                link for link in shapely.shortest_line(end, near) if 0 < link.length < _GATE_M
            ]
    return shapely.line_merge(shapely.union_all([*lines, *links]))


def _enclosed(shape: BaseGeometry) -> BaseGeometry:
    if isinstance(shape, shapely.LineString) and shape.is_closed and len(shape.coords) > 3:
        return shapely.make_valid(shapely.Polygon(shape), method="structure")
    return shape
