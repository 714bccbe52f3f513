"""Run each setting's tag along the same paths: one path for each animal and seed."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from herdtag.console import progress_bar
from herdtag.errors import InputError
from herdtag.sim import HerdModel, SimResult
from herdtag.sim.clock import DAY_MS
from herdtag.sim.loading import Setup
from herdtag.sim.scripted import run_along
from herdtag.trial.herd.model import LoggerError
from herdtag.trial.herd.series import FixSeries, date_of
from herdtag.trial.replay.bridge import draw_legs, measure_misses_m, to_local_ms
from herdtag.trial.replay.result import BATTERY, OUTCOMES

_MISS_M, _MISS_SIGMAS = 25.0, 10  # a path that is further than both from a fix has missed it
_MAX_MISSED_SHARE = 0.1


class _Replayed(NamedTuple):
    """One animal on one seed."""

    rows: list[dict[str, Any]]
    events: list[pd.DataFrame]
    missed_fixes: int


def replay_series(
    series: FixSeries,
    herd: HerdModel,
    error: LoggerError,
    setups: Sequence[Setup],
    seeds: Sequence[int],
    *,
    workers: int = 1,
    progress: bool = False,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the outcomes by `setting` (a place in `setups`), animal and seed, and the events.

    The events are those of the first seed.
    """
    animals = [FixSeries(fixes) for _, fixes in series.fixes.groupby("animal")]
    calls = (
        delayed(_replay_animal)(animal, herd, error, setups, seed, seed == seeds[0])
        for seed in seeds
        for animal in animals
    )
    done: list[_Replayed] = []
    with progress_bar("Replaying", len(animals) * len(seeds), shown=progress) as advance:
        for each in Parallel(workers, prefer="threads", return_as="generator")(calls):
            done.append(each)
            advance(1)
            if len(done) == len(animals):
                _check_misses(sum(each.missed_fixes for each in done) / len(series.starts()))
    runs = pd.DataFrame([row for each in done for row in each.rows])
    events = pd.concat([table for each in done for table in each.events], ignore_index=True)
    return runs.sort_values(["setting", "animal", "seed"], ignore_index=True), events


def _replay_animal(
    series: FixSeries,
    herd: HerdModel,
    error: LoggerError,
    setups: Sequence[Setup],
    seed: int,
    keeps_events: bool,
) -> _Replayed:
    animal, first_ms = series.fixes[["animal", "local_ms"]].iloc[0]
    # By name, so that an animal's draws do not depend on which others are replayed.
    entropy = [seed, zlib.crc32(animal.encode())]
    path_seed, tag_seed = np.random.SeedSequence(entropy).generate_state(2).tolist()
    legs = draw_legs(series, herd, error, path_seed)
    missed = measure_misses_m(series, legs) > max(_MISS_M, _MISS_SIGMAS * error.sigma_m)
    replayed = _Replayed([], [], int(missed.sum()))
    for number, setup in enumerate(setups):
        dated = replace(setup.scenario, start=str(date_of(first_ms // DAY_MS)))
        record = ("events",) if keeps_events else ()
        result = run_along(setup._replace(scenario=dated), legs, tag_seed, record)
        labels = {"setting": number, "animal": animal}
        replayed.rows.append({**labels, "seed": seed, **_read_outcomes(result)})
        if keeps_events:
            events = result.events[["time_s", "x_m", "y_m", "event"]]
            local_ms = to_local_ms(series, 1000 * events["time_s"].to_numpy())
            replayed.events.append(
                events.drop(columns="time_s").assign(**labels, local_ms=local_ms)
            )
    return replayed


def _read_outcomes(result: SimResult) -> dict[str, float]:
    found = result.outcomes | {"mah_per_day": sum(result.energy_mah_per_day.values())}
    power = result.scenario.power
    if result.totals["times_flat"] and power.replace_after_s == 0:
        # The mean life of its cells, since the first saw only the start of the track.
        last_used = 1 - result.by_cow["charge_left_mah"][0] / power.battery_mah
        found[BATTERY] = result.days / (result.totals["times_flat"] + last_used)
    return {name: found[name] for name in ("cow_days", *OUTCOMES)}


def _check_misses(share: float) -> None:
    if share > _MAX_MISSED_SHARE:
        raise InputError(
            f"The movement model cannot follow these tracks: its paths miss {share:.0%} of the "
            "fixes. Drop any herd keys, so that it is fitted, and check that the tracks are of "
            "cattle on foot."
        )
