"""Run the health monitor over tracks that are already recorded."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from herdtag.errors import InputError, warn
from herdtag.readers.readings import Readings, read_readings
from herdtag.readers.tables import Source
from herdtag.readers.tracks import Tracks, read_tracks
from herdtag.social.fixes import add_tracks, median_fix_interval_s, to_unix_s
from herdtag.social.graph import GraphSettings
from herdtag.social.health.features import MIN_COWS
from herdtag.social.health.inputs import NOTHING, parse_ignored_sources
from herdtag.social.health.model import HealthModel
from herdtag.social.health.monitor import ALERT, LEVELS, WATCH, Assessment, Monitor
from herdtag.tag.config import DAY_S
from herdtag.words import counted

SIMULATED_ONLY = (
    "The model learnt only from simulated cows, and has never been checked against real illness. "
    "An alert says that a cow is unusual, and is no diagnosis."
)
TOO_FEW = f"fewer than {MIN_COWS} cows placed at once"
NO_POSITION = "no fix near enough in time"

_MAX_TRAINED_INTERVAL_S = 900
_SPARSE_INTERVAL_S = 1.25 * _MAX_TRAINED_INTERVAL_S
_MANY_ALERTS, _IMPLAUSIBLE_PER_COW_DAY = 10, 0.1  # a herd all in season gives 1 in 21 days
_ALERT_COLUMNS = ["animal", "time", "level", "until", "suspected", "score", "reasons"]


@dataclass(frozen=True, eq=False)
class HealthScores:
    """The watches and alerts that `score_health` found in some tracks.

    Attributes
    ----------
    alerts
        A row each time that a cow's level rises. `until` is NaT if it had not fallen by the end.
    ticks
        `score` and `level` by `time` (UTC, as it could first be known) and `animal`.
    scored_cow_days
        How much of the tracks was scored.
    unscored_cow_days
        The rest, by reason, between each cow's first fix and her last.
    sensors
        The sensors that were used, besides positions.
    tick_s
        The time between ticks.
    """

    alerts: pd.DataFrame = field(repr=False)
    ticks: xr.Dataset = field(repr=False)
    scored_cow_days: float
    unscored_cow_days: dict[str, float]
    sensors: tuple[str, ...]
    tick_s: float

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
    tracks: Tracks | Source | Sequence[str | Path],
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
        What `read_tracks` takes or returns.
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
    fixes = (tracks if isinstance(tracks, Tracks) else read_tracks(tracks)).fixes
    if (count := fixes["animal"].nunique()) < MIN_COWS:
        raise InputError(
            f"These tracks hold {counted(count, 'animal')}, and each is compared with its herd. "
            f"Give at least {MIN_COWS} that were together."
        )
    interval_s = median_fix_interval_s(fixes)
    monitor = Monitor(settings, interval_s, model, ignoring)
    add_tracks(monitor.tracker, fixes)
    sensors: list[str] = []
    if readings is not None:
        read = readings if isinstance(readings, Readings) else read_readings(readings)
        sensors = [name for name in _add_readings(monitor, read, fixes) if name not in ignoring]

    fix_times_s = to_unix_s(fixes)
    first_s, length_s = fix_times_s.min(), max(np.ptp(fix_times_s), 1)
    recorder = _ScoreRecorder(len(monitor.tracker.ids))
    for now in monitor.ticks_until():
        recorder.add(now)
        on_tick(min(max((now.graph.time_s - first_s) / length_s, 0), 1))
    if not recorder.scored:
        raise InputError(
            f"No {MIN_COWS} of these {count} animals were ever placed at once, so none can be "
            "scored. Give tracks that overlap in time."
        )

    warn(SIMULATED_ONLY)
    if interval_s > _SPARSE_INTERVAL_S:
        warn(
            f"Fixes are {interval_s / 60:,.0f} min apart, and the model learnt from "
            f"{_MAX_TRAINED_INTERVAL_S // 60} at most. Only the ticks near a fix are scored, so "
            "the rates are not comparable with a herd's that reports more often."
        )
    if length_s < DAY_S / 2:
        warn(
            f"These tracks cover only {length_s / 3600:.1f} h, so the cows have little or no "
            "baseline of their own. Give a day or more."
        )
    spans_s = pd.Series(fix_times_s).groupby(fixes["animal"].to_numpy()).agg(np.ptp)
    tick_days = settings.tick_s / DAY_S
    unscored = {
        TOO_FEW: (recorder.observed - recorder.scored) * tick_days,
        NO_POSITION: float(spans_s.sum()) / DAY_S - recorder.observed * tick_days,
    }
    scores = HealthScores(
        alerts=recorder.alerts(),
        ticks=recorder.ticks(monitor.tracker.ids).assign_attrs(model=model.digest),
        scored_cow_days=recorder.scored * tick_days,
        unscored_cow_days={reason: days for reason, days in unscored.items() if days > 0},
        sensors=tuple(sensors),
        tick_s=settings.tick_s,
    )
    if scores.count() >= _MANY_ALERTS and scores.per_cow_day() > _IMPLAUSIBLE_PER_COW_DAY:
        warn(
            f"{scores.per_cow_day():.2f} alerts a cow-day is far more than illness explains. These "
            "animals do not move as the simulated herds do, so take most of the alerts as false."
        )
    return scores


def _add_readings(monitor: Monitor, readings: Readings, fixes: pd.DataFrame) -> list[str]:
    """Return the sensors that enough cows have for a herd to be compared with."""
    rows, ids = readings.rows, monitor.tracker.ids
    is_tracked = rows["animal"].isin(ids)
    if not is_tracked.any():
        raise InputError(
            f"The readings are of animals such as {rows['animal'].iloc[0]!r}, and the tracks of "
            f"ones such as {ids[0]!r}. Give both the same names."
        )
    if len(others := rows["animal"][~is_tracked].unique()):
        warn(
            f"Left out the readings of {counted(len(others), 'animal')} with no track, "
            f"such as {others[0]!r}."
        )
    rows = rows[is_tracked]
    if rows["time"].min() > fixes["time"].max() or rows["time"].max() < fixes["time"].min():
        raise InputError(
            f"The readings begin at {rows['time'].min():%Y-%m-%d %H:%M} and the tracks at "
            f"{fixes['time'].min():%Y-%m-%d %H:%M}, and they never overlap. Give the same days."
        )
    values = {name: rows[name].to_numpy() for name in rows.columns.drop(["animal", "time"])}
    monitor.add_readings(monitor.tracker.number(rows["animal"]), to_unix_s(rows), **values)
    cows = {name.partition("_")[0]: rows["animal"][rows[name].notna()].nunique() for name in values}
    if few := [sensor for sensor, count in cows.items() if 0 < count < MIN_COWS]:
        warn(f"Fewer than {MIN_COWS} animals report {' or '.join(few)}, so that is not used.")
    return [sensor for sensor, count in cows.items() if count >= MIN_COWS]


class _ScoreRecorder:
    """Keeps each tick's scores, and each rise in a level."""

    def __init__(self, cows: int) -> None:
        self.observed = self.scored = 0
        self._times_s: list[float] = []
        self._scores: list[Any] = []
        self._levels = [np.zeros(cows, np.int8)]
        self._rises: list[dict[str, Any]] = []
        self._open_rises: dict[int, list[dict[str, Any]]] = {}

    def add(self, now: Assessment) -> None:
        self.observed += int(np.count_nonzero(now.graph.is_observed))
        self.scored += int(np.count_nonzero(~np.isnan(now.score)))
        before = self._levels[-1]
        for animal in np.flatnonzero(now.level != before).tolist():
            if now.level[animal] > before[animal]:
                self._rises.append(rise := _alert_row(now, animal))
                self._open_rises.setdefault(animal, []).append(rise)
            elif now.level[animal] < WATCH:  # a level falls only to normal
                for rise in self._open_rises.pop(animal):
                    rise["until"] = now.known_s
        self._times_s.append(now.known_s)
        self._scores.append(now.score.astype(np.float32))
        self._levels.append(now.level.astype(np.int8))

    def alerts(self) -> pd.DataFrame:
        table = pd.DataFrame(self._rises, columns=_ALERT_COLUMNS)
        for end in ("time", "until"):
            table[end] = pd.to_datetime(table[end].astype(float).round(), unit="s", utc=True)
        return table

    def ticks(self, ids: Sequence[str]) -> xr.Dataset:
        dims = ("time", "animal")
        score = {"units": "1", "long_name": "Log-odds that something is wrong"}
        level = {"units": "1", "long_name": f"Level: 0 normal, {WATCH} watch, {ALERT} alert"}
        return xr.Dataset(
            {
                "score": (dims, np.array(self._scores), score),
                "level": (dims, np.array(self._levels[1:]), level),
            },
            {"time": pd.to_datetime(np.round(self._times_s), unit="s"), "animal": list(ids)},
        )


def _alert_row(now: Assessment, animal: int) -> dict[str, Any]:
    return {
        "animal": now.graph.ids[animal],
        "time": now.known_s,
        "level": LEVELS[now.level[animal]],
        "until": math.nan,
        "suspected": now.suspected(animal),
        "score": round(float(now.score[animal]), 2),
        "reasons": "; ".join(now.reasons(animal)),
    }
