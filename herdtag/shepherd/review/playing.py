"""Play one drive in the compiled simulator, with an analytic or a learnt dog."""

from collections.abc import Iterator

import numpy as np

from herdtag.jit import Records
from herdtag.shepherd.agent import POLICIES
from herdtag.shepherd.learning.policy import LearntPolicy, Pilot, load_policy
from herdtag.shepherd.observation import NAMES
from herdtag.shepherd.settings import Drive
from herdtag.shepherd.world import new_worlds, play_all, start_all, steer


def learnt_policy(drive: Drive) -> LearntPolicy | None:
    """Read a drive's policy, unless it is analytic."""
    return None if drive.policy in POLICIES else load_policy(drive.policy)


def started(drive: Drive) -> Records:
    """Return the one world of a drive, before its first step."""
    worlds = new_worlds(drive)
    start_all(worlds, np.array([drive.seed], np.int64), np.array([drive.sheep], np.int64))
    return worlds


def play_out(worlds: Records, learnt: LearntPolicy | None) -> None:
    """Play to the end."""
    if learnt is None:
        play_all(worlds, int(worlds["most_steps"][0]))
        return
    pilot, seen = Pilot(learnt), np.empty(len(NAMES), np.float32)
    east, north, steps = 0.0, 0.0, 0
    while steer(worlds, east, north, steps, seen):
        (east, north), steps = pilot.choose(seen).tolist(), learnt.every_steps


def each_step(worlds: Records, learnt: LearntPolicy | None) -> Iterator[None]:
    """Play to the end, pausing after each step."""
    pilot, seen = learnt and Pilot(learnt), np.empty(len(NAMES), np.float32)
    loose = worlds["flock"]["loose"]
    steer(worlds, 0.0, 0.0, 0, seen)
    for _ in range(worlds["most_steps"][0]):
        if not loose[0]:
            return
        if pilot:
            east, north = pilot(seen).tolist()
            steer(worlds, east, north, 1, seen)
        else:
            play_all(worlds, 1)
        yield
