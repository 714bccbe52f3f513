"""The robot dog as one object, for any simulator or a real robot."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from herdtag.errors import InputError
from herdtag.jit import Records, hot_kernel
from herdtag.shepherd import agent, features, observation, tracking
from herdtag.shepherd.learning.policy import LearntPolicy, PolicyRunner, load_policy
from herdtag.shepherd.lidar import ray_angles_rad
from herdtag.shepherd.settings import FlockModel, LidarModel, RobotModel

Policy = Callable[[NDArray[np.float32]], ArrayLike]
"""From the 32 values of `observation.NAMES` to a velocity, in top speeds east and north."""


class Dog:
    """Perception, policy and wheel control in one object. Call `step` ten times a second.

    Every policy shares the tracker, the slowing near sheep and the smoothing.

    Parameters
    ----------
    policy
        A policy's name (`strombom`, `sequential`, `sweeper`, `bc` or `rl`), a learnt policy or its
        `.npz` file, or a function from the 32 observed values to a velocity.
    lidar
        The sensor that makes the scans. By default `LidarModel()`.
    sheep_radius_m
        A sheep's radius, by which its centre is placed behind the returns.
    teacher
        The analytic policy that gives `advice`. By default `policy` itself, or `sweeper` if that is
        not analytic.
    robot
        The faults to expect. If the odometry drifts, the dog corrects its pose against the walls,
        if returns are lost, it fills small gaps in a scan, and with a long delay it steers more
        gently. By default there are none.

    Attributes
    ----------
    observation
        The last step's 32 values, as `observation.NAMES` lists them.
    extended_observation
        Those and the further values that the shipped policies take, as `features.NAMES` lists them.
    action, advice
        The policy's last velocity command and the teacher's, in top speeds east and north.

    Examples
    --------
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
        robot: RobotModel | None = None,
    ) -> None:
        self._robot = robot or RobotModel()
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
        # An analytic policy under another teacher has its own agent, listed before the teacher's.
        own = [self.policy] if isinstance(self.policy, str) else []
        names = dict.fromkeys([*own, self._teacher])
        self._agents = np.array(
            [agent.init_agent(n, self._lidar, self._sheep_radius_m, self._robot) for n in names]
        )
        self._controller = (
            PolicyRunner(self.policy) if isinstance(self.policy, LearntPolicy) else self.policy
        )
        self._clear_observation()
        self.action = (0.0, 0.0)
        self.advice = (0.0, 0.0)

    def step(
        self, ranges_m: ArrayLike, pose: ArrayLike, sheep_m: ArrayLike | None = None
    ) -> tuple[float, float]:
        """Process one scan, and return the wheel speeds for the next 0.1 s.

        Parameters
        ----------
        ranges_m
            A range for each of `ray_angles_rad`. Infinity or NaN means no return.
        pose
            Metres east and north of the field's middle, and radians anticlockwise from east. It
            may be drifting odometry, if `robot` says so and the first pose of a drive is true.
        sheep_m
            The loose sheep as rows of (east, north). Give it only with `lidar.true_positions`.

        Returns
        -------
        tuple[float, float]
            The left and right wheels' speeds, in rad/s.
        """
        ranges_m = _check_array("A scan", ranges_m, self.ray_angles_rad.shape, finite=False)
        if (sheep_m is not None) != self._lidar.true_positions:
            raise InputError("Give `sheep_m` if lidar.true_positions is set, and only then.")
        true_m = np.array([] if sheep_m is None else sheep_m, float).reshape(-1, 2)
        self._agents["pose"] = tuple(_check_array("A pose", pose, (3,)))
        self._clear_observation()
        ranges_m = np.where(np.isnan(ranges_m), np.inf, ranges_m)
        sensed = ranges_m, true_m[: tracking.MAX_TRACKS]
        self.action = self.advice = _step_agent(self._agents, *sensed, self.extended_observation)
        if len(self._agents) > 1:
            unused = np.empty_like(self.extended_observation)
            self.advice = _step_agent(self._agents[1:], *sensed, unused)
        if callable(self._controller):
            is_learnt = isinstance(self._controller, PolicyRunner)
            velocity = self._controller(
                self.extended_observation if is_learnt else self.observation
            )
            east, north = _check_array("A policy's velocity", velocity, (2,))
            self.action = float(east), float(north)
        return _act(self._agents, *self.action)

    def _clear_observation(self) -> None:
        """Make new arrays, since a caller may keep the last."""
        self.extended_observation = np.zeros(len(features.NAMES), np.float32)
        self.observation = self.extended_observation[: len(observation.NAMES)]

    @property
    def pose(self) -> tuple[float, float, float]:
        """Where the dog believes that it was at the last scan, after any correction."""
        x_m, y_m, heading_rad = self._agents[0]["pose"].item()
        return x_m, y_m, heading_rad

    @property
    def mind(self) -> Records:
        """A live view of the agent's state record, valid until the next `reset`."""
        return self._agents[:1]

    @property
    def detections_m(self) -> NDArray[np.float64]:
        """The sheep in the last scan, as rows of (east, north)."""
        detections = self._agents[0]["detections"]
        return get_points_m(detections, detections["count"])

    @property
    def tracks_m(self) -> NDArray[np.float64]:
        """The confirmed tracks of loose sheep, as rows of (east, north)."""
        tracks = self._agents[0]["tracks"]
        return get_points_m(tracks, tracks["confirmed"])


def get_points_m(record: Any, count: int) -> NDArray[np.float64]:
    """Return the first rows of a record's `x_m` and `y_m`."""
    return np.column_stack([record["x_m"][:count], record["y_m"][:count]])


def _check_array(
    name: str, values: ArrayLike, shape: tuple[int, ...], finite: bool = True
) -> NDArray[np.float64]:
    array = np.asarray(values, float)
    if array.shape != shape or (finite and not np.isfinite(array).all()):
        kind = "finite numbers" if finite else "numbers"
        raise InputError(f"{name} must be {shape[0]} {kind}, and this is {array!r:.80}.")
    return array


@hot_kernel
def _step_agent(
    agents: Records, ranges_m: NDArray[np.float64], true_m: NDArray[np.float64], out: Any
) -> tuple[float, float]:
    state = agents[0]
    if state.has_true_positions:
        state.tracks.count = state.tracks.confirmed = 0
        for sheep in range(len(true_m)):
            tracking.add_true_position(state.tracks, true_m[sheep, 0], true_m[sheep, 1])
    agent.perceive(state, ranges_m)
    features.observe_extended(state, out)
    return agent.decide(state)


@hot_kernel
def _act(agents: Records, east: float, north: float) -> tuple[float, float]:
    return agent.act(agents[0], east, north)
