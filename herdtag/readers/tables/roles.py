"""Read the columns that several kinds of log share, animal and position, and drop faulty rows."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from herdtag.errors import InputError, Message, Option
from herdtag.readers.tables import Source, Table
from herdtag.readers.tables.cells import parse_degrees, parse_numbers, sample_cells, scale_of
from herdtag.readers.tables.headers import Ranked, ambiguity_error

# In order of preference, since a log may name both the animal and its tag.
ANIMAL_SPELLINGS = {
    "animal": (
        *("animalid", "animalname", "animalno", "animalnumber", "cow", "cowid", "cowname"),
        *("cowno", "cownumber", "calf", "calfid", "calftag", "steer", "heifer", "sheep"),
        *("sheepid", "individual", "individualid", "individuallocalidentifier", "subject"),
    ),
    "tag": (
        *("tagid", "tagno", "tagnumber", "eartag", "taglocalidentifier", "collar", "collarid"),
        *("neckband", "neckbandid", "neckbandnumber", "device", "deviceid", "deveui"),
    ),
    "id": (),
}
_MIN_NUMBERED_ROWS = 10


def _spell_angle(names: Iterable[str], *hemispheres: str) -> Ranked:
    prefixes, units = ("", "location", "gps", "gnss", "decimal"), ("", "rad", "radians")
    return Ranked(map("".join, itertools.product(prefixes, names, (*units, *hemispheres))))


_SIDES = ("hem", "hemi", "hemisphere", "dir", "direction", "ref", "ind", "indicator")
_AXES = ("ns", "ew", "nors", "eorw", "northsouth", "eastwest")
POSITION_SPELLINGS = {
    "latitude": _spell_angle(("latitude", "lat"), "n", "s", "north", "south", "ns", *_SIDES),
    "longitude": _spell_angle(
        ("longitude", "lon", "long", "lng"), "e", "w", "east", "west", "ew", *_SIDES
    ),
    "hemisphere": Ranked(
        ("hem", "hemi", *(axis + side for axis in _AXES for side in ("", *_SIDES)))
    ),
    "x": ("east", "easting", "eastings", "pointx", "xcoord", "utmx", "utmeasting"),
    "y": ("north", "northing", "northings", "pointy", "ycoord", "utmy", "utmnorthing"),
}
COORDINATE_PAIRS = (("latitude", "longitude"), ("x", "y"))  # a table needs one of these

_HEMISPHERES = {"longitude": ("EAST", "WEST"), "latitude": ("NORTH", "SOUTH")}
_METRES = {"ft|feet": 0.3048, "km": 1_000, "cm": 0.01, "mm": 0.001}
_DEGREES = {"rad|radians?": 180 / math.pi}


def read_animals(table: Table, source: Source, notices: list[str]) -> "pd.Series[str]":
    """Return each row's animal: from a column, or else the name of the file."""
    roles = [role for role in ANIMAL_SPELLINGS if role in table.headers]
    for role in sorted(roles, key=lambda role: role not in table.chosen):
        ids = table.cells[role]
        if role not in table.chosen and (ids == "").all():
            continue
        may_number_rows = role == "id" and role not in table.chosen
        if not (may_number_rows and ids.nunique() == len(ids) >= _MIN_NUMBERED_ROWS):
            return ids
        notices.append(f"Took column {table.headers[role]} for row numbers, not animals.")
    is_frame = isinstance(source, pd.DataFrame)
    notices.append(
        Message(
            f"Found no column of animals, so took each {'DataFrame' if is_frame else 'file'} "
            "for one.",
            cure=("If there is such a column, give ", Option("columns", {"animal": "NAME"}), "."),
        )
    )
    name = "animal" if isinstance(source, pd.DataFrame) else animal_from_filename(Path(source))
    return pd.Series(name, table.cells.index, "category")


def animal_from_filename(path: Path) -> str:
    """Return the animal that a file is named for."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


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
    sizes = points.iloc[:: len(points) // 1_000 + 1].abs()
    sizes = sizes[sizes > 0].dropna()
    headers = f"{table.headers['latitude']} and {table.headers['longitude']}"
    if len(sizes) and not re.search("deg|°", headers, re.IGNORECASE):
        x, y = sizes.median()
        # Radians need many decimals, and as degrees they all lie in the sea off Africa.
        if (
            max(x, y) > 0.1
            and x <= math.pi
            and y <= math.pi / 2
            and sizes.ne(sizes.round(5)).any(axis=None)
        ):
            raise InputError(
                f"{headers} look like radians: as degrees, they are in the Gulf of Guinea. "
                "End both headers with their unit, (rad) or (deg)."
            )
    return points


def _read_degrees(table: Table, role: str, notices: list[str]) -> "pd.Series[float]":
    """Read one coordinate, whose hemisphere may be in its cells, its header or another column."""
    header, (plus, minus) = table.headers[role], _HEMISPHERES[role]
    degrees = parse_degrees(table.cells[role], plus[0] + minus[0])
    is_minus: Any = bool(re.search(rf"(?<![NE])[\W_]({minus}|{minus[0]})\W*$", header.upper()))
    is_lettered = any(sample_cells(table.cells[role]).astype(str).str.contains("[NSEW]$"))
    for key in table.find(role, "hemisphere"):
        letters = sample_cells(table.cells[key]).astype(str).str.upper()
        if letters.isin([plus, plus[0], minus, minus[0]]).mean() > 0.5:
            is_minus, is_lettered = table.cells[key].str.upper().isin([minus, minus[0]]), True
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
    """Tell whether latitudes are too large for degrees, and could be ddmm.mmmm."""
    sizes = parse_degrees(sample_cells(table.cells["latitude"]), "NS").abs()
    return bool(180 < sizes[sizes > 0].median() < 9_000 and not (sizes % 100 >= 60).any())
