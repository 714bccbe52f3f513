"""How well the dog's LiDAR places sheep, and where it sees phantoms."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from herdtag.plots import style
from herdtag.shepherd.field import OUTLINE_M, POSTS_M
from herdtag.shepherd.review.perception import MATCH_M, TARGET_M, TARGET_SHARE, Perception

_MAX_DOTS = 3000
_SHOWN_M = 0.35
_MIN_VIEWS = 20  # for a share at one distance
_TARGET: Any = {"color": style.MUTED, "linewidth": 0.8, "linestyle": "--"}


@style.styled
def plot_lidar_errors(
    judged: Mapping[float, Perception], ax: Axes | None = None, *, caption: str = "Simulated."
) -> Figure:
    """Draw the errors of the dog's detections, and its phantoms.

    Parameters
    ----------
    judged
        What `measure_lidar` returned: the errors at each noise, in metres.
    ax
        If given, only the distribution of the errors is drawn, on these axes.
    caption
        The first sentence under the figure.

    Returns
    -------
    Figure
        The figure.
    """
    figure, panels = style.panels(ax, (3.1, 3.6), 4)
    colours = style.series_colours([{}] * len(judged))
    sizes_m = np.linspace(0, _SHOWN_M, 351)
    for (noise_m, each), colour in zip(judged.items(), colours, strict=True):
        errors_m, figures = np.sort(each.errors_m), each.figures()
        shares = np.searchsorted(errors_m, sizes_m, "right") / (len(errors_m) or np.nan)
        noise = f"{1000 * noise_m:g} mm"
        label = f"{noise}: no clear view"
        if len(errors_m):
            label = f"{noise}: {figures['within_fraction']:.1%} on target\n"
            label += f"{figures['missed']:,} of {len(errors_m):,} missed"
        panels[0].plot(sizes_m, shares, color=colour, label=label)
        if ax is None:
            _draw_others(panels, each, noise, colour)
    panels[0].axvline(TARGET_M, **_TARGET)
    panels[0].axhline(TARGET_SHARE, **_TARGET)
    panels[0].set(title="Clear views within an error", xlabel="Error (m)")
    panels[0].set(xlim=(0, _SHOWN_M), ylim=(0, 1.02))
    panels[0].yaxis.set_major_formatter(ticker.PercentFormatter(1))
    panels[0].legend(loc="lower right", fontsize=7, handlelength=0.8, borderaxespad=0)
    if ax is None:
        _label_others(panels)
    style.add_caption(
        figure,
        ax,
        f"{caption} A sheep is in clear view if it is loose, in range, wholly in the field of "
        f"view and hidden by nothing. It is missed if no detection is within {MATCH_M} m, and a "
        "phantom has no sheep that near. Dashes mark the target.",
    )
    return figure


def _draw_others(panels: list[Axes], each: Perception, noise: str, colour: Any) -> None:
    _, offsets, distances, field = panels
    dots: Any = {"linestyle": "", "marker": ".", "markeredgewidth": 0}
    some_m = each.offsets_m[:: len(each.offsets_m) // _MAX_DOTS + 1]
    under = 2 - np.nansum(np.abs(some_m)) / max(len(some_m), 1)  # the tightest cloud is on top
    offsets.plot(-some_m.imag, some_m.real, color=colour, ms=2.5, alpha=0.4, zorder=under, **dots)

    metres = each.distances_m.astype(int)
    views, good = np.bincount(metres), np.bincount(metres, each.errors_m <= TARGET_M)
    enough = np.flatnonzero(views >= _MIN_VIEWS)
    distances.plot(enough + 0.5, good[enough] / views[enough], "o-", color=colour, ms=3)

    dog_m = each.dog_m[:: len(each.dog_m) // _MAX_DOTS + 1]
    field.plot(dog_m.real, dog_m.imag, color="#cccccc", ms=2, zorder=1, **dots)
    phantoms_m, tracks_m = each.phantom_detections_m, each.phantom_tracks_m
    label = f"{noise}: {len(phantoms_m):,} (×), {len(tracks_m):,} tracked (○)"
    field.plot(phantoms_m.real, phantoms_m.imag, "x", color=colour, ms=4, label=label)
    field.plot(tracks_m.real, tracks_m.imag, "o", color=colour, ms=8, fillstyle="none")


def _label_others(panels: list[Axes]) -> None:
    _, offsets, distances, field = panels
    offsets.add_patch(Circle((0, 0), TARGET_M, fill=False, zorder=3, **_TARGET))
    offsets.set(title="Detections round a sheep's centre", xlabel="To the dog's right (m)")
    offsets.set(
        ylabel="Beyond the sheep (m)", xlim=(-_SHOWN_M, _SHOWN_M), ylim=(-_SHOWN_M, _SHOWN_M)
    )
    offsets.set_aspect("equal")
    distances.axhline(TARGET_SHARE, **_TARGET)
    distances.set(title=f"Within {TARGET_M} m, by distance", xlabel="From the dog (m)")
    distances.set(xlim=(0, None), ylim=(min(distances.get_ylim()[0], 0.9), 1.002))
    distances.yaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))  # whole percents
    distances.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    field.plot(*OUTLINE_M.T, color=style.INK, linewidth=1)
    field.plot(*POSTS_M.T, "o", color=style.INK, ms=3)
    field.set(title="Phantoms, and the dog's places", xlabel="East (m)", ylabel="North (m)")
    field.set_aspect("equal", "datalim")
    field.grid(False)
    field.legend(loc="lower left", fontsize=7, handlelength=0.8, borderaxespad=0.2)
