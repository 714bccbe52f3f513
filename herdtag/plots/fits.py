"""A fitted response curve, and the checks on it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from herdtag.plots import style
from herdtag.trial.response.likelihood import curve_at
from herdtag.trial.response.result import Fit, residuals_by_animal, residuals_by_n

_MAX_ANIMALS_DRAWN = 150
_N_LABEL = "Bursts heard before, n"


@style.styled
def plot_fit(fit: Fit, ax: Axes | None = None) -> Figure:
    """Draw the fitted curve and its band over the binned data, each animal, and the residuals.

    Parameters
    ----------
    fit
        The result of `herdtag.fit`.
    ax
        Axes on which to draw only the curve. By default, a new figure has all three panels.

    Returns
    -------
    Figure
        The figure that holds the plot.
    """
    if ax is not None:
        figure, (curve,) = style.panels(ax, (0, 0))
    else:
        figure, (whole,) = style.panels(None, (9.6, 6.6))
        whole.remove()
        layout: Any = [["curve", "curve"], ["animals", "residuals"]]
        parts = figure.subplot_mosaic(layout, height_ratios=(3, 2))
        curve = parts["curve"]
        _draw_animals(parts["animals"], fit)
        _draw_residuals(parts["residuals"], fit)
    _draw_curve(curve, fit)
    names = ("p_initial", "p_asymptote", "tau_bursts" if fit.curve.changes else "p_constant")
    estimates = (f"{name} {getattr(fit, name).text()}" for name in names)
    style.add_caption(
        figure, ax, f"{'; '.join(estimates)}. Bands, bars and brackets are 95% intervals."
    )
    return figure


def _n_grid(fit: Fit) -> Any:
    return np.expm1(np.linspace(0, np.log1p(max(fit.curve.likelihood.counts.n.max(), 1)), 150))


def _set_n_axis(axes: Axes, fit: Fit) -> None:
    last_n = _n_grid(fit)[-1]
    axes.set_xlabel(_N_LABEL)
    if last_n > 150:
        axes.set_xscale(
            "function", functions=(lambda n: np.arcsinh(n / 8), lambda x: 8 * np.sinh(x))
        )
        steps = (1, 3) if last_n < 10_000 else (1,)
        ticks = [0, *(step * 10**power for power in range(1, 10) for step in steps)]
        axes.set_xticks([tick for tick in ticks if tick <= last_n])
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set_xlim(-1, 1.1 * last_n)
    else:
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        axes.set_xlim(-0.04 * last_n, 1.04 * last_n)


def _draw_band(axes: Axes, fit: Fit, colour: Any, label: str) -> None:
    n = _n_grid(fit)
    low, high = np.quantile([curve_at(draw, n) for draw in fit.draws], [0.025, 0.975], axis=0)
    axes.fill_between(n, low, high, color=colour, alpha=0.18, linewidth=0)
    axes.plot(n, curve_at(fit.curve.parameters, n), color=colour, label=label)


def _draw_curve(axes: Axes, fit: Fit) -> None:
    shown = list(fit.groups.values()) or [fit]
    colours = style.series_colours([{"group": each.label} for each in shown])
    for each, colour in zip(shown, colours, strict=True):
        _draw_band(axes, each, colour, each.label if fit.groups else "fitted p(n), median cow")
        bins = residuals_by_n(each)
        label = None if fit.groups else "data, less chance turns\nand each cow's own level"
        marks: Any = {"fmt": "o", "markersize": 3.5, "linewidth": 0.8, "label": label}
        axes.errorbar(bins["n"], bins["p"], 1.96 * bins["error"], color=colour, **marks)
    if fit.groups:
        n = _n_grid(fit)
        axes.plot(n, curve_at(fit.curve.parameters, n), "--", c=style.INK, label="all, as one")
    else:
        axes.plot(
            bins["n"],
            bins["seen"],
            "o",
            ms=3.5,
            mfc="none",
            c=style.MUTED,
            label="raw turns after a cue",
        )
        if bins["sham"].notna().any():
            axes.plot(
                bins["n"], bins["sham"], "x", ms=3.5, c=style.MUTED, label="raw turns after a sham"
            )
    axes.set(title=fit.title, ylabel="Chance of responding")
    axes.set_ylim(0, min(axes.get_ylim()[1], 1.02))
    _set_n_axis(axes, fit)
    style.add_legend(axes)


def _draw_animals(axes: Axes, fit: Fit) -> None:
    animals = residuals_by_animal(fit)
    animals = animals.iloc[:: -(-len(animals) // _MAX_ANIMALS_DRAWN)].sort_values("p")
    positions = np.arange(len(animals))
    axes.plot(
        positions, animals["p"].clip(0, 1), "o", ms=3.5, mfc="none", c=style.INK, label="observed"
    )
    axes.plot(positions, animals["p_fitted"], "_", c=style.PALETTE[0], label="fitted")
    is_named = len(animals) <= 12
    axes.set_xticks(
        positions if is_named else [], [name[-14:] for name in animals.index if is_named]
    )
    axes.tick_params(axis="x", labelrotation=60, labelsize=7)
    axes.set(
        title="Each animal",
        xlabel="Animals, in order",
        ylabel="Share of the animal's cues answered",
    )
    top = max(0.1, *animals[["p", "p_fitted"]].clip(0, 1).max())
    axes.set_ylim(-0.04 * top, 1.08 * top)
    axes.legend(loc="best")


def _draw_residuals(axes: Axes, fit: Fit) -> None:
    bins = residuals_by_n(fit)
    axes.axhspan(-1.96, 1.96, color="#f0f0f0", zorder=0)
    axes.axhline(0, color=style.MUTED, linewidth=0.8)
    axes.plot(bins["n"], bins["z"], "o", markersize=3.5, color=style.PALETTE[0])
    limit = max(3, 1.1 * bins["z"].abs().max())
    axes.set(title="Residuals: 19 in 20 should be in the band", ylabel="Standard errors")
    axes.set_ylim(-limit, limit)
    _set_n_axis(axes, fit)
