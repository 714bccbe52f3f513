import json
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from herdtag.cli import app
from tests.trial.test_gps import station_errors, stationary_log, write_log


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_command_writes_a_file_that_sim_takes():
    line = (
        f"calibrate gps {write_log(station_errors())} --select '*open' --credit 'By us.' --out fit"
    )
    result = json.loads(CliRunner().invoke(app, shlex.split(f"{line} --json")).stdout)
    assert result["fitted"] == pytest.approx({"sigma_m": 2, "tail": 0}, abs=0.05)
    assert (result["assumed"], result["dropped"]) == ({"tau_s": 60}, {"not selected": 3000})
    assert Path(result["plot"]).read_bytes().startswith(b"\x89PNG")
    text = Path(result["preset"]).read_text()
    assert "# By us." in text
    assert "Assumed, not measured: tau_s" in text

    printed = CliRunner().invoke(app, shlex.split(line)).stdout
    assert "Used 3,000 of 6,000 rows" in printed
    assert printed.endswith("herdtag sim gps=fit/gps-2.yaml\n")
    assert CliRunner().invoke(app, "sim --cows 1 --days 0.1 gps=fit/gps-2.yaml").exit_code == 0


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda rows: rows[:39], "", "39 usable row"),
        (lambda rows: rows.assign(dE=0, dN=0), "", "static hold"),
        (lambda rows: rows.assign(dE=500), "", "did not move"),
        (lambda rows: rows, "--select field", "Choose from: 1-open, 2-open"),
        (lambda rows: rows.drop(columns="station"), "--select A", "--column station=NAME"),
        (lambda rows: rows.drop(columns="dN"), "", "[dx, dy] or [error] or [latitude"),
        (lambda rows: rows, "log.csv", "cannot be pooled"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(change, options, cause):
    write_log(stationary_log(1, 100))
    line = f"calibrate gps {write_log(change(station_errors()), 'bad.csv')} {options} --out fit"
    outcome = CliRunner().invoke(app, line)
    assert (outcome.exit_code, outcome.stdout, Path("fit").exists()) == (2, "", False)
    assert "bad.csv" in outcome.stderr
    assert cause in outcome.stderr
