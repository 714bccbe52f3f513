import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import herdtag
from herdtag.cli import app
from herdtag.shepherd.dog import Dog
from herdtag.shepherd.evaluation import compose_drive
from herdtag.shepherd.physics.driving import demonstrate, new_dog
from herdtag.shepherd.physics.minds import Minds
from herdtag.shepherd.review.recording import record_drive
from herdtag.shepherd.settings import Drive, LidarModel

pytest.importorskip("mujoco", reason="MuJoCo, of the physics extra, is not installed")


def run_cli(line):
    return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


@pytest.mark.parametrize(
    ("overrides", "noise_m"),
    [
        ("lidar.field_deg=360", 0.005),
        ("simulator=mujoco lidar.field_deg=360", 0.06),
        ("simulator=mujoco lidar.range_m=${flock.flee_m}", 0.06),
        ("simulator=mujoco lidar.noise_m=0.005", 0.005),
    ],
)
def test_the_noise_is_6_cm_unless_it_is_set(overrides, noise_m):
    assert compose_drive(overrides.split()).lidar.noise_m == noise_m


def test_the_start_and_the_sheeps_choices_are_those_of_the_compiled_simulator():
    drive = Drive(sheep=8, seed=3, time_limit_s=1)  # in which the dog turns on the spot
    compiled, physical = record_drive(drive), record_drive(replace(drive, simulator="mujoco"))
    assert (physical.sheep_m[0] == compiled.sheep_m[0]).all()
    assert physical.heading_rad[0] == pytest.approx(compiled.heading_rad[0])
    assert abs(physical.sheep_m - compiled.sheep_m).max() < 0.03
    assert abs(physical.sheep_m[-1] - physical.sheep_m[0]).min() > 0.1
    assert physical.time_s == 1


def test_a_scan_has_the_noise_that_was_asked_for():
    ranges_m = Minds(Drive(simulator="mujoco")).add_noise(np.append(np.full(5000, 4.0), np.inf))
    assert (ranges_m[:-1].mean(), ranges_m[:-1].std()) == pytest.approx((4, 0.06), abs=0.003)
    assert ranges_m[-1] == np.inf


def test_a_penned_sheep_stays_penned_and_will_not_walk_out():
    minds, wanted_m_per_s = Minds(Drive(sheep=2)), np.empty((2, 2))
    minds.worlds["flock"]["east"], minds.worlds["flock"]["north"] = 0, 1
    for north_m, penned in ((-14.999, 0), (-15.001, 1), (-14.999, 1)):
        minds.place((0.0, 0.0, 0.0), np.array([(11.5, north_m), (0, 5)]))
        assert (minds.penned, minds.is_over) == (penned, False)
    minds.choose_for_sheep(wanted_m_per_s)
    assert wanted_m_per_s[0, 1] < 0 < wanted_m_per_s[1, 1]


@pytest.mark.parametrize("true_positions", [False, True])
def test_a_demonstration_is_of_the_recorded_drive_and_repeats(true_positions):
    drive = Drive(sheep=2, simulator="mujoco", lidar=LidarModel(true_positions=true_positions))
    dog, recording = new_dog(drive), record_drive(drive)
    (first, penned_all), (again, _) = (demonstrate(drive, dog, 4, 5) for _ in range(2))
    assert penned_all
    assert recording.is_penned[-1].all()
    assert first.observations[:, :2] @ [15, 15j] == pytest.approx(recording.dog_m[:-1:5], abs=1e-4)
    assert (first.actions == again.actions).all()


def test_a_student_drives_and_its_teacher_is_recorded():
    drive = Drive(simulator="mujoco", time_limit_s=8)
    noted, penned_all = demonstrate(drive, Dog(lambda seen: (0, 0), drive.lidar), 1, 1)
    assert (len(noted.actions), penned_all, noted.made["simulator"]) == (80, False, "mujoco")
    assert abs(noted.observations[:, :2]).max() < 1e-4
    assert noted.actions.any(axis=1).all()


@pytest.mark.parametrize("command", ["eval", "watch", "lidar"])
def test_a_wrong_or_missing_simulator_exits_2(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(herdtag.extras._LIBRARIES, "physics", ("not_installed", "MuJoCo"))
    for name, words in (("mojoco", "Did you mean mujoco"), ("mujoco", '".[physics]"')):
        ended = run_cli(f"shepherd {command} --simulator {name}")
        assert (ended.exit_code, ended.stdout) == (2, "")
        assert words in ended.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.proof
def test_eval_watch_and_lidar_work_there(tmp_path):
    def facts(line):
        ended = run_cli(f"shepherd {line} --simulator mujoco --json --out {tmp_path}")
        return json.loads(ended.stdout)

    counted = facts("eval --flock 3 --seeds 1 --first-seed 4 --jobs 2")
    seen = facts("watch --flock 3 --seed 4 --speed 100")
    assert (counted["success"], counted["time_s"]) == ({"3": 1}, {"3": seen["time_s"]})
    assert seen["time_s"] != record_drive(Drive(sheep=3, seed=4)).time_s
    assert "in MuJoCo" in counted["caption"]
    assert Path(seen["animation"]).is_file()
    (judged,) = facts("lidar --seeds 2")["noises"]
    assert (judged["noise_m"], judged["met"]) == (0.06, True)


@pytest.mark.proof
def test_a_sweep_compares_the_simulators():
    line = "task=shepherd simulator=compiled,mujoco sheep=2,6 seed=range(1,7)"
    dataset = herdtag.sweep(line, jobs=1)
    compiled_s, physical_s = dataset["time_s"].mean(["sheep", "seed"]).values
    assert dataset["success"].all()
    assert physical_s == pytest.approx(compiled_s, rel=0.15)
    assert "with and without MuJoCo" in dataset.attrs["caption"]


def test_the_manuals_python_runs():
    manual = (Path(__file__).parents[3] / "docs/reference/shepherd.md").read_text()
    exec(manual.split("```python")[1].split("```")[0], names := {})
    assert names["penned_all"]
