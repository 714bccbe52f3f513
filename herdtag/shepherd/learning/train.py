"""From overrides to learnt policies: what `herdtag shepherd train` runs."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from herdtag.errors import InputError, Option, did_you_mean
from herdtag.extras import need_extra
from herdtag.files import output_folder, write_atomically, write_csv
from herdtag.shepherd.learning.config import Training, read_training_settings
from herdtag.shepherd.learning.demonstrations import Demonstrations
from herdtag.shepherd.learning.policy import LearntPolicy, load_policy
from herdtag.shepherd.learning.settings import BC, DAGGER, TRAINERS
from herdtag.study.request import as_overrides
from herdtag.study.runner import count_workers

EVOLVE, ALL = "evolve", "all"
GOALS = (*TRAINERS, EVOLVE, ALL)


class TrainingPlan(NamedTuple):
    """A training whose settings and files have been checked."""

    settings: Training
    trainers: tuple[str, ...]
    evolves: bool
    start: LearntPolicy | None
    given: list[Demonstrations]


class Trained(NamedTuple):
    """What a training made. A table is None if its trainers did not run."""

    paths: dict[str, Path]
    """Each policy by its name, and the tables and plots of the curves."""
    learning: pd.DataFrame | None
    evolution: pd.DataFrame | None


def train_shepherd(
    goal: str = ALL,
    overrides: str | Iterable[str] = (),
    *,
    out: str | Path | None = None,
    start: str | Path | None = None,
    demos: Sequence[str | Path] = (),
    jobs: int | None = None,
    config_dir: str | Path | None = None,
) -> Trained:
    """Train the dog's learnt policies, or evolve the game's player.

    Parameters
    ----------
    goal
        `bc`, `dagger` or `rl`, each of which runs after those before it; `evolve`; or `all`.
    overrides
        Settings such as `rl.rounds=60`. `herdtag keys --task training` lists them.
    out
        The output folder. Give the same one to resume. By default a new one under `outputs`.
    start
        A policy (`bc`, `rl` or an `.npz` file) to go on from. Only the goal's own trainer then
        runs.
    demos
        Files of demonstrations. They replace the teacher's own drives, unless `bc.drives` is set.
    jobs
        Cores to use. By default all. It changes no result.
    config_dir
        A folder of your own presets.

    Returns
    -------
    Trained
        The files written, and the learning curves as tables.
    """
    plan = plan_training(goal, as_overrides(overrides), start, demos, config_dir)
    workers = count_workers(jobs)
    return run_training(plan, output_folder(out), workers)


def plan_training(
    goal: str,
    overrides: list[str],
    start: str | Path | None,
    demos: Sequence[str | Path],
    config_dir: str | Path | None,
) -> TrainingPlan:
    """Check a training, and read its files, before anything runs."""
    if goal not in GOALS:
        raise InputError(f"There is no trainer {goal!r}. {did_you_mean(goal, GOALS)}")
    trainers = _select_trainers(goal, is_started=start is not None)
    if demos and not {BC, DAGGER} & set(trainers):
        raise InputError(
            "Only bc and dagger learn from demonstrations.", cure=("Drop ", Option("demos"), ".")
        )
    policy = None if start is None else load_policy(start)
    given = [Demonstrations.load(path) for path in demos]
    sources: dict[str, LearntPolicy | Demonstrations] = {str(start): policy} if policy else {}
    sources |= dict(zip(map(str, demos), given, strict=True))
    defaults = ["bc.drives=0"] if given else []
    settings = read_training_settings(overrides, config_dir, sources, defaults)
    if BC in trainers and not (given or settings.bc.drives):
        raise InputError(
            "With bc.drives=0 there is nothing to clone.",
            cure=("Give files of demonstrations with ", Option("demos"), "."),
        )
    if not settings.dagger.rounds:
        if goal == DAGGER:
            raise InputError("With dagger.rounds=0 there is nothing to do. Raise it.")
        trainers = tuple(name for name in trainers if name != DAGGER)
    if goal in (EVOLVE, ALL) and settings.evolve.course:
        from herdtag.shepherd.game.course_file import load_course  # imports SciPy

        load_course(settings.evolve.course)
    if trainers:
        need_extra("learn", "Training bc, dagger or rl")
    given = [
        dataclasses.replace(each.narrowed(settings.width), frames=settings.frames) for each in given
    ]
    return TrainingPlan(settings, trainers, goal in (EVOLVE, ALL), policy, given)


def run_training(plan: TrainingPlan, folder: Path, jobs: int) -> Trained:
    """Train, or go on from the checkpoints in the folder, and draw the curves."""
    from herdtag.plots.style import to_png  # these are slow to import, and checking needs none
    from herdtag.shepherd.game.evolving.trainer import NETWORK, evolve
    from herdtag.shepherd.plots.training import plot_evolution, plot_learning

    settings, trainers, evolves, start, given = plan
    paths = {name: folder / f"{name}.npz" for name in trainers}
    learning = evolution = None
    if trainers:
        from herdtag.shepherd.learning.pipeline import run_trainers  # evolving needs no PyTorch

        learning = run_trainers(settings, trainers, folder, jobs, start, given)
        paths["curves"] = write_csv(folder / f"{trainers[-1]}-curves.csv", learning)
        png = to_png(plot_learning(learning))
        paths["plot"] = write_atomically(paths["curves"].with_suffix(".png"), png)
    if evolves:
        try:
            evolution = evolve(settings.evolve, folder, settings.seed, jobs)
        except InputError as error:
            raise InputError(error.message.reworded(_rename_folder)) from error.__cause__
        paths["evolved"] = folder / NETWORK
        paths["evolved_curves"] = write_csv(folder / "evolved-curves.csv", evolution)
        png = to_png(plot_evolution(evolution))
        paths["evolved_plot"] = write_atomically(folder / "evolved-curves.png", png)
    return Trained(paths, learning, evolution)


def _rename_folder(option: Option) -> Option:
    """What `evolve` calls `folder` is `out` here."""
    return Option("out") if option.name == "folder" else option


def _select_trainers(goal: str, *, is_started: bool) -> tuple[str, ...]:
    if is_started:
        if goal not in TRAINERS[1:]:
            raise InputError(
                Option("start"), " goes with the trainers dagger and rl. Name one, or drop it."
            )
        return (goal,)
    if goal in TRAINERS:
        return TRAINERS[: TRAINERS.index(goal) + 1]
    return TRAINERS if goal == ALL else ()
