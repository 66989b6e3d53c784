/* The gradient of ALiBi's slopes, in doubles.
 *
 * A row's share is the covariance, under its weights, of dO·Vᵀ and the distance. Its terms are as
 * large as the distances and mostly cancel, so that every rounding to fp32 on their way would show.
 */
#pragma once

#include "kernels/vec.h"

enum { MOMENT_ROWS = 64, MOMENT_STRIDE = MOMENT_ROWS + CACHE_LINE / sizeof(double) };

struct float_rows {
    const float *data;
    int64_t stride, width;
};

/* Each array has an element for each row. */
struct moments {
    int64_t rows; /* whole vectors */
    bool rooted;  /* a distance is the square root of the gap between two positions */
    double position[MOMENT_ROWS], maximum[MOMENT_ROWS];
    /* Sums of exp(score - maximum): alone, times dO·Vᵀ, times the distance, and times both. */
    double total[MOMENT_ROWS], slope[MOMENT_ROWS], distance[MOMENT_ROWS], both[MOMENT_ROWS];
    double *queries, *gradients; /* [element][MOMENT_STRIDE] */
};

/* Fills `queries` or `gradients`. */
void widen_to_lanes(double *to, struct float_rows from, int64_t rows, double factor)
    PER_ISA(attention_widen_to_lanes);

struct moment_tile {
    int64_t first_key, count;
    struct float_rows keys, values;
    /* For each key, a lane for each row. */
    const float *biases; /* -inf hides the key */
    const float *kept;   /* 1 or 0; null without dropout */
    int64_t lane_stride;
};

void add_moments(struct moments *moments, const struct moment_tile *tile)
    PER_ISA(attention_add_moments);
