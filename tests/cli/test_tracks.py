import json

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


def test_an_ambiguous_date_writes_nothing_until_it_is_settled(invoke, tmp_path):
    ended = invoke("")
    assert (ended.exit_code, ended.stdout) == (2, "")
    assert "log.csv: row 2" in ended.stderr
    assert not (tmp_path / "o").exists()
    assert "kept 3 of 4 rows" in invoke("--month-first").stdout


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
