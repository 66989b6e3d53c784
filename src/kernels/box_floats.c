#include "kernels/box_floats.h"

#include "kernels/transpose.h"

/* A ragged end is covered by one more whole piece, which overlaps the one before. */
INLINE int64_t next_piece(int64_t at, int64_t piece, int64_t total)
{
    return at + piece == total ? total : min_i64(at + piece, total - piece);
}

/* ---- Dense rows ---- */

INLINE void copy_rows(struct tile to, struct tile from, int64_t rows, int64_t columns)
{
    enum { LINES_AHEAD = 16, PAIR = 2 * VL };
    int64_t rows_ahead = ceil_div(LINES_AHEAD * (CACHE_LINE / 4), columns);
    int64_t to_ahead = rows_ahead * to.row_stride;
    int64_t from_ahead = rows_ahead * from.row_stride;
    for (int64_t row = 0; row < rows;
         row++, to.data += to.row_stride, from.data += from.row_stride) {
        int64_t at = 0;
        for (; at + PAIR <= columns; at += PAIR) {
            __builtin_prefetch(from.data + from_ahead + at * dtype_size(from.dtype));
            __builtin_prefetch(to.data + to_ahead + at * dtype_size(to.dtype), 1);
            vstore(to.dtype, to.data, at, vload(from.dtype, from.data, at));
            vstore(to.dtype, to.data, at + VL, vload(from.dtype, from.data, at + VL));
        }
        if (at + VL < columns)
            vstore(to.dtype, to.data, at, vload(from.dtype, from.data, at));
        if (at < columns) {
            __builtin_prefetch(from.data + from_ahead + (columns - 1) * dtype_size(from.dtype));
            vstore(to.dtype, to.data, columns - VL, vload(from.dtype, from.data, columns - VL));
        }
    }
}

/* ---- Transposition, in blocks of one vector from each of a few columns ---- */

INLINE int64_t block_rows(enum dtype from) { return QUAD / dtype_size(from); }
INLINE int64_t block_columns(enum dtype from) { return VBYTES / dtype_size(from); }

INLINE void transpose_at(struct tile to, struct tile from, int64_t row, int64_t column)
{
    int size = (int)dtype_size(from.dtype);
    vi8 block[QUAD];
    transpose_block(block, from.data + row * size + column * from.column_stride, from.column_stride,
                    size);
    UNROLL
    for (int i = 0; i < block_rows(from.dtype); i++) {
        UNROLL
        for (int at = 0; at < block_columns(from.dtype); at += VL)
            vstore(to.dtype, to.data + (row + i) * to.row_stride, column + at,
                   vload(from.dtype, &block[i], at));
    }
}

/* The side whose runs lie further apart is walked along them, so that few runs are open at once:
 * runs that are a power of two apart would evict each other. Meanwhile the runs of the next pass
 * are fetched, one by one. */
INLINE void transpose(struct tile to, struct tile from, int64_t rows, int64_t columns)
{
    int64_t height = block_rows(from.dtype);
    int64_t width = block_columns(from.dtype);
    bool follows_source = abs_i64(from.column_stride) > abs_i64(to.row_stride);
    int64_t passes = follows_source ? columns : rows;
    int64_t length = follows_source ? rows : columns;
    int64_t runs = follows_source ? width : height;
    int64_t step = follows_source ? height : width;
    const char *first_run = follows_source ? from.data : to.data;
    int64_t run_stride = follows_source ? from.column_stride : to.row_stride;
    int64_t size = dtype_size(follows_source ? from.dtype : to.dtype);
    /* Each block moves this many lines, at least one. */
    int64_t lines = ceil_div(height * width * 4, CACHE_LINE);
    for (int64_t pass = 0; pass < passes; pass = next_piece(pass, runs, passes)) {
        const char *ahead = first_run + (pass + runs) * run_stride;
        int64_t fetched = 0;
        for (int64_t at = 0; at < length; at = next_piece(at, step, length)) {
            UNROLL
            for (int64_t i = 0; i < lines; i++)
                __builtin_prefetch(ahead + fetched + i * CACHE_LINE);
            fetched += lines * CACHE_LINE;
            if (fetched >= length * size) {
                fetched = 0;
                ahead += run_stride;
            }
            transpose_at(to, from, follows_source ? at : pass, follows_source ? pass : at);
        }
    }
}

/* ---- Choosing ---- */

typedef void typed_mover(struct tile to, struct tile from, int64_t rows, int64_t columns);

INLINE struct tile typed(const struct tile *t, enum dtype dtype)
{
    return (struct tile){t->data, dtype, t->row_stride, t->column_stride};
}

INLINE void move_typed(typed_mover *move, const struct tile *to, const struct tile *from,
                       int64_t rows, int64_t columns)
{
    if (from->dtype == F16)
        move(typed(to, F32), typed(from, F16), rows, columns);
    else if (from->dtype == BF16)
        move(typed(to, F32), typed(from, BF16), rows, columns);
    else if (to->dtype == F16)
        move(typed(to, F16), typed(from, F32), rows, columns);
    else if (to->dtype == BF16)
        move(typed(to, BF16), typed(from, F32), rows, columns);
    else
        move(typed(to, F32), typed(from, F32), rows, columns);
}

static void move_rows(const struct tile *to, const struct tile *from, int64_t rows, int64_t columns)
{
    move_typed(copy_rows, to, from, rows, columns);
}

static void move_transposed(const struct tile *to, const struct tile *from, int64_t rows,
                            int64_t columns)
{
    move_typed(transpose, to, from, rows, columns);
}

tile_mover *find_float_mover(const struct tile *to, const struct tile *from, int64_t rows,
                             int64_t columns)
{
    dtype_set both = SET(to->dtype) | SET(from->dtype);
    /* Between equal dtypes only bits are moved. */
    bool is_known = both == SET(I32) || ((both & SET(F32)) && !(both & ~(dtype_set)FLOATS));
    if (!is_known || to->column_stride != dtype_size(to->dtype))
        return NULL;
    if (from->column_stride == dtype_size(from->dtype))
        return columns >= VL ? move_rows : NULL;
    bool transposes = from->row_stride == dtype_size(from->dtype) &&
                      rows >= block_rows(from->dtype) && columns >= block_columns(from->dtype);
    return transposes ? move_transposed : NULL;
}
