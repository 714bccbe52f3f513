"""Every setting of one drive, grouped as on the command line."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from herdtag.errors import InputError, did_you_mean
from herdtag.settings import Settings, setting

MAX_SHEEP = 16
MAX_RAYS = 512
MAX_DELAY_S = 1.0

_PROJECT = "Costa, Fernandes and Neto"

SIMULATORS = COMPILED, MUJOCO = ("compiled", "mujoco")
PHYSICS_NOISE_M = 0.06
_UNSET_NOISE_M = float("0.005")  # an object of its own, so that `is` tells it from a chosen 5 mm


@dataclass(frozen=True, kw_only=True)
class FlockModel(Settings):
    """How sheep behave: each turns toward a weighted sum of steering terms.

    The parameters are the `flock.*` keys, which `herdtag keys --task shepherd` describes.
    """

    group: ClassVar[str] = "flock"

    radius_m: float = setting(0.3, "Radius of a sheep's body", 0.05, 0.5, source=_PROJECT)
    wander_m_per_s: float = setting(0.2, "Speed of a calm sheep", 0, 2, source=_PROJECT)
    flee_m_per_s: float = setting(0.65, "Speed of a sheep in full flight", 0, 2.5, source=_PROJECT)
    flee_m: float = setting(
        7.0, "Distance within which a sheep flees the dog", 0.1, 50, source=_PROJECT
    )
    separation_m: float = setting(
        2.5, "Distance within which sheep repel each other", 0.1, 50, source=_PROJECT
    )
    cohesion_m: float = setting(
        8.0, "Distance within which a sheep follows its neighbours", 0.1, 50, source=_PROJECT
    )
    wall_m: float = setting(
        3.5, "Distance within which a wall repels a sheep", 0.1, 10, source=_PROJECT
    )
    turn_rad_per_s: float = setting(2.0, "Fastest turn of a sheep", 0.1, 30)
    flee_weight: float = setting(
        4.0, "Steering weight of fear of a dog at zero distance. Fear of 1 is full flight", 0, 100
    )
    separation_weight: float = setting(
        1.5, "Steering weight away from a sheep at zero distance", 0, 100
    )
    cohesion_weight: float = setting(
        0.3, "Steering weight toward the neighbours' centre, for a calm sheep", 0, 100
    )
    fleeing_cohesion_weight: float = setting(
        0.8, "Steering weight toward the neighbours' centre, for a sheep in full flight", 0, 100
    )
    alignment_weight: float = setting(
        0.2, "Steering weight along the mean heading of a sheep's neighbours", 0, 100
    )
    wall_weight: float = setting(3.0, "Steering weight away from a wall at zero distance", 0, 100)
    wander_weight: float = setting(0.3, "Steering weight of a sheep's random wandering", 0, 100)
    wander_memory_s: float = setting(5.0, "Correlation time of a sheep's wandering", 0.1, 1000)


@dataclass(frozen=True, kw_only=True)
class LidarModel(Settings):
    """The dog's LiDAR.

    The parameters are the `lidar.*` keys, which `herdtag keys --task shepherd` describes.
    """

    group: ClassVar[str] = "lidar"

    field_deg: float = setting(
        140.0, "The LiDAR's field of view, centred ahead", 10, 360, source=_PROJECT
    )
    rays_per_deg: float = setting(180 / 140, "LiDAR rays in each degree", 0.5, 1.4, source=_PROJECT)
    range_m: float = setting(12.0, "Greatest range of the LiDAR", 1, 50, source=_PROJECT)
    noise_m: float = setting(
        _UNSET_NOISE_M,
        "SD of the noise in a LiDAR range. If not set, 0.06 in MuJoCo",
        0,
        0.1,
        source=_PROJECT,
    )
    true_positions: bool = setting(
        False, "Give the dog the sheep's true positions in place of scans"
    )

    @property
    def rays(self) -> int:
        """The number of ranges in a scan."""
        return round(self.field_deg * self.rays_per_deg)

    def in_physics(self) -> Self:
        """Return the sensor as MuJoCo and Webots have it.

        Returns
        -------
        Self
            A model with 6 cm of noise, unless `noise_m` was set.

        Examples
        --------
        >>> LidarModel().in_physics().noise_m, LidarModel(noise_m=0.005).in_physics().noise_m
        (0.06, 0.005)
        """
        return replace(self, noise_m=PHYSICS_NOISE_M) if self.noise_m is _UNSET_NOISE_M else self


@dataclass(frozen=True, kw_only=True)
class RobotModel(Settings):
    """The robot's faults. By default it has none.

    The parameters are the `robot.*` keys, which `herdtag keys --task shepherd` describes.
    """

    group: ClassVar[str] = "robot"

    odometry_error_fraction: float = setting(
        0.0, "Odometry error. SD of the scale errors of distance and turn, drawn each drive", 0, 0.2
    )
    gyro_bias_deg_per_s: float = setting(
        0.0, "Gyro bias. SD of the drift in the odometry's heading, drawn each drive", 0, 10
    )
    slip_fraction: float = setting(
        0.0, "Wheel slip. Mean share of a wheel's turn that is lost, but counted as driven", 0, 0.5
    )
    lost_returns_fraction: float = setting(0.0, "Share of LiDAR returns lost", 0, 1)
    delay_s: float = setting(0.0, "Delay. From a command until the wheels obey", 0, MAX_DELAY_S)
    corrects_pose: bool = setting(True, "Pose correction. Undo drift by the walls in each scan")

    @property
    def drifts(self) -> bool:
        """Whether the odometry strays from the true pose."""
        return bool(self.odometry_error_fraction or self.gyro_bias_deg_per_s or self.slip_fraction)

    @property
    def is_faulty(self) -> bool:
        """Whether there is any fault."""
        return bool(self.drifts or self.lost_returns_fraction or self.delay_s)


@dataclass(frozen=True, kw_only=True)
class Drive(Settings):
    """One run of the shepherd task.

    The parameters are the task's keys, which `herdtag keys --task shepherd` describes.
    """

    sheep: int = setting(5, "Size of the flock", 1, MAX_SHEEP)
    policy: str = setting(
        "sweeper", "The dog's policy: strombom, sequential, sweeper, bc, rl or an .npz file"
    )
    simulator: str = setting(
        COMPILED, "The simulator: compiled, or mujoco for wheels, contacts and cast rays"
    )
    time_limit_s: float = setting(
        240.0, "Time allowed to pen the flock", 0.1, 3600, source=_PROJECT
    )
    seed: int = setting(1, "Random seed of the start, the sheep, noise and faults", 0, 2**32 - 1)
    flock: FlockModel = FlockModel()
    lidar: LidarModel = LidarModel()
    robot: RobotModel = RobotModel()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.simulator not in SIMULATORS:
            hint = did_you_mean(self.simulator, SIMULATORS)
            raise InputError(f"There is no simulator {self.simulator!r}. {hint}")
        if self.simulator == MUJOCO:
            object.__setattr__(self, "lidar", self.lidar.in_physics())

    def with_seed(self, seed: int) -> Self:
        """Return a copy with another seed.

        Parameters
        ----------
        seed
            From 0 to 2**32 - 1.

        Returns
        -------
        Self
            The same settings, with another start and other random numbers.
        """
        return replace(self, seed=seed)
