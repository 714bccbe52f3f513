"""The interface between a study and the model that it runs."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from herdtag.settings import Settings

if TYPE_CHECKING:
    import xarray as xr

Outcomes: TypeAlias = Mapping[str, float | list[float]]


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

    A batch takes all its runs through one stage before the next. Python that comes straight after
    a compiled loop finds the processor's caches cold, which slows runs of a few milliseconds.
    """

    def __init__(self, first: Callable[[Any, int], Any], *rest: Callable[[Any], Any]) -> None:
        self.first, self.rest = first, rest

    def __call__(self, setup: Any, seed: int) -> Any:
        """Make one run."""
        return functools.reduce(lambda value, f: f(value), self.rest, self.first(setup, seed))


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
    model_version: str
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
