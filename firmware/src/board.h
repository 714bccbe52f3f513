// All that a port to a board must supply. Each function is handed `context`, and none may call
// back into the tag. Leave as zero the optional members that the board does not need.
#ifndef HT_BOARD_H
#define HT_BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "interface.h"
#include "uplinks.h"

#define HT_SLOTS 6
#define HT_SLOT_BYTES 320

typedef struct {
    bool found; // false if the receiver gave up
    int32_t lat_e7, lon_e7;
    int32_t accuracy_cm;
} ht_fix;

typedef struct {
    const uint8_t *bytes; // good until the board is next called
    size_t length;
    uint8_t port;
} ht_downlink;

typedef struct {
    bool delivered;      // false if the radio was busy, or a MAC answer took the payload's place
    uint32_t airtime_ms; // of whatever went out, rounded up
} ht_transmission;

typedef struct {
    void *context;
    uint32_t seed;          // differs between tags: it decides which episodes are shams
    uint32_t silence_ratio; // silence owed for each unit of time on air: 99 at a duty cycle of 1%

    // Milliseconds from any start. It may wrap, and must run during sleep. A leap does no harm.
    uint32_t (*clock_ms)(void *context);

    // Have one fix ready this long from now, or as soon after as can be, in place of any planned.
    void (*gps_plan)(void *context, uint32_t wait_ms);
    // Return true once for each attempt that has ended.
    bool (*gps_read)(void *context, ht_fix *fix);

    void (*accelerometer_power)(void *context, bool on);
    // HT_RESTING, HT_GRAZING, HT_WALKING, or HT_UNKNOWN.
    uint8_t (*accelerometer_motion)(void *context);
    // Summarise the time since the last call. Leave alone what the board cannot measure.
    void (*health_read)(void *context, ht_health *health);
    // The charge that is left, or over 100 if unknown. `predictive` takes fewer fixes as it falls.
    uint8_t (*battery_percent)(void *context);

    // Send an unconfirmed LoRaWAN uplink.
    ht_transmission (*radio_send)(void *context, const ht_uplink *uplink);
    // Return true once for each downlink that has come.
    bool (*radio_receive)(void *context, ht_downlink *downlink);

    // Sound one burst. Hardware or a timer must end it, even if the program hangs.
    void (*sound)(void *context);

    // Slots must not share an erase page. Writes follow an erase, at rising offsets. Power may fail
    // at any point, and leave anything in that slot.
    void (*storage_erase)(void *context, int slot);
    void (*storage_write)(void *context, int slot, size_t offset, const uint8_t *bytes,
                          size_t length);
    void (*storage_read)(void *context, int slot, size_t offset, uint8_t *bytes, size_t length);

    // Optional. New members go at the end, so that older ports still build.
    bool has_panel; // the cell is recharged, so it pays to save hard until the sun returns
    // While this is allowed, the receiver may skip its refreshes of the orbits, and download them
    // when the fix is due, which may make that 30 s late. When it no longer is, make up for a
    // skipped refresh at once. Called with false at the start, and then before gps_plan on a
    // change.
    void (*allow_stale_ephemeris)(void *context, bool is_allowed);
} ht_board;

#endif
