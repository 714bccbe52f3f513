"""Settings from the server, on virtual tags."""

import itertools

import pytest

from herdtag.demo.client import Downlink
from herdtag.demo.virtual_tag import _changed_by
from herdtag.errors import HerdtagWarning
from herdtag.sim import Response
from herdtag.tag import wire
from herdtag.tag.config import Config
from herdtag.tag.wire.settings_message import to_tag_settings
from tests.demo.helpers import call_api, list_items, open_demo

STILL = {"graze_chance": 0, "walk_chance": 0}
TINY = {"battery_mah": 1, "processor_ua": 4000, "replace_after_s": 300}  # off from 900 to 1200 s


def send_settings(url, controller, tags="all"):
    call_api(url, "/api/settings", "POST", {"controller": controller, "tags": tags})


def history(url, kind):
    return [each["tag"] for each in list_items(url, "/api/history") if each["kind"] == kind]


def give(tag, revision, **changes):
    for payload in wire.SettingsMessage(changes).downlinks(revision):
        tag.receive(Downlink(wire.SETTINGS_PORT, payload, False))


def is_odd(sent):
    return bool(sent.uplink.flags & wire.FLAG_SETTINGS_ODD)


def test_chosen_tags_take_settings_and_acknowledge_each(url):
    with open_demo(url, cows=2, herd=STILL) as demo:
        demo.advance(10)
        send_settings(url, "report_interval_s: 60\nwarning_m: 1000", ["tag-01"])
        demo.advance(600)
        assert history(url, "settings_acknowledged") == ["tag-01"]
        assert [tag["state"] for tag in list_items(url, "/api/tags")] == ["warning", "inside"]
        times = [each.time for each in demo.sent if each.tag == "tag-01" and is_odd(each)]
        assert {(b - a).seconds for a, b in itertools.pairwise(times[1:])} == {60}
        assert not any(is_odd(each) for each in demo.sent if each.tag == "tag-02")

        send_settings(url, "report_interval_s: 100")
        demo.advance(1000)
    assert sorted(history(url, "settings_acknowledged")) == ["tag-01", "tag-01", "tag-02"]
    assert [config.warning_m for config in demo.herd.configs] == [10, 10]


@pytest.mark.parametrize("preset", ["standard", "predictive"])
def test_every_setting_arrives_as_it_was_sent(preset):
    wanted = Config.preset(preset, sham_fraction=0.25, health_interval_s=600, turn_retreat_m=-0.3)
    for built_in in (Config(), Config.preset("predictive", trial=True, health_interval_s=60)):
        for known in (None, built_in):
            held = _changed_by(wire.SettingsMessage.between(known, wanted), built_in)
            assert to_tag_settings(held) == to_tag_settings(wanted)


def test_settings_are_refused_whole_and_replace_those_before(url):
    with open_demo(url, cows=1, herd=STILL) as demo:
        demo.advance(10)
        (tag,) = demo.tags
        give(tag, 1, warning_cm=1500)
        with pytest.warns(HerdtagWarning, match="refused .*idle_interval_s"):
            give(tag, 2, warning_cm=2000, near_interval_ms=3_600_000)
        give(tag, 0, warning_cm=2500)  # too old
        demo.advance(300)
        assert (demo.herd.configs[0].warning_m, is_odd(demo.sent[-1])) == (15, True)
        give(tag, 4, bursts_per_hour=3)
        demo.advance(600)
    assert (demo.herd.configs[0].warning_m, is_odd(demo.sent[-1])) == (10, False)
    assert demo.herd.cows[0]["tag"]["limits"]["bursts_per_hour"] == 3


def test_settings_outlast_a_reset(url):
    with open_demo(url, cows=1, herd=STILL, power=TINY) as demo:
        demo.advance(10)
        send_settings(url, "accelerometer: true\nreport_interval_s: 100")
        demo.advance(1300)
    assert (demo.totals()["restarts"], demo.herd.cows[0]["sensor"]["powered"]) == (1, True)
    assert [((each.time - demo.start).seconds, is_odd(each)) for each in demo.sent[-2:]] == [
        (1200, True),
        (1300, True),
    ]
    assert history(url, "settings_sent") == ["tag-01"]


def test_an_accelerometer_that_is_switched_on_draws_its_current(url):
    def used_mah(is_on):
        power = {"accelerometer_ua": 1000, "classifier_ua": 0, "regulator_efficiency": 1}
        with open_demo(url, cows=1, herd=STILL, power=power | {"supply_v": 3.7}) as demo:
            demo.advance(0)
            give(demo.tags[0], 1, accelerometer=is_on)
            demo.advance(3600)
        return demo.options.scenario.power.battery_mah - demo.herd.cows["battery"]["charge_mah"][0]

    assert used_mah(1) - used_mah(0) == pytest.approx(1, rel=0.05)


def test_health_summaries_follow_the_settings(url):
    with open_demo(url, cows=1, herd={"clique_size": 6}) as demo:
        demo.advance(10)
        send_settings(url, "health_interval_s: 600")
        demo.advance(1600)
        send_settings(url, "warning_m: 15")
        with pytest.warns(HerdtagWarning, match="stop a tag's health summaries"):
            demo.advance(4000)  # they arrive after the report at 2400 s
    summaries = list_items(url, "/api/tags/tag-01/health")
    assert [each["period_min"] for each in summaries] == [5, 10, 10, 10]


@pytest.mark.proof
def test_one_tag_can_run_another_controller_and_a_trial(url):
    def cows(changed=(), **controller):
        with open_demo(url, cows=3, pull=1, response=Response(), controller=controller) as demo:
            demo.advance(0)
            for animal in changed:
                give(demo.tags[animal], 1, kind=1, accelerometer=1, sham_ppm=10**6, trial_log=1)
            demo.advance(4 * 3600)
        logs = {each.tag for each in demo.sent if isinstance(each.uplink, wire.TrialLog)}
        return demo.herd.cows, logs

    (usual, no_logs), (mixed, logs) = cows(), cows(changed=[1])
    assert (no_logs, logs) == (set(), {"tag-02"})
    assert (mixed["tally"][[0, 2]] == usual["tally"][[0, 2]]).all()
    assert mixed["tag"]["state"]["predictive"]["has_track"].tolist() == [False, True, False]
    assert mixed["tally"]["shams"][1] > mixed["tally"]["cues"][1] == 0


@pytest.mark.proof
def test_settings_arrive_over_a_lossy_link_and_again_in_the_next_run(url):
    for run in range(2):
        with open_demo(url, cows=4, drop_fraction=0.3, heartbeat_s=60, herd=STILL) as demo:
            demo.advance(600)
            if not run:
                send_settings(url, "warning_m: 15\nreport_interval_s: 60")
            demo.advance(3600)
        assert [config.warning_m for config in demo.herd.configs] == [15] * 4
        assert len(history(url, "settings_acknowledged")) == 4 * (run + 1)
