/* Moving a two-dimensional tile between any two layouts and dtypes. */
#pragma once

#include "kernels/vec.h"

/* The most that a tile may hold, in its wider dtype, if it is converted and its rows are not dense.
 */
enum { TILE_BYTES = 16 * KIB };

struct tile {
    char *data;
    enum dtype dtype;
    int64_t row_stride; /* in bytes */
    int64_t column_stride;
};

static inline struct tile dense_tile(void *data, enum dtype dtype, int64_t columns)
{
    return (struct tile){data, dtype, columns * dtype_size(dtype), dtype_size(dtype)};
}

/* Transposed, broadcast and short-rowed tiles have fast paths. `stream` is as for convert. */
void move_tile(const struct tile *to, const struct tile *from, int64_t rows, int64_t columns,
               bool stream) PER_ISA(move_tile);
