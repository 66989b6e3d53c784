/* One bag of rows, to be folded into one. */
#pragma once

#include "kernels/vec.h"

struct bag {
    enum dtype dtype;
    const char *table;
    int64_t table_rows, row_bytes, columns;
    const int64_t *rows;
    const char *weights; /* or null */
    int64_t length;
    int64_t readable; /* entries of `rows`, with those of later bags */
    int64_t skipped_row;
    int64_t divisor;
    char *out;
    int64_t *winners; /* present for a maximum */
    bool adds;        /* to what `out` holds */
    bool stream;
};

/* False for a row that is skipped or out of range. */
INLINE bool is_in_bag(const struct bag *bag, int64_t row)
{
    return (uint64_t)row < (uint64_t)bag->table_rows && row != bag->skipped_row;
}

/* Fetches some bytes of the row that is a number of entries further on, wherever that may be. */
INLINE void prefetch_bag_row(const struct bag *bag, int64_t i, int64_t offset, int64_t bytes)
{
    enum { ENTRIES_AHEAD = 16 };
    int64_t row = bag->rows[min_i64(i + ENTRIES_AHEAD, bag->readable - 1)];
    uintptr_t address = (uintptr_t)bag->table + (uintptr_t)(row * bag->row_bytes + offset);
#pragma GCC unroll 4
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch((const void *)(address + (uintptr_t)at));
}

void fold_bag_f32(const struct bag *bag) PER_ISA(fold_bag_f32);
void fold_bag_f64(const struct bag *bag) PER_ISA(fold_bag_f64);
