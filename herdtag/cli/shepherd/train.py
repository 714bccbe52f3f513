"""`herdtag shepherd train`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli import common
from herdtag.files import noting_how_to_resume

if TYPE_CHECKING:
    from herdtag.shepherd.learning.train import Trained


def train(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            help="bc, dagger, rl, evolve or all (the default); then KEY=VALUE settings.",
            metavar="TRAINER | KEY=VALUE",
            show_default=False,
        ),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from", help="The policy to go on from: bc, rl or an .npz file.", metavar="P"
        ),
    ] = None,
    demos: Annotated[
        list[Path] | None,
        typer.Option(help="Learn from this file of `collect`. May be repeated.", metavar="FILE"),
    ] = None,
    out: common.Out = None,
    jobs: common.Jobs = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Clone a teacher (bc), run DAgger on it, fine-tune that by PPO (rl), or evolve a game player.

    Each of the first three follows those before it, unless --from gives its start. With no
    arguments it remakes the shipped policies. Give the same --out to resume.
    `herdtag keys --task training` lists the settings.

    Example: herdtag shepherd train rl --from bc rl.rounds=60 --out outputs/my-dog
    """
    from herdtag.files import output_folder
    from herdtag.shepherd.learning.train import ALL, plan_training, run_training
    from herdtag.study.runner import count_workers

    overrides = list(words or [])
    is_named = overrides and not {"=", "~"} & set(overrides[0])
    goal = overrides.pop(0) if is_named else ALL
    plan = plan_training(goal, overrides, start, demos or [], config_dir)
    workers, folder = count_workers(jobs), output_folder(out)
    with noting_how_to_resume(folder, "The last checkpoint is kept"):
        trained = run_training(plan, folder, workers)
    scores = _get_validation_scores(trained)
    if as_json:
        common.print_json({"simulated": True, "validation": scores, **trained.paths})
        return
    if scores:
        print(f"\nOn {plan.settings.validation_drives:,} simulated validation drives:\n")
        common.print_table(
            ("policy", "success", "time (s)"),
            ((n, f"{r['success']:.1%}", f"{r['time_s']:.0f}") for n, r in scores.items()),
        )
        print("\nFor unseen starts, with intervals: herdtag shepherd eval --policy FILE\n")
    titles = {
        f"policy {name}" if path.suffix == ".npz" else name.replace("_", " "): path
        for name, path in trained.paths.items()
    }
    common.print_footer({}, titles)


def _get_validation_scores(trained: "Trained") -> dict[str, dict[str, Any]]:
    """Return the teacher's validation score, and each trainer's last."""
    scores = {}
    for row in [] if trained.learning is None else trained.learning.to_dict("records"):
        for name, prefix in ((row["teacher"], "teacher_"), (row["trainer"], "")):
            scores[name] = {key: row[prefix + key] for key in ("success", "time_s")}
    return scores
