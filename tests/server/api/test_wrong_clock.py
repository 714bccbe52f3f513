"""The server's clock is a year ahead for a while, and is then put right."""

import pytest
from herdtag_server.store import downlinks, wrong_clock

from tests.server.helpers import (
    FakeTag,
    at,
    get,
    iso,
    make_fence,
    report,
    send,
    ttn_body,
    wait_until,
)

YEAR_MINUTES = 365 * 24 * 60


def deliver(fake_tag):
    while fake_tag.exchange():
        pass


def send_settings(client, warning_m):
    body = {"controller": f"warning_m: {warning_m}", "tags": ["a"]}
    client.post("/api/settings", json=body).raise_for_status()


def correct(client):
    wrong_clock.correct_future_times(client.app.state.db)


@pytest.mark.proof
@pytest.mark.parametrize("network_was_right", [True, False])
def test_the_next_fence_and_settings_are_taken_and_acknowledged(serve, clock, network_was_right):
    fake_tag = FakeTag(client := serve(downlinks_per_day=12))
    fake_tag.report()
    clock.minutes = YEAR_MINUTES
    fake_tag.minutes += 0 if network_was_right else YEAR_MINUTES
    make_fence(client, "North", tags="a")
    send_settings(client, 15)
    deliver(fake_tag)
    future_revision = fake_tag.assembler.revision

    clock.minutes = fake_tag.minutes = fake_tag.minutes % YEAR_MINUTES
    south = make_fence(client, "South", tags="a", corners=3)
    send_settings(client, 25)
    fake_tag.exchange()
    correct(client)
    deliver(fake_tag)
    # A released tag takes only a higher revision.
    assert fake_tag.assembler.revision > future_revision
    assert (len(fake_tag.fence.rings[0]), fake_tag.settings.changes["warning_cm"]) == (3, 2500)
    tag = get(client, "tags/a")
    assert (tag["held_fence"], tag["fence_acked"]) == (south["id"], True)
    assert (tag["settings"]["status"], tag["last_seen"]) == ("acked", iso(fake_tag.minutes))
    assert not get(client, "history", start=iso(fake_tag.minutes + 1))["items"]


def test_an_escape_and_a_fault_after_the_correction_are_seen(client, clock):
    clock.minutes = YEAR_MINUTES
    send(client, "a", report(), 0)
    clock.minutes = 0
    send(client, "a", report(storage_fault=True), 15)
    send(client, "a", report(state="escaped", event="breach"), 20)
    correct(client)
    tag = get(client, "tags/a")
    assert (tag["state"], tag["storage_fault"], tag["breaches_day"]) == ("escaped", True, 1)
    times = [fix["time"] for fix in get(client, "tags/a/track")["items"]]
    assert times == [iso(0), iso(15), iso(20)]


def test_pushes_of_that_time_hold_nothing_back(serve, clock):
    send(client := serve(downlinks_per_day=1), "a", report())
    db, clock.minutes = client.app.state.db, YEAR_MINUTES
    make_fence(client, tags="a")
    (batch,) = downlinks.list_due(db, "ttn")
    downlinks.record_sent(db, batch, len(batch.payloads))
    make_fence(client, "South", tags="a")
    clock.minutes = 15
    (batch,) = downlinks.list_due(db, "ttn")
    clock.minutes = YEAR_MINUTES
    downlinks.record_failure(db, batch, "Refused.", wait_s=2)
    clock.minutes = 15
    assert [each.revision for each in downlinks.list_due(db, "ttn")] == [batch.revision]


@pytest.mark.proof
@pytest.mark.parametrize("network_is_right", [True, False])
@pytest.mark.parametrize("behind_minutes", [2 * 24 * 60, YEAR_MINUTES])
def test_a_clock_that_is_now_behind_changes_no_stored_time(
    client, clock, network_is_right, behind_minutes
):
    stored = range(-4 * 24 * 60, 1, 18 * 60)
    for minutes in stored:
        send(client, "a", report(), minutes)
    clock.minutes = -behind_minutes
    body = ttn_body("a", report(), at(15 if network_is_right else clock.minutes), 0)
    client.post("/ingest/ttn", json=body).raise_for_status()
    correct(client)
    times = {fix["time"] for fix in get(client, "tags/a/track")["items"]}
    assert times >= set(map(iso, stored))


@pytest.mark.proof
def test_a_running_server_corrects_the_times_unasked(client, clock):
    clock.minutes = YEAR_MINUTES
    send(client, "a", report(), 0)
    clock.minutes = 0
    send(client, "a", report(state="warning"), 15)
    wait_until(lambda: get(client, "tags/a")["state"] == "warning")
