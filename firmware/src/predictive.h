// The predictive controller: sleep while the cow cannot reach the zone; cue a clear approach.
//
// It learns how far to trust its receiver.h and its accelerometer's classifier.h. tracking.h
// follows the cow with a kalman.h filter, and cueing.h decides on a burst. fix_schedule.h times the
// next fix by the cow's reachability.h, and by the economy.h that a low cell calls for.
#ifndef HT_PREDICTIVE_H
#define HT_PREDICTIVE_H

#include <stdbool.h>
#include <stdint.h>

#include "classifier.h"
#include "geometry.h"
#include "interface.h"
#include "kalman.h"
#include "reachability.h"
#include "receiver.h"
#include "settings.h"

// All of it starts at zero.
typedef struct {
    uint32_t clock_ms;
    bool has_clock; // it has had an input
    bool has_track;
    uint8_t failed_fixes;   // consecutive
    uint8_t episode_bursts; // at the last fix
    uint8_t saving_percent; // see economy.h
    int32_t since_burst_ms;
    int32_t ignore_rate_q16; // the share of recent bursts that the cow ignored
    int32_t distance_cm;     // of the last fix
    int32_t filtered_fix_cm; // and of the last that was filtered
    int32_t closing_mm_per_s;
    ht_track track;
    ht_receiver receiver;
    ht_classifier classifier;
    ht_reach reach;
} ht_predictive_state;

// `allow_stale_ephemeris` is kept between calls, and changes only when the next fix is planned.
ht_output ht_predictive(ht_predictive_state *state, bool *allow_stale_ephemeris,
                        const ht_settings *config, const ht_fence *fence, const ht_input *given);

#endif
