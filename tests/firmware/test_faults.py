"""The C tag neither fails silently nor stays silent, when its storage, clock or receiver fails."""

import numpy as np
import pytest

from herdtag.sim import Config
from herdtag.tag import wire
from herdtag.tag.wire import Report, SettingsMessage
from tests.firmware.console import SQUARE, approach, get_fence_ack, give_fixes, make_square

DAY_MS = 86_400_000


def start_fenced(tag, config=None):
    tag.start(config)
    tag.receive_message(SQUARE, 1)
    tag.wait(1)


def wear_out(tag, is_worn=True):
    tag.command("flash_faults", -1, is_worn)


def get_routine_faults(tag):
    return [report.storage_fault for _, report in tag.messages(Report) if report.event == "routine"]


def test_worn_storage_is_reported_within_an_hour_with_no_cue_due_and_so_is_its_recovery(tag):
    start_fenced(tag, Config(report_interval_s=86_400))
    wear_out(tag)
    tag.wait(3600)
    assert get_routine_faults(tag) == [False, False, True]
    wear_out(tag, False)
    tag.wait(600)
    assert get_routine_faults(tag) == [False, False, True, False]


@pytest.mark.parametrize("message", [make_square(2), SettingsMessage({})])
def test_a_message_that_cannot_be_stored_is_a_fault_until_its_own_slots_work(tag, message):
    start_fenced(tag)
    tag.command("worn_slots", 0b001111)
    tag.receive_message(message, 3)
    assert get_routine_faults(tag)[-1]
    assert approach(tag)
    tag.start()
    assert tag.status().storage_fault
    tag.command("worn_slots", 0)
    assert not tag.status().storage_fault
    tag.start()
    assert get_fence_ack(tag) == (1, True)


def test_a_breach_is_still_reported_and_a_reset_is_no_recovery(tag):
    start_fenced(tag)
    wear_out(tag)
    tag.uplinks.clear()
    give_fixes(tag, -10, -10)
    tag.wait(5)
    tag.start()
    sent = [(report.event, report.storage_fault) for _, report in tag.messages(Report)]
    assert sent == [("breach", False), ("routine", True), ("routine", True)]


def test_bursts_that_could_not_sound_use_up_no_cap(tag):
    start_fenced(tag, Config(bursts_per_day=1))
    wear_out(tag)
    assert not approach(tag)
    wear_out(tag, False)
    assert [approach(tag), approach(tag)] == [True, False]


@pytest.mark.parametrize("leap_ms", [20 * DAY_MS, -20 * DAY_MS])
@pytest.mark.parametrize("comes_back", [False, True])
def test_a_leap_of_the_clock_neither_lifts_a_cap_nor_stops_the_tag(tag, leap_ms, comes_back):
    start_fenced(tag, Config(bursts_per_hour=1))
    assert approach(tag)
    tag.shift_clock(leap_ms)
    tag.shift_clock(-leap_ms * comes_back)
    assert not approach(tag)
    tag.uplinks.clear()
    tag.wait(3600)
    assert len(tag.uplinks) == 4
    assert approach(tag)


def test_a_board_that_always_oversleeps_still_reports(tag):
    start_fenced(tag)
    tag.uplinks.clear()
    for _ in range(10):
        tag.shift_clock(3_600_000)
    assert len(tag.uplinks) >= 5


def test_a_receiver_that_never_answers_is_asked_again_and_the_fix_is_flagged(tag):
    start_fenced(tag)
    give_fixes(tag, 50)
    assert not tag.status().flags & wire.FLAG_STALE_FIX
    first_plan_ms = tag.fix_ms
    tag.wait(1800)
    assert tag.status().flags & wire.FLAG_STALE_FIX
    assert tag.fix_ms >= first_plan_ms + 1_800_000


@pytest.mark.parametrize("resets", [False, True])
@pytest.mark.parametrize("message", [make_square(2), SettingsMessage({"warning_cm": 1100})])
def test_a_message_in_mid_episode_earns_no_more_bursts(tag, message, resets):
    start_fenced(tag)
    give_fixes(tag, 30, 30, 9.9, 9.8, 9.7, 9.6, 9.5, every_s=5)
    tag.receive_message(message, 2)
    if resets:
        tag.wait(60)  # so that it saves with no episode open
        tag.start()
    give_fixes(tag, *np.arange(9, 0, -1.1), every_s=5)
    assert len(tag.sounds_ms) == (5 if resets else 6)
    assert [approach(tag), approach(tag)] == [True, True]
