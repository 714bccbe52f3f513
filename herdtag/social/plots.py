"""The sociogram, and strength over time."""

import os
from collections.abc import Sequence

import matplotlib.dates as mdates
import numpy as np
import xarray as xr
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import pdist, squareform

from herdtag.plots.style import (
    INK,
    MUTED,
    PALETTE,
    add_caption,
    add_legend,
    panels,
    styled,
    use_calendar_ticks,
)
from herdtag.social.analysis import Analysis
from herdtag.social.graph import Graph
from herdtag.words import counted

_MAX_RELAXED_COWS = 250  # beyond this, relaxing every pair is slow and the result is a tangle
_LAYOUT_ITERATIONS = 200
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))

_COLOURS = (*PALETTE[:6], "#882255", "#999933", "#332288", "#44AA99", "#AA4499", "#8C613C")
_NO_COMMUNITY_COLOUR = "#B5B5B5"
_MAX_LABELLED_COWS = 80
_MAX_NAME_LENGTH = 16
_MAX_COLUMNS = 3_000


@styled
def plot_sociogram(source: Analysis | Graph, ax: Axes | None = None) -> Figure:
    """Draw the graph's backbone. A cow's size is her strength, and her colour her community.

    Parameters
    ----------
    source
        The result of `analyse`, or the graph at one tick.
    ax
        Axes to draw on. By default, those of a new figure.

    Returns
    -------
    Figure
        The figure that holds the plot.
    """
    graph = source if isinstance(source, Graph) else source.graph
    figure, (axes,) = panels(ax, (8.0, 6.0))
    points, colours = _compute_layout(graph), _community_colours(graph)
    half_size = np.maximum(np.ptp(points, axis=0) / 2 + 0.6, [3.2, 2.0])
    middle = (points.max(axis=0) + points.min(axis=0)) / 2
    xlim, ylim = np.column_stack([middle - half_size, middle + half_size])
    axes.set(xlim=xlim, ylim=ylim, aspect="equal")
    axes.set_axis_off()
    axes_size_pt = 72 * figure.get_size_inches() * axes.get_position(original=True).size
    unit_pt = float((axes_size_pt / (2 * half_size)).min())

    ties = np.flatnonzero(graph.backbone)
    ties = ties[np.argsort(graph.weight[ties])]
    a, b, weight = graph.a[ties], graph.b[ties], graph.weight[ties]
    heaviest = float(weight.max()) if len(ties) else 1.0
    widest_pt = min(0.13 * unit_pt, 5.0) / max(1.0, float(graph.degree.mean()) / 6) ** 0.5
    is_inside = graph.community[a] == graph.community[b]
    tie_colours = np.where(is_inside[:, None], colours[a], to_rgba_array(MUTED))
    tie_colours[:, 3] = 0.2 + 0.45 * weight / heaviest
    segments = list(np.stack([points[a], points[b]], axis=1))
    widths_pt = widest_pt * weight / heaviest
    axes.add_collection(LineCollection(segments, colors=tie_colours, linewidths=widths_pt))

    strongest = float(graph.strength.max()) or 1.0
    largest_pt = min(0.62 * unit_pt, 30.0)

    def diameter_pt(strength: NDArray[np.float64]) -> NDArray[np.float64]:
        return largest_pt * np.sqrt(np.maximum(strength / strongest, 0.05))

    diameters_pt = diameter_pt(graph.strength)
    edge_pt = min(1.2, largest_pt / 15)
    x, y = points.T
    axes.scatter(x, y, s=diameters_pt**2, c=colours, ec="white", lw=edge_pt, zorder=3)
    if len(points) <= _MAX_LABELLED_COWS:
        _label_cows(axes, graph.ids, points, diameters_pt)

    examples = strongest * np.array([1, 0.25])
    handles = [
        Line2D(
            [],
            [],
            ls="",
            marker="o",
            ms=size_pt,
            color=_NO_COMMUNITY_COLOUR,
            label=f"strength {value:.2g}",
        )
        for value, size_pt in zip(examples, diameter_pt(examples), strict=True)
        if graph.strength.any()
    ] + [
        Line2D(
            [],
            [],
            lw=widest_pt * share,
            color=_NO_COMMUNITY_COLOUR,
            label=f"weight {heaviest * share:.2g}",
        )
        for share in (1, 0.25)
        if len(ties)
    ]
    if handles:
        add_legend(axes, handles=handles, labelspacing=2, handletextpad=1.2)
    _add_title_and_caption(figure, axes, ax, source)
    return figure


@styled
def plot_social_history(history: xr.Dataset, ax: Axes | None = None) -> Figure:
    """Draw each cow's strength over time, as a row that is blank where she was not observed.

    Parameters
    ----------
    history
        `Analysis.history`, or the result of `load_history`.
    ax
        Axes to draw on. By default, those of a new figure.

    Returns
    -------
    Figure
        The figure that holds the plot.
    """
    count = history.sizes["animal"]
    figure, (axes,) = panels(ax, (9.0, min(2.2 + 0.15 * count, 8.0)))
    order = np.argsort(history["community"][-1].to_numpy(), kind="stable")
    strength = history["strength"].where(history["observed"]).to_numpy()[:, order]
    days = mdates.date2num(history["time"].to_numpy())  # type: ignore[no-untyped-call]
    # Empty ticks are absent from the history, so average into even columns.
    step_days = float(np.median(np.diff(days))) if len(days) > 1 else 1 / 288
    step_days *= np.ceil((days[-1] - days[0] + step_days) / step_days / _MAX_COLUMNS)
    column = ((days - days[0]) / step_days + 1e-3).astype(int)
    totals, counts = np.zeros((2, column[-1] + 1, count))
    np.add.at(totals, column, np.nan_to_num(strength))
    np.add.at(counts, column, np.isfinite(strength))
    means = totals / np.where(counts > 0, counts, np.nan)
    extent = (days[0], days[0] + len(means) * step_days, count - 0.5, -0.5)
    top = float(np.nanquantile(means, 0.995)) or 1.0
    image = axes.imshow(
        means.T, aspect="auto", interpolation="nearest", extent=extent, vmin=0, vmax=top
    )
    figure.colorbar(image, ax=axes, label="strength", pad=0.015)
    use_calendar_ticks(axes.xaxis)
    names = _short_names(history["animal"].to_numpy()[order].tolist())
    named = range(0, count, count // 45 + 1)
    axes.set_yticks(named, [names[row] for row in named], fontsize=7.5)
    axes.grid(False)
    simulated = ", simulated" if history.attrs["data"] == "simulated" else ""
    axes.set_title(f"Strength within {history.attrs['radius_m']:g} m{simulated}", loc="left")
    caption = "Times are UTC. Rows are in order of last community, and blank where not observed."
    add_caption(figure, ax, caption)
    return figure


def _compute_layout(graph: Graph) -> NDArray[np.float64]:
    """Return a point for each cow: near her strong ties and her community, and clear of others."""
    points = _initial_layout(graph)
    if not 1 < len(points) <= _MAX_RELAXED_COWS:
        return points
    target = _target_distances(graph)
    stiffness = 1 / (target**2 + np.eye(len(points)))
    np.fill_diagonal(stiffness, 0)
    for _ in range(_LAYOUT_ITERATIONS):  # stress majorisation, damped so that it cannot oscillate
        distances = squareform(pdist(points)) + 1e-9
        force = stiffness * (target / distances - 1)
        step = force.sum(axis=1)[:, None] * points - force @ points
        points = points + 0.9 * step / stiffness.sum(axis=1)[:, None]
    for _ in range(_LAYOUT_ITERATIONS // 4):
        distances = squareform(pdist(points)) + 1e-9
        force = np.maximum(1 / distances - 1, 0) / 3
        np.fill_diagonal(force, 0)
        points = points + force.sum(axis=1)[:, None] * points - force @ points
    points -= points.mean(axis=0)
    return np.asarray(points @ np.linalg.svd(points, full_matrices=False)[2].T)  # widest across


def _target_distances(graph: Graph) -> NDArray[np.float64]:
    a, b, weight = graph.a[graph.backbone], graph.b[graph.backbone], graph.weight[graph.backbone]
    length = 2.2 - 1.2 * weight / weight.max(initial=1e-9)
    length += 1.2 * (graph.community[a] != graph.community[b])
    count = len(graph.ids)
    paths = shortest_path(coo_array((length, (a, b)), (count, count)).tocsr(), directed=False)
    return np.asarray(np.minimum(paths, 2.5 + 0.55 * np.sqrt(count)))  # unlinked cows stay in view


def _initial_layout(graph: Graph) -> NDArray[np.float64]:
    """Put each community in a disc, and the discs in rows, the largest first."""
    labels, sizes = np.unique(graph.community, return_counts=True)
    widths = 1.3 * np.sqrt(sizes) + 1
    row_width = 1.2 * np.sqrt((widths**2).sum())
    points = np.zeros((len(graph.ids), 2))
    left = top = height = 0.0
    for at in np.argsort(-sizes, kind="stable"):
        if left + widths[at] > row_width:
            left, top, height = 0.0, top - height, 0.0
        height = max(height, widths[at])
        rank = np.arange(sizes[at])
        spiral = 0.62 * np.sqrt(rank + 0.5) * np.exp(1j * _GOLDEN_ANGLE * rank)
        spiral += complex(left + widths[at] / 2, top - height / 2)
        points[graph.community == labels[at]] = np.column_stack([spiral.real, spiral.imag])
        left += widths[at]
    return points


def _community_colours(graph: Graph) -> NDArray[np.float64]:
    """A community keeps the colour of its number, unless a larger one has taken that."""
    labels, sizes = np.unique(graph.community, return_counts=True)
    colour_of: dict[int, str] = {}
    for label in labels[np.argsort(-sizes, kind="stable")][: graph.communities]:
        turn = label % len(_COLOURS)
        choices, taken = _COLOURS[turn:] + _COLOURS[:turn], set(colour_of.values())
        colour_of[label] = next((each for each in choices if each not in taken), choices[0])
    return to_rgba_array([colour_of.get(label, _NO_COMMUNITY_COLOUR) for label in graph.community])


def _label_cows(
    axes: Axes, ids: Sequence[str], points: NDArray[np.float64], diameters_pt: NDArray[np.float64]
) -> None:
    halo = [patheffects.withStroke(linewidth=2, foreground="white")]
    for name, point, diameter_pt in zip(_short_names(ids), points, diameters_pt, strict=True):
        axes.annotate(
            name,
            tuple(point),
            (0, -diameter_pt / 2 - 1),
            textcoords="offset points",
            ha="center",
            va="top",
            fontsize=8 if len(ids) <= 30 else 6,
            color=INK,
            path_effects=halo,
        )


def _short_names(ids: Sequence[str]) -> list[str]:
    """Where names are long, leave out the start that they share."""
    shared = os.path.commonprefix(list(ids)).rstrip("0123456789")  # noqa: RUF071
    if max(map(len, ids)) > _MAX_NAME_LENGTH and shared and shared not in ids:
        ids = ["…" + id_[len(shared) :] for id_ in ids]
    return [id_ if len(id_) <= _MAX_NAME_LENGTH else f"{id_[:7]}…{id_[-8:]}" for id_ in ids]


def _add_title_and_caption(
    figure: Figure, axes: Axes, ax: Axes | None, source: Analysis | Graph
) -> None:
    graph = source if isinstance(source, Graph) else source.graph
    title = f"{len(graph.ids):,} animals"
    caption = (
        "Size is strength, colour is community (grey: none), and width is weight. Only the "
        "backbone is drawn, and this is not a map."
    )
    if isinstance(source, Analysis):
        title += f" at {source.time:%Y-%m-%d %H:%M} UTC"
        if source.is_simulated:
            title = f"{len(graph.ids):,} simulated cows after {graph.time_s / 3600:,.0f} h"
        caption += (
            f" Weight is the share of recent time within {source.settings.radius_m:g} m "
            f"(half-life {source.settings.half_life_s / 3600:g} h)."
        )
    communities = counted(graph.communities, "community", "communities")
    axes.set_title(f"{title}: {communities}, density {graph.density:.2f}", loc="left")
    add_caption(figure, ax, caption)
