"""`herdtag shepherd collect`"""

from typing import Annotated

import typer

from herdtag.cli import common
from herdtag.words import counted


def collect(
    overrides: common.Overrides = None,
    teacher: Annotated[
        str | None,
        typer.Option(help="strombom, sequential or sweeper.", show_default="sweeper", metavar="P"),
    ] = None,
    driver: Annotated[
        str | None,
        typer.Option(help="For DAgger: bc, rl or an .npz file, to drive meanwhile.", metavar="P"),
    ] = None,
    drives: Annotated[int, typer.Option(help="Drives to record.", metavar="N")] = 500,
    flock: Annotated[
        str | None,
        typer.Option(help="Flock sizes, as 5 or 1-10.", show_default="1-10", metavar="SIZES"),
    ] = None,
    every: Annotated[
        int | None, typer.Option(help="Keep one step in so many.", show_default="4", metavar="N")
    ] = None,
    frames: Annotated[
        int | None, typer.Option(help="Frames in a stack.", show_default="4", metavar="N")
    ] = None,
    simulator: Annotated[str, typer.Option(help="compiled or mujoco.", metavar="S")] = "compiled",
    out: common.Out = None,
    jobs: common.Jobs = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Record what a dog observes through LiDAR and tracker, and what a teacher would do.

    `herdtag shepherd train bc --demos FILE` clones it. `herdtag keys --task training` lists the
    settings.

    Example: herdtag shepherd collect --teacher strombom --drives 200 --flock 1-6
    """
    from herdtag.errors import InputError
    from herdtag.files import output_folder, unused_input_path
    from herdtag.shepherd.evaluation import flock_sizes, with_option
    from herdtag.shepherd.learning.collect import collect_demonstrations

    typed = with_option(overrides or [], "--teacher", "teacher", teacher)
    typed = with_option(typed, "--every", "every_steps", every)
    typed = with_option(typed, "--frames", "frames", frames)
    if flock is not None:
        sizes = flock_sizes(flock)
        if len(sizes) <= sizes[-1] - sizes[0]:
            raise InputError(f"--flock {flock} has gaps. Give one size, or a range as 1-10.")
        typed = with_option(typed, "--flock", "fewest_sheep", sizes[0])
        typed = with_option(typed, "--flock", "most_sheep", sizes[-1])
    shown = collect_demonstrations(
        typed,
        drives=drives,
        driver=driver,
        simulator=simulator,
        jobs=jobs,
        config_dir=config_dir,
    )
    path = shown.save(unused_input_path(output_folder(out) / "demonstrations.npz"))
    counts = {"drives": drives, "samples": len(shown.actions)}
    if as_json:
        stacking = {"frames": shown.frames, "every_steps": shown.every_steps}
        common.print_json({"simulated": True, **counts, **stacking, **shown.made, "file": path})
        return
    print(
        f"{counted(counts['samples'], 'frame')} labelled by {shown.made['teacher']}, from "
        f"{counted(counts['drives'], 'simulated drive')} of {shown.made['driver']}. "
        f"{shown.made['success']:.0%} penned the flock."
    )
    common.print_footer({}, {"file": path})
