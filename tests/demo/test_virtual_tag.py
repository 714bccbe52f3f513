"""Virtual tags against the real server."""

import csv
import io
import itertools
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import shapely

from herdtag.demo.client import Downlink
from herdtag.demo.network import DeviceSession
from herdtag.demo.pasture import LocalFrame
from herdtag.errors import HerdtagWarning
from herdtag.sim import Fence, Herd, RadioModel, Response, Scenario, log
from herdtag.tag import wire
from tests.demo.helpers import call_api, list_items, open_demo, redraw, star_m

STILL = {"graze_chance": 0, "walk_chance": 0}
ELSEWHERE_M = shapely.box(1000, 0, 1400, 400)


def test_tags_boot_unfenced_and_acknowledge_the_pasture_within_5_s(url):
    with open_demo(url, cows=3) as demo:
        demo.advance(600)
    boot, more, ack, *routine = (each for each in demo.sent if each.tag == "tag-03")
    assert (boot.uplink.fence_id, boot.uplink.state, boot.uplink.flags) == (0, "no_fence", 0)
    assert more.uplink.fence_id == 0  # the pasture takes two downlinks
    assert ack.uplink.flags == wire.FLAG_FENCE_ACK
    assert ack.time - boot.time <= timedelta(seconds=5)
    assert [(each.time - demo.start).seconds for each in routine] == [100, 400]
    assert [each.tag for each in demo.sent[9:]] == ["tag-03", "tag-02", "tag-01"] * 2

    (fence,), tags = list_items(url, "/api/fences"), list_items(url, "/api/tags")
    assert (fence["name"], fence["tags_acked"]) == ("Demo pasture", 3)
    assert [tag["id"] for tag in tags] == ["tag-01", "tag-02", "tag-03"]
    reported_cm = demo.frame.projection.to_cm(*np.array([(t["lat"], t["lon"]) for t in tags]).T)
    assert np.abs(np.column_stack(reported_cm) / 100 - demo.herd.positions_m()).max() < 50
    assert list_items(url, "/api/undecoded") == []


def test_one_report_collects_a_whole_fence_and_a_cleared_one_is_gone(url):
    with open_demo(url, cows=2, herd=STILL) as demo:
        demo.advance(10)
        fence = redraw(url, demo, star_m())
        call_api(url, "/api/tags/tag-02/fence", "DELETE")
        demo.advance(300 + 2 * fence["fragments"])
    assert fence["fragments"] == 6
    assert [(tag["fence_id"], tag["fence_acked"]) for tag in list_items(url, "/api/tags")] == [
        (fence["fence_id"], True),
        (0, True),
    ]
    assert demo.herd.fence_of(0).polygon.hausdorff_distance(star_m()) < 0.5
    assert demo.herd.fence_of(1) is None


@pytest.mark.proof
def test_a_fence_with_a_bad_crc_changes_nothing(url):
    with open_demo(url, cows=1) as demo:
        demo.advance(10)
        (payload,) = wire.FenceMessage().downlinks(revision=int(demo.start.timestamp()) + 1000)
        with pytest.warns(HerdtagWarning, match="CRC"):
            demo.tags[0].receive(Downlink(15, payload[:-1] + bytes([payload[-1] ^ 1]), True))
        demo.advance(300)
    assert demo.herd.fence_of(0) is not None
    assert (demo.sent[-1].uplink.fence_id, demo.sent[-1].uplink.flags) == (1, 0)


def test_a_cow_shut_out_is_reported_at_once_never_cued_and_brought_back(url):
    with open_demo(url, cows=2, herd=STILL | {"return_after_s": 200}) as demo:
        demo.advance(10)
        redraw(url, demo, ELSEWHERE_M)
        demo.advance(898)
    events = [each for each in demo.sent if each.uplink.event != "routine"]
    assert [(each.uplink.event, each.uplink.state) for each in events] == [
        *[("breach", "escaped")] * 2,
        *[("returned", "inside")] * 2,
    ]
    assert all((each.time - demo.start).seconds % 150 for each in events)
    assert demo.totals()["cues"] == 0


@pytest.mark.proof
def test_a_fence_beyond_reach_is_taken_and_leaves_the_cow_outside(url):
    with open_demo(url, cows=1, herd=STILL | {"return_after_s": 10}, heartbeat_s=60) as demo:
        demo.advance(10)
        body = {"geometry": LocalFrame.centred_at(-33, 150).to_geojson(ELSEWHERE_M)}
        call_api(url, f"/api/fences/{demo.pasture.id}", "PATCH", body)
        with pytest.warns(HerdtagWarning, match="too far"):
            demo.advance(240)
    (tag,) = list_items(url, "/api/tags")
    assert (tag["state"], tag["fence_acked"]) == ("escaped", True)
    assert tag["lat"] == pytest.approx(38.45, abs=0.01)


def test_events_skip_the_wait_and_no_burst_is_stranded(url):
    herd = {"walk_chance": 1, "graze_chance": 0, "walk_speed_m_per_s": 0.3, "pull_y_m": -900}
    trial = {"warning_m": 20, "sham_fraction": 0.25, "report_interval_s": 86_400}
    with open_demo(url, cows=6, pull=1, response=Response(), herd=herd, controller=trial) as demo:
        rows, take_log = [], demo.herd.take_log
        demo.herd.take_log = lambda: rows.append(take_log()) or rows[-1]
        demo.advance(1000)
        held = len(demo.sent)
        demo.finish()
    assert len(demo.sent) > held

    events = log.events_table(np.concatenate(rows))
    urgent = events[events["event"].isin(["breach", "returned", "cue_ignored"])]
    assert {"breach", "cue_ignored"} <= set(urgent["event"])
    received = [each for each in list_items(url, "/api/events") if each["kind"] != "cue"]
    received.sort(key=lambda each: (each["tag"], each["time"]))
    for each, event in zip(received, urgent.itertuples(), strict=True):
        received_s = (datetime.fromisoformat(each["time"]) - demo.start).total_seconds()
        assert each["kind"] == event.event
        assert 0 <= received_s - event.time_s <= 2

    bursts = events[events["event"].isin(["cue", "sham"])]
    exported = csv.DictReader(io.StringIO(call_api(url, "/api/exports/cues.csv")))
    for row, burst in zip(exported, bursts.itertuples(), strict=True):
        exported_s = (datetime.fromisoformat(row["time"]) - demo.start).total_seconds()
        assert (int(row["n"]), row["sham"] == "1") == (burst.bursts_heard, burst.event == "sham")
        assert exported_s == int(burst.time_s)


@pytest.mark.proof
def test_a_duty_cycle_spaces_uplinks_and_drops_what_is_too_long(url):
    too_long = pytest.warns(HerdtagWarning, match="--region AS923")
    with open_demo(url, cows=1, radio={"region": "AS923"}, heartbeat_s=10) as demo, too_long:
        received, receive = [], demo.tags[0].receive
        demo.tags[0].receive = lambda downlink: received.append(downlink) or receive(downlink)
        demo.advance(120)
    gaps = [after.time - before.time for before, after in itertools.pairwise(demo.sent)]
    assert min(gaps).seconds >= 100 * demo.options.scenario.radio.uplink_s
    assert {len(each.payload) for each in received} == {11}  # only the last fragment fits
    assert (demo.totals()["fenced"], demo.totals()["downlinks"]) == (0, len(received))


def test_a_real_tag_of_the_same_name_is_left_alone(url):
    webhook = DeviceSession("tag-01", 1, RadioModel()).next_webhook(
        wire.Report(), datetime.now(UTC)
    )
    assert "f_cnt" not in webhook["uplink_message"]
    webhook["end_device_ids"] = {"device_id": "tag-01", "application_ids": {"application_id": "x"}}
    call_api(url, "/ingest/ttn", "POST", webhook)
    with open_demo(url, cows=1) as demo:
        demo.advance(4)
    real, virtual = list_items(url, "/api/tags")
    assert (real["application"], real["assignment"], virtual["fence_acked"]) == ("x", None, True)


def test_a_per_cow_fence_acts_as_it_does_on_a_whole_herd():
    south = Fence([(-200, -200), (200, -200), (200, 0), (-200, 0)])
    mixed, moved, unmoved = (Herd(Scenario(cows=3), record={"events"}) for _ in range(3))
    mixed.set_fence(south, 1)
    moved.set_fence(south)
    for herd in (mixed, moved, unmoved):
        herd.advance(86_400)
    for animal, like in enumerate((unmoved, moved, unmoved)):
        assert mixed.cows[animal]["tally"] == like.cows[animal]["tally"]
        assert (mixed.positions_m()[animal] == like.positions_m()[animal]).all()
    assert len(mixed.take_log()) > 0 == len(mixed.take_log())
