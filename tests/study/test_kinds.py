"""A controller is the same whether its preset or its `kind` chooses it."""

import dataclasses
import json
import pickle
from pathlib import Path
from types import SimpleNamespace

import pytest
import xarray as xr
from typer.testing import CliRunner

from herdtag.cli import app
from herdtag.preset_files import built_in_preset, read_preset
from herdtag.study.request import Request
from herdtag.study.summary import compared_presets
from herdtag.tag.config import KINDS, Config
from herdtag.tasks.registry import TASKS
from herdtag.workflows.optimize import _write_controller

STANDARD, PREDICTIVE = map(Config.preset, KINDS)
STANDARD_INTERVALS = {"near_interval_s": 2.0, "idle_interval_s": 60.0}


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def controller(overrides, config_dir=None):
    return Request(overrides, TASKS, config_dir).settings({}).controller


@pytest.mark.parametrize("kind", KINDS)
def test_a_built_in_preset_only_names_its_kind(kind):
    assert built_in_preset("controller", kind).keys() <= {"kind"}
    assert Config(kind=kind) == Config.from_mapping({"kind": kind}) == Config.preset(kind)


def test_each_kind_has_plain_numbers_of_its_own():
    assert PREDICTIVE.idle_interval_s > STANDARD.idle_interval_s == Config().idle_interval_s == 60
    assert type(Config().near_interval_s) is type(PREDICTIVE.near_interval_s) is float
    assert Config(kind="mine.py").idle_interval_s == STANDARD.idle_interval_s


def test_given_intervals_win_and_survive_copying_even_if_they_are_standards():
    given = Config(kind="predictive", near_interval_s=Config().near_interval_s, idle_interval_s=60)
    assert (given.near_interval_s, given.idle_interval_s) == (2, 60)
    assert Config(**dataclasses.asdict(given)) == pickle.loads(pickle.dumps(given)) == given
    assert dataclasses.replace(given, trial=True).idle_interval_s == 60


def test_overrides_choose_the_kind_with_its_defaults():
    request = Request("controller=standard,predictive controller.kind=standard,predictive", TASKS)
    for preset in KINDS:
        for kind in KINDS:
            choice = {"controller": preset, "controller.kind": kind}
            assert request.settings(choice).controller == Config.preset(kind)
    given = {"controller": "predictive", "controller.idle_interval_s": 60.0}
    assert request.settings(given).controller.idle_interval_s == 60
    assert request.changed_presets(given) == {"controller"}
    assert not request.changed_presets(given | {"controller": "standard"})


def test_a_yaml_a_cleared_key_and_an_interpolation_have_the_kinds_defaults():
    Path("mine.yaml").write_text(
        "kind: predictive\nnear_interval_s: 7\noutside_interval_s: ${controller.idle_interval_s}\n"
    )
    expected = Config.preset("predictive", outside_interval_s=PREDICTIVE.idle_interval_s)
    assert controller("controller=mine.yaml ~controller.near_interval_s") == expected


def test_a_searchs_file_states_intervals_that_equal_standards():
    wanted = Config(kind="predictive", **STANDARD_INTERVALS)
    request = SimpleNamespace(settings=lambda _: SimpleNamespace(controller=wanted))
    _write_controller(Path("best.yaml"), SimpleNamespace(request=request, worlds={}), {}, [])
    assert Config.from_mapping(read_preset(Path("best.yaml"), "controller")) == wanted


@pytest.mark.proof
def test_a_searchs_old_file_keeps_the_intervals_that_it_left_out():
    Path("controller").mkdir()
    sample = Path(__file__).parents[1] / "formats/controller-v1.yaml"
    Path("controller/best.yaml").write_bytes(sample.read_bytes())
    meant = Config(kind="predictive", warning_m=12, **STANDARD_INTERVALS)
    assert Config.from_mapping(read_preset(sample)) == controller("controller=best", ".") == meant


def test_keys_lists_each_kinds_default():
    line = "keys controller.idle --task fence"
    facts = json.loads(CliRunner().invoke(app, f"{line} --json").stdout)
    (key,) = facts.values()
    assert key["default"] == STANDARD.idle_interval_s
    assert key["default_by_kind"] == {"predictive": PREDICTIVE.idle_interval_s}
    assert "predictive:" in CliRunner().invoke(app, line).stdout


def test_each_swept_kind_gets_a_front_as_each_preset_does():
    lever = {"role": "lever"}
    for key in ("controller", "controller.kind"):
        keys = {key: list(KINDS), "controller.warning_m": [5, 10]}
        coords = {name: (name, values, lever) for name, values in keys.items()}
        dataset = xr.Dataset({"battery_days": (list(keys), [[1, 2], [3, 4]])}, coords)
        assert compared_presets(dataset) == [key]
