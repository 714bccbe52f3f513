"""A virtual fence: a polygon in local metres, which may be concave and have holes."""

import functools
import hashlib
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from herdtag.errors import InputError
from herdtag.tag.geometry import EDGE, MAX_EDGES, Geometry, fill_distances_m, make_edges
from herdtag.tag.spatial_index import build_indexed_geometry, build_plain_geometry

MAX_VERTICES = MAX_EDGES
MAX_COORDINATE_M = 200_000
MIN_AREA_M2 = 1.0

NO_FENCE = build_plain_geometry(np.zeros(0, EDGE))


class Fence:
    """The area to keep cattle in: a polygon in local metres, kept to the centimetre.

    Parameters
    ----------
    outer
        The boundary's corners, as (east, north) in metres. A ring may wind either way, and need
        not be closed.
    holes
        A ring of corners for each exclusion zone.
    name
        What messages and plots call the fence.

    Attributes
    ----------
    polygon
        The fence as a shapely polygon, in metres.
    origin
        The latitude and longitude of (0, 0), if the fence was read from a file that has them.

    Raises
    ------
    InputError
        If the rings make no valid polygon, or have over 10,000 corners.

    Examples
    --------
    >>> Fence([(0, 0), (100, 0), (100, 50), (0, 50)]).distance_m(10, 25)
    10.0
    """

    def __init__(
        self, outer: ArrayLike, holes: Iterable[ArrayLike] = (), *, name: str = "fence"
    ) -> None:
        self.name = name
        self.origin: tuple[float, float] | None = None
        self._rings_cm = [_to_ring_cm(ring, name) for ring in (outer, *holes)]
        if self.vertices > MAX_VERTICES:
            raise InputError(
                f"{name} has {self.vertices:,} corners, and the limit is {MAX_VERTICES:,}. "
                "Simplify the boundary."
            )
        outer_m, *holes_m = (ring / 100 for ring in self._rings_cm)
        self.polygon = shapely.Polygon(outer_m, holes_m)
        if not self.polygon.is_valid:
            reason = shapely.is_valid_reason(self.polygon)
            raise InputError(f"{name} is not a valid polygon: {reason}. Redraw it there.")
        if self.area_m2 < MIN_AREA_M2:
            raise InputError(f"{name} encloses under {MIN_AREA_M2:g} m². Corners are in metres.")
        self._usable_fractions: dict[float, float] = {}

    @classmethod
    def from_polygon(cls, polygon_m: shapely.Polygon, *, name: str = "fence") -> Self:
        """Build a fence from a shapely polygon.

        Parameters
        ----------
        polygon_m
            The polygon, in metres east and north.
        name
            What messages and plots call the fence.

        Returns
        -------
        Fence
            The fence, with its corners moved to whole centimetres.
        """
        outer, *holes = map(shapely.get_coordinates, shapely.get_rings(_snap_to_cm(polygon_m)))
        return cls(outer, holes, name=name)

    @classmethod
    @functools.cache
    def default(cls) -> Self:
        """Return a 400 m square about (0, 0), with a notch 100 m by 80 m in its north edge.

        Returns
        -------
        Fence
            The invented paddock that is used when no boundary file is given.
        """
        square = [(-200, 200), (-200, -200), (200, -200), (200, 200)]
        notch = [(50, 200), (50, 120), (-50, 120), (-50, 200)]
        return cls(square + notch, name="notched square")

    @property
    def area_m2(self) -> float:
        """The area inside the fence, less its holes."""
        return self.polygon.area

    @property
    def vertices(self) -> int:
        """The number of corners, with those of the holes."""
        return sum(map(len, self._rings_cm))

    @functools.cached_property
    def bounds_m(self) -> tuple[float, float, float, float]:
        """West, south, east and north."""
        return self.polygon.bounds

    @functools.cached_property
    def deepest_m(self) -> float:
        """The furthest that a cow can be inside the fence, to within a few percent."""
        tolerance_m = self.polygon.area / self.polygon.length / 50
        return shapely.maximum_inscribed_circle(self.polygon, tolerance_m).length

    @functools.cached_property
    def geometry(self) -> Geometry:
        """The form that compiled code takes."""
        return build_indexed_geometry(
            np.concatenate([make_edges(ring) for ring in self._rings_cm], dtype=EDGE)
        )

    @functools.cached_property
    def digest(self) -> str:
        """A hash of the corners."""
        corners = repr([ring.tolist() for ring in self._rings_cm])
        return hashlib.sha256(corners.encode()).hexdigest()[:16]

    def distance_m(self, x_m: ArrayLike, y_m: ArrayLike) -> Any:
        """Return the signed distance from points to the fence.

        Parameters
        ----------
        x_m, y_m
            Metres east and north: numbers, or arrays that broadcast together.

        Returns
        -------
        float or numpy.ndarray
            Metres to the nearest edge: positive inside, and negative outside.
        """
        points_m = np.stack(np.broadcast_arrays(x_m, y_m), axis=-1).astype(float)
        if not np.isfinite(points_m).all():
            raise InputError("A position is NaN or infinite. Drop such points first.")
        distances_m = np.empty(points_m.shape[:-1])
        fill_distances_m(self.geometry, points_m.reshape(-1, 2).copy(), distances_m.reshape(-1))
        return distances_m if distances_m.ndim else float(distances_m)

    def usable_fraction(self, warning_m: float) -> float:
        """Return the share of the paddock that lies outside the warning zone.

        Parameters
        ----------
        warning_m
            The zone's width, in metres.

        Returns
        -------
        float
            From 0 to 1.
        """
        if warning_m not in self._usable_fractions:
            self._usable_fractions[warning_m] = self.polygon.buffer(-warning_m).area / self.area_m2
        return self._usable_fractions[warning_m]

    def __getstate__(self) -> dict[str, Any]:
        # The geometry is megabytes, and quick to make again.
        return {name: value for name, value in vars(self).items() if name != "geometry"}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fence) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<Fence {self.name!r}: {self.area_m2 / 1e4:,.1f} ha, {self.vertices} vertices>"


def as_fence(fence: Fence | ArrayLike | None) -> Fence | None:
    """Return a fence as it is, or the one with these corners."""
    return fence if fence is None or isinstance(fence, Fence) else Fence(fence)


def _to_ring_cm(corners_m: ArrayLike, name: str) -> NDArray[np.int64]:
    try:
        ring_m = np.array(corners_m, dtype=float)
    except (TypeError, ValueError):
        ring_m = np.empty(0)
    if ring_m.ndim != 2 or ring_m.shape[1] != 2:
        raise InputError(f"{name}: give each ring as a list of (east, north) corners in metres.")
    if not (np.abs(ring_m) <= MAX_COORDINATE_M).all():
        raise InputError(
            f"{name} has a corner that is NaN or over {MAX_COORDINATE_M // 1000} km from (0, 0). "
            "Give metres from a point near the paddock."
        )
    ring_cm = np.rint(ring_m * 100).astype(np.int64)
    ring_cm = ring_cm[(ring_cm != np.roll(ring_cm, -1, axis=0)).any(axis=1)]
    if len(ring_cm) < 3:
        raise InputError(f"{name} has a ring with under three distinct corners. Add the rest.")
    return np.asarray(ring_cm)


def _snap_to_cm(polygon_m: shapely.Polygon) -> shapely.Polygon:
    """Move corners to whole centimetres. Plain rounding could make a hairline spike self-cross."""
    if not polygon_m.is_valid:
        return polygon_m
    parts = shapely.get_parts(shapely.set_precision(polygon_m, 0.01))
    sizeable = [part for part in parts if part.area >= MIN_AREA_M2]
    return sizeable[0] if len(sizeable) == 1 else polygon_m
