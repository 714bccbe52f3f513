#include "kalman.h"

#include "arithmetic.h"

#define VELOCITY_TIME_CONSTANT_MS 120000
#define LOOKAHEAD_S 20

#define MEDIAN_NIS_X10 14  // of chi-squared with two degrees of freedom
#define LEARNING_FIXES 400 // each moves the estimate of the GPS error by one part in this many
#define MAX_ERROR_FACTOR 5

// With the limits on the settings, these keep every product within an int64.
#define MAX_GAP_MS 1800000
#define MAX_STEP_CM 1000000
#define MAX_ESTIMATE (INT32_C(1) << 18)
#define MAX_ERROR_MM 30000
#define MIN_VARIANCE_MM2 10000

// What the filter expects of the step to the next fix.
typedef struct {
    int64_t velocity_decay, error_decay; // Q16
    int64_t velocity_noise, error_noise; // variances of the process noise
    int64_t h_velocity, h_error;         // Q16: the step per unit of velocity and of error
    int64_t cov_velocity, cov_error;     // the step's covariances
    int64_t variance_mm2;                // and its variance
} prediction;

static int32_t saturate(int64_t value, int32_t limit) {
    return (int32_t)clamp(value, -limit, limit);
}

static int32_t saturate_estimate(int64_t estimate) { return saturate(estimate, MAX_ESTIMATE); }

static int32_t to_step_mm(int32_t step_cm) { return 10 * saturate(step_cm, MAX_STEP_CM); }

static int32_t prior_error_variance(const ht_track *track, const ht_settings *config) {
    int32_t error_mm = ht_kalman_get_error_mm(track, config);
    return error_mm * error_mm;
}

// On each axis, a cow grazes at about half the fastest speed allowed for.
static int32_t prior_velocity_variance(const ht_settings *config) {
    return config->graze_speed_mm_per_s * config->graze_speed_mm_per_s / 4;
}

// Return exp(-gap / time constant), to within 0.005, as the fourth power of a short series.
static int64_t compute_decay(int64_t gap_ms, int64_t time_constant_ms) {
    int64_t quarter = gap_ms * (Q16_ONE / 4) / time_constant_ms;
    int64_t root = Q16_ONE * Q16_ONE / (Q16_ONE + quarter + mul_q16(quarter, quarter) / 2);
    int64_t square = mul_q16(root, root);
    return mul_q16(square, square);
}

static prediction predict(const ht_track *track, const ht_settings *config) {
    int64_t gap_ms = track->age_ms;
    prediction p;
    p.velocity_decay = compute_decay(gap_ms, VELOCITY_TIME_CONSTANT_MS);
    p.error_decay = compute_decay(gap_ms, config->gps_memory_ms);
    p.error_decay -= p.error_decay * config->gps_jitter_ppm / 1000000;
    p.velocity_noise = mul_q16(prior_velocity_variance(config),
                               Q16_ONE - mul_q16(p.velocity_decay, p.velocity_decay));
    p.error_noise = mul_q16(prior_error_variance(track, config),
                            Q16_ONE - mul_q16(p.error_decay, p.error_decay));

    // A step is h_velocity * velocity + h_error * error, plus the process noise of each. The
    // velocity changes midway. Each cov_* is a state's covariance with the step.
    int64_t half_gap = gap_ms * Q16_ONE / 2000;
    p.h_velocity = mul_q16(half_gap, Q16_ONE + p.velocity_decay);
    p.h_error = p.error_decay - Q16_ONE;
    int64_t cov_old_velocity =
        mul_q16(track->velocity_variance, p.h_velocity) + mul_q16(track->covariance, p.h_error);
    int64_t cov_old_error =
        mul_q16(track->covariance, p.h_velocity) + mul_q16(track->error_variance, p.h_error);
    p.cov_velocity =
        mul_q16(cov_old_velocity, p.velocity_decay) + mul_q16(p.velocity_noise, half_gap);
    p.cov_error = mul_q16(cov_old_error, p.error_decay) + p.error_noise;
    p.variance_mm2 = mul_q16(cov_old_velocity, p.h_velocity) + mul_q16(cov_old_error, p.h_error);
    p.variance_mm2 += mul_q16(mul_q16(p.velocity_noise, half_gap), half_gap) + p.error_noise;
    p.variance_mm2 = max(p.variance_mm2, MIN_VARIANCE_MM2);
    return p;
}

// The measurement update: correct the state by the innovation, and reduce the covariance.
static void correct(ht_track *track, const prediction *p, int64_t innovation_x,
                    int64_t innovation_y) {
    int64_t velocity_gain = floor_div(p->cov_velocity * Q16_ONE, p->variance_mm2);
    int64_t error_gain = floor_div(p->cov_error * Q16_ONE, p->variance_mm2);
    track->error_x_mm = saturate_estimate(track->error_x_mm + mul_q16(innovation_x, error_gain));
    track->error_y_mm = saturate_estimate(track->error_y_mm + mul_q16(innovation_y, error_gain));
    int64_t east = mul_q16(track->east_mm_per_s, p->velocity_decay);
    int64_t north = mul_q16(track->north_mm_per_s, p->velocity_decay);
    track->east_mm_per_s = saturate_estimate(east + mul_q16(innovation_x, velocity_gain));
    track->north_mm_per_s = saturate_estimate(north + mul_q16(innovation_y, velocity_gain));

    int64_t error_variance =
        mul_q16(track->error_variance, mul_q16(p->error_decay, p->error_decay));
    int64_t velocity_variance =
        mul_q16(track->velocity_variance, mul_q16(p->velocity_decay, p->velocity_decay));
    int64_t covariance = mul_q16(track->covariance, mul_q16(p->velocity_decay, p->error_decay));
    error_variance += p->error_noise - mul_q16(p->cov_error, error_gain);
    velocity_variance += p->velocity_noise - mul_q16(p->cov_velocity, velocity_gain);
    track->error_variance = wrap_int32(max(error_variance, 0));
    track->velocity_variance = wrap_int32(max(velocity_variance, 0));
    track->covariance = wrap_int32(covariance - mul_q16(p->cov_velocity, error_gain));
}

void ht_kalman_reset(ht_track *track, const ht_settings *config, const ht_input *fix) {
    track->x_cm = fix->x_cm;
    track->y_cm = fix->y_cm;
    track->east_mm_per_s = track->north_mm_per_s = track->covariance = track->age_ms = 0;
    track->error_variance = prior_error_variance(track, config);
    track->velocity_variance = prior_velocity_variance(config);
}

void ht_kalman_advance(ht_track *track, int64_t elapsed_ms) {
    track->age_ms = (int32_t)min(track->age_ms + elapsed_ms, MAX_GAP_MS);
}

ht_innovation ht_kalman_update(ht_track *track, const ht_settings *config, const ht_input *fix,
                               int32_t gate, int64_t max_variance_mm2) {
    prediction p = predict(track, config);
    int64_t innovation_x =
        to_step_mm(fix->x_cm - track->x_cm) - mul_q16(track->east_mm_per_s, p.h_velocity);
    int64_t innovation_y =
        to_step_mm(fix->y_cm - track->y_cm) - mul_q16(track->north_mm_per_s, p.h_velocity);
    innovation_x -= mul_q16(track->error_x_mm, p.h_error);
    innovation_y -= mul_q16(track->error_y_mm, p.h_error);
    int64_t nis_x10 =
        10 * (innovation_x * innovation_x + innovation_y * innovation_y) / p.variance_mm2;
    if (p.variance_mm2 > max_variance_mm2) {
        return (ht_innovation){nis_x10, p.variance_mm2};
    }
    track->error_x_mm = (int32_t)mul_q16(track->error_x_mm, p.error_decay);
    track->error_y_mm = (int32_t)mul_q16(track->error_y_mm, p.error_decay);
    if (nis_x10 > gate) {
        ht_kalman_reset(track, config, fix);
    } else {
        track->x_cm = fix->x_cm;
        track->y_cm = fix->y_cm;
        track->age_ms = 0;
        correct(track, &p, innovation_x, innovation_y);
    }
    return (ht_innovation){nis_x10, p.variance_mm2};
}

void ht_kalman_learn_error(ht_track *track, const ht_settings *config, int64_t nis_x10) {
    int32_t step_mm = ht_kalman_get_error_mm(track, config) / LEARNING_FIXES + 1;
    int32_t excess_mm = track->excess_error_mm + (nis_x10 > MEDIAN_NIS_X10 ? step_mm : -step_mm);
    track->excess_error_mm =
        (int32_t)clamp(excess_mm, 0, (MAX_ERROR_FACTOR - 1) * config->gps_error_mm);
}

int32_t ht_kalman_get_error_mm(const ht_track *track, const ht_settings *config) {
    return (int32_t)min(config->gps_error_mm + track->excess_error_mm, MAX_ERROR_MM);
}

static int32_t compute_distance_cm(const ht_fence *fence, int64_t x_mm, int64_t y_mm) {
    return ht_signed_distance_cm(fence, saturate(floor_div(x_mm, 10), HT_MAX_RANGE_CM),
                                 saturate(floor_div(y_mm, 10), HT_MAX_RANGE_CM));
}

ht_approach ht_kalman_compute_approach(const ht_track *track, const ht_fence *fence) {
    int64_t east = track->east_mm_per_s, north = track->north_mm_per_s;
    int64_t x_mm = 10 * track->x_cm - track->error_x_mm;
    int64_t y_mm = 10 * track->y_cm - track->error_y_mm;
    int32_t now_cm = compute_distance_cm(fence, x_mm, y_mm);
    int32_t soon_cm =
        compute_distance_cm(fence, x_mm + LOOKAHEAD_S * east, y_mm + LOOKAHEAD_S * north);
    int64_t closing = floor_div(10 * ((int64_t)now_cm - soon_cm), LOOKAHEAD_S);
    int64_t along = isqrt(max(east * east + north * north - closing * closing, 0));
    return (ht_approach){now_cm, (int32_t)closing, (int32_t)along};
}
