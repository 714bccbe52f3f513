"""Maps of a fence, and of what a herd did in it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch

from herdtag.errors import InputError
from herdtag.plots import land, style
from herdtag.plots.run_captions import format_run_caption
from herdtag.sim import Config, Fence, SimResult
from herdtag.sim.land.farm import Farm

if TYPE_CHECKING:
    import pandas as pd

_MARKS: dict[str, dict[str, Any]] = {
    "cue": {"label": "cue", "marker": "o", "s": 7, "color": style.PALETTE[0], "linewidths": 0},
    "breach": {
        "label": "declared breach",
        "marker": "o",
        "s": 38,
        "facecolors": "none",
        "edgecolors": style.INK,
        "linewidths": 0.6,
    },
    "true_breach": {"label": "true breach", "marker": "x", "s": 24, "color": style.PALETTE[1]},
}


@style.styled
def plot_fence(fence: Fence, warning_m: float = Config.warning_m, ax: Axes | None = None) -> Figure:
    """Draw a fence with its corners, holes and warning zone.

    Parameters
    ----------
    fence
        The paddock, such as `herdtag.sim.load_fence` returns.
    warning_m
        Width of the warning zone inside the fence, in metres.
    ax
        Axes to draw in. By default, a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    figure, (axes,) = style.panels(ax, (6.6, 6.0))
    draw_fence(axes, fence, warning_m)
    corners_m = shapely.get_coordinates(fence.polygon)
    if fence.vertices < 300:
        axes.plot(*corners_m.T, ".", markersize=4, color=style.INK, zorder=3)
    axes.set_title(f"{fence.name}: {fence.area_m2 / 1e4:,.1f} ha")
    style.add_legend(axes)
    return figure


@style.styled
def plot_tracks(results: SimResult | Sequence[SimResult], ax: Axes | None = None) -> Figure:
    """Draw true tracks, cues and breaches over the fence, with a panel for each result.

    On a farm they are drawn over its wire, exclusions, water and virtual lines.

    Parameters
    ----------
    results
        One or more results of `herdtag.sim.run` with `record=True`.
    ax
        Axes to draw a single result in. By default, a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    results = [results] if isinstance(results, SimResult) else results
    if ax is not None and len(results) != 1:
        raise InputError("One ax holds one result. Give a single result, or no ax.")
    panel_in = (3.9 + 1.6 / len(results), 5.2)
    figure, panels = style.panels(ax, panel_in, len(results), sharex=True, sharey=True)
    for axes, result in zip(panels, results, strict=True):
        tracks, events, warning_m = (
            result.tracks,
            result.events,
            result.scenario.controller.warning_m,
        )
        if result.land:
            _draw_farm(axes, result.land.farm, warning_m)
        else:
            draw_fence(axes, result.fence, warning_m)
        gaps = np.flatnonzero(tracks["carried"] | (tracks["animal"].diff(-1) != 0)) + 1
        path_m = np.insert(tracks[["x_m", "y_m"]].to_numpy(), gaps, np.nan, axis=0)
        alpha = float(np.clip(1.5 / np.sqrt(result.cow_days), 0.08, 0.6))
        axes.plot(*path_m.T, color="#555555", linewidth=0.4, alpha=alpha, label="track")
        draw_events(axes, events)
        breaches, cues = result.per_cow_day["true_breaches"], result.per_cow_day["cues"]
        rates = f"{breaches:.2f} true breaches and {cues:.0f} cues a cow-day"
        axes.set_title(f"{result.scenario.response.label}\n{rates}")
    for axes in panels[1:]:
        axes.set_ylabel("")
    style.add_legend(panels[-1])
    style.add_caption(figure, ax, format_run_caption(results))
    return figure


def draw_events(axes: Axes, events: "pd.DataFrame") -> None:
    """Mark the cues and breaches in a table of events."""
    for event, marker in _MARKS.items():
        marked = events[events["event"] == event]
        axes.scatter(marked["x_m"], marked["y_m"], zorder=4, **marker)


def draw_fence(axes: Axes, fence: Fence, warning_m: float) -> None:
    """Draw a fence and its warning zone, on axes in metres."""
    zone_label = f"{warning_m:g} m warning zone"
    axes.add_patch(
        PathPatch(land.area_path(fence.polygon), fc=land.WARNING_COLOUR, lw=0, label=zone_label)
    )
    if not (pasture := fence.polygon.buffer(-warning_m)).is_empty:
        axes.add_patch(PathPatch(land.area_path(pasture), fc=land.PASTURE_COLOUR, lw=0))
    outline = PathPatch(
        land.area_path(fence.polygon), fill=False, ec=style.INK, lw=1, label="fence", zorder=3
    )
    axes.add_patch(outline)
    axes.set(aspect="equal", xlabel="East (m)", ylabel="North (m)")
    axes.grid(False)
    axes.autoscale_view()


def _draw_farm(axes: Axes, farm: Farm, warning_m: float) -> None:
    """A warning zone is drawn only if it stays put, and only where the fence is virtual."""
    land.draw_area(axes, land.plan_ground(farm), fc=land.PASTURE_COLOUR, lw=0)
    if len(farm.stages) == 1:
        zone = farm.stages[0].area - farm.stages[0].fence.buffer(-warning_m)
        label = f"{warning_m:g} m warning zone"
        land.draw_area(axes, zone, fc=land.WARNING_COLOUR, lw=0, label=label)
    land.draw_features(axes, farm)
    land.draw_virtual_lines(axes, farm, zorder=4.5)
    axes.update_datalim(np.reshape(land.map_bounds_m(farm), (2, 2)))
    axes.set(aspect="equal", xlabel="East (m)", ylabel="North (m)")
    axes.grid(False)
