"""What a Hydra user types: --cfg, --config-name, -m, and Hydra's own settings."""

import datetime
from dataclasses import replace
from pathlib import Path

import pytest
import xarray as xr
import yaml
from typer.testing import CliRunner

import herdtag
from herdtag.cli import app
from herdtag.errors import InputError
from herdtag.study.execution import RunOptions
from herdtag.study.hydra_settings import take_hydra_settings
from herdtag.study.plan import plan_sweep
from herdtag.study.runner import count_workers
from herdtag.tasks.registry import TASKS

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke(words):
    return CliRunner().invoke(app, words.split())


def printed_config(words):
    ended = invoke(f"--cfg job {words}")
    assert ended.exit_code == 0, ended.output
    return ended.stdout


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_cfg_prints_the_composed_settings_and_runs_nothing():
    config = yaml.safe_load(printed_config("controller=predictive days=2 cows=3,4"))
    assert (config["days"], config["controller"]["idle_interval_s"]) == (2, 1800)
    assert config["hydra"]["sweeper"]["params"] == {"cows": "3,4"}
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "overrides",
    [
        "experiment=field controller=standard,predictive controller.warning_m=7 seed=3",
        *(
            pytest.param(each, marks=pytest.mark.proof)
            for each in (
                "",
                "experiment=quickstart",
                "controller.kind=standard,predictive gps=duty_cycled,default gps.tau_s=50",
                "controller.near_interval_s=2,5 controller.idle_interval_s=${cows} cows=7,9",
                "pull=interval(0,0.3) samples=3 response=learning site=miami start=2027-05-01",
                "cows=1,2 days=1,2 pair=cows,days response=naive response.p_initial=0.5",
                f"fence.file={EXAMPLES}/paddock.geojson land.wire=perimeter grazing=strips",
                "task=shepherd flock=real sheep=2,3",
                "task=health herd=subtle",
            )
        ),
    ],
)
def test_the_printed_config_plans_the_same_sweep(overrides):
    write("mine.yaml", printed_config(overrides))
    typed, saved = (plan_sweep(each, TASKS) for each in (overrides, "experiment=mine.yaml"))
    assert (saved.seeds, saved.axes) == (typed.seeds, typed.axes)
    for ours, theirs in zip(saved.points, typed.points, strict=True):
        assert replace(ours, seed=0) == replace(theirs, seed=0)


def test_a_printed_config_hides_no_preset_or_kind():
    write("mine.yaml", printed_config(""))
    assert "Delete its `gps:` section" in invoke("-cn mine gps=slow_wake").stderr
    (point,) = plan_sweep("experiment=mine.yaml controller.kind=predictive", TASKS).points
    assert point.controller.idle_interval_s == 1800


@pytest.mark.parametrize(
    "flags", ["--config-name conf/mine.yaml", "--config-path conf --config-name mine"]
)
def test_a_primary_config_composes_as_in_hydra(flags):
    write("conf/response/wary.yaml", "p_initial: 0.6\n")
    write("conf/base.yaml", "days: 3\ncows: 9\n")
    write(
        "conf/mine.yaml",
        "defaults: [config, base, {experiment: field}, {response: wary}, {override gps: slow_wake},"
        " {override hydra/launcher: joblib}, _self_]\ncows: 4\n",
    )
    config = yaml.safe_load(printed_config(f"{flags} controller=predictive days=5"))
    assert (config["cows"], config["days"], config["response"]["p_initial"]) == (4, 5, 0.6)
    assert {"gps": "slow_wake"} in config["defaults"]
    assert {"herd": "range"} in config["defaults"]
    assert config["controller"]["kind"] == "predictive"


@pytest.mark.proof
def test_multirun_sweeps_into_hydras_folder():
    small = "cows=1,2 days=0.1"
    ended = invoke(f"-m {small} hydra/launcher=joblib hydra.launcher.n_jobs=2 hydra.sweep.dir=a")
    assert ended.exit_code == 0, ended.output
    xr.testing.assert_equal(herdtag.load("a"), herdtag.sweep(small))


def test_hydras_settings_give_the_folder_and_the_jobs():
    def take(*overrides, **options):
        return take_hydra_settings(["cows=1", *overrides], None, RunOptions(**options))

    year = datetime.date.today().year
    assert take("hydra.sweep.dir=a/${now:%Y}") == (["cows=1"], RunOptions(out=f"a/{year}"))
    assert take("hydra/launcher=basic")[1].jobs == 1
    assert take("hydra.launcher.n_jobs=-2")[1].jobs == max(count_workers(None) - 1, 1)
    write(
        "mine.yaml",
        "defaults: [{override hydra/launcher: joblib}]\n"
        "hydra: {sweep: {dir: b}, launcher: {n_jobs: 3}}",
    )
    assert take("experiment=mine.yaml")[1] == RunOptions("b", 3)
    assert take("experiment=mine.yaml", "hydra.sweep.dir=c", jobs=1)[1] == RunOptions("c", 1)
    write("serial.yaml", "defaults: [{override hydra/launcher: basic}]")
    assert take("experiment=serial.yaml")[1].jobs == 1
    with pytest.raises(InputError, match="Give only one"):
        take("hydra.sweep.dir=c", out="d")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-m hydra/launcher=submitit_slurm", "For a cluster, give --scheduler"),
        ("-m hydra.launcher.n_jobs=0", "give 1 to 1,024"),
        ("-m hydra.job.chdir=true", "does not apply"),
        ("-m hydra.sweep.dir=${nothing}", "Cannot fill in"),
        ("--cfg hydra", "give --cfg job"),
        ("-cn absent", "there is no absent.yaml"),
        ("-cn typo", "Did you mean cows"),
        ("-cn typo experiment=field", "both given"),
    ],
)
def test_what_cannot_be_done_is_refused(words, message):
    write("typo.yaml", "cow: 3\n")
    ended = invoke(words)
    assert (ended.exit_code, message in ended.stderr) == (2, True), ended.stderr
