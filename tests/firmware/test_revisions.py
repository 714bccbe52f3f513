"""Which message is in force when senders' clocks are wrong, in Python and in C."""

import numpy as np
import pytest

from herdtag.tag import wire
from herdtag.tag.wire import FenceMessage, Report, SettingsMessage
from tests.firmware.console import SQUARE

NOW_S, DAY_S, YEAR_S = 1_800_000_000, 86_400, 365 * 86_400


def make_fragments(fence_id, revision):
    fence = FenceMessage(fence_id, SQUARE.projection, SQUARE.unit_cm, SQUARE.rings)
    return fence.downlinks(revision % 2**32, "AS923")


class InPython:
    def __init__(self):
        self.parts, self.fence_id = wire.Assembler(wire.FENCE_PORT), 0

    def reset(self):
        self.parts.restart()

    def receive(self, payloads):
        """Return the fence in force, and whether it is acknowledged."""
        for payload in payloads:
            if (body := self.parts.add(payload)) is not None:
                self.fence_id, self.parts.revision = body[0], self.parts.arriving
        return self.fence_id, self.parts.is_current


class InC:
    def __init__(self, tag):
        self.tag, self.reset = tag, tag.start
        tag.start()

    def receive(self, payloads):
        self.tag.receive(wire.FENCE_PORT, payloads)
        self.tag.wait(1100)
        report = Report.decode(self.tag.uplinks[-1][2])
        return report.fence_id, bool(report.flags & wire.FLAG_FENCE_ACK)


@pytest.fixture(params=["python", "c"])
def receiver(request):
    return InPython() if request.param == "python" else InC(request.getfixturevalue("tag"))


def test_a_stray_fragment_holds_up_no_fence_for_long(receiver):
    for number, (ahead_s, sends) in enumerate([(2**31 - 9, 1), (DAY_S + 1, 1), (DAY_S, 5)], 1):
        receiver.receive(make_fragments(99, NOW_S + number + ahead_s)[:1])
        answers = [receiver.receive(make_fragments(number, NOW_S + number)) for _ in range(sends)]
        assert answers == [(number - 1, False)] * (sends - 1) + [(number, True)]


def test_a_stray_fragment_does_not_withhold_the_acknowledgement_for_good(receiver):
    real = make_fragments(1, NOW_S)
    assert receiver.receive(real + make_fragments(2, NOW_S + YEAR_S)[:1]) == (1, False)
    assert receiver.receive(real * 5) == (1, True)


@pytest.mark.parametrize("resets", [False, True])
def test_a_real_fence_replaces_one_from_next_year_and_no_late_copy_undoes_it(receiver, resets):
    old, wrong, real = (1, NOW_S - 90 * DAY_S), (2, NOW_S + YEAR_S), (3, NOW_S)
    missed = (4, NOW_S - 30 * DAY_S)
    sent = [old, wrong, old, real, wrong, old, missed, (5, NOW_S + YEAR_S - 1)]
    for fence, held in zip(sent, [1, 2, 2, 3, 3, 3, 3, 5], strict=True):
        assert receiver.receive(make_fragments(*fence)) == (held, True)
        if resets:
            receiver.reset()


def test_a_tags_first_fences_may_be_the_wrong_ones(receiver):
    for fence_id, revision in enumerate([NOW_S + YEAR_S, NOW_S + YEAR_S + 60, NOW_S], 1):
        assert receiver.receive(make_fragments(fence_id, revision)) == (fence_id, True)


def test_a_copy_too_old_to_be_remembered_undoes_nothing(receiver):
    fences = [make_fragments(n, NOW_S + 40 * DAY_S * n) for n in range(1, 20)]
    assert receiver.receive([part for fence in fences * 2 for part in fence][:-30]) == (19, True)
    receiver.receive(make_fragments(20, NOW_S + 9 * YEAR_S))
    assert receiver.receive(make_fragments(21, NOW_S + 800 * DAY_S)) == (21, True)


def test_real_settings_replace_those_from_next_year(tag):
    tag.start()
    for revision, is_on in [(NOW_S + YEAR_S, True), (NOW_S, False), (NOW_S + YEAR_S, False)]:
        tag.receive_message(SettingsMessage({"accelerometer": revision > NOW_S}), revision)
        tag.start()
        assert tag.accelerometer_is_on == is_on


@pytest.mark.proof
def test_c_and_python_take_the_same_revisions(tag):
    rng, python, c = np.random.default_rng(0), InPython(), InC(tag)
    offsets_s = rng.choice([1, DAY_S, 30 * DAY_S, YEAR_S, 2**30], 60) * rng.integers(-3, 4, 60)
    held = set()
    for turn in range(3000):
        number = int(rng.integers(60))
        revision = int(offsets_s[number]) + turn // 100 * 9 * DAY_S + number % 2
        parts = make_fragments(1 + revision % 251, revision)
        payloads = [parts, parts[:1], parts[1:], parts * 5][rng.integers(4)]
        held.add(answer := python.receive(payloads))
        assert c.receive(payloads) == answer
        if rng.random() < 0.05:
            python.reset()
            c.reset()
    assert len(held) > 100
