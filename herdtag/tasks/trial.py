"""The trial task: simulate a trial, fit its log, and see how much it would have shown."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import xarray as xr

from herdtag.jit import source_digest
from herdtag.sim import Herd
from herdtag.sim.running import finish
from herdtag.study.request import SEED
from herdtag.study.task import Outcome, Outcomes
from herdtag.tasks.fence import OUTCOMES as FENCE_OUTCOMES
from herdtag.tasks.fence import FenceTask, Setup
from herdtag.trial.fitted import Estimate
from herdtag.trial.fitting import MIN_CUES, count_cues, fit_bursts
from herdtag.trial.simulation import battery_warning, run_trial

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
        self.model_version = source_digest(("tag", "sim", "trial"))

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
