"""The health monitor: fixes and readings in, and each cow's alert level out.

It is the same for a file, a simulation or a live herd.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.social.graph import Graph, GraphSettings
from herdtag.social.health import inputs
from herdtag.social.health.calibration import MIN_HISTORY_H, ScoreHistory
from herdtag.social.health.collars import DROP_LAG_S, TRANSPORT, WORN, Flags
from herdtag.social.health.daily_model import IS_MOVEMENT, SIGNS, explain_sign
from herdtag.social.health.features import FEATURES
from herdtag.social.health.herd_statistics import Values, add_cows
from herdtag.social.health.hours import AMOUNTS, HOUR_S
from herdtag.social.health.model import CLASSES, HealthModel
from herdtag.social.health.observer import Observer, TickInputs
from herdtag.social.health.reasons import explain_score

LEVELS = ("normal", "watch", "alert")
NORMAL, WATCH, ALERT = range(3)

_HYSTERESIS = 1.0  # a level ends only this far under the watch threshold, so it cannot flicker
_HOLD_S = 20 * HOUR_S  # a slow cow rests like any other, so its alert must outlast a night
_HOT_MARGIN = 4.0  # heat affects cows unequally, so an alert then needs more
_MIN_VITALS_HISTORY_H = 2  # a cow's first few readings are not yet a mean

_HIGHEST_LEVELS = np.array([ALERT if sign.can_alert else WATCH for sign in SIGNS])


class DailyEvidence(NamedTuple):
    """The daily model's part in each cow's score, when the cow was last scored."""

    z: Values
    sign: NDArray[np.int64]
    """The index in `SIGNS` of the sign that gave the score, or -1 if the network did."""


@dataclass(frozen=True, eq=False)
class Assessment:
    """The herd's health at one tick. Cows are numbered as in `graph`.

    Attributes
    ----------
    graph
        The social graph at this tick.
    known_s
        When this could first be known: the tick's time, plus its wait for the next fixes.
    level
        Each cow's index in `LEVELS`. A cow that is not scored keeps her last level.
    score
        Each cow's log-odds that something is wrong, on the network's scale. NaN if not scored.
    rows
        The network's inputs when each cow was last scored.
    model
        The model that scored them.
    collar
        Each cow's index in `COLLAR_STATES`. Only a cow whose collar is `worn` is scored.
    daily
        The daily model's evidence, from which `suspected` and `reasons` may come.
    """

    graph: Graph
    known_s: float
    level: NDArray[np.int64]
    score: NDArray[np.float64]
    rows: inputs.Rows
    model: HealthModel
    collar: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    daily: DailyEvidence | None = None

    def features(self, animal: int) -> dict[str, float]:
        """Look up one cow's features.

        Parameters
        ----------
        animal
            The cow's number: her index in `graph.ids`.

        Returns
        -------
        dict
            The z-score of each of `FEATURES`, or NaN where it is not known.
        """
        return dict(zip(FEATURES, self.rows[animal].tolist(), strict=False))

    def suspected(self, animal: int) -> str | None:
        """Name the condition that one cow is most like.

        Parameters
        ----------
        animal
            The cow's number: her index in `graph.ids`.

        Returns
        -------
        str or None
            `ill`, `lame` or `oestrus`. None if the cow's level is normal.
        """
        if not self.level[animal]:
            return None
        if self.daily and (sign := self.daily.sign[animal]) >= 0:
            return SIGNS[sign].condition
        return CLASSES[self.model.score(self.rows[[animal]])[1][0]]

    def reasons(self, animal: int) -> list[str]:
        """Explain one cow's level.

        Parameters
        ----------
        animal
            The cow's number: her index in `graph.ids`.

        Returns
        -------
        list of str
            The cow's unusual signals, the most important first. Empty if her level is normal.
        """
        if not self.level[animal]:
            return []
        if self.daily and (sign := self.daily.sign[animal]) >= 0:
            return explain_sign(SIGNS[sign], self.daily.z[animal])
        return explain_score(lambda rows: self.model.score(rows)[0], self.rows[animal])


class Monitor(Observer):
    """Follows one herd's health, tick by tick.

    Parameters
    ----------
    settings
        The social graph's settings. The model that ships was trained with the defaults.
    fix_interval_s
        The usual time between one cow's fixes.
    model
        By default, the model that ships.
    ignoring
        Sources to do without: any of `SENSORS`, and `social`.

    Attributes
    ----------
    tracker
        Takes the fixes, and numbers the cows.
    """

    def __init__(
        self,
        settings: GraphSettings | None = None,
        fix_interval_s: float = 300,
        model: HealthModel | None = None,
        ignoring: Collection[str] = (),
    ) -> None:
        super().__init__(settings, fix_interval_s, ignoring)
        self.model = model or HealthModel.load()
        self._ignored = inputs.source_columns(ignoring)
        self._ignored_amounts = np.array([[amount in ignoring] for amount in AMOUNTS])
        self._has_temperature = "temperature" not in ignoring
        self._history = ScoreHistory()
        self._grades = np.zeros((0, len(SIGNS)))
        self._held_until_s = self._calm_s = np.zeros(0)
        self._last: Assessment | None = None

    def ticks_until(self, now_s: float = math.inf) -> Iterator[Assessment]:
        """Process and score the ticks that are ready.

        Parameters
        ----------
        now_s
            The present time, on the fixes' clock. By default, every tick that the fixes and
            readings reach is ready.

        Yields
        ------
        Assessment
            Every cow's score and level at each tick.
        """
        for tick in self.rows_until(now_s):
            self._last = self._assess(tick)
            yield self._last

    def _assess(self, tick: TickInputs) -> Assessment:
        rows = tick.rows
        level = np.zeros(len(rows), np.int64)
        if self._last:
            level[: len(self._last.level)] = self._last.level
        rows[:, self._ignored] = np.nan
        watch, alert = self.model.find_thresholds(rows).T[:, :, None]
        network = self._score_network(tick, alert[:, 0], level)
        grades = self._grade_signs(tick)
        scores = np.column_stack([network, watch + grades * (alert - watch)])
        score = np.fmax.reduce(scores, axis=1)
        is_calm = score < watch[:, 0] - _HYSTERESIS
        limits = self._limit_levels(tick, is_calm, network > alert[:, 0] + _HOT_MARGIN)
        reached = np.minimum(np.add(scores > watch, scores > alert, dtype=np.int64), limits)

        is_held = self._hold_alerts(tick.graph.time_s, level, grades)
        has_ended = is_calm & ~tick.is_in_doubt & ~is_held
        level = np.maximum(np.where(has_ended, NORMAL, level), reached.max(axis=1))
        is_highest = (reached == reached.max(axis=1, keepdims=True)) & ~np.isnan(scores)
        daily = DailyEvidence(tick.daily_z, np.where(is_highest, scores, -math.inf).argmax(1) - 1)
        if (last := self._last) and last.daily:
            rows = _keep_last(rows, last.rows, np.isnan(score))
            is_faded = np.isnan(score) | (is_held & (score <= watch[:, 0]))
            daily = DailyEvidence(
                _keep_last(daily.z, last.daily.z, is_faded),
                _keep_last(daily.sign, last.daily.sign, is_faded),
            )
        known_s = tick.graph.time_s + self.tracker.wait_s
        return Assessment(tick.graph, known_s, level, score, rows, self.model, tick.collar, daily)

    def _hold_alerts(self, time_s: float, level: NDArray[np.int64], grades: Values) -> Flags:
        """Return the cows on alert of whom the daily model has lately had doubts."""
        until_s = self._held_until_s = add_cows(self._held_until_s, len(level))
        until_s[(level == ALERT) & (grades > 0).any(axis=1)] = time_s + _HOLD_S
        return time_s < until_s

    def _score_network(self, tick: TickInputs, alert: Values, level: NDArray[np.int64]) -> Values:
        """Return the network's scores, calibrated to the herd."""
        score = np.where(inputs.can_score(tick.rows), self.model.score(tick.rows)[0], np.nan)
        margin = np.where(level == ALERT, np.nan, score - alert)
        self._history.add(margin, tick.elapsed_h, starts_afresh=tick.collar == TRANSPORT)
        return np.asarray(score - self._history.offset)

    def _grade_signs(self, tick: TickInputs) -> Values:
        """Return the daily model's grade for each cow and each of `SIGNS`."""
        if tick.elapsed_h or len(self._grades) < len(tick.rows):
            z = np.where(self._ignored_amounts, np.nan, tick.daily_z)
            self._grades = self.model.daily.grade_signs(z, tick.past_z)
        is_scored = tick.is_present & (tick.collar == WORN)
        return np.where(is_scored[:, None], self._grades, np.nan)

    def _limit_levels(
        self, tick: TickInputs, is_calm: Flags, is_plain_in_heat: Flags
    ) -> NDArray[np.int64]:
        """Return the highest level to which the network, and then each sign, may raise each cow."""
        time_s = tick.graph.time_s
        calm_s = self._calm_s = add_cows(self._calm_s, len(is_calm), fill=time_s)
        calm_s[is_calm] = time_s
        # A collar that has just been dropped looks like a cow that has stopped.
        is_worn = tick.has_moved & (tick.is_moving | (time_s - calm_s > DROP_LAG_S))
        signs = np.where(IS_MOVEMENT & ~is_worn[:, None], NORMAL, _HIGHEST_LEVELS)

        can_rise = (is_worn & (tick.elapsed_h > 0)) | inputs.has_sensor(tick.rows)
        # Real cows differ too much in movement and activity to be judged before calibration.
        has_vitals = inputs.has_sensor(tick.rows, ("temperature", "rumination"))
        can_rise &= self._history.hours >= np.where(
            has_vitals, _MIN_VITALS_HISTORY_H, MIN_HISTORY_H
        )
        is_hot = tick.is_hot and self._has_temperature
        network = np.select([~can_rise, is_hot & ~is_plain_in_heat], [NORMAL, WATCH], ALERT)
        return np.where(tick.is_in_doubt[:, None], NORMAL, np.column_stack([network, signs]))


def _keep_last(now: NDArray[Any], last: NDArray[Any], which: Flags) -> NDArray[Any]:
    """Return `now` with these cows' rows from the last tick, which may have had fewer cows."""
    kept, animals = now.copy(), np.flatnonzero(which[: len(last)])
    kept[animals] = last[animals]
    return kept
