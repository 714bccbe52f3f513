"""Search for the Pareto front of a task's two goals with NSGA-II, and score it on fresh seeds."""

import json
import math
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.config import Config
from pymoo.core.evaluator import Evaluator
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM
from pymoo.problems.static import StaticProblem

from herdtag.console import progress_bar
from herdtag.study import fronts
from herdtag.study.execution import JOURNAL_NAME
from herdtag.study.fronts import CEILING, HOLDS, POINT, VIOLATION
from herdtag.study.journal import Journal, RunResult, open_journal
from herdtag.study.overrides import sample_unit_cube
from herdtag.study.plan import combinations, find_limit_error, plan_grid
from herdtag.study.request import SEED, Choice, Request
from herdtag.study.results import FAILED, STUDY, ResultCollector
from herdtag.study.runner import Workers, make_runs
from herdtag.study.search_plan import MAX_POINTS, POPULATION, Front, Search
from herdtag.study.summary import pareto_mask
from herdtag.words import counted

Config.warnings["not_compiled"] = False  # it would print on standard output

_MAX_STALLED_GENERATIONS = 20  # with nothing new: a few whole-number keys are soon exhausted
_SHARE_FOR_WHOLE_FRONT = 0.6
_RUNNERS_UP = 3
_PENALTY = 1e9  # the cost and violation of a setting that cannot be run

_Array = NDArray[np.float64]


class SearchResult(NamedTuple):
    """What a search gives."""

    dataset: xr.Dataset
    """The points of each front, in every world, on the fresh seeds."""
    choices: list[Choice]
    """The levers of each point."""
    tried: pd.DataFrame
    """Every setting that was run, with its scores on the search's own seeds."""
    runs: int
    reused: int
    failed: int


class CandidateEvaluator:
    """Runs the settings that a search proposes, reusing its journal, and counts the runs."""

    def __init__(self, search: Search, journal: Journal, workers: Workers) -> None:
        self.search, self._journal, self._workers = search, journal, workers
        self.reused = 0
        self._has_failed: dict[int, bool] = {}

    @property
    def runs(self) -> int:
        """How many different runs it has been asked for."""
        return len(self._has_failed)

    @property
    def failed(self) -> int:
        """How many of them failed."""
        return sum(self._has_failed.values())

    def evaluate(
        self,
        choices: Sequence[Choice],
        seeds: list[int],
        advance: Callable[[int], None] = lambda runs: None,
        request: Request | None = None,
    ) -> xr.Dataset:
        """Return the outcomes of these settings in every world, under the search's own request."""
        dims = {POINT: list(choices), **self.search.worlds}
        plan = plan_grid(request or self.search.request, dims, seeds)
        # Runs are keyed by their settings and seed, not their order: a resumed search may take
        # another path, if a run that failed now succeeds.
        ids = list(map(plan.run_id, range(plan.runs)))
        stored = [self._journal.outcomes_of(each) for each in ids]
        missing = [run for run, outcomes in enumerate(stored) if outcomes is None]

        collected = ResultCollector(plan)
        collected.add(RunResult(run, outcomes) for run, outcomes in enumerate(stored) if outcomes)
        advance(plan.runs - len(missing))
        for batch in make_runs(plan, missing, self._workers):
            self._journal.add([each._replace(run=ids[each.run]) for each in batch])
            collected.add(batch)
            advance(len(batch))
        found = {each for each, outcomes in zip(ids, stored, strict=True) if outcomes}
        self.reused += sum(each not in self._has_failed for each in found)
        self._has_failed.update(zip(ids, (~collected.succeeded).tolist(), strict=True))
        return collected.dataset()


class Archive:
    """The settings that one front has tried, and their scores."""

    def __init__(
        self, evaluator: CandidateEvaluator, front: Front, advance: Callable[[int], None]
    ) -> None:
        self._evaluator, self.front, self._advance = evaluator, front, advance
        self.ceiling = math.inf
        """During selection, a setting whose first goal is above this counts as breaking a limit."""
        self.choices: list[Choice] = []
        self.costs = np.empty((0, 2))
        self.violations = np.empty(0)
        self._first_goal = np.empty(0)
        self._row_of: dict[tuple[Any, ...], int] = {}
        self._tables: list[pd.DataFrame] = []

    def score(self, unit_points: _Array) -> tuple[_Array, _Array]:
        """Return the costs and violations at points of the unit cube, running those that are new.

        A setting that breaks a joint limit, or that the budget has no room for, gets a penalty.
        """
        search = self._evaluator.search
        choices = {tuple(choice.values()): choice for choice in map(self.front.at, unit_points)}
        new = [
            choice
            for values, choice in choices.items()
            if values not in self._row_of
            and not find_limit_error(search.request, choice, search.worlds)
        ]
        if new := new[: search.budget - len(self.choices)]:
            self._add(new, self._evaluator.evaluate(new, search.seeds, self._advance))
        rows = [self._row_of.get(tuple(self.front.at(each).values()), -1) for each in unit_points]
        costs = np.vstack([self.costs, [_PENALTY] * 2])
        return costs[rows], np.append(self._violations_with_ceiling(), _PENALTY)[rows]

    def fittest(self) -> _Array:
        """Return a generation of those best on the second goal, among the least violating."""
        rows = np.lexsort((*self.costs.T, self._violations_with_ceiling()))[:POPULATION]
        spans = self.front.spans.items()
        return np.array(
            [[span.to_unit(self.choices[row][key]) for key, span in spans] for row in rows]
        )

    def best(self) -> list[Choice]:
        """Return the front, thinned evenly, or if nothing holds the limits, what comes nearest."""
        if not (holding := np.flatnonzero(self.violations == 0)).size:
            return [self.choices[int(self.violations.argmin())]]
        costs, first = np.unique(self.costs[holding], axis=0, return_index=True)
        front = np.flatnonzero(pareto_mask(costs))
        places = np.linspace(0, len(front) - 1, min(len(front), MAX_POINTS - _RUNNERS_UP))
        # Rare events hardly rank the settings at the safe end, so its runners-up are kept too.
        kept = np.union1d(
            front[places.round().astype(int)], np.arange(len(costs))[: 1 + _RUNNERS_UP]
        )
        return [self.choices[row] for row in holding[first][kept]]

    def table(self) -> pd.DataFrame:
        """Return every setting and its scores, in the order tried."""
        scores = pd.concat(self._tables, ignore_index=True).drop(columns=VIOLATION)
        return pd.concat([pd.DataFrame(self.choices), scores], axis="columns")

    def _violations_with_ceiling(self) -> _Array:
        return self.violations + np.fmax(self._first_goal / self.ceiling - 1, 0)

    def _add(self, choices: list[Choice], dataset: xr.Dataset) -> None:
        table = fronts.score_points(dataset, self._evaluator.search.limits)
        failed = pd.DataFrame(dataset[FAILED].values.reshape(len(choices), -1)).any(axis=1)
        table[HOLDS] &= ~failed
        goals = fronts.goals_of(dataset)
        costs = fronts.costs_of(_with_log_rates(table, dataset), goals)
        for row, choice in enumerate(choices, len(self.choices)):
            self._row_of[tuple(choice.values())] = row
        self.choices += choices
        self.costs = np.vstack(
            [self.costs, np.nan_to_num(costs, nan=_PENALTY).clip(-_PENALTY, _PENALTY)]
        )
        self.violations = np.append(
            self.violations, np.fmin(table[VIOLATION].mask(failed), _PENALTY)
        )
        self._first_goal = np.append(self._first_goal, table[next(iter(goals))])
        self._tables.append(table)


FinalStage: TypeAlias = Callable[
    [CandidateEvaluator, list[Archive]], tuple[list[Choice], xr.Dataset]
]
"""Chooses the points to report from what each front tried, and runs them on the fresh seeds."""


def score_fronts(
    evaluator: CandidateEvaluator, archives: list[Archive]
) -> tuple[list[Choice], xr.Dataset]:
    """Run the best points of every front on the fresh seeds: the usual `FinalStage`."""
    search = evaluator.search
    choices = [choice for archive in archives for choice in archive.best()]
    total = len(choices) * search.world_count * len(search.fresh_seeds)
    with progress_bar("Fresh seeds", total) as advance:
        return choices, evaluator.evaluate(choices, search.fresh_seeds, advance)


def find_fronts(
    search: Search, folder: Path | None, workers: Workers, final_stage: FinalStage = score_fronts
) -> SearchResult:
    """Search, and score each front again: on its own seeds, the luckiest settings look best."""
    with open_journal(folder / JOURNAL_NAME if folder else None, search.identity) as journal:
        evaluator = CandidateEvaluator(search, journal, workers)
        total = len(search.fronts) * search.budget * search.world_count * len(search.seeds)
        with progress_bar("Searching", total) as advance:
            archives = [search_front(evaluator, front, advance) for front in search.fronts]
        choices, dataset = final_stage(evaluator, archives)

    warnings = json.loads(dataset.attrs["warnings"])
    if failed_searching := evaluator.failed - int(dataset[FAILED].sum()):
        warnings.insert(
            0,
            f"{counted(failed_searching, 'run')} failed in the search, ruling out those settings.",
        )
    tried = pd.concat([archive.table() for archive in archives], ignore_index=True)
    dataset.attrs |= {
        STUDY: "optimize",
        **search.identity._asdict(),
        "where": dataset.attrs.get("where", json.dumps(list(map(str, search.limits)))),
        "fronts": json.dumps(list(search.fronts[0].choice)),
        "tried": len(tried),
        "warnings": json.dumps(warnings),
    }
    if search.ceiling is not None:
        dataset.attrs[CEILING] = search.ceiling
    return SearchResult(dataset, choices, tried, evaluator.runs, evaluator.reused, evaluator.failed)


def search_front(
    evaluator: CandidateEvaluator, front: Front, advance: Callable[[int], None]
) -> Archive:
    """Spend one front's budget: on all of it, and then on the part under the ceiling, if any."""
    search, archive = evaluator.search, Archive(evaluator, front, advance)
    share = 1 if search.ceiling is None else _SHARE_FOR_WHOLE_FRONT
    _run_generations(
        archive, _first_generation(search, front), search.budget * share, search.optimizer_seed
    )
    if search.ceiling is not None:
        archive.ceiling = search.ceiling
        _run_generations(archive, archive.fittest(), search.budget, search.optimizer_seed)
    return archive


def _first_generation(search: Search, front: Front) -> _Array:
    """Return a Latin hypercube and the preset's own values, with at least one setting allowed."""
    unit_points = sample_unit_cube("lhs", POPULATION, len(front.spans), search.optimizer_seed)
    base = next(iter(combinations(search.worlds))) | front.choice
    if not find_limit_error(search.request, base, {}):
        own = {key: search.request.value(key, base) for key in front.spans}
        unit_points[0] = [span.to_unit(own[key] or 0) for key, span in front.spans.items()]
    if all(find_limit_error(search.request, front.at(each), search.worlds) for each in unit_points):
        unit_points[-1] = front.allowed
    return unit_points


def _run_generations(archive: Archive, first: _Array, until: float, seed: int) -> None:
    generations = _nsga2(first, POPULATION, seed)
    unit_points, stalled = next(generations), 0
    while (tried := len(archive.choices)) < until and stalled < _MAX_STALLED_GENERATIONS:
        unit_points = generations.send(archive.score(unit_points))
        stalled = 0 if len(archive.choices) > tried else stalled + 1


def _nsga2(
    first: _Array, population: int, seed: int
) -> Generator[_Array, tuple[_Array, _Array], None]:
    """Yield each generation, and be sent its two costs and its constraint violations."""
    problem = Problem(n_var=first.shape[1], n_obj=2, n_ieq_constr=1, xl=0.0, xu=1.0)
    # pymoo's own steps suit tens of thousands of evaluations. We have hundreds, so they are wider.
    algorithm = NSGA2(
        population, sampling=first, crossover=SBX(eta=3, prob=0.9), mutation=PM(eta=5)
    )
    algorithm.setup(problem, termination=NoTermination(), seed=seed)
    while (generation := algorithm.ask()) is not None:
        costs, violations = yield generation.get("X")
        Evaluator().eval(StaticProblem(problem, F=costs, G=violations[:, None]), generation)
        algorithm.tell(infills=generation)


def _with_log_rates(table: pd.DataFrame, dataset: xr.Dataset) -> pd.DataFrame:
    """Take the log of rates, so that points spread over their decades. No event counts as half."""
    exposures = {name: dataset[name].attrs.get("exposure") for name in fronts.goals_of(dataset)}
    logs = {
        name: np.log(table[name] + 0.5 / (float(dataset[exposure].max()) * dataset.sizes[SEED]))
        for name, exposure in exposures.items()
        if exposure
    }
    return table.assign(**logs)
