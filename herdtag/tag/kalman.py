"""A fixed-point Kalman filter for a grazing cow's position and velocity.

GPS error drifts about as fast as the cow moves, so the state is velocity and GPS error, each a
Gauss-Markov process, and the measurement is the step from one fix to the next. Both axes share
one covariance. A walk is not filtered: it shows as an innovation that fails the gate.
"""

import math

from herdtag.jit import Record, inlined
from herdtag.tag.geometry import MAX_RANGE_CM, Geometry, signed_distance_cm

Q16_ONE = 1 << 16  # in fixed point, with 16 bits of fraction

VELOCITY_TIME_CONSTANT_MS = 120_000
_LOOKAHEAD_S = 20

_MEDIAN_NIS_X10 = 14  # of chi-squared with two degrees of freedom
_LEARNING_FIXES = 400  # each moves the estimate of the GPS error by one part in this many
_MAX_ERROR_FACTOR = 5

# With the limits on the settings, these keep every product within an int64.
_MAX_GAP_MS = 1_800_000
_MAX_STEP_CM = 1_000_000
_MAX_ESTIMATE = 1 << 18
_MAX_ERROR_MM = 30_000
_MIN_VARIANCE_MM2 = 10_000


@inlined
def mul_q16(value: int, fraction: int) -> int:
    """Multiply by a Q16 fixed-point number, and round."""
    return (value * fraction + Q16_ONE // 2) >> 16


@inlined
def reset(track: Record, config: Record, fix: Record) -> None:
    """Restart the filter at this fix, with an unknown velocity."""
    track.x_cm, track.y_cm = fix.x_cm, fix.y_cm
    track.east_mm_per_s = track.north_mm_per_s = track.covariance = track.age_ms = 0
    track.error_variance = _prior_error_variance(track, config)
    track.velocity_variance = _prior_velocity_variance(config)


@inlined
def advance(track: Record, elapsed_ms: int) -> None:
    """Count the time since the last fix that was filtered."""
    track.age_ms = min(track.age_ms + elapsed_ms, _MAX_GAP_MS)


@inlined
def update(
    track: Record, config: Record, fix: Record, gate: int, max_variance_mm2: int
) -> tuple[int, int]:
    """Filter a fix as a grazing cow's, or reset if its `nis_x10` is over `gate`.

    Return `nis_x10`, ten times the normalised innovation squared (chi-squared with two degrees of
    freedom while grazing), and the innovation's variance on each axis, in mm². If that is over
    `max_variance_mm2`, the fix is left out.
    """
    gap_ms = track.age_ms
    velocity_decay = _compute_decay(gap_ms, VELOCITY_TIME_CONSTANT_MS)
    error_decay = _compute_decay(gap_ms, config.gps_memory_ms)
    error_decay -= error_decay * config.gps_jitter_ppm // 1_000_000
    velocity_prior = _prior_velocity_variance(config)
    error_prior = _prior_error_variance(track, config)
    velocity_noise = mul_q16(velocity_prior, Q16_ONE - mul_q16(velocity_decay, velocity_decay))
    error_noise = mul_q16(error_prior, Q16_ONE - mul_q16(error_decay, error_decay))

    # A step is h_velocity * velocity + h_error * error, plus the process noise of each. The
    # velocity changes midway. Each cov_* is a state's covariance with the step.
    half_gap = gap_ms * Q16_ONE // 2000
    h_velocity, h_error = mul_q16(half_gap, Q16_ONE + velocity_decay), error_decay - Q16_ONE
    cov_old_velocity = mul_q16(track.velocity_variance, h_velocity)
    cov_old_velocity += mul_q16(track.covariance, h_error)
    cov_old_error = mul_q16(track.covariance, h_velocity) + mul_q16(track.error_variance, h_error)
    cov_velocity = mul_q16(cov_old_velocity, velocity_decay) + mul_q16(velocity_noise, half_gap)
    cov_error = mul_q16(cov_old_error, error_decay) + error_noise
    variance_mm2 = mul_q16(cov_old_velocity, h_velocity) + mul_q16(cov_old_error, h_error)
    variance_mm2 += mul_q16(mul_q16(velocity_noise, half_gap), half_gap) + error_noise
    variance_mm2 = max(variance_mm2, _MIN_VARIANCE_MM2)

    innovation_x = _to_step_mm(fix.x_cm - track.x_cm) - mul_q16(track.east_mm_per_s, h_velocity)
    innovation_y = _to_step_mm(fix.y_cm - track.y_cm) - mul_q16(track.north_mm_per_s, h_velocity)
    innovation_x -= mul_q16(track.error_x_mm, h_error)
    innovation_y -= mul_q16(track.error_y_mm, h_error)
    nis_x10 = 10 * (innovation_x * innovation_x + innovation_y * innovation_y) // variance_mm2
    if variance_mm2 > max_variance_mm2:
        return nis_x10, variance_mm2
    track.error_x_mm = mul_q16(track.error_x_mm, error_decay)
    track.error_y_mm = mul_q16(track.error_y_mm, error_decay)
    if nis_x10 > gate:
        reset(track, config, fix)
        return nis_x10, variance_mm2

    velocity_gain = cov_velocity * Q16_ONE // variance_mm2
    error_gain = cov_error * Q16_ONE // variance_mm2
    track.x_cm, track.y_cm, track.age_ms = fix.x_cm, fix.y_cm, 0
    track.error_x_mm = _saturate_estimate(track.error_x_mm + mul_q16(innovation_x, error_gain))
    track.error_y_mm = _saturate_estimate(track.error_y_mm + mul_q16(innovation_y, error_gain))
    east = mul_q16(track.east_mm_per_s, velocity_decay)
    north = mul_q16(track.north_mm_per_s, velocity_decay)
    track.east_mm_per_s = _saturate_estimate(east + mul_q16(innovation_x, velocity_gain))
    track.north_mm_per_s = _saturate_estimate(north + mul_q16(innovation_y, velocity_gain))

    error_variance = mul_q16(track.error_variance, mul_q16(error_decay, error_decay)) + error_noise
    velocity_variance = mul_q16(track.velocity_variance, mul_q16(velocity_decay, velocity_decay))
    covariance = mul_q16(track.covariance, mul_q16(velocity_decay, error_decay))
    track.error_variance = max(error_variance - mul_q16(cov_error, error_gain), 0)
    velocity_variance += velocity_noise - mul_q16(cov_velocity, velocity_gain)
    track.velocity_variance = max(velocity_variance, 0)
    track.covariance = covariance - mul_q16(cov_velocity, error_gain)
    return nis_x10, variance_mm2


@inlined
def learn_error(track: Record, config: Record, nis_x10: int) -> None:
    """Nudge the GPS error toward that at which half of all innovations are over their median."""
    step_mm = get_error_mm(track, config) // _LEARNING_FIXES + 1
    excess_mm = track.excess_error_mm + (step_mm if nis_x10 > _MEDIAN_NIS_X10 else -step_mm)
    track.excess_error_mm = min(max(excess_mm, 0), (_MAX_ERROR_FACTOR - 1) * config.gps_error_mm)


@inlined
def get_error_mm(track: Record, config: Record) -> int:
    """Return the standard deviation of the GPS error on each axis, as learnt so far."""
    return int(min(config.gps_error_mm + track.excess_error_mm, _MAX_ERROR_MM))


@inlined
def compute_approach(track: Record, fence: Geometry) -> tuple[int, int, int]:
    """Return the distance inside the fence in cm, and the mm/s toward it and along it."""
    east, north = track.east_mm_per_s, track.north_mm_per_s
    x_mm, y_mm = 10 * track.x_cm - track.error_x_mm, 10 * track.y_cm - track.error_y_mm
    now_cm = _compute_distance_cm(fence, x_mm, y_mm)
    soon_cm = _compute_distance_cm(fence, x_mm + _LOOKAHEAD_S * east, y_mm + _LOOKAHEAD_S * north)
    closing = 10 * (now_cm - soon_cm) // _LOOKAHEAD_S
    along = int(math.sqrt(max(east * east + north * north - closing * closing, 0)))
    return now_cm, closing, along


@inlined
def _compute_distance_cm(fence: Geometry, x_mm: int, y_mm: int) -> int:
    x_cm, y_cm = _saturate(x_mm // 10, MAX_RANGE_CM), _saturate(y_mm // 10, MAX_RANGE_CM)
    return signed_distance_cm(fence, x_cm, y_cm)


@inlined
def _to_step_mm(step_cm: int) -> int:
    return 10 * _saturate(step_cm, _MAX_STEP_CM)


@inlined
def _saturate_estimate(estimate: int) -> int:
    return _saturate(estimate, _MAX_ESTIMATE)


@inlined
def _saturate(value: int, limit: int) -> int:
    return min(max(value, -limit), limit)


@inlined
def _prior_error_variance(track: Record, config: Record) -> int:
    return get_error_mm(track, config) ** 2


@inlined
def _prior_velocity_variance(config: Record) -> int:
    """On each axis, a cow grazes at about half the fastest speed allowed for."""
    return int(config.graze_speed_mm_per_s * config.graze_speed_mm_per_s // 4)


@inlined
def _compute_decay(gap_ms: int, time_constant_ms: int) -> int:
    """Return exp(−gap / time constant), to within 0.005, as the fourth power of a short series."""
    quarter = gap_ms * (Q16_ONE // 4) // time_constant_ms
    root = Q16_ONE * Q16_ONE // (Q16_ONE + quarter + mul_q16(quarter, quarter) // 2)
    square = mul_q16(root, root)
    return mul_q16(square, square)
