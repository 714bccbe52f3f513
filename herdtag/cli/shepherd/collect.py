"""`herdtag shepherd collect`"""

from typing import Annotated

import typer

from herdtag.cli import common
from herdtag.words import counted


def collect(
    overrides: common.Overrides = None,
    teacher: Annotated[
        str | None,
        typer.Option(
            help="The policy that labels the frames: strombom, sequential or sweeper.",
            show_default="sweeper",
            metavar="P",
        ),
    ] = None,
    driver: Annotated[
        str | None,
        typer.Option(
            help="For DAgger, the policy that drives: bc, rl or an .npz file.", metavar="P"
        ),
    ] = None,
    drives: Annotated[int, typer.Option(help="Drives to record.", metavar="N")] = 500,
    flock: Annotated[
        str | None,
        typer.Option(help="Flock sizes, as 5 or 1-10.", show_default="1-10", metavar="SIZES"),
    ] = None,
    every: Annotated[
        int | None,
        typer.Option(
            help="Steps of 0.1 s from one frame to the next.", show_default="4", metavar="N"
        ),
    ] = None,
    frames: Annotated[
        int | None, typer.Option(help="Frames stacked as one input.", show_default="4", metavar="N")
    ] = None,
    simulator: Annotated[
        str, typer.Option(help="The simulator: compiled or mujoco.", metavar="S")
    ] = "compiled",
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
    from herdtag.shepherd.evaluation import parse_flock_sizes, with_option
    from herdtag.shepherd.learning.collect import collect_demonstrations

    given = with_option(overrides or [], "teacher", "teacher", teacher)
    given = with_option(given, "every", "every_steps", every)
    given = with_option(given, "frames", "frames", frames)
    if flock is not None:
        sizes = parse_flock_sizes(flock)
        if len(sizes) <= sizes[-1] - sizes[0]:
            raise InputError(f"--flock {flock} has gaps. Give one size, or a range as 1-10.")
        given = with_option(given, "flock", "fewest_sheep", sizes[0])
        given = with_option(given, "flock", "most_sheep", sizes[-1])
    demos = collect_demonstrations(
        given,
        drives=drives,
        driver=driver,
        simulator=simulator,
        jobs=jobs,
        config_dir=config_dir,
    )
    path = demos.save(unused_input_path(output_folder(out) / "demonstrations.npz"))
    counts = {"drives": drives, "samples": len(demos.actions)}
    if as_json:
        stacking = {"frames": demos.frames, "every_steps": demos.every_steps}
        common.print_json({"simulated": True, **counts, **stacking, **demos.made, "file": path})
        return
    print(
        f"{counted(counts['samples'], 'frame')} labelled by {demos.made['teacher']}, from "
        f"{counted(counts['drives'], 'simulated drive')} of {demos.made['driver']}. "
        f"{demos.made['success']:.0%} penned the flock."
    )
    common.print_footer({}, {"file": path})
