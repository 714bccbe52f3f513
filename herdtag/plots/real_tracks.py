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

_DRAWN_FIXES = 200_000  # more would add time, but no detail
_NAMED_ANIMALS = 30
_TIME_BINS = 1_000
_AWAY = "#c4c4c4"


@style.styled
def plot_real_tracks(tracks: Tracks, ax: Axes | None = None) -> Figure:
    """Map each animal's track, over a timeline of her fixes. Given `ax`, draw the map alone.

    Where trips far afield would shrink the grazing to a dot, a second map shows it close up.
    """
    fixes = tracks.fixes
    names = fixes["animal"].unique()
    colours = dict(zip(names, style.series_colours([{"animal": n} for n in names]), strict=True))
    is_home = _is_home(fixes)
    has_close_up = ax is None and not is_home.all()
    if ax is None:
        timeline_in = 0.6 + 0.15 * min(len(names), _NAMED_ANIMALS)
        figure, panels = plt.subplot_mosaic(
            [["all", "home" if has_close_up else "all"], ["time", "time"]],
            figsize=(10 if has_close_up else 7.5, 5.4 + timeline_in),
            height_ratios=(4.8, timeline_in),
            layout="constrained",
        )
        axes = panels["all"]
        _draw_timeline(panels["time"], fixes, is_home, colours)
    else:
        figure, (axes,) = style.panels(ax, (0, 0))
    _draw_map(axes, fixes, colours)
    axes.set_title(f"{counted(len(names), 'animal')}, {counted(len(fixes), 'fix', 'fixes')}")
    if has_close_up:
        _draw_map(panels["home"], fixes[is_home], colours)
        panels["home"].set_title(f"Close up: {is_home.mean():.0%} of fixes")
        low_m, high_m = fixes.loc[is_home, ["x_m", "y_m"]].agg(["min", "max"]).to_numpy()
        axes.add_patch(Rectangle(low_m, *(high_m - low_m), fill=False, ec=style.INK, zorder=3))
    style.add_caption(figure, ax, _caption(tracks, has_close_up))
    return figure


def _is_home(fixes: pd.DataFrame) -> "pd.Series[bool]":
    """Mark the fixes near the middle of the herd's range: all of them, unless some are far off."""
    east_m, north_m = (fixes[axis] - fixes[axis].median() for axis in ("x_m", "y_m"))
    distance_m: pd.Series[float] = (east_m**2 + north_m**2) ** 0.5
    radius_m = max(8 * distance_m.median(), 100)
    if distance_m.max() < 3 * radius_m:
        return distance_m < np.inf
    # The roads out hold few fixes, so this cuts them short.
    return distance_m <= max(1.3 * distance_m[distance_m <= radius_m].quantile(0.98), 100)


def _draw_map(axes: Axes, fixes: pd.DataFrame, colours: dict[str, Any]) -> None:
    stride = len(fixes) // _DRAWN_FIXES + 1
    alpha = float(np.clip(150 / np.sqrt(len(fixes) / stride), 0.3, 0.9))
    for name, track in fixes.groupby("animal"):
        # Lift the pen where she left the map. Rows were numbered without gaps.
        lifts = -(-(np.flatnonzero(np.diff(track.index) > 1) + 1) // stride)
        path_m = np.insert(track[["x_m", "y_m"]].to_numpy()[::stride], lifts, np.nan, axis=0)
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
    axes: Axes, fixes: pd.DataFrame, is_home: "pd.Series[bool]", colours: dict[str, Any]
) -> None:
    """Give each animal a row, which is also the key to her colour."""
    times = fixes["time"].dt.tz_convert(None)
    width = max((times.max() - times.min()) / _TIME_BINS, pd.Timedelta(seconds=1))
    marks = pd.DataFrame({"animal": fixes["animal"], "bin": (times - times.min()) // width})
    marks = marks.assign(is_home=is_home).drop_duplicates(["animal", "bin"])
    rows = marks["animal"].map({name: row for row, name in enumerate(colours)})
    shades = [
        colours[name] if home else _AWAY
        for name, home in zip(marks["animal"], marks["is_home"], strict=True)
    ]
    axes.vlines(times[marks.index], rows - 0.36, rows + 0.36, colors=shades, linewidth=0.8)
    named = list(colours) if len(colours) <= _NAMED_ANIMALS else []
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
    if len(tracks.fixes) >= _DRAWN_FIXES:
        sentences.append(f"The lines are thinned to under {_DRAWN_FIXES:,} fixes.")
    return " ".join(sentences)
