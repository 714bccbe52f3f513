"""The protocol in Python: positions, fragments, fitted fences and settings."""

import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import example, given, settings
from hypothesis import strategies as st

from herdtag import InputError
from herdtag.readers.boundaries import list_paddocks, read_boundary
from herdtag.sim import Config
from herdtag.tag import events, wire
from herdtag.tag.radio import REGIONS
from herdtag.tag.wire import Assembler, Burst, Report, SettingsMessage, TrialLog, fit_to_tag
from herdtag.tag.wire.outbox import BURSTS_HELD

EARTH = pyproj.Geod(ellps="WGS84")
SQUARE = shapely.box(-200, -200, 200, 200)


@given(lat=st.floats(-90, 90), lon=st.floats(-180, 180))
def test_a_report_is_11_bytes_and_places_her_anywhere_to_within_1_4_m(lat, lon):
    payload = Report(lat=lat, lon=lon).encode()
    back = Report.decode(payload)
    assert len(payload) == 11
    assert EARTH.inv(lon, lat, back.lon, back.lat)[2] < 1.4


def test_no_fix_is_not_a_place():
    assert Report.decode(Report().encode()).lat is None
    assert Report.decode(Report(lat=0, lon=0).encode()).lat == 0


@pytest.mark.parametrize(
    ("message", "said"),
    [
        (Report(lat=91, lon=0), "no place on Earth"),
        (Report(lat=float("nan"), lon=0), "no place on Earth"),
        (Report(lat=1), "give neither"),
        (Report(battery_percent=101), "0 to 100"),
        (Report(state="escape"), "Did you mean escaped"),
        (Report(fence_id=256), "from 0 to 255"),
        (wire.Health(sequence=0, period_min=1, max_temperature_c=float("inf")), "whole number"),
        (TrialLog(sequence=0, bursts=()), "1 to 4 bursts"),
        (TrialLog(sequence=0, bursts=(Burst(9, 0, False, True, True),) * 2), "does not follow"),
        (wire.FenceMessage(1), "0 for no fence"),
        (SettingsMessage({"bursts_per_day": 301}), "from 0 to 300"),
        (SettingsMessage({"volume": 1}), "no volume"),
    ],
)
def test_what_cannot_be_sent_is_refused(message, said):
    with pytest.raises(InputError, match=said):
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


def assert_fits(paddock_m, origin, **limits):
    """Take the fence as a tag decodes it back to the paddock's own metres, with pyproj."""
    fitted = fit_to_tag(paddock_m, origin, **limits)
    message = wire.FenceMessage.decode(fitted.message.encode())
    to_metres = pyproj.Proj(proj="aeqd", lat_0=origin[0], lon_0=origin[1], ellps="WGS84")
    fence_m = shapely.transform(
        message.fence().polygon.segmentize(20),
        lambda xy: np.column_stack(to_metres(*message.projection.to_degrees(*100 * xy.T)[::-1])),
    )
    assert message.corners <= limits.get("max_corners", 64)
    assert paddock_m.contains(fence_m)
    boundary = shapely.points(shapely.get_coordinates(paddock_m.segmentize(paddock_m.length / 3e4)))
    assert shapely.distance(boundary, fence_m).max() == pytest.approx(fitted.error_m, 0.02, 0.05)
    assert paddock_m.area - fence_m.area == pytest.approx(fitted.area_lost_m2, rel=0.05, abs=5)
    return fitted


@pytest.mark.proof
@settings(max_examples=12)
@example(origin=(28.0, -96.55), radius_m=400, corners=5, seed=16131)  # out by rounding alone
@given(
    origin=st.tuples(st.floats(-80, 80), st.sampled_from([-96.55, 0, 180])),
    radius_m=st.sampled_from([30, 400, 5000]),
    corners=st.sampled_from([5, 64, 65, 1500]),
    seed=st.integers(0, 2**32),
)
def test_a_paddock_is_simplified_inward_only(origin, radius_m, corners, seed):
    rng, angle = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, corners, endpoint=False)
    radii = 1 + 0.2 * np.sin(rng.integers(2, 9) * angle) + rng.uniform(-0.004, 0.004, corners)
    outline = shapely.Polygon(radius_m * (radii * (np.cos(angle), np.sin(angle))).T)
    pond = shapely.Point(0, 0).buffer(radius_m * rng.choice([0.002, 0.2]))
    fitted = assert_fits(outline - pond, origin, max_error_m=0.15 * radius_m)
    assert len(fitted.message.rings) == 2


def test_a_paddock_that_fits_keeps_its_corners():
    fitted = assert_fits(SQUARE, (38.45, -96.55))
    assert (fitted.message.corners, round(fitted.error_m, 1)) == (4, 0)


@pytest.mark.proof
@pytest.mark.realdata
@pytest.mark.parametrize("name", ["MI_paddock.shp", "cper_pastures_2017_clip.shp"])
def test_real_paddocks_fit(real_data, name):
    path = real_data / "boundaries" / name
    for index in range(0, len(list_paddocks(path)), 7):
        boundary = read_boundary(path, index=index)
        assert assert_fits(boundary.polygon_m, boundary.origin).error_m < 2


PONDS = shapely.MultiPoint([(x, 0) for x in range(-150, 150, 12)]).buffer(2)
DUMBBELL = shapely.MultiPoint([(0, 0), (500, 0)]).buffer(100) | shapely.box(0, 0, 500, 0.01)


@pytest.mark.parametrize(
    ("paddock_m", "origin", "limits", "said"),
    [
        (SQUARE - PONDS, (0, 0), {}, "25 holes"),
        (SQUARE.centroid.buffer(200), (0, 0), {"max_corners": 8}, "within 10 m"),
        (DUMBBELL, (0, 0), {}, "the best moves it 500"),
        (shapely.box(0, 0, 200_000, 100), (0, 0), {}, "at most 167 km"),
        (SQUARE, (88, 0), {}, "85°"),
        (SQUARE, (0, 0), {"fence_id": 0}, "0 means no fence"),
    ],
)
def test_a_paddock_that_cannot_fit_is_refused_with_the_reason(paddock_m, origin, limits, said):
    with pytest.raises(InputError, match=said):
        fit_to_tag(paddock_m, origin, **limits)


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
    for n in range(BURSTS_HELD + 3):
        outbox.note(events.CUE, 10_000 * n)
    frame = TrialLog.decode(outbox.next_uplink(Report(), 10**9).encode())
    assert [burst.n for burst in frame.bursts] == [3, 4, 5, 6]
    assert frame.bursts[0].age_s == 2**17 - 1


def test_a_plain_paddock_gains_no_corners():
    triangle = shapely.Polygon([(0, 300), (280, -90), (-250, -160)])
    assert fit_to_tag(triangle, (38.45, -96.55)).message.corners == 3
