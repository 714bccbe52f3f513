"""`herdtag calibrate herd`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli import figures
from herdtag.cli.apps import with_flags
from herdtag.cli.calibrate.estimates import null_missing, print_estimates
from herdtag.cli.common import AsJson, print_footer, print_json, print_table
from herdtag.cli.reading import Columns, Credit, DayFirst, FirstDay, LastDay, Timezone, UtcOffset
from herdtag.plots.formats import FigureFiles

if TYPE_CHECKING:
    from herdtag.trial.herd.fit import HerdFit

_HEADINGS = {
    "daily_km": "km a day",
    "step_50_m": "median step, m",
    "step_90_m": "90%",
    "step_99_m": "99%",
}


def herd(
    files: Annotated[list[Path], typer.Argument(help="Files or folders of tracks.")],
    start: FirstDay = None,
    end: LastDay = None,
    hold_out: Annotated[
        list[str] | None,
        typer.Option(help="An animal to compare with, not fit: its id, or a part.", metavar="ID"),
    ] = None,
    utc_offset_h: UtcOffset = None,
    credit: Credit = "",
    columns: Columns = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    out: figures.FigureOut = None,
    formats: figures.Formats = None,
    width: figures.Width = None,
    caption: figures.Caption = True,
    as_json: AsJson = False,
) -> None:
    """Fit speeds, time budget and daily rhythm to tracks, and write a file that herd=PATH takes.

    Example: herdtag calibrate herd collars/ --start 2024-05-01 --hold-out cow7 --out my-herd
    """
    from herdtag.files import unused_input_path
    from herdtag.readers.columns import parse_columns
    from herdtag.trial.herd import calibrate_herd

    plots = FigureFiles(out, formats, width, caption)
    fit = calibrate_herd(
        files,
        start=start,
        end=end,
        hold_out=hold_out or (),
        utc_offset_h=utc_offset_h,
        columns=parse_columns(columns or ()),
        timezone=timezone,
        day_first=day_first,
        progress=True,
    )

    from herdtag.plots.herd import plot_herd_fit

    preset = fit.save(unused_input_path(plots.folder / "herd.yaml"), credit)
    plots.draw(f"{preset.stem}.png", lambda: plot_herd_fit(fit))
    (plot,) = plots.write_plots()
    if as_json:
        print_json({**_to_json(fit), "preset": preset, "plot": plot})
        return
    _print_fit(fit)
    print()
    print_footer({}, {"preset": preset, "plot": plot})
    print(f"Use it: herdtag sim herd={preset}")


def _to_json(fit: "HerdFit") -> dict[str, Any]:
    estimates, comparison = null_missing(fit.estimates), null_missing(fit.comparison)
    return {
        "parameters": estimates.to_dict("index"),
        "hours_per_day": fit.hours_per_day,
        "walked_km_per_day": fit.walked_km_per_day,
        "comparison": {name: row.unstack().to_dict("index") for name, row in comparison.iterrows()},
        "held_out": sorted(fit.held_out),
        "utc_offset_h": fit.utc_offset_h,
        "misfit": fit.misfit,
        "warnings": [with_flags(warning) for warning in fit.warnings],
    }


def _print_fit(fit: "HerdFit") -> None:
    print(fit.source_text(), end="\n\n")
    print_estimates(fit.estimates)
    budget = ", ".join(f"{mode}s {hours:.1f} h" for mode, hours in fit.hours_per_day.items())
    print(f"\nThe model's cow {budget} and covers {fit.walked_km_per_day:.1f} km a day.")
    print("As loggers would record the cow, with corners cut and GPS error added (data / model):\n")
    print_table(
        ["", *_HEADINGS.values()],
        (
            [str(name), *(_format_pair(*row[measure]) for measure in _HEADINGS)]
            for name, row in fit.comparison.iterrows()
        ),
    )


def _format_pair(data: float, model: float) -> str:
    decimals = 0 if max(data, model) >= 100 else 1
    return "" if math.isnan(data) else f"{data:.{decimals}f} / {model:.{decimals}f}"
