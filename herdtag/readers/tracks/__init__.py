"""Read animals' tracks from GPS logs: any number of files in, one clean table out."""

import datetime
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from herdtag.errors import InputError, Message, Option
from herdtag.readers.tables import Layout, Source, Table, open_table, times
from herdtag.readers.tables.cells import parse_booleans
from herdtag.readers.tables.roles import (
    ANIMAL_SPELLINGS,
    COORDINATE_PAIRS,
    POSITION_SPELLINGS,
    animal_from_filename,
    drop_rows,
    read_animals,
    read_positions,
)
from herdtag.readers.tracks import cleaning, projection
from herdtag.words import counted

MAX_SPEED_M_PER_S = 10.0  # about a cow's gallop

_LAYOUT = Layout(
    spellings={
        **ANIMAL_SPELLINGS,
        **times.SPELLINGS,
        **POSITION_SPELLINGS,
        "visible": (),
    },
    needs=COORDINATE_PAIRS,
    numbers={*times.SPELLINGS, *POSITION_SPELLINGS},
    labels={*ANIMAL_SPELLINGS, "visible"},
)
_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".gz")
_ANY_COLUMN = Option("columns", {"ROLE": "NAME"})
_NEAR_ZERO_M = 25.0
_HAS_COUNT = re.compile(r" \d[\d,]* [a-z]")


@dataclass(frozen=True, eq=False)
class Tracks:
    """Clean fixes, and an account of every row that was read.

    Attributes
    ----------
    fixes
        A row for each fix, sorted by `animal` and `time` (UTC), with `x_m` and `y_m` in metres east
        and north. It also has `latitude` and `longitude`, in degrees, if the source did.
    origin
        The latitude and longitude of 0, 0, in degrees. None if the source gave metres.
    rows_read
        The number of rows in the source, kept or dropped.
    dropped
        The number of rows left out for each reason.
    notices
        Sentences on whatever was left out or assumed.
    """

    fixes: pd.DataFrame = field(repr=False)
    origin: tuple[float, float] | None
    rows_read: int
    dropped: dict[str, int]
    notices: tuple[str, ...]

    def by_animal(self) -> pd.DataFrame:
        """Summarise each animal's track.

        Returns
        -------
        pandas.DataFrame
            Indexed by animal: the number of `fixes`, the `start` and `end` (UTC), and the
            `median_interval_s` and `median_step_m` between consecutive fixes.
        """
        steps = self.fixes.groupby("animal")[["time", "x_m", "y_m"]].diff()
        return (
            self.fixes.assign(
                interval_s=steps["time"].dt.total_seconds(),
                step_m=np.hypot(steps["x_m"], steps["y_m"]),
            )
            .groupby("animal")
            .agg(
                fixes=("time", "size"),
                start=("time", "first"),
                end=("time", "last"),
                median_interval_s=("interval_s", "median"),
                median_step_m=("step_m", "median"),
            )
        )


def read_tracks(
    source: Source | Sequence[str | Path],
    *,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    max_speed_m_per_s: float = MAX_SPEED_M_PER_S,
) -> Tracks:
    """Read and clean GPS tracks.

    Parameters
    ----------
    source
        A file, a folder, several of either, or a DataFrame.
    columns
        Headers by role, such as {"animal": "Kuh"}, for any that are not recognised.
    timezone
        The zone of times that state no offset, such as "America/Boise" or "-07:00". Default: UTC.
    day_first
        Whether 01/02/2024 is in February. Needed only where no other date in the column shows it.
    max_speed_m_per_s
        A jump out and back that is faster than this is dropped. `math.inf` keeps every fix.

    Returns
    -------
    Tracks
        The fixes of all the sources together, and what was dropped or assumed.

    Raises
    ------
    InputError
        For any bad input, with the file, the row, the cause and the cure.
    """
    if not max_speed_m_per_s > 0:
        raise InputError(
            Option("max_speed_m_per_s"), f" must be above 0 m/s, not {max_speed_m_per_s:g}."
        )
    zone = times.find_zone(timezone)
    notices: list[str] = []
    dropped: Counter[str] = Counter()
    sources: Sequence[Source]
    sources = [source] if isinstance(source, pd.DataFrame) else list_files(source, notices)
    parts, notices_by_source = [], []
    for each in sources:
        with open_table(each, _LAYOUT, columns) as table:
            notices_by_source.append(list(table.notices))
            parts.append(_read_rows(table, each, zone, day_first, dropped, notices_by_source[-1]))
            if list(parts[-1]) != list(parts[0]):
                raise InputError(
                    f"this and {sources[0]} do not both give degrees, or both metres. "
                    "Read them separately, or convert one."
                )
    _refuse_name_clashes(sources, parts)
    notices += _merge_notices(sources, notices_by_source)
    rows_read = sum(map(len, parts)) + dropped.total()
    if rows_read == dropped.total():
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in dropped.items())
        place = "the DataFrame" if isinstance(sources[0], pd.DataFrame) else sources[0]
        raise InputError(
            f"{place}: no row holds a usable fix ({reasons}). Check the columns.",
            cure=("Name them with ", _ANY_COLUMN, "."),
        )

    rows, names = cleaning.sort_fixes(parts)
    rows = cleaning.drop_duplicates(rows, dropped)
    origin = None
    if "latitude" in rows:
        degrees = rows["latitude"].to_numpy(), rows["longitude"].to_numpy()
        origin = projection.compute_origin(*degrees)
        rows["x"], rows["y"] = projection.project_to_metres(*degrees, origin)
    rows = cleaning.drop_jumps(rows, max_speed_m_per_s, dropped, notices)
    rows["animal"] = names.take(rows["animal"].to_numpy())
    order = ["animal", "time", "x", "y", *(("latitude", "longitude") if origin else ())]
    fixes = rows[order].rename(columns={"x": "x_m", "y": "y_m"}).reset_index(drop=True)
    return Tracks(fixes, origin, rows_read, dict(dropped), tuple(notices))


def list_files(source: str | Path | Sequence[str | Path], notices: list[str]) -> list[Path]:
    """Return the files named, with the tables inside each folder in its place."""
    files: list[Path] = []
    for path in map(Path, [source] if isinstance(source, str | Path) else source):
        if not path.is_dir():
            files.append(path)
            continue
        # Names that begin with these are the system's, or Excel's locks.
        inside = sorted(p for p in path.iterdir() if not p.name.startswith((".", "~$")))
        tables = [p for p in inside if p.is_file() and p.suffix.lower() in _SUFFIXES]
        if not tables:
            raise InputError(f"{path}: no file in it ends in {', '.join(_SUFFIXES)}. Name them.")
        if others := [p.name for p in inside if p not in tables]:
            notices.append(
                f"Left out {counted(len(others), 'other item')} in {path}, such as {others[0]}."
            )
        files += tables
    if not files:
        raise InputError("There are no tracks to read. Give at least one file.")
    return files


def _read_rows(
    table: Table,
    source: Source,
    zone: datetime.tzinfo | None,
    day_first: bool | None,
    dropped: Counter[str],
    notices: list[str],
) -> pd.DataFrame:
    """Return the rows of one table that have an animal, a time and a position."""
    points = read_positions(table, notices)
    ids = read_animals(table, source, notices)
    rows = points.assign(animal=ids, time=times.read_times(table, ids, zone, day_first, notices))
    faults = {"no time": rows["time"].isna(), **_find_position_faults(table, points, notices)}
    faults["no animal"] = ids == ""
    if "visible" in table.headers:  # Movebank's mark for an outlier
        faults["not visible"] = parse_booleans(table.cells["visible"]) == 0
    return drop_rows(rows, faults, dropped)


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
            cure=("Or name the columns with ", _ANY_COLUMN, "."),
        )
    is_off_globe = (north.abs() > 90) | (east < -180) | (east > 360)
    if "latitude" in points:
        if is_off_globe.sum() > (~is_missing & ~is_zero).sum() / 2:
            row = points.index[is_off_globe][0]
            raise InputError(
                f"row {row}: latitude {north[row]:g}, longitude {east[row]:g} is not on Earth.",
                cure=(
                    "If they are swapped, give ",
                    Option("columns", {"latitude": "NAME", "longitude": "NAME"}),
                    "; if they are metres, ",
                    Option("columns", {"x": "NAME", "y": "NAME"}),
                    ".",
                ),
            )
        return {"no position": is_missing, "position 0,0": is_zero, "off the globe": is_off_globe}
    placed = points[~(is_missing | is_zero)]
    if not (table.chosen & {"x", "y"} or is_off_globe.any()) and _look_like_degrees(placed):
        x, y = table.headers["x"], table.headers["y"]
        raise InputError(
            f"{x} and {y} look like degrees, not metres.",
            cure=(
                "Give ",
                Option("columns", {"longitude": x, "latitude": y}),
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


def _look_like_degrees(points: pd.DataFrame) -> bool:
    """Tell whether the points would be a herd that never moves half a metre."""
    sample = points.iloc[:: len(points) // 1_000 + 1]
    spread = (sample.quantile(0.9) - sample.quantile(0.1)).max()
    return bool(0 < spread < 0.5 and sample.abs().median().max() > 5)


def _refuse_name_clashes(sources: Sequence[Source], parts: Sequence[pd.DataFrame]) -> None:
    """Refuse a/log.csv with b/log.csv, whose animals would be taken for one."""
    folders: dict[str, Path] = {}
    for path, rows in zip(sources, parts, strict=True):
        if isinstance(path, Path) and list(rows["animal"][:1]) == [
            name := animal_from_filename(path)
        ]:
            other = folders.setdefault(name, path)
            if other.parent.resolve() != path.parent.resolve():
                raise InputError(
                    f"{other} and {path} would both be the animal {name!r}. "
                    "Name each file for its animal, or add a column of animals."
                )


def _merge_notices(sources: Sequence[Source], notices_by_source: Sequence[list[str]]) -> list[str]:
    """Say each notice once, and name its files unless it is true of all."""
    files_of: dict[str, list[str]] = {}
    for source, notices in zip(sources, notices_by_source, strict=True):
        for notice in notices:
            files_of.setdefault(notice, []).append(source.name if isinstance(source, Path) else "")
    merged: list[str] = []
    for notice, files in files_of.items():
        if len(files) < len(sources):
            merged.append(Message(f"{', '.join(files)}: ", notice))
        else:
            is_counted = len(files) > 1 and _HAS_COUNT.search(notice)
            merged.append(Message("In each file: ", notice) if is_counted else notice)
    return merged
