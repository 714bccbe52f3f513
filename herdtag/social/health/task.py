"""The health task: how soon a simulated herd's cases are alerted, and how often wrongly."""

import dataclasses
import itertools
import math
import statistics
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np
import xarray as xr

from herdtag.errors import InputError
from herdtag.jit import ENGINE_FOLDERS, source_digest
from herdtag.settings import Settings
from herdtag.sim import Fence, Scenario
from herdtag.sim.caption import caption
from herdtag.sim.loading import Setup as HerdSetup
from herdtag.sim.loading import SetupLoader
from herdtag.sim.response import DRAW_KEY
from herdtag.social.health.episodes import (
    Case,
    Episode,
    HealthScenario,
    draw_cases,
    simulate_episode,
)
from herdtag.social.health.inputs import parse_ignored_sources
from herdtag.social.health.model import CLASSES, HealthModel
from herdtag.social.health.monitor import ALERT, WATCH, Assessment, Monitor
from herdtag.social.health.observer import Observer, TickInputs
from herdtag.study.request import SEED
from herdtag.study.task import Outcome, Outcomes
from herdtag.tag.config import DAY_S
from herdtag.words import counted

CONDITIONS = CLASSES[1:]
ALERT_DEADLINE_MIN = 12 * 60

_RATE = "per healthy cow-day"
_MIN_CASES = 30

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
    """Evaluates the health monitor on simulated episodes, for a study."""

    settings: type[Settings] = HealthScenario
    presets: Mapping[str, str] = {"herd": "social", "response": "trained"}
    outcomes: Mapping[str, Outcome] = OUTCOMES
    levers: tuple[str, ...] = ("controller", "power", "radio", "social")
    releases_gil = False
    draw_key = DRAW_KEY

    def __init__(self) -> None:
        self._loader = SetupLoader()
        self._models: dict[str | None, HealthModel] = {}

    @property
    def model_version(self) -> str:
        """A hash of the code that decides the outcomes."""
        return source_digest((*ENGINE_FOLDERS, "social", "social/health"))

    def prepare(self, settings: HealthScenario) -> Setup:
        """Read each model and each paddock once. The herd must be social."""
        check_social(settings)
        if (path := settings.health.model) not in self._models:
            self._models[path] = HealthModel.load(path)
        scenario, paddock, *_ = self._loader.load(settings)
        return Setup(cast(HealthScenario, scenario), paddock, self._models[path])

    def identify(self, setup: Setup) -> str:
        """Identify the model by its weights: its file may be moved, or trained again in place."""
        health = dataclasses.replace(setup.scenario.health, model=None)
        scenario = dataclasses.replace(setup.scenario, health=health)
        herd = HerdSetup(scenario, setup.fence, scenario.load_weather())
        return herd.identity() + setup.model.digest

    def run(self, setup: Setup, seed: int) -> Outcomes:
        """Return how soon one herd's cases were alerted, and its false alerts."""
        return run_ablations(setup, seed, [setup.scenario.health.ignore])[0]

    def guess_duration_s(self, setup: Setup) -> float:
        """Allow a fixed time for each tick, and a little for each cow-day."""
        scenario = setup.scenario
        return scenario.days * (0.2 * 300 / scenario.social.tick_s + 0.005 * scenario.cows)

    def measure_duration_s(self, setup: Setup) -> float:
        """Time at most 200 cows for 0.3 days, and scale that up."""

        def shortened(days: float) -> Setup:
            cows = min(setup.scenario.cows, 200)
            return setup._replace(
                scenario=dataclasses.replace(setup.scenario, cows=cows, days=days)
            )

        self.run(shortened(0.1), 1)  # loads or compiles the engine
        started_s = time.perf_counter()
        self.run(trial := shortened(0.3), 1)
        return (
            (time.perf_counter() - started_s)
            * self.guess_duration_s(setup)
            / self.guess_duration_s(trial)
        )

    def caption(self, setups: Sequence[Setup]) -> str:
        """Add how often tags report, and that no figure is from a real cow."""
        episodes = [setup.scenario.health for setup in setups]
        return (
            f"{caption([(setup.scenario, setup.fence) for setup in setups])} Reports every "
            f"{_format_range([each.report_interval_s for each in episodes])} s, with "
            f"{_format_range([100 * each.missing_fraction for each in episodes])}% lost. "
            "The conditions are simulated too: no figure here is from a real cow."
        )

    def review(self, setups: Sequence[Setup], dataset: xr.Dataset) -> list[str]:
        """Warn of runs that are too short, of few cases, and of seeds used in training."""
        found = []
        with_cases = [setup.scenario for setup in setups if setup.scenario.health.case_fraction]
        if short := [each for each in with_cases if each.days < _days_needed(each)]:
            found.append(
                "The run can end before a case has had 12 h, and it then counts as missed. Give "
                f"days={max(map(_days_needed, short)):.3g}, or a lower health.first_onset_h."
            )
        if any(each.health.heat and each.days < 2 for each in (s.scenario for s in setups)):
            found.append("The hot day is the second, which the run cuts short. Give days=2.")
        cases = dataset["cases"].sum(SEED).values.ravel()
        counts = [n for n, s in zip(cases, setups, strict=True) if s.scenario.health.case_fraction]
        if counts and min(counts) < _MIN_CASES:
            found.append(
                f"A setting has only {counted(min(counts), 'case')}, so its shares and times "
                "are rough. Run more seeds."
            )
        seeds = dataset[SEED].values.tolist()
        if any(find_training_seeds(model, seeds) for model in {setup.model for setup in setups}):
            found.append("The model was trained on some of these seeds, which flatters it.")
        return found


class Detection(NamedTuple):
    """Whether and when one case was alerted."""

    condition: str
    delay_min: float
    """From the case's onset to a new alert. Infinite if none came."""
    suspected: str | None


class HerdResult(NamedTuple):
    """One herd's outcome. A cow is healthy until her case starts, and while her tag lives."""

    detections: list[Detection]
    false_alerts: int
    false_watches: int
    healthy_cow_days: float

    def outcomes(self) -> dict[str, float | list[float]]:
        """Return it as a study's outcomes. A share or a time of no cases is NaN."""
        cases = self.detections
        alerted = [case for case in cases if case.delay_min < math.inf]
        found: dict[str, float | list[float]] = {
            "cases": len(cases),
            "alerted_cases": len(alerted),
            "alerted_12h_fraction": _mean([case.delay_min <= ALERT_DEADLINE_MIN for case in cases]),
            "alerted_fraction": _mean([case.delay_min < math.inf for case in cases]),
            "named_fraction": _mean([case.suspected == case.condition for case in alerted]),
            "capped_delay_min": _mean([min(case.delay_min, ALERT_DEADLINE_MIN) for case in cases]),
            "false_alerts": self.false_alerts,
            "false_alerts_per_cow_day": self.false_alerts / (self.healthy_cow_days or math.nan),
            "false_watches_per_cow_day": self.false_watches / (self.healthy_cow_days or math.nan),
            "healthy_cow_days": self.healthy_cow_days,
        }
        for name in CONDITIONS:
            delays_min = [case.delay_min if case.condition == name else math.nan for case in cases]
            known_min = [each for each in delays_min if not math.isnan(each)]
            found[f"{name}_delay_min"] = delays_min
            found[f"{name}_median_min"] = statistics.median(known_min or [math.nan])
        return found


def evaluate(
    scenario: Scenario, episode: Episode, monitor: Monitor, fence: Fence | None = None
) -> HerdResult:
    """Simulate one herd, and evaluate a new monitor on it."""
    return _run_monitors(scenario, episode, monitor, [monitor], fence)[0]


def evaluate_ablations(
    scenario: HealthScenario,
    model: HealthModel,
    ablations: Sequence[Collection[str]],
    fence: Fence | None = None,
) -> list[HerdResult]:
    """Simulate one herd once, and evaluate monitors that each ignore some sources."""
    observer = Observer(scenario.social, scenario.health.report_interval_s)
    copies = itertools.tee(observer.rows_until(scenario.days * DAY_S), len(ablations))
    monitors = [
        _SharedInputMonitor(ticks, scenario, model, ignoring)
        for ticks, ignoring in zip(copies, ablations, strict=True)
    ]
    return _run_monitors(scenario, scenario.health, observer, monitors, fence)


def check_social(settings: Scenario) -> None:
    """Refuse a herd that has no conditions and no sensors."""
    if not settings.herd.clique_size:
        raise InputError(
            "Only a social herd can fall ill. Give herd=social or herd=subtle, or add "
            "herd.clique_size=6 to this one."
        )


def run_ablations(setup: Setup, seed: int, ignores: Sequence[str]) -> list[Outcomes]:
    """Return the outcomes at each value of `health.ignore`, from one simulation."""
    ablations = [parse_ignored_sources(text) for text in ignores]
    results = evaluate_ablations(
        setup.scenario.with_seed(seed), setup.model, ablations, setup.fence
    )
    return [result.outcomes() for result in results]


def find_training_seeds(model: HealthModel, seeds: Iterable[int]) -> list[int]:
    """Return those of these seeds whose herds the model was trained on."""
    first, herds = (model.training.get(name) for name in ("first_seed", "herds"))
    if not (isinstance(first, int) and isinstance(herds, int)):
        return []
    return [seed for seed in seeds if (seed - first) % 2**32 < herds]


class _SharedInputMonitor(Monitor):
    """A monitor whose inputs come from a shared observer."""

    def __init__(
        self,
        ticks: Iterator[TickInputs],
        scenario: HealthScenario,
        model: HealthModel,
        ignoring: Collection[str],
    ) -> None:
        super().__init__(scenario.social, scenario.health.report_interval_s, model, ignoring)
        self._shared_ticks = ticks

    def rows_until(self, now_s: float = math.inf) -> Iterator[TickInputs]:
        return (tick._replace(rows=tick.rows.copy()) for tick in self._shared_ticks)


class _AlertCounter:
    """Compares one monitor's levels with the true cases."""

    def __init__(self, cows: int, cases: list[Case]) -> None:
        self._cases, self._starts_s = cases, np.full(cows, math.inf)
        self._starts_s[[case.animal for case in cases]] = [case.start_s for case in cases]
        self._level, self._last_seen_s = np.zeros(cows, np.int64), np.zeros(cows)
        self._first_alerts: dict[int, tuple[float, str | None]] = {}
        self._false_alerts = self._false_watches = 0

    def add(self, now: Assessment) -> None:
        is_healthy = now.known_s < self._starts_s
        is_new_alert, is_new_watch = ((now.level >= n) & (self._level < n) for n in (ALERT, WATCH))
        self._false_alerts += int(np.count_nonzero(is_new_alert & is_healthy))
        self._false_watches += int(np.count_nonzero(is_new_watch & is_healthy))
        for animal in np.flatnonzero(is_new_alert & ~is_healthy).tolist():
            self._first_alerts.setdefault(animal, (now.known_s, now.suspected(animal)))
        self._level = now.level
        self._last_seen_s[now.graph.is_observed] = now.graph.time_s

    def result(self) -> HerdResult:
        detections = []
        for case in self._cases:
            alert_s, suspected = self._first_alerts.get(case.animal, (math.inf, None))
            delay_min = (alert_s - case.start_s) / 60
            detections.append(Detection(case.condition, delay_min, suspected))
        healthy_cow_days = float(np.minimum(self._last_seen_s, self._starts_s).sum() / DAY_S)
        return HerdResult(detections, self._false_alerts, self._false_watches, healthy_cow_days)


def _run_monitors(
    scenario: Scenario,
    episode: Episode,
    observer: Observer,
    monitors: Sequence[Monitor],
    fence: Fence | None,
) -> list[HerdResult]:
    end_s = scenario.days * DAY_S
    cases = draw_cases(episode, scenario.cows, scenario.seed)
    cases = [case for case in cases if case.start_s < end_s]
    simulate_episode(scenario, episode, cases, observer, fence)
    counters = [_AlertCounter(scenario.cows, cases) for _ in monitors]
    # In step, so that only the tick at hand is kept.
    for tick in zip(*(monitor.ticks_until(end_s) for monitor in monitors), strict=True):
        for counter, now in zip(counters, tick, strict=True):
            counter.add(now)
    return [counter.result() for counter in counters]


def _mean(values: Sequence[float]) -> float:
    return statistics.fmean(values or [math.nan])


def _format_range(values: Sequence[float]) -> str:
    return " to ".join(f"{end:.4g}" for end in sorted({min(values), max(values)}))


def _days_needed(scenario: HealthScenario) -> float:
    return 1 + (scenario.health.first_onset_h + ALERT_DEADLINE_MIN / 60) / 24
