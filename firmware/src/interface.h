// What passes between a controller and the guard round it.
//
// A controller only advises: the guard decides whether a burst sounds.
#ifndef HT_INTERFACE_H
#define HT_INTERFACE_H

#include <stdbool.h>
#include <stdint.h>

// Kinds of input. A controller sees a rejected fix as a failed one.
enum { HT_FIX, HT_FAILED_FIX, HT_MOTION, HT_TIMER, HT_NEW_FENCE };

// The accelerometer's classes of motion. It reports each change.
enum { HT_UNKNOWN, HT_RESTING, HT_GRAZING, HT_WALKING };

typedef struct {
    uint8_t kind;
    uint8_t motion;            // with HT_MOTION
    uint8_t discharge_percent; // of the cell: 0 when it is full, or cannot be read
    bool has_panel;            // the cell is recharged
    uint32_t clock_ms;         // wraps every 49.7 days: compare with ht_elapsed_ms()
    int32_t x_cm;
    int32_t y_cm;
    int32_t accuracy_cm;
    // The guard fills in the rest.
    int32_t distance_cm;    // of a fix from the fence, negative outside
    int32_t silent_ms;      // until the gap between bursts or a cool-down is over
    uint8_t episode_bursts; // 0 when no episode is open
    bool armed;             // the cow has been seen inside, and has not escaped since
} ht_input;

// HT_NOT_CLOSING ends an open episode as turned.
typedef enum { HT_WAIT, HT_SOUND, HT_NOT_CLOSING } ht_advice;

#define HT_KEEP_SCHEDULE (-1) // as next_fix_ms: leave the next fix when it is

typedef struct {
    ht_advice advice;
    int32_t next_fix_ms; // from now
} ht_output;

// Return the time between two readings of the clock, up to 24.8 days either way.
static inline int64_t ht_elapsed_ms(uint32_t now_clock_ms, uint32_t then_clock_ms) {
    int64_t forward_ms = (uint32_t)(now_clock_ms - then_clock_ms);
    return forward_ms <= INT32_MAX ? forward_ms : forward_ms - (INT64_C(1) << 32);
}

#endif
