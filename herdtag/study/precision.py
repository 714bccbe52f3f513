"""Give each setting of a sweep seeds until its rate is known well enough, or no longer matters.

Seeds are given in rounds, and what a round runs depends only on the outcomes before it. A sweep
therefore resumes by replay, and gives the same dataset on any workers.
"""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, cast

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from herdtag.errors import InputError, Option
from herdtag.study import draws
from herdtag.study.intervals import (
    UNSEEN_CLUSTER,
    Interval,
    lifetime_interval,
    rate_interval,
    rate_interval_with_floor,
)
from herdtag.study.journal import RunResult
from herdtag.study.overrides import MAX_RUNS, Values, split_override
from herdtag.study.plan import Plan, check_size, plan_request
from herdtag.study.request import FLOOR, PRECISION, SEED, Request
from herdtag.study.results import coordinates_of
from herdtag.study.summary import (
    MASS,
    describe_seeds,
    front_keys_of_sweep,
    group_rows,
    settings_table,
    swept_keys,
)
from herdtag.study.task import Task

DEFAULT_FLOOR = 0.01
MAX_SEEDS = 1000  # unless they are listed
# An interval that is looked at early or often stops when it is narrow by luck, and covers less.
FIRST_SEEDS = 8
_GROWTH = (1.25, 2.0)  # the least and the most by which a round multiplies a setting's seeds
# Two rates that are each within the precision can still be in the wrong order for the front.
_FINER_IF_CONTESTED = 5

_Array = NDArray[np.float64]


class Precision(NamedTuple):
    """When a rate is known well enough."""

    share: float
    """How far either end of its interval may lie from the estimate, as a share of that."""
    floor: float = DEFAULT_FLOOR
    """A rate whose whole interval is under this needs no more seeds."""

    @classmethod
    def parse(cls, share: str, floor: str | None) -> "Precision":
        """Read a share such as "10%" or "0.1", and a floor."""
        number = _to_float(share.removesuffix("%")) / (100 if share.endswith("%") else 1)
        if not 0 < number < 1:
            raise InputError(
                Option(PRECISION, share),
                " is not valid: give over 0 and under 100%, as 10% or 0.1.",
            )
        rate = DEFAULT_FLOOR if floor is None else _to_float(floor)
        if not 0 <= rate < math.inf:
            raise InputError(
                Option(FLOOR, floor), " is not valid: give a rate of 0 or more, such as 0.01."
            )
        return cls(number, rate)

    @np.errstate(invalid="ignore", divide="ignore")
    def shortfall(self, rates: _Array, exposures: _Array) -> _Array:
        """Return about how many times its seeds each rate needs: 1 or less if it has enough."""
        estimate, low, high = rate_interval(rates, exposures)
        width = np.maximum(high - estimate, estimate - low)
        for_share = (width / (self.share * estimate)) ** 2
        high = rate_interval(rates, exposures, UNSEEN_CLUSTER).high
        for_floor = ((high - estimate) / np.maximum(self.floor - estimate, 0)) ** 2
        return np.asarray(np.minimum(for_share, for_floor))

    def annotate(self, dataset: xr.Dataset, task: Task) -> xr.Dataset:
        """Record in a dataset how its seeds were chosen."""
        under = f", was under {self.floor:g}," if self.floor else ""
        note = (
            f" Each setting took seeds until its breach rate was known to ±{100 * self.share:g}%"
            f"{under} or was clearly off the front, or none were left, and close rivals took more: "
            f"{describe_seeds(dataset)}."
        )
        if draws.DRAW in dataset.coords:
            note += " The fit's uncertainty comes on top, since no seeds narrow it."
        rate, _ = _find_goals(task)
        dataset = dataset.assign({rate: dataset[rate].assign_attrs({FLOOR: self.floor})})
        return dataset.assign_attrs({PRECISION: self.share, "caption": dataset.caption + note})


def plan_with_precision(request: Request) -> tuple[Plan, Precision | None]:
    """Plan a sweep. If it asks for a precision, the plan holds every seed that it may use."""
    if PRECISION not in request.options:
        request.refuse_options([FLOOR], "give ", Option(PRECISION), " too.")
        return plan_request(request), None
    precision = Precision.parse(request.options.pop(PRECISION), request.options.pop(FLOOR, None))
    _find_goals(request.task)
    plan = plan_request(request)
    _group_by_front(plan)

    # Seeds limit a precision only if they were given with it. A saved sweep's were chosen without.
    typed = {key for key, text in map(split_override, request.overrides) if text}
    if request.seeds and (SEED in typed or PRECISION not in typed):
        if len(plan.seeds) < 2:
            raise InputError(
                Option(PRECISION),
                " needs more than one seed. Leave out seed, or list the most to "
                "use: 'seed=range(0,200)'.",
            )
        return plan, precision
    check_size(len(plan.points), FIRST_SEEDS)
    first = plan.seeds[0] if request.seeds or SEED in request.saved_keys else 0
    count = min(MAX_SEEDS, MAX_RUNS // len(plan.points))
    request.typed[SEED] = text = f"range({first},{first + count})"
    others = [each for each in plan.overrides if split_override(each)[0] != SEED]
    seeds = cast(Values, request.parse(SEED, text)).items
    return dataclasses.replace(plan, seeds=seeds, overrides=[*others, f"{SEED}={text}"]), precision


def _find_goals(task: Task) -> tuple[str, str]:
    """Return the rate that a task's front lowers and the life that it lengthens."""
    goals = {each.goal: name for name, each in task.outcomes.items()}
    if not {"min", "max"} <= goals.keys() or not task.outcomes[goals["min"]].exposure:
        raise InputError(
            Option(PRECISION), " is that of a breach rate, which this task lacks. List the seeds."
        )
    return goals["min"], goals["max"]


def _group_by_front(plan: Plan) -> list[NDArray[np.intp]]:
    """Return the points that compete for each front."""
    shape = [len(values) for values in plan.axes.values()]
    grid = xr.Dataset({"point": ([*plan.axes], np.zeros(shape))}, coordinates_of(plan))
    for key in swept_keys(grid, "draw"):
        raise InputError(
            Option(PRECISION),
            f" cannot pool a list of {key}. Leave that key out, and each seed takes its own draw.",
        )
    groups = group_rows(settings_table(grid), front_keys_of_sweep(grid))
    return [rows.index.to_numpy() for _, rows in groups]


class SeedAllocator:
    """Decides which of a plan's runs to make, from the outcomes of those that it asked for."""

    def __init__(self, plan: Plan, precision: Precision) -> None:
        self.rounds = 0
        self.counts = np.zeros(len(plan.points), int)
        """How many of the plan's seeds each point has been given."""
        self.errors: dict[tuple[int, int], str] = {}
        """Why runs failed, by their point and the place of their seed."""
        self._precision, self._max_seeds = precision, len(plan.seeds)
        self._fronts = _group_by_front(plan)
        rate, life = _find_goals(plan.task)
        self._names = (rate, plan.task.outcomes[rate].exposure, life, MASS)
        self._values = np.full((len(self._names), len(plan.points), len(plan.seeds)), np.nan)

    def add(self, batch: Iterable[RunResult]) -> None:
        """Take runs that were asked for."""
        for run, outcomes, error in batch:
            point, place = divmod(run, self._max_seeds)
            if outcomes is None:
                self.errors[point, place] = error
            else:
                self._values[:, point, place] = [outcomes.get(name, 0) for name in self._names]

    def next_round(self) -> list[int]:
        """Return the numbers of the runs to make next, or none if it knows enough."""
        wanted = np.full_like(self.counts, FIRST_SEEDS)
        if self.rounds:
            for_rate, for_place = map(self._grown, self._shortfalls())
            # A true tie is never settled, so it gets no more than equal seeds would give it.
            wanted = np.maximum(for_rate, np.minimum(for_place, for_rate.max()))
        before, self.counts = self.counts, np.minimum(wanted, self._max_seeds).astype(int)
        self.rounds += 1
        return [
            point * self._max_seeds + place
            for point, places in enumerate(map(range, before, self.counts))
            for place in places
        ]

    def warnings(self) -> list[str]:
        """Say if the seeds ran out."""
        if not (short := np.count_nonzero(self._shortfalls()[0] > 1)):
            return []
        return [
            f"After all {self._max_seeds:,} seeds, {short:,} of {len(self.counts):,} settings are "
            f"short of ±{100 * self._precision.share:g}%. Give more seeds, cows or days, or a "
            f"higher floor than {self._precision.floor:g}. A rate counts as under that only if it "
            f"would be with breaches coming {UNSEEN_CLUSTER:g} at a time."
        ]

    def _shortfalls(self) -> tuple[_Array, _Array]:
        """Return each point's shortfall for the precision, and for its place on the front.

        Every setting is judged afresh, so one that seemed beaten goes on if it no longer does.
        """
        rates, exposures, lives, masses = self._values[..., : self.counts.max()]
        rate = rate_interval_with_floor(rates, exposures, self._precision.floor)
        life, mass = lifetime_interval(lives), np.fmax.reduce(masses, -1)
        is_open, is_contested = _judge_fronts(rate, life, mass, self._fronts)
        finer = self._precision._replace(share=self._precision.share / _FINER_IF_CONTESTED)
        return (
            np.where(is_open, self._precision.shortfall(rates, exposures), 0),
            np.where(is_contested, finer.shortfall(rates, exposures), 0),
        )

    def _grown(self, shortfall: _Array) -> _Array:
        return np.asarray(
            np.ceil(self.counts * np.where(shortfall > 1, shortfall.clip(*_GROWTH), 1))
        )


def _judge_fronts(
    rate: Interval, life: Interval, mass: _Array, fronts: Sequence[NDArray[np.intp]]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Mark the settings that none surely beats, and those of them of which one may beat another."""
    is_endless = np.isposinf(life.low)

    def beat(rivals: NDArray[np.intp], point: int, surely: bool) -> NDArray[np.bool_]:
        if surely:
            has_fewer = rate.high[rivals] < rate.low[point]
            lasts_longer = life.low[rivals] > life.high[point]
        else:
            has_fewer = rate.low[rivals] <= rate.high[point]
            lasts_longer = life.high[rivals] >= life.low[point]
        if is_endless[point]:
            lasts_longer = is_endless[rivals] & (mass[rivals] <= mass[point] + 1e-9)
        return np.asarray(has_fewer & lasts_longer & (rivals != point))

    is_open = ~np.isnan(rate.estimate)  # where every run failed, more would too
    is_contested = np.zeros_like(is_open)
    for front in fronts:
        for point in front:
            is_open[point] &= not beat(front, point, surely=True).any()
        for point in (left := front[is_open[front]]):
            if len(threats := left[beat(left, point, surely=False)]):
                is_contested[[point, *threats]] = True
    return is_open, is_contested


def _to_float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
