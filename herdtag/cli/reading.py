"""The options of every command that reads a table or a boundary.

Name each parameter after the reader's keyword, so that a message can word it as this flag.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli.apps import with_flags

if TYPE_CHECKING:
    from herdtag.readers.tracks import Tracks

Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        help="Name the column that holds a role, such as latitude=Breite. Repeat for more.",
        metavar="ROLE=NAME",
    ),
]
Name = Annotated[str | None, typer.Option("--name", help="The paddock to use, by name.")]
Index = Annotated[
    int | None, typer.Option("--index", help="The paddock to use, by its position from 0.")
]
Crs = Annotated[
    str | None,
    typer.Option(
        "--crs",
        help="Coordinate system of a file that states none: EPSG:32613, say, or local for metres.",
    ),
]
Timezone = Annotated[
    str | None,
    typer.Option(
        "--timezone",
        help="Time zone of times that state no offset: America/Boise, say, or -07:00.",
        show_default="UTC",
        metavar="ZONE",
    ),
]
DayFirst = Annotated[
    bool | None,
    typer.Option(
        "--day-first/--month-first",
        help="How to read 01/02/2024, where no other date shows the order.",
        show_default=False,
    ),
]
Credit = Annotated[
    str,
    typer.Option("--credit", help="Whose data these are, to credit at the top of the YAML file."),
]
TrackFiles = Annotated[
    list[Path],
    typer.Argument(help="GPS logs (CSV or .xlsx), or folders of them.", metavar="FILE..."),
]
MaxSpeed = Annotated[
    float | None,
    typer.Option(
        "--max-speed",
        help="Drop GPS jumps out and back that are faster than this; inf keeps every fix.",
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
FirstDay = Annotated[
    str | None, typer.Option("--start", help="First local day to use.", metavar="YYYY-MM-DD")
]
LastDay = Annotated[
    str | None, typer.Option("--end", help="Last local day to use.", metavar="YYYY-MM-DD")
]
UtcOffset = Annotated[
    float | None,
    typer.Option(
        "--utc-offset-h",
        help="Hours that local time is ahead of UTC, for the daily rhythm.",
        show_default="solar time",
    ),
]


def read_track_files(
    files: list[Path],
    columns: list[str] | None,
    timezone: str | None,
    day_first: bool | None,
    max_speed_m_per_s: float | None,
) -> "Tracks":
    """Read tracks by a command's options, and print the reader's notices."""
    from herdtag.console import print_notice
    from herdtag.readers.columns import parse_columns
    from herdtag.readers.tracks import read_tracks
    from herdtag.readers.tracks.cleaning import MAX_SPEED_M_PER_S

    tracks = read_tracks(
        files,
        columns=parse_columns(columns or ()),
        timezone=timezone,
        day_first=day_first,
        max_speed_m_per_s=MAX_SPEED_M_PER_S if max_speed_m_per_s is None else max_speed_m_per_s,
    )
    for notice in tracks.notices:
        print_notice(with_flags(notice))
    return tracks
