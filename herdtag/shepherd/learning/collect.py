"""Record demonstrations in either simulator: what `herdtag shepherd collect` runs."""

import dataclasses
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np

from herdtag.console import progress_bar
from herdtag.errors import InputError, Option
from herdtag.shepherd.agent import POLICIES
from herdtag.shepherd.dog import Dog
from herdtag.shepherd.learning import rollouts
from herdtag.shepherd.learning.config import read_training_settings
from herdtag.shepherd.learning.demonstrations import Demonstrations
from herdtag.shepherd.learning.network import Floats
from herdtag.shepherd.learning.policy import LearntPolicy, PolicyRunner, load_policy
from herdtag.shepherd.learning.randomisation import draw_drive
from herdtag.shepherd.learning.settings import LearningSettings
from herdtag.shepherd.physics.driving import demonstrate, need_mujoco
from herdtag.shepherd.settings import COMPILED, MUJOCO, Drive
from herdtag.study.request import as_overrides
from herdtag.study.runner import count_workers

_MAX_DRIVES = 50_000


def collect_demonstrations(
    overrides: str | Iterable[str] = (),
    *,
    drives: int = 500,
    driver: str | Path | None = None,
    simulator: str = COMPILED,
    jobs: int | None = None,
    config_dir: str | Path | None = None,
) -> Demonstrations:
    """Record observations and the teacher's actions, for behaviour cloning or DAgger.

    Parameters
    ----------
    overrides
        Settings such as `teacher=strombom`. `herdtag keys --task training` lists them. Unlike
        a training, it varies the sheep and robot only if you give `randomise=default`.
    drives
        How many drives to record.
    driver
        For DAgger, a learnt policy (`bc`, `rl` or an `.npz` file) that drives while the teacher
        labels. By default the teacher drives.
    simulator
        `compiled` or `mujoco`.
    jobs
        Cores to use. By default all. It changes no result.
    config_dir
        A folder of your own presets.

    Returns
    -------
    Demonstrations
        The frames of every drive, with how they were made in `made`.

    Examples
    --------
    >>> demos = collect_demonstrations("teacher=strombom frames=2 time_limit_s=4", drives=3)
    >>> demos.stacked().shape, demos.actions.shape
    ((30, 130), (30, 2))
    """
    if not 1 <= drives <= _MAX_DRIVES:
        raise InputError(Option("drives", drives), f" is not valid: give 1 to {_MAX_DRIVES:,}.")
    if driver in POLICIES:
        raise InputError(
            Option("driver"),
            f" takes a learnt policy. For {driver}, give the override teacher={driver}.",
        )
    student = None if driver is None else load_policy(driver)
    sources = {str(driver): student} if student else {}
    settings = read_training_settings(
        as_overrides(overrides), config_dir, sources, ["randomise=none"]
    )
    workers = count_workers(jobs)
    drive = dataclasses.replace(settings.drive, simulator=simulator)
    rng = rollouts.make_rng(settings, rollouts.Purpose.COLLECTION, student is not None)
    if simulator == MUJOCO:
        need_mujoco()
    with progress_bar("Drives", drives) as advance:
        if simulator == MUJOCO:
            demos, success = _collect_in_mujoco(
                settings, drive, drives, rng, student, workers, advance
            )
        else:
            network = student.network if student else None
            demos, success = rollouts.record_demonstrations(
                settings, drives, rng, network, workers, advance
            )
    shares = (
        {"teacher_share": settings.dagger.teacher_share}
        if student
        else {"shoved_share": settings.bc.shoved_share}
    )
    made = {
        "teacher": settings.teacher,
        "driver": Path(str(driver)).name if student else settings.teacher,
        "simulator": simulator,
        "success": success,
        "seed": settings.seed,
        "sheep": [settings.fewest_sheep, settings.most_sheep],
        **shares,
        "lidar": dataclasses.asdict(drive.lidar),
        "flock": dataclasses.asdict(drive.flock),
        "robot": dataclasses.asdict(drive.robot),
        "randomise": dataclasses.asdict(settings.randomise),
        "herdtag_version": version("herdtag"),
    }
    return dataclasses.replace(demos, made=made)


def _collect_in_mujoco(
    settings: LearningSettings,
    drive: Drive,
    drives: int,
    rng: np.random.Generator,
    student: LearntPolicy | None,
    jobs: int,
    advance: Callable[[int], None],
) -> tuple[Demonstrations, float]:
    seeds, sizes = rollouts.draw_starts(settings, drives, rng)
    seeds = seeds % 2**31 + 2**31  # a Drive's seed has 32 bits, and evaluations use the low ones
    results = []
    for result in joblib.Parallel(jobs, return_as="generator")(
        joblib.delayed(_record_mujoco_drive)(
            settings,
            dataclasses.replace(draw_drive(settings, seed, drive), seed=seed, sheep=sheep),
            student,
        )
        for seed, sheep in zip(seeds.tolist(), sizes.tolist(), strict=True)
    ):
        results.append(result)
        advance(1)
    parts, successes = zip(*results, strict=True)
    return Demonstrations.joined(parts), float(np.mean(successes))


def _record_mujoco_drive(
    settings: LearningSettings, drive: Drive, student: LearntPolicy | None
) -> tuple[Demonstrations, bool]:
    rng, runner = np.random.default_rng(drive.seed), student and PolicyRunner(student)
    steps, held = 0, np.full((1, 2), np.nan, np.float32)

    def steer(_: Floats) -> tuple[float, float]:
        nonlocal steps, held
        if steps % settings.every_steps == 0:
            wanted = (
                runner.choose(dog.extended_observation)[None]
                if runner
                else np.full_like(held, np.nan)
            )
            held = rollouts.mix_actions(settings, wanted, rng, is_student=runner is not None)
        steps += 1
        return dog.advice if np.isnan(held[0, 0]) else held[0].tolist()

    dog = Dog(steer, drive.lidar, drive.flock.radius_m, settings.teacher, drive.robot)
    demos, is_success = demonstrate(drive, dog, settings.frames, settings.every_steps)
    return demos.narrowed(settings.width), is_success
