/* The channels engine's loops, over a patch of a tensor.
 *
 * Where a channel's runs of adjacent elements fill a block, vectors lie along the runs. Otherwise
 * they lie across the channels, and every column of the patch has sums and coefficients of its own.
 */
#pragma once

#include "kernels/block.h"

enum { MAX_COLUMNS = 1024 }; /* channels · length, of a patch whose runs are shorter than a block */

/* Element i of a channel's run in a row lies at row · row_stride + channel · length + i. */
struct patch {
    enum dtype dtype;
    const char *x;
    const char *dy; /* or null */
    char *out;      /* may be x or dy */
    int64_t rows, row_stride, channels, length;
    int64_t ahead; /* if not 0, the inputs that are this many bytes further on are needed next */
    bool stream;
};

/* out = (x - center) · scale + offset + dy · dy_scale, with coefficients for each channel. Beside
 * BF16, their NaNs have no payload. */
struct affine {
    real *center, *scale, *offset, *dy_scale;
};

static inline bool has_runs(int64_t length) { return length >= BLOCK_LANES; }

/* The same shape, some elements further on. */
static inline struct patch patch_from(const struct patch *patch, int64_t elements)
{
    struct patch moved = *patch;
    int64_t bytes = elements * dtype_size(patch->dtype);
    moved.x += bytes;
    moved.dy = patch->dy ? patch->dy + bytes : NULL;
    moved.out = patch->out ? patch->out + bytes : NULL;
    return moved;
}

/* For each channel, the sums of d and of d · (x - center), where d is dy or else x - center.
 * Without dy, the center may be null for zeros. */
typedef void sum_function(double *first, double *second, const struct patch *patch,
                          const real *center);
sum_function sum_runs PER_LANE(channels_sum_runs);
sum_function sum_columns PER_LANE(channels_sum_columns);

typedef void affine_function(const struct patch *patch, const struct affine *affine);
affine_function map_runs PER_LANE(channels_map_runs);
affine_function map_columns PER_LANE(channels_map_columns);
