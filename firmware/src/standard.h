// The standard controller: cue an animal who is closing on the fence; sleep when she is far.
#ifndef HT_STANDARD_H
#define HT_STANDARD_H

#include <stdbool.h>
#include <stdint.h>

#include "interface.h"
#include "settings.h"

// All of it starts at zero.
typedef struct {
    bool has_mark;
    bool closing;
    int32_t mark_cm; // while closing, the nearest she has come; otherwise the furthest she has been
    uint32_t mark_clock_ms;
} ht_standard_state;

ht_answer ht_standard(ht_standard_state *state, const ht_settings *config, const ht_input *given);

#endif
