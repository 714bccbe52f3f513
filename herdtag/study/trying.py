"""Run the settings that a search proposes, reusing whatever its journal holds."""

import hashlib
from collections.abc import Callable, Sequence

import xarray as xr

from herdtag.study.fronts import POINT
from herdtag.study.journal import Finished, Journal
from herdtag.study.plan import plan_grid
from herdtag.study.request import Choice
from herdtag.study.results import FAILED, Gatherer
from herdtag.study.runner import Workers, make_runs
from herdtag.study.search_plan import Search


class Trier:
    """Makes a search's runs, and counts them."""

    def __init__(self, search: Search, journal: Journal, workers: Workers) -> None:
        self.search, self._journal, self._workers = search, journal, workers
        self.runs = self.reused = self.failed = 0

    def run(
        self, choices: Sequence[Choice], seeds: list[int], advance: Callable[[int], None]
    ) -> xr.Dataset:
        """Return the outcomes of these settings in every world."""
        plan = plan_grid(self.search.request, {POINT: list(choices), **self.search.worlds}, seeds)
        # Runs are filed by what they are, not by their turn: a resumed search may take another
        # path, if a run that failed now succeeds.
        settings = [plan.task.identify(setup) for setup in plan.setups]
        names = [_name(settings[point], seed) for point, seed in map(plan.locate, range(plan.runs))]
        stored = [self._journal.outcomes_of(name) for name in names]
        missing = [run for run, outcomes in enumerate(stored) if outcomes is None]

        gathered = Gatherer(plan)
        gathered.add(Finished(run, outcomes) for run, outcomes in enumerate(stored) if outcomes)
        advance(plan.runs - len(missing))
        for batch in make_runs(plan, missing, self._workers):
            self._journal.add([each._replace(run=names[each.run]) for each in batch])
            gathered.add(batch)
            advance(len(batch))
        dataset = gathered.dataset()
        self.runs += plan.runs
        self.reused += plan.runs - len(missing)
        self.failed += int(dataset[FAILED].sum())
        return dataset


def _name(setting: str, seed: int) -> int:
    """Return a number that fits SQLite's 63 bits."""
    return int.from_bytes(hashlib.sha256(f"{setting} {seed}".encode()).digest()[:8]) >> 1
