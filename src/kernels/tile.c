#include "kernels/tile.h"

#include <stdalign.h>

#include "kernels/convert.h"
#include "kernels/transpose.h"

enum { SHORT_ROW_BYTES = 64 };

/* A copy without conversion, in locals that no store can alias. */
struct copy {
    char *to;
    const char *from;
    int64_t to_row, to_column;
    int64_t from_row, from_column;
    int64_t rows, columns;
};

static struct copy part_of(struct copy c, int64_t row, int64_t column, int64_t rows,
                           int64_t columns)
{
    c.to += row * c.to_row + column * c.to_column;
    c.from += row * c.from_row + column * c.from_column;
    c.rows = rows;
    c.columns = columns;
    return c;
}

INLINE void copy_elements(struct copy c, int size)
{
    if (c.columns < 8 && c.rows > c.columns)
        c = (struct copy){c.to,          c.from,     c.to_column, c.to_row,
                          c.from_column, c.from_row, c.columns,   c.rows};
    for (int64_t row = 0; row < c.rows; row++) {
        char *to = c.to + row * c.to_row;
        const char *from = c.from + row * c.from_row;
#pragma GCC unroll 4
        for (int64_t column = 0; column < c.columns; column++)
            memmove(to + column * c.to_column, from + column * c.from_column, (size_t)size);
    }
}

/* ---- Dense rows ---- */

/* Two moves of a fixed size, which overlap, cover any length up to twice that size. */
INLINE void copy_rows_by_two_moves(struct copy c, int64_t bytes, int move)
{
    for (int64_t row = 0; row < c.rows; row++) {
        char *to = c.to + row * c.to_row;
        const char *from = c.from + row * c.from_row;
        /* In pieces, since GCC calls the C library for a longer memmove. */
        UNROLL
        for (int at = 0; at < move; at += 16) {
            size_t piece = (size_t)min_i64(move, 16);
            memmove(to + at, from + at, piece);
            memmove(to + bytes - move + at, from + bytes - move + at, piece);
        }
    }
}

INLINE void copy_line(char *to, const char *from, bool stream)
{
    UNROLL
    for (int at = 0; at < CACHE_LINE; at += VBYTES)
        vstore_or_stream(to + at, vload_bytes(from + at), stream);
}

/* Aligned lines, and one more at each ragged end. */
static void copy_long_rows(struct copy c, int64_t bytes)
{
    for (int64_t row = 0; row < c.rows; row++) {
        char *to = c.to + row * c.to_row;
        const char *from = c.from + row * c.from_row;
        int64_t at = (int64_t)(-(uintptr_t)to % CACHE_LINE);
        if (at > 0)
            copy_line(to, from, false);
        for (; at + CACHE_LINE <= bytes; at += CACHE_LINE) {
            __builtin_prefetch(to + at + PREFETCH_BYTES, 1);
            copy_line(to + at, from + at, false);
        }
        if (at < bytes)
            copy_line(to + bytes - CACHE_LINE, from + bytes - CACHE_LINE, false);
    }
}

/* memcpy cannot be told when to stream. The ragged ends are exact, since a line that gets both
 * kinds of store makes a round trip to memory in between. */
static void stream_long_rows(struct copy c, int64_t bytes)
{
    for (int64_t row = 0; row < c.rows; row++) {
        char *to = c.to + row * c.to_row;
        const char *from = c.from + row * c.from_row;
        int64_t at = (int64_t)(-(uintptr_t)to % CACHE_LINE);
        if (at > 0)
            memcpy(to, from, (size_t)at);
        for (; at + CACHE_LINE <= bytes; at += CACHE_LINE) {
            __builtin_prefetch(from + at + PREFETCH_BYTES);
            copy_line(to + at, from + at, true);
        }
        if (at < bytes)
            memcpy(to + at, from + at, (size_t)(bytes - at));
    }
}

static void copy_rows(struct copy c, int64_t bytes, bool stream)
{
    if (bytes > SHORT_ROW_BYTES && stream)
        stream_long_rows(c, bytes);
    else if (bytes > SHORT_ROW_BYTES)
        copy_long_rows(c, bytes);
    else if (bytes >= 32)
        copy_rows_by_two_moves(c, bytes, 32);
    else if (bytes >= 16)
        copy_rows_by_two_moves(c, bytes, 16);
    else if (bytes >= 8)
        copy_rows_by_two_moves(c, bytes, 8);
    else if (bytes >= 4)
        copy_rows_by_two_moves(c, bytes, 4);
    else if (bytes >= 2)
        copy_rows_by_two_moves(c, bytes, 2);
    else
        copy_rows_by_two_moves(c, bytes, 1);
}

/* ---- One value for each row ---- */

INLINE void fill_rows(struct copy c, int size, bool stream)
{
    int64_t bytes = c.columns * size;
    int64_t row = 0;
    if (bytes < VBYTES) {
        /* Where rows abut, a whole vector may spill into those that are still to be written. */
        int64_t spilling_rows = c.to_row == bytes ? c.rows - VBYTES / bytes : 0;
        for (; row < spilling_rows; row++)
            vstore_bytes(c.to + row * bytes, vrepeat(c.from + row * c.from_row, size));
        copy_elements(part_of(c, row, 0, c.rows - row, c.columns), size);
        return;
    }
    for (; row < c.rows; row++) {
        char *to = c.to + row * c.to_row;
        vi8 value = vrepeat(c.from + row * c.from_row, size);
        /* The C library can fill whole lines without reading them first. */
        if (!stream && bytes >= 4 * KIB && !vany(value != value[0])) {
            memset(to, value[0], (size_t)bytes);
            continue;
        }
        bool streams = stream && (uintptr_t)to % VBYTES == 0;
        int64_t at = 0;
        for (; at + VBYTES <= bytes; at += VBYTES)
            vstore_or_stream(to + at, value, streams);
        if (at < bytes)
            vstore_bytes(to + bytes - VBYTES, value);
    }
}

/* ---- Transposition ---- */

/* Of whole blocks. */
INLINE void transpose_blocks(struct copy c, int size)
{
    for (int64_t column = 0; column < c.columns; column += VBYTES / size) {
        for (int64_t row = 0; row < c.rows; row += QUAD / size) {
            vi8 block[QUAD];
            transpose_block(block, c.from + row * size + column * c.from_column, c.from_column,
                            size);
            UNROLL
            for (int i = 0; i < QUAD / size; i++)
                vstore_bytes(c.to + (row + i) * c.to_row + column * size, block[i]);
        }
    }
}

/* A ragged side ends with one more block, which overlaps the one before it. */
INLINE void transpose(struct copy c, int size)
{
    const int height = QUAD / size;
    const int width = VBYTES / size;
    if (c.rows < height || c.columns < width) {
        copy_elements(c, size);
        return;
    }
    for (int bottom = 0; bottom <= (c.rows % height != 0); bottom++)
        for (int right = 0; right <= (c.columns % width != 0); right++)
            transpose_blocks(part_of(c, bottom ? c.rows - height : 0, right ? c.columns - width : 0,
                                     bottom ? height : c.rows & -height,
                                     right ? width : c.columns & -width),
                             size);
}

/* ---- Reversal ---- */

/* With the strides as constants, compilers shuffle whole vectors. */
INLINE void reverse_rows(struct copy c, int size)
{
    for (int64_t row = 0; row < c.rows; row++) {
        char *to = c.to + row * c.to_row;
        const char *from = c.from + row * c.from_row;
        INDEPENDENT_ITERATIONS
        for (int64_t i = 0; i < c.columns; i++) {
            if (size == 2)
                ((uint16_t *)to)[i] = ((const uint16_t *)from)[-i];
            else if (size == 4)
                ((uint32_t *)to)[i] = ((const uint32_t *)from)[-i];
            else
                ((uint64_t *)to)[i] = ((const uint64_t *)from)[-i];
        }
    }
}

/* ---- Choosing ---- */

INLINE void copy_strided_as(struct copy c, int size, bool stream)
{
    if (c.to_column == size && c.from_column == 0)
        fill_rows(c, size, stream);
    else if (c.to_column == size && c.from_column == -size && c.columns >= QUAD && size > 1 &&
             size < QUAD)
        reverse_rows(c, size);
    else if (c.to_column == size && c.from_row == size && size < QUAD)
        transpose(c, size);
    else
        copy_elements(c, size);
}

static void copy_strided(struct copy c, int64_t size, bool stream)
{
    switch (size) {
    case 1: copy_strided_as(c, 1, stream); break;
    case 2: copy_strided_as(c, 2, stream); break;
    case 4: copy_strided_as(c, 4, stream); break;
    case 8: copy_strided_as(c, 8, stream); break;
    default: copy_strided_as(c, 16, stream); break;
    }
}

static bool has_dense_rows(const struct tile *t)
{
    return t->column_stride == dtype_size(t->dtype);
}

static bool is_dense(const struct tile *t, int64_t rows, int64_t columns)
{
    return has_dense_rows(t) && (rows == 1 || t->row_stride == columns * t->column_stride);
}

static bool has_long_rows(const struct tile *t, int64_t columns)
{
    return has_dense_rows(t) && columns * t->column_stride > SHORT_ROW_BYTES;
}

/* Writes a transposed tile out in slices, and meanwhile fetches the source of the tile below it,
 * whose runs are too many and too short for hardware to follow. */
static void stream_and_prefetch(struct tile to, struct tile between, const struct tile *source,
                                int64_t rows, int64_t columns)
{
    enum { SLICE_ROWS = 4 };
    int64_t run = rows * source->row_stride;
    bool ragged = ((uintptr_t)to.data | (uintptr_t)to.row_stride) % CACHE_LINE != 0;
    int64_t column = 0;
    for (int64_t row = 0; row < rows; row += SLICE_ROWS) {
        for (; column * rows < (row + SLICE_ROWS) * columns && column < columns; column++)
            for (int64_t at = run; at < 2 * run; at += CACHE_LINE)
                __builtin_prefetch(source->data + column * source->column_stride + at, 0, 2);
        /* Ragged ends go through the cache. */
        for (int64_t i = rows; ragged && i < rows + SLICE_ROWS; i++) {
            __builtin_prefetch(to.data + i * to.row_stride, 1, 2);
            __builtin_prefetch(to.data + i * to.row_stride + columns * to.column_stride - 1, 1, 2);
        }
        move_tile(&to, &between, min_i64(SLICE_ROWS, rows - row), columns, true);
        to.data += SLICE_ROWS * to.row_stride;
        between.data += SLICE_ROWS * between.row_stride;
    }
}

/* Rearranges on one side, in a dense buffer, and converts on the other. */
static void move_through_buffer(const struct tile *to, const struct tile *from, int64_t rows,
                                int64_t columns, bool stream)
{
    alignas(CACHE_LINE) char buffer[TILE_BYTES];
    bool source_is_ready = is_dense(from, rows, columns) || has_long_rows(from, columns);
    struct tile between = dense_tile(buffer, source_is_ready ? to->dtype : from->dtype, columns);
    move_tile(&between, from, rows, columns, false);
    if (stream && from->row_stride == dtype_size(from->dtype) && has_long_rows(to, columns))
        stream_and_prefetch(*to, between, from, rows, columns);
    else
        move_tile(to, &between, rows, columns, stream);
}

/* A transposition writes many rows at once, and rows far apart evict each other from the cache. */
static bool transposes_far_apart(const struct tile *to, const struct tile *from, int64_t rows,
                                 int64_t columns)
{
    int64_t size = dtype_size(from->dtype);
    return from->row_stride == size && from->column_stride != 0 && rows >= 8 &&
           has_long_rows(to, columns) && !is_dense(to, rows, columns) &&
           rows * columns * size <= TILE_BYTES;
}

void move_tile(const struct tile *to, const struct tile *from, int64_t rows, int64_t columns,
               bool stream)
{
    if (is_dense(to, rows, columns) && is_dense(from, rows, columns)) {
        columns *= rows;
        rows = 1;
    }
    struct copy c = {to->data,         from->data,          to->row_stride, to->column_stride,
                     from->row_stride, from->column_stride, rows,           columns};
    bool converts = to->dtype != from->dtype;
    bool dense_rows = has_dense_rows(to) && has_dense_rows(from);

    if (dense_rows && !converts) {
        copy_rows(c, columns * to->column_stride, stream);
    } else if (dense_rows &&
               (rows == 1 || has_long_rows(to, columns) || has_long_rows(from, columns))) {
        for (int64_t row = 0; row < rows; row++)
            convert(c.to + row * c.to_row, to->dtype, c.from + row * c.from_row, from->dtype,
                    columns, stream);
    } else if (converts || transposes_far_apart(to, from, rows, columns)) {
        move_through_buffer(to, from, rows, columns, stream);
    } else {
        copy_strided(c, dtype_size(to->dtype), stream);
    }
}
