// The standard controller: cue a cow that is closing on the fence; sleep when it is far off.
#ifndef HT_STANDARD_H
#define HT_STANDARD_H

#include <stdbool.h>
#include <stdint.h>

#include "interface.h"
#include "settings.h"

// All of it starts at zero.
typedef struct {
    bool has_reference;
    bool closing;
    int32_t reference_cm; // the cow's least distance while closing, and otherwise the greatest
    uint32_t reference_clock_ms;
} ht_standard_state;

ht_output ht_standard(ht_standard_state *state, const ht_settings *config, const ht_input *given);

#endif
