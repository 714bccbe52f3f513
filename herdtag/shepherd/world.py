"""The compiled simulator: a flock, the dog's body, and its mind, ten steps a second."""

import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, called, hot_kernel, inlined, struct
from herdtag.shepherd import agent, flock, lidar, observation, robot, tracking
from herdtag.shepherd.field import STEP_S
from herdtag.shepherd.settings import MAX_RAYS, Drive
from herdtag.sim import streams

_SHEEP_STREAM, _LIDAR_STREAM = range(2)

WORLD = struct(
    steps="i8",
    most_steps="i8",
    flock=flock.FLOCK,
    dog=robot.POSE,
    mind=agent.MIND,
    lidar_stream=streams.STREAM,
    ranges_m=("f8", MAX_RAYS),
)


def new_worlds(drive: Drive, count: int = 1) -> Records:
    """Return worlds that have yet to be started. A learnt policy steers them from outside."""
    policy = drive.policy if drive.policy in agent.POLICIES else Drive.policy
    worlds = np.zeros(count, WORLD)
    worlds["most_steps"] = round(drive.time_limit_s / STEP_S)
    worlds["flock"]["nature"] = flock.new_nature(drive.flock)
    worlds["mind"] = agent.new_mind(policy, drive.lidar, drive.flock.radius_m)
    return worlds


@called
def start(world: Record, seed: int, sheep: int) -> None:
    """Scatter the sheep, and put the dog in the middle. Every policy meets the same start."""
    streams.seed_stream(world.flock.stream, seed, sheep, _SHEEP_STREAM)
    streams.seed_stream(world.lidar_stream, seed, sheep, _LIDAR_STREAM)
    world.steps = world.dog.x_m = world.dog.y_m = 0
    world.dog.heading_rad = math.pi * (2 * streams.uniform(world.flock.stream) - 1)
    flock.scatter(world.flock, sheep, world.dog)
    agent.forget(world.mind)
    _sense(world)


@called
def step(world: Record, east: float, north: float) -> None:
    """Move the dog as near as it can to a wanted velocity, move the sheep, and let the dog look."""
    left_rad_per_s, right_rad_per_s = agent.act(world.mind, east, north)
    robot.roll(world.dog, left_rad_per_s, right_rad_per_s)
    flock.move(world.flock, world.dog)
    world.steps += 1
    _sense(world)


@inlined
def is_in_play(world: Record) -> bool:
    """Return whether there are sheep still to pen, and time to do it."""
    return bool(world.flock.loose and world.steps < world.most_steps)


@inlined
def tell_of_loose(tracks: Record, sheep: Record) -> None:
    """Replace the tracks with the true places of the loose sheep."""
    tracks.count = tracks.confirmed = 0
    for each in range(sheep.size):
        if not sheep.is_penned[each]:
            tracking.tell(tracks, sheep.x_m[each], sheep.y_m[each])


@called
def _sense(world: Record) -> None:
    dog, sheep, knows = world.dog, world.flock, world.mind
    knows.pose.x_m, knows.pose.y_m, knows.pose.heading_rad = dog.x_m, dog.y_m, dog.heading_rad
    if knows.is_told:
        tell_of_loose(knows.tracks, sheep)
    else:
        lidar.scan(knows.lidar, dog, sheep, world.lidar_stream, world.ranges_m)
    agent.perceive(knows, world.ranges_m)


@hot_kernel
def start_all(worlds: Records, seeds: NDArray[np.int64], sheep: NDArray[np.int64]) -> None:
    """Start each world."""
    for number in range(len(worlds)):
        start(worlds[number], seeds[number], sheep[number])


@hot_kernel
def play_all(worlds: Records, steps: int) -> None:
    """Let each dog follow its policy for some steps, or until its sheep or its time run out."""
    for number in range(len(worlds)):
        world = worlds[number]
        last = world.steps + steps
        while is_in_play(world) and world.steps < last:
            east, north = agent.decide(world.mind)
            step(world, east, north)


@hot_kernel
def steer(
    worlds: Records, east: float, north: float, steps: int, seen: NDArray[np.float32]
) -> bool:
    """Hold one dog to a velocity for some steps, fill `seen`, and return whether play goes on."""
    world = worlds[0]
    last = world.steps + steps
    while is_in_play(world) and world.steps < last:
        step(world, east, north)
    observation.observe(world.mind.tracks, world.mind.pose, seen)
    return is_in_play(world)
