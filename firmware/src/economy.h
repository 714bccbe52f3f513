// Take fewer fixes as the charge falls: a tag that leaks a little beats one that is flat.
//
// A tag with a panel has only to last until the sun returns, so it saves all that it can. One with
// no panel will run flat whatever it does, so it saves only what costs almost no breaches.
#ifndef HT_ECONOMY_H
#define HT_ECONOMY_H

#include <stdbool.h>
#include <stdint.h>

#include "interface.h"
#include "predictive.h"

// Return how much to save, from 0 to 100.
uint8_t ht_economy_compute_saving_percent(const ht_input *given);

// Return `value` with no saving, `full_percent` of it with full saving, or in between.
int64_t ht_economy_scale(const ht_predictive_state *state, int64_t value, int64_t full_percent);

// Return the wait for the next fix that the charge allows.
int64_t ht_economy_stretch_wait_ms(const ht_predictive_state *state, bool is_armed,
                                   int64_t wait_ms);

#endif
