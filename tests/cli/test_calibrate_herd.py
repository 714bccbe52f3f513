import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from herdtag.cli import app
from tests.trial.test_herd import assert_recovered, simulate_tracks

pytestmark = pytest.mark.proof


def test_a_known_herd_is_recovered_from_fixes_ten_minutes_apart(tmp_path):
    fixes = simulate_tracks(600, 4, 7)
    fixes.loc[fixes["animal"] == "cow3", ["x", "y"]] *= 3  # would spoil the fit, as would day 7
    fixes.loc[fixes["time"] >= "2024-05-07 07:00Z", ["x", "y"]] *= 3
    fixes.to_csv(tmp_path / "cows.csv", index=False)
    options = "calibrate herd --end 2024-05-06 --hold-out 3 --utc-offset-h -7 --json --credit Ours"
    outcome = CliRunner().invoke(app, [*options.split(), "--out", *[str(tmp_path)] * 2])
    result = json.loads(outcome.stdout)
    assert_recovered(result["parameters"])
    fitted, held_out = (result["comparison"][f"all {who}"] for who in ("fitted", "held out"))
    assert fitted["daily_km"]["model"] == pytest.approx(fitted["daily_km"]["data"], rel=0.12)
    assert held_out["daily_km"]["data"] > 2 * held_out["daily_km"]["model"]
    assert Path(result["plot"]).read_bytes().startswith(b"\x89PNG")
    assert "# Data: Ours" in Path(result["preset"]).read_text()
    line = ["sim", "cows=1", "days=0.1", f"herd={result['preset']}", "--json"]
    assert CliRunner().invoke(app, line).exit_code == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--start May", "--start May is not a date"),
        ("--start 2025-01-01", "Choose --start and --end within"),
        ("--hold-out Daisy", "--hold-out Daisy matches no animals"),
        ("--utc-offset-h 60", "--utc-offset-h must be"),
    ],
)
def test_bad_choices_are_refused_by_their_flags(tmp_path, options, cause):
    simulate_tracks(3600, 2, 1).to_csv(path := tmp_path / "cows.csv", index=False)
    outcome = CliRunner().invoke(app, ["calibrate", "herd", str(path), *options.split()])
    assert outcome.exit_code == 2
    assert cause in outcome.stderr
