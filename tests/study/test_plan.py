import json
import math

import hydra
import pytest

from herdtag.errors import InputError
from herdtag.shepherd.learning.config import read_training_settings
from herdtag.shepherd.learning.settings import TRAINERS
from herdtag.study.plan import plan_sweep
from herdtag.study.presets import Presets
from herdtag.tasks.registry import TASKS


def plan(*overrides, config_dir=None):
    return plan_sweep(overrides, TASKS, config_dir)


@pytest.fixture
def write_preset_file(tmp_path):
    def write(name, text):
        path = tmp_path / "my conf" / f"{name}.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return tmp_path / "my conf"

    return write


@pytest.mark.parametrize(
    ("override", "values"),
    [
        ("pull=range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("pull=range(0.3,0,-0.1)", [0.3, 0.2, 0.1]),
        ("cows=range(1,4)", [1, 2, 3]),
        ("cows=choice(5)", [5]),
        ("+cows=sort(9,3)", [3, 9]),
        ("cows=1e2,2", [100, 2]),
        ("response=glob(*,exclude=none)", ["learning", "naive", "recovery", "trained"]),
        ("herd.return_after_s=60,never", [60, math.inf]),
        ("response.label=007,1e5,true,1.10", ["007", "1e5", "true", "1.10"]),
        ("response.label='a,b',c", ["a,b", "c"]),
        ("response.label=Weide (Süd),b", ["Weide (Süd)", "b"]),
    ],
)
def test_hydras_grammar(override, values):
    assert list(plan(override).axes.values()) == [values]


def test_points_run_through_the_axes_in_the_order_typed():
    made = plan("seed=3,4", "controller.warning_m=5,20", "days=2", "response=none,trained")
    assert (made.runs, made.seeds, list(made.axes)) == (
        8,
        [3, 4],
        ["controller.warning_m", "response"],
    )
    assert [(p.controller.warning_m, p.response.p_initial, p.days) for p in made.points] == [
        (5, 0, 2),
        (5, 0.85, 2),
        (20, 0, 2),
        (20, 0.85, 2),
    ]


def test_a_value_beats_its_preset_in_either_order():
    for overrides in (
        ["response=naive", "response.p_initial=0.9"],
        ["response.p_initial=0.9", "response=naive"],
    ):
        response = plan(*overrides).points[0].response
        assert (response.p_initial, response.p_asymptote, response.label) == (
            0.9,
            0.08,
            "naive (changed)",
        )


def test_one_key_can_follow_another():
    made = plan(
        "controller.near_interval_s=5,90",
        "controller.idle_interval_s=${controller.near_interval_s}",
    )
    assert [point.controller.idle_interval_s for point in made.points] == [5, 90]


@pytest.mark.proof
def test_every_shipped_preset_loads():
    for group, files in Presets().files.items():
        if group in (*TRAINERS, "evolve", "randomise"):
            assert len(
                {read_training_settings([f"{group}={name}"], None, {}) for name in files}
            ) == len(files)
        elif group != "experiment":
            task = "shepherd" if group in ("flock", "robot") else "fence"
            assert len(set(plan(f"task={task}", f"{group}=glob(*)").points)) == len(files)


def test_a_saved_sweep_yields_to_the_command_line():
    assert plan("experiment=quickstart").runs == 576
    made = plan("experiment=quickstart", "response=naive", "days=1", "~seed")
    assert (made.runs, made.points[0].days) == (12, 1)


@pytest.mark.parametrize("header", ["", "# @package _global_\n"])
def test_a_users_own_presets_and_sweeps(write_preset_file, header):
    write_preset_file("response/timid", "p_initial: 0.6\np_asymptote: 0.5\n")
    sweep = "hydra:\n  sweeper:\n    params:\n      cows: 1,2\n"
    choice = "defaults:\n  - override /response: timid\n"
    folder = write_preset_file(
        "experiment/mine", f"{header}{choice}gps:\n  sigma_m: 4\ngps.tau_s: 9\n{sweep}"
    )
    made = plan("experiment=mine", config_dir=folder)
    point = made.points[0]
    assert made.axes == {"cows": [1, 2]}
    assert (point.response.label, point.response.p_initial) == ("timid", 0.6)
    assert (point.gps.sigma_m, point.gps.tau_s) == (4, 9)


def test_config_holds_every_setting():
    made = plan("response=none,naive", "response.bursts_heard=0,9", "herd.return_after_s=never")
    config = json.loads(made.config_json())
    assert config["response"]["naive"]["p_initial"] == 0.35
    assert config["response"]["none"]["bursts_heard"] == [0, 9]
    assert (config["herd"]["return_after_s"], config["gps"]["sigma_m"]) == ("never", 2.12)


def test_config_holds_each_value_of_a_key_that_follows_another():
    made = plan("controller.warning_m=5,10", "gps.sigma_m=${controller.warning_m}")
    assert json.loads(made.config_json())["gps"]["sigma_m"] == [5, 10]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("controller.warnig_m=5", "Did you mean controller.warning_m?"),
        ("warning_m=5", "Did you mean controller.warning_m?"),
        ("+colour=red", "Unknown key colour"),
        ("response=niave", "Did you mean naive?"),
        ("experiment=nope", "quickstart"),
        ("task=helth", "no task=helth"),
        ("days=nan", "days=nan is not valid"),
        ("days=1,inf", "days=inf is not valid"),
        ("gps.sigma_m=-1", "from 0 to 100"),
        ("cows=2.5", "whole number"),
        ("cows=true", "whole number"),
        ("cows=1e12", "from 1 to 100,000"),
        ("seed=-1,2", "seed=-1"),
        ("pull=[0.1,0.2]", "must be a number"),
        ("cows=5,5", "same value twice"),
        ("cows=5 cows=6", "given twice"),
        ("cows", "KEY=VALUE"),
        ("cows=range(5,5)", "no values"),
        ("cows=range(1,5,0)", "step"),
        ("cows=range(1,", "Cannot read"),
        ("pull=interval(0,2)", "from 0 to 1"),
        ("seed=range(0,1e12)", "limit"),
        ("seed=range(0,2000) cows=range(1,2000)", "limit"),
        ("controller.near_interval_s=2,90", "longer than"),
        ("herd.graze_chance=0.9", "more than 1"),
        ("fence.name=North", "Set fence.file"),
        ("fence.file=missing.kml", "missing.kml"),
        ("days=${nothing}", "Cannot fill in days"),
        ("hydra/launcher=joblib", "do not apply here"),
    ],
)
def test_bad_overrides_are_refused(overrides, message):
    with pytest.raises(InputError) as refusal:
        plan(*overrides.split())
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sigma: 3", "Did you mean gps.sigma_m"),
        ("sigma_m: .nan", "not valid"),
        ("sigma_m: [", "not valid YAML"),
        ("- 3", "key: value"),
        ("defaults: [nothing]", "Cannot compose"),
    ],
)
def test_a_bad_preset_is_refused_by_name(write_preset_file, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        plan("gps=mine", config_dir=write_preset_file("gps/mine", text))
    assert "mine.yaml" in str(refusal.value)


def test_a_users_preset_cannot_hide_behind_a_built_in_one(write_preset_file):
    with pytest.raises(InputError, match="Rename it"):
        plan(config_dir=write_preset_file("response/naive", "p_initial: 1"))


def test_planning_inside_a_hydra_application(write_preset_file):
    with hydra.initialize_config_dir(str(write_preset_file("theirs", "a: 1")), version_base=None):
        assert plan("cows=1,2").runs == 2
        assert hydra.compose("theirs").a == 1
