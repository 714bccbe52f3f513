"""Turn fixes and readings into each tick's inputs. Training needs these without a model."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from herdtag.social.graph import Graph, GraphSettings
from herdtag.social.health import collars, inputs
from herdtag.social.health.baselines import BaselineTracker
from herdtag.social.health.collars import Flags
from herdtag.social.health.features import FeatureTracker
from herdtag.social.health.herd_statistics import Values
from herdtag.social.health.hours import HourRecorder
from herdtag.social.health.signals import READING, SENSORS, ReadingQueue, SignalTracker
from herdtag.social.tracker import Tracker

_HOT_C = 0.45


class TickInputs(NamedTuple):
    """One tick, ready for the model. Each array has a row for each cow."""

    graph: Graph
    rows: inputs.Rows
    is_hot: bool
    """Whether the herd as a whole is warmer than its daily cycle explains."""
    daily_z: Values
    past_z: Values
    """These two are `BaselineTracker`'s."""
    elapsed_h: int
    """The whole hours that ended at this tick."""
    is_present: Flags
    """Whether this tick has news of the cow."""
    collar: NDArray[np.int64]
    """An index in `COLLAR_STATES`."""
    has_moved: Flags
    """Whether the fixes show a moving animal, and not a collar on the ground."""
    is_moving: Flags
    """Whether the last hour alone shows that."""
    is_in_doubt: Flags
    """Whether the collar may be on the ground by its sensors, or in a vehicle."""


class Observer:
    """Computes the model's inputs at each tick. Give fixes to `tracker`, which numbers the cows."""

    def __init__(
        self,
        settings: GraphSettings | None = None,
        fix_interval_s: float = 300,
        ignoring: Collection[str] = (),
    ) -> None:
        self.tracker, self._fix_interval_s = Tracker(settings, fix_interval_s), fix_interval_s
        tick_s = self.tracker.settings.tick_s
        self._ignored_sensors = [sensor in ignoring for sensor in SENSORS]
        self._readings, self._signals = ReadingQueue(tick_s), SignalTracker()
        self._features, self._baselines = FeatureTracker(), BaselineTracker()
        self._hours = HourRecorder(tick_s, fix_interval_s)
        self._transport, self._still = collars.TransportDetector(), collars.StillDetector()
        self._inert = collars.InertDetector()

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
        readings["values"][:, self._ignored_sensors] = np.nan
        readings = readings[np.isfinite(readings["values"]).any(axis=1)]
        self._readings.add(readings)
        self.tracker.require_ticks(readings["time_s"])

    def rows_until(self, now_s: float = math.inf) -> Iterator[TickInputs]:
        """Process the ticks that are ready, without scoring them.

        Parameters
        ----------
        now_s
            The present time, on the fixes' clock. By default, every tick that the fixes and
            readings reach is ready.

        Yields
        ------
        TickInputs
            The graph and the model's inputs at each tick.
        """
        return map(self._observe, self.tracker.ticks_until(now_s))

    def _observe(self, graph: Graph) -> TickInputs:
        time_s = graph.time_s
        sensors = self._readings.pop(len(graph.ids), time_s + self.tracker.wait_s)
        rumination, temperature_c, activity_mg = sensors.T
        still, inert = self._still, self._inert
        still.grow(len(graph.ids))
        inert.update(time_s, np.column_stack([activity_mg, temperature_c]), still.has_moved)
        activity_mg[~inert.has_activity] = np.nan  # in `sensors` too
        collar, may_be_riding = self._transport.update(time_s, graph.positions_m)
        is_still = inert.is_still | (still.is_still & ~inert.has_activity)
        collar[is_still & (collar != collars.TRANSPORT)] = collars.STILL
        is_excluded, is_in_doubt = collar != collars.WORN, may_be_riding | inert.is_inert

        self._baselines.grow(len(graph.ids))
        amounts = np.column_stack([activity_mg, rumination])
        hours = self._hours.add(time_s, graph.positions_m, amounts)
        for hour in hours:
            self._transport.add_hour(hour)
            still.add_hour(hour)
            self._baselines.forget(collar == collars.TRANSPORT)  # the cow's world has changed
            hour.amounts[is_excluded] = np.nan
            self._baselines.add_hour(hour)

        signals = self._signals.update(graph, sensors)
        signals[is_excluded | is_in_doubt] = np.nan
        features = self._features.update(time_s, signals)
        rows = inputs.build_rows(features, self._fix_interval_s)
        # Or a cow's stale signals would be compared with the herd's new ones.
        is_read = ~np.isnan(sensors).all(axis=1)
        is_present = graph.is_observed | (is_read & ~inputs.has_position(rows))
        rows[~is_present | is_excluded] = np.nan
        return TickInputs(
            graph,
            rows,
            features.herd_warming_c > _HOT_C,
            self._baselines.z,
            self._baselines.past_z,
            sum(hour.elapsed_h for hour in hours),
            is_present,
            collar,
            still.has_moved,
            still.is_moving,
            is_in_doubt,
        )
