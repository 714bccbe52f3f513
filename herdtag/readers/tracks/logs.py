"""Find GPS logs, and read the rows of one that hold a fix."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import pandas as pd

from herdtag.errors import InputError, Option
from herdtag.readers.files import naming, within_memory
from herdtag.readers.tables import (
    SUFFIXES,
    Layout,
    Source,
    Table,
    open_table,
    read_file,
    read_frame,
    read_table,
)
from herdtag.readers.tables.animals import ANIMAL_SPELLINGS, read_animals_and_times
from herdtag.readers.tables.cells import parse_booleans
from herdtag.readers.tables.headers import Ranked, base_role, normalise_header, resolve_roles
from herdtag.readers.tables.roles import (
    COORDINATE_PAIRS,
    POSITION_SPELLINGS,
    drop_rows,
    find_hemispheres,
    read_positions,
)
from herdtag.readers.tables.time_columns import (
    PART_SPELLINGS,
    TIME_SPELLINGS,
    WHOLE_SPELLINGS,
    lacks_time,
)
from herdtag.readers.tables.times import TimeReader
from herdtag.readers.tracks import geographic
from herdtag.words import counted

_MARKS = {
    "visible": (),  # Movebank's mark for an outlier
    "valid": Ranked(
        (
            *("isvalid", "validity", "validfix", "fixvalid", "gpsvalid", "hasfix", "success"),
            *(
                "fixquality",
                "gpsquality",
                "fixtype",
                "gpsfixtype",
                "gpsfix",
                "fixmode",
                "nav",
                "2d3d",
            ),
        )
    ),
    "status": Ranked(
        (
            "fix",
            "fixstatus",
            "gpsstatus",
            "gpsfixstatus",
            "statustext",
            "gpsfixattempt",
            "fixattempt",
            "eobsstatus",
        )
    ),
}
LAYOUT = Layout(
    spellings={**ANIMAL_SPELLINGS, **TIME_SPELLINGS, **POSITION_SPELLINGS, **_MARKS},
    needs=COORDINATE_PAIRS,
    numbers={*WHOLE_SPELLINGS, "latitude", "longitude", "x", "y"},
    labels={*ANIMAL_SPELLINGS, *PART_SPELLINGS, *_MARKS, "hemisphere"},
    check=lacks_time,
    by_cells=find_hemispheres,
)
_NO_FIX = re.compile(
    r"(?i)(?<![a-z])(no|not)[\W_]*(gps[\W_]*)?(fix|sat|pos|loc|enough)|(gps|fix).*(time.?out|fail)"
    r"|^(invalid|not.?valid|void|failed|time.?out)$"
)
_FAILED = re.compile(  # in a column that is about the fix
    r"(?i)\b(no|not)[\W_]*(valid\b|signal|avail)|invalid|fail|time.?out|unresolved|insufficient"
    r"|estimated|^none$"
)
_OTHER_SUFFIXES = (".zip", ".log", *geographic.SUFFIXES)
_NEAR_ZERO_M = 25.0
_MAX_METRES = 1e7  # from the equator to a pole


def list_files(source: str | Path | Sequence[str | Path], notices: list[str]) -> list[Path]:
    """Return the files named, with the tables inside each folder in its place."""
    files: list[Path] = []
    for path in map(Path, [source] if isinstance(source, str | Path) else source):
        if not path.is_dir():
            files.append(path)
            continue
        # Names that begin with these are the system's, or Excel's locks.
        inside = sorted(p for p in path.iterdir() if not p.name.startswith((".", "~$")))
        # Beside tables, these are more likely a backup, a program's log or the paddock.
        tables = _with_suffix(inside, SUFFIXES) or _with_suffix(inside, _OTHER_SUFFIXES)
        if not tables:
            suffixes = ", ".join(SUFFIXES + _OTHER_SUFFIXES)
            raise InputError(f"{path}: no file in it ends in {suffixes}. Name them.")
        if others := [p.name for p in inside if p not in tables]:
            notices.append(
                f"Left out {counted(len(others), 'other item')} in {path}, such as {others[0]}."
            )
        files += tables
    if not files:
        raise InputError("There are no tracks to read. Give at least one file.")
    return files


def _with_suffix(paths: Sequence[Path], suffixes: Sequence[str]) -> list[Path]:
    return [path for path in paths if path.is_file() and path.suffix.lower() in suffixes]


@contextlib.contextmanager
def open_log(source: Source, layout: Layout, columns: Mapping[str, str] | None) -> Iterator[Table]:
    """Do as `open_table` does, for GPX, NMEA and GeoPackages too."""
    if isinstance(source, pd.DataFrame):
        with open_table(source, layout, columns) as table:
            yield table
        return
    with naming(source), within_memory():
        yield _read_log(Path(source), layout, columns)


def _read_log(path: Path, layout: Layout, columns: Mapping[str, str] | None) -> Table:
    chosen = {header: role for role, header in resolve_roles(columns or {}, layout).items()}
    notices: list[str] = []
    data = read_file(path)
    frame = geographic.read_geographic(
        path, data, lambda header: chosen.get(header) or LAYOUT.role_of(header), notices
    )
    if frame is None:
        return read_table(data, layout, columns)
    table = read_frame(frame, layout, columns)
    cells = table.cells.set_axis(table.cells.index + 1)
    return replace(table, cells=cells, notices=tuple(notices))


def read_fixes(
    table: Table, source: Source, times: TimeReader, dropped: Counter[str], notices: list[str]
) -> pd.DataFrame:
    """Return the rows of one table that have an animal, a time and a position."""
    points = read_positions(table, notices)
    ids, instants = read_animals_and_times(table, source, times, notices)
    rows = points.assign(animal=ids, time=instants)
    faults = {"no fix": _find_failed_fixes(table), "no time": rows["time"].isna()}
    faults |= _find_position_faults(table, points, notices) | {"no animal": ids == ""}
    if "visible" in table.headers:
        faults["not visible"] = parse_booleans(table.cells["visible"]) == 0
    return drop_rows(rows, faults, dropped)


def read_other_cells(source: Source, columns: Mapping[str, str] | None) -> pd.DataFrame:
    """Return, by header, the columns that hold neither a time nor a position."""
    with open_log(source, LAYOUT, columns) as table:
        used = [table.headers[key] for key in table.find(*TIME_SPELLINGS, *POSITION_SPELLINGS)]
        headers = [
            h for h in table.header_row if table.header_row.count(h) == 1 and h not in ("", *used)
        ]
    extras = {f"other {number}": header for number, header in enumerate(headers)}
    layout = replace(LAYOUT, extras=extras, labels={*LAYOUT.labels, *extras})
    with open_log(source, layout, columns) as table:
        return table.cells[list(extras)].rename(columns=extras)


def _find_failed_fixes(table: Table) -> "pd.Series[bool]":
    """Mark the rows that the logger calls no fix, which may repeat its last position."""
    is_failed = pd.Series(False, table.cells.index)
    for key in table.find("valid", "status"):
        counts = table.cells[key].value_counts()
        header = normalise_header(table.headers[key])
        marks = {mark for mark in counts.index[counts > 0] if mark}
        failed = {mark for mark in marks if _NO_FIX.search(mark)}
        failed |= {"V"} if marks <= {"A", "V"} else set()  # as in NMEA
        failed |= {*"BCD"} if header == "eobsstatus" else set()
        failed |= {"1"} if header == "fixmode" and {"3"} < marks <= {*"123"} else set()  # NMEA too
        if header not in ("status", "statustext"):  # which may be the battery's or the cow's
            failed |= {mark for mark in marks if _FAILED.search(mark)}
        # Elsewhere 0 may be the first of a count, a code for success, or fill an unused column.
        is_count = len(marks) > 6 or (len(marks) > 2 and counts[[*marks]].nunique() == 1)
        if base_role(key) == "valid" or ("fix" in header and not is_count):
            noes = {*compress(marks, parse_booleans(pd.Series([*marks], dtype=object)) == 0)}
            failed |= noes if marks - {"0", "0.0"} else set()
        is_failed |= table.cells[key].isin(failed)
    return is_failed


def _find_position_faults(
    table: Table, points: pd.DataFrame, notices: list[str]
) -> dict[str, "pd.Series[bool]"]:
    east, north = (points[role] for role in points)
    is_missing, is_zero = east.isna() | north.isna(), (east == 0) & (north == 0)
    if is_missing.all():
        role = str(points.columns[int(east.notna().any())])
        raise InputError(
            f"{table.quote(role, points.index[0])}, and no row has a position that can be read. "
            "Write plain numbers, such as -117.18.",
            cure=("Or name the column with ", Option("columns", {role: "NAME"}), "."),
        )
    is_off_globe = (north.abs() > 90) | (east < -180) | (east > 360)
    if "latitude" in points:
        if is_off_globe.sum() > (~is_missing & ~is_zero).sum() / 2:
            raise _explain_off_globe(table, points[is_off_globe])
        return {"no position": is_missing, "position 0,0": is_zero, "off the globe": is_off_globe}
    placed = points[~(is_missing | is_zero)]
    if not table.chosen & {"x", "y"} and (unit := _find_angle_unit(placed)):
        x, y = table.headers["x"], table.headers["y"]
        if unit == "radians":
            raise InputError(
                f"{x} and {y} look like radians, not metres. If so, call them longitude_rad and "
                "latitude_rad.",
                cure=("If they are metres, give ", Option("columns", {"x": x}), "."),
            )
        longitude, latitude = (y, x) if north.abs().max() > 90 else (x, y)
        raise InputError(
            f"{x} and {y} look like degrees, not metres.",
            cure=(
                "Give ",
                Option("columns", {"longitude": longitude, "latitude": latitude}),
                "; or if they are metres, ",
                Option("columns", {"x": x}),
                ".",
            ),
        )
    if is_zero.any() and (placed["x"] ** 2 + placed["y"] ** 2 < _NEAR_ZERO_M**2).any():
        notices.append(
            f"Kept {counted(is_zero.sum(), 'fix', 'fixes')} at 0,0, as others lie close by."
        )
        return {"no position": is_missing}
    return {"no position": is_missing, "position 0,0": is_zero}


def _explain_off_globe(table: Table, points: pd.DataFrame) -> InputError:
    """Suggest only what the numbers allow."""
    (east, north), sizes = points.iloc[0], points.abs()
    x, y = table.headers["longitude"], table.headers["latitude"]
    fault = f"row {points.index[0]}: latitude {north:.9g}, longitude {east:.9g} is not on Earth."
    if abs(east) <= 90 and abs(north) <= 180:
        swapped = Option("columns", {"latitude": x, "longitude": y})
        return InputError(fault, cure=("If they are swapped, give ", swapped, "."))
    could_be_minutes = (
        abs(north) < 9_000 and abs(east) < 18_000 and sizes.mod(100).lt(60).all(axis=None)
    )
    if could_be_minutes or max(abs(east), abs(north)) > _MAX_METRES:
        return InputError(f"{fault} Write decimal degrees, not minutes or millionths of a degree.")
    metres = Option("columns", {"x": x, "y": y})
    return InputError(
        f"{fault} Write decimal degrees.", cure=("If they are metres, give ", metres, ".")
    )


def _find_angle_unit(points: pd.DataFrame) -> str:
    """Return "degrees" or "radians" if in metres the points would be a herd that never moves."""
    sample = points.iloc[:: len(points) // 1_000 + 1]
    spread = (sample.quantile(0.9) - sample.quantile(0.1)).max()
    sizes = sample.abs().median()
    if 0 < spread < 0.01 and 0.1 < sizes.max() < 6.3 and sizes.min() < 1.6:
        return "radians"
    return "degrees" if 0 < spread < 0.5 and 5 < sizes.max() <= 360 and sizes.min() <= 90 else ""
