// What a reset must not forget: the bursts of the last hour and day, the counters, and the events
// that are still to be sent.
//
// A tag has no calendar, so it resumes at the time of its last save, as if none had passed.
// A cap can then lift late, and never early.
#ifndef HT_CHECKPOINT_H
#define HT_CHECKPOINT_H

#include <stdbool.h>
#include <stdint.h>

#include "board.h"
#include "guard.h"
#include "outbox.h"

// `cues` stands in for the outbox's count, so that a burst can be saved before it sounds.
bool ht_checkpoint_save(const ht_board *board, const ht_guard *guard, const ht_outbox *outbox,
                        uint32_t cues);

// Call this on a guard and an outbox that have just been set up.
void ht_checkpoint_load(const ht_board *board, ht_guard *guard, ht_outbox *outbox);

#endif
