/* Host memory whose large blocks are reused, and so cost no page faults. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>

#include "base/machine.h"
#include "base/sync.h"
#include "foothill/host.h"
#include "runtime/api.h"
#include "runtime/pages.h"

enum { LEAST_MAPPED = MIB, MOST_KEPT = 512 * MIB };
enum { GRAIN = 64 * KIB }; /* a multiple of every page size */

/* Lies a cache line before the caller's bytes. */
struct header {
    size_t mapped; /* the caller's bytes, rounded up; 0 for a block from the heap */
    TAILQ_ENTRY(header) link;
};

static pthread_once_t started = PTHREAD_ONCE_INIT;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(headers, header) kept = TAILQ_HEAD_INITIALIZER(kept); /* latest first */
static size_t kept_bytes;
static size_t kept_limit;

static char *bytes_of(struct header *block) { return (char *)block + CACHE_LINE; }

static void take(struct header *block)
{
    TAILQ_REMOVE(&kept, block, link);
    kept_bytes -= block->mapped;
}

static void unmap(struct header *block) { munmap(bytes_of(block) - GRAIN, GRAIN + block->mapped); }

static void trim_to(size_t limit)
{
    while (kept_bytes > limit) {
        struct header *oldest = TAILQ_LAST(&kept, headers);
        take(oldest);
        unmap(oldest);
    }
}

/* A block that both processes had would be copied at its next use, into small pages. */
static void before_fork(void)
{
    lock(&mutex);
    trim_to(0);
}

static void after_fork(void) { unlock(&mutex); }

static void start(void)
{
    kept_limit = (size_t)min_i64(MOST_KEPT, (int64_t)machine_memory() / 16);
    pthread_atfork(before_fork, after_fork, after_fork);
}

/* The latest that fits is the likeliest to be in a cache. */
static struct header *reuse(size_t bytes)
{
    lock(&mutex);
    struct header *block = TAILQ_FIRST(&kept);
    while (block && (block->mapped < bytes || block->mapped > bytes + bytes / 4))
        block = TAILQ_NEXT(block, link);
    if (block)
        take(block);
    unlock(&mutex);
    return block;
}

/* The header gets a small page, so that the caller's bytes begin a huge one. */
static struct header *map(size_t bytes)
{
    char *pages = pages_map(HUGE_PAGE + bytes, HUGE_PAGE, true);
    if (!pages)
        return NULL;
    munmap(pages, HUGE_PAGE - GRAIN);
    struct header *block = (struct header *)(pages + HUGE_PAGE - CACHE_LINE);
    block->mapped = bytes;
    return block;
}

static struct header *large_block(size_t bytes)
{
    pthread_once(&started, start);
    struct header *block = reuse(bytes);
    if (!block)
        block = map(bytes);
    if (block)
        return block;
    lock(&mutex);
    trim_to(0);
    unlock(&mutex);
    return map(bytes);
}

static struct header *small_block(size_t bytes)
{
    struct header *block = aligned_alloc(CACHE_LINE, CACHE_LINE + round_up(bytes, CACHE_LINE));
    if (block)
        block->mapped = 0;
    return block;
}

void *foothill_host_malloc(size_t bytes)
{
    if (api_enter_query(__func__))
        return NULL;
    struct header *block = NULL;
    if (bytes <= MAX_BLOCK_SIZE)
        block = bytes < LEAST_MAPPED ? small_block(bytes) : large_block(round_up(bytes, GRAIN));
    if (!block)
        fail(ACL_ERROR_BAD_ALLOC, "the host has no memory for %zu bytes", bytes);
    return block ? bytes_of(block) : NULL;
}

void foothill_host_free(void *memory)
{
    if (!memory)
        return;
    struct header *block = (struct header *)((char *)memory - CACHE_LINE);
    if (block->mapped == 0) {
        free(block);
    } else if (block->mapped > kept_limit) {
        unmap(block);
    } else {
        lock(&mutex);
        TAILQ_INSERT_HEAD(&kept, block, link);
        kept_bytes += block->mapped;
        trim_to(kept_limit);
        unlock(&mutex);
    }
}
