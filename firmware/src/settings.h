// The settings of a tag's controller and of its welfare guard, in integer units.
//
// The core trusts each to be within the range that herdtag.tag.config.Config allows: it divides by
// several, and their limits are what keeps its products within 64 bits.
#ifndef HT_SETTINGS_H
#define HT_SETTINGS_H

#include <stdint.h>

enum { HT_STANDARD, HT_PREDICTIVE };

typedef struct {
    int32_t kind;
    int32_t accelerometer; // 1 to power it

    // The guard.
    int32_t max_accuracy_cm;
    int32_t breach_margin_cm;
    int32_t breach_fixes;
    int32_t bursts_per_episode;
    int32_t burst_gap_ms;
    int32_t cooldown_ms;
    int32_t bursts_per_hour;
    int32_t bursts_per_day;
    int32_t report_interval_ms;

    // Both controllers.
    int32_t warning_cm;
    int32_t near_interval_ms;
    int32_t idle_interval_ms;

    // The standard controller.
    int32_t max_speed_cm_per_s;
    int32_t closing_cm;
    int32_t retreat_cm;
    int32_t stall_ms;

    // The predictive controller.
    int32_t walk_speed_mm_per_s;
    int32_t graze_speed_mm_per_s;
    int32_t sure_closing_mm_per_s;
    int32_t graze_interval_ms;
    int32_t outside_interval_ms;
    int32_t doubt_ms;
    int32_t gps_error_mm;
    int32_t gps_memory_ms;
    int32_t gps_jitter_ppm;

    // Trial mode.
    int32_t trial; // 1 to score each burst, even with no shams
    int32_t sham_ppm;
    int32_t turn_retreat_cm;

    // What is sent besides reports.
    int32_t trial_log;          // 1 to send each burst
    int32_t health_interval_ms; // 0 for no health summaries
} ht_settings;

#endif
