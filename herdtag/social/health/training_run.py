"""From overrides to a trained health model: what `herdtag health train` runs."""

import dataclasses
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from herdtag.console import progress_bar
from herdtag.errors import InputError
from herdtag.settings import Settings
from herdtag.sim import Scenario
from herdtag.social.health import training
from herdtag.social.health.model import HealthModel
from herdtag.social.health.task import HealthTask, check_social
from herdtag.study.overrides import split_override
from herdtag.study.plan import plan_single
from herdtag.study.request import as_overrides
from herdtag.study.runner import count_workers

_OWN_KEYS = ("cows", "days", "health", "social")


class _Base(HealthTask):
    """The health task's herd, without the keys that training sets for itself."""

    settings: type[Settings] = Scenario

    def prepare(self, settings: Scenario) -> Any:
        """Read the paddock, and no model."""
        return self._loader.load(settings)


def train_health(
    overrides: str | Iterable[str] = (),
    *,
    herds: int = training.HERDS,
    jobs: int | None = None,
    config_dir: str | Path | None = None,
) -> HealthModel:
    """Learn from simulated herds like the one that the overrides describe. `.save(path)` it."""
    typed = as_overrides(overrides)
    return run_training(plan_training(typed, config_dir), herds, count_workers(jobs), typed)


def plan_training(overrides: list[str], config_dir: str | Path | None) -> Scenario:
    """Check the herd, before anything runs."""
    for key in (split_override(text)[0] for text in overrides):
        if key.partition(".")[0] in _OWN_KEYS:
            raise InputError(
                f"{key} does not apply: training chooses each herd's size, days, reports and "
                "cases, and uses the default graph. Drop it."
            )
    plan = plan_single(overrides, {"health": _Base}, config_dir)
    scenario: Scenario = plan.setups[0].scenario
    check_social(scenario)
    return scenario.with_seed(plan.seeds[0])


def run_training(base: Scenario, herds: int, jobs: int, overrides: list[str]) -> HealthModel:
    """Train, and show the progress. The model notes the overrides that made `base`."""
    with progress_bar("Training", training.count_steps(herds)) as advance:
        model = training.train(base, herds, jobs, advance)
    noted = model.training | {"overrides": shlex.join(overrides)}
    return dataclasses.replace(model, training=noted)
