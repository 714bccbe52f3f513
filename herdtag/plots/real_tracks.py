"""Draw the tracks that were read from real GPS logs."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from herdtag.plots import style
from herdtag.readers.tracks import Tracks
from herdtag.words import counted

_MAX_DRAWN_FIXES = 200_000  # more would add time, but no detail
_MAX_NAMED_ANIMALS = 30
_TIME_BINS = 1_000
_OUTSIDE_COLOUR = "#c4c4c4"


@style.styled
def plot_real_tracks(tracks: Tracks, ax: Axes | None = None) -> Figure:
    """Map each animal's track, above a timeline of the fixes.

    Where long trips would shrink the grazed area to a dot, a second map shows it close up.

    Parameters
    ----------
    tracks
        What `read_tracks` returns.
    ax
        Axes in which to draw the map alone. By default, a new figure has all the panels.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn in.
    """
    fixes = tracks.fixes
    names = fixes["animal"].unique()
    colours = dict(zip(names, style.series_colours([{"animal": n} for n in names]), strict=True))
    is_near = _is_near_centre(fixes)
    has_close_up = ax is None and not is_near.all()
    if ax is None:
        timeline_in = 0.6 + 0.15 * min(len(names), _MAX_NAMED_ANIMALS)
        figure, panels = plt.subplot_mosaic(
            [["all", "close_up" if has_close_up else "all"], ["time", "time"]],
            figsize=(10 if has_close_up else 7.5, 5.4 + timeline_in),
            height_ratios=(4.8, timeline_in),
            layout="constrained",
        )
        axes = panels["all"]
        _draw_timeline(panels["time"], fixes, is_near, colours)
    else:
        figure, (axes,) = style.panels(ax, (0, 0))
    _draw_map(axes, fixes, colours)
    axes.set_title(f"{counted(len(names), 'animal')}, {counted(len(fixes), 'fix', 'fixes')}")
    if has_close_up:
        _draw_map(panels["close_up"], fixes[is_near], colours)
        panels["close_up"].set_title(f"Close up: {is_near.mean():.0%} of fixes")
        low_m, high_m = fixes.loc[is_near, ["x_m", "y_m"]].agg(["min", "max"]).to_numpy()
        axes.add_patch(Rectangle(low_m, *(high_m - low_m), fill=False, ec=style.INK, zorder=3))
    style.add_caption(figure, ax, _caption(tracks, has_close_up))
    return figure


def _is_near_centre(fixes: pd.DataFrame) -> "pd.Series[bool]":
    """Mark the fixes near the middle of the herd's range: all of them, unless some are far off."""
    east_m, north_m = (fixes[axis] - fixes[axis].median() for axis in ("x_m", "y_m"))
    distance_m: pd.Series[float] = (east_m**2 + north_m**2) ** 0.5
    radius_m = max(8 * distance_m.median(), 100)
    if distance_m.max() < 3 * radius_m:
        return distance_m < np.inf
    # The roads out hold few fixes, so this cuts them short.
    return distance_m <= max(1.3 * distance_m[distance_m <= radius_m].quantile(0.98), 100)


def _draw_map(axes: Axes, fixes: pd.DataFrame, colours: dict[str, Any]) -> None:
    stride = len(fixes) // _MAX_DRAWN_FIXES + 1
    alpha = float(np.clip(150 / np.sqrt(len(fixes) / stride), 0.3, 0.9))
    for name, track in fixes.groupby("animal"):
        # Break the line where the animal left the map. Rows were numbered without gaps.
        gaps = -(-(np.flatnonzero(np.diff(track.index) > 1) + 1) // stride)
        path_m = np.insert(track[["x_m", "y_m"]].to_numpy()[::stride], gaps, np.nan, axis=0)
        marker = "." if len(track) < 100 else ""
        axes.plot(*path_m.T, marker=marker, color=colours[str(name)], linewidth=0.5, alpha=alpha)
    is_wide = max(np.ptp(fixes["x_m"]), np.ptp(fixes["y_m"])) > 5_000
    unit, unit_m = ("km", 1_000) if is_wide else ("m", 1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(ticker.FuncFormatter(lambda m, _: f"{m / unit_m:,.10g}"))
    axes.locator_params(nbins=6)
    axes.set(xlabel=f"East ({unit})", ylabel=f"North ({unit})")
    axes.set_aspect("equal", adjustable="datalim")


def _draw_timeline(
    axes: Axes, fixes: pd.DataFrame, is_near: "pd.Series[bool]", colours: dict[str, Any]
) -> None:
    """Give each animal a row, which is also the key to its colour."""
    times = fixes["time"].dt.tz_convert(None)
    width = max((times.max() - times.min()) / _TIME_BINS, pd.Timedelta(seconds=1))
    marks = pd.DataFrame({"animal": fixes["animal"], "bin": (times - times.min()) // width})
    marks = marks.assign(is_near=is_near).drop_duplicates(["animal", "bin"])
    rows = marks["animal"].map({name: row for row, name in enumerate(colours)})
    shades = [
        colours[name] if near else _OUTSIDE_COLOUR
        for name, near in zip(marks["animal"], marks["is_near"], strict=True)
    ]
    axes.vlines(times[marks.index], rows - 0.36, rows + 0.36, colors=shades, linewidth=0.8)
    named = list(colours) if len(colours) <= _MAX_NAMED_ANIMALS else []
    axes.set_yticks(range(len(named)), [name[:30] for name in named], fontsize=8)
    axes.set(ylim=(len(colours) - 0.4, -0.6), xlabel="Times with fixes (UTC)")
    style.use_calendar_ticks(axes.xaxis)
    axes.grid(False, axis="y")


def _caption(tracks: Tracks, has_close_up: bool) -> str:
    reasons = ", ".join(f"{count:,} ({reason})" for reason, count in tracks.dropped.items())
    sentences = [f"Kept {len(tracks.fixes):,} of {tracks.rows_read:,} rows."]
    if reasons:
        sentences.append(f"Dropped: {reasons}.")
    if tracks.origin:
        sentences.append(
            "The origin is at latitude {:.5f}, longitude {:.5f}.".format(*tracks.origin)
        )
    if has_close_up:
        sentences.append("Grey times were spent outside the close-up.")
    if len(tracks.fixes) >= _MAX_DRAWN_FIXES:
        sentences.append(f"The lines are thinned to under {_MAX_DRAWN_FIXES:,} fixes.")
    return " ".join(sentences)
