"""Plots of the checks against published work: the fit to real sheep, and Strömbom's result."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from herdtag.plots.style import INK, PALETTE, add_caption, panels, styled
from herdtag.shepherd.science import threshold
from herdtag.shepherd.science.drives import MEASURES
from herdtag.shepherd.science.strombom import MAX_STEPS
from herdtag.words import counted

if TYPE_CHECKING:
    from herdtag.shepherd.science.calibration import FlockFit

_SHOWN = ("nearest_m", "spread_m", "polarisation", "speed_m_per_s")
_BINS = 30
_STYLES: dict[str, dict[str, Any]] = {
    "real": {"label": "Real sheep", "color": "#bbbbbb", "fill": True},
    "fitted": {"label": "Simulated, fitted", "color": PALETTE[0], "linewidth": 1.5},
    "default": {"label": "Simulated, default", "color": PALETTE[1], "linewidth": 1.5},
}


@styled
def plot_flock_fit(fit: "FlockFit", ax: Axes | None = None, credit: str = "") -> Figure:
    """Compare real and simulated spacing, polarisation and speed on the held-out drives.

    Parameters
    ----------
    fit
        What `calibrate_flock` returned.
    ax
        If given, only the distance to the nearest neighbour is drawn, on these axes.
    credit
        The data's source, for the caption.

    Returns
    -------
    Figure
        The figure.
    """
    figure, axes = panels(ax, (2.5, 3.0), len(_SHOWN))
    for panel, name in zip(axes, _SHOWN, strict=False):
        highest = max(np.quantile(frames[name], 0.98) for frames in fit.frames.values())
        edges = np.linspace(0, 1 if name == "polarisation" else 1.1 * highest + 0.01, _BINS + 1)
        for sheep, frames in fit.frames.items():
            shares = np.histogram(frames[name], edges)[0] / len(frames)
            panel.stairs(shares, edges, **_STYLES[sheep])
        means = (f"{sheep} {frames[name].mean():.2f}" for sheep, frames in fit.frames.items())
        panel.set_title(", ".join(means), fontsize=8)
        panel.set(xlabel=MEASURES[name], xlim=(0, edges[-1]))
        panel.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    axes[0].set_ylabel("Share of the time")
    if ax is None:
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    else:
        ax.legend()
    caption = (
        f"{len(fit.held_out)} drives that the fit did not see, with means above. The simulated dog "
        "keeps the real dog's place relative to the flock."
    )
    add_caption(figure, ax, f"{caption} Data: {credit}" if credit else caption)
    return figure


@styled
def plot_strombom(grid: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Draw success by flock size and neighbours, with the paper's two lines.

    Parameters
    ----------
    grid
        What `success_grid` returned.
    ax
        The axes to draw on. By default a new figure's.

    Returns
    -------
    Figure
        The figure.
    """
    figure, (panel,) = panels(ax, (6.0, 4.6))
    sizes = np.unique(grid["sheep"])
    sides = _edges(sizes, max(sizes[0] - np.diff(sizes, append=sizes[-1] + 2)[0] / 2, 0))
    for number, size in enumerate(sizes):
        column = grid[grid["sheep"] == size]
        rates = (column["successes"] / column["runs"]).to_numpy()[:, None]
        floors = np.minimum(_edges(column["neighbours"], 0), size)
        mesh = panel.pcolormesh(
            sides[number : number + 2], floors, rates, cmap="Blues", vmin=-0.15, vmax=1.5
        )
    bar = figure.colorbar(
        mesh, ax=panel, boundaries=np.linspace(0, 1, 101), ticks=np.linspace(0, 1, 6), shrink=0.8
    )
    bar.set_label(f"Success within {MAX_STEPS:,} steps")
    bar.ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))

    along = np.linspace(max(sides[0], 1), sides[-1], 200)
    share, factor = threshold.PAPER_SHARE, threshold.PAPER_LOG_FACTOR
    panel.plot(along, share * along, color=INK, label=f"Paper: always, from n = {share} N")
    label = f"Paper: rarely, below n = {factor:g} ln N"
    panel.plot(along, factor * np.log(along), "--", color=INK, label=label)
    if found := threshold.estimate_threshold(grid, 0.9):
        counts = list(threshold.find_crossings(grid, 0.9).values())
        label = f"Measured: 90% success at n = {found.estimate:.2f} N"
        panel.plot(sizes, counts, "o", color=PALETTE[1], markeredgecolor="white", label=label)
    panel.set(xlabel="Flock size, N", ylabel="Neighbours that a sheep follows, n")
    panel.set(
        title="Strömbom's dog needs sheep that follow enough of the flock", ylim=(0, sizes[-1])
    )
    panel.grid(False)
    panel.legend(loc="upper left")
    runs = grid["runs"].min()
    add_caption(
        figure,
        ax,
        f"Simulated, with the model of Strömbom et al. 2014. {counted(runs, 'run')} a cell.",
    )
    return figure


def _edges(centres: ArrayLike, first: float) -> NDArray[np.float64]:
    """Return the bounds of cells that meet halfway between these centres."""
    values = np.asarray(centres, float)
    inner = np.r_[first, (values[1:] + values[:-1]) / 2]
    return np.append(inner, 2 * values[-1] - inner[-1])
