"""A Kalman filter, in integers, for where a grazing cow is and which way she is going.

GPS error drifts about as fast as she does, so it is a state of the filter beside her velocity, and
what is measured is the step from one fix to the next. Both axes share one covariance. A walk is
not filtered: it shows as a step that grazing cannot explain.
"""

import math

from herdtag.jit import Record, inlined
from herdtag.tag.geometry import REACH_CM, Geometry, signed_distance_cm

ONE = 1 << 16  # fractions are stored times this

HEADING_MEMORY_MS = 120_000
_LOOKAHEAD_S = 20

# With the limits on the settings, these keep every product within an int64.
_LONGEST_GAP_MS = 1_800_000
_LONGEST_STEP_CM = 1_000_000
_LARGEST_ESTIMATE = 1 << 18
_LEAST_SPREAD_MM2 = 10_000


@inlined
def times(value: int, fraction: int) -> int:
    """Multiply by a fraction, and round."""
    return (value * fraction + ONE // 2) >> 16


@inlined
def restart(track: Record, config: Record, fix: Record) -> None:
    """Take her to be at this fix, going any way."""
    track.x_cm, track.y_cm = fix.x_cm, fix.y_cm
    track.east_mm_per_s = track.north_mm_per_s = track.covariance = 0
    track.error_variance = _error_variance(config)
    track.velocity_variance = _velocity_variance(config)


@inlined
def update(track: Record, config: Record, fix: Record, gap_ms: int, gate: int) -> tuple[int, int]:
    """Take a fix as if she were grazing, or restart if its surprise is over `gate`.

    Return the surprise, which for a grazer is ten times a chi-squared of two degrees of freedom;
    and the variance on each axis, in mm², of where the fix was expected.
    """
    gap_ms = min(gap_ms, _LONGEST_GAP_MS)
    heading_kept = _decay(gap_ms, HEADING_MEMORY_MS)
    error_kept = _decay(gap_ms, config.gps_memory_ms)
    error_kept -= error_kept * config.gps_jitter_ppm // 1_000_000
    new_velocity = times(_velocity_variance(config), ONE - times(heading_kept, heading_kept))
    new_error = times(_error_variance(config), ONE - times(error_kept, error_kept))

    # A step is stride * velocity + drift * error, and what is new in each. Velocity changes midway.
    half_gap = gap_ms * ONE // 2000
    stride, drift = times(half_gap, ONE + heading_kept), error_kept - ONE
    with_old_velocity = times(track.velocity_variance, stride) + times(track.covariance, drift)
    with_old_error = times(track.covariance, stride) + times(track.error_variance, drift)
    with_velocity = times(with_old_velocity, heading_kept) + times(new_velocity, half_gap)
    with_error = times(with_old_error, error_kept) + new_error
    spread = times(with_old_velocity, stride) + times(with_old_error, drift)
    spread += times(times(new_velocity, half_gap), half_gap) + new_error
    spread = max(spread, _LEAST_SPREAD_MM2)

    miss_x = _step_mm(fix.x_cm - track.x_cm) - times(track.east_mm_per_s, stride)
    miss_y = _step_mm(fix.y_cm - track.y_cm) - times(track.north_mm_per_s, stride)
    miss_x -= times(track.error_x_mm, drift)
    miss_y -= times(track.error_y_mm, drift)
    surprise = 10 * (miss_x * miss_x + miss_y * miss_y) // spread
    track.error_x_mm = times(track.error_x_mm, error_kept)
    track.error_y_mm = times(track.error_y_mm, error_kept)
    if surprise > gate:
        restart(track, config, fix)
        return surprise, spread

    velocity_gain, error_gain = with_velocity * ONE // spread, with_error * ONE // spread
    track.x_cm, track.y_cm = fix.x_cm, fix.y_cm
    track.error_x_mm = _bounded(track.error_x_mm + times(miss_x, error_gain))
    track.error_y_mm = _bounded(track.error_y_mm + times(miss_y, error_gain))
    east = times(track.east_mm_per_s, heading_kept)
    north = times(track.north_mm_per_s, heading_kept)
    track.east_mm_per_s = _bounded(east + times(miss_x, velocity_gain))
    track.north_mm_per_s = _bounded(north + times(miss_y, velocity_gain))

    error_variance = times(track.error_variance, times(error_kept, error_kept)) + new_error
    velocity_variance = times(track.velocity_variance, times(heading_kept, heading_kept))
    covariance = times(track.covariance, times(heading_kept, error_kept))
    track.error_variance = max(error_variance - times(with_error, error_gain), 0)
    velocity_variance += new_velocity - times(with_velocity, velocity_gain)
    track.velocity_variance = max(velocity_variance, 0)
    track.covariance = covariance - times(with_velocity, error_gain)
    return surprise, spread


@inlined
def approach(track: Record, fence: Geometry) -> tuple[int, int, int]:
    """Return her distance inside the fence in cm, and her mm/s toward it and along it."""
    east, north = track.east_mm_per_s, track.north_mm_per_s
    x_mm, y_mm = 10 * track.x_cm - track.error_x_mm, 10 * track.y_cm - track.error_y_mm
    now_cm = _distance_cm(fence, x_mm, y_mm)
    soon_cm = _distance_cm(fence, x_mm + _LOOKAHEAD_S * east, y_mm + _LOOKAHEAD_S * north)
    closing = 10 * (now_cm - soon_cm) // _LOOKAHEAD_S
    along = int(math.sqrt(max(east * east + north * north - closing * closing, 0)))
    return now_cm, closing, along


@inlined
def _distance_cm(fence: Geometry, x_mm: int, y_mm: int) -> int:
    return signed_distance_cm(fence, _within(x_mm // 10, REACH_CM), _within(y_mm // 10, REACH_CM))


@inlined
def _step_mm(step_cm: int) -> int:
    return 10 * _within(step_cm, _LONGEST_STEP_CM)


@inlined
def _bounded(estimate: int) -> int:
    return _within(estimate, _LARGEST_ESTIMATE)


@inlined
def _within(value: int, limit: int) -> int:
    return min(max(value, -limit), limit)


@inlined
def _error_variance(config: Record) -> int:
    return int(config.gps_error_mm * config.gps_error_mm)


@inlined
def _velocity_variance(config: Record) -> int:
    """On each axis, she goes at about half the fastest speed allowed for."""
    return int(config.graze_speed_mm_per_s * config.graze_speed_mm_per_s // 4)


@inlined
def _decay(gap_ms: int, memory_ms: int) -> int:
    """Return exp(−gap / memory), to within 0.005, as the fourth power of a short series."""
    quarter = gap_ms * (ONE // 4) // memory_ms
    root = ONE * ONE // (ONE + quarter + times(quarter, quarter) // 2)
    square = times(root, root)
    return times(square, square)
