#include "geometry.h"

#include "arithmetic.h"

#define UNIT_BITS 30 // an edge's unit vector is stored times 2**UNIT_BITS
#define HALF_UNIT (INT64_C(1) << (UNIT_BITS - 1))

// Set an edge's unit vector and length, rounded, from a root of 31 bits.
static void compute_unit_vector(ht_edge *edge) {
    int64_t dx_cm = edge->dx_cm, dy_cm = edge->dy_cm;
    int64_t squared = dx_cm * dx_cm + dy_cm * dy_cm;
    int shift = (62 - bit_length(squared)) / 2;
    int64_t root = isqrt(squared << 2 * shift);
    int64_t scale = INT64_C(1) << (shift + UNIT_BITS);
    edge->unit_x = (int32_t)floor_div(dx_cm * scale + root / 2, root);
    edge->unit_y = (int32_t)floor_div(dy_cm * scale + root / 2, root);
    edge->length_cm = (int32_t)((root + (INT64_C(1) << (shift - 1))) >> shift);
}

bool ht_fence_add_edge(ht_fence *fence, ht_point from, ht_point to) {
    bool has_length = from.x_cm != to.x_cm || from.y_cm != to.y_cm;
    if (fence->edge_count >= HT_MAX_CORNERS || !has_length || !ht_is_in_range(from) ||
        !ht_is_in_range(to)) {
        return false;
    }
    ht_edge *edge = &fence->edges[fence->edge_count++];
    edge->x_cm = from.x_cm;
    edge->y_cm = from.y_cm;
    edge->dx_cm = to.x_cm - from.x_cm;
    edge->dy_cm = to.y_cm - from.y_cm;
    compute_unit_vector(edge);
    return true;
}

bool ht_is_in_range(ht_point point) {
    return -HT_MAX_RANGE_CM <= point.x_cm && point.x_cm <= HT_MAX_RANGE_CM &&
           -HT_MAX_RANGE_CM <= point.y_cm && point.y_cm <= HT_MAX_RANGE_CM;
}

// Return how far a point is to the right of an edge's line.
static int64_t cross_track_cm(const ht_edge *edge, int32_t x_cm, int32_t y_cm) {
    int64_t east_cm = x_cm - edge->x_cm, north_cm = y_cm - edge->y_cm;
    return floor_shift(east_cm * edge->unit_y - north_cm * edge->unit_x + HALF_UNIT, UNIT_BITS);
}

// Return how far a point is beyond either end of an edge, along its line.
static int64_t overshoot_cm(const ht_edge *edge, int32_t x_cm, int32_t y_cm) {
    int64_t east_cm = x_cm - edge->x_cm, north_cm = y_cm - edge->y_cm;
    int64_t scaled = east_cm * edge->unit_x + north_cm * edge->unit_y;
    int64_t along_cm = floor_shift(scaled + HALF_UNIT, UNIT_BITS);
    return max(0, max(-along_cm, along_cm - edge->length_cm));
}

static int64_t squared_distance_cm2(const ht_edge *edge, int32_t x_cm, int32_t y_cm) {
    int64_t beyond_cm = overshoot_cm(edge, x_cm, y_cm),
            offset_cm = cross_track_cm(edge, x_cm, y_cm);
    return beyond_cm * beyond_cm + offset_cm * offset_cm;
}

// A point on the line counts as nudged east by a hair and north by far less. Every tie then breaks
// the same way, so a path through a corner crosses just one of its two edges.
static bool is_left(int32_t line_x, int32_t line_y, int32_t x, int32_t y) {
    int64_t cross = (int64_t)line_x * y - (int64_t)line_y * x;
    if (cross != 0) {
        return cross > 0;
    }
    return line_y < 0 || (line_y == 0 && line_x > 0);
}

// Return whether an edge crosses the path to a point from due east, out of range. Exact.
static bool crosses(const ht_edge *edge, int32_t x_cm, int32_t y_cm) {
    int32_t from_x = HT_MAX_RANGE_CM + 1 - edge->x_cm, to_x = x_cm - edge->x_cm,
            y = y_cm - edge->y_cm;
    int32_t dx = edge->dx_cm, dy = edge->dy_cm;
    if (is_left(dx, dy, from_x, y) == is_left(dx, dy, to_x, y)) {
        return false;
    }
    int32_t path_x = to_x - from_x;
    return is_left(path_x, 0, from_x, y) != is_left(path_x, 0, from_x - dx, y - dy);
}

int32_t ht_signed_distance_cm(const ht_fence *fence, int32_t x_cm, int32_t y_cm) {
    if (fence->edge_count == 0) {
        return HT_NO_FENCE_CM;
    }
    int64_t nearest_cm2 = INT64_MAX;
    bool inside = false;
    for (int32_t number = 0; number < fence->edge_count; number++) {
        const ht_edge *edge = &fence->edges[number];
        nearest_cm2 = min(nearest_cm2, squared_distance_cm2(edge, x_cm, y_cm));
        inside = inside != crosses(edge, x_cm, y_cm);
    }
    int32_t root_cm = (int32_t)isqrt(nearest_cm2);
    return inside ? root_cm : -root_cm;
}
