// A board in memory. It writes what the tag does to `log`, a line each, and can lose power.
#ifndef HT_FAKE_BOARD_H
#define HT_FAKE_BOARD_H

#include <setjmp.h>
#include <stdio.h>

#include "board.h"

typedef struct {
    ht_board board;
    FILE *log; // or NULL
    uint32_t clock_ms;
    bool has_fix, has_downlink;
    ht_fix fix;
    ht_downlink downlink;
    uint8_t motion, battery_percent;
    bool allows_stale_ephemeris;
    ht_transmission radio; // what each send gives
    uint32_t sounds;

    uint8_t flash[HT_SLOTS][HT_SLOT_BYTES];
    unsigned worn_slots; // a bit for each in which writes change nothing
    long bytes_of_power; // power fails at this many more bytes of flash; never if negative
    jmp_buf power_failure;
} fake_board;

// Start with erased flash, and a radio that delivers.
void fake_board_init(fake_board *fake, FILE *log);

void log_uplink(FILE *log, const ht_uplink *uplink);

#endif
