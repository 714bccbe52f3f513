import json
import shlex

import pytest
from typer.testing import CliRunner

from herdtag.cli import app


def invoke(line):
    outcome = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.stderr
    return outcome


@pytest.mark.proof
def test_simulate_fit_and_sim_from_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulated = invoke("trial simulate cows=20 days=6 --out trial.csv --json")
    assert "battery ends before a 6-day trial" in simulated.stderr
    fit = json.loads(invoke("fit trial.csv --out fit --json").stdout)
    for name in ("p_initial", "p_asymptote", "tau_bursts", "p_chance"):
        assert fit[name]["low"] < fit[name]["estimate"] < fit[name]["high"]
    assert (fit["habituates"], fit["animals"], fit["warnings"]) == (True, 20, [])
    assert "response model = trial (simulated)" in invoke(f"sim response={fit['response']}").stdout
    assert CliRunner().invoke(app, "trial simulate --out trial.csv").exit_code == 2


@pytest.mark.proof
def test_a_plan(tmp_path):
    line = "trial plan cows=3,30 days=6 controller.sham_fraction=0.3 seed=1,2,3 --width 0.3"
    plan = json.loads(invoke(f"{line} --jobs 1 --out {tmp_path} --json").stdout)
    small, large = plan["designs"]
    assert small["p_initial_width"] > 2 * large["p_initial_width"]
    assert (large["power"], large["smallest"], small["enough"]) == (1, True, False)
    assert 0 < large["extra_escapes"] < large["escapes"]
    assert "battery ends" in plan["warnings"][0]
    assert "cows=30." in invoke(f"{line} --out {tmp_path}").stdout


def test_a_plan_that_falls_short_says_what_would_do(tmp_path):
    line = "trial plan cows=4,8 days=2 controller.sham_fraction=0,0.3 seed=1 --jobs 1"
    line += f" --out {tmp_path}"
    herd_size = json.loads(invoke(f"{line} --against flat --json").stdout)["herd_size"]
    assert herd_size["cows"] > 8
    assert herd_size["design"] == {"controller.sham_fraction": 0.3}
    text = invoke(f"{line} --against flat").stdout
    assert "More cows cannot help: with no shams" in text
    assert f"plan again with cows={herd_size['cows']} controller.sham_fraction=0.3" in text
    assert "--against flat" in CliRunner().invoke(app, line).stderr  # those runs are not reused


@pytest.mark.parametrize(
    ("response", "keys", "p_at_10"),
    [
        ("response=learning", {"shape": "learning", "learning_gain": 0.95}, 0.7238),
        ("response=recovery", {"shape": "recovery", "overnight_recovery": 1}, 0.2034),
        (
            "response.table_n=[0,20] response.table_p=[0.6,0.2]",
            {"shape": "smooth", "tau_bursts": None, "table_p": [0.6, 0.2]},
            0.4,
        ),
    ],
)
def test_a_simulated_trial_describes_its_true_curve(tmp_path, response, keys, p_at_10):
    line = f"trial simulate cows=2 days=1 {response} --out {tmp_path}"
    summary = json.loads(invoke(f"{line}/a --json").stdout)
    assert {name: summary[name] for name in keys} == keys
    assert {"n": 10, "p": p_at_10} in summary["curve"]
    assert f"{p_at_10:.2f} at 10" in invoke(f"{line}/b").stdout
