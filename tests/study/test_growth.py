"""A folder that is swept again gives what one go would, and makes only the runs that it lacks."""

import shutil
from pathlib import Path

import pytest
import xarray as xr

import herdtag
from herdtag.errors import HerdtagWarning, InputError
from herdtag.settings import Settings
from herdtag.study import results
from herdtag.study.execution import execute
from herdtag.study.growth import execute_sweep
from herdtag.study.journal import open_journal
from herdtag.study.plan import plan_grid, plan_request, plan_sweep
from herdtag.study.request import Request
from herdtag.study.stored_runs import find_succeeded, stored_settings
from herdtag.tasks.registry import TASKS
from herdtag.workflows.sweep import choose_curves
from tests.study.toy_tasks import KEYS, request_for

SAMPLES = Path(__file__).parents[1] / "formats"
A, B = KEYS[:2]


class Folder:
    """Sweeps a toy task in one folder, and notes each run that is made."""

    def __init__(self, path):
        self.path, self.made, self.stop_after, self.failing = path, [], None, set()

    def plan(self, overrides):
        def run(x, settings, seed):
            if len(self.made) == self.stop_after:
                raise KeyboardInterrupt
            self.made.append((settings.controller.warning_m, seed))
            return 1 / (seed not in self.failing) * x[0] + seed, x[1]

        plan = plan_request(request_for(run, {"first": "min", "second": "min"}, overrides))
        plan.task.guess_duration_s = lambda setup: 1  # a batch for each run
        return plan

    def sweep(self, overrides):
        whole = execute(self.plan(overrides), None, 1).dataset
        self.made.clear()
        done = execute_sweep(self.plan(overrides), self.path, 1)
        xr.testing.assert_identical(done.dataset, whole)
        assert done.counts["reused"] == done.counts["runs"] - len(self.made)
        return sorted(self.made)

    def files(self):
        return {path.name: path.read_bytes() for path in self.path.iterdir()}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_only_new_runs_are_made(folder):
    assert folder.sweep("seed=1,2") == [(10, 1), (10, 2)]
    assert folder.sweep(f"{A}=5,10 seed=2,1") == [(5, 1), (5, 2)]
    (folder.path / "runs.sqlite").unlink()
    assert folder.sweep(f"{A}=10,5 seed=1,2,3") == [(5, 3), (10, 3)]
    assert set(folder.files()) == {"results.nc", "runs.sqlite"}


@pytest.mark.proof
@pytest.mark.parametrize("lost", [None, "runs.sqlite"])
def test_a_smaller_sweep_loses_nothing(folder, lost):
    folder.sweep(large := f"{A}=5,10 {B}=1,2 seed=1,2")
    before = folder.files()["results.nc"]
    for _ in range(2):
        if lost:
            (folder.path / lost).unlink()
        with pytest.warns(
            HerdtagWarning, match=r"leaves out 7 runs .* kept as .*results-earlier\.nc"
        ):
            assert folder.sweep(f"{B}=2 seed=2") == []
        assert folder.files()["results-earlier.nc"] == before
        assert folder.sweep(large) == []
    assert len(folder.files()) == 3


@pytest.mark.proof
@pytest.mark.parametrize("lost", [None, "results.nc", "runs.sqlite"])
def test_a_sweep_that_shares_no_setting_or_model_changes_nothing(folder, lost):
    folder.sweep(f"{A}=5,10")
    if lost:
        (folder.path / lost).unlink()
    before = folder.files()
    with pytest.raises(InputError, match=f"{A}=5,10.*shares none"):
        folder.sweep(f"{A}=20")
    (newer := folder.plan(f"{A}=5,10,20")).task.model_version = "newer"
    with pytest.raises(InputError, match="model version toy, and this is newer"):
        execute_sweep(newer, folder.path, 1)
    assert folder.files() == before


@pytest.mark.proof
def test_growth_that_is_stopped_keeps_the_old_results_and_the_new_runs(folder):
    folder.sweep("seed=1,2")
    before, folder.stop_after = folder.files()["results.nc"], 4
    with pytest.raises(KeyboardInterrupt):
        execute_sweep(folder.plan("seed=range(1,7)"), folder.path, 1)
    assert folder.files()["results.nc"] == before
    folder.stop_after = None
    assert folder.sweep("seed=range(1,8)") == [(10, 5), (10, 6), (10, 7)]


@pytest.mark.proof
def test_a_failed_run_is_not_taken_from_the_results(folder):
    folder.failing = {2}
    folder.sweep("seed=1,2")
    folder.failing = set()
    (folder.path / "runs.sqlite").unlink()
    assert folder.sweep("seed=1,2,3") == [(10, 2), (10, 3)]


@pytest.mark.proof
def test_results_that_a_user_has_sorted_are_not_misread(folder):
    folder.sweep(f"{A}=10,5")
    results.save(herdtag.load(folder.path).sortby(A), folder.path / "results.nc")
    (folder.path / "runs.sqlite").unlink()
    with pytest.raises(InputError, match="other settings"):
        folder.sweep(f"{A}=10,5,20")


@pytest.mark.proof
def test_a_journal_that_files_runs_by_number_resumes_and_then_grows(folder):
    execute(folder.plan("seed=1,2"), folder.path, 1)
    (folder.path / "results.nc").unlink()
    assert folder.sweep("seed=1,2") == []
    assert folder.sweep("seed=3,2,1") == [(10, 3)]
    with pytest.raises(InputError, match="belongs to a sweep"):
        execute(folder.plan("seed=3,2,1"), folder.path, 1)


def test_a_journal_of_format_2_still_opens(tmp_path):
    dataset = herdtag.load(SAMPLES / "results-v3-skipped.nc")
    path = Path(shutil.copy(SAMPLES / "runs-v2.sqlite", tmp_path))
    places = find_succeeded(dataset, stored_settings(dataset))
    with open_journal(path, results.stored_identity(dataset), may_grow=True) as journal:
        assert journal.settings() == set(stored_settings(dataset))
        assert journal.finished() == places.keys()
        for run_id, outcomes, _ in journal.succeeded():
            assert outcomes["battery_days"] == dataset["battery_days"].values.flat[places[run_id]]
    assert herdtag.summarise(dataset)["seeds"].sum() == len(places) < dataset["failed"].size


@pytest.mark.proof
@pytest.mark.parametrize("task", TASKS)
def test_a_key_that_is_given_the_value_that_it_had_is_the_same_setting(task):
    request = Request([f"task={task}"], TASKS)
    usual = plan_grid(request, {}, None).setting_digests
    for name, key in request.task.settings.flat_keys().items():
        if not issubclass(key.kind, Settings) and name != "seed":
            value = key.checked(name, request.value(name, {}))
            assert plan_grid(request, {name: [{name: value}]}, None).setting_digests == usual, name


@pytest.mark.proof
@pytest.mark.parametrize(
    ("first", "second", "reused"),
    [
        ("days=1,3 response=naive,{fit} seed=1,2", "days=1 response=naive seed=1,2,3", 2),
        ("days=1,2 response={fit} seed=1,2", "response=trained,{fit} days=2 seed=7,2,1", 2),
        ("response={fit}", "response={fit} seed=1,2", 0),
        ("grazing=none,strips days=2 seed=1,2", "grazing=none days=2 seed=1,2,3", 2),
        ("grazing=none,strips days=2 seed=1,2", "grazing=strips days=2 seed=1,2,3", 2),
        ("response=naive", "response=naive response.tau_bursts=40,80", 1),
        (
            "pull=interval(0,1) design=sobol samples=2",
            "pull=interval(0,1) design=sobol samples=4",
            2,
        ),
        ("task=health cows=12 days=1.5 seed=1", "task=health cows=12 days=1.5 seed=1,2", 1),
    ],
)
def test_real_sweeps_grow_from_their_results_alone(tmp_path, first, second, reused):
    def sweep(overrides, out):
        typed = overrides.format(fit=SAMPLES / "response-v2.yaml").split()
        plan, related = choose_curves(plan_sweep(typed, TASKS, defaults=["cows=3"]))
        return execute_sweep(plan, out, 1, related=related)

    sweep(first, tmp_path)
    (tmp_path / "runs.sqlite").unlink()
    grown = sweep(second, tmp_path)
    assert grown.counts["reused"] == reused
    xr.testing.assert_identical(grown.dataset, sweep(second, None).dataset)


@pytest.mark.proof
def test_only_the_settings_of_an_edited_file_run_again(tmp_path):
    def sweep(p_initial):
        (tmp_path / "mine.yaml").write_text(f"p_initial: {p_initial}\n")
        plan = plan_sweep(["cows=2", f"response=naive,{tmp_path / 'mine.yaml'}", "seed=1,2"], TASKS)
        return execute_sweep(plan, tmp_path, 1)

    first = sweep(0.5)
    with pytest.warns(HerdtagWarning, match="leaves out 2 runs"):
        assert sweep(0.9).counts["reused"] == 2
    xr.testing.assert_identical(herdtag.load(tmp_path / "results-earlier.nc"), first.dataset)
