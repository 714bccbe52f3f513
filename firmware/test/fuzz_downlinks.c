// For libFuzzer: any downlinks, among fixes, waits and power cuts, leave a tag within its ceilings
// and holding the fence that it has stored.
#include <string.h>

#include "device.h"
#include "fake_board.h"
#include "harness.h"
#include "ht_config.h"
#include "settings_message.h"
#include "wire.h"

enum { RAW, WITH_CRC, FIX, MOTION, WAIT, RESET, POWER_CUT, BATTERY, STEPS };

static const ht_settings built_in = HT_BUILT_IN_SETTINGS;
static fake_board fake;
static ht_device device;
static const uint8_t *input, *input_end;
static uint64_t since_sound_ms;

static uint32_t next(int bytes) {
    uint32_t value = 0;
    for (; bytes > 0; bytes--) {
        value = value << 8 | (input < input_end ? *input++ : 0);
    }
    return value;
}

static void poll(void) {
    uint32_t sounds = fake.sounds;
    ht_device_poll(&device);
    if (fake.sounds != sounds) {
        require(since_sound_ms >= 2000 && device.paddock.fence_id, "a burst broke a rule");
        since_sound_ms = 0;
    }
    require(ht_settings_are_allowed(&device.guard.settings), "the settings are out of range");
    require(!device.paddock.fence_id == !device.paddock.fence.edge_count, "half a fence");
    require(fake.allows_stale_ephemeris == device.guard.state.allow_stale_ephemeris,
            "the receiver has old advice");
}

// The bytes end where their block does, so that reading past them is caught.
static void deliver(uint8_t port, const uint8_t *bytes, size_t length) {
    static uint8_t block[512];
    uint8_t *copy = memcpy(block + sizeof block - length, bytes, length);
    fake.downlink = (ht_downlink){copy, length, port};
    fake.has_downlink = true;
    poll();
}

// A fuzzer would never find a CRC, so this gives one to a body of its choosing.
static void deliver_with_crc(void) {
    uint8_t port = next(1) & 1 ? HT_FENCE_PORT : HT_SETTINGS_PORT;
    uint8_t message[HT_REVISION_BYTES + HT_MAX_MESSAGE_BYTES] = {0};
    ht_bit_writer fields = {message, 0};
    ht_write_bits(&fields, next(1), 32);
    uint32_t length = next(2) % (HT_MAX_MESSAGE_BYTES - 5);
    ht_write_bits(&fields, length, 16);
    for (uint32_t at = 0; at < length; at++) {
        ht_write_bits(&fields, next(1), 8);
    }
    fields.bit += length % 2 * 8;
    ht_write_bits(&fields, ht_crc32(ht_crc32(0, &port, 1), message, fields.bit / 8), 32);

    uint8_t fragment[sizeof message + 1] = {0};
    memcpy(fragment, message, HT_REVISION_BYTES);
    memcpy(fragment + HT_REVISION_BYTES + 1, message + HT_REVISION_BYTES,
           fields.bit / 8 - HT_REVISION_BYTES);
    deliver(port, fragment, fields.bit / 8 + 1);
}

static void queue_fix(void) {
    const ht_projection *origin = &device.paddock.projection;
    int bits = next(1) & 1 ? 32 : 16; // anywhere, or near the fence
    uint32_t middle = UINT32_C(1) << (bits - 1);
    uint32_t lat_e7 = (uint32_t)origin->lat_e7 + next(bits / 8) - middle;
    uint32_t lon_e7 = (uint32_t)origin->lon_e7 + next(bits / 8) - middle;
    fake.fix = (ht_fix){true, (int32_t)lat_e7, (int32_t)lon_e7, 4 * (int32_t)next(1)};
    fake.has_fix = true;
}

static void step(void) {
    uint32_t kind = next(1) % STEPS;
    if (kind == RAW) {
        uint8_t port = (uint8_t)next(1), bytes[256];
        size_t length = next(1);
        for (size_t at = 0; at < length; at++) {
            bytes[at] = (uint8_t)next(1);
        }
        deliver(port, bytes, length);
    } else if (kind == WITH_CRC) {
        deliver_with_crc();
    } else if (kind == FIX) {
        queue_fix();
    } else if (kind == MOTION) {
        fake.motion = (uint8_t)next(1);
    } else if (kind == RESET) {
        static ht_paddock before;
        memcpy(&before, &device.paddock, sizeof before);
        ht_device_start(&device, &fake.board, &built_in);
        require(memcmp(&before, &device.paddock, sizeof before) == 0, "a reset changed the fence");
    } else if (kind == POWER_CUT) {
        fake.bytes_of_power = (long)next(2);
    } else if (kind == BATTERY) {
        fake.battery_percent = (uint8_t)next(1);
        fake.board.has_panel = next(1) & 1;
    }
    uint32_t wait_ms = kind == WAIT ? next(3) : kind == FIX ? 100 * next(1) : 0;
    fake.clock_ms += wait_ms;
    since_sound_ms += wait_ms;
    poll();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    input = bytes;
    input_end = bytes + length;
    since_sound_ms = UINT32_MAX;
    fake_board_init(&fake, NULL);
    fake.clock_ms = UINT32_MAX - 10000;
    setjmp(fake.power_failure);
    require(ht_device_start(&device, &fake.board, &built_in), "the built-in settings are refused");
    while (input < input_end) {
        step();
    }
    return 0;
}
