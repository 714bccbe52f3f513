// The whole tag on a fake board, driven by lines of text: a command, and then whole numbers.
//
// It answers each with what the tag did, and then a line "done WAIT_MS", or "dead 0".
#include <string.h>

#include "device.h"
#include "fake_board.h"
#include "harness.h"

#define MAX_NUMBERS (HT_SLOTS * HT_SLOT_BYTES)

static fake_board fake;
static ht_device device;
static ht_settings built_in;
static bool is_on;
static char line[5 * MAX_NUMBERS];
static long long numbers[MAX_NUMBERS];

static bool is(const char *command) { return strcmp(line, command) == 0; }

// Leave only the command in `line`. Return how many numbers followed it.
static size_t parse(void) {
    size_t count = 0;
    strtok(line, " \n");
    for (char *word; count < MAX_NUMBERS && (word = strtok(NULL, " \n"));) {
        numbers[count++] = strtoll(word, NULL, 10);
    }
    return count;
}

static void copy_bytes(uint8_t *bytes, const long long *from, size_t count) {
    for (size_t at = 0; at < count; at++) {
        bytes[at] = (uint8_t)from[at];
    }
}

static ht_uplink encode(size_t count) {
    const long long *n = numbers;
    if (is("report")) {
        return ht_encode_report(&(ht_report){(int32_t)n[0], (int32_t)n[1], n[2], (uint8_t)n[3],
                                             (uint8_t)n[4], (uint8_t)n[5], (uint8_t)n[6],
                                             (uint8_t)n[7], (uint8_t)n[8], (uint8_t)n[9], n[10]});
    }
    if (is("health")) {
        ht_health health = {(uint16_t)n[2], (uint16_t)n[3], (int16_t)n[4], (int16_t)n[5]};
        return ht_encode_health((uint8_t)n[0], (uint16_t)n[1], &health);
    }
    require(is("trial_log"), "no such command");
    ht_burst bursts[HT_BURSTS_PER_FRAME];
    for (size_t at = 0; at < (count - 2) / 5; at++) {
        const long long *b = n + 2 + 5 * at;
        bursts[at] = (ht_burst){(uint32_t)b[0], (uint32_t)b[1], (uint8_t)b[2], b[3], b[4]};
    }
    return ht_encode_trial_log((uint8_t)n[0], bursts, (count - 2) / 5, (uint32_t)n[1]);
}

// Return whether the tag is then to be polled.
static bool run_command(size_t count) {
    static uint8_t payload[256];
    const long long *n = numbers;
    if (is("clock")) {
        fake.clock_ms = (uint32_t)n[0];
        return false;
    }
    if (is("battery")) {
        fake.battery_percent = (uint8_t)n[0];
        fake.board.has_panel = n[1];
        return false;
    }
    if (is("no_ephemeris_control")) {
        fake.board.allow_stale_ephemeris = NULL;
        return false;
    }
    if (is("start")) {
        int32_t values[sizeof built_in / sizeof(int32_t)];
        require(count == 1 + sizeof values / sizeof *values, "not one number for each setting");
        for (size_t at = 1; at < count; at++) {
            values[at - 1] = (int32_t)n[at];
        }
        memcpy(&built_in, values, sizeof built_in);
        fake.board.silence_ratio = (uint32_t)n[0];
        is_on = ht_device_start(&device, &fake.board, &built_in);
    } else if (is("fix")) {
        fake.fix = (ht_fix){n[0], (int32_t)n[1], (int32_t)n[2], (int32_t)n[3]};
        fake.has_fix = true;
    } else if (is("motion")) {
        fake.motion = (uint8_t)n[0];
    } else if (is("downlink")) {
        uint8_t *bytes = payload + sizeof payload - (count - 1); // so that an overrun is caught
        copy_bytes(bytes, n + 1, count - 1);
        fake.downlink = (ht_downlink){bytes, count - 1, (uint8_t)n[0]};
        fake.has_downlink = true;
    } else if (is("radio")) {
        fake.radio = (ht_transmission){n[0], (uint32_t)n[1]};
    } else if (is("flash_faults")) {
        fake.bytes_of_power = (long)n[0];
        fake.worn_slots = n[1] ? ~0u : 0;
    } else if (is("worn_slots")) {
        fake.worn_slots = (unsigned)n[0];
    } else if (is("flash")) {
        copy_bytes((uint8_t *)fake.flash, n, count);
        fputs("flash 0 ", fake.log);
        for (size_t at = 0; at < sizeof fake.flash; at++) {
            fprintf(fake.log, "%02x", ((uint8_t *)fake.flash)[at]);
        }
        fputc('\n', fake.log);
        return false;
    } else if (!is("poll")) {
        ht_uplink uplink = encode(count);
        log_uplink(fake.log, &uplink);
        return false;
    }
    return true;
}

static void handle_line(void) {
    if (setjmp(fake.power_failure)) {
        is_on = false;
    } else if (!run_command(parse())) {
        fputs("done -1\n", fake.log);
        return;
    } else if (is_on) {
        fprintf(fake.log, "done %lu\n", (unsigned long)ht_device_poll(&device));
        return;
    }
    fputs("dead 0\n", fake.log);
}

int main(int argc, char **argv) {
    harness files = harness_open(argc, argv);
    fake_board_init(&fake, files.output);
    while (fgets(line, sizeof line, files.input)) {
        handle_line();
        fflush(files.output);
    }
    return harness_close(files);
}
