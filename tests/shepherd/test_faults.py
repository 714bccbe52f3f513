"""The robot's faults against their closed forms, and the dog's correction of its pose."""

import dataclasses
import math

import numpy as np
import pandas as pd
import pytest

from herdtag import InputError
from herdtag.plots.key_labels import key_name
from herdtag.preset_files import built_in_preset
from herdtag.shepherd import features
from herdtag.shepherd.dog import Dog
from herdtag.shepherd.physics.minds import Minds
from herdtag.shepherd.review.perception import measure_perception
from herdtag.shepherd.review.recording import record_drive
from herdtag.shepherd.settings import Drive, LidarModel, RobotModel
from herdtag.shepherd.task import Setup, ShepherdTask
from herdtag.shepherd.webots.project import Project, read_project, write_project
from herdtag.shepherd.world import hold_velocity, run_all
from tests.shepherd.test_world import started, steps

FAULTY = RobotModel(**built_in_preset("robot", "faulty"))


def drive_east(count, seeds=(0,), heading_rad=0.0, **faults):
    """Hold dogs that see nothing to one velocity, and return their worlds."""
    robot = RobotModel(corrects_pose=False, **faults)
    worlds = started(seeds, 1, robot=robot, lidar=LidarModel(range_m=1))
    for pose in (worlds["dog"], worlds["agent"]["pose"], worlds["faults"]["last_pose"]):
        pose["heading_rad"] = heading_rad
    worlds["faults"]["odometry"]["heading_rad"] = heading_rad
    worlds["flock"]["x_m"] = -14
    for number in range(len(worlds)):
        hold_velocity(worlds[number:], 0.5, 0.0, count, np.empty(len(features.NAMES), np.float32))
    return worlds


def pose_errors_m(worlds):
    dog, believed = worlds["dog"], worlds["agent"]["pose"]
    return np.hypot(dog["x_m"] - believed["x_m"], dog["y_m"] - believed["y_m"])


@pytest.mark.parametrize("delay_s", [0.1, 0.25, 0.3, 1.0])
def test_a_late_dog_is_behind_by_its_speed_times_the_delay(delay_s):
    prompt, late = (drive_east(50, delay_s=each)["dog"]["x_m"][0] for each in (0, delay_s))
    assert prompt - late == pytest.approx(2.66 / 2 * delay_s)


@pytest.mark.parametrize("delay_s", [0.2, 0.3, 0.55, 1.0])
def test_the_steering_settles_whatever_the_delay(delay_s):
    worlds = drive_east(200, heading_rad=2.0, delay_s=delay_s)
    assert worlds["dog"]["heading_rad"][0] == pytest.approx(0, abs=0.05)


def test_slip_shortens_the_way_and_the_odometry_does_not_notice():
    whole_m, worlds = drive_east(50)["dog"]["x_m"][0], drive_east(50, range(50), slip_fraction=0.1)
    assert worlds["dog"]["x_m"].mean() == pytest.approx(0.9 * whole_m, rel=0.01)
    assert worlds["agent"]["pose"]["x_m"] == pytest.approx(whole_m, rel=0.01)


def test_the_odometry_errs_by_the_sds_that_are_set():
    scaled = drive_east(10, range(400), odometry_error_fraction=0.05)
    gains = scaled["agent"]["pose"]["x_m"] / scaled["dog"]["x_m"]
    assert (gains.mean(), gains.std()) == pytest.approx((1, 0.05), abs=0.006)
    turned = drive_east(10, range(400), 1.0, odometry_error_fraction=0.05)
    believed, true = (1 - e["heading_rad"] for e in (turned["agent"]["pose"], turned["dog"]))
    assert (believed / true).std() == pytest.approx(0.05, abs=0.006)
    biased = drive_east(10, range(400), gyro_bias_deg_per_s=2)
    errors_rad = biased["agent"]["pose"]["heading_rad"] - biased["dog"]["heading_rad"]
    assert math.degrees(errors_rad.std()) == pytest.approx(2, rel=0.12)


def test_returns_are_lost_at_their_share_and_nothing_else_changes():
    whole, lossy = (
        started(range(50), lidar=LidarModel(range_m=50), robot=robot)["ranges_m"][:, :180]
        for robot in (RobotModel(), RobotModel(lost_returns_fraction=0.3))
    )
    assert np.isinf(lossy).mean() == pytest.approx(0.3, abs=0.02)
    assert ((lossy == whole) | np.isinf(lossy)).all()


def test_lost_returns_do_not_split_a_sheep_for_a_dog_that_expects_them():
    trusting, wary = Dog(), Dog(robot=RobotModel(lost_returns_fraction=0.1))
    with np.errstate(invalid="ignore"):
        across_m = 3 * np.sin(wary.ray_angles_rad)
        scan_m = 3 * np.cos(wary.ray_angles_rad) - np.sqrt(0.3**2 - across_m**2)
    scan_m[[86, 90, 91]] = np.inf
    for dog in (trusting, wary):
        dog.step(scan_m, (0, 0, 0))
    assert len(trusting.detections_m) == 3
    assert wary.detections_m == pytest.approx(np.array([[3, 0]]), abs=0.03)


@pytest.mark.parametrize("noise_m", [0.005, 0.06])
def test_the_walls_keep_a_drifting_dog_near_its_true_pose(noise_m):
    errors_m = {}
    for corrects in (True, False):
        robot = dataclasses.replace(FAULTY, corrects_pose=corrects)
        worlds = started(range(12), robot=robot, lidar=LidarModel(noise_m=noise_m), time_limit_s=60)
        errors_m[corrects] = np.array([pose_errors_m(worlds) for _ in steps(worlds, 20)])[5:]
    assert np.percentile(errors_m[True], 90) < 0.3
    assert errors_m[True].max() < 1.5 < np.median(errors_m[False])


def test_a_dog_that_sees_no_wall_follows_its_odometry():
    dog, rng = Dog(robot=FAULTY), np.random.default_rng(0)
    for pose in np.cumsum(rng.uniform(-0.3, 0.3, (100, 3)), axis=0):
        dog.step(np.full(180, np.inf), pose)
        assert dog.pose == pytest.approx((*pose[:2], math.remainder(pose[2], math.tau)))


def test_the_caption_names_the_faults():
    robots = RobotModel(), RobotModel(slip_fraction=0.1, delay_s=0.2, corrects_pose=False)
    sound, faulty = (Setup(Drive(robot=robot), None) for robot in robots)
    assert "faults" not in ShepherdTask().caption([sound])
    words = "Robot faults: 0 to 10% wheel slip, 0 to 0.2 s delay, no pose correction."
    assert ShepherdTask().caption([sound, faulty]).endswith(words)
    with pytest.raises(InputError, match=r"robot\.delay_s=2 is not valid"):
        RobotModel(delay_s=2)


def test_each_fault_has_a_name_that_fits_a_legend():
    assert max(len(key_name(f"robot.{key}")) for key in dataclasses.asdict(FAULTY)) < 30


@pytest.mark.proof
def test_a_faulty_robot_still_pens_ten_sheep_and_takes_no_wall_for_one():
    drive = Drive(sheep=10, robot=FAULTY, lidar=LidarModel(noise_m=0.06))
    recordings = [record_drive(drive.with_seed(seed)) for seed in range(10)]
    assert sum(each.is_penned[-1].all() for each in recordings) >= 9
    phantoms_m = measure_perception(recordings).phantom_tracks_m
    assert (np.maximum(abs(phantoms_m.real), abs(phantoms_m.imag)) > 14.8).sum() == 0


@pytest.mark.proof
def test_another_engine_meets_the_faults_of_the_compiled_one():
    robot = dataclasses.replace(FAULTY, lost_returns_fraction=0)
    drive = Drive(robot=robot, time_limit_s=20)
    worlds, minds, dog = started([1], 5, robot=robot), Minds(drive), Dog(robot=robot)
    for _ in range(200):
        before = worlds["dog"][0].item()
        minds.place(before, minds.sheep_m)
        left, right = minds.ask(dog, worlds["ranges_m"][0, :180])
        assert dog.pose == pytest.approx(worlds["agent"]["pose"][0].item())
        run_all(worlds, 1)
        turn_rad = math.remainder(worlds["dog"]["heading_rad"][0] - before[2], math.tau)
        assert turn_rad == pytest.approx((right - left) * 0.038 / 0.28 * 0.1)


@pytest.mark.proof
def test_in_mujoco_only_a_dog_that_corrects_its_pose_pens_the_flock():
    pytest.importorskip("mujoco", reason="MuJoCo, of the physics extra, is not installed")
    task, penned = ShepherdTask(), {}
    for corrects in (True, False):
        robot = dataclasses.replace(FAULTY, corrects_pose=corrects)
        setup = task.prepare(Drive(sheep=3, simulator="mujoco", robot=robot))
        penned[corrects] = sum(task.run(setup, seed)["success"] for seed in range(4))
    assert penned[True] == 4 > 2 > penned[False]


@pytest.mark.proof
def test_a_webots_project_keeps_the_faults_and_its_dog_copes(tmp_path):
    pytest.importorskip("mujoco", reason="MuJoCo, of the physics extra, is not installed")
    from tests.shepherd.webots.fake_webots import Webots

    project = Project(drive=Drive(sheep=2, policy="rl", robot=FAULTY))
    world = write_project(project, tmp_path)
    assert read_project(tmp_path) == project
    Webots(world).run()
    assert pd.read_csv(tmp_path / "results/drives.csv")["penned"].tolist() == [2]
