"""The choice of a cell and a panel: what runs flat, what it weighs, and the answer."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from herdtag.errors import InputError
from herdtag.plots import style
from herdtag.plots.key_labels import key_label, label_choice
from herdtag.plots.labels import (
    CELL,
    PANEL,
    format_breaches,
    format_caption,
    format_value,
)
from herdtag.study.fronts import ANSWER, POINT, front_keys, front_table, limits_of
from herdtag.study.request import SEED
from herdtag.study.summary import group_rows, keys_along, swept_keys
from herdtag.tag.energy import format_parts

_FLAT: Any = {"marker": "x", "ms": 4, "mew": 0.8, "ls": "", "color": style.PALETTE[1]}
_NEVER_FLAT: Any = {"marker": "o", "ms": 3.5, "mew": 0, "ls": "", "color": style.PALETTE[0]}
_ANSWER: Any = {"marker": "*", "ms": 16, "ls": "", "mfc": style.PALETTE[4], "mec": style.INK}
_REJECTED: Any = {"marker": "s", "ms": 6, "ls": "", "mfc": "none", "mec": style.INK}
_MASS_LINE: Any = {"color": "#b0b0b0", "lw": 0.7, "zorder": 1}
_VIEW = 2.5  # the axes reach this many times the answer's parts


@style.styled
def plot_sizing(dataset: xr.Dataset, ax: Axes | None = None) -> Figure:
    """Draw cell against panel: the designs that run flat, lines of equal mass, and the answer.

    Parameters
    ----------
    dataset
        What `herdtag.optimize` returned with `lightest=True`.
    ax
        Axes to draw the first front in. By default, a new figure with a panel for each front.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    if "sizing" not in dataset.attrs:
        raise InputError(
            "These results size no parts. Give what `herdtag.optimize` returned for the lightest."
        )
    record = json.loads(dataset.attrs["sizing"])
    table = front_table(dataset)
    groups = group_rows(table, front_keys(dataset))
    figure, panels = style.panels(ax, (7.4 if len(groups) == 1 else 5.4, 5.2), len(groups))
    for axes, (choice, rows), tried in zip(panels, groups, record["fronts"], strict=False):
        _draw_front(axes, rows, tried)
        axes.set_title("\n".join(filter(None, [label_choice(choice), _format_answer(rows)])))

    marks = {"Runs flat": _FLAT, "Never flat in the search": _NEVER_FLAT}
    if not table[ANSWER].all():
        marks["Falls short over whole years"] = _REJECTED
    if table[ANSWER].any():
        marks["Lightest over whole years"] = _ANSWER | {"ms": 12}
    marks["Equal mass"] = _MASS_LINE
    handles = [Line2D([], [], label=label, **mark) for label, mark in marks.items()]
    style.add_legend(panels[-1], handles, list(marks))
    style.add_caption(figure, ax, _format_notes(dataset, record["search_days"]))
    return figure


def _draw_front(axes: Axes, rows: pd.DataFrame, tried: Mapping[str, Any]) -> None:
    cells, areas, never_flat = (np.array(tried[key]) for key in (CELL, PANEL, "never_flat"))
    axes.plot(cells[~never_flat], areas[~never_flat], **_FLAT)
    axes.plot(cells[never_flat], areas[never_flat], **_NEVER_FLAT)
    for is_answer, mark in ((False, _REJECTED), (True, _ANSWER)):
        if len(marked := rows[rows[ANSWER] == is_answer]):
            axes.plot(marked[CELL], marked[PANEL], zorder=5, clip_on=False, **mark)

    last = rows.iloc[-1]
    right, top = (
        min(_VIEW * last[key] or np.inf, 1.05 * max(values.max(), last[key])) or 1
        for key, values in ((CELL, cells), (PANEL, areas))
    )
    axes.set(xlim=(0, right), ylim=(0, top), xlabel=key_label(CELL), ylabel=key_label(PANEL))
    axes.grid(visible=False)
    _draw_mass_lines(axes, tried["cell_g_per_mah"], tried["panel_g_per_cm2"])


def _draw_mass_lines(axes: Axes, cell_g_per_mah: float, panel_g_per_cm2: float) -> None:
    cells, areas = np.meshgrid(*(np.linspace(*ends) for ends in (axes.get_xlim(), axes.get_ylim())))
    mass_g = cells * cell_g_per_mah + areas * panel_g_per_cm2
    if not mass_g.any():
        return
    levels = np.array(ticker.MaxNLocator(8, steps=[1, 2, 5]).tick_values(0, mass_g.max()))
    levels = levels[(levels > 0) & (levels < 0.95 * mass_g.max())]
    lines = axes.contour(
        cells, areas, mass_g, levels, colors=_MASS_LINE["color"], linewidths=0.7, zorder=1
    )
    # Each is labelled near its upper end, away from the crowd of designs round the answer.
    corners = (np.asarray(each.vertices) for each in lines.get_paths())
    paths = (each[each[:, 1].argsort()] for each in corners)
    places = [tuple(0.88 * path[-1] + 0.12 * path[0]) for path in paths]
    for label in axes.clabel(lines, fmt="%g g", fontsize=8, colors=style.INK, manual=places):
        label.set(zorder=4, bbox={"fc": "white", "ec": "none", "pad": 1})


def _format_answer(rows: pd.DataFrame) -> str:
    for row in rows[rows[ANSWER]].to_dict("records"):
        return (
            f"{format_parts(row[CELL], row[PANEL])}: {row['mass_g']:.1f} g\n"
            f"{format_breaches(row)} true breaches a cow-day"
        )
    return "No design found holds the limits"


def _format_notes(dataset: xr.Dataset, search_days: float) -> str:
    notes = [
        format_caption(dataset),
        f"Small marks are the search's {search_days:g}-day runs, with the typical tag projected "
        f"through the winter. Large ones are whole years, on "
        f"{dataset.sizes[SEED]} fresh seeds, held to {', '.join(map(str, limits_of(dataset)))}.",
    ]
    for key in swept_keys(dataset, "uncertainty"):
        values = ",".join(map(format_value, dataset[key].values.tolist()))
        notes.append(f"Each design is judged by the worst of {key}={values}.")
    shown = {CELL, PANEL, *front_keys(dataset)}
    if hidden := [key for key in keys_along(dataset, POINT) if key not in shown]:
        notes.append(f"Marks also differ in {', '.join(hidden)}.")
    return " ".join(notes)
