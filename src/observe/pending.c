/* Pinned memory belongs to a queued copy from its submission to the program's synchronise.
 *
 * The pages that the copy has to itself are closed to the program, which catches an access in the
 * act. A page that it shares must stay open, or a system call on its other bytes would fail. There
 * a source is hashed, to see later whether it changed, and a destination is only poisoned. */
#include <string.h>
#include <sys/mman.h>

#include "observe/checker.h"

struct pending {
    const struct lane *lane;
    struct block *block;
    struct access access;
    bool armed;
    struct range pages;
    bool hashed;
    uint64_t hash; /* of the bytes outside those pages */
};

static struct pending *entries;
static size_t count;
static size_t capacity;

static bool writes(const struct pending *p) { return p->access.use & USE_WRITE; }

void poison(const struct region *region, ptrdiff_t shift)
{
    for (int64_t i = 0, runs = region_runs(region); i < runs; i++)
        memset((char *)region_run_at(region, i) + shift, POISON, (size_t)region->run);
}

static uint64_t hash_bytes(uint64_t hash, uintptr_t begin, uintptr_t end, ptrdiff_t shift)
{
    for (uint64_t word; begin < end; begin += sizeof word) {
        word = 0;
        memcpy(&word, (char *)begin + shift, end - begin < 8 ? end - begin : 8);
        hash = hash_in(hash, word);
    }
    return hash;
}

static uint64_t hash_open_bytes(const struct pending *p)
{
    const struct region *region = &p->access.region;
    ptrdiff_t shift = p->block->shift;
    if (p->pages.begin < p->pages.end)
        return hash_bytes(hash_bytes(0, region->begin, p->pages.begin, shift), p->pages.end,
                          region->end, shift);
    uint64_t hash = 0;
    for (int64_t i = 0, runs = region_runs(region); i < runs; i++) {
        uintptr_t run = region_run_at(region, i);
        hash = hash_bytes(hash, run, run + (uintptr_t)region->run, shift);
    }
    return hash;
}

/* ---- Pages ---- */

static struct range own_pages(const struct block *block, const struct region *region)
{
    if (!block->reserved || region->rank > 0)
        return (struct range){0};
    size_t page = page_size();
    uintptr_t begin = round_up(region->begin, page);
    uintptr_t end =
        region->end == block->end ? round_up(block->end, page) : region->end / page * page;
    return begin < end ? (struct range){begin, end} : (struct range){0};
}

static void protect(struct range pages, int protection)
{
    if (pages.begin < pages.end)
        mprotect((void *)pages.begin, pages.end - pages.begin, protection);
}

/* Sets the pages to the strictest protection that any armed entry wants. */
static void refresh(struct range pages)
{
    if (pages.begin == pages.end)
        return;
    protect(pages, PROT_READ | PROT_WRITE);
    for (int destinations = 0; destinations < 2; destinations++) {
        for (const struct pending *it = entries; it < entries + count; it++) {
            struct range both = {it->pages.begin > pages.begin ? it->pages.begin : pages.begin,
                                 it->pages.end < pages.end ? it->pages.end : pages.end};
            if (it->armed && writes(it) == destinations)
                protect(both, destinations ? PROT_NONE : PROT_READ);
        }
    }
}

static void disarm(struct pending *p)
{
    bool was_armed = p->armed;
    p->armed = p->hashed = false;
    if (was_armed)
        refresh(p->pages);
}

/* ---- Entries ---- */

static void check_unchanged(const struct pending *p)
{
    if (p->hashed && hash_open_bytes(p) != p->hash)
        report(&(struct finding){RULE_PENDING_COPY,
                                 {{"queued by", p->access.site},
                                  origin_of(p->block, p->access.region.begin)}},
               "the host changed %s of %s between that call and the synchronise", p->access.name,
               p->access.function);
}

static void remove_entry(size_t index)
{
    disarm(&entries[index]);
    entries[index] = entries[--count];
}

static bool is_repeat(const struct pending *old, const struct pending *new)
{
    const struct region *a = &old->access.region;
    const struct region *b = &new->access.region;
    return old->lane == new->lane && writes(old) == writes(new) && b->rank == 0 &&
           a->begin == b->begin && a->end == b->end;
}

void pending_add(const struct lane *lane, struct block *block, const struct access *access)
{
    struct pending entry = {lane, block, *access};
    bool shared = false;
    bool overwritten = false;
    for (size_t i = count; i-- > 0;) {
        struct pending *it = &entries[i];
        if (it->block != block || it->access.region.begin >= access->region.end ||
            access->region.begin >= it->access.region.end)
            continue;
        shared = true;
        overwritten |= writes(it);
        check_unchanged(it);
        it->hashed &= !writes(&entry);
        if (lane && is_repeat(it, &entry))
            remove_entry(i);
    }
    if (!lane || !make_room(&entries, count, &capacity, sizeof entry))
        return;

    entry.armed = !order_is_hidden() && !(access->use & USE_PARTIAL) && access->region.exact;
    if (entry.armed) {
        entry.pages = own_pages(block, &access->region);
        entry.hashed = !writes(&entry) && !overwritten;
        entry.hash = entry.hashed ? hash_open_bytes(&entry) : 0;
        if (writes(&entry) && !shared)
            poison(&access->region, block->shift);
    }
    entries[count++] = entry;
    refresh(entry.pages);
}

void pending_settle(void)
{
    for (size_t i = count; i-- > 0;) {
        if (order_is_synchronised(entries[i].lane, entries[i].access.ticket)) {
            check_unchanged(&entries[i]);
            remove_entry(i);
        }
    }
}

void pending_disarm(void)
{
    for (size_t i = 0; i < count; i++)
        disarm(&entries[i]);
}

static void report_offence(const struct pending *p, struct witness offender, const char *offence)
{
    report(&(struct finding){RULE_PENDING_COPY,
                             {offender,
                              {"queued earlier by", p->access.site},
                              origin_of(p->block, p->access.region.begin)}},
           "%s pinned memory that %s %s as %s, with no synchronise between them", offence,
           p->access.function, writes(p) ? "writes" : "reads", p->access.name);
}

void pending_block_freed(struct block *block)
{
    for (size_t i = count; i-- > 0;) {
        if (entries[i].block != block)
            continue;
        if (entries[i].armed)
            report_offence(&entries[i], (struct witness){"in", block->freed},
                           text_of("%s releases", block->freed->function).chars);
        remove_entry(i);
    }
}

void pending_trapped(struct block *block, uintptr_t address)
{
    /* A destination first: beside it, a source's pages may only have been read. */
    for (int destinations = 1; destinations >= 0; destinations--) {
        bool found = false;
        for (struct pending *it = entries; it < entries + count; it++) {
            if (!it->armed || it->block != block || writes(it) != destinations ||
                address < it->pages.begin || address >= it->pages.end)
                continue;
            report_offence(it, (struct witness){"at", site_of_trap()},
                           destinations ? "the host touches" : "the host changes");
            disarm(it);
            found = true;
        }
        if (found)
            return;
    }
}
