"""Read the columns that several kinds of log share, animal and position, and drop faulty rows."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from herdtag.errors import Message, Option
from herdtag.readers.tables import Source, Table
from herdtag.readers.tables.cells import parse_degrees, parse_numbers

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

POSITION_SPELLINGS = {
    "latitude": ("lat", "locationlat", "gpslat", "gpslatitude", "gnsslatitude"),
    "longitude": (
        *("lon", "long", "lng", "locationlong"),
        *("gpslon", "gpslong", "gpslongitude", "gnsslongitude"),
    ),
    "x": ("east", "easting", "eastings", "pointx", "xcoord", "utmx", "utmeasting"),
    "y": ("north", "northing", "northings", "pointy", "ycoord", "utmy", "utmnorthing"),
}

COORDINATE_PAIRS = (("latitude", "longitude"), ("x", "y"))  # a table needs one of these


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


def read_positions(table: Table, notices: list[str]) -> pd.DataFrame:
    """Return the columns longitude and latitude, or else x and y, with NaN for a bad cell."""
    has_degrees = {"latitude", "longitude"} <= table.headers.keys()
    has_metres = {"x", "y"} <= table.headers.keys()
    if not has_degrees or (has_metres and table.chosen & {"x", "y"}):
        return pd.DataFrame({r: parse_numbers(table.cells[r], table.separator) for r in "xy"})
    if has_metres:
        notices.append("Used latitude and longitude, and left out x and y.")
    hemispheres = {"longitude": "EW", "latitude": "NS"}
    degrees = {r: parse_degrees(table.cells[r], hemispheres[r]) for r in hemispheres}
    return pd.DataFrame(degrees, copy=False)
