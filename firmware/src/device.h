// The tag's main loop. A board's main() needs only this:
//
//     static const ht_settings built_in = HT_BUILT_IN_SETTINGS;
//     static ht_device device;
//     if (ht_device_start(&device, &board, &built_in)) {
//         for (;;) sleep_until_interrupt_or(ht_device_poll(&device));
//     }
#ifndef HT_DEVICE_H
#define HT_DEVICE_H

#include <stdbool.h>
#include <stdint.h>

#include "board.h"
#include "clock.h"
#include "fence_message.h"
#include "fragments.h"
#include "guard.h"
#include "outbox.h"

typedef struct {
    const ht_board *board;
    const ht_settings *built_in;
    ht_clock clock;
    ht_guard guard;
    ht_paddock paddock;
    ht_outbox outbox;
    ht_assembler fence_parts, settings_parts;
    int64_t planned_fix_ms; // as the receiver was last told, or -1
    int64_t fix_overdue_ms, next_health_ms, next_save_ms, next_gauge_ms;
    int64_t started_ms;
    int32_t lat_e7, lon_e7; // the last good fix
    bool has_fix, fix_is_stale, in_zone;
    bool allows_stale_ephemeris; // as the receiver was last told
    uint8_t motion, discharge_percent, health_sequence;
    uint8_t failed_records; // a bit for each ht_record whose last write failed
    bool has_tried_storage, has_reported_fault;
} ht_device;

// Load the stored fence, settings and checkpoint. The other two arguments must outlive the device.
// Return false if the built-in settings are out of range or past a welfare ceiling.
bool ht_device_start(ht_device *device, const ht_board *board, const ht_settings *built_in);

// Do all that is due. Call it again within the milliseconds returned, and whenever a fix, a
// downlink or a change of motion comes, also if it came during this call. More calls do no harm.
uint32_t ht_device_poll(ht_device *device);

#endif
