"""The shepherd task: whether a robot dog pens a simulated flock, and how soon."""

import dataclasses
import math
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import xarray as xr

from herdtag.jit import source_digest
from herdtag.settings import Settings
from herdtag.shepherd.field import STEP_S
from herdtag.shepherd.learning.policy import LearntPolicy
from herdtag.shepherd.physics import driving
from herdtag.shepherd.physics.driving import need_mujoco
from herdtag.shepherd.settings import MUJOCO, Drive, FlockModel
from herdtag.shepherd.world import init_world, load_learnt_policy, run_drive
from herdtag.study.task import Outcome, Outcomes

OUTCOMES = {
    "drives": Outcome("drives", "Drives", over_seeds="sum"),
    "success": Outcome("1", "Share of drives that pen all", exposure="drives", pooled="share"),
    "penned": Outcome("sheep", "Penned"),
    # A failure counts as the limit, or a dog would seem quick by failing at the hard starts.
    "time_s": Outcome("s", "Time, a failure counting as the limit"),
}

SHEEP = "sheep"
MEASURES = {"success": "success (%)", "penned": "mean penned", "time_s": "mean time (s)"}
TIME_NOTE = "Success is penning every sheep in time. A failure's time counts as the limit."

_FORMATS = {"success": (100, ".1f"), "penned": (1, ".2f"), "time_s": (1, ".0f")}
_FAULTS = {
    "odometry_error_fraction": (100, "{}% odometry error"),
    "gyro_bias_deg_per_s": (1, "{}°/s gyro bias"),
    "slip_fraction": (100, "{}% wheel slip"),
    "lost_returns_fraction": (100, "{}% of returns lost"),
    "delay_s": (1, "{} s delay"),
}
# Every folder whose code decides an outcome. `learning` has the code that runs a learnt policy.
_SOURCES = ("sim", "shepherd", "shepherd/policies", "shepherd/physics", "shepherd/learning")
_USUAL_DRIVE_S = 150.0
_MUJOCO_STEP_S = 1.7e-4


class Setup(NamedTuple):
    """A drive, and the policy that it names, if that is a learnt one."""

    drive: Drive
    learnt: LearntPolicy | None


class ShepherdTask:
    """Plays drives for a study."""

    settings: type[Settings] = Drive
    presets: Mapping[str, str] = {}
    outcomes: Mapping[str, Outcome] = OUTCOMES
    levers: tuple[str, ...] = ("policy", "lidar")
    releases_gil = True
    draw_key = ""

    @property
    def model_version(self) -> str:
        """A hash of the code that decides the outcomes."""
        return source_digest(_SOURCES)

    def prepare(self, settings: Drive) -> Setup:
        """Read a learnt policy, and check that the simulator is installed."""
        if settings.simulator == MUJOCO:
            need_mujoco()
            self.releases_gil = False  # Python runs between MuJoCo's steps
        return Setup(settings, load_learnt_policy(settings))

    def identify(self, setup: Setup) -> str:
        """Know a learnt policy by its weights, since its file may be replaced."""
        return repr(setup.drive.with_seed(0)) + (setup.learnt.digest if setup.learnt else "")

    def run(self, setup: Setup, seed: int) -> Outcomes:
        """Play one drive."""
        drive = setup.drive.with_seed(seed)
        if drive.simulator == MUJOCO:
            worlds = driving.run_mujoco_drive(drive, driving.new_dog(drive, setup.learnt))
        else:
            run_drive(worlds := init_world(drive), setup.learnt)
        loose = int(worlds["flock"]["loose"][0])
        return {
            "drives": 1,
            "success": float(not loose),
            "penned": drive.sheep - loose,
            "time_s": round(int(worlds["steps"][0]) * STEP_S, 6),
        }

    def guess_duration_s(self, setup: Setup) -> float:
        """Guess from the rays, the sheep, the policy and the simulator."""
        drive = setup.drive
        step_s = 2e-8 * drive.lidar.rays + 5e-7 * drive.sheep + 1e-5 * bool(setup.learnt)
        step_s += _MUJOCO_STEP_S * (drive.simulator == MUJOCO)
        return 2e-4 + step_s * min(drive.time_limit_s, _USUAL_DRIVE_S) / STEP_S

    def measure_duration_s(self, setup: Setup) -> float:
        """Time one whole drive."""
        brief = dataclasses.replace(setup.drive, time_limit_s=STEP_S)
        self.run(setup._replace(drive=brief), 1)  # loads or compiles the world
        started_s = time.perf_counter()
        self.run(setup, 1)
        return time.perf_counter() - started_s

    def caption(self, setups: Sequence[Setup]) -> str:
        """Name the sheep, the dog and its sense."""
        drives = [setup.drive for setup in setups]
        lidars = [each.lidar for each in drives if not each.lidar.true_positions]
        senses = ["true positions"] * (len(lidars) < len(drives))
        if lidars:
            senses.insert(
                0,
                f"a {_format_range(each.field_deg for each in lidars)}° LiDAR with "
                f"{_format_range(1000 * each.noise_m for each in lidars)} mm of noise",
            )
        usual = {each.flock == FlockModel() for each in drives}
        kinds = " and ".join("default" if each else "changed" for each in sorted(usual)[::-1])
        simulators = {each.simulator for each in drives}
        where = " with and without" if len(simulators) > 1 else " in"
        where = f"{where} MuJoCo" * (MUJOCO in simulators)
        return (
            f"Simulated{where}: {_format_range(each.sheep for each in drives)} sheep with {kinds} "
            f"behaviour, and {_format_range(each.time_limit_s for each in drives)} s allowed. "
            f"The dog ({', '.join(dict.fromkeys(each.policy for each in drives))}) has "
            f"{', or '.join(senses)}.{_describe_faults(drives)}"
        )

    def review(self, setups: Sequence[Setup], dataset: xr.Dataset) -> list[str]:
        """Find nothing to warn of."""
        return []


def format_measure(row: Mapping[Any, Any], name: str) -> str:
    """Format one outcome of a summary's row, with its interval if it has one."""
    scale, form = _FORMATS[name]
    estimate, low, high = (
        f"{scale * row[name + end]:{form}}".removesuffix(".0") for end in ("", "_low", "_high")
    )
    if math.isnan(row[name]):
        return "–"
    return estimate if math.isnan(row[f"{name}_low"]) else f"{estimate} ({low}–{high})"


def _describe_faults(drives: Sequence[Drive]) -> str:
    robots = [drive.robot for drive in drives]
    faults = [
        words.format(_format_range(values))
        for key, (scale, words) in _FAULTS.items()
        if any(values := [scale * getattr(each, key) for each in robots])
    ]
    corrects = {each.corrects_pose for each in robots if each.drifts}
    if False in corrects:
        faults.append(
            "with and without pose correction" if True in corrects else "no pose correction"
        )
    return f" Robot faults: {', '.join(faults)}." if faults else ""


def _format_range(values: Iterable[float]) -> str:
    known = set(values)
    return " to ".join(f"{end:.4g}" for end in sorted({min(known), max(known)}))
