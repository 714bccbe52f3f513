"""Read well-known text: one geometry or several, each with an optional `SRID=...;`."""

import re
import warnings

import shapely

from herdtag.errors import InputError
from herdtag.readers.features import Contents, Feature
from herdtag.readers.files import decode

WKT_START = re.compile(
    r"(?:SRID=(\d+)\s*;\s*)?"
    r"((?:MULTI|CURVE)?(?:POLYGON|LINESTRING|POINT|SURFACE)|LINEARRING|GEOMETRYCOLLECTION)"
    r"\s*(?:ZM|Z|M)?\s*(?:\(|EMPTY)",
    re.IGNORECASE,
)
_MAX_COLLECTIONS = 100  # GEOS parses them by recursion, and can overflow the stack


def read_wkt(data: bytes) -> Contents:
    """Read each geometry in a text."""
    text = decode(data)
    starts = _starts(text)
    if not starts:
        raise InputError("found no WKT. It should look like POLYGON ((x y, x y, x y)).")
    contents = Contents()
    if text[: starts[0].start()].strip("\"' \t\r\n"):
        contents.notices.append("Skipped the text before the first geometry.")
    ends = [start.start() for start in starts[1:]] + [len(text)]
    for start, end in zip(starts, ends, strict=True):
        feature = Feature({}, crs=f"EPSG:{start[1]}" if (start[1] or "").strip("0") else None)
        with feature.deferring_errors():
            feature.add_geometry(_parse(text[start.start(2) : end].rstrip("\"',; \t\r\n")))
        contents.features.append(feature)
    return contents


def _starts(text: str) -> list[re.Match[str]]:
    """Find the geometries that are not members of a collection."""
    starts: list[re.Match[str]] = []
    depth = counted_to = 0
    for start in WKT_START.finditer(text):
        between = text[counted_to : start.start()]
        depth += between.count("(") - between.count(")")
        counted_to = start.start()
        if not starts or depth <= 0 or starts[-1][2].upper() != "GEOMETRYCOLLECTION":
            starts.append(start)
            depth = 0
    return starts


def _parse(text: str) -> shapely.Geometry | None:
    if len(re.findall("COLLECTION|SURFACE|CURVE", text, re.IGNORECASE)) > _MAX_COLLECTIONS:
        raise InputError("the WKT nests too many collections. Export the paddock alone.")
    try:
        with warnings.catch_warnings(action="ignore"):
            # "fix" closes open rings but hides the cause of any other fault, so ask again.
            geometry = shapely.from_wkt(text, on_invalid="fix")
            return shapely.from_wkt(text) if geometry is None else geometry
    except (shapely.errors.ShapelyError, NotImplementedError, UnicodeError) as error:
        raise InputError(
            f"cannot read the WKT ({str(error).strip():.120}). "
            "It should look like POLYGON ((x y, x y, x y))."
        ) from error
