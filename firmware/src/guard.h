// The part of a tag that no controller can overrule.
//
// It screens fixes, declares breaches and returns, keeps the welfare caps and schedules reports.
#ifndef HT_GUARD_H
#define HT_GUARD_H

#include <stdint.h>

#include "events.h"
#include "geometry.h"
#include "interface.h"
#include "predictive.h"
#include "settings.h"
#include "standard.h"
#include "trial_mode.h"

// Where the tag believes the cow is. Only HT_INSIDE is ever cued.
enum { HT_UNPLACED, HT_INSIDE, HT_ESCAPED };

#define HT_MIN_FIX_INTERVAL_MS INT32_C(100)
#define HT_MAX_FIX_INTERVAL_MS INT32_C(86400000)

#define HT_MINUTE_MS INT32_C(60000)
#define HT_HOUR_MS INT32_C(3600000)

enum { HT_MINUTE_SLOTS = 61, HT_HOUR_SLOTS = 25 };

// Bursts are counted by the minute for the hour, and by the hour for the day, which takes a few
// bytes whatever the caps. A slot is cleared only when all of it is out of the sliding window, so a
// cap holds over any window and lifts up to one slot late.
typedef struct {
    int64_t counted_to_ms;
    uint16_t by_minute[HT_MINUTE_SLOTS];
    uint16_t by_hour[HT_HOUR_SLOTS];
} ht_burst_counts;

// The controllers' side. All of it starts at zero.
typedef struct {
    ht_standard_state standard;
    ht_predictive_state predictive;
    bool allow_stale_ephemeris; // saves its refreshes, but the next fix may be 30 s late
} ht_state;

typedef struct {
    // Times are milliseconds since the tag started, added up from the clock's steps.
    int64_t now_ms;
    int64_t last_fix_ms;
    int64_t next_fix_ms;
    int64_t next_report_ms;
    int64_t silent_until_ms;
    int64_t carried_until_ms;
    uint32_t clock_ms;
    uint8_t place;
    uint8_t fixes_inside;
    uint8_t fixes_outside;
    uint8_t episode_bursts; // 0 when no episode is open
    uint8_t carried_bursts; // of a cancelled episode: they count in one begun by carried_until_ms
    ht_settings settings;
    ht_burst_counts burst_counts;
    ht_trial trial;
    ht_state state;
} ht_guard;

// Set up a tag that has just been switched on, when its clock read `clock_ms`. `seed` decides which
// episodes are shams. `settings` may not point into `tag`.
void ht_guard_init(ht_guard *tag, const ht_settings *settings, uint32_t clock_ms, uint32_t seed);

// Act on an input, and return the bits of what the tag did. This fills in the rest of `given`, and
// makes an unusable fix a failed one.
uint32_t ht_guard_handle(ht_guard *tag, const ht_fence *fence, ht_input *given);

// End any open episode, but count its bursts in the next, unless a cool-down's time passes first.
uint32_t ht_guard_cancel_episode(ht_guard *tag, int64_t now_ms);

#endif
