"""The interface between a study and the model that it runs."""

import contextlib
import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from herdtag.settings import Settings

if TYPE_CHECKING:
    import xarray as xr

Outcomes: TypeAlias = Mapping[str, float | list[float]]

_RunSeeds: TypeAlias = Callable[[Any, Sequence[int]], Sequence[Outcomes]]

_MAX_SEEDS_TOGETHER = 100  # all their state is in memory at once


class Outcome(NamedTuple):
    """One variable of the dataset. Fields that are set become its attributes."""

    units: str
    long_name: str
    along: str = ""
    """For a series: its dimension, which counts from 1."""
    exposure: str = ""
    """For a rate of events: the outcome by which it is multiplied to give their count."""
    over_seeds: str = ""
    """How seeds combine, if not by their mean: "min" or "sum"."""
    goal: str = ""
    """"min" or "max", for the outcomes that are traded against each other."""
    pooled: str = ""
    """Over all the seeds' cases: a "share" or "mean" of `exposure`, or the "median" of `series`."""
    series: str = ""
    only_with: str = ""
    """The feature that it needs, if a dataset is to hold it only when some run reports it."""


class Pipeline:
    """A task's `run` as a chain of functions, of which the first takes (setup, seed).

    A batch takes all its runs through one stage before the next.
    """

    def __init__(self, first: Callable[[Any, int], Any], *rest: Callable[[Any], Any]) -> None:
        self.first, self.rest = first, rest

    def __call__(self, setup: Any, seed: int) -> Any:
        """Make one run."""
        return functools.reduce(lambda value, f: f(value), self.rest, self.first(setup, seed))


class SeedsTogether(Pipeline):
    """A task's `run`, from a function that takes a setup and returns outcomes for many seeds.

    The first stage gathers a batch's neighbouring runs of one setup, and the second makes them.
    """

    def __init__(self, run_seeds: _RunSeeds) -> None:
        super().__init__(self._gather, lambda finish: finish())
        self._run_seeds, self._thread = run_seeds, threading.local()

    def _gather(self, setup: Any, seed: int) -> Callable[[], Outcomes]:
        group = getattr(self._thread, "group", None)
        if group is None or not group.has_room_for(setup):
            group = self._thread.group = _SeedGroup(self._run_seeds, setup)
        group.seeds.append(seed)
        return functools.partial(group.outcomes_of, seed)


class _SeedGroup:
    """Runs of one setup, which are all made when the first is asked for."""

    def __init__(self, run_seeds: _RunSeeds, setup: Any) -> None:
        self.seeds: list[int] = []
        self._run_seeds, self._setup = run_seeds, setup
        self._made: dict[int, Outcomes] | None = None

    def has_room_for(self, setup: Any) -> bool:
        return setup is self._setup and self._made is None and len(self.seeds) < _MAX_SEEDS_TOGETHER

    def outcomes_of(self, seed: int) -> Outcomes:
        if self._made is None:
            self._made = {}
            if len(self.seeds) > 1:
                with contextlib.suppress(Exception):  # each is then made alone, and fails alone
                    made = self._run_seeds(self._setup, self.seeds)
                    self._made = dict(zip(self.seeds, made, strict=True))
        return self._made.pop(seed, None) or self._run_seeds(self._setup, [seed])[0]


class Task(Protocol):
    """A function from (settings, seed) to outcomes, and what describes it."""

    settings: type[Settings]
    presets: Mapping[str, str]
    """The groups whose default preset is another for this task."""
    outcomes: Mapping[str, Outcome]
    levers: tuple[str, ...]
    """The groups that a designer controls. The rest describe the world."""
    draw_key: str
    """The key that picks one draw from a fit's uncertainty. Summaries pool its values."""
    releases_gil: bool
    """Whether runs can share a process. If not, the task and its setups must pickle."""

    @property
    def model_version(self) -> str:
        """Changes whenever the same settings could give different outcomes."""

    def prepare(self, settings: Any) -> Any:
        """Read and check all that these settings refer to. The result is a *setup*."""

    def identify(self, setup: Any) -> str:
        """Return text that differs between any two setups that could give different outcomes."""

    def run(self, setup: Any, seed: int) -> Outcomes:
        """Make one run. Several threads call this at once."""

    def guess_duration_s(self, setup: Any) -> float:
        """Guess how long a run takes, without running anything."""

    def measure_duration_s(self, setup: Any) -> float:
        """Estimate how long a run takes on this machine, from a short one."""

    def caption(self, setups: Sequence[Any]) -> str:
        """Say what a reader of any plot must know about how it was made."""

    def review(self, setups: Sequence[Any], dataset: "xr.Dataset") -> list[str]:
        """Return warnings about the results."""
