"""Tell whose each row of a log is, and count the rows that are left out."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from herdtag.readers.tables import Source, Table

# In order of preference, since a log may name both the animal and what she wears.
SPELLINGS = {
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
_FEW_ROWS = 10


def read_animals(table: Table, source: Source, notices: list[str]) -> "pd.Series[str]":
    """Return each row's animal: from a column, or else the name of the file."""
    roles = [role for role in SPELLINGS if role in table.headers]
    for role in sorted(roles, key=lambda role: role not in table.chosen):
        ids = table.cells[role]
        if role not in table.chosen and (ids == "").all():
            continue
        if role != "id" or role in table.chosen or not ids.nunique() == len(ids) >= _FEW_ROWS:
            return ids
        notices.append(f"Took column {table.headers[role]} for row numbers, not animals.")
    is_frame = isinstance(source, pd.DataFrame)
    notices.append(
        f"Found no column of animals, so took each {'DataFrame' if is_frame else 'file'} for one. "
        "If there is such a column, give --column animal=NAME."
    )
    name = "animal" if isinstance(source, pd.DataFrame) else name_of(Path(source))
    return pd.Series(name, table.cells.index, "category")


def name_of(path: Path) -> str:
    """Return the animal that a file is named for."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def drop(rows: pd.DataFrame, faults: Mapping[str, Any], dropped: Counter[str]) -> pd.DataFrame:
    """Leave out the rows that have a fault, counting each under the first that it has."""
    kept = np.ones(len(rows), bool)
    for reason, has_fault in faults.items():
        if count := int((kept & (has_fault := np.asarray(has_fault))).sum()):
            dropped[reason] += count
            kept &= ~has_fault
    return rows if kept.all() else rows.take(np.flatnonzero(kept))
