#include "economy.h"

#include "arithmetic.h"

// Saving grows from nothing to its most between these depths of discharge.
#define START_PERCENT 25
#define FULL_PERCENT 60
#define MOST_WITHOUT_PANEL_PERCENT 6

// With full saving, the gap between fixes is stretched to a percentage, and has a floor.
#define UNARMED_PERCENT 300
#define WALKING_PERCENT 130
#define GRAZING_PERCENT 180
#define RESTING_PERCENT 600 // the longest wait, 2.2e13 ms with no fence, leaves room up to 4,000
#define ASSUMED_WALK_MS 18000
#define GRAZING_MS 100000

uint8_t ht_economy_compute_saving_percent(const ht_input *given) {
    int64_t span = FULL_PERCENT - START_PERCENT;
    int64_t depth = clamp(given->discharge_percent - START_PERCENT, 0, span);
    return (uint8_t)((given->has_panel ? 100 : MOST_WITHOUT_PANEL_PERCENT) * depth / span);
}

int64_t ht_economy_scale(const ht_predictive_state *state, int64_t value, int64_t full_percent) {
    return floor_div(value * (10000 + (full_percent - 100) * state->saving_percent), 10000);
}

int64_t ht_economy_stretch_wait_ms(const ht_predictive_state *state, bool is_armed,
                                   int64_t wait_ms) {
    const ht_reach *reach = &state->reach;
    if (state->saving_percent == 0) {
        return wait_ms;
    }
    int64_t full_percent = 100, floor_ms = 0;
    if (!is_armed) {
        full_percent = UNARMED_PERCENT;
    } else if (reach->walk_detected) {
        full_percent = WALKING_PERCENT;
    } else if (reach->walk_assumed) {
        floor_ms = ASSUMED_WALK_MS;
    } else if (state->classifier.motion == HT_RESTING) {
        full_percent = RESTING_PERCENT;
    } else {
        full_percent = GRAZING_PERCENT;
        floor_ms = GRAZING_MS;
    }
    int64_t gap_ms = ht_economy_scale(state, wait_ms + reach->since_fix_ms, full_percent);
    return max(gap_ms, percent(floor_ms, state->saving_percent)) - reach->since_fix_ms;
}
