"""A simulated herd in which some cows fall ill, seen only through its tags' reports."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.jit import Records
from herdtag.settings import Settings, setting
from herdtag.sim import Fence, Herd, PowerModel, Scenario, log
from herdtag.sim.scenario import MAX_DAYS
from herdtag.sim.vitals import Readings, Vitals
from herdtag.social.graph import GraphSettings
from herdtag.social.health.herd_statistics import MIN_COWS
from herdtag.social.health.inputs import NOTHING, parse_ignored_sources
from herdtag.social.health.model import CLASSES
from herdtag.social.health.observer import Observer
from herdtag.tag import events
from herdtag.tag.config import DAY_S

_RESOLUTION_M = (1.9, 1.2)  # a report's rounding, east and north, at middle latitudes
_HOT_H = (9, 21)
_SWITCHES = log.RAN_FLAT | log.RESTARTED


@dataclass(frozen=True, kw_only=True)
class Episode(Settings):
    """The cases and the weather of a simulated herd, and the reports that reach the server."""

    group: ClassVar[str] = "health"

    report_interval_s: float = setting(
        300.0, "Time between a tag's reports of position and health", 30, 7200
    )
    missing_fraction: float = setting(
        0.1, "Share of position and health reports that are lost", 0, 0.99
    )
    case_fraction: float = setting(0.05, "Share of cows who fall ill, lame or into oestrus", 0, 0.5)
    first_onset_h: float = setting(
        24.0, "Cases begin within a day from this hour of the run", 0, 87_600
    )
    flat_fraction: float = setting(0.0, "Share of tags whose battery goes flat", 0, 1)
    heat: float = setting(0.0, "How hot the second day is, from 0 to 1", 0, 1)


@dataclass(frozen=True, kw_only=True)
class HealthSettings(Episode):
    """An episode, and the model that monitors it."""

    model: str | None = setting(None, "File of a health model (default: the one that ships)")
    ignore: str = setting(NOTHING, "Inputs the model ignores: social, sensors or one sensor; A+B")

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            parse_ignored_sources(self.ignore)
        except InputError as error:
            raise InputError(f"health.ignore={self.ignore} is not valid. ", error.message) from None


@dataclass(frozen=True, kw_only=True)
class WorkingHerd(Scenario):
    """A herd whose flat cells are changed at once, so that alerts are judged on working tags."""

    power: PowerModel = PowerModel(replace_after_s=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.has_farm:
            raise InputError(
                "The health monitor is trained and judged in one fixed paddock. Drop the land and "
                "grazing keys."
            )


@dataclass(frozen=True, kw_only=True)
class HealthScenario(WorkingHerd):
    """One run of the health task."""

    cows: int = setting(60, "Size of the herd", MIN_COWS, 100_000)
    days: float = setting(3.0, "Length of the run", 0.1, MAX_DAYS)
    health: HealthSettings = HealthSettings()
    social: GraphSettings = GraphSettings()


class Case(NamedTuple):
    """One cow's condition."""

    animal: int
    condition: str
    start_s: float
    end_s: float = math.inf


def draw_cases(episode: Episode, cows: int, seed: int) -> list[Case]:
    """Return the three conditions in turn, each at any time of day."""
    rng = np.random.default_rng([seed, 0])
    count = math.ceil(episode.case_fraction * cows - 1e-9)
    animals, starts_s = rng.choice(cows, count, replace=False), rng.uniform(0, DAY_S, count)
    return [
        Case(int(animal), CLASSES[1 + (seed + n) % 3], 3600 * episode.first_onset_h + start_s)
        for n, (animal, start_s) in enumerate(zip(animals, starts_s.tolist(), strict=True))
    ]


def simulate_episode(
    scenario: Scenario,
    episode: Episode,
    cases: list[Case],
    observer: Observer,
    fence: Fence | None = None,
) -> None:
    """Run the herd to its end, and give a new `observer` what its tags report."""
    herd = Herd(scenario, fence=fence)
    herd.watch(log.FIX | _SWITCHES)
    observer.tracker.number(f"simulated-{animal + 1}" for animal in range(scenario.cows))
    vitals, rng = Vitals(herd), np.random.default_rng([scenario.seed, 1])
    goes_flat = rng.random(scenario.cows) < episode.flat_fraction
    flat_s = np.where(goes_flat, rng.uniform(0, scenario.days * DAY_S, scenario.cows), math.inf)

    summaries = [(time_s, vitals.read()) for time_s in _advance_herd(herd, episode, cases)]
    rows = herd.take_log()
    fixes, switches = (rows[rows["happened"] & bits != 0] for bits in (log.FIX, _SWITCHES))

    def is_delivered(animals: NDArray[np.int64], times_s: NDArray[np.float64]) -> NDArray[np.bool_]:
        is_heard = rng.random(len(animals)) >= episode.missing_fraction
        return is_heard & (times_s < flat_s[animals]) & _has_charge(switches, animals, times_s)

    if summaries:
        times_s = np.repeat([time_s for time_s, _ in summaries], scenario.cows)
        animals = np.tile(np.arange(scenario.cows), len(summaries))
        delivered = is_delivered(animals, times_s)
        sent = Readings(*np.hstack([readings for _, readings in summaries])[:, delivered])
        observer.add_readings(
            animals[delivered],
            times_s[delivered],
            rumination=sent.rumination_min / sent.period_min,
            temperature_c=sent.temperature_c,
            activity_mg=sent.activity_mg,
        )

    animals, times_s, positions_m = _position_reports(herd, fixes, episode.report_interval_s, rng)
    delivered = is_delivered(animals, times_s)
    observer.tracker.add_fixes(animals[delivered], times_s[delivered], positions_m[delivered])


def _has_charge(
    switches: Records, animals: NDArray[np.int64], times_s: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """A tag works if it has restarted as often as it has run flat."""
    keys = np.sort(switches["animal"].astype(np.int64) << 40 | switches["time_ms"])
    asked = animals << 40 | (1000 * times_s).astype(np.int64)
    passed = np.searchsorted(keys, asked, "right") - np.searchsorted(keys, animals << 40)
    return np.asarray(passed % 2 == 0)


def _position_reports(
    herd: Herd, rows: Records, interval_s: float, rng: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
    """Each tag reports at times of its own, with its last good fix, rounded as on the air."""
    cows = len(herd.cows)
    is_good = rows["happened"] & events.REJECTED == 0
    keys = np.where(is_good, rows["animal"].astype(np.int64) << 40 | rows["time_ms"], -1)
    order = np.argsort(keys, kind="stable")
    count = int(herd.now_ms / 1000 // interval_s)
    times_s = (interval_s * (rng.random((cows, 1)) + np.arange(count))).ravel()
    animals = np.repeat(np.arange(cows), count)
    report_keys = animals << 40 | (1000 * times_s).astype(np.int64)
    passed = np.searchsorted(keys[order], report_keys, "right")
    has_fix = passed > np.searchsorted(keys[order], animals << 40)
    last = rows[order[passed[has_fix] - 1]]
    positions_m = np.column_stack([last["fix_x_cm"], last["fix_y_cm"]]) / 100
    return animals[has_fix], times_s[has_fix], np.rint(positions_m / _RESOLUTION_M) * _RESOLUTION_M


def _advance_herd(herd: Herd, episode: Episode, cases: list[Case]) -> Iterator[float]:
    """Yield each time at which the tags summarise their sensors."""
    changes = [(case.start_s, case.animal, case.condition) for case in cases]
    changes += [(case.end_s, case.animal, "healthy") for case in cases]
    changes.sort(reverse=True)
    step_s = episode.report_interval_s
    first_s = step_s * (0.5 + np.random.default_rng([herd.scenario.seed, 2]).random())
    for time_s in np.arange(first_s, herd.scenario.days * DAY_S, step_s).tolist():
        while changes and changes[-1][0] <= time_s:
            change_s, animal, condition = changes.pop()
            herd.advance(change_s)
            herd.set_condition(animal, condition)
        if episode.heat:
            progress = (time_s / 3600 - 24 - _HOT_H[0]) / (_HOT_H[1] - _HOT_H[0])
            herd.heat = episode.heat * math.sin(math.pi * progress) if 0 < progress < 1 else 0
        herd.advance(time_s)
        yield time_s
