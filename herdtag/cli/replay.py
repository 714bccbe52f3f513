"""`herdtag replay`"""

import os
import re
import textwrap
from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli import common, figures, reading
from herdtag.cli.apps import with_flags
from herdtag.errors import InputError
from herdtag.plots.formats import FigureFiles

if TYPE_CHECKING:
    from herdtag.trial.replay.result import Replay

_OVERRIDE = re.compile(r"\+*[\w.]+=.*|~[\w.]+", re.DOTALL)
_SETTINGS_ACROSS = 3
_TITLES = {
    "fixes_per_cow_day": "fixes a day",
    "cues_per_cow_day": "cues a day",
    "breaches_per_cow_day": "declared breaches a day",
    "true_breaches_per_cow_day": "true breaches a day",
    "outside_fraction": "% of time outside",
    "mah_per_day": "mAh a day",
    "battery_days": "battery, days",
    "worst_battery_days": "the worst cow's",
}


def replay(
    overrides: Annotated[
        list[str],
        typer.Argument(
            help="GPS logs or folders of them, and settings, of which fence.file is needed.",
            metavar="FILE... KEY=VALUE...",
        ),
    ],
    start: reading.FirstDay = None,
    end: reading.LastDay = None,
    utc_offset_h: reading.UtcOffset = None,
    crs: Annotated[
        str | None,
        typer.Option(help="Coordinate system of tracks in projected metres: EPSG:32613, say."),
    ] = None,
    columns: reading.Columns = None,
    timezone: reading.Timezone = None,
    day_first: reading.DayFirst = None,
    max_speed_m_per_s: reading.MaxSpeed = None,
    out: figures.FigureOut = None,
    formats: figures.Formats = None,
    width: figures.Width = None,
    caption: figures.Caption = True,
    jobs: common.Jobs = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Say what tags would have done on recorded cows: fixes, cues, breaches and battery life.

    The gaps between fixes are filled on 8 seeds, by a movement model that is fitted to the tracks
    unless you give herd=. Recorded cows cannot respond to a cue.

    Example: herdtag replay collars/ fence.file=farm.kml controller=standard,predictive
    """
    plots = FigureFiles(out, formats, width, caption)
    files = [word for word in overrides if not _OVERRIDE.fullmatch(word) or os.path.lexists(word)]
    if not files:
        raise InputError("No tracks are given. Name GPS logs, or a folder of them.")

    from herdtag.files import unused_path, write_csv
    from herdtag.readers.columns import parse_columns
    from herdtag.readers.tracks.cleaning import MAX_SPEED_M_PER_S
    from herdtag.workflows.replay import replay

    if out is not None:
        _ = plots.folder  # made before the long wait, in case it cannot be made
    result = replay(
        files,
        [word for word in overrides if word not in files],
        start=start,
        end=end,
        utc_offset_h=utc_offset_h,
        crs=crs,
        columns=parse_columns(columns or ()),
        timezone=timezone,
        day_first=day_first,
        max_speed_m_per_s=MAX_SPEED_M_PER_S if max_speed_m_per_s is None else max_speed_m_per_s,
        jobs=jobs,
        config_dir=config_dir,
        progress=True,
    )

    from herdtag.plots.labels import replace_inf_with_never
    from herdtag.plots.replay import plot_replay
    from herdtag.trial.replay.result import BIAS

    plots.draw("replay.png", lambda: plot_replay(result))
    folder = plots.folder
    tables = {
        "summary": replace_inf_with_never(result.summary),
        "animals": replace_inf_with_never(result.by_animal),
    }
    events = result.events[["setting", "animal", "time", "event", "x_m", "y_m"]]
    paths = {
        name: write_csv(unused_path(folder / f"{name}.csv"), table)
        for name, table in (tables | {"events": events.round({"x_m": 1, "y_m": 1})}).items()
    }
    paths["map"] = plots.write_plots()[0]
    if as_json:
        records = {name: common.as_records(table) for name, table in tables.items()}
        common.print_json({**records, **_describe(result), "bias": BIAS, "files": paths})
        return
    print(textwrap.fill(result.caption(), 100), end="\n\n")
    _print_tables(result)
    print(f"Any brackets hold the range over the seeds.\n{textwrap.fill(BIAS, 100)}\n")
    common.print_footer({}, paths)


def _describe(result: "Replay") -> dict[str, Any]:
    return {
        "seeds": sorted(set(result.runs["seed"].tolist())),
        "herd_is_fitted": result.fit is not None,
        "logger_sigma_m": result.error.sigma_m,
        "left_out_days": result.left_out_days,
        "warnings": [with_flags(warning) for warning in result.warnings],
    }


def _print_tables(result: "Replay") -> None:
    from herdtag.plots.labels import format_choice

    names = [format_choice(choice).replace(", ", "\n") for choice in result.settings]
    herds = result.summary.to_dict("records")
    for first in range(0, len(names), _SETTINGS_ACROSS):
        shown = slice(first, first + _SETTINGS_ACROSS)
        common.print_table(
            ["each cow", *names[shown]],
            (
                [title, *(_format_range(row, key) for row in herds[shown])]
                for key, title in _TITLES.items()
            ),
        )
        print()


def _format_range(row: dict[Any, Any], key: str) -> str:
    from herdtag.plots.labels import format_number

    scale, digits = 100 if key.endswith("_fraction") else 1, 3 if row[key] >= 1 else 2
    middle, low, high = (format_number(scale * row[key + x], digits) for x in ("", "_min", "_max"))
    return middle if low == high else f"{middle} ({low}–{high})"
