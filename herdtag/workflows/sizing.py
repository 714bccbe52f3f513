"""Find the lightest cell and panel with which no tag runs flat.

The search projects short runs through the winter. Its lightest design is too light: other years
are darker, some tags draw more than the typical one, and cows that habituate cost more as the year
goes on. That design is therefore scaled up and down in small steps, and the answer is the smallest
with which every tag keeps a reserve through a whole year on every fresh seed.
"""

import bisect
import dataclasses
import json
import math
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import xarray as xr

from herdtag.console import progress_bar
from herdtag.errors import InputError
from herdtag.plots.labels import (
    BATTERY,
    BREACHES,
    CELL,
    FLAT,
    LOWEST_CHARGE,
    PANEL,
    WORST_BATTERY,
    format_value,
)
from herdtag.study import fronts
from herdtag.study.fronts import CEILING_OPTIONAL, HOLDS, POINT, Limit
from herdtag.study.overrides import Span, split_override
from herdtag.study.plan import combinations, plan_grid
from herdtag.study.request import PAIR, SEED, Choice, Request
from herdtag.study.search_plan import Search, plan_search
from herdtag.study.summary import MASS
from herdtag.tag.energy import RESERVE_FRACTION, YEAR_DAYS
from herdtag.tasks.registry import TASKS

if TYPE_CHECKING:
    from herdtag.sim import Scenario
    from herdtag.study.search import Archive, CandidateEvaluator

OVERRIDES = "overrides"
CHARGE_OUTCOMES = (BATTERY, WORST_BATTERY, FLAT, LOWEST_CHARGE)

_RECORD = "sizing"  # the attribute that holds what was tried, which `plot_sizing` reads too
_DEFAULT_SPACE = {CELL: "tag(log,interval(10,5000))", PANEL: "tag(log,interval(0.5,100))"}
NEVER_FLAT = (f"{BATTERY}>=never", f"{FLAT}<=0")
# In a short run the hungriest tag is mostly noise, so only whole years are held to these.
_NO_TAG_FLAT = Limit(WORST_BATTERY, ">=", math.inf)
_RESERVE = Limit(LOWEST_CHARGE, ">=", RESERVE_FRACTION)

_SCALE_STEP = 1.02  # each scaled design is this much heavier than the last
_MIN_SCALE = _SCALE_STEP**-35  # half the mass
_MAX_STRIDE = 24  # steps: the answer is seldom far up, and near misses rank the seeds
_CELL_FACTORS = (1, 0.5, 0.65, 0.8, 1.25, 1.55, 2, 2.6)  # other balances of cell against panel
_PILOT_SEEDS = 3  # whose years are run before those of all the seeds


@dataclasses.dataclass(frozen=True)
class Sizing:
    """A checked request for the lightest parts."""

    search: Search
    """The search on short runs."""
    year: Request
    """The same request, for a whole year."""
    limits: list[Limit]
    """What the years must keep."""
    warnings: list[str]

    def size_fronts(
        self, evaluator: "CandidateEvaluator", archives: list["Archive"]
    ) -> tuple[list[Choice], xr.Dataset]:
        """Return every design that ran for a year on all the fresh seeds: a `FinalStage`."""
        from herdtag.tasks.fence import flat_warnings

        found = [_FrontSizer(self, evaluator, archive).run() for archive in archives]
        choices = [choice for each in found for choice in each]
        dataset = evaluator.evaluate(choices, self.search.fresh_seeds, request=self.year)
        record = {
            "search_days": _settings_at(self.search, choices[0]).days,
            "fronts": [_describe_front(self.search, archive) for archive in archives],
            OVERRIDES: [self._overrides_for(choice) for choice in choices],
        }
        of_rejected = flat_warnings(dataset[FLAT])  # an answer is never flat
        of_runs = [w for w in json.loads(dataset.attrs["warnings"]) if w not in of_rejected]
        warnings = [*self.warnings, *of_runs]
        for archive, each in zip(archives, found, strict=True):
            warnings += _range_warnings(each[-1], archive.front.spans)
        dataset.attrs |= {
            CEILING_OPTIONAL: 1,
            _RECORD: json.dumps(record),
            "where": json.dumps(list(map(str, self.limits))),
            "warnings": json.dumps(list(dict.fromkeys(warnings))),
        }
        return choices, dataset

    def _overrides_for(self, choice: Choice) -> str:
        """Return the overrides of a sweep that repeats a design's years."""
        seeds = self.search.fresh_seeds
        values = {**choice, SEED: f"range({seeds[0]},{seeds[-1] + 1})"}
        if pairs := self.year.options.get(PAIR):  # paired levers now have one value each
            values[PAIR] = ";".join(
                p for p in pairs.split(";") if not self.year.is_lever(p.strip())
            )
        return shlex.join(_replace_overrides(self.year.overrides, values))


def plan_sizing(
    request: Request,
    config_dir: str | Path | None,
    where: Iterable[str],
    ceiling: float | None,
    budget: int,
    fresh_seeds: int,
    optimizer_seed: int,
) -> Sizing:
    """Check a search for the lightest parts, giving `request` their intervals and their goal."""
    request.spans |= request.parse_unset_spans(_DEFAULT_SPACE)
    if not request.spans.keys() & _DEFAULT_SPACE:
        raise InputError(
            f"{CELL} and {PANEL} are both given, so nothing is left to size. Drop one, or give it "
            f"an interval: '{PANEL}=interval(0,20)'."
        )
    if "days" in request.lists:
        raise InputError("days has several values. Give one: the answer is run for a whole year.")
    _make_mass_the_goal(request)
    where = [*where, *NEVER_FLAT]
    search = plan_search(
        request, lambda _: {}, where, ceiling, budget, fresh_seeds, optimizer_seed, "lightest"
    )

    probes = {POINT: [front.at(front.allowed) for front in search.fronts], **search.worlds}
    scenarios: list[Any] = [request.settings(choice) for choice in combinations(probes)]
    life_days = max(each.power.shelf_life_days for each in scenarios)
    days = max(scenarios[0].days, min(life_days, YEAR_DAYS))
    year = Request(_replace_overrides(request.overrides, {"days": days}), TASKS, config_dir)
    _make_mass_the_goal(year)
    plan_grid(year, probes, search.fresh_seeds)  # a record of weather may not cover the year

    has_reserve = any(limit.outcome == LOWEST_CHARGE for limit in search.limits)
    limits = list(dict.fromkeys([*search.limits, _NO_TAG_FLAT, *[_RESERVE] * (not has_reserve)]))
    warnings = []
    if not all(each.site.is_given for each in scenarios):
        warnings.append(
            "No site was given, so the parts are sized for Greensboro's weather. Give yours: "
            "site=sand_point, site.weather=FILE or site.latitude=DEGREES."
        )
    return Sizing(search, year, limits, warnings)


def is_sizing(dataset: xr.Dataset) -> bool:
    """Return whether these are the results of a search for the lightest parts."""
    return _RECORD in dataset.attrs


def point_overrides(dataset: xr.Dataset) -> list[str]:
    """Return for each point the overrides of a sweep that repeats it."""
    stored = json.loads(dataset.attrs[_RECORD])[OVERRIDES]
    return [stored[point] for point in dataset[POINT].values]


class _FrontSizer:
    """Takes one front from what its search tried to a design that holds for whole years."""

    def __init__(self, sizing: Sizing, evaluator: "CandidateEvaluator", archive: "Archive") -> None:
        self._sizing, self._evaluator, self._archive = sizing, evaluator, archive
        self._search = sizing.search
        self._all_seeds = sizing.search.seeds + sizing.search.fresh_seeds
        self._parts = {k: span for k, span in archive.front.spans.items() if k in _DEFAULT_SPACE}

    def run(self) -> list[Choice]:
        """Return the designs that ran on every fresh seed. The last is the answer, if any is."""
        *lighter, safest = self._candidates()
        designs = []
        for candidate in filter(self._is_promising, lighter):
            designs += self._size(candidate)
            years = self._run_years(designs[-1], self._search.fresh_seeds)
            if self._holds(years, self._sizing.limits, f"{BREACHES}_high"):
                return designs
        return designs + self._size(safest)

    def _candidates(self) -> list[Choice]:
        """Return the settings of the other levers that may be under the ceiling, lightest first."""
        archive = self._archive
        table = archive.table().iloc[list(map(archive.choices.index, archive.best()))]
        may_be_under = table[f"{BREACHES}_low"] < (self._search.ceiling or math.inf)
        rows = table[may_be_under] if may_be_under.any() else table.nsmallest(1, BREACHES)
        distinct: dict[tuple[Any, ...], Choice] = {}
        for row in (rows if len(rows) else table).sort_values(MASS, kind="stable").index:
            choice = archive.choices[row]
            others = tuple(value for key, value in choice.items() if key not in self._parts)
            distinct.setdefault(others, _with_parts(self._search, choice))
        return list(distinct.values())

    def _is_promising(self, candidate: Choice) -> bool:
        """Return whether a few years with ample parts keep the limits that parts do not affect."""
        years = self._run_years(
            self._scaled_designs(candidate)[-1], self._search.fresh_seeds[:_PILOT_SEEDS]
        )
        limits = [each for each in self._sizing.limits if each.outcome != MASS]
        return self._holds(years, limits, BREACHES)

    def _holds(self, years: xr.Dataset, limits: list[Limit], breaches: str) -> bool:
        (row,) = fronts.score_points(years, limits).to_dict("records")
        return bool(row[HOLDS] and row[breaches] < (self._search.ceiling or math.inf))

    def _size(self, candidate: Choice) -> list[Choice]:
        """Scale up until a design holds on all the seeds' years. Return those that ran on all."""
        search = self._search
        with progress_bar("Sizing", len(_CELL_FACTORS) + 2) as advance:
            best = self._balance(candidate, advance)
            _, by_hardness = self._bisect(self._scaled_designs(best), self._all_seeds)
            advance(1)
            if CELL in self._parts and not _charge_limits(search.limits, [LOWEST_CHARGE]):
                best = best | {CELL: best[CELL] / (1 - RESERVE_FRACTION)}
            # A part that its interval already keeps too large is the last to grow.
            ample = {key: s.low / 2 for key, s in self._parts.items() if best[key] <= s.low}
            by_mass = self._scaled_designs(best | ample)
            index, _ = self._bisect(by_mass, by_hardness[:_PILOT_SEEDS], self._sizing.year)
            advance(1)

        designs = []
        while True:
            designs.append(by_mass[index])
            with progress_bar("Whole years", search.world_count * len(search.fresh_seeds)) as bar:
                years = self._evaluator.evaluate(
                    designs[-1:], search.fresh_seeds, bar, self._sizing.year
                )
            by_mass, failing = by_mass[index + 1 :], _failing_seeds(years, self._sizing.limits)
            if not (by_mass and failing):
                return designs + self._meet_ceiling(designs[-1], by_mass)
            index, _ = self._bisect(by_mass, failing, self._sizing.year)

    def _meet_ceiling(self, design: Choice, larger: list[Choice]) -> list[Choice]:
        """Return a larger design, if this one breaches too often only by saving its charge."""

        def holds(each: Choice) -> bool:
            years = self._run_years(each, self._search.fresh_seeds)
            return self._holds(years, [], f"{BREACHES}_high")

        if not (larger and self._search.ceiling) or holds(design) or not holds(larger[-1]):
            return []
        return [larger[bisect.bisect_left(larger, True, key=holds)]]

    def _balance(self, candidate: Choice, advance: Callable[[int], None]) -> Choice:
        """Return the lightest of some balances of cell and panel that holds in every short run."""
        designs, hard_seeds = [], self._all_seeds[:1]
        for factor in _CELL_FACTORS:
            if factor == 1 or len(self._parts) > 1:
                by_mass = self._scaled_designs(candidate | {CELL: factor * candidate[CELL]})
                # Some years need more cell, and some more panel. Those known to be hard go first.
                by_mass = by_mass[self._bisect(by_mass, hard_seeds)[0] :]
                runs = self._evaluator.evaluate(by_mass[:1], self._all_seeds)
                if failing := _failing_seeds(runs, self._search.limits):
                    index, by_hardness = self._bisect(by_mass, failing)
                    hard_seeds, by_mass = sorted({*hard_seeds, by_hardness[0]}), by_mass[index:]
                designs.append(by_mass[0])
            advance(1)
        return min(designs, key=lambda each: _settings_at(self._search, each).power.mass_g)

    def _scaled_designs(self, design: Choice) -> list[Choice]:
        """Return the design with its parts scaled together, up to the ends of their intervals."""
        designs: list[Choice] = []
        largest = design | {key: span.high for key, span in self._parts.items()}
        scale = _MIN_SCALE
        while not designs or designs[-1] != largest:
            scaled = design | {k: _scaled(design[k], scale, s) for k, s in self._parts.items()}
            if scaled not in designs[-1:]:
                designs.append(scaled)
            scale *= _SCALE_STEP
        return designs

    def _bisect(
        self, by_mass: list[Choice], seeds: list[int], year: Request | None = None
    ) -> tuple[int, list[int]]:
        """Return the index of the first design that keeps its charge, and the seeds, hardest first.

        If none does, that is the last. A seed that holds for one design is not run on larger ones.
        """
        limits = self._sizing.limits if year else self._search.limits
        failures = Counter(dict.fromkeys(seeds, 0))
        low, high = -1, len(by_mass) - 1
        while high - low > 1:
            index = min((low + high) // 2, low + _MAX_STRIDE)
            dataset = self._evaluator.evaluate([by_mass[index]], seeds, request=year)
            if failing := _failing_seeds(dataset, limits):
                low, seeds = index, failing
                failures.update(failing)
            else:
                high = index
        return high, [seed for seed, _ in failures.most_common()]

    def _run_years(self, design: Choice, seeds: list[int]) -> xr.Dataset:
        return self._evaluator.evaluate([design], seeds, request=self._sizing.year)


def _make_mass_the_goal(request: Request) -> None:
    outcomes = request.task.outcomes
    request.task.outcomes = {
        **outcomes,
        BATTERY: outcomes[BATTERY]._replace(goal=""),
        MASS: outcomes[MASS]._replace(goal="min"),
    }


def _replace_overrides(overrides: list[str], values: Mapping[str, object]) -> list[str]:
    """Give some keys other values. An empty one takes away even a saved sweep's."""
    kept = [text for text in overrides if split_override(text)[0] not in values]
    texts = {key: format_value(v) if isinstance(v, float) else v for key, v in values.items()}
    return kept + [f"~{key}" if text == "" else f"{key}={text}" for key, text in texts.items()]


def _settings_at(search: Search, choice: Choice) -> "Scenario":
    world = next(iter(combinations(search.worlds)))
    return cast("Scenario", search.request.settings(world | choice))


def _with_parts(search: Search, choice: Choice) -> Choice:
    """Name both parts, even one that is fixed."""
    power = _settings_at(search, choice).power
    return choice | {CELL: power.battery_mah, PANEL: power.panel_cm2}


def _scaled(size: float, scale: float, span: Span) -> float:
    """Scale a part within its interval, to three digits. One of size 0 grows at last too."""
    scaled = size * scale or span.high / 1000 * max(scale - 1, 0)
    return float(min(max(float(f"{scaled:.3g}"), span.low), span.high))


def _charge_limits(limits: list[Limit], outcomes: Iterable[str] = CHARGE_OUTCOMES) -> list[Limit]:
    """Return the limits that larger parts help to keep."""
    return [
        each
        for each in limits
        if each.outcome in outcomes and each.is_ceiling == (each.outcome == FLAT)
    ]


def _failing_seeds(dataset: xr.Dataset, limits: list[Limit]) -> list[int]:
    """Return the seeds on which the charge falls short in some world."""
    holds = xr.concat([each.holds(dataset[each.outcome]) for each in _charge_limits(limits)], "by")
    fails = ~holds.all([dim for dim in holds.dims if dim != SEED])
    return list(dataset[SEED].values[fails.values].tolist())


def _describe_front(search: Search, archive: "Archive") -> dict[str, Any]:
    """Return what a plot needs of the designs that a front's search tried."""
    designs = [_with_parts(search, choice) for choice in archive.choices]
    power = _settings_at(search, designs[0]).power
    return {
        "cell_g_per_mah": power.cell_g_per_mah,
        "panel_g_per_cm2": power.panel_g_per_cm2,
        CELL: [design[CELL] for design in designs],
        PANEL: [design[PANEL] for design in designs],
        "never_flat": (archive.table()[BATTERY] == math.inf).tolist(),
    }


def _range_warnings(design: Choice, spans: Mapping[str, Span]) -> list[str]:
    """Warn of a part that its interval held back. If all are at the top, nothing survived."""
    parts = {key: span for key, span in spans.items() if key in _DEFAULT_SPACE}
    if all(design[key] == span.high for key, span in parts.items()):
        return []
    return [
        f"{key}={design[key]:g} is at an end of its interval. A wider one may give lighter parts."
        for key, span in parts.items()
        if design[key] in (span.low, span.high) and design[key] > 0
    ]
