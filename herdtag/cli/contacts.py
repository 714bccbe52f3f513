"""`herdtag contacts`"""

from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli.common import AsJson, Out, as_records, print_json, print_table
from herdtag.cli.reading import (
    Columns,
    DayFirst,
    End,
    MaxSpeed,
    Start,
    Timezone,
    TrackFiles,
    read_track_files,
)

if TYPE_CHECKING:
    from herdtag.social import Contacts

_LISTED_PAIRS = 15


def contacts(
    files: TrackFiles,
    radius: Annotated[float, typer.Option(help="A pair within this is close.", metavar="M")] = 15,
    tolerance_s: Annotated[
        float | None,
        typer.Option(
            help="Two fixes within this of each other are simultaneous.",
            metavar="S",
            show_default="half the time between fixes",
        ),
    ] = None,
    fixed_bins: Annotated[
        bool,
        typer.Option("--fixed-bins", help="Round times to --tolerance-s instead, as spatsoc does."),
    ] = False,
    start: Start = None,
    end: End = None,
    column: Columns = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    max_speed: MaxSpeed = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Count how often each pair of animals was observed at once, and close.

    Example: herdtag contacts collars/ --radius 50 --tolerance-s 450
    """
    from herdtag import social
    from herdtag.files import output_folder, unused_path, write_csv

    read = read_track_files(files, column, timezone, day_first, max_speed)
    found = social.contacts(read, radius, tolerance_s, fixed_bins=fixed_bins, start=start, end=end)
    table = write_csv(unused_path(output_folder(out) / "contacts.csv"), found.pairs)
    if as_json:
        names = ("simultaneous", "close", "radius_m", "tolerance_s", "time_groups")
        facts = {name: getattr(found, name) for name in names}
        print_json(facts | {"table": table, "pairs": as_records(found.pairs)})
    else:
        _print(found)
        print(f"\ntable   {table}")


def _print(found: "Contacts") -> None:
    rule = f"fixes within {found.tolerance_s:g} s of each other"
    if found.time_groups is not None:
        rule = f"{found.time_groups:,} time groups of {found.tolerance_s:g} s"
    print(f"{found.simultaneous:,} simultaneous pair observations ({rule})")
    if not found.simultaneous:
        return
    share = found.close / found.simultaneous
    print(f"{found.close:,} close ({share:.1%} within {found.radius_m:g} m)\n")
    rows = (
        [a, b, f"{simultaneous:,}", f"{close:,}", f"{share:.1%}"]
        for a, b, simultaneous, close, share in found.pairs.head(_LISTED_PAIRS).to_numpy()
    )
    print_table(["a", "b", "simultaneous", "close", "share"], rows)
    if len(found.pairs) > _LISTED_PAIRS:
        print(f"and {len(found.pairs) - _LISTED_PAIRS:,} more pairs, which the table lists")
