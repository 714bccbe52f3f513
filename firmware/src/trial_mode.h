// Trial mode: run some episodes silently, and score what follows every burst.
//
// A sham episode is a real one in all but the sound. It obeys the same caps and uses them up, so
// that shams and real bursts meet cows in the same circumstances.
#ifndef HT_TRIAL_MODE_H
#define HT_TRIAL_MODE_H

#include <stdbool.h>
#include <stdint.h>

#include "interface.h"
#include "settings.h"

typedef struct {
    uint32_t rng_state; // xorshift32; never 0
    bool is_sham;       // of the open episode
    int32_t burst_distance_cm;
    int64_t score_at_ms; // 0 when no burst awaits its score
} ht_trial;

// Start a burst's window. Return HT_CUE, or HT_SHAM if it is to be silent.
uint32_t ht_trial_mode_start_burst(ht_trial *trial, const ht_settings *config, int64_t now_ms,
                                   int32_t distance_cm, bool opens_episode);

// Close the window if this input ends it. With no good fix then, the burst gets no score.
uint32_t ht_trial_mode_score_burst(ht_trial *trial, const ht_settings *config, int64_t now_ms,
                                   const ht_input *given);

#endif
