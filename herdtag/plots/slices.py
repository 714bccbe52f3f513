"""Views of a sweep along one or two keys, or by day.

A lever that a view does not show is held at the middle of its values, and the caption says so.
Use `dataset.sel` to hold it elsewhere. Samples that it does not show are averaged.
"""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colors, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from herdtag.errors import InputError
from herdtag.plots import style
from herdtag.plots.labels import (
    BREACHES,
    caption_text,
    check_breaches,
    check_names,
    choice_text,
    interval_text,
    number_text,
    outcome_label,
    value_text,
)
from herdtag.plots.series import split_into_series
from herdtag.study.summary import keys_along

_MAX_LINES = 12
_MAX_PANELS = 4
_MAX_TICKS = 12
_MAX_SCATTER_SERIES = 7
_MAX_HEADROOM = 3  # times the highest mark: over two seeds, a bar can be fifty times as high


@style.styled
def plot_curve(
    dataset: xr.Dataset, key: str, outcome: str = BREACHES, ax: Axes | None = None
) -> Figure:
    """Draw an outcome against one swept key, with a line for each response model.

    Parameters
    ----------
    dataset
        What `herdtag.sweep` returned, or a selection from it.
    key
        The key on the x axis. One that was sampled or paired is drawn by `plot_scatter`.
    outcome
        The variable to draw. By default, true breaches per cow-day.
    ax
        Axes to draw in. By default, a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    check_names(dataset, [key], outcome)
    if key not in dataset.dims:
        return plot_scatter(dataset, key, outcome, ax)
    return _plot_lines(dataset, key, outcome, ax)


@style.styled
def plot_scatter(
    dataset: xr.Dataset, key: str, outcome: str = BREACHES, ax: Axes | None = None
) -> Figure:
    """Draw a mark for each sample or pair, in a colour for each response model.

    Parameters
    ----------
    dataset
        What `herdtag.sweep` returned, or a selection from it.
    key
        The sampled or paired key on the x axis.
    outcome
        The variable to draw. By default, true breaches per cow-day.
    ax
        Axes to draw in. By default, a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    check_names(dataset, [key], outcome)
    dim = str(dataset[key].dims[0])
    series, held = split_into_series(dataset, outcome, [dim], _MAX_SCATTER_SERIES)
    figure, (axes,) = style.panels(ax, (6.2, 3.9))
    colours = style.series_colours([world for world, _ in series])
    for (world, summary), colour in zip(series, colours, strict=True):
        places = dataset[key].sel({dim: summary[dim]}).values
        if places.dtype.kind not in "if" or not np.isfinite(places).all():
            places = np.array([value_text(value) for value in places.tolist()])
        axes.vlines(places, summary["low"], summary["high"], colors=colour, lw=0.7, alpha=0.35)
        marks: Any = {"ms": 3.5, "color": colour, "label": choice_text(world), "clip_on": False}
        axes.plot(places, summary["estimate"], "o", **marks)
    if dataset[key].attrs.get("scale") == "log":
        axes.set_xscale("log")
        style.use_plain_log_ticks(axes.xaxis)
    axes.set(xlabel=key, ylabel=outcome_label(dataset[outcome]))
    top = _MAX_HEADROOM * max(float(summary["estimate"].max()) for _, summary in series)
    is_cut = 0 < top < max(float(summary["high"].max()) for _, summary in series)
    axes.set_ylim(0, top if is_cut else None)
    if series[0][0]:
        style.add_legend(axes)
    others = ", ".join(other for other in keys_along(dataset, dim) if other != key)
    notes = [caption_text(dataset), f"{interval_text(dataset)}.", held]
    notes += [f"Marks also vary {others}."] if others else []
    notes += ["Some bars run off the top."] if is_cut else []
    style.add_caption(figure, ax, " ".join(filter(None, notes)))
    return figure


@style.styled
def plot_by_day(dataset: xr.Dataset, ax: Axes | None = None) -> Figure:
    """Draw true breaches per cow-day on each day of the run, which shows habituation.

    Parameters
    ----------
    dataset
        What `herdtag.sweep` returned for the fence task, or a selection from it.
    ax
        Axes to draw in. By default, a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    check_breaches(dataset)
    return _plot_lines(dataset, "day", "true_breaches_by_day", ax)


@style.styled
def plot_heatmap(
    dataset: xr.Dataset, x: str, y: str, outcome: str = BREACHES, ax: Axes | None = None
) -> Figure:
    """Draw an outcome over two swept keys, with a panel for each response model.

    Parameters
    ----------
    dataset
        What `herdtag.sweep` returned, or a selection from it.
    x, y
        The keys on the two axes. Neither may have been sampled or paired.
    outcome
        The variable to draw. By default, true breaches per cow-day.
    ax
        Axes to draw one panel in. By default, a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    check_names(dataset, [x, y], outcome)
    for key in {x, y} - set(dataset.dims):
        raise InputError(f"{key} was sampled or paired, so it makes no grid. Use plot_scatter.")
    series, held = split_into_series(dataset, outcome, (x, y), _MAX_PANELS if ax is None else 1)
    panel_in = (2.9 + 2 / len(series), 3.5)
    figure, panels = style.panels(ax, panel_in, len(series), sharey=True)
    everything = np.array([summary["estimate"].values for _, summary in series])
    scale = _colour_scale(everything[np.isfinite(everything)])
    for axes, (world, summary) in zip(panels, series, strict=True):
        summary = summary.transpose(y, x)
        image = axes.imshow(summary["estimate"], "YlGnBu", scale, aspect="auto", origin="lower")
        axes.set(title=choice_text(world), xlabel=x)
        axes.grid(False)
        for axis, key in ((axes.xaxis, x), (axes.yaxis, y)):
            places = range(0, summary.sizes[key], -(-summary.sizes[key] // 8))
            axis.set_ticks(places, [value_text(summary[key].values[place]) for place in places])
        if summary.sizes[x] <= 6 and summary.sizes[y] <= 12:
            _write_cells(axes, summary, scale)
    panels[0].set_ylabel(y)
    bar = figure.colorbar(image, ax=panels, label=outcome_label(dataset[outcome]), pad=0.02)
    bar.ax.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
    style.add_caption(figure, ax, f"{caption_text(dataset)} {held}")
    return figure


def _plot_lines(dataset: xr.Dataset, key: str, outcome: str, ax: Axes | None) -> Figure:
    series, held = split_into_series(dataset, outcome, [key], _MAX_LINES)
    figure, (axes,) = style.panels(ax, (6.2, 3.9))
    values = series[0][1][key].values
    is_scale = values.dtype.kind in "if" and np.isfinite(values).all()
    places = values if is_scale else np.arange(len(values))
    colours = style.series_colours([world for world, _ in series])
    for (world, summary), colour in zip(series, colours, strict=True):
        estimate, low, high = summary["estimate"], summary["low"], summary["high"]
        line: Any = {
            "linestyle": "-" if is_scale else "",
            "markersize": 4 if len(places) < 40 else 0,
        }
        axes.plot(places, estimate, marker="o", color=colour, label=choice_text(world), **line)
        if is_scale and len(places) > 1:
            axes.fill_between(places, low, high, color=colour, alpha=0.18, linewidth=0)
        else:
            axes.vlines(places, low, high, colors=colour, linewidth=1)
    if not is_scale or (len(places) <= _MAX_TICKS and np.ptp(places) <= 20 * _min_gap(places)):
        axes.set_xticks(places, [value_text(value) for value in values])
    axes.set(xlabel=key, ylabel=outcome_label(dataset[outcome]).replace(" on each day", ""))
    axes.set_ylim(0, None)
    if series[0][0]:
        style.add_legend(axes)
    style.add_caption(figure, ax, f"{caption_text(dataset)} {interval_text(dataset)}. {held}")
    return figure


def _min_gap(places: Any) -> float:
    return float(min(np.diff(places), default=np.inf))


def _colour_scale(values: Any) -> colors.Normalize:
    """Be logarithmic where values span decades, and still have a colour for zero."""
    positive = values[values > 0]
    if len(positive) and positive.max() > 50 * positive.min():
        decade = 10 ** np.floor(np.log10(positive.min()))
        return colors.SymLogNorm(decade, linscale=0.5, vmin=values.min(), vmax=values.max())
    return colors.Normalize(*((values.min(), values.max()) if len(positive) else (0, 1)))


def _write_cells(axes: Axes, summary: xr.Dataset, scale: colors.Normalize) -> None:
    for row, column in np.ndindex(summary["estimate"].shape):
        value = float(summary["estimate"].values[row, column])
        bound = float(summary["high"].values[row, column])
        text = f"<{number_text(bound, 2)}" if value == 0 and bound > 0 else number_text(value, 2)
        colour = "white" if scale(value) > 0.55 else style.INK
        axes.text(column, row, text, ha="center", va="center", fontsize=8, color=colour)
