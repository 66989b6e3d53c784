/* How threads share the chunks of a loop, in the pool and in a program's own team.
 *
 * Each starts on its own range, so that repeated loops find their data in the same cache, and then
 * takes from the others'. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>

#include "base/util.h"

/* The counter only grows, and each loop counts from a new base: resetting it would take its cache
 * line away from its thread. Handing a line to another core can take a quarter of a microsecond. */
struct claims {
    alignas(CACHE_LINE) _Atomic int64_t count;
};

struct shared_loop {
    struct claims *claims; /* of each thread's range */
    int64_t base;
    int64_t chunks;
    bool backwards;
};

struct chunk_range {
    struct claims *claims;
    int64_t begin, length;
};

static inline struct chunk_range range_in(const struct shared_loop *loop, int index, int threads)
{
    int64_t begin = loop->chunks * index / threads;
    return (struct chunk_range){&loop->claims[index], begin,
                                loop->chunks * (index + 1) / threads - begin};
}

/* A range's last chunks come last in both directions. They are the ones that a faster thread takes
 * over, and their data can then stay in its cache from one loop to the next. */
static inline int64_t chunk_in_turn(int64_t turn, int64_t length, bool backwards)
{
    enum { CONTESTED_CHUNKS = 2 };
    int64_t own = length - min_i64(length / 4, CONTESTED_CHUNKS);
    return backwards && turn < own ? own - 1 - turn : turn;
}

/* Returns -1 once the range has no more. */
static inline int64_t claim_chunk(const struct shared_loop *loop, struct chunk_range range)
{
    _Atomic int64_t *count = &range.claims->count;
    int64_t seen = atomic_load_explicit(count, memory_order_relaxed);
    for (;;) {
        int64_t taken = max_i64(seen - loop->base, 0);
        if (taken == range.length)
            return -1;
        if (atomic_compare_exchange_weak_explicit(count, &seen, loop->base + taken + 1,
                                                  memory_order_relaxed, memory_order_relaxed))
            return range.begin + chunk_in_turn(taken, range.length, loop->backwards);
    }
}
