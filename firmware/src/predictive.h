// The predictive controller: sleep while she cannot reach the zone; cue only a sure approach.
//
// The tracker says where she is going, and the lookout how far she may have got.
#ifndef HT_PREDICTIVE_H
#define HT_PREDICTIVE_H

#include <stdbool.h>
#include <stdint.h>

#include "geometry.h"
#include "interface.h"
#include "lookout.h"
#include "settings.h"
#include "tracker.h"

// All of it starts at zero.
typedef struct {
    uint32_t clock_ms;
    bool has_track;
    uint8_t failed_fixes;   // running
    uint8_t episode_bursts; // at the last fix
    int32_t since_burst_ms;
    int32_t deafness;    // the share of recent bursts that she has ignored
    int32_t distance_cm; // of the last fix
    int32_t closing_mm_per_s;
    ht_track track;
    ht_lookout lookout;
} ht_predictive_state;

ht_answer ht_predictive(ht_predictive_state *mind, const ht_settings *config, const ht_fence *fence,
                        const ht_input *given);

#endif
