/* Lanes: f32 f64 */
#include "kernels/gemm/micro.h"

INLINE void add_product(struct micro_tile *tile, struct micro_shape shape, const struct strip *s,
                        const real *b, int64_t k, int64_t depth)
{
    micro_add_product(tile, shape, micro_strided(s->a + k * s->a_step, s->a_stride, s->a_step),
                      b + k * s->b_stride, s->b_stride, depth);
}

INLINE void multiply_tile(const struct strip *s, struct micro_shape shape, const real *b,
                          int64_t column)
{
    struct micro_tile tile = micro_zero();
    int64_t k = 0;
    if (shape.rows == MICRO_ROWS && column == 0 && s->ahead.data) {
        for (const char *ahead = s->ahead.data; k + AHEAD_DEPTH <= s->depth; k += AHEAD_DEPTH) {
            UNROLL
            for (int i = 0; i < MICRO_ROWS; i++)
                __builtin_prefetch(ahead + i * s->ahead.stride, 0, 2);
            ahead += s->ahead.step;
            add_product(&tile, shape, s, b, k, AHEAD_DEPTH);
        }
    }
    UNROLL
    for (int i = 0; i < shape.rows; i++)
        __builtin_prefetch(s->c + i * s->c_stride + column + shape.vectors * REAL_LANES - 1, 1);
    add_product(&tile, shape, s, b, k, s->depth - k);
    if (s->start)
        micro_add(&tile, shape, s->start + column, s->start_stride);
    if (s->addend)
        micro_add(&tile, shape, s->addend + column, s->addend_stride);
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
