"""Notifications, through Apprise to a receiver on loopback."""

import re

import pytest
from herdtag_server.networks import notify

from herdtag.errors import InputError
from tests.server.helpers import get, report, send, wait_until
from tests.server.networks import mock_servers

BREACH = report(state="escaped", event="breach")


@pytest.fixture
def receiver(monkeypatch):
    for name, seconds in (("POLL_S", 0.01), ("QUIET_S", 0), ("FIRST_RETRY_S", 0.01)):
        monkeypatch.setattr(notify, name, seconds)
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.request_rate_per_sec", 0)
    with mock_servers.json_receiver() as found:
        yield found


def next_message(receiver):
    return receiver.queued.get(timeout=60)


def test_a_herd_that_breaks_out_is_one_message_and_is_not_told_twice(serve, receiver, monkeypatch):
    client = serve(notify=(receiver.settings,))
    with monkeypatch.context() as patch:
        for name in ("QUIET_S", "MAX_HOLD_S"):
            patch.setattr(notify, name, 3600)
        for number in range(30):
            send(client, f"cow-{number}", BREACH, f_cnt=1)
        client = serve(notify=(receiver.settings,))  # stopped while it held them
    message = next_message(receiver)
    assert (message["title"], message["type"]) == ("herdtag: Escaped: 30 animals", "warning")
    assert all(f"cow-{number}" in message["message"] for number in range(30))

    client = serve(notify=(receiver.settings,))
    send(client, "cow-0", BREACH, f_cnt=1)  # the network delivers it again
    send(client, "cow-1", report(state="escaped"), 1)
    send(client, "cow-2", report(event="returned"), 2)
    assert next_message(receiver)["title"] == "herdtag: Returned: 1 animal"


def test_a_refused_message_is_retried_across_a_restart(serve, receiver):
    receiver.responses = [500] * 100_000
    send(serve(notify=(receiver.settings,)), "a", BREACH)
    wait_until(lambda: len(receiver.responses) < 99_999)
    serve()
    receiver.responses.clear()
    serve(notify=(receiver.settings,))
    assert next_message(receiver)["title"] == "herdtag: Escaped: 1 animal"
    serve()
    assert receiver.drain() == []


def test_a_receiver_that_hangs_delays_neither_ingest_nor_another(serve, receiver):
    with mock_servers.json_receiver() as hanging:
        hanging.is_open.clear()
        client = serve(notify=(hanging.settings, receiver.settings))
        for tag in "ab":
            assert send(client, tag, BREACH) == "stored"
            assert f": {tag}." in next_message(receiver)["message"]
        assert hanging.drain() == []
        hanging.is_open.set()
        assert ": a" in next_message(hanging)["message"]
        serve()


def test_old_events_are_recorded_but_not_notified(serve, receiver):
    send(serve(), "before-it-was-set", BREACH)
    client = serve(notify=(receiver.settings,))
    send(client, "last-week", report(event="returned"), -7 * 24 * 60)
    send(client, "tag-01", BREACH, application="herdtag-demo")
    message = next_message(receiver)
    assert message["title"].startswith("herdtag (simulated): Escaped: 1 animal")
    assert "before" not in message["message"]
    assert len(get(client, "history", kind="returned")["items"]) == 1


def test_an_old_escape_that_still_goes_on_is_notified(serve, receiver):
    client = serve(notify=(receiver.settings,))
    send(client, "b", BREACH, -25 * 60)
    send(client, "b", report(state="escaped"), 0)
    wait_until(lambda: re.search("Escaped, at .*: b", next_message(receiver)["message"]))
    assert len(get(client, "history", tag="b", kind="breach")["items"]) == 1


def test_a_silence_is_notified_with_no_page_open(serve, receiver, clock):
    send(serve(notify=(receiver.settings,)), "a", report())
    clock.minutes = 46
    assert next_message(receiver)["title"] == "herdtag: Fell silent: 1 animal"


def test_a_wrong_address_is_refused_without_showing_it(serve):
    with pytest.raises(InputError, match="Address 1 of HERDTAG_NOTIFY") as refusal:
        serve(notify=("nonsense://user:secret@",))
    assert "secret" not in str(refusal.value)


@pytest.mark.proof
def test_a_storage_fault_is_told_once_and_so_is_its_end(serve, receiver):
    client = serve(notify=(receiver.settings,))
    send(client, "a", report(storage_fault=True), 15)
    message = next_message(receiver)
    assert (message["title"], message["type"]) == ("herdtag: Storage fault: 1 animal", "warning")
    assert "not hold the cow" in message["message"]
    for minutes in (30, 0):
        send(client, "a", report(storage_fault=True), minutes)
    send(client, "a", report(), 45)
    assert next_message(receiver)["title"] == "herdtag: Storage works again: 1 animal"
