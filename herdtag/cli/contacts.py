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
    radius_m: Annotated[
        float, typer.Option("--radius", help="Distance within which a pair is close.", metavar="M")
    ] = 15,
    tolerance_s: Annotated[
        float | None,
        typer.Option(
            help="Time within which two animals' fixes are simultaneous.",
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
    columns: Columns = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    max_speed_m_per_s: MaxSpeed = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Count how often each pair of animals was observed at once, and close.

    Example: herdtag contacts collars/ --radius 50 --tolerance-s 450
    """
    from herdtag import social
    from herdtag.files import output_folder, unused_path, write_csv

    tracks = read_track_files(files, columns, timezone, day_first, max_speed_m_per_s)
    result = social.contacts(
        tracks, radius_m, tolerance_s, fixed_bins=fixed_bins, start=start, end=end
    )
    table = write_csv(unused_path(output_folder(out) / "contacts.csv"), result.pairs)
    if as_json:
        names = ("simultaneous", "close", "radius_m", "tolerance_s", "time_groups")
        summary = {name: getattr(result, name) for name in names}
        print_json(summary | {"table": table, "pairs": as_records(result.pairs)})
    else:
        _print_summary(result)
        print(f"\ntable   {table}")


def _print_summary(result: "Contacts") -> None:
    rule = f"fixes within {result.tolerance_s:g} s of each other"
    if result.time_groups is not None:
        rule = f"{result.time_groups:,} time groups of {result.tolerance_s:g} s"
    print(f"{result.simultaneous:,} simultaneous pair observations ({rule})")
    if not result.simultaneous:
        return
    share = result.close / result.simultaneous
    print(f"{result.close:,} close ({share:.1%} within {result.radius_m:g} m)\n")
    rows = (
        [a, b, f"{simultaneous:,}", f"{close:,}", f"{share:.1%}"]
        for a, b, simultaneous, close, share in result.pairs.head(_LISTED_PAIRS).to_numpy()
    )
    print_table(["a", "b", "simultaneous", "close", "share"], rows)
    if len(result.pairs) > _LISTED_PAIRS:
        print(f"and {len(result.pairs) - _LISTED_PAIRS:,} more pairs, which the table lists")
