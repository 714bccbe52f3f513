#include "reachability.h"

#include "arithmetic.h"
#include "interface.h"

#define MAX_REACH_MM (INT32_C(1) << 30)
#define REPORT_DELAY_MS 5000 // a walk has lasted this long before it is reported
#define POOR_REPORT_DELAY_MS 40000
#define REST_SPEED_DIVISOR 10 // of grazing speed, in case a report of rest is wrong
#define LEAVING_PERCENT 80    // of grazing speed, for a cow that must first turn round

// A walk that no fix has shown is unlikely, and so may be found late: at these lines, in percent of
// the zone's width from the fence.
#define ASSUMED_LINE_PERCENT 80
#define DOUBTED_LINE_PERCENT 25

// A poor accelerometer may go on reporting rest as the cow gets up and walks.
#define UNSURE_REST_CM 7000
#define UNSURE_REST_MS 3000000 // after this long, it is a night's rest and unlikely to end soon
#define UNSURE_REST_TIME_PERCENT 200
#define UNSURE_REST_INTERVAL_MS 11000

static int64_t get_slow_speed_mm_per_s(const ht_reach *reach, const ht_classifier *classifier,
                                       const ht_settings *config) {
    if (classifier->motion == HT_RESTING) {
        return max(config->graze_speed_mm_per_s / REST_SPEED_DIVISOR, 1);
    }
    return percent(config->graze_speed_mm_per_s, reach->leaving ? LEAVING_PERCENT : 100);
}

// Return whether a walk this long stands out from grazing and GPS error.
static bool is_walk_detectable(const ht_settings *config, int64_t duration_ms,
                               int64_t min_walk_mm2) {
    int64_t walk_mm = min(config->walk_speed_mm_per_s * duration_ms / 1000, MAX_REACH_MM);
    return walk_mm * walk_mm > min_walk_mm2;
}

static bool is_rest_unsure(const ht_classifier *classifier, int64_t distance_cm) {
    bool is_recent =
        classifier->motion == HT_RESTING && classifier->since_moved_ms < UNSURE_REST_MS;
    return is_recent && distance_cm < UNSURE_REST_CM && ht_classifier_is_poor(classifier);
}

static int64_t compute_walk_ms(const ht_reach *reach, const ht_settings *config, int64_t clear_cm) {
    return floor_div(1000 * (10 * clear_cm - reach->worst_case_mm), config->walk_speed_mm_per_s);
}

void ht_reachability_advance(ht_reach *reach, const ht_classifier *classifier,
                             const ht_settings *config, int64_t elapsed_ms) {
    bool is_walking = ht_reachability_may_be_walking(reach);
    int64_t doubted_ms =
        is_walking ? elapsed_ms : min(ht_classifier_get_doubt_left_ms(classifier), elapsed_ms);
    int64_t slow_speed = get_slow_speed_mm_per_s(reach, classifier, config);
    int64_t slow_mm = slow_speed * (elapsed_ms - doubted_ms) / 1000;
    int64_t nominal_speed = is_walking ? config->walk_speed_mm_per_s : config->graze_speed_mm_per_s;
    int64_t nominal_step_mm = slow_mm + nominal_speed * doubted_ms / 1000;
    int64_t worst_step_mm = slow_mm + config->walk_speed_mm_per_s * doubted_ms / 1000;
    reach->nominal_mm = (int32_t)min(reach->nominal_mm + nominal_step_mm, MAX_REACH_MM);
    reach->worst_case_mm = (int32_t)min(reach->worst_case_mm + worst_step_mm, MAX_REACH_MM);
    reach->since_fix_ms = (int32_t)min(reach->since_fix_ms + elapsed_ms, HT_MAX_ELAPSED_MS);
}

void ht_reachability_on_report(ht_reach *reach, const ht_classifier *classifier,
                               const ht_settings *config, bool assume_walk) {
    if (assume_walk) {
        reach->walk_assumed = true;
        if (!ht_classifier_is_slow(classifier->motion)) {
            int64_t delay_ms =
                ht_classifier_is_poor(classifier) ? POOR_REPORT_DELAY_MS : REPORT_DELAY_MS;
            int64_t unreported_mm =
                config->walk_speed_mm_per_s * min(delay_ms, reach->since_fix_ms) / 1000;
            reach->worst_case_mm = (int32_t)min(reach->worst_case_mm + unreported_mm, MAX_REACH_MM);
        }
        reach->nominal_mm = reach->worst_case_mm;
    } else if (!ht_reachability_may_be_walking(reach)) {
        reach->worst_case_mm = reach->nominal_mm; // no walk was hidden, or it would be reported now
    }
}

void ht_reachability_on_no_walk_detected(ht_reach *reach, const ht_classifier *classifier,
                                         const ht_settings *config, int64_t gap_ms,
                                         int64_t min_walk_mm2) {
    int64_t since_change_ms = min(gap_ms, classifier->since_report_ms + REPORT_DELAY_MS);
    if (is_walk_detectable(config, since_change_ms, min_walk_mm2)) {
        reach->walk_assumed = false;
    } else if (reach->walk_detected) {
        reach->walk_assumed = true;
    }
    reach->walk_detected = false;
}

void ht_reachability_reset_at_fix(ht_reach *reach, bool leaving) {
    reach->leaving = leaving;
    reach->since_fix_ms = reach->nominal_mm = reach->worst_case_mm = 0;
}

int64_t ht_reachability_compute_walking_wait_ms(const ht_reach *reach, const ht_settings *config,
                                                int64_t distance_cm) {
    int64_t line_cm =
        percent(config->warning_cm, reach->walk_detected ? 100 : ASSUMED_LINE_PERCENT);
    return compute_walk_ms(reach, config, distance_cm - line_cm);
}

int64_t ht_reachability_compute_slow_wait_ms(const ht_reach *reach, const ht_classifier *classifier,
                                             const ht_settings *config, int64_t distance_cm) {
    int64_t doubt_ms = ht_classifier_get_doubt_left_ms(classifier);
    int64_t speed = get_slow_speed_mm_per_s(reach, classifier, config);
    int64_t graze_speed = config->graze_speed_mm_per_s;
    int64_t clear_mm = 10 * (distance_cm - config->warning_cm) - reach->nominal_mm;
    int64_t wait_ms = floor_div(1000 * clear_mm, graze_speed);
    if (wait_ms > doubt_ms) {
        wait_ms = doubt_ms + (wait_ms - doubt_ms) * graze_speed / speed;
    }
    if (doubt_ms > 0) {
        int64_t line_cm = percent(config->warning_cm, DOUBTED_LINE_PERCENT);
        int64_t walk_ms = compute_walk_ms(reach, config, distance_cm - line_cm);
        if (walk_ms < doubt_ms) {
            wait_ms = min(wait_ms, walk_ms);
        }
        return max(wait_ms, config->graze_interval_ms - reach->since_fix_ms);
    }

    int64_t floor_ms = config->graze_interval_ms * graze_speed / speed;
    wait_ms = max(wait_ms, floor_ms - reach->since_fix_ms);
    if (is_rest_unsure(classifier, distance_cm)) {
        int64_t walk_ms = floor_div(10000 * distance_cm, config->walk_speed_mm_per_s);
        int64_t interval_ms =
            max(percent(walk_ms, UNSURE_REST_TIME_PERCENT), UNSURE_REST_INTERVAL_MS);
        wait_ms = min(wait_ms, interval_ms - reach->since_fix_ms);
    }
    return wait_ms;
}

bool ht_reachability_may_be_walking(const ht_reach *reach) {
    return reach->walk_detected || reach->walk_assumed;
}
