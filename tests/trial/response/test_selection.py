"""The choice of shape, on trials whose truth is known."""

import functools
import json
import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import herdtag
from benchmarks.trials import TRUTHS, draw_trial
from herdtag.cli import app
from herdtag.errors import InputError
from herdtag.plots import plot_fit, plot_shapes
from herdtag.sim.response import SHAPES
from herdtag.study.plan import plan_sweep
from herdtag.tasks.registry import TASKS

N = np.array([0, 10, 50])
SHAPE_OF = {
    "flat": "flat",
    "exponential": "exponential",
    "learning": "learning",
    "overnight": "recovery",
    "steady recovery": "recovery",
    "sudden fall": "smooth",
}


@functools.cache
def fitted(truth):
    return herdtag.fit(draw_trial(truth, 500))


def load(path, *overrides):
    return [p.response for p in plan_sweep([f"response={path}", *overrides], TASKS).points]


def zigzag():
    """Return a log that no shape fits: cows ignore every other run of ten bursts."""
    log = draw_trial("flat", 500)
    log["turned"] &= log["sham"] | (log.groupby("animal").cumcount() // 14 % 2 == 0)
    return log


@pytest.mark.parametrize(("truth", "shape"), SHAPE_OF.items())
def test_the_true_shape_is_found_saved_and_swept(truth, shape, tmp_path):
    fit = fitted(truth)
    curve = fit.curve.set_index("n").loc[N]
    assert (fit.shape, fit.rejected) == (shape, False)
    assert fit.habituates == (truth != "flat")
    assert ((curve["estimate"] - TRUTHS[truth](N)).abs() < curve["high"] - curve["low"]).all()

    path = fit.save(tmp_path / "response.yaml")
    (best,) = load(path)
    assert (best, best.shape) == (fit.response, shape)
    np.testing.assert_allclose(best(N), curve["estimate"], atol=0.003)
    drawn = [response(N) for response in load(path, "response.draw=range(0,100)")]
    ends = np.quantile(drawn, [0.025, 0.975], axis=0).T
    np.testing.assert_allclose(ends, curve[["low", "high"]], atol=0.07)


@pytest.mark.proof
@pytest.mark.parametrize("truth", SHAPE_OF)
def test_intervals_hold_the_truth(truth):
    """A small copy of the `shapes` benchmark."""
    fits = [herdtag.fit(draw_trial(truth, seed)) for seed in range(2000, 2008)]
    curves = np.array([fit.curve_at(N)[["low", "high"]] for fit in fits])
    assert ((curves[..., 0] <= TRUTHS[truth](N)) & (TRUTHS[truth](N) <= curves[..., 1])).sum() >= 21
    assert sum(fit.shape == SHAPE_OF[truth] for fit in fits) >= 7


@pytest.mark.proof
@pytest.mark.parametrize("world", ["", "gps=duty_cycled", "herd=range gps=collar_open"])
@pytest.mark.parametrize("dropped", [[], ["episode"]])
def test_chance_turns_at_the_fence_do_not_pass_for_recovery(world, dropped):
    fit = herdtag.fit(herdtag.simulate_trial(f"{world} seed=3").log.drop(columns=dropped))
    assert (fit.shape, fit.rejected) == ("exponential", False)
    assert fit.p_initial.low < 0.35 < fit.p_initial.high


def test_no_draw_undoes_an_edit_of_a_saved_fit(tmp_path):
    path = fitted("exponential").save(tmp_path / "response.yaml")
    path.write_text(re.sub(r"(?m)^p_asymptote:.*", "p_asymptote: 0.01", path.read_text()))
    drawn = load(path, "response.draw=0,1,2")
    assert {response.p_asymptote for response in drawn} == {0.01}
    assert len({response.p_initial for response in drawn}) == 3


def test_learning_is_not_taken_for_a_high_start():
    fit = fitted("learning")
    for name, truth in {"p_initial": 0.15, "learning_gain": 0.95, "learning_tau_bursts": 8}.items():
        assert fit.estimates[name].low < truth < fit.estimates[name].high
    assert fit.shapes.loc["exponential", "lack_of_fit_p"] < 0.001


def test_recovery_is_not_blamed_on_a_small_trial():
    assert fitted("overnight").warnings == []
    assert fitted("overnight").estimates["overnight_recovery"].low > 0.8
    pace = fitted("steady recovery").estimates["recovery_h"]
    assert 4 < pace.low < 8 < pace.high < 16


@pytest.mark.proof
def test_the_night_need_not_fall_at_midnight_utc():
    log = draw_trial("overnight", 500, hours=(0, 24))
    fit = herdtag.fit(log.assign(time=log["time"] + np.timedelta64(14, "h")))
    assert fit.selection.best.shape.recovery.night_h == 14
    assert fit.p_initial.low < 0.8 < fit.p_initial.high


def test_aic_is_that_of_a_binomial_where_nothing_else_is_fitted():
    log = draw_trial("flat", 500, cows=1).query("not sham")
    share = log["turned"].mean()
    log_likelihood = len(log) * (share * np.log(share) + (1 - share) * np.log1p(-share))
    fit = herdtag.fit(log, p_chance=0, shape="flat")
    assert fit.shapes.loc["flat", "aic"] == pytest.approx(2 - 2 * log_likelihood, abs=0.01)


@pytest.mark.parametrize("shape", ["flat", "exponential"])
def test_a_forced_shape_is_saved_and_marked_if_the_log_rejects_it(shape, tmp_path):
    fit = herdtag.fit(draw_trial("learning", 500), shape=shape)
    assert (fit.shape, fit.rejected, list(fit.shapes.index)) == (shape, True, [shape])
    assert f"rejects the {shape} shape" in fit.warnings[-1]
    assert "rejected by its log" in load(fit.save(tmp_path / "forced.yaml"))[0].label


def test_a_forced_exponential_is_not_flattened():
    fit = herdtag.fit(draw_trial("flat", 500), shape="exponential")
    assert fit.p_initial.estimate != fit.p_asymptote.estimate
    assert not fit.habituates


def test_no_curve_is_written_when_no_shape_fits(tmp_path):
    zigzag().to_csv(tmp_path / "log.csv")
    command = ["fit", str(tmp_path / "log.csv"), "--out", str(tmp_path), "--json"]
    result = json.loads(CliRunner().invoke(app, command).stdout)
    assert (result["response"], result["rejected"]) == (None, True)
    assert [each["shape"] for each in result["shapes"]] == list(SHAPES)
    assert f"give --shape {result['shape']}" in result["warnings"][-1]
    assert {path.name for path in tmp_path.iterdir()} == {"log.csv", "fit.png"}
    with pytest.raises(InputError, match="no shape fits"):
        herdtag.fit(zigzag()).save(tmp_path / "response.yaml")


def test_a_rejected_fit_says_that_an_earlier_curve_is_not_its_own(tmp_path):
    zigzag().to_csv(tmp_path / "log.csv")
    (tmp_path / "response.yaml").write_text("p_initial: 0.5\n")
    result = CliRunner().invoke(app, ["fit", str(tmp_path / "log.csv"), "--out", str(tmp_path)])
    assert "not this log's" in " ".join(result.stderr.split())
    assert (tmp_path / "response.yaml").read_text() == "p_initial: 0.5\n"


@pytest.mark.parametrize(
    ("seed", "chance"), [*((s, s / 25) for s in range(6)), (1, 0.2), (14, 0.2)]
)
def test_cows_that_never_respond_give_no_shape_a_head_start(seed, chance):
    log = draw_trial("flat", seed, cows=12, days=7)
    fit = herdtag.fit(log.assign(turned=np.random.default_rng(seed).random(len(log)) < chance))
    assert fit.shape in ("flat", "exponential")
    assert fit.shapes["parameters"].idxmin() == "flat"


def test_a_curve_that_falls_and_comes_back_habituates():
    assert fitted("dip").habituates


def test_the_curve_goes_as_far_as_the_log():
    short = herdtag.fit(draw_trial("naive", 500, cows=6, days=2), shape="exponential")
    assert [point["n"] for point in short.as_dict()["curve"]] == [0, 1, 2, 5, 10, 20]


def test_an_unknown_shape_is_refused():
    with pytest.raises(InputError, match="Did you mean learning"):
        herdtag.fit(draw_trial("flat", 0), shape="lerning")


def test_plots_show_each_shape_against_its_own_count():
    fit = fitted("overnight")
    panels = plot_shapes(fit).axes
    assert ["chosen" in axes.get_title() for axes in panels] == [s == "recovery" for s in SHAPES]
    for axes in (panels[3], plot_fit(fit).axes[0]):
        n, p = axes.lines[0].get_data()
        assert "worn off" in axes.get_xlabel()
        np.testing.assert_allclose(p, TRUTHS["overnight"](n), atol=0.1)


def test_a_response_file_of_format_2_still_opens():
    path = Path(__file__).parents[2] / "formats/response-v2.yaml"
    (best,) = load(path)
    drawn = load(path, "response.draw=range(0,100)")
    assert (best.shape, {response.shape for response in drawn}) == (
        "learning",
        {"learning", "smooth"},
    )
    np.testing.assert_allclose(best(N), [0.274, 0.730, 0.558], atol=0.001)
    np.testing.assert_allclose(np.median([r(10) for r in drawn]), best(10), atol=0.02)
