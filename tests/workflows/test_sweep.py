import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import herdtag
from herdtag.errors import HerdtagWarning, InputError
from herdtag.sim import Config, run
from herdtag.study import journal, results
from herdtag.study.execution import check_folder, execute
from herdtag.study.plan import plan_sweep
from herdtag.tasks.fence import FenceTask
from herdtag.tasks.registry import TASKS

SMALL = ["cows=4", "response=none,trained", "controller.warning_m=5,20", "seed=1,2,3"]
SAMPLES = Path(__file__).parents[1] / "formats"


def plan_and_execute(overrides, folder, tasks=TASKS):
    plan = plan_sweep(overrides, tasks)
    check_folder(plan, folder)
    return execute(plan, folder, workers=2)


class Flaky(FenceTask):
    def run(self, setup, seed):
        if seed == 2:
            raise RuntimeError("a <bad> cow")
        return super().run(setup, seed)


@pytest.fixture(scope="module")
def dataset():
    return herdtag.sweep(SMALL, jobs=1)


def test_the_dataset_has_a_dimension_for_each_swept_key(dataset):
    assert dataset["battery_days"].dims == ("response", "controller.warning_m", "seed")
    assert all({"units", "long_name"} <= set(v.attrs) for v in dataset.data_vars.values())
    assert dataset.attrs["format_version"] == 3
    assert json.loads(dataset.attrs["config"])["cows"] == 4
    assert json.loads(dataset.attrs["versions"])["herdtag"] == herdtag.__version__
    assert herdtag.sweep("cows=1 days=0.1")["battery_days"].dims == ("seed",)


def test_each_cell_is_the_run_that_it_says(dataset):
    cell = dataset.sel({"response": "trained", "controller.warning_m": 20, "seed": 2})
    for name, value in run(4, 1, "trained", config=Config(warning_m=20), seed=2).outcomes.items():
        np.testing.assert_equal(cell[name].item(), value)


def test_results_do_not_depend_on_the_number_of_workers():
    overrides = ["cows=100", "days=1.1", "seed=range(0,8)"]  # a batch each
    xr.testing.assert_identical(herdtag.sweep(overrides, jobs=1), herdtag.sweep(overrides, jobs=3))


def test_runs_of_different_lengths_share_the_day_axis():
    by_day = herdtag.sweep(["cows=2", "days=1,3"])["true_breaches_by_day"].sel(seed=1)
    assert by_day.notnull().values.tolist() == [[True, False, False], [True] * 3]


def test_files_written(tmp_path, dataset):
    herdtag.sweep(SMALL, out=tmp_path)
    xr.testing.assert_identical(herdtag.load(tmp_path), dataset)
    names = {"results.nc", "summary.csv", "breach_vs_battery.png", "report.html", "runs.sqlite"}
    assert {path.name for path in tmp_path.iterdir()} == names
    summary = pd.read_csv(tmp_path / "summary.csv")
    np.testing.assert_allclose(
        summary["battery_days"], dataset["battery_days"].mean("seed").values.ravel()
    )
    worst = dataset["worst_battery_days"].min("seed").values.ravel()
    np.testing.assert_allclose(summary["worst_battery_days"], worst)
    assert summary.query("response == 'none'")["pareto"].tolist() == [True, False]


@pytest.mark.proof
def test_a_failed_run_is_recorded_and_tried_again(tmp_path, dataset):
    first = plan_and_execute(SMALL, tmp_path, {"fence": Flaky})
    assert (first.reused, first.failed) == (0, 4)
    assert first.dataset["failed"].sel(seed=2).all()
    assert first.dataset["battery_days"].sel(seed=2).isnull().all()
    xr.testing.assert_equal(first.dataset.sel(seed=[1, 3]), dataset.sel(seed=[1, 3]))
    assert "4 of 12 runs failed" in first.dataset.attrs["warnings"]
    assert "RuntimeError: a <bad> cow" in first.dataset.attrs["errors"]
    assert herdtag.summarise(first.dataset)["battery_days_low"].notna().all()

    second = plan_and_execute(SMALL, tmp_path)
    assert (second.reused, second.failed) == (8, 0)
    xr.testing.assert_identical(second.dataset, dataset)


@pytest.mark.proof
@pytest.mark.parametrize("remove", [None, "results.nc", "runs.sqlite"])
def test_another_config_or_model_is_never_mixed_in(tmp_path, remove):
    class Newer(FenceTask):
        model_version = "newer"

    plan_and_execute(SMALL, tmp_path)
    if remove:
        (tmp_path / remove).unlink()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for other in ([*SMALL, "gps.sigma_m=3"], [*SMALL[:-1], "seed=1,2,4"]):
        with pytest.raises(InputError, match="other settings"):
            plan_and_execute(other, tmp_path)
    with pytest.raises(InputError, match="model version"):
        plan_and_execute(SMALL, tmp_path, {"fence": Newer})
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_edited_boundary_file_is_another_config(tmp_path):
    paddock = tmp_path / "paddock.csv"
    overrides = [f"fence.file={paddock}", "cows=1"]
    paddock.write_text("x,y\n0,0\n200,0\n0,200\n")
    plan_and_execute(overrides, tmp_path)
    assert plan_and_execute(overrides, tmp_path).reused == 1
    paddock.write_text("x,y\n0,0\n200,0\n0,201\n")
    with pytest.raises(InputError, match="input files"):
        plan_and_execute(overrides, tmp_path)


def test_a_table_of_utm_metres_with_odd_headers(tmp_path):
    paddock = tmp_path / "utm.csv"
    paddock.write_text("R,H\n500000,4500000\n500200,4500000\n500200,4500200\n500000,4500200\n")
    with pytest.warns(HerdtagWarning, match="x=500100, y=4500100"):
        dataset = herdtag.sweep([f"fence.file={paddock}", "fence.columns=x=R;y=H", "cows=1"])
    assert dataset["usable_fraction"].item() == pytest.approx(0.81)


@pytest.mark.parametrize("name", ["results.nc", "summary.csv", "runs.sqlite"])
def test_an_unrelated_file_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine " * 50)
    with pytest.raises(InputError, match=name):
        herdtag.sweep(SMALL, out=tmp_path)
    assert (tmp_path / name).read_text() == "mine " * 50


def test_two_sweeps_cannot_share_a_folder(tmp_path):
    identity = results.identity_of(plan_sweep(SMALL, TASKS))
    with (
        journal.open_journal(tmp_path / "runs.sqlite", identity),
        pytest.raises(InputError, match="Another sweep"),
    ):
        plan_and_execute(SMALL, tmp_path)


@pytest.mark.parametrize(
    ("overrides", "warning"),
    [
        ("response=naive,trained seed=1,2", "still falling at the end of the run in 1 of 2"),
        ("response=trained days=0.005,1 seed=1,2", "met the fence in 1 of 2"),
        ("response=trained herd.return_after_s=never seed=1,2", "never brought back"),
        ("response=trained controller.cooldown_s=30,60 seed=1,2", "cooldown_s=30 is past"),
        ("response=trained controller.warning_m=10,200 seed=1,2", "whole paddock in 1 of 2"),
        ("response=trained", "one seed"),
    ],
)
def test_warnings(overrides, warning):
    with pytest.warns(HerdtagWarning, match=warning) as caught:
        herdtag.sweep(f"{overrides} radio.fair_use_s=never")
    assert len(caught) == 1


def test_results_of_format_1_still_open():
    dataset = herdtag.load(SAMPLES / "results-v1.nc")
    stored = pd.read_csv(SAMPLES / "summary-v1.csv")
    pd.testing.assert_frame_equal(herdtag.summarise(dataset)[stored.columns], stored)


def test_a_journal_of_format_1_still_opens(tmp_path):
    dataset = herdtag.load(SAMPLES / "results-v1.nc")
    path = Path(shutil.copy(SAMPLES / "runs-v1.sqlite", tmp_path))
    with journal.open_journal(path, results.stored_identity(dataset)) as opened:
        battery_days = [finished.outcomes["battery_days"] for finished in opened.succeeded()]
    assert battery_days == dataset["battery_days"].values.ravel().tolist()


def test_files_from_a_later_release_are_refused(tmp_path, dataset):
    results.save(dataset.assign_attrs(format_version=4), tmp_path / "later.nc")
    with pytest.raises(InputError, match="Upgrade herdtag"):
        herdtag.load(tmp_path / "later.nc")
    plan_and_execute(SMALL, tmp_path)
    with closing(sqlite3.connect(tmp_path / "runs.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match="not a journal"):
        plan_and_execute(SMALL, tmp_path)


def test_other_files_are_not_results(tmp_path):
    xr.Dataset({"a": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    (tmp_path / "cut.nc").write_bytes((SAMPLES / "results-v1.nc").read_bytes()[:5000])
    for name, cause in {"other": "not from herdtag", "cut": "damaged", "gone": "not exist"}.items():
        with pytest.raises(InputError, match=cause):
            herdtag.load(tmp_path / f"{name}.nc")
