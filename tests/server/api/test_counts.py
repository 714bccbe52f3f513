"""The counts of cues and escapes on the dashboard and for each tag."""

import pytest
from herdtag_server.store import overview

from herdtag.tag.wire import Burst, TrialLog
from tests.server.helpers import get, report, send

DAY_MINUTES = 24 * 60


def test_a_cow_that_escapes_and_falls_silent_is_still_escaped_and_comes_first(client):
    send(client, "a-quiet", report(), 0)
    send(client, "z-out", report(state="escaped", event="breach"), 5)
    send(client, "b-in", report(), 120)
    summary = get(client, "summary")
    assert (summary["states"], summary["silent"]) == ({"escaped": 1, "inside": 1}, 2)
    assert summary["longest_silent"][0]["id"] == "z-out"
    tags = [(tag["id"], tag["silent"]) for tag in get(client, "tags", sort="state")["items"]]
    assert tags == [("z-out", True), ("a-quiet", True), ("b-in", False)]
    (dot,) = overview.get_map_view(client.app.state.db, limit=1).dots
    assert (dot.id, dot.state, dot.silent) == ("z-out", "escaped", True)


def test_turns_after_shams_are_counted_apart(client):
    real = [Burst(60 - n, n, False, n < 3, True) for n in range(4)]
    shams = [Burst(30 - n, 4, True, n < 2, True) for n in range(3)]
    send(client, "a", report(), 0)
    for sequence, bursts in enumerate((real[:2], real[2:], shams[:2], shams[2:])):
        send(client, "a", TrialLog(sequence=sequence, bursts=tuple(bursts)), 10)
    send(client, "a", report(cues=4, turns=5), 15)
    summary, tag = get(client, "summary"), get(client, "tags/a")
    assert summary["trial"] == tag["trial"] == {"cues": 4, "turns": 3, "shams": 3, "sham_turns": 2}
    assert (summary["turns"], summary["turned_share"], tag["turns_day"]) == (3, 0.75, 3)


def test_more_turns_than_cues_give_no_share(client):
    send(client, "a", report(), 0)
    send(client, "a", report(cues=4, turns=5), 15)  # the log of its shams is yet to come
    assert get(client, "summary")["turned_share"] is None


@pytest.mark.parametrize("cued_minutes", [10, 30, 55])
def test_a_silent_tags_counts_age_to_the_minute(client, clock, cued_minutes):
    send(client, "a", report(), 0)
    send(client, "a", report(cues=9, event="breach", state="escaped"), cued_minutes)
    for age, hour, day in (
        (59, 9, 9),
        (61, 0, 9),
        (DAY_MINUTES - 1, 0, 9),
        (DAY_MINUTES + 2, 0, 0),
    ):
        clock.minutes = cued_minutes + age
        summary, tag = get(client, "summary"), get(client, "tags/a")
        assert (tag["cues_hour"], tag["cues_day"], summary["cues"]) == (hour, day, day)
        assert tag["breaches_day"] == summary["breaches"] == len(summary["most_cued"]) == bool(day)


def test_bursts_counted_after_a_gap_are_spread_over_it(client, clock):
    send(client, "a", report(), 0)
    send(client, "a", report(cues=100), 600)
    summary, tag = get(client, "summary"), get(client, "tags/a")
    assert (tag["cues_hour"], tag["cues_day"], summary["cues"]) == (10, 100, 100)
    assert max(hour["cues"] for hour in summary["hours"]) == 10
    clock.minutes = DAY_MINUTES + 303
    assert get(client, "tags/a")["cues_day"] == get(client, "summary")["cues"] == 50


def test_the_map_marks_only_events_whose_place_is_known(client):
    send(client, "a", report(), 0)
    send(client, "a", report(cues=3), 15)  # cued somewhere, and now in the middle of the paddock
    send(client, "a", report(cues=3, event="breach", state="escaped"), 16)
    events = [(event["kind"], event["placed"]) for event in get(client, "events")["items"]]
    assert events == [("breach", True), ("cue", False)]
    assert [row[-2:] for row in client.get("/api/exports/events.csv").text.split()[1:]] == [
        ",0",
        ",1",
    ]
    assert [mark.kind for mark in overview.get_map_view(client.app.state.db).marks] == ["breach"]


def test_search_ignores_case_in_any_alphabet(client):
    for tag in ("Ærø", "Зорька", "Straße", "İnek", "Ωμέγα"):
        send(client, tag, report())
    for text, tag in (
        ("æRØ", "Ærø"),
        ("зОРЬ", "Зорька"),
        ("STRASSE", "Straße"),
        ("inek", "İnek"),
        ("ΩΜΕΓΑ", "Ωμέγα"),
    ):
        assert [each["id"] for each in get(client, "tags", containing=text)["items"]] == [tag]
