"""A fitted response curve: its estimates, its doubts, and the file that a sweep takes."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from herdtag.preset_files import write_preset
from herdtag.settings import Rows
from herdtag.sim.response import DRAWN, SOUND, Response
from herdtag.trial.response import likelihood as model
from herdtag.trial.response.counts import Floats
from herdtag.trial.response.curve import LEVEL, CurveFit, Span
from herdtag.words import counted

_DRAWS_SAVED = 100
_DRAWS_FOR_BAND = 1000
_WIDEST_USEFUL = 0.4  # a probability known no better than this is not given as a number


class Estimate(NamedTuple):
    """A value with its 95% interval. None stands where the data give no value or no bound."""

    estimate: float | None
    low: float | None
    high: float | None
    determined: bool = True
    """False where the data leave it too loose to quote."""

    def text(self) -> str:
        """Give it to about the precision that its interval allows."""
        if self.low is None:
            return "not determined"
        if self.high is None:
            return f"not determined (over {self.low:,.0f})"
        if self.low == self.high:
            return f"{self.low:g} (given)"
        decimals = int(np.clip(1 - math.floor(math.log10(self.high - self.low) + 0.3), 0, 3))
        span = f"({self.low:,.{decimals}f} to {self.high:,.{decimals}f})"
        return (
            f"{self.estimate:,.{decimals}f} {span}" if self.determined else f"not determined {span}"
        )


UNKNOWN = Estimate(None, None, None, determined=False)


class Fit:
    """What a cue log says of p(n), the median cow's chance of responding to her next burst.

    Where the log shows no change with n, the estimates are those of a flat line, and the
    intervals still allow for every curve that it cannot rule out.
    """

    def __init__(self, curve: CurveFit, label: str, stimulus: str, *, chance_known: bool) -> None:
        counts = curve.likelihood.counts
        self.curve, self.stimulus = curve, stimulus
        self.animals = len(counts.animals)
        self.cues = int(counts.turned.sum() + counts.unturned.sum())
        """Real bursts with an outcome."""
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
        return self._probability(model.P_INITIAL, self.curve.span(model.P_INITIAL))

    @functools.cached_property
    def p_asymptote(self) -> Estimate:
        """The chance of responding after very many."""
        estimate = self._probability(model.P_ASYMPTOTE, self.curve.span(model.P_ASYMPTOTE))
        levels_off = self.tau_bursts.high is not None or not self.curve.changes
        return estimate._replace(determined=estimate.determined and levels_off)

    @functools.cached_property
    def tau_bursts(self) -> Estimate:
        """The bursts that close 63% of the gap between the two."""
        if not self.curve.changes:
            return UNKNOWN
        low, high = np.exp(self.curve.span(model.LOG_TAU)).tolist()
        least, most = np.exp(self.curve.likelihood.bounds[model.LOG_TAU])
        low = 0.0 if low <= 1.001 * least else low
        if high >= 0.999 * most:
            return Estimate(None, low, None, determined=False)
        tau = math.exp(self.curve.best.at[model.LOG_TAU])
        # A log that ends sooner shows only a slope, and just p's own limits then bound tau.
        is_reached = bool(tau <= self.curve.likelihood.counts.n.max())
        return Estimate(tau, low, high, is_reached and high < 20 * low)

    @functools.cached_property
    def p_constant(self) -> Estimate:
        """The chance of responding if it does not change with n. Unknown if it plainly does."""
        if self.curve.changes:
            return UNKNOWN
        return self._probability(model.P_INITIAL, self.curve.flat_span())

    @functools.cached_property
    def p_chance(self) -> Estimate:
        """The chance of a seen turn with no response."""
        if (given := self.curve.likelihood.p_chance) is not None:
            return Estimate(given, given, given) if self._chance_known else UNKNOWN
        log_odds = [self.curve.parameters[model.CHANCE], *self.curve.span(model.CHANCE)]
        estimate, low, high = special.expit(log_odds).tolist()
        return Estimate(estimate, low, high, high - low < _WIDEST_USEFUL)

    @functools.cached_property
    def animal_sd(self) -> Estimate:
        """How much cows differ: the standard deviation of their log-odds of responding."""
        if self.animals == 1:
            return UNKNOWN
        low, high = self.curve.span(model.ANIMAL_SD)
        estimate = float(self.curve.parameters[model.ANIMAL_SD])
        return Estimate(estimate, low, high, high < 0.999 * model.MOST_ANIMAL_SD)

    @functools.cached_property
    def draws(self) -> Floats:
        """Plausible parameter vectors, which show the fit's uncertainty."""
        return self.curve.draws(_DRAWS_FOR_BAND)

    @functools.cached_property
    def response(self) -> Response:
        """The curve for `herdtag.sim.run`."""
        best, *draws = (
            _as_settings(at) for at in (self.curve.parameters, *self.draws[:_DRAWS_SAVED])
        )
        values: dict[str, Any] = dict(zip(DRAWN, best, strict=True))
        loose = [
            name for name in ("p_initial", "p_asymptote") if not getattr(self, name).determined
        ]
        values |= {"stimulus": self.stimulus, "undetermined": " or ".join(loose)}
        return Response(label=self.label, draws=Rows(draws), **values)

    def save(self, path: str | Path) -> Path:
        """Write the YAML file that `response=PATH` takes."""
        names = ("label", "stimulus", "undetermined", *DRAWN, "draws")
        values = {name: getattr(self.response, name) for name in names}
        lines = [self.report(), *(f"Warning: {warning}" for warning in self.warnings)]
        lines.append(
            f"Each draw is {', '.join(DRAWN)}. Sweep them with 'response.draw=range(0,40)'."
        )
        return write_preset(Path(path), values, "\n".join(lines))

    def as_dict(self) -> dict[str, Any]:
        """Return every figure as plain data."""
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
        """Return the fit as a few lines of text, with 95% intervals."""
        verdict = (
            "yes" if self.habituates else "no, it rises" if self.curve.changes else "not shown"
        )
        rows = {name: estimate.text() for name, estimate in self._estimates().items()}
        rows["habituates"] = f"{verdict} (against a flat curve, {_p_text(self.p_flat)})"
        parts = [_block(self.title, list(rows.items()))]
        parts += [group.report() for group in self.groups.values()]
        if self.p_same_groups is not None:
            differ = "differ" if self.p_same_groups < LEVEL else "are not shown to differ"
            parts.append(f"The groups {differ} ({_p_text(self.p_same_groups)}).")
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return "\n".join([self.report(), *(f"Warning: {warning}" for warning in self.warnings)])

    def _estimates(self) -> dict[str, Estimate]:
        flat = () if self.curve.changes else ("p_constant",)
        names = ("p_initial", "p_asymptote", "tau_bursts", *flat, "p_chance", "animal_sd")
        return {name: getattr(self, name) for name in names}

    def _probability(self, place: int, span: Span) -> Estimate:
        low, high = (round(end, 5) for end in span)  # the search stops short of 0
        estimate = round(float(self.curve.parameters[place]), 5)
        return Estimate(estimate, low, high, high - low < _WIDEST_USEFUL)


def _as_settings(at: Floats) -> tuple[float, ...]:
    p_initial, p_asymptote, log_tau, animal_sd = at[: len(DRAWN)].tolist()
    tau_bursts = min(round(math.exp(log_tau), 1), 1e6)
    return round(p_initial, 4), round(p_asymptote, 4), tau_bursts, round(animal_sd, 3)


def _p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def _block(title: str, rows: Sequence[tuple[str, str]]) -> str:
    return "\n".join([title, *(f"  {name:<12} {text}" for name, text in rows)])
