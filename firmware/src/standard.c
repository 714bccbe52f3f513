#include "standard.h"

#include "arithmetic.h"

static void set_reference(ht_standard_state *state, const ht_input *fix, bool closing) {
    state->has_reference = true;
    state->closing = closing;
    state->reference_cm = fix->distance_cm;
    state->reference_clock_ms = fix->clock_ms;
}

// GPS error moves a fix further in 2 s than a grazing cow does, so this uses hysteresis. A cow
// is closing once it is `closing_cm` nearer, until it retreats or stalls. The retreat must be
// more than typical GPS error, or false turns would keep restarting the episode.
static ht_advice advise(ht_standard_state *state, const ht_settings *config, const ht_input *fix) {
    int64_t gain_cm = state->has_reference ? (int64_t)state->reference_cm - fix->distance_cm : -1;
    if (gain_cm >= (state->closing ? 1 : config->closing_cm)) {
        set_reference(state, fix, true);
        return 0 <= fix->distance_cm && fix->distance_cm <= config->warning_cm ? HT_SOUND : HT_WAIT;
    }
    if (state->closing) {
        bool stalled = ht_elapsed_ms(fix->clock_ms, state->reference_clock_ms) >= config->stall_ms;
        if (!stalled && -gain_cm < config->retreat_cm) {
            return HT_WAIT;
        }
        set_reference(state, fix, false);
    } else if (gain_cm < 0) {
        set_reference(state, fix, false);
    }
    return HT_NOT_CLOSING;
}

// Sleep for as long as a fast cow needs to reach the warning zone, from either side.
static int32_t compute_fix_interval_ms(const ht_settings *config, int64_t distance_cm) {
    int64_t clear_cm = absolute(distance_cm) - config->warning_cm;
    int64_t speed = config->max_speed_cm_per_s;
    if (clear_cm * 1000 <= config->near_interval_ms * speed) {
        return config->near_interval_ms;
    }
    if (clear_cm * 1000 >= config->idle_interval_ms * speed) {
        return config->idle_interval_ms;
    }
    int64_t tenths = clear_cm * 10 / speed; // a receiver's clock ticks no finer
    return (int32_t)max(100 * tenths, config->near_interval_ms);
}

ht_output ht_standard(ht_standard_state *state, const ht_settings *config, const ht_input *given) {
    switch (given->kind) {
    case HT_FIX:
        return (ht_output){advise(state, config, given),
                           compute_fix_interval_ms(config, given->distance_cm)};
    case HT_FAILED_FIX:
        return (ht_output){HT_WAIT, config->near_interval_ms};
    case HT_NEW_FENCE:
        state->has_reference = state->closing = false;
        return (ht_output){HT_WAIT, 0};
    default:
        return (ht_output){HT_WAIT, HT_KEEP_SCHEDULE};
    }
}
