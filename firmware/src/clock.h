// The tag's own time, which never goes back and does not follow a leap of the board's clock.
//
// A leap forward would lift the caps early, and one backward would stop fixes and reports.
#ifndef HT_CLOCK_H
#define HT_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t now_ms;
    int64_t wake_ms;     // when the tag has asked to be polled, at the latest
    uint32_t reading_ms; // the board's last
    bool has_leapt;      // the last step was too long to believe
} ht_clock;

// Move the time on to a new reading of the board's clock, and return it.
int64_t ht_clock_update(ht_clock *clock, uint32_t reading_ms);

#endif
