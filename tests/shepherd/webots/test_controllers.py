"""The generated controllers, in the generated world, under a fake of Webots."""

import dataclasses
import math
import re

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from herdtag.shepherd.learning.demonstrations import Demonstrations
from herdtag.shepherd.learning.network import Network
from herdtag.shepherd.learning.policy import LearntPolicy
from herdtag.shepherd.review.recording import record_drive
from herdtag.shepherd.settings import Drive, LidarModel
from herdtag.shepherd.webots import controllers
from herdtag.shepherd.webots.project import Project, write_project
from tests.shepherd.webots import fake_webots
from tests.shepherd.webots.samples import SAMPLE, write_version_1

pytest.importorskip("mujoco", reason="MuJoCo, of the physics extra, is not installed")

pytestmark = pytest.mark.proof
mpl.use("Agg")


@pytest.fixture
def webots(tmp_path):
    """Write a project, perhaps delete a field from its files, and load it."""

    def load(without=None, **settings):
        world = write_project(Project(**settings), tmp_path / "project")
        for path in (world, world.parents[1] / "protos/Dog.proto") if without else ():
            path.write_text(re.sub(rf"\b{without} \S+", "", path.read_text()))
        return fake_webots.Webots(world)

    return load


def result(run, name):
    return pd.read_csv(run.folder / "results" / name).to_dict("records")


def spy_on_scans(monkeypatch):
    scans, ask = [], controllers.Minds.ask

    def spy(minds, dog, ranges_m):
        scans.append(ranges_m)
        return ask(minds, dog, ranges_m)

    monkeypatch.setattr(controllers.Minds, "ask", spy)
    return scans


def steady_policy(path, east, north):
    layer = np.zeros((32, 2), np.float32), np.array([east, north], np.float32)
    return str(LearntPolicy(Network((layer,)), 1, 2, {}).save(path))


@pytest.mark.parametrize("field_deg", [140, 360])
def test_each_first_scan_is_that_of_the_compiled_simulator(webots, monkeypatch, field_deg):
    lidar = LidarModel(field_deg=field_deg, range_m=30, noise_m=0)
    drive, scans = Drive(sheep=16, time_limit_s=0.1, lidar=lidar), spy_on_scans(monkeypatch)
    webots(drive=drive, drives=3).run()
    for seed, scan in zip((1, 2, 3), scans[::2], strict=True):
        assert scan == pytest.approx(record_drive(drive.with_seed(seed)).ranges_m[0], abs=0.01)


def noise_of_first_scan_m(run, drive, monkeypatch):
    scans = spy_on_scans(monkeypatch)
    run.run(most_s=0.1)
    exact = dataclasses.replace(drive, time_limit_s=0.1, lidar=LidarModel(range_m=30, noise_m=0))
    errors_m = scans[0] - record_drive(exact).ranges_m[0]
    return errors_m[np.isfinite(scans[0])].std()


@pytest.mark.parametrize("follows", ["source", "reference"])
def test_the_noise_is_6_cm_whatever_webots_means_by_noise(tmp_path, monkeypatch, follows):
    drive = Drive(lidar=LidarModel(range_m=30))
    run = fake_webots.Webots(write_project(Project(drive=drive), tmp_path), follows)
    assert noise_of_first_scan_m(run, drive, monkeypatch) == pytest.approx(0.06, rel=0.15)


@pytest.mark.parametrize(("follows", "noise_m"), [("source", 0.0023), ("reference", 0.06)])
def test_a_project_of_version_1_gets_only_the_noise_of_its_world(
    tmp_path, monkeypatch, capsys, follows, noise_m
):
    world = write_version_1(tmp_path)
    for name, old, new in (  # far enough to see the walls from the start
        ("herdtag.json", '"range_m": 12', '"range_m": 30'),
        ("protos/Dog.proto", "maxRange 12", "maxRange 30"),
        ("protos/Dog.proto", "noise 0.005", "noise 0.002"),
    ):
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
    found_m = noise_of_first_scan_m(fake_webots.Webots(world, follows), SAMPLE.drive, monkeypatch)
    assert found_m == pytest.approx(noise_m, rel=0.15)
    assert "only 0.002 m of noise, not 0.06 m" in capsys.readouterr().err


def test_a_project_of_version_1_runs_to_its_end(tmp_path):
    run = fake_webots.Webots(write_version_1(tmp_path)).run()
    assert (run.ended, run.warnings) == (0, [])
    assert [end["penned"] for end in result(run, "drives.csv")] == [3, 3]


@pytest.mark.parametrize(
    ("without", "words"),
    [("numberOfLayers", "720 rays"), ("horizontalResolution", "512 rays"), ("supervisor", "DEF")],
)
def test_a_world_that_does_not_fit_closes_webots_with_a_reason(webots, without, words):
    run = webots(without, mode="collect")
    with pytest.raises(SystemExit, match=words):
        run.run()
    assert run.ended == 1


@pytest.mark.parametrize("without", ["maxVelocity", "basicTimeStep"])
def test_the_fake_warns_of_a_harmful_default(webots, without):
    assert without in webots(without).run(most_s=1).warnings[0]


def test_closing_webots_early_writes_nothing(webots):
    run = webots(mode="collect").run(most_s=1)
    assert (run.ended, list(run.folder.glob("results/*"))) == (None, [])


def test_a_learnt_dog_reaches_top_speed_and_keeps_out_of_the_pen(webots, tmp_path):
    policy = steady_policy(tmp_path / "south.npz", 0, -1)
    run, places_m = webots(drive=Drive(sheep=1, policy=policy, time_limit_s=7)), []
    (tmp_path / "south.npz").unlink()  # the project has its own

    def line_up_on_the_gate():
        dog = run.data.joint("dog").qpos
        if not places_m:
            dog[[0, 1, 3, 6]] = 11.5, -8, math.sqrt(0.5), -math.sqrt(0.5)
        places_m.append(dog[1])

    run.run(each_step=line_up_on_the_gate)
    assert -np.diff(places_m).min() / 0.1 == pytest.approx(2.66, rel=0.02)
    assert -15.5 < min(places_m) < -14.5


def test_it_pens_the_flock_about_as_soon_as_in_the_compiled_simulator(webots):
    run = webots(drive=Drive(sheep=4), drives=5).run()
    ends = result(run, "drives.csv")
    assert (run.ended, run.warnings) == ("paused", [])
    assert [(end["seed"], end["penned"]) for end in ends] == [(seed, 4) for seed in range(1, 6)]
    compiled_s = sum(record_drive(Drive(sheep=4, seed=seed)).time_s for seed in range(1, 6))
    assert sum(end["time_s"] for end in ends) == pytest.approx(compiled_s, rel=0.2)


def test_collecting_records_the_teacher_while_the_student_drives(webots, tmp_path):
    drive = Drive(policy=steady_policy(tmp_path / "still.npz", 0, 0), time_limit_s=2)
    for name in ("demonstrations.npz", "demonstrations-2.npz"):
        run = webots(drive=drive, mode="collect", drives=2, frames=3, every_steps=5).run()
        noted = Demonstrations.load(run.folder / "results" / name)
        assert (run.ended, noted.lengths.tolist(), noted.frames) == (0, [4, 4], 3)
    assert noted.made == {"teacher": "sweeper", "driver": "policy.npz", "simulator": "webots"}
    assert abs(noted.observations[:, :2]).max() < 1e-4
    assert noted.actions.any(axis=1).all()


@pytest.mark.parametrize(("without", "is_met"), [(None, True), ("fieldOfView", False)])
def test_the_diagnostic_meets_its_target_only_with_the_right_lidar(webots, without, is_met):
    run = webots(without, drive=Drive(sheep=10, time_limit_s=60), mode="lidar").run()
    (figures,) = result(run, "lidar.csv")
    assert (run.ended, figures["scans"], figures["noise_m"]) == (0, 601, 0.06)
    assert (figures["within_fraction"] >= 0.95) == is_met == (figures["phantom_tracks"] == 0)
    assert (run.folder / "results/lidar.png").read_bytes().startswith(b"\x89PNG")
