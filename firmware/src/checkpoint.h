// What a reset must not forget: the bursts of the last hour and day, the counters, the events that
// are still to be sent, the revisions taken, and which records could not be stored.
//
// A tag has no calendar, so it resumes at the time of its last save, as if none had passed.
// A cap can then lift late, and never early.
#ifndef HT_CHECKPOINT_H
#define HT_CHECKPOINT_H

#include <stdbool.h>
#include <stdint.h>

#include "device.h"

// `cues` stands in for the outbox's count, so that a burst can be saved before it sounds.
bool ht_checkpoint_save(const ht_device *device, uint32_t cues);

// Call this on a device that is all zero but for its board and a guard that has just been set up.
void ht_checkpoint_load(ht_device *device);

#endif
