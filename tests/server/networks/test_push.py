import contextlib
import socket
from dataclasses import replace

import grpc
import pytest
from chirpstack_api import integration
from google.protobuf.json_format import MessageToDict
from herdtag_server.networks.push import ChirpStackQueue, TtsQueue, push_due
from herdtag_server.store import clock, downlinks

from tests.server.helpers import (
    FakeTag,
    assign,
    at,
    chirpstack_body,
    get,
    make_fence,
    report,
    send,
    ttn_body,
)
from tests.server.networks import mock_servers

EUI = "70b3d57ed0000001"


@pytest.fixture
def tts():
    with mock_servers.tts() as network:
        yield network


@pytest.fixture
def chirpstack():
    with mock_servers.chirpstack() as network:
        yield network


@pytest.fixture
def push(client, monkeypatch):
    """Push once, as if some seconds had passed."""

    def push(queue, after_s=0):
        monkeypatch.setattr(downlinks, "wall_ms", lambda: clock.wall_ms() + 1000 * after_s)
        with contextlib.closing(queue):
            return push_due(client.app.state.db, queue)

    return push


def assignment(client, tag="a"):
    return get(client, f"tags/{tag}")["assignment"]


def test_a_fence_assigned_before_a_restart_is_pushed_after_it(serve, tts):
    fake_tag = FakeTag(serve())
    fake_tag.report()
    send(fake_tag.client, "other", report(), application="herdtag-demo")
    fence = make_fence(fake_tag.client, tags=["a", "other"], corners=20)
    fake_tag.client = serve(tts=tts.settings)
    for _ in range(fence["fragments"]):
        device, port, payload = tts.queued.get(timeout=30)
        assert (device, port) == ("a", 15)
        fake_tag.receive(payload)
    fake_tag.report()
    client = serve()
    assert [assignment(client, tag)["status"] for tag in ("a", "other")] == ["acked", "queued"]


def test_a_lost_fence_is_pushed_again_once_its_windows_have_passed(client, tts, push):
    fake_tag, pushed = FakeTag(client), []
    fake_tag.report()
    assert make_fence(client, tags="a", corners=36)["fragments"] == 4
    for _ in range(20):
        push(TtsQueue(tts.settings))
        pushed.append(len(tts.drain()))
        fake_tag.report()
    assert pushed == [4, 0, 0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 2, *[0] * 7]
    assert assignment(client)["status"] == "held_back"


def test_refusals_are_shown_and_retried_ever_later(client, tts, push):
    for tag in "ab":
        send(client, tag, report())
    make_fence(client, tags="ab")
    tts.responses = [(406, {}), (503, {}), (503, {"X-Rate-Limit-Retry": "77"}), (404, {})]
    assert push(TtsQueue(tts.settings)) == 2
    assert "paused" in assignment(client, "b")["error"]
    assert [push(TtsQueue(tts.settings), after_s) for after_s in (100, 200)] == [4, 77]
    push(TtsQueue(tts.settings), 210)
    assert len(tts.responses) == 1
    push(TtsQueue(tts.settings), 400)  # a device that is gone holds up no other
    assert sorted(assignment(client, tag)["status"] for tag in "ab") == ["failing", "sent"]
    push(TtsQueue(tts.settings), 500)
    assert [assignment(client, tag)["sent"] for tag in "ab"] == [1, 1]


@pytest.mark.parametrize(
    ("kind", "mock_name"), [(TtsQueue, "tts"), (ChirpStackQueue, "chirpstack")]
)
def test_a_wrong_key_or_a_dead_network_is_shown(client, push, request, kind, mock_name):
    settings = request.getfixturevalue(mock_name).settings
    send(client, "ttn", report())
    body = chirpstack_body(EUI, report(), at(0), 1, name="chirpstack")
    client.post("/ingest/chirpstack?event=up", json=body)
    make_fence(client, tags=["ttn", "chirpstack"])
    push(kind(replace(settings, key="wrong")))
    assert any(word in assignment(client, kind.network)["error"] for word in ("403", "UNAUTH"))
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        push(kind(replace(settings, url=f"http://127.0.0.1:{closed_port.getsockname()[1]}")), 100)
    assert any(word in assignment(client, kind.network)["error"] for word in ("reach", "UNAVAIL"))


def test_chirpstack_is_given_the_rest_of_a_fence_that_it_took_part_of(client, chirpstack, push):
    client.post("/ingest/chirpstack?event=up", json=chirpstack_body(EUI, report(), at(0), 1))
    fence = make_fence(client, tags=[EUI], corners=30)
    chirpstack.responses = [None, grpc.StatusCode.UNAVAILABLE]
    for after_s in (0, 100, 200):
        push(ChirpStackQueue(chirpstack.settings), after_s)
    fake_tag, queued = FakeTag(client), chirpstack.drain()
    for device, port, payload in queued:
        assert (device, port) == (EUI, 15)
        fake_tag.receive(payload)
    assert (len(queued), fake_tag.fence.corners) == (fence["fragments"], fence["corners"])


def test_one_devices_429_does_not_pause_the_rest(client, tts, push):
    for tag in "ab":
        send(client, tag, report())
    make_fence(client, tags="ab")
    tts.responses = [(429, {"X-Rate-Limit-Retry": "77"})]
    pushed = []
    for after_s in (0, 76, 78):
        assert push(TtsQueue(tts.settings), after_s) < 1
        pushed.append([device for device, *_ in tts.drain()])
    assert pushed == [["b"], [], ["a"]]


def tts_drop(payload):
    ids = ttn_body("a", report(), at(0), 1)["end_device_ids"]
    error = {"name": "length", "message_format": "too {how}", "attributes": {"how": "long"}}
    failed = {"downlink": payload, "error": error}
    return "/ingest/ttn", {"end_device_ids": ids, "downlink_failed": failed}


def chirpstack_drop(_):
    event = integration.LogEvent(
        device_info={"dev_eui": EUI}, code="DOWNLINK_PAYLOAD_SIZE", description="too long"
    )
    return "/ingest/chirpstack?event=log", MessageToDict(event)


@pytest.mark.parametrize("make_drop", [tts_drop, chirpstack_drop])
def test_a_downlink_that_is_dropped_is_shown_and_not_resent_for_ever(client, make_drop):
    if make_drop is tts_drop:
        send(client, "a", report())
    else:
        body = chirpstack_body(EUI, report(), at(0), 1, name="a")
        client.post("/ingest/chirpstack?event=up", json=body)
    fence, statuses = make_fence(client, tags="a"), []
    while downlink := client.post("/api/tags/a/downlink").json()["downlink"]:
        route, body = make_drop(downlink)
        assert client.post(route, json=body).json() == {"outcome": "stored"}
        statuses.append(assignment(client)["status"])
    assert statuses == ["failing", "failing", "stopped"]
    assert "too long" in assignment(client)["error"]
    stopped, _ = get(client, "alerts", kind="downlink_failed")["items"]
    assert "not being sent again" in stopped["detail"]
    assign(client, fence, ["a"])
    assert assignment(client)["status"] == "queued"
