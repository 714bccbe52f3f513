"""The dog as any simulator, or a robot, meets it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from herdtag.errors import InputError
from herdtag.jit import Records, hot_kernel
from herdtag.shepherd import agent, observation, tracking
from herdtag.shepherd.learning.policy import LearntPolicy, Pilot, load_policy
from herdtag.shepherd.lidar import ray_angles_rad
from herdtag.shepherd.settings import FlockModel, LidarModel

Policy = Callable[[NDArray[np.float32]], ArrayLike]
"""From the 32 values of `observation.NAMES` to a velocity, in top speeds east and north."""


class Dog:
    """Give it a scan and its pose ten times a second, and turn its wheels as it says.

    `policy` is a dog's name, a learnt policy or its file, or a function. All share the tracker, the
    slowing near sheep and the smoothing. `teacher` is the analytic dog that gives `advice`: by
    default the policy itself, or if that is not analytic, `sweeper`.

    >>> dog = Dog("sweeper")
    >>> left, right = dog.step(np.full(len(dog.ray_angles_rad), np.inf), (0, 0, 0))
    >>> left < 0 < right  # its opening turn
    True
    """

    def __init__(
        self,
        policy: str | Path | LearntPolicy | Policy = "sweeper",
        lidar: LidarModel | None = None,
        sheep_radius_m: float = FlockModel.radius_m,
        teacher: str | None = None,
    ) -> None:
        self._lidar, self._sheep_radius_m = lidar or LidarModel(), sheep_radius_m
        is_analytic = isinstance(policy, str) and policy in agent.POLICIES
        if isinstance(policy, str | Path) and not is_analytic:
            policy = load_policy(policy)
        self.policy, self._teacher = policy, teacher or (str(policy) if is_analytic else "sweeper")
        self.ray_angles_rad = ray_angles_rad(self._lidar)
        """Of each range in a scan, anticlockwise from straight ahead."""
        self.reset()

    def reset(self) -> None:
        """Forget everything, for a new drive."""
        # An analytic policy under another teacher has a mind of its own, before the teacher's.
        own = [self.policy] if isinstance(self.policy, str) else []
        names = dict.fromkeys([*own, self._teacher])
        self._minds = np.array(
            [agent.new_mind(n, self._lidar, self._sheep_radius_m) for n in names]
        )
        self._steer = Pilot(self.policy) if isinstance(self.policy, LearntPolicy) else self.policy
        self.observation = np.zeros(len(observation.NAMES), np.float32)
        self.action = (0.0, 0.0)
        """The velocity that the policy last wanted."""
        self.advice = (0.0, 0.0)
        """The velocity that the teacher would have wanted."""

    def step(
        self, ranges_m: ArrayLike, pose: ArrayLike, sheep_m: ArrayLike | None = None
    ) -> tuple[float, float]:
        """Return the left and right wheels' speeds, in rad/s.

        `pose` is metres east and north, and radians anticlockwise from east. A range that is
        infinite or NaN is no return. With `lidar.true_positions`, `sheep_m` has the loose sheep.
        """
        ranges_m = _checked("A scan", ranges_m, self.ray_angles_rad.shape, finite=False)
        if (sheep_m is not None) != self._lidar.true_positions:
            raise InputError("Give `sheep_m` if lidar.true_positions is set, and only then.")
        told_m = np.array([] if sheep_m is None else sheep_m, float).reshape(-1, 2)
        self._minds["pose"] = tuple(_checked("A pose", pose, (3,)))
        self.observation = np.empty_like(self.observation)
        ranges_m = np.where(np.isnan(ranges_m), np.inf, ranges_m)
        sensed = ranges_m, told_m[: tracking.MAX_TRACKS], self.observation
        self.action = self.advice = _think(self._minds, *sensed)
        if len(self._minds) > 1:
            self.advice = _think(self._minds[1:], *sensed)
        if callable(self._steer):
            east, north = _checked("A policy's velocity", self._steer(self.observation), (2,))
            self.action = float(east), float(north)
        return _act(self._minds, *self.action)

    @property
    def mind(self) -> Records:
        """A live view of its one `MIND` record, until it is reset."""
        return self._minds[:1]

    @property
    def detections_m(self) -> NDArray[np.float64]:
        """The sheep in the last scan, as rows of (east, north)."""
        found = self._minds[0]["found"]
        return points_m(found, found["count"])

    @property
    def tracks_m(self) -> NDArray[np.float64]:
        """Where it believes the loose sheep are."""
        tracks = self._minds[0]["tracks"]
        return points_m(tracks, tracks["confirmed"])


def points_m(record: Any, count: int) -> NDArray[np.float64]:
    """Return the first rows of a record's `x_m` and `y_m`."""
    return np.column_stack([record["x_m"][:count], record["y_m"][:count]])


def _checked(
    name: str, values: ArrayLike, shape: tuple[int, ...], finite: bool = True
) -> NDArray[np.float64]:
    array = np.asarray(values, float)
    if array.shape != shape or (finite and not np.isfinite(array).all()):
        kind = "finite numbers" if finite else "numbers"
        raise InputError(f"{name} must be {shape[0]} {kind}, and this is {array!r:.80}.")
    return array


@hot_kernel
def _think(
    minds: Records, ranges_m: NDArray[np.float64], told_m: NDArray[np.float64], out: Any
) -> tuple[float, float]:
    knows = minds[0]
    if knows.is_told:
        knows.tracks.count = knows.tracks.confirmed = 0
        for sheep in range(len(told_m)):
            tracking.tell(knows.tracks, told_m[sheep, 0], told_m[sheep, 1])
    agent.perceive(knows, ranges_m)
    observation.observe(knows.tracks, knows.pose, out)
    return agent.decide(knows)


@hot_kernel
def _act(minds: Records, east: float, north: float) -> tuple[float, float]:
    return agent.act(minds[0], east, north)
