"""`herdtag tracks`"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli.common import AsJson, Out, print_json, print_table
from herdtag.cli.reading import Columns, DayFirst, MaxSpeed, Timezone, TrackFiles, read_track_files
from herdtag.words import counted

if TYPE_CHECKING:
    import pandas as pd

_LISTED_ANIMALS = 50


def tracks(
    files: TrackFiles,
    column: Columns = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    max_speed: MaxSpeed = None,
    save: Annotated[bool, typer.Option("--save", help="Also write the clean fixes.")] = False,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Clean, summarise and draw real GPS tracks.

    Example: herdtag tracks collars/ --timezone America/Boise
    """
    from herdtag.files import output_folder, unused_path, write_atomically, write_csv
    from herdtag.plots import plot_real_tracks
    from herdtag.plots.style import to_png

    read = read_track_files(files, column, timezone, day_first, max_speed)
    by_animal = read.by_animal()
    png = to_png(plot_real_tracks(read))
    folder = output_folder(out)
    facts = {
        "animals": len(by_animal),
        "rows_read": read.rows_read,
        "fixes": len(read.fixes),
        "dropped": read.dropped,
        "start": by_animal["start"].min().isoformat(),
        "end": by_animal["end"].max().isoformat(),
        "origin": read.origin,
        "notices": read.notices,
        "plot": write_atomically(unused_path(folder / "tracks.png"), png),
    }
    if save:
        facts["table"] = write_csv(unused_path(folder / "fixes.csv"), read.fixes)
    if as_json:
        print_json(facts | {"by_animal": _records(by_animal)})
    else:
        _print(facts, by_animal)


def _records(by_animal: "pd.DataFrame") -> Any:
    times = {end: by_animal[end].map(lambda time: time.isoformat()) for end in ("start", "end")}
    table = by_animal.round({"median_step_m": 2}).assign(**times).astype(object)
    return table.where(table.notna(), None).to_dict("index")  # a lone fix has no interval


def _print(facts: dict[str, Any], by_animal: "pd.DataFrame") -> None:
    print(
        f"{counted(facts['animals'], 'animal')}: "
        f"kept {facts['fixes']:,} of {counted(facts['rows_read'], 'row')}"
    )
    for reason, count in facts["dropped"].items():
        print(f"  dropped {count:>7,}  {reason}")
    print()
    rows = (
        [
            str(animal),
            f"{row['fixes']:,}",
            *(f"{row[end]:%Y-%m-%d %H:%M}" for end in ("start", "end")),
            *(
                f"{row[median]:,.1f}" if row["fixes"] > 1 else ""
                for median in ("median_interval_s", "median_step_m")
            ),
        ]
        for animal, row in by_animal.head(_LISTED_ANIMALS).iterrows()
    )
    print_table(["animal", "fixes", "from (UTC)", "to", "median gap (s)", "step (m)"], rows)
    if len(by_animal) > _LISTED_ANIMALS:
        print(f"and {len(by_animal) - _LISTED_ANIMALS:,} more, which --json lists")
    print()
    if facts["origin"]:
        print("origin  {:.6f}, {:.6f}  (latitude, longitude of 0, 0)".format(*facts["origin"]))
    for result in ("plot", "table"):
        if result in facts:
            print(f"{result:8}{facts[result]}")
