"""Simulate one trial, or plan one by simulating many."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd
import xarray as xr

from herdtag.errors import warn
from herdtag.files import write_atomically, write_csv
from herdtag.jit import source_digest
from herdtag.plots.style import to_png
from herdtag.plots.trial_plans import ENOUGH_POWER, plot_trial_plan
from herdtag.sim import Herd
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
from herdtag.study.summary import summarise, swept_keys
from herdtag.study.task import Outcome, Outcomes
from herdtag.tasks.fence import OUTCOMES as FENCE_OUTCOMES
from herdtag.tasks.fence import FenceTask, plan_one_herd
from herdtag.trial.response.fitted import Estimate
from herdtag.trial.response.fitting import MIN_CUES, count_cues, fit_bursts
from herdtag.trial.response.simulation import SimulatedTrial, battery_warning, run_trial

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


class TrialTask(FenceTask):
    """Runs simulated trials for a study."""

    outcomes: Mapping[str, Outcome] = OUTCOMES
    releases_gil = False

    def __init__(self) -> None:
        super().__init__()
        self.model_version = source_digest(("tag", "sim", "trial/response"))

    def run(self, setup: Setup, seed: int) -> Outcomes:
        """Fit one trial's log, and count its escapes against the same cows with no shams."""
        scenario = setup.scenario.with_seed(seed)
        log, result, p_detect = run_trial(scenario, setup.fence)
        no_shams = dataclasses.replace(result.scenario.controller, sham_fraction=0)
        control = finish(
            Herd(dataclasses.replace(scenario, controller=no_shams), fence=setup.fence)
        )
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

    def rough_s(self, setup: Setup) -> float:
        """Allow for two simulations and a fit."""
        return 0.3 + 2.5 * super().rough_s(setup)

    def review(self, setups: Sequence[Setup], dataset: xr.Dataset) -> list[str]:
        """Warn of batteries that end too soon, and of designs whose figures mislead."""
        found = []
        lives = dataset["battery_days"].mean(SEED).values.ravel()
        worst = dataset["worst_battery_days"].min(SEED).values.ravel()
        spare = [life - setup.scenario.days for life, setup in zip(worst, setups, strict=True)]
        if (tightest := min(spare)) < 0:
            at = spare.index(tightest)
            found.append(battery_warning(setups[at].scenario.days, lives[at], worst[at]))
        if any(s.scenario.response.p_initial <= s.scenario.response.p_asymptote for s in setups):
            found.append(
                "Where the response does not habituate, power is the rate of false claims."
            )
        if any(setup.scenario.controller.sham_fraction == 0 for setup in setups):
            found.append("With no shams the intervals are narrow, and round the wrong values.")
        return found


def _covers(estimate: Estimate, truth: float) -> bool:
    return (estimate.low or 0) <= truth <= (math.inf if estimate.high is None else estimate.high)


PLOT_NAME = "trial_plan.png"
USEFUL_WIDTH = 0.2

_ONE_TRIAL = ("cows=40", "days=14", "controller.sham_fraction=0.25")
_DESIGNS = ("cows=10,20,40", "days=3,7,14", "controller.sham_fraction=0.1,0.25", "seed=range(0,20)")


def simulate_trial(
    overrides: str | Iterable[str] = (), *, config_dir: str | Path | None = None
) -> SimulatedTrial:
    """Simulate a trial: by default 40 naive cows for 14 days, a quarter of episodes shams."""
    plan = plan_one_herd(overrides, config_dir, defaults=_ONE_TRIAL)
    scenario, fence = plan.setups[0]
    trial = run_trial(scenario.with_seed(plan.seeds[0]), fence)
    if (worst_days := trial.result.worst_battery_days) < scenario.days:
        warn(battery_warning(scenario.days, trial.result.battery_days, worst_days))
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

    Keys that the overrides leave out are swept over 10 to 40 cows, 3 to 14 days, two shares of
    shams and 20 seeds. With `out`, it saves its results there, and resumes from them.
    """
    plan = plan_designs(overrides, config_dir)
    with open_workspace(plan.task, out, jobs, scheduler) as (folder, workers):
        return run_designs(plan, folder, workers)


def plan_designs(overrides: str | Iterable[str], config_dir: str | Path | None) -> Plan:
    """Check the designs, before any trial is run."""
    return plan_sweep(overrides, {"trial": TrialTask}, config_dir, defaults=_DESIGNS)


def run_designs(plan: Plan, folder: Path | None, workers: Workers) -> xr.Dataset:
    """Run the trials, write them up in `folder` if there is one, and raise their warnings."""
    if folder:
        check_folder(plan, folder, (SUMMARY_NAME, PLOT_NAME))
    if isinstance(workers, int):
        scenario, fence = plan.setups[0]
        Herd(scenario, fence=fence).advance(0)  # compile here, and not in each process
    dataset = execute(plan, folder, workers).dataset
    if folder:
        write_csv(folder / SUMMARY_NAME, summarise(dataset))
        write_atomically(folder / PLOT_NAME, to_png(plot_trial_plan(dataset)))
    raise_warnings(dataset)
    return dataset


def designs(dataset: xr.Dataset, width: float = USEFUL_WIDTH) -> pd.DataFrame:
    """Return a row for each design. `enough` marks those with 80% power and both probabilities'
    intervals no wider than `width`, and `smallest` the one of them with the fewest cow-days."""
    table = summarise(dataset)
    widest = table[["p_initial_width", "p_asymptote_width"]].max(axis="columns")
    table["enough"] = (table["power"] >= ENOUGH_POWER) & (widest <= width)
    size = table[[key for key in ("cows", "days") if key in swept_keys(dataset)]].prod(
        axis="columns"
    )
    ranked = table.assign(size=size)[table["enough"]].sort_values(["size", "extra_escapes"])
    return table.assign(smallest=table.index.isin(ranked.index[:1]))
