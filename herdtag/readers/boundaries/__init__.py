"""Read a paddock from a user's boundary file.

`formats` reads any file into `features`, of which `choice` picks one. `crs` resolves its
coordinate reference system, and `polygons` validates it, with `repair`, and projects it to metres.
`farms` reads several paddocks, and `shapes` what lies among them, into one of the `frames`.
"""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from herdtag.errors import InputError
from herdtag.readers.boundaries.choice import choose_paddock, option_text, read_paddocks
from herdtag.readers.boundaries.crs import resolve_crs
from herdtag.readers.boundaries.polygons import Boundary, make_boundary, measure_parts_m2
from herdtag.readers.files import naming
from herdtag.words import counted

__all__ = ["Boundary", "list_paddocks", "read_boundary"]


def read_boundary(
    path: str | Path,
    name: str | None = None,
    index: int | None = None,
    *,
    crs: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Boundary:
    """Read one paddock from GeoJSON, KML, KMZ, a shapefile, GeoPackage, GPX, WKT or a table.

    Parameters
    ----------
    path
        The file, which may be zipped or gzipped.
    name
        The paddock's name, or the value of another of its attributes. "North/2" is the second part
        of a paddock that has several.
    index
        The paddock's position in `list_paddocks`, from 0.
    crs
        The coordinate reference system of a file that states none: a code such as "EPSG:32613", or
        "local" for plain metres.
    columns
        For a table of corners, headers by role, such as {"latitude": "Breite"}.

    Returns
    -------
    Boundary
        The paddock in metres about its centre, and what was left out or assumed.

    Raises
    ------
    InputError
        For any bad input, with the file, the corner or row, the cause and the cure.
    """
    paddocks, others, notices = read_paddocks(path, columns)
    with naming(path):
        row, part_number = choose_paddock(paddocks, option_text(name), index, notices)
    paddock = paddocks[row]
    if others := others + paddock.open_lines:
        notices.append(f"Left out {counted(others, 'feature')} with no closed outline.")
    notices += paddock.notices

    with naming(f"{path}, paddock [{row}] {paddock.name}" if len(paddocks) > 1 else path):
        if paddock.error:
            raise paddock.error
        source_crs = resolve_crs(paddock, option_text(crs), notices)
        return make_boundary(paddock.name, paddock.parts, part_number, source_crs, notices)


def list_paddocks(path: str | Path, *, columns: Mapping[str, str] | None = None) -> list[str]:
    """List the paddocks in a boundary file.

    Parameters
    ----------
    path
        Any file that `read_boundary` takes.
    columns
        For a table of corners, headers by role, such as {"latitude": "Breite"}.

    Returns
    -------
    list of str
        The names in the file's order, including those of paddocks with faulty outlines.
    """
    return [paddock.name for paddock in read_paddocks(path, columns)[0]]


def measure_paddocks(path: str | Path, *, crs: str | None = None) -> list[tuple[str, list[float]]]:
    """List a file's paddocks with the area of each part in m², or none if it cannot be read."""
    measured = []
    for paddock in read_paddocks(path, None)[0]:
        areas_m2 = []
        with contextlib.suppress(InputError):  # `read_boundary` says why, if this one is chosen
            if not paddock.error:
                areas_m2 = measure_parts_m2(paddock.parts, resolve_crs(paddock, crs, []))
        measured.append((paddock.name, areas_m2))
    return measured
