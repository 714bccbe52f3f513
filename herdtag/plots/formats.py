"""Decide which files a command's figures go to. Nothing here loads Matplotlib until it draws."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from herdtag.errors import InputError, Option, warn
from herdtag.files import (
    names_a_file,
    output_folder,
    unused_path,
    write_atomically,
    write_unless_same,
)
from herdtag.plots.paper import MM_PER_INCH, paper_style, parse_width_in

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("pdf", "svg", "png")
_PAGE_HEIGHT_MM = 250


def format_of(path: Path) -> str:
    """Return the format that a figure's file name asks for."""
    if (kind := path.suffix.lower().removeprefix(".")) not in FORMATS:
        raise InputError(f"Cannot draw {path}: a figure's name must end in .pdf, .svg or .png.")
    return kind


class FigureFiles:
    """Checks the options for figures at once, then draws and writes each figure as they say.

    If `out` names a file, the first figure goes there, and anything else beside it.
    """

    def __init__(
        self,
        out: str | Path | None = None,
        formats: str | Iterable[str] | None = None,
        width: str | None = None,
        caption: bool = True,
    ) -> None:
        self.file = Path(out) if out is not None and names_a_file(out) else None
        if self.file and self.file.exists() and self.file.suffix.lower()[1:] not in FORMATS:
            self.file = None  # it is in a folder's way, which `output_folder` will say
        self._out = self.file.parent if self.file else out
        named = [format_of(self.file)] if self.file else []
        self.formats = list(dict.fromkeys(named + _parse_formats(formats))) or ["png"]
        parse_width_in(width)
        self._width, self._has_caption = width, caption
        self._drawn: dict[str, bytes] = {}

    @property
    def is_default(self) -> bool:
        """Whether the figures are the PNGs that a report holds."""
        return self.formats == ["png"] and self._width is None and self._has_caption

    def draw(self, name: str, plot: Callable[[], "Figure"]) -> None:
        """Draw a figure in each format, and keep it to write. Its usual name ends in .png."""
        import matplotlib.pyplot as plt

        from herdtag.plots.export import render

        with paper_style(self._width, caption=self._has_caption):
            figure = plot()
        path = self.file if self.file and not self._drawn else Path(name)
        try:
            for kind in self.formats:
                named = path if format_of(path) == kind else path.with_suffix(f".{kind}")
                self._drawn[named.name] = render(figure, kind)
        finally:
            plt.close(figure)
        if self._width and (height_mm := figure.get_figheight() * MM_PER_INCH) > _PAGE_HEIGHT_MM:
            warn(
                f"{path.stem} is {height_mm:.0f} mm tall, which is more than a page. Draw fewer "
                "settings, or give a greater ",
                Option("width"),
                ".",
            )

    def add(self, name: str, content: bytes) -> None:
        """Keep a file that is already drawn."""
        self._drawn[name] = content

    def write(self, reuse: bool = False) -> list[Path]:
        """Write what was drawn under free names, and return the paths in order.

        With `reuse`, or a named file, one that is there already is not written a second time.
        """
        folder = self.folder
        paths = [
            write_unless_same(folder / name, content)
            if reuse or self.file
            else write_atomically(unused_path(folder / name), content)
            for name, content in self._drawn.items()
        ]
        if self.file and self.file.name in self._drawn and paths[0].name != self.file.name:
            warn(f"{self.file} holds another figure, and is kept. This one is {paths[0]}.")
        return paths

    def write_plots(self) -> list[Path]:
        """Write the figures, and return each one's file in the first format."""
        return self.write()[:: len(self.formats)]

    @property
    def folder(self) -> Path:
        """The folder for the figures and whatever goes with them, which is made on first use."""
        self._out = output_folder(self._out)
        return self._out


def _parse_formats(formats: str | Iterable[str] | None) -> list[str]:
    if formats is None:
        return []
    text = formats if isinstance(formats, str) else ",".join(formats)
    kinds = [each.strip().lower().removeprefix(".") for each in text.split(",")]
    if not set(kinds) <= set(FORMATS):
        raise InputError(
            Option("formats", text), " is not valid: give pdf, svg or png, or several with commas."
        )
    return kinds
