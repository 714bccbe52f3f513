"""Fit the daily model to real tracks with cases injected, and set its thresholds on them whole."""

import math
from collections.abc import Callable
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd

from herdtag.errors import InputError
from herdtag.social.fixes import median_fix_interval_s
from herdtag.social.health.baselines import DAILY_FEATURES
from herdtag.social.health.daily_model import (
    DIRECTIONS,
    LESS,
    MORE,
    DailyModel,
    can_score_daily,
    encode_daily,
)
from herdtag.social.health.herd_statistics import MIN_COWS, Values, compute_quantile
from herdtag.social.health.hours import AMOUNTS, HOUR_S
from herdtag.social.health.injection import (
    Injection,
    Recording,
    add_recording,
    draw_onsets,
    find_onsets,
    replay_cases,
)
from herdtag.social.health.observer import Observer
from herdtag.tag.config import DAY_S

_RATES_PER_COW_DAY = (0.03, 0.005)  # at which a healthy cow should reach watch, and alert

# Each kind of case: its pace, whether it keeps its GPS error, and how many each variant gets.
_CASES = ((1 / 3, False, 80), (1 / 3, True, 30), (2.0, False, 50))
_MIN_CASE_AGE_H, _HOURS_PER_CASE, _ROUNDS = 8, 3, 3
_MIN_COW_DAYS = 60
_TAIL_SHARE = 0.05
_MOVEMENT = AMOUNTS.index("movement")


class _Examples(NamedTuple):
    healthy: Values  # by hour and cow
    baselines: list[Values]  # each day's `past_z`
    cases: tuple[Values, ...]  # for each of `DIRECTIONS`, by case and hour


def _thin(fixes: pd.DataFrame) -> pd.DataFrame:
    """As if the collars took a fix every ten minutes."""
    return fixes[~fixes.assign(time=fixes["time"].dt.floor("10min")).duplicated(["animal", "time"])]


def _reverse(fixes: pd.DataFrame) -> pd.DataFrame:
    """Each day then has another baseline."""
    return fixes.assign(time=fixes["time"].min() + (fixes["time"].max() - fixes["time"]))


def _smooth(fixes: pd.DataFrame) -> pd.DataFrame:
    """As if the receivers were better, and had 2 m of error."""

    def smoothed(track_m: pd.DataFrame, /) -> pd.DataFrame:
        medians = track_m.rolling(5, center=True, min_periods=1).median()
        return medians.rolling(3, center=True, min_periods=1).mean()

    places_m = fixes.groupby("animal")[["x_m", "y_m"]].transform(smoothed)
    places_m += np.random.default_rng(0).normal(0, 2, places_m.shape)
    return _thin(fixes.assign(x_m=places_m["x_m"], y_m=places_m["y_m"]))


VARIANTS: tuple[Callable[[pd.DataFrame], pd.DataFrame], ...] = (
    lambda fixes: fixes,
    _thin,
    _reverse,
    _smooth,
)


def train_daily(
    fixes: pd.DataFrame, jobs: int, on_step: Callable[[int], None] = lambda _: None
) -> DailyModel:
    """Learn from the tracks of a herd that is taken to be healthy.

    `on_step(1)` is called for each of `VARIANTS`.
    """
    calls = (joblib.delayed(_gather_examples)(fixes, number) for number in range(len(VARIANTS)))
    examples = []
    for each in joblib.Parallel(jobs, return_as="generator")(calls):
        examples.append(each)
        on_step(1)
    training = {
        "animals": sorted(map(str, fixes["animal"].unique())),
        "start": fixes["time"].min().isoformat(),
        "end": fixes["time"].max().isoformat(),
        "cow_days": round(_count_cow_days(examples[0].healthy)),
    }
    return _fit(examples, training)


def check_tracks(fixes: pd.DataFrame) -> None:
    """Refuse at once tracks that are plainly too short."""
    spans = fixes.groupby("animal")["time"].agg(["min", "max"])
    days = ((spans["max"] - spans["min"]).dt.total_seconds() / DAY_S - 2).clip(lower=0)
    _check_cow_days(days.sum() * (len(days) >= MIN_COWS))


def _check_cow_days(cow_days: float) -> None:
    if cow_days < _MIN_COW_DAYS:
        raise InputError(
            f"These tracks give {cow_days:.0f} cow-days with a baseline, and training needs "
            f"{_MIN_COW_DAYS}. Give {MIN_COWS} cows or more that were out together for weeks."
        )


def _fit(examples: list[_Examples], training: dict[str, object]) -> DailyModel:
    healthy = np.concatenate([each.healthy[can_score_daily(each.healthy)] for each in examples])
    weights = [
        _fit_direction(healthy, np.concatenate([each.cases[direction] for each in examples]))
        for direction in range(len(DIRECTIONS))
    ]
    unset = DailyModel(np.array(weights), np.zeros((2, 2)), np.ones(len(DIRECTIONS)))
    peaks = np.concatenate([_find_daily_peaks(unset.score(each.healthy)) for each in examples])
    spreads = np.array([unset.measure_spread(z) for each in examples for z in each.baselines])
    return DailyModel(
        unset.weights,
        np.array([_extrapolate(each) for each in peaks.T]),
        compute_quantile(spreads).round(4),
        training,
    )


def _fit_direction(healthy: Values, cases: Values) -> Values:
    """A case need stand out only once, so refit on the hours in which each is plainest."""
    from sklearn.linear_model import LogisticRegression

    chosen = cases[:, _MIN_CASE_AGE_H:].reshape(-1, cases.shape[-1])
    for _ in range(_ROUNDS):
        rows = np.vstack([healthy, chosen[can_score_daily(chosen)]])
        fitted = LogisticRegression(C=0.1, max_iter=500)
        fitted.fit(encode_daily(rows), np.arange(len(rows)) >= len(healthy))
        scores = np.where(can_score_daily(cases), encode_daily(cases) @ fitted.coef_[0], -math.inf)
        plainest = np.argsort(scores, axis=1)[:, -_HOURS_PER_CASE:, None]
        chosen = np.take_along_axis(cases, plainest, axis=1).reshape(-1, cases.shape[-1])
    return np.append(fitted.coef_[0], fitted.intercept_).round(4)


def _gather_examples(fixes: pd.DataFrame, variant: int) -> _Examples:
    fixes = VARIANTS[variant](fixes)
    recording, interval_s = Recording.from_fixes(fixes), median_fix_interval_s(fixes)
    observer = Observer(None, interval_s)
    add_recording(observer, recording)
    healthy, baselines, ticks = [], [], []
    for tick in observer.rows_until():
        ticks.append((tick.graph.time_s, tick.graph.is_observed, tick.collar))
        if tick.elapsed_h:
            healthy.append(tick.daily_z[:, _MOVEMENT])
            baselines += [tick.past_z[:, :, _MOVEMENT]] * (len(healthy) % 24 == 0)
    if variant == 0:
        _check_cow_days(_count_cow_days(np.array(healthy)))

    times_s, is_observed, collar = map(np.array, zip(*ticks, strict=True))
    can_begin = find_onsets(times_s, is_observed, collar)
    cases = [
        Injection(animal, onset_s, pace, keeps_error)
        for kind, (pace, keeps_error, count) in enumerate(_CASES)
        for animal, onset_s in draw_onsets(times_s, can_begin, count, (variant, kind))
    ]
    found: tuple[list[Values], ...] = tuple([] for _ in DIRECTIONS)
    for case, branch, until_s in replay_cases(Observer(None, interval_s), recording, cases):
        z = np.full((24, len(DAILY_FEATURES)), np.nan)
        for tick in branch.rows_until(until_s):
            if case and tick.elapsed_h and (age_s := tick.graph.time_s - case.onset_s) >= 0:
                z[int(age_s // HOUR_S)] = tick.daily_z[case.animal, _MOVEMENT]
        if case:
            found[MORE if case.pace > 1 else LESS].append(z)
    shape = (-1, 24, len(DAILY_FEATURES))
    return _Examples(np.array(healthy), baselines, tuple(np.reshape(each, shape) for each in found))


def _count_cow_days(healthy: Values) -> float:
    return float(can_score_daily(healthy).sum() / 24) if len(healthy) else 0.0


def _find_daily_peaks(scores: Values) -> Values:
    """Return each cow-day's highest score in each direction."""
    days = scores[len(scores) % 24 :].reshape(-1, 24, *scores.shape[1:])
    peaks = np.fmax.reduce(days, axis=1).reshape(-1, len(DIRECTIONS))
    return np.asarray(peaks[~np.isnan(peaks[:, 0])])


def _extrapolate(peaks: Values) -> Values:
    """Return the thresholds. A few hundred cow-days hold too few alerts, so fit a tail instead."""
    start = np.quantile(peaks, 1 - _TAIL_SHARE)
    scale = (peaks[peaks > start] - start).mean()  # of an exponential distribution
    return np.round(
        [start + scale * math.log(_TAIL_SHARE / rate) for rate in _RATES_PER_COW_DAY], 4
    )
