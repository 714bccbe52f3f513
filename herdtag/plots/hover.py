"""Record what each mark of a plot stands for, and where it falls in the picture."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from herdtag.plots.labels import format_number, format_with_unit, spaced_indices
from herdtag.plots.style import to_png

Facts: TypeAlias = Mapping[str, str]

MAX_SPOTS = 2000  # in one picture, which keeps a page of a large sweep quick to open
_MAX_TOGETHER = 6
# As shares of the picture's width:
_SAME_PLACE, _MAX_RADIUS = 0.005, 0.012


class Spot(NamedTuple):
    """A place to point at. Lengths are shares of the picture, from its top left."""

    x: float
    y: float
    radius: float
    marks: list[Facts]
    more: int
    """How many other marks lie at the same place."""


class _Marks(Artist):
    """Draws nothing, but learns its pixels when the picture is rendered and cropped."""

    def __init__(self, places: np.ndarray, facts: list[Facts]) -> None:
        super().__init__()
        self.places, self.facts = places, facts
        self.pixels, self.size_px = places, (1.0, 1.0)
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        """Note where the marks are, if they are in view."""
        axes: Any = self.axes
        self.pixels = axes.transData.transform(self.places)
        low, high = axes.bbox.padded(2).get_points()
        self.pixels[~((low <= self.pixels) & (self.pixels <= high)).all(axis=1)] = np.nan
        self.size_px = axes.figure.bbox.size


class Picture(bytes):
    """A PNG, with the places in it that a page can explain."""

    spots: list[Spot]

    @classmethod
    def of(cls, figure: Figure) -> Self:
        """Render a figure, and close it."""
        picture = cls(to_png(figure))
        picture.spots = _find_spots(figure.findobj(_Marks))
        return picture


def describe_marks(axes: Axes, x: ArrayLike, y: ArrayLike, facts: Callable[[int], Facts]) -> None:
    """Say what the marks at these places stand for. `facts` is given a mark's number."""
    places = np.column_stack([axes.convert_xunits(x), np.asarray(y)]).astype(float)  # type: ignore[no-untyped-call]
    drawn = np.flatnonzero(np.isfinite(places).all(axis=1))
    kept = drawn[spaced_indices(len(drawn), MAX_SPOTS)]
    axes.add_artist(_Marks(places[kept], [facts(at) for at in kept.tolist()]))


def setting_facts(choice: Mapping[str, object]) -> dict[str, str]:
    """Return some keys' values as text."""
    return {key: format_with_unit(key, value) for key, value in choice.items()}


def format_estimate(estimate: float, low: float, high: float) -> str:
    """Return an estimate, with its interval if it has one.

    >>> format_estimate(2, 1.5, float("inf")), format_estimate(2, float("nan"), float("nan"))
    ('2.00 (1.50–never)', '2.00')
    """
    text, *ends = (format_number(round(float(each), 9)) for each in (estimate, low, high))
    return text if np.isnan([low, high]).any() or low == high else f"{text} ({'–'.join(ends)})"


def _find_spots(found: list[_Marks]) -> list[Spot]:
    if not found:
        return []
    width_px, height_px = found[0].size_px
    places = np.concatenate([each.pixels for each in found]) / width_px
    facts = [mark for each in found for mark in each.facts]
    seen = np.flatnonzero(np.isfinite(places).all(axis=1))
    left = seen[spaced_indices(len(seen), MAX_SPOTS)]
    groups = []
    while len(left):
        is_near = np.hypot(*(places[left] - places[left[0]]).T) < _SAME_PLACE
        groups.append(left[is_near])
        left = left[~is_near]
    centres = places[[group[0] for group in groups]]
    spots = []
    for (x, y), group in zip(centres, groups, strict=True):
        # A spot stops short of the next one, so that neither hides the other.
        gaps = np.hypot(*(centres - (x, y)).T)
        radius = min(gaps[gaps > 0].min(initial=np.inf) / 2, _MAX_RADIUS)
        shown = [facts[at] for at in group[:_MAX_TOGETHER]]
        spots.append(Spot(x, 1 - y * width_px / height_px, radius, shown, len(group) - len(shown)))
    return spots
