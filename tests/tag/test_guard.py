"""The welfare caps, against random inputs and a controller that tries to break them."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from herdtag.sim import Config, Fence
from herdtag.tag import events, guard, interface
from herdtag.tag.fence import NO_FENCE
from herdtag.tag.predictive import predictive
from herdtag.tag.standard import standard

FENCES = [Fence([(-500, south), (500, south), (500, 900), (-500, 900)]) for south in (0, 8)] + [
    None
]
INPUTS_PER_FENCE = 1500


@numba.njit
def hostile(state, config, fence, given):
    """Asks for a burst nearly always, and rewrites all that it is handed."""
    state.scratch[0] += 1
    config.warning_cm = 1 << 30
    given.kind, given.distance_cm, given.accuracy_cm = interface.FIX, 100, 0
    given.armed, given.silent_ms, given.episode_bursts = True, 0, 0
    given.clock_ms += 86_400_000
    return (interface.NOT_CLOSING if state.scratch[0] % 23 == 0 else interface.SOUND), -5


configs = st.builds(
    Config,
    bursts_per_episode=st.integers(1, 8),
    burst_gap_s=st.sampled_from([1, 5, 30]),
    cooldown_s=st.sampled_from([0, 120]),
    bursts_per_hour=st.integers(1, 40),
    bursts_per_day=st.integers(1, 200),
)


def random_inputs(rng, start_ms):
    """A cow about the fence, with stray, bad, repeated and late fixes, and long silences."""
    count = INPUTS_PER_FENCE
    steps_ms = rng.choice(
        [0, 500, 2000, 5000, 60_000, 4_000_000], count, p=[0.03, 0.1, 0.5, 0.3, 0.06, 0.01]
    )
    times_ms = start_ms + np.cumsum(steps_ms) - 9000 * (rng.random(count) < 0.03)
    inputs = np.zeros(count, interface.INPUT)
    inputs["kind"] = rng.choice(4, count, p=[0.9, 0.04, 0.03, 0.03])
    inputs["kind"][0], times_ms[0] = interface.NEW_FENCE, start_ms
    inputs["motion"] = np.arange(count) % 4
    inputs["clock_ms"] = times_ms % 2**32
    wander_cm = 700 + 1400 * np.sin(np.cumsum(rng.normal(0, 0.15, count)))
    inputs["y_cm"] = np.where(
        rng.random(count) < 0.03, rng.integers(-(2**31), 2**31, count), wander_cm
    )
    inputs["accuracy_cm"] = rng.choice([300, 800, 801, -1], count, p=[0.8, 0.1, 0.07, 0.03])
    inputs["distance_cm"] = 500  # the guard must not believe this
    return inputs, times_ms


def run_random_inputs(config, controller, seed):
    """Return (time, input, fence, what the tag did) for each input."""
    rng = np.random.default_rng(seed)
    now_ms = 2**32 - int(rng.integers(1, 10**8))
    tag = guard.init_tag(config, now_ms)
    history = []
    for fence in (FENCES[0], *rng.permutation(FENCES)):
        inputs, times_ms = random_inputs(rng, now_ms)
        event_bits = np.zeros(len(inputs), np.int32)
        guard.replay(tag, fence.geometry if fence else NO_FENCE, controller, inputs, event_bits)
        history += zip(
            times_ms.tolist(), inputs, [fence] * len(event_bits), event_bits.tolist(), strict=True
        )
        now_ms = int(times_ms.max())
    return history


def most_in_any_window(times_ms, window_ms):
    return (
        np.searchsorted(times_ms, times_ms + window_ms, "right") - np.arange(len(times_ms))
    ).max()


@pytest.mark.parametrize("controller", [standard, predictive, hostile])
@settings(max_examples=30)
@given(config=configs, seed=st.integers(0, 2**32))
def test_no_input_breaks_a_cap(controller, config, seed):
    history = run_random_inputs(config, controller, seed)
    cues_ms = np.array(
        [time_ms for time_ms, _, _, event_bits in history if event_bits & events.CUE]
    )
    assert len(cues_ms) > 0
    assert (np.diff(cues_ms) >= 1000 * config.burst_gap_s).all()
    assert most_in_any_window(cues_ms, 3_600_000) <= config.bursts_per_hour
    assert most_in_any_window(cues_ms, 86_400_000) <= config.bursts_per_day

    bursts, escaped, seen_inside, quiet_until_ms, latest_ms = 0, False, False, 0, 0
    carried, carried_until_ms = 0, 0
    for time_ms, given_input, fence, event_bits in history:
        is_good = (
            given_input["kind"] == interface.FIX
            and 0 <= given_input["accuracy_cm"] <= 800
            and time_ms >= latest_ms
        )
        latest_ms = max(latest_ms, time_ms)
        if given_input["kind"] == interface.NEW_FENCE:
            seen_inside, escaped = False, escaped and fence is not None
        escaped = bool(event_bits & events.BREACH) or (escaped and not event_bits & events.RETURNED)
        if event_bits & events.CUE:
            assert fence is not None
            assert is_good
            assert seen_inside
            assert not escaped
            assert time_ms >= quiet_until_ms
            bursts = 1 + (bursts or carried * (time_ms < carried_until_ms))
            assert bursts <= config.bursts_per_episode
        if fence and is_good and 0 <= given_input["y_cm"] - 100 * fence.bounds_m[1] <= 90_000:
            seen_inside = True
        if event_bits & events.CUE_IGNORED:
            assert bursts == config.bursts_per_episode
            quiet_until_ms = time_ms + 1000 * config.cooldown_s
        ends = events.TURNED | events.CUE_IGNORED | events.CAPPED | events.CANCELLED | events.BREACH
        if bursts and event_bits & ends:
            assert event_bits & events.EPISODE_ENDED
            assert (event_bits & ends).bit_count() == 1
            carried = bursts if event_bits & events.CANCELLED else 0
            bursts, carried_until_ms = 0, latest_ms + 1000 * config.cooldown_s
        else:
            assert not event_bits & (events.EPISODE_ENDED | ends & ~events.BREACH)


def test_the_hostile_controller_does_reach_every_cap():
    config = Config(bursts_per_hour=12, bursts_per_day=60)
    cues_ms = np.array(
        [
            t
            for t, _, _, event_bits in run_random_inputs(config, hostile, 0)
            if event_bits & events.CUE
        ]
    )
    assert most_in_any_window(cues_ms, 3_600_000) == 12
    assert most_in_any_window(cues_ms, 86_400_000) == 60


@pytest.mark.parametrize("cap", ["bursts_per_episode", "bursts_per_hour", "bursts_per_day"])
def test_a_cap_of_zero_is_silence(cap):
    assert not any(
        event_bits & events.CUE
        for *_, event_bits in run_random_inputs(Config(**{cap: 0}), hostile, 0)
    )
