"""A herd in a paddock, which can be advanced in slices and given new fences between them."""

import itertools
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError, did_you_mean
from herdtag.jit import Record, Records
from herdtag.sim import conditions, engine, log
from herdtag.sim.batch import Batch
from herdtag.sim.chances import Chances
from herdtag.sim.clock import DAY_MS, NEVER_MS
from herdtag.sim.land.farm import Farm
from herdtag.sim.land.records import NO_TABLES
from herdtag.sim.movement import new_pasture
from herdtag.sim.response import Curve
from herdtag.sim.scenario import MAX_DAYS, Scenario
from herdtag.sim.weather import Weather
from herdtag.tag.controllers import load_controller
from herdtag.tag.fence import NO_FENCE, Fence
from herdtag.tag.interface import Controller

MAX_TRACKED_COW_DAYS = 2000  # a cow-day of tracks and fixes takes about 0.5 MB
_LOG_BUFFER_ROWS = 1 << 16


class _Enclosure(NamedTuple):
    """What holds some of the herd."""

    fence: Fence | None
    brings_back: bool


class Herd:
    """The whole state of a run.

    Parameters
    ----------
    scenario
        Every setting of the run.
    fence, curve, controller
        A fence, a function p(n) and a controller's function, in place of the scenario's own.
        Cows recover along that function as the scenario's response says.
    record
        The tables to keep, of `tracks`, `events`, `fixes`, `motions` and `uplinks`.
    weather, farm
        The site's weather, and the land with its grazing plan, if they have been read already.
    own_uplinks
        Whether the caller sends the tags' frames through `sim.link`, and the simulator none.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        fence: Fence | None = None,
        curve: Curve | None = None,
        controller: Controller | None = None,
        record: Collection[str] = (),
        weather: Weather | None = None,
        farm: Farm | None = None,
        own_uplinks: bool = False,
    ) -> None:
        for table in set(record) - set(log.TABLE_BITS):
            raise InputError(f"Cannot record {table!r}. {did_you_mean(table, log.TABLE_BITS)}")
        if (
            set(record) - {"events", "uplinks"}
            and scenario.cows * scenario.days > MAX_TRACKED_COW_DAYS
        ):
            raise InputError(
                f"Tracks and fixes are kept for at most {MAX_TRACKED_COW_DAYS:,} cow-days. Use "
                "fewer cows or days."
            )
        self.farm = farm = farm or scenario.load_farm(fence)
        self.scenario = scenario = scenario.starting_with(farm)
        self.fence = farm.fence if farm else fence or scenario.fence.load()
        self.chances = Chances(scenario.response, curve)
        self.curve = self.chances.curve
        self.controller = load_controller(scenario.controller, controller)
        self.recorded = frozenset(record)
        self.batch = Batch(
            scenario, self.fence, weather, farm, self.controller, [scenario.seed], [self.chances]
        )
        self.days = self.batch.days[0]
        """The weather of each day from the start, which repeats."""
        self.tables = self.batch.parts[0].tables
        """The arrays of the land, which are empty with no farm."""
        if own_uplinks:
            self.world["queue"]["is_on"] = False
            self.cows["queue"]["due_ms"] = NEVER_MS
        self._return_after_ms = int(self.world["return_after_ms"])
        self._logged: list[Records] = []
        for table in record:
            self.watch(log.TABLE_BITS[table])

        enclosure = _Enclosure(self.fence, brings_back=True)
        self._enclosures = [enclosure] * scenario.cows
        self._groups = [(enclosure, slice(None))]  # neighbours in `cows` who share a enclosure
        self._pastures = {enclosure: self.world["pasture"].copy()}

    @property
    def now_ms(self) -> int:
        """The time to which every cow has come."""
        return self.batch.now_ms

    @property
    def cows(self) -> Records:
        """A record for each cow and its tag."""
        return self.batch.cows[0]

    @property
    def mates(self) -> Records:
        """Each cow's `clique`, `companion` and `ailment`. Empty unless the herd is social."""
        return self.batch.mates[0]

    @property
    def world(self) -> Record:
        """What the cows share."""
        return self.batch.worlds[0]

    def advance(self, until_s: float) -> None:
        """Bring every cow to a common time. How a run is sliced changes no result.

        Parameters
        ----------
        until_s
            Seconds since the run began.
        """
        if not self.now_ms - 0.5 <= 1000 * until_s <= MAX_DAYS * DAY_MS:
            raise InputError(
                f"Cannot advance to {until_s} s: give a time from the herd's present "
                f"{self.now_ms / 1000:g} s up to {MAX_DAYS:,} days."
            )
        batch, until_ms = self.batch, round(1000 * until_s)
        batch.add_days(until_ms)
        while len(self._groups) > 1 and (due_ms := self._next_common_ms()) <= until_ms:
            self._advance_groups(due_ms)
            herd = (self.cows, self.mates, batch.cliques[0], self.world)
            engine.run_schedule(*herd, NO_FENCE.base, NO_TABLES, self.days, batch.daily[0])
        self._advance_groups(until_ms)
        for (fence, _), group in self._groups:
            batch.count_usable(fence, len(self.cows[group]) * (until_ms - self.now_ms))
        batch.now_ms = until_ms

    @property
    def next_tick_ms(self) -> int:
        """When the cows of a social herd are next updated."""
        return int(self.world["social"]["tick_ms"])

    @property
    def heat(self) -> float:
        """How hot the day is for a social herd, from 0 to 1. It can be set."""
        return float(self.world["social"]["heat"])

    @heat.setter
    def heat(self, heat: float) -> None:
        if not 0 <= heat <= 1:
            raise InputError(f"heat={heat} is not valid: it must be from 0 to 1.")
        self.world["social"]["heat"] = heat

    def set_condition(self, animal: int, condition: str) -> None:
        """Give a cow of a social herd a condition, from now.

        Parameters
        ----------
        animal
            The cow's number, from 0.
        condition
            `ill`, `lame`, `oestrus` or `healthy`.
        """
        if not len(self.mates):
            raise InputError("Only a cow of a social herd can have a condition. Add herd=social.")
        if condition not in conditions.EFFECTS:
            hint = did_you_mean(condition, conditions.EFFECTS)
            raise InputError(f"There is no condition {condition!r}. {hint}")
        number = conditions.CONDITIONS.index(condition)
        self.mates["ailment"][animal] = (number, self.now_ms, *conditions.EFFECTS[condition])
        self.mates["severity"][animal] = self.cows["body"]["slowing"][animal] = 0

    def _run_engine(self, *arguments: Any) -> bool:
        return engine.advance_herds(*arguments)

    def _next_common_ms(self) -> int:
        return min(self.next_tick_ms, int(self.world["step_end_ms"]))

    def _advance_groups(self, until_ms: int) -> None:
        for enclosure, group in self._groups:
            self._advance_group(enclosure, self.cows[group], until_ms)

    def _advance_group(self, enclosure: _Enclosure, waiting: Records, until_ms: int) -> None:
        self.world["return_after_ms"] = self._return_after_ms if enclosure.brings_back else NEVER_MS
        if enclosure.brings_back:
            self.world["pasture"] = self._pastures[enclosure]
        if self.farm:
            shapes = self.batch.shapes
        else:  # a geometry's `base` is an array that holds it alone
            shapes = (enclosure.fence.geometry if enclosure.fence else NO_FENCE).base
        state, is_done = (self.batch.parts[0], waiting[None], shapes, self.controller), False
        while not is_done:
            is_done = self._run_engine(*self.batch.engine_arguments(*state, until_ms))
            if self.world["log_rows"]:
                self._logged.append(self.batch.log_buffer[: self.world["log_rows"]].copy())
                self.world["log_rows"] = 0

    def set_fence(
        self, fence: Fence | None, animal: int | None = None, *, bring_back: bool = True
    ) -> None:
        """Move or clear the fence now, for the herd or one cow. What attracts them stays put.

        A cow that it finds outside has made no true breach, but is brought back like one that has.

        Parameters
        ----------
        fence
            The new fence, or None for no fence.
        animal
            The number of the one cow that gets it. By default all do.
        bring_back
            Whether anyone fetches a cow that is outside.
        """
        if self.farm:
            raise InputError("This herd's fences follow its land and grazing keys. Drop those.")
        enclosure = _Enclosure(fence, bring_back and fence is not None)
        if fence and bring_back and enclosure not in self._pastures:
            self._pastures[enclosure] = new_pasture(fence)
        if fence and animal is None:
            self.fence = fence
        animals = range(len(self.cows)) if animal is None else [animal]
        moved = np.zeros(len(self.cows), bool)
        for each in animals:
            moved[each], self._enclosures[each] = self._enclosures[each] != enclosure, enclosure
        self._regroup()

        truth = self.cows["truth"]
        if not enclosure.brings_back:
            truth["bring_back_ms"][moved] = NEVER_MS
        if fence:
            outside = fence.distance_m(*self.positions_m().T) < 0
            shut_out = moved & outside & (truth["bring_back_ms"] >= NEVER_MS)
            truth["outside_since_ms"][shut_out & ~truth["outside"]] = self.now_ms
            truth["outside"][shut_out] = truth["escaped"][shut_out] = True
            truth["bring_back_ms"][shut_out & bring_back] = self.now_ms + self._return_after_ms
        truth["check_at_odometer_m"][moved] = 0
        for times_ms in (truth["check_ms"], self.cows["new_fence_ms"], self.cows["wake_ms"]):
            times_ms[moved] = self.now_ms

    def _regroup(self) -> None:
        self._groups, start = [], 0
        for enclosure, same in itertools.groupby(self._enclosures):
            stop = start + len(list(same))
            self._groups.append((enclosure, slice(start, stop)))
            start = stop
        self._pastures = {
            enclosure: self._pastures[enclosure]
            for enclosure, _ in self._groups
            if enclosure.brings_back
        }

    def fence_of(self, animal: int) -> Fence | None:
        """Return the fence that the tag of cow number `animal` holds, or None.

        Parameters
        ----------
        animal
            The cow's number, from 0.

        Returns
        -------
        Fence or None
            None if the tag has no fence.
        """
        return self._enclosures[animal].fence

    def watch(self, bits: int) -> None:
        """From now on, also log these events of `tag.events` and `sim.log`.

        Parameters
        ----------
        bits
            The events' flags, joined with `|`.
        """
        self.world["log_bits"] |= bits
        if len(self.batch.log_buffer) < _LOG_BUFFER_ROWS:
            self.batch.log_buffer = np.empty(_LOG_BUFFER_ROWS, log.ROW)

    def take_log(self) -> Records:
        """Return the rows logged since the last call, each cow's in order, and forget them.

        Returns
        -------
        numpy.ndarray
            A record for each row of the log.
        """
        logged, self._logged = self._logged, []
        if len(logged) == 1:
            return logged[0]
        return np.concatenate(logged) if logged else np.empty(0, log.ROW)

    def positions_m(self) -> NDArray[np.float64]:
        """Return where each cow really is, as rows of (east, north).

        Returns
        -------
        numpy.ndarray
            Of shape (cows, 2), in the fence's local metres.
        """
        body = self.cows["body"]
        since_ms = self.now_ms - body["leg_start_ms"]
        x_m = body["x_m"] + body["east_m_per_ms"] * since_ms
        return np.column_stack([x_m, body["y_m"] + body["north_m_per_ms"] * since_ms])

    def outside_ms(self) -> NDArray[np.int64]:
        """Return how long each cow has really been outside the fence.

        Returns
        -------
        numpy.ndarray
            Milliseconds so far, for each cow.
        """
        return np.asarray(self.batch.outside_ms()[0])

    @property
    def breaches_by_day(self) -> NDArray[np.int64]:
        """The herd's true breaches on each day so far."""
        return np.asarray(self.batch.daily["true_breaches"][0])

    def walked_m(self) -> NDArray[np.float64]:
        """Return how far each cow has walked, leaving out being brought back.

        Returns
        -------
        numpy.ndarray
            Metres so far, for each cow.
        """
        return np.asarray(self.batch.walked_m()[0])

    def p_by_bursts(self) -> NDArray[np.float64]:
        """Return p(n), to more than 1,000 bursts beyond what any cow has heard.

        Returns
        -------
        numpy.ndarray
            The chance of responding, indexed by the number of bursts heard.
        """
        return self.chances.p_by_bursts(self.cows["bursts_heard"])

    def log_rows(self) -> Records:
        """Return all that has been recorded, with the end of each track so far.

        Returns
        -------
        numpy.ndarray
            A record for each row of the log. `SimResult` gives them as tables.
        """
        ends = np.zeros(len(self.cows) if "tracks" in self.recorded else 0, log.ROW)
        if len(ends):
            ends["time_ms"], ends["happened"] = self.now_ms, log.LEG
            ends["animal"] = self.cows["animal"]
            ends["x_m"], ends["y_m"] = self.positions_m().T
            ends = ends[self.cows["body"]["leg_start_ms"] < self.now_ms]
        return np.concatenate([*self._logged, ends]) if self._logged else ends


def advance(herd: Herd, until_s: float) -> None:
    """Bring every cow of a herd to a common time.

    Parameters
    ----------
    herd
        The herd, which is changed in place.
    until_s
        Seconds since the run began.
    """
    herd.advance(until_s)
