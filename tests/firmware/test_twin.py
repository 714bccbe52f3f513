"""The C makes every decision that the Python makes, and the replay would show it if it did not."""

import json
import re
import shutil

import numpy as np
import pytest

from herdtag.sim import Config
from herdtag.tag import events, interface
from herdtag.tag.config import KINDS
from herdtag.tag.geometry import REACH_CM, edges_of
from herdtag.tag.index import unindexed
from tests.firmware import toolchain, twin
from tests.firmware.lives import number_keys, random_lives
from tests.firmware.twin import MAX_CORNERS, DifferenceError, Life, Replay, Stretch

FIXES = 1_000_000
SAMPLE_FIXES = 200_000  # for QEMU, which is slower

# The modules of herdtag.tag that have a twin.
CORE = ("dose", "geometry", "guard", "lookout", "predictive", "standard", "tracker", "trial_mode")

FAULTS = {
    "a division that rounds toward zero": ("arithmetic.h", "~(~dividend /", "(dividend /"),
    "a clock that cannot wrap": ("interface.h", "(uint32_t)(now_", "((int64_t)now_"),
    "one burst too many in an hour": ("dose.c", "in_hour >= per_hour", "in_hour > per_hour"),
}


@pytest.fixture(scope="module")
def replay():
    return Replay([offered_bad_edges(), *random_lives(0, FIXES)])


@pytest.fixture(scope="module")
def sample(replay):
    fixes_so_far = np.cumsum([twin.count_fixes(life) for life in replay.lives])
    return Replay(replay.lives[: np.searchsorted(fixes_so_far, SAMPLE_FIXES) + 1])


def offered_bad_edges():
    """Return a life whose C is offered a full fence, and each edge that it must refuse."""
    ring_cm = np.array([(x, x * x) for x in range(MAX_CORNERS - 2)] + [(REACH_CM,) * 2] * 2)
    ring_cm[-1] *= -1
    good = np.hstack([ring_cm, np.roll(ring_cm, -1, axis=0)])
    out_of_reach = (REACH_CM + 1) * np.vstack([np.eye(4), -np.eye(4)])
    ends_cm = np.vstack([(5, 7, 5, 7), out_of_reach, good, good[0]])
    stretch = Stretch(ends_cm, unindexed(edges_of(ring_cm)), np.zeros(1, interface.INPUT))
    return Life(Config(), 0, 2**32 - 1, [stretch])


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
    pairs = zip(replay.stretches, replay.outcomes, strict=True)
    done = np.concatenate(
        [o.decisions["done"] for (life, _), o in pairs if life.config.kind == kind]
    )
    bits = {name: bit for name, bit in vars(events).items() if name.isupper() and name != "NAMES"}
    assert {name for name, bit in bits.items() if np.count_nonzero(done & bit) < 10} == set()


def test_the_replay_takes_each_setting_to_both_its_limits(replay):
    for name, key in number_keys().items():
        values = [getattr(life.config, name) for life in replay.lives]
        assert (min(values), max(values)) == (key.metadata["low"], key.metadata["high"]), name


def test_the_replay_has_empty_and_full_fences_and_wraps_the_clock(replay):
    stretches = [stretch for _, stretch in replay.stretches]
    assert {0, 3, MAX_CORNERS} <= {len(stretch.ends_cm) for stretch in stretches}
    clocks_ms = [stretch.inputs["clock_ms"].astype(np.int64) for stretch in stretches]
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
