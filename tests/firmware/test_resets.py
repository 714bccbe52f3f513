"""What the C tag keeps through resets, power cuts and worn flash."""

from pathlib import Path

import numpy as np
import pytest

from herdtag.sim import Config
from herdtag.tag import wire
from herdtag.tag.radio import time_on_air_ms
from herdtag.tag.wire import FenceMessage, Report
from tests.firmware.console import SQUARE, approach, get_fence_ack, give_fixes, make_square

FORMATS = Path(__file__).parents[1] / "formats"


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
        tag.erases = 0
        tag.receive_message(
            FenceMessage(1 + held % 255, fence.projection, 9, fence.rings), 2 * cut_at + 2
        )
        survived = tag.erases > 1  # it went on to its checkpoint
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


@pytest.mark.parametrize(
    ("cap", "window_s", "slot_s", "run_s"),
    [
        ("bursts_per_hour", 3600, 60, 1200),
        ("bursts_per_hour", 3600, 60, 60),
        ("bursts_per_day", 86_400, 3600, 1200),
        pytest.param("bursts_per_day", 86_400, 3600, 60, marks=pytest.mark.proof),
    ],
)
def test_a_cap_lifts_through_repeated_resets_and_never_early(tag, cap, window_s, slot_s, run_s):
    config = Config(**{cap: 1})
    tag.start(config)
    tag.receive_message(SQUARE, 1)
    while len(tag.sounds_ms) < 2:
        assert tag.now_ms < 1000 * (1.5 * (window_s + slot_s) + 2 * run_s)
        give_fixes(tag, 30, 30, 5, 30)
        tag.wait(run_s - 8)
        tag.start(config)
    assert np.diff(tag.sounds_ms) >= 1000 * window_s


def test_a_cool_down_ends_through_resets_each_minute(tag):
    config = Config(cooldown_s=600)
    tag.start(config)
    tag.receive_message(SQUARE, 1)
    give_fixes(tag, 30, 30, 5)
    for _ in range(16):
        tag.start(config)
        give_fixes(tag, 30, 30, 5, 30)
        tag.wait(52)
    assert 600_000 <= tag.sounds_ms[1] - tag.sounds_ms[0] <= 900_000


@pytest.mark.parametrize(("has_cued", "most_writes"), [(False, 25), (True, 41)])
def test_keeping_time_takes_few_writes_in_the_day_after_a_reset(tag, has_cued, most_writes):
    tag.start()
    tag.receive_message(SQUARE, 1)
    if has_cued:
        assert approach(tag)
    tag.erases = 0
    tag.start()
    tag.wait(86_400)
    assert 24 <= tag.erases <= most_writes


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


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_of_the_storage_opens(tag, version):
    """It holds fence 1, settings with a cap of 4 bursts a day, and 3 bursts."""
    tag.command("flash", *(FORMATS / f"storage-v{version}.bin").read_bytes())
    tag.start()
    assert (get_fence_ack(tag), tag.status().cues) == ((1, True), 3)
    assert [approach(tag), approach(tag)] == [True, False]


def test_version_2_of_the_storage_remembers_the_fence_before(tag):
    """That had a revision from a year ahead."""
    tag.command("flash", *(FORMATS / "storage-v2.bin").read_bytes())
    tag.start()
    tag.receive_message(make_square(2), 1_831_536_000)
    assert get_fence_ack(tag) == (1, True)


def test_a_fence_that_storage_lost_can_be_sent_again(tag):
    tag.start()
    tag.receive_message(SQUARE, 1)
    tag.receive_message(make_square(2), 2)
    for lost_slots, held in [([1], 1), ([0, 1], 0)]:
        tag.command("flash")
        slots = np.frombuffer(tag.flash, np.uint8).reshape(6, -1).copy()
        slots[lost_slots] = 0
        tag.command("flash", *slots.ravel())
        tag.start()
        assert get_fence_ack(tag)[0] == held
        tag.receive_message(make_square(2), 2)
        assert get_fence_ack(tag) == (2, True)
