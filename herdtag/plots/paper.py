"""Choose how plots are drawn for a journal: at a column's width, and with or without captions."""

import contextlib
import contextvars
import re
from collections.abc import Iterator
from typing import NamedTuple

from herdtag.errors import InputError, Option

MM_PER_INCH = 25.4
WIDTHS_MM = {"single": 90, "1.5": 140, "double": 190}
_MM_PER_UNIT = {"mm": 1, "cm": 10, "in": MM_PER_INCH, "pt": MM_PER_INCH / 72.27}  # TeX's point
_WIDTH_LIMITS_MM = (60, 500)


class Paper(NamedTuple):
    """The choices of `paper_style`."""

    width_in: float | None = None
    has_caption: bool = True

    def is_narrow(self, columns: int, needed_in: float) -> bool:
        """Return whether so many panels in a row would each get less than they need."""
        return self.width_in is not None and self.width_in / columns < needed_in


PAPER = contextvars.ContextVar("paper", default=Paper())  # noqa: B039, as it is immutable


@contextlib.contextmanager
def paper_style(width: str | None = None, *, caption: bool = True) -> Iterator[None]:
    """Draw the plots inside a `with` block for a journal.

    Parameters
    ----------
    width
        The figure's exact width: "single" (90 mm), "1.5" (140 mm) or "double" (190 mm) columns, or
        a length in mm, cm, in or pt, such as "84mm". Text is then 6 to 8 pt, and panels and legends
        move to fit. By default, each plot has its own size.
    caption
        Whether to draw the small print under each plot.

    Yields
    ------
    None
        Nothing.
    """
    token = PAPER.set(Paper(parse_width_in(width), caption))
    try:
        yield
    finally:
        PAPER.reset(token)


def parse_width_in(width: str | None) -> float | None:
    """Return a column's name, or a length with its unit, in inches.

    >>> parse_width_in("3.5 in"), round(parse_width_in("single"), 2)
    (3.5, 3.54)
    """
    if width is None:
        return None
    text = str(width).strip().lower()
    if text in WIDTHS_MM:
        return WIDTHS_MM[text] / MM_PER_INCH
    low, high = _WIDTH_LIMITS_MM
    found = re.fullmatch(rf"(\d+\.?\d*) *({'|'.join(_MM_PER_UNIT)})", text)
    if not found or not low <= (width_mm := float(found[1]) * _MM_PER_UNIT[found[2]]) <= high:
        raise InputError(
            Option("width", width),
            f" is not valid: give {', '.join(WIDTHS_MM)}, or {low} to {high} mm with its unit, as "
            "84mm, 3.25in or 252pt.",
        )
    return round(width_mm / MM_PER_INCH, 9)
