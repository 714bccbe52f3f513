import json
import shlex
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from herdtag.cli import app
from herdtag.social.health import HealthModel
from herdtag.social.health.evaluation import SCENARIOS
from herdtag.social.health.scoring import NO_POSITION, TOO_FEW
from herdtag.tasks.health_simulation import simulate_reports

pytestmark = pytest.mark.proof

mpl.use("Agg")

TINY = "cows=6 days=0.3 health.first_onset_h=0"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke(line, code=0):
    outcome = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert outcome.exit_code == code, outcome.stderr
    return outcome


def write_standing_herd(name, hours_by_cow):
    rows = [
        (cow, pd.Timestamp("2025-06-01") + pd.Timedelta(hours=hour, minutes=minute), 100 + x_m, 100)
        for x_m, (cow, hours) in enumerate(hours_by_cow.items())
        for hour in hours
        for minute in np.arange(0, 60, 5)
    ]
    pd.DataFrame(rows, columns=["animal", "time", "x", "y"]).to_csv(name, index=False)


def test_score_accounts_for_the_time_that_it_could_not_score():
    write_standing_herd("t.csv", {**dict.fromkeys("abc", range(8)), "d": [0, 7]})
    outcome = invoke("health score t.csv --json")
    result = json.loads(outcome.stdout)
    assert "no diagnosis" in result["caveat"]
    assert "Give four days" in outcome.stderr
    assert (result["alerts"], result["raised"], result["sensors"]) == (0, [], [])
    hours = {reason: 24 * days for reason, days in result["unscored_cow_days"].items()}
    assert 24 * result["scored_cow_days"] + sum(hours.values()) == pytest.approx(32, abs=0.4)
    assert hours[NO_POSITION] == pytest.approx(6, abs=0.4)
    assert 3 * 4 < hours[TOO_FEW] <= 3 * 6  # cow d counts for a while after her last fix
    assert pd.read_csv(result["table"]).empty


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score three.csv", "3 animals"),
        ("score apart.csv", "overlap in time"),
        ("score apart.csv --readings other.csv", "same names"),
        ("score apart.csv --readings later.csv", "never overlap"),
        ("score apart.csv --readings three.csv", "--readings-column"),
        ("score apart.csv --model three.csv", "three.csv: this is no whole health model"),
        ("score apart.csv --ignore socail", "Did you mean social"),
        ("score", "Give tracks, --readings"),
        ("score --readings other.csv", "These readings hold 1 animal"),
        ("score --readings daily.csv", "24 h apart"),
        ("score --readings daily.csv --column x=y", "--readings-column"),
        ("backtest apart.csv", "out together for three days"),
        ("backtest apart.csv --cases 0", "--cases 0"),
        ("backtest apart.csv --start 2030-01-01", "No fix falls between --start"),
        ("train --tracks apart.csv --jobs 1", "0 cow-days with a baseline"),
        ("train --start 2025-01-01", "days of --tracks"),
        ("eval --seeds 0", "--seeds 0"),
        ("eval --first-seed -1", "--first-seed -1 is not"),
        ("eval --model a.json health.model=b.json", "--model and health.model"),
        ("eval seed=3", "--first-seed"),
        ("eval cows=10,20", "herdtag sweep"),
        ("eval --all herd=subtle", "--all sets herd"),
        ("train cows=10", "cows does not apply"),
        ("train herd=range", "Only a social herd"),
        ("train --out taken.json", "would be overwritten"),
    ],
)
def test_bad_input_exits_2_and_leaves_nothing(line, message):
    write_standing_herd("three.csv", {cow: [0] for cow in "abc"})
    write_standing_herd("apart.csv", {"a": [0], "b": [0], "c": [5], "d": [5]})
    Path("other.csv").write_text("animal,time,temperature\nz,2025-06-01 00:00,38\n")
    Path("later.csv").write_text("animal,time,temperature\na,2026-06-01 00:00,38\n")
    daily = (f"{cow},2025-06-0{day} 06:00,38\n" for cow in "abcd" for day in (1, 2, 3))
    Path("daily.csv").write_text("animal,time,temperature\n" + "".join(daily))
    Path("taken.json").touch()
    outcome = invoke(f"health {line}", code=2)
    assert message in outcome.stderr
    assert (outcome.stdout, Path("outputs").exists()) == ("", False)


def test_keys_lists_the_health_tasks():
    keys = json.loads(invoke("keys --json").stdout)
    assert (keys["health.ignore"]["default"], keys["social.radius_m"]["default"]) == ("nothing", 15)
    assert keys["cows"]["default"] == 20
    assert json.loads(invoke("keys --task health --json").stdout)["cows"]["default"] == 60


def test_score_finds_a_simulated_case_in_files():
    fixes, readings, cases = simulate_reports("cows=12 days=1.5 health.first_onset_h=6 seed=3")
    for name, table in {"t.csv": fixes, "h.csv": readings}.items():
        table.assign(animal="=" + table["animal"]).to_csv(name, index=False)
    result = json.loads(invoke("health score t.csv --readings h.csv --json").stdout)
    (case,) = cases.itertuples()
    alert = next(each for each in result["raised"] if each["level"] == "alert")
    assert (alert["animal"], result["alerts"]) == (f"={case.animal}", 1)
    assert pd.Timedelta(0) < pd.Timestamp(alert["time"]) - case.time < pd.Timedelta(hours=6)
    assert alert["reasons"]
    assert pd.read_csv(result["table"])["animal"][0].startswith("'=")


def test_eval_gives_every_scenario_and_the_targets():
    HealthModel.load().save("a model, moved.json")
    line = f"health eval {TINY} --all --seeds 1 --jobs 1 --model 'a model, moved.json'"
    result = json.loads(invoke(f"{line} --json").stdout)
    assert (result["simulated"], list(result["scenarios"])) == (True, list(SCENARIOS))
    assert result["targets"]["lame_median_min"]["limit"] == 240
    assert result["scenarios"]["flat batteries"]["ill_median_min"]["estimate"] is None
    assert "at most 0.005" in invoke(line).stdout


def test_a_sweep_writes_its_own_report_and_is_redrawn():
    printed = invoke(f"sweep task=health {TINY} seed=1,2 --jobs 1 --out o").stdout
    assert "false alerts" in printed
    assert "Illness alerts in simulated herds" in Path("o/report.html").read_text()
    (plot,) = json.loads(invoke("plot o --json").stdout)["plots"]
    assert Path(plot).read_bytes() == Path("o/detection.png").read_bytes()


def test_train_passes_on_the_herd_and_writes_a_model_that_loads(monkeypatch):
    def train(base, herds, jobs, on_step):
        assert (base.pull, base.herd.clique_size, base.seed, herds, jobs) == (0.1, 6, 2, 8, 1)
        return HealthModel.load()

    monkeypatch.setattr("herdtag.social.health.training.train_network", train)
    result = json.loads(invoke("health train pull=0.1 seed=2 --herds 8 --jobs 1 --json").stdout)
    model = HealthModel.load(result["model"])
    assert (model.digest, model.training["overrides"]) == (result["digest"], "pull=0.1 seed=2")
