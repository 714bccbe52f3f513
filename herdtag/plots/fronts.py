"""The fronts that a search found, as the fresh seeds score them."""

from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from herdtag.plots import style, tradeoff
from herdtag.plots.labels import BATTERY, BREACHES, choice_text, search_text
from herdtag.plots.tradeoff import HEIGHT
from herdtag.study.fronts import ANSWER, CEILING, HOLDS, POINT, front_keys, front_table
from herdtag.study.summary import group_rows

PLOT_NAME = "front.png"

_RING: Any = {"marker": "o", "ms": 11.5, "ls": "", "mfc": "none", "mec": style.INK, "zorder": 5}
_CROSS: Any = {"marker": "x", "ms": 6, "ls": "", "zorder": 3}


@style.styled
def plot_fronts(dataset: xr.Dataset, ax: Axes | None = None) -> Figure:
    """Draw what `herdtag.optimize` returned: a front for each listed lever, in its worst world."""
    table = tradeoff.with_heights(front_table(dataset))
    figure, (axes,) = style.panels(ax, (7.6, 5.2))
    series = group_rows(table, front_keys(dataset))
    colours = style.series_colours([choice for choice, _ in series])
    legend = []
    for (choice, rows), colour in zip(series, colours, strict=True):
        tradeoff.draw_series(axes, rows[rows[HOLDS]], colour)
        broken = rows[~rows[HOLDS]]
        axes.plot(broken[BATTERY], broken[HEIGHT], color=colour, **_CROSS)
        label = choice_text(choice).removeprefix("controller=") or "Pareto front"
        legend.append(Line2D([], [], color=colour, marker="o", label=label))
    if not table[HOLDS].all():
        legend.append(Line2D([], [], color=style.MUTED, label="Breaks a limit", **_CROSS))
    tradeoff.set_axes(axes, dataset, table)
    if ceiling := dataset.attrs.get(CEILING):
        label = f"{ceiling:g} a cow-day"
        legend.append(axes.axhline(ceiling, color=style.MUTED, lw=0.8, ls="--", label=label))
        bottom, top = axes.get_ylim()
        axes.set_ylim(min(bottom, ceiling / 1.5), max(top, ceiling * 1.5))
        style.use_plain_log_ticks(axes.yaxis)
        if len(best := table[table[ANSWER]]):
            legend += axes.plot(
                best[BATTERY], best[HEIGHT], label="Longest battery surely under it", **_RING
            )
    tradeoff.add_headed_legend(axes, legend)

    notes = [search_text(dataset), "Labels number the points. Hollow ones are now beaten."]
    if (table[BREACHES] == 0).any():
        notes.append(tradeoff.ARROW_NOTE)
    style.add_caption(figure, ax, " ".join(notes))
    if series:
        tradeoff.label_fronts(figure, axes, [rows for _, rows in series], colours, [POINT])
    return figure
