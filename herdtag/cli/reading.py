"""The options of every command that reads a table or a boundary."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

Columns = Annotated[
    list[str] | None,
    typer.Option("--column", help="Which column of a table is which.", metavar="ROLE=NAME"),
]
Name = Annotated[str | None, typer.Option("--name", help="Which paddock, by name.")]
Index = Annotated[int | None, typer.Option("--index", help="Which paddock, by row from 0.")]
Crs = Annotated[
    str | None,
    typer.Option("--crs", help="For a file that states none: EPSG:32613, say, or local."),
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
Credit = Annotated[
    str, typer.Option("--credit", help="Whose data these are, for the YAML's heading.")
]


if TYPE_CHECKING:
    from herdtag.readers.tracks import Tracks

TrackFiles = Annotated[
    list[Path],
    typer.Argument(help="GPS logs (CSV or .xlsx), or folders of them.", metavar="FILE..."),
]
MaxSpeed = Annotated[
    float | None,
    typer.Option(
        "--max-speed",
        help="Drop jumps out and back that are faster; inf keeps all.",
        metavar="M/S",
        show_default="10",
    ),
]
Start = Annotated[
    str | None,
    typer.Option("--start", help="Use fixes from this day or time, in UTC.", metavar="YYYY-MM-DD"),
]
End = Annotated[
    str | None,
    typer.Option("--end", help="Use fixes before this day or time, in UTC.", metavar="YYYY-MM-DD"),
]


def read_track_files(
    files: list[Path],
    column: list[str] | None,
    timezone: str | None,
    day_first: bool | None,
    max_speed: float | None,
) -> "Tracks":
    """Read tracks by a command's options, and print the reader's notices."""
    from herdtag.console import say
    from herdtag.readers.columns import parse_columns
    from herdtag.readers.tracks import MAX_SPEED_M_PER_S, read_tracks

    read = read_tracks(
        files,
        columns=parse_columns(column or ()),
        timezone=timezone,
        day_first=day_first,
        max_speed_m_per_s=MAX_SPEED_M_PER_S if max_speed is None else max_speed,
    )
    for notice in read.notices:
        say(notice)
    return read
