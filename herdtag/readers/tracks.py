"""Read animals' tracks from GPS logs: any number of files in, one clean table out."""

import datetime
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from herdtag.errors import InputError
from herdtag.readers import animals, jumps, positions, times
from herdtag.readers.animals import drop
from herdtag.readers.cells import parse_booleans
from herdtag.readers.tables import Layout, Source, Table, open_table
from herdtag.words import counted

MAX_SPEED_M_PER_S = 10.0  # about a cow's gallop

_LAYOUT = Layout(
    spellings={**animals.SPELLINGS, **times.SPELLINGS, **positions.SPELLINGS, "visible": ()},
    needs=positions.PAIRS,
    numbers={*times.SPELLINGS, *positions.SPELLINGS},
    labels={*animals.SPELLINGS, "visible"},
)
_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".gz")
_NEAR_ZERO_M = 25.0
_A_COUNT = re.compile(r" \d[\d,]* [a-z]")


@dataclass(frozen=True, eq=False)
class Tracks:
    """Clean fixes, and an account of every row that was read."""

    # Sorted by `animal` and `time` (UTC), with `x_m`, `y_m`, and any `latitude` and `longitude`.
    fixes: pd.DataFrame = field(repr=False)
    origin: tuple[float, float] | None  # latitude and longitude of 0, 0; None for given metres
    rows_read: int
    dropped: dict[str, int]  # rows, by reason
    notices: tuple[str, ...]

    def by_animal(self) -> pd.DataFrame:
        """Return each animal's fixes, first and last time, and median interval and step."""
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
    """Read and clean tracks.

    Args:
        source: A file, a folder, several of either, or a DataFrame.
        columns: Headers by role, such as {"animal": "Kuh"}.
        timezone: Of times that state no offset, such as "America/Boise". By default, UTC.
        day_first: Whether 01/02/2024 is in February. Needed only where no date tells.
        max_speed_m_per_s: A jump out and back that is faster is dropped. `math.inf` keeps all.

    Raises:
        InputError: For any bad input, with the file, the row, the cause and the cure.
    """
    if not max_speed_m_per_s > 0:
        raise InputError(f"--max-speed must be above 0 m/s, not {max_speed_m_per_s:g}.")
    zone = times.find_zone(timezone)
    notices: list[str] = []
    dropped: Counter[str] = Counter()
    sources: Sequence[Source]
    sources = [source] if isinstance(source, pd.DataFrame) else list_files(source, notices)
    parts, said = [], []
    for each in sources:
        with open_table(each, _LAYOUT, columns) as table:
            said.append(list(table.notices))
            parts.append(_read_rows(table, each, zone, day_first, dropped, said[-1]))
            if list(parts[-1]) != list(parts[0]):
                raise InputError(
                    f"this and {sources[0]} do not both give degrees, or both metres. "
                    "Read them apart, or convert one."
                )
    _refuse_namesakes(sources, parts)
    notices += _merged(sources, said)
    rows_read = sum(map(len, parts)) + dropped.total()
    if rows_read == dropped.total():
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in dropped.items())
        place = "the DataFrame" if isinstance(sources[0], pd.DataFrame) else sources[0]
        raise InputError(
            f"{place}: no row holds a usable fix ({reasons}). "
            "Check the columns, and name them with --column ROLE=NAME."
        )

    rows, names = _in_order(parts)
    rows = _without_repeats(rows, dropped)
    origin = None
    if "latitude" in rows:
        degrees = rows["latitude"].to_numpy(), rows["longitude"].to_numpy()
        origin = positions.middle(*degrees)
        rows["x"], rows["y"] = positions.to_metres(*degrees, origin)
    rows = _without_jumps(rows, max_speed_m_per_s, dropped, notices)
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
    points = positions.read_positions(table, notices)
    ids = animals.read_animals(table, source, notices)
    rows = points.assign(animal=ids, time=times.read_times(table, ids, zone, day_first, notices))
    faults = {"no time": rows["time"].isna(), **_position_faults(table, points, notices)}
    faults["no animal"] = ids == ""
    if "visible" in table.headers:  # Movebank's mark for an outlier
        faults["not visible"] = parse_booleans(table.cells["visible"]) == 0
    return drop(rows, faults, dropped)


def _position_faults(
    table: Table, points: pd.DataFrame, notices: list[str]
) -> dict[str, "pd.Series[bool]"]:
    east, north = (points[role] for role in points)
    is_missing, is_zero = east.isna() | north.isna(), (east == 0) & (north == 0)
    if is_missing.all():
        role = str(points.columns[int(east.notna().any())])
        raise InputError(
            f"{table.quote(role, points.index[0])}, and no row has a position that can be read. "
            "Write plain numbers, such as -117.18, or name the columns with --column ROLE=NAME."
        )
    is_off_globe = (north.abs() > 90) | (east < -180) | (east > 360)
    if "latitude" in points:
        if is_off_globe.sum() > (~is_missing & ~is_zero).sum() / 2:
            row = points.index[is_off_globe][0]
            raise InputError(
                f"row {row}: latitude {north[row]:g}, longitude {east[row]:g} is not on Earth. "
                "If they are swapped, give --column latitude=NAME --column longitude=NAME; "
                "if they are metres, --column x=NAME --column y=NAME."
            )
        return {"no position": is_missing, "position 0,0": is_zero, "off the globe": is_off_globe}
    placed = points[~(is_missing | is_zero)]
    if not (table.chosen & {"x", "y"} or is_off_globe.any()) and _look_like_degrees(placed):
        x, y = table.headers["x"], table.headers["y"]
        raise InputError(
            f"{x} and {y} look like degrees, not metres. Give --column longitude={x} "
            f"--column latitude={y}; or if they are metres, --column x={x}."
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


def _refuse_namesakes(sources: Sequence[Source], parts: Sequence[pd.DataFrame]) -> None:
    """Refuse a/log.csv with b/log.csv, whose animals would be taken for one."""
    folders: dict[str, Path] = {}
    for path, rows in zip(sources, parts, strict=True):
        if isinstance(path, Path) and list(rows["animal"][:1]) == [name := animals.name_of(path)]:
            other = folders.setdefault(name, path)
            if other.parent.resolve() != path.parent.resolve():
                raise InputError(
                    f"{other} and {path} would both be the animal {name!r}. "
                    "Name each file for its animal, or add a column of animals."
                )


def _merged(sources: Sequence[Source], said: Sequence[list[str]]) -> list[str]:
    """Say each notice once, and name its files unless it is true of all."""
    files_of: dict[str, list[str]] = {}
    for source, notices in zip(sources, said, strict=True):
        for notice in notices:
            files_of.setdefault(notice, []).append(source.name if isinstance(source, Path) else "")
    merged = []
    for notice, files in files_of.items():
        if len(files) < len(sources):
            merged.append(f"{', '.join(files)}: {notice}")
        else:
            is_counted = len(files) > 1 and _A_COUNT.search(notice)
            merged.append(f"In each file: {notice}" if is_counted else notice)
    return merged


def _in_order(parts: Sequence[pd.DataFrame]) -> tuple[pd.DataFrame, "pd.Index[str]"]:
    """Join and sort the rows, with each animal's place among the names in place of her name."""
    names = pd.Index(sorted({n for p in parts for n in p["animal"].cat.categories}), dtype=str)
    coded = [p.assign(animal=p["animal"].cat.set_categories(names).cat.codes) for p in parts]
    rows = pd.concat(coded, ignore_index=True)
    if not rows["animal"].is_monotonic_increasing:
        rows = rows.take(np.argsort(rows["animal"].to_numpy(), kind="stable"))
    animal, time = rows["animal"].to_numpy(), rows["time"].astype("int64").to_numpy()
    # Most logs have each animal's fixes in order already.
    if ((time[1:] < time[:-1]) & (animal[1:] == animal[:-1])).any():
        rows = rows.take(np.lexsort((time, animal)))
    return rows, names


def _without_repeats(rows: pd.DataFrame, dropped: Counter[str]) -> pd.DataFrame:
    """Keep the first fix of each animal and instant."""
    animal, time = rows["animal"].to_numpy(), rows["time"].astype("int64").to_numpy()
    is_repeat = np.append(False, (animal[1:] == animal[:-1]) & (time[1:] == time[:-1]))
    is_tied = is_repeat | np.roll(is_repeat, -1)
    is_copy = is_tied.copy()
    is_copy[is_tied] = rows[is_tied].duplicated()
    return drop(rows, {"duplicate": is_copy, "same time, other position": is_repeat}, dropped)


def _without_jumps(
    rows: pd.DataFrame, max_speed_m_per_s: float, dropped: Counter[str], notices: list[str]
) -> pd.DataFrame:
    animal, time_s = rows["animal"].to_numpy(), rows["time"].astype("int64").to_numpy() / 1e6
    place_m = np.empty(len(rows), complex)
    place_m.real, place_m.imag = rows["x"], rows["y"]
    is_fast = jumps.fast_steps(animal, time_s, place_m, max_speed_m_per_s)
    if not is_fast.any():
        return rows
    kept = ~jumps.strays(animal, place_m, is_fast)
    is_fast = jumps.fast_steps(animal[kept], time_s[kept], place_m[kept], max_speed_m_per_s)
    if rides := is_fast.sum():
        notices.append(
            f"Kept {counted(rides, 'step')} faster than {max_speed_m_per_s:g} m/s that did not "
            "come straight back: the animals or their loggers may have been in a vehicle."
        )
    return drop(rows, {"impossible jump": ~kept}, dropped)
