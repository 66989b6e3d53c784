/* The contract between the map engine and its kernels.
 *
 * A kernel sees rows of dense elements of one dtype, in whole blocks. Strides, tails, conversions
 * and threads are the engine's business. A lane's result may not depend on its neighbours, since
 * the number of threads decides which those are. Rows may overlap, and are written in order. */
#pragma once

#include "kernels/vec.h"
#include "steps/map.h"

enum { MAP_BLOCK_VECTORS = 2 };

/* The type in which a kernel takes single values and parameters. */
static inline enum dtype map_scalar_dtype(enum map_op op, enum dtype dtype)
{
    return dtype_in(dtype, HALVES) && op != MAP_COPY && op != MAP_WHERE ? F32 : dtype;
}

struct map_input {
    const char *data;
    int64_t row_stride; /* in bytes */
    bool single;        /* each row is one value, of the scalar dtype */
};

struct map_rows {
    enum dtype dtype;
    int64_t rows;
    int64_t columns; /* a multiple of MAP_BLOCK_VECTORS vectors of the scalar dtype */
    char *out;
    int64_t out_row_stride;
    bool stream;            /* the output's rows are aligned, and should bypass the caches */
    int64_t prefetch_bytes; /* how far ahead of its loads a kernel should prefetch */
    struct map_input in[MAP_MAX_INPUTS];
    const char *parameters; /* an array of the scalar dtype */
};

typedef void map_kernel(const struct map_rows *rows);

/* Each source of kernels exports one table for each of its lane types. */
typedef map_kernel *const map_table[MAP_OP_COUNT];

map_kernel map_where PER_ISA(map_where);

/* Null if the operation does not compute in that dtype. */
map_kernel *map_find_kernel(enum map_op op, enum dtype dtype) PER_ISA(map_find_kernel);
