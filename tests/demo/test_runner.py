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
from herdtag.demo.options import parse_options
from herdtag.demo.pasture import LocalFrame
from herdtag.errors import InputError
from tests.demo.helpers import call_api, list_items, open_demo, redraw
from tests.server.running import running_server

pytestmark = pytest.mark.proof

TOKEN = "9c41e07ab35df862d0a7"
SOUTH_M = shapely.box(-200, -200, 200, -20)


def run(url, *args):
    return CliRunner().invoke(app, ["demo", "--server", url, "--speed", "0", "--wait", "0", *args])


@pytest.fixture
def no_server():
    with socket.socket() as ours:  # bound but not listening, so connections are refused
        ours.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{ours.getsockname()[1]}"


def test_no_server_is_said_plainly(no_server):
    result = run(no_server, "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"No server answers at {no_server}" in result.stderr
    assert "herdtag-server" in result.stderr
    assert "give its address with --server." in result.stderr


def test_python_errors_name_the_keyword():
    with pytest.raises(InputError, match=r"^drop_fraction=30 is not valid"):
        parse_options(lat=0, lon=0, drop_fraction=30)


@pytest.mark.parametrize(
    ("args", "stderr"),
    [
        ("--speed -1", "--speed -1"),
        ("--lat 89", "--lat 89"),
        ("--lon nan", "--lon nan"),
        ("--drop 30", "--drop 30 is not valid: give a share from 0 to 1"),
        ("--drop 0.3 radio.loss_fraction=0.1", "--drop and radio.loss_fraction= both"),
        ("--drop 0 radio.loss_fraction=0.1", "--drop and radio.loss_fraction= both"),
        ("radio.spreading_factor=11", "too large"),
        ("radio.payload_bytes=4", "real frames of 11 bytes"),
        ("--heartbeat 0", "--heartbeat 0"),
        ("--response trianed", "trained"),
        ("--server localhost:1", "--server localhost:1 is not valid: give an address like http://"),
        ("--head-start -1", "--head-start -1"),
        ("--wait -1", "--wait -1"),
        ("--duration 5 days=1", "--duration and days="),
    ],
)
def test_bad_input(no_server, args, stderr):
    result = run(no_server, *args.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert stderr in result.stderr


def test_a_token(tmp_path, monkeypatch):
    monkeypatch.setenv("HERDTAG_TOKEN", TOKEN)
    with running_server(tmp_path / "demo.db", token=TOKEN) as url:
        assert "1 of 1" in run(url, "--cows", "1", "--duration", "2").stdout
        for token in (None, "wrong"):
            refused = pytest.raises(InputError, match="HERDTAG_TOKEN")
            with closing(client.Client(url, token)) as unauthorised, refused:
                unauthorised.connect(0)


def test_a_second_run_follows_the_first(url):
    with open_demo(url, cows=2) as first:
        first.advance(300)
    second = json.loads(run(url, "--cows", "2", "--duration", "300", "--json").stdout)
    assert datetime.fromisoformat(second["start"]) > first.sent[-1].time
    track = list_items(url, "/api/tags/tag-01/track")
    assert [fix["fence_id"] > 0 for fix in track] == [False, False, True, True] * 2
    assert [fence["tags_acked"] for fence in list_items(url, "/api/fences")] == [2]


def test_a_redrawn_pasture_is_kept_and_a_new_centre_moves_it(url):
    def held_m(lat, lon):
        (fence,) = list_items(url, "/api/fences")
        return LocalFrame.centred_at(lat, lon).from_geojson(fence["geometry"])

    with open_demo(url, cows=1), open_demo(url, cows=1, lat=38.4501) as demo:
        assert demo.pasture.outcome == "moved"
    assert held_m(38.4501, -96.55).bounds == pytest.approx((-200, -200, 200, 200), abs=0.1)

    redraw(url, demo, SOUTH_M)
    with open_demo(url, cows=20, lat=38.4501) as demo:
        assert shapely.contains_xy(SOUTH_M, demo.herd.positions_m()).all()
    assert held_m(38.4501, -96.55).hausdorff_distance(SOUTH_M) < 0.1

    with open_demo(url, cows=1, lat=38.452):
        assert held_m(38.452, -96.55).bounds == pytest.approx((-200, -90, 200, 90), abs=0.1)

    redraw(url, demo, shapely.box(2000, 0, 2400, 180))
    with open_demo(url, cows=1, lat=38.452) as demo:
        assert demo.pasture.outcome == "kept as redrawn"

    with open_demo(url, cows=1, lat=-33.0, lon=150.0):
        assert held_m(-33, 150).bounds == pytest.approx((-200, -90, 200, 90), abs=0.1)


@pytest.mark.parametrize("database", ["demo.db", "new.db"])
def test_a_restart_loses_nothing(tmp_path, monkeypatch, database):
    waiting = threading.Event()
    monkeypatch.setattr(client, "print_notice", lambda *_: waiting.set())
    first = running_server(tmp_path / "demo.db")
    url = first.__enter__()
    with open_demo(url, cows=2, heartbeat_s=20, gps={"outlier_fraction": 0}) as demo:
        demo.advance(10)
        before = len(demo.sent)
        first.__exit__(None, None, None)
        time.sleep(1)  # revisions count seconds, and no real server restarts within one
        thread = threading.Thread(target=demo.advance, args=(60,))
        thread.start()
        assert waiting.wait(60)
        with running_server(tmp_path / database, port=httpx.URL(url).port):
            thread.join()
            assert [tag["fence_acked"] for tag in list_items(url, "/api/tags")] == [True, True]
            stored = len(call_api(url, "/api/exports/tracks.csv").splitlines()) - 1
    assert stored == len(demo.sent) - (before if database == "new.db" else 0)


def test_ctrl_c_ends_with_a_tally(url):
    command = [sys.executable, "-m", "herdtag", "demo", "--server", url, "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as demo:
        assert any("Ctrl-C" in line for line in demo.stderr)
        demo.send_signal(signal.SIGINT)
        printed, stderr = demo.communicate()
    assert (demo.returncode, json.loads(printed)["tags"], stderr) == (0, 10, "")
