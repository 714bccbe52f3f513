"""Batches of drives in the compiled simulator, to record a teacher or validate a policy."""

import enum
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, hot_kernel, inlined, struct
from herdtag.shepherd import agent, features, observation, tracking, world
from herdtag.shepherd.field import GATE_X_M, GATE_Y_M, STEP_S, length
from herdtag.shepherd.learning.demonstrations import Demonstrations
from herdtag.shepherd.learning.network import Floats, Network
from herdtag.shepherd.learning.randomisation import draw_drive
from herdtag.shepherd.learning.settings import LearningSettings

_OBS_SIZE = len(features.NAMES)

_VIEW = struct(
    obs=("f4", _OBS_SIZE),
    true_obs=("f4", _OBS_SIZE),  # the observation from the true sheep, for the critic
    advice=("f8", 2),
    is_over="?",
    loose_share="f8",
    to_gate_m="f8",  # the flock's mean, a penned sheep's being 0
    true_tracks=tracking.TRACKS,
)

_BATCH_DRIVES = 250
_FIRST_SEED = 1 << 32  # above any that an evaluation is given


class WorldBatch:
    """Many compiled worlds, stepped together from one policy decision to the next.

    `views` has a record for each world, and `stacks` its last frames, oldest first. The teacher
    costs time, so it runs only `with_teacher`, which NaN velocities need.
    """

    def __init__(
        self, settings: LearningSettings, count: int, jobs: int, *, with_teacher: bool
    ) -> None:
        self._every_steps, self._jobs, self._with_teacher = settings.every_steps, jobs, with_teacher
        self._settings = settings
        self.worlds = world.new_worlds(settings.drive, count)
        self.views = np.zeros(count, _VIEW)
        self.stacks = np.zeros((count, settings.frames, settings.width), np.float32)

    @property
    def frames(self) -> Floats:
        """Each world's newest frame."""
        return np.asarray(self.views["obs"][:, : self._settings.width])

    @property
    def inputs(self) -> Floats:
        """A row for each world, as a network takes it."""
        return self.stacks.reshape(len(self.stacks), -1)

    def start(
        self, numbers: NDArray[np.int64], seeds: NDArray[np.int64], sheep: NDArray[np.int64]
    ) -> None:
        """Start a drive in each of these worlds, with the sheep and robot that its seed draws."""
        for number, seed in zip(numbers.tolist(), seeds.tolist(), strict=True):
            world.configure(self.worlds[number : number + 1], draw_drive(self._settings, seed))
        _start_worlds(self.worlds, self.views, numbers, seeds, sheep)
        self.stacks[numbers] = self.frames[numbers, None]

    def step(self, velocities: Floats) -> None:
        """Hold each dog to its velocity until the next frame. For NaN, the teacher drives."""
        options = self._jobs, self._every_steps, self._with_teacher

        def step_share(job: int) -> None:
            _step_worlds(self.worlds, self.views, velocities, job, *options)

        others = [_get_thread_pool().submit(step_share, job) for job in range(1, self._jobs)]
        step_share(0)
        for other in others:
            other.result()
        self.stacks = np.concatenate([self.stacks[:, 1:], self.frames[:, None]], axis=1)


class Purpose(enum.IntEnum):
    """What a random stream is used for. Each use has its own."""

    DEMONSTRATION = 0
    VALIDATION = 1
    SHUFFLING = 2
    PPO = 3
    INITIAL_WEIGHTS = 4
    COLLECTION = 5


class Starts(NamedTuple):
    """The seed and the flock's size of some drives."""

    seeds: NDArray[np.int64]
    sheep: NDArray[np.int64]


class ValidationScore(NamedTuple):
    """The share of drives that penned all, and their mean time, a failure counting as the limit."""

    success: float
    time_s: float


def make_rng(settings: LearningSettings, purpose: Purpose, *numbers: int) -> np.random.Generator:
    """Return the random stream of one piece of work, so that resuming changes no result."""
    return np.random.default_rng([settings.seed, purpose, *numbers])


def draw_starts(settings: LearningSettings, count: int, rng: np.random.Generator) -> Starts:
    """Return starts that `eval` never meets, with each size of flock in turn."""
    sizes = rng.permutation(np.arange(settings.fewest_sheep, settings.most_sheep + 1))
    return Starts(rng.integers(_FIRST_SEED, 1 << 62, count), np.resize(sizes, count))


def validate(settings: LearningSettings, driver: Network | None, jobs: int) -> ValidationScore:
    """Validate a network, or with None the teacher, always on the same starts."""
    starts = draw_starts(
        settings, settings.validation_drives, make_rng(settings, Purpose.VALIDATION)
    )
    outcomes = []
    for batch in _iter_batches(settings, starts, jobs, with_teacher=driver is None):
        while not batch.views["is_over"].all():
            batch.step(_choose_velocities(batch, driver))
        outcomes += [_get_outcomes(batch)]
    return ValidationScore(*np.concatenate(outcomes).mean(axis=0).tolist())


def record_demonstrations(
    settings: LearningSettings,
    drives: int,
    rng: np.random.Generator,
    driver: Network | None,
    jobs: int,
    advance: Callable[[int], None] = lambda drives: None,
) -> tuple[Demonstrations, float]:
    """Record the teacher's advice while a network drives, or with None, the teacher itself.

    Also return the share of the drives that penned all.
    """
    parts, outcomes = [], []
    for batch in _iter_batches(
        settings, draw_starts(settings, drives, rng), jobs, with_teacher=True
    ):
        obs, advice, is_live = [], [], []
        while not batch.views["is_over"].all():
            obs.append(batch.frames.copy())
            advice.append(batch.views["advice"].astype(np.float32))
            is_live.append(~batch.views["is_over"])
            velocities = _choose_velocities(batch, driver)
            batch.step(mix_actions(settings, velocities, rng, is_student=driver is not None))
        kept = np.stack(is_live, axis=1)
        rows = np.stack(obs, axis=1)[kept], np.stack(advice, axis=1)[kept], kept.sum(axis=1)
        parts.append(Demonstrations(*rows, settings.frames, settings.every_steps))
        outcomes += [_get_outcomes(batch)]
        advance(len(kept))
    return Demonstrations.joined(parts), float(np.concatenate(outcomes)[:, 0].mean())


def mix_actions(
    settings: LearningSettings, velocities: Floats, rng: np.random.Generator, *, is_student: bool
) -> Floats:
    """Mix the teacher's actions (as NaN) into a student's, or random actions into the teacher's.

    Without random actions the teacher always faces the way that it wants to go, and its clone
    learns only to go straight on. A student left to itself skips the teacher's opening survey. Its
    labels then send it to look at unseen ground for the rest of the drive, for reasons that it
    cannot observe.
    """
    draws = rng.random((len(velocities), 1))
    if is_student:
        return np.where(draws < settings.dagger.teacher_share, np.nan, velocities)
    random_actions = rng.uniform(-1, 1, velocities.shape).astype(np.float32)
    return np.where(draws < settings.bc.shoved_share, random_actions, velocities)


@cache
def _get_thread_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor()


@hot_kernel
def _start_worlds(
    worlds: Records,
    views: Records,
    numbers: NDArray[np.int64],
    seeds: NDArray[np.int64],
    sheep: NDArray[np.int64],
) -> None:
    for place, number in enumerate(numbers):
        field, view = worlds[number], views[number]
        world.start(field, seeds[place], sheep[place])
        view.advice[0], view.advice[1] = agent.decide(field.agent)
        _update_view(field, view)


@hot_kernel
def _step_worlds(
    worlds: Records,
    views: Records,
    velocities: Floats,
    job: int,
    jobs: int,
    steps: int,
    with_teacher: bool,
) -> None:
    for number in range(job, len(worlds), jobs):
        field, view = worlds[number], views[number]
        if view.is_over:
            continue
        east, north = float(velocities[number, 0]), float(velocities[number, 1])
        teacher_drives = math.isnan(east)
        last = field.steps + steps
        while world.is_running(field) and field.steps < last:
            if teacher_drives:
                east, north = view.advice[0], view.advice[1]
            world.step(field, east, north)
            if with_teacher:
                view.advice[0], view.advice[1] = agent.decide(field.agent)
        _update_view(field, view)


@inlined
def _update_view(field: Record, view: Record) -> None:
    flock, true_tracks = field.flock, view.true_tracks
    world.set_true_tracks(true_tracks, flock)
    track = 0
    for sheep in range(flock.size):
        if not flock.is_penned[sheep]:
            true_tracks.east_m_per_s[track] = flock.east[sheep] * flock.speed_m_per_s[sheep]
            true_tracks.north_m_per_s[track] = flock.north[sheep] * flock.speed_m_per_s[sheep]
            track += 1
    to_gate_m = 0.0
    for sheep in range(true_tracks.count):
        to_gate_m += length(true_tracks.x_m[sheep] - GATE_X_M, true_tracks.y_m[sheep] - GATE_Y_M)
    view.to_gate_m, view.loose_share = to_gate_m / flock.size, flock.loose / flock.size
    view.is_over = not world.is_running(field)
    features.observe_extended(field.agent, view.obs)
    observation.observe(true_tracks, field.dog, view.true_obs)
    features.observe_motion(true_tracks, field.dog, view.true_obs)


def _iter_batches(
    settings: LearningSettings, starts: Starts, jobs: int, *, with_teacher: bool
) -> Iterator[WorldBatch]:
    for first in range(0, len(starts.seeds), _BATCH_DRIVES):
        seeds, sheep = (values[first : first + _BATCH_DRIVES] for values in starts)
        batch = WorldBatch(settings, len(seeds), jobs, with_teacher=with_teacher)
        batch.start(np.arange(len(seeds)), seeds, sheep)
        yield batch


def _choose_velocities(batch: WorldBatch, driver: Network | None) -> Floats:
    return driver(batch.inputs) if driver else np.full((len(batch.views), 2), np.nan, np.float32)


def _get_outcomes(batch: WorldBatch) -> NDArray[np.float64]:
    return np.column_stack([batch.views["loose_share"] == 0, batch.worlds["steps"] * STEP_S])
