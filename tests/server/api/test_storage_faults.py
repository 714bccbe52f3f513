"""A tag whose storage fails holds no cow, so it must not pass for a healthy one."""

import csv
import itertools
import random

import pytest
from herdtag_server.store import overview, storage_faults
from herdtag_server.store.database import raw_connection

from tests.server.helpers import at, get, iso, list_all, make_fence, report, send, ttn_body

HEALTHY, FAULT = report(), report(storage_fault=True)
BREACH = report(state="escaped", event="breach")


def entries(client, kind, tag="a"):
    return list_all(client, "alerts", kind=kind, tag=tag)[::-1]


def spans(client, tag="a"):
    faults = [(each["time"], each["end"]) for each in entries(client, "storage_fault", tag)]
    recoveries = [each["time"] for each in entries(client, "storage_recovered", tag)]
    assert recoveries == [end for _, end in faults if end]
    return faults


def test_a_fault_shows_wherever_the_tag_does_until_a_routine_report_clears_it(client):
    for minutes, (tag, sent) in enumerate([("a", HEALTHY), ("z", HEALTHY), ("z", FAULT)]):
        send(client, tag, sent, minutes)
    send(client, "z", report(event="returned"), 3)  # which cannot say

    def ids(**params):
        return [tag["id"] for tag in get(client, "tags", **params)["items"]]

    assert get(client, "tags/z")["storage_fault"]
    assert (ids(state="storage_fault"), ids(state="inside")) == (["z"], ["a"])
    assert ids(sort="state") == ["z", "a"]
    summary = get(client, "summary")
    assert (summary["storage_faults"], summary["states"]) == (1, {"inside": 1})
    (dot,) = overview.get_map_view(client.app.state.db, limit=1).dots
    assert (dot.id, dot.state) == ("z", "storage_fault")
    assert "It may not hold 1 cow: z." in make_fence(client, tags="az")["cautions"][0]
    assert [fix["storage_fault"] for fix in get(client, "tags/z/track")["items"]] == [0, 1, 1]
    for name, expected in (("tracks", "011"), ("events", "1")):
        rows = csv.DictReader(client.get(f"/api/exports/{name}.csv?tag=z").text.splitlines())
        assert "".join(row["storage_fault"] for row in rows) == expected

    send(client, "z", HEALTHY, 4)
    assert (ids(state="storage_fault"), spans(client, "z")) == ([], [(iso(2), iso(4))])


def test_an_escape_shows_above_a_fault_and_a_console_uplink_changes_neither(client):
    send(client, "a", FAULT)
    send(client, "a", BREACH, 1)
    body = ttn_body("a", HEALTHY, at(1), 0) | {"simulated": True}
    client.post("/ingest/ttn", json=body).raise_for_status()
    summary = get(client, "summary")
    assert (summary["states"], summary["storage_faults"]) == ({"escaped": 1}, 1)
    assert spans(client) == [(iso(0), None)]


def test_a_late_report_moves_the_start_and_makes_no_second_entry(client):
    send(client, "a", FAULT, 30)
    (first,) = entries(client, "storage_fault")
    send(client, "a", FAULT, 15)
    send(client, "a", HEALTHY, 0)
    assert entries(client, "storage_fault") == [first | {"time": iso(15)}]


def check_any_order(client, tag, reports, order):
    for minutes in order:
        send(client, tag, reports[minutes], minutes)
    routine = [(n, each.storage_fault) for n, each in enumerate(reports) if each is not BREACH]
    starts = [next(run) for _, run in itertools.groupby(routine, lambda each: each[1])]
    ends = [*(iso(minutes) for minutes, _ in starts[1:]), None]
    expected = [(iso(n), end) for (n, fault), end in zip(starts, ends, strict=False) if fault]
    assert spans(client, tag) == expected
    assert get(client, f"tags/{tag}")["storage_fault"] == bool(routine and routine[-1][1])
    return expected


@pytest.mark.parametrize("trials", [2, pytest.param(100, marks=pytest.mark.proof)])
def test_faults_have_the_same_start_and_end_in_any_order_of_arrival(client, clock, trials):
    clock.minutes, rng, expected = 10, random.Random(0), {}
    for tag in map(str, range(trials)):
        reports = rng.choices([HEALTHY, FAULT, BREACH], [2, 2, 1], k=9)
        expected[tag] = check_any_order(client, tag, reports, rng.sample(range(9), 9))
    with client.app.state.db.writing() as connection:
        storage_faults.rebuild_storage(raw_connection(connection))
    assert {tag: spans(client, tag) for tag in expected} == expected
