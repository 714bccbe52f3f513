"""Views of a sweep along one or two keys, or by day.

A lever that a view does not show is held at the middle of its values, and the caption says so.
Use `dataset.sel` to hold it elsewhere. Samples that it does not show are averaged.
"""

import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import xarray as xr
from matplotlib import colors, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.plots import style
from herdtag.plots.hover import describe_marks, format_estimate, setting_facts
from herdtag.plots.key_labels import key_label, label_choice
from herdtag.plots.labels import (
    BREACHES,
    FLAT,
    NEVER,
    check_breaches,
    check_names,
    check_outcome,
    format_caption,
    format_choice,
    format_interval_note,
    format_number,
    format_value,
    outcome_label,
    spaced_indices,
)
from herdtag.plots.never import FLAT_COLOUR, FLAT_NOTE, NEVER_COLOUR, NeverBand, mark_flat
from herdtag.study.draws import noise_names
from herdtag.study.plan import SAMPLE
from herdtag.study.summary import (
    aggregate_seeds,
    choice_at,
    keep_shared_seeds,
    keys_along,
    lever_presets,
    pool_cases,
    swept_dims,
    swept_keys,
)

Series: TypeAlias = list[tuple[dict[str, object], xr.Dataset]]


RAN_FLAT = "ran_flat"  # beside each series' estimate and bounds
_HELD = "held"  # the attribute of a series that has the values of the keys not shown
_MAX_LINES = 12
_MAX_PANELS = 4
_MAX_TICKS = 12
_MAX_TICK_CHARACTERS = 50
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
    estimates, (series, never) = series, _place_infinities(series)
    figure, (axes,) = style.panels(ax, (6.2, 3.9))
    colours = style.series_colours([world for world, _ in series])
    for (world, summary), colour, (_, true) in zip(series, colours, estimates, strict=True):
        places = _values_along(dataset, key, summary[dim])
        if places.dtype.kind not in "if" or not np.isfinite(places).all():
            places = np.array([format_value(value) for value in places.tolist()])
        axes.vlines(places, summary["low"], summary["high"], colors=colour, lw=0.7, alpha=0.35)
        marks: Any = {"ms": 3.5, "color": colour, "label": label_choice(world), "clip_on": False}
        axes.plot(places, summary["estimate"], "o", **marks)
        describe_marks(axes, places, summary["estimate"], list_facts(dataset, world, true))
        ran_flat = summary[RAN_FLAT].values
        mark_flat(axes, places[ran_flat], summary["estimate"].values[ran_flat], size_pt=9)
    if dataset[key].attrs.get("scale") == "log":
        axes.set_xscale("log")
        style.use_plain_log_ticks(axes.xaxis)
    axes.set(xlabel=key_label(key), ylabel=outcome_label(dataset[outcome]))
    top = _MAX_HEADROOM * max(float(summary["estimate"].max()) for _, summary in series)
    is_cut = not never and 0 < top < max(float(summary["high"].max()) for _, summary in series)
    axes.set_ylim(0, top if is_cut else None)
    if never:
        never.draw(axes, "y")
    if series[0][0]:
        style.add_legend(axes)
    others = ", ".join(other for other in keys_along(dataset, dim) if other != key)
    notes = [format_caption(dataset), f"{format_interval_note(dataset)}.", held]
    notes += [f"Marks also vary {others}."] if others else []
    notes += ["Some bars run off the top."] if is_cut else []
    notes.append(_flat_note(series))
    style.add_caption(figure, ax, " ".join(filter(None, notes)))
    return figure


@style.styled
def plot_by_day(
    dataset: xr.Dataset, ax: Axes | None = None, *, outcome: str = "true_breaches_by_day"
) -> Figure:
    """Draw true breaches per cow-day on each day of the run, which shows habituation.

    Parameters
    ----------
    dataset
        What `herdtag.sweep` returned for the fence task, or a selection from it.
    ax
        Axes to draw in. By default, a new figure.
    outcome
        Another variable to draw by day, such as `cues_by_day`.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    check_breaches(dataset)
    check_outcome(outcome, [str(name) for name in dataset if "day" in dataset[name].dims])
    return _plot_lines(dataset, "day", outcome, ax)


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
        _mark_cells(axes, summary)
        rows, columns = np.indices(summary["estimate"].shape).reshape(2, -1)
        describe_marks(axes, columns, rows, list_facts(dataset, world, summary))
        axes.set(title=label_choice(world), xlabel=key_label(x))
        axes.grid(False)
        for axis, key in ((axes.xaxis, x), (axes.yaxis, y)):
            places = range(0, summary.sizes[key], -(-summary.sizes[key] // 8))
            axis.set_ticks(places, [format_value(summary[key].values[place]) for place in places])
        if summary.sizes[x] <= 6 and summary.sizes[y] <= 12:
            _write_cells(axes, summary, scale)
    panels[0].set_ylabel(key_label(y))
    bar = figure.colorbar(image, ax=panels, label=outcome_label(dataset[outcome]), pad=0.02)
    if not np.isfinite(everything).any():
        bar.set_ticks([])
    bar.ax.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
    notes = [format_caption(dataset), held, _flat_note(series)]
    notes += ["Grey cells are never."] if np.isposinf(everything).any() else []
    style.add_caption(figure, ax, " ".join(filter(None, notes)))
    return figure


def _plot_lines(dataset: xr.Dataset, key: str, outcome: str, ax: Axes | None) -> Figure:
    series, held = split_into_series(dataset, outcome, [key], _MAX_LINES)
    estimates, (series, never) = series, _place_infinities(series)
    figure, (axes,) = style.panels(ax, (6.2, 3.9))
    values = series[0][1][key].values
    is_scale = values.dtype.kind in "if" and np.isfinite(values).all()
    places = values if is_scale else np.arange(len(values))
    colours = style.series_colours([world for world, _ in series])
    for (world, summary), colour, (_, true) in zip(series, colours, estimates, strict=True):
        estimate, low, high = summary["estimate"], summary["low"], summary["high"]
        line: Any = {
            "linestyle": "-" if is_scale else "",
            "markersize": 4 if len(places) < 40 else 0,
        }
        label, ran_flat = label_choice(world), summary[RAN_FLAT].values
        if key != "day":
            mark_flat(axes, places[ran_flat], estimate.values[ran_flat])
        elif ran_flat.any():
            label = f"{label} (ran flat)" if label else "Tags ran flat"
        axes.plot(places, estimate, marker="o", color=colour, label=label, **line)
        describe_marks(axes, places, estimate, list_facts(dataset, world, true))
        if is_scale and len(places) > 1 and not never:
            axes.fill_between(places, low, high, color=colour, alpha=0.18, linewidth=0)
        else:
            axes.vlines(places, low, high, colors=colour, linewidth=1)
    if not is_scale or (len(places) <= _MAX_TICKS and np.ptp(places) <= 20 * _min_gap(places)):
        axes.set_xticks(places, [format_value(value) for value in values])
    if not is_scale:
        axes.set_xlim(-0.5, len(places) - 0.5)
        if sum(len(format_value(value)) + 2 for value in values) > _MAX_TICK_CHARACTERS:
            axes.tick_params("x", labelrotation=90)
    axes.set(
        xlabel=key_label(key), ylabel=outcome_label(dataset[outcome]).replace(" on each day", "")
    )
    axes.set_ylim(0, None)
    if never:
        never.draw(axes, "y")
    if axes.get_legend_handles_labels()[0]:
        style.add_legend(axes)
    notes = [format_caption(dataset), f"{format_interval_note(dataset)}.", held]
    notes += [] if key == "day" else [_flat_note(series)]
    style.add_caption(figure, ax, " ".join(filter(None, notes)))
    return figure


def _values_along(dataset: xr.Dataset, key: str, labels: xr.DataArray) -> NDArray[Any]:
    """Return a key's value at each label. `sel` would take true and false for a mask."""
    places = dataset.indexes[labels.name].get_indexer(labels.to_index())
    return np.asarray(dataset[key].values[places])


def list_facts(
    dataset: xr.Dataset, world: Mapping[str, object], summary: xr.Dataset
) -> Callable[[int], dict[str, str]]:
    """Return what gives the settings and the outcome of a series' nth mark, counting by rows."""
    estimate = summary["estimate"]
    parts = [summary[part].transpose(*estimate.dims).values for part in ("estimate", "low", "high")]
    columns = [
        {
            key: _values_along(dataset, key, summary[dim]).tolist()
            for key in keys_along(dataset, dim) or [dim]
        }
        for dim in map(str, estimate.dims)
    ]
    fixed, title = {**world, **summary.attrs[_HELD]}, outcome_label(summary)

    def facts(number: int) -> dict[str, str]:
        at = np.unravel_index(number, estimate.shape)
        own = {
            key: values[i]
            for each, i in zip(columns, at, strict=True)
            for key, values in each.items()
        }
        return setting_facts(fixed | own) | {title: format_estimate(*(each[at] for each in parts))}

    return facts


def _place_infinities(series: Series) -> tuple[Series, NeverBand | None]:
    """Move any infinite estimates and bounds into a band at the top, and return where that is."""
    parts = ["estimate", "low", "high"]
    if not any(np.isposinf(summary[part]).any() for _, summary in series for part in parts):
        return series, None
    never = NeverBand.beyond([summary["estimate"].values for _, summary in series])
    placed = [
        (world, each.assign({part: (each[part].dims, never.place(each[part])) for part in parts}))
        for world, each in series
    ]
    return placed, never


def _flat_note(series: Series) -> str:
    return FLAT_NOTE if any(summary[RAN_FLAT].any() for _, summary in series) else ""


def _mark_cells(axes: Axes, summary: xr.Dataset) -> None:
    """Shade the cells that are never, and put a disc in the corner of those that ran flat."""
    for row, column in np.argwhere(np.isposinf(summary["estimate"].values)):
        axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, color=NEVER_COLOUR, lw=0))
    rows, columns = np.nonzero(summary[RAN_FLAT].values)
    disc: Any = {"color": FLAT_COLOUR, "mec": style.MUTED, "mew": 0.4}
    size_pt = min(8, 60 / max(summary["estimate"].shape))
    axes.plot(columns + 0.32, rows + 0.32, "o", ms=size_pt, scalex=False, scaley=False, **disc)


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
        text = (
            f"<{format_number(bound, 2)}" if value == 0 and bound > 0 else format_number(value, 2)
        )
        if math.isfinite(value) and bound == math.inf:
            text += f"\nor {NEVER}"
        colour = "white" if math.isfinite(value) and scale(value) > 0.55 else style.INK
        axes.text(column, row, text, ha="center", va="center", fontsize=8, color=colour)


def split_into_series(
    dataset: xr.Dataset, outcome: str, shown: Collection[str], limit: int
) -> tuple[Series, str]:
    """Return at most `limit` series over the dimensions shown, and a note on the others."""
    notes = []
    ran_flat = dataset[FLAT] > 0 if FLAT in dataset else xr.DataArray(False)
    if SAMPLE not in dataset.dims or SAMPLE in shown:
        summary = aggregate_seeds(dataset, outcome)
    elif "pooled" in dataset[outcome].attrs or _is_mean_of_lives(dataset[outcome]):
        notes.append(f"Pooled over {dataset.sizes[SAMPLE]:,} samples.")
        summary = pool_cases(dataset, outcome, [SAMPLE])
        dataset = dataset.isel({SAMPLE: 0}, drop=True)
    else:
        notes.append(f"Averaged over {dataset.sizes[SAMPLE]:,} samples.")
        dataset = _over_samples(dataset, outcome)
        summary = aggregate_seeds(dataset, outcome)
    ran_flat = ran_flat.any([dim for dim in ran_flat.dims if dim not in summary.dims])
    summary[RAN_FLAT] = ran_flat.reset_coords(drop=True).broadcast_like(summary["estimate"])
    for dim in shown:
        if summary[dim].dtype.kind in "if":
            summary = summary.sortby(dim)
    varied: list[str] = []
    for key in swept_keys(dataset, "uncertainty") + lever_presets(dataset):
        dim = str(dataset[key].dims[0])
        count = math.prod(dataset.sizes[each] for each in (*varied, dim))
        if dim not in (*shown, *varied) and count <= limit:
            varied.append(dim)
    others = [dim for dim in swept_dims(dataset) if dim not in (*shown, *varied)]
    held = {dim: (dataset.sizes[dim] - 1) // 2 for dim in others}
    if held_at := choice_at(dataset, held):
        notes.append(f"Held at {format_choice(held_at)}.")
    series = []
    for indices in itertools.product(*(range(dataset.sizes[dim]) for dim in varied)):
        place = dict(zip(varied, indices, strict=True))
        series.append(
            (choice_at(dataset, place), summary.isel(held | place).assign_attrs({_HELD: held_at}))
        )
    is_mixed = (np.isfinite(each["estimate"]) & np.isposinf(each["high"]) for _, each in series)
    if _is_mean_of_lives(dataset[outcome]) and any(each.any() for each in is_mixed):
        notes.append("Where only some runs are never, the mean of the others is shown.")
    return series, " ".join(notes)


def _is_mean_of_lives(outcome: xr.DataArray) -> bool:
    """Return whether an outcome is averaged over runs, of which some are never."""
    is_averaged = not {"over_seeds", "pooled"} & outcome.attrs.keys()
    return is_averaged and bool(np.isposinf(outcome).any())


def select_positions(
    dataset: xr.Dataset, dims: Sequence[str], limit: int
) -> tuple[list[dict[str, int]], list[str]]:
    """Return at most `limit` positions along these dimensions, and a note if that is not all."""
    shape = tuple(dataset.sizes[dim] for dim in dims)
    every = [dict(zip(dims, at, strict=True)) for at in np.ndindex(shape)]
    places = [every[number] for number in spaced_indices(len(every), limit)]
    is_all = len(places) == len(every)
    return places, [] if is_all else [f"Shown: {len(places)} of {len(every):,} settings."]


def _over_samples(dataset: xr.Dataset, outcome: str) -> xr.Dataset:
    """Pool the samples, since no one of them is the middle."""
    attrs, dataset = dataset[outcome].attrs, keep_shared_seeds(dataset, SAMPLE)
    pooled = getattr(dataset[[outcome]], attrs.get("over_seeds", "mean"))(SAMPLE, keep_attrs=True)
    if exposure := attrs.get("exposure"):
        pooled[exposure] = dataset[exposure].sum(SAMPLE)
    for name in noise_names(dataset):
        pooled[name] = dataset[name].mean(SAMPLE, keep_attrs=True)
    return xr.Dataset(pooled.data_vars, attrs=dataset.attrs)
