#include "store.h"

#include "wire.h"

#define HEADING_BYTES 7
#define CRC_BYTES 4
#define CHUNK_BYTES 16

typedef struct {
    int slot;
    bool is_good;
    uint32_t sequence; // 0 unless it is good
    size_t length;
} copy;

static copy examine(const ht_board *board, int slot) {
    uint8_t bytes[CHUNK_BYTES];
    board->storage_read(board->context, slot, 0, bytes, HEADING_BYTES);
    ht_reader fields = {bytes, 0};
    uint32_t version = ht_take(&fields, 8), sequence = ht_take(&fields, 32);
    size_t length = ht_take(&fields, 16), end = HEADING_BYTES + length;
    if (version != HT_STORE_VERSION || length > HT_MAX_RECORD_BYTES) {
        return (copy){.slot = slot};
    }
    uint32_t crc = ht_crc32(0, bytes, HEADING_BYTES);
    for (size_t at = HEADING_BYTES; at < end; at += CHUNK_BYTES) {
        size_t count = end - at < CHUNK_BYTES ? end - at : CHUNK_BYTES;
        board->storage_read(board->context, slot, at, bytes, count);
        crc = ht_crc32(crc, bytes, count);
    }
    board->storage_read(board->context, slot, end, bytes, CRC_BYTES);
    bool is_good = crc == ht_take(&(ht_reader){bytes, 0}, 32);
    return is_good ? (copy){slot, true, sequence, length} : (copy){.slot = slot};
}

static copy newest(const ht_board *board, ht_record record) {
    copy first = examine(board, 2 * (int)record), second = examine(board, 2 * (int)record + 1);
    return first.sequence > second.sequence ? first : second;
}

bool ht_store_save(const ht_board *board, ht_record record, const uint8_t *content, size_t length) {
    copy last = newest(board, record);
    int slot = last.slot ^ 1;
    uint8_t frame[HEADING_BYTES + CRC_BYTES] = {0};
    ht_writer fields = {frame, 0};
    ht_put(&fields, HT_STORE_VERSION, 8);
    ht_put(&fields, last.sequence + 1, 32);
    ht_put(&fields, (uint32_t)length, 16);
    ht_put(&fields, ht_crc32(ht_crc32(0, frame, HEADING_BYTES), content, length), 32);

    board->storage_erase(board->context, slot);
    board->storage_write(board->context, slot, 0, frame, HEADING_BYTES);
    board->storage_write(board->context, slot, HEADING_BYTES, content, length);
    board->storage_write(board->context, slot, HEADING_BYTES + length, frame + HEADING_BYTES,
                         CRC_BYTES);
    return examine(board, slot).sequence == last.sequence + 1;
}

size_t ht_store_load(const ht_board *board, ht_record record, uint8_t *content, size_t capacity) {
    copy last = newest(board, record);
    if (!last.is_good || last.length > capacity) {
        return 0;
    }
    board->storage_read(board->context, last.slot, HEADING_BYTES, content, last.length);
    return last.length;
}
