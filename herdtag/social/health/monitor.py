"""The health monitor: fixes and readings in, and each cow's alert level out.

It is the same for a file, a simulation or a live herd.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.social.graph import Graph, GraphSettings
from herdtag.social.health import inputs
from herdtag.social.health.calibration import MIN_HISTORY_H, ScoreHistory
from herdtag.social.health.collars import TRANSPORT, WORN
from herdtag.social.health.daily_model import IS_MOVEMENT, SIGNS, explain_sign
from herdtag.social.health.features import FEATURES
from herdtag.social.health.herd_statistics import Values
from herdtag.social.health.hours import AMOUNTS
from herdtag.social.health.model import CLASSES, HealthModel
from herdtag.social.health.observer import Observer, TickInputs
from herdtag.social.health.reasons import explain_score

LEVELS = ("normal", "watch", "alert")
NORMAL, WATCH, ALERT = range(3)

_HYSTERESIS = 1.0  # a level ends only this far under the watch threshold, so it cannot flicker
_HOT_MARGIN = 4.0  # heat affects cows unequally, so an alert then needs more
_MIN_SENSOR_HISTORY_H = 2  # a cow's first few readings are not yet a mean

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
        network, network_limit = self._score_network(tick, alert[:, 0], level)
        grades, sign_limits = self._grade_signs(tick)
        scores = np.column_stack([network, watch + grades * (alert - watch)])
        limits = np.column_stack([network_limit, sign_limits])
        limits[tick.is_in_doubt] = NORMAL
        reached = np.minimum(np.add(scores > watch, scores > alert, dtype=np.int64), limits)

        score = np.fmax.reduce(scores, axis=1)
        has_ended = (score < watch[:, 0] - _HYSTERESIS) & ~tick.is_in_doubt
        level = np.maximum(np.where(has_ended, NORMAL, level), reached.max(axis=1))
        is_highest = (reached == reached.max(axis=1, keepdims=True)) & ~np.isnan(scores)
        daily = DailyEvidence(tick.daily_z, np.where(is_highest, scores, -math.inf).argmax(1) - 1)
        if self._last and len(unscored := np.flatnonzero(np.isnan(score[: len(self._last.rows)]))):
            rows[unscored] = self._last.rows[unscored]
            daily = DailyEvidence(daily.z.copy(), daily.sign)
            for now, before in zip(daily, self._last.daily or (), strict=True):
                now[unscored] = before[unscored]
        known_s = tick.graph.time_s + self.tracker.wait_s
        return Assessment(tick.graph, known_s, level, score, rows, self.model, tick.collar, daily)

    def _score_network(
        self, tick: TickInputs, alert: Values, level: NDArray[np.int64]
    ) -> tuple[Values, NDArray[np.int64]]:
        """Return the scores, calibrated to the herd, and the highest level that each may raise."""
        score = np.where(inputs.can_score(tick.rows), self.model.score(tick.rows)[0], np.nan)
        margin = np.where(level == ALERT, np.nan, score - alert)
        self._history.add(margin, tick.elapsed_h, starts_afresh=tick.collar == TRANSPORT)
        score, hours = score - self._history.offset, self._history.hours
        # Positions alone wait for the hour's end, when a collar on the ground can be told.
        can_rise = (hours >= MIN_HISTORY_H) & tick.has_moved & (tick.elapsed_h > 0)
        can_rise |= (hours >= _MIN_SENSOR_HISTORY_H) & inputs.has_sensor(tick.rows)
        limit = np.where(can_rise, ALERT, NORMAL)
        if tick.is_hot and self._has_temperature:
            limit = np.minimum(limit, np.where(score > alert + _HOT_MARGIN, ALERT, WATCH))
        return score, limit

    def _grade_signs(self, tick: TickInputs) -> tuple[Values, NDArray[np.int64]]:
        """Return the daily model's grades, and the highest level that each may raise."""
        if tick.elapsed_h or len(self._grades) < len(tick.rows):
            z = np.where(self._ignored_amounts, np.nan, tick.daily_z)
            self._grades = self.model.daily.grade_signs(z, tick.past_z)
        is_scored = tick.is_present & (tick.collar == WORN)
        limits = np.where(IS_MOVEMENT & ~tick.has_moved[:, None], NORMAL, _HIGHEST_LEVELS)
        return np.where(is_scored[:, None], self._grades, np.nan), limits
