"""What happened while nobody was looking."""

import csv
import itertools
import random

import pytest
from herdtag_server.store import watching

from tests.server.helpers import (
    FakeTag,
    assign,
    get,
    iso,
    list_all,
    make_fence,
    polygon,
    report,
    send,
)


def entries(client, path="history", **params):
    return list_all(client, path, **params)[::-1]


def spans(client, kind):
    return [(each["time"], each["end"]) for each in entries(client, kind=kind)]


def take_fence(fake_tag):
    while fake_tag.exchange():
        pass


def test_every_shape_assignment_acknowledgement_and_release_is_kept(serve):
    fake_tag = FakeTag(client := serve())
    fake_tag.report()
    make_fence(client, tags="a")
    take_fence(fake_tag)
    client.patch("/api/fences/1", json={"geometry": polygon(3), "name": "South"})
    take_fence(fake_tag)
    client.post("/api/fences/1/release", json={"tags": "all"}).raise_for_status()
    take_fence(fake_tag)
    client.delete("/api/fences/1").raise_for_status()

    found = entries(serve(), fence=1, limit=2)
    user = "API, from testclient"
    assert [(each["kind"], each["time"], each["source"], each["shape"]) for each in found] == [
        ("fence_created", iso(15), user, 1),
        ("assigned", iso(15), user, 1),
        ("acknowledged", iso(45), "tag", 1),
        ("fence_renamed", iso(45), user, 1),
        ("fence_changed", iso(45), user, 2),
        ("assigned", iso(45), user, 2),
        ("acknowledged", iso(75), "tag", 2),
        ("released", iso(75), user, 2),
        ("fence_deleted", iso(105), user, 2),
    ]
    shapes = [each["geometry"]["coordinates"][0] for each in found if each["geometry"]]
    assert [len(ring) - 1 for ring in shapes] == [4, 3]


def test_exports_name_the_fence_that_each_position_was_under(client, monkeypatch):
    monkeypatch.setattr("herdtag_server.store.fences.MAX_FENCE_ID", 2)
    fake_tag = FakeTag(client)
    fake_tag.report()
    for name in ("North", "South", "=East"):
        make_fence(client, name, tags="a")
        take_fence(fake_tag)
    client.delete("/api/fences/1").raise_for_status()
    rows = csv.DictReader(client.get("/api/exports/tracks.csv").text.splitlines())
    under = [key for key, _ in itertools.groupby((r["fence_id"], r["fence_name"]) for r in rows)]
    assert under == [("0", ""), ("1", "North"), ("2", "South"), ("1", "'=East")]


@pytest.mark.parametrize("seed", range(5))
def test_escapes_have_the_same_start_and_end_in_any_order_of_arrival(client, clock, seed):
    clock.minutes = 40
    reports = [
        (0, "inside", "routine"),
        (5, "escaped", "breach"),
        (10, "escaped", "routine"),
        (15, "inside", "returned"),
        (20, "escaped", "routine"),  # the report of this breach was lost,
        (25, "warning", "routine"),  # and of the return
        (30, "escaped", "breach"),
    ]
    for minutes, state, event in random.Random(seed).sample(reports, len(reports)):
        send(client, "a", report(state=state, event=event), minutes)
    assert spans(client, "breach") == [(iso(5), iso(15)), (iso(20), iso(25)), (iso(30), None)]
    assert [time for time, _ in spans(client, "returned")] == [iso(15), iso(25)]
    assert [each["time"] for each in entries(client, ongoing=True)] == [iso(30)]
    assert get(client, "summary")["breaches"] == 3


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_restart_neither_ends_an_escape_nor_makes_it_two(client, clock, order):
    clock.minutes = 5
    reports = (report(), report(state="escaped", event="breach"), report(state="unplaced"))
    for minutes in order:
        send(client, "a", reports[minutes], minutes)
    send(client, "a", report(state="unplaced"), 3)
    assert get(client, "summary")["states"] == {"escaped": 1}
    send(client, "a", reports[1], 4)
    assert spans(client, "breach") == [(iso(1), None)]


@pytest.mark.parametrize("seed", range(10))
def test_any_reports_give_one_history_in_any_order(client, clock, seed):
    rng, clock.minutes = random.Random(seed), 20
    states, events = ("inside", "escaped", "unplaced", "no_fence"), ("breach", "returned")
    reports = [
        (report(state=rng.choice(states), event=rng.choice((*events, *["routine"] * 6))), minutes)
        for minutes in range(14)
    ]
    outcomes = []
    for tag, arrivals in (("a", reports), ("b", rng.sample(reports, len(reports)))):
        for message, minutes in arrivals:
            send(client, tag, message, minutes)
        found = [(each["kind"], each["time"], each["end"]) for each in entries(client, tag=tag)]
        outcomes.append((found, get(client, f"tags/{tag}")["state"]))
    assert outcomes[0] == outcomes[1]
    assert get(client, "summary")["breaches"] == len(spans(client, "breach"))


def test_a_silence_starts_at_the_third_missed_report(client, clock):
    send(client, "a", report(state="escaped"))
    for clock.minutes in (44, 46, 47):
        watching.record_silences(client.app.state.db)
    assert spans(client, "silent") == [(iso(45), None)]
    assert "escaped" in entries(client, kind="silent")[0]["detail"]
    send(client, "a", report(), 100)
    watching.record_silences(client.app.state.db)
    assert spans(client, "silent") == [(iso(45), iso(100))]


def test_late_uplinks_correct_an_ongoing_silence(client, clock):
    clock.minutes = 500
    for minutes, state in enumerate(("escaped", "inside", "escaped")):
        send(client, "a", report(state=state), 10 * minutes)
        watching.record_silences(client.app.state.db)
        assert spans(client, "silent") == [(iso(10 * minutes + 45), None)]
        assert bool(entries(client, kind="silent")[0]["detail"]) == (state == "escaped")


def test_a_battery_that_hovers_is_low_once(client):
    for minutes, percent in enumerate((25, 20, 24, 19, 29, 31, 24)):
        send(client, "a", report(battery_percent=percent), minutes)
    assert spans(client, "low_battery") == [(iso(1), iso(5))]


def test_the_history_is_filtered_and_alerts_leave_out_routine(client):
    fake_tag = FakeTag(client)
    fake_tag.report()
    assign(client, make_fence(client), ["a"])
    take_fence(fake_tag)
    send(client, "b", report(event="breach", state="escaped", battery_percent=5), 50)

    def kinds(path="history", **params):
        return [each["kind"] for each in entries(client, path, **params)]

    assert kinds(tag="a") == ["assigned", "acknowledged"]
    assert kinds("alerts") == ["assigned", "breach", "low_battery"]
    assert kinds("alerts", kind="acknowledged") == []
    assert kinds(kind=["breach", "assigned"]) == ["assigned", "breach"]
    assert kinds(start=iso(20), end=iso(50)) == ["acknowledged"]
    for query, status in (("tag=nobody", 404), ("kind=mad", 422), ("after=x", 422)):
        assert client.get(f"/api/history?{query}").status_code == status
