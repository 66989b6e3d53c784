/* Short lists are sorted by counting each word's rank, and long ones by radix. Neither branches on
 * a key. */
#include "kernels/sort/words.h"

#include <stdalign.h>

#include "runtime/pool.h"

enum { RANKED_VECTORS = 4, RANKED_AT_ONCE = RANKED_VECTORS * VL, MOST_RANKED = 16 * VL };
enum { DIGIT_BITS = 8, DIGITS = 32 / DIGIT_BITS, RADIX = 1 << DIGIT_BITS };
enum { LEAST_RANGE = 8 * KIB, MOST_RANGES = 256 };

static void trade_places(struct word_list *list)
{
    word *sorted = list->spare;
    list->spare = list->words;
    list->words = sorted;
}

/* ---- By rank ---- */

/* The ranks of some vectors of keys: how many others are smaller, or equal and earlier. */
INLINE void count_ranks(int32_t *ranks, const int32_t *keys, int count, int first, int vectors)
{
    vi32 own[RANKED_VECTORS];
    vi32 rank[RANKED_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++) {
        own[v] = (vi32)vload_bytes(keys + first + v * VL);
        rank[v] = first + (vi32){0};
    }
    for (int other = 0; other < first; other++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            rank[v] += keys[other] > own[v];
    }
    for (int other = first; other < count; other++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            rank[v] -= own[v] > keys[other];
    }
    UNROLL
    for (int v = 0; v < vectors; v++)
        vstore_bytes(ranks + first + v * VL, (vi8)rank[v]);
}

static void sort_by_rank(struct word_list *list)
{
    alignas(VBYTES) int32_t keys[MOST_RANKED];
    alignas(VBYTES) int32_t ranks[MOST_RANKED];
    int count = (int)list->count;
    const word *words = list->words;
    vstore_bytes(keys + (count - 1) / VL * VL, (vi8){0});
    for (int i = 0; i < count; i++)
        keys[i] = (int32_t)(key_in(words[i]) ^ 0x80000000);

    int first = 0;
    for (; first + RANKED_AT_ONCE - VL < count; first += RANKED_AT_ONCE)
        count_ranks(ranks, keys, count, first, RANKED_VECTORS);
    for (; first < count; first += VL)
        count_ranks(ranks, keys, count, first, 1);

    /* Equal keys that were ranked together have one rank, and take the places from it on. */
    uint16_t taken[MOST_RANKED] = {0};
    for (int i = 0; i < count; i++)
        list->spare[ranks[i] + taken[ranks[i]]++] = words[i];
    trade_places(list);
}

/* ---- Ranges ---- */

struct ranges {
    int64_t count, length;
    range_function *function;
    const void *context;
};

static int64_t range_length(const struct word_list *list)
{
    int64_t wanted = min_i64(4 * pool_threads(), MOST_RANGES);
    return list->shared ? max_i64(ceil_div(list->count, wanted), LEAST_RANGE) : list->count;
}

static void run_range(void *context, int64_t range)
{
    const struct ranges *ranges = context;
    int64_t begin = range * ranges->length;
    ranges->function(ranges->context, range, begin, min_i64(begin + ranges->length, ranges->count));
}

void for_ranges(const struct word_list *list, range_function *function, const void *context)
{
    if (!list->shared) {
        function(context, 0, 0, list->count);
        return;
    }
    struct ranges ranges = {list->count, range_length(list), function, context};
    parallel_for(ceil_div(list->count, ranges.length), run_range, &ranges);
}

/* ---- By radix ---- */

/* Counts, and then places. A place can only wrap around once its last word is written. */
typedef uint32_t histogram[RADIX];

INLINE unsigned digit_of(const word *w, int digit)
{
    return (unsigned)(*w >> (32 + digit * DIGIT_BITS)) % RADIX;
}

/* The bits in which some keys differ. */
static uint32_t varying_bits(const word *words, int64_t count)
{
    word varying = 0;
    for (int64_t i = 0; i < count; i++)
        varying |= words[i] ^ words[0];
    return key_in(varying);
}

static bool digit_varies(uint32_t varying, int digit)
{
    return (varying >> digit * DIGIT_BITS) % RADIX != 0;
}

static void counts_to_places(uint32_t *counts)
{
    uint32_t place = 0;
#pragma GCC unroll 4
    for (int value = 0; value < RADIX; value++) {
        uint32_t count = counts[value];
        counts[value] = place;
        place += count;
    }
}

INLINE void distribute(word *restrict to, const word *from, int64_t count, uint32_t *places,
                       int shift, unsigned radix)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        to[places[(from[i] >> shift) % radix]++] = from[i];
}

static void sort_by_radix(struct word_list *list, uint32_t varying)
{
    histogram counts[DIGITS] = {0};
    const word *words = list->words;
    int64_t count = list->count;
    /* Counting a digit that never changes would make each count wait for the last. */
    bool narrow = varying >> 2 * DIGIT_BITS == 0;
    for (int64_t i = 0; i < count; i++) {
        counts[0][digit_of(words + i, 0)]++;
        counts[1][digit_of(words + i, 1)]++;
        if (!narrow) {
            counts[2][digit_of(words + i, 2)]++;
            counts[3][digit_of(words + i, 3)]++;
        }
    }
    for (int digit = 0; digit < DIGITS; digit++) {
        if (!digit_varies(varying, digit))
            continue;
        counts_to_places(counts[digit]);
        distribute(list->spare, list->words, count, counts[digit], 32 + digit * DIGIT_BITS, RADIX);
        trade_places(list);
    }
}

/* ---- By all threads ----
 *
 * One pass deals the words into buckets by their highest varying bits. Each piece of neighbouring
 * buckets is then sorted by one thread, so that words cross between caches only once. */

enum { BUCKET_BITS = 11, BUCKETS = 1 << BUCKET_BITS, PIECE = 4 * KIB };

struct deal {
    const struct word_list *list;
    int shift;
    uint32_t (*counts)[BUCKETS]; /* for each range */
    int64_t longest_unshared;
    int pieces;
    int64_t starts[BUCKETS + 2];
};

static void count_range(const void *context, int64_t range, int64_t begin, int64_t end)
{
    const struct deal *deal = context;
    const word *words = deal->list->words;
    uint32_t *counts = memset(deal->counts[range], 0, sizeof *deal->counts);
    int shift = deal->shift;
    for (int64_t i = begin; i < end; i++)
        counts[(words[i] >> shift) % BUCKETS]++;
}

static void deal_range(const void *context, int64_t range, int64_t begin, int64_t end)
{
    const struct deal *deal = context;
    distribute(deal->list->spare, deal->list->words + begin, end - begin, deal->counts[range],
               deal->shift, BUCKETS);
}

/* Turns counts into places. A piece is either short or a single bucket. */
static void lay_out_pieces(struct deal *deal)
{
    int64_t ranges = ceil_div(deal->list->count, range_length(deal->list));
    int64_t place = 0;
    deal->pieces = 0;
    deal->starts[0] = 0;
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        int64_t start = place;
        for (int64_t range = 0; range < ranges; range++) {
            uint32_t count = deal->counts[range][bucket];
            deal->counts[range][bucket] = (uint32_t)place;
            place += count;
        }
        if (place > start && start > deal->starts[deal->pieces] &&
            place - deal->starts[deal->pieces] > PIECE)
            deal->starts[++deal->pieces] = start;
    }
    deal->starts[++deal->pieces] = place;
}

static void sort_piece(const struct deal *deal, int64_t piece, bool shared)
{
    int64_t start = deal->starts[piece];
    word *home = deal->list->words + start;
    struct word_list list = {home, deal->list->spare + start, deal->starts[piece + 1] - start,
                             shared};
    if ((list.count > deal->longest_unshared) != shared)
        return;
    sort_words(&list);
    if (list.words != home)
        memcpy(home, list.words, (size_t)list.count * sizeof *home);
}

static void sort_short_piece(void *context, int64_t piece) { sort_piece(context, piece, false); }

static void sort_by_dealing(struct word_list *list, uint32_t varying)
{
    struct deal deal;
    deal.list = list;
    deal.shift = 32 + (int)max_i64(32 - __builtin_clz(varying) - BUCKET_BITS, 0);
    deal.counts = (void *)((char *)step_scratch() + SCRATCH_BYTES / 2);
    deal.longest_unshared = max_i64(list->count / pool_threads(), 2 * LEAST_RANGE);
    for_ranges(list, count_range, &deal);
    lay_out_pieces(&deal);
    for_ranges(list, deal_range, &deal);
    trade_places(list);
    if (deal.shift == 32)
        return;
    parallel_for(deal.pieces, sort_short_piece, &deal);
    for (int piece = 0; piece < deal.pieces; piece++)
        sort_piece(&deal, piece, true);
}

void sort_words(struct word_list *list)
{
    uint32_t varying = varying_bits(list->words, list->count);
    if (varying == 0)
        return;
    if (list->count <= MOST_RANKED)
        sort_by_rank(list);
    else if (list->shared)
        sort_by_dealing(list, varying);
    else
        sort_by_radix(list, varying);
}
