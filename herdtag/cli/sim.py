"""`herdtag sim`"""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli.common import AsJson, ConfigDir, Out, Overrides, print_json

if TYPE_CHECKING:
    from herdtag.sim import SimResult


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
            "flat. --out implies it.",
        ),
    ] = False,
    out: Out = None,
    config_dir: ConfigDir = None,
    as_json: AsJson = False,
) -> None:
    """Simulate one herd under each response model, and report.

    Example: herdtag sim --response trained --cows 5 --days 0.5 controller.warning_m=15 --plot
    """
    from herdtag.console import print_notice
    from herdtag.errors import warn
    from herdtag.files import output_folder, unused_path, write_atomically
    from herdtag.tasks.fence import compare_responses

    flags = {"response": response, "cows": cows, "days": days, "pull": pull, "seed": seed}
    typed = [f"{key}={value}" for key, value in flags.items() if value is not None]
    drawing = plot or out is not None
    results = compare_responses([*typed, *(overrides or ())], config_dir, record=drawing)
    pictures = []
    if drawing:
        drawn, folder = _draw(list(results.values())), output_folder(out)
        pictures = [write_atomically(unused_path(folder / name), drawn[name]) for name in drawn]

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


def _draw(results: "list[SimResult]") -> dict[str, bytes]:
    from herdtag.plots import plot_tracks, season
    from herdtag.plots.style import to_png

    pictures = {"tracks.png": to_png(plot_tracks(results))}
    flat, harvest = (
        max(result.outcomes[name] for result in results)
        for name in ("flat_fraction", "panel_mah_per_day")
    )
    if season.should_plot_charge(len(results[0].charge_by_day), flat, harvest):
        pictures[season.PLOT_NAME] = to_png(season.plot_charge(results))
    return pictures


def _as_json(outcomes: dict[str, float]) -> dict[str, float | str | None]:
    return {
        name: "never" if value == math.inf else None if math.isnan(value) else value
        for name, value in outcomes.items()
    }
