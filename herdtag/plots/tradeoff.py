"""True breaches against battery life: every setting of a sweep, or the fronts of a search."""

import itertools
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.transforms import Bbox

from herdtag.plots import style
from herdtag.plots.columns import HEADING
from herdtag.plots.hover import describe_marks, setting_facts
from herdtag.plots.key_labels import key_name, label_choice
from herdtag.plots.labels import (
    BATTERY,
    BREACHES,
    FLAT,
    check_breaches,
    format_caption,
    format_interval_note,
    format_outcome_cells,
    format_search_caption,
    format_share,
    format_with_unit,
    listed_worlds,
    outcome_label,
)
from herdtag.plots.mark_labels import SOME_PLACED, format_label_note, place_label
from herdtag.plots.never import NeverBand, flat_legend_entry, mark_flat
from herdtag.study.fronts import ANSWER, CEILING, HOLDS, POINT, front_keys, front_table
from herdtag.study.summary import (
    PARETO,
    compared_presets,
    group_rows,
    lever_presets,
    summarise,
    swept_keys,
)

_SHAPES = "os^DPX*"
_DASHES = ("-", "--", ":", "-.")
_PLAIN_SIZE_PT = 6.0
_SIZES_PT = (3.6, 7.6)
_ARROW_PT = 13
_RING: Any = {"marker": "o", "ms": 11.5, "ls": "", "mfc": "none", "mec": style.INK, "zorder": 5}
_CROSS: Any = {"marker": "x", "ms": 6, "ls": "", "zorder": 3}
_ARROW_DOWN = Path(
    [(0, -0.2), (0, -1), (-0.18, -0.72), (0, -1), (0.18, -0.72)],
    [Path.MOVETO, Path.LINETO, Path.MOVETO, Path.LINETO, Path.LINETO],
)
_MAX_LABELS = 30
_HEADING_CHARACTERS = 16
_MAX_SERIES_IN_LEGEND = 20
_HEIGHT = "height"  # where a setting is drawn: at its rate, or at the bound if it had no breach
_ARROW_NOTE = "An arrow means no breach was seen: the mark is the 95% upper bound."


@style.styled
def plot_breach_vs_battery(dataset: xr.Dataset, ax: Axes | None = None) -> Figure:
    """Draw every setting with its 95% intervals, and a front for each world and controller.

    A setting with no breach is drawn at its upper bound, with an arrow down. Those that never run
    flat have a column at the right, and those whose tags ran flat during the run a pink disc.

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
    figure, (axes,) = style.panels(ax, (7.6, 5.6))
    estimates = _with_heights(summarise(dataset))
    table, never = _place_lives(estimates)
    _describe_settings(axes, dataset, estimates, table)
    worlds = listed_worlds(dataset)
    sampled_worlds = [key for key in swept_keys(dataset, "uncertainty") if key not in worlds]
    compared = lever_presets(dataset) if sampled_worlds else compared_presets(dataset)
    levers = [key for key in swept_keys(dataset, "lever") if key not in compared]
    if sampled_worlds:
        table[PARETO] = False

    # Colours mark the worlds, and dashes the compared presets. With one world, colours do that.
    coloured, dashed = (worlds, compared) if worlds else (compared, [])
    legend = _choose_markers(table, dashed + levers, dashed)
    families = group_rows(table, coloured)
    family_colours = style.series_colours([choice for choice, _ in families])
    series, colours = [], []
    for (_, family), colour in zip(families, family_colours, strict=True):
        for _, rows in group_rows(family, dashed):
            _draw_series(axes, rows, colour)
            series.append(rows)
            colours.append(colour)
    _set_axes(axes, dataset, table, never)
    if coloured or not sampled_worlds:
        legend = _colour_legend([choice for choice, _ in families], family_colours) + legend
    legend += _mark_flat_settings(axes, table)
    if legend:
        _add_headed_legend(axes, legend)

    notes = [
        format_caption(dataset),
        f"Bars are {format_interval_note(dataset)}.",
        f"Marks differ in {', '.join(sampled_worlds)}, which nobody chooses, so no front is drawn."
        if sampled_worlds
        else "Filled marks, joined by lines, are each Pareto front.",
    ]
    if (table[BREACHES] == 0).any():
        notes.append(_ARROW_NOTE)
    notes += _never_notes(table, never)

    def words(placed: Sequence[bool]) -> str:
        return " ".join(notes + [format_label_note(placed, ", ".join(levers))] * bool(levers))

    is_labelled = 0 < len(levers) <= 3 and 0 < table[PARETO].sum() <= _MAX_LABELS
    caption = style.add_caption(figure, ax, words(SOME_PLACED if is_labelled else ()))
    if is_labelled:
        style.set_caption(caption, words(_label_fronts(figure, axes, series, colours, levers)))
    return figure


@style.styled
def plot_fronts(dataset: xr.Dataset, ax: Axes | None = None) -> Figure:
    """Draw a search's Pareto fronts, one for each listed lever, each in its worst world.

    Parameters
    ----------
    dataset
        What `herdtag.optimize` returned.
    ax
        Axes to draw in. By default, a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    flat = {FLAT: True} if FLAT in dataset else {}
    table, never = _place_lives(_with_heights(front_table(dataset, flat)))
    figure, (axes,) = style.panels(ax, (7.6, 5.2))
    series = group_rows(table, front_keys(dataset))
    colours = style.series_colours([choice for choice, _ in series])
    legend = []
    for (choice, rows), colour in zip(series, colours, strict=True):
        _draw_series(axes, rows[rows[HOLDS]], colour)
        broken = rows[~rows[HOLDS]]
        axes.plot(broken[BATTERY], broken[_HEIGHT], color=colour, **_CROSS)
        label = label_choice(choice).removeprefix("Controller: ") or "Pareto front"
        legend.append(Line2D([], [], color=colour, marker="o", label=label))
    if not table[HOLDS].all():
        legend.append(Line2D([], [], color=style.MUTED, label="Breaks a limit", **_CROSS))
    legend += _mark_flat_settings(axes, table)
    _set_axes(axes, dataset, table, never)
    if ceiling := dataset.attrs.get(CEILING):
        label = f"{ceiling:g} a cow-day"
        legend.append(axes.axhline(ceiling, color=style.MUTED, lw=0.8, ls="--", label=label))
        bottom, top = axes.get_ylim()
        axes.set_ylim(min(bottom, ceiling / 1.5), max(top, ceiling * 1.5))
        style.use_plain_log_ticks(axes.yaxis)
        if len(best := table[table[ANSWER]]):
            legend += axes.plot(
                best[BATTERY], best[_HEIGHT], label="Longest battery surely under it", **_RING
            )
    _add_headed_legend(axes, legend)

    notes = [format_search_caption(dataset)]
    if (table[HOLDS] & ~table[PARETO]).any():
        notes.append("Hollow points are now beaten.")
    if (table[BREACHES] == 0).any():
        notes.append(_ARROW_NOTE)
    notes += _never_notes(table, never)

    def words(placed: Sequence[bool]) -> str:
        numbered = format_label_note(placed, "the number of each point on a front")
        return " ".join(notes + [numbered] * any(placed))

    caption = style.add_caption(figure, ax, words(SOME_PLACED if series else ()))
    if series:
        placed = _label_fronts(figure, axes, [rows for _, rows in series], colours, [POINT])
        style.set_caption(caption, words(placed))
    return figure


def _describe_settings(
    axes: Axes, dataset: xr.Dataset, estimates: pd.DataFrame, drawn: pd.DataFrame
) -> None:
    keys, rows = swept_keys(dataset), estimates.to_dict("records")

    def facts(at: int) -> dict[str, str]:
        row = rows[at]
        flat = {"time flat": format_share(row[FLAT])} if row.get(FLAT) else {}
        return setting_facts({key: row[key] for key in keys}) | format_outcome_cells(row) | flat

    describe_marks(axes, drawn[BATTERY], drawn[_HEIGHT], facts)


def _with_heights(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that can be drawn, each with its height and a plain mark."""
    table = table.dropna(subset=[BREACHES, BATTERY])
    height = table[BREACHES].where(table[BREACHES] > 0, table[f"{BREACHES}_high"])
    return table.assign(**{_HEIGHT: height}, shape=_SHAPES[0], size_pt=_PLAIN_SIZE_PT, dashes="-")


def _is_log(days: "pd.Series[float]") -> bool:
    finite = days[np.isfinite(days)]
    return bool(finite.max() > 8 * finite.min())


def _place_lives(table: pd.DataFrame) -> tuple[pd.DataFrame, NeverBand | None]:
    """Move any infinite lives and bounds into a column at the right, and return where that is."""
    names = [BATTERY, f"{BATTERY}_low", f"{BATTERY}_high"]
    if not np.isposinf(table[names].to_numpy()).any():
        return table, None
    never = NeverBand.beyond(table[BATTERY], _is_log(table[BATTERY]))
    return table.assign(**{name: never.place(table[name]) for name in names}), never


def _never_notes(table: pd.DataFrame, never: NeverBand | None) -> list[str]:
    if never is None:
        return []
    notes = ["In the grey column, the typical tag never runs flat."]
    if ((table[BATTERY] < never.edge) & (table[f"{BATTERY}_high"] > never.edge)).any():
        notes.append("A bar that reaches it means never on some seeds.")
    return notes


def _mark_flat_settings(axes: Axes, table: pd.DataFrame) -> list[Line2D]:
    """Mark the settings whose tags ran flat during the run, and return the legend for that."""
    if FLAT not in table or (flat := table[table[FLAT] > 0]).empty:
        return []
    mark_flat(axes, flat[BATTERY], flat[_HEIGHT])
    return [flat_legend_entry()]


def _colour_legend(choices: Sequence[dict[str, object]], colours: Sequence[Any]) -> list[Line2D]:
    legend = [_heading(", ".join(map(key_name, choices[0])))] if choices and choices[0] else []
    for choice, colour in list(zip(choices, colours, strict=True))[:_MAX_SERIES_IN_LEGEND]:
        label = ", ".join(format_with_unit(*each) for each in choice.items()) or "Pareto front"
        legend.append(Line2D([], [], color=colour, label=label))
    if (unlisted := len(choices) - _MAX_SERIES_IN_LEGEND) > 0:
        legend.append(Line2D([], [], linestyle="", label=f"and {unlisted} more: see summary.csv"))
    return legend


def _choose_markers(
    table: pd.DataFrame, levers: Sequence[str], dashed: Sequence[str]
) -> list[Line2D]:
    """Show one lever by shape, with dashes if it has fronts, and one by size. Return the legend."""
    legend = []
    showable = [key for key in levers if table[key].nunique() <= len(_SHAPES)]
    for key, column in zip(showable, ("shape", "size_pt"), strict=False):
        values = list(table[key].unique()) if key in dashed else sorted(table[key].unique())
        markers = _SHAPES if column == "shape" else np.linspace(*_SIZES_PT, len(values))
        marker_of: dict[Any, Any] = dict(zip(values, markers, strict=False))
        table[column] = table[key].map(marker_of)
        has_lines = key in dashed and column == "shape"
        dashes_of = dict(zip(values, itertools.cycle(_DASHES if has_lines else [""])))
        if has_lines:
            table["dashes"] = table[key].map(dashes_of)
        legend.append(_heading(key_name(key)))
        for value, choice in marker_of.items():
            marker: Any = {"marker": choice} if column == "shape" else {"marker": "o", "ms": choice}
            marker |= {"ls": dashes_of[value], "color": style.INK, "lw": 1, "mfc": "white"}
            legend.append(Line2D([], [], label=format_with_unit(key, value), **marker))
    return legend


def _draw_series(axes: Axes, rows: pd.DataFrame, colour: Any) -> None:
    """Draw some settings with their intervals, and join those on the front."""
    seen, unseen = rows[rows[BREACHES] > 0], rows[rows[BREACHES] == 0]
    bar: Any = {"colors": colour, "linewidth": 0.8, "zorder": 2}
    axes.vlines(seen[BATTERY], seen[f"{BREACHES}_low"], seen[f"{BREACHES}_high"], **bar)
    axes.hlines(rows[_HEIGHT], rows[f"{BATTERY}_low"], rows[f"{BATTERY}_high"], **bar)
    if len(unseen):
        arrows: Any = {
            "marker": _ARROW_DOWN,
            "s": (2 * _ARROW_PT) ** 2,
            "linewidths": 0.9,
            "facecolors": "none",
        }
        axes.scatter(unseen[BATTERY], unseen[_HEIGHT], edgecolors=colour, zorder=2, **arrows)

    front = rows[rows[PARETO]].sort_values(BATTERY)
    dashes = next(iter(rows["dashes"]), "-")
    axes.plot(front[BATTERY], front[_HEIGHT], color=colour, linewidth=1.3, ls=dashes, zorder=2.5)
    for (shape, on_front), marks in rows.groupby(["shape", PARETO]):
        axes.scatter(
            marks[BATTERY],
            marks[_HEIGHT],
            s=marks["size_pt"] ** 2,
            marker=str(shape),
            facecolors=colour if on_front else "none",
            edgecolors=colour,
            linewidths=0.9,
            zorder=4 if on_front else 3,
        )


def _set_axes(
    axes: Axes, dataset: xr.Dataset, table: pd.DataFrame, never: NeverBand | None
) -> None:
    """Label the axes, and fit their scales to the table."""
    axes.set(xlabel=outcome_label(dataset[BATTERY]), ylabel=outcome_label(dataset[BREACHES]))
    if table.empty:
        return
    axes.set_yscale("log")
    lowest, highest = table[_HEIGHT].min(), table[f"{BREACHES}_high"].max()
    padding = max((highest / lowest) ** 0.09, 1.3)
    lowest_bar = table.loc[table[BREACHES] > 0, f"{BREACHES}_low"].min()
    # The bar under one or two breaches reaches far down, and may run off the plot.
    bottom = np.clip(np.fmin(lowest_bar / 1.1, lowest), lowest / 5, lowest / min(padding, 5))
    axes.set_ylim(bottom, highest * padding**0.6)
    style.use_plain_log_ticks(axes.yaxis)
    axes.set_xmargin(0.11)
    axes.set_xlim(max(axes.get_xlim()[0], 0), None, auto=None)
    days = table[BATTERY][table[BATTERY] < (never.edge if never else np.inf)]
    if _is_log(days):
        axes.set_xlim(days.min() / 1.4, days.max() * 1.6)
        axes.set_xscale("log")
        style.use_plain_log_ticks(axes.xaxis)
    if never:
        never.draw(axes, "x")


def _heading(text: str) -> Line2D:
    return Line2D([], [], linestyle="", label=text, gid=HEADING)


def _add_headed_legend(axes: Axes, handles: list[Line2D]) -> None:
    """Put the legend beside the axes, with its headings in bold."""
    legend = axes.legend(
        handles=handles, loc="upper left", bbox_to_anchor=(1.04, 1), handlelength=2.4
    )
    for handle, text in zip(handles, legend.get_texts(), strict=True):
        if handle.get_gid() == HEADING:
            size_pt = min(float(text.get_fontsize()), 8)
            words = textwrap.fill(text.get_text(), _HEADING_CHARACTERS)
            text.set(fontweight="bold", fontsize=size_pt, text=words, gid=HEADING)


def _label_fronts(
    figure: Figure,
    axes: Axes,
    series: Sequence[pd.DataFrame],
    colours: Sequence[Any],
    levers: Sequence[str],
) -> list[bool]:
    """Write its settings beside each point of a front, and return which had room for them."""
    figure.draw_without_rendering()
    shown = pd.concat(series)
    points = axes.transData.transform(shown[[BATTERY, _HEIGHT]].to_numpy())
    radius = _SIZES_PT[1] / 2 * figure.dpi / 72
    taken = [Bbox([point - radius, point + radius]) for point in points]
    tips = points[shown[BREACHES] == 0] - (0, _ARROW_PT * figure.dpi / 72)
    taken += [Bbox([tip - (radius, 0), tip + np.array([radius, 3 * radius])]) for tip in tips]
    bars = (bar for bar in axes.collections if isinstance(bar, LineCollection))
    ends = (segment for bar in bars for segment in bar.get_segments() if len(segment) == 2)
    taken += [Bbox(axes.transData.transform(segment)).padded(0.5) for segment in ends]
    fronts = [
        line.get_path().transformed(axes.transData)
        for line in axes.lines
        if line.get_linestyle() in _DASHES and line.get_transform() == axes.transData
    ]
    placed = []
    for rows, colour in zip(series, colours, strict=True):
        series_points = axes.transData.transform(rows[[BATTERY, _HEIGHT]].to_numpy())
        for own in np.flatnonzero(rows[PARETO]).tolist():
            row = rows.iloc[own]
            text = ", ".join(format_with_unit(key, row[key]) for key in levers)
            at = (row[BATTERY], row[_HEIGHT])
            placed.append(place_label(axes, text, at, colour, taken, fronts, series_points))
    return placed
