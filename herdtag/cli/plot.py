"""`herdtag plot`"""

from pathlib import Path
from typing import Annotated

import typer

from herdtag.cli import figures
from herdtag.cli.common import AsJson, print_json


def plot(
    results: Annotated[Path, typer.Argument(help="A study's results.nc, or its folder.")],
    out: figures.FigureOut = None,
    formats: figures.Formats = None,
    width: figures.Width = None,
    caption: figures.Caption = True,
    only: Annotated[
        list[str] | None,
        typer.Option(
            help="Draw just this plot, as breaches_by_day. Repeat it for more.", metavar="NAME"
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Redraw a sweep: the trade-off, heat maps, one-setting curves, and breaches and charge by day.

    It also redraws other tasks' sweeps, searches, sensitivity studies and trial plans.

    Example: herdtag plot my-sweep/results.nc --out figures

    Example: herdtag plot my-sweep --out figure1.pdf --width single --no-caption
    """
    from herdtag.workflows.plot import save_plots

    paths = save_plots(results, out, formats=formats, width=width, caption=caption, only=only or ())
    if as_json:
        report = next((path for path in paths if path.suffix.lower() == ".html"), None)
        print_json({"plots": [path for path in paths if path != report], "report": report})
    else:
        print("\n".join(map(str, paths)))
