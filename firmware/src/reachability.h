// Bound how far a cow may have gone since the last fix, and so how long the receiver may sleep.
//
// There are two bounds: one if the accelerometer's report is right, and one if it hides a walk.
#ifndef HT_REACHABILITY_H
#define HT_REACHABILITY_H

#include <stdbool.h>
#include <stdint.h>

#include "classifier.h"
#include "settings.h"

typedef struct {
    bool walk_detected; // by GPS
    bool walk_assumed;  // from a report that no fix has yet ruled out
    bool leaving;       // heading away from the fence, at the last fix
    int32_t since_fix_ms;
    int32_t nominal_mm;    // how far the cow may have gone since the fix, if the report is right
    int32_t worst_case_mm; // and if it is wrong
} ht_reach;

// Add the distance that the cow could have covered in this time.
void ht_reachability_advance(ht_reach *reach, const ht_classifier *classifier,
                             const ht_settings *config, int64_t elapsed_ms);

// Handle a change of report, which `classifier` has already taken.
void ht_reachability_on_report(ht_reach *reach, const ht_classifier *classifier,
                               const ht_settings *config, bool assume_walk);

// Handle a step that shows no walk. It rules one out only if a walk would have shown.
void ht_reachability_on_no_walk_detected(ht_reach *reach, const ht_classifier *classifier,
                                         const ht_settings *config, int64_t gap_ms,
                                         int64_t min_walk_mm2);

// Measure from this fix. `leaving` is whether the cow is heading away from the fence.
void ht_reachability_reset_at_fix(ht_reach *reach, bool leaving);

// Return how long a walking cow needs to enter the zone.
int64_t ht_reachability_compute_walking_wait_ms(const ht_reach *reach, const ht_settings *config,
                                                int64_t distance_cm);

// Return how long the receiver may sleep while the cow is thought to be resting or grazing.
int64_t ht_reachability_compute_slow_wait_ms(const ht_reach *reach, const ht_classifier *classifier,
                                             const ht_settings *config, int64_t distance_cm);

// Return whether GPS or the accelerometer suggests a walk, and nothing has ruled it out.
bool ht_reachability_may_be_walking(const ht_reach *reach);

#endif
