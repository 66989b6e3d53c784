/* What the kernels that take dot products with several lines at once have in common. */
#pragma once

#include "kernels/block.h"
#include "kernels/gemm/product.h"

enum {
    DOT_LINES = 4,
    DOT_SPAN = 4096, /* the depth that is summed in registers */
    DOT_UNIT = 128,  /* spans start at its multiples: the int4 in the widest vector */
};

/* Where lines are missing at the end, the last one stands in. */
INLINE void point_at_lines(const char **lines, const char *data, int64_t stride, int64_t first,
                           int64_t count)
{
    UNROLL
    for (int j = 0; j < DOT_LINES; j++)
        lines[j] = data + min_i64(first + j, count - 1) * stride;
}

INLINE vf32 add_zipped(int size, vf32 a, vf32 b)
{
    return (vf32)vzip(size, false, (vi8)a, (vi8)b) + (vf32)vzip(size, true, (vi8)a, (vi8)b);
}

/* to[j] += the sum of the lanes of vectors[j]. */
INLINE void add_lane_sums(real *to, const vreal vectors[DOT_LINES])
{
    if (REAL_IS_F64) {
        UNROLL
        for (int j = 0; j < DOT_LINES; j++)
            to[j] += sum_of_lanes(vectors[j]);
        return;
    }
    vf32 quads = add_zipped(8, add_zipped(4, (vf32)vectors[0], (vf32)vectors[1]),
                            add_zipped(4, (vf32)vectors[2], (vf32)vectors[3]));
    if (VL > 8)
        quads += (vf32)SWAP(quads, SWAPPED_8);
    if (VL > 4)
        quads += (vf32)SWAP(quads, SWAPPED_4);
    typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));
    *(quad *)to += __builtin_shufflevector(quads, quads, 0, 1, 2, 3);
}
