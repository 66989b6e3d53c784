#include "kernels/box.h"

#include "kernels/box_floats.h"

struct dimension {
    int64_t extent, to, from;
};

/* Drops extents of 1, puts the destination's innermost dimension first, and merges neighbours. At
 * least two dimensions are left. */
static int simplify(struct dimension *dims, const struct box *to, const struct box *from,
                    const int64_t *shape)
{
    int count = 0;
    for (int dim = BOX_RANK - 1; dim >= 0; dim--) {
        if (shape[dim] == 1)
            continue;
        int at = count++;
        for (; at > 0 && abs_i64(dims[at - 1].to) > abs_i64(to->strides[dim]); at--)
            dims[at] = dims[at - 1];
        dims[at] = (struct dimension){shape[dim], to->strides[dim], from->strides[dim]};
    }
    int rank = count > 0;
    for (int dim = 1; dim < count; dim++) {
        struct dimension *last = &dims[rank - 1];
        if (dims[dim].to == last->to * last->extent && dims[dim].from == last->from * last->extent)
            last->extent *= dims[dim].extent;
        else
            dims[rank++] = dims[dim];
    }
    while (rank < 2)
        dims[rank++] = (struct dimension){1, 0, 0};
    return rank;
}

/* A tile's rows run along the source's dense dimension, which makes it a transposition, or else
 * along the longest. */
static void choose_rows(struct dimension *dims, int rank, int64_t from_size)
{
    int best = 1;
    for (int dim = 2; dim < rank; dim++)
        if (dims[dim].from == from_size ||
            (dims[best].from != from_size && dims[dim].extent > dims[best].extent))
            best = dim;
    struct dimension rows = dims[best];
    for (; best > 1; best--)
        dims[best] = dims[best - 1];
    dims[1] = rows;
}

static void move_plainly(const struct tile *to, const struct tile *from, int64_t rows,
                         int64_t columns)
{
    move_tile(to, from, rows, columns, false);
}

static void move_converting(const struct tile *to, const struct tile *from, int64_t rows,
                            int64_t columns)
{
    enum { MOST_COLUMNS = 128 };
    int64_t capacity = TILE_BYTES / max_i64(dtype_size(to->dtype), dtype_size(from->dtype));
    int64_t width = min_i64(columns, rows == 1 ? capacity : MOST_COLUMNS);
    int64_t height = capacity / (int64_t)round_up((size_t)width, VL) / VL * VL;
    height = max_i64(height, 1);
    for (int64_t row = 0; row < rows; row += height) {
        for (int64_t column = 0; column < columns; column += width) {
            struct tile to_part = *to;
            struct tile from_part = *from;
            to_part.data += row * to->row_stride + column * to->column_stride;
            from_part.data += row * from->row_stride + column * from->column_stride;
            move_tile(&to_part, &from_part, min_i64(height, rows - row),
                      min_i64(width, columns - column), false);
        }
    }
}

static bool is_empty(const int64_t *shape)
{
    for (int dim = 0; dim < BOX_RANK; dim++)
        if (shape[dim] == 0)
            return true;
    return false;
}

void move_box(const struct box *to, const struct box *from, const int64_t shape[BOX_RANK])
{
    if (is_empty(shape))
        return;
    struct dimension dims[BOX_RANK];
    int rank = simplify(dims, to, from, shape);
    choose_rows(dims, rank, dtype_size(from->dtype));

    struct tile to_tile = {to->data, to->dtype, dims[1].to, dims[0].to};
    struct tile from_tile = {from->data, from->dtype, dims[1].from, dims[0].from};
    tile_mover *move = find_float_mover(&to_tile, &from_tile, dims[1].extent, dims[0].extent);
    if (!move)
        move = to->dtype == from->dtype ? move_plainly : move_converting;
    int64_t position[BOX_RANK] = {0};
    for (;;) {
        move(&to_tile, &from_tile, dims[1].extent, dims[0].extent);
        int dim = 2;
        for (; dim < rank && ++position[dim] == dims[dim].extent; dim++) {
            position[dim] = 0;
            to_tile.data -= (dims[dim].extent - 1) * dims[dim].to;
            from_tile.data -= (dims[dim].extent - 1) * dims[dim].from;
        }
        if (dim == rank)
            return;
        to_tile.data += dims[dim].to;
        from_tile.data += dims[dim].from;
    }
}

int64_t list_lines(const char **lines, int64_t room, const struct box *box,
                   const int64_t shape[BOX_RANK])
{
    if (is_empty(shape))
        return 0;
    struct dimension dims[BOX_RANK];
    int rank = simplify(dims, box, box, shape);
    /* Neighbouring dimensions that leave no whole line out make one run. */
    int64_t run = dtype_size(box->dtype);
    int inner = 0;
    for (; inner < rank && dims[inner].to >= 0 && dims[inner].to < run + CACHE_LINE; inner++)
        run += (dims[inner].extent - 1) * dims[inner].to;
    int64_t count = 0;
    for (int64_t at = 0; at < run && count < room; at += CACHE_LINE)
        lines[count++] = box->data + at;
    /* Runs may begin anywhere in a line. */
    bool is_aligned = (uintptr_t)box->data % CACHE_LINE == 0 &&
                      (inner == rank || dims[inner].to % CACHE_LINE == 0);
    if (!is_aligned && count < room)
        lines[count++] = box->data + run - 1;
    for (int dim = inner; dim < rank; dim++) {
        int64_t each = count;
        int64_t shift = dims[dim].to;
        int64_t end = min_i64(each * dims[dim].extent, room);
        if (each == 1) {
            for (const char *line = lines[0] + shift; count < end; line += shift)
                lines[count++] = line;
        }
        for (; count < end; count++)
            lines[count] = lines[count - each] + shift;
    }
    return count;
}
