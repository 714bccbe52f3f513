// Signed distance to a fence, in whole centimetres.
//
// Coordinates are within HT_MAX_RANGE_CM of the origin, so that every product here fits an int64.
#ifndef HT_GEOMETRY_H
#define HT_GEOMETRY_H

#include <stdbool.h>
#include <stdint.h>

#define HT_MAX_CORNERS 64                  // of all rings together
#define HT_MAX_RANGE_CM (INT32_C(1) << 27) // 1,342 km
#define HT_NO_FENCE_CM INT32_MAX           // with no fence, everywhere is this far inside

typedef struct {
    int32_t x_cm, y_cm;
} ht_point;

typedef struct {
    int32_t x_cm, y_cm;
    int32_t dx_cm, dy_cm;
    int32_t unit_x, unit_y; // times 2**30
    int32_t length_cm;
} ht_edge;

// The edges of the boundary and of its holes, in any order. All zero is no fence.
typedef struct {
    int32_t edge_count;
    ht_edge edges[HT_MAX_CORNERS];
} ht_fence;

// Return false, and add nothing, if the fence is full or the edge has no length or is out of range.
bool ht_fence_add_edge(ht_fence *fence, ht_point from, ht_point to);

bool ht_is_in_range(ht_point point);

// Return the distance from a point in range to the nearest edge: negative outside the fence.
int32_t ht_signed_distance_cm(const ht_fence *fence, int32_t x_cm, int32_t y_cm);

#endif
