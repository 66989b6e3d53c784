/* Lanes: f32 f64 */
#include "kernels/gemm/micro.h"

INLINE void multiply_tile(const struct strip *s, struct micro_shape shape, const real *b,
                          int64_t column)
{
    struct micro_tile tile = micro_zero();
    micro_add_product(&tile, shape, micro_strided(s->a, s->a_stride, s->a_step), b, s->b_stride,
                      s->depth);
    if (s->start)
        micro_add(&tile, shape, s->start + column, s->start_stride);
    micro_store(s->c + column, s->c_stride, &tile, shape);
}

INLINE void multiply_rows(const struct strip *s, int rows)
{
    const real *b = s->b;
    int64_t column = 0;
    for (; s->columns - column > MICRO_COLUMNS - REAL_LANES; column += MICRO_COLUMNS) {
        multiply_tile(s, (struct micro_shape){rows, MICRO_VECTORS}, b, column);
        b += s->panel_stride;
    }
    if (MICRO_VECTORS > 2 && s->columns - column > REAL_LANES) {
        multiply_tile(s, (struct micro_shape){rows, 2}, b, column);
        b += 2 * REAL_LANES;
        column += 2 * REAL_LANES;
    }
    if (column < s->columns)
        multiply_tile(s, (struct micro_shape){rows, 1}, b, column);
}

void multiply_strip(const struct strip *strip)
{
    switch (strip->rows) {
    case 1: multiply_rows(strip, 1); break;
    case 2: multiply_rows(strip, 2); break;
    case 3: multiply_rows(strip, 3); break;
    case 4: multiply_rows(strip, 4); break;
    case 5: multiply_rows(strip, 5); break;
    default: multiply_rows(strip, MICRO_ROWS); break;
    }
}
