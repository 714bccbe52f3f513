#include "fake_board.h"

#include <string.h>

#include "harness.h"

#define ERASED 0xFF

static void log_call(void *context, const char *what, unsigned long number) {
    fake_board *fake = context;
    if (fake->log) {
        fprintf(fake->log, "%s %lu\n", what, number);
    }
}

void log_uplink(FILE *log, const ht_uplink *uplink) {
    fprintf(log, "uplink %d ", uplink->port);
    for (int at = 0; at < HT_UPLINK_BYTES; at++) {
        fprintf(log, "%02x", uplink->bytes[at]);
    }
    fputc('\n', log);
}

static uint32_t clock_ms(void *context) { return ((fake_board *)context)->clock_ms; }

static void gps_plan(void *context, uint32_t wait_ms) { log_call(context, "plan", wait_ms); }

static bool gps_read(void *context, ht_fix *fix) {
    fake_board *fake = context;
    bool had_fix = fake->has_fix;
    *fix = fake->fix;
    fake->has_fix = false;
    return had_fix;
}

static void allow_stale_ephemeris(void *context, bool is_allowed) {
    ((fake_board *)context)->allows_stale_ephemeris = is_allowed;
    log_call(context, "stale", is_allowed);
}

static void accelerometer_power(void *context, bool on) { log_call(context, "accelerometer", on); }

static uint8_t accelerometer_motion(void *context) { return ((fake_board *)context)->motion; }

static void health_read(void *context, ht_health *health) {
    (void)context;
    health->activity_mg = 120;
    health->mean_temperature_centi_c = 3850;
}

static uint8_t battery_percent(void *context) {
    fake_board *fake = context;
    log_call(context, "gauge", fake->battery_percent);
    return fake->battery_percent;
}

static ht_transmission radio_send(void *context, const ht_uplink *uplink) {
    fake_board *fake = context;
    if (fake->log) {
        log_uplink(fake->log, uplink);
    }
    return fake->radio;
}

static bool radio_receive(void *context, ht_downlink *downlink) {
    fake_board *fake = context;
    bool had_downlink = fake->has_downlink;
    *downlink = fake->downlink;
    fake->has_downlink = false;
    return had_downlink;
}

static void sound(void *context) { log_call(context, "sound", ++((fake_board *)context)->sounds); }

static uint8_t *flash_at(fake_board *fake, int slot, size_t offset, size_t length) {
    require(slot >= 0 && slot < HT_SLOTS && offset + length <= HT_SLOT_BYTES, "outside its slot");
    return &fake->flash[slot][offset];
}

static void program_byte(fake_board *fake, uint8_t *byte, uint8_t value) {
    if (fake->bytes_of_power >= 0 && fake->bytes_of_power-- == 0) {
        *byte = (uint8_t)((*byte & 0x5A) | (value & 0xA5)); // half changed
        longjmp(fake->power_failure, 1);
    }
    long slot = (byte - (uint8_t *)fake->flash) / HT_SLOT_BYTES;
    *byte = fake->worn_slots >> slot & 1 ? *byte : value;
}

static void storage_erase(void *context, int slot) {
    uint8_t *address = flash_at(context, slot, 0, HT_SLOT_BYTES);
    log_call(context, "erase", (unsigned long)slot);
    for (int at = HT_SLOT_BYTES - 1; at >= 0; at--) { // the header lasts longest: the worst case
        program_byte(context, &address[at], ERASED);
    }
}

static void storage_write(void *context, int slot, size_t offset, const uint8_t *bytes,
                          size_t length) {
    uint8_t *address = flash_at(context, slot, offset, length);
    for (size_t at = 0; at < length; at++) {
        program_byte(context, &address[at], address[at] & bytes[at]); // flash can only clear bits
    }
}

static void storage_read(void *context, int slot, size_t offset, uint8_t *bytes, size_t length) {
    memcpy(bytes, flash_at(context, slot, offset, length), length);
}

void fake_board_init(fake_board *fake, FILE *log) {
    *fake =
        (fake_board){.log = log, .battery_percent = 87, .radio = {true, 371}, .bytes_of_power = -1};
    memset(fake->flash, ERASED, sizeof fake->flash);
    fake->board = (ht_board){.context = fake,
                             .seed = 1,
                             .clock_ms = clock_ms,
                             .gps_plan = gps_plan,
                             .gps_read = gps_read,
                             .accelerometer_power = accelerometer_power,
                             .accelerometer_motion = accelerometer_motion,
                             .health_read = health_read,
                             .battery_percent = battery_percent,
                             .radio_send = radio_send,
                             .radio_receive = radio_receive,
                             .sound = sound,
                             .storage_erase = storage_erase,
                             .storage_write = storage_write,
                             .storage_read = storage_read,
                             .allow_stale_ephemeris = allow_stale_ephemeris};
}
