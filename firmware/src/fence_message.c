#include "fence_message.h"

#include <string.h>

#include "arithmetic.h"
#include "wire.h"

#define HEADER_BYTES 14 // the id, the projection and the unit
#define CORNER_BYTES 4
#define SCALE_BITS 15

static ht_projection read_projection(ht_bit_reader *fields) {
    ht_projection projection;
    projection.lat_e7 = ht_read_signed_bits(fields, 32);
    projection.lon_e7 = ht_read_signed_bits(fields, 32);
    projection.east_scale = (uint16_t)ht_read_bits(fields, 16);
    projection.north_scale = (uint16_t)ht_read_bits(fields, 16);
    return projection;
}

// A ring is its count of corners, and then the corners. Numbers wrap round it.
static const uint8_t *corner_at(const uint8_t *ring, size_t number) {
    return ring + 1 + number % ring[0] * CORNER_BYTES;
}

static size_t ring_bytes(const uint8_t *ring) { return 1 + (size_t)ring[0] * CORNER_BYTES; }

static ht_point point_at(const uint8_t *ring, size_t number, int32_t unit_cm) {
    ht_bit_reader fields = {corner_at(ring, number), 0};
    int32_t x_cm = ht_read_signed_bits(&fields, 16) * unit_cm;
    return (ht_point){x_cm, ht_read_signed_bits(&fields, 16) * unit_cm};
}

static bool ring_is_valid(const uint8_t *ring) {
    for (size_t number = 0; number < ring[0]; number++) {
        if (memcmp(corner_at(ring, number), corner_at(ring, number + 1), CORNER_BYTES) == 0) {
            return false;
        }
    }
    return ring[0] >= 3;
}

bool ht_fence_message_is_valid(const uint8_t *body, size_t length) {
    if (length <= HEADER_BYTES || body[0] == 0) {
        return length == 1 && body[0] == 0;
    }
    ht_bit_reader fields = {body, 8};
    ht_projection projection = read_projection(&fields);
    bool has_scale = projection.east_scale && projection.north_scale && ht_read_bits(&fields, 8);
    size_t corners = 0;
    for (size_t at = HEADER_BYTES; at < length; at += ring_bytes(body + at)) {
        if (ring_bytes(body + at) > length - at || !ring_is_valid(body + at)) {
            return false;
        }
        corners += body[at];
    }
    return has_scale && corners <= HT_MAX_CORNERS &&
           ht_is_on_earth(projection.lat_e7, projection.lon_e7);
}

void ht_fence_message_decode(ht_paddock *paddock, const uint8_t *body, size_t length) {
    memset(paddock, 0, sizeof *paddock);
    paddock->fence_id = body[0];
    if (paddock->fence_id == 0) {
        return;
    }
    ht_bit_reader fields = {body, 8};
    paddock->projection = read_projection(&fields);
    int32_t unit_cm = (int32_t)ht_read_bits(&fields, 8);
    for (const uint8_t *ring = body + HEADER_BYTES; ring < body + length;
         ring += ring_bytes(ring)) {
        for (size_t number = 0; number < ring[0]; number++) {
            ht_point from = point_at(ring, number, unit_cm);
            ht_fence_add_edge(&paddock->fence, from, point_at(ring, number + 1, unit_cm));
        }
    }
}

bool ht_is_on_earth(int32_t lat_e7, int32_t lon_e7) {
    return -HT_POLE_E7 <= lat_e7 && lat_e7 <= HT_POLE_E7 && -HT_HALF_TURN_E7 <= lon_e7 &&
           lon_e7 <= HT_HALF_TURN_E7;
}

static int32_t scaled_cm(int64_t offset_e7, uint16_t scale) {
    int64_t cm = floor_shift(offset_e7 * scale + (1 << (SCALE_BITS - 1)), SCALE_BITS);
    return (int32_t)clamp(cm, -HT_MAX_RANGE_CM, HT_MAX_RANGE_CM);
}

ht_point ht_project(const ht_projection *projection, int32_t lat_e7, int32_t lon_e7) {
    int64_t half_e7 = HT_HALF_TURN_E7;
    int64_t east_e7 = (3 * half_e7 + lon_e7 - projection->lon_e7) % (2 * half_e7) - half_e7;
    return (ht_point){scaled_cm(east_e7, projection->east_scale),
                      scaled_cm((int64_t)lat_e7 - projection->lat_e7, projection->north_scale)};
}
