/* What the loops over runs and over columns share. */
#pragma once

#include "kernels/channels/patch.h"

/* A row that is no multiple of a block ends with one that overlaps the block before it. */
INLINE int64_t block_start(int64_t index, int64_t length)
{
    return min_i64(index, length - BLOCK_LANES);
}

INLINE bool can_stream(const struct patch *patch)
{
    return patch->stream && (uintptr_t)patch->out % VBYTES == 0 &&
           patch->length % BLOCK_LANES == 0 && patch->row_stride % BLOCK_LANES == 0;
}

/* ---- Sums ---- */

/* The two factors whose sums are wanted. */
struct factors {
    struct block d, centered;
};

INLINE struct factors load_factors(enum dtype dtype, bool with_dy, const struct patch *patch,
                                   int64_t index, struct block center)
{
    struct block x = load_block(dtype, patch->x, index);
    struct block centered = block_sub(x, center);
    return (struct factors){with_dy ? load_block(dtype, patch->dy, index) : centered, centered};
}

struct block_sums {
    struct block first, second;
};

INLINE void accumulate(struct block_sums *sums, struct factors factors)
{
    sums->first = block_add(sums->first, factors.d);
    sums->second = block_fma(factors.d, factors.centered, sums->second);
}

/* ---- The affine map ---- */

struct block_affine {
    struct block center, scale, offset, dy_scale;
};

INLINE struct block map_block(enum dtype dtype, bool with_dy, const struct patch *patch,
                              int64_t index, const struct block_affine *affine)
{
    struct factors factors = load_factors(dtype, with_dy, patch, index, affine->center);
    struct block out = block_fma(factors.centered, affine->scale, affine->offset);
    return with_dy ? block_fma(factors.d, affine->dy_scale, out) : out;
}

INLINE void store_mapped(enum dtype dtype, const struct patch *patch, int64_t index,
                         struct block value, bool stream)
{
    store_inexact(dtype, patch->out, index, BLOCK_LANES, value, stream);
}

/* Calls an inline function with the patch's dtype, and whether it has dy, as constants. */
#define SPECIALIZED_FOR_DY(function, dtype, patch, ...)      \
    ((patch)->dy ? function(dtype, true, patch, __VA_ARGS__) \
                 : function(dtype, false, patch, __VA_ARGS__))
#define SPECIALIZED(function, patch, ...)                                            \
    (REAL_IS_F64             ? SPECIALIZED_FOR_DY(function, F64, patch, __VA_ARGS__) \
     : (patch)->dtype == F32 ? SPECIALIZED_FOR_DY(function, F32, patch, __VA_ARGS__) \
     : (patch)->dtype == F16 ? SPECIALIZED_FOR_DY(function, F16, patch, __VA_ARGS__) \
                             : SPECIALIZED_FOR_DY(function, BF16, patch, __VA_ARGS__))
