"""The C main loop: fences and settings over a bad link, the duty cycle, and resets."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

import herdtag
from herdtag.sim import Config, HerdModel, run
from herdtag.tag import events, guard, interface, wire
from herdtag.tag.config import KINDS
from herdtag.tag.controllers import controller_for
from herdtag.tag.radio import REGIONS, time_on_air_ms
from herdtag.tag.wire import FenceMessage, Health, Report, SettingsMessage, TrialLog, fragments
from herdtag.tag.wire.packing import pack
from herdtag.tag.wire.settings_message import CEILINGS, NAMES, limits_of
from tests.firmware import console, toolchain

ORIGIN = (-33.9, 179.999)  # so the fences straddle the 180th meridian
STORAGE_V1 = Path(__file__).parents[1] / "formats" / "storage-v1.bin"
LAX = Config(bursts_per_episode=12, burst_gap_s=2, cooldown_s=60, bursts_per_day=40)


def square(fence_id, half_m=200):
    return wire.fit_to_tag(shapely.box(-half_m, -half_m, half_m, half_m), ORIGIN, fence_id).message


def ring(fence_id):
    """As many corners as a tag holds, and a hole."""
    disc = shapely.Point(0, 0).buffer(200, 14) - shapely.Point(0, 50).buffer(30, 2)
    return wire.fit_to_tag(disc, ORIGIN, fence_id).message


SQUARE = square(1)


def stand(tag, *depths_m, every_s=2):
    """Give fixes this far inside the south edge of a fence 200 m from the origin."""
    for depth_m in depths_m:
        tag.wait(every_s)
        if tag.is_on:
            tag.fix(*SQUARE.projection.to_degrees(0, 100 * (depth_m - 200)))


def approach(tag):
    """Earn one burst, if the caps allow, and turn away. Return whether it sounded."""
    before = len(tag.sounds_ms)
    stand(tag, 30, 30, 5, 30, every_s=40)
    return len(tag.sounds_ms) > before


def acknowledged(tag):
    report = tag.status()
    return report.fence_id, bool(report.flags & wire.FLAG_FENCE_ACK)


def test_a_new_tag_reports_no_fence_and_no_fix_and_stays_silent(tag):
    tag.start()
    assert tag.messages(Report) == [(0, Report(battery_percent=87))]
    assert not approach(tag)
    assert tag.status().lat == pytest.approx(ORIGIN[0] - 170 / 111_000, abs=2e-5)


def test_reports_follow_her_state(tag):
    tag.start()
    tag.take(SQUARE, 1)
    states = [tag.status().state]
    for depth_m in (50, 5, -10, 50):
        stand(tag, depth_m, depth_m)
        states.append(tag.status().state)
    assert states == ["unplaced", "inside", "warning", "escaped", "inside"]
    for found, lat_e7, accuracy_cm in [(0, 0, 300), (1, 900_000_001, 300), (1, 0, 801)]:
        stand(tag, 50)
        good = tag.status()
        tag.tell("fix", found, lat_e7, 0, accuracy_cm)
        assert (tag.status().lat, tag.status().flags) == (
            good.lat,
            good.flags | wire.FLAG_STALE_FIX,
        )


@pytest.mark.parametrize("region", REGIONS)
def test_a_fence_arrives_through_loss_repeats_and_an_older_ones_fragments(tag, region):
    rng = np.random.default_rng(0)
    tag.start()
    tag.take(SQUARE, 2**32 - 2)
    old, new = ring(2).downlinks(2**32 - 1, region), ring(3).downlinks(5, region)  # it wraps
    held_back = new.pop(rng.integers(len(new)))
    mixed = [*old[1:], *new, *new, *SQUARE.downlinks(2**32 - 2)]
    tag.hear(wire.FENCE_PORT, [mixed[at] for at in rng.permutation(len(mixed))] + old)
    assert acknowledged(tag) == (1, False)
    assert approach(tag)

    tag.hear(wire.FENCE_PORT, [held_back])
    assert tag.messages(Report)[-1][0] == tag.now_ms
    tag.hear(wire.FENCE_PORT, old)
    assert acknowledged(tag) == (3, True)
    stand(tag, 250, 250)  # in the hole
    assert tag.status().state == "escaped"


def test_a_damaged_fence_is_not_taken_until_it_is_sent_again(tag):
    tag.start()
    tag.take(SQUARE, 1)
    good = ring(2).downlinks(2)
    tag.hear(wire.FENCE_PORT, [good[0][:-1] + bytes([good[0][-1] ^ 1]), *good[1:]])
    tag.hear(wire.SETTINGS_PORT, good)
    assert acknowledged(tag) == (1, False)
    tag.hear(wire.FENCE_PORT, good)
    assert acknowledged(tag) == (2, True)


def test_a_fence_can_be_cleared_for_good(tag):
    tag.start()
    tag.take(SQUARE, 1)
    tag.take(FenceMessage(), 2)
    tag.start()
    tag.take(SQUARE, 1)
    assert acknowledged(tag) == (0, True)
    assert not approach(tag)


def test_c_and_python_take_the_same_fences(tag):
    rng, verdicts = np.random.default_rng(1), []
    tag.start()
    for revision in range(1, 400):
        body = bytearray(rng.choice([SQUARE, SQUARE, FULL]).encode())
        at = rng.integers(len(body) if revision % 2 else 16)
        body[at : at + rng.integers(3)] = [0, 2, 3, 255, 0, 0][rng.integers(5) :][: rng.integers(3)]
        body = bytes(body[: rng.choice([1, 14, 300], p=[0.05, 0.05, 0.9])])
        tag.hear(wire.FENCE_PORT, fragments(wire.FENCE_PORT, body, revision))
        try:
            verdicts.append(FenceMessage.decode(body) is not None)
        except wire.DecodeError:
            verdicts.append(False)
        assert acknowledged(tag)[1] == verdicts[-1], body.hex()
    assert 0.2 < np.mean(verdicts) < 0.8


FULL = FenceMessage(9, SQUARE.projection, 1, (tuple((x, x * x) for x in range(64)),))


def test_each_setting_is_taken_at_its_limits_and_refused_past_them(tag):
    tag.start(Config(near_interval_s=0.1, idle_interval_s=86_400))
    in_force = 0
    for number, name in enumerate(NAMES):
        low, high = limits_of(name)
        for value in (low - 1, low, high, high + 1):
            revision = 2 * len(tag.said) + 1 - in_force
            body = pack([("number", number, 8), (name, value, -32)])
            tag.wait(1)
            tag.hear(wire.SETTINGS_PORT, fragments(wire.SETTINGS_PORT, body, revision))
            tag.wait(1)
            was_taken = bool(tag.messages(Report)[-1][1].flags & wire.FLAG_SETTINGS_ODD) != in_force
            assert was_taken == (low <= value <= high), (name, value)
            in_force ^= was_taken


@pytest.mark.parametrize("name", CEILINGS)
def test_a_build_past_a_ceiling_does_not_start(tag, name):
    low, high = CEILINGS[name]
    tag.start(**{name: low - 1 if low else high + 1})
    assert not tag.is_on


def test_settings_take_effect_outlast_a_reset_and_can_be_undone(tag):
    tag.start()
    tag.take(SQUARE, 1)
    wanted = Config.preset("predictive", bursts_per_day=0, health_interval_s=600)
    tag.take(SettingsMessage.between(Config(), wanted), 1)
    tag.start()
    assert tag.accelerometer_is_on
    tag.wait(1300)
    sensed = {"period_min": 10, "activity_mg": 120, "mean_temperature_c": 38.5}
    assert [each for _, each in tag.messages(Health)] == [
        Health(sequence=n, **sensed) for n in (0, 1)
    ]
    assert not approach(tag)
    tag.take(SettingsMessage({}), 2)
    assert not tag.accelerometer_is_on
    assert approach(tag)


def test_events_wait_for_the_duty_cycle_and_none_is_dropped(tag):
    tag.start(silence_ratio=99)
    tag.tell("radio", True, 1483)  # SF12
    tag.take(SQUARE, 1)
    stand(tag, 50, 50, *[-10, -10, 50, 50] * 20)
    tag.wait(3 * 3600)
    times_ms, reports = zip(*tag.messages(Report), strict=True)
    assert np.diff([-1483, *times_ms]).min() == 148_300
    crossings = [report for report in reports if report.event != "routine"]
    assert [report.event for report in crossings] == ["breach", "returned"] * 20
    assert all(report.flags & wire.FLAG_DELAYED for report in crossings)


def test_a_reset_owes_the_silence_of_an_uplink_that_carried_mac_answers(tag):
    tag.start(silence_ratio=99)
    tag.wait(300)
    assert tag.uplinks[0][0] >= 99 * time_on_air_ms(13 + 15 + 11, 12)


def test_waiting_events_outlast_a_reset_and_sent_ones_do_not(tag):
    tag.start(silence_ratio=99)
    tag.take(SQUARE, 1)
    stand(tag, 50, 50, -10, -10, 50, 50)
    for _ in range(2):
        tag.start(silence_ratio=99)
        tag.wait(600)
    sent = [(r.event, r.flags & wire.FLAG_DELAYED > 0) for _, r in tag.messages(Report)]
    assert sent == [("breach", True), ("returned", True), ("routine", False)]


@pytest.mark.parametrize("airtime_ms", [0, 371])  # the radio is busy, or sends a MAC answer
def test_a_report_that_did_not_go_is_sent_again(tag, airtime_ms):
    tag.start()
    tag.take(SQUARE, 1)
    stand(tag, 50, 50)
    tag.tell("radio", False, airtime_ms)
    stand(tag, -10, -10)
    tag.tell("radio", True, 371)
    tag.uplinks.clear()
    tag.wait(60)
    assert [report.event for _, report in tag.messages(Report)] == ["breach"]


def test_power_may_fail_at_any_byte_of_storing_a_fence(tag):
    tag.start()
    held, outcomes = 0, set()
    for cut_at in range(380):
        fence = FenceMessage(1 + cut_at % 255, SQUARE.projection, SQUARE.unit_cm, SQUARE.rings)
        tag.take(fence, 2 * cut_at + 1)
        held = fence.fence_id
        tag.tell("flash_faults", cut_at, False)
        tag.take(FenceMessage(1 + held % 255, fence.projection, 9, fence.rings), 2 * cut_at + 2)
        survived = tag.is_on
        tag.tell("flash_faults", -1, False)
        tag.start()
        report = tag.messages(Report)[-1][1]
        assert report.fence_id == (1 + held % 255 if survived else held)
        outcomes.add(survived)
    assert outcomes == {False, True}


def test_resets_and_power_cuts_do_not_lift_the_caps(tag):
    rng = np.random.default_rng(2)
    tag.start(LAX)
    tag.take(SQUARE, 1)
    while tag.now_ms < 100 * 3_600_000:
        tag.tell("flash_faults", rng.integers(3000), False)
        stand(tag, 30, 30, *np.linspace(9, 1, 10), 30, every_s=rng.choice([0.5, 3, 20, 200]))
        tag.tell("flash_faults", -1, False)
        tag.start(LAX)
        for _ in range(5 * (rng.random() < 0.2)):  # a spell with no reset, which the caps remember
            stand(tag, 30, every_s=3600)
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
    tag.take(SQUARE, 1)
    tag.tell("flash_faults", -1, True)
    tag.take(square(2), 2)
    assert not approach(tag)
    assert (acknowledged(tag), tag.status().cues) == ((1, False), 0)


def test_a_burst_that_could_not_be_stored_is_neither_turned_from_nor_ignored(tag):
    tag.start()
    tag.take(SQUARE, 1)
    tag.tell("flash_faults", -1, True)
    approach(tag)
    stand(tag, *np.linspace(9.9, 0.1, 12), every_s=6)
    assert tag.status().turns == 0
    assert {report.event for _, report in tag.messages(Report)} == {"routine"}


def test_new_settings_in_an_episode_are_no_turn(tag):
    tag.start()
    tag.take(SQUARE, 1)
    stand(tag, 30, 30, 5)
    tag.take(SettingsMessage({"warning_cm": 1500}), 1)
    stand(tag, 4)
    assert (tag.status().cues, tag.status().turns) == (1, 0)


@pytest.mark.parametrize("shift_m", [2, 4, 50])
def test_a_fence_with_another_origin_is_not_taken_for_her_moving(tag, shift_m):
    """Only the far side moves, and she stands still in the zone."""
    tag.start(Config.preset("predictive"))
    tag.take(SQUARE, 1)
    tag.tell("motion", interface.GRAZING)
    stand(tag, *[3] * 20, every_s=10)
    moved = wire.fit_to_tag(shapely.box(-200, -200, 200, 200 + 2 * shift_m), ORIGIN, 2).message
    tag.take(moved, 2)
    stand(tag, *[3] * 20, every_s=10)
    assert tag.sounds_ms == []


@pytest.mark.parametrize(("interval_ms", "is_taken"), [(1, False), (59_999, False), (60_000, True)])
def test_health_cannot_be_asked_for_more_than_once_a_minute(tag, interval_ms, is_taken):
    body = pack([("number", NAMES.index("health_interval_ms"), 8), ("value", interval_ms, -32)])
    tag.start()
    tag.hear(wire.SETTINGS_PORT, fragments(wire.SETTINGS_PORT, body, 1))
    tag.wait(1)
    assert bool(tag.messages(Report)[-1][1].flags & wire.FLAG_SETTINGS_ODD) == is_taken
    if is_taken:
        assert SettingsMessage.decode(body).changes == {"health_interval_ms": interval_ms}
    else:
        with pytest.raises(wire.DecodeError, match="0 for never"):
            SettingsMessage.decode(body)


def test_crossings_keep_their_order_after_a_fence_is_cleared_with_her_outside(tag):
    tag.start(silence_ratio=99)
    tag.take(SQUARE, 1)
    stand(tag, -10, -10)
    tag.wait(600)
    tag.take(FenceMessage(), 2)
    tag.take(SQUARE, 3)
    stand(tag, -10, -10, 50, 50)
    tag.wait(600)
    said = [report.event for _, report in tag.messages(Report) if report.event != "routine"]
    assert said == ["breach", "breach", "returned"]

    outbox, said = wire.Outbox(), []
    for happened in ([events.BREACH], [events.BREACH, events.RETURNED]):
        for done in happened:
            outbox.note(done, 0)
        while uplink := outbox.next_uplink(Report(), 0):
            outbox.sent(uplink, 0, 0)
            said.append(uplink.event)
    assert said == ["breach", "breach", "returned"]


def test_version_1_of_the_storage_opens(tag):
    """It holds fence 1, settings with a cap of 4 bursts a day, and 3 bursts."""
    tag.tell("flash", *STORAGE_V1.read_bytes())
    tag.start()
    assert (acknowledged(tag), tag.status().cues) == ((1, True), 3)
    assert [approach(tag), approach(tag)] == [True, False]


class Twin:
    """What Python makes of the same inputs."""

    def __init__(self, config, fence, silence_ratio):
        self.config, self.geometry = config, fence.fence().geometry
        self.state = guard.new_tag(config)
        self.outbox = wire.Outbox(silence_ratio, trial_log=config.sends_trial_log)
        self.sounds_ms = []

    def give(self, time_ms, kind, **fields):
        inputs, done = np.zeros(1, interface.INPUT), np.zeros(1, np.int32)
        for name, value in {"kind": kind, "clock_ms": time_ms, **fields}.items():
            inputs[name] = value
        guard.replay(self.state, self.geometry, controller_for(self.config), inputs, done)
        self.outbox.note(int(done[0]), time_ms)
        self.sounds_ms += [time_ms] * bool(done[0] & events.CUE)

    def expect(self, uplinks):
        for time_ms, port, payload in uplinks:
            status = Report.decode(payload) if port == wire.REPORT_PORT else Report()
            status = Report(**vars(status) | {"flags": status.flags & ~wire.FLAG_DELAYED})
            scoring = self.state["trial"]["score_at_ms"] != 0
            uplink = self.outbox.next_uplink(status, time_ms, scoring=scoring)
            assert (uplink.port, uplink.encode()) == (port, payload)
            self.outbox.sent(uplink, time_ms, 371)


def live(tag, config, silence_ratio):
    """Hand C and Python a simulated cow, at the times that the C asks for."""
    fence = square(1, half_m=40)
    herd = HerdModel(return_after_s=300, graze_chance=0.8)
    day = run(1, 0.4, "naive", fence.fence(), config, pull=0.4, seed=4, herd=herd, record=True)
    truth, rng = day.tracks, np.random.default_rng(0)
    motions = dict(
        zip(1000 * day.motions["time_s"], day.motions["reported"].cat.codes, strict=True)
    )
    twin = Twin(config, fence, silence_ratio)
    tag.start(config, silence_ratio)
    twin.outbox.report_due = True
    twin.expect(tag.uplinks)
    tag.take(fence, 1)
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
            tag.tell("motion", motion := 1 + motions.pop(motion_ms))
            twin.give(time_ms, interface.MOTION, motion=motion)
        else:
            tag.tell("poll")
            if time_ms >= twin.state["next_report_ms"]:
                twin.give(time_ms, interface.TIMER)
        assert tag.fix_ms == twin.state["next_fix_ms"]
        twin.expect(tag.uplinks[checked:])
    return twin


@pytest.mark.parametrize(("kind", "silence_ratio"), list(zip(KINDS, (0, 99), strict=True)))
def test_life_on_the_air_is_what_python_does_on_the_host_and_on_a_cortex_m4(
    tag, kind, silence_ratio
):
    twin = live(tag, Config.preset(kind, sham_fraction=0.3, near_interval_s=5), silence_ratio)
    assert tag.sounds_ms == twin.sounds_ms
    assert len(tag.sounds_ms) > 30
    assert {report.event for _, report in tag.messages(Report)} >= {"breach", "returned"}
    emulated = toolchain.for_cortex_m4(*console.HARNESS).run("".join(tag.said).encode())
    assert emulated.decode() == "".join(tag.heard)


def test_a_trial_log_with_lost_frames_keeps_n_and_can_be_fitted(tag):
    live(tag, Config(sham_fraction=0.3, near_interval_s=5), 0)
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
