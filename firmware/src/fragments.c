#include "fragments.h"

#include <string.h>

#include "wire.h"

#define HEADER_BYTES (HT_REVISION_BYTES + 1)
#define WORD_BYTES 2
#define CRC_BYTES 4

// Part of a message holds off fragments that are this little older, until their message has begun
// this many times with no more of its own. It is then a stray, and theirs is what the sender wants.
#define HOLD_OFF_S 86400
#define HOLD_OFF_SENDS 5

static uint32_t read_number(const uint8_t *bytes, int length) {
    return ht_read_bits(&(ht_bit_reader){bytes, 0}, 8 * length);
}

static uint32_t get_arriving_revision(const ht_assembler *assembler) {
    return read_number(assembler->bytes, HT_REVISION_BYTES);
}

static bool is_in_force(const ht_assembler *assembler, uint32_t revision) {
    return assembler->revisions.count > 0 && revision == assembler->revisions.taken[0];
}

// Return whether a fragment of another revision must give way to the one that is arriving.
static bool hold_off(ht_assembler *assembler, uint32_t revision, bool is_first_fragment) {
    uint32_t lag_s = get_arriving_revision(assembler) - revision;
    if (!assembler->has_arriving || !(is_in_force(assembler, revision) || lag_s <= HOLD_OFF_S)) {
        return false;
    }
    assembler->sends_held_off = (uint8_t)(assembler->sends_held_off + is_first_fragment);
    return assembler->sends_held_off < HOLD_OFF_SENDS;
}

static bool has_words(const ht_assembler *assembler, size_t count) {
    for (size_t word = 0; word < count; word++) {
        if (word >= HT_MAX_MESSAGE_BYTES / WORD_BYTES ||
            !(assembler->has_word[word / 8] >> word % 8 & 1)) {
            return false;
        }
    }
    return true;
}

static bool check_complete(ht_assembler *assembler, uint8_t port) {
    size_t body_bytes = ht_assembler_body_length(assembler);
    size_t checked_bytes = HT_LENGTH_BYTES + body_bytes + body_bytes % WORD_BYTES;
    if (!has_words(assembler, (checked_bytes + CRC_BYTES) / WORD_BYTES)) {
        return false;
    }
    memset(assembler->has_word, 0, sizeof assembler->has_word); // good or bad, it is used up
    checked_bytes += HT_REVISION_BYTES;
    uint32_t crc = ht_crc32(ht_crc32(0, &port, 1), assembler->bytes, checked_bytes);
    return crc == read_number(assembler->bytes + checked_bytes, CRC_BYTES);
}

bool ht_assembler_add(ht_assembler *assembler, uint8_t port, const uint8_t *payload,
                      size_t length) {
    if (length <= HEADER_BYTES || (length - HEADER_BYTES) % WORD_BYTES != 0) {
        return false;
    }
    uint32_t revision = read_number(payload, HT_REVISION_BYTES);
    size_t first = payload[HT_REVISION_BYTES], words = (length - HEADER_BYTES) / WORD_BYTES;
    if (first + words > HT_MAX_MESSAGE_BYTES / WORD_BYTES ||
        !(is_in_force(assembler, revision) ||
          ht_revisions_allow(&assembler->revisions, revision))) {
        return false;
    }
    if (!assembler->has_arriving || revision != get_arriving_revision(assembler)) {
        if (hold_off(assembler, revision, first == 0)) {
            return false;
        }
        assembler->has_arriving = true;
        memcpy(assembler->bytes, payload, HT_REVISION_BYTES);
        memset(assembler->has_word, 0, sizeof assembler->has_word);
    }
    assembler->sends_held_off = 0;
    if (is_in_force(assembler, revision)) {
        return false;
    }
    uint8_t *destination = assembler->bytes + HT_REVISION_BYTES + first * WORD_BYTES;
    memcpy(destination, payload + HEADER_BYTES, words * WORD_BYTES);
    for (size_t word = first; word < first + words; word++) {
        assembler->has_word[word / 8] |= (uint8_t)(1 << word % 8);
    }
    return check_complete(assembler, port);
}

size_t ht_assembler_body_length(const ht_assembler *assembler) {
    return read_number(assembler->bytes + HT_REVISION_BYTES, HT_LENGTH_BYTES);
}

void ht_assembler_accept(ht_assembler *assembler) {
    ht_revisions_take(&assembler->revisions, get_arriving_revision(assembler));
    assembler->has_arriving = true;
}

bool ht_assembler_is_current(const ht_assembler *assembler) {
    return is_in_force(assembler, get_arriving_revision(assembler));
}
