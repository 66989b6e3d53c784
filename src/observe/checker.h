/* What the parts of the checker share. Unless noted, functions need the tools' lock. */
#pragma once

#include <sys/queue.h>

#include "observe/channel.h"
#include "observe/finding.h"
#include "observe/ranges.h"
#include "observe/region.h"

/* ---- blocks.c: device and pinned memory ---- */

struct piece;

struct block {
    uintptr_t begin;
    uintptr_t end;
    size_t reserved; /* the addresses that are ours, with a guard page; 0 if they are not */
    ptrdiff_t shift;
    enum block_kind kind;
    uint64_t serial;
    const struct site *made;
    const struct site *freed;
    struct ranges unwritten;
    struct piece *pieces;
    size_t piece_count;
    size_t piece_capacity;
    TAILQ_ENTRY(block) link;
};

/* Also finds a block by its guard page, and for a while after it was freed. */
struct block *block_at(uintptr_t address);
static inline bool block_is_host(const struct block *b) { return b->kind >= BLOCK_PINNED; }
size_t page_size(void);
void blocks_note_leaks(void);

/* One use of a block by a task or a blocking call. */
struct access {
    uint64_t block_serial;
    uint64_t ticket;
    unsigned use;
    const char *function;
    char name[32];
    const struct site *site;
    struct region region;
};

/* "bytes 0 to 64 of a block of 4096 bytes" */
struct text block_place(const struct block *block, uintptr_t begin, uintptr_t end);

/* ---- pieces.c: what a client's pool has declared ---- */

/* Reports an access that is not within a piece in use. */
void pieces_check(const struct block *block, const struct access *access);
/* Where the piece around the address was taken, or else the block allocated. */
struct witness origin_of(const struct block *block, uintptr_t address);

/* ---- order.c: which tasks are known to come before which ---- */

/* Reports a race, and remembers the access. A null lane is the host. */
void order_check(struct lane *lane, const struct block *block, const struct access *access);
void order_add_wait(struct lane *lane, uint64_t ticket, const struct lane *awaited, uint64_t until);
void order_meet(struct lane *lane, uint64_t ticket, uint64_t key, int members);
void order_hide(struct lane *lane, uint64_t ticket);
bool order_is_hidden(void);
void order_note_task(struct lane *lane, uint64_t ticket);
void order_synchronised(struct lane *lane, uint64_t ticket);
bool order_is_synchronised(const struct lane *lane, uint64_t ticket);

/* ---- pending.c: host memory that queued work will use ---- */

void pending_add(const struct lane *lane, struct block *block, const struct access *access);
/* Fills a copy's destination with bytes that no program will take for its result. */
void poison(const struct region *region, ptrdiff_t shift);
/* Drops what has been synchronised. */
void pending_settle(void);
/* Stops watching for the program's accesses to all that is pending now. */
void pending_disarm(void);
void pending_block_freed(struct block *block);
void pending_trapped(struct block *block, uintptr_t address);

/* ---- traps.c: the program's own accesses ---- */

void traps_install(void);

/* ---- resources.c: handles and leaks ---- */

void resources_start(void);
/* Numbers resources in the order of their making. */
uint64_t next_serial(void);
/* What exists now is the parent's to release. */
void resources_after_fork(void);
void note_leak(enum rule rule, const struct site *site, uint64_t serial, size_t bytes);
void report_leaks(void);
/* Records where physical memory is mapped, and returns where it was first, if this is not that. */
struct range note_mapping(const void *physical_handle, struct range mapping);

/* ---- misuse.c ---- */

void misuse_enter_call(void); /* needs no lock */
