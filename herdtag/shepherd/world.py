"""The compiled simulator, at ten steps a second, and how one drive is run in it."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, called, hot_kernel, inlined, struct
from herdtag.shepherd import agent, faults, features, flock, lidar, robot, tracking
from herdtag.shepherd.agent import POLICIES
from herdtag.shepherd.features import NAMES
from herdtag.shepherd.field import STEP_S
from herdtag.shepherd.learning.policy import LearntPolicy, PolicyRunner, load_policy
from herdtag.shepherd.settings import MAX_RAYS, Drive
from herdtag.sim import streams

_SHEEP_STREAM, _LIDAR_STREAM, _FAULT_STREAM = range(3)

WORLD = struct(
    steps="i8",
    max_steps="i8",
    flock=flock.FLOCK,
    dog=robot.POSE,
    agent=agent.AGENT,
    faults=faults.FAULTS,
    lidar_stream=streams.STREAM,
    ranges_m=("f8", MAX_RAYS),
)


def new_worlds(drive: Drive, count: int = 1) -> Records:
    """Return worlds that have yet to be started. A learnt policy steers them from outside."""
    worlds = np.zeros(count, WORLD)
    configure(worlds, drive)
    return worlds


def configure(worlds: Records, drive: Drive) -> None:
    """Give some worlds the settings of a drive. Start them afterwards."""
    policy = drive.policy if drive.policy in agent.POLICIES else Drive.policy
    worlds["max_steps"] = round(drive.time_limit_s / STEP_S)
    worlds["flock"]["params"] = flock.pack_params(drive.flock)
    worlds["agent"] = agent.init_agent(policy, drive.lidar, drive.flock.radius_m, drive.robot)
    worlds["faults"] = faults.pack_faults(drive.robot)


@called
def start(world: Record, seed: int, sheep: int) -> None:
    """Scatter the sheep, and put the dog in the middle. Every policy meets the same start."""
    streams.seed_stream(world.flock.stream, seed, sheep, _SHEEP_STREAM)
    streams.seed_stream(world.lidar_stream, seed, sheep, _LIDAR_STREAM)
    world.steps = world.dog.x_m = world.dog.y_m = 0
    world.dog.heading_rad = math.pi * (2 * streams.uniform(world.flock.stream) - 1)
    flock.place_flock(world.flock, sheep, world.dog)
    if world.faults.is_on:
        streams.seed_stream(world.faults.stream, seed, sheep, _FAULT_STREAM)
        faults.start_faults(world.faults, world.dog)
    agent.reset(world.agent)
    _sense(world)


@called
def step(world: Record, east: float, north: float) -> None:
    """Simulate one step: move the dog by a velocity command, move the sheep, and scan."""
    left_rad_per_s, right_rad_per_s = agent.act(world.agent, east, north)
    if world.faults.is_on:
        left_rad_per_s, right_rad_per_s = faults.actuate(
            world.faults, left_rad_per_s, right_rad_per_s
        )
    robot.integrate_pose(world.dog, left_rad_per_s, right_rad_per_s)
    flock.move(world.flock, world.dog)
    world.steps += 1
    _sense(world)


@inlined
def corrupt_senses(world: Record) -> None:
    """Update a faulty robot's odometry, and lose some of the scan's returns."""
    if world.steps:
        faults.update_odometry(world.faults, world.dog)
    faults.lose_returns(world.faults, world.ranges_m, world.agent.lidar.rays)


@inlined
def is_running(world: Record) -> bool:
    """Return whether there are sheep still to pen, and time to do it."""
    return bool(world.flock.loose and world.steps < world.max_steps)


@inlined
def set_true_tracks(tracks: Record, sheep: Record) -> None:
    """Replace the tracks with the true places of the loose sheep."""
    tracks.count = tracks.confirmed = 0
    for each in range(sheep.size):
        if not sheep.is_penned[each]:
            tracking.add_true_position(tracks, sheep.x_m[each], sheep.y_m[each])


@hot_kernel
def start_all(worlds: Records, seeds: NDArray[np.int64], sheep: NDArray[np.int64]) -> None:
    """Start each world."""
    for number in range(len(worlds)):
        start(worlds[number], seeds[number], sheep[number])


@hot_kernel
def run_all(worlds: Records, steps: int) -> None:
    """Run each world's analytic policy for some steps, or until its drive ends."""
    for number in range(len(worlds)):
        world = worlds[number]
        last = world.steps + steps
        while is_running(world) and world.steps < last:
            east, north = agent.decide(world.agent)
            step(world, east, north)


@hot_kernel
def hold_velocity(
    worlds: Records, east: float, north: float, steps: int, obs: NDArray[np.float32]
) -> bool:
    """Hold a velocity command for some steps, fill `obs`, and return whether to go on."""
    world = worlds[0]
    last = world.steps + steps
    while is_running(world) and world.steps < last:
        step(world, east, north)
    features.observe_extended(world.agent, obs)
    return is_running(world)


def load_learnt_policy(drive: Drive) -> LearntPolicy | None:
    """Read a drive's policy, unless it is analytic."""
    return None if drive.policy in POLICIES else load_policy(drive.policy)


def init_world(drive: Drive) -> Records:
    """Return the one world of a drive, before its first step."""
    worlds = new_worlds(drive)
    start_all(worlds, np.array([drive.seed], np.int64), np.array([drive.sheep], np.int64))
    return worlds


def run_drive(worlds: Records, learnt: LearntPolicy | None) -> None:
    """Run a drive to its end, with the learnt policy or else the world's analytic one."""
    if learnt is None:
        run_all(worlds, int(worlds["max_steps"][0]))
        return
    runner, obs = PolicyRunner(learnt), np.empty(len(NAMES), np.float32)
    east, north, steps = 0.0, 0.0, 0
    while hold_velocity(worlds, east, north, steps, obs):
        (east, north), steps = runner.choose(obs).tolist(), learnt.every_steps


def iter_steps(worlds: Records, learnt: LearntPolicy | None) -> Iterator[None]:
    """Run a drive to its end, yielding after each step."""
    runner, obs = learnt and PolicyRunner(learnt), np.empty(len(NAMES), np.float32)
    loose = worlds["flock"]["loose"]
    hold_velocity(worlds, 0.0, 0.0, 0, obs)
    for _ in range(worlds["max_steps"][0]):
        if not loose[0]:
            return
        if runner:
            east, north = runner(obs).tolist()
            hold_velocity(worlds, east, north, 1, obs)
        else:
            run_all(worlds, 1)
        yield


@called
def _sense(world: Record) -> None:
    dog, sheep, state = world.dog, world.flock, world.agent
    if state.has_true_positions:
        set_true_tracks(state.tracks, sheep)
    if state.corrects_pose or not state.has_true_positions:
        lidar.simulate_scan(state.lidar, dog, sheep, world.lidar_stream, world.ranges_m)
    robot.copy_pose(dog, state.pose)
    if world.faults.is_on:
        corrupt_senses(world)
        robot.copy_pose(world.faults.odometry, state.pose)
    agent.perceive(state, world.ranges_m)
