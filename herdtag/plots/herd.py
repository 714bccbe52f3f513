"""A fitted herd against real tracks: a thin line for each animal, and a thick one for the model."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from herdtag.errors import InputError, did_you_mean
from herdtag.plots import style
from herdtag.trial.herd.fit import compute_daily_km

if TYPE_CHECKING:
    from herdtag.trial.herd.fit import HerdFit

_LINE_STYLES: dict[str, dict[str, Any]] = {
    "fitted animals": {"color": style.PALETTE[0], "linewidth": 1},
    "held out": {"color": style.PALETTE[1], "linewidth": 1, "linestyle": (0, (3, 1))},
    "model": {"color": style.INK, "linewidth": 2},
}
_QUANTILES = np.linspace(0.005, 0.995, 199)


@style.styled
def plot_herd_fit(fit: "HerdFit", ax: Axes | None = None, *, panel: str | None = None) -> Figure:
    """Draw daily distance, step lengths and activity by hour, for each animal and the model.

    Parameters
    ----------
    fit
        The result of `calibrate_herd`.
    ax
        Axes to draw on. By default, those of a new figure.
    panel
        `distance`, `steps` or `hours`. By default all three, or on `ax`, `steps`.

    Returns
    -------
    Figure
        The figure that holds the plot.
    """
    if panel is not None and panel not in _PANELS:
        raise InputError(f"There is no panel {panel!r}. {did_you_mean(panel, _PANELS)}")
    names = list(_PANELS) if ax is None and panel is None else [panel or "steps"]
    figure, axes = style.panels(ax, (3.3, 3.1), len(names))
    series = [
        ("held out" if animal in fit.held_out else "fitted animals", steps)
        for animal, steps in fit.steps.groupby("animal")
    ]
    series.append(("model", fit.model_steps))
    for name, each in zip(names, axes, strict=True):
        for role, steps in series:
            _PANELS[name](each, steps, _LINE_STYLES[role])
        _format_axes(each, name, fit)
    roles = [role for role in _LINE_STYLES if role != "held out" or fit.held_out]
    handles = [Line2D([], [], label=role, **_LINE_STYLES[role]) for role in roles]
    axes[len(axes) // 2].legend(handles=handles, loc="lower right")
    text = "The model has the same fix times, and GPS error."
    style.add_caption(figure, ax, f"{fit.source_text()} {text}")
    return figure


def _draw_distance(ax: Axes, steps: pd.DataFrame, line_style: dict[str, Any]) -> None:
    days_km = np.sort(compute_daily_km(steps))
    ax.plot(days_km, 100 * (np.arange(len(days_km)) + 0.5) / max(len(days_km), 1), **line_style)


def _draw_steps(ax: Axes, steps: pd.DataFrame, line_style: dict[str, Any]) -> None:
    ax.plot(steps["step_m"].quantile(_QUANTILES), 100 * _QUANTILES, **line_style)


def _draw_hours(ax: Axes, steps: pd.DataFrame, line_style: dict[str, Any]) -> None:
    hours = steps.groupby("hour")["step_m"].agg(["median", "size"])
    # Fixes that are hours apart leave only a few stray steps in the hours between.
    step_m = hours["median"][hours["size"] >= hours["size"].max() / 5]
    gaps_h = step_m.index.to_series().diff()
    after_gaps = step_m.index[gaps_h > 2 * gaps_h.median()]
    step_m = step_m.reindex(step_m.index.union(after_gaps - 1))  # a blank breaks the line
    ax.plot(step_m.index + 0.5, step_m, **line_style)


_PANELS: dict[str, Callable[[Axes, pd.DataFrame, dict[str, Any]], None]] = {
    "distance": _draw_distance,
    "steps": _draw_steps,
    "hours": _draw_hours,
}


def _format_axes(ax: Axes, name: str, fit: "HerdFit") -> None:
    if name == "distance":
        ax.set(xlabel="Daily distance, fix to fix (km)", ylabel="Days shorter (%)", ylim=(0, 100))
        if (days_km := compute_daily_km(fit.steps)).empty:
            ax.text(0.5, 0.5, "No whole day", ha="center", transform=ax.transAxes)
            ax.set_xticks([])
        else:  # a stray fix can add 100 km
            ax.set_xlim(0, min(ax.get_xlim()[1], 3 * days_km.median() + 0.1))
    elif name == "steps":
        ax.set(xlabel="Step between fixes (m)", ylabel="Steps shorter (%)", ylim=(0, 100))
        ax.set_xscale("log")
        style.use_plain_log_ticks(ax.xaxis)
    else:
        ax.set(xlabel="Local hour", ylabel="Median step (m)", xticks=range(0, 25, 6), xlim=(0, 24))
        ax.set_ylim(bottom=0)
