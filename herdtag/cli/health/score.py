"""`herdtag health score`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli import common, figures
from herdtag.cli.apps import with_flags
from herdtag.cli.reading import Columns, DayFirst, MaxSpeed, Timezone, read_track_files
from herdtag.errors import InputError, Message, Option
from herdtag.plots.formats import FigureFiles

if TYPE_CHECKING:
    import pandas as pd

    from herdtag.readers.readings import Readings
    from herdtag.readers.tracks import Tracks
    from herdtag.social.health.scoring import HealthScores

Model = Annotated[
    Path | None,
    typer.Option(
        help="A model from `herdtag health train`.",
        show_default="the one that ships",
        metavar="FILE",
    ),
]

_MAX_LISTED = 20
_MIN_LISTED_DAYS = 0.05  # a record's first and last ticks lack some cows
_PROGRESS_STEPS = 100
_LONG_DAYS = 30  # a shorter record is scored before a progress bar could be read


def score(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="GPS logs (CSV or .xlsx), or folders of them.", metavar="[FILE]..."),
    ] = None,
    readings: Annotated[
        Path | None,
        typer.Option(help="Sensor summaries, as in the server's health.csv.", metavar="FILE"),
    ] = None,
    model: Model = None,
    ignore: Annotated[
        str,
        typer.Option(help="Inputs to ignore: social, sensors or one sensor; A+B.", metavar="NAME"),
    ] = "nothing",
    radius_m: Annotated[
        float,
        typer.Option("--radius", help="Distance within which two cows are together.", metavar="M"),
    ] = 15.0,
    columns: Columns = None,
    readings_columns: Annotated[
        list[str] | None,
        typer.Option(
            "--readings-column",
            help="Which column of the --readings file is which.",
            metavar="ROLE=NAME",
        ),
    ] = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    max_speed_m_per_s: MaxSpeed = None,
    out: figures.FigureOut = None,
    formats: figures.Formats = None,
    width: figures.Width = None,
    caption: figures.Caption = True,
    as_json: common.AsJson = False,
) -> None:
    """List the watches and alerts in tracks, sensor readings or both, with their reasons.

    It needs four cows at once. Collars that lay still or rode in a vehicle are listed apart.

    Example: herdtag health score tracks.csv --readings health.csv
    """
    from herdtag.console import progress_bar
    from herdtag.social import GraphSettings
    from herdtag.social.health import HealthModel
    from herdtag.social.health.scoring import score_health

    plots = FigureFiles(out, formats, width, caption)
    settings, loaded = GraphSettings(radius_m=radius_m), HealthModel.load(model)
    tracks = None
    if files:
        tracks = read_track_files(files, columns, timezone, day_first, max_speed_m_per_s)
    elif columns:
        raise InputError("--column describes tracks. For readings, give --readings-column.")
    read = _read_readings(readings, readings_columns or [], timezone, day_first)
    with progress_bar("Scoring", _PROGRESS_STEPS, shown=_is_long(tracks, read)) as advance:
        done = 0

        def on_tick(share: float) -> None:
            nonlocal done
            advance(step := round(_PROGRESS_STEPS * share) - done)
            done += step

        scores = score_health(
            tracks, read, model=loaded, ignore=ignore, settings=settings, on_tick=on_tick
        )

    from herdtag.files import unused_path, write_csv
    from herdtag.social.health.plots import plot_alerts

    plots.draw("alerts.png", lambda: plot_alerts(scores))
    paths = {
        "table": write_csv(unused_path(plots.folder / "alerts.csv"), scores.alerts),
        "plot": plots.write_plots()[0],
    }
    if len(scores.collars):
        paths["collars"] = write_csv(unused_path(plots.folder / "collars.csv"), scores.collars)
    if as_json:
        common.print_json(_to_json(scores) | paths)
    else:
        _print_summary(scores)
        common.print_footer({}, paths)


def _is_long(tracks: "Tracks | None", read: "Readings | None") -> bool:
    tables = [tracks.fixes] if tracks else [read.rows] if read else []
    return any(table["time"].dt.floor("D").nunique() >= _LONG_DAYS for table in tables)


def _read_readings(
    path: Path | None, assignments: list[str], timezone: str | None, day_first: bool | None
) -> "Readings | None":
    from herdtag.console import print_notice
    from herdtag.readers.columns import parse_columns
    from herdtag.readers.readings import read_readings

    if path is None:
        if assignments:
            raise InputError("--readings-column describes a file of readings. Give --readings.")
        return None
    try:
        columns = parse_columns(assignments)
        read = read_readings(path, columns=columns, timezone=timezone, day_first=day_first)
    except InputError as error:
        raise InputError(error.message.reworded(_for_readings)) from error
    for notice in read.notices:
        print_notice(with_flags(Message(f"{path.name}: ", notice).reworded(_for_readings)))
    return read


def _for_readings(option: Option) -> Option:
    """The reader advises `columns`, which in this command belongs to the tracks."""
    return Option("readings_columns", option.value) if option.name == "columns" else option


def _to_json(scores: "HealthScores") -> dict[str, object]:
    from herdtag.social.health.scoring import CAVEAT

    rows, collars = map(_to_records, (scores.alerts, scores.collars))
    return {
        "animals": scores.ticks.sizes["animal"],
        "sensors": scores.sensors,
        "scored_cow_days": scores.scored_cow_days,
        "unscored_cow_days": scores.unscored_cow_days,
        "alerts": scores.count("alert"),
        "watches": scores.count("watch"),
        "alerts_per_cow_day": scores.per_cow_day("alert"),
        "watches_per_cow_day": scores.per_cow_day("watch"),
        "raised": [row | {"reasons": row["reasons"].split("; ")} for row in rows],
        "collar_spells": collars,
        "model": scores.ticks.attrs["model"],
        "caveat": CAVEAT,
    }


def _to_records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    times = {end: table[end].dt.strftime("%Y-%m-%dT%H:%M:%S+00:00") for end in ("time", "until")}
    return list(common.as_records(table.assign(**times)))


def _print_collars(spells: "pd.DataFrame") -> None:
    for reason, rows in spells.groupby("reason", sort=False):
        print(f"{reason}:")
        for spell in rows.tail(_MAX_LISTED // 2).to_dict("records"):
            print(f"    {spell['time']:%Y-%m-%d %H:%M} UTC  {spell['animal']}")
        if len(rows) > _MAX_LISTED // 2:
            print(f"    and {len(rows) - _MAX_LISTED // 2:,} earlier, in the table of collars")


def _print_summary(scores: "HealthScores") -> None:
    from herdtag.plots.labels import format_number
    from herdtag.social.health.scoring import CAVEAT

    rises = scores.alerts
    listed = (
        rises if len(rises) <= _MAX_LISTED else rises[rises["level"] == "alert"].tail(_MAX_LISTED)
    )
    for rise in listed.to_dict("records"):
        print(
            f"{rise['time']:%Y-%m-%d %H:%M} UTC  {rise['level']}  {rise['animal']}  "
            f"(most like: {rise['suspected']})"
        )
        for reason in rise["reasons"].split("; "):
            print(f"    {reason}")
    if len(listed) < len(rises):
        print(f"The table also has {len(rises) - len(listed):,} watches and earlier alerts.")
    _print_collars(scores.collars)
    print(
        f"\n{scores.ticks.sizes['animal']:,} animals, {scores.scored_cow_days:,.1f} cow-days "
        f"scored from {', '.join(scores.sources)}"
    )
    for level, title in (("alert", "alerts"), ("watch", "watches or alerts")):
        rate = format_number(scores.per_cow_day(level), 2)
        print(f"  {scores.count(level):>7,}  {title}: {rate} a scored cow-day")
    for reason, days in scores.unscored_cow_days.items():
        if days >= _MIN_LISTED_DAYS:
            print(f"  {format_number(days, 2):>7}  cow-days not scored: {reason}")
    print(f"\n{CAVEAT}\n")
