"""Sending a controller's settings to tags."""

import pytest

from herdtag.tag.config import Config
from herdtag.tag.wire import SettingsMessage
from tests.server.helpers import FakeTag, get, make_fence


@pytest.fixture
def fake_tag(serve):
    fake_tag = FakeTag(serve(downlinks_per_day=100))
    fake_tag.report()
    return fake_tag


def send_settings(fake_tag, text, **params):
    body = {"controller": text, "tags": ["a"]}
    return fake_tag.client.post("/api/settings", json=body, params=params)


def deliver(fake_tag):
    while fake_tag.exchange():
        pass


def status(fake_tag):
    return get(fake_tag.client, "tags/a")["settings"]["status"]


def message_for(**settings):
    return SettingsMessage.between(None, Config(**settings))


def test_settings_go_to_the_chosen_tags_and_are_acknowledged_and_recorded(fake_tag):
    FakeTag(fake_tag.client, "b").report()
    for warning_m in (15, 25):
        send_settings(fake_tag, f"\ufeffwarning_m: {warning_m}\r\n").raise_for_status()
        fake_tag.report()
        assert status(fake_tag) == "queued"
        deliver(fake_tag)
        assert (status(fake_tag), fake_tag.settings) == ("acked", message_for(warning_m=warning_m))
    assert get(fake_tag.client, "tags/b")["settings"] is None
    recorded = get(fake_tag.client, "history", tag="a")["items"][::-1]
    assert [(each["kind"], each["detail"]) for each in recorded if "settings" in each["kind"]] == [
        (kind, f"warning_m={warning_m}")
        for warning_m in (15, 25)
        for kind in ("settings_sent", "settings_acknowledged")
    ]


def test_earlier_settings_that_arrive_late_do_not_acknowledge_their_successor(fake_tag):
    send_settings(fake_tag, "warning_m: 15")
    while not fake_tag.settings:
        fake_tag.exchange()
    send_settings(fake_tag, "warning_m: 25")
    fake_tag.report()
    assert status(fake_tag) != "acked"
    deliver(fake_tag)
    assert (status(fake_tag), fake_tag.settings) == ("acked", message_for(warning_m=25))


@pytest.mark.parametrize("is_acknowledged", [False, True])
def test_a_wiped_tag_does_not_acknowledge_an_even_revision(fake_tag, is_acknowledged):
    make_fence(fake_tag.client, tags="a")
    send_settings(fake_tag, "bursts_per_hour: 20")
    deliver(fake_tag)
    send_settings(fake_tag, "bursts_per_hour: 5")
    if is_acknowledged:
        deliver(fake_tag)
    wiped = FakeTag(fake_tag.client)
    wiped.minutes = fake_tag.minutes
    wiped.report()
    assert status(wiped) == "queued"
    deliver(wiped)
    assert (status(wiped), wiped.settings) == ("acked", message_for(bursts_per_hour=5))


def test_a_fence_goes_before_settings(fake_tag):
    send_settings(fake_tag, "warning_m: 15")
    make_fence(fake_tag.client, tags="a")
    fake_tag.exchange()
    assert (fake_tag.fence.corners, fake_tag.settings) == (4, None)
    deliver(fake_tag)
    assert status(fake_tag) == "acked"


def test_silence_goes_by_the_interval_that_a_tag_acknowledged(fake_tag, clock):
    send_settings(fake_tag, "report_interval_s: 3600")
    deliver(fake_tag)
    for later_minutes, is_silent in ((179, False), (181, True)):
        clock.minutes = fake_tag.minutes + later_minutes
        assert get(fake_tag.client, "tags/a")["silent"] == is_silent


def test_settings_that_would_end_a_trial_get_a_caution(serve):
    fake_tag = FakeTag(serve(controller=Config(trial=True, health_interval_s=3600)))
    fake_tag.report()
    plan = send_settings(fake_tag, "warning_m: 15", dry_run=True).json()
    assert "end the trial" in plan["cautions"][0]
    assert "stop the health summaries" in plan["cautions"][1]
    assert get(fake_tag.client, "tags/a")["settings"] is None


def test_changes_are_against_what_the_chosen_tags_were_sent(fake_tag):
    send_settings(fake_tag, "{trial: true, warning_m: 20}")
    plan = send_settings(fake_tag, "warning_m: 15", dry_run=True).json()
    assert sorted(plan["changes"]) == ["trial: True to False", "warning_m: 20 to 15"]
    assert "end the trial" in plan["cautions"][0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("warnign_m: 15", "warning_m"),
        ("warning_m: -1", "warning_m"),
        ("bursts_per_hour: 250", "bursts_per_hour"),
        ("warning_m: [", "controller's file"),
        ("- 1", "controller's file"),
        ("", "controller's file"),
        ("warning_m: ${oc.env:HOME}", "warning_m"),
        ("# " * 20_000, "too long"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_settings_are_refused_and_nothing_is_queued(fake_tag, monkeypatch, text, expected):
    monkeypatch.setenv("HOME", "/secret")
    reply = send_settings(fake_tag, text)
    assert reply.status_code == 422
    assert expected in reply.json()["detail"]
    assert "secret" not in reply.text
    assert not fake_tag.exchange()


def test_a_kind_brings_its_own_intervals_and_the_record_states_them(fake_tag):
    preset = Config.preset("predictive")
    send_settings(fake_tag, "kind: predictive")
    deliver(fake_tag)
    assert fake_tag.settings == SettingsMessage.between(None, preset)
    plan = send_settings(fake_tag, "kind: predictive\nidle_interval_s: 60").json()
    assert plan["changes"] == [f"idle_interval_s: {preset.idle_interval_s:g} to 60"]
    assert "idle_interval_s=60" in get(fake_tag.client, "tags/a")["settings"]["controller"]
