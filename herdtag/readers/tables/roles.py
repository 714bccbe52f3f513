"""Read positions, which logs and tables of corners share, and drop faulty rows."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from herdtag.errors import InputError
from herdtag.readers.tables import Table
from herdtag.readers.tables.cells import (
    parse_degrees,
    parse_numbers,
    sample_cells,
    scale_of,
    split_camel_case,
)
from herdtag.readers.tables.headers import Ranked, ambiguity_error


def _spell_angle(names: Iterable[str], *hemispheres: str) -> Ranked:
    prefixes, units = ("", "location", "gps", "gnss", "decimal"), ("", "rad", "radians")
    return Ranked(map("".join, itertools.product(prefixes, names, (*units, *hemispheres))))


_SIDES = ("hem", "hemi", "hemisphere", "dir", "direction", "ref", "ind", "indicator")
_AXES = ("ns", "sn", "ew", "we", "eo", "nors", "eorw", "northsouth", "eastwest")
POSITION_SPELLINGS = {
    "latitude": _spell_angle(
        ("latitude", "lat"), "n", "s", "degn", "degs", "north", "south", "ns", *_SIDES
    ),
    "longitude": _spell_angle(
        ("longitude", "lon", "long", "lng"), "e", "w", "dege", "degw", "east", "west", "ew", *_SIDES
    ),
    "hemisphere": Ranked(
        ("hem", "hemi", *(axis + side for axis in _AXES for side in ("", *_SIDES)))
    ),
    "x": ("east", "easting", "eastings", "pointx", "xcoord", "utmx", "utmeasting"),
    "y": ("north", "northing", "northings", "pointy", "ycoord", "utmy", "utmnorthing"),
}
COORDINATE_PAIRS = (("latitude", "longitude"), ("x", "y"))  # a table needs one of these

# The positive side, and the negative. O is west in Spanish and French, but east in German.
_HEMISPHERES = {
    "longitude": (("E", "EAST"), ("W", "WEST", "O")),
    "latitude": (("N", "NORTH"), ("S", "SOUTH")),
}
_METRES = {"ft|feet": 0.3048, "km": 1_000, "cm": 0.01, "mm": 0.001}
_DEGREES = {"rad|radians?": 180 / math.pi}


def drop_rows(rows: pd.DataFrame, faults: Mapping[str, Any], dropped: Counter[str]) -> pd.DataFrame:
    """Leave out the rows that have a fault, counting each under the first that it has."""
    kept = np.ones(len(rows), bool)
    for reason, has_fault in faults.items():
        if count := int((kept & (has_fault := np.asarray(has_fault))).sum()):
            dropped[reason] += count
            kept &= ~has_fault
    return rows if kept.all() else rows.take(np.flatnonzero(kept))


def read_metres(table: Table, role: str) -> "pd.Series[float]":
    """Read lengths, converted from any other unit that the header states."""
    lengths = parse_numbers(table.cells[role], table.separator)
    return lengths * scale_of(table.headers[role], _METRES)


def find_hemispheres(cells: Mapping[int, set[str]]) -> dict[str, int]:
    """Return a pair of columns that hold only N or S, and E or W, whatever their headers."""
    north, east = ([i for i in cells if set() < cells[i] - {""} <= {*s}] for s in ("NS", "EW"))
    return {"hemisphere#ns": north[0], "hemisphere#ew": east[0]} if north and east else {}


def read_positions(table: Table, notices: list[str]) -> pd.DataFrame:
    """Return the columns longitude and latitude, or else x and y, with NaN for a bad cell."""
    has_degrees = {"latitude", "longitude"} <= table.headers.keys()
    has_metres = {"x", "y"} <= table.headers.keys()
    if not has_degrees or (has_metres and table.chosen & {"x", "y"}):
        return pd.DataFrame({role: read_metres(table, role) for role in "xy"})
    if has_metres:
        notices.append("Used latitude and longitude, and left out x and y.")
    east, north = (_read_degrees(table, role, notices) for role in _HEMISPHERES)
    points = pd.DataFrame({"longitude": east, "latitude": north}, copy=False)
    headers = f"{table.headers['latitude']} and {table.headers['longitude']}"
    if not re.search("deg|°", headers, re.IGNORECASE) and _look_like_radians(points):
        raise InputError(
            f"{headers} look like radians: as degrees, they are in the Gulf of Guinea. "
            "End both headers with their unit, (rad) or (deg)."
        )
    return points


def _look_like_radians(points: pd.DataFrame) -> bool:
    """Radians need many decimals, and as degrees they all lie in the sea off Africa."""
    sizes = points.iloc[:: len(points) // 1_000 + 1].abs()
    if (sizes := sizes[sizes > 0].dropna()).empty:
        return False
    x, y = sizes.median()
    is_small = max(x, y) > 0.1 and x <= 2 * math.pi and y <= math.pi / 2
    return bool(is_small and sizes.ne(sizes.round(5)).any(axis=None))


def _read_degrees(table: Table, role: str, notices: list[str]) -> "pd.Series[float]":
    """Read one coordinate, whose hemisphere may be in its cells, its header or another column."""
    header, (plus, minus) = table.headers[role], _HEMISPHERES[role]
    degrees = parse_degrees(table.cells[role], plus[0] + minus[0])
    words = split_camel_case(header).upper()
    is_minus: Any = bool(re.search(rf"(?<![\W_][NE])[\W_]({minus[0]}|{minus[1]})\W*$", words))
    is_lettered = any(sample_cells(table.cells[role]).astype(str).str.contains("[NSEW]$"))
    for key in table.find(role, "hemisphere"):
        letters = sample_cells(table.cells[key]).astype(str).str.upper()
        if letters.isin([*plus, *minus]).mean() > 0.5:
            if (letters == "O").any() and not re.search(r"(?i)e\W*o", table.headers[key]):
                raise InputError(f"O in {table.headers[key]} may be east or west. Write E or W.")
            is_minus, is_lettered = table.cells[key].str.upper().isin(minus), True
        elif key.startswith(f"{role}#") and role not in table.chosen:
            other = parse_degrees(table.cells[key], plus[0] + minus[0])
            if scale_of(table.headers[key], _DEGREES) == 1 and (other - degrees).abs().max() > 0:
                raise ambiguity_error(role, header, table.headers[key])
    if (scale := scale_of(header, _DEGREES)) != 1:
        notices.append(f"Converted {header} from radians.")
        degrees = degrees * scale
    elif is_lettered and _is_nmea(table):
        notices.append(f"Took {header} for degrees and minutes, as in 4330.5 for 43°30.5'.")
        whole = np.trunc(degrees / 100)
        degrees = whole + (degrees - 100 * whole) / 60
    return degrees.mask(is_minus & (degrees > 0), -degrees) if np.any(is_minus) else degrees


def _is_nmea(table: Table) -> bool:
    """Tell whether the angles are too large for degrees, and could be ddmm.mmmm."""
    north, east = (
        parse_degrees(sample_cells(table.cells[role]), letters).abs()
        for role, letters in (("latitude", "NS"), ("longitude", "EW"))
    )
    is_large = north[north > 0].median() > 180 or east[east > 0].median() > 360
    return bool(is_large and north.median() < 9_000 and not (north % 100 >= 60).any())
