// A Kalman filter, in integers, for where a grazing cow is and which way she is going.
//
// GPS error drifts about as fast as she does, so it is a state of the filter beside her velocity,
// and what is measured is the step from one fix to the next. Both axes share one covariance. A walk
// is not filtered: it shows as a step that grazing cannot explain.
#ifndef HT_TRACKER_H
#define HT_TRACKER_H

#include <stdint.h>

#include "geometry.h"
#include "interface.h"
#include "settings.h"

typedef struct {
    int32_t x_cm, y_cm;             // the last fix
    int32_t error_x_mm, error_y_mm; // its likely error
    int32_t east_mm_per_s, north_mm_per_s;
    int32_t error_variance; // on either axis, in the same units, as are the next two
    int32_t covariance;
    int32_t velocity_variance;
} ht_track;

typedef struct {
    int64_t surprise;   // for a grazer, ten times a chi-squared of two degrees of freedom
    int64_t spread_mm2; // the variance, on each axis, of where the fix was expected
} ht_surprise;

typedef struct {
    int32_t distance_cm;      // inside the fence
    int32_t closing_mm_per_s; // toward it
    int32_t along_mm_per_s;
} ht_approach;

// Take her to be at this fix, going any way.
void ht_tracker_restart(ht_track *track, const ht_settings *config, const ht_input *fix);

// Take a fix as if she were grazing, or restart if its surprise is over `gate`.
ht_surprise ht_tracker_update(ht_track *track, const ht_settings *config, const ht_input *fix,
                              int32_t gap_ms, int32_t gate);

ht_approach ht_tracker_approach(const ht_track *track, const ht_fence *fence);

#endif
