"""What grass used costs in cues, battery and breaches, over a sweep of grazing plans."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colors, ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.transforms import Bbox

from herdtag.errors import InputError
from herdtag.plots import style
from herdtag.plots.hover import describe_marks, format_estimate, setting_facts
from herdtag.plots.key_labels import key_label, label_choice
from herdtag.plots.labels import (
    BATTERY,
    BREACHES,
    CUES,
    FLAT,
    GRASS_USED,
    format_caption,
    format_interval_note,
    format_with_unit,
    listed_worlds,
    outcome_label,
    spaced_indices,
)
from herdtag.plots.mark_labels import SOME_PLACED, format_label_note, place_label
from herdtag.plots.never import NeverBand, flat_legend_entry, mark_flat
from herdtag.plots.paper import PAPER
from herdtag.study.plan import SAMPLE
from herdtag.study.summary import (
    aggregate_seeds,
    group_rows,
    keys_along,
    settings_table,
    swept_dims,
    swept_keys,
)

PLOT_NAME = "grazing.png"

_COSTS = (CUES, BATTERY, BREACHES)
_AREA, _AREAS_PT2 = "area_pt2", (6, 64)
_SHAPES = "os^DPX*"
_MIN_PANEL_IN = 2
_MAX_ROWS, _MAX_LABELS = 4, 16
_MAX_HEADROOM = 1.6  # times the highest mark: over two seeds, a bar can be many times as high

_Groups = list[tuple[dict[str, object], pd.DataFrame]]


class _Design(NamedTuple):
    """How the swept keys are told apart."""

    along: list[str]
    """The keys that change along each line, or if sampled, from mark to mark."""
    series: list[str]
    shades: ScalarMappable | None
    """The colours of the first key of `along`, if that was sampled."""


class _Drawn(NamedTuple):
    """One series in one panel."""

    rows: pd.DataFrame
    places: np.ndarray
    colour: Any


@style.styled
def plot_grazing_tradeoff(dataset: xr.Dataset, ax: Axes | None = None) -> Figure:
    """Draw cues, battery life and true breaches against the share of the grass that was eaten.

    Each response model has a row. A line joins the strip widths, or the values of another swept
    grazing key, and each setting of the other levers has a line of its own.

    Parameters
    ----------
    dataset
        What `herdtag.sweep` returned for a grazing plan, or a selection from it.
    ax
        Axes to draw only the cues in, under the first response model. By default, a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    if GRASS_USED not in dataset or dataset[GRASS_USED].isnull().all():
        raise InputError("These results have no grass. Sweep with grazing=strips or grazing.file.")
    every = _tabulate(dataset)
    table = every.dropna(subset=[GRASS_USED])
    design = _choose_design(dataset, table)
    if design.shades:
        ranks = table[design.along[1]].rank(pct=True) if design.along[1:] else 0.3
        table = table.assign(**{_AREA: np.interp(ranks, (0, 1), _AREAS_PT2)})
    worlds = _at_most(group_rows(table, listed_worlds(dataset)), _MAX_ROWS if ax is None else 1)
    choices = [choice for choice, _ in _at_most(group_rows(table, design.series), len(_SHAPES))]
    looks: list[Any] = [
        {"marker": shape, "color": style.MUTED if design.shades else colour}
        for shape, colour in zip(_SHAPES, style.series_colours(choices), strict=False)
    ]
    figure, grid = _make_grid(ax, len(worlds))
    shown, drawn = table.iloc[:0], {}
    for row, (world, rows) in zip(grid, worlds, strict=True):
        row[0].set_title(label_choice(world), loc="left", fontweight="bold")
        shown = pd.concat([shown, *(_rows_of(rows, choice) for choice in choices)])
    for column, cost in zip(grid.T, _COSTS, strict=False):
        never = NeverBand.beyond(shown[cost]) if np.isposinf(shown[f"{cost}_high"]).any() else None
        for axes, (_, rows) in zip(column, worlds, strict=True):
            drawn[axes] = [
                _draw_series(axes, _rows_of(rows, choice), cost, look, design, never)
                for choice, look in zip(choices, looks, strict=True)
            ]
            for series in drawn[axes]:
                _describe_series(axes, dataset, series)
            _scale_axes(axes, shown, cost, never)
            axes.set(xlabel=outcome_label(dataset[GRASS_USED]), ylabel=outcome_label(dataset[cost]))
            if ax is None and not axes.get_subplotspec().is_last_row():
                axes.set_xlabel("")
            if (
                axes is not column[0]
                and axes.get_subplotspec().rowspan == column[0].get_subplotspec().rowspan
            ):
                axes.set_ylabel("")
                axes.tick_params(labelleft=False)

    entries = [
        Line2D([], [], label=label_choice(choice), ls="" if design.shades else "-", **look)
        for choice, look in zip(choices, looks, strict=True)
        if choice
    ] + [flat_legend_entry()] * bool((shown[FLAT] > 0).any())
    if entries and ax is None:
        figure.legend(handles=entries, loc="outside upper center", ncols=3)
    elif entries:
        grid[0, 0].legend(handles=entries)
    if design.shades:
        figure.colorbar(
            design.shades, ax=list(grid.flat), label=key_label(design.along[0]), aspect=35
        )
    is_labelled = not design.shades and len(shown) <= _MAX_LABELS * len(worlds)

    def words(placed: Sequence[bool]) -> str:
        return " ".join(_list_notes(dataset, design, placed, len(shown), len(table), len(every)))

    caption = style.add_caption(figure, ax, words(SOME_PLACED if is_labelled else ()))
    if is_labelled and design.along:
        figure.draw_without_rendering()
        placed = [each for axes in drawn for each in _label_marks(axes, design.along, drawn[axes])]
        style.set_caption(caption, words(placed))
    return figure


def _tabulate(dataset: xr.Dataset) -> pd.DataFrame:
    """Return a row for each setting. `summarise` gives no interval for cues or grass."""
    table, dims = settings_table(dataset), swept_dims(dataset)
    for name in (GRASS_USED, FLAT, *_COSTS):
        summary = aggregate_seeds(dataset, name).transpose(*dims)
        for part, suffix in (("estimate", ""), ("low", "_low"), ("high", "_high")):
            table[name + suffix] = summary[part].values.ravel()
    return table


def _choose_design(dataset: xr.Dataset, table: pd.DataFrame) -> _Design:
    levers = [key for key in swept_keys(dataset, "lever") if table[key].nunique() > 1]
    levers.sort(key=lambda key: (key != "grazing.strip_m", not key.startswith("grazing.")))
    by_world = {dataset[key].dims for key in listed_worlds(dataset)}
    levers = [key for key in levers if dataset[key].dims not in by_world]  # paired with a world
    if SAMPLE in dataset.dims:
        sampled = keys_along(dataset, SAMPLE)
        along = sorted(sampled, key=[*levers, *sampled].index)
        is_log = dataset[along[0]].attrs.get("scale") == "log"
        scale = (colors.LogNorm if is_log else colors.Normalize)(
            *table[along[0]].agg(["min", "max"])
        )
        shades = ScalarMappable(scale, mpl.colormaps["viridis"])
        return _Design(along, [key for key in levers if key not in sampled], shades)
    along = [key for key in levers if dataset[key].dims == dataset[levers[0]].dims]
    return _Design(along, [key for key in levers if key not in along], None)


def _at_most(groups: _Groups, limit: int) -> _Groups:
    return [groups[at] for at in spaced_indices(len(groups), limit)]


def _rows_of(table: pd.DataFrame, choice: dict[str, object]) -> pd.DataFrame:
    return table[(table[list(choice)] == pd.Series(choice, dtype=object)).all(axis=1)]


def _make_grid(ax: Axes | None, rows: int) -> tuple[Figure, np.ndarray]:
    if ax is not None:
        return style.panels(ax, (0, 0))[0], np.array([[ax]])
    if PAPER.get().is_narrow(len(_COSTS), _MIN_PANEL_IN):  # the costs go down the page instead
        size_in = (3.4 * rows, 8.4)
        figure, grid = plt.subplots(
            len(_COSTS), rows, figsize=size_in, layout="constrained", sharex=True, squeeze=False
        )
        return figure, grid.T
    size_in = (11.4, 2.9 * rows + 1.2)
    return plt.subplots(
        rows, len(_COSTS), figsize=size_in, layout="constrained", sharex=True, squeeze=False
    )


def _draw_series(
    axes: Axes, rows: pd.DataFrame, cost: str, look: Any, design: _Design, never: NeverBand | None
) -> _Drawn:
    is_scale = bool(design.along) and rows[design.along[0]].dtype.kind in "if"
    rows = rows.sort_values(design.along[0]) if is_scale else rows
    place = never.place if never else np.asarray
    x, y = rows[GRASS_USED].to_numpy(), place(rows[cost])
    shades = design.shades.to_rgba(rows[design.along[0]].to_numpy()) if design.shades else None
    bars: Any = {"colors": look["color"], "lw": 0.9, "alpha": 0.3 if design.shades else 0.6}
    axes.vlines(x, place(rows[f"{cost}_low"]), place(rows[f"{cost}_high"]), **bars)
    axes.hlines(y, rows[f"{GRASS_USED}_low"], rows[f"{GRASS_USED}_high"], **bars)
    if shades is not None:
        axes.scatter(x, y, rows[_AREA], shades, marker=look["marker"], zorder=3, clip_on=False)
    else:
        axes.plot(x, y, ls="-" if is_scale else "", lw=1.1, ms=5, clip_on=False, **look)
    ran_flat = rows[FLAT].to_numpy() > 0
    mark_flat(axes, x[ran_flat], y[ran_flat])
    return _Drawn(rows, np.column_stack([x, y]), look["color"])


def _describe_series(axes: Axes, dataset: xr.Dataset, series: _Drawn) -> None:
    keys, rows = swept_keys(dataset), series.rows.to_dict("records")
    titles = {name: outcome_label(dataset[name]) for name in (GRASS_USED, *_COSTS)}

    def facts(at: int) -> dict[str, str]:
        return setting_facts({key: rows[at][key] for key in keys}) | {
            title: format_estimate(*(rows[at][name + end] for end in ("", "_low", "_high")))
            for name, title in titles.items()
        }

    describe_marks(axes, series.places[:, 0], series.places[:, 1], facts)


def _scale_axes(axes: Axes, shown: pd.DataFrame, cost: str, never: NeverBand | None) -> None:
    """Give every row the same scales, from zero."""
    axes.set_xlim(0, min(1.2 * shown[GRASS_USED].max() or 1, 1.02))
    axes.xaxis.set_major_formatter(ticker.FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    if never:
        never.draw(axes, "y")
        return
    values = shown[cost][shown[cost] > 0]
    top = np.nanmin([shown[f"{cost}_high"].max(), _MAX_HEADROOM * values.max(), np.inf])
    top = np.nanmax([top if np.isfinite(top) else 0, values.max()]) or 1
    if cost == BREACHES and values.max() > 50 * values.min():
        axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(values.min())), linscale=0.4)
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
        top *= 2
    axes.set_ylim(0, 1.12 * top)


def _label_marks(axes: Axes, keys: list[str], drawn: list[_Drawn]) -> list[bool]:
    """Write each mark's values of these keys beside it, and return which had room for them."""
    pixels = [axes.transData.transform(each.places) for each in drawn]
    radius = 3 * axes.figure.dpi / 72
    taken = [Bbox([point - radius, point + radius]) for point in np.concatenate(pixels)]
    lines = [Path(points) for points in pixels if len(points) > 1]
    placed = []
    for (rows, places, colour), points in zip(drawn, pixels, strict=True):
        for row, at in zip(rows.to_dict("records"), places, strict=True):
            text = ", ".join(format_with_unit(key, row[key]) for key in keys)
            placed.append(place_label(axes, text, tuple(at), colour, taken, lines, points))
    return placed


def _list_notes(
    dataset: xr.Dataset,
    design: _Design,
    placed: Sequence[bool],
    shown: int,
    grazed: int,
    every: int,
) -> list[str]:
    notes = [
        format_caption(dataset),
        f"Bars, which marks may hide, are {format_interval_note(dataset)}.",
    ]
    if keys := ", ".join(design.along):
        notes.append(format_label_note(placed, keys))
    if design.shades and design.along[1:]:
        notes.append(f"Larger marks have a larger {design.along[1]}.")
    if shown < grazed:
        notes.append(f"Shown: {shown:,} of {grazed:,} settings.")
    if grazed < every:
        notes.append("Settings with no grass are left out.")
    return notes
