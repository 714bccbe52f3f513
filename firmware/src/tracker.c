#include "tracker.h"

#include "arithmetic.h"

#define HEADING_MEMORY_MS 120000
#define LOOKAHEAD_S 20

// With the limits on the settings, these keep every product within an int64.
#define LONGEST_GAP_MS 1800000
#define LONGEST_STEP_CM 1000000
#define LARGEST_ESTIMATE (INT32_C(1) << 18)
#define LEAST_SPREAD_MM2 10000

// What the filter expects of the step to the next fix.
typedef struct {
    int64_t heading_kept, error_kept;  // fractions
    int64_t new_velocity, new_error;   // variances
    int64_t stride, drift;             // fractions: the step per unit of velocity and of error
    int64_t with_velocity, with_error; // the step's covariances
    int64_t spread;                    // and its variance
} forecast;

static int32_t within(int64_t value, int32_t limit) { return (int32_t)clamp(value, -limit, limit); }

static int32_t bounded(int64_t estimate) { return within(estimate, LARGEST_ESTIMATE); }

static int32_t step_mm(int32_t step_cm) { return 10 * within(step_cm, LONGEST_STEP_CM); }

static int32_t error_variance(const ht_settings *config) {
    return config->gps_error_mm * config->gps_error_mm;
}

// On each axis, she goes at about half the fastest speed allowed for.
static int32_t velocity_variance(const ht_settings *config) {
    return config->graze_speed_mm_per_s * config->graze_speed_mm_per_s / 4;
}

// Return exp(-gap / memory), to within 0.005, as the fourth power of a short series.
static int64_t decay(int64_t gap_ms, int64_t memory_ms) {
    int64_t quarter = gap_ms * (ONE / 4) / memory_ms;
    int64_t root = ONE * ONE / (ONE + quarter + times(quarter, quarter) / 2);
    int64_t square = times(root, root);
    return times(square, square);
}

static forecast predict(const ht_track *track, const ht_settings *config, int64_t gap_ms) {
    forecast f;
    f.heading_kept = decay(gap_ms, HEADING_MEMORY_MS);
    f.error_kept = decay(gap_ms, config->gps_memory_ms);
    f.error_kept -= f.error_kept * config->gps_jitter_ppm / 1000000;
    f.new_velocity = times(velocity_variance(config), ONE - times(f.heading_kept, f.heading_kept));
    f.new_error = times(error_variance(config), ONE - times(f.error_kept, f.error_kept));

    // A step is stride * velocity + drift * error, and what is new in each. Velocity changes
    // midway.
    int64_t half_gap = gap_ms * ONE / 2000;
    f.stride = times(half_gap, ONE + f.heading_kept);
    f.drift = f.error_kept - ONE;
    int64_t with_old_velocity =
        times(track->velocity_variance, f.stride) + times(track->covariance, f.drift);
    int64_t with_old_error =
        times(track->covariance, f.stride) + times(track->error_variance, f.drift);
    f.with_velocity = times(with_old_velocity, f.heading_kept) + times(f.new_velocity, half_gap);
    f.with_error = times(with_old_error, f.error_kept) + f.new_error;
    f.spread = times(with_old_velocity, f.stride) + times(with_old_error, f.drift);
    f.spread += times(times(f.new_velocity, half_gap), half_gap) + f.new_error;
    f.spread = max(f.spread, LEAST_SPREAD_MM2);
    return f;
}

// Move the estimates toward a fix that missed its forecast by this much, and be surer of them.
static void correct(ht_track *track, const forecast *f, int64_t miss_x, int64_t miss_y) {
    int64_t velocity_gain = floor_div(f->with_velocity * ONE, f->spread);
    int64_t error_gain = floor_div(f->with_error * ONE, f->spread);
    track->error_x_mm = bounded(track->error_x_mm + times(miss_x, error_gain));
    track->error_y_mm = bounded(track->error_y_mm + times(miss_y, error_gain));
    int64_t east = times(track->east_mm_per_s, f->heading_kept);
    int64_t north = times(track->north_mm_per_s, f->heading_kept);
    track->east_mm_per_s = bounded(east + times(miss_x, velocity_gain));
    track->north_mm_per_s = bounded(north + times(miss_y, velocity_gain));

    int64_t of_error = times(track->error_variance, times(f->error_kept, f->error_kept));
    int64_t of_velocity = times(track->velocity_variance, times(f->heading_kept, f->heading_kept));
    int64_t of_both = times(track->covariance, times(f->heading_kept, f->error_kept));
    of_error += f->new_error - times(f->with_error, error_gain);
    of_velocity += f->new_velocity - times(f->with_velocity, velocity_gain);
    track->error_variance = wrap_int32(max(of_error, 0));
    track->velocity_variance = wrap_int32(max(of_velocity, 0));
    track->covariance = wrap_int32(of_both - times(f->with_velocity, error_gain));
}

void ht_tracker_restart(ht_track *track, const ht_settings *config, const ht_input *fix) {
    track->x_cm = fix->x_cm;
    track->y_cm = fix->y_cm;
    track->east_mm_per_s = track->north_mm_per_s = track->covariance = 0;
    track->error_variance = error_variance(config);
    track->velocity_variance = velocity_variance(config);
}

ht_surprise ht_tracker_update(ht_track *track, const ht_settings *config, const ht_input *fix,
                              int32_t gap_ms, int32_t gate) {
    forecast f = predict(track, config, min(gap_ms, LONGEST_GAP_MS));
    int64_t miss_x = step_mm(fix->x_cm - track->x_cm) - times(track->east_mm_per_s, f.stride);
    int64_t miss_y = step_mm(fix->y_cm - track->y_cm) - times(track->north_mm_per_s, f.stride);
    miss_x -= times(track->error_x_mm, f.drift);
    miss_y -= times(track->error_y_mm, f.drift);
    int64_t surprise = 10 * (miss_x * miss_x + miss_y * miss_y) / f.spread;
    track->error_x_mm = (int32_t)times(track->error_x_mm, f.error_kept);
    track->error_y_mm = (int32_t)times(track->error_y_mm, f.error_kept);
    if (surprise > gate) {
        ht_tracker_restart(track, config, fix);
    } else {
        track->x_cm = fix->x_cm;
        track->y_cm = fix->y_cm;
        correct(track, &f, miss_x, miss_y);
    }
    return (ht_surprise){surprise, f.spread};
}

static int32_t distance_cm(const ht_fence *fence, int64_t x_mm, int64_t y_mm) {
    return ht_signed_distance_cm(fence, within(floor_div(x_mm, 10), HT_REACH_CM),
                                 within(floor_div(y_mm, 10), HT_REACH_CM));
}

ht_approach ht_tracker_approach(const ht_track *track, const ht_fence *fence) {
    int64_t east = track->east_mm_per_s, north = track->north_mm_per_s;
    int64_t x_mm = 10 * track->x_cm - track->error_x_mm;
    int64_t y_mm = 10 * track->y_cm - track->error_y_mm;
    int32_t now_cm = distance_cm(fence, x_mm, y_mm);
    int32_t soon_cm = distance_cm(fence, x_mm + LOOKAHEAD_S * east, y_mm + LOOKAHEAD_S * north);
    int64_t closing = floor_div(10 * ((int64_t)now_cm - soon_cm), LOOKAHEAD_S);
    int64_t along = isqrt(max(east * east + north * north - closing * closing, 0));
    return (ht_approach){now_cm, (int32_t)closing, (int32_t)along};
}
