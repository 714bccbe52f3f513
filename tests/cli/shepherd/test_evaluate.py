import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import pytest
from typer.testing import CliRunner

from herdtag.cli import app

mpl.use("Agg")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_cli(line, code=0):
    ended = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert ended.exit_code == code, ended.stderr
    return ended


def as_json(line):
    return json.loads(run_cli(f"{line} --json").stdout)


def test_eval_and_watch_agree_and_overwrite_nothing():
    facts = as_json("shepherd eval --policy strombom --flock 1-2 --seeds 1 --first-seed 4 --out o")
    assert (facts["success"], facts["penned"]) == ({"1": 1, "2": 1}, {"1": 1, "2": 2})
    assert facts["time_s_low"]["1"] is None
    Path("o/drive.gif").write_text("mine")
    seen = as_json("shepherd watch --policy strombom --flock 2 --seed 4 --speed 100 --out o")
    assert seen["time_s"] == facts["time_s"]["2"]
    assert Path(seen["animation"]).read_bytes().startswith(b"GIF")
    assert Path("o/drive.gif").read_text() == "mine"


def test_keys_lists_the_tasks_own():
    keys = as_json("keys --task shepherd")
    assert {"sheep", "policy", "time_limit_s", "flock.flee_m", "lidar.noise_m"} < set(keys)
    assert "default" in keys["flock"]["presets"]
    assert "cows" not in keys


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("eval --flock 0-3", "from 1 to 16"),
        ("eval --flock 5-2", "from 1 to 16"),
        ("eval --flock 17", "--flock 17 is not valid: give sizes from 1 to 16"),
        ("eval --flock real", "write flock=real"),
        ("eval --flock 2 sheep=3", "--flock and the override sheep= are both given"),
        ("eval --flock 2 --policy sweper", "Did you mean sweeper"),
        ("eval --seeds 0", "--seeds 0"),
        ("eval --first-seed -1", "--first-seed -1"),
        ("eval seed=3", "--first-seed"),
        ("eval --flock 2 lidar.noise_m=0,0.1", "herdtag sweep task=shepherd"),
        ("lidar lidar.true_positions=true", "no scan"),
        ("watch seed=1,2", "several values"),
        ("watch --speed nan", "--speed nan"),
        ("watch --width 9", "--width 9"),
        ("watch --speed 1 --width 2048", "too many. Raise --speed, or lower --width."),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(line, words):
    ended = run_cli(f"shepherd {line}", 2)
    assert words in ended.stderr
    assert not ended.stdout
    assert not list(Path().iterdir())


@pytest.mark.proof
@pytest.mark.parametrize(
    "line",
    [
        "eval --seeds 0",
        "lidar --seeds 0",
        "watch sheep=0",
        "collect --drives 0",
        "train ppo",
        "strombom --seeds 0",
        "calibrate absent.mat",
        "webots p --sheep 0",
    ],
)
def test_bad_input_is_refused_before_what_draws_or_trains_is_imported(line):
    command = [sys.executable, "-X", "importtime", "-m", "herdtag", "shepherd", *line.split()]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 2
    assert not re.search(r"\| +(matplotlib|pymoo|torch|mujoco)$", ended.stderr, re.MULTILINE)


@pytest.mark.proof
def test_several_policies_at_once():
    line = "shepherd eval --policy all --flock 2 --seeds 2"
    facts = as_json(line)
    assert list(facts["policies"]) == ["strombom", "sequential", "sweeper", "bc", "rl"]
    assert "success" not in facts
    assert "100 (15.8–100)" in run_cli(line).stdout


@pytest.mark.proof
def test_lidar_measures_both_noises_and_copes_with_seeing_nothing():
    facts = as_json("shepherd lidar --seeds 1")
    assert [(row["noise_m"], row["met"]) for row in facts["noises"]] == [
        (0.005, True),
        (0.06, True),
    ]
    assert Path(facts["plot"]).is_file()
    blind = run_cli("shepherd lidar --seeds 1 lidar.range_m=1 time_limit_s=0.1 lidar.noise_m=0")
    assert re.search(r"at least 95% +–", blind.stdout)


@pytest.mark.proof
def test_a_sweep_resumes_and_is_redrawn_until_the_model_changes(monkeypatch):
    line = "sweep task=shepherd sheep=1,2 policy=strombom,sweeper seed=1,2 --out o"
    assert [as_json(line)["reused"] for _ in range(2)] == [0, 8]
    assert "Simulated" in Path("o/report.html").read_text()
    assert as_json("plot o --out p")["plots"] == ["p/penning.png"]
    monkeypatch.setattr("herdtag.shepherd.task.source_digest", lambda folders: "edited")
    run_cli(line, 2)


@pytest.mark.proof
def test_the_manuals_python_runs():
    manual = (Path(__file__).parents[3] / "docs/guide/shepherd.md").read_text()
    for block in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(block, {})
