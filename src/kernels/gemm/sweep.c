/* Few rows against a wide matrix with dense rows. Packing it would cost as much as the arithmetic,
 * so a few of its rows at a time are read from end to end, and added to sums that stay in L1. */
/* Lanes: f32 f64 */
#include "kernels/gemm/codes.h"
#include "kernels/gemm/paths.h"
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
    real decoded[GEMM_SCALE_UNIT * MOST_WIDTH];
};

struct pass {
    real *sums;
    int64_t sum_stride;
    const real *left; /* with a stride of SPAN_DEPTH */
    const char *right;
    int64_t right_stride; /* in bytes */
    int64_t columns, depth;
};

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
                right[j] = load_as_reals(dtype, from, j * REAL_LANES);
            }
            micro_step(&tile, shape, &left, k, right);
        }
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
    }
}

static void sweep(enum dtype dtype, const struct pass *pass, int64_t rows)
{
    if (REAL_IS_F64 || dtype == F32)
        sweep_as(REAL_DTYPE, *pass, rows);
    else if (dtype == F16)
        sweep_as(F16, *pass, rows);
    else
        sweep_as(BF16, *pass, rows);
}

static void sweep_span(const struct product *p, struct part span, struct scratch *scratch,
                       int64_t sum_stride)
{
    struct tile left = tile_at(p->left.values, span.row, span.k);
    pack_rows(scratch->left, SPAN_DEPTH, &left, span.rows, span.depth);
    if (!REAL_IS_F64 && is_coded(&p->right)) {
        for (int64_t k = 0; k < span.depth; k += GEMM_SCALE_UNIT) {
            int64_t depth = min_i64(GEMM_SCALE_UNIT, span.depth - k);
            decode_across((float *)scratch->decoded, depth * MICRO_COLUMNS, &p->right, span.column,
                          span.columns, span.k + k, depth);
            for (int64_t row = 0; row < span.rows; row += MICRO_ROWS) {
                real *sums = scratch->sums + row * sum_stride;
                multiply_strip(&(struct strip){.c = sums,
                                               .c_stride = sum_stride,
                                               .start = sums,
                                               .start_stride = sum_stride,
                                               .a = scratch->left + row * SPAN_DEPTH + k,
                                               .a_stride = SPAN_DEPTH,
                                               .a_step = 1,
                                               .b = scratch->decoded,
                                               .b_stride = MICRO_COLUMNS,
                                               .panel_stride = depth * MICRO_COLUMNS,
                                               .rows = (int)min_i64(MICRO_ROWS, span.rows - row),
                                               .columns = span.columns,
                                               .depth = depth});
            }
        }
        return;
    }
    for (int64_t k = 0; k < span.depth; k += PASS_DEPTH) {
        struct pass pass = {scratch->sums,
                            sum_stride,
                            scratch->left + k,
                            factor_at(&p->right, span.column, span.k + k),
                            p->right.values.column_stride,
                            span.columns,
                            min_i64(PASS_DEPTH, span.depth - k)};
        sweep(p->right.values.dtype, &pass, span.rows);
    }
}

void sweep_path(const struct product *p, struct part part)
{
    struct scratch *scratch = chunk_scratch();
    int64_t whole = part.columns - part.columns % MICRO_COLUMNS;
    int64_t most = is_coded(&p->right)
                       ? LEAST_WIDTH
                       : min_i64(MOST_WIDTH, max_i64(LEAST_WIDTH, SUM_ELEMENTS / part.rows));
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
