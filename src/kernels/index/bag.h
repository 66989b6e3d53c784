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
    int64_t skipped_row;
    int64_t divisor;
    char *out;
    int64_t *winners; /* present for a maximum */
    bool stream;
};

/* Null for a row that is skipped or out of range. */
INLINE const char *bag_row(const struct bag *bag, int64_t i)
{
    int64_t row = bag->rows[i];
    if ((uint64_t)row >= (uint64_t)bag->table_rows || row == bag->skipped_row)
        return NULL;
    return bag->table + row * bag->row_bytes;
}

void fold_bag_f32(const struct bag *bag) PER_ISA(fold_bag_f32);
void fold_bag_f64(const struct bag *bag) PER_ISA(fold_bag_f64);
