// Put together a message from downlinks that may be lost, repeated, reordered or out of date.
#ifndef HT_FRAGMENTS_H
#define HT_FRAGMENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "revisions.h"

#define HT_REVISION_BYTES 4
#define HT_LENGTH_BYTES 2
#define HT_MAX_MESSAGE_BYTES 304
#define HT_BODY_OFFSET (HT_REVISION_BYTES + HT_LENGTH_BYTES)

// Reassembles one port's fragments. All zero is one that has received none.
typedef struct {
    ht_revisions revisions;
    bool has_arriving;
    uint8_t sends_held_off;
    uint8_t has_word[HT_MAX_MESSAGE_BYTES / 16];
    // The revision that is arriving, then its length, body and CRC.
    uint8_t bytes[HT_REVISION_BYTES + HT_MAX_MESSAGE_BYTES];
} ht_assembler;

// Take a fragment. Return whether a new message is now whole and checked, at HT_BODY_OFFSET.
bool ht_assembler_add(ht_assembler *assembler, uint8_t port, const uint8_t *payload, size_t length);

size_t ht_assembler_body_length(const ht_assembler *assembler);

// Note that the message in `bytes` is now in force.
void ht_assembler_accept(ht_assembler *assembler);

// Return whether a message is in force, and no part of another is held.
bool ht_assembler_is_current(const ht_assembler *assembler);

#endif
