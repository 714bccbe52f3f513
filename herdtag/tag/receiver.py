"""Learn what sleep costs the GPS receiver in time and accuracy, and plan fixes round that.

For fixes up to 10 s apart a receiver tracks cyclically, at a steady current. For longer gaps it
sleeps, and pays for a start. Some receivers then give a fix that is late, or far out.
"""

from herdtag.jit import Record, inlined
from herdtag.tag.interface import FIX

SECOND_FIX_MS = 1000

_MAX_CYCLIC_MS = 10_000
_MIN_SLEEP_MS = 10_100
_CYCLIC_INTERVAL_MS = 2000  # while it tracks, more fixes cost nothing
_BREAK_EVEN_MS = 7000  # tracking for this long costs as much as a prompt start
_START_COST_PERCENT = 225  # of the current in cyclic tracking

_AVERAGE_WAKES = 8  # what is learnt is a moving average over about this many
_MIN_NOTICE_MS = 4000  # a fix that was asked for at shorter notice is late on any receiver
_LATE_CLIP_MS = 4000
_CHECK_EVERY_WAKES = 32
_BAD_WAKE_STEP_CM = 250  # far more than a walk and the drift of the error make in a second
_MAX_WAKE_STEP_CM = 1000
_MAX_WAIT_MS = 1 << 30


@inlined
def advance(receiver: Record, elapsed_ms: int) -> None:
    """Count the time since the receiver last tried for a fix."""
    receiver.gap_ms = min(receiver.gap_ms + elapsed_ms, _MAX_WAIT_MS)


@inlined
def on_attempt(receiver: Record, given: Record) -> bool:
    """Learn from a fix, or a failed one. Return whether to take a second one in its place."""
    has_slept, is_fix = receiver.gap_ms > _MAX_CYCLIC_MS, given.kind == FIX
    if has_slept and receiver.due_ms > _MAX_CYCLIC_MS:
        # Clipped, so that one slow start counts for little.
        late_ms = min(
            max(receiver.gap_ms - receiver.due_ms, 0), 2 * receiver.late_ms + _LATE_CLIP_MS
        )
        receiver.late_ms += (late_ms - receiver.late_ms) // _AVERAGE_WAKES
    if receiver.is_checking and is_fix and not has_slept:
        step_cm = abs(given.x_cm - receiver.x_cm) + abs(given.y_cm - receiver.y_cm)
        step_cm = min(step_cm * 4 // 5, _MAX_WAKE_STEP_CM)  # about the straight distance
        receiver.checks = min(receiver.checks + 1, _AVERAGE_WAKES)
        receiver.wake_step_cm += (step_cm - receiver.wake_step_cm) // receiver.checks
    was_checking = receiver.is_checking
    receiver.gap_ms = receiver.due_ms = 0
    receiver.is_checking = False
    if has_slept and is_fix and not was_checking:
        receiver.wakes = (receiver.wakes + 1) % _CHECK_EVERY_WAKES
        receiver.x_cm, receiver.y_cm = given.x_cm, given.y_cm
        is_new = receiver.checks < _AVERAGE_WAKES
        receiver.is_checking = is_new or receiver.wakes == 0 or _wakes_badly(receiver)
    return bool(receiver.is_checking)


@inlined
def get_delay_ms(receiver: Record) -> int:
    """Return how long after it is due a usable fix comes, if the receiver sleeps."""
    return int(receiver.late_ms + (SECOND_FIX_MS if _wakes_badly(receiver) else 0))


@inlined
def plan_wait_ms(receiver: Record, config: Record, wait_ms: int, stay_awake: bool) -> int:
    """Return when to ask for a fix that is wanted in about `wait_ms`."""
    gap_ms, delay_ms = receiver.gap_ms + wait_ms, get_delay_ms(receiver)
    is_cheaper_awake = gap_ms < _BREAK_EVEN_MS + delay_ms * _START_COST_PERCENT // 100
    if receiver.gap_ms <= _MAX_CYCLIC_MS and (stay_awake or is_cheaper_awake):
        gap_ms = min(gap_ms, max(_CYCLIC_INTERVAL_MS, config.near_interval_ms))
    else:
        gap_ms = max(gap_ms - delay_ms, min(_MIN_SLEEP_MS, config.idle_interval_ms))
    return int(max(gap_ms - receiver.gap_ms, 0))


@inlined
def expect_fix(receiver: Record, wait_ms: int, may_be_stale: bool) -> None:
    """Note when the next fix is due, unless it will be late for another reason than sleep."""
    is_fair = wait_ms >= _MIN_NOTICE_MS and not may_be_stale
    receiver.due_ms = receiver.gap_ms + wait_ms if is_fair else 0


@inlined
def _wakes_badly(receiver: Record) -> bool:
    return bool(receiver.wake_step_cm > _BAD_WAKE_STEP_CM)
