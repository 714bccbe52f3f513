"""The health monitor: fixes and readings in, and each cow's alert level out.

It is the same for a file, a simulation or a live herd.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from herdtag.social.graph import Graph, GraphSettings
from herdtag.social.health import inputs
from herdtag.social.health.features import FEATURES, READING, FeatureTracker, SignalTracker
from herdtag.social.health.model import CLASSES, HealthModel, explain_score
from herdtag.social.tracker import Tracker

LEVELS = ("normal", "watch", "alert")
NORMAL, WATCH, ALERT = range(3)

_HYSTERESIS = 1.0  # a level ends only this far under the watch threshold, so it cannot flicker
_HOT_C, _HOT_MARGIN = 0.45, 4.0  # heat affects cows unequally, so an alert then needs more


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
        Each cow's log-odds that something is wrong, as in training. NaN if the cow was not scored.
    rows
        The model's inputs when each cow was last scored.
    model
        The model that scored them.
    """

    graph: Graph
    known_s: float
    level: NDArray[np.int64]
    score: NDArray[np.float64]
    rows: inputs.Rows
    model: HealthModel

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
        return CLASSES[self.model.score(self.rows[[animal]])[1][0]] if self.level[animal] else None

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
        return explain_score(self.model, self.rows[animal]) if self.level[animal] else []


class TickInputs(NamedTuple):
    """One tick, ready for the model."""

    graph: Graph
    rows: inputs.Rows
    is_hot: bool
    """Whether the herd as a whole is warmer than its daily cycle explains."""


class Observer:
    """Computes the model's inputs at each tick. Training needs this without a model.

    Give fixes to `tracker`, which also numbers the cows.
    """

    def __init__(self, settings: GraphSettings | None = None, fix_interval_s: float = 300) -> None:
        self.tracker, self._fix_interval_s = Tracker(settings, fix_interval_s), fix_interval_s
        self._signals, self._features = SignalTracker(), FeatureTracker()

    def add_readings(
        self,
        animals: ArrayLike,
        times_s: ArrayLike,
        *,
        rumination: ArrayLike = math.nan,
        temperature_c: ArrayLike = math.nan,
        activity_mg: ArrayLike = math.nan,
    ) -> None:
        """Queue sensor summaries, in any order. NaN stands for a missing sensor.

        Parameters
        ----------
        animals
            The cow of each summary, as `tracker.number` gives it.
        times_s
            The time of each, on the fixes' clock.
        rumination
            The share of the time spent ruminating, from 0 to 1.
        temperature_c
            The mean temperature, in °C.
        activity_mg
            The mean activity, in thousandths of g.
        """
        readings = np.zeros(np.size(animals), READING)
        readings["animal"], readings["time_s"] = animals, times_s
        for column, values in enumerate((rumination, temperature_c, activity_mg)):
            readings["values"][:, column] = values
        self._signals.add(readings)

    def rows_until(self, now_s: float = math.inf) -> Iterator[TickInputs]:
        """Process the ticks that are ready, without scoring them.

        Parameters
        ----------
        now_s
            The present time, on the fixes' clock. By default, every tick that the fixes reach is
            ready.

        Yields
        ------
        TickInputs
            The graph and the model's inputs at each tick.
        """
        for graph in self.tracker.ticks_until(now_s):
            signals = self._signals.update(graph, graph.time_s + self.tracker.wait_s)
            features = self._features.update(graph.time_s, signals)
            rows = inputs.build_rows(features, self._fix_interval_s)
            # Or an unobserved cow's stale signals would be compared with the herd's new ones.
            rows[~graph.is_observed] = np.nan
            yield TickInputs(graph, rows, features.herd_warming_c > _HOT_C)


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
        super().__init__(settings, fix_interval_s)
        self.model = model or HealthModel.load()
        self._ignored = inputs.source_columns(ignoring)
        self._has_temperature = "temperature" not in ignoring
        self._level = np.zeros(0, np.int64)
        self._rows = np.zeros((0, len(inputs.COLUMNS)), np.float32)

    def ticks_until(self, now_s: float = math.inf) -> Iterator[Assessment]:
        """Process and score the ticks that are ready.

        Parameters
        ----------
        now_s
            The present time, on the fixes' clock. By default, every tick that the fixes reach is
            ready.

        Yields
        ------
        Assessment
            Every cow's score and level at each tick.
        """
        for graph, rows, is_hot in self.rows_until(now_s):
            rows[:, self._ignored] = np.nan
            is_scored, known = inputs.can_score(rows), len(self._level)
            score = np.where(is_scored, self.model.score(rows)[0], np.nan).astype(float)
            watch, alert = self.model.thresholds[inputs.find_regime(rows)].T
            alert = alert + _HOT_MARGIN * (is_hot and self._has_temperature)
            held = np.append(self._level, np.zeros(len(rows) - known, np.int64))
            held[score < watch - _HYSTERESIS] = NORMAL
            self._level = np.maximum(held, np.add(score > watch, score > alert, dtype=np.int64))
            rows[:known][~is_scored[:known]] = self._rows[~is_scored[:known]]
            self._rows = rows
            known_s = graph.time_s + self.tracker.wait_s
            yield Assessment(graph, known_s, self._level, score, rows, self.model)
