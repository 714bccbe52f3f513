"""Read a table of GPS errors, measured against surveyed positions."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from herdtag.errors import InputError
from herdtag.readers.cells import parse_numbers
from herdtag.readers.files import naming, read_bytes
from herdtag.readers.tables import Layout, Table, read_table

MAX_BYTES = 500_000_000
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_SUMMARIES = ("total", "grand total", "sum", "mean", "average", "median")


def _offset_spellings(*axes: str) -> list[str]:
    words = ("d", "delta", "diff", "err", "error", "offset")
    return [spelling for word in words for axis in axes for spelling in (word + axis, axis + word)]


_LAYOUT = Layout(
    spellings={
        "dx": _offset_spellings("x", "e", "east", "easting"),
        "dy": _offset_spellings("y", "n", "north", "northing"),
        "error": ("radialerror", "locationerror", "positionerror", "horizontalerror"),
        "station": ("stationid", "site", "siteid"),
    },
    needs=[("dx", "dy"), ("error",)],
)


@dataclass(frozen=True)
class GpsErrors:
    """The rows of a table that hold an error."""

    rows: pd.DataFrame  # error_m, and station, which is "" where the table has none
    dropped: Mapping[str, int]  # by reason
    notices: tuple[str, ...]


def read_gps_errors(path: str | Path, *, columns: Mapping[str, str] | None = None) -> GpsErrors:
    """Read errors in metres: east and north (`dx`, `dy`), or else as a distance (`error`)."""
    with naming(path):
        table = read_table(read_bytes(Path(path), MAX_BYTES), _LAYOUT, columns)
        if {"dx", "dy"} <= table.headers.keys() and "error" not in table.chosen:
            error_m = np.hypot(_metres(table, "dx"), _metres(table, "dy"))
        else:
            error_m = _metres(table, "error")
            _refuse(table, "error", error_m < 0, "but a distance cannot be negative")
    rows = pd.DataFrame({"error_m": error_m, "station": table.cells.get("station", "")})
    is_summary = rows["station"].str.casefold().isin(_SUMMARIES)
    is_blank = rows["error_m"].isna() & ~is_summary
    counts = {"no error given": int(is_blank.sum()), "summary row": int(is_summary.sum())}
    dropped = {reason: count for reason, count in counts.items() if count}
    return GpsErrors(rows[~(is_blank | is_summary)], dropped, table.notices)


def _metres(table: Table, role: str) -> "pd.Series[float]":
    cells = table.cells[role]
    metres = parse_numbers(cells, table.separator)
    _refuse(table, role, metres.isna() & ~cells.str.casefold().isin(_MISSING), "not a number")
    return metres


def _refuse(table: Table, role: str, is_bad: "pd.Series[bool]", cause: str) -> None:
    if is_bad.any():
        row = is_bad.idxmax()
        raise InputError(
            f"row {row}: {table.headers[role]} is {table.cells[role][row]!r:.40}, {cause}. "
            "Correct the row, or delete it."
        )
