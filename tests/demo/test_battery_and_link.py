"""The demo's charge and frames, against the simulator's and the firmware's."""

import itertools
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from herdtag.demo.client import Downlink
from herdtag.demo.network import DeviceSession
from herdtag.demo.options import parse_options
from herdtag.demo.runner import run_paced
from herdtag.errors import HerdtagWarning
from herdtag.sim import Herd, Response, log
from herdtag.tag import events, wire
from tests.demo.helpers import list_items, open_demo

STILL = {"graze_chance": 0, "walk_chance": 0}
TINY = {"battery_mah": 1, "processor_ua": 4000}  # flat at the step that ends at 900 s
SF9_S = 0.205824  # Semtech's formula, for 24 bytes


def seconds(demo, tag="tag-01"):
    return [(each.time - demo.start).total_seconds() for each in demo.sent if each.tag == tag]


def simulated(demo):
    """Return the same herd, run as far with no demo."""
    herd = Herd(demo.options.scenario, fence=demo.pasture.fence, record={"events"})
    herd.advance(demo.herd.now_ms / 1000)
    return herd


def test_uplinks_and_charge_are_the_simulators(url):
    deaf = Response()  # so that the cows take the same paths, whenever their fixes fall
    with open_demo(url, cows=3, heartbeat_s=900, response=deaf, power={"battery_mah": 20}) as demo:
        demo.advance(4 * 3600)
    ours, theirs = demo.herd.cows, simulated(demo).cows
    # The demo's tags also report at switch-on, and twice more to collect their fence.
    assert ours["link"]["uplinks"] - 3 == pytest.approx(theirs["link"]["uplinks"], abs=1)
    assert ours["battery"]["drawn_mah"] == pytest.approx(theirs["battery"]["drawn_mah"], rel=0.03)
    assert demo.totals()["uplinks"] == len(demo.sent)
    percent = 5 * theirs["battery"]["charge_mah"][0]
    assert list_items(url, "/api/tags")[0]["battery"] == pytest.approx(percent, abs=2)
    assert percent < 80


def test_each_frame_costs_its_time_on_air(url):
    def drawn_mah(**power):
        with open_demo(url, cows=1, herd=STILL, power={"receive_s": 0, **power}) as demo:
            demo.advance(300)
        return demo.herd.cows["battery"]["drawn_mah"][0], demo.herd.cows["link"][0]

    lossless = {"supply_v": 3.7, "regulator_efficiency": 1}
    free_mah, _ = drawn_mah(transmit_ma=0, receive_ma=0, **lossless)
    mah, link = drawn_mah(transmit_ma=36, receive_ma=18, **lossless)
    assert link["downlinks"] == 2
    assert 0 < link["downlink_ms"] < 2 * 100  # at 500 kHz
    assert mah - free_mah == pytest.approx(3 * SF9_S / 100 + link["downlink_ms"] / 1000 / 200)


@pytest.mark.parametrize("heartbeat_s", [2, 30])
def test_no_frame_goes_inside_the_legal_silence(url, heartbeat_s):
    changes = {"radio": {"region": "EU868"}, "herd": {"clique_size": 6}, "drop_fraction": 0.5}
    with open_demo(url, cows=2, heartbeat_s=heartbeat_s, **changes) as demo:
        demo.advance(600)
        demo.finish()
    for tag in demo.tags:
        assert 100 * SF9_S <= min(np.diff(seconds(demo, tag.id))) <= 100 * SF9_S + 2
    totals = demo.totals()
    assert 0 < totals["uplinks_lost"] < totals["uplinks"] == len(demo.sent)


@pytest.mark.parametrize("preset", ["us915", "eu868"])
def test_the_webhook_gives_the_data_rate(preset):
    radio = parse_options([f"radio={preset}"], lat=0, lon=0).scenario.radio
    webhook = DeviceSession("a", 1, radio).next_webhook(wire.Report(), datetime.now().astimezone())
    message = webhook["uplink_message"]
    assert message["settings"]["data_rate"]["lora"] == {"bandwidth": 125_000, "spreading_factor": 9}
    assert message["consumed_airtime"] == f"{SF9_S}s"


@pytest.mark.parametrize(
    ("overrides", "drop"),
    [([], 0.3), (["radio.loss_fraction=0.3"], None), (["radio.loss_fraction=0.3"], 0.3)],
)
def test_drop_is_the_links_loss(overrides, drop):
    options = parse_options(overrides, lat=0, lon=0, drop_fraction=drop)
    assert options.scenario.radio.loss_fraction == 0.3


@pytest.mark.parametrize("override", ["start=2027-12-01", "radio.downlinks_per_day=50"])
def test_a_key_that_does_nothing_is_named(override):
    with pytest.warns(HerdtagWarning, match=f"{override.partition('=')[0]} .*does nothing"):
        parse_options([override], lat=0, lon=0)


def test_a_flat_tag_is_silent_and_comes_back_with_its_fence(url):
    with open_demo(url, cows=1, herd=STILL, power=TINY | {"replace_after_s": 3600}) as demo:
        with pytest.warns(HerdtagWarning, match="flat"):
            demo.advance(4498)
        (off,), totals, before = list_items(url, "/api/tags"), demo.totals(), len(demo.sent)
        demo.finish()
        assert len(demo.sent) == before
        demo.advance(4500)
        (on,) = list_items(url, "/api/tags")
        demo.advance(4800)
    switches = log.events_table(simulated(demo).take_log()).set_index("event")["time_s"]
    assert (switches["ran_flat"], switches["restarted"]) == (900, 4500)
    assert seconds(demo) == [0, 2, 4, 300, 600, 4500, 4800]
    assert (totals["flat"], totals["fenced"], totals["restarts"]) == (1, 0, 0)
    assert (off["silent"], on["silent"], on["fence_acked"]) == (True, False, True)
    assert (on["lat"], on["battery"]) == (off["lat"], 100)

    boot, routine = (each.uplink for each in demo.sent[-2:])
    assert (boot.lat, boot.state, boot.fence_id) == (None, "unplaced", 1)
    assert (routine.state, routine.flags) == ("inside", wire.FLAG_FENCE_ACK)
    assert all(each.uplink.battery_percent > 0 for each in demo.sent)
    assert [demo.totals()[key] for key in ("flat", "fenced", "restarts", "downlinks")] == [
        0,
        1,
        1,
        2,
    ]


def test_a_reset_keeps_counters_and_events_and_loses_the_rest(url):
    changes = {"herd": STILL, "radio": {"region": "EU868"}, "controller": {"trial": True}}
    with open_demo(url, cows=1, power=TINY | {"replace_after_s": 300}, **changes) as demo:
        demo.advance(10)
        (tag,) = demo.tags
        for payload in wire.FenceMessage().downlinks(revision=1):
            tag.receive(Downlink(wire.FENCE_PORT, payload, False))
        demo.advance(898)
        (newer,) = wire.FenceMessage().downlinks(revision=2)
        tag.receive(Downlink(wire.FENCE_PORT, newer[:-2], False))
        tag.record_event(898_000, events.CUE | events.CUE_IGNORED, 0, 0)
        before = len(demo.sent)
        demo.advance(1498)
        demo.finish()
    (boot,) = demo.sent[before:]  # and no trial log
    assert (boot.uplink.event, boot.uplink.cues) == ("cue_ignored", 1)
    assert boot.uplink.flags == wire.FLAG_FENCE_ACK | wire.FLAG_DELAYED
    assert boot.time - demo.start == timedelta(seconds=1200 + 196)  # 99 times the longest uplink


def test_no_health_summary_covers_the_time_off(url):
    power = TINY | {"replace_after_s": 900}
    with open_demo(url, cows=1, herd={"clique_size": 6}, power=power) as demo:
        demo.advance(2110)
    summaries = [each.uplink for each in demo.sent if isinstance(each.uplink, wire.Health)]
    assert [(each.sequence, each.period_min) for each in summaries] == [(1, 5), (2, 5), (1, 5)]


def test_the_demo_ends_only_when_no_tag_can_restart(url):
    for power, end_s in [(TINY, 4500), (TINY | {"replace_after_s": 9000}, 5000)]:
        with open_demo(url, cows=1, herd=STILL, power=power) as demo:
            demo.options = replace(demo.options, duration_s=5000, speed=0)
            run_paced(demo, lambda: None)
        assert demo.totals()["simulated_s"] == end_s
        assert list_items(url, "/api/tags")[0]["silent"]


@pytest.mark.proof
def test_the_sun_restarts_a_tag_when_the_simulator_does(url):
    season = {"site": {"weather": "miami"}, "start": "2027-06-01"}
    power = {"battery_mah": 3, "panel_cm2": 8}
    with open_demo(url, cows=1, heartbeat_s=900, power=power, **season) as demo:
        demo.advance(14 * 3600)
    happened = log.events_table(simulated(demo).take_log())
    flat_s, restarted_s = (
        happened["time_s"][happened["event"] == name].iloc[0] for name in ("ran_flat", "restarted")
    )
    last_s, first_s = max(itertools.pairwise(seconds(demo)), key=lambda pair: pair[1] - pair[0])
    assert flat_s - 1200 <= last_s < flat_s
    assert first_s == pytest.approx(restarted_s, abs=300)
    assert 5 < restarted_s / 3600 < 10
    assert list_items(url, "/api/tags")[0]["battery"] > 90
