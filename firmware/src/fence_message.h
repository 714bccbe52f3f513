// A fence as a tag receives it, with the projection that turns its fixes into centimetres.
#ifndef HT_FENCE_MESSAGE_H
#define HT_FENCE_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "geometry.h"

typedef struct {
    int32_t lat_e7, lon_e7;
    uint16_t east_scale, north_scale; // cm in 1e-7 degrees, times 2**15
} ht_projection;

// All zero is no fence.
typedef struct {
    uint8_t fence_id;
    ht_projection projection;
    ht_fence fence;
} ht_paddock;

// Return whether a body is a fence that a tag can hold, or clears the fence.
bool ht_fence_message_is_valid(const uint8_t *body, size_t length);

// Replace a paddock with the one in a valid body. There is no RAM for two.
void ht_fence_message_decode(ht_paddock *paddock, const uint8_t *body, size_t length);

bool ht_is_on_earth(int32_t lat_e7, int32_t lon_e7);

// The position must be on the Earth. The point is in range.
ht_point ht_project(const ht_projection *projection, int32_t lat_e7, int32_t lon_e7);

#endif
