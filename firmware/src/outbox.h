// What a tag has still to send, and when the duty cycle lets it. Times are the guard's.
#ifndef HT_OUTBOX_H
#define HT_OUTBOX_H

#include <stdbool.h>
#include <stdint.h>

#include "uplinks.h"

#define HT_MAX_QUEUED_BURSTS 16 // beyond these, the oldest are lost, and show as a gap in n
#define HT_NEVER_MS INT64_MAX

// All zero is an empty one.
typedef struct {
    int64_t free_ms; // when the radio may next send
    int64_t waiting_since_ms;
    uint32_t cues, turns;
    uint32_t waiting[HT_EVENTS]; // counts, so that no event is ever dropped
    bool report_due, breach_came_last, in_episode;
    uint8_t sequence, burst_count;
    ht_uplink health; // none if its port is 0
    ht_burst bursts[HT_MAX_QUEUED_BURSTS];
} ht_outbox;

// Record the event bits that the guard gave for one input.
void ht_outbox_note(ht_outbox *outbox, uint32_t done, int64_t now_ms, bool trial_log);

// Return when there is next something to send. `scoring` is whether a burst awaits its score.
int64_t ht_outbox_due_ms(const ht_outbox *outbox, bool scoring);

// Return that uplink, once it is due. This fills in the event and the counters of `status`.
ht_uplink ht_outbox_next(const ht_outbox *outbox, ht_report *status, int64_t now_ms, bool scoring);

// Record that the uplink just returned has been sent.
void ht_outbox_sent(ht_outbox *outbox, uint8_t port);

#endif
