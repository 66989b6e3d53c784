/* A matrix product as the engine's kernels see it. */
#pragma once

#include "kernels/gemm/pack.h"
#include "steps/gemm.h"

/* A factor, as lines that run along the depth: the rows of A, or the columns of B. */
struct factor {
    struct tile values; /* [line][k]; for int4, the dense dimension's stride means nothing */
    bool dense_depth;
    /* Of codes: [line][k / scale_depth]. Here and below, what is absent has null data. */
    struct tile scale, offset;
    int64_t scale_depth;
};

/* out[i][j] = the sum over k of left[i][k]·right[j][k], and then as steps/gemm.h says. */
struct product {
    int64_t rows, columns, depth;
    struct factor left, right;
    struct tile out, addend;
    struct tile row_scale, late_addend;
    double alpha, beta;
};

/* What one call of a kernel computes. */
struct part {
    int64_t row, rows;
    int64_t column, columns;
    int64_t k, depth;
};

enum { BATCH_OUT = GEMM_GROUP_LIST, BATCH_OPERANDS };

/* Products of one shape. Dimension 0 is the innermost. */
struct batch {
    struct product first;
    int64_t count;
    int rank;
    int64_t shape[MAX_RANK];
    int64_t strides[MAX_RANK][BATCH_OPERANDS]; /* in bytes */
};

struct product product_at(const struct batch *batch, int64_t index) PER_ISA(product_at);

void multiply_f32(const struct batch *batch) PER_ISA(multiply_f32);
void multiply_f64(const struct batch *batch) PER_ISA(multiply_f64);
void multiply_integers(const struct batch *batch, enum gemm_op op) PER_ISA(multiply_integers);

static inline bool is_coded(const struct factor *f) { return f->scale.data != NULL; }

static inline bool has_dense_columns(const struct tile *t)
{
    return t->row_stride == dtype_size(t->dtype);
}

static inline bool has_dense_rows(const struct tile *t)
{
    return t->column_stride == dtype_size(t->dtype);
}

/* Along the dense dimension of int4, the position must be even. */
static inline char *factor_at(const struct factor *f, int64_t line, int64_t k)
{
    if (f->values.dtype != I4)
        return tile_at(f->values, line, k).data;
    return f->values.data + (f->dense_depth ? line * f->values.row_stride + k / 2
                                            : k * f->values.column_stride + line / 2);
}

static inline int64_t multiple_above(int64_t count, int64_t unit)
{
    return ceil_div(count, unit) * unit;
}

/* The size, in whole units, of the fewest even blocks that do not exceed `most`. */
static inline int64_t even_block(int64_t extent, int64_t most, int64_t unit)
{
    return multiple_above(extent <= most ? extent : ceil_div(extent, ceil_div(extent, most)), unit);
}
