#include "reachability.h"

#include "arithmetic.h"
#include "interface.h"

#define MAX_REACH_MM (INT32_C(1) << 30)
#define REPORT_DELAY_MS 5000    // a walk has lasted this long before it is reported
#define REST_SPEED_DIVISOR 8    // of grazing speed, in case a report of rest is wrong
#define LEAVING_PERCENT 70      // of grazing speed, for a cow that must first turn round
#define DOUBTED_LINE_PERCENT 25 // of the zone's width: a hidden walk is rare, so may be found late
#define GRAZING_LEAD_CM 100     // wake before the zone, to have a velocity estimate on entry

static int64_t get_slow_speed_mm_per_s(const ht_reach *reach, const ht_settings *config) {
    if (reach->motion == HT_RESTING) {
        return config->graze_speed_mm_per_s / REST_SPEED_DIVISOR;
    }
    return percent(config->graze_speed_mm_per_s, reach->leaving ? LEAVING_PERCENT : 100);
}

void ht_reachability_advance(ht_reach *reach, const ht_settings *config, int64_t elapsed_ms) {
    bool is_walking = ht_reachability_may_be_walking(reach);
    int64_t doubted_ms =
        is_walking ? elapsed_ms : min(ht_reachability_get_doubt_left_ms(reach), elapsed_ms);
    int64_t slow_mm = get_slow_speed_mm_per_s(reach, config) * (elapsed_ms - doubted_ms) / 1000;
    int64_t nominal_speed = is_walking ? config->walk_speed_mm_per_s : config->graze_speed_mm_per_s;
    int64_t nominal_step_mm = slow_mm + nominal_speed * doubted_ms / 1000;
    int64_t worst_step_mm = slow_mm + config->walk_speed_mm_per_s * doubted_ms / 1000;
    reach->nominal_mm = (int32_t)min(reach->nominal_mm + nominal_step_mm, MAX_REACH_MM);
    reach->worst_case_mm = (int32_t)min(reach->worst_case_mm + worst_step_mm, MAX_REACH_MM);
    reach->doubt_ms = (int32_t)max(reach->doubt_ms - elapsed_ms, 0);
    reach->since_fix_ms = (int32_t)min(reach->since_fix_ms + elapsed_ms, HT_MAX_ELAPSED_MS);
    reach->since_report_ms = (int32_t)min(reach->since_report_ms + elapsed_ms, HT_MAX_ELAPSED_MS);
}

void ht_reachability_on_motion_report(ht_reach *reach, const ht_settings *config, uint8_t motion) {
    if (ht_reachability_get_doubt_left_ms(reach) == 0) {
        reach->confirmed_motion = reach->motion;
    }
    if (ht_reachability_is_slow(reach->motion) && ht_reachability_is_slow(motion)) {
        reach->doubt_ms = motion == reach->confirmed_motion ? 0 : config->doubt_ms;
        if (!ht_reachability_may_be_walking(
                reach)) { // no walk was hidden, or it would be reported now
            reach->worst_case_mm = reach->nominal_mm;
        }
    } else { // a walk begins; or ends, unless this is where the report goes wrong
        reach->walk_assumed = true;
        reach->doubt_ms = 0;
        if (!ht_reachability_is_slow(motion)) {
            int64_t unreported_ms = min(REPORT_DELAY_MS, reach->since_fix_ms);
            int64_t walk_mm = config->walk_speed_mm_per_s * unreported_ms / 1000;
            reach->worst_case_mm = (int32_t)min(reach->worst_case_mm + walk_mm, MAX_REACH_MM);
        }
        reach->nominal_mm = reach->worst_case_mm;
    }
    reach->motion = motion;
    reach->since_report_ms = 0;
}

void ht_reachability_on_walk_detected(ht_reach *reach, const ht_settings *config) {
    if (!ht_reachability_is_slow(reach->motion)) {
        reach->walk_assumed = true;
    } else if (reach->walk_detected && reach->since_report_ms > reach->since_fix_ms) {
        reach->doubt_ms = config->doubt_ms; // the report is wrong
    }
    reach->walk_detected = true;
}

void ht_reachability_on_no_walk_detected(ht_reach *reach, const ht_settings *config,
                                         int64_t min_walk_mm2) {
    reach->walk_detected = false;
    int64_t since_change_ms = min(reach->since_fix_ms, reach->since_report_ms + REPORT_DELAY_MS);
    if (ht_reachability_is_walk_detectable(config, since_change_ms, min_walk_mm2)) {
        reach->walk_assumed = false;
    }
}

void ht_reachability_reset_at_fix(ht_reach *reach, bool leaving) {
    reach->leaving = leaving;
    reach->since_fix_ms = reach->nominal_mm = reach->worst_case_mm = 0;
}

int64_t ht_reachability_compute_walking_wait_ms(const ht_reach *reach, const ht_settings *config,
                                                int64_t distance_cm) {
    int64_t clear_mm = 10 * (distance_cm - config->warning_cm) - reach->worst_case_mm;
    return floor_div(1000 * clear_mm, config->walk_speed_mm_per_s);
}

int64_t ht_reachability_compute_slow_wait_ms(const ht_reach *reach, const ht_settings *config,
                                             int64_t distance_cm) {
    int64_t min_wait_ms = config->graze_interval_ms - reach->since_fix_ms;
    int64_t doubt_ms = ht_reachability_get_doubt_left_ms(reach);
    int64_t speed = get_slow_speed_mm_per_s(reach, config),
            graze_speed = config->graze_speed_mm_per_s;
    int64_t clear_mm =
        10 * (distance_cm - config->warning_cm - GRAZING_LEAD_CM) - reach->nominal_mm;
    int64_t wait_ms = floor_div(1000 * clear_mm, graze_speed);
    if (wait_ms > doubt_ms) {
        wait_ms = doubt_ms + (wait_ms - doubt_ms) * graze_speed / speed;
    }
    if (doubt_ms == 0) {
        int64_t floor_ms = config->graze_interval_ms * graze_speed / speed;
        return max(wait_ms, floor_ms - reach->since_fix_ms);
    }

    int64_t line_cm = percent(config->warning_cm, DOUBTED_LINE_PERCENT);
    clear_mm = 10 * (distance_cm - line_cm) - reach->worst_case_mm;
    int64_t hidden_walk_ms = floor_div(1000 * clear_mm, config->walk_speed_mm_per_s);
    if (hidden_walk_ms < doubt_ms) {
        wait_ms = min(wait_ms, hidden_walk_ms);
    }
    return max(wait_ms, min_wait_ms);
}

bool ht_reachability_is_walk_detectable(const ht_settings *config, int64_t duration_ms,
                                        int64_t min_walk_mm2) {
    int64_t walk_mm = min(config->walk_speed_mm_per_s * duration_ms / 1000, MAX_REACH_MM);
    return walk_mm * walk_mm > min_walk_mm2;
}

bool ht_reachability_may_be_walking(const ht_reach *reach) {
    return reach->walk_detected || reach->walk_assumed;
}

int32_t ht_reachability_get_doubt_left_ms(const ht_reach *reach) {
    return ht_reachability_is_slow(reach->motion) ? reach->doubt_ms : HT_MAX_ELAPSED_MS;
}

bool ht_reachability_is_slow(uint8_t motion) {
    return motion == HT_RESTING || motion == HT_GRAZING;
}
