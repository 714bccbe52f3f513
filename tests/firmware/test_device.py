"""What the C tag reports, and when the radio lets it."""

import numpy as np
import pytest

from herdtag.tag import events, wire
from herdtag.tag.wire import FenceMessage, Report
from tests.firmware.console import ORIGIN, SQUARE, approach, give_fixes


def test_a_new_tag_reports_no_fence_and_no_fix_and_stays_silent(tag):
    tag.start()
    assert tag.messages(Report) == [(0, Report(battery_percent=87))]
    assert not approach(tag)
    assert tag.status().lat == pytest.approx(ORIGIN[0] - 170 / 111_000, abs=2e-5)


def test_reports_follow_the_cows_state(tag):
    tag.start()
    tag.receive_message(SQUARE, 1)
    states = [tag.status().state]
    for depth_m in (50, 5, -10, 50):
        give_fixes(tag, depth_m, depth_m)
        states.append(tag.status().state)
    assert states == ["unplaced", "inside", "warning", "escaped", "inside"]
    for found, lat_e7, accuracy_cm in [(0, 0, 300), (1, 900_000_001, 300), (1, 0, 801)]:
        give_fixes(tag, 50)
        good = tag.status()
        tag.command("fix", found, lat_e7, 0, accuracy_cm)
        assert (tag.status().lat, tag.status().flags) == (
            good.lat,
            good.flags | wire.FLAG_STALE_FIX,
        )


def test_events_wait_for_the_duty_cycle_and_none_is_dropped(tag):
    tag.start(silence_ratio=99)
    tag.command("radio", True, 1483)  # SF12
    tag.receive_message(SQUARE, 1)
    give_fixes(tag, 50, 50, *[-10, -10, 50, 50] * 20)
    tag.wait(3 * 3600)
    times_ms, reports = zip(*tag.messages(Report), strict=True)
    assert np.diff([-1483, *times_ms]).min() == 148_300
    crossings = [report for report in reports if report.event != "routine"]
    assert [report.event for report in crossings] == ["breach", "returned"] * 20
    assert all(report.flags & wire.FLAG_DELAYED for report in crossings)


@pytest.mark.parametrize("airtime_ms", [0, 371])  # the radio is busy, or sends a MAC answer
def test_a_report_that_did_not_go_is_sent_again(tag, airtime_ms):
    tag.start()
    tag.receive_message(SQUARE, 1)
    give_fixes(tag, 50, 50)
    tag.command("radio", False, airtime_ms)
    give_fixes(tag, -10, -10)
    tag.command("radio", True, 371)
    tag.uplinks.clear()
    tag.wait(60)
    assert [report.event for _, report in tag.messages(Report)] == ["breach"]


def test_crossings_keep_their_order_after_a_fence_is_cleared_with_the_cow_outside(tag):
    tag.start(silence_ratio=99)
    tag.receive_message(SQUARE, 1)
    give_fixes(tag, -10, -10)
    tag.wait(600)
    tag.receive_message(FenceMessage(), 2)
    tag.receive_message(SQUARE, 3)
    give_fixes(tag, -10, -10, 50, 50)
    tag.wait(600)
    sent_events = [report.event for _, report in tag.messages(Report) if report.event != "routine"]
    assert sent_events == ["breach", "breach", "returned"]

    outbox, sent_events = wire.Outbox(), []
    for happened in ([events.BREACH], [events.BREACH, events.RETURNED]):
        for done in happened:
            outbox.note(done, 0)
        while uplink := outbox.next_uplink(Report(), 0):
            outbox.sent(uplink, 0, 0)
            sent_events.append(uplink.event)
    assert sent_events == ["breach", "breach", "returned"]
