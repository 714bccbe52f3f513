"""Measure a health model on unseen simulated herds: what `herdtag health eval` runs."""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import joblib
import pandas as pd

from herdtag.console import progress_bar
from herdtag.errors import InputError, Option
from herdtag.social.health.inputs import NOTHING
from herdtag.social.health.task import HealthTask, Setup, find_training_seeds, run_ablations
from herdtag.study.execution import raise_warnings
from herdtag.study.journal import RunResult
from herdtag.study.overrides import MAX_RUNS, split_override
from herdtag.study.plan import Plan, plan_single
from herdtag.study.request import SEED, as_overrides
from herdtag.study.results import ResultCollector
from herdtag.study.runner import count_workers
from herdtag.study.summary import summarise
from herdtag.study.task import Outcomes

DEFAULT_SEEDS = 20

SCENARIOS: Mapping[str, Sequence[str]] = {
    "full strength": (),
    "subtle": ("herd=subtle",),
    "positions alone": ("health.ignore=sensors",),
    "900 s reports": ("health.report_interval_s=900",),
    "no social features": ("health.ignore=social",),
    # With no cases, since one whose tag is dead would be missed by any model.
    "flat batteries": ("health.flat_fraction=0.5", "health.case_fraction=0"),
    "a hot day": ("health.heat=1",),
}


class Target(NamedTuple):
    """What an outcome should be at full strength."""

    how: str
    limit: float

    def is_met(self, value: float) -> bool:
        """Return whether an estimate meets it."""
        limit = self.limit
        met = {"at least": value >= limit, "at most": value <= limit, "under": value < limit}
        return bool(met[self.how])

    def verdict(self, estimate: float, low: float, high: float) -> str:
        """Say whether it is met, and whether the whole interval agrees."""
        if math.isnan(estimate):
            return ""
        word = "met" if self.is_met(estimate) else "missed"
        return word if self.is_met(low) == self.is_met(high) else f"{word}, but within chance"


TARGETS = {
    "alerted_12h_fraction": Target("at least", 0.95),
    "ill_median_min": Target("under", 120),
    "lame_median_min": Target("under", 240),
    "oestrus_median_min": Target("under", 150),
    "false_alerts_per_cow_day": Target("at most", 0.005),
}


def evaluate_health(
    overrides: str | Iterable[str] = (),
    *,
    seeds: int = DEFAULT_SEEDS,
    first_seed: int = 1,
    model: str | Path | None = None,
    all_scenarios: bool = False,
    jobs: int | None = None,
    config_dir: str | Path | None = None,
) -> pd.DataFrame:
    """Measure a health model on simulated herds that it was not trained on.

    Parameters
    ----------
    overrides
        Settings as `KEY=VALUE`, in a list or in one string. `herdtag keys` lists them.
    seeds
        How many herds to simulate.
    first_seed
        The first herd's seed.
    model
        A model's file. By default, the model that ships.
    all_scenarios
        Also measure subtle cases, positions alone, 900 s reports, no social features, flat
        batteries and a hot day.
    jobs
        Processes to run at once. By default, one for each core.
    config_dir
        A folder of your own presets.

    Returns
    -------
    DataFrame
        A row for each scenario, with each outcome and its 95% interval (`_low`, `_high`). Its
        `attrs` hold the caption and the model's digest. Every figure is of simulated cows.
    """
    plans = plan_evaluation(
        as_overrides(overrides), seeds, first_seed, model, all_scenarios, config_dir
    )
    return run_evaluation(plans, count_workers(jobs))


def plan_evaluation(
    overrides: list[str],
    seeds: int,
    first_seed: int,
    model: str | Path | None,
    all_scenarios: bool,
    config_dir: str | Path | None,
) -> dict[str, Plan]:
    """Check each scenario, before anything runs."""
    if not 1 <= seeds <= MAX_RUNS:
        raise InputError(Option("seeds", seeds), f" is not valid: give 1 to {MAX_RUNS:,}.")
    if not 0 <= first_seed <= 2**32 - seeds:
        raise InputError(
            Option("first_seed", first_seed), f" is not valid: give 0 to {2**32 - seeds:,}."
        )
    given = {split_override(text)[0] for text in overrides}
    if SEED in given:
        raise InputError(
            "The key seed does not apply.",
            cure=("Choose the herds with ", Option("seeds"), " and ", Option("first_seed"), "."),
        )
    if model is not None and "health.model" in given:
        raise InputError(Option("model"), " and health.model are both given. Drop one.")
    first = next(iter(SCENARIOS))
    scenarios = SCENARIOS if all_scenarios else {" ".join(overrides) or first: ()}
    for key in given & {split_override(text)[0] for extra in scenarios.values() for text in extra}:
        raise InputError(Option("all_scenarios", True), f" sets {key} itself. Drop one of the two.")

    plans = {}
    for name, extra in scenarios.items():
        plan = plan_single([*overrides, *extra], {"health": HealthTask}, config_dir)
        setup: Setup = plan.setups[0]
        if model is not None:  # not as an override, whose grammar a path may break
            health = dataclasses.replace(setup.scenario.health, model=str(model))
            setup = plan.task.prepare(dataclasses.replace(setup.scenario, health=health))
        chosen = list(range(first_seed, first_seed + seeds))
        if seen := find_training_seeds(setup.model, chosen):
            raise InputError(
                f"The model was trained on the herd of seed {seen[0]}.",
                cure=("Give another ", Option("first_seed"), "."),
            )
        plans[name] = dataclasses.replace(plan, seeds=chosen, setups=[setup])
    return plans


def run_evaluation(plans: Mapping[str, Plan], jobs: int) -> pd.DataFrame:
    """Run the scenarios, and raise their warnings."""
    gathered = {name: ResultCollector(plan) for name, plan in plans.items()}
    work = [
        (names, number, seed)
        for names in _group_by_simulation(plans)
        for number, seed in enumerate(plans[names[0]].seeds)
    ]
    calls = (
        joblib.delayed(run_ablations)(
            plans[names[0]].setups[0],
            seed,
            [plans[name].setups[0].scenario.health.ignore for name in names],
        )
        for names, _, seed in work
    )
    with progress_bar("Herds", len(work)) as advance:
        results: Iterator[list[Outcomes]]
        results = joblib.Parallel(min(jobs, len(work)), return_as="generator")(calls)
        for (names, number, _), each in zip(work, results, strict=True):
            for name, outcomes in zip(names, each, strict=True):
                gathered[name].add([RunResult(number, outcomes)])
            advance(1)

    datasets = [each.dataset() for each in gathered.values()]
    for dataset in datasets:
        raise_warnings(dataset)
    table = pd.concat(map(summarise, datasets)).drop(columns="failed")
    table = table.set_axis(pd.Index(list(plans), name="scenario"))
    model = next(iter(plans.values())).setups[0].model
    table.attrs = {"caption": datasets[0].attrs["caption"], "model": model.digest}
    return table


def _group_by_simulation(plans: Mapping[str, Plan]) -> list[list[str]]:
    """Group the scenarios that differ only in what the model ignores."""
    groups: dict[str, list[str]] = {}
    for name, plan in plans.items():
        setup: Setup = plan.setups[0]
        health = dataclasses.replace(setup.scenario.health, ignore=NOTHING)
        unablated = setup._replace(scenario=dataclasses.replace(setup.scenario, health=health))
        groups.setdefault(plan.task.identify(unablated), []).append(name)
    return list(groups.values())
