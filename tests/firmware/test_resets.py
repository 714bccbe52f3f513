"""What the C tag keeps through resets, power cuts and worn flash."""

from pathlib import Path

import numpy as np

from herdtag.sim import Config
from herdtag.tag import wire
from herdtag.tag.radio import time_on_air_ms
from herdtag.tag.wire import FenceMessage, Report
from tests.firmware.console import SQUARE, approach, get_fence_ack, give_fixes, make_square

STORAGE_V1 = Path(__file__).parents[1] / "formats" / "storage-v1.bin"


LAX = Config(bursts_per_episode=12, burst_gap_s=2, cooldown_s=60, bursts_per_day=40)


def test_a_reset_owes_the_silence_of_an_uplink_that_carried_mac_answers(tag):
    tag.start(silence_ratio=99)
    tag.wait(300)
    assert tag.uplinks[0][0] >= 99 * time_on_air_ms(13 + 15 + 11, 12)


def test_waiting_events_outlast_a_reset_and_sent_ones_do_not(tag):
    tag.start(silence_ratio=99)
    tag.receive_message(SQUARE, 1)
    give_fixes(tag, 50, 50, -10, -10, 50, 50)
    for _ in range(2):
        tag.start(silence_ratio=99)
        tag.wait(600)
    sent = [(r.event, r.flags & wire.FLAG_DELAYED > 0) for _, r in tag.messages(Report)]
    assert sent == [("breach", True), ("returned", True), ("routine", False)]


def test_power_may_fail_at_any_byte_of_storing_a_fence(tag):
    tag.start()
    held, outcomes = 0, set()
    for cut_at in range(380):
        fence = FenceMessage(1 + cut_at % 255, SQUARE.projection, SQUARE.unit_cm, SQUARE.rings)
        tag.receive_message(fence, 2 * cut_at + 1)
        held = fence.fence_id
        tag.command("flash_faults", cut_at, False)
        tag.receive_message(
            FenceMessage(1 + held % 255, fence.projection, 9, fence.rings), 2 * cut_at + 2
        )
        survived = tag.is_on
        tag.command("flash_faults", -1, False)
        tag.start()
        report = tag.messages(Report)[-1][1]
        assert report.fence_id == (1 + held % 255 if survived else held)
        outcomes.add(survived)
    assert outcomes == {False, True}


def test_resets_and_power_cuts_do_not_lift_the_caps(tag):
    rng = np.random.default_rng(2)
    tag.start(LAX)
    tag.receive_message(SQUARE, 1)
    while tag.now_ms < 100 * 3_600_000:
        tag.command("flash_faults", rng.integers(3000), False)
        give_fixes(tag, 30, 30, *np.linspace(9, 1, 10), 30, every_s=rng.choice([0.5, 3, 20, 200]))
        tag.command("flash_faults", -1, False)
        tag.start(LAX)
        for _ in range(5 * (rng.random() < 0.2)):  # a spell with no reset, which the caps remember
            give_fixes(tag, 30, every_s=3600)
    sounds_ms = np.array(tag.sounds_ms)
    assert len(sounds_ms) > 40
    assert (sounds_ms[40:] - sounds_ms[:-40]).min() >= 86_400_000
    assert (sounds_ms[30:] - sounds_ms[:-30]).min() >= 3_600_000
    assert np.diff(sounds_ms).min() >= 2000
    reports = [report for _, report in tag.messages(Report)]
    for counter in ("cues", "turns"):
        assert np.diff([getattr(report, counter) for report in reports]).min() >= 0
    assert reports[-1].cues == len(sounds_ms)


def test_with_worn_flash_it_is_silent_and_takes_no_fence(tag):
    tag.start()
    tag.receive_message(SQUARE, 1)
    tag.command("flash_faults", -1, True)
    tag.receive_message(make_square(2), 2)
    assert not approach(tag)
    assert (get_fence_ack(tag), tag.status().cues) == ((1, False), 0)


def test_a_burst_that_could_not_be_stored_is_neither_turned_from_nor_ignored(tag):
    tag.start()
    tag.receive_message(SQUARE, 1)
    tag.command("flash_faults", -1, True)
    approach(tag)
    give_fixes(tag, *np.linspace(9.9, 0.1, 12), every_s=6)
    assert tag.status().turns == 0
    assert {report.event for _, report in tag.messages(Report)} == {"routine"}


def test_version_1_of_the_storage_opens(tag):
    """It holds fence 1, settings with a cap of 4 bursts a day, and 3 bursts."""
    tag.command("flash", *STORAGE_V1.read_bytes())
    tag.start()
    assert (get_fence_ack(tag), tag.status().cues) == ((1, True), 3)
    assert [approach(tag), approach(tag)] == [True, False]
