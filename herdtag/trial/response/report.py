"""A fit as text."""

import math
from typing import TYPE_CHECKING

import numpy as np

from herdtag.trial.response import AIC_MARGIN
from herdtag.trial.response.curve import ALPHA
from herdtag.trial.response.estimate import Estimate

if TYPE_CHECKING:
    from herdtag.trial.response.result import Fit

MEANINGS = {
    "flat": "no change with n",
    "exponential": "a steady approach to an asymptote",
    "learning": "cows learn, and then habituate",
    "recovery": "bursts wear off, and n counts those that have not",
    "smooth": "a free-form curve",
}


def describe(fit: "Fit") -> str:
    """Return the estimates, the shapes compared, and the same for each group."""
    rows = {"shape": f"{fit.shape}: {MEANINGS[fit.shape]}"}
    rows |= {name: estimate.text() for name, estimate in fit.estimates.items()}
    rows["habituates"] = f"{_habituation(fit)} (against a flat curve, {format_p(fit.p_flat)})"
    if fit.shape == "smooth":
        del rows["p_initial"], rows["p_asymptote"], rows["tau_bursts"]
    parts = [_block(fit.title, rows)]
    if fit.shape not in ("flat", "exponential"):
        points = {f"n = {n:,}": Estimate(*p).text() for n, *p in fit.curve.itertuples(index=False)}
        parts.append(_block("Chance of responding", points))
    if terms := fit.selection.model.bursts.terms:
        effects = fit.covariates[list(Estimate._fields)].itertuples(index=False)
        texts = {str(term): Estimate(*row).text() for term, row in zip(terms, effects, strict=True)}
        parts.append(_block("Effects on the log-odds of responding", texts))
    parts.append(_shapes_table(fit))
    parts += map(describe, fit.groups.values())
    if fit.p_same_groups is not None:
        differ = "differ" if fit.p_same_groups < ALPHA else "are not shown to differ"
        parts.append(f"The groups {differ} ({format_p(fit.p_same_groups)}).")
    return "\n\n".join(parts)


def format_p(p: float) -> str:
    """Return a p-value as it is quoted."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def _habituation(fit: "Fit") -> str:
    if fit.habituates:
        return "yes"
    first, last = fit.selection.best(np.array([0, fit.selection.model.bursts.n.max()]))
    rises = fit.p_flat < ALPHA and last > first and fit.shape != "smooth"
    return "no, it rises" if rises else "not shown"


def _shapes_table(fit: "Fit") -> str:
    lines = [f"  {'shape':<12} {'parameters':>10} {'AIC':>10} {'ΔAIC':>8}  lack of fit"]
    for name, parameters, aic, delta_aic, p in fit.shapes.itertuples():
        test = "untested" if math.isnan(p) else format_p(p)
        mark = "*" if name == fit.shape else " "
        lines.append(
            f"{mark} {name:<12} {parameters:>10.3g} {aic:>10,.1f} {delta_aic:>8,.1f}  {test}"
        )
    if fit.selection.is_forced:
        rule = "as given"
    elif fit.rejected:
        rule = "the nearest, but the log rejects it"
    else:
        rule = f"the simplest that fits and is within {AIC_MARGIN:g} of the lowest AIC"
    return "\n".join([*lines, f"* {rule}"])


def _block(title: str, rows: dict[str, str]) -> str:
    width = max(12, *map(len, rows))
    return "\n".join([title, *(f"  {name:<{width}} {text}" for name, text in rows.items())])
