"""Fit the response curve to a cue log, and say what could be wrong with the result."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from herdtag.errors import InputError, Message, Option, did_you_mean
from herdtag.readers.cue_logs import CueLog, read_cue_log
from herdtag.sim.response import SHAPES, SOUND
from herdtag.trial.response.counts import Bursts
from herdtag.trial.response.curve import CurveFit, compare_curves
from herdtag.trial.response.likelihood import Model
from herdtag.trial.response.report import format_p
from herdtag.trial.response.result import Fit
from herdtag.trial.response.selection import Selection

MIN_CUES = 10
_MAX_GROUPS = 12
_FEW_ANIMALS = 5
_FEW_SHAMS = 50
_MANY_BLANKS = 0.2
_Z_CRITICAL = 1.645  # one-sided, at 5%


def fit(
    log: str | Path | pd.DataFrame,
    *,
    shape: str | None = None,
    covariates: str | Sequence[str] = (),
    p_chance: float | None = None,
    p_detect: float = 1.0,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
) -> Fit:
    """Fit the response curve p(n) to a trial's log.

    Parameters
    ----------
    log
        A file or a DataFrame with one row for each burst: `animal`, `time`, `sham` and `turned`.
        `n`, `episode`, `herd` and `group` are used if it has them.
    shape
        "flat", "exponential", "learning", "recovery" or "smooth". By default all are fitted, and
        the simplest that is not clearly beaten is kept.
    covariates
        Headers of columns that may shift the log-odds of responding, such as ["breed", "age"] or
        "breed,age". A column of numbers gets a slope, and any other an effect for each level.
    p_chance
        The chance of a seen turn with no response. By default it is fitted from the shams.
    p_detect
        The share of real responses that the tag sees as turns.
    columns
        Headers by role, such as {"turned": "Reaktion"}.
    timezone
        The time zone of times that state no offset, such as "America/Boise". By default UTC.
    day_first
        Whether 01/02/2024 is in February, where no other date in the file settles it.

    Returns
    -------
    Fit
        The estimates with their 95% intervals. Read its `warnings`, which are not raised.

    Raises
    ------
    InputError
        For bad input, or fewer than ten real bursts with an outcome.
    """
    if shape is not None and shape not in SHAPES:
        raise InputError(Option("shape", shape), f" is not valid. {did_you_mean(shape, SHAPES)}")
    if not 0 < p_detect <= 1:
        raise InputError(
            Option("p_detect", p_detect), " is not valid: give a share above 0, up to 1."
        )
    if p_chance is not None and not 0 <= p_chance < p_detect:
        raise InputError(
            Option("p_chance", p_chance), f" is not valid: give from 0 to under {p_detect:g}."
        )
    if isinstance(covariates, str):
        covariates = covariates.split(",") if covariates else ()
    read = read_cue_log(
        log, covariates=covariates, columns=columns, timezone=timezone, day_first=day_first
    )
    label = "fit" if isinstance(log, pd.DataFrame) else Path(log).name.partition(".")[0] or "fit"
    subject = "The log" if isinstance(log, pd.DataFrame) else log
    if (cues := count_cues(read.bursts)) < MIN_CUES:
        raise InputError(
            f"{subject} has {cues} real bursts with an outcome, and a fit needs {MIN_CUES}. Check "
            "its sham and turned columns."
        )
    if (blanks := read.bursts["turned"].isna().sum()) and read.bursts["turned"].min() == 1:
        raise InputError(
            f"{subject} has only turns and blanks ({blanks:,}), and a blank is taken for unknown. "
            "If it means that the cow did not turn, write 0 or no there."
        )

    after_shams = _outcomes(read.bursts, sham=True)
    if p_chance is None and p_detect < 1 and after_shams.mean() >= p_detect:
        raise InputError(
            Option("p_detect", p_detect),
            f" is too low: turns followed {after_shams.mean():.0%} of "
            "shams, and a response cannot be harder to see than none. Give a higher share.",
        )

    shapes = SHAPES if shape is None else (shape,)
    result = fit_bursts(
        read.bursts,
        label,
        read.stimulus,
        p_chance,
        p_detect,
        shapes=shapes,
        covariates=read.covariates,
    )
    result.warnings = [*_log_warnings(read), *_design_warnings(result, p_chance)]
    result.warnings += [*_response_warnings(read.bursts, p_chance), *_estimate_warnings(result)]
    if covariates:
        result.warnings += _covariate_warnings(read)
    elif "group" in read.bursts and read.bursts["group"].nunique() > 1:
        _fit_groups(result, read.bursts, p_chance, p_detect)
    return result


def count_cues(bursts: pd.DataFrame) -> int:
    """Return how many real bursts have an outcome."""
    return len(_outcomes(bursts, sham=False))


def _outcomes(bursts: pd.DataFrame, *, sham: bool) -> "pd.Series[float]":
    return bursts["turned"][bursts["sham"] == sham].dropna()


def fit_bursts(
    bursts: pd.DataFrame,
    label: str = "fit",
    stimulus: str = SOUND,
    p_chance: float | None = None,
    p_detect: float = 1.0,
    *,
    shapes: Collection[str] = SHAPES,
    covariates: pd.DataFrame | None = None,
) -> Fit:
    """Fit a table that is already clean. Its intervals are worked out when they are asked for.

    `shapes` are the candidates, and a single one is forced.
    """
    scored = Bursts(bursts, covariates)
    chance_known = bool(scored.sham.any()) or p_chance is not None
    model = Model(scored, p_chance if chance_known else 0.0, p_detect)
    return Fit(Selection(model, shapes), label, stimulus, chance_known=chance_known)


def _fit_groups(pooled: Fit, bursts: pd.DataFrame, p_chance: float | None, p_detect: float) -> None:
    groups = {str(name): rows for name, rows in bursts.groupby("group", sort=False) if name != ""}
    if len(groups) > _MAX_GROUPS:
        pooled.warnings.append(f"Groups were not compared: there are over {_MAX_GROUPS}.")
        return
    shapes = pooled.selection.candidates
    for name, rows in groups.items():
        if count_cues(rows) < MIN_CUES:
            pooled.warnings.append(f"Group {name} has under {MIN_CUES} cues, and was not compared.")
            continue
        # A group with no shams of its own borrows the whole trial's rate of chance turns.
        chance = p_chance if len(_outcomes(rows, sham=True)) else pooled.p_chance.estimate
        group = fit_bursts(rows, f"group {name}", pooled.stimulus, chance, p_detect, shapes=shapes)
        group.warnings = list(_estimate_warnings(group))
        pooled.groups[name] = group
    if len(pooled.groups) < 2:
        return

    shape = pooled.selection.for_intervals.best.shape
    refits = [CurveFit(g.selection.model, shape, g.selection.flat) for g in pooled.groups.values()]
    pooled.p_same_groups = compare_curves(refits)
    lone_groups = [
        name for name in pooled.groups if "herd" not in bursts or groups[name]["herd"].nunique() < 2
    ]
    if lone_groups:
        subject = "Group" if len(lone_groups) == 1 else "Each of groups"
        pooled.warnings.append(
            f"{subject} {', '.join(lone_groups)} is a single "
            f"herd{'' if 'herd' in bursts else ', as far as the log says'}. A difference between "
            "groups may then be one between herds or paddocks. Use several herds for each group."
        )
    else:
        pooled.warnings.append(
            "The test of groups takes herd mates to be independent. If they copy one another, its "
            "p-value is too small."
        )
    if sum(group.animals for group in pooled.groups.values()) > pooled.animals:
        pooled.warnings.append("Some animals are in several groups, and count as new in each.")


def _log_warnings(log: CueLog) -> Iterator[str]:
    yield from log.notices
    if dropped := {reason: count for reason, count in log.dropped.items() if count}:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        yield f"Of {log.rows_read:,} rows read, dropped: {reasons}."
    if (blank := log.bursts["turned"].isna().mean()) > _MANY_BLANKS:
        yield f"{blank:.0%} of bursts have no outcome. That can bias the curve."
    if log.stimulus != SOUND:
        yield (
            f'This is a fit to "{log.stimulus}": a success is a tone that needed no pulse. Such '
            "cows learn that a pulse follows, so it does not show what sound alone would do."
        )


def _design_warnings(result: Fit, p_chance: float | None) -> Iterator[str]:
    if p_chance is None and result.shams == 0:
        yield Message(
            "The log has no shams, so chance turns and missed turns cannot be told from responses: "
            "the curve may be biased either way.",
            cure=(
                "If a column marks silent bursts, give ",
                Option("columns", {"sham": "NAME"}),
                ". If not, give ",
                Option("p_chance"),
                ", or run the trial with controller.sham_fraction.",
            ),
        )
    elif p_chance is None and result.shams < _FEW_SHAMS:
        yield f"Only {result.shams} shams have an outcome, which leaves every estimate loose."
    elif p_chance is not None:
        unused = ", and the log's shams are not used" if result.shams else ""
        yield f"The intervals take p_chance to be exactly {p_chance:g}{unused}."
    if result.shape == "recovery" and result.selection.model.p_chance is not None:
        yield "Without shams, recovery cannot be told from chance turns that change at the fence."
    if result.animals < _FEW_ANIMALS:
        few = "one animal" if result.animals == 1 else f"{result.animals} animals"
        yield f"With only {few}, the curve says little of others."


def _response_warnings(bursts: pd.DataFrame, p_chance: float | None) -> Iterator[str]:
    cues, shams = _outcomes(bursts, sham=False), _outcomes(bursts, sham=True)
    variance = cues.var(ddof=0) / len(cues)
    comparison: str
    if p_chance is not None:
        chance, comparison = p_chance, Message(", against ", Option("p_chance", p_chance))
    elif len(shams):
        chance, comparison = shams.mean(), f" and {shams.mean():.0%} of shams"
        variance += shams.var(ddof=0) / len(shams)
    else:
        chance, comparison = 0.0, ""
    if cues.mean() - chance <= _Z_CRITICAL * np.sqrt(variance):
        yield Message(
            f"Turns followed {cues.mean():.0%} of cues",
            comparison,
            ", so the log shows no response to the cue. If you expected one, check that "
            "turned is 1 for a turn, and sham for silence.",
        )


def _covariate_warnings(log: CueLog) -> Iterator[str]:
    def is_constant_within(values: "pd.Series[str]", by: "pd.Series[str]") -> bool:
        return bool(values.groupby(by).nunique().max() == 1)

    herd, group = (log.bursts.get(role) for role in ("herd", "group"))
    for name, values in log.covariates.items():
        if herd is not None and is_constant_within(values, herd):
            yield (
                f"All of a herd have the same {name}, so its effect may be that of herds or "
                "paddocks, and its interval is too narrow."
            )
    if group is not None and not any(
        is_constant_within(group, values) for _, values in log.covariates.items()
    ):
        yield "With covariates, groups are not fitted apart. To compare them, make group one too."


def _estimate_warnings(result: Fit) -> Iterator[str]:
    if result.rejected:
        yield _misfit_warning(result)
        return  # more data would not mend it
    last_n = int(np.ceil(result.selection.best.likelihood.counts.n.max()))
    if result.shape == "flat" and not result.selection.is_forced:
        yield (
            "The data show no change with n, so they cannot fix tau. The fit is a flat line, at "
            "p_constant."
        )
    elif result.shape == "smooth":
        yield f"A smooth curve says nothing beyond {last_n:,} bursts, where sweeps hold it level."
    elif result.shape != "flat" and not result.tau_bursts.determined:
        yield "The data cannot fix tau. Use more animals, or run the trial for longer."
    if not result.p_asymptote.determined:
        yield (
            f"The data cannot fix the asymptote, so the curve is a guess beyond about {last_n:,} "
            "bursts. Run the trial for longer."
        )
    if not result.p_initial.determined:
        yield "The data cannot fix p_initial. Use more animals, each logged from its first burst."


def _misfit_warning(result: Fit) -> str:
    assert result.lack_of_fit_p is not None
    evidence = f"lack of fit, {format_p(result.lack_of_fit_p)}"
    if result.selection.is_forced:
        return Message(
            f"The log rejects the {result.shape} shape ({evidence}), so neither the estimates nor "
            "a sweep of this curve can be trusted.",
            cure=("To compare the shapes, leave out ", Option("shape"), "."),
        )
    return Message(
        f"No shape fits {result.label.partition(' (')[0]} ({evidence}), so there is no curve for "
        "sweeps, and the estimates cannot be trusted. Look at the residuals, and for a change in "
        "the tags or the paddock during the trial.",
        cure=("To use the nearest anyway, give ", Option("shape", result.shape), "."),
    )
