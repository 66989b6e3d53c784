/* Lanes: f32 f64 */
#include "kernels/gemm/pack.h"

#include "kernels/block.h"
#include "kernels/transpose.h"

/* Rows that lie far apart are too short for hardware to prefetch. */
enum { ROWS_AHEAD = 8 };

static bool loads_as_vectors(const struct tile *t, int64_t stride)
{
    return dtype_in(t->dtype, REAL_IS_F64 ? SET(F64) : FLOATS) && stride == dtype_size(t->dtype);
}

static struct tile tile_of_reals(real *data, int64_t row_stride, int64_t column_stride)
{
    int64_t size = sizeof(real);
    return (struct tile){(char *)data, REAL_DTYPE, row_stride * size, column_stride * size};
}

void move_matrix(const struct tile *to, const struct tile *from, int64_t rows, int64_t columns)
{
    /* move_tile is fast where it writes dense rows. */
    int64_t size = dtype_size(to->dtype);
    if (to->row_stride == size && to->column_stride != size) {
        struct tile to_transposed = tile_transposed(*to);
        struct tile from_transposed = tile_transposed(*from);
        move_matrix(&to_transposed, &from_transposed, columns, rows);
        return;
    }
    int64_t elements = TILE_BYTES / max_i64(size, dtype_size(from->dtype));
    int64_t width = min_i64(columns, elements / min_i64(max_i64(rows, 1), 32));
    for (int64_t column = 0; column < columns; column += width) {
        for (int64_t row = 0, height = elements / width; row < rows; row += height) {
            struct tile to_part = tile_at(*to, row, column);
            struct tile from_part = tile_at(*from, row, column);
            move_tile(&to_part, &from_part, min_i64(height, rows - row),
                      min_i64(width, columns - column), false);
        }
    }
}

/* ---- Panels ---- */

INLINE void copy_panels(enum dtype dtype, real *to, struct tile b, int64_t depth, int64_t panels)
{
    int64_t panel_bytes = MICRO_COLUMNS * dtype_size(dtype);
    for (int64_t k = 0; k < depth; k++) {
        for (int64_t panel = 0; panel < panels; panel++) {
            const char *from = b.data + k * b.row_stride + panel * panel_bytes;
            UNROLL
            for (int64_t line = 0; line < panel_bytes; line += CACHE_LINE)
                __builtin_prefetch(from + ROWS_AHEAD * b.row_stride + line);
            UNROLL
            for (int j = 0; j < MICRO_COLUMNS; j += REAL_LANES)
                store_reals(to + (panel * depth + k) * MICRO_COLUMNS + j,
                            load_as_reals(dtype, from, j));
        }
    }
}

/* The depth is a multiple of the elements in a quad. */
INLINE void transpose_panel(enum dtype dtype, real *to, struct tile b, int64_t depth)
{
    int size = (int)dtype_size(dtype);
    for (int column = 0; column < MICRO_COLUMNS; column += VBYTES / size) {
        const char *from = b.data + column * b.column_stride;
        for (int64_t k = 0; k < depth; k += QUAD / size) {
            vi8 rows[QUAD];
            transpose_block(rows, from + k * size, b.column_stride, size);
            UNROLL
            for (int i = 0; i < QUAD / size; i++) {
                UNROLL
                for (int j = 0; j < VBYTES / size; j += REAL_LANES)
                    store_reals(to + (k + i) * MICRO_COLUMNS + column + j,
                                load_as_reals(dtype, (const char *)&rows[i], j));
            }
        }
    }
}

/* Rows from `first` on of one panel, from any layout. */
static void gather_panel(real *panel, struct tile b, int64_t first, int64_t depth, int64_t columns)
{
    if (columns < MICRO_COLUMNS)
        for (int64_t at = first * MICRO_COLUMNS; at < depth * MICRO_COLUMNS; at += REAL_LANES)
            store_reals(panel + at, (vreal){0});
    struct tile to = tile_of_reals(panel + first * MICRO_COLUMNS, MICRO_COLUMNS, 1);
    struct tile from = tile_at(b, first, 0);
    move_matrix(&to, &from, depth - first, columns);
}

/* Returns the number of rows that it has done. */
INLINE int64_t pack_whole_panels(enum dtype dtype, real *to, struct tile b, int64_t depth,
                                 int64_t panels)
{
    if (b.column_stride == dtype_size(dtype)) {
        copy_panels(dtype, to, b, depth, panels);
        return depth;
    }
    int64_t rows = depth - depth % (QUAD / dtype_size(dtype));
    for (int64_t panel = 0; panel < panels; panel++)
        transpose_panel(dtype, to + panel * depth * MICRO_COLUMNS,
                        tile_at(b, 0, panel * MICRO_COLUMNS), rows);
    return rows;
}

void pack_panels(real *to, const struct tile *b, int64_t depth, int64_t columns)
{
    int64_t whole = columns / MICRO_COLUMNS;
    int64_t done;
    if (!loads_as_vectors(b, b->column_stride) && !loads_as_vectors(b, b->row_stride))
        done = 0;
    else if (REAL_IS_F64 || b->dtype == F32)
        done = pack_whole_panels(REAL_DTYPE, to, *b, depth, whole);
    else if (b->dtype == F16)
        done = pack_whole_panels(F16, to, *b, depth, whole);
    else
        done = pack_whole_panels(BF16, to, *b, depth, whole);

    for (int64_t panel = done < depth ? 0 : whole; panel * MICRO_COLUMNS < columns; panel++)
        gather_panel(to + panel * depth * MICRO_COLUMNS, tile_at(*b, 0, panel * MICRO_COLUMNS),
                     panel < whole ? done : 0, depth,
                     min_i64(MICRO_COLUMNS, columns - panel * MICRO_COLUMNS));
}

/* ---- Rows ---- */

/* The depth is at least a vector: a row's last one overlaps the one before. */
INLINE void copy_rows(enum dtype dtype, real *to, int64_t stride, struct tile a, int64_t rows,
                      int64_t depth)
{
    int64_t last = depth - REAL_LANES;
    for (int64_t row = 0; row < rows; row++, to += stride) {
        const char *from = a.data + row * a.row_stride;
#pragma GCC unroll 4
        for (int64_t k = 0; k < last; k += REAL_LANES)
            store_reals(to + k, load_as_reals(dtype, from, k));
        store_reals(to + last, load_as_reals(dtype, from, last));
    }
}

void pack_rows(real *to, int64_t stride, const struct tile *a, int64_t rows, int64_t depth)
{
    struct tile dense = tile_of_reals(to, stride, 1);
    if (depth < REAL_LANES || !loads_as_vectors(a, a->column_stride))
        move_matrix(&dense, a, rows, depth);
    else if (REAL_IS_F64 || a->dtype == F32)
        copy_rows(REAL_DTYPE, to, stride, *a, rows, depth);
    else if (a->dtype == F16)
        copy_rows(F16, to, stride, *a, rows, depth);
    else
        copy_rows(BF16, to, stride, *a, rows, depth);
}

/* ---- Strips ---- */

/* A column of a strip is moved as whole vectors, and the next column overwrites the excess. */
enum { COLUMN_REACH = (MICRO_ROWS + REAL_LANES - 1) / REAL_LANES * REAL_LANES };

INLINE void copy_strips(enum dtype dtype, real *to, struct tile a, int64_t strips, int64_t depth)
{
    for (int64_t k = 0; k < depth; k++) {
        for (int64_t strip = 0; strip < strips; strip++) {
            const char *from = tile_at(a, strip * MICRO_ROWS, k).data;
            __builtin_prefetch(from + ROWS_AHEAD * a.column_stride);
            UNROLL
            for (int i = 0; i < COLUMN_REACH; i += REAL_LANES)
                store_reals(to + strip * strip_size(depth) + k * MICRO_ROWS + i,
                            load_as_reals(dtype, from, i));
        }
    }
}

void pack_strips(real *to, const struct tile *a, int64_t rows, int64_t depth)
{
    int64_t strips = 0;
    if (rows >= COLUMN_REACH && loads_as_vectors(a, a->row_stride)) {
        strips = (rows - COLUMN_REACH) / MICRO_ROWS + 1;
        if (REAL_IS_F64 || a->dtype == F32)
            copy_strips(REAL_DTYPE, to, *a, strips, depth);
        else if (a->dtype == F16)
            copy_strips(F16, to, *a, strips, depth);
        else
            copy_strips(BF16, to, *a, strips, depth);
    }
    for (int64_t row = strips * MICRO_ROWS; row < rows; row += MICRO_ROWS) {
        struct tile strip = tile_of_reals(to + row / MICRO_ROWS * strip_size(depth), MICRO_ROWS, 1);
        struct tile from = tile_transposed(tile_at(*a, row, 0));
        move_matrix(&strip, &from, depth, min_i64(MICRO_ROWS, rows - row));
    }
}
