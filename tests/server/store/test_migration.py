"""Version 1 databases whose wrong times have since become the past."""

import contextlib
import shutil
import sqlite3

import pytest
from herdtag_server.store.clock import to_ms

from tests.server.helpers import at, get, iso, report
from tests.server.store.test_database import FORMATS

YEAR_MINUTES = 365 * 24 * 60
BREACH = {"state": "escaped", "event": "breach"}


@pytest.fixture
def upgrade(serve, tmp_path):
    """Add a tag with these (f_cnt, minutes, fields) to the sample, in order of arrival."""

    def upgrade(arrivals, network="ttn"):
        path = shutil.copy(FORMATS / "database-v1.sqlite", tmp_path / "old.db")
        with contextlib.closing(sqlite3.connect(path)) as old, old:
            old.execute(
                "INSERT INTO tags (number, id, network, application, device, seen_ms) "
                "VALUES (99, 'new', ?, 'farm', 'new', 0)",
                (network,),
            )
            for f_cnt, minutes, fields in arrivals:
                sent, time_ms = report(**fields), to_ms(at(minutes))
                uplink = old.execute(
                    "INSERT INTO uplinks (tag, time_ms, session, f_cnt, port, payload) "
                    "VALUES (99, ?, 's', ?, ?, ?)",
                    (time_ms, f_cnt, sent.port, sent.encode()),
                ).lastrowid
                old.execute(
                    "INSERT INTO reports VALUES (99, ?, ?, 38, -96, ?, ?, ?, 0, 200, ?, 0, 0, 0)",
                    (time_ms, uplink, sent.battery_percent, sent.state, sent.event, sent.cues),
                )
        client = serve(path)
        return get(client, "tags/new"), get(client, "tags/new/track", limit=1000)["items"]

    return upgrade


@pytest.mark.parametrize("ahead_minutes", [60, 24 * 60, YEAR_MINUTES])
def test_a_time_that_was_ahead_is_found_by_its_frame_count(upgrade, clock, ahead_minutes):
    arrivals = [(n, 15 * n + ahead_minutes * (n == 2), {"cues": n}) for n in range(12)]
    clock.minutes = ahead_minutes + 200
    tag, track = upgrade([*arrivals, (12, 180, BREACH | {"cues": 12, "battery_percent": 5})])
    assert (tag["state"], tag["last_seen"], tag["low_battery"]) == ("escaped", iso(180), True)
    assert [place for place, fix in enumerate(track) if fix["implausible_time"]] == [2]


def test_a_backlog_that_bore_its_time_of_delivery_is_put_in_order(upgrade):
    tag, track = upgrade([(9, -80, {}), (11, -20, {"event": "returned"}), (10, -15, BREACH)])
    assert [fix["state"] for fix in track] == ["inside", "escaped", tag["state"]]
    assert tag["state"] == "inside"


def test_a_gateway_that_was_stuck_in_the_past_keeps_its_spacing(upgrade):
    stuck = [(n, 15 * n - 7 * YEAR_MINUTES, {"cues": n}) for n in range(1, 200)]
    tag, track = upgrade([(0, -3000, {}), *stuck], "chirpstack")
    assert len({fix["time"] for fix in track}) == 200
    assert (tag["silent"], tag["cues_hour"] <= 4) == (False, True)


def test_imports_and_counts_that_start_again_are_left_alone(upgrade):
    times = [-60, -45, -9000, -8985, -30, -15]
    _, track = upgrade(zip((500, 501, 20, 21, 0, 1), times, [{}] * 6, strict=True))
    assert [fix["time"] for fix in track] == [iso(minutes) for minutes in sorted(times)]
