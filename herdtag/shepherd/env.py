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
from herdtag.shepherd.field import GATE_X_M, GATE_Y_M, length
from herdtag.shepherd.settings import Drive, FlockModel, LidarModel
from herdtag.sim import streams

Floats = NDArray[np.float32]

PENNING_REWARD, PROGRESS_REWARD_PER_M, STEP_REWARD = 10.0, 0.5, -0.001
"""The first two are shared out over the flock, so that its size does not change their sum."""

_BAD_ACTION = "An action must be two finite numbers for each field."
_FIRST_DRAWN_SEED = 1 << 32  # above any that an evaluation is given

_EPISODE = struct(
    fewest="i8",
    most="i8",
    stream=streams.STREAM,
    worth="f8",  # the rewards for the sheep's places, were they all to be paid now
    reward="f8",
    penned="i8",
    is_done="?",
    is_late="?",
)


class _Fields:
    """What the two kinds of environment share."""

    def __init__(
        self,
        count: int,
        sheep: int | tuple[int, int] = (1, 10),
        lidar: LidarModel | None = None,
        flock: FlockModel | None = None,
        time_limit_s: float = Drive.time_limit_s,
    ) -> None:
        fewest, most = sheep if isinstance(sheep, tuple | list) else (sheep, sheep)
        drive = Drive(
            sheep=most,
            time_limit_s=time_limit_s,
            lidar=lidar or Drive.lidar,
            flock=flock or Drive.flock,
        )
        if not 1 <= fewest <= most:
            raise InputError(f"sheep={sheep} is not valid: give a number, or (fewest, most).")
        self.worlds = world.new_worlds(drive, count)
        self.episodes = np.zeros(count, _EPISODE)
        self.episodes["fewest"], self.episodes["most"] = fewest, most
        self.observation_space = Box(-observation.LARGEST, observation.LARGEST, (32,), np.float32)
        self.action_space = Box(-1, 1, (2,), np.float32)
        self._is_reset = False

    def reset(self, rng: np.random.Generator) -> Floats:
        seen = np.empty((len(self.worlds), len(observation.NAMES)), np.float32)
        _reset_all(self.worlds, self.episodes, int(rng.integers(1 << 62)), seen)
        self._is_reset = True
        return seen

    def check_reset(self) -> None:
        if not self._is_reset:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")


class ShepherdEnv(gymnasium.Env[Floats, Floats]):
    """The action is a wanted velocity, and the observation comes through LiDAR and tracker.

    Options: `sheep`, a number or (fewest, most); `lidar`; `flock`; `time_limit_s`.
    """

    def __init__(self, **options: Any) -> None:
        self._fields = fields = _Fields(1, **options)
        self.observation_space, self.action_space = fields.observation_space, fields.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Scatter a new flock."""
        super().reset(seed=seed)
        return self._fields.reset(self.np_random)[0], {"penned": 0}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """Play a tenth of a second. It terminates when all are penned."""
        fields, seen = self._fields, np.empty(len(observation.NAMES), np.float32)
        fields.check_reset()
        velocity = np.asarray(action).ravel().tolist()
        if len(velocity) != 2 or not math.isfinite(sum(velocity)):
            raise InputError(_BAD_ACTION)
        east, north = float(velocity[0]), float(velocity[1])
        reward, is_done, is_late, penned = _step_one(
            fields.worlds, fields.episodes, east, north, seen
        )
        return seen, reward, is_done, is_late, {"penned": penned}


class ShepherdVectorEnv(VectorEnv[Floats, Floats, Any]):
    """Many fields in one call. Each starts again on the step after its episode ends."""

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(self, num_envs: int, **options: Any) -> None:
        self._fields = fields = _Fields(num_envs, **options)
        self.num_envs = num_envs
        self.single_observation_space = fields.observation_space
        self.single_action_space = fields.action_space
        self.observation_space = batch_space(fields.observation_space, num_envs)
        self.action_space = batch_space(fields.action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Scatter new flocks."""
        super().reset(seed=seed)
        return self._fields.reset(self.np_random), self._infos()

    def step(self, actions: Floats) -> tuple[Floats, Any, Any, Any, dict[str, Any]]:
        """Play a tenth of a second in each field."""
        self._fields.check_reset()
        velocities, episodes = np.ascontiguousarray(actions, np.float64), self._fields.episodes
        if velocities.shape != (self.num_envs, 2) or not np.isfinite(velocities).all():
            raise InputError(_BAD_ACTION)
        seen = np.empty((self.num_envs, len(observation.NAMES)), np.float32)
        _step_all(self._fields.worlds, episodes, velocities, seen)
        reward, is_done, is_late = (
            episodes[key].copy() for key in ("reward", "is_done", "is_late")
        )
        return seen, reward, is_done, is_late, self._infos()

    def _infos(self) -> dict[str, Any]:
        penned = self._fields.episodes["penned"].copy()
        return {"penned": penned, "_penned": np.ones(self.num_envs, bool)}


@hot_kernel
def _reset_all(worlds: Records, episodes: Records, seed: int, seen: Floats) -> None:
    for number in range(len(worlds)):
        streams.seed_stream(episodes[number].stream, seed, number, 0)
        _restart(worlds[number], episodes[number])
        observation.observe(worlds[number].mind.tracks, worlds[number].mind.pose, seen[number])


@hot_kernel
def _step_one(
    worlds: Records, episodes: Records, east: float, north: float, seen: Floats
) -> tuple[float, bool, bool, int]:
    field, episode = worlds[0], episodes[0]
    _play(field, episode, east, north)
    observation.observe(field.mind.tracks, field.mind.pose, seen)
    return episode.reward, episode.is_done, episode.is_late, episode.penned


@hot_kernel
def _step_all(
    worlds: Records, episodes: Records, velocities: NDArray[np.float64], seen: Floats
) -> None:
    for number in range(len(worlds)):
        field, episode = worlds[number], episodes[number]
        if episode.is_done or episode.is_late:
            _restart(field, episode)
        else:
            _play(field, episode, velocities[number, 0], velocities[number, 1])
        observation.observe(field.mind.tracks, field.mind.pose, seen[number])


@inlined
def _play(field: Record, episode: Record, east: float, north: float) -> None:
    world.step(field, east, north)
    worth = _worth(field.flock)
    episode.reward, episode.worth = worth - episode.worth + STEP_REWARD, worth
    episode.penned = field.flock.size - field.flock.loose
    episode.is_done = field.flock.loose == 0
    episode.is_late = field.steps >= field.most_steps and not episode.is_done


@inlined
def _restart(field: Record, episode: Record) -> None:
    sheep = episode.fewest + int(
        (episode.most - episode.fewest + 1) * streams.uniform(episode.stream)
    )
    world.start(field, _FIRST_DRAWN_SEED + int(2.0**52 * streams.uniform(episode.stream)), sheep)
    episode.worth, episode.reward, episode.penned = _worth(field.flock), 0.0, 0
    episode.is_done = episode.is_late = False


@inlined
def _worth(flock: Record) -> float:
    worth = PENNING_REWARD * (flock.size - flock.loose)
    for sheep in range(flock.size):
        if not flock.is_penned[sheep]:
            worth -= PROGRESS_REWARD_PER_M * length(
                flock.x_m[sheep] - GATE_X_M, flock.y_m[sheep] - GATE_Y_M
            )
    return float(worth / flock.size)


gymnasium.register(
    "herdtag/Shepherd-v0",
    f"{__name__}:ShepherdEnv",
    vector_entry_point=f"{__name__}:ShepherdVectorEnv",
)
