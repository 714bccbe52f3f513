// How far a cow may have gone since her last fix, and so how long the receiver may sleep.
//
// An accelerometer goes wrong in spells, and each begins with a change of report. So after a change
// she may be walking, whatever it says, until the report has stood for `doubt_ms` or has gone back
// to what it was. While it says that she walks, that doubt never ends.
#ifndef HT_LOOKOUT_H
#define HT_LOOKOUT_H

#include <stdbool.h>
#include <stdint.h>

#include "settings.h"

#define HT_LONG_MS (INT32_C(1) << 30)

typedef struct {
    uint8_t motion;         // as last reported
    uint8_t trusted_motion; // the last report that outlived its doubt
    bool walk_seen;         // by GPS
    bool walk_presumed;     // from a report that no fix has yet ruled out
    bool leaving;           // heading away from the fence, at the last fix
    int32_t since_fix_ms;
    int32_t since_report_ms;
    int32_t doubt_ms;         // how much longer the report may be hiding a walk
    int32_t likely_reach_mm;  // how far she may have gone since the fix, if the report is right
    int32_t doubted_reach_mm; // and if it is wrong
} ht_lookout;

// Add what she could have covered in this time.
void ht_lookout_pass_time(ht_lookout *lookout, const ht_settings *config, int64_t elapsed_ms);

// Take a change of report from the accelerometer.
void ht_lookout_hear_report(ht_lookout *lookout, const ht_settings *config, uint8_t motion);

// Learn from a fix that she is walking.
void ht_lookout_see_walk(ht_lookout *lookout, const ht_settings *config);

// Learn from a fix that she has not walked, if a walk would have shown in it.
void ht_lookout_see_no_walk(ht_lookout *lookout, const ht_settings *config, int64_t least_walk_mm2);

// Measure from here on. `leaving` is whether she is heading away from the fence.
void ht_lookout_start_from_fix(ht_lookout *lookout, bool leaving);

// Return how long a walking cow needs to enter the zone.
int64_t ht_walker_wait_ms(const ht_lookout *lookout, const ht_settings *config,
                          int64_t distance_cm);

// Return how long a cow who is not thought to be walking may be left.
int64_t ht_calm_wait_ms(const ht_lookout *lookout, const ht_settings *config, int64_t distance_cm);

// Return whether a walk this long stands out from grazing and GPS error.
bool ht_walk_would_show(const ht_settings *config, int64_t for_ms, int64_t least_walk_mm2);

// Return whether GPS or the accelerometer suggests a walk, and nothing has ruled it out.
bool ht_may_be_walking(const ht_lookout *lookout);

// Return how much longer a walk could begin with no change of report.
int32_t ht_doubt_left_ms(const ht_lookout *lookout);

// A tag with no report yet, or no accelerometer, must allow for a walk.
bool ht_is_calm(uint8_t motion);

#endif
