"""The state of one scenario's runs for several seeds, in arrays with a row for each run.

Python then works once for a batch and not once for each run, so threads seldom wait for the GIL.
A `Herd` is a batch of one.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Records, copies
from herdtag.sim import engine, log, schedule, social_herd
from herdtag.sim.chances import Chances
from herdtag.sim.clock import DAY_MS
from herdtag.sim.land.farm import Farm
from herdtag.sim.land.moves import init_grazers
from herdtag.sim.land.records import NO_TABLES, Tables
from herdtag.sim.land.tables import new_land, new_tables
from herdtag.sim.scenario import Scenario
from herdtag.sim.templates import new_cow, new_world
from herdtag.sim.weather import Weather
from herdtag.tag.fence import Fence
from herdtag.tag.interface import Controller
from herdtag.tag.standard import standard


class Part(NamedTuple):
    """Neighbouring runs that share their tables, and so one call of the engine."""

    runs: slice
    chances: Chances
    tables: Tables


class Batch:
    """A run of `scenario` for each of `seeds`, whose cows respond by that seed's `chances`."""

    def __init__(
        self,
        scenario: Scenario,
        fence: Fence,
        weather: Weather | None,
        farm: Farm | None,
        controller: Controller,
        seeds: Sequence[int],
        chances: Sequence[Chances],
    ) -> None:
        self.scenario, self.fence, self.farm, self.controller = scenario, fence, farm, controller
        self.now_ms = 0
        self.usable_ms: Counter[float] = Counter()
        """The cows' time, by the usable share of their fence. A farm has its timeline instead."""

        runs, cows = len(seeds), scenario.cows
        models = scenario.herd, scenario.pull, scenario.gps, scenario.accelerometer
        hardware = scenario.controller, scenario.power, scenario.radio
        self.worlds = copies(new_world(*models, *hardware, fence, cows), runs)
        cow = new_cow(scenario.controller, scenario.response.bursts_heard)
        self.cows = copies(cow, runs * cows).reshape(runs, cows)
        self.mates = _stack([social_herd.new_clique_members(scenario.herd, cows, n) for n in seeds])
        cliques = social_herd.count_cliques(scenario.herd, cows)
        self.cliques = np.zeros((runs, cliques), social_herd.CLIQUE)
        self.days = _stack([scenario.draw_days(weather, seed) for seed in seeds])
        self.daily = np.zeros((runs, 0), schedule.DAILY)
        self.log_buffer = np.empty(1, log.ROW)

        if farm:  # each run has its own grass
            self.parts = [self._new_farm_part(farm, *each) for each in enumerate(chances)]
        else:
            self.shapes = fence.geometry.base  # an array that holds it alone
            self.parts = list(_split_by_response(chances))
        self._place_cows(np.array(seeds, np.int64))

    def _new_farm_part(self, farm: Farm, run: int, chances: Chances) -> Part:
        self.shapes, tables = new_tables(farm, self.scenario, self.days[run])
        self.worlds[run]["land"] = new_land(farm, self.scenario)
        self.worlds[run]["pasture"] = tables.stages[0]["pasture"]
        return Part(slice(run, run + 1), chances, tables)

    def _place_cows(self, seeds: NDArray[np.int64]) -> None:
        area = self.shapes[self.parts[0].tables.stages[0]["area"] if self.farm else 0]
        animal_sd = np.empty(len(seeds))
        for runs, chances, _ in self.parts:
            animal_sd[runs] = chances.response.animal_sd
            self.worlds["recovery"][runs] = chances.recovery
        engine.init_herds(self.cows, self.worlds, area, self.days, seeds, animal_sd)
        for run, part in enumerate(self.parts if self.farm else ()):
            init_grazers(self.cows[run], self.worlds[run]["land"], part.tables, seeds[run])
        for run, seed in enumerate(seeds if self.mates.size else ()):
            herd = (self.cows[run], self.mates[run], self.cliques[run])
            social_herd.init_cliques(*herd, self.worlds[run], area, seed)

    def advance(self, until_s: float) -> None:
        """Bring every cow of every run to a common time."""
        until_ms = round(1000 * until_s)
        self.add_days(until_ms)
        for part in self.parts:
            state = (part, self.cows[part.runs], self.shapes, self.controller)
            while not engine.advance_herds(*self.engine_arguments(*state, until_ms)):
                pass  # the table of chances grows each time
        self.count_usable(self.fence, self.scenario.cows * (until_ms - self.now_ms))
        self.now_ms = until_ms

    def add_days(self, until_ms: int) -> None:
        """Make room in `daily` for each day up to some time."""
        runs, known = self.daily.shape
        if (needed := max(1, math.ceil(until_ms / DAY_MS))) > known:
            before, self.daily = self.daily, np.zeros((runs, needed), schedule.DAILY)
            self.daily[:, :known] = before

    def engine_arguments(
        self, part: Part, cows: Records, shapes: Records, controller: Controller, until_ms: int
    ) -> tuple[Any, ...]:
        """Return what `engine.advance_herds` needs for some cows of a part."""
        runs, chances, tables = part
        self.worlds["is_standard"][runs] = controller is standard
        herds = cows, self.mates[runs], self.cliques[runs], self.worlds[runs]
        p_tables = chances.p_by_bursts(cows["bursts_heard"]), chances.p_by_fraction
        days = self.days[runs], self.daily[runs]
        return *herds, *days, shapes, tables, controller, *p_tables, self.log_buffer, until_ms

    def count_usable(self, fence: Fence | None, cow_ms: int) -> None:
        """Add time that cows have spent under a fence to `usable_fraction`."""
        if not self.farm:
            share = fence.usable_fraction(self.scenario.controller.warning_m) if fence else 1.0
            self.usable_ms[share] += cow_ms

    @property
    def usable_fraction(self) -> float:
        """The share of the fenced ground outside the warning zone, averaged over cows and time."""
        if self.farm:
            warning_m = self.scenario.controller.warning_m
            times = zip(self.farm.stages, self.farm.stage_shares(self.now_ms / 1000), strict=True)
            return float(sum(stage.usable_fraction(warning_m) * share for stage, share in times))
        total_ms = self.usable_ms.total()
        return sum(share * (ms / total_ms) for share, ms in self.usable_ms.items())

    def outside_ms(self) -> NDArray[np.int64]:
        """Return how long each cow has really been outside the fence."""
        truth = self.cows["truth"]
        unfinished_ms = truth["outside"] * (self.now_ms - truth["outside_since_ms"])
        return np.asarray(truth["outside_ms"] + unfinished_ms)

    def flat_ms(self) -> NDArray[np.int64]:
        """Return how long each tag has been without charge."""
        battery = self.cows["battery"]
        unfinished_ms = battery["is_flat"] * (self.now_ms - battery["flat_since_ms"])
        return np.asarray(battery["flat_ms"] + unfinished_ms)

    def walked_m(self) -> NDArray[np.float64]:
        """Return how far each cow has walked, leaving out being brought back."""
        body = self.cows["body"]
        since_ms = self.now_ms - body["leg_start_ms"]
        return np.asarray(body["odometer_m"] + body["speed_m_per_ms"] * since_ms)


def _split_by_response(chances: Sequence[Chances]) -> Iterator[Part]:
    start = 0
    for shared, same in itertools.groupby(chances):
        stop = start + len(list(same))
        yield Part(slice(start, stop), shared, NO_TABLES)
        start = stop


def _stack(rows: Sequence[Records]) -> Records:
    """Like `np.stack`, which is far slower with records."""
    joined = bytearray().join(row.tobytes() for row in rows)
    return np.frombuffer(joined, rows[0].dtype).reshape(len(rows), len(rows[0]))
