"""Sweeps that choose their own seeds, on a toy whose rates and lives are known."""

import contextlib
import json
import math

import numpy as np
import pytest
import xarray as xr

import herdtag
from herdtag.errors import InputError
from herdtag.study.growth import execute_sweep
from herdtag.study.precision import plan_with_precision
from herdtag.study.request import Request
from herdtag.study.summary import aggregate_seeds, keep_shared_seeds
from herdtag.study.task import Outcome
from herdtag.tasks.registry import TASKS
from tests.study.toy_tasks import KEYS, request_for

WIDTH = KEYS[0]
COW_DAYS = 60
OUTCOMES = {
    "rate": Outcome("1", "Rate", exposure="cow_days", goal="min"),
    "life": Outcome("1", "Life", goal="max"),
    "cow_days": Outcome("1", "Exposure", over_seeds="sum"),
    "mass_g": Outcome("g", "Mass"),
}
# The true rate, life and mass at each width. Of these, 4 is far off the front.
TRUTH = {1: (0, 3, 1), 2: (0.2, 5, 1), 3: (5, 9, 1), 4: (0.6, 4, 1)}
GRID = f"{WIDTH}=1,2,3,4"


def plan(overrides, truth=TRUTH, dispersion=1.5, before=lambda seed: None):
    def run(x, settings, seed):
        before(seed)
        rate, life, mass = truth[width := int(settings.controller.warning_m)]
        random = np.random.default_rng([width, seed, settings.cows])
        count = rate and random.negative_binomial(
            rate * COW_DAYS / (dispersion - 1), 1 / dispersion
        )
        life += random.normal(0, 0.2) - 10 * settings.pull * (width == 2)
        return count / COW_DAYS, life, COW_DAYS, mass

    request = request_for(run, dict.fromkeys(OUTCOMES, ""), overrides)
    request.task.outcomes = OUTCOMES
    return plan_with_precision(request)


def sweep(overrides, folder=None, workers=1, **options):
    planned, precision = plan(overrides, **options)
    return execute_sweep(planned, folder, workers, precision=precision)


def seeds_of(done):
    return herdtag.summarise(done.dataset)["seeds"].tolist()


def test_each_setting_stops_for_its_own_reason():
    done = sweep(f"{GRID} pull=0 precision=10%")
    table = herdtag.summarise(done.dataset)
    under_floor, rare, common, beaten = table.to_dict("records")
    assert table["pareto"].tolist() == [True, True, True, False]
    assert under_floor["rate_high"] < 0.01
    for row in (rare, common):
        assert 0.9 * row["rate"] <= row["rate_low"] < row["rate_high"] <= 1.1 * row["rate"]
    assert 0.5 < rare["seeds"] / (1.5 * 19.6**2 / (0.2 * COW_DAYS)) < 2  # the textbook's count
    assert common["seeds"] == beaten["seeds"] == 8
    assert beaten["rate_high"] > 1.1 * beaten["rate"]
    assert done.counts == {"runs": table["seeds"].sum(), "reused": 0, "failed": 0}
    assert (done.dataset["rate"].isnull() == done.dataset["skipped"]).all()
    assert json.loads(done.dataset.attrs["warnings"]) == []


@pytest.mark.proof
def test_a_setting_is_beaten_only_in_its_own_world():
    _, beaten, _, on_front = seeds_of(sweep(f"pull=0,1 {WIDTH}=2,4 precision=0.05"))
    assert beaten == 8
    assert on_front > 40


@pytest.mark.proof
@pytest.mark.parametrize(("mass", "is_beaten"), [(2, True), (1, True), (0.5, False)])
def test_of_batteries_that_never_run_flat_the_lighter_is_not_beaten(mass, is_beaten):
    truth = {1: (0.1, math.inf, 1), 3: (0.6, math.inf, mass)}
    assert (seeds_of(sweep(f"{WIDTH}=1,3 precision=5%", truth=truth))[1] == 8) == is_beaten


@pytest.mark.proof
def test_a_close_contest_gets_more_seeds_but_no_more_than_the_rarest_rate():
    truth = {1: (0.2, 3, 1), 2: (4.9, 5, 1), 3: (5, 9, 1), 4: (20, 12, 1)}
    rare, *close, alone = seeds_of(sweep(f"{GRID} pull=0 precision=10%", truth=truth))
    assert alone == 8 < min(close) <= max(close) <= rare


@pytest.mark.proof
def test_the_floor_and_the_listed_seeds_limit_the_runs():
    assert sweep(f"{WIDTH}=2 precision=1% floor=1").counts["runs"] == 8
    done = sweep(f"{GRID} pull=0 precision=10% floor=0 seed=range(50,70)")
    assert seeds_of(done) == [20, 20, 8, 8]
    assert "After all 20 seeds, 2 of 4 settings are short" in done.dataset.attrs["warnings"]


@pytest.mark.proof
def test_it_resumes_tightens_and_repeats_to_the_same_dataset(tmp_path):
    def stop(seed):
        if seed == 20:
            raise KeyboardInterrupt

    loose, tight = (f"{GRID} pull=0 precision={share}" for share in ("10%", "5%"))
    with pytest.raises(KeyboardInterrupt):
        sweep(loose, tmp_path, before=stop)
    resumed = sweep(loose, tmp_path, workers=2)
    assert 32 <= resumed.counts["reused"] < resumed.counts["runs"]
    xr.testing.assert_identical(resumed.dataset, sweep(loose).dataset)
    xr.testing.assert_identical(sweep(resumed.dataset.attrs["overrides"]).dataset, resumed.dataset)

    (tmp_path / "runs.sqlite").unlink()
    tightened = sweep(tight, tmp_path)
    assert tightened.counts["reused"] == resumed.counts["runs"]
    xr.testing.assert_identical(tightened.dataset, sweep(tight).dataset)


@pytest.mark.proof
def test_a_cluster_gives_the_same_dataset(tmp_path):
    from tests.study.test_cluster import LocalCluster  # skips without the extra

    overrides = f"cows=4 response=trained {WIDTH}=5,10 precision=40% floor=0.3"
    with contextlib.ExitStack() as stack:
        (cluster := LocalCluster(tmp_path, stack)).ensure_workers(1)
        remote = herdtag.sweep(overrides, scheduler=cluster.address)
    assert remote["skipped"].any()
    xr.testing.assert_identical(remote, herdtag.sweep(overrides))


@pytest.mark.proof
def test_failed_runs_are_told_from_skipped_ones():
    done = sweep(f"{GRID} pull=0 precision=10%", before=lambda seed: 1 / (seed - 3))
    assert done.counts["failed"] == 4
    assert not (done.dataset["failed"] & done.dataset["skipped"]).any()
    assert f"4 of {done.counts['runs']} runs failed" in done.dataset.attrs["warnings"]
    assert sweep(f"{GRID} precision=10%", before=lambda seed: 1 / 0).counts["failed"] == 32


@pytest.mark.proof
def test_comparisons_and_means_use_the_seeds_that_settings_share():
    dataset = sweep(f"{GRID} pull=0 precision=10%").dataset
    picks = f"{WIDTH}=2", f"{WIDTH}=3"
    table = herdtag.compare(dataset, *picks)
    assert table.attrs["seeds"] == 8
    expected = herdtag.compare(dataset.isel(seed=slice(8)), *picks)
    np.testing.assert_allclose(table.drop(columns="outcome"), expected.drop(columns="outcome"))
    assert keep_shared_seeds(dataset, WIDTH)["rate"].count() == 4 * 8


@pytest.mark.proof
@pytest.mark.parametrize("dispersion", [1.2, 3, 10])
def test_intervals_still_cover(dispersion):
    """Each size of herd is a trial of its own. Lives rise with rates, so all are on the front."""
    rates = np.array([0.004, 0.3, 1, 5])
    truth = {width: (rate, rate * 1000, 1) for width, rate in enumerate(rates, 1)}
    done = sweep(
        f"cows=range(1,251) {GRID} pull=0 precision=20%", truth=truth, dispersion=dispersion
    )
    found = aggregate_seeds(done.dataset, "rate")
    assert ((found["low"] <= rates) & (rates <= found["high"])).mean() >= 0.93


@pytest.mark.proof
@pytest.mark.parametrize(
    ("overrides", "seeds"),
    [
        ("precision=10%", range(1000)),
        ("experiment=quickstart precision=10%", range(1000)),
        ("experiment=quickstart precision=10% seed=4,2,9", [4, 2, 9]),
    ],
)
def test_only_seeds_given_with_the_precision_limit_it(overrides, seeds):
    assert plan_with_precision(Request(overrides, TASKS))[0].seeds == list(seeds)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        *((f"precision={text}", "as 10% or 0.1") for text in ("10", "0", "nan", "1%,2%")),
        ("precision=0.1 floor=-1", "0 or more"),
        ("floor=1", "give `precision` too"),
        ("precision=0.1 seed=3", "more than one seed"),
    ],
)
def test_bad_input(overrides, cause):
    with pytest.raises(InputError, match=cause):
        plan(overrides)


@pytest.mark.proof
def test_what_has_no_precision():
    with pytest.raises(InputError, match="this task lacks"):
        herdtag.sweep("task=health", precision=0.1)
    with pytest.raises(InputError, match=r"list of response\.draw"):
        herdtag.sweep("response.draw=0,1", precision=0.1)
    for study in (herdtag.compare, herdtag.optimize, herdtag.sensitivity):
        with pytest.raises(InputError, match="only a sweep"):
            study("precision=10%")
