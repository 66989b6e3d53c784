/* Few rows against long dense lines: dot products, several at a time, straight from memory. */
/* Lanes: f32 f64 */
#include "kernels/gemm/dot.h"

#include "kernels/gemm/codes.h"
#include "kernels/gemm/paths.h"
#include "runtime/pool.h"

/* A span is no power of two, so that its runs seldom compete for the same sets of the cache. */
enum {
    TILE_ROWS = 3,
    MOST_LINES = 2 * DOT_LINES,
    SPAN_COLUMNS = 496,
    LINE_STRIDE = DOT_SPAN + CACHE_LINE / sizeof(real)
};

/* In each stream. Lines that lie whole pages apart evict each other if they come sooner. */
enum { AHEAD_BYTES = 256 };

struct scratch {
    real sums[DOT_ROWS * SPAN_COLUMNS];
    real lines[MOST_LINES * LINE_STRIDE];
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

/* A lone row takes twice the lines, to have enough sums that do not wait for each other. */
INLINE int lines_in_tile(int rows) { return rows == 1 ? MOST_LINES : DOT_LINES; }

/* `count` is less than REAL_LANES only at the end of the lines. */
INLINE void dot_step(enum dtype dtype, int rows, vreal sums[][MOST_LINES], const struct dots *d,
                     const char *const *lines, int64_t k, int64_t count)
{
    vreal left[TILE_ROWS];
    UNROLL
    for (int i = 0; i < rows; i++)
        left[i] = load_reals(d->rows + i * d->row_stride + k);
    UNROLL
    for (int j = 0; j < lines_in_tile(rows); j++) {
        const char *from = lines[j] + k * dtype_size(dtype);
        vreal right = __builtin_constant_p(count) ? load_as_reals(dtype, from, 0)
                                                  : load_last(dtype, from, count);
        UNROLL
        for (int i = 0; i < rows; i++)
            sums[i][j] = vfma(left[i], right, sums[i][j]);
    }
}

/* Where lines are missing at the end, the last one stands in. */
INLINE void dot_tile(enum dtype dtype, int rows, const struct dots *d, int64_t tile, int64_t run)
{
    const char *lines[MOST_LINES];
    UNROLL
    for (int j = 0; j < lines_in_tile(rows); j++)
        lines[j] = d->lines + min_i64(tile + j * run, d->line_count - 1) * d->line_stride;

    vreal sums[TILE_ROWS][MOST_LINES] = {0};
    int64_t k = 0;
    int64_t in_cache_line = CACHE_LINE / dtype_size(dtype);
    for (; k + in_cache_line <= d->depth; k += in_cache_line) {
        UNROLL
        for (int j = 0; j < lines_in_tile(rows); j++)
            __builtin_prefetch(lines[j] + k * dtype_size(dtype) + AHEAD_BYTES);
        UNROLL
        for (int64_t step = 0; step < in_cache_line; step += REAL_LANES)
            dot_step(dtype, rows, sums, d, lines, k + step, REAL_LANES);
    }
    for (; k + REAL_LANES <= d->depth; k += REAL_LANES)
        dot_step(dtype, rows, sums, d, lines, k, REAL_LANES);
    if (k < d->depth)
        dot_step(dtype, rows, sums, d, lines, k, d->depth - k);

    UNROLL
    for (int i = 0; i < rows; i++) {
        UNROLL
        for (int j = 0; j < lines_in_tile(rows); j += DOT_LINES)
            add_lane_sums(d->sums + i * SPAN_COLUMNS + tile + j * run, run, sums[i] + j);
    }
}

/* For one row and one line, whose sums share the depth. */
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
    int64_t run = run_length(all->line_count, lines_in_tile(rows == 1 ? 1 : TILE_ROWS));
    for (int64_t tile = 0; tile < run; tile++) {
        struct dots d = *all;
        if (rows == 1)
            dot_tile(dtype, 1, &d, tile, run);
        /* Threes and twos make up any other number. */
        for (int64_t left = rows; left > 1;) {
            int taken = left == 2 || left == 4 ? 2 : TILE_ROWS;
            if (taken == 2)
                dot_tile(dtype, 2, &d, tile, run);
            else
                dot_tile(dtype, TILE_ROWS, &d, tile, run);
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
    for (int64_t line = 0; line < part.columns; line += MOST_LINES, d.sums += MOST_LINES) {
        d.line_count = min_i64(MOST_LINES, part.columns - line);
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
            for (int64_t j = 0; j < multiple_above(span.columns, MOST_LINES); j += REAL_LANES)
                store_reals(scratch->sums + i * SPAN_COLUMNS + j, (vreal){0});
        for (span.k = part.k; span.k < part.k + part.depth; span.k += depth) {
            span.depth = min_i64(depth, part.k + part.depth - span.k);
            dot_span(p, span, scratch);
        }
        deliver(p, span, scratch->sums, SPAN_COLUMNS);
    }
}
