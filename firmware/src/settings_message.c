#include "settings_message.h"

#include <string.h>

#include "wire.h"

typedef struct {
    size_t offset;
    int32_t low, high;
} setting;

#define SETTING(name, low, high) {offsetof(ht_settings, name), low, high}

// A setting's place here is its number on the air.
static const setting SETTINGS[] = {
    SETTING(kind, 0, 1),
    SETTING(accelerometer, 0, 1),
    SETTING(max_accuracy_cm, 10, 100000),
    SETTING(breach_margin_cm, 0, 100000),
    SETTING(breach_fixes, 2, 100),
    SETTING(bursts_per_episode, 0, 12),    // a welfare ceiling
    SETTING(burst_gap_ms, 2000, 3600000),  // a welfare ceiling
    SETTING(cooldown_ms, 60000, 86400000), // a welfare ceiling
    SETTING(bursts_per_hour, 0, 60),       // a welfare ceiling
    SETTING(bursts_per_day, 0, 300),       // a welfare ceiling
    SETTING(report_interval_ms, 1000, 86400000),
    SETTING(warning_cm, 0, 100000),
    SETTING(near_interval_ms, 100, 3600000),
    SETTING(idle_interval_ms, 100, 86400000),
    SETTING(max_speed_cm_per_s, 1, 2000),
    SETTING(closing_cm, 1, 10000),
    SETTING(retreat_cm, 1, 10000),
    SETTING(stall_ms, 100, 3600000),
    SETTING(walk_speed_mm_per_s, 100, 20000),
    SETTING(graze_speed_mm_per_s, 10, 1000),
    SETTING(sure_closing_mm_per_s, 0, 1000),
    SETTING(graze_interval_ms, 1000, 600000),
    SETTING(outside_interval_ms, 10000, 86400000),
    SETTING(doubt_ms, 0, 3600000),
    SETTING(gps_error_mm, 100, 30000),
    SETTING(gps_memory_ms, 1000, 3600000),
    SETTING(gps_jitter_ppm, 0, 1000000),
    SETTING(trial, 0, 1),
    SETTING(sham_ppm, 0, 1000000),
    SETTING(turn_retreat_cm, -10000, 10000),
    SETTING(trial_log, 0, 1),
    SETTING(health_interval_ms, 0, 86400000),
};

#define SETTING_COUNT (sizeof SETTINGS / sizeof *SETTINGS)
#define CHANGE_BYTES 5
#define MIN_HEALTH_INTERVAL_MS 60000 // unless it is 0, for never

_Static_assert(SETTING_COUNT * sizeof(int32_t) == sizeof(ht_settings), "a setting has no limits");

bool ht_settings_are_allowed(const ht_settings *settings) {
    for (size_t number = 0; number < SETTING_COUNT; number++) {
        int32_t value;
        memcpy(&value, (const char *)settings + SETTINGS[number].offset, sizeof value);
        if (value < SETTINGS[number].low || value > SETTINGS[number].high) {
            return false;
        }
    }
    int32_t health_ms = settings->health_interval_ms;
    return settings->near_interval_ms <= settings->idle_interval_ms &&
           (health_ms == 0 || health_ms >= MIN_HEALTH_INTERVAL_MS);
}

bool ht_settings_decode(ht_settings *settings, const uint8_t *body, size_t length) {
    if (length % CHANGE_BYTES != 0) {
        return false;
    }
    ht_bit_reader fields = {body, 0};
    for (size_t least = 0; fields.bit < 8 * length;) {
        size_t number = ht_read_bits(&fields, 8);
        if (number < least || number >= SETTING_COUNT) {
            return false;
        }
        int32_t value = ht_read_signed_bits(&fields, 32);
        memcpy((char *)settings + SETTINGS[number].offset, &value, sizeof value);
        least = number + 1;
    }
    return ht_settings_are_allowed(settings);
}
