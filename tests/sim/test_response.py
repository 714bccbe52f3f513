"""Every shape of response in the engine, against the curves worked out from its log."""

import json
import math

import numpy as np
import pytest

import herdtag
from herdtag.errors import InputError
from herdtag.preset_files import write_preset
from herdtag.sim import Herd, Response, Scenario, SimResult, recovery, run, streams
from herdtag.sim.caption import caption
from herdtag.sim.response import FORMAT_VERSION
from herdtag.sim.running import finish
from herdtag.tag.energy import PowerModel
from herdtag.tasks.fence import compare_responses, plan_one_herd

DAY_S = 86_400
STEEP = {"p_initial": 0.95, "p_asymptote": 0.05, "tau_bursts": 3.0}


def counts_at_cues(times_s, response):
    """Sum what is left of each earlier burst, with no running total."""

    def left(then_s, now_s):
        nights = math.floor(now_s / DAY_S) - math.floor(then_s / DAY_S)
        decay = math.exp((then_s - now_s) / 3600 / response.recovery_h)
        return decay * (1 - response.overnight_recovery) ** nights

    return [
        response.bursts_heard * left(-DAY_S, now_s) + sum(left(t, now_s) for t in times_s[:index])
        for index, now_s in enumerate(times_s)
    ]


def scenario_with(response, **others):
    return Scenario(**{"cows": 8, "days": 3, "pull": 0.4, "response": response, **others})


@pytest.mark.parametrize(
    "keys",
    [
        {"overnight_recovery": 1},
        {"recovery_h": 2},
        {"recovery_h": 30, "overnight_recovery": 0.6, "bursts_heard": 20},
    ],
)
@pytest.mark.parametrize("own", [None, lambda m: 0.9 / (1 + m / 3)])
def test_each_answer_follows_the_bursts_that_have_not_worn_off(keys, own):
    response = Response(**STEEP, **keys)
    herd = Herd(scenario_with(response), curve=own, record=["events"])
    before = herd.cows.copy()
    events = finish(herd).events
    assert (events["event"] == "cue").sum() > 200
    for animal, rows in events.groupby("animal"):
        cues = rows[rows["event"] == "cue"]
        counts = counts_at_cues(cues["time_s"].tolist(), response)
        chances = [own(m) if own else 0.05 + 0.9 * math.exp(-m / 3) for m in counts]
        luck = np.array([streams.uniform(before[animal]["response_stream"]) for _ in counts])
        answered = cues["time_s"].isin(rows["time_s"][rows["event"] == "responded"])
        assert answered.tolist() == (luck < chances).tolist()
        assert (np.diff(cues["bursts_heard"], prepend=response.bursts_heard - 1) == 1).all()


@pytest.mark.parametrize("tau", [1, 4, 300])
@pytest.mark.parametrize("gain", [0, 0.95])
def test_the_chance_is_true_between_whole_bursts(tau, gain):
    response = Response(p_initial=0.9, tau_bursts=tau, learning_gain=gain, recovery_h=5)
    herd = Herd(scenario_with(response))
    counts = np.geomspace(1e-3, 900, 5000)
    found = recovery.look_up(herd.p_by_bursts(), herd.chances.p_by_fraction, counts)
    np.testing.assert_allclose(found, response(counts), atol=0.002)


def test_slicing_changes_no_recovery():
    scenario = scenario_with(Response(**STEEP, recovery_h=9, overnight_recovery=0.5))
    sliced = Herd(scenario)
    for until_s in (1000.5, DAY_S, DAY_S + 1, 2.7 * DAY_S, 3 * DAY_S):
        sliced.advance(until_s)
    assert SimResult(sliced).outcomes == pytest.approx(
        finish(Herd(scenario)).outcomes, rel=0, abs=0, nan_ok=True
    )


def test_a_function_of_whole_bursts_is_refused_only_where_bursts_are_fractions():
    def listed(n):
        return [0.9, 0.5, 0.1][min(n, 2)]

    assert finish(Herd(scenario_with(Response(overnight_recovery=1)), curve=listed)).totals["cues"]
    with pytest.raises(InputError, match="fails on a fraction of a burst"):
        Herd(scenario_with(Response(recovery_h=3)), curve=listed)


def test_the_new_presets_follow_their_formulas_and_are_called_invented():
    n = np.arange(200)
    learning, recovering = Response.preset("learning"), Response.preset("recovery")
    np.testing.assert_allclose(learning(n), 0.15 + 0.95 * (1 - np.exp(-n / 8)) * np.exp(-n / 60))
    np.testing.assert_allclose(recovering(n), 0.15 + 0.65 * np.exp(-n / 4))
    assert (recovering.overnight_recovery, recovering.recovery_h) == (1, math.inf)
    for name in ("learning", "recovery"):
        setups = plan_one_herd(f"response={name}").setups
        assert caption(setups).endswith(f"Invented response curve: {name}.")
    assert list(compare_responses(["cows=1", "days=0.01"])) == ["none", "naive", "trained"]


def test_a_curve_with_its_peak_ahead_has_not_settled():
    result = run(5, 0.001, "learning")  # which ends where it begins
    peak = Response.preset("learning")(np.arange(100)).max()
    assert result.outcomes["p_fall_to_come"] == pytest.approx(0.15 - peak, abs=0.005)
    assert "has not settled" in result.warnings[0]
    rising = run(5, 0.001, Response(p_initial=0.1, p_asymptote=0.6))
    assert "has not settled at the end of the run, with up to 0.50" in rising.warnings[0]


def test_cows_that_recover_each_night_end_on_their_last_days_count_and_have_settled():
    result = run(20, 2, "recovery", record="events")
    cues = result.events.query(f"event == 'cue' and time_s >= {DAY_S}")
    today = np.bincount(cues["animal"], minlength=20)
    assert result.outcomes["p_final"] == pytest.approx(np.mean(0.15 + 0.65 * np.exp(-today / 4)))
    assert (result.outcomes["p_fall_to_come"], result.warnings) == (0, [])


def test_the_fall_to_come_with_slow_recovery_is_what_a_longer_run_finds():
    response = Response(p_initial=0.5, p_asymptote=0.3, tau_bursts=150, recovery_h=120)
    power = PowerModel(replace_after_s=0)
    short, long = (run(60, days, response, pull=0.4, power=power).outcomes for days in (4, 30))
    assert short["p_final"] - long["p_final"] > 0.03
    assert short["p_final"] - short["p_fall_to_come"] == pytest.approx(long["p_final"], abs=0.015)
    assert abs(long["p_fall_to_come"]) < 0.002


@pytest.mark.filterwarnings("ignore::herdtag.errors.HerdtagWarning")
def test_the_new_keys_are_swept_and_saved(tmp_path):
    rows = [[0.5, 0.1, 9, 0, 0, 8, math.inf, 0]]
    path = write_preset(tmp_path / "fit.yaml", {"draws": rows}, "", FORMAT_VERSION)
    lists = "response.table_n=[0,20] response.table_p=[0.9,0.8],[0.1,0] response.recovery_h=never,6"
    dataset = herdtag.sweep(f"response={path} cows=4 pull=0.5 {lists}")
    herdtag.study.results.save(dataset, tmp_path / "results.nc")
    loaded = herdtag.load(tmp_path)
    assert loaded["response.recovery_h"].values.tolist() == [math.inf, 6]
    assert loaded["p_final"].sel({"response.table_p": "[0.9,0.8]"}).min() >= 0.8
    assert loaded["p_final"].sel({"response.table_p": "[0.1,0]"}).max() <= 0.1
    config = json.loads(loaded.attrs["config"], parse_constant=pytest.fail)["response"]
    assert (config["recovery_h"], config["draws"][0][6]) == (["never", 6], "never")


@pytest.mark.parametrize(("group", "version"), [("response", 3), ("gps", 2)])
def test_only_a_response_file_has_a_second_version(tmp_path, group, version):
    path = write_preset(tmp_path / "later.yaml", {}, "", version)
    with pytest.raises(InputError, match=f"reads up to {version - 1}"):
        plan_one_herd(f"{group}={path}")
