/* The ways to compute a part of a floating-point product. Each works within one chunk, in its
 * scratch memory. The order of a sum never depends on which rows and columns the part has, provided
 * that its first column is a multiple of MICRO_COLUMNS. */
#pragma once

#include "kernels/block.h"
#include "kernels/gemm/product.h"

typedef void path_function(const struct product *p, struct part part);

/* Few rows, and a right factor that is read once, along its depth. */
enum { DOT_ROWS = 12 };
path_function dot_path PER_REAL(dot_path);

/* Few rows, and a right factor that is read once, across its lines, which are dense that way. */
enum { SWEEP_ROWS = 18 };
path_function sweep_path PER_REAL(sweep_path);

/* A whole product so small that preparing it would take longer, with `real` operands alone. */
enum { TINY_DEPTH = 8, TINY_WORK = 400 };
path_function tiny_path PER_REAL(tiny_path);

/* Any shape. Codes must be the left factor if their depth is dense, and otherwise the right. */
enum { BAND_ROWS = 8 * MICRO_ROWS, BLOCK_COLUMNS = 128 };
path_function blocked_path PER_REAL(blocked_path);

/* Applies alpha and the addend to a part's finished sums, and stores them. Their rows are padded
 * to whole vectors. */
void deliver(const struct product *p, struct part part, real *sums, int64_t stride)
    PER_REAL(deliver);

static inline bool is_loadable(const struct tile *t)
{
    return dtype_in(t->dtype, REAL_IS_F64 ? SET(F64) : FLOATS);
}

static inline struct tile tile_of_sums(real *sums, int64_t stride)
{
    return (struct tile){(char *)sums, REAL_DTYPE, stride * (int64_t)sizeof(real), sizeof(real)};
}
