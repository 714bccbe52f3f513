"""Hand the same inputs to the Python tag and to firmware/test/replay.c, and compare them."""

from typing import NamedTuple

import numba
import numpy as np

from herdtag.jit import Record, Records, new_record, struct, typed_kernel
from herdtag.tag import guard, interface, trial_mode
from herdtag.tag.config import KINDS, Config
from herdtag.tag.controllers import load_controller
from herdtag.tag.geometry import EDGE, GEOMETRY_TYPE, Geometry

MAX_CORNERS = 64

_GROUPS = (guard.LIMITS, interface.CONFIG, trial_mode.TRIAL_CONFIG)
_NUMBERS = struct(**{n: "i4" for group in _GROUPS for n in group.names if group[n].kind != "f"})
SETTING_NAMES = ("kind", "accelerometer", *_NUMBERS.names, "trial_log", "health_interval_ms")

DECISION = struct(
    event_bits="u4",
    distance_cm="i4",
    next_fix_ms="i8",
    next_report_ms="i8",
    allow_stale_ephemeris="i8",
)

# A wrong rounding may take long to change a decision, so what the tag remembers is compared too.
FINAL_STATE = np.dtype(
    [
        ("burst_counts", guard.BURST_COUNTS),
        ("standard", interface.STANDARD_STATE),
        ("predictive", interface.PREDICTIVE_STATE),
        ("edge_count", "i4"),
        ("edges", EDGE, MAX_CORNERS),
    ]
)


class Segment(NamedTuple):
    """A tag's inputs under one fence."""

    ends_cm: np.ndarray  # rows of (x, y, x, y): the edges that the C is offered
    fence: Geometry
    inputs: Records


class Case(NamedTuple):
    """All that happens to one tag."""

    config: Config
    clock_ms: int
    seed: int
    segments: list[Segment]


class Outcome(NamedTuple):
    """What a tag made of one segment."""

    decisions: Records
    final_state: Record


class DifferenceError(AssertionError):
    """The C is no twin of the Python."""


class Replay:
    """Some cases, and what the Python tag made of each of their segments."""

    def __init__(self, cases: list[Case]) -> None:
        self.cases = cases
        self.segments = [(case, segment) for case in cases for segment in case.segments]
        self.outcomes = [outcome for case in cases for outcome in _run_python(case)]
        self.script = b"".join(part for case in cases for part in _script(case))
        self.fixes = sum(map(count_fixes, cases))

    def check(self, program) -> None:
        """Raise a DifferenceError unless this build of replay.c does just the same."""
        output, offset = program.run(self.script), 0
        for (case, segment), python in zip(self.segments, self.outcomes, strict=True):
            decisions = np.frombuffer(output, DECISION, len(segment.inputs), offset)
            [final_state] = np.frombuffer(output, FINAL_STATE, 1, offset + decisions.nbytes)
            offset += decisions.nbytes + FINAL_STATE.itemsize
            _compare(case, segment, python, Outcome(decisions, final_state))
        assert offset == len(output)


def count_fixes(case: Case) -> int:
    return sum(np.count_nonzero(s.inputs["kind"] == interface.FIX) for s in case.segments)


def _compare(case, segment, python, c):
    for number in np.flatnonzero(python.decisions != c.decisions)[:1]:
        raise DifferenceError(
            f"Decision {number} differs, as {DECISION.names}:\n"
            f"Python {python.decisions[number]}\nC      {c.decisions[number]}\n"
            f"given {segment.inputs[number]}\nunder {case.config}"
        )
    for name in FINAL_STATE.names:
        if np.any(python.final_state[name] != c.final_state[name]):
            raise DifferenceError(
                f"The tags' {name} differs:\nPython {python.final_state[name]}\n"
                f"C      {c.final_state[name]}\nunder {case.config}"
            )


def _script(case):
    config = case.config
    numbers = config.as_record(_NUMBERS).item()
    numbers += (0, 0)  # what is sent besides reports decides nothing
    yield np.array([KINDS.index(config.kind), config.uses_accelerometer, *numbers], "i4").tobytes()
    yield np.array([case.clock_ms, case.seed, len(case.segments)], "u4").tobytes()
    for ends_cm, _, inputs in case.segments:
        yield np.array([len(ends_cm), len(inputs)], "u4").tobytes()
        yield ends_cm.astype("i4").tobytes()
        yield inputs.tobytes()


def _run_python(case):
    tag = guard.init_tag(case.config, case.clock_ms, case.seed)
    for _, fence, inputs in case.segments:
        decisions = np.zeros(len(inputs), DECISION)
        _decide(tag, fence, load_controller(case.config), inputs, decisions)
        final_state = new_record(
            FINAL_STATE,
            burst_counts=tag["burst_counts"],
            standard=tag["state"]["standard"],
            predictive=tag["state"]["predictive"],
            edge_count=fence["edge_count"],
            edges=fence["edges"][:MAX_CORNERS],
        )
        yield Outcome(decisions, final_state)


@typed_kernel(
    numba.from_dtype(guard.TAG),
    GEOMETRY_TYPE,
    interface.CONTROLLER_TYPE,
    numba.from_dtype(interface.INPUT)[::1],
    numba.from_dtype(DECISION)[::1],
)
def _decide(tag, fence, controller, inputs, decisions):
    for number in range(len(inputs)):
        tag.given = inputs[number]
        decision = decisions[number]
        decision.event_bits = guard.handle(tag, fence, controller)
        decision.distance_cm = tag.given.distance_cm
        decision.next_fix_ms = tag.next_fix_ms
        decision.next_report_ms = tag.next_report_ms
        decision.allow_stale_ephemeris = tag.state.allow_stale_ephemeris
