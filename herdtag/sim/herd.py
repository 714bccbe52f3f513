"""A herd in a paddock, which can be advanced in slices and given new fences between them."""

import functools
import math
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError, did_you_mean
from herdtag.jit import Record, Records, new_record
from herdtag.sim import engine, log
from herdtag.sim.accelerometer import AccelerometerModel, new_classifier
from herdtag.sim.gps import GpsModel, new_sky
from herdtag.sim.movement import NEVER_MS, HerdModel, new_gait, new_pasture
from herdtag.sim.response import Curve, tabulate
from herdtag.sim.scenario import MAX_DAYS, Scenario
from herdtag.tag.controllers import controller_for
from herdtag.tag.fence import Fence
from herdtag.tag.guard import new_tag
from herdtag.tag.interface import Controller

MAX_TRACKED_COW_DAYS = 2000  # a cow-day of tracks and fixes takes about 0.5 MB
_LOG_BUFFER_ROWS = 1 << 16
LOOKAHEAD_BURSTS = 1000


class Herd:
    """The whole state of a run.

    `fence`, `curve` and `controller` stand in for the scenario's own. `record` names the tables to
    keep: `tracks`, `events`, `fixes` and `motions`.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        fence: Fence | None = None,
        curve: Curve | None = None,
        controller: Controller | None = None,
        record: Collection[str] = (),
    ) -> None:
        for table in set(record) - set(log.TABLE_BITS):
            raise InputError(f"Cannot record {table!r}. {did_you_mean(table, log.TABLE_BITS)}")
        if set(record) - {"events"} and scenario.cows * scenario.days > MAX_TRACKED_COW_DAYS:
            raise InputError(
                f"Tracks and fixes are kept for at most {MAX_TRACKED_COW_DAYS:,} cow-days. Use "
                "fewer cows: each behaves the same in a herd of any size."
            )
        self.scenario = scenario
        self.fence = fence or scenario.fence.load()
        self.curve: Curve = scenario.response if curve is None else curve
        self.controller = controller_for(scenario.controller, controller)
        self.recorded = frozenset(record)
        self.now_ms = 0
        self.breaches_by_day = np.zeros(0, np.int64)

        self._world = _world(
            scenario.herd, scenario.pull, scenario.gps, scenario.accelerometer, self.fence
        ).copy()
        for table in record:
            self._world["log_bits"] |= log.TABLE_BITS[table]
        self._p_by_bursts = np.zeros(0)
        self._buffer = np.empty(_LOG_BUFFER_ROWS if record else 1, log.ROW)
        self._logged: list[Records] = []

        self.cows = np.zeros(scenario.cows, engine.COW)
        self.cows["tag"] = new_tag(scenario.controller)
        self.cows["sensor"]["powered"] = scenario.controller.uses_accelerometer
        self.cows["bursts_heard"] = scenario.response.bursts_heard
        animal_sd = scenario.response.animal_sd
        engine.turn_out(self.cows, self._world, self.fence.geometry, scenario.seed, animal_sd)

    def advance(self, until_s: float) -> None:
        """Bring every cow to this time. How a run is sliced changes no result."""
        if not self.now_ms - 0.5 <= 1000 * until_s <= MAX_DAYS * engine.DAY_MS:
            raise InputError(
                f"Cannot advance to {until_s} s: give a time from the herd's present "
                f"{self.now_ms / 1000:g} s up to {MAX_DAYS:,} days."
            )
        until_ms = round(1000 * until_s)
        new_days = max(1, math.ceil(until_ms / engine.DAY_MS)) - len(self.breaches_by_day)
        self.breaches_by_day = np.append(self.breaches_by_day, np.zeros(new_days, np.int64))
        waiting = self.cows
        while len(waiting):
            arrived = engine.advance_cows(
                waiting,
                self._world,
                self.fence.geometry,
                self.controller,
                self.p_by_bursts(),
                self.breaches_by_day,
                self._buffer,
                until_ms,
            )
            waiting = waiting[arrived:]
            if self._world["log_rows"]:
                self._logged.append(self._buffer[: self._world["log_rows"]].copy())
                self._world["log_rows"] = 0
        self.now_ms = until_ms

    def set_fence(self, fence: Fence) -> None:
        """Move the fence now. What attracts the herd stays where it was.

        A cow that it finds outside has made no true breach, but is brought back like one that has.
        """
        if fence == self.fence:
            return
        self._world["pasture"] = new_pasture(fence)
        self.fence = fence
        truth = self.cows["truth"]
        shut_out = (fence.distance_m(*self.positions_m().T) < 0) & ~truth["escaped"]
        truth["outside_since_ms"][shut_out & ~truth["outside"]] = self.now_ms
        truth["outside"][shut_out] = truth["escaped"][shut_out] = True
        truth["bring_back_ms"][shut_out] = self.now_ms + self._world["return_after_ms"]
        truth["look_at_odometer_m"] = 0
        truth["look_ms"] = self.cows["new_fence_ms"] = self.cows["wake_ms"] = self.now_ms

    def positions_m(self) -> NDArray[np.float64]:
        """Return where each cow really is, as rows of (east, north)."""
        body = self.cows["body"]
        since_ms = self.now_ms - body["leg_start_ms"]
        x_m = body["x_m"] + body["east_m_per_ms"] * since_ms
        return np.column_stack([x_m, body["y_m"] + body["north_m_per_ms"] * since_ms])

    def outside_ms(self) -> NDArray[np.int64]:
        """Return how long each cow has really been outside the fence."""
        truth = self.cows["truth"]
        unfinished_ms = truth["outside"] * (self.now_ms - truth["outside_since_ms"])
        return np.asarray(truth["outside_ms"] + unfinished_ms)

    def walked_m(self) -> NDArray[np.float64]:
        """Return how far each cow has moved on her own legs."""
        body = self.cows["body"]
        since_ms = self.now_ms - body["leg_start_ms"]
        return np.asarray(body["odometer_m"] + body["speed_m_per_ms"] * since_ms)

    def p_by_bursts(self) -> NDArray[np.float64]:
        """Return p(n), to more than `LOOKAHEAD_BURSTS` beyond what any cow has heard."""
        known, needed = len(self._p_by_bursts), self.cows["bursts_heard"].max() + LOOKAHEAD_BURSTS
        if known <= needed:
            more = tabulate(self.curve, known, needed + LOOKAHEAD_BURSTS)
            self._p_by_bursts = np.append(self._p_by_bursts, more)
        return self._p_by_bursts

    def log_rows(self) -> Records:
        """Return all that has been recorded, with the end of each track so far."""
        ends = np.zeros(len(self.cows) if "tracks" in self.recorded else 0, log.ROW)
        if len(ends):
            ends["time_ms"], ends["happened"] = self.now_ms, log.LEG
            ends["animal"] = self.cows["animal"]
            ends["x_m"], ends["y_m"] = self.positions_m().T
            ends = ends[self.cows["body"]["leg_start_ms"] < self.now_ms]
        return np.concatenate([*self._logged, ends]) if self._logged else ends


@functools.lru_cache(maxsize=8)  # a sweep asks again for every seed
def _world(
    herd: HerdModel, pull: float, gps: GpsModel, accelerometer: AccelerometerModel, fence: Fence
) -> Record:
    return_after_ms = min(1000 * herd.return_after_s, NEVER_MS)
    return new_record(
        engine.WORLD,
        gait=new_gait(herd, pull, fence),
        pasture=new_pasture(fence),
        sky=new_sky(gps),
        classifier=new_classifier(accelerometer),
        return_after_ms=round(return_after_ms),
    )


def advance(herd: Herd, until_s: float) -> None:
    """Bring every cow of a herd to a common time, in seconds since the run began."""
    herd.advance(until_s)
