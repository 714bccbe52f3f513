"""The fence task: how well a tag holds a herd, and at what cost."""

import dataclasses
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from herdtag.console import progress_bar
from herdtag.jit import source_digest
from herdtag.settings import Settings
from herdtag.sim import Scenario, SimResult, caveats
from herdtag.sim.caption import caption
from herdtag.sim.herd import MAX_TRACKED_COW_DAYS
from herdtag.sim.loading import Setup, SetupLoader
from herdtag.sim.response import BEST, COMPARED, DRAW_KEY
from herdtag.sim.running import count_slices, finish, run_to_end
from herdtag.sim.summary import Summary, split_runs
from herdtag.study import draws
from herdtag.study.overrides import split_override
from herdtag.study.plan import Plan, plan_single
from herdtag.study.request import SEED
from herdtag.study.task import Outcome, Outcomes, SeedsTogether

if TYPE_CHECKING:
    import xarray as xr

_CURVE_KEYS = ("response.p_", "response.table_")
_MAX_PLAN_NOTICES = 5
_PER_COW_DAY = "per cow-day"
_MAH_PER_DAY = "mAh per day"

OUTCOMES = {
    "true_breaches_per_cow_day": Outcome(
        _PER_COW_DAY, "True breaches", exposure="cow_days", goal="min"
    ),
    "battery_days": Outcome("days", "Battery life", goal="max"),
    "worst_battery_days": Outcome("days", "Worst cow's battery life", over_seeds="min"),
    "flat_fraction": Outcome("1", "Share of tag-time without charge"),
    "times_flat_per_cow_day": Outcome(_PER_COW_DAY, "Cells that ran flat"),
    "lowest_charge_fraction": Outcome(
        "1", "Lowest usable charge of any tag, seen or projected", over_seeds="min"
    ),
    "mass_g": Outcome("g", "Mass of cell and panel"),
    "breaches_per_cow_day": Outcome(_PER_COW_DAY, "Declared breaches", exposure="cow_days"),
    "outside_fraction": Outcome("1", "Share of time outside the fence"),
    "usable_fraction": Outcome("1", "Share of the paddock outside the warning zone"),
    "cues_per_cow_day": Outcome(_PER_COW_DAY, "Cue bursts"),
    "false_cues_per_cow_day": Outcome(_PER_COW_DAY, "Bursts while not really closing"),
    "turned_per_cow_day": Outcome(_PER_COW_DAY, "Episodes that ended in turned"),
    "given_up_per_cow_day": Outcome(_PER_COW_DAY, "Episodes that used up their bursts"),
    "capped_per_cow_day": Outcome(_PER_COW_DAY, "Episodes ended by the hour's or day's cap"),
    "fixes_per_cow_day": Outcome(_PER_COW_DAY, "GPS fixes"),
    "uplinks_per_cow_day": Outcome(_PER_COW_DAY, "Uplinks"),
    "airtime_s_per_day": Outcome("s per day", "Uplink time on air"),
    "true_breaches": Outcome("breaches", "True breaches in all", over_seeds="sum"),
    "reported_breaches": Outcome("breaches", "True breaches reported", over_seeds="sum"),
    "breach_report_delay_s": Outcome(
        "s", "Delay from a true breach to its report", exposure="reported_breaches", pooled="mean"
    ),
    "unreported_breach_fraction": Outcome(
        "1", "Share of true breaches never reported", exposure="true_breaches", pooled="mean"
    ),
    "gps_mah_per_day": Outcome(_MAH_PER_DAY, "Charge used by GPS"),
    "radio_mah_per_day": Outcome(_MAH_PER_DAY, "Charge used by the radio"),
    "sounder_mah_per_day": Outcome(_MAH_PER_DAY, "Charge used by the sounder"),
    "accelerometer_mah_per_day": Outcome(_MAH_PER_DAY, "Charge used by the accelerometer"),
    "sleep_mah_per_day": Outcome(_MAH_PER_DAY, "Charge used asleep"),
    "losses_mah_per_day": Outcome(_MAH_PER_DAY, "Charge lost in the regulator and the cell"),
    "panel_mah_per_day": Outcome(_MAH_PER_DAY, "Charge offered by the panel"),
    "p_final": Outcome("1", "Mean p(n) at the end"),
    "p_fall_to_come": Outcome("1", "Fall in mean p(n) to come, or if negative, rise"),
    "cows_at_fence": Outcome("cows", "Cows that were cued or escaped", over_seeds="sum"),
    "cow_days": Outcome("cow-days", "Time simulated", over_seeds="sum"),
    "true_breaches_by_day": Outcome(
        _PER_COW_DAY, "True breaches on each day", along="day", exposure="cow_days_by_day"
    ),
    "cues_by_day": Outcome(_PER_COW_DAY, "Cue bursts on each day", along="day"),
    "cow_days_by_day": Outcome("cow-days", "Time simulated on each day", along="day"),
    "charge_by_day": Outcome("1", "Typical tag's lowest charge on each day", along="day"),
    "worst_charge_by_day": Outcome(
        "1", "Lowest charge of any tag on each day", along="day", over_seeds="min"
    ),
}
_LAND_OUTCOMES = {
    "forage_used_fraction": Outcome("1", "Share of the offered grass that was eaten"),
    "intake_kg_per_cow_day": Outcome("kg per cow-day", "Grass eaten"),
    "move_time_h": Outcome("h", "Time until a move's last cow arrives"),
    "unfinished_moves": Outcome("moves", "Moves that some cow never made"),
    "cows_left_behind": Outcome("cows", "Cows left behind by a move"),
    "fence_downlinks_per_cow_day": Outcome(_PER_COW_DAY, "Downlinks that carried fences"),
    "hours_without_water": Outcome("h", "Each cow's time fenced off from water"),
    "longest_thirst_h": Outcome("h", "Longest time that any cow went without a drink"),
    "cues_by_move": Outcome(_PER_COW_DAY, "Cue bursts after each move", along="move"),
    "true_breaches_by_move": Outcome(
        _PER_COW_DAY, "True breaches after each move", along="move", exposure="cow_days_by_move"
    ),
    "cow_days_by_move": Outcome("cow-days", "Time simulated after each move", along="move"),
    "move_time_h_by_move": Outcome("h", "Time that each move took", along="move"),
    "cows_left_behind_by_move": Outcome("cows", "Cows left behind by each move", along="move"),
    "cues_by_stretch": Outcome("bursts", "Cue bursts at each stretch of fence", along="stretch"),
    "true_breaches_by_stretch": Outcome(
        "breaches", "True breaches at each stretch of fence", along="stretch"
    ),
}
OUTCOMES |= {name: each._replace(only_with="land") for name, each in _LAND_OUTCOMES.items()}


def run_seeds(setup: Setup, seeds: Sequence[int]) -> list[dict[str, Any]]:
    """Return the outcomes of a run for each seed, which takes its own draw of a fitted response."""
    responses = [setup.scenario.response.for_seed(seed) for seed in seeds]
    batch = setup.new_batch(seeds, responses)
    run_to_end(batch)
    summary = Summary(batch)
    runs = list(split_runs(summary.outcomes | summary.by_day))
    for outcomes, land in zip(runs, summary.lands, strict=False):
        outcomes |= land.outcomes | land.series
    if responses[0] is not setup.scenario.response:
        for outcomes, response in zip(runs, responses, strict=True):
            outcomes[draws.DRAW] = response.draw
        for name, influences in summary.influences().items():
            for outcomes, by_cow in zip(runs, influences, strict=True):
                outcomes[name + draws.NOISE_SUFFIX] = draws.noise_of(by_cow)
    return runs


class FenceTask:
    """Runs `herdtag.sim` for a study."""

    settings: type[Settings] = Scenario
    presets: Mapping[str, str] = {}
    outcomes: Mapping[str, Outcome] = OUTCOMES
    levers: tuple[str, ...] = ("controller", "power", "radio", "grazing")
    releases_gil = True
    draw_key = DRAW_KEY
    run: Callable[[Setup, int], Outcomes] = SeedsTogether(run_seeds)

    def __init__(self) -> None:
        self._loader = SetupLoader()

    @property
    def model_version(self) -> str:
        """A hash of the code that decides the outcomes."""
        return source_digest()

    def prepare(self, settings: Scenario) -> Setup:
        """Read each paddock once, and compile a controller that a user wrote."""
        return self._loader.load(settings)

    def identify(self, setup: Setup) -> str:
        """Return text that differs between any two setups with different outcomes."""
        return setup.identity()

    def guess_duration_s(self, setup: Setup) -> float:
        """Allow 0.3 ms a cow-day."""
        return 3e-4 * (0.5 + setup.scenario.cows * setup.scenario.days)

    def measure_duration_s(self, setup: Setup) -> float:
        """Time at most 20 cows for 7 days, and scale that up."""
        cows, days = min(setup.scenario.cows, 20), min(setup.scenario.days, 7)
        trial = setup._replace(scenario=dataclasses.replace(setup.scenario, cows=cows, days=days))
        trial.new_herd(trial.scenario).advance(0)  # loads or compiles the engine
        started_s = time.perf_counter()
        self.run(trial, trial.scenario.seed)
        return (
            (time.perf_counter() - started_s)
            * self.guess_duration_s(setup)
            / self.guess_duration_s(trial)
        )

    def caption(self, setups: Sequence[Setup]) -> str:
        """Name the herds, the paddocks and any invented response."""
        return caption(setups)

    def review(self, setups: Sequence[Setup], dataset: "xr.Dataset") -> list[str]:
        """Warn of results that are easy to misread, and of settings that no tag could use."""
        from herdtag.tag.wire.settings_message import (
            describe_ceiling_violation,  # the package loads pyproj
        )

        found = sorted({text for each in setups for text in caveats.about_scenario(each.scenario)})
        found += flat_warnings(dataset["flat_fraction"])
        found += _land_warnings(setups, dataset)
        responses = [setup.scenario.response for setup in setups]
        found += sorted({text for each in responses for text in caveats.about_response(each)})
        seeds = dataset.sizes[SEED]
        found += sorted({text for each in responses for text in caveats.about_draws(each, seeds)})
        fall = dataset["p_fall_to_come"]
        change = abs(fall).mean(SEED)
        if (moving := change > caveats.MAX_FALL_TO_COME).any():
            is_rising = (moving & (fall.mean(SEED) < 0)).any()
            is_falling = not (is_rising or any(each.may_peak for each in responses))
            found.append(caveats.not_settled(float(change.max()), is_falling, _where(moving)))
        at_fence = dataset["cows_at_fence"].sum(SEED, min_count=1)
        if (few := at_fence < caveats.MIN_COWS_AT_FENCE).any():
            found.append(caveats.too_few_at_fence(float(at_fence.min()), _where(few)))
        if (cramped := dataset["usable_fraction"].max(SEED) == 0).any():
            found.append(caveats.no_room(_where(cramped)))
        lax = filter(
            None, map(describe_ceiling_violation, {setup.scenario.controller for setup in setups})
        )
        found += [f"Not every setting could go on a tag: {fault}" for fault in sorted(lax)[:1]]
        found += _radio_warnings(setups, dataset["airtime_s_per_day"])
        if seeds == 1:
            found.append(
                "With one seed, battery life has no interval and that of breaches is too narrow. "
                "Add 'seed=range(0,16)'."
            )
        return found


class _SettingsOnly(FenceTask):
    def prepare(self, settings: Scenario) -> Any:
        return settings


def with_best_curves(plan: Plan) -> Plan:
    """Return a plan in which no seed takes a draw of its own."""

    def best(scenario: Scenario) -> Scenario:
        response = scenario.response
        if response.draw is None and response.draws:
            response = dataclasses.replace(response, draw=BEST)
        return dataclasses.replace(scenario, response=response)

    return dataclasses.replace(
        plan,
        points=[best(cast(Scenario, point)) for point in plan.points],
        setups=[setup._replace(scenario=best(setup.scenario)) for setup in plan.setups],
    )


def flat_warnings(flat_fraction: "xr.DataArray") -> list[str]:
    """Return a warning if tags were flat during these runs, since their breaches then soar."""
    from herdtag.plots.labels import format_share

    share = flat_fraction.mean(SEED)
    if not (is_flat := share > 0).any():
        return []
    return [caveats.ran_flat(format_share(float(share.max())), _where(is_flat))]


def plan_one_herd(
    overrides: str | Iterable[str],
    config_dir: str | Path | None = None,
    defaults: Iterable[str] = (),
    may_vary: str = "",
) -> Plan:
    """Plan the fence task for a command that does not sweep."""
    return plan_single(overrides, {"fence": FenceTask}, config_dir, defaults, may_vary)


def read_scenario(overrides: Iterable[str], config_dir: str | Path | None = None) -> Scenario:
    """Return the one scenario that some overrides describe, without reading its land or weather."""
    plan = plan_single(overrides, {"fence": _SettingsOnly}, config_dir)
    return cast(Scenario, plan.points[0])


def compare_responses(
    overrides: Iterable[str],
    config_dir: str | Path | None = None,
    *,
    record: bool = False,
    check: Callable[[Scenario], None] | None = None,
) -> dict[str, SimResult]:
    """Run once for each response named, or the usual three.

    `record` keeps tracks and events, except of a run on a farm that is too long for them, which has
    maps without them. `check` may refuse the settings before anything is run.
    """
    overrides = [text for text in overrides if split_override(text) != ("response", "all")]
    # A curve given by its numbers would be the same under all three names.
    has_curve = any(split_override(text)[0].startswith(_CURVE_KEYS) for text in overrides)
    every = [] if has_curve else [f"response={','.join(COMPARED)}"]
    plan = plan_one_herd(overrides, config_dir, defaults=every, may_vary="response")
    scenario = plan.setups[0].scenario
    if check:
        check(scenario)
    is_too_long = scenario.has_farm and scenario.cows * scenario.days > MAX_TRACKED_COW_DAYS
    tables = ("tracks", "events") if record and not is_too_long else ()
    herds = [each.new_herd(each.scenario.with_seed(plan.seeds[0]), tables) for each in plan.setups]
    slices = sum(count_slices(herd.scenario) for herd in herds)
    with progress_bar("Simulating", slices, shown=slices > 2 * len(herds)) as advance:
        results = [finish(herd, advance) for herd in herds]
    names = [result.scenario.response.label for result in results]
    if len(set(names)) < len(names):
        names = plan.axes["response"]
    return dict(zip(names, results, strict=True))


def _land_warnings(setups: Sequence[Setup], dataset: "xr.Dataset") -> list[str]:
    if "longest_thirst_h" not in dataset:
        return []
    farms = dict.fromkeys((each.farm, each.scenario.radio) for each in setups if each.farm)
    found = list(dict.fromkeys(text for each in farms for text in caveats.about_farm(*each)))
    if (more := len(found) - _MAX_PLAN_NOTICES) > 0:
        found[-more:] = [f"The plans have {more} more notices, which `herdtag grazing show` gives."]
    names = [name for name, outcome in OUTCOMES.items() if not outcome.along]
    means = dataset[names].mean(SEED).assign(longest_thirst_h=dataset["longest_thirst_h"].max(SEED))
    columns = {name: means[name].values.ravel() for name in names}
    rows = ({name: column[row] for name, column in columns.items()} for row in range(len(setups)))
    runs = [(setup.scenario, row) for setup, row in zip(setups, rows, strict=True)]
    return [*found, *caveats.about_grazing(runs)]


def _radio_warnings(setups: Sequence[Setup], airtime: "xr.DataArray") -> list[str]:
    """Name each rule of the air that some setting breaks, and the worst case."""
    airtimes_s = airtime.mean(SEED).fillna(0).values.ravel().tolist()
    counts: Counter[str] = Counter()
    worst: dict[str, str] = {}
    for (scenario, *_), airtime_s in sorted(
        zip(setups, airtimes_s, strict=True), key=itemgetter(1)
    ):
        broken = scenario.radio.broken_rules(scenario.controller.report_interval_s, airtime_s)
        counts.update(broken.keys())
        worst |= broken
    where = f" in {{:,}} of {len(setups):,} settings" if len(setups) > 1 else ""
    return [f"{rule} is broken{where.format(counts[rule])}: {how}" for rule, how in worst.items()]


def _where(affected: "xr.DataArray") -> str:
    if affected.size == 1:
        return ""
    return f" in {np.count_nonzero(affected):,} of {affected.size:,} settings"
