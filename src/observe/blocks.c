/* The checker's table of blocks. The program holds addresses that it cannot touch, or for pinned
 * memory a second mapping that can be closed to it. A freed block's addresses stay out of use for
 * a while, so that a stale pointer is told from a new one. */
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "observe/checker.h"

enum { QUARANTINE_BLOCKS = 1 << 13, RECENT_BLOCKS = 4 };
#define QUARANTINE_BYTES ((size_t)1 << 40)

static void *tree;
static struct block *recent[RECENT_BLOCKS];
static TAILQ_HEAD(block_list, block) live = TAILQ_HEAD_INITIALIZER(live);
static struct block_list quarantine = TAILQ_HEAD_INITIALIZER(quarantine);
static size_t quarantined_blocks;
static size_t quarantined_bytes;

size_t page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

static uintptr_t limit_of(const struct block *b)
{
    return b->reserved ? b->begin + b->reserved : b->end;
}

static int compare(const void *left, const void *right)
{
    const struct block *a = left;
    const struct block *b = right;
    return (a->begin >= limit_of(b)) - (b->begin >= limit_of(a));
}

struct block *block_at(uintptr_t address)
{
    static unsigned turn;
    for (int i = 0; i < RECENT_BLOCKS; i++)
        if (recent[i] && address >= recent[i]->begin && address < recent[i]->end)
            return recent[i];
    struct block **node = tfind(&(struct block){address, address + 1}, &tree, compare);
    if (node)
        recent[turn++ % RECENT_BLOCKS] = *node;
    return node ? *node : NULL;
}

struct text block_place(const struct block *block, uintptr_t begin, uintptr_t end)
{
    return text_of("bytes %td to %td of a block of %s", (ptrdiff_t)(begin - block->begin),
                   (ptrdiff_t)(end - block->begin), text_of_bytes(block->end - block->begin).chars);
}

/* ---- Addresses ---- */

static char *map_closed(uintptr_t fixed, size_t bytes)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (fixed ? MAP_FIXED : 0);
    char *start = mmap((void *)fixed, bytes, PROT_NONE, flags, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

static uintptr_t reserve(size_t bytes, size_t alignment)
{
    char *padded = map_closed(0, bytes + alignment);
    if (!padded || !alignment)
        return (uintptr_t)padded;
    size_t lead = round_up((uintptr_t)padded, alignment) - (uintptr_t)padded;
    if (lead)
        munmap(padded, lead);
    munmap(padded + lead + bytes, alignment - lead);
    return (uintptr_t)padded + lead;
}

/* Puts memory at the address, and returns a second mapping of it. */
static char *map_twice(uintptr_t address, size_t bytes)
{
    char *first = mmap((void *)address, bytes, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
    char *second = first == MAP_FAILED ? MAP_FAILED : mremap(first, 0, bytes, MREMAP_MAYMOVE);
    return second == MAP_FAILED ? NULL : second;
}

/* If the host has no room for that, the block is watched where it is, without traps. */
static void relocate(struct block *block)
{
    size_t size = block->end - block->begin;
    size_t pages = round_up(size, page_size());
    /* Keep the alignment that the block may have been promised. */
    size_t alignment = block->begin & -block->begin;
    if (block->kind != BLOCK_RESERVED)
        alignment = size >= MIB ? 2 * MIB : 0;

    size_t reserved = pages + page_size();
    uintptr_t address = reserve(reserved, alignment);
    if (!address)
        return;
    char *bytes = block->kind == BLOCK_PINNED ? map_twice(address, pages) : (char *)block->begin;
    if (!bytes) {
        munmap((void *)address, reserved);
        return;
    }
    block->begin = address;
    block->end = address + size;
    block->reserved = reserved;
    block->shift = (ptrdiff_t)((uintptr_t)bytes - address);
}

static void unmap_second(const struct block *block)
{
    if (block->kind == BLOCK_PINNED && block->reserved)
        munmap((char *)block->begin + block->shift, block->reserved - page_size());
}

static void unreserve(const struct block *block)
{
    if (block->reserved)
        munmap((void *)block->begin, block->reserved);
}

static void discard(struct block *block)
{
    unreserve(block);
    free(block->unwritten.items);
    free(block->pieces);
    free(block);
}

/* ---- A block's life ---- */

static void forget(struct block *block)
{
    tdelete(block, &tree, compare);
    for (int i = 0; i < RECENT_BLOCKS; i++)
        recent[i] = NULL;
}

struct block *observe_block(enum block_kind kind, char **start, size_t size, ptrdiff_t *shift)
{
    struct block placed = {(uintptr_t)*start, (uintptr_t)*start + size, .kind = kind,
                           .made = site_of_call()};
    if (kind != BLOCK_REGISTERED)
        relocate(&placed);

    tools_lock();
    traps_install();
    struct block *block = tools_allocate(sizeof *block);
    if (block)
        *block = placed;
    struct block **node = block ? tsearch(block, &tree, compare) : NULL;
    if (!node)
        tools_out_of_memory();
    if (node && *node == block) {
        block->serial = next_serial();
        TAILQ_INSERT_TAIL(&live, block, link);
        if (!block_is_host(block))
            ranges_add(&block->unwritten, block->begin, block->end);
        *start = (char *)block->begin;
        *shift = block->shift;
    } else {
        unmap_second(&placed);
        unreserve(&placed);
        free(block);
        block = NULL;
    }
    tools_unlock();
    return block;
}

void observe_block_freed(struct block *block)
{
    const struct site *site = site_of_call();
    tools_lock();
    block->freed = site;
    TAILQ_REMOVE(&live, block, link);
    if (block_is_host(block))
        pending_block_freed(block);
    if (block->kind == BLOCK_PINNED && block->reserved)
        map_closed(block->begin, block->reserved);
    if (!block->reserved)
        forget(block);
    tools_unlock();
}

void observe_block_gone(struct block *block)
{
    if (!block->reserved) {
        discard(block);
        return;
    }
    unmap_second(block);
    tools_lock();
    TAILQ_INSERT_TAIL(&quarantine, block, link);
    quarantined_blocks++;
    quarantined_bytes += block->reserved;
    while (quarantined_blocks > QUARANTINE_BLOCKS || quarantined_bytes > QUARANTINE_BYTES) {
        struct block *oldest = TAILQ_FIRST(&quarantine);
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a block leaves the list before it is freed.
         */
        TAILQ_REMOVE(&quarantine, oldest, link);
        quarantined_blocks--;
        quarantined_bytes -= oldest->reserved;
        forget(oldest);
        discard(oldest);
    }
    tools_unlock();
}

bool observe_is_stray(const void *address)
{
    tools_lock();
    bool stray = block_at((uintptr_t)address) != NULL;
    tools_unlock();
    return stray;
}

static void assume_written(struct range range)
{
    struct block *block = block_at(range.begin);
    if (block)
        ranges_remove(&block->unwritten, range.begin, range.end);
}

void observe_mapping(const void *address, size_t bytes, const void *physical_handle)
{
    struct range mapping = {(uintptr_t)address, (uintptr_t)address + bytes};
    tools_lock();
    struct block *block = block_at(mapping.begin);
    struct range first = note_mapping(physical_handle, mapping);
    if (first.begin) {
        /* Bytes may now be written through one address and read through another. */
        assume_written(first);
        assume_written(mapping);
    } else if (block) {
        ranges_add(&block->unwritten, mapping.begin, mapping.end);
    }
    tools_unlock();
}

void blocks_note_leaks(void)
{
    for (const struct block *it = TAILQ_FIRST(&live); it; it = TAILQ_NEXT(it, link))
        note_leak(block_is_host(it) ? RULE_LEAK_HOST_MEMORY : RULE_LEAK_DEVICE_MEMORY, it->made,
                  it->serial, it->end - it->begin);
}
