import json
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from herdtag.cli import app

EXAMPLES = Path(__file__).parents[2] / "examples"
COWS, FENCE = "examples/collars.csv", "fence.file=examples/collars_fence.csv"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path)


def replay(line):
    return CliRunner().invoke(app, ["replay", *line.split()])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (FENCE, "No tracks are given"),
        (COWS, "Give fence.file"),
        (f"empty {FENCE}", "no file in it"),
        (f"{COWS} fence.file=examples/paddock.geojson", "give their code with --crs"),
        (f"{COWS} {FENCE} controler=standard", "Did you mean controller?"),
        (f"{COWS} {FENCE} response=trained", "recorded cows cannot respond"),
        (f"{COWS} {FENCE} herd.walk_s=60,120", "a replay takes one"),
        (f"{COWS} {FENCE} --out {COWS}", "a file is in the way"),
    ],
)
def test_bad_input_is_refused_with_its_cause(line, cause):
    outcome = replay(line)
    assert outcome.exit_code == 2
    assert cause in outcome.stderr
    assert not Path("outputs").exists()


@pytest.mark.proof
def test_the_example_gives_tables_and_a_map_that_agree():
    outcome = replay(f"{COWS} {FENCE} controller=standard,predictive seed=1 --json")
    result = json.loads(outcome.stdout)
    assert result["herd_is_fitted"]
    assert "cannot respond" in result["bias"]
    assert Path(result["files"]["map"]).read_bytes().startswith(b"\x89PNG")
    standard, predictive = result["summary"]
    assert standard["true_breaches_per_cow_day"] == predictive["true_breaches_per_cow_day"]
    assert len(pd.read_csv(result["files"]["animals"])) == 2 * 12

    times = pd.read_csv(COWS, parse_dates=["time"]).groupby("animal")["time"]
    cow_days = (times.max() - times.min()).sum() / pd.Timedelta(days=1)
    assert standard["cow_days"] == pytest.approx(cow_days, rel=0.01)
    cues = pd.read_csv(result["files"]["events"]).query("event == 'cue'").groupby("setting").size()
    rates = [row["cues_per_cow_day"] for row in result["summary"]]
    assert (cues / standard["cow_days"]).tolist() == pytest.approx(rates)


@pytest.mark.proof
def test_many_settings_are_all_printed_within_a_terminal():
    outcome = replay(f"{COWS} {FENCE} controller.warning_m=5,10,15,20 herd=range seed=1 --out o")
    assert all(f"controller.warning_m={m}" in outcome.stdout for m in (5, 10, 15, 20))
    assert max(map(len, outcome.stdout.splitlines())) <= 100
    assert "Recorded cows cannot respond" in outcome.stdout
