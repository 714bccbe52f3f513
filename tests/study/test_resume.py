"""What a stopped study keeps, what it makes again, and what it refuses to mix in."""

import contextlib
import copy
import dataclasses
import shutil
import sqlite3
from pathlib import Path
from types import SimpleNamespace

import pytest
import xarray as xr

import herdtag
from herdtag import jit
from herdtag.errors import InputError
from herdtag.sim import Scenario
from herdtag.study import journal
from herdtag.study.execution import check_folder, execute
from herdtag.study.journal import Identity, RunResult, open_journal
from herdtag.study.plan import plan_request
from herdtag.study.search import CandidateEvaluator, search_front
from herdtag.study.search_plan import plan_search
from herdtag.tasks.fence import FenceTask
from tests.study.toy_tasks import KEYS, UNIT_CUBE, request_for

IDENTITY = Identity("config", "model", "")
GOALS = {"first": "min", "second": "min"}


def echo(x, settings, seed):
    return x[0], seed


@pytest.fixture(scope="module")
def plan():
    return plan_request(request_for(echo, GOALS, [f"{KEYS[0]}=2,3", "seed=1,2"]))


def with_task(plan, **changes):
    task = copy.copy(plan.task)
    vars(task).update(changes)
    return dataclasses.replace(plan, task=task)


def count_runs_on_disk(path):
    """Return how many runs the files hold as they stand, with no chance to close them."""
    copied = shutil.copytree(path.parent, path.parent.with_name("killed"), dirs_exist_ok=True)
    with contextlib.closing(sqlite3.connect(copied / path.name)) as connection:
        return connection.execute("SELECT count(*) FROM runs").fetchone()[0]


@pytest.mark.parametrize(("runs", "waited_s"), [(100, 0), (2, 1)])
def test_a_kill_loses_under_a_second_and_under_100_runs(tmp_path, monkeypatch, runs, waited_s):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(journal, "time", clock)
    path = tmp_path / "out" / "runs.sqlite"
    path.parent.mkdir()
    with open_journal(path, IDENTITY) as opened:
        opened.add([RunResult(run, {"first": run}) for run in range(1, runs)])
        clock.monotonic = lambda: waited_s
        opened.add([RunResult(0, {"first": 0})])
        assert count_runs_on_disk(path) == runs


def test_ctrl_c_loses_no_finished_run(tmp_path):
    path, finished = tmp_path / "runs.sqlite", [RunResult(3, {"first": 0.1})]
    with contextlib.suppress(KeyboardInterrupt), open_journal(path, IDENTITY) as opened:
        opened.add(finished)
        raise KeyboardInterrupt
    with open_journal(path, IDENTITY) as opened:
        assert list(opened.succeeded()) == finished


def test_a_failed_run_is_not_offered_until_it_has_succeeded():
    with open_journal(None, IDENTITY) as opened:
        opened.add([RunResult(3, None, "RuntimeError: lame")])
        assert (list(opened.succeeded()), opened.outcomes_of(3)) == ([], None)
        opened.add([RunResult(3, {"first": 1})])
        assert list(opened.succeeded()) == [RunResult(3, {"first": 1})]


def test_only_the_runs_that_failed_are_made_again(tmp_path, plan):
    made = []

    def run(setup, seed):
        made.append((setup.controller.warning_m, seed))
        if len(made) == 3:
            raise RuntimeError
        return plan.task.run(setup, seed)

    first, second = (execute(with_task(plan, run=run), tmp_path, 1) for _ in range(2))
    assert made == [(2, 1), (2, 2), (3, 1), (3, 2), (3, 1)]
    assert (first.reused, first.failed, second.reused, second.failed) == (0, 1, 3, 0)
    xr.testing.assert_identical(second.dataset, execute(plan, None, 1).dataset)


@pytest.mark.parametrize("lost", ["results.nc", "runs.sqlite"])
def test_either_file_alone_refuses_another_sweep_or_model(tmp_path, plan, lost):
    def resume(other):
        check_folder(other, tmp_path)
        execute(other, tmp_path, 1)

    resume(plan)
    (tmp_path / lost).unlink()
    with pytest.raises(InputError, match="other settings"):
        resume(dataclasses.replace(plan, seeds=[1, 3]))
    with pytest.raises(InputError, match="model version toy, and this is newer"):
        resume(with_task(plan, model_version="newer"))


def test_the_digest_covers_all_that_decides_a_run_and_not_how_it_was_typed(plan):
    shared = {"shared": {"sample": {"pull": [0, 1]}}}
    changes = [
        {},
        {"task_name": "other"},
        {"axes": {KEYS[1]: [2, 3]}},
        {"seeds": [2, 1]},
        {"setups": [plan.setups[0]] * 2},
        {"setups": [plan.setups[1]] * 2},
        shared,
        shared | {"seed_shifts": [0, 2]},
    ]
    assert len({dataclasses.replace(plan, **each).digest for each in changes}) == len(changes)
    assert dataclasses.replace(plan, overrides=["typed=otherwise"]).digest == plan.digest


def test_the_fence_task_knows_a_run_by_every_group_of_settings():
    task, base = FenceTask(), Scenario()
    changes = [{}, {"cows": 2}, {"days": 2}, {"pull": 0.5}]
    for group in ("controller", "gps", "accelerometer", "response", "herd", "power", "radio"):
        settings = getattr(base, group)
        for name, value in vars(settings).items():
            if isinstance(value, float) and 0 < value < float("inf"):
                with contextlib.suppress(InputError):  # it was at its lower limit
                    changes.append({group: dataclasses.replace(settings, **{name: 0.99 * value})})
        assert group in changes[-1]
    names = {task.identify(task.prepare(dataclasses.replace(base, **each))) for each in changes}
    assert len(names) == len(changes)


def test_a_boundary_file_may_be_moved(tmp_path):
    task, base, names = FenceTask(), Scenario(), set()
    for path in (tmp_path / "here.csv", tmp_path / "there.csv"):
        path.write_text("x,y\n0,0\n200,0\n0,200\n")
        paddock = dataclasses.replace(base.fence, file=str(path))
        names.add(task.identify(task.prepare(dataclasses.replace(base, fence=paddock))))
    assert len(names) == 1


@pytest.mark.parametrize("edited", ["tag/energy.py", "sim/gps.py"])
def test_an_edit_to_the_tag_or_the_simulator_is_another_model(tmp_path, monkeypatch, edited):
    for folder in ("tag", "sim"):
        source = Path(herdtag.__file__).with_name(folder)
        shutil.copytree(source, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    version = FenceTask().model_version
    monkeypatch.setattr(jit, "_PACKAGE", tmp_path)
    monkeypatch.setattr("herdtag.tasks.fence.source_digest", jit.source_digest.__wrapped__)
    source = (tmp_path / edited).read_text()
    (tmp_path / edited).write_text(source.replace('"""', '"""Reworded. ', 1) + "# a comment\n")
    assert FenceTask().model_version == version
    (tmp_path / edited).write_text("")
    assert FenceTask().model_version != version


@pytest.fixture(scope="module")
def search():
    request = request_for(echo, GOALS, [UNIT_CUBE[0], "seed=0"])
    return plan_search(request, dict, budget=30, fresh_seeds=2)


def test_a_search_finds_a_run_by_its_setting_and_seed_in_any_order(search):
    with open_journal(None, search.identity) as opened:
        CandidateEvaluator(search, opened, 1).evaluate(
            [{KEYS[0]: 1.25}, {KEYS[0]: 1.5}], [3, 4], int
        )
        evaluator = CandidateEvaluator(search, opened, 1)
        dataset = evaluator.evaluate([{KEYS[0]: 1.75}, {KEYS[0]: 1.25}], [4, 5], int)
    assert (evaluator.runs, evaluator.reused) == (4, 1)
    assert dataset["first"].values.tolist() == [[0.75, 0.75], [0.25, 0.25]]
    assert dataset["second"].values.tolist() == [[4, 5], [4, 5]]


def test_a_search_replays_without_a_new_run(search):
    with open_journal(None, search.identity) as opened:
        evaluators = [CandidateEvaluator(search, opened, 1) for _ in range(2)]
        first, second = (
            search_front(evaluator, search.fronts[0], int).choices for evaluator in evaluators
        )
    assert first == second
    assert [(evaluator.runs, evaluator.reused) for evaluator in evaluators] == [(30, 0), (30, 30)]


def test_a_search_with_any_other_option_is_another_study(search):
    changes = [
        {},
        {"budget": 31},
        {"fresh_seeds": 3},
        {"optimizer_seed": 1},
        {"ceiling": 0.5},
        {"where": ["second<1"]},
    ]
    options = [{"budget": 30, "fresh_seeds": 2} | each for each in changes]
    digests = [plan_search(search.request, dict, **each).identity.config_digest for each in options]
    assert digests[0] == search.identity.config_digest
    assert len(set(digests)) == len(changes)
