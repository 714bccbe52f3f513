"""When each cow was scored, watched and alerted."""

import re

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from herdtag.plots import style
from herdtag.social.health.monitor import ALERT, WATCH
from herdtag.social.health.scoring import SIMULATED_ONLY, HealthScores
from herdtag.tag.config import DAY_S
from herdtag.words import counted

_COLOURS = {"scored": "#d9d9d9", "watch": style.PALETTE[4], "alert": "#b2182b"}
_MOST_COWS = 60
_LONGEST_NAME = 24


@style.styled
def plot_alerts(scores: HealthScores, ax: Axes | None = None) -> Figure:
    """Draw a band for each cow, or in a large herd for those longest at a raised level."""
    is_scored = scores.ticks["score"].notnull().values
    levels = np.where(is_scored, scores.ticks["level"].values, -1)
    ids = scores.ticks["animal"].values
    worst = np.argsort(-levels.clip(0).sum(axis=0), kind="stable")[:_MOST_COWS]
    shown = sorted(worst, key=lambda at: _in_counting_order(str(ids[at])))
    figure, (axes,) = style.panels(ax, (8.5, 1.9 + 0.15 * len(shown)))
    days, tick_days = dates.date2num(scores.ticks["time"].values), scores.tick_s / DAY_S  # type: ignore[no-untyped-call]
    for row, animal in enumerate(shown):
        for colour, least in zip(_COLOURS.values(), (0, WATCH, ALERT), strict=True):
            spans = _spans(days[levels[:, animal] >= least], tick_days)
            # The edge keeps a short spell in a long record in sight.
            axes.broken_barh(spans, (row - 0.35, 0.7), color=colour, linewidth=0.4)
    names = [str(name) for name in ids[shown]]
    labels = [name if len(name) <= _LONGEST_NAME else f"…{name[-_LONGEST_NAME:]}" for name in names]
    axes.set_yticks(range(len(shown)), labels, fontsize=7.5)
    axes.set(ylim=(len(shown) - 0.5, -0.5), xlabel="Time (UTC)")
    axes.set_title(
        f"{counted(scores.count(), 'alert')} in {scores.scored_cow_days:,.1f} scored cow-days"
    )
    axes.grid(False, axis="y")
    axes.margins(x=0.01)
    style.use_calendar_ticks(axes.xaxis)
    keys = [Patch(color=colour, label=name) for name, colour in _COLOURS.items()]
    style.add_legend(axes, handles=keys)
    notes = [f"From {', '.join(['positions', *scores.sensors])}. White is not scored."]
    if len(shown) < len(ids):
        notes.append(f"Shown: the {len(shown)} of {len(ids):,} cows longest at a raised level.")
    style.add_caption(figure, ax, " ".join([*notes, SIMULATED_ONLY]))
    return figure


def _in_counting_order(name: str) -> str:
    """Return a key that sorts cow-2 before cow-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _spans(days: NDArray[np.float64], tick_days: float) -> list[tuple[float, float]]:
    """Join ticks that follow one another into (start, length)."""
    runs = np.split(days, 1 + np.flatnonzero(np.diff(days) > 1.5 * tick_days))
    return [(run[0], run[-1] - run[0] + tick_days) for run in runs if len(run)]
