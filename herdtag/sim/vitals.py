"""What the health sensors of a social herd's tags read. Their errors are assumed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from herdtag.errors import InputError
from herdtag.sim import conditions, streams
from herdtag.sim.clock import HOUR_MS, MINUTE_MS
from herdtag.sim.herd import Herd

_NORMAL_C = 38.6
_DAILY_SWING_C, _WARMEST_H = 0.25, 17.0


class Readings(NamedTuple):
    """One value for each cow asked, over the time since its last reading, as tags send them."""

    period_min: NDArray[np.float64]
    activity_mg: NDArray[np.float64]
    rumination_min: NDArray[np.float64]
    temperature_c: NDArray[np.float64]


class Vitals:
    """The sensors of a whole herd. Each has a lasting bias, and fresh noise at each reading.

    Parameters
    ----------
    herd
        A social herd.
    """

    def __init__(self, herd: Herd) -> None:
        if not len(herd.mates):
            raise InputError("Only a social herd has health sensors. Add herd=social.")
        self._herd, self._model = herd, herd.scenario.herd
        self._rng = np.random.default_rng([herd.scenario.seed, streams.VITALS])
        count = len(herd.mates)
        self._gains = self._factors(self._model.cow_spread, (2, count))
        self._offsets_c = self._rng.normal(0, self._model.cow_spread_c, count)
        self._heat_c = conditions.HEAT_C * self._factors(0.3, count)  # some suffer more
        self._totals = self._totals_now(slice(None))
        self._uncounted_min = self._rng.random(count)  # a tag sends whole minutes

    def read(self, animals: ArrayLike | slice = slice(None)) -> Readings:
        """Read the sensors.

        Parameters
        ----------
        animals
            The cows' numbers. By default, all.

        Returns
        -------
        Readings
            Each cow's period, mean activity, time spent ruminating and temperature.
        """
        herd, model = self._herd, self._model
        which = np.atleast_1d(np.arange(len(herd.mates))[animals])  # type: ignore[index]
        totals = self._totals_now(which)
        period_ms, activity_mg_ms, ruminating_ms = totals - self._totals[:, which]
        self._totals[:, which] = totals
        gains = self._gains[:, which] * self._factors(model.sensor_noise, (2, len(which)))

        minutes = self._uncounted_min[which] + gains[1] * ruminating_ms / MINUTE_MS
        whole_min, self._uncounted_min[which] = np.divmod(minutes, 1)
        cycle = np.cos(2 * np.pi * (herd.now_ms / HOUR_MS - _WARMEST_H) / 24)
        ailment = herd.mates["ailment"][which]
        onset_ms = HOUR_MS * max(model.onset_h, conditions.FEVER_ONSET_H)
        risen = np.minimum((herd.now_ms - ailment["since_ms"]) / onset_ms, 1)
        fever_c = ailment["fever_c"] * model.condition_strength * risen
        true_c = _NORMAL_C + _DAILY_SWING_C * cycle + fever_c + herd.heat * self._heat_c[which]
        error_c = self._offsets_c[which] + self._rng.normal(0, model.sensor_noise_c, len(which))
        return Readings(
            period_min=period_ms / MINUTE_MS,
            activity_mg=np.rint(gains[0] * activity_mg_ms / np.maximum(period_ms, 1)),
            rumination_min=np.minimum(whole_min, np.ceil(period_ms / MINUTE_MS)),
            temperature_c=(true_c + error_c).round(2),
        )

    def _totals_now(self, which: NDArray[np.int64] | slice) -> NDArray[np.float64]:
        mates = self._herd.mates
        activity, ruminating = mates["activity_mg_ms"][which], mates["ruminating_ms"][which]
        counted_ms = self._herd.next_tick_ms  # each tick counts the time up to the next
        return np.array([np.full(len(activity), counted_ms), activity, ruminating])

    def _factors(self, spread: float, shape: int | tuple[int, int]) -> NDArray[np.float64]:
        return np.maximum(self._rng.normal(1, spread, shape), 0.1)
