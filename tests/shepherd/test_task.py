import shutil

import matplotlib as mpl
import pytest

import herdtag
from herdtag import InputError, jit
from herdtag.plots import plot_penning
from herdtag.plots.style import to_png
from herdtag.shepherd.plots.report import SHEPHERD_REPORT
from herdtag.shepherd.review.recording import record_drive
from herdtag.shepherd.settings import Drive
from herdtag.shepherd.task import ShepherdTask
from herdtag.study.plan import plan_sweep
from herdtag.tasks.registry import TASKS

mpl.use("Agg")


def test_an_evaluation_sums_up_the_drives_of_its_seeds():
    table = herdtag.evaluate_shepherd(
        "time_limit_s=80", policy="strombom", flock=[4, 1], seeds=3, first_seed=5
    ).loc["strombom"]
    for size in (1, 4):
        drive = Drive(sheep=size, policy="strombom", time_limit_s=80)
        drives = [record_drive(drive.with_seed(seed)) for seed in (5, 6, 7)]
        each = [(d.is_penned[-1].all(), d.is_penned[-1].sum(), d.time_s) for d in drives]
        means = [sum(column) / 3 for column in zip(*each, strict=True)]
        assert table.loc[size, ["success", "penned", "time_s"]].tolist() == pytest.approx(means)
        assert table["penned_high"][size] <= size
    assert 0 < table["success"]["mean"] < 1
    assert table["success"]["mean"] == pytest.approx(table["success"].iloc[:2].mean())
    assert table["time_s_high"].max() <= 80


@pytest.mark.parametrize(
    ("function", "arguments", "words"),
    [
        ("evaluate_shepherd", {"seeds": 0}, "seeds=0 is not valid"),
        ("evaluate_shepherd", {"flock": "0-3"}, "flock='0-3' is not valid"),
        ("measure_lidar", {"overrides": "seed=3"}, "with `seeds` and `first_seed`"),
        ("collect_demonstrations", {"drives": 0}, "drives=0 is not valid"),
        ("train_shepherd", {"goal": "bc", "start": "rl"}, "`start` goes with"),
        ("train_shepherd", {"goal": "evolve", "demos": ["any.npz"]}, "Drop `demos`"),
    ],
)
def test_errors_in_python_name_keywords(function, arguments, words):
    with pytest.raises(InputError, match=words):
        getattr(herdtag, function)(**arguments)


@pytest.mark.proof
def test_each_task_takes_only_its_own_groups(tmp_path):
    drive = plan_sweep("task=shepherd flock=real flock.flee_m=9", TASKS).points[0]
    assert (drive.flock.flee_m, drive.flock.radius_m < 0.3) == (9, True)
    (tmp_path / "experiment").mkdir()
    for name, text in {"good": "sheep: 3", "bad": "gps: {sigma_m: 3}"}.items():
        (tmp_path / f"experiment/{name}.yaml").write_text(f"task: shepherd\n{text}\n")
    assert plan_sweep("experiment=good", TASKS, tmp_path).points == [Drive(sheep=3)]
    for overrides, words in (("experiment=bad", "gps"), ("flock=real", "Give task=shepherd")):
        with pytest.raises(InputError, match=words):
            plan_sweep(overrides, TASKS, tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "shepherd/flock.py",
        "shepherd/world.py",
        "shepherd/policies/herding.py",
        "shepherd/physics/driving.py",
        "shepherd/learning/network.py",
    ],
)
def test_an_edit_to_the_simulator_is_a_new_model(name, tmp_path, monkeypatch):
    for folder in ("sim", "shepherd"):
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(jit._PACKAGE / folder, tmp_path / folder, ignore=skipped)
    version = ShepherdTask().model_version
    monkeypatch.setattr(jit, "_PACKAGE", tmp_path)
    monkeypatch.setattr("herdtag.shepherd.task.source_digest", jit.source_digest.__wrapped__)
    assert ShepherdTask().model_version == version
    assert (tmp_path / name).is_file()
    (tmp_path / name).write_text("")
    assert ShepherdTask().model_version != version


@pytest.mark.proof
@pytest.mark.parametrize(
    ("overrides", "rows"),
    [
        ("", 1),
        ("sheep=interval(1,6) policy=strombom,sweeper samples=4 seed=1,2", 8),
        ("time_limit_s=20,60 sheep=3,1 seed=1,2", 4),
    ],
)
def test_any_shape_of_sweep_has_a_table_and_a_plot(overrides, rows):
    dataset = herdtag.sweep(f"task=shepherd {overrides}")
    assert len(SHEPHERD_REPORT.table(dataset, 8)) == rows
    assert to_png(plot_penning(dataset))


@pytest.mark.proof
def test_a_legend_of_several_faults_fits_beside_the_panels():
    faults = "robot.slip_fraction=0,0.1 robot.lost_returns_fraction=0,0.1 robot.delay_s=0,0.1"
    figure = plot_penning(herdtag.sweep(f"task=shepherd time_limit_s=1 {faults}"))
    figure.draw_without_rendering()
    axes = figure.axes[-1]
    assert axes.get_legend().get_window_extent().y0 >= axes.get_window_extent().y0
