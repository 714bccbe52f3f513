"""Hand the same inputs to the Python tag and to firmware/test/replay.c, and compare them."""

from typing import NamedTuple

import numba
import numpy as np

from herdtag.jit import Record, Records, new_record, struct, typed_kernel
from herdtag.tag import guard, interface, trial_mode
from herdtag.tag.config import KINDS, Config
from herdtag.tag.controllers import controller_for
from herdtag.tag.dose import DOSE
from herdtag.tag.geometry import EDGE, GEOMETRY_TYPE, Geometry

MAX_CORNERS = 64

_GROUPS = (guard.LIMITS, interface.CONFIG, trial_mode.TRIAL_CONFIG)
_NUMBERS = struct(**{n: "i4" for group in _GROUPS for n in group.names if group[n].kind != "f"})
SETTING_NAMES = ("kind", "accelerometer", *_NUMBERS.names, "trial_log", "health_interval_ms")

DECISION = struct(done="u4", distance_cm="i4", next_fix_ms="i8", next_report_ms="i8")

# A wrong rounding may take long to change a decision, so what the tag remembers is compared too.
MEMORY = np.dtype(
    [
        ("dose", DOSE),
        ("standard", interface.STANDARD_STATE),
        ("predictive", interface.PREDICTIVE_STATE),
        ("edge_count", "i4"),
        ("edges", EDGE, MAX_CORNERS),
    ]
)


class Stretch(NamedTuple):
    """A tag's inputs under one fence."""

    ends_cm: np.ndarray  # rows of (x, y, x, y): the edges that the C is offered
    fence: Geometry
    inputs: Records


class Life(NamedTuple):
    """All that happens to one tag."""

    config: Config
    clock_ms: int
    seed: int
    stretches: list[Stretch]


class Outcome(NamedTuple):
    """What a tag made of one stretch."""

    decisions: Records
    memory: Record


class DifferenceError(AssertionError):
    """The C is no twin of the Python."""


class Replay:
    """Some lives, and what the Python tag made of each of their stretches."""

    def __init__(self, lives: list[Life]) -> None:
        self.lives = lives
        self.stretches = [(life, stretch) for life in lives for stretch in life.stretches]
        self.outcomes = [outcome for life in lives for outcome in _in_python(life)]
        self.script = b"".join(part for life in lives for part in _script(life))
        self.fixes = sum(map(count_fixes, lives))

    def check(self, program) -> None:
        """Raise a DifferenceError unless this build of replay.c does just the same."""
        output, offset = program.run(self.script), 0
        for (life, stretch), python in zip(self.stretches, self.outcomes, strict=True):
            decisions = np.frombuffer(output, DECISION, len(stretch.inputs), offset)
            [memory] = np.frombuffer(output, MEMORY, 1, offset + decisions.nbytes)
            offset += decisions.nbytes + MEMORY.itemsize
            _compare(life, stretch, python, Outcome(decisions, memory))
        assert offset == len(output)


def count_fixes(life: Life) -> int:
    return sum(np.count_nonzero(s.inputs["kind"] == interface.FIX) for s in life.stretches)


def _compare(life, stretch, python, c):
    for number in np.flatnonzero(python.decisions != c.decisions)[:1]:
        raise DifferenceError(
            f"Decision {number} differs, as {DECISION.names}:\n"
            f"Python {python.decisions[number]}\nC      {c.decisions[number]}\n"
            f"given {stretch.inputs[number]}\nunder {life.config}"
        )
    for name in MEMORY.names:
        if np.any(python.memory[name] != c.memory[name]):
            raise DifferenceError(
                f"The tags' {name} differs:\nPython {python.memory[name]}\n"
                f"C      {c.memory[name]}\nunder {life.config}"
            )


def _script(life):
    config = life.config
    numbers = config.as_record(_NUMBERS).item()
    numbers += (0, 0)  # what is sent besides reports decides nothing
    yield np.array([KINDS.index(config.kind), config.uses_accelerometer, *numbers], "i4").tobytes()
    yield np.array([life.clock_ms, life.seed, len(life.stretches)], "u4").tobytes()
    for ends_cm, _, inputs in life.stretches:
        yield np.array([len(ends_cm), len(inputs)], "u4").tobytes()
        yield ends_cm.astype("i4").tobytes()
        yield inputs.tobytes()


def _in_python(life):
    tag = guard.new_tag(life.config, life.clock_ms, life.seed)
    for _, fence, inputs in life.stretches:
        decisions = np.zeros(len(inputs), DECISION)
        _decide(tag, fence, controller_for(life.config), inputs, decisions)
        memory = new_record(
            MEMORY,
            dose=tag["dose"],
            standard=tag["state"]["standard"],
            predictive=tag["state"]["predictive"],
            edge_count=fence["edge_count"],
            edges=fence["edges"][:MAX_CORNERS],
        )
        yield Outcome(decisions, memory)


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
        decision.done = guard.handle(tag, fence, controller)
        decision.distance_cm = tag.given.distance_cm
        decision.next_fix_ms = tag.next_fix_ms
        decision.next_report_ms = tag.next_report_ms
