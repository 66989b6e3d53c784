/* What the kernels that take dot products with several lines at once have in common. */
#pragma once

#include "kernels/block.h"
#include "kernels/gemm/product.h"

enum {
    DOT_LINES = 4,
    DOT_SPAN = 4096, /* the depth that is summed in registers */
    DOT_UNIT = 128,  /* spans start at its multiples: the int4 in the widest vector */
};

/* Memory is a third faster for several streams than for one. So the lines are cut into as many
 * runs as a tile has lines, and tile t takes line t of each. This is the length of a run. */
INLINE int64_t run_length(int64_t count, int runs) { return ceil_div(count, runs); }

INLINE vf32 add_zipped(int size, vf32 a, vf32 b)
{
    return (vf32)vzip(size, false, (vi8)a, (vi8)b) + (vf32)vzip(size, true, (vi8)a, (vi8)b);
}

/* to[j * stride] += the sum of the lanes of vectors[j], for DOT_LINES of them. */
INLINE void add_lane_sums(real *to, int64_t stride, const vreal *vectors)
{
    if (REAL_IS_F64) {
        UNROLL
        for (int j = 0; j < DOT_LINES; j++)
            to[j * stride] += sum_of_lanes(vectors[j]);
        return;
    }
    vf32 quads = add_zipped(8, add_zipped(4, (vf32)vectors[0], (vf32)vectors[1]),
                            add_zipped(4, (vf32)vectors[2], (vf32)vectors[3]));
    if (VL > 8)
        quads += (vf32)SWAP(quads, SWAPPED_8);
    if (VL > 4)
        quads += (vf32)SWAP(quads, SWAPPED_4);
    UNROLL
    for (int j = 0; j < DOT_LINES; j++)
        to[j * stride] += quads[j];
}
