"""The task for Gymnasium, one field or many. Importing this registers `herdtag/Shepherd-v0`."""

import math
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.jit import Record, Records, hot_kernel, inlined, struct
from herdtag.shepherd import observation, world
from herdtag.shepherd.field import GATE_X_M, GATE_Y_M, clamp, length
from herdtag.shepherd.settings import Drive, FlockModel, LidarModel, RobotModel
from herdtag.sim import streams

Floats = NDArray[np.float32]

PENNING_REWARD, PROGRESS_REWARD_PER_M, STEP_REWARD = 10.0, 0.5, -0.001
"""The first two are divided by the flock's size, so that the size does not change the return."""

_BAD_ACTION = "An action must be two finite numbers for each field."
_FIRST_DRAWN_SEED = 1 << 32  # above any that an evaluation is given

_EPISODE = struct(
    min_sheep="i8",
    max_sheep="i8",
    stream=streams.STREAM,
    potential="f8",  # a step's reward is the change in this
    reward="f8",
    penned="i8",
    is_terminated="?",
    is_truncated="?",
)


class _Batch:
    """The worlds and episodes behind either kind of environment."""

    def __init__(
        self,
        count: int,
        sheep: int | tuple[int, int] = (1, 10),
        lidar: LidarModel | None = None,
        flock: FlockModel | None = None,
        time_limit_s: float = Drive.time_limit_s,
        robot: RobotModel | None = None,
    ) -> None:
        min_sheep, max_sheep = sheep if isinstance(sheep, tuple | list) else (sheep, sheep)
        drive = Drive(
            sheep=max_sheep,
            time_limit_s=time_limit_s,
            lidar=lidar or Drive.lidar,
            flock=flock or Drive.flock,
            robot=robot or Drive.robot,
        )
        if not 1 <= min_sheep <= max_sheep:
            raise InputError(f"sheep={sheep} is not valid: give a number, or (fewest, most).")
        self.worlds = world.new_worlds(drive, count)
        self.episodes = np.zeros(count, _EPISODE)
        self.episodes["min_sheep"], self.episodes["max_sheep"] = min_sheep, max_sheep
        self.observation_space = Box(
            -observation.MAX_MAGNITUDE, observation.MAX_MAGNITUDE, (32,), np.float32
        )
        self.action_space = Box(-1, 1, (2,), np.float32)
        self._is_reset = False

    def reset(self, rng: np.random.Generator) -> Floats:
        obs = np.empty((len(self.worlds), len(observation.NAMES)), np.float32)
        _reset_all(self.worlds, self.episodes, int(rng.integers(1 << 62)), obs)
        self._is_reset = True
        return obs

    def check_reset(self) -> None:
        if not self._is_reset:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")


class ShepherdEnv(gymnasium.Env[Floats, Floats]):
    """One field, in which the action is the dog's velocity in top speeds east and north.

    The observation is the 32 values of `observation.NAMES`, from the LiDAR and the tracker.

    Parameters
    ----------
    sheep
        The flock's size, or (fewest, most) to draw a size for each episode. By default (1, 10).
    lidar
        The sensor, as a `LidarModel`.
    flock
        The sheep's behaviour, as a `FlockModel`.
    time_limit_s
        Simulated time after which an episode is truncated.
    robot
        The robot's faults, as a `RobotModel`. By default none.
    """

    def __init__(self, **options: Any) -> None:
        self._batch = batch = _Batch(1, **options)
        self.observation_space, self.action_space = batch.observation_space, batch.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Start an episode with a new flock.

        Parameters
        ----------
        seed
            Seeds this episode and those that follow.
        options
            Ignored.

        Returns
        -------
        tuple[Floats, dict[str, Any]]
            The first observation, and an info dictionary with `penned`.
        """
        super().reset(seed=seed)
        return self._batch.reset(self.np_random)[0], {"penned": 0}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """Simulate 0.1 s.

        Parameters
        ----------
        action
            The velocity command east and north, each from -1 to 1.

        Returns
        -------
        tuple[Floats, float, bool, bool, dict[str, Any]]
            The observation, the reward, whether every sheep is penned, whether the time is up, and
            an info dictionary with `penned`.
        """
        batch, obs = self._batch, np.empty(len(observation.NAMES), np.float32)
        batch.check_reset()
        velocity = np.asarray(action).ravel().tolist()
        if len(velocity) != 2 or not math.isfinite(sum(velocity)):
            raise InputError(_BAD_ACTION)
        east, north = float(velocity[0]), float(velocity[1])
        reward, is_terminated, is_truncated, penned = _step_one(
            batch.worlds, batch.episodes, east, north, obs
        )
        return obs, reward, is_terminated, is_truncated, {"penned": penned}


class ShepherdVectorEnv(VectorEnv[Floats, Floats, Any]):
    """Many fields, stepped in one call. Each resets on the step after its episode ends.

    Parameters
    ----------
    num_envs
        The number of fields.
    **options
        As for `ShepherdEnv`.
    """

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(self, num_envs: int, **options: Any) -> None:
        self._batch = batch = _Batch(num_envs, **options)
        self.num_envs = num_envs
        self.single_observation_space = batch.observation_space
        self.single_action_space = batch.action_space
        self.observation_space = batch_space(batch.observation_space, num_envs)
        self.action_space = batch_space(batch.action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Start an episode in every field.

        Parameters
        ----------
        seed
            Seeds these episodes and those that follow.
        options
            Ignored.

        Returns
        -------
        tuple[Floats, dict[str, Any]]
            An observation for each field, and the info arrays.
        """
        super().reset(seed=seed)
        return self._batch.reset(self.np_random), self._infos()

    def step(self, actions: Floats) -> tuple[Floats, Any, Any, Any, dict[str, Any]]:
        """Simulate 0.1 s in every field.

        Parameters
        ----------
        actions
            A row of (east, north) for each field, each from -1 to 1.

        Returns
        -------
        tuple[Floats, Any, Any, Any, dict[str, Any]]
            What `ShepherdEnv.step` returns, as arrays with a row for each field.
        """
        self._batch.check_reset()
        velocities, episodes = np.ascontiguousarray(actions, np.float64), self._batch.episodes
        if velocities.shape != (self.num_envs, 2) or not np.isfinite(velocities).all():
            raise InputError(_BAD_ACTION)
        obs = np.empty((self.num_envs, len(observation.NAMES)), np.float32)
        _step_all(self._batch.worlds, episodes, velocities, obs)
        reward, is_terminated, is_truncated = (
            episodes[key].copy() for key in ("reward", "is_terminated", "is_truncated")
        )
        return obs, reward, is_terminated, is_truncated, self._infos()

    def _infos(self) -> dict[str, Any]:
        penned = self._batch.episodes["penned"].copy()
        return {"penned": penned, "_penned": np.ones(self.num_envs, bool)}


@hot_kernel
def _reset_all(worlds: Records, episodes: Records, seed: int, obs: Floats) -> None:
    for number in range(len(worlds)):
        streams.seed_stream(episodes[number].stream, seed, number, 0)
        _restart(worlds[number], episodes[number])
        _observe(worlds[number], obs[number])


@hot_kernel
def _step_one(
    worlds: Records, episodes: Records, east: float, north: float, obs: Floats
) -> tuple[float, bool, bool, int]:
    field, episode = worlds[0], episodes[0]
    _step_episode(field, episode, east, north)
    _observe(field, obs)
    return episode.reward, episode.is_terminated, episode.is_truncated, episode.penned


@hot_kernel
def _step_all(
    worlds: Records, episodes: Records, velocities: NDArray[np.float64], obs: Floats
) -> None:
    for number in range(len(worlds)):
        field, episode = worlds[number], episodes[number]
        if episode.is_terminated or episode.is_truncated:
            _restart(field, episode)
        else:
            _step_episode(field, episode, velocities[number, 0], velocities[number, 1])
        _observe(field, obs[number])


@inlined
def _observe(field: Record, obs: Floats) -> None:
    """Keep to the observation space, which a drifting pose could leave."""
    observation.observe(field.agent.tracks, field.agent.pose, obs)
    for index in range(len(obs)):
        obs[index] = clamp(obs[index], -observation.MAX_MAGNITUDE, observation.MAX_MAGNITUDE)


@inlined
def _step_episode(field: Record, episode: Record, east: float, north: float) -> None:
    world.step(field, east, north)
    potential = _compute_potential(field.flock)
    episode.reward, episode.potential = potential - episode.potential + STEP_REWARD, potential
    episode.penned = field.flock.size - field.flock.loose
    episode.is_terminated = field.flock.loose == 0
    episode.is_truncated = field.steps >= field.max_steps and not episode.is_terminated


@inlined
def _restart(field: Record, episode: Record) -> None:
    sheep = episode.min_sheep + int(
        (episode.max_sheep - episode.min_sheep + 1) * streams.uniform(episode.stream)
    )
    world.start(field, _FIRST_DRAWN_SEED + int(2.0**52 * streams.uniform(episode.stream)), sheep)
    episode.potential, episode.reward, episode.penned = _compute_potential(field.flock), 0.0, 0
    episode.is_terminated = episode.is_truncated = False


@inlined
def _compute_potential(flock: Record) -> float:
    potential = PENNING_REWARD * (flock.size - flock.loose)
    for sheep in range(flock.size):
        if not flock.is_penned[sheep]:
            potential -= PROGRESS_REWARD_PER_M * length(
                flock.x_m[sheep] - GATE_X_M, flock.y_m[sheep] - GATE_Y_M
            )
    return float(potential / flock.size)


gymnasium.register(
    "herdtag/Shepherd-v0",
    f"{__name__}:ShepherdEnv",
    vector_entry_point=f"{__name__}:ShepherdVectorEnv",
)
