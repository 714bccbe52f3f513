#include "lookout.h"

#include "arithmetic.h"
#include "interface.h"

#define FAR_MM (INT32_C(1) << 30)
#define REPORT_DELAY_MS 5000    // she has walked this long before it is reported
#define REST_SLOWER 8           // a resting cow is allowed grazing speed over this, in case
#define LEAVING_PERCENT 70      // of grazing speed, for a cow who would first have to turn round
#define DOUBTED_LINE_PERCENT 25 // of the zone's width: a hidden walk is rare, and may be met late
#define GRAZER_LEAD_CM 100      // start outside the zone, to know her way by the time she enters

static int64_t calm_speed(const ht_lookout *lookout, const ht_settings *config) {
    if (lookout->motion == HT_RESTING) {
        return config->graze_speed_mm_per_s / REST_SLOWER;
    }
    return percent(config->graze_speed_mm_per_s, lookout->leaving ? LEAVING_PERCENT : 100);
}

void ht_lookout_pass_time(ht_lookout *lookout, const ht_settings *config, int64_t elapsed_ms) {
    bool walks = ht_may_be_walking(lookout);
    int64_t doubted_ms = walks ? elapsed_ms : min(ht_doubt_left_ms(lookout), elapsed_ms);
    int64_t calm_mm = calm_speed(lookout, config) * (elapsed_ms - doubted_ms) / 1000;
    int64_t likely_speed = walks ? config->walk_speed_mm_per_s : config->graze_speed_mm_per_s;
    int64_t likely_mm = calm_mm + likely_speed * doubted_ms / 1000;
    int64_t doubted_mm = calm_mm + config->walk_speed_mm_per_s * doubted_ms / 1000;
    lookout->likely_reach_mm = (int32_t)min(lookout->likely_reach_mm + likely_mm, FAR_MM);
    lookout->doubted_reach_mm = (int32_t)min(lookout->doubted_reach_mm + doubted_mm, FAR_MM);
    lookout->doubt_ms = (int32_t)max(lookout->doubt_ms - elapsed_ms, 0);
    lookout->since_fix_ms = (int32_t)min(lookout->since_fix_ms + elapsed_ms, HT_LONG_MS);
    lookout->since_report_ms = (int32_t)min(lookout->since_report_ms + elapsed_ms, HT_LONG_MS);
}

void ht_lookout_hear_report(ht_lookout *lookout, const ht_settings *config, uint8_t motion) {
    if (ht_doubt_left_ms(lookout) == 0) {
        lookout->trusted_motion = lookout->motion;
    }
    if (ht_is_calm(lookout->motion) && ht_is_calm(motion)) {
        lookout->doubt_ms = motion == lookout->trusted_motion ? 0 : config->doubt_ms;
        if (!ht_may_be_walking(lookout)) { // no walk was hidden, or it would be reported now
            lookout->doubted_reach_mm = lookout->likely_reach_mm;
        }
    } else { // a walk begins; or ends, unless this is where the report goes wrong
        lookout->walk_presumed = true;
        lookout->doubt_ms = 0;
        if (!ht_is_calm(motion)) {
            int64_t unreported_ms = min(REPORT_DELAY_MS, lookout->since_fix_ms);
            int64_t walk_mm = config->walk_speed_mm_per_s * unreported_ms / 1000;
            lookout->doubted_reach_mm = (int32_t)min(lookout->doubted_reach_mm + walk_mm, FAR_MM);
        }
        lookout->likely_reach_mm = lookout->doubted_reach_mm;
    }
    lookout->motion = motion;
    lookout->since_report_ms = 0;
}

void ht_lookout_see_walk(ht_lookout *lookout, const ht_settings *config) {
    if (!ht_is_calm(lookout->motion)) {
        lookout->walk_presumed = true;
    } else if (lookout->walk_seen && lookout->since_report_ms > lookout->since_fix_ms) {
        lookout->doubt_ms = config->doubt_ms; // the report is wrong
    }
    lookout->walk_seen = true;
}

void ht_lookout_see_no_walk(ht_lookout *lookout, const ht_settings *config,
                            int64_t least_walk_mm2) {
    lookout->walk_seen = false;
    int64_t changed_ms = min(lookout->since_fix_ms, lookout->since_report_ms + REPORT_DELAY_MS);
    if (ht_walk_would_show(config, changed_ms, least_walk_mm2)) {
        lookout->walk_presumed = false;
    }
}

void ht_lookout_start_from_fix(ht_lookout *lookout, bool leaving) {
    lookout->leaving = leaving;
    lookout->since_fix_ms = lookout->likely_reach_mm = lookout->doubted_reach_mm = 0;
}

int64_t ht_walker_wait_ms(const ht_lookout *lookout, const ht_settings *config,
                          int64_t distance_cm) {
    int64_t clear_mm = 10 * (distance_cm - config->warning_cm) - lookout->doubted_reach_mm;
    return floor_div(1000 * clear_mm, config->walk_speed_mm_per_s);
}

int64_t ht_calm_wait_ms(const ht_lookout *lookout, const ht_settings *config, int64_t distance_cm) {
    int64_t least_ms = config->graze_interval_ms - lookout->since_fix_ms;
    int64_t doubt_ms = ht_doubt_left_ms(lookout);
    int64_t speed = calm_speed(lookout, config), graze_speed = config->graze_speed_mm_per_s;
    int64_t clear_mm =
        10 * (distance_cm - config->warning_cm - GRAZER_LEAD_CM) - lookout->likely_reach_mm;
    int64_t wait_ms = floor_div(1000 * clear_mm, graze_speed);
    if (wait_ms > doubt_ms) {
        wait_ms = doubt_ms + (wait_ms - doubt_ms) * graze_speed / speed;
    }
    if (doubt_ms == 0) {
        int64_t floor_ms = config->graze_interval_ms * graze_speed / speed;
        return max(wait_ms, floor_ms - lookout->since_fix_ms);
    }

    int64_t line_cm = percent(config->warning_cm, DOUBTED_LINE_PERCENT);
    clear_mm = 10 * (distance_cm - line_cm) - lookout->doubted_reach_mm;
    int64_t hidden_walk_ms = floor_div(1000 * clear_mm, config->walk_speed_mm_per_s);
    if (hidden_walk_ms < doubt_ms) {
        wait_ms = min(wait_ms, hidden_walk_ms);
    }
    return max(wait_ms, least_ms);
}

bool ht_walk_would_show(const ht_settings *config, int64_t for_ms, int64_t least_walk_mm2) {
    int64_t walk_mm = min(config->walk_speed_mm_per_s * for_ms / 1000, FAR_MM);
    return walk_mm * walk_mm > least_walk_mm2;
}

bool ht_may_be_walking(const ht_lookout *lookout) {
    return lookout->walk_seen || lookout->walk_presumed;
}

int32_t ht_doubt_left_ms(const ht_lookout *lookout) {
    return ht_is_calm(lookout->motion) ? lookout->doubt_ms : HT_LONG_MS;
}

bool ht_is_calm(uint8_t motion) { return motion == HT_RESTING || motion == HT_GRAZING; }
