"""A fitted response curve: its estimates, and the file that a sweep takes."""

import functools
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from herdtag.errors import InputError, Option
from herdtag.preset_files import write_preset
from herdtag.settings import Rows
from herdtag.sim.response import DRAWN, EXPONENTIAL_COLUMNS, FORMAT_VERSION, SOUND, Response
from herdtag.trial.response import report
from herdtag.trial.response.curve import ALPHA, CurveFit, Interval
from herdtag.trial.response.estimate import UNKNOWN, Estimate
from herdtag.trial.response.likelihood import ANIMAL_SD, MAX_ANIMAL_SD, MAX_LOG_ODDS
from herdtag.trial.response.optimizer import Floats
from herdtag.trial.response.selection import Selection
from herdtag.trial.response.shapes import GAIN, LOG_LEARNING_TAU, LOG_TAU, P_ASYMPTOTE, P_INITIAL
from herdtag.words import counted

_DRAWS_SAVED = 100
_DRAWS_FOR_BAND = 1000
_MAX_DETERMINED_WIDTH = 0.4  # a probability known no better than this is not given as a number
_DIP_Z = 3.5  # strict, since a dip may lie between any two values of n
_TAILS = (ALPHA / 2, 1 - ALPHA / 2)
_ROUND_N = (0, *(step * 10**power for power in range(10) for step in (1, 2, 5)))


class Fit:
    """What a cue log says of p(n), the median cow's chance of responding to the next burst.

    Where the log shows no change with n, the estimates are those of a flat line, and the intervals
    still allow for every exponential that it cannot rule out.

    Attributes
    ----------
    label
        The fit's name in plots and captions.
    shape
        "flat", "exponential", "learning", "recovery" or "smooth".
    lack_of_fit_p
        The p-value of that shape's residuals. None if the log is too short to test.
    rejected
        Whether that is under 0.01. Unless the shape was forced, there is then no `response`.
    stimulus
        What the cows responded to.
    animals, cues, shams
        How many animals, real bursts and shams have an outcome.
    p_flat
        The p-value of a flat curve.
    simulated
        Whether the log says that it is simulated.
    groups
        A fit for each of the log's groups, by name, if it has several.
    p_same_groups
        The p-value of one curve for all the groups. None if they were not compared.
    warnings
        Reasons not to take the fit at face value.
    """

    def __init__(
        self, selection: Selection, label: str, stimulus: str, *, chance_known: bool
    ) -> None:
        self.selection, self.stimulus = selection, stimulus
        self._best, self._bursts = selection.best, selection.model.bursts
        self.shape = selection.chosen.name
        self.rejected = selection.chosen.is_rejected
        p = selection.chosen.lack_of_fit_p
        self.lack_of_fit_p = None if math.isnan(p) else p
        self.animals = len(self._bursts.animals)
        self.shams = int(self._bursts.sham.sum())
        self.cues = len(self._bursts.sham) - self.shams
        self.p_flat = selection.p_flat
        self.simulated = self._bursts.simulated
        tags = ["simulated"] * self.simulated + [stimulus] * (stimulus != SOUND)
        tags += ["rejected by its log"] * self.rejected
        self.label = label + "".join(f" ({tag})" for tag in tags)
        self.groups: dict[str, Fit] = {}
        self.p_same_groups: float | None = None
        self.warnings: list[str] = []
        self._chance_known = chance_known

    @functools.cached_property
    def shapes(self) -> pd.DataFrame:
        """By shape: its `parameters`, `aic`, `delta_aic` above the lowest, and `lack_of_fit_p`."""
        rows = [
            (name, each.best.dof, each.best.aic, each.lack_of_fit_p)
            for name, each in self.selection.candidates.items()
        ]
        table = pd.DataFrame(rows, columns=["shape", "parameters", "aic", "lack_of_fit_p"])
        table.insert(3, "delta_aic", table["aic"] - table["aic"].min())
        return table.set_index("shape")

    @functools.cached_property
    def curve(self) -> pd.DataFrame:
        """`curve_at` n = 0, 1, 2, 5, 10, 20 and so on, as far as the log reaches."""
        return self.curve_at(n for n in _ROUND_N if n <= self._bursts.n.max())

    def curve_at(self, bursts: Iterable[float]) -> pd.DataFrame:
        """Return p(n), with 95% intervals that take in any doubt about the shape.

        Parameters
        ----------
        bursts
            Values of n. Where cows recover, they are bursts in a row, with no time to wear off.

        Returns
        -------
        DataFrame
            `n`, `estimate`, `low` and `high`.
        """
        n = np.array(list(bursts))
        estimate = self._best(n)
        low, high = np.quantile(self._drawn_curves(n), _TAILS, axis=0)
        ends = {"low": np.minimum(low, estimate), "high": np.maximum(high, estimate)}
        return pd.DataFrame({"n": n, "estimate": estimate, **ends}).round(5)

    @functools.cached_property
    def habituates(self) -> bool:
        """Whether the data show that p(n) falls, at once or after a peak."""
        if self.shape == "flat" or self.p_flat >= ALPHA:
            return False
        n = np.unique(self._best.likelihood.counts.n)
        peak = int(self._best(n).argmax())
        if self.shape in ("exponential", "recovery"):
            return bool(peak == 0)
        curves = self._drawn_curves(n)
        ends_lower = bool(np.quantile(curves[:, peak] - curves[:, -1], ALPHA / 2) > 0)
        if ends_lower or self.shape != "smooth":
            return ends_lower
        earlier, later = np.triu_indices(len(n), 1)
        falls = curves[:, earlier] - curves[:, later]
        return bool((falls.mean(axis=0) > _DIP_Z * falls.std(axis=0)).any())

    @functools.cached_property
    def p_initial(self) -> Estimate:
        """The chance of responding to the first burst."""
        if self.shape == "smooth":
            start = self._on_curve(0)
            return start._replace(determined=start.determined and bool(self._bursts.n.min() == 0))
        return _probability(self._best(np.zeros(1))[0], self._interval(P_INITIAL))

    @functools.cached_property
    def p_asymptote(self) -> Estimate:
        """The chance of responding after very many bursts; for a smooth curve, at the log's end."""
        if self.shape == "smooth":
            return self._on_curve(self._bursts.n.max())
        estimate = _probability(self._best(np.array([1e30]))[0], self._interval(P_ASYMPTOTE))
        levels_off = self.tau_bursts.high is not None or self.shape == "flat"
        return estimate._replace(determined=estimate.determined and levels_off)

    @functools.cached_property
    def tau_bursts(self) -> Estimate:
        """The bursts that close 63% of the gap to `p_asymptote`."""
        return self._time_constant(LOG_TAU) if self._best.shape.has_tau else UNKNOWN

    @functools.cached_property
    def p_constant(self) -> Estimate:
        """The chance of responding if it does not change with n. Unknown unless the fit is flat."""
        if self.shape != "flat":
            return UNKNOWN
        index = self._best.likelihood.curve.start
        return _probability(self._best.best.x[index], self._best.interval(index))

    @functools.cached_property
    def p_chance(self) -> Estimate:
        """The chance of a seen turn with no response."""
        if (given := self.selection.model.p_chance) is not None:
            return Estimate(given, given, given) if self._chance_known else UNKNOWN
        log_odds = self._shared(self._best.likelihood.chance.start)
        estimate, low, high = special.expit(log_odds).tolist()
        return Estimate(estimate, low, high, high - low < _MAX_DETERMINED_WIDTH)

    @functools.cached_property
    def animal_sd(self) -> Estimate:
        """How much cows differ, beyond any covariates: the standard deviation of their log-odds."""
        if self.animals == 1:
            return UNKNOWN
        estimate, low, high = self._shared(ANIMAL_SD)
        return Estimate(estimate, low, high, high < 0.999 * MAX_ANIMAL_SD)

    @functools.cached_property
    def covariates(self) -> pd.DataFrame:
        """Each covariate's effect on the log-odds of responding, with its 95% interval.

        That is for one unit of a number, or for a `level` against the `reference` level.
        """
        rows = []
        for index, term in enumerate(self._bursts.terms, self._best.likelihood.effects.start):
            scaled = np.array(self._shared(index))
            is_bounded = bool(np.abs(scaled).max() < 0.999 * MAX_LOG_ODDS)
            rows.append((*term[:3], *scaled / term.scale, is_bounded))
        return pd.DataFrame(rows, columns=["covariate", "level", "reference", *Estimate._fields])

    @functools.cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The shape's parameters by name, and then `p_chance` and `animal_sd`."""
        found = {name: getattr(self, name) for name in ("p_initial", "p_asymptote", "tau_bursts")}
        if self.shape == "flat":
            found["p_constant"] = self.p_constant
        elif self.shape == "learning":
            gain = float(self._best.best.x[self._best.likelihood.curve][GAIN])
            low, high = self._interval(GAIN)
            is_bounded = bool(high < 0.999 * self._best.shape.bounds[GAIN, 1])
            found["learning_gain"] = Estimate(gain, low, high, is_bounded)
            found["learning_tau_bursts"] = self._time_constant(LOG_LEARNING_TAU)
        elif self.shape == "recovery":
            found |= self._pace_of_recovery()
        return found | {"p_chance": self.p_chance, "animal_sd": self.animal_sd}

    @functools.cached_property
    def draws(self) -> Floats:
        """Rows drawn from the fit's uncertainty: p_initial, p_asymptote, log tau and animal_sd."""
        drawn = (Response(**_as_settings(*draw)) for draw in self._draws)
        return np.array(
            [(r.p_initial, r.p_asymptote, np.log(r.tau_bursts), r.animal_sd) for r in drawn]
        )

    @property
    def has_response(self) -> bool:
        """Whether there is a curve for sweeps: one that the log does not reject, or one forced."""
        return self.selection.is_forced or not self.rejected

    @functools.cached_property
    def response(self) -> Response:
        """The curve for `herdtag.sim.run`, if `has_response`."""
        if not self.has_response:
            raise InputError(
                f"There is no curve for {self.label}: no shape fits.",
                cure=("To use the nearest anyway, fit with ", Option("shape", self.shape), "."),
            )
        undetermined = [
            name for name in ("p_initial", "p_asymptote") if not getattr(self, name).determined
        ]
        best = _as_settings(self._best, self._best.best.x)
        drawn = [_as_settings(*draw) for draw in self._draws[:_DRAWS_SAVED]]
        used = {name: value for settings in drawn for name, value in settings.items()} | best
        columns = DRAWN[:EXPONENTIAL_COLUMNS]
        if used.keys() - {*columns}:
            columns = DRAWN
        rows = Rows(
            (*(s.get(name, getattr(Response, name)) for name in columns), *s.get("table_p", ()))
            for s in drawn
        )
        return Response(
            label=self.label,
            stimulus=self.stimulus,
            undetermined=" or ".join(undetermined),
            draws=rows,
            **{"table_n": used.get("table_n", ()), **best},
        )

    def save(self, path: str | Path) -> Path:
        """Write the YAML file that `response=PATH` takes.

        Parameters
        ----------
        path
            The file to write.

        Returns
        -------
        Path
            That file.

        Raises
        ------
        InputError
            If the log rejects every shape, and none was forced.
        """
        response = self.response
        names = ["label", "stimulus", "undetermined", "p_initial", "p_asymptote"]
        names += _as_settings(self._best, self._best.best.x)
        names += ["table_n"] * bool(response.table_n) + ["as_fitted", "draws"]
        columns = [*DRAWN[: len(response.draws[0])], *["any table_p"] * bool(response.table_n)]
        comment = f"{self!r}\nEach draw is {', '.join(columns)}."
        values = {name: getattr(response, name) for name in names}
        return write_preset(Path(path), values, comment, FORMAT_VERSION)

    def as_dict(self) -> dict[str, Any]:
        """Convert the fit to plain data.

        Returns
        -------
        dict
            Every estimate, count and warning, as in `herdtag fit --json`.
        """
        plain = ("habituates", "p_flat", "animals", "cues", "shams", "stimulus", "simulated")
        result: dict[str, Any] = {name: each._asdict() for name, each in self.estimates.items()}
        result |= {name: getattr(self, name) for name in (*plain, "warnings", "shape")}
        result |= {
            "shapes": _as_records(self.shapes.reset_index()),
            "lack_of_fit_p": self.lack_of_fit_p,
            "rejected": self.rejected,
            "curve": _as_records(self.curve),
            "covariates": _as_records(self.covariates),
        }
        if self.groups:
            groups = {name: group.as_dict() for name, group in self.groups.items()}
            return {**result, "groups": groups, "p_same_groups": self.p_same_groups}
        return result

    @property
    def title(self) -> str:
        """What was fitted."""
        return (
            f"{self.label}: {counted(self.animals, 'animal')}, "
            f"{self.cues:,} cues, {counted(self.shams, 'sham')}"
        )

    def report(self) -> str:
        """Summarise the fit for a reader.

        Returns
        -------
        str
            The estimates with their 95% intervals, and the shapes compared.
        """
        return report.describe(self)

    def __repr__(self) -> str:
        return "\n".join([self.report(), *(f"Warning: {warning}" for warning in self.warnings)])

    @functools.cached_property
    def _draws(self) -> list[tuple[CurveFit, Floats]]:
        return self.selection.draws(_DRAWS_FOR_BAND)

    def _drawn_curves(self, n: Floats) -> Floats:
        return np.array([fit(n, parameters) for fit, parameters in self._draws])

    def _on_curve(self, n: float) -> Estimate:
        _, estimate, *ends = self.curve_at([n]).iloc[0]
        return _probability(estimate, Interval(*ends))

    def _own_draws(self) -> list[tuple[CurveFit, Floats]]:
        return [draw for draw in self._draws if draw[0].shape.name == self.shape]

    def _interval(self, index: int) -> Interval:
        """Return the interval of one of the curve's parameters."""
        fit = self.selection.for_intervals.best
        index = fit.likelihood.curve.start + min(index, len(fit.shape.bounds) - 1)
        if self.shape != "recovery":
            return fit.interval(index)
        # A profile would hold the pace of recovery fixed, and the draws do not.
        return _spanning(fit.best.x[index], [x[index] for _, x in self._own_draws()])

    def _shared(self, index: int) -> tuple[float, float, float]:
        """Return the estimate and the interval of a parameter that every shape has."""
        estimate = float(self._best.best.x[index])
        low, high = self.selection.for_intervals.best.interval(index)
        return estimate, min(low, estimate), max(high, estimate)

    def _time_constant(self, index: int) -> Estimate:
        low, high = np.exp(self._interval(index)).tolist()
        min_tau, max_tau = np.exp(self._best.shape.bounds[index])
        low = 0.0 if low <= 1.001 * min_tau else low
        if high >= 0.999 * max_tau:
            return Estimate(None, low, None, determined=False)
        tau = math.exp(self._best.best.x[self._best.likelihood.curve][index])
        # A log that ends sooner shows only a slope, and just p's own limits then bound tau.
        is_reached = bool(tau <= self._best.likelihood.counts.n.max())
        return Estimate(tau, low, high, is_reached and high < 20 * low)

    def _pace_of_recovery(self) -> dict[str, Estimate]:
        best = self._best.shape.recovery
        assert best is not None
        name = "overnight_recovery" if best.overnight_recovery else "recovery_h"
        low, high = self.selection.chosen.interval(name)
        return {name: Estimate(float(getattr(best, name)), low, high, high < 20 * low)}


def _probability(estimate: float, interval: Interval) -> Estimate:
    # Rounded, because a search stops just short of 0.
    estimate, *ends = (round(float(p), 5) for p in (estimate, *interval))
    low, high = min(estimate, *ends), max(estimate, *ends)
    return Estimate(estimate, low, high, high - low < _MAX_DETERMINED_WIDTH)


def _spanning(estimate: float, drawn: list[float]) -> Interval:
    low, high = np.quantile(drawn, _TAILS).tolist()
    return Interval(min(low, estimate), max(high, estimate))


def _as_settings(fit: CurveFit, parameters: Floats) -> dict[str, Any]:
    """A simulated cow has no covariates, so what they explain joins the spread between cows."""
    explained = fit.model.bursts.animal_covariates @ parameters[fit.likelihood.effects]
    animal_sd = min(math.hypot(parameters[ANIMAL_SD], explained.std()), 10)
    return fit.shape.settings(parameters[fit.likelihood.curve]) | {"animal_sd": round(animal_sd, 3)}


def _as_records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")
