#include "storage.h"

#include "wire.h"

#define HEADER_BYTES 7
#define CRC_BYTES 4
#define CHUNK_BYTES 16

// The format that each record is written in. Earlier ones are read too.
static const uint8_t VERSIONS[] = {
    [HT_FENCE_RECORD] = 1, [HT_SETTINGS_RECORD] = 1, [HT_CHECKPOINT_RECORD] = 2};

typedef struct {
    int slot;
    bool is_valid;
    uint32_t sequence; // 0 unless it is good
    size_t length;
} slot_info;

static slot_info check_slot(const ht_board *board, int slot) {
    uint8_t bytes[CHUNK_BYTES];
    board->storage_read(board->context, slot, 0, bytes, HEADER_BYTES);
    ht_bit_reader fields = {bytes, 0};
    uint32_t version = ht_read_bits(&fields, 8), sequence = ht_read_bits(&fields, 32);
    size_t length = ht_read_bits(&fields, 16), end = HEADER_BYTES + length;
    if (version < 1 || version > VERSIONS[slot / 2] || length > HT_MAX_RECORD_BYTES) {
        return (slot_info){.slot = slot};
    }
    uint32_t crc = ht_crc32(0, bytes, HEADER_BYTES);
    for (size_t at = HEADER_BYTES; at < end; at += CHUNK_BYTES) {
        size_t count = end - at < CHUNK_BYTES ? end - at : CHUNK_BYTES;
        board->storage_read(board->context, slot, at, bytes, count);
        crc = ht_crc32(crc, bytes, count);
    }
    board->storage_read(board->context, slot, end, bytes, CRC_BYTES);
    bool is_valid = crc == ht_read_bits(&(ht_bit_reader){bytes, 0}, 32);
    return is_valid ? (slot_info){slot, true, sequence, length} : (slot_info){.slot = slot};
}

static slot_info find_newest(const ht_board *board, ht_record record) {
    slot_info first = check_slot(board, 2 * (int)record),
              second = check_slot(board, 2 * (int)record + 1);
    return first.sequence > second.sequence ? first : second;
}

bool ht_storage_save(const ht_board *board, ht_record record, const uint8_t *content,
                     size_t length) {
    slot_info last = find_newest(board, record);
    int slot = last.slot ^ 1;
    uint8_t frame[HEADER_BYTES + CRC_BYTES] = {0};
    ht_bit_writer fields = {frame, 0};
    ht_write_bits(&fields, VERSIONS[record], 8);
    ht_write_bits(&fields, last.sequence + 1, 32);
    ht_write_bits(&fields, (uint32_t)length, 16);
    ht_write_bits(&fields, ht_crc32(ht_crc32(0, frame, HEADER_BYTES), content, length), 32);

    board->storage_erase(board->context, slot);
    board->storage_write(board->context, slot, 0, frame, HEADER_BYTES);
    board->storage_write(board->context, slot, HEADER_BYTES, content, length);
    board->storage_write(board->context, slot, HEADER_BYTES + length, frame + HEADER_BYTES,
                         CRC_BYTES);
    return check_slot(board, slot).sequence == last.sequence + 1;
}

size_t ht_storage_load(const ht_board *board, ht_record record, uint8_t *content, size_t capacity) {
    slot_info last = find_newest(board, record);
    if (!last.is_valid || last.length > capacity) {
        return 0;
    }
    board->storage_read(board->context, last.slot, HEADER_BYTES, content, last.length);
    return last.length;
}

bool ht_storage_rewrite(const ht_board *board, ht_record record) {
    uint8_t content[HT_MAX_RECORD_BYTES];
    size_t length = ht_storage_load(board, record, content, sizeof content);
    return ht_storage_save(board, record, content, length);
}
