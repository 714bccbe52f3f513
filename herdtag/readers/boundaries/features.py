"""What every boundary format is read into, before any cleaning."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from herdtag.errors import InputError

Points = NDArray[np.float64]  # shape (n, 2): x or longitude first
RowsAs = Literal["points", "lines", "polygons"]  # what a plain list of positions stands for

# A walk round a paddock seldom ends exactly where it began.
_MAX_GAP_FRACTION = 0.05

# Fields that may hold a paddock's name, best first. A shapefile cuts them to ten letters.
_NAME_FIELDS = (
    "name",
    "(paddock|padd?|pasture|past|field)(name?|na)?",
    ".*name.*",
    "title|label|nom|nombre|naam|navn",
    "(paddock|pasture|field)(id|no|num|number)",
)


@dataclass(frozen=True)
class Ring:
    """An outline in the file's coordinates."""

    points: Points
    numbers: NDArray[np.int64]  # of each point in the file, to tell the user where
    noun: str = "corner"

    @classmethod
    def from_positions(cls, positions: Iterable[Sequence[Any]]) -> "Ring":
        """Make a ring from pairs of numerals, ignoring altitudes."""
        points = []
        for number, position in enumerate(positions, 1):
            try:
                x, y = position[:2] if len(position) <= 3 else ()
                points.append((float(x), float(y)))
            except (TypeError, ValueError):
                raise InputError(
                    f"corner {number}, {position!r:.60}, is not a longitude and latitude. "
                    "Write both with decimal points, and a space between corners."
                ) from None
        return cls(np.array(points).reshape(-1, 2), np.arange(1, len(points) + 1))

    @classmethod
    def from_line(cls, line: shapely.Geometry) -> "Ring":
        """Make a ring from a shapely line."""
        points = shapely.get_coordinates(line)
        return cls(points, np.arange(1, len(points) + 1))

    @property
    def closed(self) -> Points:
        """The points, with the first repeated until they make a ring, however degenerate."""
        return np.vstack([self.points, *[self.points[:1]] * max(1, 4 - len(self.points))])

    def describe_point(self, position: int) -> str:
        """Describe one point so that the user can find it."""
        x, y = self.points[position]
        return f"{self.noun} {self.numbers[position]} ({x:.10g}, {y:.10g})"


Part = list[Ring]  # an outer ring, then its holes


class Drawing(NamedTuple):
    """One shape as the file has it, before a line or a list of corners is taken for an outline."""

    kind: Literal["point", "waypoint", "line", "route", "polygon"]
    rings: Part
    name: str = ""  # if it is not the feature's


@dataclass
class Feature:
    """One named thing in a file: a paddock, or a gate, a trough, a road."""

    attributes: Mapping[str, object]
    crs: str | None = None  # as the file states it
    assumed_crs: str | None = None  # what the format implies where it states none
    unit_m: float = 1  # by which its numbers were multiplied, if a table gave them in feet
    name: str = ""
    parts: list[Part] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    open_lines: int = 0
    error: InputError | None = None
    drawings: list[Drawing] = field(default_factory=list)
    point_error: InputError | None = None  # apart from `error`, since it spoils no paddock
    has_degree_headers: bool = False

    def __post_init__(self) -> None:
        self.name = self.name or _find_name(self.attributes)

    @property
    def is_paddock(self) -> bool:
        """Whether it has an area. One that cannot be read may have, so it counts too."""
        return bool(self.parts or self.error)

    @property
    def crs_key(self) -> object:
        """Equal for features whose CRS resolves alike, which is slow enough to do only once."""
        return self.crs, self.assumed_crs, self.unit_m, self.has_degree_headers

    @contextmanager
    def deferring_errors(self) -> Iterator[None]:
        """Keep an error until this feature is chosen, so that the others can still be read."""
        try:
            yield
        except InputError as error:
            self.error = error

    def add_polygon(self, rings: Iterable[Ring]) -> None:
        """Add an outer ring and its holes."""
        part = list(rings)
        if part and len(part[0].points):
            self.parts.append([ring for ring in part if len(ring.points)])
            self.drawings.append(Drawing("polygon", self.parts[-1]))

    def add_corners(self, corners: Ring) -> None:
        """Add a list of corners, which as an outline need not repeat the first."""
        if len(corners.points):
            self.parts.append([corners])
            self.drawings.append(Drawing("route", [corners]))

    def add_point(
        self, position: Sequence[Any], kind: Literal["point", "waypoint"] = "point", name: str = ""
    ) -> None:
        """Add a pair of numerals."""
        try:
            self.drawings.append(Drawing(kind, [Ring.from_positions([position])], name))
        except InputError:
            self.point_error = InputError(
                f"the point {position!r:.60} is not a longitude and latitude. Correct it."
            )

    def add_line(self, line: Ring) -> None:
        """Add a line as an outline if it comes back to its start."""
        if len(line.points) == 0:
            return
        self.drawings.append(Drawing("line", [line]))
        with np.errstate(all="ignore"):  # absurd numbers are refused later
            gap = np.hypot(*(line.points[-1] - line.points[0]))
            length = np.hypot(*np.diff(line.points, axis=0).T).sum()
        if len(line.points) < 3 or gap >= _MAX_GAP_FRACTION * length:
            self.open_lines += 1
            return
        if gap > 0:
            self.notices.append("Joined the end of the line to its start.")
        self.parts.append([line])

    def add_geometry(self, geometry: shapely.Geometry | None) -> None:
        """Add the polygons, lines and points of a shapely geometry."""
        if isinstance(geometry, shapely.Polygon):
            self.add_polygon(map(Ring.from_line, shapely.get_rings(geometry)))
        elif isinstance(geometry, shapely.LineString):
            self.add_line(Ring.from_line(geometry))
        elif isinstance(geometry, shapely.Point) and not geometry.is_empty:
            self.add_point((geometry.x, geometry.y))
        elif isinstance(geometry, shapely.geometry.base.BaseMultipartGeometry):
            for member in geometry.geoms:
                self.add_geometry(member)


def as_text(value: object) -> str:
    """Spell an attribute as a user would type it: 7.0 as 7, and a null as nothing."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.15g}"
    return "" if value is None or isinstance(value, list | dict) else str(value).strip()


def _find_name(attributes: Mapping[str, object]) -> str:
    """Return the best of the name fields that are filled in."""
    texts = [(re.sub(r"[\W_]+", "", key.casefold()), as_text(v)) for key, v in attributes.items()]
    filled = [(key, text) for key, text in texts if text not in ("", "<Null>")]  # ArcGIS's blank
    return next((text for f in _NAME_FIELDS for key, text in filled if re.fullmatch(f, key)), "")
