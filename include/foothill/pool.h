/* Lets a program's own memory pool tell `foothill check` about the pieces that it hands out.
 *
 * Once a block from aclrtMalloc, aclrtMallocHost or aclrtReserveMemAddress has had a piece, every
 * copy and operator must keep within one piece that is in use. A piece that is taken counts as
 * never written. Declare pieces in the order in which work on them is submitted.
 *
 * The header needs no library beyond dlopen, and does nothing without Foothill, so a program may
 * keep a copy of it and run unchanged on hardware. */
#ifndef FOOTHILL_POOL_H
#define FOOTHILL_POOL_H

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

enum foothill_pool_action { FOOTHILL_POOL_TAKE = 1, FOOTHILL_POOL_RETURN = 2 };

/* In libfoothill.so. Use the two functions at the end, which do not need it at link time. */
void foothill_pool_event(enum foothill_pool_action action, const void *piece, size_t bytes);

static inline void foothill_pool_notify(enum foothill_pool_action action, const void *piece,
                                        size_t bytes)
{
    static void *found; /* its own address stands for none */
    void *symbol = __atomic_load_n(&found, __ATOMIC_RELAXED);
    if (!symbol) {
        void *library = dlopen("libfoothill.so", RTLD_LAZY | RTLD_NOLOAD);
        symbol = library ? dlsym(library, "foothill_pool_event") : NULL;
        symbol = symbol ? symbol : (void *)&found;
        __atomic_store_n(&found, symbol, __ATOMIC_RELAXED);
    }
    if (symbol != (void *)&found) {
        __typeof__(foothill_pool_event) *event;
        memcpy(&event, &symbol, sizeof symbol);
        event(action, piece, bytes);
    }
}

/* The pool hands out these bytes: as many as were asked for, without its padding. */
static inline void foothill_pool_take(const void *piece, size_t bytes)
{
    foothill_pool_notify(FOOTHILL_POOL_TAKE, piece, bytes);
}

/* The piece goes back to the pool. Work that is already queued on it may still run. */
static inline void foothill_pool_return(const void *piece)
{
    foothill_pool_notify(FOOTHILL_POOL_RETURN, piece, 0);
}

#ifdef __cplusplus
}
#endif

#endif
