"""Read a paddock from a user's file.

`formats` reads any file into features, `choice` picks one, `crs` settles what its numbers mean,
and `outline` cleans it and lays it flat.
"""

from collections.abc import Mapping
from pathlib import Path

from herdtag.readers.choice import choose, paddocks_among
from herdtag.readers.crs import find_frame
from herdtag.readers.files import naming
from herdtag.readers.formats import read_contents
from herdtag.readers.outline import Boundary, make_boundary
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

    Args:
        path: The file, which may be zipped or gzipped.
        name: The paddock's name, or the value of another of its attributes.
            "North/2" is the second part of a paddock that has several.
        index: The paddock's position in `list_paddocks`, from 0.
        crs: For a file that states none: a code such as "EPSG:32613", or "local" for metres.
        columns: For a table, headers by role, such as {"latitude": "Breite"}.

    Raises:
        InputError: For any bad input, with the place, the cause and the cure.
    """
    with naming(path):
        contents = read_contents(Path(path), columns)
        notices = list(contents.notices)
        paddocks = paddocks_among(contents.features, notices)
        row, part_number = choose(paddocks, _typed(name), index, notices)
    paddock = paddocks[row]
    if others := len(contents.features) - len(paddocks) + paddock.open_lines:
        notices.append(f"Left out {counted(others, 'feature')} with no closed outline.")
    notices += paddock.notices

    with naming(f"{path}, paddock [{row}] {paddock.name}" if len(paddocks) > 1 else path):
        if paddock.error:
            raise paddock.error
        frame = find_frame(paddock, _typed(crs), notices)
        return make_boundary(paddock.name, paddock.parts, part_number, frame, notices)


def list_paddocks(path: str | Path, *, columns: Mapping[str, str] | None = None) -> list[str]:
    """Return the names of a file's paddocks in row order, faulty ones too."""
    with naming(path):
        contents = read_contents(Path(path), columns)
        return [paddock.name for paddock in paddocks_among(contents.features, contents.notices)]


def _typed(option: object) -> str | None:
    """Return an option as text, since a config parser makes a number of `fence.name=14`."""
    return None if option is None else str(option).strip() or None
