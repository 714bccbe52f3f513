import io
from typing import get_args

import pandas as pd
import pytest
from herdtag_server.store import overview
from herdtag_server.store.shapes import Box
from herdtag_server.store.tags import SortKey

from herdtag.readers.tracks import read_tracks
from herdtag.tag.wire import FLAG_STALE_FIX, Burst, TrialLog
from herdtag.trial.response.fitting import fit
from tests.server.helpers import at, get, list_all, report, send


def export(client, name, **params):
    reply = client.get(f"/api/exports/{name}.csv", params=params).raise_for_status()
    return pd.read_csv(io.StringIO(reply.text))


def test_pages_hold_each_item_once_though_times_tie(client):
    for number in range(7):
        send(client, f"t{number}", report(event="breach"))
        send(client, "t0", report(battery_percent=number))
    assert [tag["id"] for tag in list_all(client, "tags", limit=3)] == [f"t{n}" for n in range(7)]
    assert len({event["tag"] for event in list_all(client, "events", limit=2)}) == 7
    track = list_all(client, "tags/t0/track", limit=2, newest_first=True)
    assert [fix["battery"] for fix in track] == [*range(6, -1, -1), None]
    assert get(client, "tags", limit=7)["next"] is None
    for junk in ("x", "W10", "WzFd", "é", "WyJcdWQ4MDAiXQ"):
        assert client.get("/api/tags", params={"after": junk}).status_code == 422


@pytest.mark.parametrize("sort", get_args(SortKey))
def test_tags_are_paged_in_every_order(client, sort):
    for tag in "abc":
        send(client, tag, report())
    assert [tag["id"] for tag in list_all(client, "tags", sort=sort, limit=1)] == ["a", "b", "c"]


def test_lists_are_filtered(client):
    for minutes, event in enumerate(("routine", "routine", "breach", "returned")):
        send(client, "Ab%", report(event=event, cues=minutes), minutes)
    send(client, "c", report(event="breach"))

    def kinds(**params):
        return [event["kind"] for event in get(client, "events", **params)["items"]]

    assert kinds(tag="Ab%") == ["returned", "breach", "cue"]
    assert kinds(kind="cue") == ["cue"]
    assert kinds(start=at(1).isoformat(), end=at(3).isoformat()) == ["breach", "cue"]
    assert [tag["id"] for tag in get(client, "tags", containing="aB%")["items"]] == ["Ab%"]
    assert client.get("/api/events?tag=nobody").status_code == 404


def test_the_summary_and_the_map_show_each_state(client):
    send(client, "quiet", report(battery_percent=100, lon=179.999), 0)
    send(client, "in", report(battery_percent=9, lon=-179.999), 500)
    send(client, "out", report(lat=38.4), 480)
    send(client, "out", report(state="escaped", event="breach", cues=20, turns=5), 510)
    summary = get(client, "summary")
    assert (summary["states"], summary["silent"]) == ({"escaped": 1, "inside": 1}, 1)
    assert (summary["turned_share"], summary["batteries"]) == (0.25, [1, *[0] * 8, 1])
    lists = ("most_cued", "lowest_batteries", "longest_silent")
    assert [summary[name][0]["id"] for name in lists] == ["out", "in", "quiet"]

    db = client.app.state.db
    view = overview.get_map_view(db, limit=1)
    assert (view.in_view, view.dots[0].id, len(view.dots[0].trail)) == (3, "out", 2)
    assert [mark.kind for mark in view.marks] == ["breach"]
    view = overview.get_map_view(db, Box(38, 179, 39, 181))
    assert ([dot.state for dot in view.dots], view.marks) == (["silent", "inside"], [])
    (hour,) = overview.list_hours(db, "out")
    assert [hour.model_dump(mode="json")] == summary["hours"]


def test_a_crowded_map_shows_its_share_of_a_herd_added_later(client):
    for number in range(60):
        send(client, f"{'old' if number < 40 else 'new'}-{number}", report())
    dots = overview.get_map_view(client.app.state.db, limit=12).dots
    assert sum(dot.id.startswith("new") for dot in dots) == pytest.approx(4, abs=1)


@pytest.mark.parametrize(("west", "east"), [(-97, -96), (-1, 2), (179, 182)])
def test_the_herds_extent_goes_the_shorter_way_round(client, west, east):
    assert overview.herd_extent(client.app.state.db) is None
    send(client, "unplaced", report(lat=None, lon=None))
    for lon in (west, east):
        send(client, str(lon), report(lat=10, lon=(lon + 180) % 360 - 180))
    assert overview.herd_extent(client.app.state.db) == pytest.approx(
        (10, west, 10, east), abs=1e-4
    )


def test_the_track_reader_takes_the_export_as_it_is(client, tmp_path):
    for step in range(4):
        send(client, "007", report(lat=38.45 + step * 1e-4), step)
    send(client, "007", report(flags=FLAG_STALE_FIX), 5)
    send(client, "007", report(lat=None, lon=None), 6)
    send(client, '=1+1,"x"', report())
    (path := tmp_path / "tracks.csv").write_bytes(client.get("/api/exports/tracks.csv").content)
    fixes = read_tracks(path).fixes
    assert fixes.animal.value_counts().to_dict() == {"007": 4, '=1+1,"x"': 1}
    assert fixes.latitude.max() == pytest.approx(38.4503, abs=1e-5)
    assert len(export(client, "tracks", tag="007", start=at(2).isoformat())) == 2
    assert client.get("/api/exports/tracks.csv?tag=nobody").status_code == 404


def test_the_cue_log_bears_resent_frames_lost_frames_and_a_wiped_tag(client):
    def log(sequence, minutes, *bursts):
        send(
            client,
            "a",
            TrialLog(sequence=sequence, bursts=tuple(map(Burst._make, bursts))),
            minutes,
        )

    log(0, 1, (50, 0, False, False, True))
    log(0, 2, (110, 0, False, False, True), (100, 1, True, None, False))  # again, and grown
    log(2, 30, (9, 5, False, True, False))
    log(0, 60, (9, 0, False, True, True))
    cues = export(client, "cues").fillna(-1)
    assert cues.drop(columns=["time", "simulated", "redated"]).to_numpy().tolist() == [
        ["a", 0, 0, 0, 1],
        ["a", 1, -1, 1, 1],
        ["a", 0, 1, 5, 2],
        ["a#2", 0, 1, 0, 1],
    ]
    assert pd.Timestamp(cues.time[0]) == at(10 / 60)


def test_a_fit_of_the_demos_tags_says_that_it_is_simulated(client):
    for n in range(40):
        log = TrialLog(sequence=n % 8, bursts=(Burst(9, n, False, n % 2 == 0, True),))
        send(client, "real", log, n)
        send(client, "tag-01", log, n, application="herdtag-demo")
    real, virtual = (fit(export(client, "cues", tag=t)) for t in ("real", "tag-01"))
    mixed = fit(export(client, "cues"))
    assert (real.simulated, virtual.simulated, mixed.simulated) == (False, True, True)
    assert "40 of 80 bursts are simulated" in mixed.warnings[0]
