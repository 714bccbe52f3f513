"""The fit, on logs drawn straight from the model by code of the tests' own."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import herdtag
from herdtag.errors import InputError
from herdtag.plots import plot_fit
from herdtag.sim import run
from herdtag.study.plan import plan_sweep
from herdtag.tasks.registry import TASKS
from herdtag.trial.response.counts import Bursts
from herdtag.trial.response.fitting import fit_bursts
from herdtag.trial.response.likelihood import Likelihood, Model
from herdtag.trial.response.shapes import Exponential
from tests.trial.response.trials import draw_log


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.fixture(scope="module")
def fitted():
    return herdtag.fit(draw_log(1, sd=0.5))


def test_the_likelihood_is_the_integral_over_each_cows_offset():
    log = draw_log(2, cows=3, bursts=15, sd=1, shams=0)

    def density(z, rows):
        p = special.expit(special.logit(0.1 + 0.4 * np.exp(-rows["n"] / 6)) + 1.2 * z)
        return (
            stats.norm.pdf(z) * stats.bernoulli.pmf(rows["turned"], 0.9 * p + 0.2 * (1 - p)).prod()
        )

    expected = sum(
        np.log(integrate.quad(density, -8, 8, (rows,))[0]) for _, rows in log.groupby("animal")
    )
    likelihood = Likelihood(Model(Bursts(log), 0.2, 0.9, animal_sd=1.2), Exponential(15))
    cost, _ = likelihood.cost(np.array([1.2, 0, 0, 0.5, 0.1, np.log(6)]))
    assert cost == pytest.approx(-expected, abs=1e-4)


def test_one_cow_matches_a_brute_force_profile():
    log = draw_log(4, (0.9, 0.1, 12), cows=1, bursts=120, chance=0, shams=0)
    fit = herdtag.fit(log, p_chance=0)
    first, last, tau = np.ix_(
        np.linspace(0.3, 0.999, 141), np.linspace(0.001, 0.3, 61), np.geomspace(2, 80, 80)
    )
    total = 0
    for n, turned in zip(log["n"], log["turned"], strict=True):
        p = last + (first - last) * np.exp(-n / tau)
        total = total + np.log(p if turned else 1 - p)
    inside = total > total.max() - stats.chi2.ppf(0.95, 1) / 2
    for name, grid, tolerance in [
        ("p_initial", first, 0.01),
        ("p_asymptote", last, 0.006),
        ("tau_bursts", tau, 1.5),
    ]:
        values = np.broadcast_to(grid, total.shape)
        expected = (values.flat[total.argmax()], values[inside].min(), values[inside].max())
        assert getattr(fit, name)[:3] == pytest.approx(expected, abs=tolerance)


def test_the_truth_is_recovered(fitted):
    truth = {
        "p_initial": 0.35,
        "p_asymptote": 0.08,
        "tau_bursts": 40,
        "p_chance": 0.2,
        "animal_sd": 0.5,
    }
    assert all(covers(getattr(fitted, name), value) for name, value in truth.items())
    assert (fitted.habituates, fitted.animals, fitted.cues + fitted.shams) == (True, 30, 9000)
    assert fitted.warnings == []


def test_draws_span_the_intervals(fitted):
    for column, estimate in enumerate([fitted.p_initial, fitted.p_asymptote]):
        ends = np.quantile(fitted.draws[:, column], [0.025, 0.975])
        assert ends == pytest.approx(estimate[1:3], abs=0.15 * (estimate.high - estimate.low))


def test_without_shams_it_warns_or_takes_p_chance():
    log = draw_log(5, cows=60, shams=0).drop(columns="sham")
    plain, given = herdtag.fit(log), herdtag.fit(log, p_chance=0.2)
    assert plain.p_asymptote.estimate == pytest.approx(0.264, abs=0.02)
    assert any("biased either way" in warning for warning in plain.warnings)
    assert plain.p_chance.estimate is None
    assert covers(given.p_asymptote, 0.08)


def test_missed_turns_are_allowed_for():
    log = draw_log(6, (0.85, 0.5, 40), detect=0.8)
    assert herdtag.fit(log).p_asymptote.high < 0.45
    assert covers(herdtag.fit(log, p_detect=0.8).p_asymptote, 0.5)


@pytest.mark.proof
@pytest.mark.parametrize("ends", ["after the twelfth turn", "before the thirteenth"])
def test_cows_that_differ_do_not_fake_a_change(ends):
    fits = []
    for seed in range(12):
        log = draw_log(seed, (0.3, 0.3, 40), cows=60, sd=1.5, chance=0, shams=0)
        turns = log.groupby("animal")["turned"].cumsum()
        log = log[turns - log["turned"] < 12 if ends.startswith("after") else turns <= 12]
        pooled = log.groupby(log["n"] > 60)["turned"].mean()
        assert pooled[True] < pooled[False] / 1.5  # the responsive hear few bursts
        fits.append(fit_bursts(log, p_chance=0))
    flat = [fit for fit in fits if fit.shape == "flat"]
    assert len(flat) >= 10
    assert flat[0].p_initial.estimate == flat[0].p_asymptote.estimate == pytest.approx(0.3, abs=0.1)
    assert flat[0].tau_bursts[:3] == (None, None, None)


def test_a_short_log_cannot_fix_tau_or_the_asymptote():
    fit = herdtag.fit(draw_log(8, (0.9, 0.1, 100), cows=100, bursts=40))
    assert fit.habituates
    assert (fit.tau_bursts.determined, fit.p_asymptote.determined) == (False, False)
    assert covers(fit.p_asymptote, 0.1)
    assert fit.report().count("not determined") == 2
    assert any("cannot fix the asymptote" in warning for warning in fit.warnings)


@pytest.mark.parametrize("turned", [0.0, 1.0])
def test_logs_in_which_nothing_varies(turned):
    fit = herdtag.fit(draw_log(9, cows=4, bursts=30, shams=0).assign(turned=turned))
    assert not fit.habituates
    assert fit.p_initial.estimate == pytest.approx(turned, abs=0.001)
    assert len(plot_fit(fit).axes) == 4


def test_n_is_counted_unless_given_and_blanks_add_to_it():
    log = draw_log(10)
    log.loc[::3, "turned"] = np.nan
    expected = herdtag.fit(log).as_dict()
    assert herdtag.fit(log.drop(columns="n").sample(frac=1, random_state=0)).as_dict()[
        "p_initial"
    ] == pytest.approx(expected["p_initial"], abs=1e-3)
    assert herdtag.fit(log.dropna()).as_dict()["tau_bursts"] == expected["tau_bursts"]


@pytest.mark.proof
@pytest.mark.parametrize(("other", "differ"), [((0.35, 0.08, 40), False), ((0.6, 0.3, 40), True)])
def test_groups_are_compared(other, differ):
    first, second = draw_log(11, sd=0.4), draw_log(12, other, sd=0.4)
    log = pd.concat(
        [first.assign(group="a"), second.assign(group="b", animal="b" + second["animal"])]
    )
    fit = herdtag.fit(log.assign(herd=log["group"]))
    assert (fit.p_same_groups < 0.05) == differ
    assert covers(fit.groups["b"].p_asymptote, other[1])
    assert any("single herd" in warning for warning in fit.warnings)
    curves = {line.get_label(): line.get_ydata() for line in plot_fit(fit).axes[0].lines}
    assert curves["all, as one"][0] == pytest.approx(fit.p_initial.estimate, abs=1e-4)
    several = herdtag.fit(log.assign(herd=log["animal"].str[-1]))
    assert not any("single herd" in warning for warning in several.warnings)


def test_counts_of_tones_and_pulses_may_rise_and_are_labelled(tmp_path):
    log = draw_log(13, (0.4, 0.9, 20), cows=12, bursts=120, chance=0, shams=0)
    hours = log.groupby(["animal", log["n"] // 3])["turned"].agg(["size", "sum"]).reset_index()
    counts = {
        "Time (UTC)": pd.Timestamp("2024-05-01") + pd.to_timedelta(hours["n"], "h"),
        "Neckband ID": hours["animal"],
        "No. Audios": hours["size"],
        "No. Pulses": (hours["size"] - hours["sum"]).astype(int),
    }
    pd.DataFrame(counts).to_csv(tmp_path / "collars.csv", index=False)
    fit = herdtag.fit(tmp_path / "collars.csv")
    assert (fit.habituates, fit.label) == (False, "collars (tone with pulse)")
    assert covers(fit.p_asymptote, 0.9)
    assert "it rises" in fit.report()
    assert any("flatters" in warning for warning in run(20, 0.5, fit.response).warnings)
    with pytest.warns(herdtag.HerdtagWarning, match="tone with pulse"):
        herdtag.sweep([f"response={fit.save(tmp_path / 'r.yaml')}", "cows=1"])


def test_residuals_are_standard_and_the_plot_shows_the_curve(fitted):
    bins = fitted.selection.chosen.residuals.by_n()
    assert bins["bursts"].sum() == fitted.cues
    assert 0.6 < bins["z"].std() < 1.4
    n, p = plot_fit(fitted).axes[0].lines[0].get_data()
    np.testing.assert_allclose(p, fitted.response(n), atol=0.001)


@pytest.mark.proof
def test_a_sweep_takes_the_saved_curve_and_its_uncertainty(fitted, tmp_path):
    path = fitted.save(tmp_path / "response.yaml")
    overrides = [f"response={path}", "cows=150", "seed=range(0,6)"]
    best = herdtag.summarise(herdtag.sweep([*overrides, "response.draw=best"])).iloc[0]
    drawn = herdtag.summarise(herdtag.sweep([*overrides, "response.draw=range(0,12)"]))
    widths = [
        row["true_breaches_per_cow_day_high"] - row["true_breaches_per_cow_day_low"]
        for row in (best, drawn.iloc[0])
    ]
    assert len(drawn) == 1
    assert widths[1] > 1.5 * widths[0]
    beside = plan_sweep([f"response=naive,{path}", "response.draw=0,1"], TASKS).points
    assert len({point.response.p_initial for point in beside}) == 3
    with pytest.raises(InputError, match="has draws 0 to 99"):
        herdtag.sweep([f"response={path}", "response.draw=100"])


def test_a_response_file_of_format_1_still_opens():
    path = Path(__file__).parents[2] / "formats/response-v1.yaml"
    best, drawn = (
        p.response for p in plan_sweep([f"response={path}", "response.draw=null,1"], TASKS).points
    )
    assert (best.label, len(best.draws)) == ("trial (simulated)", 100)
    assert f"p_initial: {best.p_initial}" in path.read_text()
    assert drawn.p_initial == best.draws[1][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p_chance": 1.0}, "p_chance=1.0 is not"),
        ({"p_detect": 0}, "p_detect=0 is not"),
        ({}, "0 real bursts"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        herdtag.fit(draw_log(0, cows=2, shams=1), **options)


def test_cows_that_all_heard_as_many_bursts_fix_animal_sd():
    fit = herdtag.fit(draw_log(14, sd=0.6, shams=0), p_chance=0.2)
    assert 0.2 < fit.animal_sd.low < 0.6 < fit.animal_sd.high < 1.2
    assert fit.draws[:, 3].max() < 1.5


def test_a_flat_fit_gives_its_height(fitted):
    log = draw_log(15, (0.3, 0.3, 40), cows=1, chance=0, shams=0)
    fit = herdtag.fit(log)
    exact = stats.binomtest(int(log["turned"].sum()), len(log)).proportion_ci(method="wilson")
    assert fit.p_constant[:3] == pytest.approx((log["turned"].mean(), *exact), abs=0.003)
    assert f"p_constant   {fit.p_constant.text()}" in fit.report()
    assert "p_constant" not in fitted.as_dict()


def test_a_tiny_log_gives_no_false_precision():
    fit = herdtag.fit(draw_log(16, cows=3, bursts=6))
    assert fit.report().count("not determined") == 6


def test_cues_that_do_no_better_than_chance_are_warned_of():
    log = draw_log(17, cows=8, bursts=100)
    for fit in (herdtag.fit(log.assign(sham=~log["sham"])), herdtag.fit(log, p_chance=0.7)):
        assert any("shows no response" in warning for warning in fit.warnings)


def test_p_detect_must_be_above_the_rate_of_chance_turns():
    log = draw_log(18, cows=8, bursts=100)
    with pytest.raises(InputError, match=r"p_detect=0.1 is too low: turns followed \d+% of"):
        herdtag.fit(log, p_detect=0.1)
    barely = log["turned"][log["sham"]].mean() + 0.001
    assert len(plot_fit(herdtag.fit(log, p_detect=barely)).axes) == 4


def test_the_labels_of_a_very_high_n_do_not_overlap():
    log = draw_log(19, cows=4, bursts=60)
    figure = plot_fit(herdtag.fit(log.assign(n=log["n"] + 100_000)))
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[-1].get_xticklabels()]
    assert all(left.x1 < right.x0 for left, right in itertools.pairwise(boxes))
