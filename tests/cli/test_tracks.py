"""The commands that only read and draw a file: `tracks` and `fence show`."""

import json
import subprocess
import sys

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from herdtag.cli import app
from herdtag.plots import plot_real_tracks
from herdtag.readers.tracks import read_tracks

mpl.use("Agg")

LOG = """Kuh,time,lat,lon
=a,01/02/2024 10:00,43.280,-117.18
=a,01/02/2024 10:05,43.281,-117.18
=a,01/02/2024 10:10,0,0
b,01/02/2024 10:15,43.280,-117.18
"""
CORNERS = "paddock,x,y\nA,0,0\nA,9,0\nA,0,9\nB,0,0\nB,9,0\nB,0,9\n"


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text(LOG)
    return lambda options: CliRunner().invoke(app, f"tracks log.csv --out o {options}")


def test_json_and_the_saved_table(invoke, tmp_path):
    options = "--column animal=Kuh --day-first --timezone America/Boise --save --json"
    facts = json.loads(invoke(options).stdout)
    assert (facts["animals"], facts["fixes"], facts["dropped"]) == (2, 3, {"position 0,0": 1})
    assert facts["start"] == "2024-02-01T17:00:00+00:00"
    assert facts["end"] == "2024-02-01T17:15:00+00:00"
    assert facts["by_animal"]["=a"]["median_step_m"] == pytest.approx(111.1, abs=0.1)
    assert (tmp_path / facts["plot"]).read_bytes().startswith(b"\x89PNG")
    assert list(pd.read_csv(facts["table"])["animal"]) == ["'=a", "'=a", "b"]


def test_an_ambiguous_date_writes_nothing_until_it_is_resolved(invoke, tmp_path):
    ended = invoke("")
    assert (ended.exit_code, ended.stdout) == (2, "")
    assert "log.csv: row 2" in ended.stderr
    assert not (tmp_path / "o").exists()
    assert "kept 3 of 4 rows" in invoke("--month-first").stdout


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "Or give --day-first or --month-first."),
        ("--max-speed 0", "--max-speed must be above 0"),
        ("--timezone oslo", "--timezone oslo is unknown. Did you mean Europe/Oslo?"),
        ("--column cwo=Kuh", "--column has no role 'cwo'"),
    ],
)
def test_errors_name_flags(invoke, options, words):
    assert words in invoke(options).stderr


def test_notices_name_flags_in_text_and_in_json(invoke):
    ended = invoke("--day-first --json")
    for notices in (ended.stderr, " ".join(json.loads(ended.stdout)["notices"])):
        assert "give --column animal=NAME." in notices
        assert "give --timezone." in notices


@pytest.mark.parametrize(("trip_m", "panels"), [(0, 2), (1_500, 3)])
def test_only_a_long_trip_gets_a_close_up(trip_m, panels):
    x_m = 100 + np.cumsum([5.0] * 90 + [trip_m] * 10)
    tracks = read_tracks(pd.DataFrame({"time_s": np.arange(100) * 60, "x": x_m, "y": 100}))
    figure = plot_real_tracks(tracks)
    assert len(figure.axes) == panels
    assert list(figure.axes[0].lines[0].get_xdata()) == list(x_m)
    own, ax = plt.subplots()
    assert plot_real_tracks(tracks, ax) is own
    plt.close("all")


@pytest.mark.parametrize("command", ["tracks gone.csv", "fence show gone.kml"])
def test_bad_input_is_refused_before_the_plotting_libraries_load(tmp_path, command):
    script = (
        "import sys; from herdtag.cli import app; assert app(standalone_mode=False) == 2;"
        "assert not {'matplotlib', 'numba', 'scipy'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script, *command.split()], check=True, cwd=tmp_path)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (CORNERS, "", "[0] A, [1] B. Choose with --name or --index."),
        (CORNERS, "--name A --crs EPSG:0", "For plain metres, give --crs local."),
        (CORNERS.replace(",x,", ",Ost,"), "", "as in --column x=NAME."),
    ],
)
def test_errors_of_fence_show_name_flags(tmp_path, monkeypatch, text, options, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "farm.csv").write_text(text)
    ended = CliRunner().invoke(app, f"fence show farm.csv {options}")
    assert ended.exit_code == 2
    assert words in ended.stderr
