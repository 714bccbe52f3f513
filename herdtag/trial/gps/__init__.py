"""Calibrate the GPS model from a user's files."""

import fnmatch
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from herdtag.errors import InputError, Message, Option, warn
from herdtag.readers.gps_errors import GpsErrors, holds_errors, read_gps_errors
from herdtag.readers.tables.times import TimeReader
from herdtag.readers.tracks import clean_tracks
from herdtag.readers.tracks.logs import list_files
from herdtag.trial.gps.fit import ErrorSample, GpsFit, StationaryLog, fit_gps
from herdtag.words import counted

_MIN_FIXES = 40  # which leaves two beyond the 95th percentile
_STATION_COLUMN = Option("columns", {"station": "NAME"})


def calibrate_gps(
    paths: str | Path | Sequence[str | Path],
    *,
    select: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
) -> GpsFit:
    """Fit a `GpsModel` to logs of a receiver at rest, or to tables of errors.

    Parameters
    ----------
    paths
        The files, or folders of them. Logs at both short and long intervals show what sleep costs.
    select
        Patterns such as "*O", for the stations of a table or the loggers to use.
    columns
        Headers by role, such as {"dx": "Ost", "dy": "Nord"}.
    timezone
        The time zone of times that state no offset, such as "America/Boise". By default UTC.
    day_first
        Whether 01/02/2024 is in February, where no other date in the file settles it.

    Returns
    -------
    GpsFit
        The fitted `model`, and its comparison with the data.

    Raises
    ------
    InputError
        For any bad input, with the file, the cause and the cure.
    """
    if not isinstance(paths, str | Path) and not paths:
        raise InputError("There is nothing to fit. Give a stationary log or a table of errors.")
    left_out: list[str] = []
    files = list_files(paths, left_out)
    for notice in left_out:
        warn(notice)
    dropped: Counter[str] = Counter()
    times = TimeReader(timezone, day_first, files)
    tables, files_by_notice = {}, defaultdict(list)
    for path in files:  # one by one: a logger may lie elsewhere in the next, at another interval
        tables[path], reasons, notices = _read_errors(path, columns, times)
        dropped.update(reasons)
        for notice in notices:
            files_by_notice[notice].append(path.name)
    for notice, names in files_by_notice.items():
        warn(notice if len(names) == len(files) else Message(f"{', '.join(names)}: ", notice))
    if select:
        tables = _select_stations(tables, [select] if isinstance(select, str) else select, dropped)
    samples = [sample for path, rows in tables.items() for sample in _build_samples(path, rows)]
    if len(kinds := {type(sample): sample.name for sample in samples}) > 1:
        raise InputError(
            f"{kinds[ErrorSample]} has no times, so cannot be pooled with {kinds[StationaryLog]}. "
            "Fit them separately."
        )
    fit = replace(fit_gps(samples), dropped=dict(+dropped))
    for warning in fit.warnings:
        warn(warning)
    return fit


def _read_errors(path: Path, columns: Mapping[str, str] | None, times: TimeReader) -> GpsErrors:
    """Return either kind of file in the form of a table of errors."""
    if holds_errors(path, columns):
        return read_gps_errors(path, columns=columns, times=times)
    tracks = clean_tracks([path], columns, times, math.inf, [])  # outliers are the tail
    return GpsErrors(_errors_from_median(tracks.fixes), tracks.dropped, tracks.notices)


def _errors_from_median(fixes: pd.DataFrame) -> pd.DataFrame:
    """Take each logger's median position for its true one. Outliers would drag the mean."""
    east_m, north_m = (
        fixes[axis] - fixes.groupby("animal")[axis].transform("median") for axis in ("x_m", "y_m")
    )
    errors = {"east_m": east_m, "north_m": north_m, "error_m": np.hypot(east_m, north_m)}
    return pd.DataFrame({"station": fixes["animal"], "time": fixes["time"], **errors})


def _select_stations(
    tables: Mapping[Path, pd.DataFrame], patterns: Sequence[str], dropped: Counter[str]
) -> dict[Path, pd.DataFrame]:
    names = sorted({name for rows in tables.values() for name in rows["station"].unique()} - {""})
    chosen: set[str] = set()
    for pattern in patterns:
        matches = [name for name in names if name == pattern or fnmatch.fnmatchcase(name, pattern)]
        if not matches:
            listed = ", ".join(names[:12]) + (" and more" if names[12:] else "")
            cure = (
                (f"Choose from: {listed}.",) if names else ("Name them with ", _STATION_COLUMN, ".")
            )
            raise InputError(
                f"{', '.join(map(str, tables))}: no station or logger matches {pattern!r}.",
                cure=cure,
            )
        chosen.update(matches)
    kept = {path: rows[rows["station"].isin(chosen)] for path, rows in tables.items()}
    dropped["not selected"] += sum(len(tables[path]) - len(rows) for path, rows in kept.items())
    return {path: rows for path, rows in kept.items() if len(rows)}


def _build_samples(path: Path, rows: pd.DataFrame) -> list[ErrorSample]:
    """Return a log for each station if the times allow, and otherwise one sample with no times."""
    if len(rows) < _MIN_FIXES:
        raise InputError(
            f"{path}: {counted(len(rows), 'usable row')} cannot give a 95th percentile. "
            f"Give at least {_MIN_FIXES}, and better several hundred."
        )
    if "time" in rows:
        stations = rows.sort_values("time").groupby("station")
        if (stations["time"].nunique() == stations.size()).all():
            return [_build_log(path, str(station), fixes) for station, fixes in stations]
        warn(
            f"{path.name}: Left out the times, as some are missing or repeat within a station.",
            cure=("If another column tells the receivers apart, give ", _STATION_COLUMN, "."),
        )
    return [ErrorSample(path.name, rows["error_m"].to_numpy())]


def _build_log(path: Path, station: str, fixes: pd.DataFrame) -> StationaryLog:
    if len(fixes) < _MIN_FIXES:
        raise InputError(
            f"{path}: {station!r} has {counted(len(fixes), 'fix', 'fixes')}, and a log needs "
            f"{_MIN_FIXES}. Log for longer.",
            cure=("Or choose the other loggers with ", Option("select"), "."),
        )
    return StationaryLog(
        name=path.name if path.name.startswith(station) else f"{path.name} ({station})",
        error_m=fixes["error_m"].to_numpy(),
        bearing_rad=np.arctan2(fixes["east_m"].to_numpy(), fixes["north_m"].to_numpy()),
        time_s=(fixes["time"] - fixes["time"].min()).dt.total_seconds().to_numpy(),
    )
