"""Each seed takes its own draw of a fitted response, and the intervals hold the fit's spread."""

import dataclasses
import json
import math
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import herdtag
from herdtag.errors import HerdtagWarning, InputError
from herdtag.preset_files import write_preset
from herdtag.sim import Response
from herdtag.sim.response import FORMAT_VERSION
from herdtag.study import draws
from herdtag.study.intervals import mean_interval
from herdtag.study.summary import aggregate_seeds
from herdtag.tasks.fence import compare_responses, plan_one_herd

pytestmark = pytest.mark.filterwarnings("ignore::herdtag.errors.HerdtagWarning")

BREACHES = "true_breaches_per_cow_day"
VERSION_1 = Path(__file__).parents[1] / "formats/response-v1.yaml"
LEVELS = np.random.default_rng(0).permutation(np.linspace(0.1, 0.5, 20)).round(3).tolist()
FLAT_FIT = {"p_initial": 0.3, "p_asymptote": 0.3, "draws": [[p, p, 40, 0] for p in LEVELS]}
MIXED_FIT = {
    **FLAT_FIT,
    "table_n": [0, 50],
    "draws": [
        [0.4, 0.2, 30, 0.1],
        [0.9, 0.8, 40, 0.2, 0, 8, math.inf, 0, 0.9, 0.8],
        [0.5, 0.1, 5, 0.3, 0.4, 8, 12, 0.5],
    ],
}


@pytest.fixture
def fit(tmp_path):
    def write(values=FLAT_FIT):
        return f"response={write_preset(tmp_path / 'fit.yaml', values, '', FORMAT_VERSION)}"

    return write


def response_of(overrides, **options):
    return plan_one_herd(overrides, **options).points[0].response


def test_a_draw_depends_on_the_seed_alone(fit, tmp_path):
    small = f"{fit()} cows=3 days=0.2 controller.warning_m=5,20"
    whole = herdtag.sweep(f"{small} seed=0,1,2,3,20,40")
    taken = [LEVELS[number] for number in (0, 1, 2, 3, 1, 2)]
    np.testing.assert_allclose(whole["p_final"], [taken, taken])
    assert whole["draw"].values.tolist() == [[0, 1, 2, 3, 1, 2]] * 2
    part = herdtag.sweep(f"{small} seed=3,1", jobs=1)
    xr.testing.assert_equal(part, whole.sel(seed=[3, 1]))
    named = herdtag.sweep(f"{small} seed=3,1 response.draw=3")
    np.testing.assert_equal(named["cues_per_cow_day"].values[:, 0], part["cues_per_cow_day"][:, 0])
    assert "uncertainty the intervals include" in whole.attrs["caption"]
    assert "With 6 seeds, few draws" in whole.attrs["warnings"]
    saved = herdtag.load(herdtag.study.results.save(whole, tmp_path / "results.nc"))
    assert herdtag.summarise(saved).equals(herdtag.summarise(whole))


def test_single_runs_one_seed_and_draw_best_take_the_best_curve(fit):
    (result,) = compare_responses([fit(), "cows=2", "days=0.1", "seed=4"]).values()
    assert result.outcomes["p_final"] == pytest.approx(0.3)
    for overrides in ("seed=4", "seed=4,5 response.draw=best"):
        dataset = herdtag.sweep(f"{fit()} cows=2 days=0.1 {overrides}")
        np.testing.assert_allclose(dataset["p_final"], 0.3)
        assert json.loads(dataset.attrs["config"])["response"]["draw"] == "best"
        assert "without its uncertainty" in dataset.attrs["caption"]
    with pytest.raises(InputError, match=r"give response\.draw=best"):
        response_of([fit(), "response.draw=bset"])


def test_a_preset_beside_a_fit_keeps_its_own_interval(fit):
    small = "cows=4 days=0.5 'seed=range(0,5)'"
    beside = herdtag.summarise(herdtag.sweep(f"{fit()},naive {small}"))
    alone = herdtag.summarise(herdtag.sweep(f"response=naive {small}"))
    columns = [f"{name}_high" for name in (BREACHES, "battery_days")]
    assert beside[columns].iloc[1].tolist() == alone[columns].iloc[0].tolist()


@pytest.mark.parametrize(
    ("name", "value"),
    [("p_asymptote", 0.05), ("p_asymptote", 0.3), ("overnight_recovery", 1), ("animal_sd", 0)],
)
def test_no_draw_undoes_an_override(fit, name, value):
    overrides = [fit(MIXED_FIT), f"response.{name}={value}"]
    curves = [response_of(overrides).for_seed(seed) for seed in range(6)]
    curves.append(response_of([*overrides, "response.draw=2"]))
    assert {getattr(curve, name) for curve in curves} == {value}
    assert {curve.tau_bursts for curve in curves} >= {30, 5}


def test_no_draw_undoes_an_edit_a_replacement_or_a_saved_sweep(fit, tmp_path):
    fitted = Response(**FLAT_FIT)
    edited = response_of([fit({**FLAT_FIT, "as_fitted": fitted.as_fitted, "p_asymptote": 0.05})])
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/low.yaml").write_text("response.p_asymptote: 0.05\n")
    saved = response_of([fit(), "experiment=low"], config_dir=tmp_path)
    for response in (edited, dataclasses.replace(fitted, p_asymptote=0.05), saved):
        drawn = dataclasses.replace(response.for_seed(2), draw=3)
        assert (drawn.p_initial, drawn.p_asymptote) == (LEVELS[3], 0.05)


@pytest.mark.parametrize(
    ("old", "new", "held"),
    [("", "", ""), ("te: 0.1021", "te: 0.11", "p_asymptote"), ("25.6\n", "30\n", "tau_bursts")],
)
def test_no_draw_undoes_an_edit_of_a_version_1_file(tmp_path, old, new, held):
    (tmp_path / "old.yaml").write_text(VERSION_1.read_text().replace(old, new))
    assert response_of([f"response={tmp_path / 'old.yaml'}"]).for_seed(1).held == held


def test_a_version_1_file_that_cannot_show_an_edit_says_so(tmp_path):
    (tmp_path / "old.yaml").write_text(VERSION_1.read_text().replace("26 (", "not determined ("))
    with pytest.warns(HerdtagWarning, match="held: tau_bursts"):
        response_of([f"response={tmp_path / 'old.yaml'}"])


def test_a_fit_with_a_presets_name_is_not_captioned_as_invented(fit):
    dataset = herdtag.sweep(f"{fit({**FLAT_FIT, 'label': 'learning'})} cows=2 days=0.1 seed=0")
    assert "Response: learning." in dataset.attrs["caption"]
    assert "Invented" not in dataset.attrs["caption"]


def test_no_table_undoes_an_override_and_no_draw_a_table(fit):
    with pytest.raises(InputError, match="would undo your p_initial"):
        response_of([fit(MIXED_FIT), "response.p_initial=0.6", "response.draw=1"])
    own = response_of([fit(MIXED_FIT), "response.table_p=[0.7,0.6]"])
    assert {own.for_seed(seed)(25) for seed in range(3)} == {np.mean([0.7, 0.6])}
    with pytest.raises(InputError, match="p_asymptote would do nothing"):
        response_of([fit({**MIXED_FIT, "table_p": [0.5, 0.4]}), "response.p_asymptote=0.1"])


@pytest.mark.parametrize(
    ("row", "message"),
    [([0.5, 0.1, 9], "has 3 numbers"), ([0.5, 2, 9, 0], "row 20 .* p_asymptote")],
)
def test_a_bad_draw_is_refused_before_any_run(fit, row, message):
    with pytest.raises(InputError, match=message):
        response_of([fit({"draws": [*FLAT_FIT["draws"], row]})])


@pytest.mark.parametrize("animals", [2, 3, 7, 20])
def test_noise_varies_as_the_mean_of_the_animals_does(animals):
    herds = np.random.default_rng(1).normal(5, 2, (4000, animals))
    noise = np.array([draws.noise_of(herd) for herd in herds])
    np.testing.assert_allclose((noise**2).mean(axis=0), 4 / animals, rtol=0.1)


@pytest.mark.parametrize("seeds", [2, 4, 16, 100])
@pytest.mark.parametrize("fit_sd", [0, 0.5, 1, 10])
def test_the_interval_holds_the_outcome_of_the_true_curve(seeds, fit_sd):
    rng = np.random.default_rng(2)
    values = rng.normal(0, math.hypot(fit_sd, 1), (4000, seeds))
    noise = rng.chisquare(7 * seeds, 4000) / (7 * seeds)
    _, low, high = draws.widen(mean_interval(values), values, noise)
    truth = rng.normal(0, fit_sd, 4000)
    assert ((low < truth) & (truth < high)).mean() > 0.94


def test_with_no_noise_a_few_seeds_give_students_prediction_interval():
    values = np.array([1.0, 2, np.nan, 4])
    half_width = stats.t.ppf(0.975, 2) * np.nanstd(values, ddof=1) * math.sqrt(1 + 1 / 3)
    found = draws.widen(mean_interval(values), values, np.array(0.0))
    assert found == pytest.approx((7 / 3, 7 / 3 - half_width, 7 / 3 + half_width))


@pytest.mark.proof
def test_more_seeds_narrow_chance_but_not_the_fit(fit):
    world = f"{fit()} cows=20 days=1 pull=0.4"
    by_draw = herdtag.sweep(f"{world} 'response.draw=range(0,20)' 'seed=range(0,4)'")
    default = herdtag.sweep(f"{world} 'seed=range(0,120)'")
    best = herdtag.sweep(f"{world} 'seed=range(0,120)' response.draw=best")
    for name in (BREACHES, "cues_per_cow_day"):
        found, narrow = (aggregate_seeds(each, name) for each in (default, best))
        width = found["high"] - found["low"]
        assert width == pytest.approx(4 * by_draw[name].mean("seed").std().item(), rel=0.3)
        assert width > 4 * (narrow["high"] - narrow["low"])


@pytest.mark.proof
def test_with_equal_draws_the_noise_is_all_the_variance_between_seeds(fit):
    certain = fit({**FLAT_FIT, "draws": [[0.3, 0.3, 40, 0]] * 3})
    dataset = herdtag.sweep(f"{certain} cows=8 pull=0.4 'seed=range(0,300)'")
    for name in (BREACHES, "battery_days", "outside_fraction", "breach_report_delay_s"):
        assert draws.noise_variance(dataset, name) / dataset[name].var() == pytest.approx(1, 0.3)


@pytest.mark.proof
def test_a_comparison_holds_the_spread_of_the_difference_between_draws(fit):
    world, sides = f"{fit()} cows=20 days=1", ("pull=0", "pull=1")
    by_draw = herdtag.sweep(f"{world} pull=0,1 'response.draw=range(0,20)' 'seed=range(0,3)'")
    a, b = by_draw[BREACHES].mean("seed").transpose("pull", ...).values
    table = herdtag.compare(f"{world} 'seed=range(0,60)'", *sides).set_index("outcome")
    row = table.loc[BREACHES]
    assert row["difference_high"] - row["difference_low"] == pytest.approx(4 * np.std(b - a), 0.3)
    assert row["ratio_low"] < np.median(b / a) < row["ratio_high"]
    assert not table.index.str.endswith("_noise").any()


@pytest.mark.proof
def test_searches_and_sensitivity_take_draws_too(fit):
    world = f"{fit()} cows=3 days=0.2 'controller.warning_m=interval(5,20)' seed=0,1"
    found = herdtag.optimize(world, budget=20, fresh_seeds=3)
    np.testing.assert_allclose(found["p_final"].isel(point=0), LEVELS[2:5])
    indices = herdtag.sensitivity(world, samples=8)
    assert indices["noise"].sel(outcome="p_final") > 0.7
    assert indices["total"].sel(outcome="p_final") < 1e-6
    assert "counts as seed noise" in indices.attrs["caption"]
