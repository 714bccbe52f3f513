#include "device.h"

#include <string.h>

#include "arithmetic.h"
#include "checkpoint.h"
#include "settings_message.h"
#include "storage.h"
#include "wire.h"

#define SAVE_INTERVAL_MS HT_HOUR_MS // the most time that a reset can take from the caps' windows
#define RADIO_RETRY_MS 3000
#define MAX_UPLINK_MS 1975 // at SF12, with 15 bytes of MAC answers beside the payload

// The guard's time moves only with its inputs, which are just those that the simulator gives it.
static int64_t now_ms(const ht_device *device) {
    uint32_t clock_ms = device->board->clock_ms(device->board->context);
    return device->guard.now_ms + max(ht_elapsed_ms(clock_ms, device->guard.clock_ms), 0);
}

static bool save_checkpoint(ht_device *device, bool with_cue) {
    device->next_save_ms = device->guard.now_ms + SAVE_INTERVAL_MS;
    uint32_t cues = device->outbox.cues + with_cue;
    return ht_checkpoint_save(device->board, &device->guard, &device->outbox, cues);
}

static uint32_t handle_input(ht_device *device, ht_input *given) {
    const ht_board *board = device->board;
    ht_guard *guard = &device->guard;
    given->clock_ms = board->clock_ms(board->context);
    uint32_t event_bits = ht_guard_handle(guard, &device->paddock.fence, given);
    // A burst that a reset could forget must not sound.
    if (event_bits & (HT_CUE | HT_SHAM) && !save_checkpoint(device, event_bits & HT_CUE)) {
        event_bits &= ~(HT_CUE | HT_SHAM);
        guard->episode_bursts--; // the cow can neither respond to it nor ignore it
        guard->trial.score_at_ms = 0;
    }
    if (event_bits & HT_CUE) {
        board->sound(board->context);
    }
    ht_outbox_note(&device->outbox, event_bits, guard->now_ms, guard->settings.trial_log);
    if (event_bits & (HT_EPISODE_ENDED | HT_REPORTED_AT_ONCE) ||
        guard->now_ms >= device->next_save_ms) {
        save_checkpoint(device, false);
    }
    return event_bits;
}

// The next poll reports the cow's motion again.
static void restart_controller(ht_device *device) {
    memset(&device->guard.state, 0, sizeof device->guard.state);
    device->motion = HT_UNKNOWN;
}

static void set_settings(ht_device *device, const ht_settings *settings) {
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
static bool save_message(ht_device *device, ht_record record, const ht_assembler *assembler) {
    size_t length = HT_BODY_OFFSET + ht_assembler_body_length(assembler);
    return ht_storage_save(device->board, record, assembler->bytes, length);
}

static bool load_message(ht_device *device, ht_record record, ht_assembler *assembler) {
    size_t length =
        ht_storage_load(device->board, record, assembler->bytes, sizeof assembler->bytes);
    return length == HT_BODY_OFFSET + ht_assembler_body_length(assembler);
}

static void apply_fence(ht_device *device, bool is_new) {
    ht_assembler *assembler = &device->fence_parts;
    const uint8_t *body = assembler->bytes + HT_BODY_OFFSET;
    size_t length = ht_assembler_body_length(assembler);
    if (ht_fence_message_is_valid(body, length) &&
        (!is_new || save_message(device, HT_FENCE_RECORD, assembler))) {
        ht_assembler_accept(assembler);
        ht_projection before = device->paddock.projection;
        ht_fence_message_decode(&device->paddock, body, length);
        // A track kept from another origin would show the shift as a step by the cow.
        if (memcmp(&before, &device->paddock.projection, sizeof before) != 0) {
            restart_controller(device);
        }
        device->outbox.report_due = true;
        if (is_new) {
            handle_input(device, &(ht_input){.kind = HT_NEW_FENCE});
        }
    }
}

static void apply_settings(ht_device *device, bool is_new) {
    ht_assembler *assembler = &device->settings_parts;
    ht_settings settings = *device->built_in;
    if (ht_settings_decode(&settings, assembler->bytes + HT_BODY_OFFSET,
                           ht_assembler_body_length(assembler)) &&
        (!is_new || save_message(device, HT_SETTINGS_RECORD, assembler))) {
        ht_assembler_accept(assembler);
        set_settings(device, &settings);
        device->outbox.report_due = true;
    }
}

static void poll_downlinks(ht_device *device) {
    ht_downlink downlink;
    while (device->board->radio_receive(device->board->context, &downlink)) {
        if (downlink.port == HT_FENCE_PORT && ht_assembler_add(&device->fence_parts, downlink.port,
                                                               downlink.bytes, downlink.length)) {
            apply_fence(device, true);
        } else if (downlink.port == HT_SETTINGS_PORT &&
                   ht_assembler_add(&device->settings_parts, downlink.port, downlink.bytes,
                                    downlink.length)) {
            apply_settings(device, true);
        }
    }
}

static void poll_gps(ht_device *device) {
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
    device->fix_is_stale = handle_input(device, &given) & HT_REJECTED || given.kind != HT_FIX;
    if (!device->fix_is_stale) {
        device->has_fix = true;
        device->lat_e7 = fix.lat_e7;
        device->lon_e7 = fix.lon_e7;
        device->in_zone = given.distance_cm <= device->guard.settings.warning_cm;
    }
    device->planned_fix_ms = -1;
}

static void poll_accelerometer(ht_device *device) {
    if (device->guard.settings.accelerometer) {
        uint8_t motion = device->board->accelerometer_motion(device->board->context);
        if (motion != device->motion) {
            device->motion = motion;
            handle_input(device, &(ht_input){.kind = HT_MOTION, .motion = motion});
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

static uint8_t get_state(const ht_device *device) {
    if (device->paddock.fence_id == 0) {
        return HT_STATE_NO_FENCE;
    }
    if (device->guard.place == HT_INSIDE) {
        return device->in_zone ? HT_STATE_WARNING : HT_STATE_INSIDE;
    }
    return device->guard.place == HT_ESCAPED ? HT_STATE_ESCAPED : HT_STATE_UNPLACED;
}

static ht_report make_status_report(const ht_device *device) {
    int flags = (ht_assembler_is_current(&device->fence_parts) ? HT_FLAG_FENCE_ACK : 0) |
                (device->settings_parts.revision & 1 ? HT_FLAG_SETTINGS_ODD : 0) |
                (device->has_fix && device->fix_is_stale ? HT_FLAG_STALE_FIX : 0);
    return (ht_report){.lat_e7 = device->lat_e7,
                       .lon_e7 = device->lon_e7,
                       .has_fix = device->has_fix,
                       .battery_percent = device->board->battery_percent(device->board->context),
                       .state = get_state(device),
                       .flags = (uint8_t)flags,
                       .fence_id = device->paddock.fence_id};
}

static bool is_scoring(const ht_device *device) { return device->guard.trial.score_at_ms != 0; }

// Return whether an event went out.
static bool send_uplink(ht_device *device, int64_t time_ms) {
    const ht_board *board = device->board;
    ht_report status = make_status_report(device);
    ht_uplink uplink = ht_outbox_next(&device->outbox, &status, time_ms, is_scoring(device));
    ht_transmission transmission = board->radio_send(board->context, &uplink);
    if (transmission.delivered) {
        ht_outbox_sent(&device->outbox, uplink.port);
    }
    int64_t busy_ms = transmission.airtime_ms * (1 + (int64_t)board->silence_ratio);
    device->outbox.free_ms =
        now_ms(device) + max(busy_ms, transmission.delivered ? 0 : RADIO_RETRY_MS);
    return transmission.delivered && status.event != HT_EVENT_ROUTINE;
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
    ht_checkpoint_load(board, &device->guard, &device->outbox);
    device->next_save_ms = device->guard.now_ms + SAVE_INTERVAL_MS;
    set_settings(device, built_in);
    if (load_message(device, HT_SETTINGS_RECORD, &device->settings_parts)) {
        apply_settings(device, false);
    }
    if (load_message(device, HT_FENCE_RECORD, &device->fence_parts)) {
        apply_fence(device, false);
    }
    // It may have been sending when it was reset.
    device->outbox.free_ms = device->guard.now_ms + MAX_UPLINK_MS * (int64_t)board->silence_ratio;
    device->outbox.report_due = true;
    return true;
}

uint32_t ht_device_poll(ht_device *device) {
    const ht_guard *guard = &device->guard;
    poll_downlinks(device);
    poll_gps(device);
    poll_accelerometer(device);
    if (now_ms(device) >= guard->next_report_ms) {
        handle_input(device, &(ht_input){.kind = HT_TIMER});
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
    if (time_ms >= ht_outbox_due_ms(&device->outbox, is_scoring(device)) &&
        send_uplink(device, time_ms)) {
        save_checkpoint(device, false);
    }
    int64_t due_ms = min(ht_outbox_due_ms(&device->outbox, is_scoring(device)),
                         min(guard->next_report_ms, device->next_health_ms));
    return (uint32_t)max(due_ms - now_ms(device), 0);
}
