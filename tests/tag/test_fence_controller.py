import math

import pytest

from herdtag.errors import InputError
from herdtag.sim import Config, Fence, FenceController

FIELD = Fence([(-500, 0), (500, 0), (500, 1000), (-500, 1000)])  # y is the distance inside


def feed(tag, depths_m, start_s=0.0, every_s=2.0, accuracy_m=3.0):
    return [tag.on_fix(start_s + every_s * n, 0, y, accuracy_m) for n, y in enumerate(depths_m)]


def events(decisions):
    return [event for decision in decisions for event in decision.events]


def creep(start_m, fixes, step_m=0.05):
    """Come from afar, then edge toward the fence."""
    return [30, 20, *(start_m - step_m * n for n in range(fixes))]


def test_cues_start_at_the_edge_of_the_warning_zone():
    decisions = feed(FenceController(FIELD), [30, 20, 10.01, 10.0])
    assert [decision.cue for decision in decisions] == [False, False, False, True]


@pytest.mark.parametrize("depths_m", [[5] * 20, [2 + 0.4 * n for n in range(20)], [5, 4.01] * 10])
def test_no_cue_unless_the_cow_is_closing(depths_m):
    assert events(feed(FenceController(FIELD), depths_m)) == []


def test_a_slow_grazer_is_cued_too():
    decisions = feed(FenceController(FIELD), [9 - 0.16 * n for n in range(9)])
    assert [n for n, decision in enumerate(decisions) if decision.cue] == [7]  # 1 m on


def test_no_cue_beyond_the_line():
    assert events(feed(FenceController(FIELD), [30, 20, -0.01, -1, -2])) == []


@pytest.mark.parametrize(("after_m", "fixes"), [([11.99, 12], 2), ([9] * 12, 10)])
def test_a_cow_has_turned_when_it_retreats_or_stalls(after_m, fixes):
    decisions = feed(FenceController(FIELD), [30, 20, 9, *after_m])
    assert events(decisions) == ["cue", "turned"]
    assert decisions[2 + fixes].events == ("turned",)


def test_six_bursts_then_cue_ignored_then_a_cool_down():
    decisions = feed(FenceController(FIELD), creep(9.9, 160), every_s=1)
    assert [n for n, decision in enumerate(decisions) if decision.cue][:7] == [
        *range(2, 32, 5),
        152,
    ]
    assert decisions[32].events == ("cue_ignored",)
    assert decisions[32].uplink


def test_a_cap_ends_the_episode():
    decisions = feed(FenceController(FIELD, Config(bursts_per_hour=2)), creep(9, 40))
    assert events(decisions) == ["cue", "cue", "capped"]


@pytest.mark.parametrize(
    ("config", "window_s", "slot_s"),
    [(Config(bursts_per_hour=1), 3600, 60), (Config(bursts_per_day=1), 86_400, 3600)],
)
def test_a_cap_holds_for_its_window_and_lifts_within_a_slot(config, window_s, slot_s):
    tag = FenceController(FIELD, config)
    assert feed(tag, [30, 20, 9])[-1].cue
    assert not tag.on_fix(4 + window_s, 0, 8, 3).cue
    assert tag.on_fix(4 + window_s + slot_s, 0, 7, 3).cue


def test_one_stray_fix_declares_no_breach():
    assert "breach" not in events(feed(FenceController(FIELD), [50, 50, -40, 50, -40, 50]))


@pytest.mark.parametrize(("depth_m", "expected"), [(-3.0, []), (-3.01, ["breach"])])
def test_a_breach_is_two_fixes_over_three_metres_out(depth_m, expected):
    assert events(feed(FenceController(FIELD), [50, 50, depth_m, depth_m, depth_m])) == expected


def test_silence_from_a_breach_until_the_cow_returns():
    tag = FenceController(FIELD)
    out = feed(tag, [30, 20, 5, -4, -8, 9, -1, 6], every_s=6)
    assert events(out) == ["cue", "breach"]
    assert tag.escaped
    back = tag.on_fix(60, 0, 30, 3)
    assert (back.events, back.uplink, out[4].uplink) == (("returned",), True, True)


def test_a_tag_that_starts_outside_says_so():
    assert events(feed(FenceController(FIELD), [-20, -20])) == ["breach"]


def test_a_new_fence_cancels_the_episode_and_does_not_cue_the_shut_out():
    tag = FenceController(FIELD)
    feed(tag, [30, 20, 9])
    moved = tag.set_fence(5, Fence([(-500, 11), (500, 11), (500, 1000), (-500, 1000)]))
    assert moved.events == ("cancelled",)
    assert moved.next_fix_s == pytest.approx(5.1)
    assert events(feed(tag, [10, 19, 9, 15, 9, 7, 6], start_s=20, every_s=6)) == ["breach"]


def test_a_new_fence_in_mid_episode_earns_no_more_bursts():
    tag = FenceController(FIELD)
    decisions = feed(tag, creep(9.9, 5), every_s=5)
    tag.set_fence(31, Fence([(-600, 0), (600, 0), (600, 1000), (-600, 1000)]))
    decisions += feed(tag, creep(9, 12), start_s=35, every_s=5)
    assert events(decisions) == [*["cue"] * 6, "cue_ignored"]


def test_no_fence_no_cue():
    decisions = feed(FenceController(None), [30, 20, 9, 5, -10, -20])
    assert events(decisions) == []
    assert decisions[0].next_fix_s == 60


@pytest.mark.parametrize(
    ("accuracy_m", "cued"), [(8, True), (8.01, False), (math.nan, False), (-1, False)]
)
def test_inaccurate_fixes_are_rejected(accuracy_m, cued):
    tag = FenceController(FIELD)
    feed(tag, [30, 20])
    decision = tag.on_fix(4, 0, 9, accuracy_m)
    assert (decision.cue, decision.rejected, decision.next_fix_s) == (cued, not cued, 6)


@pytest.mark.parametrize("time_s", [1e7, 1e7 - 1, 1e7 - 30 * 86_400])
def test_repeated_and_out_of_order_fixes_are_rejected(time_s):
    tag = FenceController(FIELD)
    feed(tag, [50, -20], start_s=1e7 - 2)
    decision = tag.on_fix(time_s, 0, -20, 3)
    assert (decision.rejected, decision.events) == (True, ())


@pytest.mark.parametrize(
    ("depth_m", "wait_s"), [(5, 2), (13, 2), (40, 20), (100, 60), (400, 60), (-40, 20)]
)
def test_fixes_stretch_as_far_as_a_fast_cow_allows(depth_m, wait_s):
    assert FenceController(FIELD).on_fix(0, 0, depth_m, 3).next_fix_s == wait_s


def test_reports_every_900_seconds():
    tag = FenceController(FIELD)
    assert [t for t in range(0, 3000, 50) if tag.tick(t).uplink] == [900, 1800, 2700]


def test_the_clock_may_wrap_or_leap():
    depths_m = creep(9.9, 60)
    expected = [d.events for d in feed(FenceController(FIELD), depths_m)]
    tag = FenceController(FIELD)
    assert [d.events for d in feed(tag, depths_m, start_s=2**32 / 1000 - 20)] == expected
    assert feed(tag, [30, 20, 9], start_s=2**32 / 1000 + 40 * 86_400)[-1].cue


def test_a_bad_time_is_refused():
    with pytest.raises(InputError, match="time_s"):
        FenceController(FIELD).on_fix(math.nan, 0, 5, 3)
