"""Train a health model: its network on varied simulated herds, and its daily model on tracks."""

import dataclasses
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from herdtag.console import progress_bar
from herdtag.errors import InputError, Option, warn
from herdtag.settings import Settings
from herdtag.sim import Scenario
from herdtag.social.fixes import Source, TimeBound, load_fixes
from herdtag.social.health.daily_training import VARIANTS, check_tracks, train_daily
from herdtag.social.health.episodes import WorkingHerd
from herdtag.social.health.model import HealthModel
from herdtag.social.health.network_training import count_steps, train_network
from herdtag.social.health.task import HealthTask, check_social
from herdtag.study.overrides import split_override
from herdtag.study.plan import plan_single
from herdtag.study.request import as_overrides
from herdtag.study.runner import count_workers

DEFAULT_HERDS = 240
_RESERVED_KEYS = ("cows", "days", "health", "social")


def train_health(
    overrides: str | Iterable[str] = (),
    *,
    herds: int = DEFAULT_HERDS,
    tracks: Source | None = None,
    start: TimeBound = None,
    end: TimeBound = None,
    jobs: int | None = None,
    config_dir: str | Path | None = None,
) -> HealthModel:
    """Train a health model on simulated herds like the overrides' own, and on real tracks.

    Parameters
    ----------
    overrides
        Settings as `KEY=VALUE`, in a list or in one string. `herdtag keys` lists them. Training
        sets each herd's size, days, reports and cases itself.
    herds
        How many herds to simulate, 8 or more. Half of them set the thresholds.
    tracks
        What `read_tracks` takes or returns, of a herd with no known illness. The daily model learns
        from these. By default, the daily model that ships is kept.
    start, end
        Use the fixes from `start` until just before `end`, in UTC.
    jobs
        Processes to run at once. By default, one for each core.
    config_dir
        A folder of your own presets.

    Returns
    -------
    HealthModel
        The model. Its `save` writes the file that `health.model=PATH` takes.
    """
    typed = as_overrides(overrides)
    base, fixes = plan_training(typed, config_dir), select_fixes(tracks, start, end)
    return run_training(base, herds, count_workers(jobs), typed, fixes)


def plan_training(overrides: list[str], config_dir: str | Path | None) -> Scenario:
    """Check the herd, before anything runs."""
    for key in (split_override(text)[0] for text in overrides):
        if key.partition(".")[0] in _RESERVED_KEYS:
            raise InputError(
                f"{key} does not apply: training chooses each herd's size, days, reports and "
                "cases, and uses the default graph. Drop it."
            )
    plan = plan_single(overrides, {"health": _TrainingTask}, config_dir)
    scenario: Scenario = plan.setups[0].scenario
    check_social(scenario)
    return scenario.with_seed(plan.seeds[0])


def select_fixes(tracks: Source | None, start: TimeBound, end: TimeBound) -> pd.DataFrame | None:
    """Read the tracks to learn from, if there are any."""
    if tracks is None:
        if start is not None or end is not None:
            raise InputError(
                Option("start"), " and ", Option("end"), " choose days of ", Option("tracks"), "."
            )
        return None
    herd = load_fixes(tracks, start, end)
    for notice in herd.notices:
        warn(notice)
    check_tracks(herd.fixes)
    return herd.fixes


def run_training(
    base: Scenario, herds: int, jobs: int, overrides: list[str], fixes: pd.DataFrame | None
) -> HealthModel:
    """Train, and show the progress. The model notes the overrides that made `base`."""
    if herds < 8:
        raise InputError(f"{herds} herds are too few to train on. Give 8 or more.")
    daily = None
    if fixes is not None:  # first, since it may refuse them
        with progress_bar("Real tracks", len(VARIANTS)) as advance:
            daily = train_daily(fixes, jobs, advance)
    with progress_bar("Simulated herds", count_steps(herds)) as advance:
        model = train_network(base, herds, jobs, advance)
    record = model.training | {"overrides": shlex.join(overrides)}
    return dataclasses.replace(model, training=record, daily=daily or model.daily)


class _TrainingTask(HealthTask):
    """The health task's herd, without the keys that training sets for itself."""

    settings: type[Settings] = WorkingHerd

    def prepare(self, settings: Scenario) -> Any:
        """Read the paddock, and no model."""
        return self._loader.load(settings)
