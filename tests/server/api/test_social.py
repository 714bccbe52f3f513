"""Herds, their graphs and their alerts, through the API."""

import math

import pytest
from herdtag_server.social import commands, monitors
from herdtag_server.store import uplinks

from herdtag.social import GraphSettings
from herdtag.tag.wire import FLAG_STALE_FIX
from tests.server.cliques import (
    at_m,
    dropped_and_trucked_uplinks,
    grouped_fixes,
    illness_uplinks,
    summary,
    uplink,
)
from tests.server.helpers import at, get, iso, make_fence, report, ttn_body, wait_until

SIX = "abcdef"
DEMO = {"application": "herdtag-demo"}


def store(client, sent):
    uplinks.add_uplinks(client.app.state.db, sent)


def graph(client, herd="unfenced", **params):
    found = get(client, f"herds/{herd}/graph", wait_s=50, **params)
    assert found["catching_up"] is None
    return found


def weights(client, herd="unfenced"):
    ties = graph(client, herd, min_weight=0)["ties"]
    return {tie["a"] + tie["b"]: tie["weight"] for tie in ties}


def herds(client):
    return {herd["id"]: herd["cows"] for herd in get(client, "herds")["items"]}


@pytest.fixture
def replays(monkeypatch):
    """Lists the herd of each replay."""
    made, replay_class = [], monitors.HerdReplay

    def note(db, herd):
        made.append(herd.id)
        return replay_class(db, herd)

    monkeypatch.setattr(monitors, "HerdReplay", note)
    return made


def test_the_graph_finds_two_threes(client):
    store(client, grouped_fixes(SIX, range(0, 30, 5)))
    found = graph(client)
    assert weights(client) == dict.fromkeys(["ab", "ac", "bc", "de", "df", "ef"], 1)
    totals = {"ties": 6, "density": 0.4, "communities": 2, "mean_strength": 2}
    assert totals.items() <= found["totals"].items()
    assert {(cow["level"], cow["community_size"]) for cow in found["cows"]} == {("normal", 3)}
    assert "simulated cows" in found["caveat"]


def test_before_the_first_tick_there_is_an_empty_graph(client):
    assert herds(client) == {}
    store(client, [uplink(tag, 1, summary(1, 1, None, period_min=0)) for tag in ("a", "unplaced")])
    store(client, [uplink("a", 0, at_m(0))])
    assert (graph(client)["time"], graph(client)["cows"]) == (None, [])
    assert get(client, "herds/unfenced/alerts")["alerts"] == []
    assert get(client, "tags/a/social")["cow"] is None
    for path in ("herds/fence-1/graph", "tags/unplaced/social", "tags/nobody/social"):
        assert client.get(f"/api/{path}").status_code == 404


@pytest.mark.proof
def test_only_what_is_new_is_played(serve, replays):
    client = serve()
    sent = sorted(illness_uplinks(SIX, range(0, 90, 5), 40), key=lambda each: each.time_ms)
    store(client, sent[:60])
    for start in range(60, len(sent), 36):
        graph(client)
        store(client, sent[start : start + 36])
    live = graph(client, min_weight=0)
    assert replays == ["unfenced"]
    assert graph(serve(), min_weight=0) == live  # after a restart


def test_a_backlog_behind_the_last_tick_is_played_in(client, replays):
    store(client, grouped_fixes("ab", range(30, 60, 5)))
    assert weights(client) == {"ab": 1}
    store(client, [uplink("a", m, at_m(0)) for m in range(0, 30, 5)])
    store(client, [uplink("b", m, at_m(500)) for m in range(0, 30, 5)])
    assert 0.3 < weights(client)["ab"] < 0.5
    assert len(replays) == 2


@pytest.mark.proof
def test_a_long_history_is_not_played_again_at_once(client, replays, monkeypatch):
    monkeypatch.setattr(monitors, "_CHEAP_REPLAY_ROWS", 1)
    store(client, grouped_fixes("ab", range(30, 60, 5)))
    before = graph(client)["time"]
    store(client, grouped_fixes("abc", [0, 60, 65]))
    assert graph(client)["time"] > before
    assert len(replays) == 1


def test_a_stale_fix_is_no_position(client):
    store(client, grouped_fixes("ab", range(0, 20, 5)) + grouped_fixes("a", range(20, 60, 5)))
    store(client, [uplink("b", m, at_m(500, flags=FLAG_STALE_FIX)) for m in range(20, 60, 5)])
    assert weights(client) == {"ab": 1}
    a, b = graph(client)["cows"]
    assert b["placed"] < a["placed"]


@pytest.mark.proof
def test_the_reporting_interval_comes_from_the_reports(client):
    store(client, grouped_fixes("ab", range(0, 60, 15)))
    assert graph(client)["totals"]["report_interval_s"] == 900
    store(client, grouped_fixes("ab", range(60, 130, 5)))
    assert graph(client)["totals"]["report_interval_s"] == 300


@pytest.mark.proof
def test_the_three_numbers_can_be_set(serve):
    client = serve(social=GraphSettings(radius_m=200, tick_s=600, half_life_s=60))
    store(client, grouped_fixes(SIX, range(0, 30, 5)))
    assert graph(client)["totals"]["density"] == 1


def test_a_herd_is_one_fence_in_one_place(client):
    minutes = range(0, 20, 5)
    store(
        client,
        grouped_fixes("abc", minutes) + grouped_fixes("de", minutes) + grouped_fixes("f", [-2000]),
    )
    store(client, grouped_fixes("gh", minutes, lat=-41) + grouped_fixes("x", [9000], **DEMO))
    make_fence(client, tags="de")
    assert herds(client) == {"unfenced": 3, "fence-1": 2, "unfenced-7": 2, "unfenced-9": 1}
    assert weights(client, "fence-1") == {"de": 1}
    assert weights(client, "unfenced-7") == {"gh": 1}
    assert get(client, "tags/g/social")["herd"]["name"] == "No fence, with g"


@pytest.mark.proof
def test_a_report_from_the_future_does_not_stop_the_rest(client):
    store(client, grouped_fixes(SIX, range(0, 30, 5)))
    before = graph(client)["time"]
    client.post("/ingest/ttn", json=ttn_body("f", report(), at(500_000), 99)).raise_for_status()
    assert before < graph(client)["time"] <= iso(0)
    assert herds(client) == {"unfenced": 6}


@pytest.mark.parametrize("lat", [38.45, -41])
def test_a_second_demo_is_another_herd(client, lat):
    store(client, grouped_fixes("abc", range(0, 30, 5), **DEMO))
    assert len(weights(client)) == 3
    store(client, grouped_fixes("a12b", range(30, 60, 5), lat, session="second", **DEMO))
    assert herds(client) == {"unfenced": 4}
    assert weights(client) == {"a1": 1, "a2": 1, "12": 1}


@pytest.mark.proof
def test_a_herd_that_is_trucked_away_is_followed_there(client):
    store(client, grouped_fixes(SIX, range(0, 30, 5)))
    before = weights(client)
    store(client, grouped_fixes(SIX, range(30, 60, 5), lat=45))
    assert weights(client) == before
    assert all(cow["scored"] for cow in graph(client)["cows"])


def test_an_ill_cow_has_an_alert_with_reasons(client):
    store(client, illness_uplinks("abcdefghi", range(0, 480, 5), 300))
    (alert,) = get(client, "herds/unfenced/alerts", wait_s=50)["alerts"]
    assert (alert["tag"], alert["level"], alert["suspected"]) == ("a", "alert", "ill")
    assert any("fever" in reason for reason in alert["reasons"])
    cow_info = get(client, "tags/a/social")
    assert cow_info["alert"] == alert
    assert [tie["b"] for tie in cow_info["ties"]] == ["b", "c"]
    first, *_, last = cow_info["strengths"]
    assert first["strength"] == last["herd_median"] == 2 > 1.5 > last["strength"]


def test_an_alert_is_recorded_once_with_its_end_though_nobody_asks(serve, monkeypatch):
    def alerts():
        return get(client, "alerts", kind="health_alert")["items"]

    monkeypatch.setattr("herdtag_server.watch._HEALTH_INTERVAL_S", 0.05)
    monkeypatch.setattr(monitors, "_UNATTENDED_SLEEP_RATIO", 0)
    client, tags = serve(), "abcdefghi"
    store(client, illness_uplinks(tags, range(-1500, -1020, 5), -1200))
    (alert,) = wait_until(alerts)
    assert (alert["tag"], alert["ongoing"], "fever" in alert["detail"]) == ("a", True, True)
    client = serve()
    store(client, illness_uplinks(tags, range(-1020, 700, 5), math.inf))
    wait_until(lambda: not alerts()[0]["ongoing"])
    (ended,) = alerts()
    assert ended["end"] > ended["time"] == alert["time"]


@pytest.mark.proof
def test_a_dropped_tag_and_a_ride_are_recorded_as_that_and_survive_a_restart(serve):
    store(serve(), dropped_and_trucked_uplinks())
    for _ in range(2):
        client = serve()
        collars = [cow["collar"] for cow in graph(client)["cows"]]
        assert collars == ["still", "settling", *["worn"] * 4]
        entries = get(client, "alerts")["items"]
        assert [(e["tag"], e["kind"], e["ongoing"]) for e in entries if e["kind"] != "silent"] == [
            ("a", "collar_still", True),
            ("b", "transport_ended", False),
            ("b", "transport", False),
        ]


def test_commands_reach_only_a_demo_that_is_polling(client, monkeypatch):
    def give(condition):
        return client.post("/api/demo/commands", json={"condition": condition}).status_code

    def poll():
        return [each["condition"] for each in client.post("/api/demo/poll").json()["commands"]]

    monkeypatch.setattr(commands, "_POLL_TIMEOUT_S", 3600)
    assert give("ill") == 409
    assert poll() == []
    assert [give("ill"), give("mad"), give("healthy")] == [202, 422, 202]
    assert poll() == ["ill", "healthy"]
    monkeypatch.setattr(commands, "_POLL_TIMEOUT_S", 0)
    assert poll() == []
    assert give("ill") == 409
