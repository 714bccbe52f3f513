"""Inject cases into real tracks: for a day, one cow follows its own track at another pace."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from herdtag.social.fixes import to_unix_s
from herdtag.social.health.collars import WORN, Flags
from herdtag.social.health.herd_statistics import Values
from herdtag.social.health.observer import Observer
from herdtag.tag.config import DAY_S

CASE_S = DAY_S
WARM_UP_S = 3 * DAY_S  # by then a cow has a daily baseline

_MIN_COVERAGE = 0.5  # of the cow's usual share of ticks
# A cow rests about half of the time, so the lower quartile of its steps is the median at rest.
# That is this many σ of a GPS error that is independent from fix to fix.
_RESTING_STEP_SIGMAS = 1.665

_Observer = TypeVar("_Observer", bound=Observer)


class Recording(NamedTuple):
    """A herd's fixes in order of time, with its cows numbered as in `ids`."""

    ids: tuple[str, ...]
    animals: NDArray[np.int64]
    times_s: Values
    positions_m: Values

    @classmethod
    def from_fixes(cls, fixes: pd.DataFrame) -> Self:
        """Take a table of `animal`, `time`, `x_m` and `y_m`."""
        ids = tuple(map(str, fixes["animal"].unique()))
        fixes = fixes.sort_values("time", kind="stable")
        animals = pd.Index(ids).get_indexer(pd.Index(fixes["animal"].astype(str)))
        return cls(ids, animals, to_unix_s(fixes), fixes[["x_m", "y_m"]].to_numpy(float))

    def between(self, after_s: float, until_s: float) -> slice:
        """Return the fixes that came in this time."""
        return slice(*np.searchsorted(self.times_s, [after_s, until_s], "right"))


class Injection(NamedTuple):
    """One case."""

    animal: int
    onset_s: float
    pace: float
    keeps_error: bool = False
    """Whether GPS error is put back. Slowing a track smooths that away, as no illness would."""


def change_pace(recording: Recording, case: Injection) -> Values:
    """Return the herd's positions during a case. Each fix keeps its time."""
    is_own, day = recording.animals == case.animal, recording.between(*_span_s(case))
    times_s, track_m = recording.times_s[is_own], recording.positions_m[is_own]
    reached_s = case.onset_s + case.pace * (recording.times_s[day][is_own[day]] - case.onset_s)
    changed_m = np.column_stack([np.interp(reached_s, times_s, axis) for axis in track_m.T])
    if case.keeps_error:
        steps_m = np.hypot(*np.diff(track_m, axis=0).T)
        sigma_m = np.quantile(steps_m, 0.25) / _RESTING_STEP_SIGMAS * np.sqrt(1 - case.pace**2)
        rng = np.random.default_rng([case.animal, abs(round(case.onset_s))])
        changed_m += rng.normal(0, sigma_m, changed_m.shape)
    positions_m = recording.positions_m[day].copy()
    positions_m[is_own[day]] = changed_m
    return positions_m


def add_recording(observer: Observer, recording: Recording) -> None:
    """Give a new observer the whole recording, with no case."""
    observer.tracker.number(recording.ids)
    _add_fixes(observer, recording, slice(None))


def replay_cases(
    observer: _Observer, recording: Recording, cases: Sequence[Injection]
) -> Iterator[tuple[Injection | None, _Observer, float]]:
    """Play a recording to a new observer, and each case to a copy that is made at its onset.

    Yields the case (None for the true recording), its observer, and the time until which the
    caller must then run that observer. The recording stops at the last onset.
    """
    observer.tracker.number(recording.ids)
    played_s = -np.inf
    for case in sorted(cases, key=lambda case: case.onset_s):
        _add_fixes(observer, recording, recording.between(played_s, played_s := case.onset_s))
        yield None, observer, played_s
        branch = copy.deepcopy(observer)
        span_s = _span_s(case)
        _add_fixes(branch, recording, recording.between(*span_s), change_pace(recording, case))
        yield case, branch, span_s[1]


def find_onsets(times_s: Values, is_observed: Flags, collar: NDArray[np.int64]) -> Flags:
    """Return, by tick and cow, where a case can begin.

    The collar must be worn and reporting through the three days before, and the day after.
    """
    start, end = (np.searchsorted(times_s, times_s + each) for each in (-WARM_UP_S, CASE_S))
    now = np.arange(len(times_s))
    seen, unworn = (
        np.cumsum(np.pad(each, ((1, 0), (0, 0))), axis=0) for each in (is_observed, collar != WORN)
    )
    observed_s = np.where(is_observed, times_s[:, None], np.nan)
    first_s, last_s = np.fmin.reduce(observed_s), np.fmax.reduce(observed_s)
    needed_per_s = _MIN_COVERAGE * seen[-1] / np.maximum(last_s - first_s, 1)
    return np.asarray(
        (unworn[end] == unworn[start])
        & (seen[now] - seen[start] >= needed_per_s * WARM_UP_S)
        & (seen[end] - seen[now] >= needed_per_s * CASE_S)
        & (times_s[:, None] >= first_s + WARM_UP_S)
        & (times_s[:, None] <= last_s - CASE_S)
    )


def draw_onsets(
    times_s: Values, can_begin: Flags, count: int, seed: Iterable[int]
) -> list[tuple[int, float]]:
    """Return the cows and onsets of some cases, evenly over the ticks at which one can begin."""
    ticks, animals = np.nonzero(can_begin)
    chosen = np.random.default_rng(list(seed)).permutation(len(ticks))[:count]
    return list(zip(animals[chosen].tolist(), times_s[ticks[chosen]].tolist(), strict=True))


def _span_s(case: Injection) -> tuple[float, float]:
    return case.onset_s, case.onset_s + CASE_S


def _add_fixes(
    observer: Observer, recording: Recording, part: slice, positions_m: Values | None = None
) -> None:
    positions_m = recording.positions_m[part] if positions_m is None else positions_m
    observer.tracker.add_fixes(recording.animals[part], recording.times_s[part], positions_m)
