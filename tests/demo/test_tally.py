"""The demo's counts and clock, against the server's."""

from datetime import UTC, datetime, timedelta

import pytest

from herdtag.cli.demo import _format_report
from herdtag.tag import wire
from tests.demo.helpers import call_api, list_items, open_demo
from tests.server.helpers import ttn_body

PRESSING = {
    "cows": 6,
    "pull": 1,
    "heartbeat_s": 86_400,
    "herd": {"walk_chance": 1, "graze_chance": 0, "walk_speed_m_per_s": 0.3, "pull_y_m": -900},
}


def run(url, until_s=1500, **changes):
    with open_demo(url, **PRESSING | changes) as demo:
        demo.advance(until_s)
        heard = call_api(url, "/api/summary")["cues"]
        demo.finish()
    return demo, heard, call_api(url, "/api/summary")


@pytest.mark.parametrize("drop_fraction", [0, 0.3])
def test_the_last_cues_reach_the_server(url, drop_fraction):
    demo, heard, summary = run(url, drop_fraction=drop_fraction)
    totals = demo.totals()
    assert heard < summary["cues"] == totals["cues"]
    assert 0 < summary["turns"] == totals["turned"] == demo.herd.cows["tally"]["turned"].sum()
    assert totals["trial"] is None
    assert "sham" not in _format_report(totals)


def test_the_end_does_not_wait_for_a_dead_link(url):
    with open_demo(url, **PRESSING) as demo:
        demo.advance(1500)
        demo.herd.world["link"]["loss_fraction"] = 1
        demo.finish()
    assert call_api(url, "/api/summary")["cues"] < demo.totals()["cues"]


def test_cues_and_shams_are_counted_apart_as_on_the_server(url):
    demo, _, summary = run(url, controller={"sham_fraction": 0.5})
    totals = demo.totals()
    trial = totals["trial"]
    assert trial == summary["trial"]
    assert 0 < trial["turns"] <= trial["cues"] <= totals["cues"]
    assert 0 < trial["sham_turns"] <= trial["shams"] <= totals["shams"]
    report = " ".join(_format_report(totals).split())
    assert f"cues -> turned {trial['turns']} of {trial['cues']} scored" in report
    assert f"shams -> turned {trial['sham_turns']} of {trial['shams']} scored" in report


def test_no_turn_after_a_sham_is_put_down_to_a_cue(url):
    demo, _, _ = run(url, 3600, herd={}, controller={"sham_fraction": 1})
    assert demo.herd.cows["tally"]["turned"].sum() > 0
    assert (demo.totals()["turned"], demo.totals()["trial"]["cues"]) == (0, 0)


def test_the_demos_clock_leaves_a_real_tag_alone(url):
    report = wire.Report(lat=38.45, lon=-96.55, state="escaped", event="breach", fence_id=9)
    call_api(url, "/ingest/ttn", "POST", ttn_body("daisy", report, datetime.now(UTC), 1))
    power = {"battery_mah": 1, "processor_ua": 4000}  # flat after 900 s
    with open_demo(url, cows=1, power=power) as demo:
        demo.advance(4 * 3600)
    assert [(tag["id"], tag["silent"]) for tag in list_items(url, "/api/tags")] == [
        ("daisy", False),
        ("tag-01", True),
    ]
    demo_now = datetime.fromisoformat(call_api(url, "/api/demo/clock")["time"])
    assert demo_now == demo.start + timedelta(hours=4)
    assert datetime.fromisoformat(call_api(url, "/api/summary")["now"]) <= datetime.now(UTC)


def test_a_second_run_does_not_touch_the_pasture(url):
    versions = []
    for _ in range(2):
        with open_demo(url, cows=1):
            versions += [fence["version"] for fence in list_items(url, "/api/fences")]
    assert versions == [versions[0]] * 2
