"""Which time an uplink is stored at, and whose clock each tag lives by."""

import datetime
import json

import pytest

from herdtag.tag.wire import FLAG_FENCE_ACK
from tests.server.helpers import at, chirpstack_body, get, iso, make_fence, report, send, ttn_body

DEMO = {"application": "herdtag-demo"}
YEAR_MINUTES = 365 * 24 * 60
WRONG_TIMES = {
    "an hour ahead": at(60),
    "a year ahead": at(YEAR_MINUTES),
    "1980": datetime.datetime(1980, 1, 6, tzinfo=datetime.UTC),
    "9999": datetime.datetime(9999, 12, 30, tzinfo=datetime.UTC),
}


def post(client, network, message, time, f_cnt):
    if network == "ttn":
        route, body = "ttn", ttn_body("a", message, time, f_cnt)
    else:
        route, body = (
            "chirpstack?event=up",
            chirpstack_body("0a" * 8, message, time, f_cnt, name="a"),
        )
    return client.post(f"/ingest/{route}", json=body).raise_for_status().json()["outcome"]


@pytest.mark.parametrize("network", ["ttn", "chirpstack"])
@pytest.mark.parametrize("wrong", WRONG_TIMES)
def test_an_implausible_time_is_replaced_by_the_arrival_and_flagged(client, clock, network, wrong):
    send(client, "out", report(state="escaped", event="breach"))
    post(client, network, report(cues=3), at(0), 1)
    clock.minutes = 2
    breach = report(cues=4, state="escaped", event="breach")
    assert post(client, network, breach, WRONG_TIMES[wrong], 2) == "stored"
    summary = get(client, "summary")
    assert (summary["now"], summary["states"], summary["silent"]) == (iso(2), {"escaped": 2}, 0)
    assert (summary["breaches"], summary["implausible_times"]) == (2, 1)

    clock.minutes = 17
    post(client, network, report(cues=5, event="returned"), at(17), 3)
    tag = get(client, "tags/a")
    assert (tag["state"], tag["cues_day"], tag["last_seen"]) == ("inside", 2, iso(17))
    track = [(f["time"], f["implausible_time"]) for f in get(client, "tags/a/track")["items"]]
    assert track == [(iso(0), False), (iso(2), True), (iso(17), False)]


@pytest.mark.parametrize("network", ["ttn", "chirpstack"])
def test_a_clock_that_is_seconds_fast_does_not_make_the_next_report_late(client, clock, network):
    post(client, network, report(), at(0.5), 1)
    clock.minutes = 0.1
    post(client, network, report(state="escaped"), at(0.1), 2)
    summary = get(client, "summary")
    assert (summary["states"], summary["implausible_times"]) == ({"escaped": 1}, 0)


def test_a_backlog_goes_by_when_the_network_server_heard_it(client, clock):
    send(client, "a", report(), 30)
    clock.minutes = 40
    old = ttn_body("a", report(state="escaped", event="breach"), at(40), 1)
    old["uplink_message"]["received_at"] = iso(10)
    client.post("/ingest/ttn", json=old)
    assert get(client, "tags/a")["state"] == "inside"
    (breach,) = get(client, "history", kind="breach")["items"]
    assert (breach["time"], breach["end"]) == (iso(10), iso(30))


def test_chirpstacks_own_time_is_preferred_to_a_gateways(client):
    body = chirpstack_body("0a" * 8, report(), WRONG_TIMES["1980"], 1, name="a")
    client.post("/ingest/chirpstack?event=up", json=body | {"rxInfo": [{"nsTime": iso(-200)}]})
    (fix,) = get(client, "tags/a/track")["items"]
    assert (fix["time"], fix["implausible_time"]) == (iso(-200), False)


def test_an_import_keeps_old_times_and_leaves_out_impossible_ones(client):
    times = (at(-YEAR_MINUTES), *WRONG_TIMES.values())
    lines = (json.dumps({"result": ttn_body("a", report(), t, n)}) for n, t in enumerate(times))
    imported = client.post("/api/imports/tts", content="\n".join(lines)).json()
    assert (imported["stored"], imported["no_time"]) == (1, 4)
    assert get(client, "tags/a")["last_seen"] == iso(-YEAR_MINUTES)


def test_the_demos_clock_is_for_its_own_tags(client):
    def silent():
        return [tag["id"] for tag in get(client, "tags", state="silent")["items"]]

    send(client, "real", report(cues=0))
    send(client, "real", report(cues=4, state="escaped", event="breach"), 1)
    send(client, "tag-01", report(), 0, **DEMO)
    send(client, "tag-02", report(event="breach"), 3000, **DEMO)
    assert silent() == ["tag-01"]
    summary = get(client, "summary")
    assert (summary["now"], summary["cues"], summary["breaches"]) == (iso(1), 4, 1)
    assert get(client, "demo/clock")["time"] == get(client, "tags/tag-01")["now"] == iso(3000)

    for time, expected in ((iso(3044), 1), (iso(3046), 2), ("9999-12-31T23:59:59-12:00", 2)):
        client.post("/api/demo/clock", json={"time": time}).raise_for_status()
        assert silent() == ["tag-01", "tag-02"][:expected]


def test_a_fence_is_dated_by_the_demos_clock_only_with_no_real_tag(client):
    send(client, "tag-01", report(), 3000, **DEMO)
    make_fence(client, "Demo")
    send(client, "real", report())
    make_fence(client, "Real")
    made = get(client, "history", kind="fence_created")["items"]
    assert {each["fence_name"]: each["time"] for each in made} == {
        "Demo": iso(3000),
        "Real": iso(0),
    }


def simulate(client, message, minutes):
    client.post("/ingest/ttn", json=ttn_body("a", message, at(minutes), 0) | {"simulated": True})


def test_a_tag_made_up_in_the_console_is_labelled_until_a_real_one_reports(client):
    simulate(client, report(cues=20, state="escaped", event="breach"), 0)
    assert [get(client, "tags/a")[key] for key in ("simulated", "state")] == [True, "escaped"]
    assert get(client, "summary")["simulated"]
    assert get(client, "events")["items"][0]["simulated"]
    send(client, "a", report(cues=27), 2)
    assert [get(client, "tags/a")[key] for key in ("simulated", "cues_day")] == [False, 0]


def test_an_uplink_made_up_in_the_console_does_not_act_on_a_real_cow(client, clock):
    send(client, "a", report(cues=10, state="escaped", event="breach"))
    make_fence(client, tags="a")
    clock.minutes = 1
    simulate(client, report(fence_id=1, flags=FLAG_FENCE_ACK), 1)
    tag = get(client, "tags/a")
    assert (tag["state"], tag["fence_acked"], tag["last_seen"]) == ("escaped", False, iso(0))
    send(client, "a", report(cues=25, state="escaped"), 2)
    assert [get(client, "tags/a")[key] for key in ("cues_day", "breaches_day")] == [15, 1]
    track = get(client, "tags/a/track")["items"]
    assert [fix["simulated"] for fix in track] == [False, True, False]


def test_a_slow_gateway_cannot_hide_a_breach(client, clock):
    post(client, "chirpstack", report(), at(0), 1)
    clock.minutes = 1
    breach = report(state="escaped", event="breach")
    assert post(client, "chirpstack", breach, at(-9), 2) == "stored"
    assert get(client, "tags/a")["state"] == "escaped"
    assert get(client, "summary")["implausible_times"] == 1


@pytest.mark.parametrize("wrong", [WRONG_TIMES["1980"], at(-9)])
def test_a_frame_with_a_wrong_time_is_still_stored_once(client, clock, wrong):
    post(client, "chirpstack", report(), at(0), 1)
    assert post(client, "chirpstack", report(state="escaped"), wrong, 2) == "stored"
    clock.minutes = 7
    assert post(client, "chirpstack", report(state="escaped"), wrong, 2) == "repeat"
