#include "scarcity.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static atomic_bool scarce, scarcity_lasts;
static atomic_long successes_left, refused, held;

void begin_scarcity(long successes, bool lasting)
{
    successes_left = successes;
    scarcity_lasts = lasting;
    refused = 0;
    scarce = true;
}

long end_scarcity(void)
{
    scarce = false;
    return refused;
}

long allocations_refused(void) { return refused; }

long blocks_held(void) { return held; }

static bool refuses(void)
{
    long left = scarce ? successes_left-- : 1;
    if (left > 0 || (left < 0 && !scarcity_lasts))
        return false;
    refused++;
    errno = ENOMEM;
    return true;
}

static void *counted(void *block)
{
    held += block != NULL;
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names. */

void *__wrap_malloc(size_t size) { return refuses() ? NULL : counted(malloc(size)); }

void *__wrap_calloc(size_t count, size_t size)
{
    return refuses() ? NULL : counted(calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size)
{
    if (!block)
        return __wrap_malloc(size);
    return refuses() ? NULL : realloc(block, size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return refuses() ? NULL : counted(aligned_alloc(alignment, size));
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size)
{
    int error = refuses() ? ENOMEM : posix_memalign(block, alignment, size);
    held += !error;
    return error;
}

char *__wrap_strdup(const char *text) { return refuses() ? NULL : counted(strdup(text)); }

void __wrap_free(void *block)
{
    held -= block != NULL;
    free(block);
}

void *__wrap_tsearch(const void *key, void **root, int (*compare)(const void *, const void *))
{
    return refuses() ? tfind(key, root, compare) : tsearch(key, root, compare);
}

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    /* Replacing a mapping with an inaccessible one takes no memory. */
    bool releases = flags & MAP_FIXED && protection == PROT_NONE;
    return !releases && refuses() ? MAP_FAILED
                                  : mmap(address, size, protection, flags, file, offset);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*main)(void *), void *argument)
{
    return refuses() ? EAGAIN : pthread_create(thread, attributes, main, argument);
}

/* NOLINTEND(bugprone-reserved-identifier) */
