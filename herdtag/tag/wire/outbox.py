"""What a tag has still to send, and when the duty cycle lets it."""

import dataclasses
from collections import deque
from dataclasses import dataclass

from herdtag.tag import events
from herdtag.tag.trial_mode import BURSTS_PER_FRAME, LONGEST_FRAME_GAP_S, MAX_QUEUED_BURSTS
from herdtag.tag.wire.uplinks import FLAG_DELAYED, OLDEST_AGE_S, Burst, Health, Report, TrialLog

_EVENTS = {events.BREACH: "breach", events.RETURNED: "returned", events.CUE_IGNORED: "cue_ignored"}


@dataclass
class _QueuedBurst:
    time_s: int
    n: int
    sham: bool
    opens_episode: bool
    turned: bool | None = None


class Outbox:
    """A tag's queue of uplinks: call `note` for each input, `next_uplink`, and then `sent`.

    Times are milliseconds since the tag started.

    Parameters
    ----------
    silence_ratio
        The silence owed for each unit of time on air: 99 at a duty cycle of 1%.
    trial_log
        Whether to send a log of each burst.

    Attributes
    ----------
    cues, turns
        Counts of the bursts sounded, and of the episodes that ended in a turn.
    free_ms
        When the radio may next send.
    report_due
        Whether a routine report is waiting.
    health
        The health summary that is waiting, or None.
    """

    def __init__(self, silence_ratio: int = 0, *, trial_log: bool = False) -> None:
        self.silence_ratio, self.trial_log = silence_ratio, trial_log
        self.cues = self.turns = 0
        self.free_ms = 0
        self.report_due = False
        self.health: Health | None = None
        self._waiting = dict.fromkeys(_EVENTS.values(), 0)
        self._waiting_since_ms = 0
        self._breach_came_last = False
        self._bursts: deque[_QueuedBurst] = deque(maxlen=MAX_QUEUED_BURSTS)
        self._sequence = 0
        self._in_episode = False

    def note(self, done: int, now_ms: int) -> None:
        """Record what the guard did with one input.

        Parameters
        ----------
        done
            The bits of `herdtag.tag.events` that the guard returned.
        now_ms
            The time of the input.
        """
        for bit, event in _EVENTS.items():
            if done & bit:
                if not any(self._waiting.values()):
                    self._waiting_since_ms = now_ms
                self._waiting[event] += 1
        if done & (events.BREACH | events.RETURNED):
            self._breach_came_last = bool(done & events.BREACH)
        self.report_due |= bool(done & events.UPLINK)
        if self._bursts and done & (events.SEEN_TURN | events.NO_TURN):
            self._bursts[-1].turned = bool(done & events.SEEN_TURN)
        if done & (events.CUE | events.SHAM):
            if self.trial_log:
                sham = bool(done & events.SHAM)
                self._bursts.append(
                    _QueuedBurst(now_ms // 1000, self.cues, sham, not self._in_episode)
                )
            self._in_episode = True
        self._in_episode &= not done & events.EPISODE_ENDED
        self.cues += bool(done & events.CUE)
        self.turns += bool(done & events.TURNED)

    def next_uplink(
        self, status: Report, now_ms: int, *, scoring: bool = False
    ) -> Report | TrialLog | Health | None:
        """Return what to send now, without removing it from the queue.

        Parameters
        ----------
        status
            The tag's position and state. Its event and counters are filled in here.
        now_ms
            The present time.
        scoring
            Whether a burst awaits its score, which holds back the trial log's last frame.

        Returns
        -------
        Report, TrialLog, Health or None
            None if nothing is due, or the duty cycle forbids sending.
        """
        if now_ms < self.free_ms:
            return None
        event = self._next_event()
        if event != "routine" or self.report_due:
            is_delayed = event != "routine" and now_ms > self._waiting_since_ms
            return dataclasses.replace(
                status,
                event=event,
                flags=status.flags | FLAG_DELAYED * is_delayed,
                cues=self.cues % 256,
                turns=self.turns % 256,
                storage_fault=status.storage_fault and event == "routine",
            )
        return self._next_trial_frame(now_ms // 1000, scoring) or self.health

    def sent(self, uplink: Report | TrialLog | Health | None, now_ms: int, airtime_ms: int) -> None:
        """Record a transmission.

        Parameters
        ----------
        uplink
            What `next_uplink` returned, or None if a MAC answer took its place.
        now_ms
            When the transmission began.
        airtime_ms
            Its time on air.
        """
        self.free_ms = now_ms + airtime_ms * (1 + self.silence_ratio)
        if isinstance(uplink, Report):
            self.report_due = False
            if uplink.event != "routine":
                self._waiting[uplink.event] -= 1
        elif isinstance(uplink, TrialLog):
            self._sequence = (self._sequence + 1) % 256
            for _ in uplink.bursts:
                self._bursts.popleft()
        elif uplink is not None:
            self.health = None

    def _next_event(self) -> str:
        """Breaches and returns go in turn, ending with the one that came last, before the rest."""
        breaches, returns = self._waiting["breach"], self._waiting["returned"]
        if breaches or returns:
            is_breach = not self._breach_came_last if breaches == returns else breaches > returns
            return "breach" if is_breach else "returned"
        return "cue_ignored" if self._waiting["cue_ignored"] else "routine"

    def _next_trial_frame(self, now_s: int, scoring: bool) -> TrialLog | None:
        taken: list[_QueuedBurst] = []
        for burst in self._bursts:
            if taken and not (len(taken) < BURSTS_PER_FRAME and _follows(taken[-1], burst)):
                break
            taken.append(burst)
        if not taken:
            return None
        if len(taken) == len(self._bursts):
            may_grow = now_s - taken[-1].time_s <= LONGEST_FRAME_GAP_S
            if scoring or (may_grow and len(taken) < BURSTS_PER_FRAME):
                return None
        end_s = min(now_s, taken[0].time_s + OLDEST_AGE_S)
        bursts = (Burst(end_s - b.time_s, b.n, b.sham, b.turned, b.opens_episode) for b in taken)
        return TrialLog(sequence=self._sequence, bursts=tuple(bursts))


def _follows(before: _QueuedBurst, burst: _QueuedBurst) -> bool:
    is_next = burst.n == before.n + (not before.sham)
    return is_next and burst.time_s - before.time_s <= LONGEST_FRAME_GAP_S
