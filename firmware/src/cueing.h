// Ask for a burst when a cow clearly approaches, and sooner if it tends to ignore bursts.
#ifndef HT_CUEING_H
#define HT_CUEING_H

#include <stdbool.h>
#include <stdint.h>

#include "geometry.h"
#include "interface.h"
#include "predictive.h"
#include "settings.h"

// Take in a fix, and return the advice to the guard.
ht_advice ht_cueing_advise(ht_predictive_state *state, const ht_settings *config,
                           const ht_fence *fence, const ht_input *fix);

#endif
