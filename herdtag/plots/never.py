"""How plots show a tag that never runs flat, and mark a setting whose tags did."""

from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike, NDArray

from herdtag.plots.labels import NEVER

FLAT_COLOUR = "#F5B7B1"
NEVER_COLOUR = "#ECECEC"
FLAT_NOTE = "A pink disc marks a setting whose tags ran flat during the run."

_DISC_PT = 13
_BAND_SHARE = 0.16  # of the rest of the axis


class NeverBand(NamedTuple):
    """A band at the far end of an axis, broken off from its scale, in which infinity is drawn."""

    start: float
    edge: float
    """Where the scale ends and the band begins."""
    middle: float
    end: float
    has_scale: bool

    @classmethod
    def beyond(cls, values: ArrayLike, is_log: bool = False) -> Self:
        """Place the band past the finite ones of these values. A linear scale starts at zero."""
        numbers = np.asarray(values, float)
        finite = numbers[np.isfinite(numbers)]
        steps = 1 + _BAND_SHARE * np.array([0.5, 1])
        if is_log:
            start, edge = finite.min() / 1.4, finite.max() * 1.3
            middle, end = start * (edge / start) ** steps
        else:
            start, edge = 0.0, 1.1 * finite.max(initial=0) or 1.0
            middle, end = edge * steps
        return cls(start, edge, middle, end, bool(finite.size))

    def place(self, values: ArrayLike) -> NDArray[np.float64]:
        """Return where to draw values: infinity in the band, and nothing else past its edge."""
        numbers = np.asarray(values, float)
        return np.where(np.isposinf(numbers), self.middle, np.minimum(numbers, self.edge))

    def draw(self, axes: Axes, name: str) -> None:
        """Shade and label the band on the "x" or "y" axis, once that has its scale and ticks."""
        axis, shade = (axes.xaxis, axes.axvspan) if name == "x" else (axes.yaxis, axes.axhspan)
        shade(self.edge, self.end, color=NEVER_COLOUR, linewidth=0, zorder=0.6)
        axes.set(**{f"{name}lim": (self.start, self.end)})
        ticks = [at for at in axis.get_majorticklocs() if self.start <= at < self.edge]
        ticks = ticks if self.has_scale else []
        axis.set_ticks([*ticks, self.middle], [*(f"{at:g}" for at in ticks), NEVER])
        axis.set_ticks([], minor=True)
        gap: Any = {"ha": "center", "va": "center", "bbox": {"fc": "white", "lw": 0, "pad": 0}}
        if name == "x":
            axes.text(self.edge, 0, "//", transform=axes.get_xaxis_transform(), **gap)
        else:
            axes.text(0, self.edge, "//", transform=axes.get_yaxis_transform(), rotation=90, **gap)


def mark_flat(axes: Axes, x: ArrayLike, y: ArrayLike, size_pt: float = _DISC_PT) -> None:
    """Put a disc behind the marks of settings whose tags ran flat."""
    if np.size(x):
        axes.scatter(x, y, s=size_pt**2, color=FLAT_COLOUR, linewidths=0, zorder=1.8, clip_on=False)


def flat_legend_entry() -> Line2D:
    """Return the legend's entry for `mark_flat`."""
    disc: Any = {"marker": "o", "ms": _DISC_PT - 2, "mew": 0, "ls": "", "color": FLAT_COLOUR}
    return Line2D([], [], label="Tags ran flat in the run", **disc)
