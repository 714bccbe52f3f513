#include "checkpoint.h"

#include "arithmetic.h"
#include "storage.h"
#include "wire.h"

// The ceilings keep each slot's count within a byte.
#define CHECKPOINT_BYTES (3 * 6 + HT_MINUTE_SLOTS + HT_HOUR_SLOTS + 3 * 4 + 1 + 3 * 2 + 1)

static void write_time(ht_bit_writer *fields, int64_t time_ms) {
    ht_write_bits(fields, (uint32_t)(time_ms >> 32), 16);
    ht_write_bits(fields, (uint32_t)time_ms, 32);
}

static int64_t read_time(ht_bit_reader *fields) {
    int64_t high = ht_read_bits(fields, 16);
    return high << 32 | ht_read_bits(fields, 32);
}

bool ht_checkpoint_save(const ht_board *board, const ht_guard *guard, const ht_outbox *outbox,
                        uint32_t cues) {
    uint8_t bytes[CHECKPOINT_BYTES] = {0};
    ht_bit_writer fields = {bytes, 0};
    // A reset ends an episode with a cool-down, or resets could string episodes together.
    int64_t cooldown_end_ms =
        guard->episode_bursts > 0 ? guard->now_ms + guard->settings.cooldown_ms : 0;
    write_time(&fields, guard->now_ms);
    write_time(&fields, max(guard->silent_until_ms, cooldown_end_ms));
    write_time(&fields, guard->burst_counts.counted_to_ms);
    for (int slot = 0; slot < HT_MINUTE_SLOTS; slot++) {
        ht_write_bits(&fields, guard->burst_counts.by_minute[slot], 8);
    }
    for (int slot = 0; slot < HT_HOUR_SLOTS; slot++) {
        ht_write_bits(&fields, guard->burst_counts.by_hour[slot], 8);
    }
    ht_write_bits(&fields, guard->trial.rng_state, 32);
    ht_write_bits(&fields, cues, 32);
    ht_write_bits(&fields, outbox->turns, 32);
    ht_write_bits(&fields, outbox->sequence, 8);
    for (int event = HT_EVENT_BREACH; event < HT_EVENTS; event++) {
        ht_write_bits(&fields, (uint32_t)min(outbox->waiting[event], UINT16_MAX), 16);
    }
    ht_write_bits(&fields, outbox->breach_came_last, 8);
    return ht_storage_save(board, HT_CHECKPOINT_RECORD, bytes, sizeof bytes);
}

void ht_checkpoint_load(const ht_board *board, ht_guard *guard, ht_outbox *outbox) {
    uint8_t bytes[CHECKPOINT_BYTES];
    if (ht_storage_load(board, HT_CHECKPOINT_RECORD, bytes, sizeof bytes) != sizeof bytes) {
        return;
    }
    ht_bit_reader fields = {bytes, 0};
    guard->now_ms = guard->next_fix_ms = read_time(&fields);
    guard->next_report_ms += guard->now_ms;
    guard->silent_until_ms = read_time(&fields);
    guard->burst_counts.counted_to_ms = read_time(&fields);
    for (int slot = 0; slot < HT_MINUTE_SLOTS; slot++) {
        guard->burst_counts.by_minute[slot] = (uint16_t)ht_read_bits(&fields, 8);
    }
    for (int slot = 0; slot < HT_HOUR_SLOTS; slot++) {
        guard->burst_counts.by_hour[slot] = (uint16_t)ht_read_bits(&fields, 8);
    }
    guard->trial.rng_state = ht_read_bits(&fields, 32);
    outbox->cues = ht_read_bits(&fields, 32);
    outbox->turns = ht_read_bits(&fields, 32);
    outbox->sequence = (uint8_t)ht_read_bits(&fields, 8);
    for (int event = HT_EVENT_BREACH; event < HT_EVENTS; event++) {
        outbox->waiting[event] = ht_read_bits(&fields, 16);
    }
    outbox->waiting_since_ms = -1;
    outbox->breach_came_last = ht_read_bits(&fields, 8) != 0;
}
