"""Search for the Pareto front of a task's two goals, and score it again on fresh seeds."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from herdtag.console import progress_bar
from herdtag.study import fronts
from herdtag.study.evolution import evolve
from herdtag.study.execution import JOURNAL_NAME
from herdtag.study.fronts import CEILING, HOLDS, MISS
from herdtag.study.journal import open_journal
from herdtag.study.overrides import draw_shares
from herdtag.study.plan import broken_limit, combinations
from herdtag.study.request import SEED, Choice
from herdtag.study.results import FAILED, STUDY
from herdtag.study.runner import Workers
from herdtag.study.search_plan import MOST_POINTS, POPULATION, Front, Search
from herdtag.study.summary import pareto_mask
from herdtag.study.trying import Trier
from herdtag.words import counted

_MOST_IDLE_GENERATIONS = 20  # with nothing new: a few whole-number keys are soon exhausted
_SHARE_FOR_WHOLE_FRONT = 0.6
_SPARES = 3
_HOPELESS = 1e9

_Array = NDArray[np.float64]


class Found(NamedTuple):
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


class Archive:
    """The settings that one front has tried, and their scores."""

    def __init__(self, trier: Trier, front: Front, advance: Callable[[int], None]) -> None:
        self._trier, self._front, self._advance = trier, front, advance
        self.ceiling = math.inf
        """While breeding, a setting whose first goal is above this counts as missing a limit."""
        self.choices: list[Choice] = []
        self.costs = np.empty((0, 2))
        self.misses = np.empty(0)
        self._first_goal = np.empty(0)
        self._row_of: dict[tuple[Any, ...], int] = {}
        self._tables: list[pd.DataFrame] = []

    def score(self, shares: _Array) -> tuple[_Array, _Array]:
        """Return the costs and misses at points of the unit cube, running those that are new.

        A setting that breaks a joint limit, or that the budget has no room for, is hopeless.
        """
        search = self._trier.search
        choices = {tuple(choice.values()): choice for choice in map(self._front.at, shares)}
        new = [
            choice
            for values, choice in choices.items()
            if values not in self._row_of
            and not broken_limit(search.request, choice, search.worlds)
        ]
        if new := new[: search.budget - len(self.choices)]:
            self._add(new, self._trier.run(new, search.seeds, self._advance))
        rows = [self._row_of.get(tuple(self._front.at(each).values()), -1) for each in shares]
        costs = np.vstack([self.costs, [_HOPELESS] * 2])
        return costs[rows], np.append(self._misses_with_ceiling(), _HOPELESS)[rows]

    def fittest(self) -> _Array:
        """Return a generation of those best on the second goal, of all that miss the least."""
        rows = np.lexsort((self.costs[:, 1], self._misses_with_ceiling()))[:POPULATION]
        spans = self._front.spans.items()
        return np.array(
            [[span.share_of(self.choices[row][key]) for key, span in spans] for row in rows]
        )

    def best(self) -> list[Choice]:
        """Return the front, thinned evenly, or if nothing holds the limits, what comes nearest."""
        if not (holding := np.flatnonzero(self.misses == 0)).size:
            return [self.choices[int(self.misses.argmin())]]
        costs, first = np.unique(self.costs[holding], axis=0, return_index=True)
        front = np.flatnonzero(pareto_mask(costs))
        places = np.linspace(0, len(front) - 1, min(len(front), MOST_POINTS - _SPARES))
        # Rare events hardly rank the settings at the safe end, so its runners-up go through too.
        kept = np.union1d(front[places.round().astype(int)], np.arange(len(costs))[: 1 + _SPARES])
        return [self.choices[row] for row in holding[first][kept]]

    def table(self) -> pd.DataFrame:
        """Return every setting and its scores, in the order tried."""
        scores = pd.concat(self._tables, ignore_index=True).drop(columns=MISS)
        return pd.concat([pd.DataFrame(self.choices), scores], axis="columns")

    def _misses_with_ceiling(self) -> _Array:
        return self.misses + np.fmax(self._first_goal / self.ceiling - 1, 0)

    def _add(self, choices: list[Choice], dataset: xr.Dataset) -> None:
        table = fronts.score_points(dataset, self._trier.search.limits)
        failed = pd.DataFrame(dataset[FAILED].values.reshape(len(choices), -1)).any(axis=1)
        table[HOLDS] &= ~failed
        goals = fronts.goals_of(dataset)
        costs = fronts.costs_of(_on_even_scales(table, dataset), goals)
        for row, choice in enumerate(choices, len(self.choices)):
            self._row_of[tuple(choice.values())] = row
        self.choices += choices
        self.costs = np.vstack(
            [self.costs, np.nan_to_num(costs, nan=_HOPELESS).clip(-_HOPELESS, _HOPELESS)]
        )
        self.misses = np.append(self.misses, np.fmin(table[MISS].mask(failed), _HOPELESS))
        self._first_goal = np.append(self._first_goal, table[next(iter(goals))])
        self._tables.append(table)


def find_fronts(search: Search, folder: Path | None, workers: Workers) -> Found:
    """Search, and score each front again: on its own seeds, the luckiest settings look best."""
    worlds = math.prod(map(len, search.worlds.values()))
    with open_journal(folder / JOURNAL_NAME if folder else None, search.identity) as journal:
        trier = Trier(search, journal, workers)
        total = len(search.fronts) * search.budget * worlds * len(search.seeds)
        with progress_bar("Searching", total) as advance:
            archives = [explore(trier, front, advance) for front in search.fronts]
        choices = [choice for archive in archives for choice in archive.best()]
        with progress_bar(
            "Fresh seeds", len(choices) * worlds * len(search.fresh_seeds)
        ) as advance:
            dataset = trier.run(choices, search.fresh_seeds, advance)

    warnings = json.loads(dataset.attrs["warnings"])
    if failed_searching := trier.failed - int(dataset[FAILED].sum()):
        warnings.insert(
            0,
            f"{counted(failed_searching, 'run')} failed in the search, ruling out those settings.",
        )
    tried = pd.concat([archive.table() for archive in archives], ignore_index=True)
    dataset.attrs |= {
        STUDY: "optimize",
        **search.identity._asdict(),
        "where": json.dumps(list(map(str, search.limits))),
        "fronts": json.dumps(list(search.fronts[0].choice)),
        "tried": len(tried),
        "warnings": json.dumps(warnings),
    }
    if search.ceiling is not None:
        dataset.attrs[CEILING] = search.ceiling
    return Found(dataset, choices, tried, trier.runs, trier.reused, trier.failed)


def explore(trier: Trier, front: Front, advance: Callable[[int], None]) -> Archive:
    """Spend one front's budget: on all of it, and then on the part under the ceiling, if any."""
    search, archive = trier.search, Archive(trier, front, advance)
    share = 1 if search.ceiling is None else _SHARE_FOR_WHOLE_FRONT
    _breed(archive, _first_generation(search, front), search.budget * share, search.optimizer_seed)
    if search.ceiling is not None:
        archive.ceiling = search.ceiling
        _breed(archive, archive.fittest(), search.budget, search.optimizer_seed)
    return archive


def _first_generation(search: Search, front: Front) -> _Array:
    """Return a Latin hypercube and the preset's own values, with at least one setting allowed."""
    shares = draw_shares("lhs", POPULATION, len(front.spans), search.optimizer_seed)
    base = next(iter(combinations(search.worlds))) | front.choice
    if not broken_limit(search.request, base, {}):
        own = {key: search.request.value(key, base) for key in front.spans}
        shares[0] = [span.share_of(own[key] or 0) for key, span in front.spans.items()]
    if all(broken_limit(search.request, front.at(each), search.worlds) for each in shares):
        shares[-1] = front.allowed
    return shares


def _breed(archive: Archive, first: _Array, until: float, seed: int) -> None:
    generations = evolve(first, POPULATION, seed)
    shares, idle = next(generations), 0
    while (tried := len(archive.choices)) < until and idle < _MOST_IDLE_GENERATIONS:
        shares = generations.send(archive.score(shares))
        idle = 0 if len(archive.choices) > tried else idle + 1


def _on_even_scales(table: pd.DataFrame, dataset: xr.Dataset) -> pd.DataFrame:
    """Take the log of rates, so that points spread over their decades. No event counts as half."""
    exposures = {name: dataset[name].attrs.get("exposure") for name in fronts.goals_of(dataset)}
    logs = {
        name: np.log(table[name] + 0.5 / (float(dataset[exposure].max()) * dataset.sizes[SEED]))
        for name, exposure in exposures.items()
        if exposure
    }
    return table.assign(**logs)
