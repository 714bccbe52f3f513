"""Every setting of the trainers. The defaults make the shipped policies."""

from dataclasses import dataclass
from typing import ClassVar

from herdtag.errors import InputError, did_you_mean
from herdtag.settings import Settings, setting
from herdtag.shepherd.agent import POLICIES
from herdtag.shepherd.features import WIDTHS
from herdtag.shepherd.learning.policy import MAX_EVERY_STEPS, MAX_FRAMES
from herdtag.shepherd.settings import MAX_SHEEP, Drive, FlockModel, LidarModel, RobotModel

TRAINERS = BC, DAGGER, RL = ("bc", "dagger", "rl")

_TUNED = "tuned"


@dataclass(frozen=True, kw_only=True)
class Randomisation(Settings):
    """How the sheep and the robot vary from one training drive to the next."""

    group: ClassVar[str] = "randomise"

    real_share: float = setting(
        0.65,
        "Chance that a flock is like flock=real, not the one set. Unless 0 or 1, some lie between",
        0,
        1,
        source=_TUNED,
    )
    flock_factor: float = setting(
        1.25, "Greatest factor by which each flock key is then scaled up or down", 1, 10
    )
    faulty_share: float = setting(
        0.4, "Share of robots with faults up to robot=faulty, and up to 6 cm of LiDAR noise", 0, 1
    )


@dataclass(frozen=True, kw_only=True)
class Cloning(Settings):
    """Behaviour cloning: the network, and its fit to the teacher's own drives."""

    group: ClassVar[str] = "bc"

    drives: int = setting(2000, "Drives by the teacher to clone", 0, 50_000, source=_TUNED)
    shoved_share: float = setting(
        0.3, "Share of the teacher's actions that are replaced by random ones", 0, 1, source=_TUNED
    )
    width: int = setting(128, "Units in each hidden layer of the policy", 1, 4096, source=_TUNED)
    depth: int = setting(3, "Hidden layers of the policy", 1, 8, source=_TUNED)
    epochs: int = setting(8, "Passes over the demonstrations", 1, 1000, source=_TUNED)
    batch: int = setting(512, "Frames in each update", 1, 100_000, source=_TUNED)
    learning_rate: float = setting(
        2e-3, "Peak learning rate of Adam in cloning", 1e-8, 1, source=_TUNED
    )


@dataclass(frozen=True, kw_only=True)
class Dagger(Settings):
    """DAgger: the clone drives, the teacher labels, and the clone is fitted to all so far."""

    group: ClassVar[str] = "dagger"

    rounds: int = setting(3, "Rounds of DAgger", 0, 100, source=_TUNED)
    drives: int = setting(400, "Drives by the clone in each round", 1, 50_000, source=_TUNED)
    teacher_share: float = setting(
        0.5, "Share of a DAgger drive's actions that the teacher takes", 0, 1, source=_TUNED
    )
    epochs: int = setting(2, "Passes over all frames in each round", 1, 1000, source=_TUNED)
    learning_rate: float = setting(
        1e-3, "Peak learning rate of Adam in DAgger", 1e-8, 1, source=_TUNED
    )


@dataclass(frozen=True, kw_only=True)
class Ppo(Settings):
    """Proximal policy optimisation, and its reward."""

    group: ClassVar[str] = "rl"

    rounds: int = setting(
        1000, "Rounds of PPO, each a rollout and its updates", 1, 10**6, source=_TUNED
    )
    critic_rounds: int = setting(
        6, "Rounds at the start that fit only the critic", 0, 10**6, source=_TUNED
    )
    fields: int = setting(256, "Environments simulated in parallel", 1, 4096, source=_TUNED)
    choices: int = setting(128, "Actions in each environment's rollout", 2, 1024, source=_TUNED)
    epochs: int = setting(2, "Passes over each round's rollouts", 1, 100, source=_TUNED)
    batch: int = setting(2048, "Actions in each minibatch", 2, 10**6, source=_TUNED)
    learning_rate: float = setting(
        5e-4, "First learning rate of the policy, which falls to 0", 1e-8, 1, source=_TUNED
    )
    critic_learning_rate: float = setting(
        1e-3, "First learning rate of the critic", 1e-8, 1, source=_TUNED
    )
    clip: float = setting(
        0.2, "PPO's clipping range for the probability ratio", 0.01, 1, source=_TUNED
    )
    noise: float = setting(
        0.6, "SD of exploration in the first round, in top speeds", 0.01, 2, source=_TUNED
    )
    last_noise: float = setting(
        0.2, "SD of exploration in the last round, in top speeds", 0.01, 2, source=_TUNED
    )
    kl_weight: float = setting(
        0.0005, "Weight of the KL divergence from the starting policy", 0, 100, source=_TUNED
    )
    horizon_s: float = setting(
        200.0, "Time over which rewards are discounted by 1/e", 1, 1e6, source=_TUNED
    )
    trace_s: float = setting(
        2.5,
        "Time over which the trace of advantage estimation (GAE) decays by 1/e",
        0.1,
        1e6,
        source=_TUNED,
    )
    penning_reward: float = setting(
        2.0, "Reward for penning the whole flock, paid sheep by sheep", 0, 1e4, source=_TUNED
    )
    progress_reward_per_m: float = setting(
        0.1, "Reward for each metre of the flock's mean progress to the gate", 0, 1e4, source=_TUNED
    )
    time_cost_per_s: float = setting(
        0.1, "Penalty for each second until the last sheep is penned", 0, 1e4, source=_TUNED
    )


@dataclass(frozen=True, kw_only=True)
class LearningSettings(Settings):
    """The settings of cloning, DAgger and PPO, and of the world that they share."""

    teacher: str = setting("sweeper", "The analytic dog to learn from")
    frames: int = setting(4, "Observations stacked as one input", 1, MAX_FRAMES, source=_TUNED)
    every_steps: int = setting(
        4, "Steps of 0.1 s from one frame and action to the next", 1, MAX_EVERY_STEPS, source=_TUNED
    )
    extended_observation: bool = setting(
        True, "Also give the policy the sheep's motion and the ground that the dog has seen"
    )
    fewest_sheep: int = setting(1, "Size of the smallest flock", 1, MAX_SHEEP)
    most_sheep: int = setting(10, "Size of the largest flock", 1, MAX_SHEEP)
    time_limit_s: float = setting(Drive.time_limit_s, "Time allowed to pen the flock", 0.1, 3600)
    validation_drives: int = setting(200, "Drives behind each point of a learning curve", 1, 50_000)
    seed: int = setting(1, "Random seed of the training", 0, 2**32 - 1)
    flock: FlockModel = FlockModel()
    lidar: LidarModel = LidarModel()
    robot: RobotModel = RobotModel()
    randomise: Randomisation = Randomisation()
    bc: Cloning = Cloning()
    dagger: Dagger = Dagger()
    rl: Ppo = Ppo()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.teacher not in POLICIES:
            hint = did_you_mean(self.teacher, POLICIES)
            raise InputError(f"teacher={self.teacher} is not an analytic dog. {hint}")
        if self.fewest_sheep > self.most_sheep:
            raise InputError("fewest_sheep is more than most_sheep. Lower it.")

    @property
    def width(self) -> int:
        """The values in a frame."""
        return WIDTHS[self.extended_observation]

    @property
    def drive(self) -> Drive:
        """The teacher's drive before randomisation, but for its seed and the flock's size."""
        return Drive(
            policy=self.teacher,
            time_limit_s=self.time_limit_s,
            flock=self.flock,
            lidar=self.lidar,
            robot=self.robot,
        )
