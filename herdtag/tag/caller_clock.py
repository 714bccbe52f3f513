"""Run a guard on a caller's clock, which may date an input in the future.

The guard's time only rises, so such an input would have it reject every later fix. A leap is
therefore taken on trial. It lifts no cap until a later input bears it out, and it is undone by an
input that falls in the gap, where nothing has been seen and so nothing can be a replay. A leap
within a planned sleep is likelier to be real, so it lifts caps, and takes two such inputs to undo.
"""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from herdtag.jit import Record, copies, hot_kernel, new_record
from herdtag.tag import events, guard, interface
from herdtag.tag.config import Config
from herdtag.tag.geometry import Geometry

_CLOCK_PERIOD_MS = 1 << 32
_MAX_STEP_MS = 1 << 30  # a longer step of the wrapping clock could pass for one backward

_TOLERANCE_MS = 60_000  # an input may be this late, or this far out of order, and be no leap
_MAX_CADENCE_MS = 3_600_000
_MAX_OPEN_LEAPS = 4
_MAX_UNDONE_TIMES = 1024
_BURSTS = events.CUE | events.SHAM


@dataclass
class _Leap:
    """A step of the clock that may yet be undone, and what has happened since."""

    from_ms: float  # -inf for the first time of all
    to_ms: int
    tag_before: Record
    holds_silence: bool = False
    is_planned: bool = False
    doubted_ms: float = math.inf  # the last input that fell in the gap
    bursts: int = 0
    times_ms: list[int] = field(default_factory=list)
    news: dict[int, dict[str, int]] = field(default_factory=dict)  # the last motion and fence


class CallerClock:
    """A tag that starts at its first input. Times are milliseconds on the caller's clock."""

    def __init__(self, config: Config, controller: interface.Controller, seed: int) -> None:
        self._config, self._controller, self._seed = config, controller, seed
        self.tag = guard.init_tag(config, 0, seed)
        self._start_ms = self._cadence_ms = 0
        self._has_started = False
        self._leaps: deque[_Leap] = deque(maxlen=_MAX_OPEN_LEAPS)
        self._undone_ms: deque[int] = deque(maxlen=_MAX_UNDONE_TIMES)

    def get_time_ms(self, name: str) -> int:
        """Return one of the tag's times, such as "next_fix_ms"."""
        return self._start_ms + int(self.tag[name])

    def handle(self, time_ms: int, fence: Geometry, kind: int, **fields: int) -> int:
        """Hand the tag an input, and return the bits of what it did."""
        self._undo_any_leap_over(time_ms, fence)
        if not self._has_started:
            self._start_at(time_ms)
        now_ms = self.get_time_ms("now_ms")
        expected_ms = max(self.get_time_ms("next_fix_ms"), now_ms + self._cadence_ms)
        if time_ms <= expected_ms + _TOLERANCE_MS:
            self._settle_leaps(time_ms, kind)
            if time_ms > now_ms + _TOLERANCE_MS:
                self._leaps.append(_Leap(now_ms, time_ms, _copy(self.tag), is_planned=True))
        elif time_ms in self._undone_ms:
            time_ms = now_ms - 1  # a replay, and so no better than any input that is out of order
        else:
            holds_silence = not _allows_burst(_copy(self.tag), expected_ms - self._start_ms)
            self._leaps.append(_Leap(now_ms, time_ms, _copy(self.tag), holds_silence))
        if time_ms > now_ms:
            self._cadence_ms = min(time_ms - now_ms, _MAX_CADENCE_MS)

        silent_until_ms = self.tag["silent_until_ms"]
        is_held = any(leap.holds_silence and time_ms == leap.to_ms for leap in self._leaps)
        if is_held:
            self.tag["silent_until_ms"] = max(silent_until_ms, time_ms - self._start_ms + 1)
        event_bits = self._give(time_ms, fence, kind, fields)
        if is_held:
            self.tag["silent_until_ms"] = silent_until_ms

        for leap in self._leaps:
            leap.bursts += bool(event_bits & _BURSTS)
            if time_ms >= now_ms and time_ms not in leap.times_ms[-1:]:
                leap.times_ms.append(time_ms)
            if kind in (interface.MOTION, interface.NEW_FENCE):
                leap.news[kind] = fields
        return event_bits

    def _start_at(self, time_ms: int) -> None:
        self._has_started, self._start_ms = True, time_ms
        self.tag["clock_ms"] = time_ms % _CLOCK_PERIOD_MS
        self._leaps.append(_Leap(-math.inf, time_ms, _copy(self.tag)))

    def _give(self, time_ms: int, fence: Geometry, kind: int, fields: dict[str, int]) -> int:
        now_ms = self.get_time_ms("now_ms")
        ticks_ms = range(now_ms + _MAX_STEP_MS, time_ms, _MAX_STEP_MS)
        inputs = [_make_input(interface.TIMER, tick_ms) for tick_ms in ticks_ms]
        inputs.append(_make_input(kind, max(time_ms, now_ms - 1), **fields))
        event_bits = np.zeros(len(inputs), np.int32)
        guard.replay(
            self.tag, fence, self._controller, np.array(inputs, interface.INPUT), event_bits
        )
        return int(np.bitwise_or.reduce(event_bits))

    def _settle_leaps(self, time_ms: int, kind: int) -> None:
        """Believe the leaps for good, once the clock has run on from them."""
        if not self._leaps:
            return
        if time_ms > self._leaps[-1].to_ms + _TOLERANCE_MS:
            self._leaps.clear()
        elif (
            math.isinf(self._leaps[0].from_ms)
            and kind == interface.FIX
            and 0 <= self.tag["last_fix_ms"] < time_ms - self._start_ms
        ):  # any old track lies in the gap before the first time, so two fixes must settle that
            self._leaps.popleft()

    def _undo_any_leap_over(self, time_ms: int, fence: Geometry) -> None:
        """Go back to before a leap, but keep all that the cow heard and the caller was told."""
        gaps = (each for each in self._leaps if each.from_ms < time_ms < each.to_ms - _TOLERANCE_MS)
        if (leap := next(gaps, None)) is None:
            return
        if leap.is_planned and time_ms <= leap.doubted_ms:
            leap.doubted_ms = time_ms
            return
        while self._leaps.pop() is not leap:
            pass
        self._undone_ms.extend(leap.times_ms)
        later, before, self.tag = self.tag, leap.tag_before, _copy(leap.tag_before)
        silence_ms = self._start_ms + int(later["silent_until_ms"]) - leap.to_ms
        if math.isinf(leap.from_ms):
            self._start_at(time_ms)
        for kind, fields in leap.news.items():
            self._give(self.get_time_ms("now_ms"), fence, kind, fields)

        tag, now_ms, self._cadence_ms = self.tag, time_ms - self._start_ms, 0
        for name in ("place", "fixes_inside", "fixes_outside", "episode_bursts", "trial"):
            tag[name] = later[name]
        tag["trial"]["score_at_ms"] = 0
        if later["silent_until_ms"] != before["silent_until_ms"]:
            tag["silent_until_ms"] = max(before["silent_until_ms"], now_ms + silence_ms)
        # The leap may have passed for a stall, and so ended an episode that the cow did not.
        bursts = leap.bursts + int(before["episode_bursts"])
        if before["episode_bursts"] or now_ms < before["carried_until_ms"]:
            bursts += int(before["carried_bursts"])
        tag["carried_bursts"] = min(bursts, 255) - later["episode_bursts"]
        tag["carried_until_ms"] = now_ms + int(tag["limits"]["cooldown_ms"])
        _count_bursts(tag, now_ms, leap.bursts)


def _copy(tag: Record) -> Record:
    return copies(tag, 1)[0]


def _make_input(kind: int, time_ms: int, **fields: int) -> Record:
    return new_record(interface.INPUT, kind=kind, clock_ms=time_ms % _CLOCK_PERIOD_MS, **fields)


@hot_kernel
def _allows_burst(spare_tag: Record, now_ms: int) -> bool:
    """Return whether no cap or silence holds at this time. It spoils the record."""
    spare_tag.now_ms = now_ms
    return bool(guard.try_burst(spare_tag, 0) & (_BURSTS | events.CUE_IGNORED))


@hot_kernel
def _count_bursts(tag: Record, now_ms: int, bursts: int) -> None:
    for _ in range(bursts):
        guard.count_burst(tag.burst_counts, now_ms, 1 << 30, 1 << 30)
