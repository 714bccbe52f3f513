"""The C makes every decision that the Python makes, and the replay would show it if it did not."""

import itertools
import json
import re
import shutil

import numpy as np
import pytest

from herdtag.sim import Config
from herdtag.tag import events, interface
from herdtag.tag.config import KINDS
from herdtag.tag.fence import NO_FENCE
from herdtag.tag.geometry import MAX_RANGE_CM, make_edges
from herdtag.tag.spatial_index import build_plain_geometry
from tests.firmware import toolchain, twin
from tests.firmware.random_cases import make_random_cases, number_keys
from tests.firmware.twin import MAX_CORNERS, Case, DifferenceError, Replay, Segment

FIXES = 1_000_000
SAMPLE_FIXES = 200_000  # for QEMU, which is slower

# The modules of herdtag.tag that have a twin.
CORE = (
    *("classifier", "cueing", "economy", "fix_schedule", "geometry", "guard", "kalman"),
    *("predictive", "reachability", "receiver", "standard", "tracking", "trial_mode"),
)

FAULTS = {
    "a division that rounds toward zero": ("arithmetic.h", "~(~dividend /", "(dividend /"),
    "a clock that cannot wrap": ("interface.h", "(uint32_t)(now_", "((int64_t)now_"),
    "one burst too many in an hour": ("guard.c", "in_hour >= per_hour", "in_hour > per_hour"),
}


@pytest.fixture(scope="module")
def replay():
    return Replay([make_bad_edge_case(), *make_extreme_cases(), *make_random_cases(0, FIXES)])


@pytest.fixture(scope="module")
def sample(replay):
    fixes_so_far = np.cumsum([twin.count_fixes(case) for case in replay.cases])
    return Replay(replay.cases[: np.searchsorted(fixes_so_far, SAMPLE_FIXES) + 1])


def make_bad_edge_case():
    """Return a case whose C is offered a full fence, and each edge that it must refuse."""
    ring_cm = np.array([(x, x * x) for x in range(MAX_CORNERS - 2)] + [(MAX_RANGE_CM,) * 2] * 2)
    ring_cm[-1] *= -1
    good = np.hstack([ring_cm, np.roll(ring_cm, -1, axis=0)])
    out_of_range = (MAX_RANGE_CM + 1) * np.vstack([np.eye(4), -np.eye(4)])
    ends_cm = np.vstack([(5, 7, 5, 7), out_of_range, good, good[0]])
    segment = Segment(
        ends_cm, build_plain_geometry(make_edges(ring_cm)), np.zeros(1, interface.INPUT)
    )
    return Case(Config(), 0, 2**32 - 1, [segment])


def make_extreme_cases():
    """Yield the limits of a wait: a resting cow with no fence, an empty cell and weeks of gap."""
    inputs = np.zeros(400, interface.INPUT)
    inputs["kind"][0], inputs["motion"] = interface.MOTION, interface.RESTING
    inputs["discharge_percent"], inputs["has_panel"] = 100, True
    inputs["clock_ms"] = np.cumsum([0, 1000, 1000, 1000, *[2**31 - 1] * 396]) % 2**32
    inputs["kind"][5::2] = interface.MOTION
    inputs["clock_ms"][5::2] = inputs["clock_ms"][4::2] + 2**30
    for idle_s, walk, graze in itertools.product((0.1, 86_400), (0.1, 20), (0.01, 1)):
        config = Config(
            kind="predictive",
            near_interval_s=0.1,
            idle_interval_s=idle_s,
            outside_interval_s=86_400,
            walk_speed_m_per_s=walk,
            graze_speed_m_per_s=graze,
            doubt_s=0,
        )
        yield Case(config, 0, 1, [Segment(np.zeros((0, 4)), NO_FENCE, inputs)])


@pytest.mark.proof
def test_a_million_fixes_give_the_same_decisions_under_the_sanitisers(replay):
    assert replay.fixes >= FIXES
    replay.check(toolchain.for_host("replay.c"))


@pytest.mark.proof
def test_clang_gives_the_same_decisions(sample):
    sample.check(toolchain.for_host("replay.c", compiler="clang", flags=("-O2",)))


@pytest.mark.proof
def test_a_cortex_m4_gives_the_same_decisions(sample):
    assert sample.fixes >= SAMPLE_FIXES
    sample.check(toolchain.for_cortex_m4("replay.c"))


@pytest.mark.parametrize("kind", KINDS)
def test_each_controller_meets_every_event(replay, kind):
    pairs = zip(replay.segments, replay.outcomes, strict=True)
    event_bits = np.concatenate(
        [o.decisions["event_bits"] for (case, _), o in pairs if case.config.kind == kind]
    )
    bits = {name: bit for name, bit in vars(events).items() if name.isupper() and name != "NAMES"}
    assert {name for name, bit in bits.items() if np.count_nonzero(event_bits & bit) < 10} == set()


def test_the_replay_lets_the_ephemeris_go_stale_and_learns_poor_sensors(replay):
    allowed = np.concatenate([o.decisions["allow_stale_ephemeris"] for o in replay.outcomes])
    assert np.count_nonzero(np.diff(allowed)) > 1000
    states = np.array([outcome.final_state["predictive"] for outcome in replay.outcomes])
    assert {0, 6, 100} <= set(states["saving_percent"])
    for part, name, least in [
        ("receiver", "late_ms", 3000),
        ("receiver", "wake_step_cm", 250),
        ("track", "excess_error_mm", 1000),
        ("classifier", "spell_over_prior_ms", 50_000),
    ]:
        assert np.count_nonzero(states[part][name] > least) >= 10, name


def test_the_replay_takes_each_setting_to_both_its_limits(replay):
    for name, key in number_keys().items():
        values = [getattr(case.config, name) for case in replay.cases]
        assert (min(values), max(values)) == (key.metadata["low"], key.metadata["high"]), name


def test_the_replay_has_empty_and_full_fences_and_wraps_the_clock(replay):
    segments = [segment for _, segment in replay.segments]
    assert {0, 3, MAX_CORNERS} <= {len(segment.ends_cm) for segment in segments}
    clocks_ms = [segment.inputs["clock_ms"].astype(np.int64) for segment in segments]
    assert sum((np.diff(clock_ms) < 60_000 - 2**32).any() for clock_ms in clocks_ms) >= 10


@pytest.mark.proof
def test_the_replay_takes_every_line_and_branch_of_the_core(replay):
    program = toolchain.for_host("replay.c", flags=("--coverage",))
    program.run(replay.script)
    for module in CORE:
        counts = program.path.with_name(f"{program.path.name}-{module}.gcda")
        report = toolchain.call("gcov", "--branch-probabilities", "--json-format", "-t", counts)
        [lines] = [f["lines"] for f in json.loads(report)["files"] if f["file"].endswith(".c")]
        assert lines
        missed = [
            line["line_number"]
            for line in lines
            if not all(part["count"] for part in [line, *line["branches"]])
        ]
        assert missed == [], module


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(sample, fault, tmp_path):
    name, right, wrong = FAULTS[fault]
    source = shutil.copytree(toolchain.SOURCE, tmp_path / "src")
    (source / name).write_text((source / name).read_text().replace(right, wrong))
    with pytest.raises(DifferenceError):
        sample.check(toolchain.for_host("replay.c", flags=("-Og",), source=source))


def test_the_c_settings_are_the_python_ones_in_order():
    header = (toolchain.SOURCE / "settings.h").read_text()
    assert tuple(re.findall(r"int32_t (\w+);", header)) == twin.SETTING_NAMES
