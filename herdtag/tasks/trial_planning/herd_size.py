"""Judge a plan's designs, and estimate the herd that would do where none that was tried does."""

import json
import math

import numpy as np
import pandas as pd
import xarray as xr

from herdtag.study.summary import group_rows, swept_keys
from herdtag.trial.response import AIC_MARGIN, TARGET_POWER

# Widths shrink as cows to this power. The asymptote's is slower, since it trades off against tau.
_WIDTH_EXPONENTS = {"p_initial_width": -0.5, "p_asymptote_width": -0.4}
_EXTRA_PARAMETERS = 2  # of the exponential over a flat line, and of learning over the exponential
# The fall in deviance that passes each test: chi-squared's 95th percentile, and AIC's margin.
_CRITICAL_DEVIANCE = {"power": 5.99, "shape_power": AIC_MARGIN + 2 * _EXTRA_PARAMETERS}
_WIDTHS, _POWERS = list(_WIDTH_EXPONENTS), list(_CRITICAL_DEVIANCE)

_MAX_COWS = 100_000  # that can be simulated
_HALFWAY_TAUS = math.log(2)  # in shorter trials, even 3,000 cows seldom fix the asymptote
_SAFETY_FACTOR = 1.2  # a herd of exactly the size estimated would fall short half the time
_MIN_TELLING_POWER = 0.15  # any lower is too near the rate of false claims to scale from
_MAX_TELLING_WIDTH = 0.5  # any wider is cut short by both 0 and 1
_MAX_TELLING_GROWTH = 5  # over the herd that was tried


def is_enough(table: pd.DataFrame, width: float) -> "pd.Series[bool]":
    """Mark the designs that have shams, every power that was asked for, and narrow intervals."""
    has_power = (table.filter(_POWERS) >= TARGET_POWER).all(axis="columns")
    return has_power & (table[_WIDTHS] <= width).all(axis="columns") & (table.get("shams") != 0)


def extrapolate_herd_sizes(dataset: xr.Dataset, table: pd.DataFrame, width: float) -> pd.DataFrame:
    """Advise each design whose largest herd was too small, and mark the best if none is enough."""
    if "cows" not in table:
        cows = dataset["cows"] if "cows" in dataset else json.loads(dataset.attrs["config"])["cows"]
        table = table.assign(cows=int(cows))
    found = pd.DataFrame({"extrapolated_cows": math.nan, "advice": ""}, table.index)
    others = [key for key in swept_keys(dataset) if key != "cows"]
    for _, rows in group_rows(table.dropna(subset="power"), others):
        if not rows.empty and not rows["enough"].any():
            largest = rows.nlargest(1, "cows")
            found.loc[largest.index] = _advise(largest.iloc[0], width)
    cow_days = (found["extrapolated_cows"] * table.get("days", 1)).dropna()
    is_smallest = found.index.isin(cow_days.nsmallest(1).index)
    found["smallest_extrapolated"] = is_smallest & ~table["enough"].any()
    return found


def _advise(design: pd.Series, width: float) -> tuple[float, str]:
    if obstacle := _find_obstacle(design, width):
        return math.nan, f"More cows cannot help: {obstacle}"
    needs = {name: _cows_for_width(design, name, width) for name in _WIDTHS}
    needs |= {name: _cows_for_power(design, name) for name in _POWERS if name in design}
    limit = max(needs, key=needs.__getitem__)
    if _SAFETY_FACTOR * needs[limit] > _MAX_COWS:
        return math.nan, f"More cows cannot help: {limit} would take over {_MAX_COWS:,}."
    cows = _round_up(_SAFETY_FACTOR * needs[limit])
    advice = f"{cows:,} cows, extrapolated from {limit} with {design['cows']:,.0f}"
    is_telling = (
        cows <= _MAX_TELLING_GROWTH * design["cows"]
        and design[_WIDTHS].max() <= _MAX_TELLING_WIDTH
        and design.filter(_POWERS).min() >= _MIN_TELLING_POWER
    )
    return cows, f"About {advice}." if is_telling else f"Very roughly {advice}."


def _find_obstacle(design: pd.Series, width: float) -> str:
    """Say why more cows cannot help, if they cannot. Plans saved by older releases do not say."""
    if design.get("shams") == 0:
        return (
            "with no shams, chance turns pass for responses. Raise controller.sham_fraction from "
            "0, or add days if the trial is too short to hold one."
        )
    if (share := design.get("truly_habituates", 1)) == 0:
        return "this response does not habituate, so no trial can show that it does."
    if share < TARGET_POWER:
        return f"only {share:.0%} of the draws from this fit habituate, so power stops there."
    if design.get("taus_heard", math.nan) < _HALFWAY_TAUS and design["p_asymptote_width"] > width:
        return "the trial ends before the typical cow is halfway to the asymptote. Add days."
    if design.get("worn_off") == 0 and design.get("shape_power", 1) < TARGET_POWER:
        return "the trial ends before the cows have had a night to recover. Add days."
    return ""


def _cows_for_width(design: pd.Series, name: str, width: float) -> float:
    """Scale an interval by a power of the herd's size, and by Student's t as the fit does."""
    from scipy import special  # slow to import, and simulating a trial does not need it

    cows = np.arange(design["cows"], _MAX_COWS + 1)
    scale = special.stdtrit(np.maximum(cows - 1, 2), 0.975) * cows ** _WIDTH_EXPONENTS[name]
    # An interval that 0 or 1 cuts short shrinks on one side only, so scale its other side.
    truth = design.get(name.replace("_width", "_true"), math.nan)
    room = min(truth, 1 - truth)
    margin, wanted = (np.fmax(each / 2, each - room) for each in (design[name], width))
    return float(cows[margin * scale / scale[0] <= wanted].min(initial=_MAX_COWS))


def _cows_for_power(design: pd.Series, name: str) -> float:
    """Scale a chi-squared test, whose non-centrality grows in step with the herd."""
    from scipy import special

    powers = np.array([TARGET_POWER, np.clip(design[name], _MIN_TELLING_POWER, TARGET_POWER)])
    needed, reached = special.chndtrinc(_CRITICAL_DEVIANCE[name], _EXTRA_PARAMETERS, 1 - powers)
    return float(design["cows"] * needed / reached)


def _round_up(cows: float) -> int:
    """Round to two significant figures."""
    step = 10 ** max(int(math.log10(cows)) - 1, 0)
    return int(step * math.ceil(cows / step))
