/* Few rows against a wide matrix with dense rows. Packing it would cost as much as the arithmetic,
 * so a few of its rows at a time are read from end to end, and added to sums that stay in L1. */
/* Lanes: f32 f64 */
#include "kernels/gemm/codes.h"
#include "kernels/gemm/paths.h"
#include "kernels/vec/bytes.h"
#include "runtime/pool.h"

enum {
    PASS_DEPTH = 8,
    AHEAD_BYTES = 512,
    SPAN_DEPTH = 256, /* of the left factor, packed at a time */
    SUM_ELEMENTS = 4096,
    LEAST_WIDTH = 256,
    MOST_WIDTH = 1024,
};

struct scratch {
    real left[SWEEP_ROWS * SPAN_DEPTH];
    real sums[SWEEP_ROWS * (MOST_WIDTH + REAL_LANES)];
    float scales[MOST_WIDTH], offsets[MOST_WIDTH];
    int8_t unpacked[PASS_DEPTH * MOST_WIDTH + VBYTES];
};

struct pass {
    real *sums;
    int64_t sum_stride;
    const real *left; /* with a stride of SPAN_DEPTH */
    const char *right;
    int64_t right_stride; /* in bytes */
    int64_t columns, depth;
    const float *scales, *offsets; /* of each column, for int8 */
};

/* Codes are scaled only after they are summed. */
INLINE vreal load_right(enum dtype dtype, const struct pass *pass, const char *from, int64_t column,
                        int lane)
{
    if (dtype != I8)
        return load_as_reals(dtype, from, lane);
    return (vreal)(__builtin_convertvector(vload_i8(from + lane), vf32) +
                   vload(F32, pass->offsets, column + lane));
}

INLINE void scale_tile(struct micro_tile *tile, int rows, const float *scales)
{
    UNROLL
    for (int i = 0; i < rows; i++) {
        UNROLL
        for (int j = 0; j < MICRO_VECTORS; j++)
            tile->sums[i][j] *= (vreal)vload(F32, scales, j * VL);
    }
}

INLINE void sweep_rows(enum dtype dtype, int rows, struct pass pass)
{
    struct micro_shape shape = {rows, MICRO_VECTORS};
    struct micro_a left = micro_rows(pass.left, SPAN_DEPTH);
    int64_t lead = min_i64(pass.columns, AHEAD_BYTES / dtype_size(dtype));
    for (int64_t column = 0; column < pass.columns; column += MICRO_COLUMNS) {
        struct micro_tile tile = micro_zero();
        const char *from = pass.right + column * dtype_size(dtype);
        /* Near the end of the rows, the next pass's are prefetched. */
        int64_t ahead = column + lead < pass.columns ? lead * dtype_size(dtype)
                                                     : (lead - pass.columns) * dtype_size(dtype) +
                                                           PASS_DEPTH * pass.right_stride;
#pragma GCC unroll 4
        for (int64_t k = 0; k < pass.depth; k++, from += pass.right_stride) {
            vreal right[MICRO_VECTORS];
            UNROLL
            for (int j = 0; j < MICRO_VECTORS; j++) {
                if (j * REAL_LANES * dtype_size(dtype) % CACHE_LINE == 0)
                    __builtin_prefetch(from + j * REAL_LANES * dtype_size(dtype) + ahead);
                right[j] = load_right(dtype, &pass, from, column, j * REAL_LANES);
            }
            micro_step(&tile, shape, &left, k, right);
        }
        if (dtype == I8)
            scale_tile(&tile, rows, pass.scales + column);
        micro_add(&tile, shape, pass.sums + column, pass.sum_stride);
        micro_store(pass.sums + column, pass.sum_stride, &tile, shape);
    }
}

INLINE void sweep_as(enum dtype dtype, struct pass pass, int64_t rows)
{
    for (; rows >= MICRO_ROWS; rows -= MICRO_ROWS) {
        sweep_rows(dtype, MICRO_ROWS, pass);
        pass.sums += MICRO_ROWS * pass.sum_stride;
        pass.left += MICRO_ROWS * SPAN_DEPTH;
    }
    switch (rows) {
    case 1: sweep_rows(dtype, 1, pass); break;
    case 2: sweep_rows(dtype, 2, pass); break;
    case 3: sweep_rows(dtype, 3, pass); break;
    case 4: sweep_rows(dtype, 4, pass); break;
    case 5: sweep_rows(dtype, 5, pass); break;
    default: break;
    }
}

static void sweep(enum dtype dtype, const struct pass *pass, int64_t rows)
{
    if (REAL_IS_F64 || dtype == F32)
        sweep_as(REAL_DTYPE, *pass, rows);
    else if (dtype == F16)
        sweep_as(F16, *pass, rows);
    else if (dtype == BF16)
        sweep_as(BF16, *pass, rows);
    else
        sweep_as(I8, *pass, rows);
}

/* Unpacked int4 is 16 times too large. */
static void read_parameters(struct scratch *scratch, const struct factor *f, struct part span,
                            int64_t k)
{
    read_line_parameters(scratch->scales, f, &f->scale, span.column, span.columns, k);
    read_line_parameters(scratch->offsets, f, &f->offset, span.column, span.columns, k);
    for (int64_t j = 0; f->values.dtype == I4 && j < span.columns; j += VL) {
        vstore(F32, scratch->scales, j, vload(F32, scratch->scales, j) * (1.0F / 16));
        vstore(F32, scratch->offsets, j, vload(F32, scratch->offsets, j) * 16);
    }
}

static void unpack_pass(struct pass *pass, int8_t *to)
{
    for (int64_t k = 0; k < pass->depth; k++) {
        const char *from = pass->right + k * pass->right_stride;
        for (int64_t at = 0; at < pass->columns / 2; at += CACHE_LINE)
            __builtin_prefetch(from + PASS_DEPTH * pass->right_stride + at);
        unpack_int4(to + k * pass->columns, from, pass->columns);
    }
    pass->right = (const char *)to;
    pass->right_stride = pass->columns;
}

static void sweep_span(const struct product *p, struct part span, struct scratch *scratch,
                       int64_t sum_stride)
{
    const struct factor *right = &p->right;
    struct tile left = tile_at(p->left.values, span.row, span.k);
    pack_rows(scratch->left, SPAN_DEPTH, &left, span.rows, span.depth);
    for (int64_t k = 0; k < span.depth; k += PASS_DEPTH) {
        struct pass pass = {.sums = scratch->sums,
                            .sum_stride = sum_stride,
                            .left = scratch->left + k,
                            .right = factor_at(right, span.column, span.k + k),
                            .right_stride = right->values.column_stride,
                            .columns = span.columns,
                            .depth = min_i64(PASS_DEPTH, span.depth - k),
                            .scales = scratch->scales,
                            .offsets = scratch->offsets};
        if (is_coded(right) && (k == 0 || (span.k + k) % right->scale_depth == 0))
            read_parameters(scratch, right, span, span.k + k);
        if (right->values.dtype == I4)
            unpack_pass(&pass, scratch->unpacked);
        sweep(right->values.dtype, &pass, span.rows);
    }
}

void sweep_path(const struct product *p, struct part part)
{
    struct scratch *scratch = chunk_scratch();
    int64_t whole = part.columns - part.columns % MICRO_COLUMNS;
    int64_t most = min_i64(MOST_WIDTH, max_i64(LEAST_WIDTH, SUM_ELEMENTS / part.rows));
    int64_t width = even_block(whole, most, MICRO_COLUMNS);
    int64_t sum_stride = width + REAL_LANES;
    struct part span = part;
    for (; span.column < part.column + whole; span.column += span.columns) {
        span.columns = min_i64(width, part.column + whole - span.column);
        for (int64_t at = 0; at < part.rows * sum_stride; at += REAL_LANES)
            store_reals(scratch->sums + at, (vreal){0});
        for (span.k = part.k; span.k < part.k + part.depth; span.k += SPAN_DEPTH) {
            span.depth = min_i64(SPAN_DEPTH, part.k + part.depth - span.k);
            sweep_span(p, span, scratch, sum_stride);
        }
        deliver(p, span, scratch->sums, sum_stride);
    }
    part.column += whole;
    part.columns -= whole;
    if (part.columns > 0)
        blocked_path(p, part);
}
