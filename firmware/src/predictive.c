#include "predictive.h"

#include "arithmetic.h"

// Gates on the Kalman filter's `nis_x10`, above which a step is taken for a walk.
#define WALK_GATE 160
#define EXPECTED_WALK_GATE 35
#define CONFIDENT_WALK_GATE 70 // enough to cue on

#define IGNORE_RATE_BURSTS 8 // the ignore rate is a moving average over about this many

// The closing speed at which a walking cow is cued, in percent of the fastest walk. The "edge" is
// where the warning zone begins, and the "line" is the fence.
#define WALKING_PERCENT 10
#define WALKING_EXTRA_AT_EDGE_PERCENT 35

// The closing speed at which a grazing cow is cued, in percent of the fastest grazing.
#define IGNORING_AT_EDGE_PERCENT 18
#define IGNORING_AT_LINE_PERCENT (-8) // about to escape: cue unless clearly leaving
#define RESTING_EXTRA_PERCENT 18
#define DOUBTED_EXTRA_PERCENT 8
#define ALONG_EXTRA_PERCENT 35 // of the speed along the fence, where a small turn leads away
#define INFINITE_THRESHOLD (INT32_C(1) << 30) // for a cow that is surely at rest

// The retreat at which fixes may ease off, in percent of the fastest grazing or walk.
#define LEAVING_PERCENT 20
#define WALKING_AWAY_PERCENT 40
#define RETURN_SPEED_PERCENT 40 // of the fastest walk: a return may be detected late

#define QUICK_RETRIES 4  // after these, each failed fix doubles the wait
#define RESPONSE_MS 2000 // beyond the burst gap, for a grazing cow's response to show
#define RETREAT_MS 12000 // a walk reported this soon after a burst is a response to it
#define WALKING_AWAY_INTERVAL_MS 15000
#define OUTSIDE_INTERVAL_MS 10000
#define MAX_SPEED_MM_PER_S 50000
#define SMOOTHING_MS 1500      // a shorter step of a walk is mostly GPS error
#define MAX_WALK_STEP_MS 30000 // in a longer gap, the walk may have been only at the end

// Detect a walk, and estimate its closing speed. Return whether it is clear enough to cue.
static bool update_track(ht_predictive_state *state, const ht_settings *config,
                         const ht_input *fix) {
    ht_reach *reach = &state->reach;
    int32_t gap_ms = reach->since_fix_ms;
    if (!state->has_track) {
        ht_kalman_reset(&state->track, config, fix);
        state->has_track = reach->walk_assumed = true;
        reach->walk_detected = false;
        state->ignore_rate_q16 = Q16_ONE / 4;
        return false;
    }

    bool was_walking = reach->walk_detected;
    int32_t gate = ht_reachability_may_be_walking(reach) ? EXPECTED_WALK_GATE : WALK_GATE;
    ht_innovation step = ht_kalman_update(&state->track, config, fix, gap_ms, gate);
    int64_t min_walk_mm2 = 4 * EXPECTED_WALK_GATE * step.variance_mm2 / 10; // twice as far
    bool is_inconclusive =
        was_walking && !ht_reachability_is_walk_detectable(config, gap_ms, min_walk_mm2);
    if (step.nis_x10 <= gate && !is_inconclusive) {
        ht_reachability_on_no_walk_detected(reach, config, min_walk_mm2);
        return false;
    }

    ht_kalman_reset(&state->track, config, fix);
    ht_reachability_on_walk_detected(reach, config);
    int64_t step_ms = clamp(gap_ms, 1, MAX_WALK_STEP_MS);
    int64_t closing = floor_div(10000 * ((int64_t)state->distance_cm - fix->distance_cm), step_ms);
    closing = clamp(closing, -MAX_SPEED_MM_PER_S, MAX_SPEED_MM_PER_S);
    if (was_walking) {
        int64_t change = state->closing_mm_per_s - closing;
        closing += floor_div(change * SMOOTHING_MS, step_ms + SMOOTHING_MS);
    }
    state->closing_mm_per_s = (int32_t)closing;
    return was_walking || step.nis_x10 > CONFIDENT_WALK_GATE;
}

// Return the closing mm/s that earns a cue. `margin_q16` is 1 at the edge, 0 at the line.
static int64_t compute_walking_threshold(const ht_predictive_state *state,
                                         const ht_settings *config, int64_t margin_q16) {
    int64_t extra_percent = mul_q16(mul_q16(WALKING_EXTRA_AT_EDGE_PERCENT, margin_q16),
                                    Q16_ONE - state->ignore_rate_q16);
    return percent(config->walk_speed_mm_per_s, WALKING_PERCENT + extra_percent);
}

// Return the closing mm/s that earns a cue: lower for a cow that tends to ignore bursts.
static int64_t compute_grazing_threshold(const ht_predictive_state *state,
                                         const ht_settings *config, int64_t margin_q16,
                                         int64_t along) {
    const ht_reach *reach = &state->reach;
    int64_t speed = config->graze_speed_mm_per_s;
    int64_t at_edge = mul_q16(config->sure_closing_mm_per_s, Q16_ONE - state->ignore_rate_q16);
    at_edge += mul_q16(percent(speed, IGNORING_AT_EDGE_PERCENT), state->ignore_rate_q16);
    at_edge += percent(along, ALONG_EXTRA_PERCENT);
    int64_t at_line = mul_q16(percent(speed, IGNORING_AT_LINE_PERCENT), state->ignore_rate_q16);
    int64_t cue_threshold = at_line + mul_q16(at_edge - at_line, margin_q16);
    if (reach->motion != HT_RESTING) {
        return cue_threshold +
               percent(speed, ht_reachability_get_doubt_left_ms(reach) ? DOUBTED_EXTRA_PERCENT : 0);
    }
    if (reach->since_report_ms <= 2 * config->doubt_ms) {
        return cue_threshold + percent(speed, RESTING_EXTRA_PERCENT);
    }
    return INFINITE_THRESHOLD;
}

// Return whether the cow began to walk just after a burst.
static bool is_responding(const ht_predictive_state *state) {
    const ht_reach *reach = &state->reach;
    bool just_started =
        reach->since_report_ms < state->since_burst_ms && state->since_burst_ms < RETREAT_MS;
    return just_started && !ht_reachability_is_slow(reach->motion);
}

static ht_advice advise(ht_predictive_state *state, const ht_settings *config,
                        const ht_fence *fence, const ht_input *fix) {
    bool is_confident = update_track(state, config, fix);
    ht_approach filtered = ht_kalman_compute_approach(&state->track, fence);
    bool is_walking = state->reach.walk_detected;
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
    int64_t margin_q16 = Q16_ONE * clamp(filtered.distance_cm, 0, warning_cm) / max(warning_cm, 1);
    int64_t cue_threshold, end_threshold;
    if (is_walking) {
        cue_threshold = compute_walking_threshold(state, config, margin_q16);
        end_threshold = 0;
    } else {
        cue_threshold = end_threshold =
            compute_grazing_threshold(state, config, margin_q16, filtered.along_mm_per_s);
        is_confident = !is_responding(state);
    }
    bool in_zone = max(fix->distance_cm, filtered.distance_cm) >= 0 &&
                   min(fix->distance_cm, filtered.distance_cm) <= warning_cm;
    state->episode_bursts = fix->episode_bursts;
    if (state->closing_mm_per_s > cue_threshold && in_zone && is_confident) {
        return HT_SOUND;
    }
    if (state->closing_mm_per_s < end_threshold || filtered.distance_cm > 2 * warning_cm) {
        state->episode_bursts = 0;
        return HT_NOT_CLOSING;
    }
    return HT_WAIT;
}

static int64_t compute_walking_interval_ms(const ht_predictive_state *state,
                                           const ht_settings *config) {
    const ht_reach *reach = &state->reach;
    int64_t leaving_speed = percent(config->walk_speed_mm_per_s, WALKING_AWAY_PERCENT);
    if (reach->walk_detected && state->closing_mm_per_s < -leaving_speed) {
        return max(WALKING_AWAY_INTERVAL_MS, config->near_interval_ms);
    }
    bool is_new_report = reach->since_report_ms < reach->since_fix_ms;
    if (is_new_report || (reach->walk_detected && state->closing_mm_per_s > 0)) {
        return config->near_interval_ms;
    }
    return max(config->burst_gap_ms, config->near_interval_ms);
}

// Return the wait before the cow has been seen inside. It may be brought back at any time.
static int64_t compute_unarmed_wait_ms(const ht_predictive_state *state,
                                       const ht_settings *config) {
    const ht_reach *reach = &state->reach;
    if (state->distance_cm >= 0) {
        return config->near_interval_ms - reach->since_fix_ms;
    }
    int64_t clear_mm = -10 * (int64_t)state->distance_cm - reach->nominal_mm;
    int64_t return_speed = percent(config->walk_speed_mm_per_s, RETURN_SPEED_PERCENT);
    int64_t wait_ms = floor_div(1000 * clear_mm, return_speed);
    wait_ms = min(wait_ms, config->outside_interval_ms - reach->since_fix_ms);
    return max(wait_ms, OUTSIDE_INTERVAL_MS - reach->since_fix_ms);
}

static int32_t compute_wait_ms(const ht_predictive_state *state, const ht_settings *config,
                               const ht_input *given) {
    const ht_reach *reach = &state->reach;
    int64_t wait_ms;
    if (!given->armed) {
        wait_ms = compute_unarmed_wait_ms(state, config);
    } else if (ht_reachability_may_be_walking(reach)) {
        int64_t min_wait_ms = compute_walking_interval_ms(state, config) - reach->since_fix_ms;
        wait_ms = max(ht_reachability_compute_walking_wait_ms(reach, config, state->distance_cm),
                      min_wait_ms);
    } else {
        wait_ms = ht_reachability_compute_slow_wait_ms(reach, config, state->distance_cm);
    }
    // While no burst can sound, a fix serves only to find a breach.
    wait_ms = max(wait_ms, min(given->silent_ms, config->outside_interval_ms));
    return (int32_t)max(min(wait_ms, config->idle_interval_ms - reach->since_fix_ms), 0);
}

static ht_output handle_fix(ht_predictive_state *state, const ht_settings *config,
                            const ht_fence *fence, const ht_input *fix) {
    state->failed_fixes = 0;
    ht_advice advice = advise(state, config, fence, fix);
    if (advice == HT_SOUND && fix->armed && fix->silent_ms == 0) {
        state->since_burst_ms = 0;
        int64_t response_ms =
            state->reach.walk_detected ? 0 : mul_q16(RESPONSE_MS, Q16_ONE - state->ignore_rate_q16);
        return (ht_output){advice, config->burst_gap_ms + (int32_t)response_ms};
    }
    return (ht_output){advice, compute_wait_ms(state, config, fix)};
}

static int32_t handle_failed_fix(ht_predictive_state *state, const ht_settings *config) {
    state->failed_fixes = (uint8_t)min(state->failed_fixes + 1, 20);
    int64_t near_ms = config->near_interval_ms;
    int64_t wait_ms = near_ms << max(state->failed_fixes - QUICK_RETRIES, 0);
    return (int32_t)min(wait_ms, max(config->outside_interval_ms, near_ms));
}

static int32_t handle_motion(ht_predictive_state *state, const ht_settings *config,
                             const ht_input *report) {
    if (report->motion == HT_RESTING || state->reach.motion == HT_RESTING) {
        state->track.east_mm_per_s = state->track.north_mm_per_s = 0; // the estimate is stale
    }
    ht_reachability_on_motion_report(&state->reach, config, report->motion);
    bool can_plan = state->has_track && state->failed_fixes == 0;
    return can_plan ? compute_wait_ms(state, config, report) : HT_KEEP_SCHEDULE;
}

ht_output ht_predictive(ht_predictive_state *state, const ht_settings *config,
                        const ht_fence *fence, const ht_input *given) {
    int64_t step_ms = max(ht_elapsed_ms(given->clock_ms, state->clock_ms), 0);
    state->clock_ms = given->clock_ms;
    state->since_burst_ms = (int32_t)min(state->since_burst_ms + step_ms, HT_MAX_ELAPSED_MS);
    ht_reachability_advance(&state->reach, config, step_ms);

    switch (given->kind) {
    case HT_FIX:
        return handle_fix(state, config, fence, given);
    case HT_FAILED_FIX:
        return (ht_output){HT_WAIT, handle_failed_fix(state, config)};
    case HT_NEW_FENCE:
        state->distance_cm = 0;
        return (ht_output){HT_WAIT, 0};
    case HT_MOTION:
        return (ht_output){HT_WAIT, handle_motion(state, config, given)};
    default:
        return (ht_output){HT_WAIT, HT_KEEP_SCHEDULE};
    }
}
