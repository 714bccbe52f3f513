// Records in flash that survive a reset, also one in mid-write.
//
// Each has two slots, and a write goes to the one that does not hold its newest good copy. A slot
// is: format version (1 byte), sequence (4), length (2), content, and a CRC-32 of all that (4).
#ifndef HT_STORAGE_H
#define HT_STORAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "board.h"

#define HT_MAX_RECORD_BYTES (HT_SLOT_BYTES - 11)

typedef enum { HT_FENCE_RECORD, HT_SETTINGS_RECORD, HT_CHECKPOINT_RECORD } ht_record;

// Return whether it was written, and reads back whole.
bool ht_storage_save(const ht_board *board, ht_record record, const uint8_t *content,
                     size_t length);

// Write the newest good copy again, or an empty record. Return whether that worked.
bool ht_storage_rewrite(const ht_board *board, ht_record record);

// Return the length of the newest good copy, or 0 if there is none that fits.
size_t ht_storage_load(const ht_board *board, ht_record record, uint8_t *content, size_t capacity);

#endif
