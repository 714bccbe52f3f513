// Ports, the CRC, and fields of any width packed into bytes, most significant bit first.
#ifndef HT_WIRE_H
#define HT_WIRE_H

#include <stddef.h>
#include <stdint.h>

// A port's tens are the major version, so that it costs none of the 11 bytes.
#define HT_PROTOCOL_VERSION 1
enum {
    HT_REPORT_PORT = 11,
    HT_TRIAL_PORT = 12,
    HT_HEALTH_PORT = 13,
    HT_FENCE_PORT = 15,
    HT_SETTINGS_PORT = 16
};

#define HT_POLE_E7 INT32_C(900000000) // receivers give degrees times 10**7
#define HT_HALF_TURN_E7 INT32_C(1800000000)

// Neither of these checks bounds: the caller knows the length.
typedef struct {
    uint8_t *bytes; // must start as zeros
    size_t bit;
} ht_bit_writer;

typedef struct {
    const uint8_t *bytes;
    size_t bit;
} ht_bit_reader;

// Append the low bits of a value, 32 at most.
void ht_write_bits(ht_bit_writer *writer, uint32_t value, int bits);

uint32_t ht_read_bits(ht_bit_reader *reader, int bits);

int32_t ht_read_signed_bits(ht_bit_reader *reader, int bits);

// Continue zlib's CRC-32, which starts from 0.
uint32_t ht_crc32(uint32_t crc, const uint8_t *bytes, size_t length);

#endif
