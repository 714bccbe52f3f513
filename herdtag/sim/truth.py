"""Where a cow really is, checked along its whole path and with no help from its tag.

A cow d metres from a line cannot cross it before it has walked d metres, so that is when it is
next checked.
"""

from herdtag.jit import Record, inlined, struct
from herdtag.sim.clock import NEVER_MS
from herdtag.sim.movement import odometer_m, position_m, recent_position_m
from herdtag.tag.geometry import Geometry, signed_distance_cm, to_cm

_TRUE_BREACH_CM = 500
_FINEST_CHECK_CM = 10  # a crossing is seen within this much of the path
_CLOSING_WINDOW_MS = 2000

TRUTH = struct(
    check_at_odometer_m="f8",
    check_ms="i8",
    bring_back_ms="i8",
    outside="?",
    escaped="?",  # has made a true breach, and not been inside since
    outside_since_ms="i8",
    outside_ms="i8",  # in the spells that have ended
)


@inlined
def check_position(
    truth: Record, body: Record, fence: Geometry, now_ms: int, return_after_ms: int
) -> bool:
    """Measure where the cow is. Return whether it has just escaped."""
    x_m, y_m = position_m(body, now_ms)
    distance_cm = signed_distance_cm(fence, to_cm(x_m), to_cm(y_m))
    outside = distance_cm < 0
    if outside and not truth.outside:
        truth.outside_since_ms = now_ms
    elif truth.outside and not outside:
        truth.outside_ms += now_ms - truth.outside_since_ms
        truth.escaped = False
        truth.bring_back_ms = NEVER_MS
    truth.outside = outside

    escapes = distance_cm < -_TRUE_BREACH_CM and not truth.escaped
    if escapes:
        truth.escaped = True
        truth.bring_back_ms = now_ms + return_after_ms

    clear_cm = abs(distance_cm)
    if outside and not truth.escaped:
        clear_cm = min(clear_cm, _TRUE_BREACH_CM + distance_cm)
    truth.check_at_odometer_m = odometer_m(body, now_ms) + max(clear_cm, _FINEST_CHECK_CM) / 100
    schedule_check(truth, body)
    return escapes


@inlined
def change_fence(truth: Record, is_outside: bool, now_ms: int) -> None:
    """Check the cow afresh. One that a new fence shuts out has made no breach."""
    if is_outside:
        if not truth.outside:
            truth.outside_since_ms = now_ms
        truth.outside = truth.escaped = True
    truth.check_at_odometer_m, truth.check_ms = 0.0, now_ms


@inlined
def schedule_check(truth: Record, body: Record) -> None:
    """Set the time of the next check, if it falls on the present leg."""
    to_go_m = truth.check_at_odometer_m - body.odometer_m
    if to_go_m < body.speed_m_per_ms * (body.leg_end_ms - body.leg_start_ms):
        wait_ms = 1 + int(to_go_m / body.speed_m_per_ms) if to_go_m > 0 else 0
        truth.check_ms = body.leg_start_ms + wait_ms
    else:
        truth.check_ms = NEVER_MS


@inlined
def is_closing(body: Record, fence: Geometry, now_ms: int) -> bool:
    """Return whether the cow's true distance from the fence has shrunk over the last 2 s."""
    x_m, y_m = position_m(body, now_ms)
    then_x_m, then_y_m = recent_position_m(body, now_ms - _CLOSING_WINDOW_MS)
    now_cm = signed_distance_cm(fence, to_cm(x_m), to_cm(y_m))
    return now_cm < signed_distance_cm(fence, to_cm(then_x_m), to_cm(then_y_m))
