#include "ledger.h"

#include "arithmetic.h"
#include "store.h"
#include "wire.h"

// The ceilings keep each slot's count within a byte.
#define LEDGER_BYTES (3 * 6 + HT_MINUTE_SLOTS + HT_HOUR_SLOTS + 3 * 4 + 1 + 3 * 2 + 1)

static void put_time(ht_writer *fields, int64_t time_ms) {
    ht_put(fields, (uint32_t)(time_ms >> 32), 16);
    ht_put(fields, (uint32_t)time_ms, 32);
}

static int64_t take_time(ht_reader *fields) {
    int64_t high = ht_take(fields, 16);
    return high << 32 | ht_take(fields, 32);
}

bool ht_ledger_save(const ht_board *board, const ht_guard *guard, const ht_outbox *outbox,
                    uint32_t cues) {
    uint8_t bytes[LEDGER_BYTES] = {0};
    ht_writer fields = {bytes, 0};
    // A reset ends an episode with a cool-down, or resets could string episodes together.
    int64_t cooled_ms = guard->episode_bursts > 0 ? guard->now_ms + guard->settings.cooldown_ms : 0;
    put_time(&fields, guard->now_ms);
    put_time(&fields, max(guard->silent_until_ms, cooled_ms));
    put_time(&fields, guard->dose.counted_to_ms);
    for (int slot = 0; slot < HT_MINUTE_SLOTS; slot++) {
        ht_put(&fields, guard->dose.by_minute[slot], 8);
    }
    for (int slot = 0; slot < HT_HOUR_SLOTS; slot++) {
        ht_put(&fields, guard->dose.by_hour[slot], 8);
    }
    ht_put(&fields, guard->trial.dice, 32);
    ht_put(&fields, cues, 32);
    ht_put(&fields, outbox->turns, 32);
    ht_put(&fields, outbox->sequence, 8);
    for (int event = HT_EVENT_BREACH; event < HT_EVENTS; event++) {
        ht_put(&fields, (uint32_t)min(outbox->waiting[event], UINT16_MAX), 16);
    }
    ht_put(&fields, outbox->breach_came_last, 8);
    return ht_store_save(board, HT_LEDGER_RECORD, bytes, sizeof bytes);
}

void ht_ledger_load(const ht_board *board, ht_guard *guard, ht_outbox *outbox) {
    uint8_t bytes[LEDGER_BYTES];
    if (ht_store_load(board, HT_LEDGER_RECORD, bytes, sizeof bytes) != sizeof bytes) {
        return;
    }
    ht_reader fields = {bytes, 0};
    guard->now_ms = guard->next_fix_ms = take_time(&fields);
    guard->next_report_ms += guard->now_ms;
    guard->silent_until_ms = take_time(&fields);
    guard->dose.counted_to_ms = take_time(&fields);
    for (int slot = 0; slot < HT_MINUTE_SLOTS; slot++) {
        guard->dose.by_minute[slot] = (uint16_t)ht_take(&fields, 8);
    }
    for (int slot = 0; slot < HT_HOUR_SLOTS; slot++) {
        guard->dose.by_hour[slot] = (uint16_t)ht_take(&fields, 8);
    }
    guard->trial.dice = ht_take(&fields, 32);
    outbox->cues = ht_take(&fields, 32);
    outbox->turns = ht_take(&fields, 32);
    outbox->sequence = (uint8_t)ht_take(&fields, 8);
    for (int event = HT_EVENT_BREACH; event < HT_EVENTS; event++) {
        outbox->waiting[event] = ht_take(&fields, 16);
    }
    outbox->waiting_since_ms = -1;
    outbox->breach_came_last = ht_take(&fields, 8) != 0;
}
