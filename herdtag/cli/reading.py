"""The options of every command that reads a table or a boundary."""

from typing import Annotated

import typer

Columns = Annotated[
    list[str] | None,
    typer.Option("--column", help="Which column of a table is which.", metavar="ROLE=NAME"),
]
Name = Annotated[str | None, typer.Option(help="Which paddock, by name.")]
Index = Annotated[int | None, typer.Option(help="Which paddock, by row from 0.")]
Crs = Annotated[
    str | None, typer.Option(help="For a file that states none: EPSG:32613, say, or local.")
]
Timezone = Annotated[
    str | None,
    typer.Option(
        "--timezone",
        help="Of times that state no offset: America/Boise, say, or -07:00.",
        show_default="UTC",
        metavar="ZONE",
    ),
]
DayFirst = Annotated[
    bool | None,
    typer.Option(
        "--day-first/--month-first",
        help="How to read 01/02/2024, where no other date tells.",
        show_default=False,
    ),
]
Credit = Annotated[str, typer.Option(help="Whose data these are, for the YAML's heading.")]
