"""`herdtag sim`"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli import figures
from herdtag.cli.common import AsJson, ConfigDir, Overrides, print_json
from herdtag.plots.formats import FigureFiles

if TYPE_CHECKING:
    import pandas as pd

    from herdtag.sim import Scenario, SimResult


def sim(
    overrides: Overrides = None,
    response: Annotated[
        str | None,
        typer.Option(
            help="The cows' response to cues: a fit's file, a preset of yours, none, or the "
            "invented naive, trained, learning or recovery. all runs none, naive and trained.",
            show_default="all",
        ),
    ] = None,
    cows: Annotated[
        str | None, typer.Option(help="Herd size.", show_default="20", metavar="N")
    ] = None,
    days: Annotated[
        str | None,
        typer.Option(help="Length of the run, in days.", show_default="1.0", metavar="D"),
    ] = None,
    pull: Annotated[
        str | None,
        typer.Option(
            help="How strongly cows are drawn out of the paddock, 0 to 1.",
            show_default="0.15",
            metavar="P",
        ),
    ] = None,
    seed: Annotated[
        str | None,
        typer.Option(
            help="Random seed: the same one repeats a run.", show_default="1", metavar="N"
        ),
    ] = None,
    plot: Annotated[
        bool,
        typer.Option(
            "--plot",
            help="Draw tracks, cues and breaches, and the charge of tags that have a panel or run "
            "flat. On a farm, also map grazing pressure and list the moves. --out implies it.",
        ),
    ] = False,
    animate: Annotated[
        bool,
        typer.Option(
            "--animate",
            help="Also draw a GIF of the last response's run on land or a grazing plan.",
        ),
    ] = False,
    out: figures.FigureOut = None,
    formats: figures.Formats = None,
    width: figures.Width = None,
    caption: figures.Caption = True,
    config_dir: ConfigDir = None,
    as_json: AsJson = False,
) -> None:
    """Simulate one herd under each response model, and report.

    Example: herdtag sim --response trained --cows 5 --days 0.5 controller.warning_m=15 --plot
    """
    from herdtag.console import print_notice
    from herdtag.errors import warn
    from herdtag.files import unused_path, write_csv
    from herdtag.tasks.fence import compare_responses

    plots = FigureFiles(out, formats, width, caption)
    flags = {"response": response, "cows": cows, "days": days, "pull": pull, "seed": seed}
    typed = [f"{key}={value}" for key, value in flags.items() if value is not None]
    drawing = plot or animate or out is not None or not plots.is_default
    check = _need_farm if animate else None
    results = compare_responses(
        [*typed, *(overrides or ())], config_dir, record=drawing, check=check
    )
    pictures, tables = [], []
    if drawing:
        _draw(plots, list(results.values()), animate)
        pictures, folder = plots.write(), plots.folder
        tables = [write_csv(unused_path(folder / name), rows) for name, rows in _tabulate(results)]

    if as_json:
        print_json({name: _as_json(result.outcomes) for name, result in results.items()})
    else:
        print("\n\n".join(result.report() for result in results.values()), flush=True)
    for name, result in results.items():
        for warning in result.warnings:
            is_general = all(warning in other.warnings for other in results.values())
            warn("" if is_general else f"{name}: ", warning)
    for picture in pictures:
        print_notice(f"Plot: {picture}")
    for table in tables:
        print_notice(f"Table: {table}")


def _need_farm(scenario: "Scenario") -> None:
    from herdtag.errors import InputError

    if not scenario.has_farm:
        raise InputError("--animate needs land or a grazing plan. Add grazing=strips, say.")


def _draw(files: FigureFiles, results: "list[SimResult]", animate: bool) -> None:
    from herdtag import plots
    from herdtag.console import print_notice
    from herdtag.plots import season

    if _has_tracks(results[0]):
        files.draw("tracks.png", lambda: plots.plot_tracks(results))
    else:
        print_notice("Tracks are left out, since the run has too many cow-days to keep them.")
    if land := results[0].land:
        files.draw("pressure.png", lambda: plots.plot_grazing_pressure(results))
        if len(land.moves) > 1:
            files.draw("moves.png", lambda: plots.plot_moves(results))
    if animate:
        files.add("rotation.gif", plots.animate_rotation(results[-1]))
    flat, harvest = (
        max(result.outcomes[name] for result in results)
        for name in ("flat_fraction", "panel_mah_per_day")
    )
    if season.should_plot_charge(len(results[0].charge_by_day), flat, harvest):
        files.draw(season.PLOT_NAME, lambda: season.plot_charge(results))


def _has_tracks(result: "SimResult") -> bool:
    from herdtag.errors import InputError

    try:
        return not result.tracks.empty
    except InputError:
        return False


def _tabulate(results: "dict[str, SimResult]") -> "Iterator[tuple[str, pd.DataFrame]]":
    """Yield the tables of runs on land by their file names, with one response after another."""
    import pandas as pd

    if lands := {name: result.land for name, result in results.items() if result.land}:
        for table in ("moves", "stretches"):
            parts = {name: getattr(land, table) for name, land in lands.items()}
            rows = pd.concat(parts, names=["response"]).reset_index()
            yield f"{table}.csv", rows.round(dict.fromkeys(rows.select_dtypes("float"), 3))


def _as_json(outcomes: dict[str, float]) -> dict[str, float | str | None]:
    return {
        name: "never" if value == math.inf else None if math.isnan(value) else value
        for name, value in outcomes.items()
    }
