"""Rearrange a drawn figure to fit a journal's column, without shrinking its text."""

import math
import textwrap
from typing import Any

from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text

FITTED = "column"  # the gid of a figure that has been fitted
HEADING = "heading"  # and of a heading in a legend

_MIN_PANEL_IN = 1.75
_MAX_STACKED = 4  # panels that go one above another, rather than leave a gap in a row
_MIN_BESIDE_IN = 6.5  # the least width that leaves room for a legend beside the axes
_MAX_STACK_IN = 9.5
_MARGIN_IN = 0.06
_FONT_LIMITS_PT = (6, 8)


def fit_to_column(figure: Figure, width_in: float) -> None:
    """Set a figure's width, and a height that suits it."""
    if figure.get_gid() == FITTED:
        return
    figure.set_gid(FITTED)
    if figure.get_layout_engine() is None:
        figure.set_layout_engine("constrained")
    for text in figure.findobj(Text):
        low, high = _FONT_LIMITS_PT
        text.set_fontsize(min(max(float(text.get_fontsize()), low), high))
    panels = [axes for axes in figure.axes if axes.get_subplotspec() is not None]
    rows, columns = _grid_shape(panels[0])
    panel_width_in, panel_height_in = figure.get_size_inches() / (columns, rows)
    # A full grid gives its rows a meaning, so its plot chooses the columns itself.
    is_one_grid = all(_grid_shape(axes) == (rows, columns) for axes in panels)
    is_movable = is_one_grid and (rows == 1 or not all(map(_is_cell, panels)))
    if is_movable and (fitting := count_columns(columns, columns, width_in)) < columns:
        rows, columns = _regrid(figure, panels, fitting)
        panel_height_in = min(0.8 * panel_height_in, _MAX_STACK_IN / rows)
    for axes in figure.axes:
        if axes.get_label() == "<colorbar>" and rows > 1:
            axes.set_box_aspect(20 * rows)
    # Labels keep their size, so a narrower panel needs to be relatively taller.
    shrink = min(width_in / columns / panel_width_in, 1) ** 0.6
    figure.set_size_inches(width_in, 0.85 * shrink * panel_height_in * rows)

    for legend in [*figure.legends, *filter(None, (axes.get_legend() for axes in panels))]:
        if legend in figure.legends or (
            _is_beside(legend) and (width_in < _MIN_BESIDE_IN or columns > 1)
        ):
            _move_above(figure, legend)
    wrap_labels(figure)


def count_columns(wanted: int, panels: int, width_in: float) -> int:
    """Return how many panels go in a row, so that the rows are even if they can be."""
    most = min(wanted, max(int(width_in / _MIN_PANEL_IN), 1))
    if width_in < 2.5 * _MIN_PANEL_IN and panels <= _MAX_STACKED:
        return 1
    even = next(count for count in range(most, 0, -1) if wanted % count == 0)
    return even if even > 1 or panels <= _MAX_STACKED else most


def wrap_to_width(text: Text, width_px: float) -> None:
    """Break a text's lines until none is longer than this."""
    lines = text.get_text().split("\n")
    is_upright = text.get_rotation() % 180 == 0
    characters = max(map(len, lines))
    for _ in range(12):
        box = text.get_window_extent()
        if (length_px := box.width if is_upright else box.height) <= width_px or characters < 12:
            return
        characters = int(characters * min(1.03 * width_px / length_px, 0.98))
        text.set_text(
            "\n".join(
                textwrap.fill(line, max(characters, 11), break_on_hyphens=False) for line in lines
            )
        )


def wrap_labels(figure: Figure) -> None:
    """Break the titles and axis labels that are longer than their axes."""
    figure.draw_without_rendering()
    for axes in figure.axes:
        # The titles at the left and right have no public names.
        titles = [t for t in axes.get_children() if isinstance(t, Text) and t not in axes.texts]
        for text in (*titles, axes.xaxis.label):
            wrap_to_width(text, max(axes.bbox.width, 1.2 * figure.dpi))
        wrap_to_width(axes.yaxis.label, 1.1 * axes.bbox.height)
    for text in figure.texts:
        wrap_to_width(text, figure.bbox.width - 2 * _MARGIN_IN * figure.dpi)


def _grid_shape(axes: Any) -> tuple[int, int]:
    rows, columns = axes.get_subplotspec().get_gridspec().get_geometry()
    return rows, columns


def _is_cell(axes: Any) -> bool:
    return bool(axes.get_subplotspec().num1 == axes.get_subplotspec().num2)


def _is_beside(legend: Legend) -> bool:
    return bool(legend.get_bbox_to_anchor().x0 >= legend.axes.bbox.x1 - 1)


def _regrid(figure: Figure, panels: list[Any], columns: int) -> tuple[int, int]:
    """Put the panels in shorter rows, each with the labels that it used to share."""
    starts = sorted({axes.get_subplotspec().num1 for axes in panels})
    places = {axes: starts.index(axes.get_subplotspec().num1) for axes in panels}
    rows = math.ceil(len(starts) / columns)
    grid = figure.add_gridspec(rows, columns)
    for axes, place in places.items():
        axes.set_subplotspec(grid[place])
        if place % columns == 0 and len(shared := axes.get_shared_y_axes().get_siblings(axes)) > 1:
            axes.tick_params(labelleft=True)
            axes.set_ylabel(axes.get_ylabel() or max(each.get_ylabel() for each in shared))
    return rows, columns


def _move_above(figure: Figure, legend: Legend) -> None:
    """Redraw a legend over the panels in as many columns as fit, and make room for it."""
    entries = list(zip(legend.legend_handles, legend.get_texts(), strict=True))
    title = legend.get_title().get_text() or None
    legend.remove()
    starts = [at for at, (_, text) in enumerate(entries) if text.get_gid() == HEADING]
    groups = [entries[a:b] for a, b in zip(starts, [*starts[1:], None], strict=False)]
    layouts = [(entries, count) for count in range(min(len(entries), 4), 0, -1)]
    if len(groups) > 1 and starts[0] == 0:  # a column for each heading
        blank = (Line2D([], [], linestyle=""), Text())
        longest = max(map(len, groups))
        padded = [each for group in groups for each in group + [blank] * (longest - len(group))]
        layouts = [(padded, len(groups)), *layouts[-2:]]
    room_px = figure.bbox.width - 2 * _MARGIN_IN * figure.dpi
    largest_pt = max(
        (each.get_markersize() for each, _ in entries if isinstance(each, Line2D)), default=0
    )
    spare = max(largest_pt / _FONT_LIMITS_PT[1] - 1.5, 0)  # in lines of text, for a very large mark
    for shown, count in layouts:
        handles, texts = zip(*shown, strict=True)
        moved = figure.legend(
            handles,
            [text.get_text() for text in texts],
            loc="outside upper center",
            ncols=count,
            title=title,
            handlelength=min(legend.handlelength, 2.4),
            columnspacing=1,
            handletextpad=0.5 + spare / 3,
            labelspacing=0.3 + spare,
            borderpad=0.2 + spare / 2,
        )
        for new, old in zip(moved.get_texts(), texts, strict=True):
            new.set_fontweight(old.get_fontweight())
            wrap_to_width(
                new, room_px / count - 0.3 * figure.dpi if old.get_gid() else 0.85 * room_px
            )
        if (box := moved.get_window_extent()).width <= room_px or count == 1:
            break
        moved.remove()
    figure.set_figheight(figure.get_figheight() + box.height / figure.dpi)
