"""`herdtag tracks`"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli import figures
from herdtag.cli.apps import with_flags
from herdtag.cli.common import AsJson, print_json, print_table
from herdtag.cli.reading import Columns, DayFirst, MaxSpeed, Timezone, TrackFiles, read_track_files
from herdtag.plots.formats import FigureFiles
from herdtag.words import counted

if TYPE_CHECKING:
    import pandas as pd

_MAX_LISTED_ANIMALS = 50


def tracks(
    files: TrackFiles,
    columns: Columns = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    max_speed_m_per_s: MaxSpeed = None,
    save: Annotated[
        bool, typer.Option("--save", help="Also write the clean fixes, to fixes.csv.")
    ] = False,
    out: figures.FigureOut = None,
    formats: figures.Formats = None,
    width: figures.Width = None,
    caption: figures.Caption = True,
    as_json: AsJson = False,
) -> None:
    """Clean, summarise and draw real GPS tracks.

    Example: herdtag tracks collars/ --timezone America/Boise
    """
    plots = FigureFiles(out, formats, width, caption)
    # Read first, so that bad input is refused before matplotlib loads.
    cleaned = read_track_files(files, columns, timezone, day_first, max_speed_m_per_s)

    from herdtag.files import unused_path, write_csv
    from herdtag.plots import plot_real_tracks

    by_animal = cleaned.by_animal()
    plots.draw("tracks.png", lambda: plot_real_tracks(cleaned))
    summary = {
        "animals": len(by_animal),
        "rows_read": cleaned.rows_read,
        "fixes": len(cleaned.fixes),
        "dropped": cleaned.dropped,
        "start": by_animal["start"].min().isoformat(),
        "end": by_animal["end"].max().isoformat(),
        "origin": cleaned.origin,
        "notices": [with_flags(notice) for notice in cleaned.notices],
        "plot": plots.write_plots()[0],
    }
    if save:
        summary["table"] = write_csv(unused_path(plots.folder / "fixes.csv"), cleaned.fixes)
    if as_json:
        print_json(summary | {"by_animal": _animals_as_json(by_animal)})
    else:
        _print_summary(summary, by_animal)


def _animals_as_json(by_animal: "pd.DataFrame") -> Any:
    times = {end: by_animal[end].map(lambda time: time.isoformat()) for end in ("start", "end")}
    table = by_animal.round({"median_step_m": 2}).assign(**times).astype(object)
    return table.where(table.notna(), None).to_dict("index")  # a lone fix has no interval


def _print_summary(summary: dict[str, Any], by_animal: "pd.DataFrame") -> None:
    print(
        f"{counted(summary['animals'], 'animal')}: "
        f"kept {summary['fixes']:,} of {counted(summary['rows_read'], 'row')}"
    )
    for reason, count in summary["dropped"].items():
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
        for animal, row in by_animal.head(_MAX_LISTED_ANIMALS).iterrows()
    )
    print_table(["animal", "fixes", "from (UTC)", "to", "median gap (s)", "step (m)"], rows)
    if len(by_animal) > _MAX_LISTED_ANIMALS:
        print(f"and {len(by_animal) - _MAX_LISTED_ANIMALS:,} more, which --json lists")
    print()
    if summary["origin"]:
        print("origin  {:.6f}, {:.6f}  (latitude, longitude of 0, 0)".format(*summary["origin"]))
    for result in ("plot", "table"):
        if result in summary:
            print(f"{result:8}{summary[result]}")
