"""The whole C tag beside Python, through hours of a simulated cow's life."""

import numpy as np
import pandas as pd
import pytest

import herdtag
from herdtag.sim import Config, HerdModel, run
from herdtag.tag import events, guard, interface, wire
from herdtag.tag.config import KINDS
from herdtag.tag.controllers import load_controller
from herdtag.tag.wire import Report, TrialLog
from tests.firmware import console, toolchain
from tests.firmware.console import make_square

pytestmark = pytest.mark.proof

CHARGE_PERCENT = 65  # low enough to save


class Twin:
    """What Python makes of the same inputs."""

    def __init__(self, config, fence, silence_ratio):
        self.config, self.geometry = config, fence.fence().geometry
        self.state = guard.init_tag(config)
        self.outbox = wire.Outbox(silence_ratio, trial_log=config.sends_trial_log)
        self.sounds_ms = []

    def give(self, time_ms, kind, **fields):
        inputs, event_bits = np.zeros(1, interface.INPUT), np.zeros(1, np.int32)
        inputs["discharge_percent"], inputs["has_panel"] = 100 - CHARGE_PERCENT, True
        for name, value in {"kind": kind, "clock_ms": time_ms, **fields}.items():
            inputs[name] = value
        guard.replay(self.state, self.geometry, load_controller(self.config), inputs, event_bits)
        self.outbox.note(int(event_bits[0]), time_ms)
        self.sounds_ms += [time_ms] * bool(event_bits[0] & events.CUE)

    def expect(self, uplinks):
        for time_ms, port, payload in uplinks:
            status = Report.decode(payload) if port == wire.REPORT_PORT else Report()
            status = Report(**vars(status) | {"flags": status.flags & ~wire.FLAG_DELAYED})
            scoring = self.state["trial"]["score_at_ms"] != 0
            uplink = self.outbox.next_uplink(status, time_ms, scoring=scoring)
            assert (uplink.port, uplink.encode()) == (port, payload)
            self.outbox.sent(uplink, time_ms, 371)


def run_side_by_side(tag, config, silence_ratio):
    """Hand C and Python a simulated cow, at the times that the C asks for."""
    fence = make_square(1, half_m=40)
    herd = HerdModel(return_after_s=300, graze_chance=0.8)
    day = run(1, 0.4, "naive", fence.fence(), config, pull=0.4, seed=4, herd=herd, record=True)
    truth, rng = day.tracks, np.random.default_rng(0)
    motions = dict(
        zip(1000 * day.motions["time_s"], day.motions["reported"].cat.codes, strict=True)
    )
    twin = Twin(config, fence, silence_ratio)
    tag.command("battery", CHARGE_PERCENT, True)
    tag.start(config, silence_ratio)
    twin.outbox.report_due = True
    twin.expect(tag.uplinks)
    tag.receive_message(fence, 1)
    twin.give(0, interface.NEW_FENCE)
    twin.outbox.report_due = True
    while tag.now_ms < 8 * 3_600_000:
        checked, motion_ms = len(tag.uplinks), next(iter(motions), np.inf)
        tag.wait_until(time_ms := round(min(tag.fix_ms, tag.poll_ms, motion_ms)))
        if time_ms == tag.fix_ms:
            x_m, y_m = (
                np.interp(time_ms / 1000, truth["time_s"], truth[axis]) for axis in ("x_m", "y_m")
            )
            lat, lon = fence.projection.to_degrees(*100 * rng.normal((x_m, y_m), 0.4))
            accuracy_m = rng.choice([3, 20], p=[0.95, 0.05])
            tag.fix(lat, lon, accuracy_m)
            x_cm, y_cm = fence.projection.to_cm(lat, lon)
            twin.give(time_ms, interface.FIX, x_cm=x_cm, y_cm=y_cm, accuracy_cm=100 * accuracy_m)
        elif time_ms == round(min(motion_ms, 1e12)):
            tag.command("motion", motion := 1 + motions.pop(motion_ms))
            twin.give(time_ms, interface.MOTION, motion=motion)
        else:
            tag.command("poll")
            if time_ms >= twin.state["next_report_ms"]:
                twin.give(time_ms, interface.TIMER)
        assert tag.fix_ms == twin.state["next_fix_ms"]
        assert tag.stale_advice[-1] == twin.state["state"]["allow_stale_ephemeris"]
        twin.expect(tag.uplinks[checked:])
    return twin


@pytest.mark.parametrize(("kind", "silence_ratio"), list(zip(KINDS, (0, 99), strict=True)))
def test_the_main_loop_matches_python_on_the_host_and_on_a_cortex_m4(tag, kind, silence_ratio):
    twin = run_side_by_side(
        tag, Config.preset(kind, sham_fraction=0.3, near_interval_s=5), silence_ratio
    )
    assert tag.sounds_ms == twin.sounds_ms
    assert len(tag.sounds_ms) > 30
    assert {report.event for _, report in tag.messages(Report)} >= {"breach", "returned"}
    emulated = toolchain.for_cortex_m4(*console.HARNESS).run("".join(tag.input_lines).encode())
    assert emulated.decode() == "".join(tag.output_lines)


def test_a_trial_log_with_lost_frames_keeps_n_and_can_be_fitted(tag):
    run_side_by_side(tag, Config(sham_fraction=0.3, near_interval_s=5), 0)
    frames = tag.messages(TrialLog)
    del frames[2::3]
    log = pd.DataFrame(
        {"animal": "a", "time": time_ms // 1000 - burst.age_s, **burst._asdict()}
        for time_ms, frame in frames
        for burst in frame.bursts
    )
    real = log[~log["sham"]]
    assert real["n"].diff().max() > 1
    assert real["time"].tolist() == [tag.sounds_ms[n] // 1000 for n in real["n"]]
    assert herdtag.fit(log.assign(time=pd.to_datetime(log["time"] + 1.8e9, unit="s"))).cues > 20
