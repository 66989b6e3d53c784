/* Checks what a task declares, as it is submitted. A block keeps the ranges that were never
 * written, so the cost follows the number of operands and not their size. */
#include <stdlib.h>
#include <string.h>

#include "observe/checker.h"
#include "observe/listener.h"

/* A write with more runs than this counts for its gaps too. */
enum { MAX_TRACKED_RUNS = 1024 };

/* ---- Bytes never written ---- */

static struct range first_unwritten(const struct block *block, const struct region *region)
{
    struct range gap = {.end = region->begin};
    do {
        gap = ranges_first(&block->unwritten, gap.end, region->end);
        if (gap.begin == gap.end)
            break;
    } while (region->rank > 0 &&
             !regions_meet(region, &(struct region){gap.begin, gap.end, .exact = true}));
    return gap;
}

static bool is_wholly_unwritten(const struct block *block, const struct region *region)
{
    struct range gap = ranges_first(&block->unwritten, region->begin, region->end);
    return gap.begin == region->begin && gap.end == region->end;
}

static void check_written(const struct block *block, const struct access *access)
{
    const struct region *region = &access->region;
    struct range gap = first_unwritten(block, region);
    if (gap.begin == gap.end || access->use & USE_UNDEFINED || order_is_hidden())
        return;
    bool whole = is_wholly_unwritten(block, region);
    if (access->use & USE_PARTIAL ? !whole || !(access->use & USE_SURELY_SOME)
                                  : !whole && !region->exact)
        return;
    report(
        &(struct finding){RULE_UNWRITTEN_READ, {{"in", access->site}, origin_of(block, gap.begin)}},
        "%s reads %s, %s was never written: %s", access->function, access->name,
        whole ? "which" : "part of which", block_place(block, gap.begin, gap.end).chars);
}

static void note_written(struct block *block, const struct region *region)
{
    struct range gap = ranges_first(&block->unwritten, region->begin, region->end);
    if (gap.begin == gap.end)
        return;
    int64_t runs = region_runs(region);
    if (runs > MAX_TRACKED_RUNS) {
        ranges_remove(&block->unwritten, region->begin, region->end);
        return;
    }
    for (int64_t i = 0; i < runs; i++) {
        uintptr_t run = region_run_at(region, i);
        ranges_remove(&block->unwritten, run, run + (uintptr_t)region->run);
    }
}

/* ---- Operands ---- */

static void check_side(const struct block *block, const struct access *access)
{
    /* The other ways to pin memory can make it visible to the device. */
    if (!(access->use & USE_ANYWHERE) && strcmp(block->made->function, "aclrtMallocHost") == 0)
        report(&(struct finding){RULE_HOST_AS_DEVICE,
                                 {{"in", access->site}, origin_of(block, access->region.begin)}},
               "%s: %s is pinned host memory, but must be device memory", access->function,
               access->name);
}

/* Returns the operand's block, or null if there is nothing to keep track of. */
static struct block *check_operand(const struct listener *task, const struct operand *operand,
                                   struct access *access)
{
    if (operand->use & USE_CONSTANT || !region_of(&access->region, operand))
        return NULL;
    struct block *block = block_at(access->region.begin);
    if (!block) {
        bool poisons = operand->use & USE_ANYWHERE && operand->use & USE_WRITE;
        if (poisons && task->lane && !order_is_hidden())
            poison(&access->region, 0);
        return NULL;
    }

    access->block_serial = block->serial;
    access->ticket = task->ticket;
    access->use = operand->use;
    access->function = task->function;
    access->site = task->site;
    const char *name = operand->name ? operand->name : "an operand";
    size_t length = strnlen(name, sizeof access->name - 1);
    memcpy(access->name, name, length);
    access->name[length] = 0;

    /* Only a captured task can get here with such a block. */
    if (block->freed) {
        report(&(struct finding){RULE_USE_AFTER_FREE,
                                 {{"in", access->site},
                                  {"freed by", block->freed},
                                  origin_of(block, access->region.begin)}},
               "%s is replayed, but its %s was freed", access->function, access->name);
        return NULL;
    }
    if (block->piece_count > 0)
        pieces_check(block, access);
    order_check(task->lane, block, access);
    if (block_is_host(block)) {
        check_side(block, access);
        pending_add(task->lane, block, access);
        return NULL;
    }
    return block;
}

static void on_operand(struct listener *task, const struct operand *operand)
{
    struct access access;
    struct block *block = check_operand(task, operand, &access);
    if (block && operand->use & USE_READ)
        check_written(block, &access);
    if (!block || !(operand->use & USE_WRITE))
        return;
    /* Under a hidden order, a write that was submitted earlier may still come after this one. */
    if (operand->use & USE_UNDEFINED && access.region.rank == 0 && !order_is_hidden())
        ranges_add(&block->unwritten, access.region.begin, access.region.end);
    else
        note_written(block, &access.region);
}

static bool same_layout(const struct operand *a, const struct operand *b)
{
    bool same = a->rank == b->rank && a->dtype == b->dtype;
    for (int dim = 0; same && dim < a->rank; dim++)
        same = a->shape[dim] == b->shape[dim] &&
               (a->shape[dim] == 1 || a->strides[dim] == b->strides[dim]);
    return same;
}

static void on_copy(struct listener *task, const struct operand *to, const struct operand *from)
{
    struct access read;
    struct access write;
    const struct block *source = check_operand(task, from, &read);
    struct block *target = check_operand(task, to, &write);
    if (!target)
        return;

    /* Collected first, since the two may overlap. A strided destination counts as written. */
    struct ranges moved = {0};
    if (source && write.region.rank == 0 && write.region.exact && !order_is_hidden()) {
        uintptr_t distance = write.region.begin - read.region.begin;
        if (is_wholly_unwritten(source, &read.region)) {
            ranges_add(&moved, write.region.begin, write.region.end);
        } else if (same_layout(to, from)) {
            struct range gap = {.end = read.region.begin};
            while (gap = ranges_first(&source->unwritten, gap.end, read.region.end),
                   gap.begin < gap.end)
                ranges_add(&moved, gap.begin + distance, gap.end + distance);
        }
    }
    note_written(target, &write.region);
    for (size_t i = 0; i < moved.count; i++)
        ranges_add(&target->unwritten, moved.items[i].begin, moved.items[i].end);
    free(moved.items);
}

bool observe_submit(const struct work *work, struct lane *lane, uint64_t ticket)
{
    struct listener task = {on_operand, on_copy, .lane = lane, .ticket = ticket};
    tools_lock();
    if (lane)
        order_note_task(lane, ticket);
    listen_to(&task, work);
    bool may_defer = !order_is_hidden();
    tools_unlock();
    return may_defer;
}
