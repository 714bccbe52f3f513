"""Choose when to take the next fix, and whether the ephemeris may go stale until then."""

from herdtag.jit import Record, inlined
from herdtag.tag import economy, reachability, receiver
from herdtag.tag.kalman import Q16_ONE, mul_q16

EPHEMERIS_MS = 29_000  # to download it

_QUICK_RETRIES = 4  # after these, each failed fix doubles the wait
_RESPONSE_MS = 2000  # beyond the burst gap, for a grazing cow's response to show

# The receiver stays awake for a walk that needs fixes this often. One that is slow to wake also
# stays awake while a walk could reach the zone within this many of its delays.
_WALKING_AWAKE_MS = 9000
_AWAKE_DELAYS = 3
_NEGLIGIBLE_MM = 1000

_WALKING_AWAY_PERCENT = 40  # of the fastest walk
_WALKING_AWAY_INTERVAL_MS = 15_000
_RECENT_BURST_MS = 30_000  # a cow that walks away within this time is retreating
_RETURN_SPEED_PERCENT = 40  # of the fastest walk: a return may be detected late
_OUTSIDE_INTERVAL_MS = 10_000

# A stale ephemeris is worth its slow start only before a long sleep, well clear of the zone.
_STALE_WAIT_MS = 250_000
_STALE_CLEAR_S = 40
_STALE_ANYWHERE_SAVING_PERCENT = 70

# With full saving, in percent of that sleep and of `idle_interval_ms`.
_SAVING_STALE_WAIT_PERCENT = 30
_SAVING_IDLE_PERCENT = 400


@inlined
def compute_response_wait_ms(state: Record, config: Record) -> int:
    """Return the wait after a burst."""
    response_ms = mul_q16(_RESPONSE_MS, Q16_ONE - state.ignore_rate_q16)
    return int(config.burst_gap_ms + (0 if state.reach.walk_detected else response_ms))


@inlined
def compute_retry_wait_ms(state: Record, config: Record) -> int:
    """Return the wait after a failed fix."""
    wait_ms = config.near_interval_ms << max(state.failed_fixes - _QUICK_RETRIES, 0)
    return int(min(wait_ms, max(config.outside_interval_ms, config.near_interval_ms)))


@inlined
def compute_wait_ms(state: Record, config: Record, given: Record) -> int:
    """Return the wait until the cow may need a cue, or may have come back."""
    reach = state.reach
    distance_cm = state.distance_cm - state.track.excess_error_mm // 10
    if not given.armed:
        wait_ms = _compute_unarmed_wait_ms(state, config)
    elif reachability.may_be_walking(reach):
        min_wait_ms = _compute_walking_interval_ms(state, config) - reach.since_fix_ms
        wait_ms = reachability.compute_walking_wait_ms(reach, config, distance_cm)
        wait_ms = max(wait_ms, min_wait_ms)
    else:
        wait_ms = reachability.compute_slow_wait_ms(reach, state.classifier, config, distance_cm)
    wait_ms = economy.stretch_wait_ms(state, given.armed, wait_ms)

    is_walking = given.armed and reachability.may_be_walking(reach)
    stay_awake = is_walking and wait_ms + reach.since_fix_ms < _WALKING_AWAKE_MS
    if given.armed and given.silent_ms <= config.burst_gap_ms:
        late_mm = config.walk_speed_mm_per_s * state.receiver.late_ms // 1000
        clear_mm = 10 * max(distance_cm - config.warning_cm, 0)
        stay_awake |= clear_mm < _AWAKE_DELAYS * late_mm - _NEGLIGIBLE_MM
    # While no burst can sound, a fix serves only to find a breach.
    wait_ms = max(wait_ms, min(given.silent_ms, config.outside_interval_ms))
    idle_ms = economy.scale(state, config.idle_interval_ms, _SAVING_IDLE_PERCENT)
    wait_ms = max(min(wait_ms, idle_ms - reach.since_fix_ms), 0)
    return receiver.plan_wait_ms(state.receiver, config, wait_ms, stay_awake)


@inlined
def may_go_stale(state: Record, config: Record, given: Record, wait_ms: int) -> bool:
    """Return whether the next fix may be late by a download."""
    clear_mm = 10 * (state.distance_cm - config.warning_cm) - state.reach.worst_case_mm
    is_far = clear_mm > config.walk_speed_mm_per_s * _STALE_CLEAR_S
    is_worth_risk = state.saving_percent > _STALE_ANYWHERE_SAVING_PERCENT
    is_long = wait_ms > economy.scale(state, _STALE_WAIT_MS, _SAVING_STALE_WAIT_PERCENT)
    return bool(given.armed and is_long and (is_far or is_worth_risk))


@inlined
def _compute_walking_interval_ms(state: Record, config: Record) -> int:
    reach = state.reach
    leaving_speed = config.walk_speed_mm_per_s * _WALKING_AWAY_PERCENT // 100
    is_leaving = reach.walk_detected and state.closing_mm_per_s < -leaving_speed
    if is_leaving and state.since_burst_ms < _RECENT_BURST_MS:
        return int(max(_WALKING_AWAY_INTERVAL_MS, config.near_interval_ms))
    is_new_report = state.classifier.since_report_ms < reach.since_fix_ms
    if is_new_report or (reach.walk_detected and state.closing_mm_per_s > 0):
        return int(config.near_interval_ms)
    return int(max(config.burst_gap_ms, config.near_interval_ms))


@inlined
def _compute_unarmed_wait_ms(state: Record, config: Record) -> int:
    """Return the wait before the cow has been seen inside. It may be brought back at any time."""
    reach = state.reach
    if state.distance_cm >= 0:
        return int(config.near_interval_ms - reach.since_fix_ms)
    clear_mm = -10 * state.distance_cm - reach.nominal_mm
    wait_ms = 1000 * clear_mm // (config.walk_speed_mm_per_s * _RETURN_SPEED_PERCENT // 100)
    wait_ms = min(wait_ms, config.outside_interval_ms - reach.since_fix_ms)
    return int(max(wait_ms, _OUTSIDE_INTERVAL_MS - reach.since_fix_ms))
