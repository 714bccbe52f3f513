"""Simulate one trial, or plan one by simulating many."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from herdtag.errors import warn
from herdtag.files import write_atomically, write_csv
from herdtag.jit import source_digest
from herdtag.sim import Herd, Scenario, SimResult
from herdtag.sim.running import finish
from herdtag.sim.scenario import Setup
from herdtag.study.execution import (
    SUMMARY_NAME,
    check_folder,
    execute,
    open_workspace,
    raise_warnings,
)
from herdtag.study.plan import Plan, plan_sweep
from herdtag.study.request import SEED
from herdtag.study.runner import Workers
from herdtag.study.summary import aggregate_seeds, summarise, swept_keys
from herdtag.study.task import Outcome, Outcomes
from herdtag.tasks.fence import OUTCOMES as FENCE_OUTCOMES
from herdtag.tasks.fence import FenceTask, plan_one_herd
from herdtag.trial.response import TARGET_POWER

if TYPE_CHECKING:
    from herdtag.trial.response.result import Estimate

_START = pd.Timestamp("2000-01-01", tz="UTC")  # plainly not a real trial's date

_PARAMETERS = ("p_initial", "p_asymptote", "tau_bursts")

OUTCOMES = {
    "power": Outcome("1", "Power to detect habituation"),
    "p_initial_width": Outcome("1", "Width of p_initial's interval"),
    "p_asymptote_width": Outcome("1", "Width of p_asymptote's interval"),
    "p_initial_error": Outcome("1", "Estimate less truth, p_initial"),
    "p_asymptote_error": Outcome("1", "Estimate less truth, p_asymptote"),
    **{f"{name}_covered": Outcome("1", f"Interval holds the true {name}") for name in _PARAMETERS},
    "p_detect": Outcome("1", "Share of responses that tags saw"),
    "escapes": Outcome("breaches", "True breaches in the trial"),
    "extra_escapes": Outcome(
        "breaches", "True breaches beyond those of the same cows with no shams"
    ),
    "battery_days": FENCE_OUTCOMES["battery_days"]._replace(goal=""),
    "worst_battery_days": FENCE_OUTCOMES["worst_battery_days"],
}

PLOT_NAME = "trial_plan.png"
_DEFAULT_WIDTH = 0.2

_WORKING_TAGS = "power.replace_after_s=0"
_TRIAL_DEFAULTS = ("cows=40", "days=14", "controller.sham_fraction=0.25", _WORKING_TAGS)
_PLAN_DEFAULTS = (
    "cows=10,20,40",
    "days=3,7,14",
    "controller.sham_fraction=0.1,0.25",
    "seed=range(0,20)",
    _WORKING_TAGS,
)


class SimulatedTrial(NamedTuple):
    """A simulated trial: its log, and what only the simulator knows.

    Attributes
    ----------
    log
        One row for each burst, as `herdtag.fit` reads it.
    result
        The simulated run.
    p_detect
        The share of real responses that the tags scored as turns.
    """

    log: pd.DataFrame
    result: SimResult
    p_detect: float

    def save(self, path: str | Path) -> Path:
        """Write the log as CSV.

        Parameters
        ----------
        path
            The file to write.

        Returns
        -------
        Path
            That file.
        """
        times = np.datetime_as_string(self.log["time"].dt.tz_localize(None).to_numpy(), "ms", "UTC")
        flags = {name: self.log[name].astype("Int8") for name in ("sham", "turned")}
        return write_csv(Path(path), self.log.assign(time=times, **flags))


def simulate_trial(
    overrides: str | Iterable[str] = (), *, config_dir: str | Path | None = None
) -> SimulatedTrial:
    """Simulate one trial, through the real controller and GPS error.

    Parameters
    ----------
    overrides
        Settings as `KEY=VALUE`, in a list or in one string. `herdtag keys` lists them. By default,
        40 naive cows for 14 days, with a quarter of episodes shams, and flat cells
        changed at once.
    config_dir
        A folder of your own presets.

    Returns
    -------
    SimulatedTrial
        The log that the tags would record, and the run behind it.
    """
    plan = plan_one_herd(overrides, config_dir, defaults=_TRIAL_DEFAULTS)
    scenario = plan.setups[0].scenario
    trial = _run_trial(plan.setups[0], plan.seeds[0])
    if (worst_days := trial.result.worst_battery_days) < scenario.days:
        warn(_battery_warning(scenario, trial.result.battery_days, worst_days))
    return trial


def plan_trial(
    overrides: str | Iterable[str] = (),
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    config_dir: str | Path | None = None,
) -> xr.Dataset:
    """Simulate and fit trials of each size, one for each seed.

    Parameters
    ----------
    overrides
        Settings as `KEY=VALUE`, in a list or in one string. `herdtag keys` lists them. Keys that
        are left out are swept over 10 to 40 cows, 3 to 14 days, two shares of shams and 20 seeds.
    out
        A folder to save the results in, and to resume from. By default nothing is written.
    jobs
        Processes to run at once. By default, one for each core.
    scheduler
        The address of a Dask scheduler, to run on its workers.
    config_dir
        A folder of your own presets.

    Returns
    -------
    Dataset
        Each trial's power, interval widths, escapes and battery life, by swept key and `seed`.
    """
    plan = plan_designs(overrides, config_dir)
    with open_workspace(plan.task, out, jobs, scheduler) as (folder, workers):
        return run_designs(plan, folder, workers)


def designs(dataset: xr.Dataset, width: float = _DEFAULT_WIDTH) -> pd.DataFrame:
    """Summarise a plan, and mark the designs that are large enough.

    Parameters
    ----------
    dataset
        The result of `plan_trial`.
    width
        The widest 95% interval that would do, for both `p_initial` and `p_asymptote`.

    Returns
    -------
    DataFrame
        A row for each design. `enough` marks those with 80% power and intervals within `width`, and
        `smallest` the one of them with the fewest cow-days.
    """
    table = summarise(dataset)
    widest = table[["p_initial_width", "p_asymptote_width"]].max(axis="columns")
    table["enough"] = (table["power"] >= TARGET_POWER) & (widest <= width)
    size = table[[key for key in ("cows", "days") if key in swept_keys(dataset)]].prod(
        axis="columns"
    )
    ranked = table.assign(size=size)[table["enough"]].sort_values(["size", "extra_escapes"])
    return table.assign(smallest=table.index.isin(ranked.index[:1]))


def plan_designs(overrides: str | Iterable[str], config_dir: str | Path | None) -> Plan:
    """Check the designs, before any trial is run."""
    return plan_sweep(overrides, {"trial": TrialTask}, config_dir, defaults=_PLAN_DEFAULTS)


def run_designs(plan: Plan, folder: Path | None, workers: Workers) -> xr.Dataset:
    """Run the trials, write them up in `folder` if there is one, and raise their warnings."""
    if folder:
        check_folder(plan, folder, (SUMMARY_NAME, PLOT_NAME))
    if isinstance(workers, int):
        scenario, fence, weather = plan.setups[0]
        # Compile here, and not in each process.
        Herd(scenario, fence=fence, weather=weather).advance(0)
    dataset = execute(plan, folder, workers).dataset
    if folder:
        from herdtag.plots.labels import replace_inf_with_never
        from herdtag.plots.style import to_png
        from herdtag.plots.trial_plans import plot_trial_plan

        write_csv(folder / SUMMARY_NAME, replace_inf_with_never(summarise(dataset)))
        write_atomically(folder / PLOT_NAME, to_png(plot_trial_plan(dataset)))
    raise_warnings(dataset)
    return dataset


class TrialTask(FenceTask):
    """Runs simulated trials for a study."""

    outcomes: Mapping[str, Outcome] = OUTCOMES
    releases_gil = False

    def __init__(self) -> None:
        super().__init__()
        self.model_version = source_digest(("tag", "sim", "trial/response", "tasks"))

    def run(self, setup: Setup, seed: int) -> Outcomes:
        """Fit one trial's log, and count its escapes against the same cows with no shams."""
        from herdtag.trial.response.fitting import MIN_CUES, count_cues, fit_bursts  # loads SciPy

        scenario = setup.scenario.with_seed(seed)
        log, result, p_detect = _run_trial(setup, seed)
        no_shams = dataclasses.replace(result.scenario.controller, sham_fraction=0)
        without_shams = dataclasses.replace(scenario, controller=no_shams)
        control = finish(Herd(without_shams, fence=setup.fence, weather=setup.weather))
        outcomes = {
            "power": 0.0,  # as for a trial with too few cues to fit
            "p_initial_width": 1.0,
            "p_asymptote_width": 1.0,
            "p_detect": p_detect,
            "escapes": result.totals["true_breaches"],
            "extra_escapes": result.totals["true_breaches"] - control.totals["true_breaches"],
            "battery_days": result.battery_days,
            "worst_battery_days": result.worst_battery_days,
        }
        if count_cues(log) < MIN_CUES:
            return outcomes
        fit = fit_bursts(log)
        estimates = {name: getattr(fit, name) for name in _PARAMETERS}
        outcomes["power"] = float(fit.habituates)
        for name, estimate in estimates.items():
            truth = getattr(scenario.response, name)
            outcomes[f"{name}_covered"] = float(_covers(estimate, truth))
            if name != "tau_bursts":
                outcomes[f"{name}_width"] = estimate.high - estimate.low
                outcomes[f"{name}_error"] = estimate.estimate - truth
        return outcomes

    def guess_duration_s(self, setup: Setup) -> float:
        """Allow for two simulations and a fit."""
        return 0.3 + 2.5 * super().guess_duration_s(setup)

    def review(self, setups: Sequence[Setup], dataset: xr.Dataset) -> list[str]:
        """Warn of batteries that end too soon, and of designs whose figures mislead."""
        found = []
        mean_days = aggregate_seeds(dataset, "battery_days")["estimate"].values.ravel()
        worst = dataset["worst_battery_days"].min(SEED).values.ravel()
        margins_days = [
            life - setup.scenario.days for life, setup in zip(worst, setups, strict=True)
        ]
        if (tightest := min(margins_days)) < 0:
            at = margins_days.index(tightest)
            found.append(_battery_warning(setups[at].scenario, mean_days[at], worst[at]))
        if any(s.scenario.response.p_initial <= s.scenario.response.p_asymptote for s in setups):
            found.append(
                "Where the response does not habituate, power is the rate of false claims."
            )
        if any(setup.scenario.controller.sham_fraction == 0 for setup in setups):
            found.append("With no shams the intervals are narrow, and centred on the wrong values.")
        return found


def _run_trial(setup: Setup, seed: int) -> SimulatedTrial:
    """Run a scenario with its tags in trial mode, and make the log that they would record."""
    controller = dataclasses.replace(setup.scenario.controller, trial=True)
    scenario = dataclasses.replace(setup.scenario, controller=controller, seed=seed)
    result = finish(Herd(scenario, fence=setup.fence, weather=setup.weather, record={"events"}))
    events = result.events
    animal, event = events["animal"].to_numpy(), events["event"]

    is_burst = event.isin(["cue", "sham"]).to_numpy()
    bursts = events[is_burst]
    last_burst = np.cumsum(is_burst) - 1  # a score, or a response, follows its own burst
    turned, responded = np.full(len(bursts), np.nan), np.zeros(len(bursts), bool)
    turned[last_burst[event == "seen_turn"]] = 1
    turned[last_burst[event == "no_turn"]] = 0
    responded[last_burst[event == "responded"]] = True

    is_end = event.isin(
        ["turned", "cue_ignored", "capped", "cancelled", "breach", "ran_flat"]
    ).to_numpy()
    is_marker = is_burst | is_end
    starts_episode = is_burst[is_marker] & (
        np.roll(is_end[is_marker], 1) | (np.diff(animal[is_marker], prepend=-1) != 0)
    )
    episode = pd.Series(starts_episode[is_burst[is_marker]]).groupby(animal[is_burst]).cumsum()

    width = len(str(scenario.cows))
    names = np.array([f"simulated-{number + 1:0{width}}" for number in range(scenario.cows)])
    log = pd.DataFrame(
        {
            "animal": names[bursts["animal"]],
            "time": _START + pd.to_timedelta(np.rint(1000 * bursts["time_s"].to_numpy()), "ms"),
            "sham": (bursts["event"] == "sham").to_numpy(),
            "turned": turned,
            "n": bursts["bursts_heard"].to_numpy(np.int64),
            "episode": episode,
        }
    )
    return SimulatedTrial(log, result, float(log["turned"][responded].mean()))


def _battery_warning(scenario: Scenario, battery_days: float, worst_days: float) -> str:
    """Say that tags run flat during a trial."""
    if scenario.power.replace_after_s == 0:
        effect = "These figures assume that flat cells are changed at once. Otherwise shorten"
    else:
        effect = "Flat tags cue no cows and log nothing. Shorten"
    typical = "never runs flat" if math.isinf(battery_days) else f"{battery_days:.1f}"
    return (
        f"A battery ends before a {scenario.days:g}-day trial does: the worst cow's lasts "
        f"{worst_days:.1f} days, and the typical one {typical}. {effect} the trial, or raise "
        "power.battery_mah."
    )


def _covers(estimate: "Estimate", truth: float) -> bool:
    return (estimate.low or 0) <= truth <= (math.inf if estimate.high is None else estimate.high)
