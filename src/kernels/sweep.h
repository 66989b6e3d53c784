/* One pass over dense tensors of one floating dtype, a block at a time, shared among threads. */
#pragma once

#include "kernels/block.h"
#include "runtime/pool.h"
#include "steps/view.h"

/* The job of a sweep begins with this. */
struct sweep {
    enum dtype dtype;
    int64_t count;
    int64_t chunk; /* in elements */
};

static inline struct sweep sweep_of(const view *v)
{
    return (struct sweep){v->dtype, view_count(v)};
}

/* Handles `count` elements, at most a block, from `at`. The dtype is a constant. */
typedef void sweep_function(void *state, enum dtype dtype, int64_t at, int count);

/* Chunks begin at a multiple of 256 elements. There are about as many for each thread. */
static inline void run_sweep(struct sweep *sweep, int64_t least_chunk, chunk_function *function)
{
    enum { WHOLE_BLOCKS = 256, MOST_CHUNK = 64 * KIB };
    int64_t chunk = min_i64(max_i64(sweep->count / (8 * pool_threads()), least_chunk), MOST_CHUNK);
    int64_t chunks = ceil_div(sweep->count, chunk);
    if (chunks > pool_threads())
        chunks = ceil_div(chunks, pool_threads()) * pool_threads();
    sweep->chunk = ceil_div(sweep->count, chunks * WHOLE_BLOCKS) * WHOLE_BLOCKS;
    parallel_for(ceil_div(sweep->count, sweep->chunk), function, sweep);
}

INLINE void sweep_as(enum dtype dtype, int64_t at, int64_t end, sweep_function *function,
                     void *state)
{
    for (; at + BLOCK_LANES <= end; at += BLOCK_LANES)
        function(state, dtype, at, BLOCK_LANES);
    if (at < end)
        function(state, dtype, at, (int)(end - at));
}

/* The state should be a local variable, which no store can alias. */
INLINE void sweep_chunk(const struct sweep *sweep, int64_t chunk, sweep_function *function,
                        void *state)
{
    int64_t begin = chunk * sweep->chunk;
    int64_t end = min_i64(begin + sweep->chunk, sweep->count);
    if (REAL_IS_F64)
        sweep_as(F64, begin, end, function, state);
    else if (sweep->dtype == F32)
        sweep_as(F32, begin, end, function, state);
    else if (sweep->dtype == F16)
        sweep_as(F16, begin, end, function, state);
    else
        sweep_as(BF16, begin, end, function, state);
}

/* load_some, which also asks for what follows. */
INLINE struct block load_ahead(enum dtype dtype, const char *base, int64_t at, int count)
{
    __builtin_prefetch(base + at * dtype_size(dtype) + PREFETCH_BYTES);
    return load_some(dtype, base, at, count);
}
