"""The style that every plot shares."""

import functools
import io
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text

from herdtag.plots import columns
from herdtag.plots.paper import PAPER

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

DPI = 200
_ROOM_FOR_DATES_IN = 6
INK = "#222222"
MUTED = "#666666"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_RESPONSE_COLOURS = {"none": "#777777", "naive": PALETTE[1], "trained": PALETTE[0]}

_STYLE: Any = {
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.title_fontsize": 8.5,
    "text.parse_math": False,  # a paddock may be called "$5 field"
}
_COLUMN_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.title_fontsize": 7,
}


def styled(draw: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Draw in herdtag's style, and leave the caller's own as it was."""

    @functools.wraps(draw)
    def in_style(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        # Not `rc_context`: it would undo the interactive mode that Jupyter's first figure turns on.
        width_in = PAPER.get().width_in
        wanted = _STYLE | _COLUMN_STYLE if width_in else _STYLE
        before = {key: mpl.rcParams[key] for key in wanted}
        mpl.rcParams.update(wanted)
        try:
            drawn = draw(*args, **kwargs)
            is_own = not any(isinstance(each, Axes) for each in (*args, *kwargs.values()))
            if width_in and is_own and isinstance(drawn, Figure):
                columns.fit_to_column(drawn, width_in)
            return drawn
        finally:
            mpl.rcParams.update(before)

    return in_style


def panels(
    ax: Axes | None, size_in: tuple[float, float], count: int = 1, **share: Any
) -> tuple[Figure, list[Axes]]:
    """Return the caller's axes, or a new figure with a row of panels that are each this size."""
    if ax is not None:
        figure = ax.get_figure(root=True)
        assert figure is not None
        return figure, [ax]
    figsize = (size_in[0] * count, size_in[1])
    figure, grid = plt.subplots(1, count, figsize=figsize, layout="compressed", **share)
    return figure, list(np.atleast_1d(grid))


def add_caption(figure: Figure, ax: Axes | None, text: str) -> Text | None:
    """Put small print under a figure of our own, or under the caller's axes.

    Call it once the panels and legends are there: it settles the layout for `paper_style`.
    """
    width_in, has_caption = PAPER.get()
    if width_in and ax is None:
        columns.fit_to_column(figure, width_in)
    if not has_caption:
        return None
    if ax is None:
        caption = figure.supxlabel("", x=0.012, ha="left", color=MUTED)
        caption.set_fontsize(7 if width_in else 7.5)
    else:
        below: Any = {"xycoords": ("axes fraction", ax.xaxis.label), "textcoords": "offset points"}
        caption = ax.annotate("", (0, 0), (0, -4), va="top", fontsize=7, color=MUTED, **below)
    set_caption(caption, text)
    if width_in and ax is None:
        height_in = caption.get_window_extent().height / figure.dpi
        figure.set_figheight(figure.get_figheight() + height_in + 0.08)
        figure.draw_without_rendering()  # a map's layout takes two passes to settle
    return caption


def set_caption(caption: Text | None, text: str) -> None:
    """Give new words to what `add_caption` returned."""
    if caption is None:
        return
    figure, ax = caption.get_figure(root=True), caption.axes
    assert figure is not None
    width_in = figure.get_figwidth() * (ax.get_position().width if isinstance(ax, Axes) else 1)
    if figure.get_gid() == columns.FITTED:  # it cannot grow round its text when it is saved
        caption.set_text(text)
        columns.wrap_to_width(caption, 0.97 * figure.bbox.width)
    else:
        caption.set_text(textwrap.fill(text, max(int(width_in * 17), 30)))


def add_legend(axes: Axes, *entries: Any, **options: Any) -> None:
    """Put a legend to the right of the axes, where it covers nothing."""
    axes.legend(*entries, loc="upper left", bbox_to_anchor=(1, 1), **options)


def series_colours(worlds: Sequence[Mapping[str, object]]) -> list[Any]:
    """Give each series a colour. The three response presets always get the same ones."""
    if len(worlds) > len(PALETTE):
        return list(mpl.colormaps["turbo"](np.linspace(0.05, 0.95, len(worlds))))
    fixed = [
        _RESPONSE_COLOURS.get(str(world["response"])) if list(world) == ["response"] else None
        for world in worlds
    ]
    spare = (colour for colour in PALETTE if colour not in fixed)
    return [colour or next(spare) for colour in fixed]


def use_plain_log_ticks(axis: Axis) -> None:
    """Label a log axis 0.01, 0.1, 1, with steps between if it spans few decades."""
    low, high = sorted(axis.get_view_interval())
    decades = np.log10(high / low)
    steps = (1.0,) if decades > 2.5 else (1.0, 2.0, 5.0) if decades > 1.1 else range(1, 10)
    axis.set_major_locator(ticker.LogLocator(subs=list(steps), numticks=12))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def use_calendar_ticks(axis: Axis) -> None:
    """Label an axis of times with only as much of each date as changes."""
    calendar: Any = dates  # which has no types
    few = {"minticks": 2, "maxticks": 5} if PAPER.get().is_narrow(1, _ROOM_FOR_DATES_IN) else {}
    axis.set_major_locator(locator := calendar.AutoDateLocator(**few))
    axis.set_major_formatter(calendar.ConciseDateFormatter(locator))


@styled
def to_png(figure: Figure) -> bytes:
    """Render a figure for print, and close it."""
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(
            content, format="png", dpi=DPI, bbox_inches="tight", metadata={"Software": None}
        )
    plt.close(figure)
    return content.getvalue()
