// Tell a new message from a late copy of an old one, though a sender's clock may have been wrong.
#ifndef HT_REVISIONS_H
#define HT_REVISIONS_H

#include <stdbool.h>
#include <stdint.h>

#define HT_REMEMBERED_REVISIONS 16

// The revisions that one port has taken, from the one in force backward. All zero is none.
typedef struct {
    uint32_t taken[HT_REMEMBERED_REVISIONS];
    uint8_t count;
} ht_revisions;

// Return whether a message of this revision would replace the one in force.
bool ht_revisions_allow(const ht_revisions *revisions, uint32_t revision);

// Note that this revision is in force. If it was before, forget those since: storage lost them.
void ht_revisions_take(ht_revisions *revisions, uint32_t revision);

#endif
