"""Measure a health model on real tracks: as they are, and with cases injected into them."""

import collections
import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from herdtag.console import progress_bar
from herdtag.errors import InputError, Option, warn
from herdtag.social.fixes import Source, TimeBound, load_fixes, median_fix_interval_s
from herdtag.social.health.collars import WORN, Flags
from herdtag.social.health.herd_statistics import MIN_COWS, Values
from herdtag.social.health.hours import HOUR_S
from herdtag.social.health.injection import (
    WARM_UP_S,
    Injection,
    Recording,
    add_recording,
    draw_onsets,
    find_onsets,
    replay_cases,
)
from herdtag.social.health.model import HealthModel
from herdtag.social.health.monitor import ALERT, Monitor
from herdtag.study.intervals import rate_interval, share_interval
from herdtag.study.runner import count_workers
from herdtag.tag.config import DAY_S

DEFAULT_CASES, _MAX_CASES = 100, 10_000
_CASES_PER_JOB = 100

KINDS: Mapping[str, tuple[float, bool]] = {
    "a third of the pace": (1 / 3, False),
    "two thirds of the pace": (2 / 3, False),
    "a third of the pace, GPS error kept": (1 / 3, True),
}
"""Each kind of case: its pace, and whether it keeps its GPS error."""


@dataclass(frozen=True, eq=False)
class Backtest:
    """How a model did on real cows and days that it was not trained on.

    Attributes
    ----------
    animals
        The cows that were counted. The others were only their herd mates.
    cow_days
        The time for which they were scored, after their first three days.
    alerts
        Their alerts in that time, with no case injected.
    alerts_per_cow_day
        The `estimate`, and the `low` and `high` of a 95% interval.
    cases
        A row for each injected case: `kind`, `animal`, `time` of onset, and `delay_h`, which is
        infinite if no alert came within 24 h.
    """

    animals: tuple[str, ...]
    cow_days: float
    alerts: int
    alerts_per_cow_day: dict[str, float]
    cases: pd.DataFrame = field(repr=False)

    def summary(self) -> pd.DataFrame:
        """Summarise each kind of case.

        Returns
        -------
        DataFrame
            `cases`, `alerted_fraction` within 24 h with its `low` and `high`, and `median_h`. The
            interval takes cases as independent, which those on one cow-day are not.
        """
        by_kind = self.cases.groupby("kind", sort=False)["delay_h"]
        counts, shares = by_kind.size(), by_kind.agg(lambda hours: np.isfinite(hours).mean())
        _, low, high = share_interval(
            shares.to_numpy()[:, None], np.asarray(counts, np.float64)[:, None]
        )
        medians_h = by_kind.agg(lambda hours: np.sort(hours)[len(hours) // 2])
        columns = {"alerted_fraction": shares, "low": low, "high": high, "median_h": medians_h}
        return pd.DataFrame({"cases": counts, **columns})


def backtest_health(
    tracks: Source,
    *,
    start: TimeBound = None,
    end: TimeBound = None,
    cases: int = DEFAULT_CASES,
    seed: int = 0,
    model: HealthModel | str | Path | None = None,
    jobs: int | None = None,
) -> Backtest:
    """Count a herd's alerts from positions alone, and the injected cases that are found.

    If the model was trained on some of these cows, only the other cows count, on later days.

    Parameters
    ----------
    tracks
        What `read_tracks` takes or returns, of a herd with no known illness.
    start, end
        Use the fixes from `start` until just before `end`, in UTC.
    cases
        How many cases of each kind to inject, one at a time.
    seed
        Chooses the cases' cows and times.
    model
        A model or its file. By default, the model that ships.
    jobs
        Processes to run at once. By default, one for each core.

    Returns
    -------
    Backtest
        The alerts and the cases.

    Raises
    ------
    InputError
        For bad input, or if no four cows were out together for four days.
    """
    if not 1 <= cases <= _MAX_CASES:
        raise InputError(Option("cases", cases), f" is not valid: give 1 to {_MAX_CASES:,}.")
    if seed < 0:
        raise InputError(Option("seed", seed), " is not valid: give 0 or more.")
    model = model if isinstance(model, HealthModel) else HealthModel.load(model)
    workers, (fixes, _, notices) = count_workers(jobs), load_fixes(tracks, start, end)
    for notice in notices:
        warn(notice)
    recording, interval_s = Recording.from_fixes(fixes), median_fix_interval_s(fixes)
    monitor = Monitor(None, interval_s, model)
    add_recording(monitor, recording)
    ticks = [
        (now.graph.time_s, now.graph.is_observed, now.collar, ~np.isnan(now.score), now.level)
        for now in monitor.ticks_until()
    ]
    times_s, is_observed, collar, is_scored, level = map(np.array, zip(*ticks, strict=True))
    is_counted = is_scored & model.daily.is_unseen(recording.ids, times_s)
    can_begin = find_onsets(times_s, is_observed, collar) & is_counted & (level < ALERT)
    if not can_begin.any():
        raise InputError(
            f"A case needs {MIN_COWS} cows that were out together for three days before it and one "
            "after, and a cow and day that the model was not trained on. These tracks have none."
        )

    is_counted &= _is_warmed_up(times_s, is_observed & (collar == WORN))
    rises = np.diff(level == ALERT, axis=0, prepend=False) & (level == ALERT) & is_counted
    cow_days = is_counted.sum(axis=0) * monitor.tracker.settings.tick_s / DAY_S
    counted = np.flatnonzero(cow_days)
    rate = rate_interval(rises.sum(axis=0)[counted] / cow_days[counted], cow_days[counted])
    onsets = sorted(draw_onsets(times_s, can_begin, cases, [seed]), key=lambda each: each[1])
    return Backtest(
        animals=tuple(recording.ids[animal] for animal in counted),
        cow_days=float(cow_days.sum()),
        alerts=int(rises.sum()),
        alerts_per_cow_day=dict(zip(("estimate", "low", "high"), map(float, rate), strict=True)),
        cases=_run_cases(Monitor(None, interval_s, model), recording, onsets, workers),
    )


def _is_warmed_up(times_s: Values, is_worn: Flags) -> Flags:
    """A cow's first days could hardly raise an alert, and would flatter the rate."""
    return np.asarray(times_s[:, None] >= times_s[is_worn.argmax(axis=0)] + WARM_UP_S)


def _run_cases(
    monitor: Monitor, recording: Recording, onsets: list[tuple[int, float]], jobs: int
) -> pd.DataFrame:
    kinds = [(kind, Injection(*onset, *KINDS[kind])) for onset in onsets for kind in KINDS]
    cases = [case for _, case in kinds]
    parts = [cases[at : at + _CASES_PER_JOB] for at in range(0, len(cases), _CASES_PER_JOB)]
    calls = (joblib.delayed(_time_alerts)(copy.deepcopy(monitor), recording, p) for p in parts)
    delays_h: list[float] = []
    with progress_bar("Cases", len(cases)) as advance:
        for part in joblib.Parallel(min(jobs, len(parts)), return_as="generator")(calls):
            delays_h += part
            advance(len(part))
    return pd.DataFrame(
        {
            "kind": [kind for kind, _ in kinds],
            "animal": [recording.ids[case.animal] for case in cases],
            "time": pd.to_datetime([case.onset_s for case in cases], unit="s", utc=True),
            "delay_h": np.round(delays_h, 2),
        }
    )


def _time_alerts(monitor: Monitor, recording: Recording, cases: list[Injection]) -> list[float]:
    """Return the hours from each case's onset to its alert. The cases are in order of time."""
    delays_h = []
    for case, branch, until_s in replay_cases(monitor, recording, cases):
        ticks = branch.ticks_until(until_s)
        if case is None:
            collections.deque(ticks, maxlen=0)
        else:
            alerts_s = (now.known_s for now in ticks if now.level[case.animal] == ALERT)
            delays_h.append((next(alerts_s, math.inf) - case.onset_s) / HOUR_S)
    return delays_h
