#include "fix_schedule.h"

#include "arithmetic.h"
#include "economy.h"

#define QUICK_RETRIES 4  // after these, each failed fix doubles the wait
#define RESPONSE_MS 2000 // beyond the burst gap, for a grazing cow's response to show

// The receiver stays awake for a walk that needs fixes this often. One that is slow to wake also
// stays awake while a walk could reach the zone within this many of its delays.
#define WALKING_AWAKE_MS 9000
#define AWAKE_DELAYS 3
#define NEGLIGIBLE_MM 1000

#define WALKING_AWAY_PERCENT 40 // of the fastest walk
#define WALKING_AWAY_INTERVAL_MS 15000
#define RECENT_BURST_MS 30000   // a cow that walks away within this time is retreating
#define RETURN_SPEED_PERCENT 40 // of the fastest walk: a return may be detected late
#define OUTSIDE_INTERVAL_MS 10000

// A stale ephemeris is worth its slow start only before a long sleep, well clear of the zone.
#define STALE_WAIT_MS 250000
#define STALE_CLEAR_S 40
#define STALE_ANYWHERE_SAVING_PERCENT 70

// With full saving, in percent of that sleep and of `idle_interval_ms`.
#define SAVING_STALE_WAIT_PERCENT 30
#define SAVING_IDLE_PERCENT 400

static int64_t compute_walking_interval_ms(const ht_predictive_state *state,
                                           const ht_settings *config) {
    const ht_reach *reach = &state->reach;
    int64_t leaving_speed = percent(config->walk_speed_mm_per_s, WALKING_AWAY_PERCENT);
    bool is_leaving = reach->walk_detected && state->closing_mm_per_s < -leaving_speed;
    if (is_leaving && state->since_burst_ms < RECENT_BURST_MS) {
        return max(WALKING_AWAY_INTERVAL_MS, config->near_interval_ms);
    }
    bool is_new_report = state->classifier.since_report_ms < reach->since_fix_ms;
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

int32_t ht_fix_schedule_compute_response_wait_ms(const ht_predictive_state *state,
                                                 const ht_settings *config) {
    int32_t response_ms = (int32_t)mul_q16(RESPONSE_MS, Q16_ONE - state->ignore_rate_q16);
    return config->burst_gap_ms + (state->reach.walk_detected ? 0 : response_ms);
}

int32_t ht_fix_schedule_compute_retry_wait_ms(const ht_predictive_state *state,
                                              const ht_settings *config) {
    int64_t near_ms = config->near_interval_ms;
    int64_t wait_ms = near_ms << max(state->failed_fixes - QUICK_RETRIES, 0);
    return (int32_t)min(wait_ms, max(config->outside_interval_ms, near_ms));
}

int32_t ht_fix_schedule_compute_wait_ms(const ht_predictive_state *state, const ht_settings *config,
                                        const ht_input *given) {
    const ht_reach *reach = &state->reach;
    int64_t distance_cm = (int64_t)state->distance_cm - state->track.excess_error_mm / 10;
    bool is_walking = given->armed && ht_reachability_may_be_walking(reach);
    int64_t wait_ms;
    if (!given->armed) {
        wait_ms = compute_unarmed_wait_ms(state, config);
    } else if (is_walking) {
        int64_t min_wait_ms = compute_walking_interval_ms(state, config) - reach->since_fix_ms;
        wait_ms = ht_reachability_compute_walking_wait_ms(reach, config, distance_cm);
        wait_ms = max(wait_ms, min_wait_ms);
    } else {
        wait_ms =
            ht_reachability_compute_slow_wait_ms(reach, &state->classifier, config, distance_cm);
    }
    wait_ms = ht_economy_stretch_wait_ms(state, given->armed, wait_ms);

    bool stay_awake = is_walking && wait_ms + reach->since_fix_ms < WALKING_AWAKE_MS;
    if (given->armed && given->silent_ms <= config->burst_gap_ms) {
        int64_t late_mm = (int64_t)config->walk_speed_mm_per_s * state->receiver.late_ms / 1000;
        int64_t clear_mm = 10 * max(distance_cm - config->warning_cm, 0);
        stay_awake |= clear_mm < AWAKE_DELAYS * late_mm - NEGLIGIBLE_MM;
    }
    // While no burst can sound, a fix serves only to find a breach.
    wait_ms = max(wait_ms, min(given->silent_ms, config->outside_interval_ms));
    int64_t idle_ms = ht_economy_scale(state, config->idle_interval_ms, SAVING_IDLE_PERCENT);
    wait_ms = max(min(wait_ms, idle_ms - reach->since_fix_ms), 0);
    return ht_receiver_plan_wait_ms(&state->receiver, config, wait_ms, stay_awake);
}

bool ht_fix_schedule_may_go_stale(const ht_predictive_state *state, const ht_settings *config,
                                  const ht_input *given, int32_t wait_ms) {
    int64_t clear_mm =
        10 * ((int64_t)state->distance_cm - config->warning_cm) - state->reach.worst_case_mm;
    bool is_far = clear_mm > config->walk_speed_mm_per_s * STALE_CLEAR_S;
    bool is_worth_risk = state->saving_percent > STALE_ANYWHERE_SAVING_PERCENT;
    bool is_long = wait_ms > ht_economy_scale(state, STALE_WAIT_MS, SAVING_STALE_WAIT_PERCENT);
    return given->armed && is_long && (is_far || is_worth_risk);
}
