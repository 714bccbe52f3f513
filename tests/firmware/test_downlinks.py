"""The C tag takes fences and settings over a bad link."""

import numpy as np
import pytest
import shapely

from herdtag.sim import Config
from herdtag.tag import interface, wire
from herdtag.tag.radio import REGIONS
from herdtag.tag.wire import FenceMessage, Health, Report, SettingsMessage, fragment
from herdtag.tag.wire.packing import pack_bits
from herdtag.tag.wire.settings_message import CEILINGS, NAMES, get_limits
from tests.firmware.console import ORIGIN, SQUARE, approach, get_fence_ack, give_fixes, make_ring

FULL = FenceMessage(9, SQUARE.projection, 1, (tuple((x, x * x) for x in range(64)),))


@pytest.mark.parametrize("region", REGIONS)
def test_a_fence_arrives_through_loss_repeats_and_an_older_ones_fragments(tag, region):
    rng = np.random.default_rng(0)
    tag.start()
    tag.receive_message(SQUARE, 2**32 - 2)
    old, new = (
        make_ring(2).downlinks(2**32 - 1, region),
        make_ring(3).downlinks(5, region),
    )  # it wraps
    held_back = new.pop(rng.integers(len(new)))
    mixed = [*old[1:], *new, *new, *SQUARE.downlinks(2**32 - 2)]
    tag.receive(wire.FENCE_PORT, [mixed[at] for at in rng.permutation(len(mixed))] + old)
    assert get_fence_ack(tag) == (1, False)
    assert approach(tag)

    tag.receive(wire.FENCE_PORT, [held_back])
    assert tag.messages(Report)[-1][0] == tag.now_ms
    tag.receive(wire.FENCE_PORT, old)
    assert get_fence_ack(tag) == (3, True)
    give_fixes(tag, 250, 250)  # in the hole
    assert tag.status().state == "escaped"


def test_a_damaged_fence_is_not_taken_until_it_is_sent_again(tag):
    tag.start()
    tag.receive_message(SQUARE, 1)
    good = make_ring(2).downlinks(2)
    tag.receive(wire.FENCE_PORT, [good[0][:-1] + bytes([good[0][-1] ^ 1]), *good[1:]])
    tag.receive(wire.SETTINGS_PORT, good)
    assert get_fence_ack(tag) == (1, False)
    tag.receive(wire.FENCE_PORT, good)
    assert get_fence_ack(tag) == (2, True)


def test_a_fence_can_be_cleared_for_good(tag):
    tag.start()
    tag.receive_message(SQUARE, 1)
    tag.receive_message(FenceMessage(), 2)
    tag.start()
    tag.receive_message(SQUARE, 1)
    assert get_fence_ack(tag) == (0, True)
    assert not approach(tag)


def test_c_and_python_take_the_same_fences(tag):
    rng, verdicts = np.random.default_rng(1), []
    tag.start()
    for revision in range(1, 400):
        body = bytearray(rng.choice([SQUARE, SQUARE, FULL]).encode())
        at = rng.integers(len(body) if revision % 2 else 16)
        body[at : at + rng.integers(3)] = [0, 2, 3, 255, 0, 0][rng.integers(5) :][: rng.integers(3)]
        body = bytes(body[: rng.choice([1, 14, 300], p=[0.05, 0.05, 0.9])])
        tag.receive(wire.FENCE_PORT, fragment(wire.FENCE_PORT, body, revision))
        try:
            verdicts.append(FenceMessage.decode(body) is not None)
        except wire.DecodeError:
            verdicts.append(False)
        assert get_fence_ack(tag)[1] == verdicts[-1], body.hex()
    assert 0.2 < np.mean(verdicts) < 0.8


def test_each_setting_is_taken_at_its_limits_and_refused_past_them(tag):
    tag.start(Config(near_interval_s=0.1, idle_interval_s=86_400))
    in_force = 0
    for number, name in enumerate(NAMES):
        low, high = get_limits(name)
        for value in (low - 1, low, high, high + 1):
            revision = 2 * len(tag.input_lines) + 1 - in_force
            body = pack_bits([("number", number, 8), (name, value, -32)])
            tag.wait(1)
            tag.receive(wire.SETTINGS_PORT, fragment(wire.SETTINGS_PORT, body, revision))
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
    tag.receive_message(SQUARE, 1)
    wanted = Config.preset("predictive", bursts_per_day=0, health_interval_s=600)
    tag.receive_message(SettingsMessage.between(Config(), wanted), 1)
    tag.start()
    assert tag.accelerometer_is_on
    tag.wait(1300)
    sensed = {"period_min": 10, "activity_mg": 120, "mean_temperature_c": 38.5}
    assert [each for _, each in tag.messages(Health)] == [
        Health(sequence=n, **sensed) for n in (0, 1)
    ]
    assert not approach(tag)
    tag.receive_message(SettingsMessage({}), 2)
    assert not tag.accelerometer_is_on
    assert approach(tag)


def test_new_settings_in_an_episode_are_no_turn(tag):
    tag.start()
    tag.receive_message(SQUARE, 1)
    give_fixes(tag, 30, 30, 5)
    tag.receive_message(SettingsMessage({"warning_cm": 1500}), 1)
    give_fixes(tag, 4)
    assert (tag.status().cues, tag.status().turns) == (1, 0)


@pytest.mark.parametrize("shift_m", [2, 4, 50])
def test_a_fence_with_another_origin_is_not_taken_for_movement(tag, shift_m):
    """Only the far side moves, and the cow stands still in the zone."""
    tag.start(Config.preset("predictive"))
    tag.receive_message(SQUARE, 1)
    tag.command("motion", interface.GRAZING)
    give_fixes(tag, *[3] * 20, every_s=10)
    moved = wire.fit_to_tag(shapely.box(-200, -200, 200, 200 + 2 * shift_m), ORIGIN, 2).message
    tag.receive_message(moved, 2)
    give_fixes(tag, *[3] * 20, every_s=10)
    assert tag.sounds_ms == []


@pytest.mark.parametrize(("interval_ms", "is_taken"), [(1, False), (59_999, False), (60_000, True)])
def test_health_cannot_be_asked_for_more_than_once_a_minute(tag, interval_ms, is_taken):
    body = pack_bits(
        [("number", NAMES.index("health_interval_ms"), 8), ("value", interval_ms, -32)]
    )
    tag.start()
    tag.receive(wire.SETTINGS_PORT, fragment(wire.SETTINGS_PORT, body, 1))
    tag.wait(1)
    assert bool(tag.messages(Report)[-1][1].flags & wire.FLAG_SETTINGS_ODD) == is_taken
    if is_taken:
        assert SettingsMessage.decode(body).changes == {"health_interval_ms": interval_ms}
    else:
        with pytest.raises(wire.DecodeError, match="0 for never"):
            SettingsMessage.decode(body)
