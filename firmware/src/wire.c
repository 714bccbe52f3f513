#include "wire.h"

void ht_write_bits(ht_bit_writer *writer, uint32_t value, int bits) {
    for (; bits > 0; bits--, writer->bit++) {
        uint32_t bit = value >> (bits - 1) & 1;
        writer->bytes[writer->bit / 8] |= (uint8_t)(bit << (7 - writer->bit % 8));
    }
}

uint32_t ht_read_bits(ht_bit_reader *reader, int bits) {
    uint32_t value = 0;
    for (; bits > 0; bits--, reader->bit++) {
        value =
            value << 1 | ((uint32_t)reader->bytes[reader->bit / 8] >> (7 - reader->bit % 8) & 1);
    }
    return value;
}

int32_t ht_read_signed_bits(ht_bit_reader *reader, int bits) {
    int64_t value = ht_read_bits(reader, bits);
    return (int32_t)(value - (value >> (bits - 1) << bits));
}

uint32_t ht_crc32(uint32_t crc, const uint8_t *bytes, size_t length) {
    crc = ~crc;
    for (size_t at = 0; at < length; at++) {
        crc ^= bytes[at];
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? UINT32_C(0xEDB88320) : 0);
        }
    }
    return ~crc;
}
