/* The allocation table: every block of device or pinned memory, found by any address inside it. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "base/text.h"

enum allocation_kind {
    ALLOCATION_DEVICE,
    ALLOCATION_PINNED,
    ALLOCATION_REGISTERED, /* the program's own host memory, pinned later */
    ALLOCATION_RESERVED,   /* addresses, backed only where something is mapped */
    ALLOCATION_INTERNAL,   /* the library's own host memory for a task; the checker ignores it */
};

struct block;

/* Under the checker the program's addresses are not those of the bytes. Only allocation_shift
 * leads from the one to the other. */
struct allocation {
    char *storage; /* what its maker obtained */
    char *start;   /* what the program is told; allocation_insert sets it */
    ptrdiff_t shift;
    struct block *watched;
    size_t size;
    enum allocation_kind kind;
    int device;
    atomic_int references; /* the table, and each queued task that uses the block */
    /* Called with the last reference. */
    void (*destroy)(struct allocation *allocation);
    /* Null if the whole block is always backed. */
    bool (*is_backed)(struct allocation *allocation, size_t offset, size_t bytes);
};

/* Hands the block to the table, or destroys it and fails. */
aclError allocation_insert(struct allocation *allocation);
/* Takes out the block of this kind that starts here, with the table's reference, or fails. */
aclError allocation_remove(const char *argument, const void *start, enum allocation_kind kind,
                           struct allocation **allocation);

/* A new reference to the block that holds the address, or null. */
struct allocation *allocation_acquire(const void *address);
void allocation_release(struct allocation *allocation); /* accepts null */

/* Whether bytes `begin` to `end`, counted from an address in the block, may be touched. */
bool allocation_holds(struct allocation *allocation, const void *address, int64_t begin,
                      int64_t end);
/* Why not, to follow an argument's name: "covers bytes 0 to 4096 of a block of 2048 bytes". */
struct text allocation_overrun(const struct allocation *allocation, const void *address,
                               int64_t begin, int64_t end);

/* Acquires the block under a range of bytes, or none for pageable host memory, and fails if the
 * range leaves it or must be on the device. Release the block in either case. */
aclError allocation_bind(const char *argument, const void *address, size_t bytes, bool on_device,
                         struct allocation **block);

/* From an address in the block to its byte. Null stands for pageable memory. */
static inline ptrdiff_t allocation_shift(const struct allocation *allocation)
{
    return allocation ? allocation->shift : 0;
}

static inline bool allocation_is_host(const struct allocation *allocation)
{
    return allocation->kind == ALLOCATION_PINNED || allocation->kind == ALLOCATION_REGISTERED;
}
