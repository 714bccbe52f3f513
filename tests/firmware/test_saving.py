"""The C tag reads its board's gauge, and tells the receiver when its ephemeris may go stale."""

import numpy as np
import pytest

from herdtag.sim import Config
from herdtag.tag import interface, wire
from herdtag.tag.wire import FenceMessage, Report, SettingsMessage
from tests.firmware.console import SQUARE, give_fixes

PREDICTIVE = Config.preset("predictive")
DAY_MS = 86_400_000


def give_planned_fix(tag, depth_m=190, late_s=0):
    """Answer the tag's plan, and return the seconds that it then waits."""
    give_fixes(tag, depth_m, every_s=max(tag.fix_ms - tag.now_ms, 100) / 1000 + late_s)
    return (tag.fix_ms - tag.now_ms) / 1000


def rest(tag):
    """Rest far from the fence, and return the longest wait in seconds."""
    tag.command("motion", interface.RESTING)
    return max(give_planned_fix(tag) for _ in range(30))


def start_resting(tag, config=PREDICTIVE):
    tag.start(config)
    tag.receive_message(SQUARE, 1)
    return rest(tag)


@pytest.mark.parametrize(
    ("charge_percent", "has_panel", "idle_s"),
    [(100, True, 200), (40, True, 800), (40, False, 236), (101, True, 200), (255, True, 200)],
)
def test_a_low_cell_stretches_the_wait_and_an_unknown_one_does_not(
    tag, charge_percent, has_panel, idle_s
):
    tag.command("battery", charge_percent, has_panel)
    wait_s = start_resting(tag, Config.preset("predictive", idle_interval_s=200))
    assert wait_s == idle_s - 29 * tag.stale_advice[-1]
    assert tag.status().battery_percent == (charge_percent if charge_percent <= 100 else None)


@pytest.mark.parametrize(("kind", "readings"), [("standard", 0), ("predictive", 2)])
def test_the_gauge_is_read_for_each_report_and_every_five_minutes_for_predictive(
    tag, kind, readings
):
    tag.start(Config.preset(kind))
    tag.receive_message(SQUARE, 1)
    tag.wait(1)
    tag.gauge_readings_ms.clear()
    give_fixes(tag, *[50] * 70, every_s=10)
    assert len(tag.gauge_readings_ms) == readings
    tag.command("battery", 12, False)
    tag.wait(201)
    assert tag.messages(Report)[-1][1].battery_percent == 12


def test_the_receiver_is_advised_at_the_start_and_then_before_a_plan_on_each_change(tag):
    start_resting(tag)
    assert tag.stale_advice[0] is False
    assert tag.stale_advice[-1] is True
    tag.output_lines.clear()
    give_fixes(tag, 5, 5, every_s=1)
    calls = [line.split()[0] for line in tag.output_lines]
    assert calls[calls.index("stale") + 1] == "plan"
    assert tag.stale_advice[-1] is False
    assert np.diff(tag.stale_advice).all()


@pytest.mark.parametrize(
    "message",
    [FenceMessage(), SettingsMessage({"kind": 0}), SettingsMessage({"warning_cm": 1100}), None],
)
def test_a_cleared_fence_new_settings_or_a_reset_takes_the_advice_back(tag, message):
    start_resting(tag)
    assert tag.stale_advice[-1]
    if message is None:
        tag.start(PREDICTIVE)
    else:
        tag.receive_message(message, 2)
    assert not tag.stale_advice[-1]


def test_a_board_need_not_take_the_advice(tag):
    tag.command("no_ephemeris_control")
    assert start_resting(tag) > 1000
    assert tag.stale_advice == []


def test_the_longest_wait_is_a_day_and_a_fix_that_a_download_delays_is_taken(tag):
    tag.command("battery", 0, True)
    config = Config.preset("predictive", idle_interval_s=86_400, report_interval_s=86_400)
    tag.start(config)  # with no fence, the cow is as far inside as can be
    assert max(give_planned_fix(tag, late_s=30) for _ in range(6)) == 86_400
    assert any(tag.stale_advice)
    assert not any(report.flags & wire.FLAG_STALE_FIX for _, report in tag.messages(Report))


@pytest.mark.parametrize("resets", [False, True])
def test_a_restarted_controller_learns_nothing_from_the_time_before(tag, resets):
    """Taken for a false report of walking, that time would make the accelerometer seem poor."""

    def get_waits_s():
        tag.command("motion", interface.GRAZING)
        give_fixes(tag, 60, 60)
        waits_s = [give_planned_fix(tag, 60) for _ in range(10)]
        tag.command("motion", interface.RESTING)
        waits_s += [give_planned_fix(tag, 60) for _ in range(30)]
        tag.command("motion", interface.UNKNOWN)
        return waits_s

    tag.start(PREDICTIVE)
    tag.receive_message(SQUARE, 1)
    tag.receive_message(SettingsMessage({}), 1)
    when_new_s = get_waits_s()
    tag.wait_until(DAY_MS)
    if resets:
        tag.start(PREDICTIVE)
    tag.receive_message(SettingsMessage({}), 2)
    assert get_waits_s() == when_new_s
