#include "device.h"

#include <string.h>

#include "arithmetic.h"
#include "checkpoint.h"
#include "settings_message.h"
#include "storage.h"
#include "wire.h"

#define MIN_SAVE_INTERVAL_MS 10000
#define MAX_SAVE_INTERVAL_MS HT_HOUR_MS
#define SAVE_RETRY_MS (10 * HT_MINUTE_MS)
#define FIX_TIMEOUT_MS (30 * HT_MINUTE_MS)   // far beyond a cold start
#define GAUGE_INTERVAL_MS (5 * HT_MINUTE_MS) // as in the simulator
#define RADIO_RETRY_MS 3000
#define MAX_UPLINK_MS 1975 // at SF12, with 15 bytes of MAC answers beside the payload

// The guard's time moves only with its inputs, which are just those that the simulator gives it.
static int64_t now_ms(ht_device *device) {
    return ht_clock_update(&device->clock, device->board->clock_ms(device->board->context));
}

// Return whether a burst may still count toward a cap, or a silence has still to end.
static bool is_counting(const ht_guard *guard, int64_t now_ms) {
    int64_t counted_to_ms = guard->burst_counts.counted_to_ms; // 0 if it has never been asked
    return now_ms < guard->silent_until_ms ||
           (counted_to_ms > 0 && now_ms < counted_to_ms + HT_HOUR_SLOTS * HT_HOUR_MS);
}

// A reset loses the time since the last save. While a cap or a cool-down may be waiting for time to
// pass, saves therefore come often at first: two thirds of any run counts, for few writes.
static void schedule_save(ht_device *device) {
    int64_t time_ms = device->clock.now_ms, interval_ms = MAX_SAVE_INTERVAL_MS;
    if (is_counting(&device->guard, time_ms)) {
        interval_ms = clamp((time_ms - device->started_ms) / 2, MIN_SAVE_INTERVAL_MS, interval_ms);
    }
    device->next_save_ms =
        time_ms + (device->failed_records ? min(interval_ms, SAVE_RETRY_MS) : interval_ms);
}

static bool note_write(ht_device *device, ht_record record, bool has_worked) {
    unsigned others = device->failed_records & ~(1u << record);
    device->failed_records = (uint8_t)(others | (unsigned)!has_worked << record);
    return has_worked;
}

static bool save_checkpoint(ht_device *device, bool with_cue) {
    note_write(device, HT_CHECKPOINT_RECORD, true); // as it will be, if this copy is ever read
    bool has_worked = ht_checkpoint_save(device, device->outbox.cues + with_cue);
    note_write(device, HT_CHECKPOINT_RECORD, has_worked);
    device->has_tried_storage = true;
    schedule_save(device);
    return has_worked;
}

// These saves also find a fault before a burst needs the storage, and find its end.
static void poll_storage(ht_device *device) {
    if (now_ms(device) >= device->next_save_ms) {
        for (ht_record record = HT_FENCE_RECORD; record <= HT_SETTINGS_RECORD; record++) {
            if (device->failed_records >> record & 1) {
                note_write(device, record, ht_storage_rewrite(device->board, record));
            }
        }
        save_checkpoint(device, false);
    }
}

// Take back the burst that the last input earned, since it will not sound.
static void undo_burst(ht_guard *guard) {
    guard->burst_counts.by_minute[guard->now_ms / HT_MINUTE_MS % HT_MINUTE_SLOTS]--;
    guard->burst_counts.by_hour[guard->now_ms / HT_HOUR_MS % HT_HOUR_SLOTS]--;
    guard->episode_bursts--; // the cow can neither respond to it nor ignore it
    guard->trial.score_at_ms = 0;
}

// Return the charge in percent. A reading for a report serves the controller too.
static uint8_t read_gauge(ht_device *device) {
    uint8_t charge_percent = device->board->battery_percent(device->board->context);
    device->discharge_percent = (uint8_t)max(100 - charge_percent, 0);
    device->next_gauge_ms = device->clock.now_ms + GAUGE_INTERVAL_MS;
    return charge_percent;
}

static uint32_t handle_input(ht_device *device, ht_input *given) {
    const ht_board *board = device->board;
    ht_guard *guard = &device->guard;
    given->clock_ms = (uint32_t)now_ms(device);
    if (guard->settings.kind == HT_PREDICTIVE && device->clock.now_ms >= device->next_gauge_ms) {
        read_gauge(device);
    }
    given->discharge_percent = device->discharge_percent;
    given->has_panel = board->has_panel;
    uint32_t event_bits = ht_guard_handle(guard, &device->paddock.fence, given);
    // A burst that a reset could forget must not sound.
    if (event_bits & (HT_CUE | HT_SHAM) && !save_checkpoint(device, event_bits & HT_CUE)) {
        event_bits &= ~(HT_CUE | HT_SHAM);
        undo_burst(guard);
    }
    if (event_bits & HT_CUE) {
        board->sound(board->context);
    }
    ht_outbox_note(&device->outbox, event_bits, guard->now_ms, guard->settings.trial_log);
    if (event_bits & (HT_EPISODE_ENDED | HT_REPORTED_AT_ONCE)) {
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
    ht_guard_cancel_episode(guard, time_ms); // a controller with no past would end it as turned
    guard->settings = *settings;
    restart_controller(device);
    device->outbox.in_episode = false;
    guard->next_fix_ms = time_ms;
    guard->next_report_ms = min(guard->next_report_ms, time_ms + settings->report_interval_ms);
    device->next_health_ms =
        settings->health_interval_ms ? time_ms + settings->health_interval_ms : HT_NEVER_MS;
    device->board->accelerometer_power(device->board->context, settings->accelerometer);
}

// Store a message before it takes effect, so that what is acknowledged outlasts a reset.
static bool save_message(ht_device *device, ht_record record, ht_assembler *assembler) {
    size_t length = HT_BODY_OFFSET + ht_assembler_body_length(assembler);
    bool has_worked = ht_storage_save(device->board, record, assembler->bytes, length);
    if (note_write(device, record, has_worked)) {
        ht_assembler_accept(assembler);
    }
    save_checkpoint(device, false); // which holds the revisions taken, and any fault
    return has_worked;
}

static bool load_message(ht_device *device, ht_record record, ht_assembler *assembler) {
    size_t length =
        ht_storage_load(device->board, record, assembler->bytes, sizeof assembler->bytes);
    return length == HT_BODY_OFFSET + ht_assembler_body_length(assembler);
}

// With no message in force, the sender must be able to send any again.
static void forget_if_lost(ht_assembler *assembler) {
    if (!assembler->has_arriving) {
        assembler->revisions = (ht_revisions){0};
    }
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

static void advise_receiver(ht_device *device) {
    const ht_board *board = device->board;
    device->allows_stale_ephemeris = device->guard.state.allow_stale_ephemeris;
    if (board->allow_stale_ephemeris) {
        board->allow_stale_ephemeris(board->context, device->allows_stale_ephemeris);
    }
}

// A receiver that never answers would leave the tag silent, with its last position shown as fresh.
static void plan_fix(ht_device *device) {
    int64_t time_ms = now_ms(device), next_fix_ms = device->guard.next_fix_ms;
    bool is_planned = next_fix_ms == device->planned_fix_ms;
    if (!is_planned || time_ms >= device->fix_overdue_ms) {
        device->fix_is_stale |= is_planned;
        device->planned_fix_ms = next_fix_ms;
        device->fix_overdue_ms = max(next_fix_ms, time_ms) + FIX_TIMEOUT_MS;
        device->board->gps_plan(device->board->context, (uint32_t)max(next_fix_ms - time_ms, 0));
    }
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

static ht_report make_status_report(ht_device *device) {
    int flags = (ht_assembler_is_current(&device->fence_parts) ? HT_FLAG_FENCE_ACK : 0) |
                (device->settings_parts.revisions.taken[0] & 1 ? HT_FLAG_SETTINGS_ODD : 0) |
                (device->has_fix && device->fix_is_stale ? HT_FLAG_STALE_FIX : 0);
    return (ht_report){.lat_e7 = device->lat_e7,
                       .lon_e7 = device->lon_e7,
                       .has_fix = device->has_fix,
                       .battery_percent = read_gauge(device),
                       .state = get_state(device),
                       .flags = (uint8_t)flags,
                       .fence_id = device->paddock.fence_id,
                       .storage_fault = device->failed_records != 0};
}

// Only a routine report can say so, and one with an event may have taken its turn.
static void report_any_change_of_fault(ht_device *device) {
    device->outbox.report_due |= device->has_reported_fault != (device->failed_records != 0);
}

static bool is_scoring(const ht_device *device) { return device->guard.trial.score_at_ms != 0; }

// Return whether an event went out.
static bool send_uplink(ht_device *device, int64_t time_ms) {
    const ht_board *board = device->board;
    if (!device->has_tried_storage) { // or each reset would report a recovery
        save_checkpoint(device, false);
    }
    ht_report status = make_status_report(device);
    ht_uplink uplink = ht_outbox_next(&device->outbox, &status, time_ms, is_scoring(device));
    ht_transmission transmission = board->radio_send(board->context, &uplink);
    if (transmission.delivered) {
        ht_outbox_sent(&device->outbox, uplink.port);
        if (uplink.port == HT_REPORT_PORT && status.event == HT_EVENT_ROUTINE) {
            device->has_reported_fault = status.storage_fault;
        }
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
    ht_guard_init(&device->guard, built_in, 0, board->seed);
    ht_checkpoint_load(device);
    device->started_ms = device->guard.now_ms;
    device->guard.clock_ms = (uint32_t)device->started_ms;
    device->clock =
        (ht_clock){.now_ms = device->started_ms, .reading_ms = board->clock_ms(board->context)};
    schedule_save(device);
    set_settings(device, built_in);
    if (load_message(device, HT_SETTINGS_RECORD, &device->settings_parts)) {
        apply_settings(device, false);
    }
    if (load_message(device, HT_FENCE_RECORD, &device->fence_parts)) {
        apply_fence(device, false);
    }
    forget_if_lost(&device->settings_parts);
    forget_if_lost(&device->fence_parts);
    advise_receiver(device); // which may have kept its power, and advice from before the reset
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
    if (guard->state.allow_stale_ephemeris != device->allows_stale_ephemeris) {
        advise_receiver(device);
    }
    plan_fix(device); // before the radio, which may take seconds
    poll_storage(device);
    report_any_change_of_fault(device);
    int64_t time_ms = now_ms(device);
    if (time_ms >= ht_outbox_due_ms(&device->outbox, is_scoring(device)) &&
        send_uplink(device, time_ms)) {
        save_checkpoint(device, false);
    }
    report_any_change_of_fault(device);
    time_ms = now_ms(device);
    device->clock.wake_ms =
        min(min(ht_outbox_due_ms(&device->outbox, is_scoring(device)), device->next_save_ms),
            min(guard->next_report_ms, device->next_health_ms));
    return (uint32_t)max(device->clock.wake_ms - time_ms, 0);
}
