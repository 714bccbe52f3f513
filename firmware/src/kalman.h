// A fixed-point Kalman filter for a grazing cow's position and velocity.
//
// GPS error drifts about as fast as the cow moves, so the state is velocity and GPS error, each a
// Gauss-Markov process, and the measurement is the step from one fix to the next. Both axes share
// one covariance. A walk is not filtered: it shows as an innovation that fails the gate.
#ifndef HT_KALMAN_H
#define HT_KALMAN_H

#include <stdint.h>

#include "geometry.h"
#include "interface.h"
#include "settings.h"

typedef struct {
    int32_t x_cm, y_cm;             // the last fix
    int32_t error_x_mm, error_y_mm; // its estimated GPS error
    int32_t east_mm_per_s, north_mm_per_s;
    int32_t error_variance; // on either axis, in the same units, as are the next two
    int32_t covariance;
    int32_t velocity_variance;
    int32_t age_ms;          // of the last fix
    int32_t excess_error_mm; // learnt: how much more GPS error there is than `gps_error_mm`
} ht_track;

typedef struct {
    int64_t nis_x10;      // ten times the normalised innovation squared (chi-squared, 2 d.f.)
    int64_t variance_mm2; // of the innovation, on each axis
} ht_innovation;

typedef struct {
    int32_t distance_cm;      // inside the fence
    int32_t closing_mm_per_s; // toward it
    int32_t along_mm_per_s;
} ht_approach;

// Restart the filter at this fix, with an unknown velocity.
void ht_kalman_reset(ht_track *track, const ht_settings *config, const ht_input *fix);

// Count the time since the last fix that was filtered.
void ht_kalman_advance(ht_track *track, int64_t elapsed_ms);

// Filter a fix as a grazing cow's, or reset if its `nis_x10` is over `gate`. If its variance is
// over `max_variance_mm2`, the fix is left out.
ht_innovation ht_kalman_update(ht_track *track, const ht_settings *config, const ht_input *fix,
                               int32_t gate, int64_t max_variance_mm2);

// Nudge the GPS error toward that at which half of all innovations are over their median.
void ht_kalman_learn_error(ht_track *track, const ht_settings *config, int64_t nis_x10);

// Return the standard deviation of the GPS error on each axis, as learnt so far.
int32_t ht_kalman_get_error_mm(const ht_track *track, const ht_settings *config);

ht_approach ht_kalman_compute_approach(const ht_track *track, const ht_fence *fence);

#endif
