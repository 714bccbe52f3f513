"""The protocol in Python: uplinks, fragments, settings and the outbox."""

import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from herdtag import InputError
from herdtag.sim import Config
from herdtag.tag import events, wire
from herdtag.tag.radio import REGIONS
from herdtag.tag.wire import Assembler, Burst, Report, SettingsMessage, TrialLog, fit_to_tag
from herdtag.tag.wire.outbox import MAX_QUEUED_BURSTS

EARTH = pyproj.Geod(ellps="WGS84")
SQUARE = shapely.box(-200, -200, 200, 200)


@given(lat=st.floats(-90, 90), lon=st.floats(-180, 180))
def test_a_report_is_11_bytes_and_gives_any_position_to_within_1_4_m(lat, lon):
    payload = Report(lat=lat, lon=lon).encode()
    back = Report.decode(payload)
    assert len(payload) == 11
    assert EARTH.inv(lon, lat, back.lon, back.lat)[2] < 1.4


def test_no_fix_is_not_a_place():
    assert Report.decode(Report().encode()).lat is None
    assert Report.decode(Report(lat=0, lon=0).encode()).lat == 0


@pytest.mark.parametrize(
    ("message", "expected_text"),
    [
        (Report(lat=91, lon=0), "no place on Earth"),
        (Report(lat=float("nan"), lon=0), "no place on Earth"),
        (Report(lat=1), "give neither"),
        (Report(battery_percent=101), "0 to 100"),
        (Report(state="escape"), "Did you mean escaped"),
        (Report(event="breach", storage_fault=True), "Only a routine report"),
        (Report(fence_id=256), "from 0 to 255"),
        (wire.Health(sequence=0, period_min=1, max_temperature_c=float("inf")), "whole number"),
        (TrialLog(sequence=0, bursts=()), "1 to 4 bursts"),
        (TrialLog(sequence=0, bursts=(Burst(9, 0, False, True, True),) * 2), "does not follow"),
        (wire.FenceMessage(1), "0 for no fence"),
        (SettingsMessage({"bursts_per_day": 301}), "from 0 to 300"),
        (SettingsMessage({"volume": 1}), "no volume"),
    ],
)
def test_what_cannot_be_sent_is_refused(message, expected_text):
    with pytest.raises(InputError, match=expected_text):
        message.encode()


@given(
    old=st.binary(max_size=298),
    new=st.binary(max_size=298),
    revision=st.integers(0, 2**32 - 1),
    regions=st.lists(st.sampled_from(list(REGIONS)), min_size=1, max_size=2),
    random=st.randoms(use_true_random=True),
)
def test_fragments_in_any_order_and_of_any_sizes_end_in_the_newer_message(
    old, new, revision, regions, random
):
    payloads = []
    for region in regions:
        for body, number in ((old, revision), (new, (revision + 1) % 2**32)):
            made = wire.fragment(15, body, number, region)
            assert max(map(len, made)) <= REGIONS[region].downlink_bytes
            payloads += made + random.sample(made, len(made) // 2)
    random.shuffle(payloads)
    assembler, taken = Assembler(15), []
    for payload in payloads:
        if (body := assembler.add(payload)) is not None:
            assembler.revision = assembler.arriving
            taken.append(body)
    assert taken in ([new], [old, new])
    assert assembler.is_current


def test_no_flipped_bit_passes_the_crc():
    (payload,) = fit_to_tag(SQUARE, (0, 0)).message.downlinks(1)
    for bit in range(8 * len(payload)):
        try:
            body = Assembler(15).add((int.from_bytes(payload) ^ 1 << bit).to_bytes(len(payload)))
        except wire.DecodeError:
            body = None
        assert body is None


@pytest.mark.parametrize(
    ("key", "allowed", "refused"),
    [
        ("bursts_per_episode", 12, 13),
        ("bursts_per_hour", 60, 61),
        ("bursts_per_day", 300, 301),
        ("burst_gap_s", 2, 1.999),
        ("cooldown_s", 60, 59.999),
    ],
)
def test_settings_cannot_lift_a_cap_past_its_ceiling(key, allowed, refused):
    assert len(SettingsMessage.between(Config(), Config(**{key: allowed})).changes) == 1
    with pytest.raises(InputError, match=f"controller.{key}=.* welfare ceiling.* {allowed}."):
        SettingsMessage.between(Config(), Config(**{key: refused}))


def test_bursts_that_cannot_be_held_show_as_a_gap_and_old_ones_say_so():
    outbox = wire.Outbox(trial_log=True)
    for n in range(MAX_QUEUED_BURSTS + 3):
        outbox.note(events.CUE, 10_000 * n)
    frame = TrialLog.decode(outbox.next_uplink(Report(), 10**9).encode())
    assert [burst.n for burst in frame.bursts] == [3, 4, 5, 6]
    assert frame.bursts[0].age_s == 2**17 - 1
