"""Merged sweeps equal one made in a single go, and two sweeps compare as their merger does."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import herdtag
from herdtag.errors import HerdtagWarning, InputError

SAMPLES = Path(__file__).parents[1] / "formats"
FIT = SAMPLES / "response-v2.yaml"
WIDTH = "controller.warning_m"


def sweep(overrides):
    return herdtag.sweep(f"cows=3 {overrides}", jobs=1)


def assert_same_sweep(merged, whole):
    """They may differ in how their overrides are spelt."""
    xr.testing.assert_identical(merged.assign_attrs(overrides=""), whole.assign_attrs(overrides=""))


@pytest.mark.proof
@pytest.mark.parametrize(
    ("parts", "whole"),
    [
        (["seed=3,4", "seed=1,2", "seed=2"], "seed=1,2,3,4"),
        ([f"{WIDTH}=5,20 seed=1,2", "seed=1,2"], f"{WIDTH}=5,10,20 seed=1,2"),
        (["days=1", "days=2.5"], "days=1,2.5"),
        (["", "gps=slow_wake"], "gps=default,slow_wake"),
        (["herd.return_after_s=never", ""], "herd.return_after_s=3600,never"),
        ([f"response={FIT} seed=1,2", "response=none seed=1,2"], f"response={FIT},none seed=1,2"),
        ([f"{WIDTH}=5 pull=0,1", f"pull=1,0 {WIDTH}=6"], f"{WIDTH}=5,6 pull=0,1"),
        ([f"{WIDTH}=5 pull=0", f"{WIDTH}=6 pull=1"], f"{WIDTH}=5,6 pull=0,1 pair={WIDTH},pull"),
        (
            ["days=1,2 pull=0,1 pair=days,pull", "days=3 pull=0"],
            "days=1,2,3 pull=0,1,0 pair=days,pull",
        ),
        (
            [f"pull=interval(0,1) samples=2 seed={seed}" for seed in (1, 2)],
            "pull=interval(0,1) samples=2 seed=1,2",
        ),
        (
            ["controller.idle_interval_s=${cows}", ""],
            "controller.idle_interval_s=3,60",
        ),
        (["grazing=none days=2", "grazing=strips days=2"], "grazing=none,strips days=2"),
    ],
)
def test_a_merger_is_the_sweep_that_covers_its_parts(parts, whole):
    merged = herdtag.merge(*map(sweep, parts))
    assert_same_sweep(merged, sweep(whole))
    assert_same_sweep(merged, herdtag.sweep(merged.attrs["overrides"]))


@pytest.mark.proof
@pytest.mark.parametrize("order", [1, -1])
def test_sweeps_of_different_experiments_merge_under_neither_name(order):
    parts = [sweep(each) for each in ("", "experiment=field")[::order]]
    merged = herdtag.merge(*parts)
    assert "experiment" not in merged.attrs["caption"]
    assert merged["herd"].values.tolist() == ["default", "range"][::order]
    assert merged["battery_days"].values.ravel().tolist() == [
        each["battery_days"].item() for each in parts
    ]


@pytest.mark.proof
def test_a_comparison_names_a_key_that_differs_within_swept_presets():
    both = "controller=standard,predictive seed=1,2"
    table = herdtag.compare(sweep(both), sweep(f"{both} {WIDTH}=20"))
    assert (table.attrs["a"], table.attrs["b"]) == ({WIDTH: 10}, {WIDTH: 20})


@pytest.mark.proof
def test_one_seeds_draw_of_a_fit_is_refused_as_that():
    both = sweep(f"response={FIT} seed=1,2")
    with pytest.raises(InputError, match="Select two seeds"):
        herdtag.merge(both.sel(seed=1), both.sel(seed=2))


@pytest.fixture(scope="module")
def grid():
    return sweep(f"response=trained {WIDTH}=5,10 pull=0,0.3 seed=1,2,3")


@pytest.mark.proof
def test_selections_merge_and_seeds_that_one_lacks_are_not_failures(grid):
    merged = herdtag.merge(grid.sel({WIDTH: 5}), grid.sel({WIDTH: 10, "seed": [3, 1]}))
    assert not merged["failed"].any()
    assert herdtag.summarise(merged)["seeds"].tolist() == [3, 3, 2, 2]
    assert "2 to 3 seeds" in merged.attrs["caption"]
    xr.testing.assert_equal(merged["battery_days"], grid["battery_days"].where(~merged["skipped"]))
    assert herdtag.compare(merged).attrs["seeds"] == 2


@pytest.mark.proof
def test_a_saved_merger_is_never_overwritten(tmp_path, grid):
    parts = grid.sel(seed=[1]), grid.sel(seed=[2, 3])
    herdtag.merge(*parts, out=tmp_path)
    assert_same_sweep(herdtag.load(tmp_path), grid)
    with pytest.raises(InputError, match=r"results\.nc would be overwritten"):
        herdtag.merge(tmp_path, parts[0], out=tmp_path)
    with pytest.raises(InputError, match="other settings"):
        herdtag.compare(f"cows=3 response=trained pull=0 {WIDTH}=5,10", out=tmp_path)


@pytest.mark.proof
def test_a_merger_keeps_the_intervals_of_a_precision():
    parts = [sweep(f"response=trained {WIDTH}={m} precision=50% floor=0.5") for m in (5, 20)]
    merged, column = herdtag.summarise(herdtag.merge(*parts)), "true_breaches_per_cow_day_high"
    np.testing.assert_allclose(merged[column], [herdtag.summarise(p)[column][0] for p in parts])


@pytest.mark.proof
def test_what_cannot_be_merged(tmp_path, grid):
    (curve := tmp_path / "mine.yaml").write_text("p_initial: 0.5\n")
    mine = sweep(f"response={curve}")
    curve.write_text("p_initial: 0.6\n")
    old = herdtag.load(SAMPLES / "results-v1.nc")
    cases = {
        "two or more": [grid],
        "model version other. Their runs cannot": [grid, grid.assign_attrs(model_version="other")],
        "not a sweep": [grid, SAMPLES / "front-v2.nc"],
        "could not merge": [old, old],
        "have changed since": [grid, mine],
        "different samples": [grid, sweep("pull=interval(0,1) samples=2")],
        "not the grid": [grid, grid.sel(pull=0, drop=True)],
        "best curve": [sweep(f"response={FIT} seed={seed}") for seed in (1, 2)],
    }
    for cause, parts in cases.items():
        with pytest.raises(InputError, match=cause):
            herdtag.merge(*parts)


@pytest.mark.proof
def test_a_merger_names_the_versions_that_made_its_runs(grid):
    older = grid.assign_attrs(model_version="older")
    versions = json.loads(grid.attrs["versions"])
    other = older.assign_attrs(versions=json.dumps(versions | {"numpy": "1.0"}))
    merged = herdtag.merge(older, other)
    assert merged.attrs["model_version"] == "older"
    assert json.loads(merged.attrs["versions"])["numpy"] == f"{versions['numpy']}, 1.0"


@pytest.mark.proof
@pytest.mark.parametrize(
    ("key", "values"), [(WIDTH, (5, 10)), ("response", ("trained", FIT)), ("days", (1, 2))]
)
def test_two_sweeps_compare_as_two_settings_of_one(key, values):
    a = sweep(f"{key}={values[0]} pull=0,0.3 seed=1,2,3")
    b = sweep(f"{key}={values[1]} pull=0.3,0 seed=4,3,2,1")
    both = sweep(f"{key}={values[0]},{values[1]} pull=0,0.3 seed=1,2,3")
    picks = [f"{key}={value}" for value in values]
    expected = herdtag.compare(both, *picks)
    pd.testing.assert_frame_equal(table := herdtag.compare(a, b), expected)
    assert table.attrs["a"] != table.attrs["b"]
    pd.testing.assert_frame_equal(herdtag.compare([a, both], b=picks[1]), expected)


def test_two_sweeps_are_paired_by_seed():
    old = herdtag.load(SAMPLES / "results-v3.nc")
    new = old.assign(cues_per_cow_day=old["cues_per_cow_day"] * 1.1).assign_attrs(model_version="n")
    table = herdtag.compare(old, new.isel(seed=slice(None, None, -1)))
    assert table.attrs["b"] == {"model_version": "n"}
    a, b = (each["cues_per_cow_day"].values.reshape(-1, old.sizes["seed"]) for each in (old, new))
    rows = table.query("outcome == 'cues_per_cow_day'")
    np.testing.assert_allclose(
        rows["difference_low"], stats.ttest_rel(b, a, axis=1).confidence_interval().low
    )


@pytest.mark.proof
def test_two_sweeps_that_share_little(grid):
    with pytest.warns(HerdtagWarning, match="share no seeds"):
        herdtag.compare(grid, grid.assign_coords(seed=grid["seed"].copy(data=[7, 8, 9])))
    with pytest.warns(HerdtagWarning, match="share 1 of 2 values of pull"):
        assert set(herdtag.compare(grid, grid.sel(pull=[0]))["pull"]) == {0}
    with pytest.raises(InputError, match=r"No value of pull .* b='pull=VALUE'"):
        herdtag.compare(grid.sel(pull=0), grid)
    with pytest.raises(InputError, match="two at a time"):
        herdtag.compare([grid] * 3)
