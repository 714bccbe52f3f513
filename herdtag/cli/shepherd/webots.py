"""`herdtag shepherd webots`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli import common
from herdtag.cli.apps import FAILED
from herdtag.cli.shepherd.evaluate import Policy

if TYPE_CHECKING:
    from herdtag.shepherd.settings import Drive
    from herdtag.shepherd.webots.project import Project

_EXPERIMENTAL = "Experimental: herdtag's projects have not been run in Webots itself."
_COLLECTING_SEED = 2**31  # far from the starts on which a policy is evaluated


def webots(
    folder: Annotated[
        Path,
        typer.Argument(
            help="The folder to write the project in.", metavar="DIR", show_default=False
        ),
    ],
    overrides: common.Overrides = None,
    sheep: Annotated[
        int | None, typer.Option(help="Sheep in the flock.", show_default="5", metavar="N")
    ] = None,
    policy: Policy = None,
    mode: Annotated[
        str,
        typer.Option(
            help="What to do: drive; collect, to record a teacher's actions for DAgger; or lidar, "
            "to measure detection errors.",
            metavar="NAME",
        ),
    ] = "drive",
    drives: Annotated[int, typer.Option(help="Drives, one after another.", metavar="N")] = 1,
    seed: Annotated[
        int | None,
        typer.Option(
            help="The first drive's seed.", show_default="1, or 2^31 to collect", metavar="S"
        ),
    ] = None,
    teacher: Annotated[
        str | None,
        typer.Option(
            help="The policy whose actions are collected.", show_default="sweeper", metavar="P"
        ),
    ] = None,
    start: Annotated[bool, typer.Option(help="Start Webots, if it is installed.")] = True,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Experimental: write a Webots project, and start it. It has not been run in Webots itself.

    The project has the compiled simulator's field, sheep and dog, and 6 cm of LiDAR noise. No file
    is ever replaced.

    Example: herdtag shepherd webots my-field --sheep 5 --policy sweeper
    """
    from herdtag.console import print_notice
    from herdtag.shepherd.evaluation import with_option
    from herdtag.shepherd.webots.project import RESULTS, find_webots, run_webots, write_project

    given = with_option(overrides or [], "policy", "policy", policy)
    given = with_option(with_option(given, "sheep", "sheep", sheep), "seed", "seed", seed)
    project = _build_project(_compose_drive(given, mode, config_dir), mode, drives, teacher)
    world, program = write_project(project, folder), find_webots()
    print_notice(_EXPERIMENTAL, "yellow")
    earlier = set((folder / RESULTS).glob("*"))
    status = run_webots(program, world, mode) if program and start else None
    results = sorted(set((folder / RESULTS).glob("*")) - earlier)
    if as_json:
        facts = {"experimental": True, "note": _EXPERIMENTAL, "simulated": True, "mode": mode}
        ran = {"webots": program, "started": status is not None, "status": status}
        common.print_json({**facts, "world": world, **ran, "results": results})
    else:
        common.print_footer({}, {"world": world})
        for path in results:
            common.print_footer({}, {"result": path})
    if start and not program:
        print_notice("Webots was not found. Install R2025a or set WEBOTS_HOME, and run this again.")
    if status:
        print_notice(f"Error: Webots ended with status {status}. Its messages are above.", "red")
        raise typer.Exit(FAILED)


def _compose_drive(overrides: list[str], mode: str, config_dir: Path | None) -> "Drive":
    from herdtag.errors import InputError
    from herdtag.shepherd.evaluation import compose_drive
    from herdtag.shepherd.webots.project import COLLECT
    from herdtag.study.overrides import split_override

    keys = {split_override(text)[0] for text in overrides}
    if "simulator" in keys:
        raise InputError("simulator= does not apply, since this is for Webots. Drop it.")
    if mode == COLLECT and "seed" not in keys:
        overrides = [*overrides, f"seed={_COLLECTING_SEED}"]
    return compose_drive(overrides, config_dir)


def _build_project(drive: "Drive", mode: str, drives: int, teacher: str | None) -> "Project":
    """Build the project. Frames are spaced as a learnt policy's are, or else as `train` does."""
    from herdtag.errors import InputError
    from herdtag.shepherd.webots.project import COLLECT, Project
    from herdtag.shepherd.world import load_learnt_policy

    timing = load_learnt_policy(drive) or Project
    project = Project(
        drive=drive,
        mode=mode,
        drives=drives,
        teacher=teacher or Project.teacher,
        frames=timing.frames,
        every_steps=timing.every_steps,
    )
    if teacher and mode != COLLECT:
        raise InputError("--teacher applies only with --mode collect. Add that, or drop it.")
    return project
