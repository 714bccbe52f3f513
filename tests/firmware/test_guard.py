"""Each welfare rule on both sides of its limit, in Python and in C.

The twin tests pass when both make the same mistake. These hold each to the manual instead.
"""

import numpy as np
import pytest

from herdtag.sim import Config
from herdtag.tag import events, interface
from herdtag.tag.geometry import MAX_RANGE_CM, make_edges
from herdtag.tag.spatial_index import build_plain_geometry
from tests.firmware import toolchain
from tests.firmware.twin import DECISION, Case, Replay, Segment

MINUTE_MS, HOUR_MS = 60_000, 3_600_000
FIELD_CM = np.array([(-50_000, 0), (50_000, 0), (50_000, 100_000), (-50_000, 100_000)])
FAR_CM, NEAR_CM, OUT_CM = 5000, 500, -1000  # depths inside its south edge
NEW_FENCE = None

# What may happen in a silence, after which the tag is armed again.
INTERRUPTIONS = {
    "nothing": [],
    "a new fence": [NEW_FENCE, FAR_CM, FAR_CM],
    "an escape": [OUT_CM, OUT_CM, FAR_CM, FAR_CM],
}


@pytest.fixture(params=["python", "c"])
def run_script(request):
    """Give a new tag (time in ms, depth in cm) pairs, and return what it did with each.

    Its clock wraps after 3 s.
    """

    def run_script(script, **settings):
        clock_ms = 2**32 - 3000
        inputs = np.zeros(len(script), interface.INPUT)
        inputs["clock_ms"] = [(clock_ms + time_ms) % 2**32 for time_ms, _ in script]
        inputs["y_cm"] = [depth_cm or 0 for _, depth_cm in script]
        inputs["kind"][[depth_cm is NEW_FENCE for _, depth_cm in script]] = interface.NEW_FENCE
        ends_cm = np.hstack([FIELD_CM, np.roll(FIELD_CM, -1, axis=0)])
        segment = Segment(ends_cm, build_plain_geometry(make_edges(FIELD_CM)), inputs)
        replay = Replay([Case(Config(**settings), clock_ms, 1, [segment])])
        if request.param == "python":
            return replay.outcomes[0].decisions["event_bits"]
        output = toolchain.for_host("replay.c", flags=("-O0",)).run(replay.script)
        return np.frombuffer(output, DECISION, len(inputs))["event_bits"]

    return run_script


def approach(time_ms):
    """Return two fixes, of which the second asks for the first burst of an episode."""
    return [(time_ms - 1, FAR_CM), (time_ms, NEAR_CM)]


def at_intervals(depths_cm, start_ms=0):
    return [(start_ms + 100 * number, depth_cm) for number, depth_cm in enumerate(depths_cm)]


def times_of(event, script, event_bits):
    return [time_ms for (time_ms, _), bits in zip(script, event_bits, strict=True) if bits & event]


@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_the_burst_gap_holds_to_the_millisecond(run_script, interruption):
    meanwhile = at_intervals(INTERRUPTIONS[interruption], 2000)
    script = [*approach(1000), *meanwhile, *approach(7999), (8000, NEAR_CM - 1)]
    assert times_of(events.CUE, script, run_script(script, burst_gap_s=7)) == [1000, 8000]


@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_an_episode_has_its_bursts_and_then_the_whole_cool_down(run_script, interruption):
    ignoring = [(0, FAR_CM), *((5000 * n, NEAR_CM - n) for n in (1, 2, 3, 4))]
    meanwhile = at_intervals(INTERRUPTIONS[interruption], 30_000)
    script = [*ignoring, *meanwhile, *approach(109_999), (110_000, NEAR_CM - 1)]
    event_bits = run_script(script, bursts_per_episode=3, cooldown_s=90)
    assert times_of(events.CUE, script, event_bits) == [5000, 10_000, 15_000, 110_000]
    assert times_of(events.CUE_IGNORED, script, event_bits) == [20_000]


@pytest.mark.parametrize(("pause_ms", "bursts"), [(89_999, 2), (90_000, 4)])
def test_bursts_before_a_new_fence_count_until_a_cool_down_has_passed(run_script, pause_ms, bursts):
    script = [*approach(1000), (2000, NEW_FENCE), *approach(9000), (10_000, NEW_FENCE)]
    script += [(20_000, FAR_CM), *((10_000 + pause_ms + 5000 * n, NEAR_CM - n) for n in range(9))]
    event_bits = run_script(script, bursts_per_episode=4, cooldown_s=90)
    assert len(times_of(events.CUE, script, event_bits)) == 2 + bursts
    assert len(times_of(events.CUE_IGNORED, script, event_bits)) == 1


def test_a_new_fence_after_an_episodes_last_burst_does_not_spare_the_cool_down(run_script):
    script = [*approach(1000), (2000, NEW_FENCE), *approach(9000)]
    script += [*approach(98_999), (99_000, NEAR_CM - 1)]
    event_bits = run_script(script, bursts_per_episode=1, cooldown_s=90)
    assert times_of(events.CUE, script, event_bits) == [1000, 99_000]


@pytest.mark.parametrize("most", [1, 3])
@pytest.mark.parametrize(
    ("cap", "slot_ms", "slots"),
    [("bursts_per_hour", MINUTE_MS, 60), ("bursts_per_day", HOUR_MS, 24)],
)
def test_a_cap_refuses_a_burst_only_when_its_window_is_full(run_script, cap, slot_ms, slots, most):
    """Approaches come at either end of a slot, in quick runs and after a window or two."""
    rng = np.random.default_rng(0)
    steps = rng.choice([1, 1, 1, 2, 7, slots - 1, slots, slots + 1, 2 * slots + 1], 1500)
    asked_ms = (slot_ms * np.cumsum(steps) + rng.choice([0, slot_ms - 1], len(steps))).tolist()
    asked_ms = [ms for ms, before in zip(asked_ms, [0, *asked_ms], strict=False) if ms > before + 1]
    allowed_ms = []
    for time_ms in asked_ms:
        if sum(time_ms // slot_ms - ms // slot_ms <= slots for ms in allowed_ms[-most:]) < most:
            allowed_ms.append(time_ms)
    assert 100 < len(allowed_ms) < len(asked_ms) - 100

    script = [fix for time_ms in asked_ms for fix in approach(time_ms)]
    event_bits = run_script(script, **{"bursts_per_day": 10_000, cap: most})
    assert times_of(events.CUE, script, event_bits) == allowed_ms


@pytest.mark.parametrize(
    ("depths_cm", "returns_on"),
    [
        ([0, 0], 1),
        ([-1, -1, -1, 0, 0], 4),  # within the breach margin is not inside
        ([FAR_CM, -1, FAR_CM, FAR_CM], 3),
        ([FAR_CM, NEW_FENCE, FAR_CM, FAR_CM], 3),
    ],
)
def test_a_return_is_two_consecutive_fixes_inside_one_fence(run_script, depths_cm, returns_on):
    event_bits = run_script(at_intervals([FAR_CM, FAR_CM, OUT_CM, OUT_CM, *depths_cm]))
    assert np.flatnonzero(event_bits & events.BREACH).tolist() == [3]
    assert np.flatnonzero(event_bits & events.RETURNED).tolist() == [4 + returns_on]


@pytest.mark.parametrize(
    ("depths_cm", "breaches_on"),
    [
        ([-300, -300, -300, -301, -301, -301, -301], 5),
        ([OUT_CM, OUT_CM, NEW_FENCE, OUT_CM, OUT_CM, OUT_CM], 5),
    ],
)
def test_a_breach_is_consecutive_fixes_past_the_margin_of_one_fence(
    run_script, depths_cm, breaches_on
):
    event_bits = run_script(at_intervals(depths_cm), breach_fixes=3)
    assert np.flatnonzero(event_bits & events.BREACH).tolist() == [breaches_on]


def test_a_fix_out_of_range_is_rejected(run_script):
    event_bits = run_script(
        at_intervals([MAX_RANGE_CM, MAX_RANGE_CM + 1, -MAX_RANGE_CM, -MAX_RANGE_CM - 1])
    )
    assert np.flatnonzero(event_bits & events.REJECTED).tolist() == [1, 3]


def test_a_late_fix_does_not_turn_the_clock_back_for_those_after_it(run_script):
    script = [*approach(20_000), *approach(1000), *approach(10_000), (20_000, 1)]
    event_bits = run_script(script)
    assert times_of(events.CUE, script, event_bits) == [20_000]
    assert times_of(events.REJECTED, script, event_bits) == [999, 1000, 9999, 10_000, 20_000]
