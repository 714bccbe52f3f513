import dataclasses
import math

import matplotlib as mpl
import numpy as np
import pytest

import herdtag
from herdtag.errors import HerdtagWarning, InputError
from herdtag.plots import plot_curve, plot_detection
from herdtag.social.health import SENSORS, HealthModel, Monitor, evaluation
from herdtag.social.health.task import (
    Detection,
    HealthTask,
    HerdResult,
    evaluate,
    evaluate_ablations,
)
from herdtag.study import results
from herdtag.study.execution import execute
from herdtag.study.intervals import median_interval, share_interval
from herdtag.study.plan import plan_sweep
from herdtag.tasks.registry import TASKS

mpl.use("Agg")

NEVER = math.inf
# The mean of the seeds' medians is infinite, and the median of the alerted cases is 25.
DELAYS_MIN = {1: [10, 20, 30], 2: [NEVER], 3: [800, NEVER, 40]}


class StubTask(HealthTask):
    releases_gil = True

    def run(self, setup, seed):
        cases = [
            Detection("ill", each, "ill" if each < 25 else "lame") for each in DELAYS_MIN[seed]
        ]
        return HerdResult(cases, seed - 1, 3, 100.0).outcomes()


def stub_sweep(overrides="", folder=None):
    return execute(plan_sweep(f"seed=1,2,3 {overrides}", {"health": StubTask}), folder, 1)


def point(overrides, config_dir=None):
    return plan_sweep(overrides, TASKS, config_dir).points[0]


def test_its_defaults_yield_to_overrides_and_to_a_saved_sweep(tmp_path):
    plain = point("task=health")
    assert (plain.cows, plain.days, plain.herd.clique_size) == (60, 3, 6)
    assert (plain.response.label, point("").response.label) == ("trained", "naive")
    assert point("task=health herd=subtle").herd.condition_strength == 0.5
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/mine.yaml").write_text(
        "defaults:\n  - override /herd: subtle\ntask: health\ncows: 9\nsocial:\n  radius_m: 8\n"
    )
    saved = point("experiment=mine", tmp_path)
    assert (saved.cows, saved.social.radius_m, saved.herd.onset_h) == (9, 8, 24)
    assert saved.response.label == "trained"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("health.heat=1", "Give task=health"),
        ("task=health herd=default", "Only a social herd"),
        ("task=health cows=3", "from 4"),
        ("task=health health.ignore=social+sensor", "Did you mean sensors"),
        ("task=health health.model=none.json", "none.json: there is no such file"),
    ],
)
def test_bad_settings_are_refused_before_any_run(overrides, message):
    with pytest.raises(InputError, match=message):
        plan_sweep(overrides, TASKS)


@pytest.mark.parametrize("study", [herdtag.optimize, herdtag.sensitivity])
def test_searches_refuse_it(study):
    with pytest.raises(InputError, match="does not take task=health"):
        study("task=health")


def test_cases_are_pooled_over_seeds_and_a_missed_one_is_infinitely_late(tmp_path):
    stub_sweep(folder=tmp_path)
    resumed = stub_sweep(folder=tmp_path)
    row = herdtag.summarise(resumed.dataset).iloc[0]
    assert (resumed.reused, row["cases"], row["ill_median_min"]) == (3, 7, 40)
    assert (row["ill_median_min_low"], row["ill_median_min_high"]) == (10, NEVER)
    assert (row["alerted_12h_fraction"], row["alerted_fraction"]) == (4 / 7, 5 / 7)
    assert (row["named_fraction"], row["false_alerts_per_cow_day"]) == (2 / 5, 0.01)
    assert math.isnan(row["lame_median_min"])
    assert results.load(tmp_path).identical(resumed.dataset)


def test_the_intervals_of_a_share_and_a_median_are_the_textbooks():
    share = share_interval(np.array([1.0, 0.9, np.nan]), np.array([50, 50, 50]))
    assert share == pytest.approx((0.95, 0.8872, 0.9836), abs=1e-4)
    assert median_interval(np.arange(1.0, 101)) == (50.5, 40, 61)
    assert median_interval(np.array([1, 2, NEVER, NEVER, np.nan])) == (NEVER, 0, NEVER)


@pytest.mark.proof
def test_resuming_knows_a_model_by_its_weights(tmp_path):
    model = HealthModel.load()
    path = model.save(tmp_path / "model.json")
    stub_sweep(folder=tmp_path)
    assert stub_sweep(f"health.model={path}", tmp_path).reused == 3
    dataclasses.replace(model, thresholds=model.thresholds + 1).save(path)
    with pytest.raises(InputError, match="other settings or input files"):
        stub_sweep(f"health.model={path}", tmp_path)


def test_samples_and_picks_can_be_drawn_and_compared():
    dataset = stub_sweep("health.ignore=nothing,social 'pull=interval(0,1)' samples=2").dataset
    curve = plot_curve(dataset, "health.ignore", "ill_median_min")
    assert list(curve.axes[0].lines[0].get_ydata()) == [40, 40]
    one = plot_detection(dataset.isel(sample=0, seed=2))
    assert one.axes[0].lines[0].get_ydata()[-1] == 2 / 3
    table = herdtag.compare(dataset, "health.ignore=nothing", "health.ignore=social")
    assert {"capped_delay_min", "alerted_12h_fraction"} <= set(table["outcome"])
    assert "ill_median_min" not in set(table["outcome"])
    mpl.pyplot.close("all")


@pytest.mark.proof
def test_a_short_run_is_warned_of():
    assert "days=2.5" in stub_sweep("days=2").dataset.attrs["warnings"]


def test_an_evaluation_refuses_herds_that_the_model_has_seen():
    seen = HealthModel.load().training["first_seed"]
    with pytest.raises(InputError, match=f"seed {seen}. Give another `first_seed`"):
        herdtag.evaluate_health(first_seed=seen - 1, seeds=2)


def test_a_verdict_says_when_the_interval_straddles_the_target():
    target = evaluation.TARGETS["ill_median_min"]
    assert target.verdict(100, 90, 119) == "met"
    assert target.verdict(100, 90, 120) == "met, but within chance"
    assert target.verdict(NEVER, 130, NEVER) == "missed"


SMALL = "task=health cows=8 days=1.2 health.first_onset_h=0 health.case_fraction=0.3"


@pytest.mark.proof
def test_monitors_that_share_a_simulation_score_as_they_would_alone():
    scenario, ablations = point(SMALL), [SENSORS, ()]
    alone = [evaluate(scenario, scenario.health, Monitor(ignoring=each)) for each in ablations]
    assert evaluate_ablations(scenario, HealthModel.load(), ablations) == alone
    assert alone[0] != alone[1]


@pytest.mark.proof
def test_processes_give_what_an_evaluation_does():
    with pytest.warns(HerdtagWarning):
        swept = herdtag.summarise(herdtag.sweep(f"{SMALL} seed=1,2", jobs=2))
    with pytest.warns(HerdtagWarning):
        table = herdtag.evaluate_health(SMALL, seeds=2, jobs=1)
    assert table.reset_index(drop=True).equals(swept.drop(columns="failed"))
