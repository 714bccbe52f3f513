#include "uplinks.h"

#include "arithmetic.h"
#include "wire.h"

#define HALF_TURN (INT64_C(1) << 23)
#define POLE (HALF_TURN - 1)
#define NO_FIX UINT32_C(0x800000)
#define OLDEST_AGE_S ((1 << 17) - 1)

static uint32_t divide_rounded(int64_t numerator, int64_t denominator) {
    return (uint32_t)floor_div(2 * numerator + denominator, 2 * denominator);
}

ht_uplink ht_encode_report(const ht_report *report) {
    ht_uplink uplink = {.port = HT_REPORT_PORT};
    ht_bit_writer fields = {uplink.bytes, 0};
    bool has_fix = report->has_fix;
    ht_write_bits(&fields, has_fix ? divide_rounded(report->lat_e7 * POLE, HT_POLE_E7) : NO_FIX,
                  24);
    ht_write_bits(&fields,
                  has_fix ? divide_rounded(report->lon_e7 * HALF_TURN, HT_HALF_TURN_E7) : 0, 24);
    ht_write_bits(&fields, report->battery_percent <= 100 ? report->battery_percent : HT_NO_BATTERY,
                  7);
    ht_write_bits(&fields, report->state, 3);
    ht_write_bits(&fields, report->event, 2);
    // A routine report has no event to delay, so that flag's bit is free.
    bool shows_fault = report->storage_fault && report->event == HT_EVENT_ROUTINE;
    ht_write_bits(&fields, report->flags | (shows_fault ? HT_FLAG_DELAYED : 0u), 4);
    ht_write_bits(&fields, report->fence_id, 8);
    ht_write_bits(&fields, report->cues, 8);
    ht_write_bits(&fields, report->turns, 8);
    return uplink;
}

ht_uplink ht_encode_trial_log(uint8_t sequence, const ht_burst *bursts, size_t count,
                              uint32_t now_s) {
    ht_uplink uplink = {.port = HT_TRIAL_PORT};
    ht_bit_writer fields = {uplink.bytes, 0};
    ht_write_bits(&fields, sequence, 8);
    ht_write_bits(&fields, bursts[0].n, 20);
    ht_write_bits(&fields, (uint32_t)min(now_s - bursts[0].time_s, OLDEST_AGE_S), 17);
    for (size_t at = 0; at < count; at++) {
        if (at > 0) {
            ht_write_bits(&fields, bursts[at].time_s - bursts[at - 1].time_s, 9);
        }
        ht_write_bits(&fields, bursts[at].outcome, 2);
        ht_write_bits(&fields, bursts[at].sham, 1);
        ht_write_bits(&fields, bursts[at].opens_episode, 1);
    }
    return uplink;
}

ht_uplink ht_encode_health(uint8_t sequence, uint16_t period_min, const ht_health *health) {
    ht_uplink uplink = {.port = HT_HEALTH_PORT};
    ht_bit_writer fields = {uplink.bytes, 0};
    ht_write_bits(&fields, sequence, 8);
    ht_write_bits(&fields, period_min, 16);
    ht_write_bits(&fields, health->activity_mg, 16);
    ht_write_bits(&fields, health->rumination_min, 16);
    ht_write_bits(&fields, (uint32_t)health->mean_temperature_centi_c, 16);
    ht_write_bits(&fields, (uint32_t)health->max_temperature_centi_c, 16);
    return uplink;
}
