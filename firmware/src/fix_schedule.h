// Choose when to take the next fix, and whether the ephemeris may go stale until then.
#ifndef HT_FIX_SCHEDULE_H
#define HT_FIX_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

#include "interface.h"
#include "predictive.h"
#include "settings.h"

#define HT_EPHEMERIS_MS 29000 // to download it

// Return the wait after a burst.
int32_t ht_fix_schedule_compute_response_wait_ms(const ht_predictive_state *state,
                                                 const ht_settings *config);

// Return the wait after a failed fix.
int32_t ht_fix_schedule_compute_retry_wait_ms(const ht_predictive_state *state,
                                              const ht_settings *config);

// Return the wait until the cow may need a cue, or may have come back. It is at most 4 days.
int32_t ht_fix_schedule_compute_wait_ms(const ht_predictive_state *state, const ht_settings *config,
                                        const ht_input *given);

// Return whether the next fix may be late by a download.
bool ht_fix_schedule_may_go_stale(const ht_predictive_state *state, const ht_settings *config,
                                  const ht_input *given, int32_t wait_ms);

#endif
