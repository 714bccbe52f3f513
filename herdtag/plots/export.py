"""Write figures as PNG, PDF or SVG, with their text in embedded fonts."""

import base64
import io
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from herdtag.files import output_folder, write_atomically
from herdtag.plots import style
from herdtag.plots.columns import FITTED
from herdtag.plots.formats import format_of

_COLUMN_DPI = 600
_SETTINGS: Any = {
    "pdf.fonttype": 42,  # TrueType: journals refuse Matplotlib's usual Type 3
    "pdf.use14corefonts": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "herdtag",
    "savefig.bbox": "standard",
}
# With no dates, the same figure is the same file.
_METADATA: Any = {"png": {"Software": None}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}


def save_figure(figure: Figure, path: str | Path) -> Path:
    """Write a figure for print: a PDF or SVG with its fonts embedded, or a PNG.

    Parameters
    ----------
    figure
        What a `plot_` function returned, or a figure of your own. It stays open.
    path
        The file, which ends in .pdf, .svg or .png. Any file already there is replaced.

    Returns
    -------
    Path
        The file.
    """
    path = Path(path)
    content = render(figure, format_of(path))
    output_folder(path.parent)
    return write_atomically(path, content)


@style.styled
def render(figure: Figure, kind: str) -> bytes:
    """Return a figure's file. One that was fitted to a column keeps its exact width."""
    is_fitted = figure.get_gid() == FITTED
    size: Any = {"dpi": _COLUMN_DPI} if is_fitted else {"dpi": style.DPI, "bbox_inches": "tight"}
    content = io.BytesIO()
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(content, format=kind, metadata=_METADATA[kind], **size)
    return _embed_fonts(content.getvalue(), figure) if kind == "svg" else content.getvalue()


def _embed_fonts(svg: bytes, figure: Figure) -> bytes:
    """Add the glyphs that the text needs, since Matplotlib only names the font."""
    from fontTools import subset, ttLib

    characters: dict[str, set[str]] = defaultdict(set)
    for text in figure.findobj(Text):
        characters[str(font_manager.findfont(text.get_fontproperties()))] |= set(text.get_text())
    rules = []
    for path, used in sorted(characters.items()):
        font = ttLib.TTFont(path, recalcTimestamp=False, fontNumber=0)
        options = subset.Options()
        options.drop_tables += ["FFTM"]  # FontForge's dates, which it would complain of
        subsetter = subset.Subsetter(options)
        subsetter.populate(text="".join(used))
        subsetter.subset(font)
        font.flavor = "woff"
        font.save(woff := io.BytesIO())
        face = font_manager.ttfFontProperty(font_manager.get_font(path))
        rules.append(
            f"@font-face{{font-family:'{face.name}';font-weight:{face.weight};"
            f"font-style:{face.style};"
            f"src:url(data:font/woff;base64,{base64.b64encode(woff.getvalue()).decode()})}}"
        )
    return svg.replace(b"</style>", f"{''.join(rules)}</style>".encode(), 1)
