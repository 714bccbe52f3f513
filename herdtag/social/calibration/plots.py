"""A real herd against the fitted and the assumed social herd, on the days that were held out."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from herdtag.errors import InputError, did_you_mean
from herdtag.plots import style
from herdtag.social.calibration.statistics import (
    NEAR_M,
    TIE_LAGS_DAYS,
    Floats,
    HerdStatistics,
    compute_quantiles,
)

if TYPE_CHECKING:
    from herdtag.social.calibration.fit import SocialFit

_LINE_STYLES: dict[str, dict[str, Any]] = {
    "real": {"label": "real", "color": style.INK, "linewidth": 2},
    "model": {"label": "simulated, fitted", "color": style.PALETTE[0]},
    "assumed": {"label": "simulated, herd=social", "color": style.PALETTE[1], "linestyle": "--"},
}
_SHARES = np.linspace(0.01, 0.99, 99)


class _Panel(NamedTuple):
    """A curve. With no `x`, the values are a sample, whose cumulative distribution is drawn."""

    values: Callable[[HerdStatistics], Floats]
    x_label: str
    y_label: str
    x: ArrayLike | None = None


_PANELS = {
    "nearest": _Panel(lambda herd: herd.nearest_m, "Nearest neighbour (m)", "Time closer (%)"),
    "pairs": _Panel(lambda herd: herd.pair_m, "Between pairs (m)", "Time closer (%)"),
    "ties": _Panel(
        lambda herd: 100 * herd.ties, f"Tie: time within {NEAR_M:g} m (%)", "Pairs weaker (%)"
    ),
    "persistence": _Panel(
        lambda herd: herd.tie_correlations, "Days apart", "Correlation of ties", TIE_LAGS_DAYS
    ),
    "hours": _Panel(
        lambda herd: herd.hourly_m, "Local hour", "Typical move in 15 min (m)", np.arange(24) + 0.5
    ),
    "steps": _Panel(lambda herd: herd.steps_m, "Step between fixes (m)", "Steps shorter (%)"),
}


@style.styled
def plot_social_fit(
    fit: "SocialFit", ax: Axes | None = None, *, panel: str | None = None
) -> Figure:
    """Draw spacing, ties, daily rhythm and steps, real and simulated, on the held-out days.

    Parameters
    ----------
    fit
        The result of `calibrate_social`.
    ax
        Axes to draw on. By default, those of a new figure.
    panel
        `nearest`, `pairs`, `ties`, `persistence`, `hours` or `steps`. By default all, or on `ax`,
        `pairs`.

    Returns
    -------
    Figure
        The figure that holds the plot.
    """
    if panel is not None and panel not in _PANELS:
        raise InputError(f"There is no panel {panel!r}. {did_you_mean(panel, _PANELS)}")
    if ax is None and panel is None:
        figure, grid = plt.subplots(2, 3, figsize=(9.9, 6), layout="compressed")
        axes = dict(zip(_PANELS, grid.flat, strict=True))
    else:
        figure, (only,) = style.panels(ax, (4, 3.4))
        axes = {panel or "pairs": only}
    for name, each in axes.items():
        for source, runs in fit.statistics.items():
            _draw_runs(each, _PANELS[name], runs, _LINE_STYLES[source])
        _format_axes(each, name)
    axes.get("persistence", each).legend(loc="best")
    text = (
        "The held-out days are drawn. Simulated herds have the same fix times, GPS error and area, "
        f"and bands span {len(fit.statistics['model'])} seeds."
    )
    style.add_caption(figure, ax, f"{fit.source_text()} {text}")
    return figure


def _draw_runs(
    ax: Axes, panel: _Panel, runs: list[HerdStatistics], line_style: dict[str, Any]
) -> None:
    band: dict[str, Any] = {"color": line_style["color"], "alpha": 0.15, "linewidth": 0}
    if panel.x is None:
        curves = np.array([compute_quantiles(panel.values(run), _SHARES) for run in runs])
        ax.plot(np.median(curves, axis=0), 100 * _SHARES, **line_style)
        ax.fill_betweenx(100 * _SHARES, curves.min(axis=0), curves.max(axis=0), **band)
    else:
        curves = np.array([panel.values(run) for run in runs])
        ax.plot(panel.x, np.median(curves, axis=0), **line_style)
        ax.fill_between(panel.x, curves.min(axis=0), curves.max(axis=0), **band)


def _format_axes(ax: Axes, name: str) -> None:
    ax.set(xlabel=_PANELS[name].x_label, ylabel=_PANELS[name].y_label)
    if name == "hours":
        ax.set(xticks=range(0, 25, 6), xlim=(0, 24), ylim=(0, None))
    elif name != "persistence":
        ax.set_ylim(0, 100)
    if name in ("nearest", "pairs", "steps"):
        ax.set_xscale("log")
        style.use_plain_log_ticks(ax.xaxis)
