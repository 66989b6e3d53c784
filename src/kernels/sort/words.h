/* Sorting by words. A word has 32 bits of key above a position, so that sorting moves one array,
 * and a wider key is sorted by its low half and then, stably, by its high one. */
#pragma once

#include "kernels/engines.h"
#include "kernels/vec.h"
#include "steps/sort.h"

typedef uint64_t word;

INLINE word make_word(uint32_t key, uint32_t position) { return (word)key << 32 | position; }
INLINE uint32_t key_in(word w) { return (uint32_t)(w >> 32); }
INLINE uint32_t position_in(word w) { return (uint32_t)w; }

/* Elements, and the direction in which their keys rise. */
struct keys {
    enum dtype dtype;
    const char *data;
    int64_t stride; /* in elements */
    bool descending;
};

static inline int halves_of_key(enum dtype dtype) { return dtype_size(dtype) == 8 ? 2 : 1; }

/* One half, 0 for the low one, of the keys of dense elements from `first` on. */
void load_keys(uint32_t *out, const struct keys *keys, int half, int64_t first, int64_t count)
    PER_ISA(load_keys);
/* Gives each word that half of the key at its position. */
void replace_keys(word *words, const struct keys *keys, int half, int64_t count)
    PER_ISA(replace_keys);

/* Two arrays of words, which trade places as they are sorted. */
struct word_list {
    word *words, *spare;
    int64_t count;
    /* Whether all threads work on it. It then uses the second half of the step's scratch. */
    bool shared;
};

/* Stably, by the keys that the words have. */
void sort_words(struct word_list *list) PER_ISA(sort_words);

/* Sorts a few short rows that follow each other. The words that result have only positions. */
enum { BAND_ROWS = 16, LONGEST_IN_BAND = 16 };
void sort_band(word orders[BAND_ROWS][LONGEST_IN_BAND], const struct keys *keys, int rows,
               int length) PER_ISA(sort_band);

/* Calls a function for consecutive ranges that cover a list, on all threads if it is shared. */
typedef void range_function(const void *context, int64_t range, int64_t begin, int64_t end);
void for_ranges(const struct word_list *list, range_function *function, const void *context)
    PER_ISA(for_ranges);

engine_function sort_runs PER_ISA(sort_runs);
engine_function sort_search PER_ISA(sort_search);
