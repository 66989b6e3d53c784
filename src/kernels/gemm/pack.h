/* Packing: copies of a matrix, as `real`, in the layouts that the micro-kernel reads best.
 *
 * A source has any standard dtype and any strides. F32, F16 and BF16 (for fp64 lanes, F64) are fast
 * if either stride is that of one element. Nothing outside the source is read. */
#pragma once

#include "kernels/gemm/micro.h"
#include "kernels/tile.h"

INLINE struct tile tile_at(struct tile t, int64_t row, int64_t column)
{
    t.data += row * t.row_stride + column * t.column_stride;
    return t;
}

INLINE struct tile tile_transposed(struct tile t)
{
    return (struct tile){t.data, t.dtype, t.column_stride, t.row_stride};
}

/* B as panels of MICRO_COLUMNS columns: element (k, j) of panel p goes to
 * to[(p * depth + k) * MICRO_COLUMNS + j]. The last panel is filled up with zeros. */
void pack_panels(real *to, const struct tile *b, int64_t depth, int64_t columns)
    PER_REAL(pack_panels);

/* Dense rows: element (i, k) goes to to[i * stride + k]. */
void pack_rows(real *to, int64_t stride, const struct tile *a, int64_t rows, int64_t depth)
    PER_REAL(pack_rows);

/* For an A whose columns are dense, which this spares a transposition. Element (i, k) of strip s
 * goes to to[s * strip_size(depth) + k * MICRO_ROWS + i]. */
void pack_strips(real *to, const struct tile *a, int64_t rows, int64_t depth) PER_REAL(pack_strips);

INLINE int64_t strip_size(int64_t depth) { return depth * MICRO_ROWS + REAL_LANES; }

/* move_tile for a matrix of any size. */
void move_matrix(const struct tile *to, const struct tile *from, int64_t rows, int64_t columns)
    PER_REAL(move_matrix);
