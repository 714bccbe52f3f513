"""`herdtag sim`"""

from typing import Annotated

import typer

from herdtag.cli.common import AsJson, ConfigDir, Out, Overrides, print_json


def sim(
    overrides: Overrides = None,
    response: Annotated[
        str | None,
        typer.Option(
            help="The cows' response to cues: none, naive, trained, a preset of yours, or all.",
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
        bool, typer.Option("--plot", help="Draw tracks, cues and breaches. --out implies it.")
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
    if drawing:
        from herdtag.plots import plot_tracks
        from herdtag.plots.style import to_png

        png = to_png(plot_tracks(list(results.values())))
        picture = write_atomically(unused_path(output_folder(out) / "tracks.png"), png)

    if as_json:
        print_json({name: result.outcomes for name, result in results.items()})
    else:
        print("\n\n".join(result.report() for result in results.values()), flush=True)
    for name, result in results.items():
        for warning in result.warnings:
            is_general = all(warning in other.warnings for other in results.values())
            warn("" if is_general else f"{name}: ", warning)
    if drawing:
        print_notice(f"Plot: {picture}")
