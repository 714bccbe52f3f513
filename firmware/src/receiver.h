// Learn what sleep costs the GPS receiver in time and accuracy, and plan fixes round that.
//
// For fixes up to 10 s apart a receiver tracks cyclically, at a steady current. For longer gaps it
// sleeps, and pays for a start. Some receivers then give a fix that is late, or far out.
#ifndef HT_RECEIVER_H
#define HT_RECEIVER_H

#include <stdbool.h>
#include <stdint.h>

#include "interface.h"
#include "settings.h"

#define HT_SECOND_FIX_MS 1000

typedef struct {
    bool is_checking; // the last fix came after sleep, and a second is due
    uint8_t wakes;    // counted round, to check one now and then
    uint8_t checks;
    int32_t gap_ms;       // since the last fix, good or not
    int32_t due_ms;       // the gap that was asked for, or 0 if lateness would tell nothing
    int32_t x_cm, y_cm;   // the last fix after sleep
    int32_t late_ms;      // learnt: the mean lateness of a fix after sleep
    int32_t wake_step_cm; // learnt: the mean distance from such a fix to the second
} ht_receiver;

// Count the time since the receiver last tried for a fix.
void ht_receiver_advance(ht_receiver *receiver, int64_t elapsed_ms);

// Learn from a fix, or a failed one. Return whether to take a second one in its place.
bool ht_receiver_on_attempt(ht_receiver *receiver, const ht_input *given);

// Return when to ask for a fix that is wanted in about `wait_ms`.
int32_t ht_receiver_plan_wait_ms(const ht_receiver *receiver, const ht_settings *config,
                                 int64_t wait_ms, bool stay_awake);

// Note when the next fix is due, unless it will be late for another reason than sleep.
void ht_receiver_expect_fix(ht_receiver *receiver, int32_t wait_ms, bool may_be_stale);

#endif
