"""The health task: how soon a simulated herd's cases are alerted, and how often wrongly."""

import dataclasses
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, cast

import xarray as xr

from herdtag.errors import InputError
from herdtag.jit import source_digest
from herdtag.settings import Settings
from herdtag.sim import Fence, Scenario
from herdtag.sim.caption import caption
from herdtag.sim.response import DRAW_KEY
from herdtag.sim.scenario import Setup as HerdSetup
from herdtag.sim.scenario import SetupLoader
from herdtag.social.health.evaluation import CONDITIONS, IN_TIME_MIN, evaluate_each
from herdtag.social.health.model import HealthModel
from herdtag.social.health.scenario import HealthScenario, ignored_sources
from herdtag.study.request import SEED
from herdtag.study.task import Outcome, Outcomes
from herdtag.words import counted

_RATE = "per healthy cow-day"
_FEWEST_CASES = 30

OUTCOMES = {
    "cases": Outcome("cases", "Cases that began", over_seeds="sum"),
    "alerted_cases": Outcome("cases", "Cases alerted by the end", over_seeds="sum"),
    "alerted_12h_fraction": Outcome(
        "1", "Share of cases alerted within 12 h", exposure="cases", pooled="share"
    ),
    "alerted_fraction": Outcome(
        "1", "Share of cases alerted by the end", exposure="cases", pooled="share"
    ),
    "named_fraction": Outcome(
        "1", "Share of alerted cases named rightly", exposure="alerted_cases", pooled="share"
    ),
    **{
        f"{name}_median_min": Outcome(
            "min", f"Median time to alert, {name}", pooled="median", series=f"{name}_delay_min"
        )
        for name in CONDITIONS
    },
    "capped_delay_min": Outcome("min", "Mean time to alert, capped at 12 h"),
    "false_alerts": Outcome("alerts", "False alerts", over_seeds="sum"),
    "false_alerts_per_cow_day": Outcome(_RATE, "False alerts", exposure="healthy_cow_days"),
    "false_watches_per_cow_day": Outcome(_RATE, "False watches", exposure="healthy_cow_days"),
    "healthy_cow_days": Outcome("cow-days", "Time healthy and reporting", over_seeds="sum"),
    **{
        f"{name}_delay_min": Outcome("min", f"Time to alert, {name}", along="case")
        for name in CONDITIONS
    },
}


class Setup(NamedTuple):
    """A scenario with its fence and its model read, so that a run touches no file."""

    scenario: HealthScenario
    fence: Fence
    model: HealthModel


class HealthTask:
    """Runs simulated episodes past the health monitor, for a study."""

    settings: type[Settings] = HealthScenario
    presets: Mapping[str, str] = {"herd": "social", "response": "trained"}
    outcomes: Mapping[str, Outcome] = OUTCOMES
    levers: tuple[str, ...] = ("controller", "power", "radio", "social")
    releases_gil = False
    draw_key = DRAW_KEY

    def __init__(self) -> None:
        self.model_version = source_digest(("tag", "sim", "social", "social/health"))
        self._loader = SetupLoader()
        self._models: dict[str | None, HealthModel] = {}

    def prepare(self, settings: HealthScenario) -> Setup:
        """Read each model and each paddock once. The herd must be social."""
        check_social(settings)
        if (path := settings.health.model) not in self._models:
            self._models[path] = HealthModel.load(path)
        scenario, paddock = self._loader.load(settings)
        return Setup(cast(HealthScenario, scenario), paddock, self._models[path])

    def identify(self, setup: Setup) -> str:
        """Know the model by its numbers: its file may be moved, or trained again in place."""
        health = dataclasses.replace(setup.scenario.health, model=None)
        scenario = dataclasses.replace(setup.scenario, health=health)
        return HerdSetup(scenario, setup.fence).identity() + setup.model.digest

    def run(self, setup: Setup, seed: int) -> Outcomes:
        """Return how soon one herd's cases were alerted, and its false alerts."""
        return run_each(setup, seed, [setup.scenario.health.ignore])[0]

    def rough_s(self, setup: Setup) -> float:
        """Allow a fixed time for each tick, and a little for each cow-day."""
        scenario = setup.scenario
        return scenario.days * (0.2 * 300 / scenario.social.tick_s + 0.005 * scenario.cows)

    def measure_s(self, setup: Setup) -> float:
        """Time at most 200 cows for 0.3 days, and scale that up."""

        def shortened(days: float) -> Setup:
            cows = min(setup.scenario.cows, 200)
            return setup._replace(
                scenario=dataclasses.replace(setup.scenario, cows=cows, days=days)
            )

        self.run(shortened(0.1), 1)  # loads or compiles the engine
        started_s = time.perf_counter()
        self.run(trial := shortened(0.3), 1)
        return (time.perf_counter() - started_s) * self.rough_s(setup) / self.rough_s(trial)

    def caption(self, setups: Sequence[Setup]) -> str:
        """Add how often tags report, and that no figure is from a real cow."""
        episodes = [setup.scenario.health for setup in setups]
        return (
            f"{caption([(setup.scenario, setup.fence) for setup in setups])} Reports every "
            f"{_span([each.report_interval_s for each in episodes])} s, with "
            f"{_span([100 * each.missing_fraction for each in episodes])}% lost. "
            "The conditions are simulated too: no figure here is from a real cow."
        )

    def review(self, setups: Sequence[Setup], dataset: xr.Dataset) -> list[str]:
        """Warn of runs that are too short, of few cases, and of seeds that the model has seen."""
        found = []
        ailing = [setup.scenario for setup in setups if setup.scenario.health.case_fraction]
        if short := [each for each in ailing if each.days < _days_needed(each)]:
            found.append(
                "The run can end before a case has had 12 h, and she then counts as missed. Give "
                f"days={max(map(_days_needed, short)):.3g}, or a lower health.first_onset_h."
            )
        if any(each.health.heat and each.days < 2 for each in (s.scenario for s in setups)):
            found.append("The hot day is the second, which the run cuts short. Give days=2.")
        cases = dataset["cases"].sum(SEED).values.ravel()
        counts = [n for n, s in zip(cases, setups, strict=True) if s.scenario.health.case_fraction]
        if counts and min(counts) < _FEWEST_CASES:
            found.append(
                f"A setting has only {counted(min(counts), 'case')}, so its shares and times "
                "are rough. Run more seeds."
            )
        seeds = dataset[SEED].values.tolist()
        if any(seen_seeds(model, seeds) for model in {setup.model for setup in setups}):
            found.append("The model learnt from some of these seeds, which flatters it.")
        return found


def check_social(settings: Scenario) -> None:
    """Refuse a herd that has no conditions and no sensors."""
    if not settings.herd.clique_size:
        raise InputError(
            "Only a social herd can fall ill. Give herd=social or herd=subtle, or add "
            "herd.clique_size=6 to this one."
        )


def run_each(setup: Setup, seed: int, ignores: Sequence[str]) -> list[Outcomes]:
    """Return the outcomes at each value of `health.ignore`, from one simulation."""
    ignorings = [ignored_sources(text) for text in ignores]
    verdicts = evaluate_each(setup.scenario.with_seed(seed), setup.model, ignorings, setup.fence)
    return [verdict.outcomes() for verdict in verdicts]


def seen_seeds(model: HealthModel, seeds: Iterable[int]) -> list[int]:
    """Return those of these seeds whose herds the model was trained on."""
    first, herds = (model.training.get(name) for name in ("first_seed", "herds"))
    if not (isinstance(first, int) and isinstance(herds, int)):
        return []
    return [seed for seed in seeds if (seed - first) % 2**32 < herds]


def _span(values: Sequence[float]) -> str:
    return " to ".join(f"{end:.4g}" for end in sorted({min(values), max(values)}))


def _days_needed(scenario: HealthScenario) -> float:
    return 1 + (scenario.health.first_onset_h + IN_TIME_MIN / 60) / 24
