#include "cueing.h"

#include "arithmetic.h"
#include "economy.h"
#include "tracking.h"

// A cow that has heard no burst for this long may seem this far outside, and yet be inside.
#define UNCUED_MS 600000
#define LATE_CUE_CM 700

#define RETREAT_MS 12000     // a walk reported this soon after a burst is a response to it
#define IGNORE_RATE_BURSTS 8 // the ignore rate is a moving average over about this many
#define PRIOR_IGNORE_PERCENT 15
#define LEAVING_PERCENT 20 // of the fastest grazing: the retreat at which fixes may ease off

// The closing speed at which a walking cow is cued, in percent of the fastest walk. The "edge" is
// where the warning zone begins, and the "line" is the fence.
#define WALKING_PERCENT 5
#define WALKING_EXTRA_AT_EDGE_PERCENT 45

// The closing speed at which a grazing cow is cued, in percent of the fastest grazing.
#define IGNORING_AT_EDGE_PERCENT 24
#define HEEDING_AT_LINE_PERCENT 25 // and 0 for a cow that ignores bursts
#define RESTING_EXTRA_PERCENT 18
#define DOUBTED_EXTRA_PERCENT 10
#define ALONG_EXTRA_PERCENT 35 // of the speed along the fence, where a small turn leads away
#define INFINITE_THRESHOLD (INT32_C(1) << 30) // for a cow that is surely at rest

// Return the closing mm/s that earns a cue. `margin_q16` is 1 at the edge, 0 at the line.
static int64_t compute_walking_threshold(const ht_predictive_state *state,
                                         const ht_settings *config, int64_t margin_q16) {
    int64_t extra_percent = mul_q16(WALKING_EXTRA_AT_EDGE_PERCENT, margin_q16);
    extra_percent = mul_q16(extra_percent, Q16_ONE - state->ignore_rate_q16);
    return percent(config->walk_speed_mm_per_s, WALKING_PERCENT + extra_percent);
}

// Return the closing mm/s that earns a cue: lower for a cow that tends to ignore bursts.
static int64_t compute_grazing_threshold(const ht_predictive_state *state,
                                         const ht_settings *config, int64_t margin_q16,
                                         int64_t along) {
    const ht_classifier *report = &state->classifier;
    int64_t speed = config->graze_speed_mm_per_s;
    int64_t at_edge = mul_q16(config->sure_closing_mm_per_s, Q16_ONE - state->ignore_rate_q16);
    at_edge += mul_q16(percent(speed, IGNORING_AT_EDGE_PERCENT), state->ignore_rate_q16);
    at_edge += percent(along, ALONG_EXTRA_PERCENT);
    int64_t at_line =
        mul_q16(percent(speed, HEEDING_AT_LINE_PERCENT), Q16_ONE - state->ignore_rate_q16);
    int64_t cue_threshold = at_line + mul_q16(at_edge - at_line, margin_q16);
    int64_t extra_percent;
    if (report->motion != HT_RESTING) {
        extra_percent = ht_classifier_get_doubt_left_ms(report) ? DOUBTED_EXTRA_PERCENT : 0;
    } else if (report->doubt_ms > 0 || report->since_report_ms <= 2 * config->doubt_ms) {
        extra_percent = RESTING_EXTRA_PERCENT;
    } else {
        return INFINITE_THRESHOLD;
    }
    // With few fixes, there may be no second chance to cue.
    return ht_economy_scale(state, cue_threshold + percent(speed, extra_percent), 0);
}

// Return whether the cow began to walk just after a burst.
static bool is_responding(const ht_predictive_state *state) {
    const ht_classifier *report = &state->classifier;
    bool just_started =
        report->since_report_ms < state->since_burst_ms && state->since_burst_ms < RETREAT_MS;
    return just_started && !ht_classifier_is_slow(report->motion);
}

ht_advice ht_cueing_advise(ht_predictive_state *state, const ht_settings *config,
                           const ht_fence *fence, const ht_input *fix) {
    if (!state->has_track) {
        state->ignore_rate_q16 = Q16_ONE * PRIOR_IGNORE_PERCENT / 100;
    }
    bool is_confident = ht_tracking_update(state, config, fix);
    ht_approach filtered = ht_kalman_compute_approach(&state->track, fence);
    int64_t filtered_cm = filtered.distance_cm;
    bool is_walking = state->reach.walk_detected;
    if (state->track.age_ms > 0) { // the fix was left out
        filtered_cm += (int64_t)fix->distance_cm - state->filtered_fix_cm;
    } else {
        state->filtered_fix_cm = fix->distance_cm;
    }
    if (!is_walking) {
        state->closing_mm_per_s = filtered.closing_mm_per_s;
    }
    if (fix->episode_bursts > state->episode_bursts) { // the last fix earned a burst
        int64_t ignored = is_walking && state->closing_mm_per_s < 0 ? 0 : Q16_ONE;
        state->ignore_rate_q16 +=
            (int32_t)floor_div(ignored - state->ignore_rate_q16, IGNORE_RATE_BURSTS);
    }
    state->distance_cm = fix->distance_cm;
    int64_t leaving_speed = percent(-config->graze_speed_mm_per_s, LEAVING_PERCENT);
    ht_reachability_reset_at_fix(&state->reach, filtered.closing_mm_per_s < leaving_speed);

    int32_t warning_cm = config->warning_cm;
    int64_t margin_q16 = Q16_ONE * clamp(filtered_cm, 0, warning_cm) / max(warning_cm, 1);
    int64_t cue_threshold, end_threshold;
    if (is_walking) {
        cue_threshold = compute_walking_threshold(state, config, margin_q16);
        end_threshold = 0;
    } else {
        cue_threshold = end_threshold =
            compute_grazing_threshold(state, config, margin_q16, filtered.along_mm_per_s);
        is_confident = !is_responding(state);
    }
    int64_t outside_cm = state->track.excess_error_mm / 10;
    if (state->since_burst_ms > UNCUED_MS) {
        outside_cm = max(outside_cm, LATE_CUE_CM);
    }
    bool in_zone = max(fix->distance_cm, filtered_cm) >= -outside_cm &&
                   min(fix->distance_cm, filtered_cm) <= warning_cm;
    state->episode_bursts = fix->episode_bursts;
    if (state->closing_mm_per_s > cue_threshold && in_zone && is_confident) {
        return HT_SOUND;
    }
    if (state->closing_mm_per_s < end_threshold || filtered_cm > 2 * warning_cm) {
        state->episode_bursts = 0;
        return HT_NOT_CLOSING;
    }
    return HT_WAIT;
}
