"""`herdtag fit`"""

from pathlib import Path
from typing import Annotated

import typer

from herdtag.cli import figures
from herdtag.cli.apps import with_flags
from herdtag.cli.common import AsJson, print_footer, print_json
from herdtag.cli.reading import Columns, DayFirst, Timezone
from herdtag.plots.formats import FigureFiles


def fit(
    file: Annotated[Path, typer.Argument(help="One row a burst: animal, time, sham, turned.")],
    shape: Annotated[
        str | None,
        typer.Option(
            help="flat, exponential, learning, recovery or smooth.",
            show_default="the simplest that is not clearly beaten",
        ),
    ] = None,
    covariates: Annotated[
        list[str] | None,
        typer.Option(
            "--covariate",
            metavar="NAME,...",
            help="Columns that may change the response, such as breed,age.",
        ),
    ] = None,
    p_chance: Annotated[
        float | None,
        typer.Option(
            help="Chance that a tag sees a turn when the cow did not respond.",
            show_default="from the shams",
        ),
    ] = None,
    p_detect: Annotated[float, typer.Option(help="Share of responses that the tag sees.")] = 1.0,
    columns: Columns = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    out: figures.FigureOut = None,
    formats: figures.Formats = None,
    width: figures.Width = None,
    caption: figures.Caption = True,
    as_json: AsJson = False,
) -> None:
    """Fit the response curve to a trial's log, draw it, and write it for sim and sweep.

    For other headers, give --column with a role: animal, time, turned, sham, n, episode, herd or
    group.

    Example: herdtag fit trial.csv --out fit && herdtag sim response=fit/response.yaml
    """
    from herdtag.errors import warn
    from herdtag.files import unused_input_path
    from herdtag.readers.columns import parse_columns
    from herdtag.trial.response import fitting

    plots = FigureFiles(out, formats, width, caption)
    result = fitting.fit(
        file,
        shape=shape,
        covariates=",".join(covariates or ()),
        p_chance=p_chance,
        p_detect=p_detect,
        columns=parse_columns(columns or ()),
        timezone=timezone,
        day_first=day_first,
    )
    for each in (result, *result.groups.values()):
        each.warnings = [with_flags(warning) for warning in each.warnings]  # for the YAML and JSON

    from herdtag.plots.fits import plot_fit

    plots.draw("fit.png", lambda: plot_fit(result))
    folder = plots.folder
    curves = {"response": (result, "response.yaml")}
    for number, (name, group) in enumerate(result.groups.items(), 1):
        curves[f"response of {name}"] = group, f"group-{number}.yaml"
    paths = {
        kind: each.save(unused_input_path(folder / name))
        for kind, (each, name) in curves.items()
        if each.has_response
    }
    paths["plot"] = plots.write_plots()[0]

    if as_json:
        print_json({**result.as_dict(), **dict.fromkeys(curves), **paths})
    else:
        print(f"{result.report()}\n")
        print_footer({}, paths)
    for warning in result.warnings:
        warn(warning)
    for kind, (_, name) in curves.items():
        if kind not in paths and (folder / name).exists():
            warn(f"{folder / name} holds an earlier result, and is kept. It is not this log's.")
    for name, group in result.groups.items():
        for warning in group.warnings:
            warn(f"Group {name}: {warning}")
