"""Read animals' tracks from GPS logs: any number of files in, one clean table out."""

import functools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from herdtag.errors import InputError, Message, Option
from herdtag.readers.files import within_memory
from herdtag.readers.tables import Source
from herdtag.readers.tables.animals import animal_from_filename, merge_spellings
from herdtag.readers.tables.leaps import mend_week_rollover
from herdtag.readers.tables.roles import drop_rows
from herdtag.readers.tables.times import TimeReader
from herdtag.readers.tracks import cleaning, mixing, projection
from herdtag.readers.tracks.cleaning import MAX_SPEED_M_PER_S
from herdtag.readers.tracks.logs import LAYOUT, list_files, open_log, read_fixes, read_other_cells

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
    notices: list[str] = []
    files = [] if isinstance(source, pd.DataFrame) else list_files(source, notices)
    sources: Sequence[Source] = [source] if isinstance(source, pd.DataFrame) else files
    times = TimeReader(timezone, day_first, files)
    return clean_tracks(sources, columns, times, max_speed_m_per_s, notices)


@within_memory()
def clean_tracks(
    sources: Sequence[Source],
    columns: Mapping[str, str] | None,
    times: TimeReader,
    max_speed_m_per_s: float,
    notices: list[str],
) -> Tracks:
    """Do the work of `read_tracks`, whose options are checked and whose folders are listed."""
    dropped: Counter[str] = Counter()
    parts, notices_by_source = [], []
    for each in sources:
        with open_log(each, LAYOUT, columns) as table:
            notices_by_source.append(list(table.notices))
            parts.append(read_fixes(table, each, times, dropped, notices_by_source[-1]))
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
        raise InputError(
            f"{_name(sources[0])}: no row holds a usable fix ({reasons}). Check the columns.",
            cure=("Name them with ", Option("columns", {"ROLE": "NAME"}), "."),
        )

    rows = cleaning.join_fixes(parts)
    if len(parts) > 1:
        rows["time"] = mend_week_rollover(rows["time"], notices)
    rows["animal"] = merge_spellings(rows["animal"], rows["time"], notices)
    rows, names = cleaning.sort_fixes(rows)
    repeats = cleaning.find_repeats(rows)
    origin = None
    if "latitude" in rows:
        degrees = rows["latitude"].to_numpy(), rows["longitude"].to_numpy()
        is_first = ~repeats["same time, other position"]
        origin = projection.compute_origin(*(angle[is_first] for angle in degrees))
        rows["x"], rows["y"] = projection.project_to_metres(*degrees, origin)
    read_others = functools.partial(_read_others, sources, [part.index for part in parts], columns)
    mixing.check_one_animal_an_id(rows, names, max_speed_m_per_s, read_others, notices)
    if len(parts) > 1:
        mixing.check_files_in_turn(rows, names, [len(part) for part in parts], notices)
    rows = cleaning.drop_jumps(
        drop_rows(rows, repeats, dropped), max_speed_m_per_s, dropped, notices
    )
    rows["animal"] = names.take(rows["animal"].to_numpy())
    order = ["animal", "time", "x", "y", *(("latitude", "longitude") if origin else ())]
    fixes = rows[order].rename(columns={"x": "x_m", "y": "y_m"}).reset_index(drop=True)
    return Tracks(fixes, origin, rows_read, dict(dropped), tuple(notices))


def _name(source: Source) -> str:
    return "the DataFrame" if isinstance(source, pd.DataFrame) else str(source)


def _read_others(
    sources: Sequence[Source],
    kept_rows: Sequence["pd.Index[int]"],
    columns: Mapping[str, str] | None,
    fixes: "pd.Index[int]",
) -> pd.DataFrame:
    """Return the file and the unused cells of some fixes, which count through all the sources."""
    tables, start = [], 0
    for source, rows in zip(sources, kept_rows, strict=True):
        if len(own := fixes[(fixes >= start) & (fixes < start + len(rows))]):
            cells = read_other_cells(source, columns).loc[rows[own - start]].set_axis(own)
            tables.append(cells.astype(object).assign(**{mixing.FILE: _name(source)}))
        start += len(rows)
    return pd.concat(tables).fillna("").loc[fixes]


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
