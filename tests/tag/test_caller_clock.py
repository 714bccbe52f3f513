"""`FenceController` with inputs that are dated in the future."""

import pytest

from herdtag.sim import Config, Fence, FenceController
from tests.tag.test_fence_controller import FIELD, creep, events, feed

NOW_S, YEAR_S = 1.8e9, 365 * 86_400
WIDER = Fence([(-600, 0), (600, 0), (600, 1000), (-600, 1000)])
WALK_OUT_M = range(30, -20, -2)

INPUTS = {
    "fix": lambda tag, time_s: tag.on_fix(time_s, 0, 1, 3),
    "rejected fix": lambda tag, time_s: tag.on_fix(time_s, 0, 1, 99),
    "failed fix": lambda tag, time_s: tag.on_failed_fix(time_s),
    "tick": lambda tag, time_s: tag.tick(time_s),
    "motion": lambda tag, time_s: tag.on_motion(time_s, "walk"),
    "fence": lambda tag, time_s: tag.set_fence(time_s, WIDER),
}
each_input = pytest.mark.parametrize("give", INPUTS.values(), ids=INPUTS)


@each_input
@pytest.mark.parametrize("ahead_s", [[300], [YEAR_S], [YEAR_S, YEAR_S, 2 * YEAR_S]])
@pytest.mark.parametrize("fixes_before", [0, 3])
def test_the_cow_is_still_cued_and_seen_to_leave(give, ahead_s, fixes_before):
    tag = FenceController(FIELD)
    feed(tag, [30] * fixes_before, NOW_S - 6)
    for each_s in ahead_s:
        give(tag, NOW_S + each_s)
    decisions = feed(tag, WALK_OUT_M, NOW_S)
    assert not any(decision.rejected for decision in decisions)
    assert events(decisions)[-3:] == ["cue", "cue", "breach"]
    assert decisions[-1].next_fix_s < NOW_S + 60
    assert decisions[-1].next_report_s <= NOW_S + 900


@each_input
@pytest.mark.parametrize("cap", ["bursts_per_hour", "bursts_per_day", "bursts_per_episode"])
def test_no_cap_lifts_early(give, cap):
    tag = FenceController(FIELD, Config(**{cap: 2}))
    decisions = feed(tag, creep(9, 5), NOW_S)
    decisions += [give(tag, NOW_S + YEAR_S), tag.on_fix(NOW_S + YEAR_S, 0, 0.5, 3)]
    decisions += feed(tag, creep(8, 40, 0.2)[2:], NOW_S + 14)
    assert events(decisions).count("cue") == 2


def test_a_leap_that_passes_for_a_stall_does_not_restart_the_episodes_count():
    tag = FenceController(FIELD)
    decisions = feed(tag, creep(9, 5), NOW_S, every_s=5)
    assert tag.on_fix(NOW_S + YEAR_S, 0, 9, 3).events == ("turned",)
    decisions += feed(tag, creep(8, 12)[2:], NOW_S + 35, every_s=5)
    assert events(decisions).count("cue") == 6


def test_a_burst_on_a_future_fix_counts_toward_the_gap_and_the_caps():
    tag = FenceController(FIELD, Config(bursts_per_hour=2))
    feed(tag, [30, 20], NOW_S)
    assert tag.on_fix(NOW_S + YEAR_S, 0, 9, 3).cue
    decisions = feed(tag, creep(8, 20)[2:], NOW_S + 4)
    assert [n for n, decision in enumerate(decisions) if decision.cue] == [3]


def test_replayed_fixes_earn_no_bursts_whichever_way_they_were_dated():
    tag = FenceController(FIELD)
    for start_s in (NOW_S, NOW_S + YEAR_S):
        assert feed(tag, [30, 20, 9], start_s)[-1].cue
    for turn in range(3):
        assert not tag.on_fix(NOW_S + 20 + 10 * turn, 0, 30, 3).rejected
        for start_s in (NOW_S, NOW_S + YEAR_S):
            assert all(decision.rejected for decision in feed(tag, [30, 20, 9], start_s))


def test_a_gap_that_the_clock_has_run_on_from_was_real():
    tag = FenceController(FIELD)
    feed(tag, [30, 30], NOW_S)
    feed(tag, [30] * 40, NOW_S + 7200)
    assert all(decision.rejected for decision in feed(tag, [30, 20, 9], NOW_S + 3600))


def test_fixes_that_always_come_late_are_each_cued():
    decisions = feed(FenceController(FIELD), [30, 20, 9, 7, 5], NOW_S, every_s=600)
    assert [decision.cue for decision in decisions] == [False, False, True, True, True]
