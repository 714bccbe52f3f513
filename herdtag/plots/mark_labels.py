"""Write a label beside a mark, wherever it covers nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

_LABEL_PLACES: list[tuple[tuple[int, int], Any, Any]] = [
    ((7, 0), "left", "center"),
    ((0, -7), "center", "top"),
    ((5, -4), "left", "top"),
    ((-7, 0), "right", "center"),
    ((-5, 4), "right", "bottom"),
    ((-5, -4), "right", "top"),
    ((0, 7), "center", "bottom"),
]


def place_label(
    axes: Axes,
    text: str,
    at: tuple[float, float],
    colour: Any,
    taken: list[Bbox],
    lines: Sequence[Path],
    points: NDArray[np.float64],
) -> bool:
    """Label the mark `at` if there is a clear place, add its box to `taken`, and return whether.

    `taken`, `lines` and `points`, which are the marks of the same colour, are in pixels.
    """
    own = int(np.hypot(*(points - axes.transData.transform(at)).T).argmin())
    for offset, across, up in _LABEL_PLACES:
        label = axes.annotate(text, at, offset, textcoords="offset points")
        label.set(ha=across, va=up, fontsize=7, color=colour, in_layout=False)
        box = label.get_window_extent()
        on_line = any(line.intersects_bbox(box, filled=False) for line in lines)
        is_outside = box.x0 < axes.bbox.x0 or box.x1 > min(axes.bbox.x1 + 10, axes.figure.bbox.x1)
        is_clear = not (on_line or box.count_overlaps(taken) or is_outside)
        if is_clear and _belongs_to(box, own, points):
            taken.append(box.padded(4, 0))
            return True
        label.remove()
    return False


def format_label_note(placed: Sequence[bool], what: str) -> str:
    """Say what the labels give, and promise no more of them than were placed.

    >>> format_label_note([True, False], "pull")
    'Labels give pull, where there is room.'
    """
    if not any(placed):
        return f"Marks vary {what}."
    return f"Labels give {what}{'' if all(placed) else ', where there is room'}."


SOME_PLACED = (True, False)
"""Gives the longest note, which holds the caption's room until the labels are placed."""


def _belongs_to(box: Bbox, own: int, points: NDArray[np.float64]) -> bool:
    """Return whether a label is plainly nearer its own point than any point elsewhere."""
    middle_line = np.clip(points, (box.x0, box.intervaly.mean()), (box.x1, box.intervaly.mean()))
    distances = np.hypot(*(points - middle_line).T)
    is_apart = np.hypot(*(points - points[own]).T) > 1
    return bool((distances[is_apart] > 1.3 * distances[own]).all())
