"""Fit simulated trials, and score each fit against the truth."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from herdtag.errors import InputError, Option, did_you_mean
from herdtag.jit import source_digest
from herdtag.sim import Response, Scenario, caveats
from herdtag.sim.loading import Setup
from herdtag.sim.response import SHAPES
from herdtag.sim.running import finish
from herdtag.study.request import SEED
from herdtag.study.summary import aggregate_seeds
from herdtag.study.task import Outcome, Outcomes
from herdtag.tasks.fence import OUTCOMES as FENCE_OUTCOMES
from herdtag.tasks.fence import FenceTask
from herdtag.tasks.trial_planning.simulation import battery_warning, run_trial
from herdtag.trial.response import AIC_MARGIN

if TYPE_CHECKING:
    from herdtag.trial.response.estimate import Estimate
    from herdtag.trial.response.result import Fit

_PARAMETERS = ("p_initial", "p_asymptote", "tau_bursts")

OUTCOMES = {
    "power": Outcome("1", "Power to detect habituation"),
    "p_initial_width": Outcome("1", "Width of p_initial's interval"),
    "p_asymptote_width": Outcome("1", "Width of p_asymptote's interval"),
    "p_initial_error": Outcome("1", "Estimate less truth, p_initial"),
    "p_asymptote_error": Outcome("1", "Estimate less truth, p_asymptote"),
    "p_initial_true": Outcome("1", "True p_initial"),
    "p_asymptote_true": Outcome("1", "True p_asymptote"),
    **{f"{name}_covered": Outcome("1", f"Interval holds the true {name}") for name in _PARAMETERS},
    "p_detect": Outcome("1", "Share of responses that tags saw"),
    "escapes": Outcome("breaches", "True breaches in the trial"),
    "extra_escapes": Outcome(
        "breaches", "True breaches beyond those of the same cows with no shams"
    ),
    "battery_days": FENCE_OUTCOMES["battery_days"]._replace(goal=""),
    "worst_battery_days": FENCE_OUTCOMES["worst_battery_days"],
    "shams": Outcome("bursts", "Silent bursts in the trial"),
    "truly_habituates": Outcome("1", "True curve falls, at once or after a peak"),
    "taus_heard": Outcome("1", "Bursts that the median cow heard, over the true tau_bursts"),
    "worn_off": Outcome("1", "Share of the first burst that wears off during the trial"),
}

# The shapes that can take each true one's form, and so fit its trials as well as it does.
_IMITATORS = {
    "flat": SHAPES,
    "exponential": ("exponential", "learning", "recovery", "smooth"),
    "learning": ("learning", "smooth"),
    "recovery": ("recovery",),
    "smooth": ("smooth",),
}


class TrialTask(FenceTask):
    """Runs simulated trials for a study. `against` is a shape that the true one should beat."""

    outcomes: Mapping[str, Outcome] = OUTCOMES
    releases_gil = False

    def __init__(self, against: str | None = None) -> None:
        super().__init__()
        self.against = against
        if against is not None:
            if against not in SHAPES:
                hint = did_you_mean(against, SHAPES)
                raise InputError(Option("against", against), f" is not a shape. {hint}")
            shape_power = Outcome("1", f"Power to rule out the {against} shape")
            self.outcomes = {"power": OUTCOMES["power"], "shape_power": shape_power, **OUTCOMES}

    @property
    def model_version(self) -> str:
        """A hash of the code that decides the outcomes."""
        return source_digest(("tag", "sim", "trial/response", "tasks", "tasks/trial_planning"))

    def prepare(self, settings: Scenario) -> Setup:
        """Also refuse to plan for ruling out a shape that no trial could."""
        response = settings.response
        if self.against in _IMITATORS[response.shape]:
            raise InputError(
                Option("against", self.against),
                f" cannot be ruled out by any number of cows, because that shape fits the true "
                f"curve too ({response.label}, which is {response.shape}). Make the richer shape "
                "the truth, as with response=learning and ",
                Option("against", "exponential"),
                ".",
            )
        return super().prepare(settings)

    def identify(self, setup: Setup) -> str:
        """Return text that differs between any two setups with different outcomes."""
        return super().identify(setup) + (self.against or "")

    def run(self, setup: Setup, seed: int) -> Outcomes:
        """Fit one trial's log, and count its escapes against the same cows with no shams."""
        truth = setup.scenario.response.for_seed(seed)
        setup = setup._replace(scenario=dataclasses.replace(setup.scenario, response=truth))
        log, result, p_detect = run_trial(setup, seed)
        scenario = result.scenario
        no_shams = dataclasses.replace(scenario.controller, sham_fraction=0)
        without_shams = dataclasses.replace(scenario, controller=no_shams)
        control = finish(setup.new_herd(without_shams))
        # Cows that recover never near the asymptote, and a table has no tau.
        has_asymptote = truth.shape in ("exponential", "learning")
        return {
            **self._score(log, truth),
            "p_detect": p_detect,
            "escapes": result.totals["true_breaches"],
            "extra_escapes": result.totals["true_breaches"] - control.totals["true_breaches"],
            "battery_days": result.battery_days,
            "worst_battery_days": result.worst_battery_days,
            "shams": result.totals["shams"],
            "truly_habituates": float(_habituates(truth)),
            "taus_heard": _typical_last_n(log) / truth.tau_bursts if has_asymptote else math.nan,
            "worn_off": _worn_off(truth, scenario.days) if truth.recovers else math.nan,
        }

    def _score(self, log: pd.DataFrame, truth: Response) -> dict[str, float]:
        """Fit the true shape, since a simpler one gives narrow intervals in the wrong place."""
        from herdtag.trial.response.fitting import MIN_CUES, count_cues, fit_bursts  # loads SciPy

        if count_cues(log) < MIN_CUES:
            powers = {name: 0.0 for name in ("power", "shape_power") if name in self.outcomes}
            return {**powers, "p_initial_width": 1.0, "p_asymptote_width": 1.0}
        simplest = ("flat", "exponential")
        fit = fit_bursts(log, shapes=simplest if truth.shape in simplest else (truth.shape,))
        scores = {"power": float(fit.habituates)}
        if self.against:
            rival_aic = fit_bursts(log, shapes=(self.against,)).shapes["aic"][self.against]
            scores["shape_power"] = float(rival_aic - fit.shapes["aic"][truth.shape] > AIC_MARGIN)
        for name, (estimate, true_value) in _pair_with_truth(fit, log, truth).items():
            low, high = estimate.low or 0, math.inf if estimate.high is None else estimate.high
            scores[f"{name}_covered"] = float(low <= true_value <= high)
            if name != "tau_bursts":
                assert estimate.estimate is not None
                scores[f"{name}_true"] = true_value
                scores[f"{name}_width"] = high - low
                scores[f"{name}_error"] = estimate.estimate - true_value
        return scores

    def guess_duration_s(self, setup: Setup) -> float:
        """Allow for two simulations and a fit."""
        return 0.3 + 2.5 * super().guess_duration_s(setup)

    def caption(self, setups: Sequence[Setup]) -> str:
        """Also say which curve is the truth, and what stands for an asymptote that it lacks."""
        text = super().caption(setups)
        responses = {setup.scenario.response for setup in setups}
        if any(each.draws and each.draw is None for each in responses):
            text += " Each trial's true curve is its own draw from the fit."
        if any(each.shape == "smooth" for each in responses):
            text += " For a smooth curve, p_asymptote is p where the median cow ends the trial."
        return text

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
            found.append(battery_warning(setups[at].scenario, mean_days[at], worst[at]))
        responses = {setup.scenario.response for setup in setups}
        found += sorted({text for each in responses for text in caveats.about_response(each)})
        if (dataset["truly_habituates"].max(SEED) == 0).any():
            found.append(
                "Where the response does not habituate, power is the rate of false claims."
            )
        if any(each.recovers and (each.learning_gain or each.table_p) for each in responses):
            found.append(
                "The fit's recovery shape falls exponentially, and this response does not. Read "
                "p_initial_covered and p_asymptote_covered before you trust the widths."
            )
        if any(setup.scenario.controller.sham_fraction == 0 for setup in setups):
            found.append("With no shams the intervals are narrow, and centred on the wrong values.")
        return found


def _pair_with_truth(
    fit: "Fit", log: pd.DataFrame, truth: Response
) -> dict[str, tuple["Estimate", float]]:
    """Return each parameter's estimate and true value."""
    from herdtag.trial.response.estimate import Estimate

    if truth.shape != "smooth":
        return {name: (getattr(fit, name), getattr(truth, name)) for name in _PARAMETERS}
    # Not the log's last n, which only one cow reaches however many there are.
    ends = fit.curve_at([log["n"].min(), _typical_last_n(log)])
    return {
        name: (Estimate(end["estimate"], end["low"], end["high"]), float(truth(end["n"])))
        for name, end in zip(("p_initial", "p_asymptote"), ends.to_dict("records"), strict=True)
    }


def _typical_last_n(log: pd.DataFrame) -> int:
    return int(log.groupby("animal")["n"].max().median()) if len(log) else 0


def _worn_off(truth: Response, days: float) -> float:
    nights = math.ceil(days) - 1
    return 1 - math.exp(-24 * days / truth.recovery_h) * (1 - truth.overnight_recovery) ** nights


def _habituates(truth: Response) -> bool:
    p = truth(np.sort([0, *truth.table_n, *np.geomspace(1, 1e6, 200)]))
    return bool((np.diff(p) < -1e-12).any())
