"""A researcher's own controller, from the example in the docs to the ways of getting it wrong."""

import pickle
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import herdtag
from herdtag.cli import app
from herdtag.sim import Config, run
from herdtag.study.plan import plan_sweep
from herdtag.tasks.registry import TASKS

PAGE = (Path(__file__).parents[2] / "docs/guide/own-controller.md").read_text()
EXAMPLE, COMMAND = re.findall(r"```(?:python|sh)\n(.*?)```", PAGE, re.DOTALL)
STEP = "def step(state, config, fence, given):\n    "


@pytest.fixture(autouse=True)
def beside_the_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pacer.py").write_text(EXAMPLE)


@pytest.mark.proof
def test_the_example_sweeps_and_resumes_until_it_is_edited():
    command = [*shlex.split(COMMAND)[1:], "--out", "out"]
    assert CliRunner().invoke(app, command).exit_code == 0
    fixes = herdtag.load("out")["fixes_per_cow_day"].mean("seed")
    (eager, lazy), (standard, again) = fixes.values
    assert eager > 2 * lazy
    assert standard == again

    Path("pacer.py").write_text(EXAMPLE.replace("Cue a cow", "Warn a cow") + "# a note\n")
    assert "16 reused" in CliRunner().invoke(app, command).stdout

    Path("pacer.py").write_text(EXAMPLE.replace("* 10 *", "* 20 *"))
    ended = CliRunner().invoke(app, command)
    assert "8 reused" in ended.stdout  # those of `standard`
    assert herdtag.load("out")["fixes_per_cow_day"].mean("seed").values[0, 0] < 0.9 * eager
    assert Path("out/results-earlier.nc").exists()


def test_another_machine_does_not_need_the_file():
    plan = plan_sweep(["controller.kind=pacer.py", "controller.a=1", "cows=2"], TASKS)
    expected = run(2, config=Config(kind="pacer.py", a=1)).outcomes
    Path("pacer.py").unlink()
    assert plan.task.run(pickle.loads(pickle.dumps(plan.setups[0])), 1).items() >= expected.items()


def test_the_caps_hold_against_one_that_always_asks():
    Path("nag.py").write_text(f"def soon():\n    return 1000.0\n{STEP}return 1, soon()")
    config = Config(kind="nag.py", bursts_per_episode=100, cooldown_s=0, bursts_per_day=70)
    assert run(3, 0.9, "trained", config=config).by_cow["cues"].tolist() == [70] * 3


def test_it_cannot_write_past_its_own_state():
    Path("slip.py").write_text(f"{STEP}state.scratch[given.kind + 16] = 0\n    return 0, 1000")
    with pytest.raises(IndexError):
        run(1, config=Config(kind="slip.py"))


@pytest.mark.parametrize(
    ("source", "expected_text"),
    [
        (None, "Cannot read bad.py"),
        ("def step(:", "does not run: SyntaxError"),
        ("import no_such_thing", "does not run: ModuleNotFoundError"),
        ("x = 1", "has no controller"),
        ("def step(fix):\n    return 0, 1", "cannot be compiled"),
        (f"{STEP}return 0", "cannot be compiled"),
        (f"{STEP}return 0, given.distance_m", "'distance_m' is not a field"),
        (f"{STEP}return 0, 'a' + 1", r"function add.*\(line 2\)"),
    ],
)
def test_a_bad_file_is_refused_before_any_run(source, expected_text):
    if source:
        Path("bad.py").write_text(source)
    with pytest.raises(herdtag.InputError, match=expected_text) as raised:
        plan_sweep(["controller.kind=bad.py"], TASKS)
    assert len(str(raised.value)) < 400
