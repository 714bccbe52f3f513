"""`kill -9` under load. A power cut is not tried: for that, see `synchronous` in test_database."""

import contextlib
import csv
import http.client
import json
import random
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.server.helpers import at, report, ttn_body
from tests.server.running import server_process

pytestmark = pytest.mark.proof

KILLS = 20
TAGS = 16


class BusyTag:
    """Reports as fast as it is answered, each time with one more cue."""

    def __init__(self, name):
        self.name, self.acknowledged = name, 0

    def send_next(self, connection):
        frame = self.acknowledged + 1
        body = ttn_body(self.name, report(cues=frame), at(frame / 600 - 60), frame)
        connection.request("POST", "/ingest/ttn", json.dumps(body).encode())
        reply = connection.getresponse()
        outcome = json.loads(reply.read()).get("outcome")
        assert (reply.status, outcome) in {(200, "stored"), (200, "repeat")}
        self.acknowledged = frame

    def send_until_cut_off(self, url, under_way):
        with connect(url) as connection:
            self.send_next(connection)  # the frame that the last kill left in doubt
            under_way.wait()
            with contextlib.suppress(OSError, http.client.HTTPException):
                while True:
                    self.send_next(connection)


def connect(url):
    return contextlib.closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=60))


def kill_under_load(path, herd, after_s):
    under_way = threading.Barrier(len(herd) + 1, timeout=60)
    with ThreadPoolExecutor(len(herd)) as pool, server_process(path) as (process, url):
        loads = [pool.submit(tag.send_until_cut_off, url, under_way) for tag in herd]
        under_way.wait()
        time.sleep(after_s)
        is_under_load = not any(load.done() for load in loads)
        process.kill()
    for load in loads:
        load.result()
    assert is_under_load


@contextlib.contextmanager
def copy_of(path, folder):
    """Opening the file itself would replay its log, which is for the next server to do."""
    for suffix in ("", "-wal"):
        shutil.copy(f"{path}{suffix}", folder / f"copy.db{suffix}")
    with contextlib.closing(sqlite3.connect(folder / "copy.db")) as connection:
        yield connection


def test_no_acknowledged_uplink_is_lost(tmp_path):
    path, rng = tmp_path / "herd.db", random.Random(1)
    herd = [BusyTag(f"tag-{number}") for number in range(TAGS)]
    for _ in range(KILLS):
        kill_under_load(path, herd, after_s=rng.uniform(0.05, 1.0))
        with copy_of(path, tmp_path) as copy:
            assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            stored = copy.execute("SELECT tags.id, f_cnt FROM uplinks JOIN tags ON tag = number")
            acknowledged = {(t.name, f + 1) for t in herd for f in range(t.acknowledged)}
            assert not acknowledged - set(stored)

    with server_process(path) as (_, url), connect(url) as connection:
        for tag in herd:
            tag.send_next(connection)
        tracks = httpx.get(f"{url}/api/exports/tracks.csv", timeout=60).text
        tags = httpx.get(f"{url}/api/tags").json()["items"]
    # Each is there once, and no kill left one half counted.
    animals = [row["animal"] for row in csv.DictReader(tracks.splitlines())]
    assert {t.name: animals.count(t.name) for t in herd} == {t.name: t.acknowledged for t in herd}
    assert {t["id"]: t["cues_day"] for t in tags} == {t.name: t.acknowledged - 1 for t in herd}
    print(f"{len(animals):,} uplinks outlasted {KILLS} kills")
