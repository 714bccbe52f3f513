#include "clock.h"

#include "arithmetic.h"
#include "interface.h"

#define LATE_WAKE_MS 60000 // and an eighth of the sleep, for a slow radio and a rough timer

int64_t ht_clock_update(ht_clock *clock, uint32_t reading_ms) {
    int64_t step_ms = ht_elapsed_ms(reading_ms, clock->reading_ms);
    int64_t sleep_ms = max(clock->wake_ms - clock->now_ms, 0);
    clock->reading_ms = reading_ms;
    if (step_ms > sleep_ms + sleep_ms / 8 + LATE_WAKE_MS) {
        // Twice running, it is a board that oversleeps, whose time must still pass.
        clock->now_ms += clock->has_leapt ? sleep_ms : 0;
        clock->has_leapt = true;
    } else if (step_ms != 0) {
        clock->now_ms += max(step_ms, 0);
        clock->has_leapt = false;
    }
    return clock->now_ms;
}
