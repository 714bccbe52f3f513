"""The command from start to end: no server, a restart, a second run and bad input."""

import json
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing
from datetime import datetime

import httpx
import pytest
import shapely
from typer.testing import CliRunner

from herdtag.cli import app
from herdtag.demo import client
from herdtag.demo.ground import Ground
from herdtag.errors import InputError
from tests.demo.field import ask, grazing, items, redraw
from tests.server.running import running_server

pytestmark = pytest.mark.proof

SOUTH_M = shapely.box(-200, -200, 200, -20)


def run(url, *words):
    return CliRunner().invoke(app, ["demo", "--server", url, "--speed", "0", "--wait", "0", *words])


@pytest.fixture
def no_server():
    with socket.socket() as ours:  # bound but not listening, so connections are refused
        ours.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{ours.getsockname()[1]}"


def test_no_server_is_said_plainly(no_server):
    ended = run(no_server, "--json")
    assert (ended.exit_code, ended.stdout) == (2, "")
    assert f"No server answers at {no_server}" in ended.stderr
    assert "herdtag-server" in ended.stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--speed -1", "--speed -1"),
        ("--lat 89", "--lat 89"),
        ("--lon nan", "--lon nan"),
        ("--drop 30", "from 0 to 1"),
        ("--heartbeat 0", "--heartbeat 0"),
        ("--response trianed", "trained"),
        ("--server localhost:1", "like http://"),
    ],
)
def test_bad_input(no_server, words, said):
    ended = run(no_server, *words.split())
    assert (ended.exit_code, ended.stdout) == (2, "")
    assert said in ended.stderr


def test_a_token(tmp_path, monkeypatch):
    monkeypatch.setenv("HERDTAG_TOKEN", "right")
    with running_server(tmp_path / "demo.db", token="right") as url:
        assert "1 of 1" in run(url, "--cows", "1", "--duration", "2").stdout
        for token in (None, "wrong"):
            refused = pytest.raises(InputError, match="HERDTAG_TOKEN")
            with closing(client.Client(url, token)) as stranger, refused:
                stranger.connect(0)


def test_a_second_run_follows_the_first(url):
    with grazing(url, cows=2) as first:
        first.advance(300)
    second = json.loads(run(url, "--cows", "2", "--duration", "300", "--json").stdout)
    assert datetime.fromisoformat(second["start"]) > first.sent[-1].time
    track = items(url, "/api/tags/tag-01/track")
    assert [fix["fence_id"] > 0 for fix in track] == [False, False, True, True] * 2
    assert [fence["tags_acked"] for fence in items(url, "/api/fences")] == [2]


def test_a_redrawn_pasture_is_kept_and_a_new_centre_moves_it(url):
    def held_m(lat, lon):
        (fence,) = items(url, "/api/fences")
        return Ground.about(lat, lon).from_geojson(fence["geometry"])

    with grazing(url, cows=1), grazing(url, cows=1, lat=38.4501) as demo:
        assert demo.pasture.outcome == "moved"
    assert held_m(38.4501, -96.55).bounds == pytest.approx((-200, -200, 200, 200), abs=0.1)

    redraw(url, demo, SOUTH_M)
    with grazing(url, cows=20, lat=38.4501) as demo:
        assert shapely.contains_xy(SOUTH_M, demo.herd.positions_m()).all()
    assert held_m(38.4501, -96.55).hausdorff_distance(SOUTH_M) < 0.1

    with grazing(url, cows=1, lat=38.452):
        assert held_m(38.452, -96.55).bounds == pytest.approx((-200, -90, 200, 90), abs=0.1)

    redraw(url, demo, shapely.box(2000, 0, 2400, 180))
    with grazing(url, cows=1, lat=38.452) as demo:
        assert demo.pasture.outcome == "kept as redrawn"

    with grazing(url, cows=1, lat=-33.0, lon=150.0):
        assert held_m(-33, 150).bounds == pytest.approx((-200, -90, 200, 90), abs=0.1)


@pytest.mark.parametrize("database", ["demo.db", "new.db"])
def test_a_restart_loses_nothing(tmp_path, monkeypatch, database):
    waiting = threading.Event()
    monkeypatch.setattr(client, "say", lambda *_: waiting.set())
    first = running_server(tmp_path / "demo.db")
    url = first.__enter__()
    with grazing(url, cows=2, heartbeat_s=20, gps={"outlier_fraction": 0}) as demo:
        demo.advance(10)
        before = len(demo.sent)
        first.__exit__(None, None, None)
        time.sleep(1)  # revisions count seconds, and no real server restarts within one
        going = threading.Thread(target=demo.advance, args=(60,))
        going.start()
        assert waiting.wait(60)
        with running_server(tmp_path / database, port=httpx.URL(url).port):
            going.join()
            assert [tag["fence_acked"] for tag in items(url, "/api/tags")] == [True, True]
            stored = len(ask(url, "/api/exports/tracks.csv").splitlines()) - 1
    assert stored == len(demo.sent) - (before if database == "new.db" else 0)


def test_ctrl_c_ends_with_a_tally(url):
    command = [sys.executable, "-m", "herdtag", "demo", "--server", url, "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as demo:
        assert any("Ctrl-C" in line for line in demo.stderr)
        demo.send_signal(signal.SIGINT)
        printed, said = demo.communicate()
    assert (demo.returncode, json.loads(printed)["tags"], said) == (0, 10, "")
