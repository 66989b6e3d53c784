/* The micro-kernel: a tile of sums that stays in registers while products are added to it.
 *
 * Each step along the depth loads one row of B as vectors, and broadcasts one element from each row
 * of A. So B needs dense rows of `real`, usually a panel from pack.h, while A needs no packing: it
 * is read through a pointer for each row. All of this is inline, so that a caller can start from
 * its own values, add several products (the taps of a convolution), and finish in registers:
 *
 *     struct micro_tile tile = micro_zero();
 *     micro_add_product(&tile, MICRO_FULL, micro_rows(a, a_stride), b, MICRO_COLUMNS, depth);
 *     micro_store(c, c_stride, &tile, MICRO_FULL);
 *
 * Keep that in a small function that is not itself inlined: the tile takes nearly all registers.
 * Strides count elements. Each sum runs in the order of the depth, whatever the tile's shape. */
#pragma once

#include "kernels/real.h"
#include "kernels/vec/registers.h"

/* As PER_ISA, for what exists once for each type of `real`. */
#if defined(LANE_IS_f64)
#define PER_REAL(name) PER_ISA(name##_f64)
#else
#define PER_REAL(name) PER_ISA(name##_f32)
#endif

/* Three quarters of the registers hold sums. In fp32 that is 6 x 16 for AVX2 and NEON, 6 x 64 for
 * AVX-512, and 6 x 8 for the generic build. */
enum {
    MICRO_ROWS = 6,
    MICRO_VECTORS = VECTOR_REGISTERS / 8,
    MICRO_COLUMNS = MICRO_VECTORS * REAL_LANES,
};

/* The part of a tile that is in use. It must be a constant. */
struct micro_shape {
    int rows;
    int vectors;
};
#define MICRO_FULL ((struct micro_shape){MICRO_ROWS, MICRO_VECTORS})

struct micro_tile {
    vreal sums[MICRO_ROWS][MICRO_VECTORS];
};

/* Element (i, k) of A is row[i][k * step]. Rows beyond the shape are not read. */
struct micro_a {
    const real *row[MICRO_ROWS];
    int64_t step;
};

INLINE struct micro_a micro_strided(const real *a, int64_t row_stride, int64_t step)
{
    struct micro_a rows = {.step = step};
    UNROLL
    for (int i = 0; i < MICRO_ROWS; i++)
        rows.row[i] = a + i * row_stride;
    return rows;
}

INLINE struct micro_a micro_rows(const real *a, int64_t row_stride)
{
    return micro_strided(a, row_stride, 1);
}

INLINE vreal load_reals(const real *from) { return (vreal)vload_bytes(from); }
INLINE void store_reals(real *to, vreal value) { vstore_bytes(to, (vi8)value); }

/* From `real` itself, or in fp32 also from a half. The dtype must be a constant. */
INLINE vreal load_as_reals(enum dtype dtype, const char *from, int64_t index)
{
    return dtype == F64 ? (vreal)vload_bytes(from + index * 8) : (vreal)vload(dtype, from, index);
}

INLINE struct micro_tile micro_zero(void) { return (struct micro_tile){0}; }

/* One step: the outer product of A's elements at an offset and a row of B. */
INLINE void micro_step(struct micro_tile *tile, struct micro_shape shape, const struct micro_a *a,
                       int64_t offset, const vreal b[MICRO_VECTORS])
{
    UNROLL
    for (int i = 0; i < shape.rows; i++) {
        vreal element = a->row[i][offset] - (vreal){0};
        UNROLL
        for (int j = 0; j < shape.vectors; j++)
            tile->sums[i][j] = vfma(element, b[j], tile->sums[i][j]);
    }
}

/* tile += A·B, where row k of B starts at b + k * b_stride. */
INLINE void micro_add_product(struct micro_tile *tile, struct micro_shape shape, struct micro_a a,
                              const real *b, int64_t b_stride, int64_t depth)
{
#pragma GCC unroll 4
    for (int64_t k = 0; k < depth; k++) {
        vreal b_row[MICRO_VECTORS];
        UNROLL
        for (int j = 0; j < shape.vectors; j++)
            b_row[j] = load_reals(b + k * b_stride + j * REAL_LANES);
        micro_step(tile, shape, &a, k * a.step, b_row);
    }
}

/* tile += C. A stride of 0 adds one row, such as a bias, to all. */
INLINE void micro_add(struct micro_tile *tile, struct micro_shape shape, const real *c,
                      int64_t stride)
{
    UNROLL
    for (int i = 0; i < shape.rows; i++) {
        UNROLL
        for (int j = 0; j < shape.vectors; j++)
            tile->sums[i][j] += load_reals(c + i * stride + j * REAL_LANES);
    }
}

INLINE void micro_store(real *c, int64_t stride, const struct micro_tile *tile,
                        struct micro_shape shape)
{
    UNROLL
    for (int i = 0; i < shape.rows; i++) {
        UNROLL
        for (int j = 0; j < shape.vectors; j++)
            store_reals(c + i * stride + j * REAL_LANES, tile->sums[i][j]);
    }
}

/* ---- Ready-made, for any shape ---- */

/* MICRO_ROWS rows to prefetch while the first tile is summed: the next strip's source. */
enum { AHEAD_DEPTH = 16 };
struct ahead {
    const char *data; /* null for none */
    int64_t stride;   /* in bytes, as is the step */
    int64_t step;     /* along a row, for each AHEAD_DEPTH of depth */
};

/* C = A·B + start + addend, for a strip of up to MICRO_ROWS rows and any number of columns. All but
 * A must have room for the columns rounded up to whole vectors. */
struct strip {
    real *c;
    int64_t c_stride;
    const real *start; /* null for zeros; it may be C */
    int64_t start_stride;
    const real *a; /* element (i, k) is a[i * a_stride + k * a_step] */
    int64_t a_stride, a_step;
    const real *b; /* element (k, j) of panel p is b[p * panel_stride + k * b_stride + j] */
    int64_t b_stride, panel_stride;
    int rows;
    int64_t columns, depth;
    const real *addend; /* as `start` */
    int64_t addend_stride;
    struct ahead ahead;
};

void multiply_strip(const struct strip *strip) PER_REAL(multiply_strip);
