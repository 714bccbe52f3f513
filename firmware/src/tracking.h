// Tell a walk from grazing and GPS error, and estimate how fast it closes on the fence.
#ifndef HT_TRACKING_H
#define HT_TRACKING_H

#include <stdbool.h>
#include <stdint.h>

#include "interface.h"
#include "predictive.h"
#include "settings.h"

// Detect a walk, and estimate its closing speed. Return whether it is clear enough to cue.
bool ht_tracking_update(ht_predictive_state *state, const ht_settings *config, const ht_input *fix);

#endif
