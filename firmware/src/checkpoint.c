#include "checkpoint.h"

#include "arithmetic.h"
#include "storage.h"
#include "wire.h"

// The ceilings keep each slot's count within a byte.
#define VERSION_1_BYTES (3 * 6 + HT_MINUTE_SLOTS + HT_HOUR_SLOTS + 3 * 4 + 1 + 3 * 2 + 1)
// Version 2 adds fields at the end, in which zeros mean nothing known.
#define CHECKPOINT_BYTES (VERSION_1_BYTES + 2 * (1 + 4 * HT_REMEMBERED_REVISIONS) + 1)

static void write_time(ht_bit_writer *fields, int64_t time_ms) {
    ht_write_bits(fields, (uint32_t)(time_ms >> 32), 16);
    ht_write_bits(fields, (uint32_t)time_ms, 32);
}

static int64_t read_time(ht_bit_reader *fields) {
    int64_t high = ht_read_bits(fields, 16);
    return high << 32 | ht_read_bits(fields, 32);
}

static void write_revisions(ht_bit_writer *fields, const ht_revisions *revisions) {
    ht_write_bits(fields, revisions->count, 8);
    for (int at = 0; at < HT_REMEMBERED_REVISIONS; at++) {
        ht_write_bits(fields, revisions->taken[at], 32);
    }
}

static void read_revisions(ht_bit_reader *fields, ht_revisions *revisions) {
    revisions->count = (uint8_t)min(ht_read_bits(fields, 8), HT_REMEMBERED_REVISIONS);
    for (int at = 0; at < HT_REMEMBERED_REVISIONS; at++) {
        revisions->taken[at] = ht_read_bits(fields, 32);
    }
}

bool ht_checkpoint_save(const ht_device *device, uint32_t cues) {
    const ht_guard *guard = &device->guard;
    const ht_outbox *outbox = &device->outbox;
    int64_t now_ms = device->clock.now_ms;
    uint8_t bytes[CHECKPOINT_BYTES] = {0};
    ht_bit_writer fields = {bytes, 0};
    // A reset ends an episode with a cool-down, or resets could string episodes together.
    int64_t cooldown_end_ms = guard->episode_bursts > 0   ? now_ms + guard->settings.cooldown_ms
                              : guard->carried_bursts > 0 ? guard->carried_until_ms
                                                          : 0;
    write_time(&fields, now_ms);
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
    write_revisions(&fields, &device->fence_parts.revisions);
    write_revisions(&fields, &device->settings_parts.revisions);
    ht_write_bits(&fields, device->failed_records, 8);
    return ht_storage_save(device->board, HT_CHECKPOINT_RECORD, bytes, sizeof bytes);
}

void ht_checkpoint_load(ht_device *device) {
    ht_guard *guard = &device->guard;
    ht_outbox *outbox = &device->outbox;
    uint8_t bytes[CHECKPOINT_BYTES] = {0};
    if (ht_storage_load(device->board, HT_CHECKPOINT_RECORD, bytes, sizeof bytes) <
        VERSION_1_BYTES) {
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
    read_revisions(&fields, &device->fence_parts.revisions);
    read_revisions(&fields, &device->settings_parts.revisions);
    device->failed_records = (uint8_t)ht_read_bits(&fields, 8);
}
