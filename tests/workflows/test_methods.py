import json
import shlex
from pathlib import Path

import matplotlib as mpl
import pandas as pd
import pytest
import xarray as xr

import herdtag
from herdtag.errors import HerdtagWarning, InputError
from tests.cli.test_commands import as_json, herdtag_

mpl.use("Agg")

ROOT = Path(__file__).parents[2]
FORMATS = ROOT / "tests" / "formats"
GRID = FORMATS / "results-v1.nc"
WARNING = "controller.warning_m"
SEARCH = "--budget 20 --fresh-seeds 2"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def basis_of(written):
    return written.parameters.set_index("key")["basis"].to_dict()


@pytest.mark.proof
@pytest.mark.parametrize(
    "study",
    [
        f"sweep experiment=field cows=2 gps=default,mine.yaml {WARNING}=5,9 seed=1,2 "
        f"--pair gps,{WARNING}",
        "sweep cows=2 'pull=interval(0,0.5)' --samples 4 --design sobol fence.file='my farm.csv'",
        "sweep cows=2 gps=own --config-dir conf 'controller.idle_interval_s=${gps.tau_s}'",
        "sweep cows=2 site.latitude=50 'site.clearness=0.4' controller=standard,predictive",
        "sweep task=shepherd sheep=2 time_limit_s=10 policy=strombom,sweeper",
        "sweep task=health cows=6 health.missing_fraction=0.1,0.3",
        f"optimize cows=2 seed=1 {SEARCH} --where 'usable_fraction>0.8' --max-breaches 5 "
        "--optimizer-seed 3 controller=standard,predictive response=naive,trained",
        f"optimize cows=2 seed=1 {SEARCH} 'power.panel_cm2=interval(0,9)' --no-lightest",
        f"optimize cows=1 seed=1 {SEARCH} controller=predictive response=trained site=miami "
        "power.shelf_life_days=20 --lightest",
        "sensitivity cows=1 'pull=interval(0,0.5)' gps=default,slow_wake --samples 8 "
        "--outcome cues_per_cow_day",
        "trial plan cows=3 days=1 controller.sham_fraction=0.25 seed=1,2",
    ],
)
def test_the_command_repeats_the_study(study):
    Path("conf/gps").mkdir(parents=True)
    for name in ("mine.yaml", "conf/gps/own.yaml"):
        Path(name).write_text("sigma_m: 3\n")
    Path("my farm.csv").write_text("x,y\n0,0\n300,0\n0,400\n")
    herdtag_(f"{study} --out first")
    written = as_json(f"methods first {'--config-dir conf' * ('--config-dir' in study)}")
    herdtag_(f"{written['command'].removeprefix('herdtag ')} --out second")
    xr.testing.assert_identical(herdtag.load("first"), herdtag.load("second"))
    assert "unknown" not in {row["basis"] for row in written["parameters"]}


@pytest.mark.proof
@pytest.mark.parametrize(
    "name",
    ["results-v1", "results-v2", "results-v3", "front-v2", "sensitivity-v2"],
)
def test_a_released_files_command_restores_the_settings_of_its_time(name):
    old = herdtag.load(FORMATS / f"{name}.nc")
    herdtag_(f"{herdtag.methods(old).command.removeprefix('herdtag ')} --out again")
    then, now = (
        pd.json_normalize(json.loads(each.attrs["config"])).iloc[0].to_dict()
        for each in (old, herdtag.load("again"))
    )
    differing = {key for key in then.keys() & now.keys() if then[key] != now[key]}
    assert differing <= ({WARNING} if name == "front-v2" else set())  # another model's front


@pytest.mark.proof
def test_an_edited_preset_is_undone_and_a_missing_one_is_named():
    Path("mine.yaml").write_text("sigma_m: 3\n")
    first = herdtag.sweep("cows=2 gps=mine.yaml seed=1,2")
    Path("mine.yaml").write_text("sigma_m: 9\ntail: 0.2\n")
    again = herdtag.sweep(shlex.split(herdtag.methods(first).command)[2:])
    xr.testing.assert_equal(first, again)
    Path("mine.yaml").unlink()
    written = herdtag.methods(first)
    assert "cannot run from here" in written.notes[0]
    assert "mine.yaml" in written.notes[1]
    assert basis_of(written)["gps.sigma_m"] == "unknown"


@pytest.mark.proof
def test_each_parameter_has_the_basis_that_its_preset_states():
    written = herdtag.methods(
        herdtag.sweep(
            "experiment=field controller=predictive cows=1 days=0.1 herd.walk_s=99 pull=0,1"
        )
    )
    expected = {
        "gps.sigma_m": "fitted",
        "gps.tau_s": "assumed",  # written in the preset, but not measured
        "accelerometer.rest_as_walk_fraction": "fitted",
        "accelerometer.delay_s": "assumed",
        "radio.loss_fraction": "assumed",
        "response.p_initial": "invented",
        "power.gps_tracking_ma": "cited",
        "herd.walk_s": "chosen",
        "pull": "varied",
    }
    assert expected.items() <= basis_of(written).items()
    assert (
        not {"controller.stall_s", "herd.synchrony", "grazing.notice_h"} & basis_of(written).keys()
    )
    assert "10.18710/TUCMOJ" in written.presets["gps=collar_open"]


@pytest.mark.proof
def test_a_fitted_response_is_fitted_but_for_what_was_overridden():
    fit = FORMATS / "response-v2.yaml"
    written = herdtag.methods(herdtag.sweep(f"response={fit} response.animal_sd=1 cows=2 seed=1,2"))
    assert basis_of(written)["response.p_initial"] == "fitted"
    assert basis_of(written)["response.animal_sd"] == "chosen"
    assert "the fitted response's uncertainty" in written.paragraph
    assert shlex.split(written.command)[2:] == [
        f"response={fit}",
        "response.animal_sd=1",
        "cows=2",
        "seed=1,2",
    ]


def test_runs_are_counted_from_the_data():
    dataset = herdtag.load(GRID)
    assert "4 settings ran on 2 random seeds, for 8 runs" in herdtag.methods(dataset).paragraph
    is_last = dataset["seed"] == 2
    unneeded, failed = is_last & (dataset["response"] == "naive"), is_last & (dataset[WARNING] == 5)
    failed = (failed & ~unneeded).broadcast_like(dataset["failed"])
    fewer = dataset.where(~unneeded & ~failed).assign(failed=failed)
    paragraph = herdtag.methods(fewer).paragraph
    assert "1 to 2 random seeds, for 5 runs" in paragraph
    assert "Another 1 run failed" in paragraph
    assert "more than is held here" in herdtag.methods(fewer).notes[0]


@pytest.mark.proof
def test_files_are_written_and_none_is_replaced():
    printed = herdtag_(f"methods {GRID} --out paper").stdout
    assert Path("paper/methods.md").read_text("utf-8") == printed
    assert "Only the same model" in printed
    table = pd.read_csv("paper/parameters.csv").set_index("key")
    assert table.loc[WARNING, ["value", "unit"]].tolist() == ["5, 10", "m"]
    written = herdtag.methods(GRID)
    Path("mine.md").write_text("edited")
    with pytest.warns(HerdtagWarning, match="is kept"):
        assert written.save("mine.md") == [Path("mine-2.md")]
    with pytest.raises(InputError, match=r"a \.md or \.csv file"):
        written.save("methods.pdf")
    with pytest.raises(InputError, match="not from a sweep"):
        herdtag.methods(xr.Dataset())
