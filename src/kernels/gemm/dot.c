/* Few rows against long dense lines: dot products, several at a time, straight from memory. */
/* Lanes: f32 f64 */
#include "kernels/gemm/dot.h"

#include "kernels/gemm/codes.h"
#include "kernels/gemm/paths.h"
#include "runtime/pool.h"

enum { TILE_ROWS = 3, SPAN_COLUMNS = 512, LINE_STRIDE = DOT_SPAN + CACHE_LINE / sizeof(real) };

struct scratch {
    real sums[DOT_ROWS * SPAN_COLUMNS];
    real lines[DOT_LINES * LINE_STRIDE];
    real rows[DOT_ROWS * LINE_STRIDE];
};

struct dots {
    real *sums;       /* [row][line], with a stride of SPAN_COLUMNS */
    const real *rows; /* padded with zeros to whole vectors */
    int64_t row_stride;
    const char *lines;
    int64_t line_stride; /* in bytes */
    int64_t line_count, depth;
};

INLINE vreal load_last(enum dtype dtype, const char *from, int64_t count)
{
    vi8 bytes = vload_part(from, (int)(count * dtype_size(dtype)));
    return load_as_reals(dtype, (const char *)&bytes, 0);
}

/* `count` is less than REAL_LANES only at the end of the lines. */
INLINE void dot_step(enum dtype dtype, int rows, vreal sums[][DOT_LINES], const struct dots *d,
                     const char *const *lines, int64_t k, int64_t count)
{
    vreal left[TILE_ROWS];
    UNROLL
    for (int i = 0; i < rows; i++)
        left[i] = load_reals(d->rows + i * d->row_stride + k);
    UNROLL
    for (int j = 0; j < DOT_LINES; j++) {
        const char *from = lines[j] + k * dtype_size(dtype);
        vreal right = __builtin_constant_p(count) ? load_as_reals(dtype, from, 0)
                                                  : load_last(dtype, from, count);
        UNROLL
        for (int i = 0; i < rows; i++)
            sums[i][j] = vfma(left[i], right, sums[i][j]);
    }
}

INLINE void dot_tile(enum dtype dtype, int rows, const struct dots *d, int64_t line)
{
    const char *lines[DOT_LINES];
    point_at_lines(lines, d->lines, d->line_stride, line, d->line_count);
    int64_t ahead = DOT_LINES * d->line_stride;

    /* A lone row takes two sets of sums in turn, to hide the latency of an addition. */
    vreal sums[TILE_ROWS][DOT_LINES] = {0};
    int64_t stride = max_i64(CACHE_LINE / dtype_size(dtype), 2 * REAL_LANES);
    int64_t k = 0;
    for (; k + stride <= d->depth; k += stride) {
        UNROLL
        for (int j = 0; j < DOT_LINES; j++)
            __builtin_prefetch(lines[j] + k * dtype_size(dtype) + ahead);
        UNROLL
        for (int step = 0; step < stride / REAL_LANES; step++)
            dot_step(dtype, rows, rows == 1 ? sums + step % 2 : sums, d, lines,
                     k + step * REAL_LANES, REAL_LANES);
    }
    for (; k + REAL_LANES <= d->depth; k += REAL_LANES)
        dot_step(dtype, rows, sums, d, lines, k, REAL_LANES);
    if (k < d->depth)
        dot_step(dtype, rows, sums, d, lines, k, d->depth - k);

    UNROLL
    for (int j = 0; j < DOT_LINES && rows == 1; j++)
        sums[0][j] += sums[1][j];
    UNROLL
    for (int i = 0; i < rows; i++)
        add_lane_sums(d->sums + i * SPAN_COLUMNS + line, sums[i]);
}

/* For fewer lines than a tile has: the sums that it would spend on them share the depth. */
INLINE void dot_single(enum dtype dtype, const struct dots *d, int64_t line)
{
    enum { STREAMS = 8 };
    const char *from = d->lines + line * d->line_stride;
    vreal sums[STREAMS] = {0};
    int64_t k = 0;
    for (; k + STREAMS * REAL_LANES <= d->depth; k += STREAMS * REAL_LANES) {
        UNROLL
        for (int i = 0; i < STREAMS; i++)
            sums[i] = vfma(load_reals(d->rows + k + i * REAL_LANES),
                           load_as_reals(dtype, from, k + i * REAL_LANES), sums[i]);
    }
    UNROLL
    for (int i = 1; i < STREAMS; i++)
        sums[0] += sums[i];
    for (; k + REAL_LANES <= d->depth; k += REAL_LANES)
        sums[0] = vfma(load_reals(d->rows + k), load_as_reals(dtype, from, k), sums[0]);
    if (k < d->depth)
        sums[0] = vfma(load_last(REAL_DTYPE, (const char *)(d->rows + k), d->depth - k),
                       load_last(dtype, from + k * dtype_size(dtype), d->depth - k), sums[0]);
    d->sums[line] += sum_of_lanes(sums[0]);
}

INLINE void dot_lines_as(enum dtype dtype, const struct dots *all, int64_t rows, bool lone)
{
    if (lone) {
        dot_single(dtype, all, 0);
        return;
    }
    for (int64_t line = 0; line < all->line_count; line += DOT_LINES) {
        struct dots d = *all;
        for (int64_t left = rows; left > 0;) {
            /* Two and two are faster than three and one. */
            int taken = left == 4 ? 2 : (int)min_i64(left, TILE_ROWS);
            if (taken == 1)
                dot_tile(dtype, 1, &d, line);
            else if (taken == 2)
                dot_tile(dtype, 2, &d, line);
            else
                dot_tile(dtype, TILE_ROWS, &d, line);
            d.sums += taken * SPAN_COLUMNS;
            d.rows += taken * d.row_stride;
            left -= taken;
        }
    }
}

static void dot_lines(enum dtype dtype, const struct dots *d, int64_t rows, bool lone)
{
    if (REAL_IS_F64 || dtype == F32)
        dot_lines_as(REAL_DTYPE, d, rows, lone);
    else if (dtype == F16)
        dot_lines_as(F16, d, rows, lone);
    else
        dot_lines_as(BF16, d, rows, lone);
}

/* Adds the products over one span of depth to the sums. */
static void dot_span(const struct product *p, struct part part, struct scratch *scratch)
{
    const struct factor *right = &p->right;
    bool lone = p->rows == 1 && p->columns == 1;
    int64_t padded = multiple_above(part.depth, REAL_LANES);
    struct dots d = {scratch->sums,
                     scratch->rows,
                     padded + CACHE_LINE / sizeof(real),
                     factor_at(right, part.column, part.k),
                     right->values.row_stride,
                     part.columns,
                     part.depth};
    struct tile left = tile_at(p->left.values, part.row, part.k);
    if (lone && left.dtype == REAL_DTYPE && has_dense_rows(&left)) {
        d.rows = (const real *)left.data;
    } else {
        for (int64_t i = 0; i < part.rows; i++)
            store_reals(scratch->rows + i * d.row_stride + padded - REAL_LANES, (vreal){0});
        pack_rows(scratch->rows, d.row_stride, &left, part.rows, part.depth);
    }

    if (right->dense_depth && is_loadable(&right->values)) {
        dot_lines(right->values.dtype, &d, part.rows, lone);
        return;
    }
    if (!REAL_IS_F64 && is_coded(right) && part.rows <= 2 && p->depth % GEMM_SCALE_UNIT == 0) {
        for (int64_t i = 0; i < part.rows; i++)
            dot_codes((float *)d.sums + i * SPAN_COLUMNS, (const float *)d.rows + i * d.row_stride,
                      right, part);
        return;
    }
    d.lines = (const char *)scratch->lines;
    d.line_stride = d.row_stride * (int64_t)sizeof(real);
    for (int64_t line = 0; line < part.columns; line += DOT_LINES, d.sums += DOT_LINES) {
        d.line_count = min_i64(DOT_LINES, part.columns - line);
        struct tile lines = tile_at(right->values, part.column + line, part.k);
        if (!REAL_IS_F64 && is_coded(right))
            decode_along((float *)scratch->lines, d.row_stride, right, part.column + line,
                         d.line_count, part.k, part.depth);
        else
            pack_rows(scratch->lines, d.row_stride, &lines, d.line_count, part.depth);
        dot_lines(REAL_DTYPE, &d, part.rows, lone);
    }
}

void dot_path(const struct product *p, struct part part)
{
    struct scratch *scratch = chunk_scratch();
    int64_t depth = even_block(part.depth, DOT_SPAN, DOT_UNIT);
    struct part span = part;
    for (; span.column < part.column + part.columns; span.column += SPAN_COLUMNS) {
        span.columns = min_i64(SPAN_COLUMNS, part.column + part.columns - span.column);
        for (int64_t i = 0; i < part.rows; i++)
            for (int64_t j = 0; j < span.columns + DOT_LINES - 1 && j < SPAN_COLUMNS;
                 j += REAL_LANES)
                store_reals(scratch->sums + i * SPAN_COLUMNS + j, (vreal){0});
        for (span.k = part.k; span.k < part.k + part.depth; span.k += depth) {
            span.depth = min_i64(depth, part.k + part.depth - span.k);
            dot_span(p, span, scratch);
        }
        deliver(p, span, scratch->sums, SPAN_COLUMNS);
    }
}
