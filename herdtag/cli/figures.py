"""The options of the commands that draw."""

from pathlib import Path
from typing import Annotated

import typer

FigureOut = Annotated[
    Path | None,
    typer.Option(
        help="Folder for the results, or a .pdf, .svg or .png file for the main plot.",
        show_default="outputs/<date>/<time>",
        metavar="PATH",
    ),
]
Formats = Annotated[
    str | None,
    typer.Option(
        "--format", help="Any of pdf, svg and png, with commas.", show_default="png", metavar="LIST"
    ),
]
Width = Annotated[
    str | None,
    typer.Option(
        help="A journal's column: single (90 mm), 1.5 (140 mm), double (190 mm), or such as 84mm.",
        metavar="WIDTH",
    ),
]
Caption = Annotated[bool, typer.Option(help="Draw the small print under each plot.")]
