"""A fitted response curve: its estimates, its residuals, and the file that a sweep takes."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from herdtag.preset_files import write_preset
from herdtag.settings import Rows
from herdtag.sim.response import DRAWN as ALL_DRAWN
from herdtag.sim.response import SOUND, Response
from herdtag.trial.response import likelihood as model
from herdtag.trial.response.curve import ALPHA, CurveFit, Interval
from herdtag.trial.response.likelihood import Floats, curve_at
from herdtag.words import counted

DRAWN = ALL_DRAWN[:4]
_DRAWS_SAVED = 100
_DRAWS_FOR_BAND = 1000
_MAX_DETERMINED_WIDTH = 0.4  # a probability known no better than this is not given as a number

_MAX_BINS = 24
_MIN_BURSTS_PER_BIN = 30


class Estimate(NamedTuple):
    """A value with its 95% interval. None stands where the data give no value or no bound.

    Attributes
    ----------
    estimate
        The maximum-likelihood value.
    low, high
        The ends of the interval.
    determined
        False where the data leave the value too loose to quote.
    """

    estimate: float | None
    low: float | None
    high: float | None
    determined: bool = True

    def text(self) -> str:
        """Format the estimate to about the precision that its interval allows.

        Returns
        -------
        str
            Such as "0.35 (0.31 to 0.39)", or "not determined".
        """
        if self.low is None:
            return "not determined"
        if self.high is None:
            return f"not determined (over {self.low:,.0f})"
        if self.low == self.high:
            return f"{self.low:g} (given)"
        decimals = int(np.clip(1 - math.floor(math.log10(self.high - self.low) + 0.3), 0, 3))
        interval = f"({self.low:,.{decimals}f} to {self.high:,.{decimals}f})"
        return (
            f"{self.estimate:,.{decimals}f} {interval}"
            if self.determined
            else f"not determined {interval}"
        )


UNKNOWN = Estimate(None, None, None, determined=False)


class Fit:
    """What a cue log says of p(n), the median cow's chance of responding to her next burst.

    Where the log shows no change with n, the estimates are those of a flat line, and the intervals
    still allow for every curve that it cannot rule out.

    Attributes
    ----------
    label
        The fit's name in plots and captions.
    stimulus
        What the cows responded to.
    animals, cues, shams
        How many animals, real bursts and shams have an outcome.
    habituates
        Whether the data show that p(n) falls.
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

    def __init__(self, curve: CurveFit, label: str, stimulus: str, *, chance_known: bool) -> None:
        counts = curve.likelihood.counts
        self.curve, self.stimulus = curve, stimulus
        self.animals = len(counts.animals)
        self.cues = int(counts.turned.sum() + counts.unturned.sum())
        self.shams = int(counts.sham_turned.sum() + counts.sham_unturned.sum())
        self.habituates = curve.habituates
        self.p_flat = curve.p_flat
        self.simulated = counts.simulated
        tags = ["simulated"] * self.simulated + [stimulus] * (stimulus != SOUND)
        self.label = label + "".join(f" ({tag})" for tag in tags)
        self.groups: dict[str, Fit] = {}
        self.p_same_groups: float | None = None
        self.warnings: list[str] = []
        self._chance_known = chance_known

    @functools.cached_property
    def p_initial(self) -> Estimate:
        """The chance of responding to the first burst."""
        return self._probability(model.P_INITIAL, self.curve.interval(model.P_INITIAL))

    @functools.cached_property
    def p_asymptote(self) -> Estimate:
        """The chance of responding after very many bursts."""
        estimate = self._probability(model.P_ASYMPTOTE, self.curve.interval(model.P_ASYMPTOTE))
        levels_off = self.tau_bursts.high is not None or not self.curve.changes
        return estimate._replace(determined=estimate.determined and levels_off)

    @functools.cached_property
    def tau_bursts(self) -> Estimate:
        """The bursts that close 63% of the gap between `p_initial` and `p_asymptote`."""
        if not self.curve.changes:
            return UNKNOWN
        low, high = np.exp(self.curve.interval(model.LOG_TAU)).tolist()
        min_tau, max_tau = np.exp(self.curve.likelihood.bounds[model.LOG_TAU])
        low = 0.0 if low <= 1.001 * min_tau else low
        if high >= 0.999 * max_tau:
            return Estimate(None, low, None, determined=False)
        tau = math.exp(self.curve.best.x[model.LOG_TAU])
        # A log that ends sooner shows only a slope, and just p's own limits then bound tau.
        is_reached = bool(tau <= self.curve.likelihood.counts.n.max())
        return Estimate(tau, low, high, is_reached and high < 20 * low)

    @functools.cached_property
    def p_constant(self) -> Estimate:
        """The chance of responding if it does not change with n. Unknown if it plainly does."""
        if self.curve.changes:
            return UNKNOWN
        return self._probability(model.P_INITIAL, self.curve.flat_interval())

    @functools.cached_property
    def p_chance(self) -> Estimate:
        """The chance of a seen turn with no response."""
        if (given := self.curve.likelihood.p_chance) is not None:
            return Estimate(given, given, given) if self._chance_known else UNKNOWN
        log_odds = [self.curve.parameters[model.CHANCE], *self.curve.interval(model.CHANCE)]
        estimate, low, high = special.expit(log_odds).tolist()
        return Estimate(estimate, low, high, high - low < _MAX_DETERMINED_WIDTH)

    @functools.cached_property
    def animal_sd(self) -> Estimate:
        """How much cows differ: the standard deviation of their log-odds of responding."""
        if self.animals == 1:
            return UNKNOWN
        low, high = self.curve.interval(model.ANIMAL_SD)
        estimate = float(self.curve.parameters[model.ANIMAL_SD])
        return Estimate(estimate, low, high, high < 0.999 * model.MAX_ANIMAL_SD)

    @functools.cached_property
    def draws(self) -> Floats:
        """Rows drawn from the fit's uncertainty: p_initial, p_asymptote, log tau, animal_sd, ..."""
        return self.curve.draws(_DRAWS_FOR_BAND)

    @functools.cached_property
    def response(self) -> Response:
        """The curve for `herdtag.sim.run`."""
        best, *draws = (
            _as_settings(parameters)
            for parameters in (self.curve.parameters, *self.draws[:_DRAWS_SAVED])
        )
        values: dict[str, Any] = dict(zip(DRAWN, best, strict=True))
        undetermined = [
            name for name in ("p_initial", "p_asymptote") if not getattr(self, name).determined
        ]
        values |= {"stimulus": self.stimulus, "undetermined": " or ".join(undetermined)}
        return Response(label=self.label, draws=Rows(draws), **values)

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
        """
        names = ("label", "stimulus", "undetermined", *DRAWN, "draws")
        values = {name: getattr(self.response, name) for name in names}
        lines = [self.report(), *(f"Warning: {warning}" for warning in self.warnings)]
        lines.append(
            f"Each draw is {', '.join(DRAWN)}. Sweep them with 'response.draw=range(0,40)'."
        )
        return write_preset(Path(path), values, "\n".join(lines))

    def as_dict(self) -> dict[str, Any]:
        """Convert the fit to plain data.

        Returns
        -------
        dict
            Every estimate, count and warning, as in `herdtag fit --json`.
        """
        plain = ("habituates", "p_flat", "animals", "cues", "shams", "stimulus", "simulated")
        result = {name: estimate._asdict() for name, estimate in self._estimates().items()}
        result |= {name: getattr(self, name) for name in (*plain, "warnings")}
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
            A few lines of text, with 95% intervals.
        """
        verdict = (
            "yes" if self.habituates else "no, it rises" if self.curve.changes else "not shown"
        )
        rows = {name: estimate.text() for name, estimate in self._estimates().items()}
        rows["habituates"] = f"{verdict} (against a flat curve, {_format_p(self.p_flat)})"
        parts = [_format_block(self.title, list(rows.items()))]
        parts += [group.report() for group in self.groups.values()]
        if self.p_same_groups is not None:
            differ = "differ" if self.p_same_groups < ALPHA else "are not shown to differ"
            parts.append(f"The groups {differ} ({_format_p(self.p_same_groups)}).")
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return "\n".join([self.report(), *(f"Warning: {warning}" for warning in self.warnings)])

    def _estimates(self) -> dict[str, Estimate]:
        flat = () if self.curve.changes else ("p_constant",)
        names = ("p_initial", "p_asymptote", "tau_bursts", *flat, "p_chance", "animal_sd")
        return {name: getattr(self, name) for name in names}

    def _probability(self, index: int, interval: Interval) -> Estimate:
        low, high = (round(end, 5) for end in interval)  # the search stops short of 0
        estimate = round(float(self.curve.parameters[index]), 5)
        return Estimate(estimate, low, high, high - low < _MAX_DETERMINED_WIDTH)


def residuals_by_n(fit: Fit) -> pd.DataFrame:
    """Return the data in bins of n.

    `seen` and `sham` are raw shares of turns. `p`, with its `error`, is the share of responses
    once chance turns and each cow's own level are allowed for. `z` is the residual in standard
    errors.
    """
    likelihood, parameters = fit.curve.likelihood, fit.curve.parameters
    counts, expected = likelihood.counts, likelihood.expected(parameters)
    bursts = counts.turned + counts.unturned
    cells = {
        "bursts": bursts,
        "n": bursts * counts.n,
        "turned": counts.turned,
        "excess": counts.turned - bursts * expected.p_seen,
        "variance": bursts * expected.p_seen * (1 - expected.p_seen),
        "slope": bursts * expected.slope,
        "shams": counts.sham_turned + counts.sham_unturned,
        "sham_turned": counts.sham_turned,
    }
    table = pd.DataFrame({name: values.sum(axis=0) for name, values in cells.items()})
    sums = (
        table.groupby(_coarse_bins(counts.n, table["bursts"].to_numpy())).sum().query("bursts > 0")
    )
    n = sums["n"] / sums["bursts"]
    p = curve_at(parameters, n.to_numpy())
    per_turn = p * (1 - p) / sums["slope"]
    return pd.DataFrame(
        {
            "n": n,
            "bursts": sums["bursts"],
            "seen": sums["turned"] / sums["bursts"],
            "sham": (sums["sham_turned"] / sums["shams"]).where(
                sums["shams"] >= _MIN_BURSTS_PER_BIN
            ),
            "p": p + sums["excess"] * per_turn,
            "error": np.sqrt(sums["variance"]) * per_turn.abs(),
            "z": sums["excess"] / np.sqrt(sums["variance"]),
        }
    )


def residuals_by_animal(fit: Fit) -> pd.DataFrame:
    """Return each animal's `bursts`, and her `offset` from the curve in log-odds.

    `p` is the animal's share of responses, allowing for chance turns; `p_fitted` is the model's.
    """
    likelihood = fit.curve.likelihood
    counts, expected = likelihood.counts, likelihood.expected(fit.curve.parameters)
    bursts = counts.turned + counts.unturned
    by_chance = (bursts * expected.p_chance).sum(axis=1)
    max_responses = likelihood.p_detect * bursts.sum(axis=1) - by_chance
    with np.errstate(invalid="ignore", divide="ignore"):  # for an animal with only shams
        table = {
            "bursts": bursts.sum(axis=1),
            "offset": expected.offsets,
            "p": (counts.turned.sum(axis=1) - by_chance) / max_responses,
            "p_fitted": ((bursts * expected.p_seen).sum(axis=1) - by_chance) / max_responses,
        }
    return pd.DataFrame(table, index=counts.animals).query("bursts > 0")


def _as_settings(parameters: Floats) -> tuple[float, ...]:
    p_initial, p_asymptote, log_tau, animal_sd = parameters[: len(DRAWN)].tolist()
    tau_bursts = min(round(math.exp(log_tau), 1), 1e6)
    return round(p_initial, 4), round(p_asymptote, 4), tau_bursts, round(animal_sd, 3)


def _format_p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def _format_block(title: str, rows: Sequence[tuple[str, str]]) -> str:
    return "\n".join([title, *(f"  {name:<12} {text}" for name, text in rows)])


def _coarse_bins(n: Floats, bursts: Floats) -> Floats:
    """Number the fine bins so that each number covers enough bursts, about evenly in log n."""
    order = np.argsort(n)
    positions = np.log1p(n / 5) / np.log1p(max(n.max(), 1) / 5) * _MAX_BINS
    numbers, number, bin_bursts, bin_start = np.zeros(len(n)), 0, 0.0, 0.0
    for row in order:
        if bin_bursts >= _MIN_BURSTS_PER_BIN and positions[row] >= bin_start + 1:
            number, bin_bursts, bin_start = number + 1, 0.0, positions[row]
        numbers[row] = number
        bin_bursts += bursts[row]
    return numbers if bin_bursts >= _MIN_BURSTS_PER_BIN else numbers.clip(max=max(number - 1, 0))
