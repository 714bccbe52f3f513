// The predictive controller: sleep while the cow cannot reach the zone; cue a clear approach.
//
// kalman.h estimates the cow's velocity, and reachability.h bounds how far it may have gone.
#ifndef HT_PREDICTIVE_H
#define HT_PREDICTIVE_H

#include <stdbool.h>
#include <stdint.h>

#include "geometry.h"
#include "interface.h"
#include "kalman.h"
#include "reachability.h"
#include "settings.h"

// All of it starts at zero.
typedef struct {
    uint32_t clock_ms;
    bool has_track;
    uint8_t failed_fixes;   // consecutive
    uint8_t episode_bursts; // at the last fix
    int32_t since_burst_ms;
    int32_t ignore_rate_q16; // the share of recent bursts that the cow ignored
    int32_t distance_cm;     // of the last fix
    int32_t closing_mm_per_s;
    ht_track track;
    ht_reach reach;
} ht_predictive_state;

ht_output ht_predictive(ht_predictive_state *state, const ht_settings *config,
                        const ht_fence *fence, const ht_input *given);

#endif
