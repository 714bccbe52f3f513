"""Many compiled fields, played from one of a learnt dog's choices to the next."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, hot_kernel, inlined, struct
from herdtag.shepherd import agent, observation, tracking, world
from herdtag.shepherd.field import GATE_X_M, GATE_Y_M, length
from herdtag.shepherd.learning.network import Floats
from herdtag.shepherd.learning.settings import Lessons

_FRAME = len(observation.NAMES)

_VIEW = struct(
    seen=("f4", _FRAME),
    truth=("f4", _FRAME),  # what it would observe if it were told where the sheep are
    advice=("f8", 2),
    is_over="?",
    loose_share="f8",
    to_gate_m="f8",  # the flock's mean, a penned sheep's being 0
    true_tracks=tracking.TRACKS,
)


class Fields:
    """`views` has a record for each field, and `stacks` its last frames, oldest first.

    The teacher takes time, so it looks on only if `advised`. It must, to drive.
    """

    def __init__(self, lessons: Lessons, count: int, jobs: int, *, advised: bool) -> None:
        self._every_steps, self._jobs, self._advised = lessons.every_steps, jobs, advised
        self.worlds = world.new_worlds(lessons.drive, count)
        self.views = np.zeros(count, _VIEW)
        self.stacks = np.zeros((count, lessons.frames, _FRAME), np.float32)

    @property
    def inputs(self) -> Floats:
        """A row for each field, as a network takes it."""
        return self.stacks.reshape(len(self.stacks), -1)

    def start(
        self, numbers: NDArray[np.int64], seeds: NDArray[np.int64], sheep: NDArray[np.int64]
    ) -> None:
        """Start a drive in each of these fields."""
        _start(self.worlds, self.views, numbers, seeds, sheep)
        self.stacks[numbers] = self.views["seen"][numbers, None]

    def play(self, velocities: Floats) -> None:
        """Hold each dog to its velocity until the next frame. For NaN, the teacher drives."""
        options = self._jobs, self._every_steps, self._advised

        def play_share(job: int) -> None:
            _play(self.worlds, self.views, velocities, job, *options)

        others = [_threads().submit(play_share, job) for job in range(1, self._jobs)]
        play_share(0)
        for other in others:
            other.result()
        self.stacks = np.concatenate([self.stacks[:, 1:], self.views["seen"][:, None]], axis=1)


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor()


@hot_kernel
def _start(
    worlds: Records,
    views: Records,
    numbers: NDArray[np.int64],
    seeds: NDArray[np.int64],
    sheep: NDArray[np.int64],
) -> None:
    for place, number in enumerate(numbers):
        field, view = worlds[number], views[number]
        world.start(field, seeds[place], sheep[place])
        view.advice[0], view.advice[1] = agent.decide(field.mind)
        _look(field, view)


@hot_kernel
def _play(
    worlds: Records,
    views: Records,
    velocities: Floats,
    job: int,
    jobs: int,
    steps: int,
    is_advised: bool,
) -> None:
    for number in range(job, len(worlds), jobs):
        field, view = worlds[number], views[number]
        if view.is_over:
            continue
        east, north = float(velocities[number, 0]), float(velocities[number, 1])
        is_taught = math.isnan(east)
        last = field.steps + steps
        while world.is_in_play(field) and field.steps < last:
            if is_taught:
                east, north = view.advice[0], view.advice[1]
            world.step(field, east, north)
            if is_advised:
                view.advice[0], view.advice[1] = agent.decide(field.mind)
        _look(field, view)


@inlined
def _look(field: Record, view: Record) -> None:
    flock, told = field.flock, view.true_tracks
    world.tell_of_loose(told, flock)
    to_gate_m = 0.0
    for sheep in range(told.count):
        to_gate_m += length(told.x_m[sheep] - GATE_X_M, told.y_m[sheep] - GATE_Y_M)
    view.to_gate_m, view.loose_share = to_gate_m / flock.size, flock.loose / flock.size
    view.is_over = not world.is_in_play(field)
    observation.observe(field.mind.tracks, field.mind.pose, view.seen)
    observation.observe(told, field.mind.pose, view.truth)
