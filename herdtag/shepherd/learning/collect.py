"""Record demonstrations in either simulator: what `herdtag shepherd collect` runs."""

import dataclasses
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np

from herdtag.console import progress_bar
from herdtag.errors import InputError
from herdtag.extras import need_extra
from herdtag.shepherd.agent import POLICIES
from herdtag.shepherd.dog import Dog
from herdtag.shepherd.learning import collecting
from herdtag.shepherd.learning.config import read_lessons
from herdtag.shepherd.learning.demonstrations import Demonstrations
from herdtag.shepherd.learning.network import Floats
from herdtag.shepherd.learning.policy import LearntPolicy, Pilot, load_policy
from herdtag.shepherd.learning.settings import Lessons
from herdtag.shepherd.settings import COMPILED, MUJOCO, Drive
from herdtag.study.request import as_overrides
from herdtag.study.runner import count_workers

_MOST_DRIVES = 50_000


def collect_demonstrations(
    overrides: str | Iterable[str] = (),
    *,
    drives: int = 500,
    driver: str | Path | None = None,
    simulator: str = COMPILED,
    jobs: int | None = None,
    config_dir: str | Path | None = None,
) -> Demonstrations:
    """Record what the teacher does, or for DAgger, what it would do while a learnt `driver` drives.

    >>> shown = collect_demonstrations("teacher=strombom frames=2 time_limit_s=4", drives=3)
    >>> shown.stacked().shape, shown.actions.shape
    ((30, 64), (30, 2))
    """
    if not 1 <= drives <= _MOST_DRIVES:
        raise InputError(f"--drives {drives} is not valid: give 1 to {_MOST_DRIVES:,}.")
    if driver in POLICIES:
        raise InputError(f"A --driver is a learnt policy. For {driver}, give --teacher {driver}.")
    pupil = None if driver is None else load_policy(driver)
    sources = {str(driver): pupil} if pupil else {}
    lessons = read_lessons(as_overrides(overrides), config_dir, sources)
    workers = count_workers(jobs)
    drive = dataclasses.replace(lessons.drive, simulator=simulator)
    rng = collecting.chance(lessons, collecting.Purpose.COLLECTING, pupil is not None)
    if simulator == MUJOCO:
        need_extra("physics", "--simulator mujoco")
    with progress_bar("Drives", drives) as advance:
        if simulator == MUJOCO:
            shown, success = _in_physics(lessons, drive, drives, rng, pupil, workers, advance)
        else:
            network = pupil.network if pupil else None
            shown, success = collecting.demonstrate(lessons, drives, rng, network, workers, advance)
    shares = (
        {"teacher_share": lessons.dagger.teacher_share}
        if pupil
        else {"shoved_share": lessons.bc.shoved_share}
    )
    made = {
        "teacher": lessons.teacher,
        "driver": Path(str(driver)).name if pupil else lessons.teacher,
        "simulator": simulator,
        "success": success,
        "seed": lessons.seed,
        "sheep": [lessons.fewest_sheep, lessons.most_sheep],
        **shares,
        "lidar": dataclasses.asdict(drive.lidar),
        "flock": dataclasses.asdict(drive.flock),
        "herdtag_version": version("herdtag"),
    }
    return dataclasses.replace(shown, made=made)


def _in_physics(
    lessons: Lessons,
    drive: Drive,
    drives: int,
    rng: np.random.Generator,
    pupil: LearntPolicy | None,
    jobs: int,
    advance: Callable[[int], None],
) -> tuple[Demonstrations, float]:
    seeds, sizes = collecting.draw_starts(lessons, drives, rng)
    seeds = seeds % 2**31 + 2**31  # a Drive's seed has 32 bits, and evaluations use the low ones
    results = []
    for result in joblib.Parallel(jobs, return_as="generator")(
        joblib.delayed(_one_in_physics)(
            lessons, dataclasses.replace(drive, seed=seed, sheep=sheep), pupil
        )
        for seed, sheep in zip(seeds.tolist(), sizes.tolist(), strict=True)
    ):
        results.append(result)
        advance(1)
    parts, successes = zip(*results, strict=True)
    return Demonstrations.joined(parts), float(np.mean(successes))


def _one_in_physics(
    lessons: Lessons, drive: Drive, pupil: LearntPolicy | None
) -> tuple[Demonstrations, bool]:
    from herdtag.shepherd.physics.driving import demonstrate

    rng, pilot = np.random.default_rng(drive.seed), pupil and Pilot(pupil)
    steps, held = 0, np.full((1, 2), np.nan, np.float32)

    def steer(observation: Floats) -> tuple[float, float]:
        nonlocal steps, held
        if steps % lessons.every_steps == 0:
            wanted = pilot.choose(observation)[None] if pilot else np.full_like(held, np.nan)
            held = collecting.interfere(lessons, wanted, rng, is_pupil=pilot is not None)
        steps += 1
        return dog.advice if np.isnan(held[0, 0]) else held[0].tolist()

    dog = Dog(steer, drive.lidar, drive.flock.radius_m, lessons.teacher)
    return demonstrate(drive, dog, lessons.frames, lessons.every_steps)
