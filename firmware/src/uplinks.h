// What a tag sends: reports, the trial log and health summaries, each of exactly 11 bytes.
#ifndef HT_UPLINKS_H
#define HT_UPLINKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HT_UPLINK_BYTES 11

enum { HT_STATE_NO_FENCE, HT_STATE_UNPLACED, HT_STATE_INSIDE, HT_STATE_WARNING, HT_STATE_ESCAPED };
enum { HT_EVENT_ROUTINE, HT_EVENT_BREACH, HT_EVENT_RETURNED, HT_EVENT_CUE_IGNORED, HT_EVENTS };
enum {
    HT_FLAG_FENCE_ACK = 1,
    HT_FLAG_SETTINGS_ODD = 2,
    HT_FLAG_STALE_FIX = 4,
    HT_FLAG_DELAYED = 8
};
enum { HT_OUTCOME_UNSCORED = 1, HT_OUTCOME_NO_TURN, HT_OUTCOME_TURNED };

#define HT_BURSTS_PER_FRAME 4
#define HT_LONGEST_FRAME_GAP_S 511

// For what the board cannot measure.
#define HT_NO_BATTERY 127
#define HT_NO_COUNT UINT16_MAX
#define HT_NO_TEMPERATURE INT16_MIN

typedef struct {
    uint8_t port;
    uint8_t bytes[HT_UPLINK_BYTES];
} ht_uplink;

typedef struct {
    int32_t lat_e7, lon_e7; // with has_fix, and on the Earth
    bool has_fix;
    uint8_t battery_percent; // over 100 is sent as unknown
    uint8_t state, event, flags, fence_id, cues, turns;
    bool storage_fault; // sent only in a routine report
} ht_report;

typedef struct {
    uint32_t time_s;
    uint32_t n; // the real bursts that the cow had heard before
    uint8_t outcome;
    bool sham, opens_episode;
} ht_burst;

typedef struct {
    uint16_t activity_mg; // mean acceleration, gravity aside
    uint16_t rumination_min;
    int16_t mean_temperature_centi_c, max_temperature_centi_c;
} ht_health;

ht_uplink ht_encode_report(const ht_report *report);

// The bursts are one to four consecutive ones, each within HT_LONGEST_FRAME_GAP_S of the last.
ht_uplink ht_encode_trial_log(uint8_t sequence, const ht_burst *bursts, size_t count,
                              uint32_t now_s);

ht_uplink ht_encode_health(uint8_t sequence, uint16_t period_min, const ht_health *health);

#endif
