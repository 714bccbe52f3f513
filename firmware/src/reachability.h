// Bound how far a cow may have gone since the last fix, and so how long the receiver may sleep.
//
// An accelerometer misclassifies in spells, and each begins with a change of report. So a new
// report is in doubt, and may hide a walk, until it has lasted `doubt_ms` or has changed back. A
// report of walking stays in doubt. "Slow" means resting or grazing.
#ifndef HT_REACHABILITY_H
#define HT_REACHABILITY_H

#include <stdbool.h>
#include <stdint.h>

#include "settings.h"

#define HT_MAX_ELAPSED_MS (INT32_C(1) << 30)

typedef struct {
    uint8_t motion;           // as last reported
    uint8_t confirmed_motion; // the last report that lasted for `doubt_ms`
    bool walk_detected;       // by GPS
    bool walk_assumed;        // from a report that no fix has yet ruled out
    bool leaving;             // heading away from the fence, at the last fix
    int32_t since_fix_ms;
    int32_t since_report_ms;
    int32_t doubt_ms;      // how much longer the report may be hiding a walk
    int32_t nominal_mm;    // how far the cow may have gone since the fix, if the report is right
    int32_t worst_case_mm; // and if it is wrong
} ht_reach;

// Add the distance that the cow could have covered in this time.
void ht_reachability_advance(ht_reach *reach, const ht_settings *config, int64_t elapsed_ms);

// Handle a change of report from the accelerometer.
void ht_reachability_on_motion_report(ht_reach *reach, const ht_settings *config, uint8_t motion);

// Handle a fix that shows a walk.
void ht_reachability_on_walk_detected(ht_reach *reach, const ht_settings *config);

// Handle a fix that shows no walk. It rules one out only if a walk would have shown.
void ht_reachability_on_no_walk_detected(ht_reach *reach, const ht_settings *config,
                                         int64_t min_walk_mm2);

// Measure from this fix. `leaving` is whether the cow is heading away from the fence.
void ht_reachability_reset_at_fix(ht_reach *reach, bool leaving);

// Return how long a walking cow needs to enter the zone.
int64_t ht_reachability_compute_walking_wait_ms(const ht_reach *reach, const ht_settings *config,
                                                int64_t distance_cm);

// Return how long the receiver may sleep while the cow is thought to be resting or grazing.
int64_t ht_reachability_compute_slow_wait_ms(const ht_reach *reach, const ht_settings *config,
                                             int64_t distance_cm);

// Return whether a walk this long stands out from grazing and GPS error.
bool ht_reachability_is_walk_detectable(const ht_settings *config, int64_t duration_ms,
                                        int64_t min_walk_mm2);

// Return whether GPS or the accelerometer suggests a walk, and nothing has ruled it out.
bool ht_reachability_may_be_walking(const ht_reach *reach);

// Return how much longer a walk could begin with no change of report.
int32_t ht_reachability_get_doubt_left_ms(const ht_reach *reach);

// Return whether a report is of rest or grazing. With no report, a walk is possible.
bool ht_reachability_is_slow(uint8_t motion);

#endif
