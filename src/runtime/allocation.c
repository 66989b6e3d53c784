#include "runtime/allocation.h"

#include <search.h>

#include "base/sync.h"
#include "observe/observe.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *tree;

/* Programs pass the same addresses again and again, and a walk down a large tree costs more than a
 * tiny operator. Taking any block out of the tree begins a new epoch, which empties the cache. */
enum { CACHE_BITS = 14, USUAL_ALIGNMENT_BITS = 9 };
static struct cached {
    struct allocation *block;
    uint64_t epoch;
} cache[1 << CACHE_BITS];
static uint64_t epoch = 1;

/* Blocks that overlap compare equal, so a one-byte key finds the block around it. */
static int compare(const void *left, const void *right)
{
    const struct allocation *a = left;
    const struct allocation *b = right;
    if (a->start < b->start)
        return (uintptr_t)b->start - (uintptr_t)a->start >= a->size ? -1 : 0;
    return (uintptr_t)a->start - (uintptr_t)b->start >= b->size ? 1 : 0;
}

static struct allocation *find(const void *address)
{
    struct allocation key = {.start = (char *)address, .size = 1};
    struct allocation **node = tfind(&key, &tree, compare);
    return node ? *node : NULL;
}

static struct allocation *find_cached(const void *address)
{
    uintptr_t unit = (uintptr_t)address >> USUAL_ALIGNMENT_BITS;
    struct cached *it = &cache[(unit ^ unit >> CACHE_BITS) % COUNT_OF(cache)];
    if (it->epoch == epoch && (uintptr_t)address - (uintptr_t)it->block->start < it->block->size)
        return it->block;
    struct allocation *block = find(address);
    if (block)
        *it = (struct cached){block, epoch};
    return block;
}

static void take_out(struct allocation *allocation)
{
    tdelete(allocation, &tree, compare);
    epoch++;
    if (allocation->watched)
        observe_block_freed(allocation->watched);
}

static void show_to_checker(struct allocation *allocation)
{
    static const enum block_kind kinds[] = {
        [ALLOCATION_DEVICE] = BLOCK_DEVICE,
        [ALLOCATION_PINNED] = BLOCK_PINNED,
        [ALLOCATION_REGISTERED] = BLOCK_REGISTERED,
        [ALLOCATION_RESERVED] = BLOCK_RESERVED,
    };
    allocation->watched = observe_block(kinds[allocation->kind], &allocation->start,
                                        allocation->size, &allocation->shift);
}

aclError allocation_insert(struct allocation *allocation)
{
    allocation->start = allocation->storage;
    if (observed.check && allocation->kind != ALLOCATION_INTERNAL)
        show_to_checker(allocation);
    allocation->references = 1;
    lock(&mutex);
    struct allocation **node = tsearch(allocation, &tree, compare);
    bool inserted = node && *node == allocation;
    unlock(&mutex);
    if (inserted)
        return ACL_SUCCESS;

    if (allocation->watched)
        observe_block_freed(allocation->watched);
    allocation_release(allocation);
    return node ? fail(ACL_ERROR_RT_PARAM_INVALID, "the range overlaps device or pinned memory")
                : fail_host_memory();
}

aclError allocation_remove(const char *argument, const void *start, enum allocation_kind kind,
                           struct allocation **allocation)
{
    static const char *const makers[] = {
        [ALLOCATION_DEVICE] = "aclrtMalloc",
        [ALLOCATION_PINNED] = "aclrtMallocHost",
        [ALLOCATION_REGISTERED] = "aclrtHostRegister",
        [ALLOCATION_RESERVED] = "aclrtReserveMemAddress",
        [ALLOCATION_INTERNAL] = "the library itself",
    };
    if (!start)
        return fail_null(argument);

    aclError status = ACL_SUCCESS;
    lock(&mutex);
    struct allocation *found = *allocation = find(start);
    if (!found)
        status = fail(ACL_ERROR_RT_PARAM_INVALID, "%s (%p) was already freed, or is not from %s",
                      argument, start, makers[kind]);
    else if (found->kind != kind)
        status = fail(ACL_ERROR_RT_PARAM_INVALID, "%s is from %s, but must be from %s", argument,
                      makers[found->kind], makers[kind]);
    else if (found->start != start)
        status = fail(ACL_ERROR_RT_PARAM_INVALID, "%s is %td bytes into its block, not its start",
                      argument, (const char *)start - found->start);
    else
        take_out(found);
    unlock(&mutex);
    return status ? observe_misuse(RULE_INVALID_FREE, start, status) : status;
}

struct allocation *allocation_acquire(const void *address)
{
    lock(&mutex);
    struct allocation *allocation = find_cached(address);
    if (allocation)
        atomic_fetch_add_explicit(&allocation->references, 1, memory_order_relaxed);
    unlock(&mutex);
    return allocation;
}

void allocation_release(struct allocation *allocation)
{
    if (!allocation || --allocation->references > 0)
        return;
    if (allocation->watched)
        observe_block_gone(allocation->watched);
    allocation->destroy(allocation);
}

static bool within_block(const struct allocation *allocation, int64_t origin, int64_t begin,
                         int64_t end)
{
    return begin >= -origin && end <= (int64_t)allocation->size - origin;
}

bool allocation_holds(struct allocation *allocation, const void *address, int64_t begin,
                      int64_t end)
{
    int64_t origin = (const char *)address - allocation->start;
    if (!within_block(allocation, origin, begin, end))
        return false;
    return !allocation->is_backed ||
           allocation->is_backed(allocation, (size_t)(origin + begin), (size_t)(end - begin));
}

struct text allocation_overrun(const struct allocation *allocation, const void *address,
                               int64_t begin, int64_t end)
{
    int64_t origin = (const char *)address - allocation->start;
    struct text text = text_of("covers bytes %ld to %ld of ", origin + begin, origin + end);
    if (within_block(allocation, origin, begin, end))
        text_append(&text, "a reserved range, and not all of those are mapped");
    else
        text_append(&text, "a block of %zu bytes", allocation->size);
    return text;
}

aclError allocation_bind(const char *argument, const void *address, size_t bytes, bool on_device,
                         struct allocation **block)
{
    if (!address)
        return fail_null(argument);
    *block = allocation_acquire(address);
    if (!*block && on_device)
        return fail_misuse(RULE_HOST_AS_DEVICE, address, ACL_ERROR_RT_PARAM_INVALID,
                           "%s (%p) is not device memory: it was freed, or is a host address",
                           argument, address);
    if (!*block && observed.check && observe_is_stray(address))
        return fail_misuse(RULE_OUT_OF_BOUNDS, address, ACL_ERROR_RT_PARAM_INVALID,
                           "%s (%p) was freed, or is past its block", argument, address);
    if (*block && !allocation_holds(*block, address, 0, (int64_t)bytes))
        return fail_misuse(RULE_OUT_OF_BOUNDS, address, ACL_ERROR_RT_PARAM_INVALID, "%s %s",
                           argument, allocation_overrun(*block, address, 0, (int64_t)bytes).chars);
    return ACL_SUCCESS;
}
