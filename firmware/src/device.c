#include "device.h"

#include <string.h>

#include "arithmetic.h"
#include "ledger.h"
#include "settings_message.h"
#include "store.h"
#include "wire.h"

#define SAVE_INTERVAL_MS HT_HOUR_MS // the most time that a reset can take from the caps' windows
#define RADIO_RETRY_MS 3000
#define LONGEST_UPLINK_MS 1975 // at SF12, with 15 bytes of MAC answers beside the payload

// The guard's time moves only with its inputs, which are just those that the simulator gives it.
static int64_t now_ms(const ht_device *device) {
    uint32_t clock_ms = device->board->clock_ms(device->board->context);
    return device->guard.now_ms + max(ht_elapsed_ms(clock_ms, device->guard.clock_ms), 0);
}

static bool save_ledger(ht_device *device, bool with_a_cue) {
    device->next_save_ms = device->guard.now_ms + SAVE_INTERVAL_MS;
    uint32_t cues = device->outbox.cues + with_a_cue;
    return ht_ledger_save(device->board, &device->guard, &device->outbox, cues);
}

static uint32_t feed(ht_device *device, ht_input *given) {
    const ht_board *board = device->board;
    ht_guard *guard = &device->guard;
    given->clock_ms = board->clock_ms(board->context);
    uint32_t done = ht_guard_handle(guard, &device->paddock.fence, given);
    // A burst that a reset could forget must not sound.
    if (done & (HT_CUE | HT_SHAM) && !save_ledger(device, done & HT_CUE)) {
        done &= ~(HT_CUE | HT_SHAM);
        guard->episode_bursts--; // she can neither heed nor ignore it
        guard->trial.score_at_ms = 0;
    }
    if (done & HT_CUE) {
        board->sound(board->context);
    }
    ht_outbox_note(&device->outbox, done, guard->now_ms, guard->settings.trial_log);
    if (done & (HT_EPISODE_ENDED | HT_REPORTED_AT_ONCE) || guard->now_ms >= device->next_save_ms) {
        save_ledger(device, false);
    }
    return done;
}

// It will be told her motion afresh.
static void restart_controller(ht_device *device) {
    memset(&device->guard.state, 0, sizeof device->guard.state);
    device->motion = HT_UNKNOWN;
}

static void use_settings(ht_device *device, const ht_settings *settings) {
    ht_guard *guard = &device->guard;
    int64_t time_ms = now_ms(device);
    guard->settings = *settings;
    restart_controller(device);
    // Cancel any episode, which a controller with no past would end as turned.
    guard->episode_bursts = 0;
    device->outbox.in_episode = false;
    guard->next_fix_ms = time_ms;
    guard->next_report_ms = min(guard->next_report_ms, time_ms + settings->report_interval_ms);
    device->next_health_ms =
        settings->health_interval_ms ? time_ms + settings->health_interval_ms : HT_NEVER_MS;
    device->board->accelerometer_power(device->board->context, settings->accelerometer);
}

// Store a message before it takes effect, so that what is acknowledged outlasts a reset.
static bool keep(ht_device *device, ht_record record, const ht_assembler *parts) {
    size_t length = HT_BODY_OFFSET + ht_assembler_body_length(parts);
    return ht_store_save(device->board, record, parts->bytes, length);
}

static bool recall(ht_device *device, ht_record record, ht_assembler *parts) {
    size_t length = ht_store_load(device->board, record, parts->bytes, sizeof parts->bytes);
    return length == HT_BODY_OFFSET + ht_assembler_body_length(parts);
}

static void take_fence(ht_device *device, bool is_new) {
    ht_assembler *parts = &device->fence_parts;
    const uint8_t *body = parts->bytes + HT_BODY_OFFSET;
    size_t length = ht_assembler_body_length(parts);
    if (ht_fence_message_is_valid(body, length) &&
        (!is_new || keep(device, HT_FENCE_RECORD, parts))) {
        ht_assembler_accept(parts);
        ht_projection before = device->paddock.projection;
        ht_fence_message_decode(&device->paddock, body, length);
        // A track kept from another origin would show the shift as her own step.
        if (memcmp(&before, &device->paddock.projection, sizeof before) != 0) {
            restart_controller(device);
        }
        device->outbox.report_due = true;
        if (is_new) {
            feed(device, &(ht_input){.kind = HT_NEW_FENCE});
        }
    }
}

static void take_settings(ht_device *device, bool is_new) {
    ht_assembler *parts = &device->settings_parts;
    ht_settings settings = *device->built_in;
    if (ht_settings_decode(&settings, parts->bytes + HT_BODY_OFFSET,
                           ht_assembler_body_length(parts)) &&
        (!is_new || keep(device, HT_SETTINGS_RECORD, parts))) {
        ht_assembler_accept(parts);
        use_settings(device, &settings);
        device->outbox.report_due = true;
    }
}

static void take_downlinks(ht_device *device) {
    ht_downlink got;
    while (device->board->radio_receive(device->board->context, &got)) {
        if (got.port == HT_FENCE_PORT &&
            ht_assembler_add(&device->fence_parts, got.port, got.bytes, got.length)) {
            take_fence(device, true);
        } else if (got.port == HT_SETTINGS_PORT &&
                   ht_assembler_add(&device->settings_parts, got.port, got.bytes, got.length)) {
            take_settings(device, true);
        }
    }
}

static void take_fix(ht_device *device) {
    ht_fix fix;
    if (!device->board->gps_read(device->board->context, &fix)) {
        return;
    }
    ht_input given = {.kind = HT_FAILED_FIX};
    if (fix.found && ht_is_on_earth(fix.lat_e7, fix.lon_e7)) {
        ht_point point = ht_project(&device->paddock.projection, fix.lat_e7, fix.lon_e7);
        given = (ht_input){
            .kind = HT_FIX, .x_cm = point.x_cm, .y_cm = point.y_cm, .accuracy_cm = fix.accuracy_cm};
    }
    device->fix_is_stale = feed(device, &given) & HT_REJECTED || given.kind != HT_FIX;
    if (!device->fix_is_stale) {
        device->has_fix = true;
        device->lat_e7 = fix.lat_e7;
        device->lon_e7 = fix.lon_e7;
        device->in_zone = given.distance_cm <= device->guard.settings.warning_cm;
    }
    device->planned_fix_ms = -1;
}

static void take_motion(ht_device *device) {
    if (device->guard.settings.accelerometer) {
        uint8_t motion = device->board->accelerometer_motion(device->board->context);
        if (motion != device->motion) {
            device->motion = motion;
            feed(device, &(ht_input){.kind = HT_MOTION, .motion = motion});
        }
    }
}

static void summarise_health(ht_device *device) {
    int32_t interval_ms = device->guard.settings.health_interval_ms;
    ht_health health = {HT_NO_COUNT, HT_NO_COUNT, HT_NO_TEMPERATURE, HT_NO_TEMPERATURE};
    device->board->health_read(device->board->context, &health);
    uint16_t period_min = (uint16_t)((interval_ms + HT_MINUTE_MS / 2) / HT_MINUTE_MS);
    device->outbox.health = ht_encode_health(device->health_sequence++, period_min, &health);
    device->next_health_ms = now_ms(device) + interval_ms;
}

static uint8_t state_of(const ht_device *device) {
    if (device->paddock.fence_id == 0) {
        return HT_STATE_NO_FENCE;
    }
    if (device->guard.place == HT_INSIDE) {
        return device->in_zone ? HT_STATE_WARNING : HT_STATE_INSIDE;
    }
    return device->guard.place == HT_ESCAPED ? HT_STATE_ESCAPED : HT_STATE_UNPLACED;
}

static ht_report status_of(const ht_device *device) {
    int flags = (ht_assembler_is_current(&device->fence_parts) ? HT_FLAG_FENCE_ACK : 0) |
                (device->settings_parts.revision & 1 ? HT_FLAG_SETTINGS_ODD : 0) |
                (device->has_fix && device->fix_is_stale ? HT_FLAG_STALE_FIX : 0);
    return (ht_report){.lat_e7 = device->lat_e7,
                       .lon_e7 = device->lon_e7,
                       .has_fix = device->has_fix,
                       .battery_percent = device->board->battery_percent(device->board->context),
                       .state = state_of(device),
                       .flags = (uint8_t)flags,
                       .fence_id = device->paddock.fence_id};
}

static bool is_scoring(const ht_device *device) { return device->guard.trial.score_at_ms != 0; }

// Return whether an event went out.
static bool send(ht_device *device, int64_t time_ms) {
    const ht_board *board = device->board;
    ht_report status = status_of(device);
    ht_uplink uplink = ht_outbox_next(&device->outbox, &status, time_ms, is_scoring(device));
    ht_transmission went = board->radio_send(board->context, &uplink);
    if (went.delivered) {
        ht_outbox_sent(&device->outbox, uplink.port);
    }
    int64_t busy_ms = went.airtime_ms * (1 + (int64_t)board->silence_ratio);
    device->outbox.free_ms = now_ms(device) + max(busy_ms, went.delivered ? 0 : RADIO_RETRY_MS);
    return went.delivered && status.event != HT_EVENT_ROUTINE;
}

bool ht_device_start(ht_device *device, const ht_board *board, const ht_settings *built_in) {
    if (!ht_settings_are_allowed(built_in)) {
        return false;
    }
    memset(device, 0, sizeof *device);
    device->board = board;
    device->built_in = built_in;
    device->planned_fix_ms = -1;
    ht_guard_init(&device->guard, built_in, board->clock_ms(board->context), board->seed);
    ht_ledger_load(board, &device->guard, &device->outbox);
    device->next_save_ms = device->guard.now_ms + SAVE_INTERVAL_MS;
    use_settings(device, built_in);
    if (recall(device, HT_SETTINGS_RECORD, &device->settings_parts)) {
        take_settings(device, false);
    }
    if (recall(device, HT_FENCE_RECORD, &device->fence_parts)) {
        take_fence(device, false);
    }
    // It may have been sending when it was reset.
    device->outbox.free_ms =
        device->guard.now_ms + LONGEST_UPLINK_MS * (int64_t)board->silence_ratio;
    device->outbox.report_due = true;
    return true;
}

uint32_t ht_device_poll(ht_device *device) {
    const ht_guard *guard = &device->guard;
    take_downlinks(device);
    take_fix(device);
    take_motion(device);
    if (now_ms(device) >= guard->next_report_ms) {
        feed(device, &(ht_input){.kind = HT_TIMER});
    }
    if (now_ms(device) >= device->next_health_ms) {
        summarise_health(device);
    }
    // Before the radio, which may take seconds.
    if (guard->next_fix_ms != device->planned_fix_ms) {
        device->planned_fix_ms = guard->next_fix_ms;
        int64_t wait_ms = max(guard->next_fix_ms - now_ms(device), 0);
        device->board->gps_plan(device->board->context, (uint32_t)wait_ms);
    }
    int64_t time_ms = now_ms(device);
    if (time_ms >= ht_outbox_due_ms(&device->outbox, is_scoring(device)) && send(device, time_ms)) {
        save_ledger(device, false);
    }
    int64_t due_ms = min(ht_outbox_due_ms(&device->outbox, is_scoring(device)),
                         min(guard->next_report_ms, device->next_health_ms));
    return (uint32_t)max(due_ms - now_ms(device), 0);
}
