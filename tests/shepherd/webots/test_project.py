import dataclasses
import inspect
import json
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from herdtag import InputError
from herdtag.cli import app
from herdtag.shepherd.review.recording import record_drive
from herdtag.shepherd.settings import Drive
from herdtag.shepherd.webots import project
from herdtag.shepherd.webots.project import Project, read_project, write_project
from tests.shepherd.webots.samples import FORMATS, SAMPLE, write_version_1
from tests.shepherd.webots.vrml import read_world


@pytest.fixture(autouse=True)
def empty_folder_and_no_webots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("PATH", "WEBOTS_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))


def webots(line, code=0):
    ended = CliRunner().invoke(app, ["shepherd", "webots", *shlex.split(line)])
    assert ended.exit_code == code, ended.stderr
    return ended


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def install_webots(status):
    """A program that keeps its arguments, prints, and leaves a result."""
    Path("home").mkdir()
    Path("home/webots").write_text(
        f"#!{sys.executable}\nimport json, pathlib, sys\nprint('chatter')\n"
        "(results := pathlib.Path(sys.argv[-1]).parents[1] / 'results').mkdir()\n"
        f"(results / 'asked').write_text(json.dumps(sys.argv[1:]))\nsys.exit({status})\n"
    )
    Path("home/webots").chmod(0o755)


def test_the_world_is_valid_and_starts_as_the_compiled_simulator_does():
    ended = webots("p --sheep 7 --seed 9 flock=real --json")
    facts = json.loads(ended.stdout)
    assert (facts["experimental"], facts["started"]) == (True, False)
    assert "not been run in Webots" in ended.stderr
    assert "was not found" in ended.stderr
    nodes = read_world(Path(facts["world"]))
    named = {node.defined or node.kind: node for node in nodes}
    start = record_drive(Drive(sheep=7, seed=9, time_limit_s=0.1))
    places_m = np.array([named[f"SHEEP_{number}"]["translation"] for number in range(7)])
    assert places_m @ [1, 1j, 0] == pytest.approx(start.sheep_m[0], abs=1e-5)
    assert named["DOG"]["rotation"] == pytest.approx([0, 0, 1, start.heading_rad[0]], abs=1e-5)
    assert named["SHEEP_0"]["boundingObject"]["children"][0]["radius"] == 0.176
    names = [node["name"] for node in nodes if "name" in node]
    assert len(set(names)) == len(names)

    *axis, angle_rad = named["Viewpoint"]["orientation"]
    ahead = Rotation.from_rotvec(angle_rad * np.array(axis)).apply([1, 0, 0])
    eye_m = np.array(named["Viewpoint"]["position"])
    assert eye_m - ahead * eye_m[2] / ahead[2] == pytest.approx([0, -4, 0], abs=0.5)


@pytest.mark.parametrize(
    ("old", "new"), [("maxRange", "range"), ("GPS", "Gps"), ("Layers 1", "Layers 1.0")]
)
def test_the_check_against_the_reference_can_fail(old, new):
    world, proto = write_project(Project(), Path("p")), Path("p/protos/Dog.proto")
    proto.write_text(proto.read_text().replace(old, new))
    with pytest.raises((AssertionError, ValueError)):
        read_world(world)


def test_it_runs_again_but_replaces_nothing():
    Path("p").mkdir()
    Path("p/notes.txt").write_text("mine")
    webots("p")
    written = contents()
    webots("p")
    assert "herdtag.json exists" in webots("p --sheep 2", 2).stderr
    assert contents() == written
    Path("p/herdtag.json").unlink()
    Path("p/controllers/dog/dog.py").write_text("mine")
    edited = contents()
    assert "dog.py exists" in webots("p", 2).stderr
    assert contents() == edited


def test_a_failure_half_way_leaves_nothing():
    Path("p").mkdir()
    Path("p/controllers").write_text("mine")
    before = contents()
    assert "Choose another folder" in webots("p", 2).stderr
    assert contents() == before


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--sheep 17", "1 to 16"),
        ("--policy sweper", "Did you mean sweeper"),
        ("--policy absent.npz", "no such file"),
        ("--mode colect", "Did you mean collect"),
        ("--mode collect --teacher rl", "not an analytic dog"),
        ("--teacher strombom", "--mode collect"),
        ("--mode lidar lidar.true_positions=true", "no scan"),
        ("--drives 0", "1 to 1,000"),
        ("--drives 2 --seed 4294967295", "seed=4294967296"),
        ("simulator=mujoco", "does not apply"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(line, words):
    ended = webots(f"p {line}", 2)
    assert words in ended.stderr
    assert not ended.stdout
    assert not contents()


@pytest.mark.parametrize(("mode", "status"), [("drive", 0), ("collect", 3)])
def test_it_starts_webots_when_that_is_installed(mode, status, capfd):
    install_webots(status)
    folder = Path("""-a "b" $(c); d""")
    line = f"--mode {mode} --json -- {shlex.quote(str(folder))}"
    assert not json.loads(webots(f"--no-start {line}").stdout)["started"]
    facts = json.loads(webots(line, code=bool(status)).stdout)
    *options, world = json.loads(Path(*facts["results"]).read_text())
    assert (facts["status"], Path(world)) == (status, folder.resolve() / "worlds/field.wbt")
    assert ("--batch" in options) == (mode == "collect")
    assert tuple(capfd.readouterr()) == ("", "chatter\n")
    assert read_project(folder).drive.seed == (2**31 if mode == "collect" else 1)


def test_pythons_path_is_quoted_and_cannot_add_a_line(monkeypatch):
    monkeypatch.setattr(project.sys, "executable", "/a b;c/python")
    write_project(Project(), Path("p"))
    assert Path("p/controllers/dog/runtime.ini").read_text().endswith('= "/a b;c/python"\n')
    monkeypatch.setattr(project.sys, "executable", "/python\nOPTIONS = -c")
    with pytest.raises(InputError, match="Move that Python"):
        write_project(Project(), Path("q"))


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("dog", "from herdtag.tasks.shepherd_webots import run_dog"),
        ("flock", "from herdtag.shepherd.webots.controllers import run_flock"),
    ],
)
def test_the_imports_of_released_controller_scripts_resolve(name, line):
    exec(line, names := {})
    function = names[f"run_{name}"]
    assert function.__module__ == line.split()[1]
    inspect.signature(function).bind("supervisor", "folder")
    write_project(Project(), Path("p"))
    assert line in Path(f"p/controllers/{name}/{name}.py").read_text().splitlines()


def test_a_project_of_version_1_is_started_again_as_it_is():
    write_version_1(Path("p"))
    written, line = contents(), "p --sheep 3 --policy strombom --mode collect flock.flee_m=9"
    webots(f"{line} --drives 2 --seed 7")
    assert "herdtag.json exists" in webots(f"{line} --drives 3 --seed 7", 2).stderr
    assert contents() == written
    Path("p/protos/Dog.proto").unlink()  # a new one would leave it with no noise at all
    assert "herdtag.json exists" in webots(f"{line} --drives 2 --seed 7", 2).stderr


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_of_the_settings_is_read_and_others_are_refused(version):
    path = Path(shutil.copy(FORMATS / f"webots-project-v{version}.json", "herdtag.json"))
    found, sample = read_project(Path()), path.read_text()
    assert found == dataclasses.replace(SAMPLE, format_version=version)
    assert found.has_noise_in_world == (version == 1)
    assert not read_project(write_project(found, Path("copy")).parents[1]).has_noise_in_world
    for text, words in (
        (sample.replace(f'_version": {version}', '_version": 3'), "Upgrade"),
        (sample.replace("flee_m", "fly_m"), "Unknown key"),
        ("{", "not JSON"),
        ("[]", "not a project"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=words):
            read_project(Path())
