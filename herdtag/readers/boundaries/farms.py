"""Read all the paddocks of a boundary file into one frame."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from herdtag.errors import InputError, Option
from herdtag.readers.boundaries.choice import choose_paddock, option_text, read_paddocks
from herdtag.readers.boundaries.crs import (
    Origin,
    SourceCrs,
    find_middle,
    make_local_proj,
    resolve_crs,
)
from herdtag.readers.boundaries.features import Feature
from herdtag.readers.boundaries.frames import frame_to_lonlat, mismatch_error
from herdtag.readers.boundaries.polygons import (
    MAX_WIDTH_M,
    Boundary,
    make_boundary,
    measure_parts_m2,
    subtract_holes,
)
from herdtag.readers.files import naming, without_options


class FarmMap(NamedTuple):
    """Paddocks in metres east and north of `origin`: those asked for by name, and the others."""

    paddocks: dict[str, shapely.Polygon]
    others: list[shapely.Polygon]
    origin: Origin | None
    notices: tuple[str, ...]


def read_farm(
    path: str | Path,
    names: Iterable[str],
    origin: Origin | None = None,
    *,
    crs: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> FarmMap:
    """Read the named paddocks of a boundary file, and whichever others are sound.

    Parameters
    ----------
    path, crs, columns
        As for `read_boundary`.
    names
        Each is matched as `read_boundary` matches its `name`. There may be none.
    origin
        The latitude and longitude of 0, 0. By default, the middle of the named paddocks.

    Returns
    -------
    FarmMap
        Its origin is None if the file is in local metres.

    Raises
    ------
    InputError
        For a bad file, or a name that is unknown, ambiguous or that of a faulty paddock.
    """
    features, _, notices = read_paddocks(path, columns)
    reader = _PaddockReader(features, option_text(crs))
    with naming(path), without_options("name", "index"):
        named = {name: reader.read_named(name, notices) for name in dict.fromkeys(names)}
        others = list(reader.read_others())
        leading = [*named.values()] or others
        if origin is None and leading and leading[0].origin is not None:
            origin = _find_origin(leading)
        if not named and others and all(other.origin is None for other in others) and origin:
            raise mismatch_error(is_local=True)
        paddocks = {}
        for name, boundary in named.items():
            with naming(f"paddock {boundary.name}"):
                paddocks[name] = _move_named(boundary, origin)
    others_m = [_move(b, origin) for b in others if (b.origin is None) == (origin is None)]
    return FarmMap(paddocks, others_m, origin, tuple(dict.fromkeys(notices)))


class _PaddockReader:
    """Makes boundaries of a file's paddocks, and remembers which were named."""

    def __init__(self, features: list[Feature], crs: str | None) -> None:
        self._features, self._crs = features, crs
        self._source_crs: dict[object, SourceCrs] = {}
        self._named: set[tuple[int, int]] = set()

    def read_named(self, name: str, notices: list[str]) -> Boundary:
        try:
            row, part_number = choose_paddock(self._features, str(name).strip(), None, notices)
        except InputError as error:
            if error.message.options == [Option("index")]:  # all that could tell them apart
                raise InputError(error.message, " Give each a name of its own.") from None
            raise
        self._named.add((row, part_number or 1))
        feature = self._features[row]
        with naming(f"paddock {feature.name}"):
            source_crs = self._resolve(feature, notices)
            own = list(feature.notices)
            boundary = make_boundary(feature.name, feature.parts, part_number, source_crs, own)
        notices += [f"{boundary.name}: {notice}" for notice in boundary.notices]
        return boundary

    def read_others(self) -> Iterator[Boundary]:
        for row, feature in enumerate(self._features):
            with contextlib.suppress(InputError):  # a faulty paddock does not block the others
                source_crs = self._resolve(feature, [])
                is_whole = len(feature.parts) == 1
                count = 1 if is_whole else len(measure_parts_m2(feature.parts, source_crs))
                for number in range(1, count + 1):
                    if (row, number) not in self._named:
                        with contextlib.suppress(InputError):
                            yield make_boundary(feature.name, feature.parts, number, source_crs, [])

    def _resolve(self, feature: Feature, notices: list[str]) -> SourceCrs:
        if feature.error:
            raise feature.error
        if feature.crs_key not in self._source_crs:
            self._source_crs[feature.crs_key] = resolve_crs(feature, self._crs, notices)
        return self._source_crs[feature.crs_key]


def _find_origin(boundaries: list[Boundary]) -> Origin | None:
    if len({boundary.origin for boundary in boundaries}) == 1:  # to match `read_boundary` exactly
        return boundaries[0].origin
    corners = [
        frame_to_lonlat(shapely.get_coordinates(boundary.polygon_m.exterior), boundary.origin)
        for boundary in boundaries
        if boundary.origin is not None
    ]
    return find_middle(np.vstack(corners))


def _move_named(boundary: Boundary, origin: Origin | None) -> shapely.Polygon:
    if (boundary.origin is None) != (origin is None):
        raise mismatch_error(is_local=boundary.origin is None)
    polygon_m = _move(boundary, origin)
    if origin is not None and (distance_m := polygon_m.distance(shapely.Point(0, 0))) > MAX_WIDTH_M:
        raise InputError(
            f"it is {distance_m / 1000:,.0f} km from the middle of the farm, and the limit is "
            f"{MAX_WIDTH_M // 1000} km. Check its coordinates."
        )
    return polygon_m


def _move(boundary: Boundary, origin: Origin | None) -> shapely.Polygon:
    """Return a boundary's polygon in metres about another origin."""
    own = boundary.origin
    if own is None or origin is None or own == origin:
        return boundary.polygon_m
    proj = make_local_proj(origin)
    polygon_m = shapely.transform(
        boundary.polygon_m,
        lambda points_m: np.column_stack(proj(*frame_to_lonlat(points_m, own).T)),
    )
    return subtract_holes(polygon_m)  # rings that touched may now cross by a hair
