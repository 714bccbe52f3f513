"""`herdtag calibrate gps`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli import figures
from herdtag.cli.common import AsJson, print_footer, print_json, print_table
from herdtag.cli.reading import Columns, Credit, DayFirst, Timezone
from herdtag.plots.formats import FigureFiles

if TYPE_CHECKING:
    from herdtag.trial.gps.fit import GpsFit


def gps(
    files: Annotated[
        list[Path],
        typer.Argument(help="Logs of a receiver at rest, or tables of errors (dx, dy) in metres."),
    ],
    select: Annotated[
        list[str] | None,
        typer.Option(help="Use only these stations or loggers, as in '*O'.", metavar="PATTERN"),
    ] = None,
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
    """Fit the GPS model to measured errors, and write a file that gps=PATH takes.

    Give logs at both short and long intervals to measure what sleep costs.

    Example: herdtag calibrate gps every-1s.csv every-60s.csv --out my-tag
    """
    from herdtag.files import unused_input_path
    from herdtag.readers.columns import parse_columns
    from herdtag.trial.gps import calibrate_gps

    plots = FigureFiles(out, formats, width, caption)
    fit = calibrate_gps(
        files,
        select=select or (),
        columns=parse_columns(columns or ()),
        timezone=timezone,
        day_first=day_first,
    )

    from herdtag.plots.gps import plot_gps_fit

    preset = fit.save(unused_input_path(plots.folder / "gps.yaml"), credit)
    plots.draw(f"{preset.stem}.png", lambda: plot_gps_fit(fit))
    (plot,) = plots.write_plots()
    if as_json:
        print_json(
            {
                "fitted": fit.fitted,
                "assumed": fit.assumed,
                "comparison": fit.comparison.to_dict("index"),
                "dropped": fit.dropped,
                "warnings": fit.warnings,
                "preset": preset,
                "plot": plot,
            }
        )
        return
    _print_fit(fit)
    print()
    print_footer({}, {"preset": preset, "plot": plot})
    print(f"Use it: herdtag sim gps={preset}")


def _print_fit(fit: "GpsFit") -> None:
    used = fit.comparison["fixes"].sum()
    reasons = "".join(f"; {reason}: {count:,}" for reason, count in fit.dropped.items())
    print(f"Used {used:,} of {used + sum(fit.dropped.values()):,} rows{reasons}.\n")
    print_table(
        ["", "fixes", "median: data", "model", "95%: data", "model", "99%: data", "model"],
        (
            [name, f"{fixes:,}", *(f"{error_m:.2f} m" for error_m in errors_m)]
            for name, fixes, *errors_m in fit.comparison.itertuples()
        ),
    )
    print()
    for status, values in {"fitted": fit.fitted, "assumed": fit.assumed}.items():
        for key, value in values.items():
            print(f"gps.{key:<13} {value:>6g}  {status}")
    print("Outliers and reported accuracy keep their assumed defaults.")
