// Count the bursts of the last hour and the last day, in a few bytes whatever the caps.
//
// Bursts are counted by the minute for the hour, and by the hour for the day. A slot is forgotten
// only when all of it is out of the window, so a cap holds over any window and lifts up to one slot
// late.
#ifndef HT_DOSE_H
#define HT_DOSE_H

#include <stdbool.h>
#include <stdint.h>

#define HT_MINUTE_MS INT32_C(60000)
#define HT_HOUR_MS INT32_C(3600000)

enum { HT_MINUTE_SLOTS = 61, HT_HOUR_SLOTS = 25 };

typedef struct {
    int64_t counted_to_ms;
    uint16_t by_minute[HT_MINUTE_SLOTS];
    uint16_t by_hour[HT_HOUR_SLOTS];
} ht_dose;

// Count one more burst, if both caps allow it. Return whether they did.
// Neither `now_ms` nor `counted_to_ms` may be negative.
bool ht_take_burst(ht_dose *dose, int64_t now_ms, int32_t per_hour, int32_t per_day);

#endif
