import json
import math
import random
import sqlite3

import numpy as np
import pytest
from herdtag_server.store import uplinks

from herdtag.tag.wire import FLAG_FENCE_ACK, Health
from tests.server.helpers import at, chirpstack_body, get, iso, report, send, ttn_body

EUI = "70b3d57ed0000001"


def test_a_report_becomes_a_tag(client):
    sent = report(lat=-33.9, lon=-70.6, battery_percent=81, fence_id=7, flags=FLAG_FENCE_ACK)
    assert send(client, "a", sent, f_cnt=0) == "stored"
    (tag,) = get(client, "tags")["items"]
    assert (tag["id"], tag["battery"], tag["fence_id"], tag["fence_acked"]) == ("a", 81, 7, True)
    assert (tag["lat"], tag["lon"]) == pytest.approx((-33.9, -70.6), abs=2e-5)
    assert tag["last_seen"] == iso(0)


def test_a_repeat_is_stored_once_even_if_it_bears_a_later_time(client):
    outcomes = [send(client, "a", report(), minutes, f_cnt=5) for minutes in (0, 0, 0.8, 72)]
    assert outcomes == ["stored", "repeat", "repeat", "repeat"]
    assert len(get(client, "tags/a/track")["items"]) == 1


def test_a_rejoin_or_a_resting_cow_is_no_repeat(client):
    assert send(client, "a", report(), 0, f_cnt=0) == "stored"
    assert send(client, "a", report(), 1, f_cnt=0, session="bmV3") == "stored"
    assert send(client, "a", report(), 2, f_cnt=1, session="bmV3") == "stored"
    assert [send(client, "b", report(), m, f_cnt=0, session="") for m in (0, 15)] == ["stored"] * 2


def test_a_late_report_joins_the_track_but_does_not_move_the_cow(client):
    send(client, "a", report(lat=10, battery_percent=50), 60)
    send(client, "a", report(lat=20, battery_percent=60, state="escaped"), 0)
    tag = get(client, "tags/a")
    assert (round(tag["lat"]), tag["battery"], tag["state"]) == (10, 50, "inside")
    assert [round(fix["lat"]) for fix in get(client, "tags/a/track")["items"]] == [20, 10]


def test_no_fix_keeps_the_last_position(client):
    send(client, "a", report(lat=None, lon=None), 30)
    assert get(client, "tags/a")["lat"] is None
    for minutes, lat in ((20, 20), (10, 10)):
        send(client, "a", report(lat=lat), minutes)
    send(client, "a", report(lat=None, lon=None), 40)
    assert round(get(client, "tags/a")["lat"]) == 20


@pytest.mark.parametrize("seed", range(3))
def test_counts_survive_loss_disorder_and_wrapping(client, seed):
    rng = random.Random(seed)
    cues, turns, history = 250, 254, []
    for step in range(60):
        bursts = rng.randrange(8)
        cues, turns = cues + bursts, turns + rng.randint(0, bursts)
        event = rng.choice(["routine", "routine", "breach"])
        history.append((15 * step, cues, turns, event))
    received = [history[0], *rng.sample(history[1:-1], 40), history[-1]]
    for minutes, cues, turns, event in rng.sample(received, len(received)):
        send(client, "a", report(cues=cues, turns=turns, event=event), minutes)

    true = (
        history[-1][1] - history[0][1],
        history[-1][2] - history[0][2],
        sum(event == "breach" for *_, event in received),
    )
    summary, tag = get(client, "summary"), get(client, "tags/a")
    assert (summary["cues"], summary["turns"], summary["breaches"]) == true
    assert (tag["cues_day"], tag["turns_day"], tag["breaches_day"]) == true
    assert sum(event["cues"] for event in get(client, "events")["items"]) == true[0]
    start = history[-1][0] - 60
    before, after = (
        max(r for r in received if r[0] <= start),
        min(r for r in received if r[0] > start),
    )
    is_spread = after[0] - before[0] > 60
    cues_then = (
        np.interp(start, *zip(before[:2], after[:2], strict=True)) if is_spread else before[1]
    )
    assert tag["cues_hour"] == math.ceil(history[-1][1] - cues_then)


@pytest.mark.parametrize(("fence_id", "cues", "counted"), [(0, 0, 0), (1, 2, 2)])
def test_a_wiped_tag_shows_no_phantom_cues(client, fence_id, cues, counted):
    send(client, "a", report(cues=37, turns=20), 0)
    send(client, "a", report(cues=cues, fence_id=fence_id), 5)
    assert get(client, "summary")["cues"] == counted


def test_the_dose_ages_out(client):
    for minutes, cues in ((0, 0), (10, 9), (80, 9)):
        send(client, "a", report(cues=cues), minutes)
    assert [get(client, "tags/a")[key] for key in ("cues_hour", "cues_day")] == [0, 9]
    send(client, "a", report(cues=9), 24 * 60 + 11)
    assert get(client, "tags/a")["cues_day"] == 0


def test_one_device_id_in_two_applications_is_two_tags(client):
    for application in ("north", "south", "north"):
        send(client, "a", report(), application=application)
    assert [tag["id"] for tag in get(client, "tags")["items"]] == ["a", "a@south"]


@pytest.mark.parametrize("filtered", ["application_ids", "device_id"])
def test_a_known_tag_is_known_by_part_of_its_ids(client, filtered):
    send(client, "a", report())
    body = ttn_body("a", report(), at(1), 2)
    del body["end_device_ids"][filtered]
    client.post("/ingest/ttn", json=body)
    assert [tag["id"] for tag in get(client, "tags")["items"]] == ["a"]


def test_a_tag_first_heard_by_its_eui_learns_its_device_id(client):
    body = ttn_body("a", report(), at(0), 1)
    del body["end_device_ids"]["device_id"]
    client.post("/ingest/ttn", json=body)
    assert send(client, "a", report(), 1, f_cnt=2) == "stored"
    (tag,) = get(client, "tags")["items"]
    assert len(get(client, f"tags/{tag['id']}/track")["items"]) == 2
    with client.app.state.db.reading() as connection:
        assert connection.exec_driver_sql("SELECT application, device FROM tags").all() == [
            ("farm", "a")
        ]


def test_what_cannot_be_decoded_is_kept_and_shown(client):
    assert send(client, "a", (11, b"\x01\x02")) == "undecoded"
    assert send(client, "a", (99, bytes(11))) == "undecoded"
    assert send(client, "a", (None, b"")) == "stored"
    bad_base64 = ttn_body("a", report(), at(0), 1)
    bad_base64["uplink_message"]["frm_payload"] = "not base64!"
    assert client.post("/ingest/ttn", json=bad_base64).json() == {"outcome": "undecoded"}
    kept = get(client, "undecoded")["items"][::-1]
    assert (kept[0]["tag"], kept[0]["payload"]) == ("a", "0102")
    for uplink, expected in zip(kept, ("11 bytes", "Port 99", "base64"), strict=True):
        assert expected in uplink["fault"]
    assert get(client, "tags/a")["lat"] is None


def test_other_kinds_are_acknowledged_and_ignored(client):
    body = ttn_body("a", report(), at(0), 1)
    body["uplink_normalized"] = body.pop("uplink_message")
    assert client.post("/ingest/ttn", json=body).json() == {"outcome": "ignored"}
    for event in ("join", "ack", "txack", "log", "status", "location", "integration"):
        body = chirpstack_body(EUI, report(), at(0), 1)
        assert client.post(f"/ingest/chirpstack?event={event}", json=body).status_code == 200
    assert get(client, "tags")["items"] == []


def test_chirpstack_knows_a_tag_by_its_eui(client):
    def post(eui, f_cnt, **options):
        body = chirpstack_body(eui, report(), at(f_cnt), f_cnt, **options)
        return client.post("/ingest/chirpstack?event=up", json=body).json()["outcome"]

    assert [post(EUI, 0, name="Daisy/2") for _ in range(2)] == ["stored", "repeat"]
    assert post(EUI, 0, name="Renamed", dev_addr="00000002") == "stored"
    post("00000000000000aa", 1, name="Daisy/2")
    ids = [tag["id"] for tag in get(client, "tags")["items"]]
    assert ids == ["Daisy_2", "Daisy_2@00000000000000aa"]
    assert len(get(client, "tags/Daisy_2/track")["items"]) == 2


def test_a_webhook_aimed_at_the_wrong_route_is_told_so(client):
    reply = client.post("/ingest/ttn", json=chirpstack_body(EUI, report(), at(0), 1))
    assert "/ingest/chirpstack" in reply.json()["detail"]
    for query in ("", "?event=up"):
        body = ttn_body("a", report(), at(0), 1)
        assert client.post(f"/ingest/chirpstack{query}", json=body).status_code == 422


def test_health_is_stored(client):
    send(client, "a", Health(sequence=1, period_min=60, activity_mg=42, mean_temperature_c=38.61))
    (summary,) = get(client, "tags/a/health")["items"]
    assert (summary["activity_mg"], summary["mean_temperature_c"]) == (42, 38.61)
    assert summary["rumination_min"] is None


@pytest.mark.parametrize("route", ["ttn", "chirpstack?event=up"])
def test_a_malformed_body_is_refused_and_stores_nothing(client, route):
    for content in (
        *(b"", b"{", b"[]", b"null", b"\xff\xfe", b"[" * 100_000),
        b'{"uplink_message": {"f_cnt": 1e30}, "deviceInfo": {}, "fCnt": -1}',
        b'{"received_at": "soon", "time": "soon"}',
        b'{"end_device_ids": {"device_id": "\\ud800"}, "deviceInfo": {"devEui": "\\ud800"}}',
    ):
        assert client.post(f"/ingest/{route}", content=content).status_code == 422
    assert get(client, "summary")["tags"] == 0


def test_an_uplink_that_cannot_be_written_is_not_acknowledged(client, monkeypatch):
    def disk_full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(uplinks, "add_report", disk_full)
        reply = client.post("/ingest/ttn", json=ttn_body("a", report(), at(0), 1))
    assert reply.status_code == 503
    assert get(client, "tags")["items"] == []
    assert send(client, "a", report(), f_cnt=1) == "stored"


@pytest.mark.realdata
def test_real_webhooks_are_all_acknowledged(client, real_data):
    paths = [path for path in (real_data / "tts").iterdir() if "storage" not in path.name]
    replies = {p.stem: client.post("/ingest/ttn", content=p.read_bytes()) for p in paths}
    assert {reply.status_code for reply in replies.values()} == {200}
    uplinks_ = [p.stem for p in paths if "uplink_message" in json.loads(p.read_text())]
    assert len(uplinks_) == get(client, "summary")["undecoded"] == 4  # none is a herdtag's
