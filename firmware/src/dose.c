#include "dose.h"

#include "arithmetic.h"

// Clear the slots that have begun since `last_slot`, and return the sum of all.
static int32_t slide(uint16_t *counts, int32_t slots, int64_t last_slot, int64_t slot) {
    for (int32_t step = 0; step < min(slot - last_slot, slots); step++) {
        counts[(slot - step) % slots] = 0;
    }
    int32_t total = 0;
    for (int32_t position = 0; position < slots; position++) {
        total += counts[position];
    }
    return total;
}

bool ht_take_burst(ht_dose *dose, int64_t now_ms, int32_t per_hour, int32_t per_day) {
    int64_t last_ms = dose->counted_to_ms;
    int64_t minute = now_ms / HT_MINUTE_MS, hour = now_ms / HT_HOUR_MS;
    int32_t in_hour = slide(dose->by_minute, HT_MINUTE_SLOTS, last_ms / HT_MINUTE_MS, minute);
    int32_t in_day = slide(dose->by_hour, HT_HOUR_SLOTS, last_ms / HT_HOUR_MS, hour);
    dose->counted_to_ms = now_ms;
    if (in_hour >= per_hour || in_day >= per_day) {
        return false;
    }
    dose->by_minute[minute % HT_MINUTE_SLOTS]++;
    dose->by_hour[hour % HT_HOUR_SLOTS]++;
    return true;
}
