"""Read a table of GPS errors, measured against surveyed positions."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from herdtag.readers.tables import SUMMARY_LABELS, Layout, Table, open_table
from herdtag.readers.tables.cells import MISSING
from herdtag.readers.tables.roles import (
    COORDINATE_PAIRS,
    POSITION_SPELLINGS,
    drop_rows,
    read_metres,
)
from herdtag.readers.tables.time_columns import TIME_SPELLINGS, lacks_time
from herdtag.readers.tables.times import TimeReader
from herdtag.readers.tracks.logs import open_log


def _offset_spellings(*axes: str) -> list[str]:
    words = ("d", "delta", "diff", "err", "error", "offset")
    return [spelling for word in words for axis in axes for spelling in (word + axis, axis + word)]


_SPELLINGS = {
    "dx": _offset_spellings("x", "e", "east", "easting"),
    "dy": _offset_spellings("y", "n", "north", "northing"),
    "error": ("radialerror", "locationerror", "positionerror", "horizontalerror"),
}
_CURE = " Correct the row, or delete it."
_ERROR_ROLES = [("dx", "dy"), ("error",)]
_LAYOUT = Layout(
    {**_SPELLINGS, "station": ("stationid", "site", "siteid"), **TIME_SPELLINGS}, _ERROR_ROLES
)
_ERRORS_OR_POSITIONS = Layout(
    {**_SPELLINGS, **POSITION_SPELLINGS},
    [*_ERROR_ROLES, *COORDINATE_PAIRS],
    numbers=POSITION_SPELLINGS,
)


class GpsErrors(NamedTuple):
    """The rows of a table that hold an error."""

    # `station` ("" if the table has none) and `error_m`; `east_m`, `north_m` and `time` if given.
    rows: pd.DataFrame
    dropped: Mapping[str, int]  # rows, by reason
    notices: tuple[str, ...]


def holds_errors(path: str | Path, columns: Mapping[str, str] | None = None) -> bool:
    """Tell a table of errors from a log of positions, by its header."""
    known = {
        role: name for role, name in (columns or {}).items() if _ERRORS_OR_POSITIONS.role_of(role)
    }
    with open_log(Path(path), _ERRORS_OR_POSITIONS, known) as table:
        if table.chosen:
            return bool(table.chosen & _SPELLINGS.keys())
        # Beside positions, a lone "error" is what the receiver claims.
        roles = table.headers.keys()
        return roles >= {"dx", "dy"} or not any(roles >= set(pair) for pair in COORDINATE_PAIRS)


def read_gps_errors(
    path: str | Path, *, columns: Mapping[str, str] | None = None, times: TimeReader | None = None
) -> GpsErrors:
    """Read errors in metres: east and north (`dx`, `dy`), or else as a distance (`error`)."""
    times = times or TimeReader(None, None)
    with open_table(path, _LAYOUT, columns) as table:
        notices = list(table.notices)
        rows = pd.DataFrame({"station": table.cells.get("station", "")}, table.cells.index)
        if {"dx", "dy"} <= table.headers.keys() and "error" not in table.chosen:
            rows["east_m"], rows["north_m"] = _parse_metres(table, "dx"), _parse_metres(table, "dy")
            rows["error_m"] = np.hypot(rows["east_m"], rows["north_m"])
            if not lacks_time(table.headers):
                rows["time"] = times.read(table, rows["station"], notices, elapsed=True)
        else:
            rows["error_m"] = _parse_metres(table, "error")
            table.refuse(
                "error", rows["error_m"] < 0, f", but a distance is never negative.{_CURE}"
            )
    faults = {
        "summary row": rows["station"].str.casefold().isin(SUMMARY_LABELS),
        "no error given": rows["error_m"].isna(),
    }
    dropped: Counter[str] = Counter()
    return GpsErrors(drop_rows(rows, faults, dropped), dict(dropped), tuple(notices))


def _parse_metres(table: Table, role: str) -> "pd.Series[float]":
    metres = read_metres(table, role)
    table.refuse(role, metres.isna() & ~table.cells[role].isin(MISSING), f", not a number.{_CURE}")
    return metres
