"""What a simulated tag has to send, and how soon its network hears of a breach.

It queues as the firmware's outbox does, in counts and without the frames' contents: events first,
then the routine report, the trial log and the health summary.
"""

from herdtag.jit import Record, called, inlined, new_record, rarely, struct
from herdtag.sim import log
from herdtag.sim.clock import DAY_MS, NEVER_MS
from herdtag.sim.link import receive_downlink, send_uplink
from herdtag.tag import events, guard
from herdtag.tag.config import Config
from herdtag.tag.radio import RadioModel, region_named
from herdtag.tag.trial_mode import BURSTS_PER_FRAME, LONGEST_FRAME_GAP_S, MAX_QUEUED_BURSTS

QUEUE_PARAMS = struct(
    is_on="?",  # off where the demo sends real frames instead
    sends_trial_log="?",
    health_interval_ms="i8",
    downlink_interval_ms="i8",
    downlink_ms="f8",
    answer_displaces="?",  # a downlink's answer leaves no room for the payload
)

QUEUE = struct(
    due_ms="i8",
    breaches="i8",
    returns="i8",
    cues_ignored="i8",
    breach_came_last="?",
    report_due="?",
    answer_due="?",
    trial_frames="i8",  # that are closed
    frame_bursts="i8",  # in the frame that is still open
    frame_closes_ms="i8",
    health_ms="i8",
    downlink_ms="i8",  # when the network next has something to say
    # The last true breach, until the network hears of it.
    unreported_since_ms="i8",
    is_declared="?",
    network_knows="?",  # the last report that it heard said "escaped"
)

QUEUED_BITS = events.UPLINK | events.CUE | events.SHAM
"""What the guard does that may need a frame."""

_FRAMES_HELD = MAX_QUEUED_BURSTS // BURSTS_PER_FRAME
_ANSWER_BYTES = 2  # as LinkADRAns has


def new_queue_params(config: Config, radio: RadioModel) -> Record:
    """Return the settings that decide a tag's traffic, as a record for compiled code."""
    downlinks = radio.downlinks_per_day
    return new_record(
        QUEUE_PARAMS,
        is_on=True,
        sends_trial_log=config.sends_trial_log,
        health_interval_ms=round(min(1000 * config.health_interval_s, NEVER_MS)),
        downlink_interval_ms=round(min(DAY_MS / downlinks, NEVER_MS)) if downlinks else NEVER_MS,
        downlink_ms=1000 * radio.downlink_s(region_named(radio.region).downlink_bytes),
        answer_displaces=radio.payload_bytes + _ANSWER_BYTES > radio.max_payload_bytes,
    )


@called
def reset(queue: Record, params: Record, now_ms: int) -> None:
    """Empty the queue, as at switch-on."""
    queue.breaches = queue.returns = queue.cues_ignored = 0
    queue.trial_frames = queue.frame_bursts = 0
    queue.report_due = queue.answer_due = queue.is_declared = False
    queue.frame_closes_ms = queue.unreported_since_ms = NEVER_MS
    queue.health_ms = now_ms + params.health_interval_ms
    queue.downlink_ms = now_ms + params.downlink_interval_ms // 2
    queue.due_ms = min(queue.health_ms, NEVER_MS) if params.is_on else NEVER_MS


@called
def enqueue(cow: Record, params: Record, done: int, now_ms: int) -> None:
    """Take the bits of what the guard did with one input."""
    rarely()
    queue = cow.queue
    if not params.is_on:
        return
    queue.breaches += done & events.BREACH != 0
    queue.returns += done & events.RETURNED != 0
    queue.cues_ignored += done & events.CUE_IGNORED != 0
    if done & (events.BREACH | events.RETURNED):
        queue.breach_came_last = done & events.BREACH != 0
    if done & events.BREACH and cow.truth.escaped:
        queue.is_declared = True
    if done & events.UPLINK:
        queue.report_due = True
    if done & (events.CUE | events.SHAM) and params.sends_trial_log:
        queue.frame_bursts += 1
        queue.frame_closes_ms = 1000 * (now_ms // 1000 + LONGEST_FRAME_GAP_S + 1)
        if queue.frame_bursts == BURSTS_PER_FRAME:
            _close_frame(queue)
    _set_due(cow, now_ms)


@called
def note_true_breach(cow: Record, now_ms: int) -> None:
    """Start the wait for a report, unless the network has had one already."""
    queue = cow.queue
    queue.is_declared = cow.tag.place == guard.ESCAPED and not cow.battery.is_flat
    if queue.is_declared and queue.network_knows:  # GPS error can declare it early
        cow.tally.reported_breaches += 1
        queue.unreported_since_ms = NEVER_MS
    else:
        queue.unreported_since_ms = now_ms


@called
def send_next(cow: Record, params: Record, link_params: Record, now_ms: int) -> int:
    """Send the most urgent frame, if any is ready and the radio is free. Return the log's bits."""
    queue, happened = cow.queue, 0
    if queue.frame_closes_ms <= now_ms:
        _close_frame(queue)
    if _ready_ms(queue, now_ms) <= now_ms and cow.link.free_ms <= now_ms:
        is_heard = send_uplink(cow.link, link_params, now_ms)
        happened = log.UPLINK if is_heard else log.UPLINK | log.LOST
        if queue.answer_due:
            queue.answer_due = False
        elif _has_report(queue):
            _send_report(cow, is_heard, now_ms)
        elif queue.trial_frames:
            queue.trial_frames -= 1
            cow.tally.trial_frames += 1
        else:
            cow.tally.health_frames += 1
            missed = (now_ms - queue.health_ms) // params.health_interval_ms
            queue.health_ms += (missed + 1) * params.health_interval_ms
        # The network can speak only after an uplink that it heard, and repeats what was lost.
        has_downlink = is_heard and queue.downlink_ms <= now_ms
        if has_downlink and receive_downlink(cow.link, link_params, params.downlink_ms):
            queue.downlink_ms += params.downlink_interval_ms
            queue.answer_due = params.answer_displaces
    _set_due(cow, now_ms)
    return happened


@inlined
def _send_report(cow: Record, is_heard: bool, now_ms: int) -> None:
    queue, is_breach = cow.queue, False
    cow.tally.reports += 1
    queue.report_due = False
    if queue.breaches or queue.returns:  # in turn, ending with the one that came last
        is_even = queue.breaches == queue.returns
        is_breach = not queue.breach_came_last if is_even else queue.breaches > queue.returns
        queue.breaches -= is_breach
        queue.returns -= not is_breach
    elif queue.cues_ignored:
        queue.cues_ignored -= 1

    is_escaped = cow.tag.place == guard.ESCAPED
    tells = (is_breach and queue.is_declared) or (is_escaped and cow.truth.escaped)
    if is_heard:
        queue.network_knows = is_escaped
        if tells and queue.unreported_since_ms <= now_ms:
            cow.tally.reported_breaches += 1
            cow.tally.report_delay_ms += now_ms - queue.unreported_since_ms
            queue.unreported_since_ms = NEVER_MS
    if not queue.breaches:
        queue.is_declared = False


@inlined
def _close_frame(queue: Record) -> None:
    queue.trial_frames = min(queue.trial_frames + 1, _FRAMES_HELD)
    queue.frame_bursts, queue.frame_closes_ms = 0, NEVER_MS


@inlined
def _has_report(queue: Record) -> bool:
    return bool(queue.report_due or queue.breaches + queue.returns + queue.cues_ignored > 0)


@inlined
def _ready_ms(queue: Record, now_ms: int) -> int:
    """Return when a frame is next ready to go."""
    return now_ms if _has_report(queue) or queue.trial_frames > 0 else int(queue.health_ms)


@inlined
def _set_due(cow: Record, now_ms: int) -> None:
    queue = cow.queue
    queue.due_ms = min(max(_ready_ms(queue, now_ms), cow.link.free_ms), queue.frame_closes_ms)
