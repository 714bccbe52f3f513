"""Run the health monitor over tracks and readings that are already recorded."""

import dataclasses
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from herdtag.errors import InputError, Option, warn
from herdtag.readers.readings import Readings, read_readings
from herdtag.readers.tables import Source
from herdtag.readers.tracks import Tracks, read_tracks
from herdtag.social.fixes import add_tracks, median_fix_interval_s, to_unix_s
from herdtag.social.graph import GraphSettings
from herdtag.social.health.collars import COLLAR_STATES, WORN
from herdtag.social.health.herd_statistics import MIN_COWS
from herdtag.social.health.hours import HOUR_S, MAX_READING_INTERVAL_H
from herdtag.social.health.injection import WARM_UP_S
from herdtag.social.health.inputs import NOTHING, POSITIONS, parse_ignored_sources
from herdtag.social.health.model import HealthModel
from herdtag.social.health.monitor import LEVELS, Monitor
from herdtag.social.health.records import ScoreRecorder
from herdtag.tag.config import DAY_S
from herdtag.words import counted

CAVEAT = (
    "An alert says that a cow is unusual, and is no diagnosis: the model has learnt from simulated "
    "and injected cases, and from no real illness."
)
TOO_FEW = f"fewer than {MIN_COWS} cows placed at once"
NO_POSITION = "no fix near enough in time"
NO_READING = f"no reading, or fewer than {MIN_COWS} at once"
_UNWORN = {
    "still": "collar lying still",
    "transport": "collar in a vehicle",
    "settling": "settling after transport",
}

_MAX_TRAINED_INTERVAL_S = 900
_SPARSE_INTERVAL_S = 1.25 * _MAX_TRAINED_INTERVAL_S


@dataclass(frozen=True, eq=False)
class HealthScores:
    """The watches and alerts that `score_health` found.

    Attributes
    ----------
    alerts
        A row each time that a cow's level rises. `until` is NaT if it had not fallen by the end.
    ticks
        `score`, `level` and `collar` by `time` (UTC, as it could first be known) and `animal`.
    scored_cow_days
        How much of the record was scored.
    unscored_cow_days
        The rest, by reason, between each cow's first report and its last.
    sensors
        The sensors that were used.
    tick_s
        The time between ticks.
    collars
        A row for each spell in which a collar was `still`, or in `transport`.
    sources
        All that was used: `positions`, if there were any, and the sensors.
    """

    alerts: pd.DataFrame = field(repr=False)
    ticks: xr.Dataset = field(repr=False)
    scored_cow_days: float
    unscored_cow_days: dict[str, float]
    sensors: tuple[str, ...]
    tick_s: float
    collars: pd.DataFrame = field(repr=False)
    sources: tuple[str, ...]

    def count(self, level: str = "alert") -> int:
        """Count the rises to a level.

        Parameters
        ----------
        level
            `alert`, or `watch` for rises from normal to either level.

        Returns
        -------
        int
            The number of rises, over all cows.
        """
        reached = self.ticks["level"].values >= LEVELS.index(level)
        return int(np.count_nonzero(np.diff(reached.astype(np.int8), axis=0, prepend=0) > 0))

    def per_cow_day(self, level: str = "alert") -> float:
        """Give the rate of rises to a level.

        Parameters
        ----------
        level
            As for `count`.

        Returns
        -------
        float
            Rises for each scored cow-day.
        """
        return self.count(level) / self.scored_cow_days


def score_health(
    tracks: Tracks | Source | Sequence[str | Path] | None = None,
    readings: Readings | Source | None = None,
    *,
    model: HealthModel | str | Path | None = None,
    ignore: str = NOTHING,
    settings: GraphSettings | None = None,
    on_tick: Callable[[float], None] = lambda _: None,
) -> HealthScores:
    """Find the watches and alerts that a live monitor would have raised.

    Parameters
    ----------
    tracks
        What `read_tracks` takes or returns. Without tracks, the readings are scored alone.
    readings
        Sensor summaries of the same animals, such as the server's health.csv.
    model
        A model or its file. By default, the model that ships.
    ignore
        Inputs to do without: `social`, `sensors` or one sensor, joined by `+`.
    settings
        The social graph's settings. The model that ships was trained with the defaults.
    on_tick
        Called at each tick with the share of the time that is done, from 0 to 1.

    Returns
    -------
    HealthScores
        The alerts, and every score.

    Raises
    ------
    InputError
        For bad input, or fewer than four animals observed at once.
    """
    ignoring, settings = parse_ignored_sources(ignore), settings or GraphSettings()
    model = model if isinstance(model, HealthModel) else HealthModel.load(model)
    fixes = rows = None
    if tracks is not None:
        fixes = (tracks if isinstance(tracks, Tracks) else read_tracks(tracks)).fixes
    if readings is not None:
        rows = (readings if isinstance(readings, Readings) else read_readings(readings)).rows
    tables = [table[["animal", "time"]] for table in (fixes, rows) if table is not None]
    if not tables:
        raise InputError(
            "There is nothing to score. Give tracks, ", Option("readings"), " or both."
        )
    _check_herd(tables[0], "readings" if fixes is None else "tracks")
    interval_s = median_fix_interval_s(tables[0])
    if fixes is None:
        settings = _fit_tick(settings, interval_s)

    monitor = Monitor(settings, interval_s, model, ignoring)
    if fixes is not None:
        add_tracks(monitor.tracker, fixes)
    if fixes is not None and rows is not None:
        _check_same_herd(rows, fixes)
    sensors = () if rows is None else _add_readings(monitor, rows, ignoring)
    if not (sources := (POSITIONS,) * (fixes is not None) + sensors):
        raise InputError(
            f"No sensor is left that {MIN_COWS} animals report. Give tracks too, or ignore less."
        )
    reports = pd.concat(tables if sensors else tables[:1])
    scores = _run(monitor, reports, sources, on_tick)
    _warn_of_limits(sources, interval_s, np.ptp(to_unix_s(reports)))
    return scores


def _run(
    monitor: Monitor,
    reports: pd.DataFrame,
    sources: tuple[str, ...],
    on_tick: Callable[[float], None],
) -> HealthScores:
    ids, times_s = monitor.tracker.ids, to_unix_s(reports)
    first_s, length_s = times_s.min(), max(np.ptp(times_s), 1)
    recorder, too_few = ScoreRecorder(len(ids)), 0
    for now in monitor.ticks_until():
        recorder.add(now)
        too_few += int((now.graph.is_observed & np.isnan(now.score) & (now.collar == WORN)).sum())
        on_tick(min(max((now.graph.time_s - first_s) / length_s, 0), 1))
    ticks, collars = recorder.ticks(ids), recorder.collars()
    if not (scored := int(ticks["score"].count())):
        raise InputError(
            f"No {MIN_COWS} of these {len(ids)} animals ever reported at once, so none can be "
            "scored. Give records that overlap in time."
        )

    tick_s = monitor.tracker.settings.tick_s
    spans = reports.assign(time=reports["time"].dt.tz_localize(None)).groupby("animal")["time"]
    last = xr.DataArray(spans.max().rename(str).reindex(ids).to_numpy(), dims="animal")
    states = ticks["collar"].where(ticks["time"] <= last)
    counts = {TOO_FEW: too_few} | {
        reason: int((states == COLLAR_STATES.index(state)).sum())
        for state, reason in _UNWORN.items()
    }
    spans_s = float((spans.max() - spans.min()).dt.total_seconds().sum())
    unreported = spans_s / tick_s - scored - sum(counts.values())
    unscored = counts | {NO_POSITION if POSITIONS in sources else NO_READING: unreported}
    return HealthScores(
        alerts=recorder.alerts(),
        ticks=ticks.assign_attrs(model=monitor.model.digest),
        scored_cow_days=scored * tick_s / DAY_S,
        unscored_cow_days={why: n * tick_s / DAY_S for why, n in unscored.items() if n > 0},
        sensors=tuple(source for source in sources if source != POSITIONS),
        tick_s=tick_s,
        collars=collars,
        sources=sources,
    )


def _check_herd(table: pd.DataFrame, noun: str) -> None:
    if (count := table["animal"].nunique()) < MIN_COWS:
        raise InputError(
            f"These {noun} hold {counted(count, 'animal')}, and each is compared with its herd. "
            f"Give at least {MIN_COWS} that were together."
        )


def _fit_tick(settings: GraphSettings, interval_s: float) -> GraphSettings:
    """With no fixes, ticks between readings would have nothing to score."""
    if interval_s > MAX_READING_INTERVAL_H * HOUR_S:
        raise InputError(
            f"These readings are {interval_s / HOUR_S:.3g} h apart, and the monitor follows a "
            f"cow's day. Give one every {MAX_READING_INTERVAL_H} h, or more often."
        )
    ticks = max(math.ceil(interval_s / settings.tick_s - 0.1), 1)
    return dataclasses.replace(settings, tick_s=ticks * settings.tick_s)


def _check_same_herd(rows: pd.DataFrame, fixes: pd.DataFrame) -> None:
    is_tracked = rows["animal"].isin(fixes["animal"].unique().astype(str))
    if not is_tracked.any():
        raise InputError(
            f"The readings are of animals such as {rows['animal'].iloc[0]!r}, and the tracks of "
            f"ones such as {fixes['animal'].iloc[0]!r}. Give both the same names."
        )
    if rows["time"].min() > fixes["time"].max() or rows["time"].max() < fixes["time"].min():
        raise InputError(
            f"The readings begin at {rows['time'].min():%Y-%m-%d %H:%M} and the tracks at "
            f"{fixes['time'].min():%Y-%m-%d %H:%M}, and they never overlap. Give the same days."
        )
    if len(others := rows["animal"][~is_tracked].unique()):
        warn(
            f"Found no track for {counted(len(others), 'animal')} with readings, such as "
            f"{others[0]!r}. If that is a tracked cow, give both files the same name."
        )


def _add_readings(
    monitor: Monitor, rows: pd.DataFrame, ignoring: Collection[str]
) -> tuple[str, ...]:
    """Return the sensors that enough cows have for a herd to be compared with."""
    values = {name: rows[name].to_numpy() for name in rows.columns.drop(["animal", "time"])}
    monitor.add_readings(monitor.tracker.number(rows["animal"]), to_unix_s(rows), **values)
    cows = {name.partition("_")[0]: rows["animal"][rows[name].notna()].nunique() for name in values}
    if few := [sensor for sensor, count in cows.items() if 0 < count < MIN_COWS]:
        warn(f"Fewer than {MIN_COWS} animals report {' or '.join(few)}, so that is not used.")
    return tuple(name for name, count in cows.items() if count >= MIN_COWS and name not in ignoring)


def _warn_of_limits(sources: tuple[str, ...], interval_s: float, length_s: float) -> None:
    if POSITIONS in sources and interval_s > _SPARSE_INTERVAL_S:
        warn(
            f"Fixes are {interval_s / 60:,.0f} min apart, and the model learnt from "
            f"{_MAX_TRAINED_INTERVAL_S // 60} at most. Only the ticks near a fix are scored, so "
            "the rates are not comparable with a herd's that reports more often."
        )
    if length_s < (DAY_S / 2 if {"temperature", "rumination"} & {*sources} else WARM_UP_S):
        warn(
            f"This record covers only {length_s / HOUR_S:.1f} h, so the cows have little baseline "
            "of their own, and a case may be missed. Give four days or more."
        )
