/* The pieces into which a client's pool cuts a block, as foothill/pool.h declares them. */
#include <string.h>

#include "foothill/pool.h"
#include "observe/checker.h"

/* A block's pieces are sorted and apart. One that was returned stays until its bytes are taken. */
struct piece {
    uintptr_t begin;
    uintptr_t end;
    const struct site *taken;
    const struct site *returned;
};

static size_t count_starting_before(const struct block *block, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = block->piece_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (block->pieces[middle].begin < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The last piece that starts at the address or before it. */
static struct piece *piece_from(const struct block *block, uintptr_t address)
{
    size_t count = count_starting_before(block, address + 1);
    return count ? &block->pieces[count - 1] : NULL;
}

struct witness origin_of(const struct block *block, uintptr_t address)
{
    const struct piece *piece = piece_from(block, address);
    if (piece && address < piece->end)
        return (struct witness){"piece taken by", piece->taken};
    return (struct witness){"allocated by", block->made};
}

void pieces_check(const struct block *block, const struct access *access)
{
    const struct region *region = &access->region;
    const struct piece *piece = piece_from(block, region->begin);
    if (piece && !piece->returned && region->end <= piece->end)
        return;

    struct witness offender = {"in", access->site};
    struct witness origin = origin_of(block, region->begin);
    if (!piece || region->begin >= piece->end)
        report(&(struct finding){RULE_OUT_OF_BOUNDS, {offender, origin}},
               "%s: %s covers %s, and its pool has handed out no piece there", access->function,
               access->name, block_place(block, region->begin, region->end).chars);
    else if (piece->returned)
        report(&(struct finding){RULE_USE_AFTER_FREE,
                                 {offender, {"returned by", piece->returned}, origin}},
               "%s: %s is in a piece that was returned to its pool", access->function,
               access->name);
    else
        report(&(struct finding){RULE_OUT_OF_BOUNDS, {offender, origin}},
               "%s: %s covers bytes %zu to %zu of a pool's piece of %zu bytes", access->function,
               access->name, region->begin - piece->begin, region->end - piece->begin,
               piece->end - piece->begin);
}

static void take(struct block *block, struct piece piece)
{
    struct witness offender = {"in", piece.taken};
    if (piece.end > block->end || piece.end < piece.begin) {
        report(&(struct finding){RULE_OUT_OF_BOUNDS, {offender, {"allocated by", block->made}}},
               "foothill_pool_take: the piece covers %s",
               block_place(block, piece.begin, piece.end).chars);
        piece.end = block->end;
    }
    if (!make_room(&block->pieces, block->piece_count, &block->piece_capacity, sizeof piece))
        return;

    size_t last = count_starting_before(block, piece.end);
    size_t first = last;
    for (; first > 0 && block->pieces[first - 1].end > piece.begin; first--) {
        const struct piece *other = &block->pieces[first - 1];
        if (!other->returned)
            report(&(struct finding){RULE_OUT_OF_BOUNDS,
                                     {offender, {"other piece taken by", other->taken}}},
                   "foothill_pool_take: the piece overlaps one that is still in use");
    }
    memmove(block->pieces + first + 1, block->pieces + last,
            (block->piece_count - last) * sizeof piece);
    block->pieces[first] = piece;
    block->piece_count += 1 - (last - first);
    if (!block_is_host(block))
        ranges_add(&block->unwritten, piece.begin, piece.end);
}

static void give_back(const struct block *block, uintptr_t address, const struct site *site)
{
    struct piece *piece = piece_from(block, address);
    struct witness offender = {"in", site};
    if (!piece || piece->begin != address)
        report(&(struct finding){RULE_INVALID_FREE, {offender, origin_of(block, address)}},
               "foothill_pool_return: no piece starts at this address");
    else if (piece->returned)
        report(
            &(struct finding){
                RULE_DOUBLE_FREE,
                {offender, {"returned by", piece->returned}, origin_of(block, address)}},
            "foothill_pool_return: the piece was already returned");
    else
        piece->returned = site;
}

void foothill_pool_event(enum foothill_pool_action action, const void *piece, size_t bytes)
{
    bool takes = action == FOOTHILL_POOL_TAKE;
    if (!observed.check || (takes && bytes == 0))
        return;
    site_enter_call(takes ? "foothill_pool_take" : "foothill_pool_return");
    const struct site *site = site_of_call();
    uintptr_t address = (uintptr_t)piece;

    tools_lock();
    struct block *block = block_at(address);
    if (block && !block->freed && takes && address < block->end)
        take(block, (struct piece){address, address + bytes, site});
    else if (block && !block->freed && action == FOOTHILL_POOL_RETURN)
        give_back(block, address, site);
    tools_unlock();
}
