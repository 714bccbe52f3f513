"""A fitted response curve, and the checks on it."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from herdtag.plots import style
from herdtag.trial.response.report import format_p
from herdtag.trial.response.result import Fit

_MAX_ANIMALS_DRAWN = 150
_N_LABEL = "Bursts heard before, n"
_RECENT_LABEL = "Recent bursts, fading over 6 h"
_UNRECOVERED_LABEL = "Bursts heard that have not worn off, n"


@style.styled
def plot_fit(fit: Fit, ax: Axes | None = None) -> Figure:
    """Draw the fitted curve and its band over the binned data, each animal, and the residuals.

    Parameters
    ----------
    fit
        The result of `herdtag.fit`.
    ax
        Axes on which to draw only the curve. By default, a new figure has all the panels.

    Returns
    -------
    Figure
        The figure that holds the plot.
    """
    if ax is not None:
        figure, (curve,) = style.panels(ax, (0, 0))
    else:
        figure, (whole,) = style.panels(None, (10.4, 6.6))
        whole.remove()
        layout: Any = [["curve"] * 3, ["animals", "by recent n", "by n"]]
        parts = figure.subplot_mosaic(layout, height_ratios=(3, 2))
        curve, residuals = parts["curve"], fit.selection.chosen.residuals
        _draw_animals(parts["animals"], fit)
        recent_label = _UNRECOVERED_LABEL if fit.shape == "recovery" else _RECENT_LABEL
        _draw_residuals(parts["by recent n"], residuals.by_recent_n(), recent_label)
        _draw_residuals(parts["by n"], residuals.by_n(), _N_LABEL)
    _draw_curve(curve, fit)
    style.add_caption(figure, ax, _caption(fit))
    return figure


@style.styled
def plot_shapes(fit: Fit, ax: Axes | None = None) -> Figure:
    """Draw each shape that was fitted over the binned data, with its AIC above the lowest.

    Parameters
    ----------
    fit
        The result of `herdtag.fit`.
    ax
        Axes on which to draw only the shape that was chosen. By default, a new figure has a panel
        for each shape.

    Returns
    -------
    Figure
        The figure that holds the plot.
    """
    names = list(fit.shapes.index) if ax is None else [fit.shape]
    figure, panels = style.panels(ax, (2.7, 3.2), len(names), sharey=True)
    for axes, name in zip(panels, names, strict=True):
        candidate = fit.selection.candidates[name]
        colour = style.PALETTE[0] if name == fit.shape else style.MUTED
        n = _n_grid(candidate.best.likelihood.counts.n.max())
        axes.plot(n, candidate.best(n), color=colour)
        _draw_bins(axes, candidate.residuals.on_curve(), colour)
        verdict = ", rejected" * candidate.is_rejected + ", chosen" * (name == fit.shape)
        axes.set_title(f"{name}\nΔAIC {fit.shapes['delta_aic'][name]:,.1f}{verdict}")
        _set_n_axis(axes, n[-1], "Bursts not worn off" if name == "recovery" else _N_LABEL)
    panels[0].set(ylabel="Chance of responding", ylim=(0, min(panels[0].get_ylim()[1], 1.02)))
    caption = "Points allow for chance turns and each cow's own level. Bars are 95% intervals."
    style.add_caption(figure, ax, f"{fit.title}. {caption}")
    return figure


def _caption(fit: Fit) -> str:
    parts = [f"Shape: {fit.shape}"]
    if fit.lack_of_fit_p is not None:
        parts[0] += f" (lack of fit, {format_p(fit.lack_of_fit_p)})"
    if fit.shape != "smooth":
        known = {name: each for name, each in fit.estimates.items() if each.low is not None}
        parts += [f"{name} {estimate.text()}" for name, estimate in known.items()]
    return (
        f"{'; '.join(parts)}. Bands, bars and brackets are 95% intervals, and 19 residuals in 20 "
        "should be in the grey."
    )


def _n_grid(last_n: float) -> Any:
    return np.expm1(np.linspace(0, np.log1p(max(last_n, 1)), 150))


def _set_n_axis(axes: Axes, last_n: float, label: str) -> None:
    axes.set_xlabel(label)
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


def _draw_bins(axes: Axes, bins: pd.DataFrame, colour: Any, label: str | None = None) -> None:
    marks: Any = {"fmt": "o", "markersize": 3.5, "linewidth": 0.8, "label": label}
    axes.errorbar(bins["n"], bins["p"], 1.96 * bins["error"], color=colour, **marks)


def _draw_curve(axes: Axes, fit: Fit) -> None:
    shown = list(fit.groups.values()) or [fit]
    colours = style.series_colours([{"group": each.label} for each in shown])
    last_n = {each: each.selection.best.likelihood.counts.n.max() for each in (fit, *shown)}
    for each, colour in zip(shown, colours, strict=True):
        band = each.curve_at(_n_grid(last_n[each]))
        axes.fill_between(
            band["n"], band["low"], band["high"], color=colour, alpha=0.18, linewidth=0
        )
        name = f"{each.label}: {each.shape}" if fit.groups else "fitted p(n), median cow"
        axes.plot(band["n"], band["estimate"], color=colour, label=name)
        bins = each.selection.chosen.residuals.on_curve()
        label = None if fit.groups else "data, less chance turns\nand each cow's own level"
        _draw_bins(axes, bins, colour, label)
    if fit.groups:
        n = _n_grid(last_n[fit])
        axes.plot(n, fit.selection.best(n), "--", c=style.INK, label="all, as one")
    else:
        raw: Any = {"ms": 3.5, "c": style.MUTED, "mfc": "none"}
        axes.plot(bins["n"], bins["seen"], "o", label="raw turns after a cue", **raw)
        if bins["sham"].notna().any():
            axes.plot(bins["n"], bins["sham"], "x", label="raw turns after a sham", **raw)
    axes.set(title=fit.title, ylabel="Chance of responding")
    axes.set_ylim(0, min(axes.get_ylim()[1], 1.02))
    recovers = any(each.shape == "recovery" for each in last_n)
    _set_n_axis(axes, max(1, *last_n.values()), _UNRECOVERED_LABEL if recovers else _N_LABEL)
    style.add_legend(axes)


def _draw_animals(axes: Axes, fit: Fit) -> None:
    animals = fit.selection.chosen.residuals.by_animal()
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


def _draw_residuals(axes: Axes, bins: pd.DataFrame, label: str) -> None:
    axes.axhspan(-1.96, 1.96, color="#f0f0f0", zorder=0)
    axes.axhline(0, color=style.MUTED, linewidth=0.8)
    axes.plot(bins["n"], bins["z"], "o", markersize=3.5, color=style.PALETTE[0])
    limit = max(3, 1.1 * bins["z"].abs().max())
    axes.set(title="Residuals", ylabel="Standard errors")
    axes.set_ylim(-limit, limit)
    _set_n_axis(axes, max(bins["n"].max(), 1), label)
