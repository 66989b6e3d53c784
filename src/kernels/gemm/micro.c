/* Lanes: f32 f64 */
#include "kernels/gemm/micro.h"

/* The strides that the usual strips have as constants. That leaves a step nothing but its loads and
 * multiplications, which matters where two hardware threads share a core's decoders. */
struct strides {
    int64_t a_stride, a_step, b_stride;
};

/* Keeps the compiler from deriving a row's address from another's within a loop. */
INLINE const real *opaque(const real *pointer)
{
    __asm__("" : "+r"(pointer));
    return pointer;
}

INLINE void add_product(struct micro_tile *tile, struct micro_shape shape, const struct strip *s,
                        struct strides strides, const real *b, int64_t k, int64_t depth)
{
    struct micro_a a =
        micro_strided(opaque(s->a + k * strides.a_step), strides.a_stride, strides.a_step);
    micro_add_product(tile, shape, a, opaque(b + k * strides.b_stride), strides.b_stride, depth);
}

INLINE void multiply_tile(const struct strip *s, struct micro_shape shape, struct strides strides,
                          const real *b, int64_t column, bool looks_ahead)
{
    struct micro_tile tile = micro_zero();
    int64_t k = 0;
    for (const char *ahead = s->ahead.data; looks_ahead && k + AHEAD_DEPTH <= s->depth;
         k += AHEAD_DEPTH, ahead += s->ahead.step) {
        UNROLL
        for (int i = 0; i < MICRO_ROWS; i++)
            __builtin_prefetch(ahead + i * s->ahead.stride, 0, 2);
        add_product(&tile, shape, s, strides, b, k, AHEAD_DEPTH);
    }
    UNROLL
    for (int i = 0; i < shape.rows; i++)
        __builtin_prefetch(s->c + i * s->c_stride + column + shape.vectors * REAL_LANES - 1, 1);
    add_product(&tile, shape, s, strides, b, k, s->depth - k);
    if (s->start)
        micro_add(&tile, shape, s->start + column, s->start_stride);
    if (s->addend)
        micro_add(&tile, shape, s->addend + column, s->addend_stride);
    micro_store(s->c + column, s->c_stride, &tile, shape);
}

/* Each of these is a function of its own, so that it has all registers to itself. */
typedef void tile_function(const struct strip *s, const real *b, int64_t column);

static void tile_of_rows_looking_ahead(const struct strip *s, const real *b, int64_t column)
{
    multiply_tile(s, MICRO_FULL, (struct strides){s->a_stride, 1, MICRO_COLUMNS}, b, column, true);
}

static void tile_of_rows(const struct strip *s, const real *b, int64_t column)
{
    multiply_tile(s, MICRO_FULL, (struct strides){s->a_stride, 1, MICRO_COLUMNS}, b, column, false);
}

static void tile_of_packed_strip(const struct strip *s, const real *b, int64_t column)
{
    multiply_tile(s, MICRO_FULL, (struct strides){1, MICRO_ROWS, MICRO_COLUMNS}, b, column, false);
}

INLINE void tile_of_width(const struct strip *s, int vectors, const real *b, int64_t column)
{
    struct strides strides = {s->a_stride, s->a_step, s->b_stride};
    switch (s->rows) {
    case 1: multiply_tile(s, (struct micro_shape){1, vectors}, strides, b, column, false); break;
    case 2: multiply_tile(s, (struct micro_shape){2, vectors}, strides, b, column, false); break;
    case 3: multiply_tile(s, (struct micro_shape){3, vectors}, strides, b, column, false); break;
    case 4: multiply_tile(s, (struct micro_shape){4, vectors}, strides, b, column, false); break;
    case 5: multiply_tile(s, (struct micro_shape){5, vectors}, strides, b, column, false); break;
    default: multiply_tile(s, (struct micro_shape){6, vectors}, strides, b, column, false); break;
    }
}

static void any_wide_tile(const struct strip *s, const real *b, int64_t column)
{
    tile_of_width(s, MICRO_VECTORS, b, column);
}

static tile_function *wide_tile_for(const struct strip *s, bool first)
{
    if (s->rows < MICRO_ROWS || s->b_stride != MICRO_COLUMNS)
        return any_wide_tile;
    if (s->a_step == 1)
        return first && s->ahead.data ? tile_of_rows_looking_ahead : tile_of_rows;
    return s->a_step == MICRO_ROWS && s->a_stride == 1 ? tile_of_packed_strip : any_wide_tile;
}

void multiply_strip(const struct strip *s)
{
    tile_function *wide_tile = wide_tile_for(s, true);
    tile_function *later_tiles = wide_tile_for(s, false);
    const real *b = s->b;
    int64_t column = 0;
    for (; s->columns - column > MICRO_COLUMNS - REAL_LANES; column += MICRO_COLUMNS) {
        wide_tile(s, b, column);
        wide_tile = later_tiles;
        b += s->panel_stride;
    }
    if (MICRO_VECTORS > 2 && s->columns - column > REAL_LANES) {
        tile_of_width(s, 2, b, column);
        b += 2 * REAL_LANES;
        column += 2 * REAL_LANES;
    }
    if (column < s->columns)
        tile_of_width(s, 1, b, column);
}
