"""`herdtag shepherd watch`"""

from typing import Annotated

import typer

from herdtag.cli import common
from herdtag.cli.shepherd.evaluate import Policy, Simulator


def watch(
    overrides: common.Overrides = None,
    policy: Policy = None,
    flock: Annotated[
        int | None, typer.Option(help="Sheep in the flock.", show_default="5", metavar="N")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(help="The start's seed, as in `eval`.", show_default="1", metavar="S"),
    ] = None,
    simulator: Simulator = None,
    speed: Annotated[
        float, typer.Option(help="How many times faster than real time.", metavar="X")
    ] = 6,
    width_px: Annotated[
        int, typer.Option("--width", help="The picture's width, in pixels.", metavar="N")
    ] = 512,
    out: common.Out = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Write a GIF of one simulated drive: the rays, the dog's tracks and the true sheep.

    Example: herdtag shepherd watch --policy strombom --flock 8 --seed 3
    """
    from herdtag.files import folder_and_name, output_folder, unused_path, write_atomically
    from herdtag.shepherd.evaluation import compose_drive, with_option, with_simulator
    from herdtag.shepherd.review.recording import record_drive

    given = with_option(with_simulator(overrides, simulator), "policy", "policy", policy)
    given = with_option(given, "flock", "sheep", flock)
    drive = compose_drive(with_option(given, "seed", "seed", seed), config_dir)
    folder, name = folder_and_name(out, "drive.gif")
    recording = record_drive(drive)

    from herdtag.shepherd.plots.animation import animate_drive

    gif = animate_drive(recording, speed=speed, width_px=width_px)
    path = write_atomically(unused_path(output_folder(folder) / name), gif)
    penned, time_s = int(recording.is_penned[-1].sum()), recording.time_s
    if as_json:
        facts = {"simulated": True, "simulator": drive.simulator}
        asked = {"policy": drive.policy, "sheep": drive.sheep, "seed": drive.seed}
        ended = {"success": penned == drive.sheep, "penned": penned, "time_s": time_s}
        common.print_json({**facts, **asked, **ended, "animation": path})
        return
    print(f"{drive.policy} penned {penned} of {drive.sheep} simulated sheep in {time_s:g} s.")
    common.print_footer({}, {"film": path})
