// Python's integer arithmetic, where C's differs or is left to the compiler.
//
// numba computes in 64 bits, whatever the width of a field. So do we: a product of two fields
// starts with a cast. Include this only from a .c file, since its names have no prefix.
#ifndef HT_ARITHMETIC_H
#define HT_ARITHMETIC_H

#include <stdint.h>

static inline int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }

static inline int64_t max(int64_t a, int64_t b) { return a > b ? a : b; }

static inline int64_t absolute(int64_t value) { return max(value, -value); }

static inline int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return min(max(value, low), high);
}

// Python's //, for a positive divisor. A plain / serves where the dividend cannot be negative.
static inline int64_t floor_div(int64_t dividend, int64_t divisor) {
    return dividend >= 0 ? dividend / divisor : ~(~dividend / divisor);
}

// Python's >>.
static inline int64_t floor_shift(int64_t value, int bits) {
    return value >= 0 ? value >> bits : ~(~value >> bits);
}

#define Q16_ONE (INT64_C(1) << 16) // in fixed point, with 16 bits of fraction

// Multiply by a Q16 fixed-point number, and round.
static inline int64_t mul_q16(int64_t value, int64_t fraction) {
    return floor_shift(value * fraction + Q16_ONE / 2, 16);
}

static inline int64_t percent(int64_t value, int64_t hundredths) {
    return floor_div(value * hundredths, 100);
}

// What numba keeps of a value that it stores in an int32.
static inline int32_t wrap_int32(int64_t value) {
    uint32_t low = (uint32_t)value;
    return low <= INT32_MAX ? (int32_t)low : ~(int32_t)~low;
}

// Python's int.bit_length, for a value that is not negative.
static inline int bit_length(int64_t value) {
    int length = 0;
    for (; value > 0; value >>= 1) {
        length++;
    }
    return length;
}

// Python's math.isqrt: the root, rounded down, found a bit at a time.
static inline int64_t isqrt(int64_t value) {
    int64_t root = 0;
    for (int64_t bit = INT64_C(1) << 62; bit > 0; bit >>= 2) {
        int64_t trial = root + bit;
        root >>= 1;
        if (value >= trial) {
            value -= trial;
            root += bit;
        }
    }
    return root;
}

#endif
